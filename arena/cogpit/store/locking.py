"""The lock that gives a folder to one run at a time."""

import contextlib
import fcntl
from collections.abc import Iterator
from pathlib import Path

from cogpit_referee.mistakes import Mistake


@contextlib.contextmanager
def lock_folder(folder: Path, if_busy: str, mode: int = 0o777) -> Iterator[None]:
    """It makes the folder if need be. If another run has it, the Mistake says `if_busy`."""
    with contextlib.ExitStack() as stack:
        try:
            folder.mkdir(mode, parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context((folder / ".lock").open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Mistake(if_busy) from None
        except OSError as error:
            raise Mistake(f"cannot write to the folder {folder}: {error.strerror}") from None
        yield
