"""Why a player lost, and how to do better. The names here are for a game's own analyst."""

from cogpit.coaching.choices import Choice
from cogpit.coaching.losses import LossAnalyst

__all__ = ["Choice", "LossAnalyst"]
