"""The hidden folder in which Cogpit notes what has been run from the current folder.

No run needs it, so a run goes on if it cannot be written.
"""

import contextlib
import os
from pathlib import Path

from cogpit_referee.mistakes import Mistake

FOLDER = Path(".cogpit")
LATEST = FOLDER / "latest"


def note_latest_run(folder: Path) -> None:
    write_note(LATEST, "wb", os.fsencode(folder))


def latest_run() -> Path:
    """Returns the folder of the last match, comparison, league or study run from here. Raises a Mistake if none."""
    if not (noted := read_note(LATEST)):
        raise Mistake(
            "nothing has been played from this folder yet; give the folder of a match or a comparison"
        )
    folder = Path(os.fsdecode(noted))
    if not os.path.isdir(folder):  # noqa: PTH112 - pathlib's raises on a name that is too long
        raise Mistake(
            f"the latest run from this folder was in {folder}, which no longer exists; give another folder"
        )
    return folder


def read_note(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return b""


def write_note(path: Path, mode: str, content: bytes) -> None:
    with contextlib.suppress(OSError):
        FOLDER.mkdir(0o700, exist_ok=True)
        path.parent.mkdir(exist_ok=True)
        (FOLDER / ".gitignore").write_text("*\n")
        with path.open(mode) as file:
            file.write(content)
