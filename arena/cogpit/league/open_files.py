"""Makes room for hundreds of matches, each with several files and sockets open."""

import resource

OPEN_FILES = 8192


def allow_open_files() -> None:
    """Raises this process's own limit, as far as the system lets it."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES if most == resource.RLIM_INFINITY else min(OPEN_FILES, most)
    if 0 <= allowed < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))
