"""A seat's decisions, each beside what the reference would have done."""

from typing import Any, NamedTuple

from cogpit_referee.game import Action
from cogpit_referee.records import encode

# A loss that is smaller than this is only the rounding of a sum.
NEGLIGIBLE = 1e-9


class Choice(NamedTuple):
    """One decision, what the reference would have done, and the score lost by it."""

    turn: int
    kind: str
    action: Action | None
    reference_action: Action | None
    # None where it cannot be simulated, since another seat might have reacted.
    loss: float | None
    # The cause, if the action was not the player's own.
    fallback: str | None
    # The seat's view: in words, and as the figures that its game's habits go by.
    saw: str
    figures: dict[str, float]

    @property
    def both(self) -> tuple[Action, Action]:
        """Its action, and the reference's."""
        return self.action or {}, self.reference_action or {}

    @property
    def known_loss(self) -> float:
        """Only for a choice that has one."""
        assert self.loss is not None
        return self.loss

    @property
    def differs(self) -> bool:
        """Whether it does or says anything else than the reference. Notes do not count."""
        action, instead = self.both
        return any(
            encode(action.get(key)) != encode(value) for key, value in instead.items() if key != "notes"
        )

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in self._asdict().items() if key not in ("saw", "figures")}


class Losses(NamedTuple):
    """Those of one seat in one match."""

    score: float
    # None if the choices have no losses.
    reference_score: float | None
    choices: list[Choice]
    # By slot, the names of the other seats that could not react.
    repeating: dict[int, str]

    @property
    def total(self) -> float:
        assert self.reference_score is not None
        return self.reference_score - self.score

    def to_dict(self, reference: str) -> dict[str, Any]:
        return {
            "score": self.score,
            "reference": reference,
            "reference_score": self.reference_score,
            "repeating": list(self.repeating),
            "decisions": [choice.to_dict() for choice in self.choices],
        }
