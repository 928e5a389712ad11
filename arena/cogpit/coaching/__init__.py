"""Explains why a player lost, and improves its prompt. A game's own analyst imports the names that are here."""

from cogpit.coaching.choices import Choice
from cogpit.coaching.losses import LossAnalyst

__all__ = ["Choice", "LossAnalyst"]
