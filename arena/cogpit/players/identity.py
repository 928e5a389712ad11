"""Who a player is: what Cogpit can see of it now, and what a run has on record from before.

A player's *id* stands for it in the names of its stored matches. `runs/recognition.py` decides when a player keeps
its id, and so its matches.
"""

import hashlib
import itertools
import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

from cogpit.players.kinds import ModelUse, kind_of
from cogpit.players.program_files import Files
from cogpit_player.prompting import conversation
from cogpit_proto.v1.seat_pb2 import Ask
from cogpit_referee.failures import Cause
from cogpit_referee.game import Action, AskKind, Game, Illegal
from cogpit_referee.match.loop import start_message
from cogpit_referee.models import Model
from cogpit_referee.seats.seat import Occupant

# The service of a custom player that says it consults no model.
NO_MODEL = "none"

# The wording is taken from this many turns of a sample match.
SAMPLE_TURNS = 60


class PlayerRecord(NamedTuple):
    """The stored description of a player (its code, model and files) as it was when it last played under this id."""

    code_digest: str
    service: str | None
    id: str
    spec_digest: str = ""
    wording: str = ""
    served: str = ""
    label: str = ""
    files: Files | None = None
    # The lineups that it has played in. They are kept only while its matches may have to be looked at again.
    lineups: tuple[tuple[str, ...], ...] = ()
    port: str = ""
    weights: str = ""

    def with_lineups(self, lineups: Iterable[tuple[str, ...]]) -> Self:
        """Returns a copy that also lists each of those lineups (a match's players, by slot) that has this player."""
        own = (lineup for lineup in lineups if self.id in map(player_id_of, lineup))
        return self._replace(lineups=tuple(dict.fromkeys([*self.lineups, *own])))

    def has_the_wording(self, wording: str) -> bool:
        """Returns whether it played under this digest of the game's prompt text. True if either digest is unknown."""
        return not (wording and self.wording) or wording == self.wording


class Identity(NamedTuple):
    """The facts by which a player is recognised: its code, model and files. An unknown one is "" or None."""

    # A digest of what the user named: the player's kind, orders and model, and its command, address or image.
    spec_digest: str
    # A digest of the same, together with the player's main code.
    code_digest: str
    # A digest of where and how its model is called.
    service: str | None = None
    # A digest of how the game words the prompts that it is sent.
    wording: str = ""
    # The name under which its model answers.
    served: str = ""
    # What a program calls itself.
    label: str = ""
    files: Files | None = None
    # The port of its model's server, if that is on this machine.
    port: str = ""
    # The digest that Ollama has of its model.
    weights: str = ""

    @classmethod
    def of(cls, occupant: Occupant, resolved: str) -> Self:
        """Returns an identity with only `spec_digest` and `code_digest`. `resolved` is from `SeatKind.resolve`."""
        kind = kind_of(occupant)
        model = "" if kind.model_use is ModelUse.NEVER else occupant.model_id
        own_rules = [occupant.rules] if occupant.rules else []
        spec_digest, code_digest = (
            digest([occupant.kind, code, occupant.standing_orders, model, *own_rules])
            for code in ([resolved], kind.code_parts(occupant, resolved))
        )
        return cls(spec_digest, code_digest)

    @property
    def usual_id(self) -> str:
        """Returns the default id for a new player with this identity: a digest of its code, model and files."""
        if self.service in (None, NO_MODEL) and not self.files:
            return self.code_digest
        facts = [self.code_digest, self.service, self.wording, self.served, self.files]
        return digest([*facts, *filter(None, [self.port, self.weights])])

    def may_be(self, known: PlayerRecord) -> bool:
        """Returns whether it has that player's code or was specified alike, and is not known to use another model."""
        facts = [
            (getattr(self, fact), getattr(known, fact)) for fact in ("service", "served", "port", "weights")
        ]
        is_related = self.code_digest == known.code_digest or self.spec_digest == known.spec_digest
        return is_related and all(now == then for now, then in facts if now and then)

    def looks_like(self, known: PlayerRecord) -> bool:
        """Returns whether its main code and its label are that player's, as far as they are known."""
        has_its_label = not (self.label and known.label) or self.label == known.label
        return self.code_digest == known.code_digest and has_its_label

    def can_share_matches_with(self, known: PlayerRecord) -> bool:
        """Returns whether it may be that stored player, with the same model service and the same game prompts."""
        has_its_service = self.service == known.service and bool(known.served or not self.served)
        has_its_model = self.service is None or has_its_service
        return has_its_model and self.may_be(known) and known.has_the_wording(self.wording)


def service_of(model: Model) -> str | None:
    """Returns a digest of the model's URL and options, or None if its API key is missing.

    All names for this machine are alike here. Its port is a fact of its own, which `port_of` gives.
    """
    if model.lacks_key:
        return None
    endpoint = model.endpoint()
    base_url = endpoint.place.removesuffix("/v1/messages")
    place = f"loopback{urlsplit(base_url).path}" if endpoint.is_local else base_url
    return digest(
        [place, model.max_tokens, json.dumps(model.options, sort_keys=True), *["schema"] * model.reply_schema]
    )


def port_of(model: Model) -> str:
    """Returns the port of the model's server if that is on this machine, or else ""."""
    endpoint = model.endpoint()
    url = urlsplit(endpoint.url)
    return str(url.port or url.scheme) if endpoint.is_local else ""


def digest(value: object) -> str:
    """Returns the short hash from which ids are made. Stored matches are found by it, so it must never change."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def wording_of(game: Game[Any]) -> str:
    """Plays the first turns of that new game, and returns a digest of all that a model would be sent in them."""
    frames = [conversation(start_message(game, slot), "", Ask(hint="?")) for slot in game.slots]
    return digest_of_text([frames, list(_prompts(game))])


def _prompts(game: Game[Any]) -> Iterator[str]:
    for turn, kind in itertools.product(range(min(SAMPLE_TURNS, game.turns)), game.kinds):
        if kind.prompted:
            yield from (game.prompt_text(game.view(slot)) for slot in game.due(kind))
        talks = turn % 2 == 0
        game.step(kind, {slot: _sample_action(game, kind, slot, talks=talks) for slot in game.due(kind)})


def _sample_action(game: Game[Any], kind: AskKind, slot: int, *, talks: bool) -> Action:
    """Returns a fallback action. With `talks`, its empty text fields are filled with words if the game allows it."""
    action = game.fallback(kind, slot, Cause.TIMEOUT)
    if not (talks and kind.prompted):
        return action
    with_words = {key: "Words." if value == "" else value for key, value in action.items()}
    try:
        return game.accept(kind, slot, with_words)
    except Illegal:
        return action


def digest_of_text(value: object) -> str:
    """Returns a short hash of how Python prints the value, which need not be JSON."""
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def player_id_of(key: str) -> str:
    """Returns the player's id, which is the part of `key` before any colon."""
    return key.partition(":")[0]
