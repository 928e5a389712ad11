"""The debrief: teams ranked beside programs on the same seed, and what each person could have done better."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median_low
from typing import Any, NamedTuple

from cogpit.classroom.replayed import seats_in_order, stand_in_turns
from cogpit.coaching.analyst import Findings
from cogpit.coaching.analysts import analyst_of
from cogpit.coaching.explain import explain_seat, on_a_fork
from cogpit.engine import parallel_map
from cogpit.formatting import Grid, Link, Report, counted, figure, share
from cogpit.listener import NOBODY
from cogpit.matches.seat_kinds import KINDS
from cogpit.reports.lessons import Lesson, Reference, Run, lesson_of
from cogpit.reports.runs import played, simulated
from cogpit.viewer.pages import page, report_data
from cogpit_referee import verifying
from cogpit_referee.game import Game
from cogpit_referee.replays import Replay

DEBRIEF_PAGE = "debrief.html"


@dataclass(frozen=True)
class Debrief:
    """As JSON for debrief.js."""

    game: str
    # What everyone is shown.
    shared: dict[str, Any]
    # By team and slot, what concerns one person.
    seats: dict[tuple[str, int], dict[str, Any]]

    def for_seat(self, team: str, slot: int) -> dict[str, Any]:
        own = self.seats.get((team, slot))
        return self.shared | {"own": own} if own else self.shared

    def for_teacher(self, replays: Mapping[str, str] | None = None) -> dict[str, Any]:
        """`replays` has, by team, the address of its replay."""
        return self.shared | {"seats": list(self.seats.values()), "replays": replays or {}}

    def page(self, replays: Mapping[str, str] | None = None) -> str:
        return page("classroom/saved", self.game, self.for_teacher(replays))


class _Row(NamedTuple):
    """A team, or a reference."""

    name: str
    runs: Sequence[Run[Any]]


async def debrief_of(teams: Mapping[str, Replay]) -> Debrief:
    """From the match of each team, by its name. All have the same seed and settings."""
    shared = await asyncio.to_thread(_shared, teams)
    seats = [(team, slot) for team, replay in teams.items() for slot in _people_in(replay)]
    personal = await parallel_map(_personal, [(team, teams[team], slot) for team, slot in seats], NOBODY)
    game = next(iter(teams.values())).header["game"]
    return Debrief(game, shared, dict(zip(seats, personal, strict=True)))


def _people_in(replay: Replay) -> list[int]:
    cards = replay.header["seats"]
    slots = seats_in_order(verifying.new_game(replay, replay.header["settings"]))
    return [slot for slot in slots if cards[slot]["kind"] in KINDS and KINDS[cards[slot]["kind"]].person]


def _shared(teams: Mapping[str, Replay]) -> dict[str, Any]:
    sample = next(iter(teams.values()))
    game, lesson = played(sample, 0).game, lesson_of(sample.header["game"])
    references = lesson.references(game)

    def rows_after(turns: int) -> list[_Row]:
        real = [_Row(name, [played(replay, turns)]) for name, replay in teams.items()]
        return real + [_simulate(reference, sample, turns) for reference in references]

    common, furthest = _turns_to_rank(teams), max(len(replay.turns) for replay in teams.values())
    rows = rows_after(common)
    ranks = _ranks(lesson, [row for row in rows[: len(teams)] if row.runs[0].game.turn == common])
    order = sorted(range(len(rows)), key=lambda place: ranks.get(rows[place].name, len(rows)))
    charted = rows if furthest == common else rows_after(furthest)
    rows, charted = [rows[place] for place in order], [charted[place] for place in order]
    notes = [*_on_the_turns(teams, game, common), *(reference.about for reference in references)]
    return {
        "ranking": report_data([_ranking(lesson, rows, ranks, teams), *notes]),
        "ranking_title": f"Teams by {lesson.measure}, the {'lowest' if lesson.lowest_wins else 'highest'} first",
        "figures": report_data(_figures(lesson, rows)),
        "figures_title": lesson.figures_title,
        "charts": [_chart(lesson, row) for row in charted],
        "chart_title": lesson.chart_title,
        "turns": furthest,
        "turn_name": game.turn_name,
    }


def _turns_to_rank(teams: Mapping[str, Replay]) -> int:
    """The turns that all teams finished, so that playing fewer is no gain.

    A team that finished under half as many as the middle team of people is left out, and cuts nobody short.
    """
    lengths = [len(replay.turns) for replay in teams.values()]
    usual = median_low([len(replay.turns) for replay in teams.values() if _people_in(replay)] or lengths)
    return min(length for length in lengths if 2 * length >= usual)


def _on_the_turns(teams: Mapping[str, Replay], game: Game[Any], common: int) -> list[str]:
    if all(len(replay.turns) == common for replay in teams.values()):
        return []
    behind = [
        f"{name} finished only {len(replay.turns)}, and is not ranked."
        for name, replay in teams.items()
        if len(replay.turns) < common
    ]
    first = counted(common, game.turn_name)
    return [" ".join([f"Not all teams got equally far, so the tables cover the first {first}.", *behind])]


def _simulate(reference: Reference, sample: Replay, turns: int) -> _Row:
    settings = sample.header["settings"]
    runs = [simulated(verifying.new_game(sample, settings), team, turns) for team in reference.teams]
    return _Row(reference.name, runs)


def _result(lesson: Lesson[Any], row: _Row) -> float:
    return fmean(lesson.result(run.game) for run in row.runs)


def _ranks(lesson: Lesson[Any], rows: Sequence[_Row]) -> dict[str, int]:
    """Equal results share a rank."""
    worth = {row.name: _result(lesson, row) * (-1 if lesson.lowest_wins else 1) for row in rows}
    return {name: 1 + sum(other > own for other in worth.values()) for name, own in worth.items()}


def _ranking(
    lesson: Lesson[Any], rows: Sequence[_Row], ranks: Mapping[str, int], teams: Mapping[str, Replay]
) -> Grid:
    lines: list[list[object]] = []
    for row in rows:
        result = _plain(_result(lesson, row))
        if replay := teams.get(row.name):
            game, cards = row.runs[0].game, replay.header["seats"]
            players = ", ".join(cards[slot]["name"] for slot in seats_in_order(game))
            by_people = share(_share_of_people(replay, game.turn))
            lines.append([ranks.get(row.name, ""), Link(row.name, row.name), result, by_people, players])
        else:
            lines.append(["", row.name, result, "", "simulated"])
    headings = ["rank", "team", lesson.measure, "by people", "players"]
    return Grid(headings, lines, right=headings[2:4])


def _share_of_people(replay: Replay, turns: int) -> float:
    """Of the turns of all its seats, those that people played themselves."""
    own = sum(
        turns - sum(turn < turns for turn in stand_in_turns(replay, slot)) for slot in _people_in(replay)
    )
    return own / (turns * len(replay.header["seats"]) or 1)


def _figures(lesson: Lesson[Any], rows: Sequence[_Row]) -> Report:
    names = list(lesson.figures(rows[0].runs[0].game))
    lines = []
    for row in rows:
        tables = [lesson.figures(run.game) for run in row.runs]
        known = ([value for table in tables if (value := table[name]) is not None] for name in names)
        lines.append([row.name, *(_plain(fmean(values)) if values else "" for values in known)])
    return [Grid(["team", *names], lines, right=names), lesson.figures_note] if names else []


def _chart(lesson: Lesson[Any], row: _Row) -> dict[str, Any]:
    middle = sorted(row.runs, key=lambda run: lesson.result(run.game))[len(row.runs) // 2]
    return {"name": row.name, "lines": [line._asdict() for line in lesson.chart(middle)]}


def _plain(value: float) -> str:
    """Without zeros at its end."""
    return figure(value).rstrip("0").removesuffix(".")


def _personal(team: str, replay: Replay, slot: int) -> dict[str, Any]:
    card, game = replay.header["seats"][slot], played(replay).game
    missed = stand_in_turns(replay, slot)
    stood_in = [f"A stand-in played {counted(len(missed), game.turn_name)} of {game.turn}."] if missed else []
    explained: Report = []
    if replay.turns:
        analyst = analyst_of(game.name, replay.header["settings"])
        explained = _for_a_person(explain_seat(analyst, replay, slot), on_a_fork(analyst, replay, slot))
    report = [*lesson_of(game.name).on_the_score(game, slot), *stood_in, *explained]
    return {"team": team, "name": card["name"], "role": card["role"], "report": report_data(report)}


def _for_a_person(findings: Findings, fork: Sequence[str]) -> Report:
    """`explain` opens in words for the author of a bot. Its decisions need no change."""
    data, report = findings
    if not data.get("reference"):
        return report
    opening = f"This seat scored {_plain(data['score'])}."
    if data["reference_score"] is not None:
        opening += (
            f" The program {data['reference']} would have scored {_plain(data['reference_score'])} in it. "
            "Each decision below is measured as if that program had played on from there."
        )
    return [*fork, opening, *(part for part in report if not isinstance(part, str))]
