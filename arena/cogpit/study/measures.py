"""Reads the names of a study's measures, and works out the values of those that a match's results do not hold."""

import asyncio
import contextlib
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cogpit.engine import parallel_map
from cogpit.listener import Listener, Progress
from cogpit.players.python_code import PythonCode, load_code, name_of, summary_of
from cogpit.players.specs import ALL
from cogpit.reports.tables import sample_turn_rows, turn_rows
from cogpit.stats.study import mean_of_numbers
from cogpit.store import Measure, Store, match_folder, read_stored_replay
from cogpit.study.study_file import TEAM
from cogpit_referee.game import Game
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replies import choice

FUNCTION = "python:"
# Larger values would overflow when they are squared.
LARGEST_VALUE = 1e100


class Measures(NamedTuple):
    """A study's measures, the main one first."""

    listed: list[Measure]
    # By name, the code of each measure that is the user's own function.
    functions: Mapping[str, PythonCode]

    @property
    def files(self) -> list[Path]:
        return [path for code in self.functions.values() if code.program for path in code.program.named]


def read_measures(given: Sequence[str | Callable[..., Any]], game: Game[Any], folder: Path) -> Measures:
    """Returns the measures with those names, and loads their functions. `game` is a new match of the study's game."""
    listed, functions = list[Measure](), {}
    for entry in given:
        if callable(entry) or entry.strip().lower().startswith(FUNCTION):
            name = FUNCTION + name_of(entry) if callable(entry) else entry.strip()
            functions[name] = _code_of(entry, folder)
            measure = Measure(name=name, source="function", figure=name.rpartition(":")[2].strip())
        else:
            measure = _figure_of_seats(entry, game) if "." in entry else _figure_of_match(entry, game)
        if measure.name in (earlier.name for earlier in listed):
            raise Mistake(f"{measure.name} is given twice. Each measure needs a name of its own")
        listed.append(measure)
    return Measures(listed, functions)


def _code_of(entry: str | Callable[..., Any], folder: Path) -> PythonCode:
    place, _, member = ("", "", "") if callable(entry) else entry.strip()[len(FUNCTION) :].rpartition(":")
    if not (callable(entry) or (place.strip() and member.strip().isidentifier())):
        raise Mistake(
            f"cannot read the measure {entry!r}; write python:FILE:NAME, where NAME is a function that takes a match"
        )
    return PythonCode(entry) if callable(entry) else load_code(place.strip(), member.strip(), folder)


def _may_be_a_number(value: object) -> bool:
    return value is None or isinstance(value, int | float)


def _figure_of_match(given: str, game: Game[Any]) -> Measure:
    """Returns the measure that is the team's score, a role's score, or a figure of the summary."""
    figures = [name for name, value in game.summary().items() if _may_be_a_number(value)]
    options = [TEAM, *dict.fromkeys(game.role_names), *figures]
    if not (name := choice(given, options)):
        raise Mistake(
            f"unknown measure {given!r}; choose from {', '.join(options)}. You can also write python:FILE:NAME, "
            f"ROLE.STATISTIC or all.STATISTIC, where STATISTIC is one of {', '.join(_figures_of(game, ''))}"
        )
    if name == TEAM or name in game.role_names:
        return Measure(name=name, source="score", role="" if name == TEAM else name)
    return Measure(name=name, source="summary", figure=name)


def _figure_of_seats(given: str, game: Game[Any]) -> Measure:
    """Returns the measure that `ROLE.FIGURE` or `all.FIGURE` names."""
    whose, _, wanted = given.partition(".")
    if not (seats := choice(whose, [ALL, *game.role_names])):
        roles = ", ".join(dict.fromkeys(game.role_names))
        raise Mistake(f"unknown role {whose!r} in the measure {given!r}; choose from {ALL}, {roles}")
    figures = _figures_of(game, "" if seats == ALL else seats)
    if not (figure := choice(wanted, list(figures))):
        raise Mistake(
            f"unknown statistic {wanted!r} in the measure {given!r}; choose from {', '.join(figures)}"
        )
    return figures[figure]


def _figures_of(game: Game[Any], role: str) -> dict[str, Measure]:
    """Returns, by figure, each measure that the seats of that role have, or for "" that any seat has."""
    found: dict[str, dict[str, Any]] = {"score": {"source": "score", "figure": ""}}
    for slot in game.slots:
        for name, value in game.stats(slot).items() if role in ("", game.roles[slot]) else ():
            if _may_be_a_number(value):
                found.setdefault(name, {"source": "stat", "figure": name})
    for row in sample_turn_rows(type(game)):
        for name, value in row.items() if role in ("", row["role"]) else ():
            if isinstance(value, int | float):
                found.setdefault(
                    name, {"source": "turns", "figure": name, "is_a_rate": isinstance(value, bool)}
                )
    return {
        name: Measure(name=f"{role or ALL}.{name}", role=role, **fields) for name, fields in found.items()
    }


async def measure_turns(measures: Measures, matches: Sequence[str], store: Store, listener: Listener) -> None:
    """Works out and stores the measures that come from the table `turns`, for each match that lacks one of them."""
    wanted, known = [measure for measure in measures.listed if measure.source == "turns"], store.measured()
    lacking = [match for match in matches if any((match, measure.name) not in known for measure in wanted)]
    tasks = [(match_folder(store.folder, match).resolve(), wanted) for match in lacking]
    found = await parallel_map(_means_of_turns, tasks, listener)
    for place, measure in enumerate(wanted):
        store.keep_measured(
            measure.name, {match: means[place] for match, means in zip(lacking, found, strict=True)}
        )


def _means_of_turns(folder: Path, measures: Sequence[Measure]) -> list[float | None]:
    rows = list(turn_rows(read_stored_replay(folder)))
    return [
        mean_of_numbers([row.get(one.figure) for row in rows if one.covers(row["role"])]) for one in measures
    ]


async def run_functions(
    measures: Measures,
    matches: Sequence[str],
    store: Store,
    load: Callable[[Path], object],
    listener: Listener,
) -> None:
    """Gives every match, as `load` returns it, to each of the user's functions, and stores their values.

    They are always run again, since Cogpit cannot see all that a function reads. If one fails, it raises a Mistake.
    """
    for name, code in measures.functions.items():
        values = {}
        for match in matches:
            folder = match_folder(store.folder, match)
            values[match] = await asyncio.to_thread(_value_of, name, code, folder, load)
            listener.progress(Progress(len(values), len(matches), "matches measured"))
        store.keep_measured(name, values)


def _value_of(name: str, code: PythonCode, folder: Path, load: Callable[[Path], object]) -> float:
    def failure(what: str) -> Mistake:
        return Mistake(
            f"the measure {name} {what} for the match {folder}. "
            "Fix the function, and run the study again. All finished matches will be reused"
        )

    match = load(folder)
    try:
        # What the function prints must not end up in the JSON on standard output.
        with code.imports(), contextlib.redirect_stdout(sys.stderr):
            value = code.player(match)
        value = value.item() if getattr(value, "shape", None) == () else value  # one of NumPy's numbers
    except (Exception, SystemExit) as error:
        raise failure(
            f"raised {summary_of(error, code.program.folder if code.program else Path())}"
        ) from error
    if not (isinstance(value, int | float) and abs(value) < LARGEST_VALUE):
        raise failure(f"gave {repr(value)[:60]}, which is not a number that can be averaged,")
    return float(value)
