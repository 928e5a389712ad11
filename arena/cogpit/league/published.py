"""A published round is closed, since its seeds are known and its standings have been read."""

from pathlib import Path

from cogpit.league.schedule import Schedule
from cogpit.league.store import Store
from cogpit_referee.records import write_whole

# The keys of the players that a round had when it was published.
PUBLISHED_FILE = ".published"
# What would change the standings though every match stands.
_RANKING_TERMS = ("seeds", "panel", "rank_by", "max_fallbacks")


def close_to_changes(folder: Path, schedule: Schedule) -> None:
    """For a round whose seeds are about to be known. It is a file, so that it outlives a damaged database."""
    write_whole(folder / PUBLISHED_FILE, (f"{row.key}\n" for row in schedule.rows))


def is_published(folder: Path) -> bool:
    return (folder / PUBLISHED_FILE).exists()


def refusal(store: Store, schedule: Schedule, *, may_withdraw: bool) -> str:
    """Why the round, if it is published, cannot have that schedule, or ""."""
    if not is_published(store.folder):
        return ""
    opening = f"cannot resume the league in {store.folder}: its round has been published"
    published = (store.folder / PUBLISHED_FILE).read_text(encoding="utf-8", errors="replace").split()
    if newcomers := [row.name for row in schedule.rows if row.key not in published and not row.reference]:
        return (
            f"{opening}, so its seeds are known, and {newcomers[0]!r} is new or has changed. Give --new-round"
        )
    if not store.has_schedule():
        return ""
    before = store.schedule()
    if changed := [term for term in _RANKING_TERMS if getattr(before, term) != getattr(schedule, term)]:
        return f"{opening}, and {changed[0]} is not what it was. Undo that, or give --new-round"
    still_there = {row.key for row in schedule.rows}
    gone = [row.name for row in before.rows if row.key not in still_there and not row.reference]
    if gone and not may_withdraw:
        return (
            f"{opening}, and {gone[0]!r} is missing or was turned away. "
            "Give --new-round, or give --replace to take it out of the published round"
        )
    return ""
