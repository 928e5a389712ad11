"""What the library returns, and the command line prints."""

import copy
from abc import abstractmethod
from collections.abc import Iterable
from pathlib import Path
from types import NoneType
from typing import TYPE_CHECKING, Any

from cogpit.blocking import run_blocking
from cogpit.display import listener_for
from cogpit.formatting import Report, dollars
from cogpit.limits import require_extra
from cogpit.listener import Listener
from cogpit.match.run import score_report
from cogpit.reports import study as study_reports
from cogpit.reports import tables
from cogpit.reports.league import as_json, caveats, comparison_report, conclusion, standings_report
from cogpit.reports.shown import Shown, framed
from cogpit.reports.stored import STUDY_PAGE, LeagueMatches, LoneMatch, Stored, StudyMatches
from cogpit.reports.transcripts import transcripts_of
from cogpit.runs.folder import Kind, kind_in, open_match
from cogpit.stats.comparison import difference
from cogpit.stats.standings import RatedLeague, reopen
from cogpit.stats.study import RatedStudy, reopen_study
from cogpit.store import Store, has_database
from cogpit.web.pages import replay_page
from cogpit_referee.mistakes import Mistake

if TYPE_CHECKING:
    from pandas import DataFrame

# These columns have a numeric type even when every cell is empty.
_NUMBER_TYPES = {
    **dict.fromkeys(("seed_index", "repeat", "attempts", "requests_heeded"), "Int64"),
    "false_claim": "boolean",
    **dict.fromkeys(("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"), "Int64"),
    **dict.fromkeys(
        ("score", "seconds", "cost_usd", "mean", "low", "high", "median", "sd", "worst"), "float64"
    ),
}
# By the types of a column's cells, its type in pandas.
_WITH_EMPTY_CELLS = {frozenset([int, NoneType]): "Int64", frozenset([bool, NoneType]): "boolean"}


class Result(Shown):
    """The stored results of a match, a comparison, a league or a study."""

    # Where its files are.
    folder: Path

    def scores(self, *, progress: bool | Listener = True) -> "DataFrame":
        """Returns a pandas DataFrame with a row for each seat of each match."""
        return _frame_of(tables.scores(self._stored()), progress)

    def decisions(self, *, progress: bool | Listener = True) -> "DataFrame":
        """Returns a pandas DataFrame with a row for each decision of each seat."""
        return _frame_of(tables.decisions(self._stored()), progress)

    def turns(self, *, progress: bool | Listener = True) -> "DataFrame":
        """Returns a pandas DataFrame with a row for each seat and turn, with the game's state, even what was hidden."""
        return _frame_of(tables.turns(self._stored()), progress)

    def examples(self, *, progress: bool | Listener = True) -> "DataFrame":
        """Returns a pandas DataFrame of chat messages for fine-tuning: a row for each turn text that was answered."""
        return _frame_of(tables.examples(self._stored()), progress)

    def transcripts(self) -> list[dict[str, Any]]:
        """Returns what each seat with a model was sent and answered in each match, as dicts in the format ATIF."""
        return [transcript for match in self._stored().matches() for transcript in transcripts_of(match)]

    @abstractmethod
    def _stored(self) -> Stored: ...


def _frame_of(table: tables.Table, progress: bool | Listener) -> "DataFrame":
    require_extra("pandas", "pandas", "tables need pandas")
    cells: dict[str, list[object]] = {name: [] for name in table.columns.names}

    def add(by_column: list[list[object]]) -> None:
        for earlier, more in zip(cells.values(), by_column, strict=True):
            earlier += more

    with listener_for(progress) as listener:
        run_blocking(table.read(_by_column, add, listener))
        return _frame(cells)


def _by_column(columns: tables.Columns, rows: Iterable[tables.Row], terms: tables.Row) -> list[list[object]]:
    listed = list(rows)
    own = ([row.get(name) for row in listed] for name in columns.own)
    return [*own, *([terms.get(name)] * len(listed) for name in columns.terms)]


def _frame(cells: dict[str, list[object]]) -> "DataFrame":
    """Returns a frame of those columns. It empties the dict as it goes, to save memory."""
    require_extra("pandas", "pandas", "tables need pandas")
    import pandas

    columns = {}
    for name in list(cells):
        column = cells.pop(name)
        # Left to itself, pandas would turn whole numbers into decimals because some cells are empty.
        kind = _WITH_EMPTY_CELLS.get(frozenset(map(type, column))) or _NUMBER_TYPES.get(name)
        columns[name] = pandas.Series(column, dtype=kind)
    return pandas.DataFrame(columns, copy=False)


class MatchResult(Result):
    """The results of one match. A notebook shows it as the match's replay."""

    def __init__(self, place: Path) -> None:
        replay = open_match(place)
        self.folder = replay.path.parent
        self.unfinished = "" if replay.results else replay.describe_cut()
        self._replay = replay._replace(path=replay.path.resolve())

    def to_dict(self) -> dict[str, Any]:
        if self._replay.results is None:
            raise Mistake(f"{self.unfinished}, so it has no result")
        return copy.deepcopy(dict(self._replay.results))

    def _report(self) -> Report:
        return score_report(self._replay.results) if self._replay.results else [self.unfinished]

    def _repr_html_(self) -> str:
        return framed(replay_page(self._replay))

    def _stored(self) -> Stored:
        return LoneMatch(self._replay)


def _spent(total: float, costs: Iterable[float | None]) -> str:
    """Returns a sentence on a run's total cost. Among the `costs` of its parts, None means a model with no price."""
    without = ", not counting the models that have no known price" if None in costs else ""
    return f"Spent in total: {dollars(total)}{without}."


class LeagueResult(Result):
    """The results of a league or a comparison. A notebook shows it as the table of standings."""

    def __init__(self, held: RatedLeague) -> None:
        self.folder = held.folder
        self.unfinished = held.unfinished
        self.failure = held.failure
        self._held = held
        self._matches = LeagueMatches(held.folder, held.schedule)

    def to_dict(self) -> dict[str, Any]:
        table = self._held.table
        if table.schedule.comparison:
            return as_json(table) | {"difference": difference(table)}
        return as_json(table)

    def _report(self) -> Report:
        table = self._held.table
        report = comparison_report if table.schedule.comparison else standings_report
        return [*report(table), *self._held.advice]

    def _stderr_lines(self, *, as_json: bool) -> list[str]:
        held = self._held
        costs = (standing.health.cost for standing in held.table.standings)
        lines = [
            f"{_spent(held.spent, costs)} To browse the results: cogpit view {held.folder}",
            f"To see why a player scored what it did: cogpit explain {held.folder}",
        ]
        if as_json:
            if held.schedule.comparison and (overall := difference(held.table)):
                lines.append(conclusion(held.table, overall))
            lines += [*caveats(held.table), *held.advice]
        if held.unfinished:
            lines.append(f"the league is unfinished: {held.unfinished}")
        return lines

    def _stored(self) -> Stored:
        return self._matches


class StudyResult(Result):
    """The results of a study. A notebook shows it as the study's tables."""

    def __init__(self, study: RatedStudy) -> None:
        self.folder = study.folder
        self.unfinished = study.unfinished
        self._study = study
        self._matches = StudyMatches(study.folder, study.record)

    def to_dict(self) -> dict[str, Any]:
        return copy.deepcopy(study_reports.as_json(self._study))

    def cells(self) -> "DataFrame":
        """Returns a pandas DataFrame with a row for each measure and cell: its mean, interval, median and failures."""
        rows = study_reports.cell_rows(self._study)
        return _frame({name: [row.get(name) for row in rows] for name in rows[0]})

    def effects(self) -> "DataFrame":
        """Returns a pandas DataFrame with a row for each effect, interaction and simple effect on each measure."""
        rows = study_reports.effect_rows(self._study)
        return _frame({name: [row.get(name) for row in rows] for name in study_reports.EFFECT_COLUMNS})

    def _report(self) -> Report:
        return study_reports.study_report(self._study)

    def _stderr_lines(self, *, as_json: bool) -> list[str]:
        study = self._study
        costs = [cell.cost_usd for cell in study.cells]
        has_more = study.spent > 1.05 * sum(cell.cost_usd or 0 for cell in study.cells) + 0.001
        lines = [f"{_spent(study.spent, costs)} The study's page is {study.folder / STUDY_PAGE}"]
        if has_more:
            lines.append(
                "The total includes replaced matches. It also includes calls that were cut off, "
                "each at the most that it could have cost."
            )
        lines.append(f"To watch the matches: cogpit view {study.folder}")
        if as_json:
            lines += [*study_reports.on_the_sample(study), *study_reports.caveats(study)]
        return [*lines, f"the study is unfinished: {study.unfinished}"] if study.unfinished else lines

    def _stored(self) -> Stored:
        return self._matches


def open_result(place: Path, listener: Listener) -> Result:
    if not has_database(place):
        return MatchResult(place)
    if kind_in(place) == Kind.STUDY:
        return StudyResult(reopen_study(place))
    held = reopen(place)
    for caveat in held.schedule.caveats:
        listener.warn(caveat)
    return LeagueResult(held)


def open_stored(place: Path) -> Stored:
    if not has_database(place):
        return LoneMatch(open_match(place))
    with Store.read(place) as store:
        if record := store.state.study:
            return StudyMatches(place, record)
        return LeagueMatches(place, store.schedule)
