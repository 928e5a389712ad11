"""The arguments and flags that several commands take."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from cogpit_referee import DEFAULT_MODEL
from cogpit_referee.mistakes import Mistake

GameName = Annotated[
    str, typer.Argument(metavar="GAME", help="The name of the game. `cogpit games` lists them.")
]
Seats = Annotated[
    list[str] | None,
    typer.Option(
        "--seat",
        metavar="SPEC",
        help="The player for the next free seat. Seats are numbered from slot 0, and the seed decides each seat's "
        "role. Can be repeated.",
    ),
]
As = Annotated[
    list[str] | None,
    typer.Option(
        "--as",
        metavar="ROLE=SPEC",
        help="The player for that role. Write all=SPEC to fill every seat that has no other player. Can be repeated.",
    ),
]
Partners = Annotated[
    list[str] | None,
    typer.Option(
        metavar="SPEC|self",
        help="The player for all the other seats. With `self`, the player that is being measured takes every "
        "seat. Repeat this flag to play with each partner in turn. [default: the baselines of the panel]",
    ),
]
Roles = Annotated[
    list[str] | None,
    typer.Option(
        "--role",
        metavar="ROLE",
        help="Measure the player only in this role. Can be repeated. [default: every role]",
    ),
]
Seed = Annotated[
    int | None,
    typer.Option(metavar="N", help="The number from which all chance events are drawn. [default: random]"),
]
Sets = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change one of the game's settings, which `cogpit games GAME` lists. Can be repeated.",
    ),
]
Out = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="The folder in which the match is saved. [default: a new folder under matches/]"
    ),
]
Json = Annotated[
    bool, typer.Option("--json", help="Print the results as JSON. Nothing else goes to standard output.")
]
Markdown = Annotated[
    bool,
    typer.Option(
        "--markdown", help="Print the results as Markdown, for example for the summary of a CI job."
    ),
]
Models = Annotated[
    list[str] | None,
    typer.Option(
        "--model",
        metavar="[SLOT=|ROLE=]ID",
        help="The model for every seat that uses one. Write SLOT=ID for one seat, or ROLE=ID for one role. "
        f"Can be repeated. [default: {DEFAULT_MODEL}]",
    ),
]
MaxSpend = Annotated[
    float | None,
    typer.Option(metavar="USD", help="Never spend more than this many US dollars on model calls."),
]
InProcess = Annotated[
    bool,
    typer.Option(
        "--in-process",
        help="Run baselines and prompts inside this process, instead of connecting to them over gRPC.",
    ),
]
Watch = Annotated[bool, typer.Option("--watch", help="Serve a live page of the match, and print its link.")]
Listen = Annotated[
    str | None,
    typer.Option(
        metavar="HOST:PORT",
        help="The address at which the pages are served. [default: a free port on 127.0.0.1]",
    ),
]
AnyFolder = Annotated[
    Path, typer.Argument(metavar="DIR", help="The folder of a match, a comparison, a league or a study.")
]
MatchFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A match's folder, or its replay.jsonl.")]
LeagueOut = Annotated[
    Path | None,
    typer.Option(
        "--out",
        metavar="DIR",
        help="The folder for the results. Give the same folder again to resume. [default: a folder under leagues/]",
    ),
]
WorkerCount = Annotated[
    int | None,
    typer.Option(
        "--workers",
        metavar="N",
        help="How many matches to play at once on this machine. [default: one for each core, or for matches that "
        "use a model, as many as the model's service can handle]",
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        help="The address of a Dask scheduler. Matches that use no model are played on that cluster.",
    ),
]
RankBy = Annotated[
    str,
    typer.Option(
        metavar="own|team",
        help="Which score counts. `own` is the player's own score. "
        "`team` is the mean score of all the seats in its matches.",
    ),
]
DryRun = Annotated[
    bool,
    typer.Option("--dry-run", help="Print the number of matches and their likely cost, and play nothing."),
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
