"""From a league's results to its table."""

import itertools
import math
import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from cogpit.league.conduct import Conduct, Conducts
from cogpit.league.schedule import Row, Schedule
from cogpit.league.statistics import TAIL, Estimate, estimate, paired_difference, tail_at_look
from cogpit.league.store import Store
from cogpit_referee.registry import find_game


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
class Standing:
    """One player's line of the table."""

    row: Row
    conduct: Conduct
    # Those that are rated, in the order of their seeds; for an unranked player, all that it has.
    scores: list[Score]
    unranked: str
    # Whether the player above it is clearly ahead.
    apart: bool = True
    # The chance that is left out on each side of its intervals.
    tail: float = TAIL

    def by_seed(self, fits: Callable[[Score], bool] = lambda score: True) -> list[float]:
        seeds = itertools.groupby(filter(fits, self.scores), lambda score: score.seed_index)
        return [fmean(score.score for score in scores) for _, scores in seeds]

    @property
    def estimate(self) -> Estimate | None:
        return None if self.unranked else estimate(self.by_seed(), self.tail)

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
    # With --stop-early, the seeds that it could have gone on to.
    most_seeds: int | None

    @property
    def columns(self) -> list[str]:
        """What is shown beside the mean. A game's only role would just repeat it."""
        return [*self.roles * (len(self.roles) > 1), *self.figures]


def tabulate(schedule: Schedule, store: Store) -> Table:
    """Rates the players on the results that the store has."""
    game = find_game(schedule.game)
    conducts = Conducts(schedule)
    scores: dict[str, list[Score]] = defaultdict(list)
    matches = 0
    for job, results in store.played(schedule):
        match = job.match
        matches += 1
        figures = tuple(results["summary"][key] for key in game.league_summary)
        for cell in schedule.lineups[job.lineup]:
            seat = results["seats"][cell.slot]
            scores[cell.row.key].append(
                Score(job.seed_index, match, cell.partner, sys.intern(seat["role"]), seat["score"], figures)
            )
        conducts.add(job, results)

    dropped = store.facts().get("dropped", {})
    left_out = {
        key: why for key in schedule.names if (why := conducts.of[key].disqualification or dropped.get(key))
    }
    standings, whole_seeds = [], []
    for row in schedule.rows:
        partners = row.partners.keys() - left_out.keys()
        kept = [score for score in scores[row.key] if score.partner in partners]
        counts = Counter(score.seed_index for score in kept)
        whole = {index for index, count in counts.items() if count == len(partners) * schedule.slots}
        why = left_out.get(row.key, "")
        if not why and not whole:
            why = "has no seed played in full" if partners else "has no partner that played properly"
        standings.append(Standing(row, conducts.of[row.key], scores[row.key] if why else kept, why))
        whole_seeds += [] if why else [whole]
    shared = set.intersection(*whole_seeds) if whole_seeds else set()
    if schedule.most_seeds and shared:
        for standing in standings:
            standing.tail = tail_at_look(len(shared), schedule.most_seeds)
    return Table(
        game.name,
        list(dict.fromkeys(game.role_names)),
        game.league_summary,
        matches,
        len(shared),
        _ranked(standings, shared),
        left_out,
        schedule.most_seeds,
    )


def _ranked(standings: list[Standing], seeds: set[int]) -> list[Standing]:
    for standing in standings:
        if not standing.unranked and not seeds:
            standing.unranked = "has no seed in common with the others"
        elif not standing.unranked:
            standing.scores = [score for score in standing.scores if score.seed_index in seeds]
    standings.sort(key=lambda each: (math.inf if each.unranked else -fmean(each.by_seed()), each.row.key))
    for above, below in itertools.pairwise(standings):
        below.apart = (
            bool(below.unranked) or paired_difference(above.by_seed(), below.by_seed(), below.tail).sign > 0
        )
    return standings
