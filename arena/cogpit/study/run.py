"""Holds a study, from its design to its page."""

import json
from pathlib import Path

from cogpit.engine import Engine, EngineOptions, Job, ResultCache, Supervisor
from cogpit.league import folders, readiness
from cogpit.league.identifying import Examiner, identities_of, served_names
from cogpit.league.options import LeagueOptions
from cogpit.listener import Listener
from cogpit.players.connection import access_for, users_by_model
from cogpit.players.identity import code_of
from cogpit.players.kinds import SCRIPTED, kind_of
from cogpit.reports.export import write_csv
from cogpit.reports.publishing import file_name
from cogpit.reports.stored import STUDY_PAGE
from cogpit.reports.study import as_json
from cogpit.runs.recognition import Recognition
from cogpit.runs.verifying import have_rules_changed
from cogpit.stats.study import RatedStudy, rate_study
from cogpit.store import Store
from cogpit.study.cells import Design
from cogpit.study.page import study_page
from cogpit.study.plan import Plan
from cogpit_referee.errors import Stopped
from cogpit_referee.mistakes import Mistake, read_input
from cogpit_referee.replay.records import write_whole

STUDIES = Path("studies")

METHOD, CHARTS = "method", "charts"


class _Timekeeper(Supervisor):
    """Notes in which run of the command each match is begun. It drops nobody: a cell's fallbacks are a result."""

    def __init__(self, store: Store, sitting: int) -> None:
        self._store = store
        self._sitting = sitting

    def begins(self, job: Job) -> None:
        if job.kinds != {SCRIPTED}:
            self._store.note_begun(job.match, self._sitting)


def folder_for(design: Design, options: LeagueOptions) -> Path:
    folder = options.out or STUDIES / design.path.stem
    with Store.read(folder) as store:
        if store.state.schedule or store.state.improvement or store.state.round:
            raise Mistake(f"--out {folder} holds a league or a comparison; choose another folder")
    folders.require_own_folder(design.path, folder, is_chosen=bool(options.out))
    return folder


async def hold_study(design: Design, options: LeagueOptions, listener: Listener) -> RatedStudy:
    """Plays the matches that have no result, and writes the page."""
    entries, access = design.entries(), access_for(design.players())
    readiness.require_model_for_prompts(entries, access)
    pins = {each: kind_of(each).pin(each, listener) for each in design.players()}
    with Store.claim(folder_for(design, options)) as store:
        ready, cache = await readiness.examine(entries, access, listener), ResultCache(store, listener)
        for player, why in ready.absent.items():
            raise Mistake(f"{player.name} {why}")
        for player in ready.lacking_their_model():
            advice = access.models[player.model_id].how_to_give_key()
            raise Mistake(
                f"{player.name} consults a model and has none, so its runs would mean nothing. {advice}"
            )
        async with Engine(
            cache, EngineOptions(options.workers, options.scheduler, options.max_spend), listener
        ) as engine:
            for model_id, users in users_by_model(ready.model_users).items():
                await engine.service.check(access.models[model_id], users)
            served = await served_names(ready, engine.service)
            identities = identities_of(
                entries, {each: pins[each] for each in entries.entrants}, ready, served
            )
            recognition = Recognition(store, identities)
            examiner = Examiner(entries, ready, recognition, listener)
            for player, known in recognition.suspects():
                if await examiner.stands(player, known):
                    recognition.accept(player, known)
            plan = Plan(design, store, ready, recognition, pins)
            await _admit(design, plan, store, listener, may_replace=options.replace)
            records = recognition.remember(plan.lineups())
            cache.has_other_code = store.state.has_other_code_than(code_of(design.game))
            _commit(design, plan, store)
            for player in ready.model_users:
                engine.service.expect(access.models[player.model_id], records[player].served)
            unfinished = await _play(engine, plan, store)
        await examiner.confirm(records, store)
        store.save()
        cache.tell_of_reuse()
        study = rate_study(store, unfinished)
        await write_files(study, listener)
        return study


async def _admit(design: Design, plan: Plan, store: Store, listener: Listener, *, may_replace: bool) -> None:
    """It raises a Mistake if the user must decide."""
    refusal = plan.refusal(may_replace=may_replace)
    sample = design.game(0, design.cells[0].settings)
    rules_have_changed = not refusal and await have_rules_changed(store, sample, listener)
    if rules_have_changed and not may_replace:
        refusal = (
            "the game has changed. Undo that, give --replace to play every match anew, or give a new --out"
        )
    if refusal:
        raise Mistake(f"cannot resume the study in {store.folder}: {refusal}")
    if rules_have_changed:
        listener.note(f"every match is played anew. The old ones are in {store.set_all_aside()}")
    store.begin_sitting(afresh=rules_have_changed)


def _commit(design: Design, plan: Plan, store: Store) -> None:
    state = store.state
    plan.record.sittings += 1
    state.study, state.seed = plan.record, plan.seed
    state.file, state.game_code = folders.owner_of(design.entries(), store), code_of(design.game)
    store.save()
    write_method(design, plan, store.folder)


async def _play(engine: Engine, plan: Plan, store: Store) -> str:
    """Gives why it is unfinished, or ""."""
    try:
        await engine.play(
            plan.groups(), total=plan.record.count(), supervisor=_Timekeeper(store, plan.record.sittings)
        )
    except Stopped as why:
        return str(why)
    return ""


def write_method(design: Design, plan: Plan, folder: Path) -> None:
    """Before play: the file, each player's orders and rules, and who sits where in each cell."""
    (method := folder / METHOD).mkdir(exist_ok=True)
    write_whole(method / "study.toml", [read_input(design.path, "study file")])
    players = {}
    for player, key in plan.keys.items():
        players[key] = plan.record.players[key].model_dump()
        for what, text in {"orders": player.standing_orders, "rules": player.rules}.items():
            if text:
                players[key][what] = name = f"{file_name(player.name)}-{key[:8]}-{what}.txt"
                write_whole(method / name, [text, "\n"])
    cells = [cell.model_dump(include={"levels", "settings", "seats"}) for cell in plan.record.cells]
    facts = {"cogpit": plan.record.versions, "seed": plan.seed, "players": players, "cells": cells}
    write_whole(method / "method.json", [json.dumps(facts, indent=1), "\n"], secret=True)


async def write_files(study: RatedStudy, listener: Listener) -> None:
    folder, figures = study.folder, as_json(study)
    write_whole(folder / "study.json", [json.dumps(figures, indent=1), "\n"])
    cells = [
        {f"level_{factor}": level for factor, level in cell.cell.levels.items()}
        | {key: row[key] for key in row if key != "levels"}
        for cell, row in zip(study.cells, figures["cells"], strict=True)
    ]
    write_csv(folder / "cells.csv", cells)
    page = await study_page(study, listener)
    (folder / CHARTS).mkdir(exist_ok=True)
    # A chart of an earlier run must not pass for one of this.
    for pattern in ("cell-*.svg", "cells.svg", "effects.svg"):
        for earlier in (folder / CHARTS).glob(pattern):
            earlier.unlink()
    for chart in page.charts:
        write_whole(folder / CHARTS / f"{chart.name}.svg", [chart.drawing])
    write_whole(folder / STUDY_PAGE, [page.html(link=None)])
