"""Lists the files that a Python bot opens, so that a run knows which source and data are the bot's own.

Python imports a module of this name as it starts, so Cogpit puts this folder on a bot's PYTHONPATH. The module runs
in the bot's interpreter, which may be as old as 3.8 and need not have Cogpit. It must stay alone in its folder.

The list is called a trace. Each line is READ or WRITTEN, followed by a path from the bot's folder.
"""

from __future__ import annotations

import os
import sys

TRACE_VARIABLE, FOLDER_VARIABLE = "COGPIT_TRACE", "COGPIT_TRACED_FOLDER"
READ, WRITTEN = "read ", "written "
# Every trace begins with this line, which shows that Python has run.
STARTED = "python"
MOST_LINES = 5000

HERE = os.path.dirname(os.path.abspath(__file__))
# Python, the system, Cogpit and installed libraries are not the bot's own.
_FOREIGN_PLACES = (
    *(os.path.dirname(place) + os.sep for place in (os.__file__, os.path.dirname(HERE))),
    *("/dev/", "/etc/", "/lib/", "/proc/", "/sys/", "/usr/lib/", "/usr/share/"),
)
_FOREIGN_NAMES = {"site-packages", "dist-packages"} | {
    f"cogpit_{name}" for name in ("baselines", "player", "proto", "referee")
}
_WRITING = os.O_WRONLY | os.O_RDWR
# For each of Python's audit events that names files, the index of the argument that has them.
_PATH_ARGUMENTS = {
    "open": 0,
    "os.rename": 1,
    "import": 1,
    "ctypes.dlopen": 0,
    "sqlite3.connect": 0,
    "subprocess.Popen": 1,
}


def lines_for(event: str, arguments: tuple[object, ...], folder: str) -> list[str]:
    """Returns the trace's lines for one of Python's audit events. Most events have none."""
    if event not in _PATH_ARGUMENTS:
        return []
    named, flags = arguments[_PATH_ARGUMENTS[event]], arguments[-1]
    writes = event == "os.rename" or (event == "open" and isinstance(flags, int) and flags & _WRITING)
    lines = []
    for word in named if isinstance(named, (list, tuple)) else [named]:
        if isinstance(word, (str, bytes, os.PathLike)):
            given = os.path.abspath(os.fsdecode(word))
            path = _source_of(given)
            if writes and path != given:
                continue
            is_foreign = path.startswith(_FOREIGN_PLACES) or _FOREIGN_NAMES.intersection(path.split(os.sep))
            if not is_foreign and (writes or event == "open" or os.path.isfile(path)):
                lines.append((WRITTEN if writes else READ) + os.path.relpath(path, folder))
    return lines


def _source_of(path: str) -> str:
    """Returns the path of the source file that cached bytecode was made from. Any other path is returned as it is."""
    place, name = os.path.split(path)
    if sys.pycache_prefix and path.startswith(os.path.abspath(sys.pycache_prefix) + os.sep):
        place = place[len(os.path.abspath(sys.pycache_prefix)) :]
    elif place.endswith("__pycache__"):
        place = os.path.dirname(place)
    else:
        return path
    return os.path.join(place, name.partition(".")[0] + ".py")


def append(trace: str, lines: list[str]) -> None:
    try:
        with open(trace, "ab") as file:
            file.write(b"".join(os.fsencode(line) + b"\n" for line in lines))
    except OSError:
        pass  # the bot must play on, even if its match's folder has gone


def start() -> None:
    """Traces this process from now on, into the file that its variables name."""
    trace, folder = os.environ[TRACE_VARIABLE], os.environ[FOLDER_VARIABLE]
    seen = {WRITTEN + os.path.relpath(trace, folder)}

    def note(event: str, arguments: tuple[object, ...]) -> None:
        for line in lines_for(event, arguments, folder):
            if line not in seen and len(seen) < MOST_LINES:
                seen.add(line)
                append(trace, [line])

    append(trace, [STARTED])
    sys.addaudithook(note)


if __name__ == "sitecustomize":
    sys.path[:] = [place for place in sys.path if place != HERE]
    if TRACE_VARIABLE in os.environ and hasattr(sys, "addaudithook"):
        start()
    # The interpreter may have a module of this name already, which must still run.
    _this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = _this
