"""Finds games through the `cogpit.games` entry points."""

from functools import cache
from importlib.metadata import entry_points
from typing import Any

from cogpit_referee.game import Game
from cogpit_referee.mistakes import Mistake


def game_names() -> list[str]:
    return sorted(entry_points(group="cogpit.games").names)


@cache
def find_game(name: str) -> type[Game[Any]]:
    for entry in entry_points(group="cogpit.games", name=name.strip().lower()):
        game: type[Game[Any]] = entry.load()
        return game
    raise Mistake(f"unknown game {name!r}; choose from {', '.join(game_names())}")
