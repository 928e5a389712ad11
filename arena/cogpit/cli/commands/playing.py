"""The commands for getting a player into a match: `play`, `games`, `models`, `prompt`, `check` and `mcp`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from cogpit.cli.flags import (
    As,
    GameName,
    InProcess,
    Json,
    Listen,
    MaxSpend,
    Models,
    Out,
    Seats,
    Seed,
    Sets,
    Watch,
    assignments,
    role_specs,
)
from cogpit.cli.terminal import Terminal, print_report
from cogpit.limits import require_extra


class Variables(NamedTuple):
    """Tells `play` to take its seats from the SEAT environment variables, as `make play` and Compose do."""

    # Under Compose, the address of each seat's container.
    containers: Sequence[str] = ()


def play(
    context: typer.Context,
    game: GameName,
    seats: Seats = None,
    by_role: As = None,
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
    """Play one match, and print the scores.

    Choose the players with --seat or --as. The game's default baseline (a built-in program) plays every other seat.
    """
    from cogpit.cli import play as command
    from cogpit.match.plan import PlayOptions

    options = PlayOptions(
        out, in_process, models or [], max_spend, watch, listen, by_role=role_specs(by_role)
    )
    containers = context.obj.containers if context.obj else None
    command.play(game, seats or [], seed, assignments(sets), options, as_json=as_json, containers=containers)


def games(
    game: Annotated[
        str | None,
        typer.Argument(metavar="[GAME]", help="The game to describe. Leave it out to list all the games."),
    ] = None,
) -> None:
    """List the games, or describe one game.

    The description has the game's roles, its baselines (built-in programs that can play a seat) and its settings.
    """
    from cogpit.match.catalogue import description_of, list_of_games
    from cogpit_referee.registry import find_game

    print_report(description_of(find_game(game)) if game else list_of_games())


def models(
    model_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="The model to test, as NAME or PROVIDER:NAME.")
    ] = None,
) -> None:
    """List the model providers and prices, or test one model.

    The list shows which API keys are set. A test prints the model's prices, and makes one short call to the model.
    """
    from cogpit.cli import models as command

    if model_id is None:
        command.list_models()
    else:
        raise typer.Exit(0 if command.test_model(model_id) else 1)


def prompt(
    game: GameName,
    role: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The role whose text to print. [default: the game's first role]"),
    ] = None,
    seat: Annotated[
        str | None,
        typer.Option(
            metavar="SPEC",
            help="Your prompt, as prompt:TEXT or prompt:@FILE. The model sees it under the heading STANDING "
            "ORDERS. [default: a placeholder]",
        ),
    ] = None,
    turn: Annotated[
        int,
        typer.Option(
            min=0, metavar="N", help="Let baselines (built-in programs) play this many turns first."
        ),
    ] = 0,
    seed: Annotated[
        int, typer.Option(metavar="N", help="The number from which the match's chance events are drawn.")
    ] = 0,
    sets: Sets = None,
) -> None:
    """Print exactly what a model is sent for one decision.

    The output has the game's rules text, your prompt and the text for that turn. No model is called.
    """
    from cogpit.match.catalogue import preview

    request = preview(game, role, seat, turn, seed, assignments(sets), Terminal())
    for block in request["system"]:
        print(f"--- system ---\n{block['text']}")
    for message in request["messages"]:
        print(f"--- {message['role']} ---\n{message['content']}")


def check(
    spec: Annotated[
        str,
        typer.Argument(
            metavar="SPEC|FOLDER|ZIP",
            help="The player to check, or the folder or .zip file of an entry for a competition.",
        ),
    ],
    game: Annotated[
        str | None,
        typer.Option(
            "--game", metavar="GAME", help="Check the player in this game only. [default: every game]"
        ),
    ] = None,
    views: Annotated[
        Path | None,
        typer.Option(
            "--from",
            metavar="FILE",
            help="A match's file from an entrant's feedback pack (see `cogpit publish --packs`). "
            "The bot is shown what its seat saw in that match, and any actions that now differ are listed.",
        ),
    ] = None,
) -> None:
    """Test whether a player follows the protocol.

    The player plays a few short matches, and each failure comes with advice on how to fix it. The exit status is 1 if
    a test fails. If the player uses a model and the API key is set, the check makes a few calls to that model.
    """
    from cogpit.cli import check as command

    raise typer.Exit(0 if command.check(spec, game, views) else 1)


def mcp(
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The folder in which the agent's matches are saved. "
            "[default: matches/, or ~/cogpit-matches/ if that is not writable]",
        ),
    ] = None,
) -> None:
    """Run an MCP server, through which an AI agent can play.

    The server speaks the Model Context Protocol on standard input and output. The agent plays one seat, and baselines
    (built-in programs) play the other seats.
    """
    require_extra("mcp", "mcp", "cogpit mcp needs the MCP SDK")
    from cogpit.agents.server import serve

    serve(out)
