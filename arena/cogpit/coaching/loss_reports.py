"""Puts losses into words: those of one match, and the pattern in many."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from cogpit.coaching.analyst import LISTED, Analyst, Findings, extent, grouped, per_match
from cogpit.coaching.cards import card_of
from cogpit.coaching.choices import NEGLIGIBLE, Choice, Losses
from cogpit.coaching.habits import FALLS_BACK, Cases, Habit, habits_in, loss_of
from cogpit.formatting import Card, Grid, Heading, Link, Report, figure, headed, interval, share
from cogpit.ratings.statistics import Estimate
from cogpit.reports.comparison import titled

# The turns of a long match are shown in so many stretches at most.
STRETCHES = 9
_MAY_BE_LUCK = "That difference may be luck, since its interval holds zero."
_FIRST_ROW_SPANS = (
    "The first row spans the rows below it. They show how it plays out, and may have other causes too."
)


def of_match(analyst: Analyst[Losses], losses: Losses, player: str) -> Findings:
    lost = losses.total > NEGLIGIBLE
    # A player that is ahead is shown the decisions that put it there.
    sign = 1 if lost else -1
    notable = [choice for choice in losses.choices if sign * choice.known_loss > NEGLIGIBLE]
    cards = [
        card_of(analyst, choice, Link(analyst.when(choice.turn).capitalize(), turn=choice.turn))
        for choice in heapq.nlargest(LISTED, notable, key=lambda choice: sign * choice.known_loss)
    ]
    heading = "The costliest decisions" if lost else f"Where it gained most on {analyst.reference}"
    verdict = _verdict(analyst, player, losses.score, losses.score + losses.total)
    return Findings(losses.to_dict(analyst.reference), [verdict, *headed(heading, cards)])


def _verdict(analyst: Analyst[Losses], player: str, score: float, reference_score: float) -> str:
    reference, gap = analyst.reference, reference_score - score
    who = analyst.scorer(player)
    opening = (
        f"{who} scored {figure(score)}. With {reference} in its seat, that would be {figure(reference_score)}"
    )
    if gap > NEGLIGIBLE:
        return f"{opening}, so it lost {figure(gap)}. Each loss assumes that {reference} plays on from there."
    if gap >= -NEGLIGIBLE:
        return f"{opening}, which is the same."
    return (
        f"{opening}, so it beats {reference} by {figure(-gap)}. The figures below assume that {reference} plays on, "
        "so they show how the two differ, and not what to change."
    )


def of_many(
    analyst: Analyst[Losses],
    cases: Cases,
    cause: tuple[str, Sequence[Choice]],
    showing: Mapping[str, Sequence[Choice]],
    player: str,
) -> Findings:
    """`showing` has, by habit, the choices that show it. The cause's choices are among those."""
    overall = loss_of(cases)
    lost = overall.mean > NEGLIGIBLE
    by_role = {role: loss_of(some) for role, some in grouped(cases, lambda case: case.seat.role).items()}
    by_role = {role: by_role[role] for role in analyst.game.role_names if role in by_role}
    by_partner = {name: loss_of(some) for name, some in grouped(cases, lambda case: case.partner).items()}
    by_turn, causes = _by_turn(cases), habits_in(cases, dict([cause]))
    # A player that is ahead is shown what puts it there, too.
    habits, unclear = list[Habit](), list[Habit]()
    for habit in causes + habits_in(cases, showing):
        is_clear = habit.sign > 0 or (habit.sign < 0 and not lost) or habit.name == FALLS_BACK
        (habits if is_clear else unclear).append(habit)
    behind = [case for case in cases if case.study.total > NEGLIGIBLE]
    worst = heapq.nlargest(LISTED, behind, key=lambda case: case.study.total)
    data = {
        "reference": analyst.reference,
        "score": (score := per_match(cases, lambda case: case.study.score).mean),
        "reference_score": score + overall.mean,
        "loss": overall._asdict(),
        "by_role": {role: loss._asdict() for role, loss in by_role.items()},
        "by_partner": {name: loss._asdict() for name, loss in by_partner.items()},
        "by_turn": by_turn,
        "habits": [habit.to_dict() for habit in habits],
        "other_habits": [habit.to_dict() for habit in unclear],
        "worst_matches": [case.names | {"loss": case.study.total} for case in worst],
    }
    parts = titled(overall, by_role, by_partner) | _stretches(analyst, cases, len(by_turn))
    spanning = [habit for habit in habits[:1] if habit.name == cause[0]]
    cards = _examples(analyst, cases, habits[len(spanning) :] or spanning) if lost else []
    rest = "; ".join(f"{habit.name} ({share(habit.share)})" for habit in unclear)
    report: Report = [
        f"{extent(cases)}, on average:",
        _verdict(analyst, player, score, score + overall.mean),
        *([_MAY_BE_LUCK] if (habits or unclear) and not overall.sign and overall.low is not None else []),
        Heading("Habits" if lost else f"How it differs from {analyst.reference}"),
        _habit_grid(habits) if habits else f"None clearly loses against {analyst.reference}.",
        *([_FIRST_ROW_SPANS] if spanning else []),
        *([f"With no clear loss, it also {rest}."] if rest else []),
        *headed("The costliest example of each", cards),
        Heading("Where the loss is" if lost else "Where the difference is"),
        _loss_grid([""], [([title], loss) for title, loss in parts.items()]),
        *headed("The worst matches", [_match_grid(analyst, worst)]),
    ]
    return Findings(data, report)


def _by_turn(cases: Cases) -> list[float]:
    totals: dict[int, float] = defaultdict(float)
    for case in cases:
        for choice in case.study.choices:
            totals[choice.turn] += choice.known_loss
    return [totals[turn] / len(cases) for turn in range(max(totals, default=-1) + 1)]


def _stretches(analyst: Analyst[Losses], cases: Cases, turns: int) -> dict[str, Estimate]:
    length, stretches = max(1, math.ceil(turns / STRETCHES)), {}
    for first in range(0, turns, length):
        stretch = range(first, min(turns, first + length))
        last = f" to {stretch[-1] + analyst.game.first_turn}" if len(stretch) > 1 else ""
        stretches[f"in {analyst.when(first)}{last}"] = loss_of(cases, _within(stretch))
    return stretches


def _within(turns: range) -> Callable[[Choice], bool]:
    return lambda choice: choice.turn in turns


def _examples(analyst: Analyst[Losses], cases: Cases, habits: Sequence[Habit]) -> list[Card]:
    """The costliest decision that shows each of those habits."""
    case_of = {id(choice): case for case in cases for choice in case.study.choices}
    cards = []
    for habit in habits:
        choice = max(habit.choices, key=lambda each: each.known_loss)
        link = case_of[id(choice)].link(choice.turn).prefixed(analyst.when(choice.turn).capitalize())
        if choice.known_loss > NEGLIGIBLE:
            cards.append(card_of(analyst, choice, link, habit.name))
    return cards


def _loss_grid(headings: list[str], rows: Sequence[tuple[list[Any], Estimate]]) -> Grid:
    headings = [*headings, "loss a match", "95% interval"]
    cells = [[*names, figure(loss.mean), interval(loss.low, loss.high)] for names, loss in rows]
    return Grid(headings, cells, headings[1:])


def _habit_grid(habits: Sequence[Habit]) -> Grid:
    rows = [([each.name, share(each.share)], each.loss) for each in habits if each.loss]
    return _loss_grid(["it", "decisions"], rows)


def _match_grid(analyst: Analyst[Losses], cases: Cases) -> Grid:
    headings = ["match", "score", f"with {analyst.reference}", "loss", "folder"]
    rows = [
        [
            case.link(),
            *map(figure, (case.study.score, case.study.score + case.study.total, case.study.total)),
            case.seat.match,
        ]
        for case in cases
    ]
    return Grid(headings, rows, headings[1:4])
