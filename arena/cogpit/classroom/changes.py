"""Builds the slides that compare a later round of a class with its first round.

Each round is measured against a benchmark program on that round's own seed and rules, as on its own slides.
"""

from collections.abc import Sequence
from math import isclose
from statistics import fmean

from cogpit.classroom.luck import relative_to, without_learning
from cogpit.classroom.outcome import Outcome, peak_of
from cogpit.classroom.rounds import has_settings
from cogpit.classroom.slides import (
    Json,
    Slide,
    chart_of,
    mean_charts,
    on_the_teams,
    relative_as_text,
    relative_title,
)
from cogpit.formatting import Grid, Report, counted, setting_in_short, share

# The effect of new rules on the benchmark is mentioned only if it is more than this fraction of its result.
NO_DIFFERENCE = 0.03
# A change in the share of decisions that people made is mentioned only if it is larger than this.
SAME_ATTENDANCE = 0.1


def change_slides(whole_first: Outcome, whole_later: Outcome) -> list[Slide]:
    """Returns the slides that compare a later round with the first, over the number of turns that both played."""
    turns = min(whole_first.turns, whole_later.turns)
    outcomes = [
        outcome if outcome.turns == turns else Outcome(outcome.stored, turns)
        for outcome in (whole_first, whole_later)
    ]
    first, later = outcomes
    as_ratio = min(first.benchmark.result, later.benchmark.result) > 0
    caveats = [*_attendance_notes(first, later), *_on_other_students(first, later)]
    if whole_first.turns != whole_later.turns:
        compared = counted(turns, first.game.turn_name)
        caveats.append(f"The rounds differ in length, so this slide compares the first {compared} of each.")
    title, charts = _charts(outcomes)
    lead: Report = [" ".join([_verdict(first, later, as_ratio=as_ratio), *caveats]), _side_by_side(outcomes)]
    note = (
        f"Each round is compared with what the program {first.benchmark.name} gets with that round's "
        f"{first.lesson.luck} and rules."
    )
    teams = [f"Round {outcome.stored.number}: {on_the_teams(outcome)}" for outcome in outcomes]
    return [
        Slide(
            "words", "What changed, team by team", [*caveats, _by_team(outcomes, as_ratio=as_ratio)], [note]
        ),
        Slide(
            "charts",
            "What changed",
            lead,
            [
                " ".join(
                    [f"The charts show {title[0].lower()}{title[1:]}, averaged over the class.", note, *teams]
                )
            ],
            {"charts": charts},
        ),
    ]


def _changed_settings(first: Outcome, later: Outcome) -> list[str]:
    return [key for key, value in later.settings.items() if first.settings.get(key, value) != value]


def _benchmark_under_first_rules(first: Outcome, later: Outcome) -> float:
    """Returns the benchmark program's result on the later round's seed and scenario, under the first round's rules."""
    luck = {*first.lesson.drawn, *first.lesson.scenario}
    restored = {key: first.settings[key] for key in _changed_settings(first, later) if key not in luck}
    if not restored:
        return later.benchmark.result
    return later.measure(later.lesson.references(later.game)[0], later.settings | restored).result


def _varied_by_luck(outcome: Outcome) -> set[str]:
    """Returns the names of the settings that change by themselves in the next round, whatever the teacher chooses."""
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
        f"{key.replace('_', ' ')} {setting_in_short(later.settings[key])} "
        f"instead of {setting_in_short(first.settings[key])}"
        for key in changed
    ]
    if (before := first.stored.record) and (after := later.stored.record):
        for key, thing in lesson.hideable.items():
            if (key in before.hidden) != (key in after.hidden):
                names.append(f"{thing} {'hidden' if key in after.hidden else 'shown'}")
    return [*names, "new roles"] if _have_roles_moved(first, later) else names


def _have_roles_moved(first: Outcome, later: Outcome) -> bool:
    """Returns whether the students who played both rounds changed roles between them.

    More than half of them must have changed. In a game where several seats share a role, one student is enough.
    """

    def roles_in(outcome: Outcome) -> dict[int, str]:
        teams = outcome.stored.record.teams if outcome.stored.record else []
        seats = (seat for places in teams for seat in zip(places, outcome.game.roles, strict=True))
        return {place.student: role for place, role in seats if place.student is not None}

    before, after = roles_in(first), roles_in(later)
    moved = [before[student] != after[student] for student in before.keys() & after.keys()]
    # A role that several seats have is kept by most of them, even when all move on.
    enough = 0.5 if len(set(first.game.roles)) == len(first.game.roles) else 0
    return bool(moved) and fmean(moved) > enough


def _verdict(first: Outcome, later: Outcome, *, as_ratio: bool) -> str:
    lesson, name = first.lesson, first.benchmark.name
    riddle, later_riddle = (lesson.riddle(outcome.ranked[0].run.game) for outcome in (first, later))
    luck = f"{'the same' if riddle and riddle == later_riddle else 'new'} {lesson.luck}"
    changes = ", ".join(_what_changed(first, later)) or "the same rules"
    before, after = (
        relative_to(outcome.middle_result, outcome.benchmark.result, as_ratio=as_ratio)
        for outcome in (first, later)
    )
    least, most = without_learning(first, later, before, as_ratio=as_ratio)
    was, now, low, high = (
        relative_as_text(later, value, as_ratio=as_ratio) for value in (before, after, least, most)
    )
    is_within = float(low) <= float(now) <= float(high)
    ends = " to ".join(dict.fromkeys((low, high)))
    verdict = (
        f"Compared with round {first.stored.number}, this round had {changes}, and {luck}. "
        f"The median team's {lesson.measure}, {'divided by' if as_ratio else 'minus'} that of the program {name}, "
        f"went from {was} to {now}. Programs that cannot learn played both rounds too. "
        f"Judging by them, a team that played the same way again would now get {ends}. "
        + (
            "So any change may be luck."
            if is_within
            else "So luck and the rules alone do not explain the change."
        )
    )
    old_rules = _benchmark_under_first_rules(first, later)
    if isclose(old_rules, later.benchmark.result, rel_tol=NO_DIFFERENCE):
        return verdict
    return (
        f"{verdict} The new rules alone change the {lesson.measure} of {name} "
        f"from {later.as_text(old_rules)} to {later.as_text(later.benchmark.result)}."
    )


def _attendance_notes(first: Outcome, later: Outcome) -> list[str]:
    before, after = (
        fmean(entry.team.share_of_people(outcome.turns) for entry in outcome.ranked)
        for outcome in (first, later)
    )
    if abs(after - before) <= SAME_ATTENDANCE:
        return []
    return [
        f"People made {share(before)} of the decisions in round {first.stored.number}, and {share(after)} in "
        f"round {later.stored.number}. Programs made the rest."
    ]


def _on_other_students(first: Outcome, later: Outcome) -> list[str]:
    before, after = (
        {
            entry.team.number: {stint.name for stint in outcome.stints_in(entry.team) if stint.played}
            for entry in outcome.ranked
        }
        for outcome in (first, later)
    )
    changed = sum(before[team] != after[team] for team in before.keys() & after.keys())
    return [f"In {counted(changed, 'team')}, the students changed between the rounds."] * bool(changed)


def _side_by_side(outcomes: Sequence[Outcome]) -> Grid:
    first = outcomes[0]
    names = dict.fromkeys(reference.name for outcome in outcomes for reference in outcome.references)
    results = [{reference.name: reference.result for reference in outcome.references} for outcome in outcomes]
    columns: dict[str, Sequence[float | None]] = {
        "the median team": [outcome.middle_result for outcome in outcomes],
        **{name: [by_name.get(name) for by_name in results] for name in names},
    }
    rows = [
        [
            f"round {outcome.stored.number}",
            *map(outcome.as_text, values),
        ]
        for outcome, *values in zip(outcomes, *columns.values(), strict=True)
    ]
    return Grid([first.lesson.measure, *columns], rows, right=list(columns))


def _charts(outcomes: Sequence[Outcome]) -> tuple[str, list[Json]]:
    """Returns the title of the game's first chart, and that chart for each round: averaged over teams, on one scale."""
    titles, lines = zip(*(next(iter(mean_charts(outcome).items())) for outcome in outcomes), strict=True)
    top = max(1, *map(peak_of, lines))
    return titles[0], [
        chart_of(f"Round {outcome.stored.number}", own, top=top)
        for outcome, own in zip(outcomes, lines, strict=True)
    ]


def _by_team(outcomes: Sequence[Outcome], *, as_ratio: bool) -> Grid:
    """Returns a table of each team's result by round. The team that improved most against the benchmark is first."""
    first = outcomes[0]
    names = {entry.team.number: entry.team.name for outcome in outcomes for entry in outcome.ranked}
    results = [{entry.team.number: entry.result for entry in outcome.ranked} for outcome in outcomes]
    ratios = [
        {
            team: relative_to(result, outcome.benchmark.result, as_ratio=as_ratio)
            for team, result in by_team.items()
        }
        for by_team, outcome in zip(results, outcomes, strict=True)
    ]

    def loss(team: int) -> float:
        if team not in ratios[0] or team not in ratios[-1]:
            return float("inf")
        return (ratios[-1][team] - ratios[0][team]) * (1 if first.lesson.lowest_wins else -1)

    teams, headings, columns = sorted(names, key=loss), [], []
    for outcome, result, ratio in zip(outcomes, results, ratios, strict=True):
        headings += [f"round {outcome.stored.number}", relative_title(first.benchmark, as_ratio=as_ratio)]
        columns.append([outcome.as_text(result.get(team)) for team in teams])
        columns.append(
            [
                relative_as_text(outcome, ratio[team], as_ratio=as_ratio) if team in ratio else ""
                for team in teams
            ]
        )
    return Grid(["team", *headings], list(zip(map(names.get, teams), *columns, strict=True)), right=headings)
