"""The defaults and argument checks that the command line and the core share, and this machine's resource limits.

`cogpit --help` imports this module, so it must import little.
"""

import contextlib
import gc
import math
import os
import re
import resource
from functools import cache
from importlib.util import find_spec
from numbers import Integral
from pathlib import Path

from cogpit_referee.mistakes import Mistake

DEFAULT_GAME = "bullwhip"
DEFAULT_MAX_FALLBACKS = 0.2
PANELS = ("classic", "wide", "talk")
RANKINGS = ("own", "team")
DEFAULT_SEEDS = 30
DEFAULT_UPLOADS_PER_DAY = 10
DEFAULT_SERVE_ADDRESS = "127.0.0.1:8080"
# The official images that an entry's Dockerfile may start from, with any tag.
DEFAULT_BASE_IMAGES = (
    *("python", "pypy", "node", "rust", "golang", "gcc", "eclipse-temurin", "maven", "gradle", "ruby"),
    *("perl", "php", "julia", "r-base", "haskell", "elixir", "swift", "dart"),
    *("debian", "ubuntu", "alpine", "busybox"),
)
MAX_SEEDS = 100_000
MAX_TEAMS = 100
MAX_CLASS_ROUNDS = 4
SPEC_FORMS = (
    "one of scripted:BASELINE, prompt:TEXT, prompt:@FILE, python:FILE:NAME, image:REF, "
    "exec:COMMAND, lines:COMMAND, grpc://HOST:PORT or human. To name the player, put NAME= first"
)

# The hosts that mean every address of this machine, and the prefixes of addresses that only this machine can reach.
EVERY_ADDRESS = ("0.0.0.0", "[::]")
LOOPBACK = ("127.", "localhost:", "[::1]:")

_ADDRESS = re.compile(r"(?:[\w.-]+|\[[0-9a-fA-F:]+\]):(\d{1,5})", re.ASCII)

OPEN_FILES = 8192
# Where versions 2 and 1 of Linux's control groups give the CPU time that is allowed, and the period that it is for.
_CPU_QUOTA_FILES = (
    ["/sys/fs/cgroup/cpu.max"],
    ["/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "/sys/fs/cgroup/cpu/cpu.cfs_period_us"],
)


def require_whole_number(flag: str, value: object, least: int, most: int | None = None) -> int:
    """Returns the value as an int, or raises a Mistake if it is not an integer in range. NumPy's integers count."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if least <= number and (most is None or number <= most):
            return number
    wanted = f"{least} or more" if most is None else f"from {least} to {most}"
    raise Mistake(f"{flag} must be a whole number {wanted}, not {value!r}")


def require_dollars(max_spend: object) -> None:
    if max_spend is not None and not (isinstance(max_spend, int | float) and 0 <= max_spend < math.inf):
        raise Mistake(f"--max-spend must be a number of dollars, 0 or more, not {max_spend!r}")


def require_choice(name: str, given: object, choices: tuple[str, ...]) -> str:
    """Returns the choice that `given` names in any letter case, or raises a Mistake."""
    if not isinstance(given, str) or given.strip().lower() not in choices:
        raise Mistake(f"{name} must be {', '.join(choices[:-1])} or {choices[-1]}, not {given!r}")
    return given.strip().lower()


def require_extra(extra: str, module: str, wanted_by: str) -> None:
    if not find_spec(module):
        raise Mistake(f"{wanted_by}: install Cogpit with its extra, as in pip install 'cogpit[{extra}]'")


def is_address(text: str) -> bool:
    found = _ADDRESS.fullmatch(text)
    return found is not None and int(found[1]) < 65536


@cache
def cores() -> int:
    """Returns how many cores this process may use, within its CPU affinity and its container's quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in _CPU_QUOTA_FILES:
        with contextlib.suppress(OSError, ValueError):  # with no quota, the file is missing or says "max"
            quota, period = (int(word) for file in files for word in Path(file).read_text().split())
            return min(count, math.ceil(quota / period)) if quota > 0 else count
    return count


def allow_open_files() -> None:
    """Raises this process's soft limit on open files to 8192, or to the hard limit if that is less. Never lowers it."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES if most == resource.RLIM_INFINITY else min(OPEN_FILES, most)
    if 0 <= allowed < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))


def collect_garbage_less_often() -> None:
    """Speeds up a process that is Cogpit's own. Reading replays makes many objects, and hardly any circles of them."""
    gc.set_threshold(50_000, 5, 5)
