"""Bullwhip as the referee plays it: who sits where, what each sees, and what is recorded."""

import math
from collections.abc import Mapping, Sequence
from functools import cache, partial
from operator import call, itemgetter
from typing import Any, ClassVar

from cogpit_proto.games.bullwhip import FACTORY, MAX_ORDER
from cogpit_proto.games.bullwhip.books import Books, Reply, Rule
from cogpit_proto.v1 import bullwhip_pb2 as wire
from cogpit_referee import draws
from cogpit_referee.draws import Deck
from cogpit_referee.game import Action, AskKind, Decide, Event, Fields, Game
from cogpit_referee.games.bullwhip import text
from cogpit_referee.games.bullwhip.demand import (
    ANY,
    SHAPES,
    STEP,
    STEP_BOUNDS,
    as_told,
    path_of,
    step_path,
)
from cogpit_referee.games.bullwhip.rules import NOTES_CAP, ROLES, SAY_CAP, STAGES, Chain
from cogpit_referee.games.bullwhip.settings import BullwhipSettings
from cogpit_referee.reply_fields import ReplyFields, notes, read_fields, speech, whole_number


@cache
def _reply_fields(talk: bool) -> ReplyFields:
    return {
        "order": whole_number(0, MAX_ORDER),
        "say": speech(SAY_CAP, is_heard=talk),
        "notes": notes(NOTES_CAP),
    }


class Bullwhip(Game[BullwhipSettings]):
    name = "bullwhip"
    about = "The beer game: four stages of a supply chain, each keeping its own costs down."
    rules_version = 1
    settings_type = BullwhipSettings
    role_names = ROLES
    kinds = (AskKind(name="order", action=wire.Action),)
    turn_name = "week"
    score_decimals = 1
    trial_settings: ClassVar = {"weeks": 4}
    partners = ("base-stock", "relay")
    references = ("base-stock", "mirror", "sterman", "novice", "relay")
    wide_partners = ("base-stock", "planner", "crowd")
    wide_references = (*references, "planner", "crowd")
    wide_settings: ClassVar = {"demand": ANY}
    talk_partners = ("relay", "trusting", "inflater")
    talk_references = ("base-stock", "planner", *talk_partners)
    talk_settings: ClassVar = {"demand": ANY}
    league_summary = costs_in_summary = ("chain_cost",)
    explained_against = "planner"
    rules_text = staticmethod(text.rules)
    prompt_text = staticmethod(text.prompt)
    news_text = staticmethod(partial(text.prompt, only_news=True))

    def __init__(self, seed: int, settings: BullwhipSettings) -> None:
        super().__init__(seed, settings)
        self.chain = Chain(self._demand_path(), settings.terms)
        self.stage_of = [ROLES.index(role) for role in self.roles]
        self.slot_of = [self.roles.index(role) for role in ROLES]
        self.said = ["" for _ in STAGES]
        self.notes = ["" for _ in STAGES]
        # What each stage knows that only grows is kept as a message, since copying one is fast.
        self.ledgers = [self._new_ledger(stage) for stage in STAGES]
        # By stage, the same knowledge as running totals. They are kept once `books` has been called.
        self._books: list[Books] = []

    @classmethod
    def deck(cls, settings: BullwhipSettings) -> Deck | None:
        unpinned = {name: bounds for name, bounds in STEP_BOUNDS.items() if getattr(settings, name) is None}
        return Deck("paths of demand", unpinned) if settings.demand == STEP and unpinned else None

    @classmethod
    def yardsticks(cls, settings: BullwhipSettings) -> tuple[str, ...]:
        return () if settings.is_classic else ("planner", "textbook", "optimum")

    @classmethod
    def score_range(cls, settings: BullwhipSettings) -> tuple[float, float]:
        return -math.inf, 0

    @classmethod
    def range_of(cls, figure: str, settings: BullwhipSettings) -> tuple[float, float]:
        return 0, math.inf

    def _demand_path(self) -> list[int]:
        """What is drawn for it is recorded in the settings."""
        if self.settings.demand == ANY:
            shape = SHAPES[draws.integer(self.seed, "demand", 0, len(SHAPES) - 1)]
            self.settings = self.settings.model_copy(update={"demand": shape})
        flow = self.settings.opening_flow
        if self.settings.demand == STEP:
            return step_path(flow, *(self.pin(name, *bounds) for name, bounds in STEP_BOUNDS.items()))
        return path_of(self.settings.demand, self.seed, self.settings.weeks, flow)

    @property
    def turns(self) -> int:
        return self.settings.weeks

    @property
    def tells_turns(self) -> bool:
        return self.settings.tell_weeks

    def public_settings(self, slot: int) -> wire.Settings:
        settings, terms = self.settings, self.settings.terms
        return wire.Settings(
            weeks=settings.weeks if settings.tell_weeks else 0,
            talk=settings.talk,
            order_delay=settings.order_delay,
            team_goal=settings.goal == "team",
            holding_cost=terms.holding_costs,
            backlog_cost=terms.backlog_costs,
            shipping_delay=terms.shipping_delays,
            opening_flow=settings.opening_flow,
            max_order=settings.max_order,
            order_budget=settings.order_budget,
            share_demand=settings.share != "none",
            share_chain=settings.share == "all",
            demand=as_told(settings.demand) if settings.tell_demand else "",
        )

    def _new_ledger(self, stage: int) -> wire.View:
        slot = self.slot_of[stage]
        ledger = wire.View(
            settings=self.public_settings(slot), stage=stage, role=ROLES[stage], alias=self.aliases[slot]
        )
        if stage > 0:
            ledger.downstream.alias = self.aliases[self.slot_of[stage - 1]]
        if stage < FACTORY:
            ledger.upstream.alias = self.aliases[self.slot_of[stage + 1]]
        ledger.history.add(**self.chain.now[stage]._asdict())
        return ledger

    def view(self, slot: int) -> wire.View:
        stage = self.stage_of[slot]
        view = wire.View()
        view.CopyFrom(self.ledgers[stage])
        view.week = self.turn
        if self.notes[stage]:
            view.notes = self.notes[stage]
        if stage > 0 and self.said[stage - 1]:
            view.downstream.said = self.said[stage - 1]
        if stage < FACTORY and self.said[stage + 1]:
            view.upstream.said = self.said[stage + 1]
        if self.settings.share != "none":
            view.demand.extend(map(self.chain.demand, range(self.turn + 1)))
        if self.settings.share == "all":
            for week, orders in zip(self.chain.now, self.chain.orders, strict=True):
                last_order = orders[-1] if orders else None
                view.chain.add(inventory=week.inventory, backlog=week.backlog, last_order=last_order)
        return view

    def reply_fields(self, kind: AskKind, slot: int) -> ReplyFields:
        return _reply_fields(self.settings.talk)

    def accept(self, kind: AskKind, slot: int, fields: Fields) -> Action:
        return read_fields(self.reply_fields(kind, slot), fields)

    def resolve(self, kind: AskKind, actions: Mapping[int, Action]) -> list[Event]:
        replies = self._replies_in(actions)
        _play_week(self.chain, self._books, replies, self.settings.talk)
        weeks = [week._asdict() for week in self.chain.now]
        for stage, (_, say, own_notes) in enumerate(replies):
            self.said[stage] = say
            self.notes[stage] = own_notes or self.notes[stage]
            history = self.ledgers[stage].history
            history[-1].order = self.chain.orders[stage][-1]
            history.add(**weeks[stage])
        if not self.needs_events:
            return []
        events: list[Event] = [
            {"type": field, "slot": slot, "text": actions[slot][field]}
            for slot in self.slot_of
            for field in ("say", "notes")
            if actions[slot][field]
        ]
        week, sent = self._week_event(weeks), [order for order, _, _ in replies]
        return [*events, week if week["orders"] == sent else week | {"sent": sent}]

    def _replies_in(self, actions: Mapping[int, Action]) -> list[Reply]:
        return [_as_reply(actions[slot]) for slot in self.slot_of]

    def books(self, slot: int) -> Books:
        """Returns that seat's books. The game keeps them up to date, so the caller must not change them."""
        self._books = self._books or [Books(self.view(slot)) for slot in self.slot_of]
        return self._books[self.stage_of[slot]]

    def _rule_of(self, policy: Decide) -> Rule | None:
        """Returns the baseline's ordering rule, if it has one. A subclass may have changed what a rule relies on."""
        return getattr(policy, "rule", None) if type(self) is Bullwhip else None

    def baseline_action(self, policy: Decide, kind: AskKind, slot: int) -> Action:
        if not (rule := self._rule_of(policy)):
            return super().baseline_action(policy, kind, slot)
        order, say, own_notes = rule(self.books(slot))
        return {"order": order, "say": say if self.settings.talk else "", "notes": own_notes}

    def scores_if(
        self, actions: Mapping[int, Action], policies: Sequence[Decide], turns: int
    ) -> list[float] | None:
        rules = [rule for slot in self.slot_of if (rule := self._rule_of(policies[slot]))]
        if len(rules) < len(STAGES):
            return None
        chain, books, talk = (
            self.chain.playable_copy(),
            [self.books(slot).copy() for slot in self.slot_of],
            self.settings.talk,
        )
        _play_week(chain, books, self._replies_in(actions), talk)
        for _ in range(chain.week, turns):
            _play_week(chain, books, list(map(call, rules, books)), talk)
        return self._scores_in(chain)

    def opening(self) -> list[Event]:
        return [self._week_event([week._asdict() for week in self.chain.now])]

    def _week_event(self, weeks: list[dict[str, Any]]) -> Event:
        chain = self.chain
        return {
            "type": "week",
            "week": chain.week,
            "demand": chain.demand(chain.week),
            "slots": self.slot_of,
            "stages": weeks,
            "orders": [orders[-1] for orders in chain.orders if orders],
            "belts": [list(belt) for belt in chain.belts],
            "mail": [list(mail) for mail in chain.mail],
        }

    def scores(self) -> list[float]:
        return self._scores_in(self.chain)

    def _scores_in(self, chain: Chain) -> list[float]:
        return [0 - chain.costs[stage] for stage in self.stage_of]

    def summary(self) -> dict[str, Any]:
        return {"chain_cost": sum(self.chain.costs)}

    def stats(self, slot: int) -> dict[str, Any]:
        """The bullwhip effect: how much more the stage's orders swung than demand did, in the same weeks."""
        demand = _spread([self.chain.demand(week) for week in range(self.turn)])
        return {
            "order_variance_ratio": _spread(self.chain.orders[self.stage_of[slot]]) / demand
            if demand
            else None
        }

    def state(self) -> object:
        chain, settings = self.chain, self.settings
        demand = [settings.step_week, settings.step_level] if settings.demand == STEP else chain.demand_path
        pipes = [list(pipe) for pipe in chain.belts + chain.mail]
        return [
            chain.week,
            *demand,
            chain.now,
            chain.costs,
            pipes,
            self.said,
            self.notes,
        ]


_as_reply = itemgetter("order", "say", "notes")


def _play_week(chain: Chain, books: Sequence[Books], replies: Sequence[Reply], talk: bool) -> None:
    """Advances the chain by the stages' replies, and enters the new week in their books."""
    chain.advance([reply[0] for reply in replies])
    demand, heard = chain.now[0].incoming, ""
    for own, week, orders, (_, say, notes_written) in zip(
        books, chain.now, chain.orders, replies, strict=False
    ):
        own.add_week(orders[-1], week.incoming, week.arrived, week.inventory - week.backlog, demand)
        if talk:
            own.heard, heard = heard, say
        if notes_written:
            own.notes = notes_written


def _spread(values: list[int]) -> int:
    """The variance times the square of the count, which keeps it a whole number."""
    return len(values) * sum(value * value for value in values) - sum(values) ** 2
