"""How a player differs from the reference, where no loss can be given because other seats might have reacted."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from cogpit.coaching.analyst import LISTED, Analyst, Findings, extent, per_match
from cogpit.coaching.cards import card_of
from cogpit.coaching.choices import Choice, Losses
from cogpit.coaching.habits import Cases, habits_in
from cogpit.formatting import Grid, Link, figure, headed, share


def of_match(analyst: Analyst[Losses], study: Losses, player: str) -> Findings:
    differing = [choice for choice in study.choices if choice.differs]
    cards = [
        card_of(analyst, choice, Link(analyst.when(choice.turn).capitalize(), turn=choice.turn))
        for choice in differing[:: max(1, len(differing) // LISTED)][:LISTED]
    ]
    others = [f"{name} in slot {slot}" for slot, name in study.repeating.items()]
    heading = (
        f"It differs from {analyst.reference} in {len(differing)} of {len(study.choices)} decisions, such as"
    )
    report = [_opening(analyst, player, study.score, others), *headed(heading, cards)]
    return Findings(study.to_dict(analyst.reference), report)


def of_many(
    analyst: Analyst[Losses],
    cases: Cases,
    cause: tuple[str, Sequence[Choice]],
    showing: Mapping[str, Sequence[Choice]],
    player: str,
) -> Findings:
    habits = habits_in(cases, dict([cause])) + habits_in(cases, showing)
    score = per_match(cases, lambda case: case.study.score).mean
    data: dict[str, Any] = {
        "reference": analyst.reference,
        "score": score,
        **dict.fromkeys(("reference_score", "loss", "by_role", "by_partner", "by_turn", "worst_matches")),
        "habits": [habit.to_dict() for habit in habits],
        "other_habits": [],
    }
    others = sorted({name for case in cases for name in case.study.repeating.values()})
    grid = Grid(["it", "decisions"], [[habit.name, share(habit.share)] for habit in habits], ["decisions"])
    report = [
        f"{extent(cases)}, on average:",
        _opening(analyst, player, score, others),
        *headed(f"How it differs from {analyst.reference}, the commonest first", [grid]),
    ]
    return Findings(data, report)


def _opening(analyst: Analyst[Losses], player: str, score: float, others: Iterable[str]) -> str:
    return (
        f"{analyst.scorer(player)} scored {figure(score)}. There is no telling what {analyst.reference} would have "
        f"scored in its seat, so no loss is given. These might have reacted, and only a baseline can be simulated: "
        f"{', '.join(others)}."
    )
