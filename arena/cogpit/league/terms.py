"""The terms on which a league's matches were played, and the refusal to pool them with any others."""

import contextlib
import json
import math
from collections.abc import Collection
from urllib.parse import urlsplit

from cogpit.league.entries import Entries
from cogpit.league.published import is_published
from cogpit.league.schedule import Schedule, digest, mark_of
from cogpit.league.store import Store
from cogpit_referee.failures import Cause
from cogpit_referee.gateway.endpoints import endpoint_of, is_local
from cogpit_referee.gateway.models import Model
from cogpit_referee.mistakes import Mistake

# The service of a custom player that says it consults no model.
NO_MODEL = "none"


def service_of(model: Model) -> str | None:
    """What decides a model's answers, beside its id. A server on this machine is the same on any port.

    It is None while the model has no key.
    """
    endpoint = endpoint_of(model)
    if endpoint is None:
        return None
    base_url = endpoint.place.removesuffix("/v1/messages")
    url = urlsplit(base_url)
    place = f"loopback{url.path}" if is_local(url.hostname or "") else base_url
    return digest([place, model.max_tokens, json.dumps(model.options, sort_keys=True)])


def usual_mark(fingerprint: str, service: str | None) -> str:
    """A mark is what stands for a player in the ids of its matches."""
    return digest([fingerprint, service]) if service and service != NO_MODEL else fingerprint


def mark_in(store: Store, fingerprint: str, service: str | None) -> str:
    """Its usual one, unless the league has known that player while its service was unknown, or it is unknown now."""
    known = store.marks(fingerprint)
    if service is None and known:
        return list(known.values())[-1]
    if None in known and service != NO_MODEL and _has_played_by_itself(store, known[None]):
        del known[None]
    return known.get(service) or known.get(None) or usual_mark(fingerprint, service)


def _has_played_by_itself(store: Store, mark: str) -> bool:
    """Whether the stored matches show that it neither had a model nor missed one."""
    with contextlib.suppress(Mistake):  # the league has not begun, or a match of it is damaged
        for job, results in store.played(store.schedule()):
            for key, seat in zip(job.lineup, results["seats"], strict=True):
                if mark_of(key) == mark and Cause.AWAY not in seat["fallbacks"]:
                    return not seat["model"]["id"] and Cause.DISABLED not in seat["fallbacks"]
    return False


def terms_of(entries: Entries, seed: int) -> dict[str, object]:
    seconds, dollars = (limit if limit < math.inf else None for limit in entries.allowance)
    return {
        "game": entries.game.name,
        "rules version": entries.game.rules_version,
        "format": "mixed" if entries.mixed else "panel",
        "seed": seed,
        **{f"setting {key}": value for key, value in entries.settings.model_dump(mode="json").items()},
        "seconds_per_match": seconds,
        "dollars_per_match": dollars,
    }


def changed_terms(store: Store, entries: Entries, seed: int) -> list[str]:
    """A league that is older than a term was played with that term's default."""
    defaults = {f"setting {key}": value for key, value in entries.settings.unrecorded({}).items()}
    stored = store.facts()
    if "game" in stored:
        stored = {"seconds_per_match": None, "dollars_per_match": None, **defaults, **stored}
    return [key for key, value in terms_of(entries, seed).items() if stored.get(key, value) != value]


def refusal(
    store: Store, entries: Entries, seed: int, schedule: Schedule, replaceable: Collection[str]
) -> str:
    """Why the league cannot be resumed so, or "". Those names may stand for other players than they did."""
    if not (store.has_results() or is_published(store.folder)):
        return ""
    opening = f"cannot resume the league in {store.folder}"
    if changed := changed_terms(store, entries, seed):
        return f"{opening}: the {changed[0]} is not what it was. Undo that, or give a new --out"
    if names := [name for name in _changed_players(store, schedule, entries) if name not in replaceable]:
        # An unfinished round would only be resumed by that flag.
        new_round = "" if store.facts().get("unfinished") else "give --new-round, "
        replacing = (
            ""
            if schedule.comparison
            else f"give --replace to play it anew while everyone else's matches stand, {new_round}"
        )
        return (
            f"{opening}: the prompt text, code, image, command, model or model service of {names[0]!r} has changed. "
            f"Undo that, {replacing}or give a new --out"
        )
    return ""


def _changed_players(store: Store, schedule: Schedule, entries: Entries) -> list[str]:
    """The names that now stand for another player. Those in the file that have only swapped names have not changed."""
    known, marks = store.players(), marks_by_name(schedule)

    def swapped(name: str) -> bool:
        return (
            name not in entries.submitted and known[name] in marks.values() and marks[name] in known.values()
        )

    return [name for name in marks if name in known and known[name] != marks[name] and not swapped(name)]


def marks_by_name(schedule: Schedule) -> dict[str, str]:
    return {row.name: mark_of(row.key) for row in schedule.rows}
