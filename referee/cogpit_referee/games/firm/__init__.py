"""Firm: a manager who sees the market, and four workers who see the machines."""

from cogpit_referee.games.firm.game import Firm

__all__ = ["Firm"]
