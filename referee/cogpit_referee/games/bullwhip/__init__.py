"""Bullwhip, the beer distribution game."""

from cogpit_referee.games.bullwhip.game import Bullwhip

__all__ = ["Bullwhip"]
