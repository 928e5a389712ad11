"""The command line: flags, help and exit statuses. The work is in `commands`."""

import io
import os
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from cogpit import SPEC_FORMS
from cogpit.league import MAX_SEEDS
from cogpit.terminal import tell
from cogpit_referee.failures import Outage
from cogpit_referee.gateway import DEFAULT_MODEL
from cogpit_referee.mistakes import Mistake


class Variables(NamedTuple):
    """Given to `play` when the SEAT variables say who sits where."""

    # Under Compose, the address of each seat's container.
    containers: Sequence[str] = ()


app = typer.Typer(
    help="An arena where prompts, scripts, container images and people play multi-agent games.",
    epilog="Start with: cogpit play bullwhip",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

SPEC_HELP = f"A SPEC is {SPEC_FORMS}."


def _dollars(amount: float | None) -> float | None:
    if amount is not None and not 0 <= amount < float("inf"):
        raise typer.BadParameter("it must be a number of dollars, 0 or more")
    return amount


GameName = Annotated[str, typer.Argument(metavar="GAME", help="One of those that `cogpit games` lists.")]
Seats = Annotated[
    list[str] | None, typer.Option("--seat", metavar="SPEC", help="Who sits in the next slot. Repeatable.")
]
Seed = Annotated[int | None, typer.Option(metavar="N", help="Decides all that is random. [default: random]")]
Sets = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A setting; `cogpit games GAME` lists them. Repeatable."),
]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Where the files go. [default: a new folder under matches/]"),
]
Json = Annotated[bool, typer.Option("--json", help="Print the results as JSON, and nothing else, on stdout.")]
Models = Annotated[
    list[str] | None,
    typer.Option(
        "--model", metavar="[SLOT=]ID", help=f"The model of all seats, or of one. [default: {DEFAULT_MODEL}]"
    ),
]
MaxSpend = Annotated[
    float | None, typer.Option(metavar="USD", callback=_dollars, help="Never spend more than this on models.")
]
InProcess = Annotated[
    bool,
    typer.Option("--in-process", help="Run scripted and prompt seats inside this process, without gRPC."),
]
Watch = Annotated[bool, typer.Option("--watch", help="Serve a live page of the match, and print its link.")]
Listen = Annotated[
    str | None,
    typer.Option(metavar="HOST:PORT", help="Where pages are served. [default: a free port on 127.0.0.1]"),
]
MatchFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A match's folder, or its replay.jsonl.")]


@app.command(epilog=f"{SPEC_HELP} Prompt seats need ANTHROPIC_API_KEY.")
def play(
    context: typer.Context,
    game: GameName,
    seats: Seats = None,
    seed: Seed = None,
    sets: Sets = None,
    out: Out = None,
    as_json: Json = False,
    in_process: InProcess = False,
    models: Models = None,
    max_spend: MaxSpend = None,
    watch: Watch = False,
    listen: Listen = None,
) -> None:
    """Play one match. Slots without a --seat get the game's default baseline."""
    from cogpit.commands import play as command

    staging = command.Staging(out, as_json, in_process, models or [], max_spend, watch, listen)
    command.play(game, seats or [], seed, sets or [], staging, context.obj)


@app.command()
def games(
    game: Annotated[str | None, typer.Argument(metavar="[GAME]", help="The game to describe.")] = None,
) -> None:
    """List the games, or one game's settings, roles and baselines."""
    from cogpit.commands import games as command

    command.describe(game) if game else command.list_games()


@app.command()
def prompt(
    game: GameName,
    role: Annotated[str | None, typer.Option(metavar="NAME", help="[default: the game's first role]")] = None,
    seat: Annotated[
        str | None, typer.Option(metavar="SPEC", help="Your standing orders, as prompt:TEXT or prompt:@FILE.")
    ] = None,
    turn: Annotated[
        int, typer.Option(min=0, metavar="N", help="Let baselines play this many turns first.")
    ] = 0,
    seed: Annotated[int, typer.Option(metavar="N", help="Decides all that is random.")] = 0,
    sets: Sets = None,
) -> None:
    """Print exactly what a prompt seat's model would be sent."""
    from cogpit.commands import prompt as command

    command.show(game, role, seat, turn, seed, sets or [])


@app.command(epilog=f"{SPEC_HELP} A player that consults a model spends a few calls, if there is a key.")
def check(
    spec: Annotated[str, typer.Argument(metavar="SPEC", help="The player to check.")],
    game: Annotated[str | None, typer.Option("--game", metavar="GAME", help="[default: every game]")] = None,
) -> None:
    """Test whether a player keeps the protocol, and say how to mend what fails."""
    from cogpit.commands import check as command

    raise typer.Exit(0 if command.check(spec, game) else 1)


@app.command()
def verify(folder: MatchFolder) -> None:
    """Simulate a match again from its seed and actions, and compare it with its record."""
    from cogpit.commands import verify as command

    raise typer.Exit(0 if command.verify(folder) else 1)


@app.command()
def view(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a match or of a league.")],
    listen: Listen = None,
) -> None:
    """Open a match, or a league with all its matches, in a browser."""
    from cogpit.commands import view as command

    command.view(folder, listen)


@app.command(epilog=SPEC_HELP)
def fork(
    folder: MatchFolder,
    at: Annotated[
        int, typer.Option(metavar="TURN", help="How many turns to keep, as the viewer counts them.")
    ],
    seats: Seats = None,
    out: Out = None,
    as_json: Json = False,
    in_process: InProcess = False,
    models: Models = None,
    max_spend: MaxSpend = None,
    watch: Watch = False,
    listen: Listen = None,
) -> None:
    """Play a match on from one of its turns. Slots without a --seat keep the player that they had."""
    from cogpit.commands import fork as command
    from cogpit.commands.play import Staging

    command.fork(
        folder, at, seats or [], Staging(out, as_json, in_process, models or [], max_spend, watch, listen)
    )


LeagueOut = Annotated[
    Path | None,
    typer.Option(
        "--out", metavar="DIR", help="Where it is kept and resumed from. [default: a folder under leagues/]"
    ),
]
WorkerCount = Annotated[
    int | None,
    typer.Option(
        "--workers", min=1, metavar="N", help="Matches at a time here. [default: one for each core]"
    ),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, for the matches that need no model.")
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Print the schedule and the likely cost, and play nothing.")
]


@app.command(epilog=SPEC_HELP)
def compare(
    game: GameName,
    first: Annotated[str, typer.Argument(metavar="SPEC", help="One player.")],
    second: Annotated[str, typer.Argument(metavar="SPEC", help="The other.")],
    seeds: Annotated[
        int, typer.Option(min=1, max=MAX_SEEDS, metavar="N", help="How many seeds both play.")
    ] = 30,
    seed: Seed = None,
    partners: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SPEC|self", help="Who fills the other slots. Repeatable. [default: the game's panel]"
        ),
    ] = None,
    sets: Sets = None,
    model: Annotated[
        str | None, typer.Option(metavar="ID", help=f"The model of both. [default: {DEFAULT_MODEL}]")
    ] = None,
    out: LeagueOut = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    max_spend: MaxSpend = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Say which of two players is better, and how sure that is."""
    from cogpit.commands import league as command

    pairing = command.Pairing(seeds, seed, partners or [], sets or [], model)
    running = command.Running(out, workers, scheduler, max_spend, dry_run, as_json)
    raise typer.Exit(0 if command.compare(game, (first, second), pairing, running) else 1)


LEAGUE_HELP = """\b
A league file:
  game = "bullwhip"
  seeds = 50          # optional: seed, format = "panel" or "mixed", baselines = false
  [settings]          # optional
  [[entrant]]
  name = "mine"
  seat = "prompt:@orders.txt"   # a SPEC; optional: model
"""


@app.command(epilog=f"{LEAGUE_HELP}\n{SPEC_HELP}")
def league(
    file: Annotated[Path, typer.Argument(metavar="FILE.toml", help="The league file.")],
    out: LeagueOut = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    max_spend: MaxSpend = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Rank any number of players. The same command resumes, and plays only what is new."""
    from cogpit.commands import league as command

    raise typer.Exit(
        0
        if command.league(file, command.Running(out, workers, scheduler, max_spend, dry_run, as_json))
        else 1
    )


def run(arguments: Callable[[], list[str]], variables: Variables | None = None) -> int:
    """Runs a command, and gives its exit status."""
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # With fork support on, gRPC pauses around every process that is started.
    os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        app(arguments(), prog_name="cogpit", obj=variables)
    except SystemExit as ending:
        if ending.code == 130:
            tell("interrupted")
        return int(ending.code or 0)
    except Mistake as mistake:
        tell(f"error: {mistake}")
        return 2
    except (OSError, Outage) as error:
        tell(f"error: {error}")
        return 1
    return 0


def main() -> None:
    sys.exit(run(lambda: sys.argv[1:]))
