"""Puts losses into words: those of one match, and the pattern in many."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from cogpit.coaching.analyst import LISTED, Analyst, Case, Findings, extent, grouped, per_match
from cogpit.coaching.choices import NEGLIGIBLE, Choice, Losses
from cogpit.formatting import Card, Grid, Heading, Link, Report, figure, headed, interval, share
from cogpit.ratings.statistics import Estimate
from cogpit.reports.comparison import titled
from cogpit_referee.game import Action
from cogpit_referee.replies import in_quotes

# The turns of a long match are shown in so many stretches at most.
STRETCHES = 9
# A difference from the reference is a habit if it is in this share of decisions, or if it clearly loses.
HABITUAL = 0.05
# This is listed however seldom it happens.
FALLS_BACK = "falls back"

Cases = Sequence[Case[Losses]]
_MAY_BE_LUCK = "That difference may be luck, since its interval holds zero."
_FIRST_ROW_SPANS = (
    "The first row spans the rows below it. They show how it plays out, and may have other causes too."
)


class Habit(NamedTuple):
    name: str
    # Of all the player's decisions.
    share: float
    # In a match.
    loss: Estimate


def of_match(analyst: Analyst[Losses], losses: Losses, player: str) -> Findings:
    data = {
        "score": losses.score,
        "reference": analyst.reference,
        "reference_score": losses.reference_score,
        "repeating": list(losses.repeating),
        "decisions": [choice.to_dict() for choice in losses.choices],
    }
    lost = losses.total > NEGLIGIBLE
    # A player that is ahead is shown the decisions that put it there.
    sign = 1 if lost else -1
    notable = [choice for choice in losses.choices if sign * choice.loss > NEGLIGIBLE]
    cards = [
        _card(analyst, choice, Link(analyst.when(choice.turn).capitalize(), turn=choice.turn), costly=lost)
        for choice in heapq.nlargest(LISTED, notable, key=lambda choice: sign * choice.loss)
    ]
    heading = "The costliest decisions" if lost else f"Where it gained most on {analyst.reference}"
    report: Report = [
        _verdict(analyst, player, losses.score, losses.reference_score),
        *_on_repeating([f"{name} in slot {slot}" for slot, name in losses.repeating.items()]),
        *headed(heading, cards),
    ]
    return Findings(data, report)


def _verdict(analyst: Analyst[Losses], player: str, score: float, reference_score: float) -> str:
    reference, gap = analyst.reference, reference_score - score
    who = f"The team of {player}" if analyst.rank_by == "team" else player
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


def _on_repeating(seats: Sequence[str]) -> list[str]:
    if not seats:
        return []
    return [
        "Only a baseline that reproduces all its actions can react to a change. "
        f"These repeat what they did: {', '.join(seats)}."
    ]


def _card(analyst: Analyst[Losses], choice: Choice, link: Link, *, costly: bool) -> Card:
    def in_words(action: Action | None) -> str:
        return analyst.deed(action) if action else "nothing"

    action, instead = choice.both
    lines = [("saw", choice.saw), ("did", in_words(choice.action))]
    if choice.fallback:
        lines[-1] = (f"fell back ({choice.fallback})", in_words(choice.action))
    lines += [(verb, in_quotes(action[key])) for key, verb in _WORDS.items() if action.get(key)]
    said = "".join(f", and said {in_quotes(instead[key])}" for key in _WORDS if instead.get(key))
    lines.append((analyst.reference, in_words(choice.reference_action) + said))
    return Card(link, f"{'lost' if costly else 'gained'} {figure(abs(choice.loss))}", lines, costly)


# By field of an action, how a card brings in its text.
_WORDS = {"say": "said", "report": "reported", "directive": "directed", "notes": "noted"}


def of_many(
    analyst: Analyst[Losses],
    cases: Cases,
    cause: tuple[str, Sequence[Choice]],
    showing: Mapping[str, Sequence[Choice]],
    player: str,
) -> Findings:
    """`showing` has, by habit, the choices that show it. The cause's choices are among those."""
    overall = _loss(cases)
    lost = overall.mean > NEGLIGIBLE
    by_role = {role: _loss(some) for role, some in grouped(cases, lambda case: case.seat.role).items()}
    by_role = {role: by_role[role] for role in analyst.game.role_names if role in by_role}
    by_partner = {name: _loss(some) for name, some in grouped(cases, lambda case: case.partner).items()}
    by_turn, causes = _by_turn(cases), _habits(cases, dict([cause]))
    habits = causes + _habits(cases, showing)
    behind = [case for case in cases if case.study.total > NEGLIGIBLE]
    worst = heapq.nlargest(LISTED, behind, key=lambda case: case.study.total)
    costliest = _costliest(behind)
    data = {
        "reference": analyst.reference,
        "score": (score := per_match(cases, lambda case: case.study.score).mean),
        "reference_score": score + overall.mean,
        "loss": overall._asdict(),
        "by_role": {role: loss._asdict() for role, loss in by_role.items()},
        "by_partner": {name: loss._asdict() for name, loss in by_partner.items()},
        "by_turn": by_turn,
        "habits": [{**habit._asdict(), "loss": habit.loss._asdict()} for habit in habits],
        "worst_matches": [case.names | {"loss": case.study.total} for case in worst],
    }
    parts = titled(overall, by_role, by_partner) | _stretches(analyst, cases, len(by_turn))
    cards = [
        _card(
            analyst,
            choice,
            case.link(choice.turn).prefixed(analyst.when(choice.turn).capitalize()),
            costly=True,
        )
        for case, choice in costliest
    ]
    report: Report = [
        f"{extent(cases)}, on average:",
        _verdict(analyst, player, score, score + overall.mean),
        *([_MAY_BE_LUCK] if habits and not overall.sign else []),
        *_on_repeating(sorted({name for case in cases for name in case.study.repeating.values()})),
        Heading("Habits" if lost else f"How it differs from {analyst.reference}"),
        _habit_grid(habits) if habits else f"None sets it apart from {analyst.reference}.",
        *([_FIRST_ROW_SPANS] if causes else []),
        *headed("The costliest decisions", cards if lost else []),
        Heading("Where the loss is" if lost else "Where the difference is"),
        _loss_grid([""], [([title], loss) for title, loss in parts.items()]),
        *headed("The worst matches", [_match_grid(analyst, worst)]),
    ]
    return Findings(data, report)


def _loss(cases: Cases, counts: Callable[[Choice], bool] = lambda choice: True) -> Estimate:
    return per_match(cases, lambda case: math.fsum(each.loss for each in case.study.choices if counts(each)))


def _by_turn(cases: Cases) -> list[float]:
    totals: dict[int, float] = defaultdict(float)
    for case in cases:
        for choice in case.study.choices:
            totals[choice.turn] += choice.loss
    return [totals[turn] / len(cases) for turn in range(max(totals, default=-1) + 1)]


def _stretches(analyst: Analyst[Losses], cases: Cases, turns: int) -> dict[str, Estimate]:
    length, stretches = max(1, math.ceil(turns / STRETCHES)), {}
    for first in range(0, turns, length):
        stretch = range(first, min(turns, first + length))
        last = f" to {stretch[-1] + analyst.game.first_turn}" * (len(stretch) > 1)
        stretches[f"in {analyst.when(first)}{last}"] = _loss(cases, _within(stretch))
    return stretches


def _within(turns: range) -> Callable[[Choice], bool]:
    return lambda choice: choice.turn in turns


def _habits(cases: Cases, showing: Mapping[str, Sequence[Choice]]) -> list[Habit]:
    """The costliest first."""
    decisions = sum(len(case.study.choices) for case in cases)

    def measured(name: str, choices: Sequence[Choice]) -> Habit:
        among = set(map(id, choices))
        return Habit(name, len(choices) / decisions, _loss(cases, lambda choice: id(choice) in among))

    found = [measured(name, choices) for name, choices in showing.items() if choices]
    habits = [
        each for each in found if each.share >= HABITUAL or each.loss.sign > 0 or each.name == FALLS_BACK
    ]
    return sorted(habits, key=lambda habit: (-habit.loss.mean, habit.name))


def _costliest(cases: Cases) -> list[tuple[Case[Losses], Choice]]:
    """One from a match at most, and one for a situation, so that neither can fill the list."""
    worst_of_each = [(case, max(case.study.choices, key=lambda choice: choice.loss)) for case in cases]
    by_situation = {pair[1].saw: pair for pair in sorted(worst_of_each, key=lambda pair: pair[1].loss)}
    return heapq.nlargest(LISTED, by_situation.values(), key=lambda pair: pair[1].loss)


def _loss_grid(headings: list[str], rows: Sequence[tuple[list[Any], Estimate]]) -> Grid:
    headings = [*headings, "loss a match", "95% interval"]
    cells = [[*names, figure(loss.mean), interval(loss.low, loss.high)] for names, loss in rows]
    return Grid(headings, cells, headings[1:])


def _habit_grid(habits: Sequence[Habit]) -> Grid:
    return _loss_grid(["it", "decisions"], [([each.name, share(each.share)], each.loss) for each in habits])


def _match_grid(analyst: Analyst[Losses], cases: Cases) -> Grid:
    headings = ["match", "score", f"with {analyst.reference}", "loss", "folder"]
    rows = [
        [
            case.link(),
            *map(figure, (case.study.score, case.study.reference_score, case.study.total)),
            case.seat.match,
        ]
        for case in cases
    ]
    return Grid(headings, rows, headings[1:4])
