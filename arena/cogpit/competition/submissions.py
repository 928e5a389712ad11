"""Reads submissions as students send them. They are strangers' files, so nothing in them is run or followed."""

import errno
import io
import itertools
import os
import re
import stat
import struct
import unicodedata
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO, NamedTuple

from cogpit.formatting import printable
from cogpit.listener import Listener
from cogpit_referee.mistakes import Mistake

MOST_MEBIBYTES, MOST_FILES = 50, 1000
# The most files that a zip may list, ignored ones included, and the most Python environments that are skipped in it.
MOST_LISTED, MOST_ENVIRONMENTS = 50_000, 10
LONGEST_PATH = 500
# A table for `str.translate` that turns every kind of Unicode space into a plain one.
SPACES = dict.fromkeys([0xA0, 0x1680, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000], " ")
DOCKERFILE, BOT, JS_BOT, ORDERS = "Dockerfile", "bot.py", "bot.js", "orders.txt"
# The first of these files that a submission has decides its kind. A Dockerfile often comes with a bot.py.
MAIN_FILES = (DOCKERFILE, BOT, JS_BOT, ORDERS)
_CLUTTER = {"__macosx", ".ds_store", "thumbs.db", "desktop.ini", "__pycache__", ".git", ".venv", "venv"}
_SIGN_OF_AN_ENVIRONMENT = "pyvenv.cfg"
_LISTED_FILE = b"PK\x01\x02"
_NOT_UTF8 = "it has a file whose name is not UTF-8. Rename that file using plain letters"
_SCRIPTS = (".py", ".sh")
_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    NotImplementedError,
    RuntimeError,
    ValueError,
    OverflowError,
    struct.error,
)

Files = dict[PurePosixPath, bytes]
# A file's path inside the submission, and how to open it.
Member = tuple[PurePosixPath, Callable[[], IO[bytes]]]


class SubmissionRefused(Mistake):
    """A submission cannot play. The message may be published, and the details are for its entrant alone."""

    def __init__(self, why: str, details: list[str]) -> None:
        super().__init__(why)
        self.details = details


class Submission(NamedTuple):
    # One of MAIN_FILES. It is among the files under exactly that name.
    main: str
    files: Files


def places_in(folder: Path, listener: Listener) -> dict[str, list[Path]]:
    """Returns the paths of the submissions in the folder, by entrant's name. Names that differ only in case are one."""
    try:
        found = sorted(
            path for path in folder.iterdir() if not (path.name.startswith(".") or _is_clutter(path.name))
        )
    except OSError as error:
        raise Mistake(f"cannot read the entries in {folder}: {error.strerror}") from None
    alike = defaultdict(list)
    for path in filter(_may_be_an_entry, found):
        alike[_name_of(path).casefold()].append(path)
    for path in itertools.filterfalse(_may_be_an_entry, found):
        if (name := _name_of(path).casefold()) in alike or name == "readme":
            listener.warn(f"{path} is left out, since an entry must be a folder or a .zip")
        else:
            alike[name].append(path)  # its sender is told why it cannot play
    return {_name_of(paths[0]): paths for paths in alike.values()}


def _may_be_an_entry(path: Path) -> bool:
    return path.is_dir() or path.is_symlink() or _is_zip(path.name)


def _name_of(place: Path) -> str:
    name = place.name if place.is_dir() else re.sub(r"(?i)(\.tar)?\.\w+\Z", "", place.name)
    return name.translate(SPACES).strip().encode(errors="backslashreplace").decode()


def _is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def _is_clutter(name: str) -> bool:
    return name.lower() in _CLUTTER or name.startswith("._")


def _is_of_npm(parts: Sequence[str]) -> bool:
    """Returns whether the path leads into the folder of links to commands that `npm install` makes."""
    return ("node_modules", ".bin") in itertools.pairwise(parts)


def read_submission(place: Path) -> Submission:
    """Reads a submission's folder or zip into memory. If it is invalid, raises a Mistake that is safe to publish."""
    if place.is_symlink():
        raise Mistake("it is a symbolic link. Send the folder or the .zip itself")
    if not _may_be_an_entry(place):
        raise Mistake(
            f"it is the single file {printable(place.name)}. "
            f"Send a folder or a .zip, with {BOT}, {JS_BOT} or {ORDERS} in it"
        )
    try:
        files = _read(_in_folder(place)) if place.is_dir() else _unzipped(place)
        zips = [path for path in files if _is_zip(path.name)]
        if place.is_dir() and len(zips) == 1 and not _mains_among(files):
            files = _unzipped(io.BytesIO(files[zips[0]]))
    except OSError as error:
        raise Mistake(f"it cannot be read: {error.strerror}") from None
    return _with_its_main_file(files)


def _in_folder(folder: Path) -> Iterator[Member]:
    waiting = [folder]
    while waiting:
        for entry in os.scandir(waiting.pop()):
            path = Path(entry.path)
            if _is_clutter(entry.name) or _is_of_npm(path.relative_to(folder).parts):
                continue
            inside = _checked_path(PurePosixPath(path.relative_to(folder)))
            if entry.is_file(follow_symlinks=False):
                yield inside, partial(io.FileIO, path)
            elif not entry.is_dir(follow_symlinks=False):
                raise _not_a_plain_file(inside)
            elif not os.path.lexists(path / _SIGN_OF_AN_ENVIRONMENT):
                waiting.append(path)


def _checked_path(path: PurePosixPath) -> PurePosixPath:
    """Returns the path in Unicode's NFC form. Raises a Mistake if it is too long, or is not valid UTF-8."""
    if len(str(path)) > LONGEST_PATH:
        raise Mistake(f"it has a path of over {LONGEST_PATH} characters")
    if re.search("[\0\ud800-\udfff]", str(path)):
        raise Mistake(_NOT_UTF8)
    return PurePosixPath(unicodedata.normalize("NFC", str(path)))


def _not_a_plain_file(path: object) -> Mistake:
    return Mistake(f"{path} is a link or a special file. Send the file itself")


def _unzipped(place: Path | io.BytesIO) -> Files:
    if isinstance(place, Path):
        if not place.is_file():
            raise _not_a_plain_file(place.name)
        if place.stat().st_size > MOST_MEBIBYTES << 20:
            raise _too_large()
        place = io.BytesIO(place.read_bytes())
    # ZipFile reads the whole list of files into memory, so they are counted before it is opened.
    if place.getvalue().count(_LISTED_FILE) > MOST_LISTED:
        raise _too_large()
    try:
        with zipfile.ZipFile(place, metadata_encoding="utf-8") as archive:
            return _read(_in_zip(archive))
    except UnicodeDecodeError:
        raise Mistake(_NOT_UTF8) from None
    except _ZIP_ERRORS:
        raise Mistake("its zip file is damaged, or has a password") from None


def _in_zip(archive: zipfile.ZipFile) -> Iterator[Member]:
    # Some Windows programs write backslashes.
    names = (name.replace("\\", "/") for name in archive.namelist())
    signs = [name for name in names if name.endswith(f"/{_SIGN_OF_AN_ENVIRONMENT}")][:MOST_ENVIRONMENTS]
    environments = tuple(name.removesuffix(_SIGN_OF_AN_ENVIRONMENT) for name in signs)
    for info in archive.infolist():
        if info.filename.replace("\\", "/").startswith(environments):
            continue
        path = PureWindowsPath(_checked_path(PurePosixPath(info.filename)))
        if path.anchor or ".." in path.parts:
            raise Mistake(
                f"the path {info.filename[:80]!r} in its zip file points outside the entry's folder"
            )
        if (
            any(map(_is_clutter, path.parts))
            or _is_of_npm(path.parts)
            or info.filename.endswith(("/", "\\"))
            or not path.parts
        ):
            continue
        if stat.S_ISLNK(info.external_attr >> 16):
            raise _not_a_plain_file(info.filename[:80])
        # Python unpacks any other kind with no limit on memory.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Mistake(
                "its zip file uses an unusual compression, such as bzip2 or LZMA. Make an ordinary zip file"
            )
        yield PurePosixPath(*path.parts), partial(archive.open, info)


def _too_large() -> Mistake:
    return Mistake(f"it is over the limit of {MOST_MEBIBYTES} MiB or {MOST_FILES} files")


def _read(members: Iterator[Member]) -> Files:
    """Reads the files into memory, with CRLF as LF in scripts. Raises a Mistake if they are too big or too many."""
    files, room = Files(), MOST_MEBIBYTES << 20
    for count, (path, opened) in enumerate(members, 1):
        with opened() as file:
            content = file.read(room + 1)
        room -= len(content)
        if room < 0 or count > MOST_FILES:
            raise _too_large()
        # A shell cannot run a script with CRLF.
        is_script = path.suffix.lower() in _SCRIPTS or path.name.lower() == DOCKERFILE.lower()
        files[path] = content.replace(b"\r\n", b"\n") if is_script else content
    return files


def _mains_among(files: Files) -> list[PurePosixPath]:
    return [path for path in files if path.name.lower() in map(str.lower, MAIN_FILES)]


def _with_its_main_file(files: Files) -> Submission:
    """Returns the submission rooted at the topmost folder that has a Dockerfile, bot.py, bot.js or orders.txt.

    Files outside that folder are left out. It raises a Mistake if there is no such file, or if the choice is ambiguous.
    """
    wanted = {name.lower(): name for name in MAIN_FILES}
    mains = _mains_among(files)
    if not mains:
        some = ", ".join(sorted(path.name[:40] for path in files)[:5]) or "nothing"
        raise Mistake(f"it has no {ORDERS}, {BOT}, {JS_BOT} or {DOCKERFILE}. It has {some}")

    def precedence(path: PurePosixPath) -> tuple[int, int]:
        return len(path.parts), MAIN_FILES.index(wanted[path.name.lower()])

    main, *others = sorted(mains, key=lambda path: (precedence(path), path))
    for other in others:
        is_in_another_folder = len(other.parts) == len(main.parts) and other.parent != main.parent
        if precedence(other) == precedence(main) or is_in_another_folder:
            raise Mistake(f"it has both {main} and {other}. Send only one of them")
    name = wanted[main.name.lower()]
    inside = {
        path.relative_to(main.parent): data
        for path, data in files.items()
        if path.is_relative_to(main.parent)
    }
    inside[PurePosixPath(name)] = inside.pop(PurePosixPath(main.name))
    return Submission(name, inside)


def write_out(files: Files, folder: Path) -> None:
    """Writes the files under `folder`, and gives everything there mode 755, so that another user can run them."""
    try:
        for path, content in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
    except (FileExistsError, IsADirectoryError, NotADirectoryError):
        raise Mistake(f"it has a file and a folder with the same name, in the path {path}") from None
    except OSError as error:
        if error.errno != errno.ENAMETOOLONG:
            raise
        raise Mistake("it has a file whose name is too long") from None
    for written in (folder, *folder.rglob("*")):
        written.chmod(0o755)
