"""One seat's views of a stored match, as a file for its entrant to read."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from google.protobuf.json_format import MessageToDict

from cogpit.matches.fork import decisions_made
from cogpit_referee import verifying
from cogpit_referee.game import AskKind, Game
from cogpit_referee.replays import Replay
from cogpit_referee.scorebook import Decision


def views_path(match: Path, slot: int) -> Path:
    return match / f"seat{slot}.views.jsonl"


def decisions_of(replay: Replay, game: Game[Any], slot: int) -> Iterator[tuple[AskKind, Decision]]:
    """It steps the game through the match, and pauses before each decision of that seat."""
    for turn in decisions_made(replay, game, len(replay.turns)):
        for kind, decisions in turn.items():
            yield from ((kind, made) for made in decisions if made.slot == slot)
            game.step(kind, {made.slot: made.action for made in decisions if made.action is not None})


def view_lines(replay: Replay, slot: int) -> Iterator[dict[str, object]]:
    game = verifying.new_game(replay, replay.header["settings"])
    for kind, (_, action, cause) in decisions_of(replay, game, slot):
        view = MessageToDict(
            game.view(slot), always_print_fields_with_no_presence=True, preserving_proto_field_name=True
        )
        yield {"turn": game.turn, "kind": kind.name, "action": action, "fallback": cause, "view": view}
