"""How a game behaves, and how its prompts are worded. Either may change with no new `rules_version`."""

import hashlib
import inspect
import itertools
import sys
from collections.abc import Iterator
from enum import Enum, auto
from importlib import metadata
from pathlib import Path
from typing import Any

from cogpit.matches.program_files import Program, digest_of, files_of
from cogpit.matches.seat_kinds import SCRIPTED
from cogpit.matches.simulate import faithful_baselines
from cogpit_baselines.registry import baselines_of
from cogpit_player.prompting import conversation
from cogpit_proto.v1.seat_pb2 import Ask
from cogpit_referee import verifying
from cogpit_referee.failures import Cause
from cogpit_referee.game import Action, AskKind, Game, Illegal
from cogpit_referee.match import start_message
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replays import read_replay

# The wording is taken from so many turns of a sample match.
SAMPLE_TURNS = 60


class Simulated(Enum):
    """What came of simulating a stored match again."""

    SAME = auto()
    DIFFERENT = auto()
    UNREADABLE = auto()


def simulate_again(folder: Path, with_baselines: bool) -> Simulated:
    """Its baselines are a part of the game, since they are every player's partners. They take longer to check."""
    try:
        replay = read_replay(folder)
    except Mistake:
        return Simulated.UNREADABLE
    try:
        verifying.verify_replay(replay)
    except (verifying.Differs, Mistake):
        # A Mistake says that the game no longer takes its version or its settings.
        return Simulated.DIFFERENT
    seats = replay.results["seats"] if replay.results and with_baselines else []
    scripted = [seat["slot"] for seat in seats if seat["kind"] == SCRIPTED.name and not seat["fallbacks"]]
    are_the_same = not scripted or len(faithful_baselines(replay, scripted)) == len(scripted)
    return Simulated.SAME if are_the_same else Simulated.DIFFERENT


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
