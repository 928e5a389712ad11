"""When a stored league may go on, and the refusal to pool its matches with any that were played otherwise."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace

from cogpit.league.entries import Entries
from cogpit.players.identity import Identity
from cogpit.players.kinds import kind_of
from cogpit.store import Schedule, Store, Terms, mark_of

# What would change a published round's standings though every match stands.
_RANKING_TERMS = ("seeds", "panel", "rank_by", "roles", "max_fallbacks")


def as_begun(entries: Entries, store: Store) -> Entries:
    """With what is fixed when a run begins: the goal that seats are told, and how its seeds are drawn."""
    terms, goal = store.state.terms, entries.rank_by
    # Such players last from one seed to the next, and could count the cards.
    could_count = (
        entries.submissions
        or entries.reuse_players
        or any(kind_of(each).stays_up for each in entries.everyone())
    )
    dealt = not could_count and entries.game.deck(entries.settings) is not None
    if store.has_begun():
        goal, dealt = (terms.settings.get("goal", "own"), terms.dealt) if terms else ("own", False)
    reuse_players = entries.reuse_players and not (dealt and entries.submissions)
    return replace(
        entries, settings=entries.settings.with_implied_goal(goal), dealt=dealt, reuse_players=reuse_players
    )


def terms_of(entries: Entries) -> Terms:
    seconds, dollars = (limit if limit < math.inf else None for limit in entries.allowance)
    return Terms(
        game=entries.game.name,
        rules_version=entries.game.rules_version,
        mixed=entries.mixed,
        settings=entries.settings.model_dump(mode="json"),
        seconds_per_match=seconds,
        dollars_per_match=dollars,
        dealt=entries.dealt,
    )


def changed_term(store: Store, entries: Entries, seed: int) -> str:
    """The name of the first term that is not what the league was played with, or ""."""
    if store.state.terms is None:
        return ""
    return store.state.terms.first_change(terms_of(entries)) or ("seed" if seed != store.state.seed else "")


def why_not_resumed(
    store: Store,
    entries: Entries,
    seed: int,
    schedule: Schedule,
    replaceable: Collection[str],
    identities: Mapping[str, Identity],
) -> str:
    """Why its matches cannot be pooled with these, or "". The `replaceable` names may stand for other players now.

    `identities` are by name.
    """
    if (not store.has_results() or store.was_a_false_start()) and store.state.published is None:
        return ""
    if term := changed_term(store, entries, seed):
        return f"the {term} is not what it was. Undo that, or give a new --out"
    changed = [name for name in _changed_players(store, schedule, entries) if name not in replaceable]
    if not changed:
        return ""
    what = _what_changed(store, changed[0], identities[changed[0]])
    remedies = ["give --replace to play it anew while everyone else's matches stand"]
    if store.is_finished():  # that flag would only resume an unfinished round
        remedies.append("give --new-round")
    return (
        f"the {what} of {changed[0]!r} has changed. "
        f"Unless you can undo that, {', '.join(remedies)}, or give a new --out"
    )


def _what_changed(store: Store, name: str, now: Identity) -> str:
    for known in store.state.marks:
        if known.mark == store.state.players[name] and known.fingerprint == now.fingerprint:
            if now.served and known.served not in ("", now.served):
                return f"answering model (it was {known.served!r}, and is {now.served!r})"
            if now.service and known.service not in (None, now.service):
                return "model service, or the max_tokens or options,"
            if not now.has_the_wording_of(known):
                return "game's wording in the prompts"
    return "prompt text, code, data, image, command or model"


def why_not_under_new_rules(store: Store, *, may_replace: bool) -> str:
    """For a game that no longer plays as it did."""
    opening = "the game has changed, since its stored matches now play otherwise. Undo that"
    if store.state.published is not None:
        return f"{opening}, or give --new-round"
    return "" if may_replace else f"{opening}, give --replace to play every match anew, or give a new --out"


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
