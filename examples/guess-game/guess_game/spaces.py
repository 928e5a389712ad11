import numpy as np
from gymnasium.spaces import Box, Discrete

from cogpit.pettingzoo import Spaces
from guess_game.guess_pb2 import Action, View


def observe(view: View) -> np.ndarray:
    """The number of rounds played, and the last target."""
    return np.array([len(view.targets), view.targets[-1] if view.targets else 0], np.float32)


SPACES = Spaces(
    observation_space=Box(0, 100, (2,), np.float32),
    action_space=Discrete(101),
    observe=observe,
    act=lambda guess: Action(guess=int(guess)),
)
