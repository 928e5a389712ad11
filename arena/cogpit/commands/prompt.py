"""`cogpit prompt`."""

from collections.abc import Sequence

from cogpit import lineup
from cogpit.specs import parse_spec
from cogpit.stepping import rehearse
from cogpit_player.prompting import conversation
from cogpit_proto.v1.seat_pb2 import Ask
from cogpit_referee import replies
from cogpit_referee.match import start_message
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game


def show(name: str, role: str | None, spec: str | None, turn: int, seed: int, sets: Sequence[str]) -> None:
    game_type = find_game(name)
    game = game_type(lineup.pick_seed(seed), lineup.read_settings(game_type, lineup.assignments(sets)))
    chosen = replies.choice(role or game.role_names[0], game.role_names)
    if chosen is None:
        choices = ", ".join(dict.fromkeys(game.role_names))
        raise Mistake(f"unknown role {role!r} for {game.name}; choose from {choices}")
    orders = parse_spec(spec, game_type).standing_orders if spec else "(your standing orders go here)"
    if not orders:
        raise Mistake("--seat must be prompt:TEXT or prompt:@FILE here")
    if turn >= game.turns:
        raise Mistake(f"--turn must be below {game.turns}, the length of this match")
    for _ in rehearse(game):
        if game.turn == turn:
            break
    slot = game.roles.index(chosen)
    request = conversation(start_message(game, slot), orders, Ask(prompt=game.prompt_text(game.view(slot))))
    for block in request["system"]:
        print(f"--- system ---\n{block['text']}")
    for message in request["messages"]:
        print(f"--- {message['role']} ---\n{message['content']}")
