"""`cogpit play` and `cogpit fork`."""

import contextlib
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from cogpit.blocking import run_blocking
from cogpit.cli import variables
from cogpit.cli.terminal import Terminal, listening, print_json, print_report, tell
from cogpit.matches.fork import plan_fork
from cogpit.matches.plan import MatchPlan, PlayOptions, plan_play
from cogpit.matches.report import score_report, warn_of_seats
from cogpit.matches.seat_kinds import Reading
from cogpit.present import present
from cogpit_referee.formats import Header, Results
from cogpit_referee.game import Game
from cogpit_referee.match import Spectator
from cogpit_referee.seats.seat import Occupant, Seat


def play(
    game: str,
    specs: Sequence[str],
    seed: int | None,
    settings: Mapping[str, str],
    options: PlayOptions,
    *,
    as_json: bool,
    containers: Sequence[str] | None,
) -> None:
    """`containers` is None unless the SEAT variables say who sits where. Under Compose it has their addresses."""
    if containers and (port := variables.variable("WATCH_PORT")):
        # That port is published on the host's loopback.
        options = options._replace(listen=f"0.0.0.0:{port}", link_host="127.0.0.1")
    with listening() as terminal:
        addresses = {}

        def from_variables(match: Game[Any], taken: Collection[int]) -> dict[int, Occupant]:
            addresses.update({slot: each for slot, each in enumerate(containers or ()) if slot not in taken})
            return variables.remaining_occupants(taken, Reading(type(match), listener=terminal))

        plan = plan_play(
            game, specs, seed, settings, options, terminal, None if containers is None else from_variables
        )
        plan.addresses = addresses
        for ignored in variables.seat_variables(0).values() if containers is None else ():
            terminal.warn(f"`cogpit play` takes no notice of {ignored}; use --seat")
    _show(plan, options, as_json)


def fork(folder: Path, at: int, specs: Sequence[str], options: PlayOptions, *, as_json: bool) -> None:
    with listening() as terminal:
        plan = plan_fork(folder, at, specs, options, terminal)
    _show(plan, options, as_json)


class _Introduction(Spectator):
    def begin(self, header: Header, seats: Sequence[Seat]) -> None:
        tell(
            f"{header['game']}: " + ", ".join(f"{card['name']} as {card['role']}" for card in header["seats"])
        )


def _show(plan: MatchPlan, options: PlayOptions, as_json: bool) -> None:
    stdout, reported = sys.stdout, False

    def report(results: Results) -> None:
        nonlocal reported
        terminal.bar.close()
        with contextlib.redirect_stdout(stdout):
            print_json(results) if as_json else print_report(score_report(results))
        stdout.flush()
        warn_of_seats(results, plan.out, Terminal())
        tell(f"seed {results['seed']}; the match is in {plan.out}")
        reported = True

    with listening() as terminal:
        plan.listener, plan.spectators = terminal, [_Introduction()]
        try:
            run_blocking(present(plan, options._replace(stay=stdout.isatty()), report))
        except KeyboardInterrupt:
            if not reported:  # afterwards, Ctrl-C is the way to stop serving people's debriefs
                raise
