"""What a folder holds, and the one way to open it for writing. A folder of another kind is refused."""

import contextlib
import glob
import os
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path

from cogpit.reports.stored import IMPROVEMENT_PAGE
from cogpit.store import COMPETITION_FILE, SEED_FILE, Store, has_database
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay.reading import Replay, read_replay
from cogpit_referee.replay.records import DATABASE, PRIVATE, REPLAY

# An improvement keeps its database and its matches in this folder inside its own.
TRIALS = "trials"
# A league keeps its earlier rounds in this folder inside its own.
ROUNDS = "rounds"


class Kind(StrEnum):
    MATCH = "match"
    COMPARISON = "comparison"
    LEAGUE = "league"
    STUDY = "study"
    IMPROVEMENT = "improvement"
    COMPETITION = "served competition"
    CLASS = "class"


# A kind that has a database of its own records its kind there. The others are known by a file that only they have.
_FILES_OF_KINDS = {
    REPLAY: Kind.MATCH,
    COMPETITION_FILE: Kind.COMPETITION,
    f"{PRIVATE}/class.json": Kind.CLASS,
    f"team-[0-9]*/{REPLAY}": Kind.CLASS,
    f"{ROUNDS}/1/{DATABASE}": Kind.LEAGUE,
}


def kind_in(folder: Path) -> str:
    """Returns the kind of thing that the folder holds, or "" if it holds nothing of Cogpit's."""
    if recorded := _recorded_kind(folder):
        return recorded
    if _recorded_kind(folder / TRIALS) == Kind.IMPROVEMENT:
        return Kind.IMPROVEMENT
    if os.path.isfile(folder / SEED_FILE) and _has_file(folder, f"compare-*/{DATABASE}"):
        return "set of comparisons"  # which share that seed
    return next((kind for pattern, kind in _FILES_OF_KINDS.items() if _has_file(folder, pattern)), "")


def _recorded_kind(folder: Path) -> str:
    """Returns the kind that the folder's database gives, or that the copies beside a lost database give, or ""."""
    if not (has_database(folder) or os.path.isfile(folder / SEED_FILE)):
        return ""
    with Store.read(folder) as store:
        return store.state.kind


def _has_file(folder: Path, pattern: str) -> bool:
    return bool(glob.glob(pattern, root_dir=folder))  # noqa: PTH207 - pathlib raises on a name that is too long


def require_kind(folder: Path, kind: str) -> None:
    """Raises a Mistake if the folder holds something of another kind. Call it before anything is written there."""
    _require_same(folder, kind_in(folder), kind)


def _require_same(folder: Path, found: str, wanted: str) -> None:
    # A folder's record may leave a choice open, as in "league or comparison".
    if found and wanted not in found.split(" or "):
        article = "an" if found[0] in "aeiou" else "a"
        raise Mistake(f"--out {folder} already contains {article} {found}; choose another folder")


@contextlib.contextmanager
def open_folder(folder: Path, kind: str, *, read_only: bool = False) -> Iterator[Store]:
    """Yields the store of the run in that folder, locked unless `read_only`. Raises a Mistake if it is another kind."""
    require_kind(folder, kind)
    place = folder / TRIALS if kind == Kind.IMPROVEMENT else folder
    if place != folder and has_database(folder):
        raise Mistake(
            f"--out {folder} contains the matches of an improvement; give the improvement's own folder, {folder.parent}"
        )
    with Store.read(place) if read_only else Store.claim(place) as store:
        _require_same(place, store.state.kind, kind)  # another run may have taken it in the meantime
        store.state.kind = kind
        yield store


def folder_for(file: Path | None, kind: str, out: Path | None, default: Path) -> Path:
    """Returns the output folder for a league or a study: `out`, or else the default. `file` is the one that has it.

    It raises a Mistake if the folder belongs to another kind of run or another file, unless `out` is given and that
    file is gone.
    """
    folder = out or default
    require_kind(folder, kind)
    with Store.read(folder) as store:
        owner = store.state.file
    other = Path(os.path.normpath(folder.resolve() / owner))
    if owner in ("", file and path_from(folder, file)) or (out and not other.exists()):
        return folder
    remedy = f"Give {file or 'this one'} a folder of its own with --out"
    if not other.exists():
        remedy += f". If you have only moved or renamed that file, give --out {folder} once"
    raise Mistake(f"{folder} belongs to the {kind} file {other}. {remedy}")


def path_from(folder: Path, file: Path) -> str:
    """Returns the file's path relative to the folder, which stays true when the two are moved together."""
    return os.path.relpath(file.resolve(), folder.resolve()).encode(errors="backslashreplace").decode()


def open_match(place: Path) -> Replay:
    """Reads the replay of one match from its folder or file. For anything else, it raises a Mistake with advice."""
    if place.is_dir() and not (place / REPLAY).exists():
        kind = kind_in(place)
        if kind == Kind.IMPROVEMENT:
            raise Mistake(f"{place} contains an improvement; open {place / IMPROVEMENT_PAGE} in a browser")
        if kind == Kind.COMPETITION:
            raise Mistake(
                f"{place} contains a served competition; give one of its leagues, such as {place / 'final'}"
            )
        with Store.read(place) as store:
            store.require_its_database()
        if inside := sorted(place.glob(f"*/{REPLAY}")):
            raise Mistake(f"{place} is a folder of matches; give one of them, such as {inside[0].parent}")
        raise Mistake(f"{place} contains neither a match ({REPLAY}) nor a league ({DATABASE})")
    if place.suffix == ".html":
        raise Mistake(f"{place} is a page for a browser; give its folder, {place.parent}")
    return read_replay(place)
