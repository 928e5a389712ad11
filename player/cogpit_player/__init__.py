"""The player's side of the protocol. To write a bot, subclass `Policy` and pass it to `serve`."""

from cogpit_player.policy import Policy, serve

__all__ = ["Policy", "serve"]
