"""A match's seed and settings, as a user gives them."""

import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cogpit.limits import require_whole_number
from cogpit_referee.draws import SEED_BITS
from cogpit_referee.game import Game, Settings


def read_settings(game: type[Game[Any]], values: Mapping[str, object], folder: Path = Path()) -> Settings:
    """A file that a setting names is looked for from `folder`."""
    return game.settings_type.parse(game.settings_type.read_files(values, folder))


def pick_seed(seed: int | None) -> int:
    """The seed that was given, or else a random one."""
    if seed is None:
        return secrets.randbits(SEED_BITS)
    return require_whole_number("the seed", seed, 0, 2**SEED_BITS - 1)
