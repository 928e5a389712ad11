"""What is on record of each player whose matches a league holds."""

import hashlib
import inspect
import itertools
import json
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

from cogpit.players.kinds import ModelUse, kind_of
from cogpit.players.program_files import Files, Program, digest_of, files_of
from cogpit_baselines.registry import baselines_of
from cogpit_player.prompting import conversation
from cogpit_proto.v1.seat_pb2 import Ask
from cogpit_referee.failures import Cause
from cogpit_referee.game import Action, AskKind, Game, Illegal
from cogpit_referee.match.loop import start_message
from cogpit_referee.models import Model
from cogpit_referee.seats.seat import Occupant

# The service of a custom player that says it consults no model.
NO_MODEL = "none"
# How the prompts of 0.1 were worded. Its matches stand, and none is added to them.
EARLIER_WORDING = "0.1"

# The wording is taken from so many turns of a sample match.
SAMPLE_TURNS = 60


class Mark(NamedTuple):
    """A player, as it was when it last ran under this mark. A fact that is "" or None is unknown.

    The defaults are for a mark of 0.1, which has only the first three.
    """

    fingerprint: str
    service: str | None
    # It stands for the player in the ids of its matches.
    mark: str
    lineage: str = ""
    wording: str = EARLIER_WORDING
    served: str = ""
    label: str = ""
    files: Files | None = None
    # Whether those files were still the same when the run ended.
    kept_its_files: bool = False
    # For a player that can change unseen, all that it has been in.
    lineups: tuple[tuple[str, ...], ...] = ()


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


def digest(value: object) -> str:
    """The short hash from which ids are made. Stored matches are found by it, so it never changes."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def code_of(game: type[Game[Any]]) -> str:
    """A digest of its source and its baselines'. A new one is no change, but calls for a look at every match."""
    members = (game, *baselines_of(game.name).policies.values())
    modules = {sys.modules.get(getattr(each, "__module__", "")) for each in members}
    files = {
        (Path(inspect.getfile(each)), bool(each.__package__))
        for each in modules
        if each and hasattr(each, "__file__")
    }
    packages = {path.parent for path, is_in_a_package in files if is_in_a_package}
    digests = [digest for folder in packages for digest in files_of(Program(folder)).source.values()]
    return _digest([metadata.version("cogpit"), sorted(digests + [digest_of(path) for path, _ in files])])


def wording_of(game: Game[Any]) -> str:
    """A digest of all that a model would be sent in the first turns of that new match."""
    frames = [conversation(start_message(game, slot), "", Ask(hint="?")) for slot in game.slots]
    return _digest([frames, list(_prompts(game))])


def _prompts(game: Game[Any]) -> Iterator[str]:
    for turn, kind in itertools.product(range(min(SAMPLE_TURNS, game.turns)), game.kinds):
        if kind.prompted:
            yield from (game.prompt_text(game.view(slot)) for slot in game.due(kind))
        game.step(
            kind, {slot: _sample_action(game, kind, slot, talks=turn % 2 == 0) for slot in game.due(kind)}
        )


def _sample_action(game: Game[Any], kind: AskKind, slot: int, *, talks: bool) -> Action:
    """A fallback, with words where it has none, so that the prompts show how they quote."""
    action = game.fallback(kind, slot, Cause.TIMEOUT)
    if not (talks and kind.prompted):
        return action
    try:
        return game.accept(
            kind, slot, {key: "Words." if value == "" else value for key, value in action.items()}
        )
    except Illegal:
        return action


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
