"""The games as PettingZoo environments. It needs the extra: `pip install 'cogpit[pettingzoo]'`."""

try:
    from cogpit.training.environment import parallel_env, serve_trained
    from cogpit.training.spaces import Spaces
except ModuleNotFoundError as lack:
    lack.msg += ": install Cogpit with its extra, as in pip install '.[pettingzoo]'"
    raise

__all__ = ["Spaces", "parallel_env", "serve_trained"]
