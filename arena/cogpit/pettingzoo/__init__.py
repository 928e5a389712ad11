"""The games as PettingZoo environments. It needs the extra: `pip install 'cogpit[pettingzoo]'`."""

from cogpit.pettingzoo.environment import parallel_env, serve_trained

__all__ = ["parallel_env", "serve_trained"]
