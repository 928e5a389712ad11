"""The ways in which a player differs from the reference, over many matches, and what each loses."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from cogpit.coaching.analyst import Case, per_match
from cogpit.coaching.choices import NEGLIGIBLE, Choice, Losses
from cogpit.ratings.statistics import Estimate

# A difference that does not clearly lose is named only if it is in this share of decisions.
HABITUAL = 0.05
# This is listed however seldom it happens.
FALLS_BACK = "falls back"

Cases = Sequence[Case[Losses]]


class Habit(NamedTuple):
    name: str
    choices: Sequence[Choice]
    # Of all the player's decisions.
    share: float
    # In a match. None where there are no losses.
    loss: Estimate | None

    @property
    def sign(self) -> int:
        """1 if it clearly loses, and -1 if it clearly gains. One seed has only its mean to go by."""
        if self.loss is None or abs(self.loss.mean) <= NEGLIGIBLE:
            return 0
        return int(math.copysign(1, self.loss.mean)) if self.loss.low is None else self.loss.sign

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "share": self.share, "loss": self.loss and self.loss._asdict()}


def loss_of(cases: Cases, counts: Callable[[Choice], bool] = lambda choice: True) -> Estimate:
    """What the choices that count lose in a match."""
    return per_match(
        cases, lambda case: math.fsum(each.known_loss for each in filter(counts, case.study.choices))
    )


def habits_in(cases: Cases, showing: Mapping[str, Sequence[Choice]]) -> list[Habit]:
    """`showing` has, by habit, the choices that show it. The costliest comes first, or with no losses the commonest."""
    decisions = sum(len(case.study.choices) for case in cases)
    has_losses = all(case.study.reference_score is not None for case in cases)

    def measured(name: str, choices: Sequence[Choice]) -> Habit:
        among = set(map(id, choices))
        loss = loss_of(cases, lambda choice: id(choice) in among) if has_losses else None
        return Habit(name, choices, len(choices) / decisions, loss)

    found = [measured(name, choices) for name, choices in showing.items() if choices]
    habits = [each for each in found if each.share >= HABITUAL or each.sign > 0 or each.name == FALLS_BACK]
    return sorted(habits, key=lambda habit: (-(habit.loss.mean if habit.loss else habit.share), habit.name))
