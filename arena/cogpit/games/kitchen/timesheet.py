"""Works out from a kitchen replay how each cog spent its ticks, why it stood idle, and why tickets expired."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cogpit.reports.talk import Remark, remarks_in
from cogpit_proto.games.kitchen.constants import (
    BURNED,
    CHOP,
    CHOPPED_VEG,
    COOKER_OF,
    COOKERS,
    COOKING,
    PASS,
    READY,
    RECIPES,
    STATIONS,
)
from cogpit_referee.game import Event
from cogpit_referee.games.kitchen.game import MOVE, CollabCooking
from cogpit_referee.games.kitchen.idling import Scene, spoken, why_idle
from cogpit_referee.games.kitchen.rules import PLAN_TICKS, TICKET_LIFE, Station
from cogpit_referee.games.kitchen.settings import KitchenSettings
from cogpit_referee.replay.formats import Turn
from cogpit_referee.replay.reading import Replay

Tile = tuple[int, int]

ACTIVITIES = WORKING, CARRYING, WALKING, BLOCKED, IDLE = ("working", "carrying", "walking", "blocked", "idle")
# A stall is at least this many ticks with no work done.
STALL_TICKS = 40
_STEPS = {"north": (-1, 0), "south": (1, 0), "west": (0, -1), "east": (0, 1), "stay": (0, 0)}


class Frame(NamedTuple):
    """The state of the kitchen at one tick, as a replay's events record it."""

    # Each cog's tile and the item that it holds, by slot.
    places: list[Tile]
    hands: list[str]
    scene: Scene

    @classmethod
    def of(cls, event: Event) -> "Frame":
        scene = Scene(
            [item for _, _, item in event["counters"]],
            {name: Station(tuple(items), *rest) for name, (items, *rest) in event["stations"].items()},
            [recipe for recipe, _ in event["tickets"]],
        )
        return cls(
            [(row, column) for row, column, _ in event["cogs"]], [item for _, _, item in event["cogs"]], scene
        )

    def station(self, name: str) -> Station:
        return self.scene.station(name)

    def is_on_a_counter(self, item: str) -> bool:
        return item in self.scene.lying


def why_expired(recipe: str, life: Sequence[Frame], served_meanwhile: bool) -> str:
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
    if name and any(frame.station(name).phase == BURNED for frame in life):
        return f"the {name} had burned"
    if served_meanwhile:
        return "the kitchen was behind: what it made went to an older ticket"
    return _why_not_cooked(name, last) if name else _why_no_salad(life)


def _why_not_cooked(name: str, last: Frame) -> str:
    station = last.station(name)
    if station.phase == READY:
        return f"it was ready in the {name}, and nobody had plated it"
    if station.phase == COOKING:
        return f"the {name} was started too late"
    lacking = [spoken(item) for item in COOKERS[name].ingredients if item not in station.items]
    return f"the {name} lacked {' and '.join(lacking)}"


def _why_no_salad(life: Sequence[Frame]) -> str:
    if any(frame.station(CHOP).items == (CHOPPED_VEG,) for frame in life):
        return "chopped veg lay on the chop station, and nobody plated it"
    if any(CHOPPED_VEG in frame.hands or frame.is_on_a_counter(CHOPPED_VEG) for frame in life):
        return "no chopped veg was left on the chop station to be plated"
    return "no veg was chopped"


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


@dataclass
class PlanTurn:
    """The ticks from one plan turn to the next, as they went for the cog that is being explained."""

    turn: int
    order: str = ""
    remark: Remark | None = None
    dishes: int = 0
    idle: int = 0
    # The cause for which the seat gave no usable order, or "".
    fallback: str = ""


class Stall(NamedTuple):
    """A stretch of turns in which no cog did any work, although a ticket was open."""

    first: int
    last: int
    in_the_way: str


class Timesheet(NamedTuple):
    """A record of how each cook spent its ticks in one kitchen match, and of why tickets for dishes expired."""

    # The slot of the cog that is being explained.
    slot: int
    dishes: float
    most_dishes: float
    cogs: list[CogTime]
    expired: list[Expiry]
    kitchen: str
    aliases: list[str]
    plan_turns: list[PlanTurn]
    stalls: list[Stall]


def timesheet_of(replay: Replay, slot: int) -> Timesheet:
    keeper = _Timekeeper(replay, slot)
    for turn in replay.turns:
        keeper.add_turn(turn)
    for remark in remarks_in(replay):
        if remark.slot == slot:
            keeper.plan_turns[remark.turn // PLAN_TICKS].remark = remark
    return Timesheet(
        slot=slot,
        dishes=replay.scores[slot],
        most_dishes=CollabCooking.score_range(KitchenSettings.parse(replay.header["settings"]))[1],
        cogs=keeper.cogs,
        expired=keeper.expired,
        kitchen=str(replay.header["settings"]["kitchen"]),
        aliases=[card["alias"] for card in replay.header["seats"]],
        plan_turns=keeper.plan_turns,
        stalls=keeper.stalls,
    )


def what_is_in_the_way(frame: Frame, orders: Sequence[str]) -> str:
    """Returns a phrase that says what keeps a stalled kitchen from working."""
    chop, scene = frame.station(CHOP), frame.scene
    things = [f"{spoken(item)} lay on the chop station" for item in chop.items]
    things += [f"the {name} had burned" for name in COOKERS if frame.station(name).phase == BURNED]
    things += [
        f"{recipe} lay on a counter" for recipe in RECIPES if recipe in scene.wanted and recipe in scene.lying
    ]
    things += [f"a cog held {spoken(item)}" for item in dict.fromkeys(frame.hands) if item]
    things += [f"no cog had the job {job}" for job in (CHOP, PASS) if all(orders) and job not in orders]
    return "; ".join(things) or "no cog took a job"


class _Timekeeper:
    def __init__(self, replay: Replay, slot: int) -> None:
        kitchen, opening = replay.header["events"]
        self.cogs = [CogTime(card["name"], Counter(), Counter()) for card in replay.header["seats"]]
        self.expired: list[Expiry] = []
        self.plan_turns: list[PlanTurn] = []
        self.stalls: list[Stall] = []
        self._slot = slot
        # The turn since which no cog has worked, with a ticket open all the while.
        self._still_since = 0
        self._floor: list[str] = kitchen["floor"]
        self._frames = deque([Frame.of(opening)], maxlen=TICKET_LIFE)
        self._orders = [""] * len(self.cogs)
        # By recipe, the last turn in which it was served.
        self._served: dict[str, int] = {}

    def add_turn(self, turn: Turn) -> None:
        before = self._frames[-1]
        self._frames.append(after := Frame.of(turn["events"][-1]))
        blocked, missed, activities = set(), set(), {}
        if turn["turn"] % PLAN_TICKS == 0:
            self.plan_turns.append(PlanTurn(turn["turn"]))
        for event in turn["events"]:
            match event["type"]:
                case "order":
                    self._orders[event["slot"]] = event["order"].get("station", "")
                case "blocked":
                    blocked.add(event["slot"])
                case "fallback" if event["kind"] == MOVE.name and event["cause"] != "away":
                    missed.add(event["slot"])
                case "fallback" if event["kind"] != MOVE.name and event["slot"] == self._slot:
                    self.plan_turns[-1].fallback = event["cause"]
                case "serve":
                    self._served[event["recipe"]] = turn["turn"]
                    self.plan_turns[-1].dishes += 1
                case "expire":
                    self._add_expiry(turn["turn"], event["recipe"])
        for move in (action for action in turn["actions"] if action["kind"] == MOVE.name):
            slot, direction = move["slot"], (move["action"] or {})["move"]
            activity = BLOCKED if slot in blocked else self._activity_of(slot, direction, before, after)
            self.cogs[slot].ticks[activity] += 1
            activities[slot] = activity
            if activity == IDLE:
                order = self._orders[slot]
                why = (
                    "it gave no usable move in time"
                    if slot in missed
                    else self._why_idle(before, slot, direction)
                )
                self.cogs[slot].idle[order, why] += 1
        self.plan_turns[-1].order = self._orders[self._slot]
        self.plan_turns[-1].idle += activities.get(self._slot) == IDLE
        self._look_for_a_stall(turn["turn"], after, is_working=WORKING in activities.values())

    def _look_for_a_stall(self, turn: int, frame: Frame, *, is_working: bool) -> None:
        if is_working or not frame.scene.wanted:
            self._still_since = turn + 1
        elif self.stalls and self.stalls[-1].first == self._still_since:
            self.stalls[-1] = self.stalls[-1]._replace(last=turn)
        elif turn + 1 - self._still_since >= STALL_TICKS:
            self.stalls.append(Stall(self._still_since, turn, what_is_in_the_way(frame, self._orders)))

    def _add_expiry(self, turn: int, recipe: str) -> None:
        served_meanwhile = turn - self._served.get(recipe, -TICKET_LIFE) < TICKET_LIFE
        self.expired.append(Expiry(turn, recipe, why_expired(recipe, self._frames, served_meanwhile)))

    def _activity_of(self, slot: int, direction: str, before: Frame, after: Frame) -> str:
        if after.places[slot] != before.places[slot]:
            return CARRYING if before.hands[slot] else WALKING
        if after.hands[slot] != before.hands[slot]:
            return WORKING
        # Only two jobs leave a cog's hands unchanged: the second chop or scrub, and emptying a burned cooker.
        station = before.station(self._faced(before, slot, direction))
        return WORKING if station.uses == 1 or station.phase == BURNED else IDLE

    def _why_idle(self, frame: Frame, slot: int, direction: str) -> str:
        if direction == "stay":
            return why_idle(frame.scene, frame.hands[slot], self._orders[slot])
        name = self._faced(frame, slot, direction)
        return f"it used {f'the {name} station' if name else 'a counter'} to no effect"

    def _faced(self, frame: Frame, slot: int, direction: str) -> str:
        """Returns the name of the station next to that slot's cook in that direction, or "" if there is none."""
        (row, column), (down, right) = frame.places[slot], _STEPS[direction]
        return STATIONS.get(self._floor[row + down][column + right], "")
