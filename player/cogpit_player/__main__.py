"""`cogpit-player`: a prompt seat or a baseline, as the environment says."""

import os
import sys

from cogpit_player.players import Player, RefusingPlayer, ScriptedPlayer
from cogpit_player.prompt_player import PromptPlayer
from cogpit_player.server import run_server

USAGE = """\
usage: cogpit-player

Serves one of Cogpit's built-in players over gRPC. It takes no arguments, only these variables:
  PLAYER_PROMPT    standing orders for a model
  PLAYER_SCRIPTED  the name of a baseline; with neither, the game's default plays
  PLAYER_PORT      the port to listen on (default 50051)
  PLAYER_HOST      the address to listen on (default: all)"""


def _player() -> Player:
    orders = os.environ.get("PLAYER_PROMPT", "").strip()
    baseline = os.environ.get("PLAYER_SCRIPTED", "").strip()
    if orders and baseline:
        return RefusingPlayer("both PLAYER_PROMPT and PLAYER_SCRIPTED are set; unset one")
    return PromptPlayer(orders) if orders else ScriptedPlayer(baseline)


def main() -> None:
    if sys.argv[1:]:
        print(USAGE)
        sys.exit(0 if sys.argv[1] in ("-h", "--help") else 2)
    run_server(_player)


if __name__ == "__main__":
    main()
