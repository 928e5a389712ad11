"""One seat's views of a stored match, as a file for its entrant to read."""

from collections.abc import Iterator
from pathlib import Path

from google.protobuf.json_format import MessageToDict

from cogpit.matches.fork import decisions_of
from cogpit_referee import verifying
from cogpit_referee.replays import Replay


def views_path(match: Path, slot: int) -> Path:
    return match / f"seat{slot}.views.jsonl"


def view_lines(replay: Replay, slot: int) -> Iterator[dict[str, object]]:
    game = verifying.new_game(replay, replay.header["settings"])
    for kind, (_, action, cause) in decisions_of(replay, game, slot):
        view = MessageToDict(
            game.view(slot), always_print_fields_with_no_presence=True, preserving_proto_field_name=True
        )
        yield {"turn": game.turn, "kind": kind.name, "action": action, "fallback": cause, "view": view}
