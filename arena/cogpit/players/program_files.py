"""Makes digests of what could decide a program's play: the files in its folder, or a Python object's code."""

import enum
import functools
import hashlib
import inspect
import numbers
import operator
import os
import pathlib
import re
import types
from collections import deque
from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from cogpit_referee.replay.records import DATABASE, REPLAY

# No more than this many files and subfolders of a program's folder are looked at.
MOST_ENTRIES = 5000
# A larger file is compared by its size and the time of its last change, unless it is source code.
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
_MARKERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", DATABASE, REPLAY, "improve.html", ".cogpit-written")

_CONSTANTS = (type(None), bool, int, float, complex, str, bytes)


class Program(NamedTuple):
    """Where a player's code is: its folder, and the files that its command names. All paths are absolute."""

    folder: Path
    # The files that its command names, wherever they are.
    named: tuple[Path, ...] = ()


class Files(NamedTuple):
    """The digests of a program's files, by their paths from its folder."""

    source: dict[str, str]
    other: dict[str, str]
    # False if the folder had too many files to look at them all.
    is_whole: bool = True

    def edited_since(self, before: "Files") -> set[str]:
        """Returns the non-source files that were non-empty in `before` and have changed, and new model-weight files."""
        new_weights = set(filter(_WEIGHTS.fullmatch, self.other.keys() - before.other.keys()))
        edited = {path for path, was in before.other.items() if was not in (EMPTY, self.other.get(path, was))}
        return new_weights | edited

    def has_the_source_of(self, before: "Files") -> bool:
        """Returns whether each source file of `before` is still here and unchanged. New files are ignored."""
        return before.source.items() <= self.source.items()


def program_of(words: list[str]) -> Program:
    """Returns the files that a command names, and a guess at its code's folder: its script's, or the current one."""
    named = [Path(word).absolute() for word in words if os.path.isfile(word)]
    scripts = [path for path in named if _SOURCE.fullmatch(path.name)]
    # A program in a folder named bin is taken for an interpreter, which says nothing of where the player is.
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
    """Yields up to MOST_ENTRIES paths under the folder, shallowest first. Skips logs, caches and hidden folders."""
    waiting, count = deque([folder]), 0
    while waiting:
        try:
            paths = sorted(waiting.popleft().iterdir())
        except OSError:
            continue
        for path in paths:
            if _UNIMPORTANT.fullmatch(path.name):
                continue
            if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises if permission is denied
                if _is_not_the_programs(path):
                    continue
                waiting.append(path)
            yield path
            if (count := count + 1) == MOST_ENTRIES:
                return


def _is_not_the_programs(folder: Path) -> bool:
    is_skipped_by_name = folder.name.startswith(".") or folder.name in _CACHES
    return is_skipped_by_name or any(os.path.lexists(folder / marker) for marker in _MARKERS)


def digest_of(path: Path, *, however_large: bool = True) -> str:
    """Returns a digest of the file's content, or "" if the file cannot be read.

    If `however_large` is false, a file of over 1 MiB is not read, and its size and time of change are returned instead.
    """
    try:
        facts = path.stat()
        if facts.st_size > MOST_HASHED_BYTES and not however_large:
            return f"{facts.st_size} {facts.st_mtime_ns}"
        return _hash(path, facts.st_size, facts.st_ctime_ns)
    except OSError:
        return ""


@lru_cache(2 * MOST_ENTRIES)
def _hash(path: Path, size: int, changed_at: int) -> str:
    """Returns a short hash of the file's content. `size` and `changed_at` only make an edited file miss the cache."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def code_digest_of(player: object) -> str:
    """Returns a digest of a function's or class's code, which is the same in any process and at any line number."""
    module = getattr(getattr(player, "func", player), "__module__", "")
    return hashlib.sha256(ascii(_Outline(module).of(player)).encode()).hexdigest()


class _Outline:
    """Reduces code and data to plain values for hashing. Anything from outside the player's module is just a name."""

    def __init__(self, module: str) -> None:
        self._module = module
        self._open: set[int] = set()

    def of(self, value: object) -> object:
        if isinstance(value, _CONSTANTS):
            return value
        if id(value) in self._open:
            return "itself"
        self._open.add(id(value))
        try:
            return self._parts(value)
        finally:
            self._open.remove(id(value))

    def _parts(self, value: object) -> object:
        match value:
            case tuple() | list():
                return [self.of(item) for item in value]
            case set() | frozenset():
                return sorted(ascii(self.of(item)) for item in value)
            case dict():
                return self.of(list(value.items()))
            case functools.partial():
                return self.of([value.func, value.args, value.keywords])
            case types.MethodType():
                return self.of([value.__func__, value.__self__])
            case staticmethod() | classmethod():
                return self.of(value.__func__)
            case types.CodeType():
                return self.of([value.co_code, value.co_consts, value.co_names])
            case types.FunctionType() if value.__module__ == self._module:
                return self._function(value)
            case type() if value.__module__ == self._module:
                members = {key: member for key, member in vars(value).items() if _is_written(key, member)}
                return self.of([value.__name__, value.__bases__, members])
            case numbers.Number() | enum.Enum() | pathlib.PurePath() | range():
                return repr(value)
            case _ if hasattr(type(value), "tolist"):  # an array or a tensor
                return hashlib.sha256(repr(operator.methodcaller("tolist")(value)).encode()).hexdigest()
            case _ if type(value).__module__ == self._module:
                return self.of([type(value), getattr(value, "__dict__", None)])
        return getattr(value, "__qualname__", type(value).__qualname__)

    def _function(self, function: types.FunctionType) -> object:
        enclosed = [cell.cell_contents for cell in function.__closure__ or () if cell != types.CellType()]
        used = (function.__globals__.get(name) for name in _names(function.__code__))
        # A global list or dict is as likely to be a log that play fills as a part of the policy.
        settled = [value for value in used if not isinstance(value, list | dict | set)]
        return self.of([function.__code__, function.__defaults__, function.__kwdefaults__, enclosed, settled])


def _is_written(key: str, member: object) -> bool:
    """Returns whether the class's author wrote that member, as opposed to Python having added it."""
    return inspect.isfunction(member) or not key.startswith(("__", "_abc_"))


def _names(code: types.CodeType) -> list[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, types.CodeType))
    return [*code.co_names, *(name for nested in inner for name in _names(nested))]
