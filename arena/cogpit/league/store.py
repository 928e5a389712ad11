"""A league's state, in SQLite beside its replays."""

import contextlib
import fcntl
import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Self

from pydantic import TypeAdapter, ValidationError

from cogpit.league.effort import Effort, efforts_in, has_effort
from cogpit.league.schedule import Job, Schedule, seed_index_of
from cogpit_referee.failures import Cause, Failure
from cogpit_referee.formats import Results
from cogpit_referee.gateway.courier import Delivery
from cogpit_referee.gateway.outcome import Outcome
from cogpit_referee.gateway.prices import Tokens
from cogpit_referee.mistakes import Mistake
from cogpit_referee.records import DATABASE, REPLAY, encode, write_whole

MATCHES = "matches"
# A copy of the table `marks`, without which the folders of some matches would not be known again.
MARKS_FILE = ".marks"
FORMAT = 3

# By format, what makes it of the one before.
_MIGRATIONS = {
    1: """
        CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL);
        CREATE TABLE players (name TEXT PRIMARY KEY, fingerprint TEXT NOT NULL);
        CREATE TABLE results (match TEXT PRIMARY KEY, results TEXT NOT NULL);
        CREATE TABLE purse (spent REAL NOT NULL);
        INSERT INTO purse VALUES (0);
    """,
    # Format 1 did not record a player's model service, so the first that is seen is taken for it.
    2: """
        CREATE TABLE answers (
            match TEXT, call TEXT, facts TEXT NOT NULL, body BLOB NOT NULL, cost REAL NOT NULL,
            PRIMARY KEY (match, call)
        );
        CREATE TABLE marks (fingerprint TEXT NOT NULL, service TEXT, mark TEXT PRIMARY KEY);
        INSERT INTO marks SELECT fingerprint, NULL, fingerprint FROM (
            SELECT fingerprint FROM players
            UNION SELECT substr(node.key, 1, 16) FROM facts, json_tree(facts.value) AS node
                WHERE facts.key = 'schedule' AND node.key LIKE '%:partner'
        );
    """,
    3: "CREATE TABLE efforts (match TEXT PRIMARY KEY, efforts TEXT NOT NULL);",
}


class Damaged(Mistake):
    """A stored match cannot be read. The message names the file."""


def match_folder(league: Path, match: str) -> Path:
    return league / MATCHES / match


def parse_results(text: str | bytes, where: str) -> Results:
    try:
        return _results_type().validate_json(text)
    except ValidationError:
        raise Damaged(f"{where} is damaged") from None


@cache
def _results_type() -> TypeAdapter[Results]:
    return TypeAdapter(Results)


@cache
def _efforts_type() -> TypeAdapter[dict[int, Effort]]:
    return TypeAdapter(dict[int, Effort])


class Store:
    """The terms, players, results, answers and dollars of one league. Its class methods open it."""

    def __init__(self, folder: Path, db: sqlite3.Connection) -> None:
        self.folder = folder
        self._db = db
        self._format = _format_of(db)

    @classmethod
    @contextlib.contextmanager
    def claim(cls, folder: Path) -> Iterator[Self]:
        """For the one run that may play this league now. An older format is brought up to date."""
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
            db = stack.enter_context(_connected(folder))
            db.execute("PRAGMA journal_mode = WAL")
            _migrate(db, folder)
            yield cls(folder, db)

    @classmethod
    @contextlib.contextmanager
    def read(cls, folder: Path) -> Iterator[Self]:
        """For its schedule and results, in whatever format they are."""
        with _connected(folder) as db:
            if not _format_of(db):
                raise Mistake(f"the league in {folder} has not begun")
            yield cls(folder, db)

    @classmethod
    @contextlib.contextmanager
    def copy(cls, folder: Path) -> Iterator[Self]:
        """In memory, to see what a run would do. The league need not exist."""
        with contextlib.ExitStack() as stack:
            db = stack.enter_context(contextlib.closing(sqlite3.connect(":memory:", isolation_level=None)))
            if (folder / DATABASE).exists():
                stack.enter_context(_connected(folder)).backup(db)
            _migrate(db, folder)
            yield cls(folder, db)

    def facts(self) -> dict[str, Any]:
        try:
            return {key: json.loads(value) for key, value in self._db.execute("SELECT key, value FROM facts")}
        except (ValueError, TypeError, RecursionError):
            raise sqlite3.DatabaseError("its terms cannot be read") from None

    def set_facts(self, facts: Mapping[str, object]) -> None:
        with self._db:
            self._db.execute("BEGIN")
            self._db.executemany(
                "REPLACE INTO facts VALUES (?, ?)", [(k, json.dumps(v)) for k, v in facts.items()]
            )

    def has_schedule(self) -> bool:
        return "schedule" in self.facts()

    def schedule(self) -> Schedule:
        if (stored := self.facts().get("schedule")) is None:
            raise Mistake(f"the league in {self.folder} has not begun")
        try:
            schedule = Schedule.model_validate(stored)
        except ValidationError:
            raise sqlite3.DatabaseError("its schedule cannot be read") from None
        if "comparison" not in stored:  # format 1 says so only by the name of its folder
            schedule.comparison = (
                self.folder.resolve().name.startswith("compare-") and len(schedule.rows) == 2
            )
        return schedule

    def players(self) -> dict[str, str]:
        """By name, the mark of each player that has been rated here."""
        return dict(self._db.execute("SELECT name, fingerprint FROM players"))

    def set_players(self, marks: Mapping[str, str]) -> None:
        self._db.executemany("REPLACE INTO players VALUES (?, ?)", marks.items())

    def marks(self, fingerprint: str) -> dict[str | None, str]:
        """By model service, the mark under which that player has played with it, the latest last."""
        return dict(
            self._db.execute(
                "SELECT service, mark FROM marks WHERE fingerprint = ? ORDER BY rowid", (fingerprint,)
            )
        )

    def set_mark(self, fingerprint: str, service: str | None, mark: str) -> None:
        self._db.execute("REPLACE INTO marks VALUES (?, ?, ?)", (fingerprint, service, mark))

    def keep_marks(self) -> None:
        rows = self._db.execute("SELECT fingerprint, service, mark FROM marks ORDER BY rowid").fetchall()
        write_whole(self.folder / MARKS_FILE, [json.dumps(rows)])

    def has_results(self) -> bool:
        return self._db.execute("SELECT 1 FROM results").fetchone() is not None

    def recorded(self) -> Iterator[str]:
        """The ids of the matches that have a result."""
        return (match for (match,) in self._db.execute("SELECT match FROM results"))

    def played(self, schedule: Schedule) -> Iterator[tuple[Job, Results]]:
        """Those of the schedule, in its order."""
        indexes = set(map(seed_index_of, self.recorded()))
        for index in filter(indexes.__contains__, range(schedule.seeds)):
            for job in schedule.matches_of(index):
                if results := self.results(job.match):
                    yield job, results

    def results(self, match: str) -> Results | None:
        found = self._db.execute(
            "SELECT CAST(results AS BLOB) FROM results WHERE match = ?", (match,)
        ).fetchone()
        return (
            parse_results(found[0], f"the result of match {match} in {self.folder / DATABASE}")
            if found
            else None
        )

    def efforts(self, match: str, results: Results) -> dict[int, Effort]:
        """By slot. Those of a match that an earlier format recorded are read from its journals."""
        if self._format >= 3 and any(has_effort(seat["kind"]) for seat in results["seats"]):
            found = self._db.execute("SELECT efforts FROM efforts WHERE match = ?", (match,)).fetchone()
            with contextlib.suppress(ValidationError):
                if found:
                    return _efforts_type().validate_json(found[0])
        return efforts_in(match_folder(self.folder, match), results)

    def record(self, match: str, results: Results) -> None:
        efforts = efforts_in(match_folder(self.folder, match), results)
        with self._db:
            self._db.execute("BEGIN")
            self._db.execute("REPLACE INTO results VALUES (?, ?)", (match, encode(results)))
            if efforts:
                self._db.execute("REPLACE INTO efforts VALUES (?, ?)", (match, json.dumps(efforts)))
            self._db.execute("DELETE FROM answers WHERE match = ?", (match,))

    def forget(self, matches: Iterable[str]) -> None:
        rows = [(match,) for match in matches]
        with self._db:
            self._db.execute("BEGIN")
            self._db.executemany("DELETE FROM results WHERE match = ?", rows)
            self._db.executemany("DELETE FROM answers WHERE match = ?", rows)

    def keep_answer(self, match: str, call: str, delivery: Delivery, cost: float) -> None:
        """Until its match has a result, so that playing that again up to here costs nothing."""
        outcome, blame = delivery.outcome, delivery.blame
        facts = [outcome.status, outcome.tokens, delivery.seconds, blame and [blame.cause, blame.detail]]
        row = (match, call, json.dumps(facts), outcome.body, cost)
        self._db.execute("REPLACE INTO answers VALUES (?, ?, ?, ?, ?)", row)

    def answer(self, match: str, call: str) -> Delivery | None:
        found = self._db.execute(
            "SELECT facts, body FROM answers WHERE match = ? AND call = ?", (match, call)
        ).fetchone()
        with contextlib.suppress(ValueError, TypeError):  # one that is damaged is bought again
            if found:
                status, tokens, seconds, blame = json.loads(found[0])
                outcome = Outcome(status, bytes(found[1]), tokens and Tokens(*tokens))
                return Delivery(
                    outcome, seconds, blame and Failure(Cause(blame[0]), blame[1]), remembered=True
                )
        return None

    def answers_by_match(self) -> tuple[dict[str, int], dict[str, float]]:
        """How many each unfinished match has, and what they cost."""
        rows = self._db.execute("SELECT match, count(*), sum(cost) FROM answers GROUP BY match").fetchall()
        return {match: count for match, count, _ in rows}, {match: cost for match, _, cost in rows}

    def paid_in_unfinished(self) -> list[tuple[str, int, float]]:
        """For each seat that has bought answers in a match with no result: that match, the slot, and the dollars."""
        # A call's key begins with its slot.
        by_seat = "SELECT match, CAST(call AS INTEGER) AS slot, total(cost) FROM answers GROUP BY match, slot"
        return self._db.execute(by_seat).fetchall() if self._format >= 2 else []

    def book(self, usd: float, limit: float | None) -> bool:
        """False if that would pass the limit."""
        booking = "UPDATE purse SET spent = spent + :usd WHERE :most IS NULL OR spent + :usd <= :most"
        return self._db.execute(booking, {"usd": usd, "most": limit}).rowcount > 0

    def spent(self) -> float:
        return float(self._db.execute("SELECT total(spent) FROM purse").fetchone()[0])


@contextlib.contextmanager
def _connected(folder: Path) -> Iterator[sqlite3.Connection]:
    """Turns the database's errors, for as long as it is open, into ones that name the file."""
    path = folder / DATABASE
    try:
        with contextlib.closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as db:
            db.execute("PRAGMA synchronous = NORMAL")
            if (version := _format_of(db)) > FORMAT:
                raise Mistake(
                    f"the league in {folder} has format {version}, newer than this Cogpit's; upgrade Cogpit"
                )
            yield db
    except sqlite3.OperationalError as error:
        raise OSError(f"{path}: {error}") from None
    except sqlite3.DatabaseError as error:
        raise Mistake(
            f"{path} is damaged: {error}. Move it away and run the league again: its finished matches are kept"
        ) from None


def _format_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _migrate(db: sqlite3.Connection, folder: Path) -> None:
    found = _format_of(db)
    for version in range(found + 1, FORMAT + 1):
        db.executescript(f"BEGIN; {_MIGRATIONS[version]} PRAGMA user_version = {version}; COMMIT;")
    if not found:
        with contextlib.suppress(
            OSError, ValueError, TypeError, sqlite3.ProgrammingError, sqlite3.IntegrityError
        ):
            db.executemany(
                "REPLACE INTO marks VALUES (?, ?, ?)", json.loads((folder / MARKS_FILE).read_bytes())
            )
