"""All that can be seen of a player now. `recognition.py` holds that against what is on record.

A mark stands for a player in the ids of its matches. A key is a mark, and after a colon which copy of it this is.
"""

import json
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from cogpit.matches.program_files import Files
from cogpit.matches.seat_kinds import ModelUse, kind_of
from cogpit.store.marks import NO_MODEL, Mark
from cogpit.store.schedule import digest
from cogpit_referee.models import Model
from cogpit_referee.seats.seat import Occupant


class Identity(NamedTuple):
    """A fact that is "" or None is unknown, as while its model has no key or the player cannot be reached."""

    # Of what the user has named: its kind, its orders, its model, and its command, address or image.
    lineage: str
    # Of the same, with the version of its main code.
    fingerprint: str
    # These three are of its model: where and how it is called, how its prompts are worded, and who answers.
    service: str | None = None
    wording: str = ""
    served: str = ""
    # What a program calls itself, and its files.
    label: str = ""
    files: Files | None = None

    @classmethod
    def of(cls, occupant: Occupant, pin: str) -> Self:
        """`pin` is what the occupant's value stands for now, such as the content of an image."""
        kind = kind_of(occupant)
        model = "" if kind.model_use is ModelUse.NEVER else occupant.model_id
        own_rules = [occupant.rules] if occupant.rules else []
        lineage, fingerprint = (
            digest([occupant.kind, code, occupant.standing_orders, model, *own_rules])
            for code in ([pin], kind.version(occupant, pin))
        )
        return cls(lineage, fingerprint)

    @property
    def usual_mark(self) -> str:
        """The mark that it gets, unless another player has it."""
        if self.service in (None, NO_MODEL) and not self.files:
            return self.fingerprint
        return digest([self.fingerprint, self.service, self.wording, self.served, self.files])

    def may_be(self, known: Mark) -> bool:
        """Whether it is of that lineage, and has the same model as far as both are known. The wording may differ."""
        facts = ((self.service, known.service), (self.served, known.served))
        is_kin = self.fingerprint == known.fingerprint or self.lineage == known.lineage
        return is_kin and all(now == then for now, then in facts if now and then)

    def has_the_wording_of(self, known: Mark) -> bool:
        return not (self.wording and known.wording) or self.wording == known.wording


def service_of(model: Model) -> str | None:
    """What decides a model's answers, beside its id. A server on this machine is the same on any port."""
    if model.lacks_key:
        return None
    endpoint = model.endpoint()
    base_url = endpoint.place.removesuffix("/v1/messages")
    place = f"loopback{urlsplit(base_url).path}" if endpoint.is_local else base_url
    return digest([place, model.max_tokens, json.dumps(model.options, sort_keys=True)])
