"""The games as PettingZoo environments. To use this module, install the extra: `pip install 'cogpit[pettingzoo]'`."""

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
    """Returns the game as a PettingZoo parallel environment. Observations and actions are arrays, unless `text` is set.

    Args:
        game: The name of the game.
        baselines: The built-in programs that play some of the seats, by slot, as in `{1: "base-stock"}`. Every other
            slot N is played by the agent `seat_N`.
        settings: The game's settings, by name.
        reward: With "own", an agent's rewards add up to its seat's score. With "team", they add up to the mean of all
            the scores. With "advantage", each reward is minus the loss that `cogpit explain` gives that decision. The
            default follows the setting `goal`.
        text_infos: If false, `infos` has numbers instead of names, for a library that converts `infos` to tensors.
        text: If true, an observation is the text that a model would be sent, and an action is the text of a reply.
        history: With "new", an observation leaves out what earlier observations said. With "whole", every
            observation is complete. It needs `text=True`.
        standing_orders: Your prompt, which the model sees under the heading STANDING ORDERS. It needs `text=True`.
        fallback_penalty: The amount that is subtracted from the reward whenever an agent gives no usable reply, so
            that a baseline decides for it. It needs `text=True`.
    """
    terms = TextOptions(standing_orders, fallback_penalty, history)
    if text and text_infos:
        return TeamTextEnvironment(game, baselines or {}, settings or {}, reward, terms)
    if text:
        raise ValueError("text_infos=False cannot be combined with text=True")
    if terms != TextOptions("", 0, "whole"):
        raise ValueError("history, standing_orders and fallback_penalty need text=True")
    return ArrayEnvironment(game, baselines or {}, settings or {}, reward, text_infos)
