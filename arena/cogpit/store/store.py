"""One run's folder: its state, results, answers and dollars, in SQLite beside its matches."""

import contextlib
import itertools
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

from pydantic import TypeAdapter, ValidationError

from cogpit.players.kinds import SCRIPTED
from cogpit.store.database import Database, lock_folder
from cogpit.store.migrations import FORMAT, upgrade
from cogpit.store.results import (
    MATCHES,
    WASTED,
    Damaged,
    Effort,
    efforts_in,
    has_whole_replay,
    match_folder,
    parse_results,
)
from cogpit.store.schedule import Schedule, Scheduled, seed_index_of
from cogpit.store.state import read_state, write_copies, write_state
from cogpit_referee.failures import Cause, Failure
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import Delivery, Outcome, Tokens
from cogpit_referee.replay.formats import Results
from cogpit_referee.replay.records import DATABASE, encode

# The database holds the seed.
_OWNER_ONLY = 0o600


class Bought(NamedTuple):
    """The stored answers of one seat in one match."""

    match: str
    slot: int
    answers: int
    dollars: float


def has_database(folder: Path) -> bool:
    return os.path.isfile(folder / DATABASE)


class Store:
    """`claim` and `read` open it. A change to its `state` is kept by `save`."""

    def __init__(self, folder: Path, db: Database) -> None:
        self.folder = folder
        self.state = read_state(db)
        self._db = db

    @classmethod
    @contextlib.contextmanager
    def claim(cls, folder: Path) -> Iterator[Self]:
        """For the one run that may change it now. An earlier format is upgraded, for good with the first change."""
        with lock_folder(folder, f"the matches in {folder} are being played by another run"):
            (folder / MATCHES).mkdir(exist_ok=True)
            (folder / DATABASE).touch(_OWNER_ONLY)
            (folder / DATABASE).chmod(_OWNER_ONLY)
            with contextlib.closing(Database(folder / DATABASE)) as db:
                needs_upgrade = _is_earlier(db)
                db.run("PRAGMA journal_mode = WAL")
                db.run("PRAGMA synchronous = NORMAL")
                if needs_upgrade:
                    upgrade(db, folder)
                yield cls(folder, db)

    @classmethod
    @contextlib.contextmanager
    def read(cls, folder: Path) -> Iterator[Self]:
        """It changes nothing in the folder. A league that does not exist is read as an empty one."""
        path = folder / DATABASE
        with contextlib.ExitStack() as stack:
            db = Database(path, opened_at=stack.enter_context(_readable(path)))
            stack.callback(db.close)
            if _is_earlier(db):
                db = stack.enter_context(contextlib.closing(db.copy_in_memory()))
                upgrade(db, folder)
            yield cls(folder, db)

    def save(self) -> None:
        write_copies(self.state, self.folder)
        with self._db.transaction():
            write_state(self._db, self.state)

    @property
    def schedule(self) -> Schedule:
        if self.state.study:
            raise Mistake(f"{self.folder} holds a study; give one of its matches, in {self.folder / MATCHES}")
        if self.state.schedule is None:
            raise Mistake(f"the league in {self.folder} has not begun")
        return self.state.schedule

    def matches_missing(self) -> int:
        """How many matches a run would still have to play."""
        if self.state.ran_to_its_end:
            return 0
        schedule = self.schedule
        seeds = schedule.most_seeds or schedule.seeds
        played = sum(
            (seed_index_of(match) or 0) < seeds for match in self.recorded() if schedule.cells_of_match(match)
        )
        return seeds * schedule.matches_per_seed - played

    def is_finished(self) -> bool:
        return self.state.schedule is not None and not self.matches_missing()

    # Results.

    def has_results(self) -> bool:
        return bool(self._db.run("SELECT 1 FROM results LIMIT 1"))

    def has_begun(self) -> bool:
        """Whether any match has been started, even if the database has since been lost."""
        return self.has_results() or any((self.folder / MATCHES).glob("*"))

    def set_all_aside(self) -> Path:
        """Forgets every match. Gives the folder in which they can still be looked at."""
        places = (self.folder / f"{MATCHES}-under-earlier-rules-{number}" for number in itertools.count(1))
        place = next(each for each in places if not each.exists())
        self.forget(self.recorded())
        self._db.run("DELETE FROM sittings")
        (self.folder / MATCHES).rename(place)
        (self.folder / MATCHES).mkdir()
        return place

    def was_a_false_start(self) -> bool:
        """Whether a player's first match was wasted, and only baselines have played any other. Its terms may change."""
        if not any((self.folder / MATCHES).glob(f"*{WASTED}")):
            return False
        with contextlib.suppress(Damaged):
            played = filter(None, map(self.results, self.recorded()))
            return all(seat["kind"] == SCRIPTED.name for results in played for seat in results["seats"])
        return False

    def recorded(self) -> list[str]:
        """The ids of the matches that have a result."""
        return [match for (match,) in self._db.run("SELECT match FROM results")]

    def played(self, schedule: Schedule) -> Iterator[tuple[Scheduled, Results]]:
        """The schedule's matches that have a result, in its order."""
        indexes = set(map(seed_index_of, self.recorded()))
        for index in filter(indexes.__contains__, range(schedule.seeds)):
            for scheduled in schedule.matches_of(index):
                if results := self.results(scheduled.match):
                    yield scheduled, results

    def results(self, match: str) -> Results | None:
        for (text,) in self._db.run("SELECT CAST(results AS BLOB) FROM results WHERE match = ?", match):
            return parse_results(text, f"the result of match {match} in {self._db.path}")
        return None

    def is_whole(self, match: str) -> bool:
        """Whether its result can be read, and it still has its replay."""
        with contextlib.suppress(Damaged):
            return self.results(match) is not None and has_whole_replay(match_folder(self.folder, match))
        return False

    def efforts(self, match: str) -> dict[int, Effort]:
        """By slot, for the seats that are no baselines."""
        for (text,) in self._db.run("SELECT efforts FROM efforts WHERE match = ?", match):
            with contextlib.suppress(ValidationError):  # they decide no rank
                return _efforts_type().validate_json(text)
        return {}

    def record(self, match: str, results: Results) -> None:
        efforts = efforts_in(match_folder(self.folder, match), results)
        with self._db.transaction():
            self._db.run("REPLACE INTO results VALUES (?, ?)", match, encode(results))
            if efforts:
                self._db.run("REPLACE INTO efforts VALUES (?, ?)", match, json.dumps(efforts))
            self._db.run("DELETE FROM answers WHERE match = ?", match)

    def forget(self, matches: Iterable[str]) -> None:
        with self._db.transaction():
            for match in matches:
                self._db.run("DELETE FROM results WHERE match = ?", match)
                self._db.run("DELETE FROM answers WHERE match = ?", match)

    # In which run of a study each match was begun.

    def note_begun(self, match: str, sitting: int) -> None:
        self._db.run("INSERT OR IGNORE INTO sittings VALUES (?, ?)", match, sitting)

    def sitting_of(self, match: str) -> int:
        """It is 0 if that is unknown."""
        rows = self._db.run("SELECT sitting FROM sittings WHERE match = ?", match)
        return int(rows[0][0]) if rows else 0

    # The answers of models, and the dollars.

    def keep_answer(self, match: str, key: str, delivery: Delivery, cost: float) -> None:
        """Until its match has a result, so that playing that again up to here costs nothing."""
        outcome, failure = delivery.outcome, delivery.failure
        assert outcome
        facts = [
            outcome.status,
            outcome.tokens,
            delivery.seconds,
            failure and [failure.cause, failure.detail],
            *delivery.wasted,
            outcome.served,
        ]
        with self._db.transaction():
            self._db.run(
                "REPLACE INTO answers VALUES (?, ?, ?, ?, ?)",
                match,
                key,
                json.dumps(facts),
                outcome.body,
                cost,
            )

    def answer(self, match: str, key: str) -> Delivery | None:
        for facts, body in self._db.run(
            "SELECT facts, body FROM answers WHERE match = ? AND call = ?", match, key
        ):
            with contextlib.suppress(ValueError, TypeError):  # one that is damaged is bought again
                status, tokens, seconds, blame, *earlier = json.loads(facts)
                served = earlier.pop() if earlier and isinstance(earlier[-1], str) else ""
                outcome = Outcome(status, bytes(body), tokens and Tokens(*tokens), served=served)
                failure = blame and Failure(Cause(blame[0]), blame[1])
                wasted = tuple(each and Tokens(*each) for each in earlier)
                return Delivery(outcome, seconds, failure, bool(blame), wasted, from_cache=True)
        return None

    def answers_bought(self) -> list[Bought]:
        """For each seat that has stored answers, which is only in a match with no result."""
        # A call's key begins with its slot.
        by_seat = "SELECT match, CAST(call AS INTEGER) AS slot, count(*), total(cost) FROM answers GROUP BY match, slot"
        return [Bought(*row) for row in self._db.run(by_seat)]

    def spent(self) -> float:
        """The dollars that all its runs have booked."""
        return float(self._db.run("SELECT total(spent) FROM purse")[0][0])

    def save_spent(self, dollars: float) -> None:
        with self._db.transaction():
            self._db.run("UPDATE purse SET spent = ?", dollars)


@contextlib.contextmanager
def _readable(path: Path) -> Iterator[Path | str]:
    """Where the database can be opened. SQLite writes beside one even to read it, so that may be a copy."""
    if not os.path.isfile(path):
        yield ":memory:"
    elif os.access(path, os.W_OK) and os.access(path.parent, os.W_OK):
        yield path
    else:
        with tempfile.TemporaryDirectory() as folder:
            for part in filter(Path.exists, (path, path.with_name(f"{path.name}-wal"))):
                shutil.copyfile(part, Path(folder, part.name))
            yield Path(folder, path.name)


def _is_earlier(db: Database) -> bool:
    """Whether it needs an upgrade. A format that is newer than today's is a Mistake."""
    if db.format > FORMAT:
        raise Mistake(
            f"the league in {db.path.parent} has format {db.format}, newer than this Cogpit's; upgrade Cogpit"
        )
    return db.format < FORMAT


@cache
def _efforts_type() -> TypeAdapter[dict[int, Effort]]:
    return TypeAdapter(dict[int, Effort])
