"""What went wrong for a player, and what it used, in all its matches. None of this decides a rank."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from cogpit.matches.seat_kinds import SCRIPTED
from cogpit.store import Effort
from cogpit_referee.failures import Cause
from cogpit_referee.formats import SeatResult
from cogpit_referee.seats.faults import Fault

_CRASHES = {Fault.EXITED, Fault.OUT_OF_MEMORY}


@dataclass
class Health:
    """One player's failures, time and cost."""

    # One for each seat that it had in a finished match.
    seats: int = 0
    scripted: bool = False
    # The seats in which its program ended, or fell silent.
    crashes: int = 0
    # Finished matches. They are fewer than `seats` if it played beside itself.
    matches: int = 0
    # The id of its model, and the names under which that was answered.
    model: str = ""
    served: set[str] = field(default_factory=set)
    # By role, and then by cause.
    fallbacks: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    retries: Counter[str] = field(default_factory=Counter)
    faults: Counter[str] = field(default_factory=Counter)
    seconds: float = 0
    # Of its seats that cost anything, in unfinished matches too.
    costs: list[float] = field(default_factory=list)
    unpriced: bool = False
    unmetered: int = 0
    # The one in which most went wrong, or else the one with its lowest score.
    match_to_look_at: str = ""
    slot_there: int = 0
    _last_match: str = ""
    _trouble_there: tuple[float, ...] = ()

    def add(self, match: str, seat: SeatResult, effort: Effort | None, missed: int) -> None:
        """`missed` counts the asks that fell back besides its decisions, where those are advice."""
        crashed = Cause.AWAY in seat["fallbacks"] or not _CRASHES.isdisjoint(seat.get("fault_kinds", ()))
        seconds, retries = effort or (0, {})
        self.seats += 1
        self.matches += match != self._last_match
        self._last_match = match
        if served := seat["model"].get("served"):
            self.model = seat["model"]["id"] or ""
            self.served.update(served.split(", "))
        self.scripted = seat["kind"] == SCRIPTED.name
        self.crashes += crashed
        self.seconds += seconds
        self.unmetered += seat["model"]["unmetered_requests"]
        self.unpriced |= seat["model"]["cost_usd"] is None
        if cost := seat["model"]["cost_usd"]:
            self.costs.append(cost)
        if seat["fallbacks"] or missed:
            self.fallbacks[seat["role"]] += Counter(seat["fallbacks"]) + Counter(missed=missed)
        if retries or seat["faults"]:
            self.retries.update(retries)
            self.faults.update(seat["faults"])
        fell_back = sum(seat["fallbacks"].values()) + missed
        trouble = (crashed, fell_back, len(seat["faults"]), sum(retries.values()), -seat["score"])
        if trouble > self._trouble_there:
            self.match_to_look_at, self.slot_there, self._trouble_there = match, seat["slot"], trouble

    @property
    def cost(self) -> float | None:
        return None if self.unpriced else math.fsum(self.costs)
