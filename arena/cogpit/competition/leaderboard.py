"""The standings as a competition's public pages show them, and the sentence that names the winner."""

from collections.abc import Sequence
from typing import NamedTuple

from cogpit.formatting import Grid, Precision, Report, listed, share
from cogpit.reports.league import rank_range
from cogpit.stats.conduct import in_plain_words
from cogpit.stats.intervals import paired_difference
from cogpit.stats.standings import Table

MOST_LEADERS_NAMED = 3


class Place(NamedTuple):
    """A place is one player's row in a competition's public standings. Its `name` is text or a link."""

    name: object
    is_baseline: bool
    rank: int | None
    score: str
    # The best and the worst rank that it could have but for luck.
    ranks: tuple[int, int] | None
    is_close_to_the_one_above: bool
    fallback_share: float
    # Why an entrant has no rank, or "". It completes "it ...".
    unranked: str = ""


def leaderboard(places: Sequence[Place]) -> Report:
    """Returns the table of those places, with a sentence on each column that needs one."""
    rows = [
        [
            place.rank or "",
            "baseline" if place.is_baseline else "entrant",
            place.name,
            place.score,
            rank_range(*place.ranks) if place.ranks else "",
            _note_on(place, above),
        ]
        for above, place in zip([None, *places], places, strict=False)
    ]
    headings = ["rank", "kind", "player", "score", "possible ranks", "note"]
    width = len(headings) - (not any(row[-1] for row in rows))
    notes = {
        "A higher score is better. "
        "The possible ranks are the ranks that a player could have with other luck, at 95% confidence.": True,
        "A baseline is a built-in program. It is shown for comparison, and has no rank.": any(
            place.is_baseline for place in places
        ),
    }
    grid = Grid(headings[:width], [row[:width] for row in rows], ["score", "possible ranks"])
    return [grid, *filter(notes.get, notes)] if rows else []


def _note_on(place: Place, above: Place | None) -> str:
    if place.unranked:
        return f"it {in_plain_words(place.unranked)}"
    is_behind_a_rival = bool(above and above.rank and place.rank and above.rank < place.rank)
    notes = ["the gap to the player above may be luck"] * (
        is_behind_a_rival and place.is_close_to_the_one_above
    )
    if place.fallback_share:
        notes.append(f"a baseline had to make {share(place.fallback_share)} of its decisions")
    return "; ".join(notes)


def on_the_winner(table: Table) -> tuple[str, str]:
    """Returns a headline that names the final's winner, and a sentence on how clear the win was."""
    names = [leader.row.name for leader in table.leaders]
    if not names:
        return "Nobody wins, since no entrant was ranked.", ""
    if names[1:]:
        names = [f'"{name}"' if "," in name else name for name in names]
        who = listed(names) if len(names) <= MOST_LEADERS_NAMED else f"{len(names)} entrants"
        return f"{who} share the win.", "Their scores were exactly equal."
    winner, second = table.leaders[0], next((each for each in table.standings if each.rank == 2), None)
    if second is None:
        return f"{names[0]} wins.", "No other entrant was ranked."
    lead = paired_difference(winner.by_seed(), second.by_seed(), winner.tail)
    gap = Precision.of_scores(table.schedule.game).size(lead.mean)
    luck = "That lead is too large to be luck." if lead.sign else "That lead is small enough to be luck."
    return f"{names[0]} wins.", f"The lead over {second.row.name} is {gap} per match. {luck}"
