"""The command `cogpit`. The modules of this package declare its commands, with their flags and their help.

A command imports the code that does its work only when it is run, so that `--help` is quick.
"""

from importlib import metadata
from typing import Annotated

import typer

from cogpit.cli.commands.comparing import cases, compare, history, improve
from cogpit.cli.commands.inspecting import explain, export, fork, verify, view
from cogpit.cli.commands.organising import (
    LEAGUE_HELP,
    SERVE_HELP,
    STUDY_HELP,
    classroom,
    league,
    publish,
    serve,
    study,
)
from cogpit.cli.commands.playing import Variables, check, games, mcp, models, play, prompt
from cogpit.limits import DEFAULT_GAME

__all__ = ["Variables", "app"]

SPEC_HELP = """\b
A SPEC describes a player. Put NAME= before it to give the player a name.
  scripted:BASELINE   a built-in program, from the list in `cogpit games GAME`
  prompt:TEXT         a model that follows this prompt (see `cogpit models`)
  prompt:@FILE        a model that follows the prompt in this file
  python:FILE:NAME    a Python function or Policy class
  image:REF           a bot in a container image
  exec:COMMAND        a bot that serves gRPC, which Cogpit starts
  lines:COMMAND       a bot that reads and prints JSON lines
  grpc://HOST:PORT    a bot that is already running
  human               a person in a browser (only in `play` and `fork`)
"""

app = typer.Typer(
    help="An arena where prompts, scripts, container images and people play multi-agent games.",
    epilog=f"Start with: cogpit play {DEFAULT_GAME}",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"cogpit {metadata.version('cogpit')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None: ...


# `cogpit --help` lists the commands in this sequence.
app.command(epilog=SPEC_HELP)(play)
app.command()(games)
app.command()(models)
app.command()(prompt)
app.command(epilog=SPEC_HELP)(check)
app.command()(mcp)
app.command()(verify)
app.command()(view)
app.command()(explain)
app.command(epilog=SPEC_HELP)(fork)
app.command()(export)
app.command(epilog=SPEC_HELP)(compare)
app.command()(history)
app.command(epilog=SPEC_HELP)(cases)
app.command()(improve)
app.command(epilog=f"{LEAGUE_HELP}\n{SPEC_HELP}")(league)
app.command(epilog=f"{STUDY_HELP}\n{SPEC_HELP}")(study)
app.command()(publish)
app.command(epilog=SERVE_HELP)(serve)
app.command("class")(classroom)
