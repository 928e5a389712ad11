"""`cogpit view`."""

import sys
import webbrowser
from functools import partial
from pathlib import Path

from cogpit.addresses import LOOPBACK
from cogpit.blocking import run_blocking
from cogpit.browsing import browse
from cogpit.cli.terminal import Terminal, tell


def view(folder: Path, listen: str | None) -> None:
    for_others = bool(listen) and not str(listen).startswith(LOOPBACK)
    run_blocking(browse(folder, listen, Terminal(), partial(_announce, for_others=for_others)))


def _announce(private: str, public: str, *, for_others: bool) -> None:
    """Standard output has one link. If other machines can reach it, it is the one that may be handed out."""
    print(public if for_others else private, flush=True)
    if for_others:
        tell(f"Anyone may have that link. Keep this one, which also shows prompts and replies: {private}")
    else:
        tell(f"Keep that link, which shows prompts and replies. This one does not: {public}")
    tell("Ctrl-C stops serving them.")
    if sys.stdout.isatty():
        webbrowser.open(private)
