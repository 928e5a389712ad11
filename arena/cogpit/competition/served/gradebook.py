"""How each invitee stands, for `results.csv`, the organiser's page and the invitee's own page."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from cogpit.competition.served.board import Board, rounded
from cogpit.competition.served.competition import Competition
from cogpit.reports.export import write_csv
from cogpit.stats.conduct import in_plain_words
from cogpit.store import Entrant, Upload

RESULTS = "results.csv"


class Outcome(NamedTuple):
    """An outcome is an invitee's result in `results.csv`. Before the final, its rank and mean are the board's."""

    status: str
    reason: str = ""
    uploaded_at: str = ""
    rank: int | None = None
    mean: float | None = None


class Gradebook:
    def __init__(self, competition: Competition, board: Board) -> None:
        self._competition = competition
        self._board = board
        self._saved: object = None

    def outcome_of(self, entrant: Entrant) -> Outcome:
        competition, board = self._competition, self._board
        uploads, current = competition.uploads_of(entrant), competition.current_upload(entrant)
        if entrant.is_withdrawn:
            return Outcome("withdrawn", "", _time_of(current or uploads[-1]) if uploads else "")
        if not uploads:
            return Outcome("no upload")
        if (
            board.final
            and competition.has_had_a_score(entrant)
            and (standing := board.final.of(entrant.name))
        ):
            when, estimate = _time_of(current or uploads[-1]), standing.estimate
            if estimate is None:
                return Outcome("unranked", f"in the final it {in_plain_words(standing.unranked)}", when)
            return Outcome("ranked", "", when, standing.rank, estimate.mean)
        if current and current.result:
            rank, mean = board.standings.ranks.get(entrant.name), rounded(fmean(current.result.by_seed))
            return Outcome("on the board", "", _time_of(current), rank, mean)
        if waiting := competition.next_to_judge(entrant):
            return Outcome("waiting", "", _time_of(waiting))
        return Outcome("rejected", uploads[-1].reason, _time_of(uploads[-1]))

    def save(self) -> None:
        """Writes `results.csv` if anything has changed. If that fails, the next call tries again."""
        competition = self._competition
        state = competition.changes, self._board.changes
        if state != self._saved:
            with contextlib.suppress(OSError):
                rows = [(entrant, self.outcome_of(entrant)._asdict()) for entrant in competition.entrants]
                write_with_roster(competition.folder / RESULTS, Outcome._fields, rows, bom=True)
                self._saved = state


def _time_of(upload: Upload) -> str:
    return upload.received.isoformat(timespec="seconds")


def write_with_roster(
    path: Path,
    columns: Sequence[str],
    rows: Sequence[tuple[Entrant, Mapping[str, Any]]],
    *,
    bom: bool = False,
) -> None:
    """Writes a CSV file for the organiser alone, with each entrant's name, those columns, and the roster's own."""
    ours = ["name", *columns]
    theirs = {
        heading: heading + " (roster)" * (heading in ours)
        for entrant, _ in rows
        for heading in entrant.columns
    }
    records = [
        {"name": entrant.name, **cells, **{new: entrant.columns.get(old, "") for old, new in theirs.items()}}
        for entrant, cells in rows
    ]
    write_csv(path, records, columns=[*ours, *theirs.values()], secret=True, bom=bom)
