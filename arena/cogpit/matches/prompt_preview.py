"""What a prompt seat's model would be sent."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from cogpit.listener import Listener
from cogpit.matches.seat_kinds import Reading
from cogpit.matches.seating import require_role
from cogpit.matches.settings import pick_seed, read_settings
from cogpit.matches.simulate import rehearse
from cogpit.matches.specs import read_spec
from cogpit_player.prompting import conversation
from cogpit_proto.v1.seat_pb2 import Ask
from cogpit_referee.game import Game
from cogpit_referee.match import start_message
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game


class Chat(NamedTuple):
    """A prompt seat's request, as a chat template takes it."""

    system: str
    prompt: str


def chat_of(game: Game[Any], slot: int, prompt: str, *, orders: str = "", hint: str = "") -> Chat:
    request = conversation(start_message(game, slot), orders, Ask(prompt=prompt, hint=hint))
    blocks = [block["text"] for block in request["system"]]
    return Chat("\n\n".join(blocks if orders else blocks[:1]), request["messages"][0]["content"].lstrip())


def preview(
    name: str,
    role: str | None,
    spec: str | None,
    turn: int,
    seed: int,
    settings: Mapping[str, object],
    listener: Listener,
) -> dict[str, Any]:
    """The `system` and `messages` of the request for that role, after baselines have played up to the turn."""
    game_type = find_game(name)
    game = game_type(pick_seed(seed), read_settings(game_type, settings))
    chosen = require_role(game_type, role)
    orders = "(your standing orders go here)"
    if spec:
        orders = read_spec(spec, Reading(game_type, listener=listener)).standing_orders
    if not orders:
        raise Mistake("--seat must be prompt:TEXT or prompt:@FILE here")
    if turn >= game.turns:
        raise Mistake(f"--turn must be below {game.turns}, the length of this match")
    for _ in rehearse(game):
        if game.turn == turn:
            break
    slot = game.roles.index(chosen)
    return conversation(start_message(game, slot), orders, Ask(prompt=game.prompt_text(game.view(slot))))
