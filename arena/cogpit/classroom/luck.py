"""Works out how much of a change between two rounds of a class could come from the rounds themselves."""

from cogpit.classroom.outcome import Outcome
from cogpit.match.simulate import fit_baselines
from cogpit.reports.lessons import Reference, whole_team


def relative_to(result: float, benchmark: float, *, as_ratio: bool) -> float:
    return result / benchmark if as_ratio else result - benchmark


def without_learning(first: Outcome, later: Outcome, before: float, *, as_ratio: bool) -> tuple[float, float]:
    """Returns the least and the most that a team's relative result `before` could become if its play did not change.

    Teams of programs, which learn nothing, play both rounds. The team's result is moved as each of theirs moves.
    """
    ends = [before]
    for team in _teams_of_programs(first, later):
        then, now = (
            relative_to(
                outcome.measure(team, outcome.settings).result, outcome.benchmark.result, as_ratio=as_ratio
            )
            for outcome in (first, later)
        )
        # A cost grows in proportion. A profit may be near zero, where a proportion means nothing.
        is_a_cost = as_ratio and first.lesson.lowest_wins and then > 0
        ends.append(before * now / then if is_a_cost else before + now - then)
    return min(ends), max(ends)


def _teams_of_programs(first: Outcome, later: Outcome) -> list[Reference]:
    """Returns a team of each baseline that can play both rounds, and each team of a reference that has several."""
    names, later_names = (fit_baselines(type(each.game), each.game.settings) for each in (first, later))
    groups = [reference for reference in first.lesson.references(first.game) if reference.teams[1:]]
    return [
        *(whole_team(first.game, name, "") for name in names if name in later_names),
        *(group._replace(teams=[team]) for group in groups for team in group.teams),
    ]
