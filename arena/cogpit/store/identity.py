"""Is this the same player? A stored match stands for a player only while the answer is yes.

A fingerprint covers the player itself. A mark adds its model service, and stands for it in the ids of its matches.
A key is a mark, and after a colon which copy of that player it is.
"""

import contextlib
import json
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from cogpit.matches.seat_kinds import ModelUse, kind_of
from cogpit.store.schedule import digest, mark_of
from cogpit.store.state import Mark
from cogpit.store.store import Store
from cogpit_referee.failures import Cause
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import Model
from cogpit_referee.seats.seat import Occupant

# The service of a custom player that says it consults no model.
NO_MODEL = "none"


class Identity(NamedTuple):
    fingerprint: str
    # None if it is unknown, as while its model has no key or the player cannot be reached.
    service: str | None = None

    @classmethod
    def of(cls, occupant: Occupant, pin: str, service: str | None = None) -> Self:
        """`pin` is what the occupant's value stands for now, such as an image's id."""
        kind = kind_of(occupant)
        model = "" if kind.model_use is ModelUse.NEVER else occupant.model_id
        return cls(
            digest([occupant.kind, [pin, *kind.contents(occupant)], occupant.standing_orders, model]), service
        )

    @property
    def usual_mark(self) -> str:
        """The mark that it gets in a league that has not met it before."""
        if self.service in (None, NO_MODEL):
            return self.fingerprint
        return digest([self.fingerprint, self.service])

    def mark_in(self, store: Store) -> str:
        """The mark that it has in that league.

        An unknown service is no change: the player keeps its latest mark. Likewise, matches that were stored while
        its service was unknown count for the first one that is seen, unless they show that it played without any.
        """
        known = self._known_marks(store)
        if self.service is None and known:
            return list(known.values())[-1]
        if None in known and self.service != NO_MODEL and _has_played_by_itself(store, known[None]):
            del known[None]
        return known.get(self.service) or known.get(None) or self.usual_mark

    def remember(self, store: Store, mark: str) -> None:
        """Makes that its latest mark. An unknown service never takes the place of a known one."""
        if self.service or not self._known_marks(store):
            others = [each for each in store.state.marks if each.mark != mark]
            store.state.marks = [*others, Mark(self.fingerprint, self.service, mark)]

    def _known_marks(self, store: Store) -> dict[str | None, str]:
        """By service, the latest last."""
        return {each.service: each.mark for each in store.state.marks if each.fingerprint == self.fingerprint}


def service_of(model: Model) -> str | None:
    """What decides a model's answers, beside its id. A server on this machine is the same on any port."""
    if model.lacks_key:
        return None
    endpoint = model.endpoint()
    base_url = endpoint.place.removesuffix("/v1/messages")
    place = f"loopback{urlsplit(base_url).path}" if endpoint.is_local else base_url
    return digest([place, model.max_tokens, json.dumps(model.options, sort_keys=True)])


def _has_played_by_itself(store: Store, mark: str) -> bool:
    """Whether the stored matches show that it neither had a model nor missed one."""
    with contextlib.suppress(Mistake):  # the league has not begun, or a match of it is damaged
        for scheduled, results in store.played(store.schedule):
            for key, seat in zip(scheduled.lineup, results["seats"], strict=True):
                if mark_of(key) == mark and Cause.AWAY not in seat["fallbacks"]:
                    return not seat["model"]["id"] and Cause.DISABLED not in seat["fallbacks"]
    return False
