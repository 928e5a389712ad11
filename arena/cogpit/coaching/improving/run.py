"""Runs an improvement in its folder, or says what a run would do."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from cogpit.coaching.improving.budget import Amount, as_stored
from cogpit.coaching.improving.coach import Answer, ask_coach, briefing
from cogpit.coaching.improving.course import Course
from cogpit.coaching.improving.design import ORDERS_FILE, ImprovementDesign, ImprovementPlan
from cogpit.coaching.improving.result import Improvement
from cogpit.coaching.improving.search import MOST_PROPOSALS, Tools, Version
from cogpit.coaching.improving.trials import Trials, used_in
from cogpit.formatting import counted, dollars
from cogpit.listener import Listener
from cogpit.reports.shown import DryRun
from cogpit.runs import forecast
from cogpit.runs.folder import open_folder
from cogpit.runs.run import Run, RunOptions, open_run
from cogpit.store import SearchRecord
from cogpit_referee.errors import Stopped
from cogpit_referee.mistakes import Mistake, read_input
from cogpit_referee.models import Tokens

# A guess at one call to the coach.
COACH_TOKENS = Tokens(6000, 1500)


async def improve(
    design: ImprovementDesign, out: Path | None, listener: Listener, *, dry_run: bool
) -> Improvement | DryRun:
    """Searches for a better prompt, tests the best and writes the result files. With `dry_run` it only estimates."""
    if not dry_run:
        design.require_all_it_needs()
    design = design.with_stored_panel(out)
    folder, budget = design.folder(out), design.budget
    with open_folder(folder, design.kind, read_only=True) as store:
        if store.state.improvement is None:
            design.first_split()  # a budget that is refused leaves no folder behind
        _require_safe_to_overwrite(folder, design, store.state.improvement)
    options = RunOptions(listener=listener, max_spend=as_stored(budget)[1], dry_run=dry_run)
    async with open_run(folder, design, options) as run:
        if dry_run:
            return _forecast(run, listener)
        design, record, store, trials = run.plan.design, run.plan.search, run.store, Trials(run, listener)
        if not run.why_closed:
            record.ended_with = None
            store.save()
        tools = Tools(trials.play, partial(_coach, design, trials, store.folder), store.save, listener)
        course = Course(design, record, trials.search_seats(record.rounds), tools, trials.limit_to)
        unfinished = ""
        try:
            if not record.proposals:
                await trials.check_coach()
            await course.run(budget)
            record.ended_with = design.coach.model_id, as_stored(budget)
            store.save()
        except Stopped as why:
            unfinished = str(why)
        improvement = Improvement(
            folder, design, course, used_in(store), trials.cost_of_answers(), unfinished
        )
        improvement.write_files()
        return improvement


def _require_safe_to_overwrite(folder: Path, design: ImprovementDesign, record: SearchRecord | None) -> None:
    """Raises Mistake if the folder has an `orders.txt` that `record` does not account for, such as an edited one."""
    if not (path := folder / ORDERS_FILE).exists():
        return
    if record is None:
        raise Mistake(f"{path} would be overwritten with the result; give another --out")
    proposed = (proposal.orders for proposal in record.proposals if proposal.orders)
    versions = [design.original.standing_orders, *proposed]
    if read_input(path, "file").split() not in [orders.split() for orders in versions]:
        raise Mistake(f"{path} has been edited, and would be overwritten with the result; move it away first")


async def _coach(
    design: ImprovementDesign,
    trials: Trials,
    folder: Path,
    parent: Version,
    versions: Sequence[Version],
    number: int,
) -> Answer:
    children = (child for child in versions if child.parent is parent and child.leads and child.gain <= 0)
    tried = [f"{design.analyst.precision.mean(child.gain)} a match: {child.changes()}" for child in children]
    played = [parent.played[index] for index in sorted(parent.played)]
    text = await briefing(design, folder, parent.orders, played, tried)
    cap, known = design.game.standing_orders_cap, [version.orders for version in versions]
    return await ask_coach(partial(trials.consult, number), text, cap, known)


def _forecast(run: Run[ImprovementPlan], listener: Listener) -> DryRun:
    """Estimates the remaining matches and cost from the budget. Raises a Mistake if the run cannot be resumed."""
    if run.refusal:
        raise Mistake(run.refusal)
    design, record, used = run.plan.design, run.plan.search, used_in(run.store)
    budget = design.budget
    if record.ended_with == (design.coach.model_id, as_stored(budget)):
        return DryRun(
            0,
            0.0,
            ["This improvement has already finished with that budget and coach, so nothing is left to play."],
        )
    if run.why_closed:
        listener.warn(run.why_closed)
    reserve, _ = design.first_split()
    seats = record.rounds * design.matches_per_seed
    per_match = design.guess_per_match()
    per_call = design.access.models[design.coach.model_id].cost(COACH_TOKENS)
    one_version = Amount(seats, seats * (per_match or 0) + (per_call or 0))
    for_versions = budget.minus(reserve).minus(Amount(seats, 0))
    versions = int(max(0, min(MOST_PROPOSALS, for_versions.count_of(one_version) - 1)))
    searching = (versions + 2) * seats
    matches = int(max(0, searching + reserve.matches - used.matches))
    whole = one_version.dollars * (versions + 1) + reserve.matches * (per_match or 0)
    cost = None if per_match is None or per_call is None else max(0, whole - used.dollars)
    earlier = f"Earlier runs have played {used.matches:.0f} matches, for {dollars(used.dollars)}."
    test_seeds = reserve.matches / 2 / design.matches_per_test_seed
    report = [
        f"{design.game.name}, with {design.company}. The player is {design.original.model_id}, "
        f"and the coach is {design.coach.model_id}.",
        f"Search: about {searching} matches. The original, {design.reference.name} and each promising version play "
        f"{seats} matches each. The budget allows {counted(versions, 'new version')}, "
        "or more if some are dropped early.",
        f"Test: up to {reserve.matches:.0f} matches, on {test_seeds:.0f} new seeds.",
        *([earlier] if used.matches else []),
    ]
    return forecast.dry_run(matches, cost, report)
