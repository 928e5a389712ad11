"""How a game's views become arrays, and arrays its actions."""

import operator
from collections.abc import Callable, Sequence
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
    """Converts a game's views to arrays, and arrays to its actions, so that `parallel_env` can offer the game.

    A game registers its Spaces as an entry point in the group `cogpit.spaces`, under the game's name.

    Attributes:
        observation_space: The Gymnasium space of one seat's observations. Every agent gets its own copy.
        action_space: The Gymnasium space of one seat's actions. Every agent gets its own copy.
        observe: A function that turns a view into a point of the observation space.
        act: A function that turns any point of the action space into a legal action, as a message or a dict of its
            fields. If it has a parameter named `kind`, it is also given the name of the kind of decision.
        observation_space_for: Optional, for a game whose settings change the shape of an observation. It takes the
            game's Settings message, and returns the observation space to use.
        observe_all: An optional shortcut that takes the game itself, and returns every slot's observation. It must
            agree with `observe`.
    """

    observation_space: spaces.Space[Any]
    action_space: spaces.Space[Any]
    observe: Callable[[Any], Any]
    act: Callable[..., Message | dict[str, Any]]
    observation_space_for: Callable[[Any], spaces.Space[Any]] | None = None
    observe_all: Callable[[Any], Sequence[Any]] | None = None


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


def quick_test_for(space: spaces.Space[Any]) -> Callable[[Any], bool]:
    """Returns a function that does what `space.contains` does. For the usual actions it is many times quicker."""
    if isinstance(space, spaces.Discrete):
        allowed = range(int(space.start), int(space.start + space.n))
        return lambda point: (
            (type(point) in (int, np.int64) and int(point) in allowed) or space.contains(point)
        )
    if isinstance(space, spaces.MultiDiscrete) and space.nvec.ndim == 1 and not space.start.any():
        counts, form = space.nvec.tolist(), (space.dtype, space.shape)

        def contains(point: Any) -> bool:
            if type(point) is not np.ndarray or (point.dtype, point.shape) != form:
                return space.contains(point)
            numbers = point.tolist()
            return min(numbers) >= 0 and all(map(operator.lt, numbers, counts))

        return contains
    return space.contains
