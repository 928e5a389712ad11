"""The games as PettingZoo environments. It needs the extra: `pip install 'cogpit[pettingzoo]'`."""

from cogpit.training.environment import parallel_env, serve_trained
from cogpit.training.spaces import Spaces

__all__ = ["Spaces", "parallel_env", "serve_trained"]
