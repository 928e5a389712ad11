"""The log, on standard error."""

import sys
from functools import cache
from typing import Any

_quiet = False


def silence() -> None:
    """For bulk runs, whose records say the same."""
    global _quiet
    _quiet = True


def warning(event: str, **facts: object) -> None:
    if not _quiet:
        _logger().warning(event, **facts)


class _Stderr:
    """Looks up the stream on each write, since a progress bar replaces it while it is drawn."""

    def warning(self, line: str) -> None:
        print(line, file=sys.stderr, flush=True)


@cache
def _logger() -> Any:
    # Imported on first use, since it takes longer than a whole scripted match.
    import structlog

    # repr() keeps a player's control characters out of the terminal.
    render = structlog.dev.ConsoleRenderer(
        colors=False, repr_native_str=True, sort_keys=False, pad_event_to=0
    )
    processors: list[Any] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("%H:%M:%S"),
        render,
    ]
    return structlog.wrap_logger(_Stderr(), processors=processors)
