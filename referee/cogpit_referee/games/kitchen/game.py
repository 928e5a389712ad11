"""Collaborative Cooking as the referee plays it: plan turns, moves, views and what is recorded."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, ClassVar

from cogpit_baselines import baseline
from cogpit_proto.games.kitchen.constants import COGS, COOKERS, MOVES, RECIPES, SIGHT, STATIONS
from cogpit_proto.games.kitchen.layout import layout_of
from cogpit_proto.v1 import kitchen_pb2 as wire
from cogpit_referee import replies
from cogpit_referee.failures import Cause
from cogpit_referee.game import Action, AskKind, Event, Fields, Game, Illegal
from cogpit_referee.games.kitchen import text
from cogpit_referee.games.kitchen.idling import why_idle
from cogpit_referee.games.kitchen.memory import Memory
from cogpit_referee.games.kitchen.recent import Tick, seen_by
from cogpit_referee.games.kitchen.rules import (
    EMPTY,
    NOTE_CAP,
    PLAN_TICKS,
    SAY_CAP,
    SCRATCH_CAP,
    TICKET_LIFE,
    Kitchen,
)
from cogpit_referee.games.kitchen.settings import ANY, KitchenSettings
from cogpit_referee.reply_fields import ReplyFields, notes, one_of, read_fields, speech

_STAY = {"move": "stay", "scratch": ""}
PLAN = AskKind(name="plan", action=wire.Order, advisory=True, private=("note",))
MOVE = AskKind(
    name="move", action=wire.Move, timeout="tick_timeout", retried=False, prompted=False, idle=_STAY
)


class CollabCooking(Game[KitchenSettings]):
    name = "collab-cooking"
    about = "Four cogs share a kitchen, and one score: the dishes that they serve."
    rules_version = 1
    settings_type = KitchenSettings
    role_names = ("Cog",) * COGS
    kinds = (PLAN, MOVE)
    turn_name = "tick"
    first_turn = 1
    score_decimals = 1
    scores_are_counts = True
    trial_settings: ClassVar = {"ticks": 60}
    standing_orders_cap = 1200
    references = ("brigade", "runner", "passer", "courier")
    wide_partners = ("brigade", "chopper", "waiter")
    wide_references = (*references, "chopper", "waiter")
    wide_settings: ClassVar = {"kitchen": ANY}
    talk_partners = ("crew",)
    talk_references = ("brigade", "crew")
    talk_settings = wide_settings
    improving_panel = "talk"
    costs_in_summary = ("tickets_expired", "burns")
    explained_against = None
    rules_for_programs = text.FOR_PROGRAMS
    rules_text = staticmethod(text.rules)
    prompt_text = staticmethod(text.prompt)
    news_text = staticmethod(partial(text.prompt, only_news=True))

    def __init__(self, seed: int, settings: KitchenSettings) -> None:
        settings = settings.with_a_floor(seed)
        super().__init__(seed, settings)
        layout = layout_of(settings.floor)
        self.kitchen = Kitchen(
            layout,
            seed,
            ticks=settings.ticks,
            ticket_interval=settings.ticket_interval,
            shuffled=settings.tickets == "shuffled",
        )
        # A cog never leaves the floor that it can reach from its spawn, so its list never changes.
        self.legal = [layout.legal_stations(spawn) for spawn in layout.spawns]
        self.orders: list[dict[str, str]] = [{} for _ in self.slots]
        self.notes = [""] * COGS
        self.scratch = [""] * COGS
        self.moves = ["stay"] * COGS
        self.radio = [""] * COGS
        self.said = [""] * COGS
        self.memories = [Memory(slot) for slot in self.slots]
        # The ticks since the last plan turn, and by slot the reasons for which a cog with an order idled in them.
        self._recent: list[Tick] = []
        self._idling = [Counter[str]() for _ in self.slots]
        self._constants = [
            wire.View(
                settings=self.public_settings(slot),
                floor=settings.floor,
                slot=slot,
                aliases=self.aliases,
                legal_stations=self.legal[slot],
            ).SerializeToString()
            for slot in self.slots
        ]
        self.look()

    @property
    def turns(self) -> int:
        return self.settings.ticks

    def due(self, kind: AskKind) -> Sequence[int]:
        return self.slots if kind is MOVE or self.turn % PLAN_TICKS == 0 else ()

    def turn_seconds(self, lively: bool) -> float:
        is_live = self.settings.clock == "live" or (self.settings.clock == "auto" and lively)
        return self.settings.tick_seconds if is_live else 0

    def look(self) -> None:
        for memory in self.memories:
            memory.look(self.kitchen)

    @classmethod
    def score_range(cls, settings: KitchenSettings) -> tuple[float, float]:
        return 0, math.ceil(settings.ticks / settings.ticket_interval)

    @classmethod
    def range_of(cls, figure: str, settings: KitchenSettings) -> tuple[float, float]:
        return cls.score_range(settings) if figure in ("dishes", "deliveries") else (0, math.inf)

    def public_settings(self, slot: int) -> wire.Settings:
        return wire.Settings(ticks=self.settings.ticks, silent=not self.settings.talk)

    def view(self, slot: int) -> wire.View:
        kitchen = self.kitchen
        own = _own_piece(*divmod(kitchen.tiles[slot], kitchen.layout.width), kitchen.hands[slot])
        view = wire.View.FromString(
            b"".join([self._constants[slot], own, *self.memories[slot].pieces(kitchen)])
        )
        view.tick, view.dishes = kitchen.tick + 1, sum(kitchen.deliveries)
        view.scratch = bytes.fromhex(self.scratch[slot])
        if self.notes[slot]:
            view.note = self.notes[slot]
        if self.orders[slot]:
            view.order.CopyFrom(wire.Order(**self.orders[slot]))
        if self.turn and self.turn % PLAN_TICKS == 0:
            view.spent.CopyFrom(wire.Spent(**kitchen.spent[slot]))
            view.recent.CopyFrom(seen_by(slot, self._recent, kitchen.layout, self._idling[slot]))
        for other, words in enumerate(self.radio):
            if words and other != slot:
                view.radio.add(alias=self.aliases[other], text=words)
        return view

    def reply_fields(self, kind: AskKind, slot: int) -> ReplyFields:
        if kind is MOVE:
            return {}
        ally = one_of([alias for other, alias in enumerate(self.aliases) if other != slot], "none")
        return {
            "station": one_of(self.legal[slot]),
            "recipe": one_of(RECIPES, "any"),
            "zone": one_of(("left", "right", "pass"), "any"),
            "handoff": ally,
            "yield_to": ally,
            "say": speech(SAY_CAP, is_heard=self.settings.talk),
            "note": notes(NOTE_CAP),
        }

    def accept(self, kind: AskKind, slot: int, fields: Fields) -> Action:
        return _read_move(fields) if kind is MOVE else read_fields(self.reply_fields(kind, slot), fields)

    def fallback(self, kind: AskKind, slot: int, cause: Cause) -> Action:
        if kind is PLAN:
            return {}  # the order is cleared
        if cause is not Cause.AWAY:
            return {**_STAY, "scratch": self.scratch[slot]}
        view = self.view(slot)
        view.ClearField("order")
        return _read_move(replies.fields_of(baseline(self.name, self.stand_in)(view)))

    def resolve(self, kind: AskKind, actions: Mapping[int, Action]) -> list[Event]:
        if kind is PLAN:
            return [event for slot, action in actions.items() for event in self._take_order(slot, action)]
        self.scratch = [actions[slot]["scratch"] for slot in self.slots]
        self.moves = [actions[slot]["move"] for slot in self.slots]
        if self.turn % PLAN_TICKS == 0:
            for since_the_last_plan in (*self.kitchen.spent, *self._idling):
                since_the_last_plan.clear()
            self._recent.clear()
        events = self.kitchen.advance(self.moves)
        self._recent.append(Tick(tuple(self.kitchen.tiles), tuple(self.kitchen.deeds), events))
        for slot, order in enumerate(self.orders):
            if order and self.kitchen.deeds[slot][0] == "idle":
                scene = self.memories[slot].scene(self.kitchen.tick)
                self._idling[slot][why_idle(scene, self.kitchen.hands[slot], order["station"])] += 1
        if self.kitchen.tick % PLAN_TICKS == 0:
            self.radio, self.said = self.said, [""] * COGS
        self.look()
        return [*events, self._tick_event()] if self.needs_events else []

    def _take_order(self, slot: int, action: Action) -> list[Event]:
        self.orders[slot] = {key: value for key, value in action.items() if key not in ("say", "note")}
        self.notes[slot] = action.get("note") or self.notes[slot]
        events: list[Event] = [{"type": "order", "slot": slot, "order": self.orders[slot]}]
        if words := action.get("say"):
            self.said[slot] = words
            events.append({"type": "say", "slot": slot, "text": words})
        return events

    def opening(self) -> list[Event]:
        kitchen = {
            "type": "kitchen",
            "floor": self.kitchen.layout.rows,
            "legend": STATIONS,
            "sight": SIGHT,
            "ticket_life": TICKET_LIFE,
            "cookers": {name: [cooker.ready, cooker.last] for name, cooker in COOKERS.items()},
        }
        return [kitchen, self._tick_event()]

    def _tick_event(self) -> Event:
        kitchen, width = self.kitchen, self.kitchen.layout.width
        return {
            "type": "tick",
            "tick": kitchen.tick,
            "cogs": [
                [tile // width, tile % width, item]
                for tile, item in zip(kitchen.tiles, kitchen.hands, strict=True)
            ],
            "counters": [[tile // width, tile % width, item] for tile, item in kitchen.counters.items()],
            "stations": {name: [list(s.items), *s[1:]] for name, s in kitchen.stations.items() if s != EMPTY},
            "tickets": [list(ticket) for ticket in kitchen.tickets],
        }

    def scores(self) -> list[float]:
        return [float(sum(self.kitchen.deliveries))] * COGS

    def summary(self) -> dict[str, Any]:
        kitchen = self.kitchen
        return {
            "dishes": sum(kitchen.deliveries),
            "tickets_arrived": kitchen.arrived,
            "tickets_expired": kitchen.expired,
            "dishes_by_recipe": {recipe: kitchen.served[recipe] for recipe in RECIPES},
            "burns": kitchen.burns,
        }

    def stats(self, slot: int) -> dict[str, Any]:
        kitchen = self.kitchen
        return {
            "deliveries": kitchen.deliveries[slot],
            "handoffs": kitchen.handoffs[slot],
            "blocked_moves": kitchen.blocked[slot],
        }

    def state(self) -> object:
        kitchen = self.kitchen
        items = [
            kitchen.hands,
            list(kitchen.counters.items()),
            [s for s in kitchen.stations.values() if s != EMPTY],
        ]
        # The moves are covered too, since a use that does nothing would otherwise pass for a stay.
        decided = [self.orders, self.radio, self.said, self.scratch, self.moves]
        return [kitchen.tick, kitchen.tiles, items, kitchen.tickets, kitchen.deliveries, decided]


@lru_cache(4096)
def _own_piece(row: int, column: int, item: str) -> bytes:
    """A part of a view, as Memory gives the others."""
    return wire.View(row=row, column=column, item=item).SerializeToString()


def _read_move(fields: Fields) -> Action:
    move = fields.get("move")
    if move not in MOVES and (move := replies.choice(move, MOVES)) is None:
        raise Illegal(f'"move" must be one of {", ".join(MOVES)}')
    if not fields.get("scratch"):
        return {"move": move, "scratch": ""}
    try:
        scratch = bytes.fromhex(replies.cut(fields.get("scratch"), 2 * SCRATCH_CAP)).hex()
    except ValueError:
        scratch = ""
    return {"move": move, "scratch": scratch}
