"""Writes the reports on how a player differs from the reference baseline and what that loses, in one match or many."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from cogpit.coaching.analyst import (
    LISTED,
    Analyst,
    Findings,
    MatchId,
    SeatAnalysis,
    extent,
    grouped,
    per_match,
)
from cogpit.coaching.choices import NEGLIGIBLE, Choice, Losses
from cogpit.formatting import Card, Grid, Heading, Link, Precision, Report, headed, listed, share
from cogpit.reports.league import titled
from cogpit.stats.conduct import CAUSES
from cogpit.stats.intervals import Estimate
from cogpit_referee.game import Action
from cogpit_referee.replies import in_quotes

# A difference that does not clearly lose is named only if it is in this share of decisions.
HABITUAL = 0.05
# The habit of falling back is listed however seldom it happens.
FALLS_BACK = "falls back"

SeatAnalyses = Sequence[SeatAnalysis[Losses]]

# For each text field of an action, the verb with which a card introduces its text.
FREE_TEXT = {"say": "said", "report": "reported", "directive": "directed", "notes": "noted"}

# The turns of a long match are grouped into at most this many ranges.
STRETCHES = 9
_MAY_BE_LUCK = "That difference may be luck, because its 95% interval includes zero."
_FIRST_ROW_SPANS = (
    "The first row is a likely cause of the habits below it, and counts the same decisions. "
    "Those habits may have other causes too."
)


class Habit(NamedTuple):
    """A recurring way in which a player differs from the reference baseline, with how often and at what loss."""

    name: str
    choices: Sequence[Choice]
    # The share of all the player's decisions that show it.
    share: float
    # The score that it loses per match, or None if the losses could not be simulated.
    loss: Estimate | None

    @property
    def sign(self) -> int:
        """Returns 1 if the habit costs score, -1 if it gains, or 0 if the loss is unknown or may be zero."""
        if self.loss is None or abs(self.loss.mean) <= NEGLIGIBLE:
            return 0
        return int(math.copysign(1, self.loss.mean)) if self.loss.low is None else self.loss.sign

    @property
    def title(self) -> str:
        return "gives no usable answer, so a baseline decides" if self.name == FALLS_BACK else self.name

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "share": self.share, "loss": self.loss and self.loss._asdict()}


def loss_of(analyses: SeatAnalyses, counts: Callable[[Choice], bool] = lambda choice: True) -> Estimate:
    """Returns the mean score lost per match by the choices for which `counts` is true, with its interval."""
    return per_match(
        analyses,
        lambda analysis: math.fsum(choice.known_loss for choice in filter(counts, analysis.study.choices)),
    )


def habits_in(analyses: SeatAnalyses, by_habit: Mapping[str, Sequence[Choice]]) -> list[Habit]:
    """Returns the habits that clearly cost score, are in 5% of decisions or more, or are the habit of falling back.

    The costliest come first, or the commonest if the losses are unknown.
    """
    decisions = sum(len(analysis.study.choices) for analysis in analyses)
    has_losses = all(analysis.study.reference_score is not None for analysis in analyses)

    def measured(name: str, choices: Sequence[Choice]) -> Habit:
        among = set(map(id, choices))
        loss = loss_of(analyses, lambda choice: id(choice) in among) if has_losses else None
        return Habit(name, choices, len(choices) / decisions, loss)

    found = [measured(name, choices) for name, choices in by_habit.items() if choices]
    habits = [
        habit for habit in found if habit.share >= HABITUAL or habit.sign > 0 or habit.name == FALLS_BACK
    ]
    return sorted(habits, key=lambda habit: (-(habit.loss.mean if habit.loss else habit.share), habit.name))


def card_of(analyst: Analyst[Losses], choice: Choice, link: Link, habit: str = "") -> Card:
    def in_words(action: Action | None) -> str:
        return analyst.deed(action) if action else "nothing"

    action, instead = choice.both
    lines = [("saw", choice.saw), ("did", in_words(choice.action))]
    if choice.fallback:
        why = CAUSES.get(choice.fallback, "the player gave no usable answer")
        lines[-1] = ("fallback", f"{in_words(choice.action)}, because {why} ({choice.fallback})")
    lines += [(verb, in_quotes(action[key])) for key, verb in FREE_TEXT.items() if action.get(key)]
    said = "".join(f", and said {in_quotes(instead[key])}" for key in FREE_TEXT if instead.get(key))
    lines.append((f"{analyst.reference}'s choice", in_words(choice.reference_action) + said))
    if habit:
        lines.append(("habit", habit))
    if choice.loss is None:
        return Card(link, f"differs from {analyst.reference}", lines, costly=False)
    lost = choice.loss > 0
    return Card(link, f"{'lost' if lost else 'gained'} {analyst.precision.size(choice.loss)}", lines, lost)


def of_match(analyst: Analyst[Losses], losses: Losses, player: str) -> Findings:
    lost = losses.total > NEGLIGIBLE
    # A player that beats the baseline is shown the decisions that gained most.
    sign = 1 if lost else -1
    notable = [choice for choice in losses.choices if sign * choice.known_loss > NEGLIGIBLE]
    cards = [
        card_of(analyst, choice, Link(analyst.when(choice.turn).capitalize(), turn=choice.turn))
        for choice in heapq.nlargest(LISTED, notable, key=lambda choice: sign * choice.known_loss)
    ]
    heading = (
        "The costliest decisions" if lost else f"The decisions that gained most over {analyst.reference}"
    )
    verdict = _verdict(analyst, player, losses.score, losses.total, analyst.precision.single)
    return Findings(losses.to_dict(analyst.reference), [*verdict, *headed(heading, cards)])


def _verdict(
    analyst: Analyst[Losses], player: str, score: float, loss: float, written: Callable[[float], str]
) -> list[str]:
    """Returns a line that sets the score beside the baseline's, and if they differ a line on what a loss means."""
    reference = analyst.reference
    opening = (
        f"{analyst.scorer(player)} scored {written(score)}. "
        f"With the baseline {reference} in that seat, the score would be {written(score + loss)}"
    )
    if abs(loss) <= NEGLIGIBLE:
        return [f"{opening}, which is the same."]
    gap = written(abs(loss)) if float(written(loss)) else analyst.precision.size(loss)
    if loss > 0:
        return [
            f"{opening}, so the loss is {gap}.",
            f"A decision's loss is how much more {reference}'s choice would have scored than the player's. "
            f"In both cases, {reference} makes all the later decisions.",
        ]
    return [
        f"{opening}, so the player beats {reference} by {gap}.",
        f"Any gains and losses below are measured against {reference}, which is the weaker player here. "
        "They show how the two players differ, and not what to change.",
    ]


def of_many(
    analyst: Analyst[Losses],
    analyses: SeatAnalyses,
    cause: tuple[str, Sequence[Choice]],
    by_habit: Mapping[str, Sequence[Choice]],
    player: str,
) -> Findings:
    """Reports what a player lost against a baseline. `cause` has the name and choices of an underlying flaw."""
    overall = loss_of(analyses)
    lost = overall.mean > NEGLIGIBLE
    by_role = {
        role: loss_of(some) for role, some in grouped(analyses, lambda analysis: analysis.seat.role).items()
    }
    by_role = {role: by_role[role] for role in analyst.game.role_names if role in by_role}
    by_partner = {
        name: loss_of(some) for name, some in grouped(analyses, lambda analysis: analysis.partner).items()
    }
    by_turn, causes = _by_turn(analyses), habits_in(analyses, dict([cause]))
    # A player that beats the baseline is also shown the habits that gain.
    habits, unclear = list[Habit](), list[Habit]()
    for habit in causes + habits_in(analyses, by_habit):
        is_clear = habit.sign > 0 or (habit.sign < 0 and not lost) or habit.name == FALLS_BACK
        (habits if is_clear else unclear).append(habit)
    behind = [analysis for analysis in analyses if analysis.study.total > NEGLIGIBLE]
    worst = heapq.nlargest(LISTED, behind, key=lambda analysis: analysis.study.total)
    data = {
        "reference": analyst.reference,
        "score": (score := per_match(analyses, lambda analysis: analysis.study.score).mean),
        "reference_score": score + overall.mean,
        "loss": overall._asdict(),
        "by_role": {role: loss._asdict() for role, loss in by_role.items()},
        "by_partner": {name: loss._asdict() for name, loss in by_partner.items()},
        "by_turn": by_turn,
        "habits": [habit.to_dict() for habit in habits],
        "other_habits": [habit.to_dict() for habit in unclear],
        "worst_matches": [analysis.names | {"loss": analysis.study.total} for analysis in worst],
    }
    parts = titled(overall, by_role, by_partner) | _stretches(analyst, analyses, len(by_turn))
    spanning = [habit for habit in habits[:1] if habit.name == cause[0]]
    cards = _examples(analyst, analyses, habits[len(spanning) :] or spanning) if lost else []
    rest = [f"- {habit.name} ({share(habit.share)} of decisions)" for habit in unclear]
    precision = analyst.precision
    verdict, *meaning = _verdict(analyst, player, score, overall.mean, precision.mean)
    report: Report = [
        f"{extent(analyses)}, on average:",
        verdict,
        *([_MAY_BE_LUCK] if (habits or unclear) and not overall.sign and overall.low is not None else []),
        *meaning,
        Heading("Habits" if lost else f"How the player differs from {analyst.reference}"),
        _habit_grid(habits, precision)
        if habits
        else f"No habit clearly lowers the score, compared with {analyst.reference}.",
        *([_FIRST_ROW_SPANS] if spanning else []),
        *(["There is no clear sign that these habits lower the score:", *rest] if rest else []),
        *headed("The costliest example of each habit", cards),
        Heading("Where the loss is" if lost else "Where the difference is"),
        _loss_grid(["where"], [([title], loss) for title, loss in parts.items()], precision),
        *headed("The worst matches", [_match_grid(analyst, worst)]),
    ]
    return Findings(data, report)


def _by_turn(analyses: SeatAnalyses) -> list[float]:
    totals: dict[int, float] = defaultdict(float)
    for analysis in analyses:
        for choice in analysis.study.choices:
            totals[choice.turn] += choice.known_loss
    return [totals[turn] / len(analyses) for turn in range(max(totals, default=-1) + 1)]


def _stretches(analyst: Analyst[Losses], analyses: SeatAnalyses, turns: int) -> dict[str, Estimate]:
    length, stretches = max(1, math.ceil(turns / STRETCHES)), {}
    for first in range(0, turns, length):
        stretch = range(first, min(turns, first + length))
        last = f" to {stretch[-1] + analyst.game.first_turn}" if len(stretch) > 1 else ""
        stretches[f"in {analyst.when(first)}{last}"] = loss_of(analyses, _within(stretch))
    return stretches


def _within(turns: range) -> Callable[[Choice], bool]:
    return lambda choice: choice.turn in turns


def _examples(analyst: Analyst[Losses], analyses: SeatAnalyses, habits: Sequence[Habit]) -> list[Card]:
    """Returns a card with the costliest decision of each habit, if that decision lost anything."""
    analysis_of = {id(choice): analysis for analysis in analyses for choice in analysis.study.choices}
    cards = []
    for habit in habits:
        choice = max(habit.choices, key=lambda example: example.known_loss)
        link = analysis_of[id(choice)].link(choice.turn).prefixed(analyst.when(choice.turn).capitalize())
        if choice.known_loss > NEGLIGIBLE:
            cards.append(card_of(analyst, choice, link, habit.title))
    return cards


def _loss_grid(headings: list[str], rows: Sequence[tuple[list[Any], Estimate]], precision: Precision) -> Grid:
    headings = [*headings, "loss per match", "95% interval"]
    cells = [
        [*names, precision.mean(loss.mean), precision.interval(loss.low, loss.high)] for names, loss in rows
    ]
    return Grid(headings, cells, headings[1:])


def _habit_grid(habits: Sequence[Habit], precision: Precision) -> Grid:
    rows = [([habit.title, share(habit.share)], habit.loss) for habit in habits if habit.loss]
    return _loss_grid(["habit", "share of decisions"], rows, precision)


def _match_grid(analyst: Analyst[Losses], analyses: SeatAnalyses) -> Grid:
    headings = ["match", "score", f"{analyst.reference} would score", "loss", "folder"]
    rows = []
    for analysis in analyses:
        score, loss = analysis.study.score, analysis.study.total
        rows.append(
            [
                analysis.link(),
                *map(analyst.precision.single, (score, score + loss, loss)),
                MatchId(analysis.seat.match),
            ]
        )
    return Grid(headings, rows, headings[1:4])


def differences_in_match(analyst: Analyst[Losses], study: Losses, player: str) -> Findings:
    differing = [choice for choice in study.choices if choice.differs]
    cards = [
        card_of(analyst, choice, Link(analyst.when(choice.turn).capitalize(), turn=choice.turn))
        for choice in differing[:: max(1, len(differing) // LISTED)][:LISTED]
    ]
    others = [f"{name} in slot {slot}" for slot, name in study.repeating.items()]
    heading = f"{len(differing)} of {len(study.choices)} decisions differ from {analyst.reference}'s, such as"
    report = [
        _no_losses_note(analyst, player, analyst.precision.single(study.score), others),
        *headed(heading, cards),
    ]
    return Findings(study.to_dict(analyst.reference), report)


def differences_in_many(
    analyst: Analyst[Losses],
    analyses: SeatAnalyses,
    cause: tuple[str, Sequence[Choice]],
    by_habit: Mapping[str, Sequence[Choice]],
    player: str,
) -> Findings:
    habits = habits_in(analyses, dict([cause])) + habits_in(analyses, by_habit)
    score = per_match(analyses, lambda analysis: analysis.study.score).mean
    data: dict[str, Any] = {
        "reference": analyst.reference,
        "score": score,
        **dict.fromkeys(("reference_score", "loss", "by_role", "by_partner", "by_turn", "worst_matches")),
        "habits": [habit.to_dict() for habit in habits],
        "other_habits": [],
    }
    others = sorted({name for analysis in analyses for name in analysis.study.repeating.values()})
    headings = ["habit", "share of decisions"]
    grid = Grid(headings, [[habit.title, share(habit.share)] for habit in habits], headings[1:])
    report = [
        f"{extent(analyses)}, on average:",
        _no_losses_note(analyst, player, analyst.precision.mean(score), others),
        *headed(f"How the player differs from {analyst.reference}, the commonest first", [grid]),
    ]
    return Findings(data, report)


def _no_losses_note(analyst: Analyst[Losses], player: str, score: str, others: Sequence[str]) -> str:
    return (
        f"{analyst.scorer(player)} scored {score}. No loss is given, because Cogpit cannot work out what "
        f"{analyst.reference} would have scored in that seat. The other seats might have reacted to its play, "
        f"and Cogpit can simulate only baselines. It cannot simulate {listed(others)}."
    )
