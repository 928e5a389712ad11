"""The games as PettingZoo environments. It needs the extra: `pip install 'cogpit[pettingzoo]'`."""

from collections.abc import Mapping
from typing import Any

try:
    from pettingzoo import ParallelEnv

    from cogpit.training.dialogue import TextOptions
    from cogpit.training.parallel import ArrayEnvironment, TeamTextEnvironment, serve_trained
    from cogpit.training.spaces import Spaces
except ModuleNotFoundError as lack:
    lack.msg += ": install Cogpit with its extra, as in pip install 'cogpit[pettingzoo]'"
    raise

__all__ = ["Spaces", "parallel_env", "serve_trained"]


def parallel_env(
    game: str,
    *,
    baselines: Mapping[int, str] | None = None,
    settings: Mapping[str, object] | None = None,
    reward: str | None = None,
    text_infos: bool = True,
    text: bool = False,
    history: str = "whole",
    standing_orders: str = "",
    fallback_penalty: float = 0,
) -> ParallelEnv[str, Any, Any]:
    """Returns the game as a PettingZoo environment. Each slot N that is not in `baselines` is the agent `seat_N`.

    `reward` is as for `cogpit.text_env`. With `text_infos=False`, `infos` has numbers in place of names, for a library
    that makes tensors of it. With `text=True`, observations are prompts and actions are replies, and the last three
    keywords are as for `cogpit.text_env` too.
    """
    terms = TextOptions(standing_orders, fallback_penalty, history)
    if text and text_infos:
        return TeamTextEnvironment(game, baselines or {}, settings or {}, reward, terms)
    if text:
        raise ValueError("text_infos=False cannot go with text=True")
    if terms != TextOptions("", 0, "whole"):
        raise ValueError("history, standing_orders and fallback_penalty need text=True")
    return ArrayEnvironment(game, baselines or {}, settings or {}, reward, text_infos)
