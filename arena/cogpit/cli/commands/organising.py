"""The commands for many players at once: `league`, `study`, `publish`, `serve` and `class`."""

from pathlib import Path
from typing import Annotated

import typer

from cogpit.cli.commands.calling import call_and_exit
from cogpit.cli.flags import (
    DryRun,
    GameName,
    Json,
    LeagueOut,
    MaxSpend,
    Scheduler,
    Seed,
    Sets,
    WorkerCount,
    assignments,
)
from cogpit.limits import DEFAULT_GAME, DEFAULT_SERVE_ADDRESS, DEFAULT_UPLOADS_PER_DAY
from cogpit_referee import DEFAULT_MODEL

LEAGUE_HELP = f"""\b
An example of a league file:
  game = "{DEFAULT_GAME}"
  seeds = 50                    # how many seeds each entrant plays
  panel = "wide"                # optional: the set of partners and settings
  submissions = "entries"       # optional: has a folder or .zip per entrant
  [settings]                    # optional: the game's settings
  [[entrant]]                   # repeat this table for each entrant
  name = "mine"
  seat = "prompt:@orders.txt"   # a SPEC
  model = "{DEFAULT_MODEL}"    # optional: a list makes an entrant per model

The other optional keys are title, seed, format = "mixed", rank_by = "team", roles, baselines, max_fallbacks,
seconds_per_match, dollars_per_match and reuse_players = true.
"""


def league(
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE.toml", help="The league file, which names the game and the entrants."),
    ],
    replace: Annotated[
        bool,
        typer.Option(
            "--replace",
            help="If an entrant has changed, play its matches again and reuse all the other matches. "
            "If an entrant is missing from a published round, remove it from that round.",
        ),
    ] = False,
    new_round: Annotated[
        bool,
        typer.Option(
            "--new-round",
            help="Archive the finished round, and play the whole league again on new secret seeds.",
        ),
    ] = False,
    out: LeagueOut = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    max_spend: MaxSpend = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Rank any number of players.

    Run the same command again to resume, or after you add entrants or seeds. Only the missing matches are played.
    """
    call_and_exit("run_league", locals())


STUDY_HELP = f"""\b
An example of a study file:
  game = "{DEFAULT_GAME}"
  seeds = 1             # optional: how many seeds each cell plays
  repeats = 30          # how many matches each cell plays on each seed
  measure = ["team", "all.false_claim"]   # optional: what to report
  [settings]            # optional: the game's settings
  [seats]               # a SPEC for each role; `all` means every other role
  all = "prompt:@orders.txt"
  [factors]             # a list varies that setting, or varies `model`
  talk = [true, false]
  [factors.orders]      # a table is a factor whose levels you name
  plain = {{}}
  careful = {{ add_orders = {{ all = "Be careful." }} }}

A named level may give settings, seats, model and add_orders (text that is added to the prompt). A measure is a score,
a number that the game reports, ROLE.NAME for one role's number, or python:FILE:NAME for your own function. The other
optional keys are title, seed and model.
"""


def study(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE.toml", help="The study file, which names the game, the players and the factors."
        ),
    ],
    replace: Annotated[
        bool,
        typer.Option(
            "--replace", help="If a cell has changed, play its matches again and reuse all the other matches."
        ),
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The folder for the results. Give the same folder again to resume. [default: a folder under studies/]",
        ),
    ] = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    max_spend: MaxSpend = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Run an experiment on teams of players.

    A factor is something that you vary, such as a setting or the model, and its levels are the values that you try. A
    cell is one combination of levels. Every cell plays the same seeds. Run the same command again to resume.
    """
    call_and_exit("run_study", locals())


def publish(
    league: Annotated[
        Path,
        typer.Argument(
            metavar="DIR", help="The folder of a league, a comparison or a study. A league file works too."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="SITE", help="The folder in which to write the site.")],
    packs: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Also write a pack of private feedback for each entrant, in DIR/NAME."
        ),
    ] = None,
    all_replays: Annotated[
        bool,
        typer.Option(
            "--all-replays",
            help="Publish the replay of every match. [default: a few matches of each entrant]",
        ),
    ] = False,
) -> None:
    """Write results as a static web site.

    You can publish a league's finished rounds, a comparison or a study. The site reveals the seeds that were played.
    """
    from cogpit.cli import folders as command

    command.publish(league, out, packs, all_replays=all_replays)


SERVE_HELP = f"""\b
The file is a league file (see `cogpit league --help`) with these keys too:
  submissions = "entries"   # a folder for any entries that are not uploaded
  about = "about.txt"       # optional: your own text, shown on the pages
  deadline = 2030-06-30T18:00:00+02:00   # when uploads close
  uploads_per_day = {DEFAULT_UPLOADS_PER_DAY}      # optional: the limit for each entrant
  dollars_per_entrant = 5   # required if entries may use a model
"""


def serve(
    file: Annotated[Path, typer.Argument(metavar="FILE.toml", help="The league file of the competition.")],
    invite: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Make a secret link for each person in this file. "
            "The file has one name on each line, or is a CSV file from a gradebook.",
        ),
    ] = None,
    listen: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT",
            help=f"The address at which the pages are served. [default: {DEFAULT_SERVE_ADDRESS}]",
        ),
    ] = None,
    url: Annotated[
        str | None,
        typer.Option(
            metavar="PUBLIC_URL",
            help="The URL at which entrants reach the server, such as that of a reverse proxy. "
            "The entrants' links begin with this URL.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The folder for the entries and results. Give the same folder again to resume. "
            "[default: a folder under competitions/]",
        ),
    ] = None,
    workers: WorkerCount = None,
    scheduler: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS", help="The address of a Dask scheduler. The final is played on that cluster."
        ),
    ] = None,
    dry_run: Annotated[
        bool,
        typer.Option(
            "--dry-run", help="Print what one entrant's matches would cost, and do not start the server."
        ),
    ] = False,
) -> None:
    """Host a competition with uploads and a leaderboard.

    Each entrant uploads entries through a secret link, and a public leaderboard ranks them. After the deadline, a
    final on secret seeds decides the result.
    """
    from cogpit.cli import servers as command
    from cogpit.competition.served.run import ServeOptions

    if dry_run:
        command.forecast(file, invite)
    else:
        command.serve(file, ServeOptions(invite, listen, url, out, workers, scheduler))


def classroom(
    game: GameName,
    teams: Annotated[
        int,
        typer.Option(
            metavar="N", help="How many teams to start with. You can add more on the teacher's page."
        ),
    ],
    seed: Seed = None,
    sets: Sets = None,
    listen: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT",
            help="The address at which the pages are served. [default: a free port on every network interface]",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The folder for the results. Give the same folder again to resume. [default: a folder under classes/]",
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="ID",
            help=f"The model to use if you fill empty seats with a prompt. [default: {DEFAULT_MODEL}]",
        ),
    ] = None,
    max_spend: MaxSpend = None,
) -> None:
    """Run a game for a class of students.

    Students join from their phones and play in teams. Afterwards, a debrief shows the class what happened.
    """
    from cogpit.classroom.run import ClassOptions
    from cogpit.cli import servers as command

    command.hold(game, teams, assignments(sets), ClassOptions(seed, listen, out, model, max_spend))
