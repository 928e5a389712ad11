"""`cogpit-player`: a prompt seat or a baseline, as the environment says, or a JSON-lines program."""

import logging
import os
import shlex
import sys
from collections.abc import Callable, Sequence

from cogpit_baselines.registry import UnknownBaseline, require_in_some_game
from cogpit_player.lines_player import LinesPlayer
from cogpit_player.players import Player, RefusingPlayer, ScriptedPlayer
from cogpit_player.prompt_player import PromptPlayer
from cogpit_player.server import run_server, start_logging

log = logging.getLogger("cogpit_player")

USAGE = """\
usage: cogpit-player
       cogpit-player --lines COMMAND...

Serves a player over gRPC. With --lines, the player is COMMAND, a bot that reads and prints JSON lines.
COMMAND is started for each match.

Without --lines, set one of these variables. If neither is set, the game's default baseline plays.
  PLAYER_PROMPT    the prompt for a model
  PLAYER_SCRIPTED  the name of a baseline (a built-in program)

These variables apply with or without --lines:
  PLAYER_PORT      the port to listen on (default 50051)
  PLAYER_HOST      the address to listen on (default: all)"""


def _built_in_player() -> Callable[[], Player]:
    """One that is set up wrongly stays up all the same, to tell the referee so."""
    orders = os.environ.get("PLAYER_PROMPT", "").strip()
    baseline = os.environ.get("PLAYER_SCRIPTED", "").strip()
    if orders and baseline:
        why = "both PLAYER_PROMPT and PLAYER_SCRIPTED are set; unset one"
        log.error("%s", why)
        return lambda: RefusingPlayer(why)
    if orders:
        log.info("playing a prompt of %d characters", len(orders))
        return lambda: PromptPlayer(orders)
    try:
        log.info(
            "playing %s",
            f"the baseline {require_in_some_game(baseline)}" if baseline else "the default baseline",
        )
    except UnknownBaseline as error:
        log.error("PLAYER_SCRIPTED: %s", error)
    return lambda: ScriptedPlayer(baseline)


def _lines_player(command: Sequence[str]) -> Callable[[], Player]:
    log.info("playing the JSON-lines program %s", shlex.join(command))
    return lambda: LinesPlayer(command)


def main() -> None:
    start_logging()
    match sys.argv[1:]:
        case []:
            run_server(_built_in_player())
        case ["--lines", *command] if command:
            run_server(_lines_player(command))
        case [first, *_]:
            print(USAGE)
            sys.exit(0 if first in ("-h", "--help") else 2)


if __name__ == "__main__":
    main()
