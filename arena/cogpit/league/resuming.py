"""When a stored league may go on, and the refusal to pool its matches with any that were played otherwise."""

import math
from collections.abc import Collection

from cogpit.league.entries import Entries
from cogpit.store import Schedule, Store, Terms, mark_of

# What would change a published round's standings though every match stands.
_RANKING_TERMS = ("seeds", "panel", "rank_by", "max_fallbacks")


def terms_of(entries: Entries) -> Terms:
    seconds, dollars = (limit if limit < math.inf else None for limit in entries.allowance)
    return Terms(
        game=entries.game.name,
        rules_version=entries.game.rules_version,
        mixed=entries.mixed,
        settings=entries.settings.model_dump(mode="json"),
        seconds_per_match=seconds,
        dollars_per_match=dollars,
    )


def changed_term(store: Store, entries: Entries, seed: int) -> str:
    """The name of the first term that is not what the league was played with, or ""."""
    if store.state.terms is None:
        return ""
    return store.state.terms.first_change(terms_of(entries)) or ("seed" if seed != store.state.seed else "")


def why_not_resumed(
    store: Store, entries: Entries, seed: int, schedule: Schedule, replaceable: Collection[str]
) -> str:
    """Why its matches cannot be pooled with these, or "". The `replaceable` names may stand for other players now."""
    if (not store.has_results() or store.was_a_false_start()) and store.state.published is None:
        return ""
    if term := changed_term(store, entries, seed):
        return f"the {term} is not what it was. Undo that, or give a new --out"
    changed = [name for name in _changed_players(store, schedule, entries) if name not in replaceable]
    if not changed:
        return ""
    remedies = ["Undo that"]
    if not schedule.comparison:
        remedies.append("give --replace to play it anew while everyone else's matches stand")
        if store.is_finished():  # that flag would only resume an unfinished round
            remedies.append("give --new-round")
    return (
        f"the prompt text, code, image, command, model or model service of {changed[0]!r} has changed. "
        f"{', '.join(remedies)}, or give a new --out"
    )


def why_closed(store: Store, schedule: Schedule, *, may_withdraw: bool) -> str:
    """Why a published round cannot have that schedule, or "". Its seeds are known, and its standings have been read."""
    published, before = store.state.published, store.state.schedule
    if published is None:
        return ""
    opening = "its round has been published"
    if newcomers := [row.name for row in schedule.rows if row.key not in published and not row.reference]:
        return (
            f"{opening}, so its seeds are known, and {newcomers[0]!r} is new or has changed. Give --new-round"
        )
    if before is None:
        return ""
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


def _changed_players(store: Store, schedule: Schedule, entries: Entries) -> list[str]:
    """The names that now stand for another player. Those in the file that have only swapped names have not changed."""
    known, marks = store.state.players, marks_by_name(schedule)

    def swapped(name: str) -> bool:
        return (
            name not in entries.submitted and known[name] in marks.values() and marks[name] in known.values()
        )

    return [name for name in marks if name in known and known[name] != marks[name] and not swapped(name)]


def marks_by_name(schedule: Schedule) -> dict[str, str]:
    return {row.name: mark_of(row.key) for row in schedule.rows}
