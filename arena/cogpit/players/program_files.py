"""Makes digests of a program's own source and data files, or of a Python object's code.

A Python program's files are those that it has been seen to load. Any other program's are those in its folder.
"""

import contextlib
import enum
import functools
import hashlib
import inspect
import numbers
import operator
import os
import pathlib
import re
import time
import types
from collections import deque
from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from cogpit.launch.tracing.sitecustomize import READ, WRITTEN
from cogpit_referee.replay.records import DATABASE, REPLAY

# No more than this many files and subfolders of a program's folder are looked at.
MOST_ENTRIES = 5000
# A larger file is passed over if it only lies in a program's folder, since reading it would delay every run.
MOST_BYTES = 256 * 1024 * 1024
EMPTY = hashlib.sha256().hexdigest()[:16]

_SOURCE = re.compile(
    r".*\.(pyw?|pyx|[cm]?[jt]s|rs|go|java|kt|scala|jar|class|c|cc|cpp|h|hpp|cs|rb|pl|pm|php|lua|jl|r|hs|ml|exs?|swift"
    r"|zig|sh|so|wasm)",
    re.IGNORECASE,
)
_UNIMPORTANT = re.compile(rf".*\.(log|pyc|swp)|.*~|nohup\.out|\.DS_Store|\.seed|\.lock|{DATABASE}.*")
_CACHES = ("__pycache__", "node_modules", "site-packages")
# A folder that holds one of these is an environment, a cache, or Cogpit's own output.
_MARKERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", DATABASE, REPLAY, "improve.html", ".cogpit-written")
# Every table that `cogpit export` writes begins so, as CSV or as JSON lines.
_EXPORTED = re.compile(rb'match,seed_index,slot,|\{"match": ?"[^"]*", ?"seed_index":')

# The lines of one or more traces, which `launch/tracing` writes. It is empty if no Python has run.
Trace = frozenset[str]

_CONSTANTS = (type(None), bool, int, float, complex, str, bytes)


class Program(NamedTuple):
    """Where a player's code is: its folder, and the files that its command names. All paths are absolute."""

    folder: Path
    # The files that its command names, wherever they are.
    named: tuple[Path, ...] = ()


class Files(NamedTuple):
    """The digests of a program's files, by their paths from its folder. A file that is missing has the digest ""."""

    source: dict[str, str]
    other: dict[str, str]


def read_trace(path: Path) -> Trace:
    try:
        return frozenset(os.fsdecode(path.read_bytes()).splitlines())
    except OSError:
        return frozenset()


def program_of(words: list[str]) -> Program:
    """Returns the files that a command names, and a guess at its code's folder: its script's, or the current one."""
    values = [word.partition("=")[2] for word in words]  # as in --config=FILE
    named = [Path(os.path.normpath(Path(word).absolute())) for word in words + values if os.path.isfile(word)]
    scripts = [path for path in named if _SOURCE.fullmatch(path.name)]
    # A program in a folder named bin is taken for an interpreter, which says nothing of where the player is.
    itself = [path for path in named[: os.path.isfile(words[0])] if path.parent.name != "bin"]
    is_a_module = "-m" in words[1:3]
    homes = [] if is_a_module else [path.parent for path in scripts + itself]
    if scripts and scripts[0].suffix == ".sh" and scripts[0].is_relative_to(Path.cwd()):
        homes = []  # it starts some other program, which may be anywhere here
    return Program(homes[0] if homes else Path.cwd(), tuple(named))


def files_of(program: Program, ignored: Collection[Path] = (), trace: Trace = frozenset()) -> Files:
    """Returns the program's files as they are now, without those that it has been seen to write."""
    loaded, written = (_paths_in(trace, program, mark) for mark in (READ, WRITTEN))
    in_other_languages = [
        path
        for path in program.named
        if _is_source(path) and path.parent.name != "bin" and path.suffix not in (".py", ".sh")
    ]
    is_python = trace and loaded.issuperset(in_other_languages)
    beside = [] if is_python else filter(_may_be_loaded, _entries_under(program.folder))
    files = Files({}, {})
    for path in sorted({*program.named, *beside}.difference(ignored).union(loaded) - written):
        (files.source if _is_source(path) else files.other)[_name_of(path, program)] = digest_of(path)
    return files


def edited_files(program: Program, before: Files, now: Files, trace: Trace, since: float) -> set[str]:
    """Returns the names of the files in `now` whose content is not what it was in `before`.

    A file that `before` lacks counts only if the program loads it, and it was saved after the time `since`.
    """
    loaded = {_name_of(path, program) for path in _paths_in(trace, program, READ)}
    old, new = before.source | before.other, now.source | now.other

    def is_edited(name: str) -> bool:
        if name not in old:
            with contextlib.suppress(OSError):
                return name in loaded and since < (program.folder / name).stat().st_mtime <= time.time()
            return False
        has_only_moved = not new[name] and old[name] in new.values()
        # A file that was empty is most likely where the shell sent Cogpit's own output.
        is_output = old[name] == EMPTY and name in now.other and name not in loaded
        return old[name] != new[name] and not (has_only_moved or is_output)

    return set(filter(is_edited, new))


def _paths_in(trace: Trace, program: Program, mark: str) -> set[Path]:
    names = (line.removeprefix(mark) for line in trace if line.startswith(mark))
    return {Path(os.path.normpath(program.folder / name)) for name in names}


def _name_of(path: Path, program: Program) -> str:
    return os.path.relpath(path, program.folder).encode(errors="backslashreplace").decode()


def _is_source(path: Path) -> bool:
    return bool(_SOURCE.fullmatch(path.name)) or (not path.suffix and os.access(path, os.X_OK))


def _may_be_loaded(path: Path) -> bool:
    """Returns whether this is a readable file that is neither huge nor a table that Cogpit has exported."""
    with contextlib.suppress(OSError):
        if os.path.isfile(path) and path.stat().st_size <= MOST_BYTES:
            with path.open("rb") as file:
                return not _EXPORTED.match(file.read(300))
    return False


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


def digest_of(path: Path) -> str:
    """Returns a digest of the file's content, or "" if it is no ordinary file or cannot be read."""
    try:
        facts = path.stat()
        return _hash(path, facts.st_size, facts.st_ctime_ns) if os.path.isfile(path) else ""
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
