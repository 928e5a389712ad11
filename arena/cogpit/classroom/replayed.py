"""What is read back from a team's replay."""

from typing import Any

from cogpit_referee.formats import Turn
from cogpit_referee.game import Game
from cogpit_referee.replays import Replay
from cogpit_referee.steps import moves_in


def seats_in_order(game: Game[Any]) -> list[int]:
    """The slots in the game's own order of roles, such as along a chain."""
    return sorted(game.slots, key=lambda slot: game.role_names.index(game.roles[slot]))


def stand_in_turns(replay: Replay, slot: int) -> list[int]:
    """The turns in which that seat's fallback played."""
    return [turn["turn"] for turn in replay.turns if slot in fell_back_in(turn)]


def fell_back_in(turn: Turn) -> set[int]:
    return {move["slot"] for move, cause in moves_in(turn) if cause}
