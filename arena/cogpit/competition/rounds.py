"""A league's rounds. The latest is in the league's own folder, and each earlier one is in `rounds/N` there."""

import contextlib
import tempfile
from dataclasses import replace
from pathlib import Path

from cogpit.competition.admission import admit, as_if_admitted, require_a_key
from cogpit.competition.submissions import places_in
from cogpit.league.design import LEAGUES, LeagueDesign
from cogpit.league.run import is_finished, run_league
from cogpit.players.connection import access_for, require_keys_for_prompts
from cogpit.players.identity import NO_MODEL
from cogpit.reports.league import AMONG_FILE, HEALTH_FILE, STANDINGS_FILE
from cogpit.reports.shown import DryRun
from cogpit.runs.folder import ROUNDS, Kind, folder_for, open_folder, path_from
from cogpit.runs.run import RunOptions
from cogpit.stats.standings import RatedLeague, reopen
from cogpit.store import COPIES, MATCHES, Round, Store, lock_folder
from cogpit.web.league_page import PAGE_FILE
from cogpit_referee.replay.records import DATABASE

_MOVING = ".moving"
# The files and folders that belong to one round.
_PARTS = (MATCHES, *COPIES, STANDINGS_FILE, HEALTH_FILE, AMONG_FILE, PAGE_FILE, DATABASE)


async def run_round(
    design: LeagueDesign, out: Path | None, options: RunOptions, *, new_round: bool
) -> RatedLeague | DryRun:
    """Plays or resumes a league's latest round. With `new_round`, a finished one is archived and another is played."""
    design = replace(design, replays_python_players=out is None)
    assert design.file
    if options.dry_run:
        folder = folder_for(design.file, Kind.LEAGUE, out, LEAGUES / design.file.stem)
        return await _forecast_round(folder, design, options, new_round=new_round)
    finish_moving(out or LEAGUES / design.file.stem)
    folder, listener = folder_for(design.file, Kind.LEAGUE, out, LEAGUES / design.file.stem), options.listener
    require_keys_for_prompts(design.occupants(), access_for(design.occupants()))
    require_a_key(design, expects_prompts=new_round or _has_had_models(folder))
    if new_round and is_finished(folder):
        archive_round(folder)
    if not (new_round or design.submissions or earlier_rounds(folder) or round_in(folder)):
        return await run_league(folder, design, options)
    with open_folder(folder, Kind.LEAGUE) as store:
        this_round = _round_for(design, store, new_round=new_round)
        if this_round is not store.state.round:
            store.state.round, store.state.file = this_round, path_from(folder, design.file)
            store.save()
        is_published = store.state.published is not None
        listener.note(
            f"round {this_round.number} has been published. The next one needs --new-round"
            if is_published
            else f"round {this_round.number}. Announce this hash of its seed before play: {this_round.commitment}"
        )
        if design.submissions:
            design = await admit(design, places_in(design.submissions, listener), this_round, listener)
            if not is_published:
                store.save()
    return await run_league(folder, _in_round(design, this_round), options)


async def _forecast_round(
    folder: Path, design: LeagueDesign, options: RunOptions, *, new_round: bool
) -> RatedLeague | DryRun:
    """Returns the matches and likely cost of a league's round, without playing, archiving or building anything."""
    with tempfile.TemporaryDirectory() as empty:
        this_round = round_in(folder)
        if new_round and is_finished(folder):
            this_round, folder = Round.new(None, []), Path(empty)
        if design.submissions:
            design = as_if_admitted(design, this_round or Round.new(None, []), options.listener)
        return await run_league(folder, _in_round(design, this_round) if this_round else design, options)


def _has_had_models(folder: Path) -> bool:
    with Store.read(folder) as store:
        return any(known.service not in (None, NO_MODEL) for known in store.state.known_players)


def _round_for(design: LeagueDesign, store: Store, *, new_round: bool) -> Round:
    folder, begun = store.folder, store.has_results()
    known = store.state.round
    if known and (begun or known.drawn or (design.seed == known.seed and not new_round)):
        return known
    history = [ranks_in(reopen(earlier)) for earlier in earlier_rounds(folder)]
    if begun:  # it was begun as a plain league, or its record has gone
        return Round.new(store.state.seed, history).model_copy(update={"drawn": bool(history)})
    return Round.new(None if history or new_round else design.seed, history)


def _in_round(design: LeagueDesign, this_round: Round) -> LeagueDesign:
    """Returns the design with earlier rounds' ranks and this round's seed. Only a random seed overrides its own."""
    seed = this_round.seed if this_round.drawn or design.seed is None else design.seed
    return replace(design, seed=seed, history=this_round.history)


def round_in(folder: Path) -> Round | None:
    with Store.read(folder) as store:
        return store.state.round


def earlier_rounds(league: Path) -> list[Path]:
    """Returns the folders of the league's earlier rounds, oldest first."""
    numbered = (folder for folder in league.glob(f"{ROUNDS}/*") if folder.name.isdecimal())
    return sorted(numbered, key=lambda folder: int(folder.name))


def ranks_in(held: RatedLeague) -> dict[str, int]:
    return {standing.row.lasting_name: standing.rank for standing in held.table.standings if standing.rank}


def lock_rounds(league: Path) -> contextlib.AbstractContextManager[None]:
    """Returns a lock against archiving or publishing the league's rounds. Taking it fails if another process has it."""
    refusal = f"the league in {league} is being published, or is beginning a round. Try again later"
    return lock_folder(league / ROUNDS, refusal)


def archive_round(league: Path) -> None:
    """Moves the latest round into `rounds/N`. If the move is interrupted, `finish_moving` completes it."""
    with lock_rounds(league):
        with Store.claim(league):
            pass  # claiming merges the database into one file, and makes sure that no run is playing
        (league / ROUNDS / _MOVING).mkdir(exist_ok=True)
        _move(league)


def finish_moving(league: Path) -> None:
    if (league / ROUNDS / _MOVING).is_dir():
        with lock_rounds(league):
            _move(league)


def _move(league: Path) -> None:
    moving = league / ROUNDS / _MOVING
    with lock_folder(league, f"the matches in {league} are being played by another run"):
        for path in [path for part in (*_PARTS, f"{DATABASE}-*") for path in league.glob(part)]:
            path.rename(moving / path.name)
        moving.rename(league / ROUNDS / str(len(earlier_rounds(league)) + 1))
