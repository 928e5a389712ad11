"""`cogpit serve`."""

import contextlib
from pathlib import Path

from cogpit.blocking import run_blocking
from cogpit.cli.terminal import Terminal, tell
from cogpit.competition.served import run
from cogpit.competition.served.run import Opening, ServeOptions


def serve(file: Path, options: ServeOptions) -> None:
    terminal = Terminal()
    with contextlib.closing(terminal.bar):
        run_blocking(run.serve(file, options, terminal, _announce))


def _announce(opening: Opening) -> None:
    print(f"organiser (keep this secret): {opening.organiser}")
    print(f"board: {opening.board}", flush=True)
    tell(f"Send each entrant their own link from {opening.invitations}.")
    tell(f"The hash of the final's seed is {opening.commitment}.")
    tell("Ctrl-C stops serving. The same command goes on from there, with the same links.")
