"""A league's state, in SQLite beside its replays."""

import contextlib
import fcntl
import json
import shutil
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from cogpit.league.entries import Entries
from cogpit.league.schedule import Job, Schedule, mark_of
from cogpit.matches.settings import pick_seed
from cogpit_referee.formats import Results
from cogpit_referee.mistakes import Mistake
from cogpit_referee.records import REPLAY, encode

DATABASE = "league.sqlite"
MATCHES = "matches"
FORMAT = 1

_TABLES = f"""
BEGIN;
CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE players (name TEXT PRIMARY KEY, fingerprint TEXT NOT NULL);
CREATE TABLE results (match TEXT PRIMARY KEY, results TEXT NOT NULL);
CREATE TABLE purse (spent REAL NOT NULL);
INSERT INTO purse VALUES (0);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


def connect(folder: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(folder / DATABASE, timeout=60, isolation_level=None)
    connection.execute("PRAGMA synchronous = NORMAL")
    return connection


def match_folder(league: Path, match: str) -> Path:
    return league / MATCHES / match


class Store:
    """The terms, players, results and dollars of one league."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            self._db = connect(folder)
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise Mistake(
                    f"the league in {folder} has format {version}, newer than this Cogpit's; upgrade Cogpit"
                )
            if not version:
                self._db.execute("PRAGMA journal_mode = WAL")
                self._db.executescript(_TABLES)
        except sqlite3.Error as error:
            raise Mistake(f"cannot open {folder / DATABASE}: {error}") from None

    def close(self) -> None:
        self._db.close()

    @classmethod
    @contextlib.contextmanager
    def claim(cls, folder: Path) -> Iterator[Self]:
        """For the one run that may play this league now."""
        with contextlib.ExitStack() as stack:
            try:
                if (folder / REPLAY).exists():
                    raise Mistake(f"--out {folder} already holds a match; choose another folder")
                (folder / MATCHES).mkdir(parents=True, exist_ok=True)
                fcntl.flock(stack.enter_context((folder / ".lock").open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Mistake(f"the league in {folder} is being played by another run") from None
            except OSError as error:
                raise Mistake(f"cannot write to --out {folder}: {error.strerror}") from None
            try:
                yield stack.enter_context(contextlib.closing(cls(folder)))
            except sqlite3.Error as error:
                raise OSError(f"{folder / DATABASE}: {error}") from None

    def enter(self, entries: Entries, schedule: Schedule) -> int:
        """Refuses to pool these matches with others of another kind. Gives the league's seed."""
        played = self._db.execute("SELECT 1 FROM results").fetchone() is not None
        stored = self._facts()
        seed = pick_seed(stored.get("seed") if entries.seed is None else entries.seed)
        terms = {
            "game": entries.game.name,
            "rules version": entries.game.rules_version,
            "format": "panel" if entries.partners else "mixed",
            "seed": seed,
            **{f"setting {key}": value for key, value in entries.settings.model_dump(mode="json").items()},
        }
        marks = {row.name: mark_of(row.key) for row in schedule.rows}
        if played:
            changes = [
                f"the {key} is not what it was"
                for key, value in terms.items()
                if stored.get(key, value) != value
            ]
            changes += [
                f"the prompt text, code, image, command or model of {name!r} has changed"
                for name in self._changed(marks)
            ]
            if changes:
                raise Mistake(
                    f"cannot resume the league in {self.folder}: {changes[0]}. Undo that, or give a new --out"
                )
        elif stored and any(stored.get(key) != value for key, value in terms.items()):
            # Any that finished without being recorded were played on other terms.
            for job in self.schedule().matches():
                self.discard_files(job.match)
        with self._db:
            self._db.execute("BEGIN")
            facts = {**terms, "schedule": schedule.model_dump()}
            self._db.executemany(
                "REPLACE INTO facts VALUES (?, ?)", [(k, json.dumps(v)) for k, v in facts.items()]
            )
            self._db.executemany("REPLACE INTO players VALUES (?, ?)", marks.items())
        return seed

    def _changed(self, marks: Mapping[str, str]) -> list[str]:
        """The names that now stand for another player. Players that have only swapped names have not changed."""
        known: dict[str, str] = dict(self._db.execute("SELECT name, fingerprint FROM players"))

        def swapped(name: str) -> bool:
            return known[name] in marks.values() and marks[name] in known.values()

        return [name for name in marks if name in known and known[name] != marks[name] and not swapped(name)]

    def forget_players(self, names: Collection[str], jobs: Iterable[Job]) -> None:
        """So that those names may stand for other players, and those matches are played afresh."""
        for job in jobs:
            self.discard_files(job.match)
            self.forget(job.match)
        self._db.executemany("DELETE FROM players WHERE name = ?", [(name,) for name in names])

    def _facts(self) -> dict[str, Any]:
        return {key: json.loads(value) for key, value in self._db.execute("SELECT key, value FROM facts")}

    def schedule(self) -> Schedule:
        if (stored := self._facts().get("schedule")) is None:
            raise Mistake(f"the league in {self.folder} has not begun")
        # A comparison that does not say so is known by the name that its folder was given.
        is_comparison = self.folder.resolve().name.startswith("compare-") and len(stored["rows"]) == 2
        return Schedule.model_validate({"comparison": is_comparison, **stored})

    def record(self, match: str, results: Results) -> None:
        self._db.execute("INSERT OR IGNORE INTO results VALUES (?, ?)", (match, encode(results)))

    def forget(self, match: str) -> None:
        self._db.execute("DELETE FROM results WHERE match = ?", (match,))

    def discard_files(self, match: str) -> None:
        shutil.rmtree(match_folder(self.folder, match), ignore_errors=True)

    def results(self, match: str) -> Results | None:
        found = self._db.execute("SELECT results FROM results WHERE match = ?", (match,)).fetchone()
        return json.loads(found[0]) if found else None

    def spent(self) -> float:
        return float(self._db.execute("SELECT spent FROM purse").fetchone()[0])
