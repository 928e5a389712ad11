"""The commands that start from stored matches: `verify`, `view`, `explain`, `fork` and `export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from cogpit.cli.commands.calling import call_and_exit
from cogpit.cli.flags import (
    AnyFolder,
    As,
    InProcess,
    Json,
    Listen,
    MatchFolder,
    MaxSpend,
    Models,
    Out,
    Seats,
    Watch,
    role_specs,
)


def verify(folder: AnyFolder) -> None:
    """Check that stored matches follow the game's rules.

    Each match is simulated again from its seed and its recorded actions, and the outcome is compared with the stored
    one. No player is run. The exit status is 1 if any match differs.
    """
    from cogpit.cli import folders as command

    raise typer.Exit(0 if command.verify(folder) else 1)


def view(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DIR]",
            help="The folder of a match, a comparison, a league, a study or a class. "
            "[default: show the history of the prompts that were compared from the current folder]",
        ),
    ] = None,
    listen: Listen = None,
) -> None:
    """Open stored results in a browser.

    The pages have replays, explanations of the scores, and each model's replies. They are served until you press
    Ctrl-C.
    """
    from cogpit.cli import servers as command

    command.view(folder, listen)


def explain(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DIR]",
            help="The folder of a match, a comparison, a league or a study. "
            "[default: the latest one that was played from the current folder]",
        ),
    ] = None,
    slot: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="In a single match, the number of the seat to explain. "
            "[default: the first seat that a baseline did not play]",
        ),
    ] = None,
    player: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The player to explain. In a study, this may be a role. "
            "[default: in a league, the entrant that did worst]",
        ),
    ] = None,
    cell: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FACTOR=LEVEL",
            help="In a study, the combination of levels to explain. Give this flag once for each factor.",
        ),
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(
            metavar="BASELINE",
            help="The baseline with which each decision is compared. [default: the game's best baseline]",
        ),
    ] = None,
    save_cases: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.toml",
            help="Add the costliest decisions to this file, as test cases for `cogpit cases`.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Explain why a player got its score.

    The player's decisions are compared with those of a baseline (a built-in program), and the costliest are listed.
    Over many matches, the output also lists the habits that lose the most. No model is called.
    """
    call_and_exit("explain", locals())


def fork(
    folder: MatchFolder,
    at: Annotated[
        int,
        typer.Option(
            metavar="TURN", help="How many turns of the stored match to keep. Play continues from there."
        ),
    ],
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
    """Play a stored match again from one of its turns.

    The result is saved as a new match. Each seat keeps its player unless you give it another with --seat or --as.
    Write `--seat keep` to skip a slot. Only a baseline or a prompt can be kept, so name any other player again.
    """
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


def export(
    folder: AnyFolder,
    table: Annotated[
        Table,
        typer.Option(
            case_sensitive=False,
            help="What to write. `scores` has a row for each seat of each match. `decisions` has a row for each "
            "decision. `turns` has a row for each seat in each turn. `examples` has chat messages for fine-tuning "
            "a model. `transcripts` writes a JSON file in the Agent Trajectory Interchange Format (ATIF) for each "
            "seat that used a model.",
        ),
    ],
    form: Annotated[
        Format | None,
        typer.Option(
            "--format",
            case_sensitive=False,
            help="The format of the table. [default: csv, or jsonl if the name given to --out ends in .jsonl]",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The file to write. For transcripts, you must give a folder here. [default: standard output]",
        ),
    ] = None,
) -> None:
    """Write stored results as a table, in CSV or JSON lines."""
    from cogpit.cli import folders as command

    command.export(folder, table, form, out)
