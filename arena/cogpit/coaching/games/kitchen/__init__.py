"""The kitchen is explained by where its cogs' time went, and by why its tickets expired."""

from cogpit.coaching.games.kitchen.reports import KitchenAnalyst

__all__ = ["KitchenAnalyst"]
