"""From a league's results to its table."""

import itertools
import math
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from cogpit.league.schedule import Row, Schedule
from cogpit.league.statistics import Estimate, estimate, paired_difference
from cogpit.league.store import Store
from cogpit_referee.formats import SeatResult
from cogpit_referee.registry import find_game
from cogpit_referee.scorebook import missed_stat

MOST_FALLBACKS = 0.2


class Score(NamedTuple):
    """What a rated player got in one slot of one match."""

    seed_index: int
    match: str
    partner: str
    role: str
    score: float
    # The game's league_summary.
    figures: tuple[float, ...]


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


@dataclass
class Standing:
    """One player's line of the table."""

    row: Row
    conduct: Conduct
    # Those that are rated, in the order of their seeds; for an unranked player, all that it has.
    scores: list[Score]
    unranked: str
    # Whether the player above it is clearly ahead.
    apart: bool = True

    def by_seed(self, fits: Callable[[Score], bool] = lambda score: True) -> list[float]:
        seeds = itertools.groupby(filter(fits, self.scores), lambda score: score.seed_index)
        return [fmean(score.score for score in scores) for _, scores in seeds]

    @property
    def estimate(self) -> Estimate | None:
        return None if self.unranked else estimate(self.by_seed())

    @property
    def matches(self) -> int:
        return len({score.match for score in self.scores})


class Table(NamedTuple):
    """A league's standings."""

    game: str
    roles: list[str]
    figures: tuple[str, ...]
    # Those with a result, and the seeds that every ranked player has played in full.
    matches: int
    seeds: int
    # Best first, and the unranked last.
    standings: list[Standing]
    # By key, why the matches with that partner are left out.
    left_out: dict[str, str]

    @property
    def columns(self) -> list[str]:
        """What is shown beside the mean. A game's only role would just repeat it."""
        return [*self.roles * (len(self.roles) > 1), *self.figures]


def tabulate(schedule: Schedule, store: Store) -> Table:
    """Rates the players on the results that the store has."""
    game = find_game(schedule.game)
    conduct: dict[str, Conduct] = defaultdict(Conduct)
    scores: dict[str, list[Score]] = defaultdict(list)
    matches = 0
    # A seat that gave advice has its other asks in its stats, under these names.
    advised = any(kind.advisory for kind in game.kinds)
    missable = [missed_stat(kind) for kind in game.kinds if advised and not kind.advisory]
    for job in schedule.matches():
        match = job.match
        if (results := store.results(match)) is None:
            continue
        matches += 1
        figures = tuple(results["summary"][key] for key in game.league_summary)
        for cell in schedule.lineups[job.lineup]:
            seat = results["seats"][cell.slot]
            scores[cell.row.key].append(
                Score(job.seed_index, match, cell.partner, sys.intern(seat["role"]), seat["score"], figures)
            )
        for key, seat in zip(job.lineup, results["seats"], strict=True):
            conduct[key].add(seat, results["turns"], missable)

    left_out = {key: why for key, record in conduct.items() if (why := record.disqualification)}
    standings, whole_seeds = [], []
    for row in schedule.rows:
        partners = row.partners.keys() - left_out.keys()
        kept = [score for score in scores[row.key] if score.partner in partners]
        counts = Counter(score.seed_index for score in kept)
        whole = {index for index, count in counts.items() if count == len(partners) * schedule.slots}
        why = left_out.get(row.key, "")
        if not why and not whole:
            why = "has no seed played in full" if partners else "has no partner that played properly"
        standings.append(Standing(row, conduct[row.key], scores[row.key] if why else kept, why))
        whole_seeds += [] if why else [whole]
    shared = set.intersection(*whole_seeds) if whole_seeds else set()
    return Table(
        game.name,
        list(dict.fromkeys(game.role_names)),
        game.league_summary,
        matches,
        len(shared),
        _ranked(standings, shared),
        left_out,
    )


def _ranked(standings: list[Standing], seeds: set[int]) -> list[Standing]:
    for standing in standings:
        if not standing.unranked and not seeds:
            standing.unranked = "has no seed in common with the others"
        elif not standing.unranked:
            standing.scores = [score for score in standing.scores if score.seed_index in seeds]
    standings.sort(key=lambda each: (math.inf if each.unranked else -fmean(each.by_seed()), each.row.key))
    for above, below in itertools.pairwise(standings):
        below.apart = bool(below.unranked) or paired_difference(above.by_seed(), below.by_seed()).sign > 0
    return standings
