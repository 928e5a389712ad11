"""How players did their job, and when one can no longer be ranked."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from cogpit.league.schedule import Job, Schedule
from cogpit_referee.formats import Results, SeatResult
from cogpit_referee.game import Game
from cogpit_referee.registry import find_game
from cogpit_referee.scorebook import missed_stat

MOST_FALLBACKS = 0.2


@dataclass
class Conduct:
    """How a player did its job, in every seat that it sat in."""

    decisions: int = 0
    fallbacks: Counter[str] = field(default_factory=Counter)
    turns: int = 0
    missed: Counter[str] = field(default_factory=Counter)
    costs: list[float] = field(default_factory=list)
    unpriced: bool = False
    unmetered: int = 0

    def add(self, seat: SeatResult, turns: int, missable: Sequence[str]) -> None:
        self.decisions += seat["decisions"]
        self.fallbacks.update(seat["fallbacks"])
        self.turns += turns
        self.missed.update({key: seat["stats"][key] for key in missable if key in seat["stats"]})
        self.unmetered += seat["model"]["unmetered_requests"]
        self.unpriced |= seat["model"]["cost_usd"] is None
        if cost := seat["model"]["cost_usd"]:
            self.costs.append(cost)

    @property
    def fallback_share(self) -> float:
        return self.fallbacks.total() / max(1, self.decisions)

    @property
    def cost(self) -> float | None:
        return None if self.unpriced else math.fsum(self.costs)

    @property
    def disqualification(self) -> str:
        if self.fallback_share > MOST_FALLBACKS:
            cause = max(sorted(self.fallbacks), key=self.fallbacks.__getitem__)
            return f"fell back on {self.fallback_share:.0%} of its decisions, most often by {cause}"
        for key, count in self.missed.items():
            if count > MOST_FALLBACKS * self.turns:
                return f"missed {count / self.turns:.0%} of its {key.removeprefix('missed_')}"
        return ""


def _missable(game: type[Game[Any]]) -> list[str]:
    """A seat that gave advice is judged by that, and has its other asks in its stats under these names."""
    advised = any(kind.advisory for kind in game.kinds)
    return [missed_stat(kind) for kind in game.kinds if advised and not kind.advisory]


class Conducts:
    """That of every player of a schedule, by its key."""

    def __init__(self, schedule: Schedule) -> None:
        self.of: dict[str, Conduct] = defaultdict(Conduct)
        self._missable = _missable(find_game(schedule.game))
        seats_on_a_seed = Counter(key for lineup in schedule.lineups for key in lineup)
        # By player, the seats that it has in the whole schedule.
        self.seats = {key: count * schedule.seeds for key, count in seats_on_a_seed.items()}
        # By player and match, the fallbacks in matches that are still going on.
        self._pending: dict[str, Counter[str]] = defaultdict(Counter)
        # By player, the most decisions and turns that it has in one seat.
        self._most_decisions: Counter[str] = Counter()
        self._most_turns = 0

    def add(self, job: Job, results: Results) -> None:
        self.forget_pending(job)
        self._most_turns = max(self._most_turns, results["turns"])
        for key, seat in zip(job.lineup, results["seats"], strict=True):
            self.of[key].add(seat, results["turns"], self._missable)
            self._most_decisions[key] = max(self._most_decisions[key], seat["decisions"])

    def add_pending(self, job: Job, slot: int, decisions: int) -> None:
        """One fallback, in a match in which that seat has at most so many decisions."""
        key = job.lineup[slot]
        self._pending[key][job.match] += 1
        self._most_decisions[key] = max(self._most_decisions[key], decisions)

    def forget_pending(self, job: Job) -> None:
        for key in job.lineup:
            self._pending[key].pop(job.match, None)

    def is_hopeless(self, key: str) -> bool:
        """Whether it would be unranked even if it never failed again."""
        conduct, allowance = self.of[key], MOST_FALLBACKS * self.seats[key]
        fallbacks = conduct.fallbacks.total() + self._pending[key].total()
        missed = max(conduct.missed.values(), default=0)
        return fallbacks > allowance * self._most_decisions[key] or missed > allowance * self._most_turns
