"""Runs a command, and turns however it ends into a message and an exit status."""

import io
import os
import signal
import sys
from collections.abc import Callable

from cogpit.cli.commands import Variables, app
from cogpit.cli.terminal import tell
from cogpit.limits import collect_garbage_less_often
from cogpit_proto.grpc_settings import GRPC_VARIABLES
from cogpit_referee.errors import Crash
from cogpit_referee.log import log_form
from cogpit_referee.mistakes import Mistake


def run(arguments: Callable[[], list[str]], variables: Variables | None = None) -> int:
    for name, value in GRPC_VARIABLES.items():
        os.environ.setdefault(name, value)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        log_form()  # a wrong one is refused before anything is written
        app(arguments(), prog_name="cogpit", obj=variables)
    except SystemExit as ending:
        if ending.code == 130:
            tell("interrupted")
        return int(ending.code or 0)
    except Mistake as mistake:
        tell(f"error: {mistake}")
        return 2
    except Crash as crash:
        for line in str(crash).splitlines():
            tell(line)
        tell("error: the run has stopped, because a match hit the bug that is shown above")
        return 1
    except OSError as error:
        tell(f"error: {error}")
        return 1
    return 0


def main() -> None:
    collect_garbage_less_often()
    # Otherwise NumPy's and SciPy's threads spin for a quarter of a second after they are imported.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    sys.exit(run(lambda: sys.argv[1:]))
