"""A seat's decisions, each beside what the reference would have done."""

from typing import Any, NamedTuple

from cogpit_referee.game import Action

# A loss that is smaller than this is only the rounding of a sum.
NEGLIGIBLE = 1e-9


class Choice(NamedTuple):
    """One decision, what the reference would have done, and the score lost by it."""

    turn: int
    kind: str
    action: Action | None
    reference_action: Action | None
    loss: float
    # The cause, if the action was not the player's own.
    fallback: str | None
    # The seat's view: in words, and as the figures that its game's habits go by.
    saw: str
    figures: dict[str, float]

    @property
    def both(self) -> tuple[Action, Action]:
        """Its action, and the reference's."""
        return self.action or {}, self.reference_action or {}

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in self._asdict().items() if key not in ("saw", "figures")}


class Losses(NamedTuple):
    """Those of one seat in one match."""

    score: float
    reference_score: float
    choices: list[Choice]
    # By slot, the names of the other seats that could not react.
    repeating: dict[int, str]

    @property
    def total(self) -> float:
        return self.reference_score - self.score
