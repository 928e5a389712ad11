"""`cogpit league` and `cogpit compare`."""

import hashlib
import json
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import uvloop

from cogpit import lineup
from cogpit.launch import engine
from cogpit.league import comparison, readiness, reports
from cogpit.league.entries import Entries, panel, rated_occupant, rated_settings, read_league
from cogpit.league.forecast import dry_run
from cogpit.league.progress import progress
from cogpit.league.running import Field, Run
from cogpit.league.schedule import draw_up
from cogpit.league.standings import Table, tabulate
from cogpit.league.statistics import require_extra
from cogpit.league.store import Store
from cogpit.league.workers import Workers
from cogpit.terminal import dollars, tell
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game


class Running(NamedTuple):
    """The flags that both commands take."""

    out: Path | None
    workers: int | None
    scheduler: str | None
    max_spend: float | None
    dry_run: bool
    as_json: bool


class Pairing(NamedTuple):
    """The flags of `compare` alone."""

    seeds: int
    seed: int | None
    partners: Sequence[str]
    sets: Sequence[str]
    model: str | None


def league(path: Path, running: Running) -> bool:
    entries = read_league(path)
    if running.dry_run:
        dry_run(entries, as_json=running.as_json)
        return True
    table, finished = _hold(entries, running, lambda schedule: path.stem)
    if running.as_json:
        print(json.dumps(reports.as_json(table), indent=2))
    else:
        reports.print_standings(table)
    return finished


def compare(name: str, specs: tuple[str, str], pairing: Pairing, running: Running) -> bool:
    game = find_game(name)
    players = [rated_occupant(spec, game, pairing.model) for spec in specs]
    if players[0].name == players[1].name:
        players = [
            replace(player, name=f"{player.name[:60]} {letter}")
            for player, letter in zip(players, "AB", strict=True)
        ]
    chosen = [
        None if spec.strip().lower() == "self" else rated_occupant(spec, game, pairing.model)
        for spec in pairing.partners
    ]
    names = [partner.name if partner else "self" for partner in chosen]
    if len(set(names)) < len(names):
        raise Mistake("two --partners have the same name; write NAME= before each")
    entries = Entries(
        game=game,
        settings=rated_settings(game, lineup.assignments(pairing.sets)),
        seeds=pairing.seeds,
        seed=None if pairing.seed is None else lineup.pick_seed(pairing.seed),
        entrants=players,
        references=[],
        partners=chosen or panel(game),
    )
    if running.dry_run:
        dry_run(entries, as_json=running.as_json)
        return True

    def folder_name(players: str) -> str:
        # The same comparison resumes, and one of a changed player starts afresh.
        terms = f"{players} {entries.seed} {entries.settings.model_dump_json()}"
        return f"compare-{game.name}-{hashlib.sha256(terms.encode()).hexdigest()[:8]}"

    table, finished = _hold(entries, running, folder_name)
    first, second = (
        next(each for each in table.standings if each.row.name == player.name) for player in players
    )
    if running.as_json:
        print(
            json.dumps(
                reports.as_json(table) | {"difference": comparison.compare(table, first, second)}, indent=2
            )
        )
    else:
        comparison.print_comparison(table, first, second)
    return finished


def _hold(entries: Entries, running: Running, folder_name: Callable[[str], str]) -> tuple[Table, bool]:
    """Plays what is left of a league. Gives its table, and whether every match has a result."""
    require_extra()
    everyone = [occupant for occupant in (*entries.entrants, *entries.partners) if occupant]
    readiness.require_model_for_prompts(everyone)
    image_ids = {
        occupant.value: engine.image_id(occupant.value) for occupant in everyone if occupant.kind == "image"
    }
    schedule, occupants = draw_up(entries, image_ids.__getitem__)
    folder = running.out or Path("leagues", folder_name(" ".join(sorted(occupants))))
    with Store.claim(folder) as store:
        seed = store.enter(entries, schedule)
        field = Field(
            entries,
            schedule,
            seed,
            occupants,
            image_ids,
            uvloop.run(readiness.model_users(entries, occupants)),
        )
        with (
            Workers(
                folder, running.workers or os.cpu_count() or 1, running.scheduler, running.max_spend
            ) as workers,
            progress(sum(1 for _ in schedule.matches()), store) as advance,
        ):
            run = Run(field, store, workers, running.max_spend)
            unfinished = run.play(advance)
        if run.reused:
            tell(f"{run.reused} matches were played by an earlier run; give a new --out to play them afresh")
        table = tabulate(schedule, store)
        reports.write_reports(table, folder)
        tell(f"{dollars(store.spent())} is booked in all. To browse the league: cogpit view {folder}")
    for note in reports.caveats(table) if running.as_json else ():
        tell(note)
    if unfinished:
        tell(f"the league is unfinished: {unfinished}")
    return table, not unfinished
