"""The last slides: a later round beside the first. Each is set against a program on its own luck."""

import math
from collections.abc import Sequence

from cogpit.classroom.debrief.outcome import Outcome, peak_of
from cogpit.classroom.debrief.slides import Slide, against, against_title, chart_of, mean_charts
from cogpit.classroom.rounds import as_typed, has_settings
from cogpit.formatting import Grid, coarse, coarse_figures

# What new rules are worth is told only if it is more than this part of a result.
NO_DIFFERENCE = 0.03


def change_slides(outcomes: Sequence[Outcome]) -> list[Slide]:
    """For two rounds or more."""
    first = outcomes[0]
    standards = [_standard_under_rules_of(first, outcome) for outcome in outcomes]
    later = ", ".join(str(outcome.stored.number) for outcome in outcomes[1:])
    title = f"What changed in round{'s' if len(outcomes) > 2 else ''} {later}"
    lead = [_verdict(first, *each) for each in zip(outcomes[1:], standards[1:], strict=True)]
    content = {"charts": _charts(outcomes)}
    return [
        Slide("words", f"{title}, team by team", [_by_team(outcomes, standards)], [_on_the_measure(first)]),
        Slide(
            "charts", title, [*lead, _side_by_side(outcomes, standards)], [_on_the_measure(first)], content
        ),
    ]


def _changed_settings(first: Outcome, later: Outcome) -> list[str]:
    """The rules that differ. Whatever makes the round's luck is none of them."""
    luck = {*first.lesson.drawn, *first.lesson.scenario}
    return [
        key
        for key, value in later.settings.items()
        if key not in luck and first.settings.get(key, value) != value
    ]


def _standard_under_rules_of(first: Outcome, later: Outcome) -> float:
    """What the standard does on the later round's luck, had no rule changed. All rounds are measured against that."""
    restored = {key: first.settings[key] for key in _changed_settings(first, later)}
    if not restored:
        return later.standard.result
    return later.measure(later.lesson.references(later.game)[0], later.settings | restored).result


def _what_changed(first: Outcome, later: Outcome) -> list[str]:
    lesson, changed = first.lesson, _changed_settings(first, later)
    names = []
    for change in lesson.changes(first.game):
        if set(change.settings) & set(changed) and has_settings(later.game, change):
            names.append(change.name.lower())
            changed = [key for key in changed if key not in change.settings]
    names += [
        f"{key} from {as_typed(first.settings[key])} to {as_typed(later.settings[key])}"
        for key in changed
        if key not in lesson.technical
    ]
    if (before := first.stored.terms) and (after := later.stored.terms):
        for key, thing in lesson.hideable.items():
            if (key in before.hidden) != (key in after.hidden):
                names.append(f"{thing} {'hidden' if key in after.hidden else 'shown'}")
        if after.is_rotated:
            names.append("new roles")
    return names


def _verdict(first: Outcome, later: Outcome, standard: float) -> str:
    name, number = first.standard.name, later.stored.number
    changes = ", ".join(_what_changed(first, later)) or "the same rules"
    before, after = (
        against(first.middle_result, first.standard.result),
        against(later.middle_result, standard),
    )
    verdict = (
        f"Round {number} had {changes}, and new {first.lesson.luck}. "
        f"The middle team went from {before:.1f} to {after:.1f} {against_title(first.standard)}."
    )
    if math.isclose(standard, later.standard.result, rel_tol=NO_DIFFERENCE):
        return verdict
    return f"{verdict} The new rules alone take {name} from {coarse(standard)} to {coarse(later.standard.result)}."


def _on_the_measure(first: Outcome) -> str:
    return (
        f"Each round is set against what {first.standard.name} does on that round's own {first.lesson.luck}, "
        f"under the rules of round {first.stored.number}. So an easier round is not taken for better play."
    )


def _side_by_side(outcomes: Sequence[Outcome], standards: Sequence[float]) -> Grid:
    first = outcomes[0]
    names = dict.fromkeys(each.name for outcome in outcomes for each in outcome.yardsticks)
    results = [{each.name: each.result for each in outcome.yardsticks} for outcome in outcomes]
    columns: dict[str, Sequence[float | None]] = {
        f"{first.game.turn_name}s": [outcome.turns for outcome in outcomes],
        "the middle team": [outcome.middle_result for outcome in outcomes],
        **{name: [each.get(name) for each in results] for name in names},
    }
    if list(standards) != [outcome.standard.result for outcome in outcomes]:
        columns[f"{first.standard.name}, under the first rules"] = standards
    rounds = [f"round {outcome.stored.number}" for outcome in outcomes]
    rows = list(zip(rounds, *map(coarse_figures, columns.values()), strict=True))
    return Grid([first.lesson.measure, *columns], rows, right=list(columns))


def _charts(outcomes: Sequence[Outcome]) -> list[dict[str, object]]:
    """The class's first mean chart of each round, all on one scale."""
    firsts = [next(iter(mean_charts(outcome).items())) for outcome in outcomes]
    top = max(peak_of(lines) for _, lines in firsts)
    return [
        chart_of(f"Round {outcome.stored.number}: {title.lower()}, on average", lines, top=top)
        for outcome, (title, lines) in zip(outcomes, firsts, strict=True)
    ]


def _by_team(outcomes: Sequence[Outcome], standards: Sequence[float]) -> Grid:
    """The team that gained most comes first."""
    first = outcomes[0]
    names = {entry.team.number: entry.team.name for outcome in outcomes for entry in outcome.ranked}
    results = [{entry.team.number: entry.result for entry in outcome.ranked} for outcome in outcomes]
    ratios = [
        {team: against(result, standard) for team, result in each.items()}
        for each, standard in zip(results, standards, strict=True)
    ]

    def loss(team: int) -> float:
        if team not in ratios[0] or team not in ratios[-1]:
            return float("inf")
        return (ratios[-1][team] - ratios[0][team]) * (1 if first.lesson.lowest_wins else -1)

    teams, headings, columns = sorted(names, key=loss), [], []
    for outcome, result, ratio in zip(outcomes, results, ratios, strict=True):
        headings += [f"round {outcome.stored.number}", against_title(first.standard)]
        columns.append(coarse_figures([result.get(team) for team in teams]))
        columns.append([f"{ratio[team]:.1f}" if team in ratio else "" for team in teams])
    return Grid(["team", *headings], list(zip(map(names.get, teams), *columns, strict=True)), right=headings)
