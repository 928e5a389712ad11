"""Computes a league's table of standings from its stored results."""

import contextlib
import itertools
import math
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from cogpit.formatting import Precision
from cogpit.stats.conduct import Conduct, Conducts, Health, missable_stats
from cogpit.stats.intervals import (
    TAIL,
    Estimate,
    estimate,
    is_clearly_ahead,
    rank_ranges,
    ranks_of,
    tail_at_look,
)
from cogpit.store import PREVIOUS, Dropped, Row, Schedule, Scheduled, Store, Terms
from cogpit_referee.draws import Deck
from cogpit_referee.errors import Stopped
from cogpit_referee.game import Settings
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game
from cogpit_referee.replay.formats import Results


class Score(NamedTuple):
    """What a rated player got in one slot of one match."""

    seed_index: int
    match: str
    slot: int
    partner: str
    role: str
    # The score that it is ranked by: its own, or the mean of all the seats' scores.
    score: float
    own: float
    # The match's values of the figures that the game's `league_summary` names.
    figures: tuple[float, ...]
    # Whether the player had every seat of the match.
    is_among_itself: bool = False

    @property
    def in_role(self) -> float:
        """Returns the score to report for this role: `score`, or `own` if the player had every seat of the match.

        In such a match the team's score would be the same for every role.
        """
        return self.own if self.is_among_itself else self.score


def by_seed(scores: Iterable[Score]) -> list[float]:
    """Returns the mean score on each seed. The scores must already be in the order of their seeds."""
    seeds = itertools.groupby(scores, lambda score: score.seed_index)
    return [fmean(score.score for score in on_a_seed) for _, on_a_seed in seeds]


@dataclass(frozen=True, eq=False)
class Standing:
    """One player's line in a league's standings: its scores, its rank and its failures."""

    row: Row
    conduct: Conduct
    health: Health
    # The scores that count, in the order of their seeds. An unranked player has all its scores on the panel here.
    scores: list[Score]
    # Its scores in a mixed league's matches among entrants.
    among_rivals: list[Score]
    # Why it has no rank, or "". It completes "it ...".
    unranked: str
    # More detail on why it has no rank. This may quote the player's own exception, so it is never published.
    private_detail: str = ""
    # Its rank among the entrants, which equal means share. A baseline that is there for scale has none.
    rank: int | None = None
    # The best and the worst rank that it could truly have.
    ranks: tuple[int, int] | None = None
    # Whether the player above it is clearly ahead.
    apart: bool = True
    # The probability that its intervals leave out on each side.
    tail: float = TAIL
    # The least and the most that a score can be.
    score_range: tuple[float, float] = (-math.inf, math.inf)

    @property
    def all_scores(self) -> list[Score]:
        return self.scores + self.among_rivals

    def by_seed(self, fits: Callable[[Score], bool] = lambda score: True) -> list[float]:
        return by_seed(filter(fits, self.scores))

    def why_unranked(self, *, public: bool = False) -> str:
        """Returns the reason as JSON and CSV files have it. For people, pass it through `in_plain_words`."""
        return self.unranked if public else str(Dropped(reason=self.unranked, detail=self.private_detail))

    @property
    def estimate(self) -> Estimate | None:
        return None if self.unranked else estimate(self.by_seed(), self.tail).within(*self.score_range)

    @property
    def matches(self) -> int:
        return len({score.match for score in self.scores})


class Table(NamedTuple):
    """A league's standings, with the schedule and the settings that they come from."""

    schedule: Schedule
    # The role of each seat in which a player is rated.
    role_names: tuple[str, ...]
    figures: tuple[str, ...]
    # How many matches have a result, and how many seeds every ranked player has played in full.
    matches: int
    seeds: int
    # Best first, and the unranked last.
    standings: list[Standing]
    # By key, why the matches with that partner are left out.
    left_out: dict[str, Dropped]
    title: str
    settings: dict[str, object]
    # The day on which a match was last played.
    date: str
    # If the rated seeds cover only part of the game's deck, a phrase such as "10 of the 30 paths of demand".
    part_of_deck: str = ""

    @property
    def precision(self) -> Precision:
        return Precision.of_scores(self.schedule.game)

    @property
    def leaders(self) -> list[Standing]:
        return [standing for standing in self.standings if standing.rank == 1]

    @property
    def roles(self) -> list[str]:
        return list(dict.fromkeys(self.role_names))

    @property
    def columns(self) -> list[str]:
        """Returns the headings shown beside the mean: the roles, if there are several, and the game's own figures."""
        roles = self.roles if len(self.roles) > 1 else []
        return [*roles, *self.figures]


class _PlayerTotals:
    """The scores, failures, time and cost of each player in a league, as read from the stored results."""

    def __init__(self, schedule: Schedule, store: Store) -> None:
        self.game = find_game(schedule.game)
        self.matches = 0
        self.conducts = Conducts(schedule)
        self.healths: dict[str, Health] = defaultdict(Health)
        self.scores: dict[str, list[Score]] = defaultdict(list)
        # The value of each seed that has been played, by its index.
        self.seeds: dict[int, int] = {}
        self._schedule = schedule
        self._rows = {row.key for row in schedule.rows}
        self._missable = missable_stats(self.game)
        for scheduled, results in store.played(schedule):
            self.matches += 1
            self.seeds[scheduled.seed_index] = results["seed"]
            self.conducts.add(scheduled, results)
            self._add_scores(scheduled, results)
            self._add_health(scheduled, results, store)
        self._add_unfinished(store)

    def _add_scores(self, scheduled: Scheduled, results: Results) -> None:
        match, figures = scheduled.match, tuple(results["summary"][key] for key in self.game.league_summary)
        team = fmean(seat["score"] for seat in results["seats"]) if self._schedule.rank_by == "team" else None
        for cell in self._schedule.rated_seats_of(scheduled):
            role, own = sys.intern(results["seats"][cell.slot]["role"]), results["seats"][cell.slot]["score"]
            counted = own if team is None else team
            where = scheduled.seed_index, match, cell.slot, cell.partner, role
            is_among_itself = cell.partner == cell.row.key
            self.scores[cell.row.key].append(Score(*where, counted, own, figures, is_among_itself))

    def _add_health(self, scheduled: Scheduled, results: Results, store: Store) -> None:
        match = scheduled.match
        efforts = store.efforts(match)
        for slot, (key, seat) in enumerate(zip(scheduled.lineup, results["seats"], strict=True)):
            if key in self._rows:
                missed = sum(seat["stats"].get(stat, 0) for stat in self._missable)
                self.healths[key].add(match, seat, efforts.get(slot), missed)

    def _add_unfinished(self, store: Store) -> None:
        """Adds to each player's costs what was paid for model answers in matches that have no result."""
        for bought in store.answers_bought():
            if lineup := self._schedule.lineup_of(bought.match):
                self.healths[lineup[bought.slot]].costs.append(bought.dollars)


def tabulate(schedule: Schedule, store: Store) -> Table:
    """Returns the league's standings, computed from the results that are in the store."""
    totals = _PlayerTotals(schedule, store)
    game, conducts, state = totals.game, totals.conducts.of, store.state
    left_out = {key: why for key, why in state.dropped.items() if key in schedule.names}
    for key in schedule.names:
        if reason := conducts[key].disqualification(schedule.max_fallbacks):
            left_out[key] = Dropped(reason=reason)
    role_names = tuple(role for role in game.role_names if role in schedule.roles or not schedule.roles)
    standings, whole_seeds, settings = [], [], _settings_in(state.terms)
    score_range = game.score_range(settings) if settings else (-math.inf, math.inf)
    for row in schedule.rows:
        on_the_panel = [score for score in totals.scores[row.key] if score.partner in row.partners]
        among_rivals = [score for score in totals.scores[row.key] if score.partner in row.rivals]
        partners = row.partners.keys() - left_out.keys()
        kept = [score for score in on_the_panel if score.partner in partners]
        counts = Counter(score.seed_index for score in kept)
        whole = {index for index, count in counts.items() if count == len(partners) * len(role_names)}
        dropped = left_out.get(row.key, Dropped(reason=""))
        why = dropped.reason
        if not why and not whole:
            why = "has no seed played in full" if partners else "has no partner that played properly"
        scores, health = on_the_panel if why else kept, totals.healths[row.key]
        standing = Standing(row, conducts[row.key], health, scores, among_rivals, why, dropped.detail)
        standings.append(replace(standing, score_range=score_range))
        if not why:
            whole_seeds.append(whole)
    shared = set.intersection(*whole_seeds) if whole_seeds else set()
    tail = tail_at_look(len(shared), schedule.most_seeds) if schedule.most_seeds and shared else TAIL
    return Table(
        schedule=schedule,
        role_names=role_names,
        figures=game.league_summary,
        matches=totals.matches,
        seeds=len(shared),
        standings=[*_ranked(standings, shared, tail), *map(_standing_of_refused, schedule.refused.items())],
        left_out=left_out,
        title=schedule.title,
        settings=state.terms.settings if state.terms else {},
        date=state.date,
        part_of_deck=_part_of_deck(
            game.deck(settings) if settings else None, [totals.seeds[index] for index in shared]
        ),
    )


def _settings_in(terms: Terms | None) -> Settings | None:
    """Returns the stored run's settings, or None if it has none or the game no longer takes them."""
    with contextlib.suppress(Mistake):
        return find_game(terms.game).settings_type.parse(terms.settings) if terms else None
    return None


def _part_of_deck(deck: Deck | None, seeds: list[int]) -> str:
    if deck and seeds and (covered := len(set(map(deck.card_of, seeds)))) < len(deck.cards):
        return f"{covered} of the {len(deck.cards)} possible {deck.noun}"
    return ""


def _standing_of_refused(refusal: tuple[str, str]) -> Standing:
    name, why = refusal
    row = Row(key=f"refused:{name}", name=name, partners={})
    return Standing(row, Conduct(), Health(), [], [], f"was turned away: {why}")


def first_to_explain(standings: list[Standing]) -> Standing:
    """Returns the lowest-placed player, preferring one that has scores, and is no baseline or earlier version."""

    def priority(standing: Standing) -> tuple[bool, ...]:
        row = standing.row
        return bool(standing.scores), not row.reference, not standing.health.scripted, row.name != PREVIOUS

    return max(reversed(standings), key=priority)


def _ranked(standings: list[Standing], seeds: set[int], tail: float) -> list[Standing]:
    """Returns the standings best first, scored on those seeds only. Baselines and unranked players get no rank."""
    lines = [_on_seeds(replace(standing, tail=tail), seeds) for standing in standings]
    lines.sort(key=lambda line: (math.inf if line.unranked else -fmean(line.by_seed()), line.row.name))
    lines[1:] = [
        replace(below, apart=bool(below.unranked) or is_clearly_ahead(above.by_seed(), below.by_seed(), tail))
        for above, below in itertools.pairwise(lines)
    ]
    entrants = {line: line.by_seed() for line in lines if not (line.unranked or line.row.reference)}
    scores = list(entrants.values())
    places = zip(entrants, ranks_of(list(map(fmean, scores))), rank_ranges(scores, 2 * tail), strict=True)
    ranked = {line: replace(line, rank=rank, ranks=its_range) for line, rank, its_range in places}
    return [ranked.get(line, line) for line in lines]


def _on_seeds(standing: Standing, seeds: set[int]) -> Standing:
    if standing.unranked or not seeds:
        return replace(standing, unranked=standing.unranked or "has no seed in common with the others")
    return replace(
        standing,
        scores=[score for score in standing.scores if score.seed_index in seeds],
        among_rivals=[score for score in standing.among_rivals if score.seed_index in seeds],
    )


class RatedLeague(NamedTuple):
    """A league's folder and schedule, with its standings and its cost so far."""

    folder: Path
    schedule: Schedule
    table: Table
    # The dollars spent by all its runs.
    spent: float
    # Why some matches have no result, or "".
    unfinished: str
    # Sentences that suggest what the user should do next.
    advice: tuple[str, ...] = ()
    # The error that has just ended the run early, if any.
    stopped: Stopped | None = None
    # Why a comparison fails the gate that it was given, or "".
    failure: str = ""


def reopen(folder: Path) -> RatedLeague:
    """Reads a stored league from its folder and computes its standings. It plays no matches."""
    with Store.read(folder) as store:
        missing = store.matches_missing()
        unfinished = f"{missing} matches have no result" if missing else ""
        return RatedLeague(folder, store.schedule, tabulate(store.schedule, store), store.spent(), unfinished)
