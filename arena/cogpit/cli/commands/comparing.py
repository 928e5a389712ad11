"""The commands for measuring and improving one player: `compare`, `history`, `cases` and `improve`."""

from pathlib import Path
from typing import Annotated

import typer

from cogpit.cli.commands.calling import call_and_exit
from cogpit.cli.flags import (
    DryRun,
    GameName,
    Json,
    LeagueOut,
    Markdown,
    MaxSpend,
    Partners,
    RankBy,
    Roles,
    Scheduler,
    Sets,
    WorkerCount,
)
from cogpit.limits import DEFAULT_SEEDS
from cogpit_referee import DEFAULT_MODEL

_PANEL_HELP = (
    "The panel: the fixed set of partners (baselines in the other seats) and settings on which players "
    "are measured. `wide` is more varied than `classic`. In `talk`, the partners listen, speak and sometimes lie."
)


def compare(
    game: GameName,
    first: Annotated[str, typer.Argument(metavar="SPEC", help="The first player.")],
    second: Annotated[
        str,
        typer.Argument(
            metavar="SPEC",
            help="The second player. Write `previous` for the previous version of the first player's prompt file.",
        ),
    ],
    seeds: Annotated[
        int,
        typer.Option(
            metavar="N", help="How many seeds both players play. More seeds give a more certain result."
        ),
    ] = DEFAULT_SEEDS,
    seed: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="The number from which the seeds of all the matches are drawn. "
            "[default: random, and shared by the comparisons that are run from one folder]",
        ),
    ] = None,
    partners: Partners = None,
    settings: Sets = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            metavar="[A=|B=]ID",
            help="The model that both players use. Write A=ID for only the first player, and B=ID for only the "
            f"second. Can be repeated. [default: {DEFAULT_MODEL}]",
        ),
    ] = None,
    panel: Annotated[str, typer.Option(metavar="classic|wide|talk", help=_PANEL_HELP)] = "classic",
    rank_by: RankBy = "own",
    roles: Roles = None,
    stop_early: Annotated[
        bool,
        typer.Option(
            "--stop-early",
            help="Test the result up to five times as the seeds are played, and stop as soon as one player is "
            "clearly better.",
        ),
    ] = False,
    fresh: Annotated[
        bool,
        typer.Option(
            "--fresh",
            help="Play on new seeds that no other comparison has used. Use this to confirm the best of many versions.",
        ),
    ] = False,
    reuse_players: Annotated[
        bool,
        typer.Option(
            "--reuse-players",
            help="Keep a bot's process or container running between matches. "
            "This is faster, but the bot can then remember earlier matches.",
        ),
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
            help="For a CI job. `worse` gives the exit status 1 if the first player is clearly worse. "
            "`not-better` gives it unless the first player is clearly better.",
        ),
    ] = None,
    as_json: Json = False,
    as_markdown: Markdown = False,
) -> None:
    """Find out which of two players is better.

    Both players play the same seeds with the same partners. The output is the first player's mean score minus the
    second player's, with a 95% interval.
    """
    call_and_exit("compare", locals())


def history(
    game: Annotated[
        str | None, typer.Argument(metavar="[GAME]", help="List only the prompts for this game.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List the versions of your prompts, with their scores.

    The list has every version that `cogpit compare` has played from the current folder.
    """
    from cogpit.cli.library_calls import print_result
    from cogpit.coaching.history import History

    print_result(History(game), as_json=as_json)


def cases(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE.toml", help="The file of cases. `cogpit explain --save-cases` can write one."
        ),
    ],
    spec: Annotated[str, typer.Argument(metavar="SPEC", help="The player to test.")],
    model: Annotated[
        str | None,
        typer.Option(metavar="ID", help=f"The model that the player uses. [default: {DEFAULT_MODEL}]"),
    ] = None,
    repeats: Annotated[
        int,
        typer.Option(
            metavar="N", help="How many times to try each case. A case passes only if every reply passes."
        ),
    ] = 1,
    max_spend: MaxSpend = None,
    as_json: Json = False,
    as_markdown: Markdown = False,
) -> None:
    """Test what a player does in given situations.

    A case is one situation in a game, and what the player should do there. The exit status is 1 if any case fails.
    """
    call_and_exit("run_cases", locals())


def improve(
    game: GameName,
    spec: Annotated[
        str, typer.Argument(metavar="SPEC", help="The prompt to improve, as prompt:TEXT or prompt:@FILE.")
    ],
    model: Annotated[
        str | None,
        typer.Option(metavar="ID", help=f"The model that plays the matches. [default: {DEFAULT_MODEL}]"),
    ] = None,
    coach: Annotated[
        str | None,
        typer.Option(
            metavar="ID", help="The model that rewrites the prompt. [default: the model that plays]"
        ),
    ] = None,
    max_spend: MaxSpend = None,
    max_matches: Annotated[
        int | None, typer.Option(metavar="N", help="Never play more matches than this.")
    ] = None,
    partners: Partners = None,
    panel: Annotated[
        str | None,
        typer.Option(
            metavar="classic|wide|talk",
            help=f"{_PANEL_HELP} [default: wide, or talk in a game that depends on talking]",
        ),
    ] = None,
    rank_by: RankBy = "own",
    roles: Roles = None,
    settings: Sets = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The folder for the results. Give the same folder again to resume. "
            "[default: a folder under improvements/]",
        ),
    ] = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Have a model rewrite your prompt, and test the result.

    A second model, the coach, reads how your prompt played and writes new versions. The best version is then compared
    with your prompt on seeds that the coach has not seen. You must give a budget, with --max-spend or --max-matches.
    """
    call_and_exit("improve", locals())
