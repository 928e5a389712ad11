"""Builds the debrief's slides for one round, as data that slides.js draws."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median, median_low
from typing import Any

from cogpit.classroom.luck import relative_to
from cogpit.classroom.outcome import Outcome, ReferenceResult, TeamResult, peak_of
from cogpit.classroom.rounds import STAND_IN
from cogpit.formatting import Grid, Link, Precision, Report, coarse_figures, counted, plain_figure, share
from cogpit.reports.lessons import Line, Run, seats_in_order
from cogpit.web.pages import report_data

# Where charts share a scale, it reaches no higher than this many times their median peak.
HEADROOM = 2.5
# How a team's result is written after it is divided by the benchmark's.
RATIO = Precision(1)

Json = dict[str, Any]


@dataclass(frozen=True)
class Slide:
    """One slide of a debrief. `kind` tells slides.js how to draw its `content`."""

    kind: str
    title: str
    # The text above the content, and the small print below it.
    lead: Report = ()
    notes: Report = ()
    content: Json = field(default_factory=dict)

    def as_json(self) -> Json:
        words = {"lead": report_data(self.lead), "notes": report_data(self.notes)}
        return {"kind": self.kind, "title": self.title, **words, **self.content}


def slides_of(outcome: Outcome) -> list[Slide]:
    """Returns a round's debrief slides in order, without the opening pair that ask for a guess and answer it."""
    slides = [_means_slide(outcome)]
    if len(set(outcome.game.roles)) > 1:
        slides.append(_roles_slide(outcome))
    slides += _points_slides(outcome)
    return [
        *slides,
        _findings_slide(outcome),
        _ranking_slide(outcome),
        _gallery_slide(outcome),
        _team_slide(outcome),
    ]


def chart_of(name: str, lines: Sequence[Line], **more: object) -> Json:
    rounded = [line._replace(values=[round(value, 2) for value in line.values])._asdict() for line in lines]
    return {"name": name, "lines": rounded, **more}


def _shared_top(peaks: Sequence[float]) -> float:
    """Returns the top of a shared y axis: the highest peak that is not far above the median, but at least 1."""
    return max(1, *(peak for peak in peaks if peak <= HEADROOM * median_low(peaks)))


def relative_title(benchmark: ReferenceResult, *, as_ratio: bool) -> str:
    return f"{'ratio to' if as_ratio else 'minus'} {benchmark.name}"


def relative_as_text(outcome: Outcome, relative: float, *, as_ratio: bool) -> str:
    """Formats a result that has been divided by the benchmark's result, or has had that result subtracted."""
    return RATIO.mean(relative) if as_ratio else outcome.as_text(relative)


def question_slide(riddle: Line) -> Slide:
    lead = ["Draw or type your guess on your phone. If you saw the answer, do not tell anyone."]
    return Slide("question", riddle.name, lead)


def truth_slide(riddle: Line, guesses: Sequence[Sequence[float]]) -> Slide:
    truth = Line("The truth", riddle.values, dashed=True)
    if not guesses:
        return Slide("charts", riddle.name, content={"charts": [chart_of("", [truth])]})
    middle = Line("The median guess", [median(turn) for turn in zip(*guesses, strict=False)])
    peak, usual_peak = max(truth.values), median(map(max, guesses))
    lead = (
        f"The class made {counted(len(guesses), 'guess', 'guesses')}. "
        f"The median guess at the peak was {plain_figure(usual_peak)}. The true peak was {plain_figure(peak)}."
    )
    top = max(1.25 * peak, _shared_top(list(map(max, guesses))))
    chart = chart_of("", [middle, truth], faint=guesses, top=top)
    return Slide("charts", riddle.name, [lead], content={"charts": [chart]})


def mean_charts(outcome: Outcome) -> dict[str, list[Line]]:
    """Returns the class's mean of each chart. A line that is named after a role covers only students in that role."""
    by_team = [(entry, outcome.lesson.charts(entry.run)) for entry in outcome.typical]
    roles = outcome.game.roles

    def mean_line(title: str, place: int, first: Line) -> Line:
        lines = [
            charts[title][place].values
            for entry, charts in by_team
            if first.name not in roles
            or any(roles[slot] == first.name for slot in outcome.counted[entry.team.number])
        ]
        return first._replace(values=list(map(fmean, zip(*lines, strict=False))))

    return {
        title: [mean_line(title, place, line) for place, line in enumerate(lines)]
        for title, lines in by_team[0][1].items()
    }


def on_the_teams(outcome: Outcome, *, by_role: bool = False) -> str:
    """Returns sentences on which teams a slide covers. `by_role` says that it shows no figure of a whole team."""
    without_students = len(outcome.ranked) - len(outcome.typical) - len(outcome.outliers)
    with_programs = any(
        len(outcome.counted[each.team.number]) < len(outcome.game.slots) for each in outcome.typical
    )
    sentences = [
        f"This covers {counted(len(outcome.typical), 'team')}.",
        *["A team's results include the seats that programs played."]
        * ((with_programs or not outcome.has_students) and not by_role),
        *[f"It leaves out {counted(without_students, 'team')} played mostly by programs."]
        * bool(without_students),
        *(
            f"{_bidi_isolated(entry.team.name)} is left out, because its {outcome.lesson.measure} of "
            f"{outcome.as_text(entry.result)} would swamp the other teams' results."
            for entry in outcome.outliers
        ),
    ]
    return " ".join(sentences)


def on_the_students(outcome: Outcome) -> str:
    """Returns sentences on whose seats the class's figures for each role cover."""
    seats, turn_name = outcome.counted_seats(), outcome.game.turn_name
    if not outcome.has_students:
        return (
            f"No student played at least half of the {turn_name}s, so the averages cover the programs' seats."
        )
    held = {outcome.game.roles[slot] for _, slot in seats}
    empty = [role for role in dict.fromkeys(outcome.game.role_names) if role not in held]
    return (
        f"The averages cover only the {counted(len(seats), 'seat')} where the same student played at least half "
        f"of the {turn_name}s." + f" No such student was the {' or the '.join(empty)}." * bool(empty)
    )


def _bidi_isolated(name: str) -> str:
    """Wraps a non-ASCII name in Unicode isolation marks, so that right-to-left text cannot reorder its sentence."""
    return name if name.isascii() else f"\u2068{name}\u2069"


def _means_slide(outcome: Outcome) -> Slide:
    means = mean_charts(outcome)
    has_roles = any(line.name in outcome.game.roles for lines in means.values() for line in lines)
    notes = [on_the_teams(outcome, by_role=has_roles), *[on_the_students(outcome)] * has_roles]
    charts = [chart_of(title, lines) for title, lines in means.items()]
    return Slide("charts", "The class on average", notes=notes, content={"charts": charts})


def _roles_slide(outcome: Outcome) -> Slide:
    lesson, benchmark, roles = outcome.lesson, outcome.benchmark, outcome.game.roles
    sides = {
        "the class": [(entry.run, slot) for entry, slot in outcome.counted_seats()],
        benchmark.name: [(run, slot) for run in benchmark.runs for slot in outcome.game.slots],
    }
    rows = []
    for role, (side, seats) in itertools.product(dict.fromkeys(outcome.game.role_names), sides.items()):
        if tables := [lesson.parts_of_seat(run.game, slot) for run, slot in seats if roles[slot] == role]:
            rows.append((role, side, {part: fmean(table[part] for table in tables) for part in tables[0]}))
    totals = [lesson.precision(outcome.game).mean(sum(parts.values())) for _, _, parts in rows]
    bars = [
        {"role": role, "side": side, "parts": parts, "total": total, "is_the_class": side == "the class"}
        for (role, side, parts), total in zip(rows, totals, strict=True)
    ]
    notes = [f"{on_the_students(outcome)} {on_the_teams(outcome, by_role=True)}", benchmark.about]
    return Slide("bars", lesson.by_role_title, notes=notes, content={"bars": bars})


def _points_slides(outcome: Outcome) -> list[Slide]:
    """Returns a slide with an unnamed point for each student, if the game has such a chart and anyone has a point."""
    lesson, benchmark = outcome.lesson, outcome.benchmark
    seats = [
        (entry, slot)
        for entry, slot in outcome.counted_seats()
        if sum(stint.slot == slot and bool(stint.played) for stint in outcome.stints_in(entry.team)) == 1
    ]
    own = list(filter(None, (lesson.point(entry.run.game, slot) for entry, slot in seats)))
    if not (own and outcome.has_students):
        return []
    across, up = own[0]
    theirs = list(
        filter(None, (lesson.point(run.game, slot) for run in benchmark.runs for slot in run.game.slots))
    )
    ranges = {
        name: coarse_figures([end(point[name] for point in own) for end in (min, max)])
        for name in (across, up)
    }
    lead = " ".join(
        f"{name.capitalize()}: {' to '.join(dict.fromkeys(ends))}." for name, ends in ranges.items()
    )
    content = {
        "axes": [across, up],
        "points": sorted([point[across], point[up]] for point in own),
        "benchmark": [benchmark.name, [fmean(point[name] for point in theirs) for name in (across, up)]],
    }
    note = (
        f"Each dot is a student who played at least half of the {outcome.game.turn_name}s, and shared the seat with "
        f"no other student. A number on a dot says how many students are at that point. {benchmark.about}"
    )
    return [Slide("points", lesson.points_title, [lead], [note], content)]


def _findings_slide(outcome: Outcome) -> Slide:
    lesson, benchmark = outcome.lesson, outcome.benchmark
    who = "the median team" if len(outcome.typical) > 1 else "the team"
    verdict = (
        f"{who.capitalize()}'s {lesson.measure} was {outcome.as_text(outcome.middle_result)}. With the same "
        f"{lesson.luck}, the program {benchmark.name} gets {outcome.as_text(benchmark.result)}."
    )
    figures = _figures_table(outcome, who, [entry.run for entry in outcome.typical], outcome.references)
    median_note = " Each number in the first row is the median of the teams." * (len(outcome.typical) > 1)
    habits, is_partial = _habit_notes(outcome), not all(map(outcome.is_examined, outcome.typical))
    where = f" Only teams that did worse than {benchmark.name} were checked for mistakes." * bool(
        habits and is_partial
    )
    notes = [lesson.figures_note, on_the_teams(outcome) + median_note + where]
    return Slide("words", "What happened", [verdict, *habits, *figures], notes)


def _habit_notes(outcome: Outcome) -> Report:
    """Returns a sentence for each kind of mistake found in the round, which says how many students made it.

    It counts the students who made any decision. A game with no such analysis gives [], and so does a class of none.
    """
    seats = [
        (entry, stint) for entry in outcome.entries for stint in outcome.stints_in(entry.team) if stint.played
    ]
    found = [outcome.habits_of(entry, stint) for entry, stint in seats]
    if None in found or not found:
        return []
    # A lesson lists the most serious habits first, and this keeps that order.
    ordered = sorted(
        (place, habit.name, habit.lesson) for habits in found for place, habit in enumerate(habits or [])
    )
    counts = Counter((name, why) for _, name, why in ordered)
    players = counted(len(seats), "player")
    lines = [f"{count} of {players} {name}. {why}" for (name, why), count in counts.items()]
    return lines or [f"No common mistake was found in the decisions of the {players}."]


def _figures_table(
    outcome: Outcome, title: str, runs: Sequence[Run[Any]], beside: Sequence[ReferenceResult]
) -> Report:
    """Returns a table of the game's summary figures: a row named `title` for `runs`, then a row for each of `beside`.

    Each figure is a median over that row's matches. The report is empty if the game has no such figures.
    """
    lesson = outcome.lesson
    groups = [(title, runs), *((reference.name, reference.runs) for reference in beside)]
    tables = [[lesson.figures(run.game) for run in runs] for _, runs in groups]
    names = list(tables[0][0])
    if not names:
        return []

    def middle(group: Sequence[Mapping[str, float | None]], name: str) -> str:
        known = [value for table in group if (value := table[name]) is not None]
        return lesson.figure_precision(name).single(median(known)) if known else ""

    columns = [[middle(group, name) for group in tables] for name in names]
    rows = [[name, *cells] for (name, _), *cells in zip(groups, *columns, strict=True)]
    return [Grid([lesson.figures_title, *names], rows, right=names)]


def _ranking_slide(outcome: Outcome) -> Slide:
    lesson, entries, benchmark = outcome.lesson, outcome.entries, outcome.benchmark
    results = [entry.result for entry in entries] + [reference.result for reference in outcome.references]
    figures = list(map(outcome.as_text, results))
    is_comparable = [*(entry.rank is not None for entry in entries), *(True for _ in outcome.references)]
    as_ratio = benchmark.result > 0
    ratios = [
        relative_as_text(outcome, relative_to(result, benchmark.result, as_ratio=as_ratio), as_ratio=as_ratio)
        if comparable
        else ""
        for result, comparable in zip(results, is_comparable, strict=True)
    ]
    names: list[tuple[object, object, str]] = [
        (
            entry.rank or "",
            Link(entry.team.name, entry.team.match),
            share(entry.team.share_of_people(outcome.turns)),
        )
        for entry in entries
    ]
    names += [("", reference.name, "") for reference in outcome.references]
    rows = [
        [rank, name, figure, ratio, by_people]
        for (rank, name, by_people), figure, ratio in zip(names, figures, ratios, strict=True)
    ]
    headings = [
        "rank",
        "team",
        lesson.measure,
        relative_title(benchmark, as_ratio=as_ratio),
        "played by people",
    ]
    title = f"Teams by {lesson.measure}, the {'lowest' if lesson.lowest_wins else 'highest'} first"
    notes = [*_ranking_notes(outcome), " ".join(reference.about for reference in outcome.references)]
    return Slide("words", title, [Grid(headings, rows, right=headings[2:])], notes)


def _ranking_notes(outcome: Outcome) -> Report:
    notes = [
        f"{_bidi_isolated(name)} is left out, since its replay is damaged." for name in outcome.stored.damaged
    ]
    if any(entry.team.run.game.turn != outcome.turns for entry in outcome.entries):
        first = counted(outcome.turns, outcome.game.turn_name)
        notes.append(f"Some teams got further than others, so all results cover only the first {first}.")
    for entry in outcome.entries:
        if entry.rank is None:
            turns = entry.run.game.turn
            finished = counted(turns, outcome.game.turn_name)
            why = (
                f"finished only {finished}"
                if turns < outcome.turns
                else "was played only by stand-in programs"
            )
            notes.append(f"{_bidi_isolated(entry.team.name)} {why}, and is not ranked.")
    return [" ".join(notes)] if notes else []


def _gallery_slide(outcome: Outcome) -> Slide:
    lesson = outcome.lesson
    lines = [lesson.chart(entry.run) for entry in outcome.entries]
    beside = {
        reference.name: lesson.chart(_middle_run(outcome, reference)) for reference in outcome.references
    }
    every_chart = [*lines, *beside.values()]
    # Where a high line is a good one, no chart is treated as an outlier.
    top = _shared_top(list(map(peak_of, lines))) if lesson.lowest_wins else max(1, *map(peak_of, every_chart))
    bottom = min([0, *(value for own in every_chart for line in own for value in line.values)])
    charts = [
        chart_of(entry.team.name, own, top=top, bottom=bottom, team=entry.team.number)
        for entry, own in zip(outcome.entries, lines, strict=True)
    ]
    charts += [chart_of(name, own, top=top, bottom=bottom) for name, own in beside.items()]
    return Slide("gallery", f"{lesson.chart_title}, team by team", content={"charts": charts})


def _middle_run(outcome: Outcome, reference: ReferenceResult) -> Run[Any]:
    runs = sorted(reference.runs, key=lambda run: outcome.lesson.result(run.game))
    return runs[len(runs) // 2]


def _team_slide(outcome: Outcome) -> Slide:
    return Slide(
        "team", "One team", content={"teams": [_team_details(outcome, entry) for entry in outcome.entries]}
    )


def _team_details(outcome: Outcome, entry: TeamResult) -> Json:
    team, lesson = entry.team, outcome.lesson
    cards = team.replay.header["seats"]
    stints = outcome.stints_in(team)

    def who_played(slot: int) -> str:
        names = [stint.name for stint in stints if stint.slot == slot and stint.played]
        return " then ".join(names) or (STAND_IN if slot in team.people else cards[slot]["name"])

    standing = f"rank {entry.rank} of {len(outcome.ranked)}" if entry.rank else "not ranked"
    return {
        "team": team.number,
        "name": team.name,
        "match": team.match,
        "standing": f"{lesson.measure} {outcome.as_text(entry.result)}, {standing}",
        "players": [[cards[slot]["role"], who_played(slot)] for slot in seats_in_order(outcome.game)],
        "charts": [chart_of(title, lines) for title, lines in lesson.charts(entry.run).items()],
        "figures": report_data(
            _figures_table(outcome, "this team", [entry.run], [outcome.benchmark] if entry.rank else [])
        ),
    }
