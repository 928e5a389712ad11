"""The kitchen at one tick, as the events of a replay give it."""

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

USES = WORKING, CARRYING, WALKING, BLOCKED, IDLE = ("working", "carrying", "walking", "blocked", "idle")
_STEPS = {"north": (-1, 0), "south": (1, 0), "west": (0, -1), "east": (0, 1), "stay": (0, 0)}


class Scene(NamedTuple):
    # These two are by slot.
    places: list[Tile]
    hands: list[str]
    counters: dict[Tile, str]
    # Only those that are in use.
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

    def lies_about(self, item: str) -> bool:
        return item in self.counters.values()


def spoken(item: str) -> str:
    return item.replace("_", " ")


def why_expired(recipe: str, life: Sequence[Scene], served_meanwhile: bool) -> str:
    """`life` ends with its last tick. `served_meanwhile` says that its dish went to an older ticket."""
    last = life[-1]
    if recipe in last.hands:
        return "the dish was in a cog's hands, and did not reach the pass in time"
    if last.lies_about(recipe):
        return "the dish lay on a counter"
    name = COOKER_OF.get(recipe)
    if name and any(scene.station(name).phase == BURNED for scene in life):
        return f"the {name} had burned"
    if served_meanwhile:
        return "the kitchen was behind: what it made went to an older ticket"
    return _unmade_in(name, last) if name else _unmade_salad(life)


def _unmade_in(name: str, last: Scene) -> str:
    station = last.station(name)
    if station.phase == READY:
        return f"it was ready in the {name}, and nobody had plated it"
    if station.phase == COOKING:
        return f"the {name} was started too late"
    lacking = [spoken(item) for item in COOKERS[name].ingredients if item not in station.items]
    return f"the {name} lacked {' and '.join(lacking)}"


def _unmade_salad(life: Sequence[Scene]) -> str:
    if any(scene.station(CHOP).items == (CHOPPED_VEG,) for scene in life):
        return "chopped veg lay on the chop station, and nobody plated it"
    if any(CHOPPED_VEG in scene.hands or scene.lies_about(CHOPPED_VEG) for scene in life):
        return "no chopped veg was left on the chop station to be plated"
    return "no veg was chopped"


def why_idle(scene: Scene, slot: int, order: str) -> str:
    """`order` is the station that the cog is ordered to, or ""."""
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
        is_dirty = scene.lies_about(DIRTY_PLATE) or scene.station(SINK) != EMPTY
        return "it left a dirty plate unwashed" if is_dirty else "there was nothing to wash"
    if order == BOARD:
        return "it was watching the board"
    if order in (PLATE, PASS):
        can_serve = order == PASS and any(map(scene.lies_about, scene.wanted))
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
    if order in (CHOP, *CHOPPED) and any(map(scene.lies_about, (*CHOPPED, *CHOPPED.values()))):
        return "ingredients already lay waiting"
    return "it took no job, though tickets were open"


def _can_plate(scene: Scene) -> bool:
    chop = scene.station(CHOP)
    return chop.items == (CHOPPED_VEG,) or any(scene.station(name).phase == READY for name in COOKERS)


class Cog(NamedTuple):
    name: str
    # By use.
    ticks: Counter[str]
    # By the station that it was ordered to, or "", and the reason.
    idle: Counter[tuple[str, str]]


class Expiry(NamedTuple):
    turn: int
    recipe: str
    why: str


class Timesheet(NamedTuple):
    """How each cog spent its ticks in one match, and why tickets expired."""

    # That of the cog that is being explained.
    slot: int
    dishes: float
    cogs: list[Cog]
    expired: list[Expiry]


def timesheet_of(replay: Replay, slot: int) -> Timesheet:
    keeper = _Timekeeper(replay)
    for turn in replay.turns:
        keeper.book(turn)
    dishes = replay.scores[slot]
    return Timesheet(slot, dishes, keeper.cogs, keeper.expired)


class _Timekeeper:
    def __init__(self, replay: Replay) -> None:
        kitchen, opening = replay.header["events"]
        self.cogs = [Cog(card["name"], Counter(), Counter()) for card in replay.header["seats"]]
        self.expired: list[Expiry] = []
        self._floor: list[str] = kitchen["floor"]
        self._scenes = deque([Scene.of(opening)], maxlen=TICKET_LIFE)
        self._orders = [""] * len(self.cogs)
        # By recipe, the last turn in which it was served.
        self._served: dict[str, int] = {}

    def book(self, turn: Turn) -> None:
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
                    self._book_expiry(turn["turn"], event["recipe"])
        for move in (each for each in turn["actions"] if each["kind"] == MOVE.name):
            slot, way = move["slot"], (move["action"] or {})["move"]
            use = BLOCKED if slot in blocked else self._use_of(slot, way, before, after)
            self.cogs[slot].ticks[use] += 1
            if use == IDLE:
                order = self._orders[slot]
                why = "its move was late or illegal" if slot in missed else self._why_idle(before, slot, way)
                self.cogs[slot].idle[order, why] += 1

    def _book_expiry(self, turn: int, recipe: str) -> None:
        served_meanwhile = turn - self._served.get(recipe, -TICKET_LIFE) < TICKET_LIFE
        self.expired.append(Expiry(turn, recipe, why_expired(recipe, self._scenes, served_meanwhile)))

    def _use_of(self, slot: int, way: str, before: Scene, after: Scene) -> str:
        if after.places[slot] != before.places[slot]:
            return CARRYING if before.hands[slot] else WALKING
        if after.hands[slot] != before.hands[slot]:
            return WORKING
        # Only two uses leave a cog's hands as they were: the second chop or scrub, and emptying a burned cooker.
        station = before.station(self._faced(before, slot, way))
        return WORKING if station.uses == 1 or station.phase == BURNED else IDLE

    def _why_idle(self, scene: Scene, slot: int, way: str) -> str:
        if way == "stay":
            return why_idle(scene, slot, self._orders[slot])
        name = self._faced(scene, slot, way)
        return f"it used {f'the {name} station' if name else 'a counter'} to no effect"

    def _faced(self, scene: Scene, slot: int, way: str) -> str:
        """The station that the move is towards, or ""."""
        (row, column), (down, right) = scene.places[slot], _STEPS[way]
        return STATIONS.get(self._floor[row + down][column + right], "")
