"""The files of a program that plays, as far as they could decide its play."""

import hashlib
import os
import re
from collections import deque
from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from cogpit_referee.records import DATABASE, REPLAY

# A folder with more files and folders than this is not looked through to its end.
MOST_ENTRIES = 5000
# A larger file that is no source counts by its size and the time of its last change.
MOST_HASHED_BYTES = 1024 * 1024
EMPTY = hashlib.sha256().hexdigest()[:16]

_SOURCE = re.compile(
    r".*\.(pyw?|pyx|[cm]?[jt]s|rs|go|java|kt|scala|jar|class|c|cc|cpp|h|hpp|cs|rb|pl|pm|php|lua|jl|r|hs|ml|exs?|swift"
    r"|zig|sh|so|wasm)",
    re.IGNORECASE,
)
_WEIGHTS = re.compile(r".*\.(pt|pth|ckpt|np[yz]|pkl|pickle|joblib|onnx|safetensors|gguf|h5|keras|bin)")
_UNIMPORTANT = re.compile(rf".*\.(log|pyc|swp)|.*~|nohup\.out|\.DS_Store|\.seed|\.lock|{DATABASE}.*")
_CACHES = ("__pycache__", "node_modules", "site-packages")
# A folder that holds one of these is an environment, a cache, or Cogpit's own output.
_SIGNS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", DATABASE, REPLAY, "improve.html", ".cogpit-written")


class Program(NamedTuple):
    """Where a player's code is. All its paths are absolute."""

    folder: Path
    # The files that its command names, wherever they are.
    named: tuple[Path, ...] = ()


class Files(NamedTuple):
    """The digests of a program's files, by their paths from its folder."""

    source: dict[str, str]
    other: dict[str, str]
    # False if there were too many to see.
    is_whole: bool = True

    def edited_since(self, before: "Files") -> set[str]:
        """The other files that had something in them and now have something else, and any new file of weights."""
        new_weights = set(filter(_WEIGHTS.fullmatch, self.other.keys() - before.other.keys()))
        return new_weights | {
            path for path, was in before.other.items() if was not in (EMPTY, self.other.get(path, was))
        }

    def has_the_source_of(self, before: "Files") -> bool:
        """A new file does not count, since an old one would have to change to use it."""
        return before.source.items() <= self.source.items()


def program_of(words: list[str]) -> Program:
    """For a command. Its folder is that of the first source file that it names, or of itself, or else this one."""
    named = [Path(word).absolute() for word in words if os.path.isfile(word)]
    scripts = [path for path in named if _SOURCE.fullmatch(path.name)]
    # An interpreter is in a folder bin, and says nothing of where the player is.
    itself = [path for path in named[: os.path.isfile(words[0])] if path.parent.name != "bin"]
    is_a_module = "-m" in words[1:3]
    homes = [] if is_a_module else [path.parent for path in scripts + itself]
    if scripts and scripts[0].suffix == ".sh" and scripts[0].is_relative_to(Path.cwd()):
        homes = []  # it starts some other program, which may be anywhere here
    return Program(homes[0] if homes else Path.cwd(), tuple(named))


def files_of(program: Program, ignored: Collection[Path] = ()) -> Files:
    source, other = dict[str, str](), dict[str, str]()
    found = list(_entries_under(program.folder))
    for path in {*program.named, *found}.difference(ignored):
        is_source = bool(_SOURCE.fullmatch(path.name)) or (not path.suffix and os.access(path, os.X_OK))
        if os.path.isfile(path):
            name = os.path.relpath(path, program.folder).encode(errors="backslashreplace").decode()
            (source if is_source else other)[name] = digest_of(path, however_large=is_source)
    return Files(dict(sorted(source.items())), dict(sorted(other.items())), len(found) < MOST_ENTRIES)


def _entries_under(folder: Path) -> Iterator[Path]:
    """The nearest first, and no more than MOST_ENTRIES."""
    waiting, count = deque([folder]), 0
    while waiting:
        try:
            paths = sorted(waiting.popleft().iterdir())
        except OSError:
            continue
        for path in paths:
            if _UNIMPORTANT.fullmatch(path.name):
                continue
            if os.path.isdir(path):  # noqa: PTH112 - pathlib's raises where it may not look
                if _is_not_the_programs(path):
                    continue
                waiting.append(path)
            yield path
            if (count := count + 1) == MOST_ENTRIES:
                return


def _is_not_the_programs(folder: Path) -> bool:
    name = folder.name
    return name.startswith(".") or name in _CACHES or any(os.path.lexists(folder / sign) for sign in _SIGNS)


def digest_of(path: Path, *, however_large: bool = True) -> str:
    """It is "" for a file that cannot be read."""
    try:
        facts = path.stat()
        if facts.st_size > MOST_HASHED_BYTES and not however_large:
            return f"{facts.st_size} {facts.st_mtime_ns}"
        return _hash(path, facts.st_size, facts.st_ctime_ns)
    except OSError:
        return ""


@lru_cache(2 * MOST_ENTRIES)
def _hash(path: Path, size: int, changed_at: int) -> str:
    """The last two arguments only make an edit miss the cache."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
