"""Opens a run's SQLite file, with errors that name that file, and locks a run's folder."""

import contextlib
import fcntl
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cogpit_referee.mistakes import Mistake


class Database:
    def __init__(self, path: Path, *, opened_at: Path | str | None = None) -> None:
        """Connects to the database at `path`, or to a copy of it at `opened_at`. Errors name `path` either way."""
        self.path = path
        with self._naming_errors():
            self._connection = sqlite3.connect(opened_at or path, timeout=60, isolation_level=None)

    def close(self) -> None:
        self._connection.close()

    def run(self, statement: str, *values: object) -> list[Any]:
        """Runs one SQL statement, and returns the rows that it selects."""
        with self._naming_errors():
            return self._connection.execute(statement, values).fetchall()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Runs the block in a transaction, or in the one already open. Then commits it all, or rolls back on error."""
        if not self._connection.in_transaction:
            self.run("BEGIN")
        with self._naming_errors(), self._connection:
            yield

    @property
    def format(self) -> int:
        return int(self.run("PRAGMA user_version")[0][0])

    def copy_in_memory(self) -> "Database":
        copy = Database(self.path, opened_at=":memory:")
        with self._naming_errors():
            self._connection.backup(copy._connection)
        return copy

    def damaged(self, how: object) -> Mistake:
        """Returns the error to raise when the database is damaged. `how` says what is wrong with it."""
        return Mistake(
            f"{self.path} is damaged: {how}. Move it away and run the league again: its finished matches are kept"
        )

    @contextlib.contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            # SQLite calls it an I/O error when there is no room for the index beside the database.
            is_full = error.sqlite_errorcode == sqlite3.SQLITE_IOERR_SHMSIZE
            raise OSError(f"{self.path}: {'the disk is full' if is_full else error}") from None
        except sqlite3.DatabaseError as error:
            raise self.damaged(error) from None


@contextlib.contextmanager
def lock_folder(folder: Path, if_busy: str, mode: int = 0o777) -> Iterator[None]:
    """Locks the folder for the block, making it if need be. Raises Mistake(if_busy) if it is locked already."""
    with contextlib.ExitStack() as stack:
        try:
            folder.mkdir(mode, parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context((folder / ".lock").open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Mistake(if_busy) from None
        except OSError as error:
            raise Mistake(f"cannot write to the folder {folder}: {error.strerror}") from None
        yield
