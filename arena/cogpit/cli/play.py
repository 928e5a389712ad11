"""`cogpit play` and `cogpit fork`."""

import contextlib
import os
import shlex
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cogpit.blocking import run_blocking
from cogpit.cli.terminal import Terminal, listening, print_json, print_report, tell
from cogpit.limits import DEFAULT_GAME
from cogpit.match.fork import plan_fork
from cogpit.match.plan import MatchPlan, PlayOptions, plan_play
from cogpit.match.run import score_report, warn_of_seats
from cogpit.players.kinds import IMAGE, PROMPT, SCRIPTED, SpecContext, kind_of
from cogpit.present import present
from cogpit_referee.game import Game
from cogpit_referee.match.loop import Spectator
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay.formats import Header, Results
from cogpit_referee.seats.seat import Occupant, Seat

SEATS = range(5)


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
    """Plays one match for `cogpit play`, and prints its results.

    Unless `containers` is None, the SEAT environment variables fill the free slots. It lists any addresses of the
    seats' Docker Compose containers, by slot.
    """
    if containers and (port := variable("WATCH_PORT")):
        # That port is published on the host's loopback.
        options = options._replace(listen=f"0.0.0.0:{port}", link_host="127.0.0.1")
    with listening() as terminal:
        addresses = {}

        def from_variables(match: Game[Any], taken: Collection[int]) -> dict[int, Occupant]:
            addresses.update(
                {slot: address for slot, address in enumerate(containers or ()) if slot not in taken}
            )
            return remaining_occupants(taken, SpecContext(type(match), listener=terminal))

        fill_the_rest = None if containers is None else from_variables
        plan = plan_play(game, specs, seed, settings, options, terminal, fill_the_rest)
        for ignored in seat_variables(0).values() if containers is None else ():
            terminal.warn(f"`cogpit play` ignores the variable {ignored}; use --seat")
    plan = replace(plan, addresses=addresses)
    if containers:
        from cogpit.cli.narration import Narrator  # which a plain `play` need not wait for

        kinds = list(map(kind_of, plan.occupants))
        # A person at this terminal must not read the others' moves.
        if not any(kind.person for kind in kinds):
            plan = replace(plan, spectators=[Narrator(plan.game, tell), _AbsentImages()])
            lasts = any(kind is not SCRIPTED for kind in kinds) or bool(plan.game.turn_seconds(False))
            options = options._replace(offers_watching=lasts and bool(options.listen))
    _show(plan, options, as_json)


def fork(folder: Path, at: int, specs: Sequence[str], options: PlayOptions, *, as_json: bool) -> None:
    with listening() as terminal:
        plan = plan_fork(folder, at, specs, options, terminal)
    _show(plan, options, as_json)


class _Introduction(Spectator):
    def begin(self, header: Header, seats: Sequence[Seat]) -> None:
        players = ", ".join(f"{card['name']} as {card['role']}" for card in header["seats"])
        tell(f"{header['game']}: {players}")


class _AbsentImages(Spectator):
    """A spectator for Compose, which names the likeliest reason why a seat's container has not connected."""

    def begin(self, header: Header, seats: Sequence[Seat]) -> None:
        for seat in seats:
            if seat.away and kind_of(seat.occupant) is IMAGE:
                tell(
                    f"warning: {seat.occupant.value} does not answer gRPC. If this bot speaks JSON lines, the "
                    "image's command must begin with `cogpit-player --lines`, because Compose does not read the "
                    "image's label"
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
        plan = replace(plan, listener=terminal, spectators=[_Introduction(), *plan.spectators])
        try:
            run_blocking(present(plan, options._replace(stay=stdout.isatty()), report))
        except KeyboardInterrupt:
            if not reported:  # afterwards, Ctrl-C is the way to stop serving people's debriefs
                raise


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def play_arguments() -> list[str]:
    try:
        further = shlex.split(variable("PLAY_ARGS"))
    except ValueError as error:
        raise Mistake(f"cannot read PLAY_ARGS: {error}") from None
    seed = [f"--seed={variable('SEED')}"] if variable("SEED") else []
    return ["play", variable("GAME") or DEFAULT_GAME, *seed, *further]


def seat_variables(slot: int) -> dict[str, str]:
    """Returns the names of this slot's environment variables that are set, keyed by "PROMPT", "SCRIPTED" or "IMAGE"."""
    names = {what: f"SEAT{slot}_{what}" for what in ("PROMPT", "SCRIPTED", "IMAGE")}
    if slot == 0:
        names |= {what: f"PLAYER_{what}" for what in ("PROMPT", "SCRIPTED") if not variable(names[what])}
    return {what: name for what, name in names.items() if variable(name)}


def remaining_occupants(taken: Collection[int], reading: SpecContext) -> dict[int, Occupant]:
    """Returns, by slot, the players that the SEAT environment variables put in the slots that are not `taken`.

    A slot with no variable gets the default baseline. A variable for a taken or missing slot raises a Mistake.
    """
    game, occupants = reading.game, {}
    for slot in SEATS:
        names = seat_variables(slot)
        if "PROMPT" in names and "SCRIPTED" in names:
            raise Mistake(f"both {names['PROMPT']} and {names['SCRIPTED']} are set; unset one")
        values = {what: variable(name) for what, name in names.items()}
        if slot in taken or slot >= len(game.role_names):
            for name in names.values():
                has_only = f"{game.name} has {len(game.role_names)} seats"
                why = "--seat or --as fills that slot" if slot in taken else has_only
                raise Mistake(f"too many seats: {name} is set, but {why}")
        elif "IMAGE" in values:
            orders = PROMPT.with_orders(values.get("PROMPT", ""), reading)
            occupants[slot] = replace(orders, kind=IMAGE.name, value=values["IMAGE"])
        elif "PROMPT" in values:
            occupants[slot] = PROMPT.with_orders(values["PROMPT"], reading)
        else:
            occupants[slot] = SCRIPTED.read(values.get("SCRIPTED", ""), reading)
    return occupants
