"""What this machine lets a run use."""

import resource
from functools import cache

OPEN_FILES = 8192


@cache
def cores() -> int:
    """Those that this process may use, within its CPU affinity and its container's quota."""
    import loky

    return int(loky.cpu_count())


def allow_open_files() -> None:
    """Makes room for hundreds of matches, each with several files and sockets, as far as the system lets it."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES if most == resource.RLIM_INFINITY else min(OPEN_FILES, most)
    if 0 <= allowed < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))
