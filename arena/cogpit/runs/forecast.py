"""A dry run: how many of a plan's matches remain, and what they are likely to cost."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import chain

from cogpit.engine import ResultCache, Roster, likely_cost
from cogpit.formatting import Grid, Report, dollars
from cogpit.players.kinds import ModelUse, kind_of
from cogpit.reports.shown import DryRun
from cogpit.runs.design import Plan

# Numbers of matches, by roster and lineup.
Counts = Counter[tuple[Roster, tuple[str, ...]]]


def forecast(plan: Plan, results: ResultCache) -> DryRun:
    planned, left = count_matches(plan, results)

    @cache
    def cost_of_seat(roster: Roster, key: str) -> float | None:
        return likely_cost(roster.sample_game(), roster.occupants[key], roster.access)

    # Both are by the cells with which a row of the table begins.
    matches = Counter[tuple[str, ...]]()
    costs: dict[tuple[str, ...], list[float | None]] = defaultdict(list)
    headings = []
    for roster, lineup in planned:
        cells, count = plan.forecast_row(roster, lineup), left[roster, lineup]
        headings, row = list(cells), tuple(cells.values())
        matches[row] += count
        seats = [cost_of_seat(roster, key) for key in lineup] if count else []
        costs[row] += [cost and count * cost for cost in seats]
    figures = ["matches", "likely cost"]
    rows = [[*row, count, dollars(_total(costs[row]))] for row, count in matches.items()]
    notes = []
    if done := planned.total() - left.total():
        notes.append(f"That leaves out {done} matches that have been played already, or are not needed.")
    if any(kind_of(occupant).model_use is ModelUse.ITS_CHOICE for occupant in plan.players.by_occupant):
        notes.append("That leaves out any model calls that bots make. --max-spend limits those calls too.")
    opening: Report = [*filter(None, [plan.overview()]), Grid([*headings, *figures], rows, right=figures)]
    return dry_run(left.total(), _total(chain.from_iterable(costs.values())), opening, notes)


def count_matches(plan: Plan, results: ResultCache) -> tuple[Counts, Counts]:
    """Returns how many matches the plan has in all, and how many of them a run would still play."""
    planned, left, begun = Counts(), Counts(), results.seeds_begun()
    for group, times in plan.counted_groups(begun):
        for job in group:
            planned[job.roster, job.lineup] += times
            if plan.is_wanted(job) and not (job.seed_index in begun and results.has(job)):
                left[job.roster, job.lineup] += times
    return planned, left


def dry_run(matches: int, cost: float | None, opening: Report, notes: Report = ()) -> DryRun:
    """Returns a dry run's result. Its report is `opening`, then a sentence with `matches` and `cost`, then `notes`."""
    total = f"{matches} matches, likely cost {dollars(cost)}, assuming no retries and no caching."
    return DryRun(matches, cost, [*opening, total, *notes])


def _total(costs: Iterable[float | None]) -> float | None:
    """Returns the sum, or None if any cost is unknown because its model has no price."""
    known = list(costs)
    return None if None in known else round(sum(filter(None, known), 0.0), 10)
