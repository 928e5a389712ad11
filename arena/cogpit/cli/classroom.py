"""`cogpit class`."""

from collections.abc import Mapping
from functools import partial

from cogpit.blocking import run_blocking
from cogpit.classroom.run import ClassOptions, Invitation, hold_class
from cogpit.cli.terminal import Terminal, tell


def hold(game: str, teams: int, settings: Mapping[str, str], options: ClassOptions) -> None:
    announce = partial(_announce, has_out=options.out is not None)
    run_blocking(hold_class(game, teams, settings, options, Terminal(), announce))


def _announce(invitation: Invitation, *, has_out: bool) -> None:
    print(f"teacher (keep this secret): {invitation.teacher}")
    print(f"projector: {invitation.projector}")
    print(f"join: {invitation.join}", flush=True)
    tell(f"Students can also open {invitation.address} and type the code {invitation.code}.")
    with_out = "" if has_out else f" with --out {invitation.folder}"
    tell(f"Ctrl-C stops serving. The same command{with_out} goes on from there, with the same links.")
