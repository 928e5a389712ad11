"""What to tell a user who is about to fool themselves, or to waste time. Each function gives a sentence, or ""."""

import contextlib

from cogpit.engine import Timing
from cogpit.league.entries import Entries
from cogpit.players.kinds import kind_of
from cogpit.stats.comparison import difference
from cogpit.stats.standings import tabulate
from cogpit.store import Schedule, Store
from cogpit_referee.mistakes import Mistake

# After so many comparisons on one set of seeds, the winner may just suit those seeds.
MANY_COMPARISONS = 5
GUESSABLE_SEEDS = 10**12
# Less time than this is not worth saving.
NOTICEABLE_SECONDS = 2


def on_adding_seeds(store: Store, schedule: Schedule) -> str:
    """For a comparison whose folder holds a shorter one of the same players that could not tell."""
    with contextlib.suppress(Mistake):  # it has not begun, or a match of it is damaged
        before = store.schedule
        same_players = {row.key for row in before.rows} == {row.key for row in schedule.rows}
        if schedule.comparison and same_players and (before.most_seeds or before.seeds) < schedule.seeds:
            table = tabulate(before, store)
            verdict = difference(table)
            if verdict and not verdict["better"] and table.seeds > 1:
                return (
                    f'Seeds were added after {table.seeds} gave "cannot tell". Each look is another chance of a false '
                    "verdict, so more than 1 in 20 will be false. To look as you go, start with all the seeds that "
                    "you can afford and --stop-early."
                )
    return ""


def on_a_guessable_seed(entries: Entries) -> str:
    """A program could try every small seed until one gives its aliases, and then knows all that is hidden."""
    programs = [each.name for each in entries.entrants if kind_of(each).outside]
    if entries.seed is None or entries.seed >= GUESSABLE_SEEDS or not programs:
        return ""
    return (
        f"the seed {entries.seed} can be guessed, and a program such as {programs[0]} could then work out "
        "all that is hidden from it. Among strangers, leave the seed out, and it is drawn at random"
    )


def on_shared_seeds(comparisons: int) -> str:
    if comparisons < MANY_COMPARISONS:
        return ""
    return (
        f"{comparisons} comparisons have used these seeds, so the best so far may just suit them. "
        "Confirm the winner with --fresh."
    )


def on_starting_players(entries: Entries, timing: Timing) -> str:
    launched = any(kind_of(each).outside and not kind_of(each).stays_up for each in entries.everyone())
    if entries.reuse_players or not launched or timing.starting < max(NOTICEABLE_SECONDS, timing.whole / 2):
        return ""
    how = "reuse_players = true in the league file" if entries.file else "--reuse-players"
    return (
        f"Starting and ending players took {timing.starting / timing.whole:.0%} of their matches' time. "
        f"With {how}, each plays many matches."
    )
