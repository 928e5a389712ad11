"""`--dry-run`: a study's matches that remain, and what they are likely to cost."""

from collections import Counter

from cogpit.engine import ResultCache, likely_cost
from cogpit.formatting import Grid, counted, dollars
from cogpit.league import readiness
from cogpit.league.identifying import identities_of
from cogpit.league.options import LeagueOptions
from cogpit.listener import NOBODY, Listener
from cogpit.players.connection import access_for
from cogpit.players.kinds import ModelUse, kind_of
from cogpit.reports.shown import DryRun
from cogpit.runs.recognition import Recognition
from cogpit.store import Store
from cogpit.study.cells import Design
from cogpit.study.plan import Plan
from cogpit.study.run import folder_for


def forecast_study(design: Design, options: LeagueOptions, listener: Listener) -> DryRun:
    """It starts no player, and writes nothing."""
    entries, access = design.entries(), access_for(design.players())
    pins = {each: kind_of(each).pin_if_here(each) for each in design.players()}
    ready = readiness.Readiness.assumed(access, pins)
    with Store.read(folder_for(design, options)) as store:
        recognition = Recognition(
            store, identities_of(entries, {each: pins[each] for each in entries.entrants}, ready, {})
        )
        recognition.accept_by_looks()
        plan, cache = Plan(design, store, ready, recognition, pins), ResultCache(store, NOBODY)
        if refusal := plan.refusal(may_replace=options.replace):
            listener.warn(refusal)
        has_begun = store.has_begun()
        left = Counter(
            job.roster for group in plan.groups() for job in group if not (has_begun and cache.is_there(job))
        )
    costs: list[float | None] = []
    for roster, cell in zip(plan.rosters, design.cells, strict=True):
        seats = [
            likely_cost(roster.sample_game(), cell.players[role], access) for role in design.game.role_names
        ]
        costs.append(None if None in seats and left[roster] else left[roster] * sum(filter(None, seats)))
    total = None if None in costs else sum(filter(None, costs), 0.0)
    rows = [
        [*cell.levels.values(), left[roster], dollars(cost)]
        for cell, roster, cost in zip(design.cells, plan.rosters, costs, strict=True)
    ]
    runs = f"{counted(design.file.repeats, 'time')} on {counted(design.file.seeds, 'seed')}"
    report: list[Grid | str] = [
        f"{design.game.name}: {counted(len(rows), 'cell')}, each {runs}.",
        Grid([*design.factors, "matches", "likely cost"], rows, right=["matches", "likely cost"]),
        f"{left.total()} matches, likely cost {dollars(total)}, with no retries and no caching.",
    ]
    if played := plan.record.count() - left.total():
        report.append(f"That leaves out {played} matches that have been played already.")
    if any(kind_of(each).model_use is ModelUse.ITS_CHOICE for each in pins):
        report.append("That leaves out any calls that custom players make. --max-spend covers those too.")
    return DryRun(left.total(), total, report)
