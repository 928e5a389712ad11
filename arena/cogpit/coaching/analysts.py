"""Finds a game's analyst."""

from collections.abc import Mapping, Sequence
from importlib.metadata import entry_points
from typing import Any

from cogpit.coaching.analyst import Analyst, Case, Findings
from cogpit.coaching.losses import LossAnalyst
from cogpit.matches.fitness import TOO_CHAOTIC, reference_of, require_fit
from cogpit.matches.specs import scripted
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game
from cogpit_referee.replays import Replay


def analyst_of(
    game_name: str, settings: Mapping[str, object], against: str | None = None, rank_by: str = "own"
) -> Analyst[Any]:
    """Without one of its own, a game is explained in the words of its prompts and actions.

    `settings` are those of the whole run, so that all its matches have one reference.
    """
    game = find_game(game_name)
    own: list[type[Analyst[Any]]] = [
        entry.load() for entry in entry_points(group="cogpit.analysts", name=game.name)
    ]
    if game.explained_against is None:
        if against:
            raise Mistake(f"{game.name} {TOO_CHAOTIC}, so it takes no --against")
        return (own[0] if own else _NoAnalyst)(game, "", rank_by)
    terms = game.settings_type.parse(settings)
    name = against or reference_of(game, terms) or ""
    reference = scripted(game, name.removeprefix("scripted:"))
    require_fit([reference], game, terms)
    return (own[0] if own else LossAnalyst)(game, reference.value, rank_by)


class _NoAnalyst(Analyst[float]):
    """For a chaotic game that has nothing else to offer. Its study is the score."""

    def study(self, replay: Replay, slot: int) -> float:
        return self.score_in(replay.scores, slot)

    def of_match(self, study: float, player: str) -> Findings:
        data: dict[str, Any] = {"score": study, "reference_score": None, "decisions": []}
        return Findings(data, [f"{self.game.name} {TOO_CHAOTIC}."])

    def of_many(self, cases: Sequence[Case[float]], player: str) -> Findings:
        return Findings({}, [f"{self.game.name} {TOO_CHAOTIC}."])
