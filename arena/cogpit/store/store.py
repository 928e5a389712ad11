"""One run's folder: its state, results, answers and dollars, in SQLite beside its matches."""

import contextlib
import itertools
import json
import os
import shlex
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
    fits_its_stamp,
    match_folder,
    parse_results,
    read_stamp,
    write_stamp,
)
from cogpit.store.schedule import Schedule, Scheduled, seed_index_of
from cogpit.store.state import read_state, write_copies, write_state
from cogpit_referee.failures import Cause, Failure
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import Delivery, Outcome, Tokens
from cogpit_referee.replay import verifying
from cogpit_referee.replay.formats import Results
from cogpit_referee.replay.reading import Replay, read_replay
from cogpit_referee.replay.records import DATABASE, RESULTS, encode

# The database holds the seed.
_OWNER_ONLY = 0o600


class Bought(NamedTuple):
    """How many model answers are stored for one seat of an unfinished match, and what they cost."""

    match: str
    slot: int
    answers: int
    dollars: float


def has_database(folder: Path) -> bool:
    return os.path.isfile(folder / DATABASE)


def read_stored_replay(folder: Path) -> Replay:
    """Returns the replay of one of a run's finished matches. If that is damaged, it raises Damaged with the remedy."""
    try:
        replay = read_replay(folder)
        if replay.results is None:
            raise Mistake(replay.describe_cut())
        if len(replay.turns) != replay.results["turns"] or fits_its_stamp(folder) is False:
            verifying.verify(replay)
    except (Mistake, verifying.Differs) as why:
        run = Path(os.path.relpath(folder.parent.parent))
        with Store.read(run) as store:
            raise Damaged(f"match {folder.name} of {run} is damaged: {why}. {store.how_to_fix()}") from None
    return replay


class Store:
    """The folder and database of a league or other run. Use `claim` or `read`, and `save` after changing `state`."""

    def __init__(self, folder: Path, db: Database) -> None:
        self.folder = folder
        self.state = read_state(db)
        self._db = db

    @classmethod
    @contextlib.contextmanager
    def claim(cls, folder: Path) -> Iterator[Self]:
        """Locks the folder and opens its store for writing. An upgrade of its format is saved with the first change."""
        with lock_folder(folder, f"the matches in {folder} are being played by another run"):
            (folder / MATCHES).mkdir(exist_ok=True)
            (folder / DATABASE).touch(_OWNER_ONLY)
            (folder / DATABASE).chmod(_OWNER_ONLY)
            with contextlib.closing(Database(folder / DATABASE)) as db:
                needs_upgrade = _needs_upgrade(db)
                db.run("PRAGMA journal_mode = WAL")
                db.run("PRAGMA synchronous = NORMAL")
                if needs_upgrade:
                    upgrade(db, folder)
                yield cls(folder, db)

    @classmethod
    @contextlib.contextmanager
    def read(cls, folder: Path) -> Iterator[Self]:
        """Opens the folder's store without changing anything on disk. A folder with no database reads as empty."""
        path = folder / DATABASE
        with contextlib.ExitStack() as stack:
            db = Database(path, opened_at=stack.enter_context(_readable(path)))
            stack.callback(db.close)
            if _needs_upgrade(db):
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
            raise Mistake(
                f"{self.folder} contains a study; give one of its matches, in {self.folder / MATCHES}"
            )
        if self.state.schedule is None:
            self.require_its_database()
            raise Mistake(f"the league in {self.folder} has not begun")
        return self.state.schedule

    def matches_missing(self) -> int:
        """Returns how many scheduled matches have no result, or 0 if the last command played all that it ever will."""
        if self.state.ran_to_its_end:
            return 0
        schedule = self.schedule
        seeds = schedule.most_seeds or schedule.seeds
        scheduled = filter(schedule.rated_seats_of_match, self.recorded())
        played = sum((seed_index_of(match) or 0) < seeds for match in scheduled)
        return seeds * schedule.matches_per_seed - played

    def is_finished(self) -> bool:
        return self.state.schedule is not None and not self.matches_missing()

    # Results.

    def has_results(self) -> bool:
        return bool(self._db.run("SELECT 1 FROM results LIMIT 1"))

    def has_begun(self) -> bool:
        """Returns whether any match has been started, even if the database has since been lost."""
        return self.has_results() or any((self.folder / MATCHES).glob("*"))

    def set_all_aside(self) -> Path:
        """Forgets every result, and moves the matches' files to a new folder, whose path it returns."""
        places = (self.folder / f"{MATCHES}-under-earlier-rules-{number}" for number in itertools.count(1))
        place = next(path for path in places if not path.exists())
        self.forget(self.recorded())
        self._db.run("DELETE FROM sittings")
        (self.folder / MATCHES).rename(place)
        (self.folder / MATCHES).mkdir()
        return place

    def was_a_false_start(self) -> bool:
        """Returns whether a match was set aside for late or cut-off replies, and only baselines have any results."""
        if not any((self.folder / MATCHES).glob(f"*{WASTED}")):
            return False
        with contextlib.suppress(Damaged):
            played = filter(None, map(self.results, self.recorded()))
            return all(seat["kind"] == SCRIPTED.name for results in played for seat in results["seats"])
        return False

    def recorded(self) -> list[str]:
        """Returns the ids of the matches that have a result."""
        return [match for (match,) in self._db.run("SELECT match FROM results")]

    def finished(self) -> set[str]:
        """Returns the ids of the matches that have a result, in the database or only in their folders."""
        on_disk = (results.parent.name for results in (self.folder / MATCHES).glob(f"*/{RESULTS}"))
        return {match for match in (*on_disk, *self.recorded()) if not match.endswith(WASTED)}

    def played(self, schedule: Schedule) -> Iterator[tuple[Scheduled, Results]]:
        """Yields each match of the schedule that has a result, with that result, in the schedule's order."""
        indexes = set(map(seed_index_of, self.recorded()))
        for index in filter(indexes.__contains__, range(schedule.seeds)):
            for scheduled in schedule.matches_of(index):
                if results := self.results(scheduled.match):
                    yield scheduled, results

    def results(self, match: str) -> Results | None:
        for (text,) in self._db.run("SELECT CAST(results AS BLOB) FROM results WHERE match = ?", match):
            try:
                return parse_results(text, f"the result of match {match} in {self._db.path}")
            except Damaged as damage:
                raise Damaged(f"{damage}. {self.how_to_fix()}") from None
        return None

    def how_to_fix(self) -> str:
        """Returns a sentence with the command that plays this run's damaged matches again."""
        state, folder = self.state, self.folder.resolve()
        # A player's command, and a comparison's files, are found from the folder that it was run from.
        start = os.path.normpath(folder / state.run_from) if state.run_from else os.curdir
        if state.file:
            file = os.path.relpath(folder / state.file, start)
            words = ["cogpit", "study" if state.kind == "study" else "league", file]
        elif not (words := state.command):
            return f"To fix it, run the {state.kind or 'league'} in {self.folder} again"
        going = "" if os.path.relpath(start) == os.curdir else f"cd {shlex.quote(os.path.relpath(start))} && "
        return f"To fix it, run: {going}{shlex.join([*words, '--out', os.path.relpath(folder, start)])}"

    def has_lost_results(self) -> bool:
        """Returns whether the folder has finished matches, but a database that knows of none."""
        return not self.has_results() and bool(self.finished())

    def require_its_database(self) -> None:
        """Raises Damaged if the folder has finished matches, but no database that knows of the run."""
        if not (self.state.schedule or self.state.study) and self.has_lost_results():
            raise Damaged(f"{self.folder / DATABASE} is missing or empty. {self.how_to_fix()}")

    def efforts(self, match: str) -> dict[int, Effort]:
        """Returns each seat's time and retries in that match, by slot. Baselines are left out."""
        for (text,) in self._db.run("SELECT efforts FROM efforts WHERE match = ?", match):
            with contextlib.suppress(ValidationError):  # no rank depends on them
                return _efforts_type().validate_json(text)
        return {}

    def record(self, match: str, results: Results) -> None:
        """Stores the results of a finished match whose files are sound, and stamps its folder."""
        folder = match_folder(self.folder, match)
        efforts = efforts_in(folder, results)
        if (stamp := read_stamp(folder)) and stamp.sitting:  # the database may have lost it
            self.note_begun(match, stamp.sitting)
        write_stamp(folder, self.sitting_of(match))
        with self._db.transaction():
            self._db.run("REPLACE INTO results VALUES (?, ?)", match, encode(results))
            if efforts:
                self._db.run("REPLACE INTO efforts VALUES (?, ?)", match, json.dumps(efforts))
            self._db.run("DELETE FROM answers WHERE match = ?", match)
            self._db.run("DELETE FROM measured WHERE match = ?", match)

    def forget(self, matches: Iterable[str]) -> None:
        with self._db.transaction():
            for match in matches:
                self._db.run("DELETE FROM results WHERE match = ?", match)
                self._db.run("DELETE FROM answers WHERE match = ?", match)

    # The values of those of a study's measures that a match's results do not hold.

    def measured(self) -> dict[tuple[str, str], float | None]:
        """Returns the stored values by match and measure. None says that the measure has no value in that match."""
        return {(match, measure): value for match, measure, value in self._db.run("SELECT * FROM measured")}

    def keep_measured(self, measure: str, by_match: Mapping[str, float | None]) -> None:
        with self._db.transaction():
            for match, value in by_match.items():
                self._db.run("REPLACE INTO measured VALUES (?, ?, ?)", match, measure, value)

    def forget_measured(self, kept: Sequence[str]) -> None:
        """Forgets the stored values of every measure but those that are named."""
        with self._db.transaction():
            self._db.run(
                "DELETE FROM measured WHERE measure NOT IN (SELECT value FROM json_each(?))", json.dumps(kept)
            )

    # Sittings: which use of the command on a study began each match.

    def note_begun(self, match: str, sitting: int) -> None:
        self._db.run("INSERT OR IGNORE INTO sittings VALUES (?, ?)", match, sitting)

    def sitting_of(self, match: str) -> int:
        """Returns the number of the sitting that began that match, or 0 if that is unknown."""
        rows = self._db.run("SELECT sitting FROM sittings WHERE match = ?", match)
        return int(rows[0][0]) if rows else 0

    # The answers of models, and the dollars.

    def keep_answer(self, match: str, key: str, delivery: Delivery, cost: float) -> None:
        """Stores a model's answer until its match has a result, so that restarting the match does not pay again."""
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
        row = match, key, json.dumps(facts), outcome.body, cost
        with self._db.transaction():
            self._db.run("REPLACE INTO answers VALUES (?, ?, ?, ?, ?)", *row)

    def answer(self, match: str, key: str) -> Delivery | None:
        rows = self._db.run("SELECT facts, body FROM answers WHERE match = ? AND call = ?", match, key)
        for facts, body in rows:
            with contextlib.suppress(ValueError, TypeError):  # a damaged answer is paid for again
                status, tokens, seconds, blame, *earlier = json.loads(facts)
                served = earlier.pop() if earlier and isinstance(earlier[-1], str) else ""
                outcome = Outcome(status, bytes(body), tokens and Tokens(*tokens), served=served)
                failure = blame and Failure(Cause(blame[0]), blame[1])
                wasted = tuple(used and Tokens(*used) for used in earlier)
                return Delivery(outcome, seconds, failure, bool(blame), wasted, from_cache=True)
        return None

    def answers_bought(self) -> list[Bought]:
        """Returns the count and cost of each seat's stored answers. Only matches with no result have any."""
        # A call's key begins with its slot.
        by_seat = "SELECT match, CAST(call AS INTEGER) AS slot, count(*), total(cost) FROM answers GROUP BY match, slot"
        return [Bought(*row) for row in self._db.run(by_seat)]

    def spent(self) -> float:
        """Returns the dollars spent on model calls by all the commands that have played matches in this folder."""
        return float(self._db.run("SELECT total(spent) FROM purse")[0][0])

    def save_spent(self, dollars: float) -> None:
        with self._db.transaction():
            self._db.run("UPDATE purse SET spent = ?", dollars)


@contextlib.contextmanager
def _readable(path: Path) -> Iterator[Path | str]:
    """Yields the path at which to open the database: a temporary copy if it is read-only, or ":memory:" if absent."""
    if not os.path.isfile(path):
        yield ":memory:"
    elif os.access(path, os.W_OK) and os.access(path.parent, os.W_OK):
        yield path
    else:
        with tempfile.TemporaryDirectory() as folder:
            for part in filter(Path.exists, (path, path.with_name(f"{path.name}-wal"))):
                shutil.copyfile(part, Path(folder, part.name))
            yield Path(folder, path.name)


def _needs_upgrade(db: Database) -> bool:
    """Returns whether the database needs an upgrade. Raises a Mistake if its format is newer than this Cogpit's."""
    if db.format > FORMAT:
        raise Mistake(
            f"the league in {db.path.parent} has format {db.format}, newer than this Cogpit's; upgrade Cogpit"
        )
    return db.format < FORMAT


@cache
def _efforts_type() -> TypeAdapter[dict[int, Effort]]:
    return TypeAdapter(dict[int, Effort])
