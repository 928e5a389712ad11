"""Runs an improvement in its folder, or says what a run would do."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from cogpit.coaching.improving.budget import Use, as_stored, rounds_for, seed_of_test, set_aside, too_small
from cogpit.coaching.improving.coach import Answer, ask_coach, briefing
from cogpit.coaching.improving.course import Course
from cogpit.coaching.improving.result import Improvement
from cogpit.coaching.improving.search import MOST_PROPOSALS, Tools, Version
from cogpit.coaching.improving.terms import ORDERS_FILE, Terms
from cogpit.coaching.improving.trials import Trials, used_in
from cogpit.engine import Engine, EngineOptions, ResultCache, likely_cost
from cogpit.formatting import dollars, figure
from cogpit.listener import Listener
from cogpit.match.plan import pick_seed
from cogpit.players.identity import EARLIER_WORDING, code_of, wording_of
from cogpit.reports.shown import DryRun
from cogpit.runs.verifying import have_rules_changed
from cogpit.store import SearchRecord, Store, is_league
from cogpit_referee.errors import Stopped
from cogpit_referee.mistakes import Mistake, read_input
from cogpit_referee.models import Tokens

# The folder, inside an improvement's, of its store and its matches.
TRIALS = "trials"
# A guess at one call to the coach.
COACH_TOKENS = Tokens(6000, 1500)


async def improve(terms: Terms, budget: Use, out: Path | None, listener: Listener) -> Improvement:
    terms.require_all_it_needs()
    folder, fixed = terms.folder(out), terms.fixed()
    if not is_league(folder / TRIALS):
        _first_plan(terms, budget)  # a budget that is refused leaves no folder behind
        _require_no_loss(folder, terms, None)
    with Store.claim(folder / TRIALS) as store:
        record = record_in(store, fixed)
        if record is None:
            record = _new_record(terms, budget)
            store.forget(store.recorded())
        else:
            _require_no_loss(folder, terms, record)
        terms = terms.with_goal(record.goal)
        if await have_rules_changed(store, terms.entries.sample_game(), listener):
            raise _changed(store, "game")
        has_its_wording = record.wording == wording_of(terms.entries.sample_game())
        if not has_its_wording and record.wording != EARLIER_WORDING:
            raise _changed(store, "wording of the prompts")
        store.state.improvement, store.state.game_code = record, code_of(terms.entries.game)
        store.save()
        async with Engine(ResultCache(store, listener), EngineOptions(), listener) as engine:
            trials = Trials(terms, store, engine, record, listener, may_add=has_its_wording)
            trials.limit_to(budget)
            if has_its_wording:
                if not await trials.has_its_model():
                    raise _changed(store, "model that answers")
                record.ended_with = None
            store.save()
            tools = Tools(trials.play, partial(_coach, terms, trials, store.folder), trials.save, listener)
            course = Course(terms, record, trials.search_places(record.rounds), tools, trials.limit_to)
            unfinished = ""
            try:
                if not record.proposals:
                    await trials.check_coach()
                await course.run(budget)
                record.ended_with = terms.coach.model_id, as_stored(budget)
                store.save()
            except Stopped as why:
                unfinished = str(why)
        improvement = Improvement(folder, terms, course, used_in(store), trials.cost_of_answers(), unfinished)
        improvement.write_files()
        return improvement


def record_in(store: Store, terms: dict[str, object]) -> SearchRecord | None:
    """One that was made on other terms is refused. A model service that is unknown now is taken to be the same."""
    if store.state.terms:
        raise Mistake(f"--out {store.folder} holds a league; choose another folder")
    if (record := store.state.improvement) is None or store.was_a_false_start():
        return None
    for name, value in terms.items():
        if value is not None and record.terms.get(name) != value:
            raise _changed(store, name)
    for name in record.terms.keys() - terms.keys():
        raise _changed(store, name)
    return record


def _changed(store: Store, what: str) -> Mistake:
    return Mistake(
        f"cannot resume {store.folder}: the {what} is not what it was. Undo that, or give a new --out"
    )


def _new_record(terms: Terms, budget: Use) -> SearchRecord:
    entries = terms.with_goal(terms.entries.rank_by).entries
    return SearchRecord(
        terms=terms.fixed(),
        seed=pick_seed(None),
        rounds=_first_plan(terms, budget)[1],
        dealt=True,
        goal=str(entries.settings.goal),
        excuses_shared_fallbacks=True,
        wording=wording_of(entries.sample_game()),
    )


def _require_no_loss(folder: Path, terms: Terms, record: SearchRecord | None) -> None:
    """The result may replace only orders that an earlier run could have written."""
    if not (path := folder / ORDERS_FILE).exists():
        return
    if record is None:
        raise Mistake(f"{path} would be overwritten with the result; give another --out")
    versions = [terms.original.standing_orders, *(each.orders for each in record.proposals if each.orders)]
    if read_input(path, "file").split() not in [orders.split() for orders in versions]:
        raise Mistake(f"{path} has been edited, and would be overwritten with the result; move it away first")


async def _coach(
    terms: Terms, trials: Trials, folder: Path, parent: Version, versions: Sequence[Version], number: int
) -> Answer:
    children = (each for each in versions if each.parent is parent and each.leads and each.gain <= 0)
    tried = [f"{figure(child.gain)} a match: {child.changes()}" for child in children]
    played = [parent.played[index] for index in sorted(parent.played)]
    text = await briefing(terms, folder, parent.orders, played, tried)
    cap, known = terms.entries.game.standing_orders_cap, [each.orders for each in versions]
    return await ask_coach(partial(trials.consult, number), text, cap, known)


def _guess_per_match(terms: Terms) -> float | None:
    """For orders of half the length that they may grow to."""
    half = terms.original.standing_orders.ljust(terms.entries.game.standing_orders_cap // 2)
    return likely_cost(
        terms.entries.sample_game(), replace(terms.original, standing_orders=half), terms.access
    )


def _first_plan(terms: Terms, budget: Use) -> tuple[Use, int]:
    """What is set aside for the first test, and the rounds of the search, before any cost is known."""
    for model in terms.access.models.values() if math.isfinite(budget.dollars) else ():
        model.require_price("--max-spend")
    seed = seed_of_test(terms.matches_per_seed, _guess_per_match(terms) or 0)
    if (reserve := set_aside(budget, Use(), seed)) is None:
        raise too_small(budget, Use(), seed)
    return Use(reserve.holds(seed) * seed.matches, reserve.dollars), rounds_for(budget.less(reserve), seed)


def plan(terms: Terms, budget: Use, out: Path | None) -> DryRun:
    """It writes nothing, and calls no model."""
    folder = terms.folder(out)
    with Store.read(folder / TRIALS) as store:
        record = record_in(store, terms.fixed())
        used = used_in(store)
    _require_no_loss(folder, terms, record)
    if record and record.ended_with == (terms.coach.model_id, as_stored(budget)):
        return DryRun(
            0, 0.0, ["It has run to its end with that budget and coach, so nothing is left to play."]
        )
    reserve, rounds = _first_plan(terms, budget)
    places = (record.rounds if record else rounds) * terms.matches_per_seed
    per_match = _guess_per_match(terms)
    per_call = terms.access.models[terms.coach.model_id].cost(COACH_TOKENS)
    one_version = Use(places, places * (per_match or 0) + (per_call or 0))
    versions = int(
        max(0, min(MOST_PROPOSALS, budget.less(reserve).less(Use(places, 0)).holds(one_version) - 1))
    )
    searching = (versions + 2) * places
    matches = int(max(0, searching + reserve.matches - used.matches))
    whole = one_version.dollars * (versions + 1) + reserve.matches * (per_match or 0)
    cost = None if per_match is None or per_call is None else max(0, whole - used.dollars)
    earlier = f"Earlier runs have played {used.matches:.0f} matches, for {dollars(used.dollars)}."
    entries = terms.entries
    report = [
        f"{entries.game.name}, on the {entries.panel} panel. The player is {terms.original.model_id}, "
        f"and the coach is {terms.coach.model_id}.",
        f"Search: about {searching} matches. The original and {terms.reference.name} play {places} each, and so does "
        f"each promising version. That is {versions} versions, and more where some fail early.",
        f"Test: up to {reserve.matches:.0f} matches, on {reserve.matches / 2 / terms.matches_per_seed:.0f} new seeds.",
        *([earlier] if used.matches else []),
        f"{matches} matches, likely cost {dollars(cost)}, with no retries and no caching.",
    ]
    return DryRun(matches, cost, report)
