"""A later round's last slides, which set it beside the first. Each is measured against a program on its own luck."""

from collections.abc import Sequence
from math import isclose
from statistics import fmean

from cogpit.classroom.outcome import Outcome, peak_of
from cogpit.classroom.rounds import as_typed, has_settings
from cogpit.classroom.slides import Json, Slide, against, against_title, chart_of, mean_charts
from cogpit.formatting import Grid, Report, coarse, coarse_figures, counted, share

# What new rules are worth is told only if it is more than this part of a result.
NO_DIFFERENCE = 0.03
# The same for a change in the part of the decisions that people made.
SAME_ATTENDANCE = 0.1


def change_slides(whole_first: Outcome, whole_later: Outcome) -> list[Slide]:
    """Both rounds are taken over the same number of turns."""
    turns = min(whole_first.turns, whole_later.turns)
    outcomes = [
        each if each.turns == turns else Outcome(each.stored, turns) for each in (whole_first, whole_later)
    ]
    first, later = outcomes
    standards = [first.standard.result, _standard_under_rules_of(first, later)]
    caveats = _on_attendance(first, later)
    if whole_first.turns != whole_later.turns:
        caveats.append(
            f"The rounds differ in length, so this is over the first {counted(turns, first.game.turn_name)} of each."
        )
    title, charts = _charts(outcomes)
    lead: Report = [
        " ".join([_verdict(first, later, standards[1]), *caveats]),
        _side_by_side(outcomes, standards),
    ]
    notes = [_on_the_measure(first)]
    return [
        Slide("words", "What changed, team by team", [*caveats, _by_team(outcomes, standards)], notes),
        Slide(
            "charts",
            "What changed",
            lead,
            [f"Charts: {title.lower()}, as the class's mean. {notes[0]}"],
            {"charts": charts},
        ),
    ]


def _changed_settings(first: Outcome, later: Outcome) -> list[str]:
    return [key for key, value in later.settings.items() if first.settings.get(key, value) != value]


def _standard_under_rules_of(first: Outcome, later: Outcome) -> float:
    """What the standard does on the later round's luck, had no rule changed."""
    luck = {*first.lesson.drawn, *first.lesson.scenario}
    restored = {key: first.settings[key] for key in _changed_settings(first, later) if key not in luck}
    if not restored:
        return later.standard.result
    return later.measure(later.lesson.references(later.game)[0], later.settings | restored).result


def _varied_by_luck(outcome: Outcome) -> set[str]:
    """The settings that any round after that one has anew, whatever the teacher chooses."""
    anew = outcome.lesson.anew(outcome.game, outcome.game.seed)
    return {key for key, value in anew.items() if value != outcome.settings[key]}


def _what_changed(first: Outcome, later: Outcome) -> list[str]:
    lesson = first.lesson
    unnamed = {*lesson.technical, *lesson.drawn, *(_varied_by_luck(first) & _varied_by_luck(later))}
    changed, names = [key for key in _changed_settings(first, later) if key not in unnamed], []
    for change in lesson.changes(first.game):
        if set(change.settings) & set(changed) and has_settings(later.game, change):
            names.append(change.name.lower())
            changed = [key for key in changed if key not in change.settings]
    names += [
        f"{key.replace('_', ' ')} {as_typed(later.settings[key])} in place of {as_typed(first.settings[key])}"
        for key in changed
    ]
    if (before := first.stored.terms) and (after := later.stored.terms):
        for key, thing in lesson.hideable.items():
            if (key in before.hidden) != (key in after.hidden):
                names.append(f"{thing} {'hidden' if key in after.hidden else 'shown'}")
    return [*names, "new roles"] if _have_roles_moved(first, later) else names


def _have_roles_moved(first: Outcome, later: Outcome) -> bool:
    """For most of the students who played both rounds."""

    def roles_in(outcome: Outcome) -> dict[int, str]:
        teams = outcome.stored.terms.teams if outcome.stored.terms else []
        seats = (seat for places in teams for seat in zip(places, outcome.game.roles, strict=True))
        return {place.student: role for place, role in seats if place.student is not None}

    before, after = roles_in(first), roles_in(later)
    moved = [before[student] != after[student] for student in before.keys() & after.keys()]
    # A role that several seats have is kept by most of them, even when all move on.
    enough = 0.5 if len(set(first.game.roles)) == len(first.game.roles) else 0
    return bool(moved) and fmean(moved) > enough


def _verdict(first: Outcome, later: Outcome, standard: float) -> str:
    lesson, name = first.lesson, first.standard.name
    riddle, its_riddle = (lesson.riddle(each.ranked[0].run.game) for each in (first, later))
    luck = f"{'the same' if riddle and riddle == its_riddle else 'new'} {lesson.luck}"
    changes = ", ".join(_what_changed(first, later)) or "the same rules"
    before, after = (
        against(first.middle_result, first.standard.result),
        against(later.middle_result, standard),
    )
    verdict = (
        f"Against round {first.stored.number}, it had {changes}, and {luck}. "
        f"The middle team went from {before:.1f} to {after:.1f} {against_title(first.standard)}."
    )
    if isclose(standard, later.standard.result, rel_tol=NO_DIFFERENCE):
        return verdict
    return f"{verdict} The new rules alone take {name} from {coarse(standard)} to {coarse(later.standard.result)}."


def _on_attendance(first: Outcome, later: Outcome) -> list[str]:
    before, after = (
        fmean(entry.team.share_of_people(each.turns) for entry in each.ranked) for each in (first, later)
    )
    if abs(after - before) <= SAME_ATTENDANCE:
        return []
    return [
        f"People made {share(before)} of the decisions then, and {share(after)} now. Programs made the rest."
    ]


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
        "the middle team": [outcome.middle_result for outcome in outcomes],
        **{name: [each.get(name) for each in results] for name in names},
    }
    if list(standards) != [outcome.standard.result for outcome in outcomes]:
        columns[f"{first.standard.name}, under the first rules"] = standards
    rounds = [f"round {outcome.stored.number}" for outcome in outcomes]
    rows = list(zip(rounds, *map(coarse_figures, columns.values()), strict=True))
    return Grid([first.lesson.measure, *columns], rows, right=list(columns))


def _charts(outcomes: Sequence[Outcome]) -> tuple[str, list[Json]]:
    """The title of the class's first mean chart, and that chart of each round, on one scale."""
    titles, lines = zip(*(next(iter(mean_charts(outcome).items())) for outcome in outcomes), strict=True)
    top = max(1, *map(peak_of, lines))
    return titles[0], [
        chart_of(f"Round {each.stored.number}", own, top=top)
        for each, own in zip(outcomes, lines, strict=True)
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
