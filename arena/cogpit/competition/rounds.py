"""Holds the latest round of a league, or a new one."""

import contextlib
import tempfile
from dataclasses import replace
from pathlib import Path

from cogpit.competition import rounds
from cogpit.competition.admission import admit, as_if_admitted, require_a_key
from cogpit.competition.submissions import places_in
from cogpit.league import folders
from cogpit.league.entries import Entries
from cogpit.league.forecast import forecast
from cogpit.league.options import LeagueOptions
from cogpit.league.readiness import require_model_for_prompts
from cogpit.league.run import hold
from cogpit.listener import Listener
from cogpit.players.connection import access_for
from cogpit.players.identity import NO_MODEL
from cogpit.reports.league import AMONG_FILE, HEALTH_FILE, STANDINGS_FILE
from cogpit.reports.shown import DryRun
from cogpit.stats.standings import RatedLeague, reopen
from cogpit.store import COPIES, MATCHES, Round, Store, is_study, lock_folder
from cogpit.web.league_page import PAGE_FILE
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay.records import DATABASE

ROUNDS = "rounds"
_MOVING = ".moving"
# All that a round has in its folder.
_PARTS = (MATCHES, *COPIES, STANDINGS_FILE, HEALTH_FILE, AMONG_FILE, PAGE_FILE, DATABASE)


async def hold_round(entries: Entries, options: LeagueOptions, listener: Listener) -> RatedLeague:
    """A comparison, or a league that has never had submissions or a new round, is simply held."""
    if entries.file is None:
        return await hold(entries, options, listener)
    folder = options.out or folders.default_folder(entries, ())
    if is_study(folder):
        raise Mistake(f"--out {folder} holds a study; choose another folder")
    rounds.finish_moving(folder)
    folders.require_own_folder(entries.file, folder, is_chosen=bool(options.out))
    require_model_for_prompts(entries, access_for(entries.everyone()))
    require_a_key(entries, expects_prompts=options.new_round or _has_had_models(folder))
    if options.new_round and folders.is_finished(folder):
        rounds.put_away(folder)
    if not (
        options.new_round or entries.submissions or rounds.earlier_rounds(folder) or rounds.round_in(folder)
    ):
        return await hold(entries, options, listener)
    with Store.claim(folder) as store:
        this_round = _round_for(entries, options, store)
        if this_round is not store.state.round:
            store.state.round, store.state.file = this_round, folders.owner_of(entries, store)
            store.save()
        is_published = store.state.published is not None
        listener.note(
            f"round {this_round.number} has been published. The next one needs --new-round"
            if is_published
            else f"round {this_round.number}. Announce this hash of its seed before play: {this_round.commitment}"
        )
        if entries.submissions:
            entries = await admit(entries, places_in(entries.submissions, listener), this_round, listener)
            if not is_published:
                store.save()
    return await hold(_in_round(entries, this_round), options, listener)


def _has_had_models(folder: Path) -> bool:
    with Store.read(folder) as store:
        return any(known.service not in (None, NO_MODEL) for known in store.state.marks)


def _round_for(entries: Entries, options: LeagueOptions, store: Store) -> Round:
    folder, begun = store.folder, store.has_results()
    known = store.state.round
    if known and (begun or known.drawn or (entries.seed == known.seed and not options.new_round)):
        return known
    history = [rounds.ranks_in(reopen(each)) for each in rounds.earlier_rounds(folder)]
    if begun:  # it was begun as a plain league, or its record has gone
        seed = folders.known_seed(replace(entries, seed=None), store, shares=False)
        return Round.new(seed, history).model_copy(update={"drawn": bool(history)})
    return Round.new(None if history or options.new_round else entries.seed, history)


def _in_round(entries: Entries, this_round: Round) -> Entries:
    """A seed in the file that differs from the one that was played is left, for the league to refuse."""
    seed = this_round.seed if this_round.drawn or entries.seed is None else entries.seed
    return replace(entries, seed=seed, history=this_round.history)


def forecast_round(entries: Entries, options: LeagueOptions, listener: Listener) -> DryRun:
    """It moves, builds and checks nothing."""
    if entries.file is None:
        return forecast(entries, options, listener)
    folder = options.out or folders.default_folder(entries, ())
    folders.require_own_folder(entries.file, folder, is_chosen=bool(options.out))
    with tempfile.TemporaryDirectory() as empty:
        this_round = rounds.round_in(folder)
        if options.new_round and folders.is_finished(folder):
            this_round, options = Round.new(None, []), options._replace(out=Path(empty))
        if entries.submissions:
            entries = as_if_admitted(entries, this_round or Round.new(None, []), listener)
        return forecast(_in_round(entries, this_round) if this_round else entries, options, listener)


def round_in(folder: Path) -> Round | None:
    with Store.read(folder) as store:
        return store.state.round


def earlier_rounds(league: Path) -> list[Path]:
    """Their folders, in order."""
    return sorted(
        (each for each in league.glob(f"{ROUNDS}/*") if each.name.isdecimal()),
        key=lambda each: int(each.name),
    )


def ranks_in(held: RatedLeague) -> dict[str, int]:
    return {each.row.lasting_name: each.rank for each in held.table.standings if each.rank}


def held_still(league: Path) -> contextlib.AbstractContextManager[None]:
    """No round is moved meanwhile."""
    return lock_folder(
        league / ROUNDS,
        f"the league in {league} is being published, or is beginning a round; try again after that",
    )


def put_away(league: Path) -> None:
    """Moves the latest round to its own folder. If that is cut short, `finish_moving` goes on with it."""
    with held_still(league):
        with Store.claim(league):
            pass  # which brings the database into one file, and makes sure that no run is playing
        (league / ROUNDS / _MOVING).mkdir(exist_ok=True)
        _move(league)


def finish_moving(league: Path) -> None:
    if (league / ROUNDS / _MOVING).is_dir():
        with held_still(league):
            _move(league)


def _move(league: Path) -> None:
    moving = league / ROUNDS / _MOVING
    with lock_folder(league, f"the league in {league} is being played by another run"):
        for path in [path for part in (*_PARTS, f"{DATABASE}-*") for path in league.glob(part)]:
            path.rename(moving / path.name)
        moving.rename(league / ROUNDS / str(len(earlier_rounds(league)) + 1))
