"""The arguments and flags that several commands take."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from cogpit_referee import DEFAULT_MODEL
from cogpit_referee.mistakes import Mistake

GameName = Annotated[str, typer.Argument(metavar="GAME", help="One of those that `cogpit games` lists.")]
Seats = Annotated[
    list[str] | None, typer.Option("--seat", metavar="SPEC", help="Who sits in the next slot. Repeatable.")
]
As = Annotated[
    list[str] | None,
    typer.Option(
        "--as", metavar="ROLE=SPEC", help="Who plays that role, or with `all` every other. Repeatable."
    ),
]
Partners = Annotated[
    list[str] | None,
    typer.Option(
        metavar="SPEC|self", help="Who fills the other slots. Repeatable. [default: the game's panel]"
    ),
]
Roles = Annotated[
    list[str] | None,
    typer.Option("--role", metavar="ROLE", help="Play and rate only in this role. Repeatable."),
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
Markdown = Annotated[
    bool, typer.Option("--markdown", help="Print the results as Markdown, such as for a CI job.")
]
Models = Annotated[
    list[str] | None,
    typer.Option(
        "--model",
        metavar="[SLOT=|ROLE=]ID",
        help=f"The model of all seats, or of some. [default: {DEFAULT_MODEL}]",
    ),
]
MaxSpend = Annotated[float | None, typer.Option(metavar="USD", help="Never spend more than this on models.")]
InProcess = Annotated[
    bool,
    typer.Option("--in-process", help="Run scripted and prompt seats inside this process, without gRPC."),
]
Watch = Annotated[bool, typer.Option("--watch", help="Serve a live page of the match, and print its link.")]
Listen = Annotated[
    str | None,
    typer.Option(metavar="HOST:PORT", help="Where pages are served. [default: a free port on 127.0.0.1]"),
]
AnyFolder = Annotated[
    Path, typer.Argument(metavar="DIR", help="The folder of a match, a comparison, a league or a study.")
]
MatchFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A match's folder, or its replay.jsonl.")]
LeagueOut = Annotated[
    Path | None,
    typer.Option(
        "--out", metavar="DIR", help="Where it is kept and resumed from. [default: a folder under leagues/]"
    ),
]
WorkerCount = Annotated[
    int | None,
    typer.Option(
        "--workers",
        metavar="N",
        help="Matches at a time here. [default: one for each core, and as many with a model as it keeps up with]",
    ),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, for the matches that need no model.")
]
RankBy = Annotated[
    str,
    typer.Option(metavar="own|team", help="A player's own score, or the mean of all seats in its matches."),
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Print the schedule and the likely cost, and play nothing.")
]


def assignments(pairs: Sequence[str] | None, flag: str = "--set") -> dict[str, str]:
    """Reads flags such as `--set KEY=VALUE` into a dict."""
    values = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise Mistake(f"cannot read {flag} {pair!r}; write KEY=VALUE")
        values[key.strip()] = value.strip()
    return values


def role_specs(pairs: Sequence[str] | None) -> list[tuple[str, str]]:
    """Returns the `--as ROLE=SPEC` flags as pairs of a role and a player's description. A bad one raises a Mistake."""
    for pair in pairs or ():
        if "=" not in pair or ":" in pair.partition("=")[0]:
            raise Mistake(f"cannot read --as {pair[:80]!r}; write ROLE=SPEC")
    return [(role, spec) for role, _, spec in (pair.partition("=") for pair in pairs or ())]
