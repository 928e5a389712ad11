"""Plays a league or a comparison to its standings, and warns a user who is about to be misled or to waste time."""

import contextlib
import datetime
from pathlib import Path

from cogpit.engine import Timing
from cogpit.league.design import LeagueDesign, LeaguePlan
from cogpit.league.dropouts import Dropouts
from cogpit.players.kinds import PROMPT, SCRIPTED, kind_of
from cogpit.reports.league import write_reports
from cogpit.reports.shown import DryRun
from cogpit.runs.run import Run, RunOptions, open_run
from cogpit.stats.comparison import difference, is_decided
from cogpit.stats.intervals import looks_within
from cogpit.stats.standings import RatedLeague, tabulate
from cogpit.store import Store
from cogpit.web.league_page import write_page
from cogpit_baselines.registry import baselines_of
from cogpit_referee.errors import Stopped
from cogpit_referee.mistakes import Mistake

# After this many comparisons on one set of seeds, the winner may just suit those seeds.
MANY_COMPARISONS = 5
GUESSABLE_SEEDS = 10**12
# Less time than this is not worth saving.
NOTICEABLE_SECONDS = 2


async def run_league(folder: Path, design: LeagueDesign, options: RunOptions) -> RatedLeague | DryRun:
    """Plays the league in that folder, or with `options.dry_run` says what that would take."""
    if not options.dry_run:
        return await play_league(folder, design, options)
    _warn_of_a_guessable_seed(design, options)
    async with open_run(folder, design, options) as run:
        return run.forecast()


async def play_league(folder: Path, design: LeagueDesign, options: RunOptions) -> RatedLeague:
    """Plays the matches that have no result, and writes the standings."""
    _warn_of_a_guessable_seed(design, options)
    async with open_run(folder, design, options) as run:
        store, design = run.store, run.plan.design
        for change in run.players.changes(run.plan.entrants.values()):
            options.listener.note(f"{change}, so its matches are played again")
        notes = [_on_adding_seeds(run.plan, store)]
        stopped = await _play(run)
        unfinished = str(stopped or "")
        players = run.players.by_occupant.values()
        if unfinished and design.replays_python_players and any(player.has_no_files for player in players):
            unfinished += (
                f". To resume, give --out {folder}, or the python: players' matches are played again"
            )
        table = tabulate(store.schedule, store)
        if table.matches > run.matches_resumed:
            store.state.date = datetime.date.today().isoformat()
            table = table._replace(date=store.state.date)
        store.state.ran_to_its_end = not unfinished
        store.save()
        write_reports(table, folder)
        write_page(table, folder)
        notes += [
            _on_shared_seeds(1 + len(design.others_on(run.players.seed, folder))),
            _on_deaf_partners(design),
            _on_starting_players(design, run.timing),
        ]
        return RatedLeague(
            folder, store.schedule, table, store.spent(), unfinished, tuple(filter(None, notes)), stopped
        )


async def _play(run: Run[LeaguePlan]) -> Stopped | None:
    """Plays the league, and returns the error that stopped it, or None. With --stop-early it ends at a clear winner."""
    plan, store, whole, played = run.plan, run.store, run.plan.schedule, 0
    dropouts = Dropouts(plan.seated, whole, store, plan.design.quota)
    for look in looks_within(whole.seeds) if whole.most_seeds else [whole.seeds]:
        store.state.schedule = whole.model_copy(update={"seeds": look})
        store.save()
        seeds = map(plan.jobs_of, range(played, look))
        try:
            done = played * whole.matches_per_seed
            await run.play(seeds, done=done, total=whole.count(), supervisor=dropouts)
        except Stopped as why:
            return why
        played = look
        if look < whole.seeds and is_decided(tabulate(store.schedule, store)):
            break
    return None


def is_finished(folder: Path) -> bool:
    with Store.read(folder) as store:
        return store.is_finished()


def _warn_of_a_guessable_seed(design: LeagueDesign, options: RunOptions) -> None:
    """Warns if the user's seed is below 10**12 and an entrant is an outside program, which could guess that seed."""
    programs = [entrant.name for entrant in design.entrants if kind_of(entrant).outside]
    if programs and design.seed is not None and design.seed < GUESSABLE_SEEDS:
        options.listener.warn(
            f"the seed {design.seed} can be guessed, and a program such as {programs[0]} could then work out "
            "everything that the game hides. If you do not trust the players, omit the seed, and Cogpit draws one"
        )


def _on_adding_seeds(plan: LeaguePlan, store: Store) -> str:
    """Returns a warning if this comparison adds seeds to an earlier one that ended in "cannot tell", or else ""."""
    before, now = plan.earlier, plan.schedule
    if not (before and now.comparison and (before.most_seeds or before.seeds) < now.seeds):
        return ""
    with contextlib.suppress(Mistake):  # one of its matches is damaged
        if {row.key for row in before.rows} == plan.entrants.keys():
            table = tabulate(before, store)
            if (verdict := difference(table)) and not verdict["better"] and table.seeds > 1:
                return (
                    f'You added seeds after the first {table.seeds} gave "cannot tell". Each look at the results is '
                    "another chance of a false verdict, so that chance is now above 1 in 20. To check the results "
                    "as they come in, start with all the seeds that you can afford, and give --stop-early."
                )
    return ""


def _on_shared_seeds(comparisons: int) -> str:
    if comparisons < MANY_COMPARISONS:
        return ""
    return (
        f"{comparisons} comparisons have used these seeds, so the best player so far may just be lucky on them. "
        "Before you choose a player, check it on new seeds with --fresh."
    )


def _on_deaf_partners(design: LeagueDesign) -> str:
    """Returns a note if a prompt is measured only among baselines that act on nothing that it says, or else ""."""
    listeners = baselines_of(design.game.name).listeners
    are_deaf = all(
        partner and kind_of(partner) is SCRIPTED and partner.value not in listeners
        for partner in design.partners
    )
    has_a_prompt = any(kind_of(entrant) is PROMPT for entrant in design.entrants)
    if not (design.game.talk_partners and are_deaf and has_a_prompt):
        return ""
    how = 'panel = "talk" in the league file' if design.file else "--panel talk"
    return f"These partners ignore everything that a player says. For partners that listen, use {how}."


def _on_starting_players(design: LeagueDesign, timing: Timing) -> str:
    launched = any(kind_of(player).outside and not kind_of(player).stays_up for player in design.occupants())
    if design.reuse_players or not launched or timing.starting < max(NOTICEABLE_SECONDS, timing.whole / 2):
        return ""
    how = "reuse_players = true in the league file" if design.file else "--reuse-players"
    return (
        f"Starting and stopping the players took {timing.starting / timing.whole:.0%} of the matches' time. "
        f"With {how}, a player is started once for many matches."
    )
