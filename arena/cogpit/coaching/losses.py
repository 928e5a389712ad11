"""Explains a seat by what each of its decisions lost against a reference baseline.

Let V(t) be the seat's final score if the reference takes over from decision t. The loss of decision t is
V(t) - V(t+1), so the losses add up to the reference's score minus the seat's.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib.metadata import entry_points
from typing import Any

from cogpit.coaching import loss_reports
from cogpit.coaching.analyst import TALK, Analyst, Blunder, Findings, SeatAnalysis
from cogpit.coaching.choices import NEGLIGIBLE, Choice, Losses, Takeover
from cogpit.coaching.loss_reports import FALLS_BACK
from cogpit.match.simulate import TOO_CHAOTIC, reference_of, require_fit
from cogpit.players.specs import scripted
from cogpit_referee.game import Action
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game
from cogpit_referee.replay.reading import Replay

# The most characters of a prompt that are quoted to show what the seat saw.
SEEN_CAP = 400


class LossAnalyst(Analyst[Losses]):
    """An analyst for any game, which measures each decision against a baseline. A subclass can name a game's habits."""

    def study(self, replay: Replay, slot: int) -> Losses:
        takeover = Takeover(replay, slot, self.reference)
        score = self.score_in(replay.scores, slot)
        choices, afterwards = [], score
        for step, made, view, instead, scores in reversed(list(takeover.decision_points())):
            value = afterwards if scores is None else self.score_in(scores, slot)
            _, action, cause = made
            choice = Choice(
                turn=step.turn,
                kind=step.kind.name,
                action=action,
                reference_action=instead,
                loss=value - afterwards,
                fallback=cause and str(cause),
                saw=self.situation(view),
                figures=self.figures(view),
            )
            choices.append(choice)
            afterwards = value
        repeating = {other: replay.header["seats"][other]["name"] for other in takeover.repeating}
        if takeover.is_exact:
            return Losses(score, afterwards, choices[::-1], repeating)
        return Losses(score, None, [choice._replace(loss=None) for choice in reversed(choices)], repeating)

    def of_match(self, study: Losses, player: str) -> Findings:
        if study.reference_score is None:
            return loss_reports.differences_in_match(self, study, player)
        return loss_reports.of_match(self, study, player)

    def of_many(self, analyses: Sequence[SeatAnalysis[Losses]], player: str) -> Findings:
        choices = [choice for analysis in analyses for choice in analysis.study.choices]
        # A fallback is not the player's own, so it is no sign of any other habit.
        own = [choice for choice in choices if not choice.fallback and all(choice.both)]
        by_habit = defaultdict(list, {FALLS_BACK: [choice for choice in choices if choice.fallback]})
        for choice, habit in zip(own, self.habits(own), strict=True):
            by_habit[habit].append(choice)
        by_habit.pop("", None)
        if any(analysis.study.reference_score is None for analysis in analyses):
            return loss_reports.differences_in_many(self, analyses, self.cause(own), by_habit, player)
        return loss_reports.of_many(self, analyses, self.cause(own), by_habit, player)

    def blunders(self, study: Losses) -> list[Blunder]:
        costly = (
            choice for choice in study.choices if (choice.loss or 0) > NEGLIGIBLE and not choice.fallback
        )
        return [
            Blunder(choice.turn, choice.known_loss, self.deed(choice.both[0]), expect)
            for choice in costly
            if (expect := _nearer_to_the_reference(*choice.both))
        ]

    def situation(self, view: Any) -> str:
        """Returns what the seat saw, in a sentence or two. By default it is the end of the seat's prompt."""
        text = " ".join(self.game.prompt_text(view).split())
        return text if len(text) <= SEEN_CAP else f"…{text[-SEEN_CAP:]}"

    def figures(self, view: Any) -> dict[str, float]:
        """Returns the numbers from a view that `habits` needs. They are kept in `Choice.figures`."""
        return {}

    def habits(self, choices: Sequence[Choice]) -> list[str]:
        """Returns the name of the habit that each choice shows, or "" where the reference baseline does the same."""
        return [self.first_difference(*choice.both) for choice in choices]

    def cause(self, choices: Sequence[Choice]) -> tuple[str, list[Choice]]:
        """Returns a flaw that may underlie several habits, and the choices that show it. By default there is none."""
        return "", []

    def first_difference(self, action: Action, instead: Action) -> str:
        for key in sorted(action.keys() - {"notes"}, key=lambda key: (key in TALK, key)):
            own, other = action[key], instead.get(key)
            if own != other:
                how = "another"
                if isinstance(own, int | float) and isinstance(other, int | float):
                    how = "a higher" if own > other else "a lower"
                return f'gives {how} "{key}" than {self.reference}'
        return ""


def _nearer_to_the_reference(action: Action, instead: Action) -> dict[str, dict[str, Any]]:
    """Returns the expectation that each number is at least halfway to the reference's, and each choice is its own."""
    expect: dict[str, dict[str, Any]] = {}
    for field, wanted in instead.items():
        given = action.get(field)
        if isinstance(given, int) and isinstance(wanted, int) and given != wanted:
            halfway = (given + wanted) / 2
            expect[field] = (
                {"at_most": math.floor(halfway)} if given > wanted else {"at_least": math.ceil(halfway)}
            )
        elif isinstance(wanted, str) and field not in loss_reports.FREE_TEXT and given != wanted:
            expect[field] = {"is": wanted}
    return expect


def analyst_of(
    game_name: str, settings: Mapping[str, object], against: str | None = None, rank_by: str | None = None
) -> Analyst[Any]:
    """Returns the analyst that is registered for the game, or else a general one.

    `against` names the baseline to measure players against. By default the game and `settings` decide that.
    `rank_by` says whose score the losses are in. By default that is the goal that the seats were told to play for.
    It raises a Mistake if that baseline is unknown or unfit, or if the game allows none.
    """
    game = find_game(game_name)
    rank_by = rank_by or game.settings_type.goal_in(settings)
    own: list[type[Analyst[Any]]] = [
        entry.load() for entry in entry_points(group="cogpit.analysts", name=game.name)
    ]
    if game.explained_against is None:
        if against:
            raise Mistake(f"{game.name} {TOO_CHAOTIC}, so --against cannot be used")
        return (own[0] if own else _NoAnalyst)(game, "", rank_by)
    terms = game.settings_type.parse(settings)
    name = against or reference_of(game, terms) or ""
    reference = scripted(game, name.removeprefix("scripted:"))
    require_fit([reference], game, terms)
    return (own[0] if own else LossAnalyst)(game, reference.value, rank_by)


class _NoAnalyst(Analyst[float]):
    """The default analyst for a game too chaotic to compare with a baseline. Its report says only that."""

    def study(self, replay: Replay, slot: int) -> float:
        return self.score_in(replay.scores, slot)

    def of_match(self, study: float, player: str) -> Findings:
        data: dict[str, Any] = {"score": study, "reference_score": None, "decisions": []}
        return Findings(data, [f"{self.game.name} {TOO_CHAOTIC}."])

    def of_many(self, analyses: Sequence[SeatAnalysis[float]], player: str) -> Findings:
        return Findings({}, [f"{self.game.name} {TOO_CHAOTIC}."])
