"""How a game's views become arrays, and arrays its actions."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any

import numpy as np
from google.protobuf.message import Message
from gymnasium import spaces
from numpy.typing import NDArray

Array = NDArray[np.float32]


@dataclass(frozen=True, kw_only=True)
class Spaces:
    """A game's conversions to and from arrays, for training. A game registers one as a `cogpit.spaces` entry point."""

    # Every agent gets its own copy of these two.
    observation_space: spaces.Space[Any]
    action_space: spaces.Space[Any]
    # Turns a view into a point of the observation space.
    observe: Callable[[Any], Any]
    # Turns any point of the action space into a legal action message. It may take `kind`, as a baseline may.
    act: Callable[..., Message]
    # For a game in which settings change what a seat sees. Given the Settings message, it returns the space to use.
    observation_space_for: Callable[[Any], spaces.Space[Any]] | None = None


def spaces_of(game: str) -> Spaces:
    registered = entry_points(group="cogpit.spaces")
    if game not in registered.names:
        raise ValueError(f"no environment for {game!r}; choose from {', '.join(sorted(registered.names))}")
    found: Spaces = registered[game].load()
    return found


def amounts(*shape: int) -> spaces.Box:
    """Returns a space of float arrays of that shape, whose values are never negative."""
    return spaces.Box(0, np.inf, shape, np.float32)


def padded(values: list[float], size: int) -> Array:
    return np.array(values + [0] * (size - len(values)), np.float32)
