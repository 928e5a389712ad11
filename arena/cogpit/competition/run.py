"""Holds the latest round of a league, or a new one."""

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
from cogpit.matches.model_access import access_for
from cogpit.ratings.rated_league import RatedLeague, reopen
from cogpit.reports.result import DryRun
from cogpit.store import NO_MODEL, Round, Store, is_study
from cogpit_referee.mistakes import Mistake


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
