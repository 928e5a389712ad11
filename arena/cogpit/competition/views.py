"""One seat's views of a stored match, as a file for its entrant to read."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from google.protobuf.json_format import MessageToDict

from cogpit.matches.fork import steps_made
from cogpit_referee import verifying
from cogpit_referee.game import AskKind, Game
from cogpit_referee.replays import Replay
from cogpit_referee.scorebook import Decision
from cogpit_referee.steps import walk


def views_path(match: Path, slot: int) -> Path:
    return match / f"seat{slot}.views.jsonl"


def decisions_of(replay: Replay, game: Game[Any], slot: int) -> Iterator[tuple[AskKind, Decision]]:
    """It steps the game through the match, and pauses before each decision of that seat."""
    for step in walk(game, steps_made(replay, game, len(replay.turns))):
        if decision := step.decision_of(slot):
            yield step.kind, decision


def view_lines(replay: Replay, slot: int) -> Iterator[dict[str, object]]:
    game = verifying.new_game(replay, replay.header["settings"])
    for kind, (_, action, cause) in decisions_of(replay, game, slot):
        view = MessageToDict(
            game.view(slot), always_print_fields_with_no_presence=True, preserving_proto_field_name=True
        )
        yield {"turn": game.turn, "kind": kind.name, "action": action, "fallback": cause, "view": view}
