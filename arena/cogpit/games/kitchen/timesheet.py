"""Works out from a kitchen replay how each cog spent its ticks, why it stood idle, and why tickets expired."""

from collections import Counter, deque
from collections.abc import Sequence
from typing import NamedTuple

from cogpit_proto.games.kitchen.constants import (
    BOARD,
    BURNED,
    CHOP,
    CHOPPED,
    CHOPPED_VEG,
    CLEAN_PLATE,
    COOKER_OF,
    COOKERS,
    COOKING,
    DIRTY_PLATE,
    HOLD,
    PASS,
    PLATE,
    READY,
    RECIPES,
    SINK,
    STATIONS,
)
from cogpit_referee.game import Event
from cogpit_referee.games.kitchen.game import MOVE
from cogpit_referee.games.kitchen.rules import EMPTY, TICKET_LIFE, Station
from cogpit_referee.replay.formats import Turn
from cogpit_referee.replay.reading import Replay

Tile = tuple[int, int]

ACTIVITIES = WORKING, CARRYING, WALKING, BLOCKED, IDLE = ("working", "carrying", "walking", "blocked", "idle")
_STEPS = {"north": (-1, 0), "south": (1, 0), "west": (0, -1), "east": (0, 1), "stay": (0, 0)}


class Scene(NamedTuple):
    """The state of the kitchen at one tick, as a replay's events record it."""

    # Each cog's tile and the item that it holds, by slot.
    places: list[Tile]
    hands: list[str]
    counters: dict[Tile, str]
    # Only the stations that are in use are here.
    stations: dict[str, Station]
    # The recipes of the open tickets.
    wanted: list[str]

    @classmethod
    def of(cls, event: Event) -> "Scene":
        return cls(
            [(row, column) for row, column, _ in event["cogs"]],
            [item for _, _, item in event["cogs"]],
            {(row, column): item for row, column, item in event["counters"]},
            {name: Station(tuple(items), *rest) for name, (items, *rest) in event["stations"].items()},
            [recipe for recipe, _ in event["tickets"]],
        )

    def station(self, name: str) -> Station:
        return self.stations.get(name, EMPTY)

    def is_on_a_counter(self, item: str) -> bool:
        return item in self.counters.values()


def spoken(item: str) -> str:
    return item.replace("_", " ")


def why_expired(recipe: str, life: Sequence[Scene], served_meanwhile: bool) -> str:
    """Returns a phrase that says why a ticket for this recipe expired.

    `life` has the kitchen at each tick while the ticket was open. `served_meanwhile` says that the same dish was
    served to an older ticket in that time.
    """
    last = life[-1]
    if recipe in last.hands:
        return "the dish was in a cog's hands, and did not reach the pass in time"
    if last.is_on_a_counter(recipe):
        return "the dish lay on a counter"
    name = COOKER_OF.get(recipe)
    if name and any(scene.station(name).phase == BURNED for scene in life):
        return f"the {name} had burned"
    if served_meanwhile:
        return "the kitchen was behind: what it made went to an older ticket"
    return _why_not_cooked(name, last) if name else _why_no_salad(life)


def _why_not_cooked(name: str, last: Scene) -> str:
    station = last.station(name)
    if station.phase == READY:
        return f"it was ready in the {name}, and nobody had plated it"
    if station.phase == COOKING:
        return f"the {name} was started too late"
    lacking = [spoken(item) for item in COOKERS[name].ingredients if item not in station.items]
    return f"the {name} lacked {' and '.join(lacking)}"


def _why_no_salad(life: Sequence[Scene]) -> str:
    if any(scene.station(CHOP).items == (CHOPPED_VEG,) for scene in life):
        return "chopped veg lay on the chop station, and nobody plated it"
    if any(CHOPPED_VEG in scene.hands or scene.is_on_a_counter(CHOPPED_VEG) for scene in life):
        return "no chopped veg was left on the chop station to be plated"
    return "no veg was chopped"


def why_idle(scene: Scene, slot: int, order: str) -> str:
    """Returns a phrase that says why the cook in that slot stood still. `order` is its assigned station, or ""."""
    held = scene.hands[slot]
    if order == HOLD and held not in RECIPES:
        return "it was told to stand still"
    return _with_full_hands(scene, held) if held else _with_empty_hands(scene, order)


def _with_full_hands(scene: Scene, held: str) -> str:
    if held in RECIPES and held not in scene.wanted:
        return f"it held {held}, which no ticket wanted"
    if held == CLEAN_PLATE and not _can_plate(scene):
        return "it held a plate, with nothing ready to plate"
    if held in CHOPPED and scene.station(CHOP) != EMPTY:
        return f"it held {held}, and the chop station was in use"
    return f"it held {spoken(held)}, and did not take it on"


def _with_empty_hands(scene: Scene, order: str) -> str:
    if order == SINK:
        is_dirty = scene.is_on_a_counter(DIRTY_PLATE) or scene.station(SINK) != EMPTY
        return "it left a dirty plate unwashed" if is_dirty else "there was nothing to wash"
    if order == BOARD:
        return "it was watching the board"
    if order in (PLATE, PASS):
        can_serve = order == PASS and any(map(scene.is_on_a_counter, scene.wanted))
        return (
            "it left food waiting"
            if can_serve or _can_plate(scene)
            else "nothing was ready to plate or serve"
        )
    if order in COOKERS and scene.station(order).phase == COOKING:
        return f"it was waiting for the {order} to cook"
    if order in (CHOP, *CHOPPED) and scene.station(CHOP) != EMPTY:
        return "the chop station was in use"
    if not scene.wanted:
        return "no ticket was open"
    if order in (CHOP, *CHOPPED) and any(map(scene.is_on_a_counter, (*CHOPPED, *CHOPPED.values()))):
        return "ingredients already lay waiting"
    return "it took no job, though tickets were open"


def _can_plate(scene: Scene) -> bool:
    chop = scene.station(CHOP)
    return chop.items == (CHOPPED_VEG,) or any(scene.station(name).phase == READY for name in COOKERS)


class CogTime(NamedTuple):
    name: str
    # The ticks spent on each of ACTIVITIES.
    ticks: Counter[str]
    # The idle ticks, keyed by the station that the cog was ordered to (or "") and the reason.
    idle: Counter[tuple[str, str]]


class Expiry(NamedTuple):
    turn: int
    recipe: str
    why: str


class Timesheet(NamedTuple):
    """A record of how each cook spent its ticks in one kitchen match, and of why tickets for dishes expired."""

    # The slot of the cog that is being explained.
    slot: int
    dishes: float
    cogs: list[CogTime]
    expired: list[Expiry]


def timesheet_of(replay: Replay, slot: int) -> Timesheet:
    keeper = _Timekeeper(replay)
    for turn in replay.turns:
        keeper.add_turn(turn)
    dishes = replay.scores[slot]
    return Timesheet(slot, dishes, keeper.cogs, keeper.expired)


class _Timekeeper:
    def __init__(self, replay: Replay) -> None:
        kitchen, opening = replay.header["events"]
        self.cogs = [CogTime(card["name"], Counter(), Counter()) for card in replay.header["seats"]]
        self.expired: list[Expiry] = []
        self._floor: list[str] = kitchen["floor"]
        self._scenes = deque([Scene.of(opening)], maxlen=TICKET_LIFE)
        self._orders = [""] * len(self.cogs)
        # By recipe, the last turn in which it was served.
        self._served: dict[str, int] = {}

    def add_turn(self, turn: Turn) -> None:
        before = self._scenes[-1]
        self._scenes.append(after := Scene.of(turn["events"][-1]))
        blocked, missed = set(), set()
        for event in turn["events"]:
            match event["type"]:
                case "order":
                    self._orders[event["slot"]] = event["order"].get("station", "")
                case "blocked":
                    blocked.add(event["slot"])
                case "fallback" if event["kind"] == MOVE.name and event["cause"] != "away":
                    missed.add(event["slot"])
                case "serve":
                    self._served[event["recipe"]] = turn["turn"]
                case "expire":
                    self._add_expiry(turn["turn"], event["recipe"])
        for move in (action for action in turn["actions"] if action["kind"] == MOVE.name):
            slot, direction = move["slot"], (move["action"] or {})["move"]
            activity = BLOCKED if slot in blocked else self._activity_of(slot, direction, before, after)
            self.cogs[slot].ticks[activity] += 1
            if activity == IDLE:
                order = self._orders[slot]
                why = (
                    "its move was late or illegal"
                    if slot in missed
                    else self._why_idle(before, slot, direction)
                )
                self.cogs[slot].idle[order, why] += 1

    def _add_expiry(self, turn: int, recipe: str) -> None:
        served_meanwhile = turn - self._served.get(recipe, -TICKET_LIFE) < TICKET_LIFE
        self.expired.append(Expiry(turn, recipe, why_expired(recipe, self._scenes, served_meanwhile)))

    def _activity_of(self, slot: int, direction: str, before: Scene, after: Scene) -> str:
        if after.places[slot] != before.places[slot]:
            return CARRYING if before.hands[slot] else WALKING
        if after.hands[slot] != before.hands[slot]:
            return WORKING
        # Only two jobs leave a cog's hands unchanged: the second chop or scrub, and emptying a burned cooker.
        station = before.station(self._faced(before, slot, direction))
        return WORKING if station.uses == 1 or station.phase == BURNED else IDLE

    def _why_idle(self, scene: Scene, slot: int, direction: str) -> str:
        if direction == "stay":
            return why_idle(scene, slot, self._orders[slot])
        name = self._faced(scene, slot, direction)
        return f"it used {f'the {name} station' if name else 'a counter'} to no effect"

    def _faced(self, scene: Scene, slot: int, direction: str) -> str:
        """Returns the name of the station next to that slot's cook in that direction, or "" if there is none."""
        (row, column), (down, right) = scene.places[slot], _STEPS[direction]
        return STATIONS.get(self._floor[row + down][column + right], "")
