"""The commands, with their flags and their help."""

from collections.abc import Sequence
from enum import StrEnum
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from cogpit.cli.flags import (
    AnyFolder,
    As,
    DryRun,
    GameName,
    InProcess,
    Json,
    LeagueOut,
    Listen,
    Markdown,
    MatchFolder,
    MaxSpend,
    Models,
    Out,
    Partners,
    RankBy,
    Roles,
    Scheduler,
    Seats,
    Seed,
    Sets,
    Watch,
    WorkerCount,
    assignments,
    role_specs,
)
from cogpit.cli.terminal import Terminal, print_report
from cogpit.limits import (
    DEFAULT_GAME,
    DEFAULT_SEEDS,
    DEFAULT_SERVE_ADDRESS,
    DEFAULT_UPLOADS_PER_DAY,
    SPEC_FORMS,
    require_extra,
)
from cogpit_referee import DEFAULT_MODEL


class Variables(NamedTuple):
    """Tells `play` to take its seats from the SEAT environment variables, as `make play` and Compose do."""

    # Under Compose, the address of each seat's container.
    containers: Sequence[str] = ()


app = typer.Typer(
    help="An arena where prompts, scripts, container images and people play multi-agent games.",
    epilog=f"Start with: cogpit play {DEFAULT_GAME}",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

SPEC_HELP = f"A SPEC is {SPEC_FORMS}."


def _call(function: str, flags: dict[str, Any]) -> None:
    """Calls that function of `cogpit.api` with the flags, prints the result, and exits: 0 on success, or else 1."""
    from cogpit.cli.library_calls import call_library

    raise typer.Exit(0 if call_library(function, flags) else 1)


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


@app.command(epilog=f"{SPEC_HELP} Prompt seats need a model; see `cogpit models`.")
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
    """Play one match. Slots without a --seat or an --as get the game's default baseline."""
    from cogpit.cli import play as command
    from cogpit.match.plan import PlayOptions

    options = PlayOptions(
        out, in_process, models or [], max_spend, watch, listen, by_role=role_specs(by_role)
    )
    containers = context.obj.containers if context.obj else None
    command.play(game, seats or [], seed, assignments(sets), options, as_json=as_json, containers=containers)


@app.command()
def games(
    game: Annotated[str | None, typer.Argument(metavar="[GAME]", help="The game to describe.")] = None,
) -> None:
    """List the games, or one game's settings, roles and baselines."""
    from cogpit.match.catalogue import description_of, list_of_games
    from cogpit_referee.registry import find_game

    print_report(description_of(find_game(game)) if game else list_of_games())


@app.command()
def models(
    model_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="The model to make a test call to.")
    ] = None,
) -> None:
    """List the providers, their keys and the prices, or test one model."""
    from cogpit.cli import models as command

    if model_id is None:
        command.list_models()
    else:
        raise typer.Exit(0 if command.test_model(model_id) else 1)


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
    from cogpit.match.catalogue import preview

    request = preview(game, role, seat, turn, seed, assignments(sets), Terminal())
    for block in request["system"]:
        print(f"--- system ---\n{block['text']}")
    for message in request["messages"]:
        print(f"--- {message['role']} ---\n{message['content']}")


@app.command(epilog=f"{SPEC_HELP} A player that consults a model spends a few calls, if there is a key.")
def check(
    spec: Annotated[
        str, typer.Argument(metavar="SPEC|FOLDER|ZIP", help="A player, or an entry for a competition.")
    ],
    game: Annotated[str | None, typer.Option("--game", metavar="GAME", help="[default: every game]")] = None,
    views: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="FILE", help="Give it the views of a match in a pack, and compare its actions."
        ),
    ] = None,
) -> None:
    """Test whether a player keeps the protocol, and say how to mend what fails."""
    from cogpit.cli import check as command

    raise typer.Exit(0 if command.check(spec, game, views) else 1)


@app.command()
def mcp(
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Where its matches are kept. [default: matches, or else cogpit-matches in your home]",
        ),
    ] = None,
) -> None:
    """Let an agent play among baselines: an MCP server, on standard input and output."""
    require_extra("mcp", "mcp", "cogpit mcp needs the MCP SDK")
    from cogpit.agents.server import serve

    serve(out)


@app.command()
def verify(folder: AnyFolder) -> None:
    """Simulate each match again from its seed and actions, and compare it with its record."""
    from cogpit.cli import folders as command

    raise typer.Exit(0 if command.verify(folder) else 1)


@app.command()
def view(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="What to open. [default: the history of this folder's prompts]"),
    ] = None,
    listen: Listen = None,
) -> None:
    """Open a match, a league or a study in a browser, with explanations and transcripts."""
    from cogpit.cli import servers as command

    command.view(folder, listen)


@app.command()
def explain(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DIR]",
            help="A match, a comparison, a league or a study. [default: the latest from here]",
        ),
    ] = None,
    slot: Annotated[
        int | None,
        typer.Option(metavar="N", help="The seat of a match. [default: the first that is no baseline]"),
    ] = None,
    player: Annotated[
        str | None, typer.Option(metavar="NAME", help="[default: in a league, the entrant that did worst]")
    ] = None,
    cell: Annotated[
        list[str] | None,
        typer.Option(metavar="FACTOR=LEVEL", help="In a study, the cell. Give it for each factor."),
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="BASELINE", help="What to measure it against. [default: the game's best]"),
    ] = None,
    save_cases: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.toml", help="Add the costliest decisions to this file, for `cogpit cases`."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Say why a player scored what it did: its costliest decisions, and over a league its habits."""
    _call("explain", locals())


@app.command(epilog=SPEC_HELP)
def fork(
    folder: MatchFolder,
    at: Annotated[int, typer.Option(metavar="TURN", help="How many turns to keep.")],
    seats: Seats = None,
    by_role: As = None,
    out: Out = None,
    as_json: Json = False,
    in_process: InProcess = False,
    models: Models = None,
    max_spend: MaxSpend = None,
    watch: Watch = False,
    listen: Listen = None,
) -> None:
    """Play a match on from one of its turns. A slot with no --seat, or with --seat keep, keeps its player."""
    from cogpit.cli import play as command
    from cogpit.match.plan import PlayOptions

    options = PlayOptions(
        out, in_process, models or [], max_spend, watch, listen, by_role=role_specs(by_role)
    )
    command.fork(folder, at, seats or [], options, as_json=as_json)


class Table(StrEnum):
    SCORES = "scores"
    DECISIONS = "decisions"
    TURNS = "turns"
    EXAMPLES = "examples"
    TRANSCRIPTS = "transcripts"


class Format(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"


@app.command()
def export(
    folder: AnyFolder,
    table: Annotated[
        Table,
        typer.Option(
            case_sensitive=False,
            help="A row for each seat of each match, decision, or seat and turn; chat messages for fine-tuning; "
            "or a file in ATIF for each seat that had a model.",
        ),
    ],
    form: Annotated[
        Format | None,
        typer.Option("--format", case_sensitive=False, help="[default: csv, unless FILE ends in .jsonl]"),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="For transcripts, a folder. [default: standard output]"),
    ] = None,
) -> None:
    """Write the results as a table, for a spreadsheet or a program."""
    from cogpit.cli import folders as command

    command.export(folder, table, form, out)


@app.command(epilog=SPEC_HELP)
def compare(
    game: GameName,
    first: Annotated[str, typer.Argument(metavar="SPEC", help="One player.")],
    second: Annotated[
        str,
        typer.Argument(
            metavar="SPEC", help="The other, or previous: the last version of the first one's file."
        ),
    ],
    seeds: Annotated[int, typer.Option(metavar="N", help="How many seeds both play.")] = DEFAULT_SEEDS,
    seed: Seed = None,
    partners: Partners = None,
    settings: Sets = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            metavar="[A=|B=]ID",
            help=f"The model of both, or of the first or the second. Repeatable. [default: {DEFAULT_MODEL}]",
        ),
    ] = None,
    panel: Annotated[
        str,
        typer.Option(
            metavar="classic|wide|talk",
            help="Wide has more varied partners. Those of talk listen, speak and lie.",
        ),
    ] = "classic",
    rank_by: RankBy = "own",
    roles: Roles = None,
    stop_early: Annotated[
        bool,
        typer.Option(
            "--stop-early", help="Look up to five times within --seeds, and stop at a clear result."
        ),
    ] = False,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Play on new seeds, which no other comparison shares.")
    ] = False,
    reuse_players: Annotated[
        bool, typer.Option("--reuse-players", help="Let one process or container play many matches.")
    ] = False,
    out: LeagueOut = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    max_spend: MaxSpend = None,
    dry_run: DryRun = False,
    fail_if: Annotated[
        str | None,
        typer.Option(
            metavar="worse|not-better",
            help="Exit with 1 if the first player is clearly worse, or not clearly better.",
        ),
    ] = None,
    as_json: Json = False,
    as_markdown: Markdown = False,
) -> None:
    """Say which of two players is better, and how sure that is."""
    _call("compare", locals())


@app.command()
def history(
    game: Annotated[str | None, typer.Argument(metavar="[GAME]", help="Show only this game.")] = None,
    as_json: Json = False,
) -> None:
    """List every version of a prompt that was compared from this folder, with its score."""
    from cogpit.cli.library_calls import print_result
    from cogpit.coaching.history import History

    print_result(History(game), as_json=as_json)


@app.command(epilog=SPEC_HELP)
def cases(
    file: Annotated[
        Path, typer.Argument(metavar="FILE.toml", help="The situations, and what to expect in each.")
    ],
    spec: Annotated[str, typer.Argument(metavar="SPEC", help="The player.")],
    model: Annotated[
        str | None, typer.Option(metavar="ID", help=f"The player's model. [default: {DEFAULT_MODEL}]")
    ] = None,
    repeats: Annotated[
        int, typer.Option(metavar="N", help="How often to ask each case. All replies must pass.")
    ] = 1,
    max_spend: MaxSpend = None,
    as_json: Json = False,
    as_markdown: Markdown = False,
) -> None:
    """Check what a player does in given situations. It exits with 1 if any case fails."""
    _call("run_cases", locals())


@app.command()
def improve(
    game: GameName,
    spec: Annotated[str, typer.Argument(metavar="SPEC", help="The orders, as prompt:TEXT or prompt:@FILE.")],
    model: Annotated[
        str | None, typer.Option(metavar="ID", help=f"The model that plays. [default: {DEFAULT_MODEL}]")
    ] = None,
    coach: Annotated[
        str | None, typer.Option(metavar="ID", help="The model that rewrites. [default: the one that plays]")
    ] = None,
    max_spend: MaxSpend = None,
    max_matches: Annotated[
        int | None, typer.Option(metavar="N", help="Never play more matches than this.")
    ] = None,
    partners: Partners = None,
    panel: Annotated[
        str | None,
        typer.Option(metavar="classic|wide|talk", help="[default: wide, or talk in a game that needs talk]"),
    ] = None,
    rank_by: RankBy = "own",
    roles: Roles = None,
    settings: Sets = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where it is kept and resumed from. [default: under improvements/]"),
    ] = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Have a coach model rewrite standing orders, and test on unseen seeds whether the result is better."""
    _call("improve", locals())


LEAGUE_HELP = f"""\b
A league file:
  game = "{DEFAULT_GAME}"
  seeds = 50
  panel = "wide"      # optional, as are: title, seed, format = "mixed", rank_by = "team", roles,
                      #   baselines, max_fallbacks, seconds_per_match, dollars_per_match, reuse_players = true
  submissions = "entries"   # optional: a folder with a folder or a .zip for each entrant
  [settings]          # optional
  [[entrant]]
  name = "mine"
  seat = "prompt:@orders.txt"   # a SPEC
  model = ["{DEFAULT_MODEL}", "ollama:qwen3"]   # optional: one id, or a list to enter it once for each
"""


@app.command(epilog=f"{LEAGUE_HELP}\n{SPEC_HELP}")
def league(
    file: Annotated[Path, typer.Argument(metavar="FILE.toml", help="The league file.")],
    replace: Annotated[
        bool,
        typer.Option(
            "--replace", help="Play a changed entrant anew, or take a missing one out of a published round."
        ),
    ] = False,
    new_round: Annotated[
        bool, typer.Option("--new-round", help="Keep the last round, and play another on new secret seeds.")
    ] = False,
    out: LeagueOut = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    max_spend: MaxSpend = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Rank any number of players. The same command resumes, and plays only what is new."""
    _call("run_league", locals())


STUDY_HELP = f"""\b
A study file:
  game = "{DEFAULT_GAME}"
  seeds = 1           # optional, as are: title, seed, model
  measure = ["team", "all.false_claim"]     # optional: scores, figures, ROLE.FIGURE or python:FILE:NAME
  repeats = 30        # runs on each seed
  [settings]          # optional
  [seats]             # by role; `all` is the rest
  all = "prompt:@orders.txt"
  [factors]           # a list varies that setting, or `model`
  talk = [true, false]
  [factors.orders]    # a table names its levels, which may give settings, seats, model and add_orders
  plain = {{}}
  careful = {{ add_orders = {{ all = "Be careful." }} }}
"""


@app.command(epilog=f"{STUDY_HELP}\n{SPEC_HELP}")
def study(
    file: Annotated[Path, typer.Argument(metavar="FILE.toml", help="The study file.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Play the cells that have changed anew.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Where it is kept and resumed from. [default: a folder under studies/]"
        ),
    ] = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    max_spend: MaxSpend = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Run an experiment on teams: every level of every factor, on the same seeds. The same command resumes."""
    _call("run_study", locals())


@app.command()
def publish(
    league: Annotated[
        Path,
        typer.Argument(
            metavar="DIR", help="The folder of a league, a comparison or a study, or a league's file."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="SITE", help="The folder for the site.")],
    packs: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also write each entrant's private feedback, in DIR/NAME."),
    ] = None,
    all_replays: Annotated[
        bool, typer.Option("--all-replays", help="Every match of every entrant. [default: a few of each]")
    ] = False,
) -> None:
    """Write a league's finished rounds, a comparison or a study as a static site. That reveals their seeds."""
    from cogpit.cli import folders as command

    command.publish(league, out, packs, all_replays=all_replays)


SERVE_HELP = f"""\b
The file is a league's, with these keys too:
  submissions = "entries"   # a folder for any entries that are not uploaded
  about = "about.txt"       # optional: your own text, for entrants and the board
  deadline = 2030-06-30T18:00:00+02:00
  uploads_per_day = {DEFAULT_UPLOADS_PER_DAY}      # optional
  dollars_per_entrant = 5   # needed if entries may use a model
"""


@app.command(epilog=SERVE_HELP)
def serve(
    file: Annotated[Path, typer.Argument(metavar="FILE.toml", help="The league file.")],
    invite: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Make a link for each person in a list of names, or in a gradebook's CSV."
        ),
    ] = None,
    listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help=f"[default: {DEFAULT_SERVE_ADDRESS}]")
    ] = None,
    url: Annotated[
        str | None,
        typer.Option(metavar="PUBLIC_URL", help="Where entrants reach it, as behind a reverse proxy."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Where it is kept and resumed from. [default: a folder under competitions/]"
        ),
    ] = None,
    workers: WorkerCount = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="A Dask scheduler, on whose workers the final is played."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what one entrant's matches would cost, and serve nothing.")
    ] = False,
) -> None:
    """Run a competition: entrants upload by secret links, a board follows them, and a final decides."""
    from cogpit.cli import servers as command
    from cogpit.competition.served.run import ServeOptions

    if dry_run:
        command.forecast(file, invite)
    else:
        command.serve(file, ServeOptions(invite, listen, url, out, workers, scheduler))


@app.command("class")
def classroom(
    game: GameName,
    teams: Annotated[int, typer.Option(metavar="N", help="How many teams. The lobby can add more.")],
    seed: Seed = None,
    sets: Sets = None,
    listen: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT", help="Where pages are served. [default: a free port on every network]"
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Where it is kept and resumed from. [default: a folder under classes/]"
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="ID", help=f"The model of prompts in empty seats. [default: {DEFAULT_MODEL}]"),
    ] = None,
    max_spend: MaxSpend = None,
) -> None:
    """Run a game for a class. Students join from their phones, and get a debrief."""
    from cogpit.classroom.run import ClassOptions
    from cogpit.cli import servers as command

    command.hold(game, teams, assignments(sets), ClassOptions(seed, listen, out, model, max_spend))
