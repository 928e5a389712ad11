"""Goes through a kitchen's replay, and books each tick of each cog and each ticket that expired."""

from collections import Counter, deque
from typing import NamedTuple

from cogpit.games.kitchen.expiry import why_expired
from cogpit.games.kitchen.idleness import why_idle
from cogpit.games.kitchen.scenes import Scene
from cogpit_proto.games.kitchen.constants import BURNED, STATIONS
from cogpit_referee.formats import Turn
from cogpit_referee.games.kitchen.game import MOVE
from cogpit_referee.games.kitchen.rules import TICKET_LIFE
from cogpit_referee.replays import Replay

USES = WORKING, CARRYING, WALKING, BLOCKED, IDLE = ("working", "carrying", "walking", "blocked", "idle")
_STEPS = {"north": (-1, 0), "south": (1, 0), "west": (0, -1), "east": (0, 1), "stay": (0, 0)}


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
