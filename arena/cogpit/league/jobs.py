"""One rated match, as a worker plays it."""

import contextlib
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import uvloop

from cogpit.hosting import Fixture, host
from cogpit.launch import engine
from cogpit.league.store import LeaguePurse
from cogpit_referee import logs
from cogpit_referee.failures import Cause, Outage
from cogpit_referee.formats import Results, Turn
from cogpit_referee.game import Settings
from cogpit_referee.match import Spectator
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game
from cogpit_referee.seats.seat import Occupant


class Job(NamedTuple):
    match: str
    game: str
    rules_version: int
    seed: int
    settings: Settings
    occupants: Sequence[Occupant]
    # By reference, the image that the league entered.
    image_ids: Mapping[str, str]
    needs_model: bool

    @property
    def can_travel(self) -> bool:
        """The key never leaves this machine, and commands and addresses mean nothing elsewhere."""
        return not self.needs_model and all(
            occupant.kind in ("scripted", "image") for occupant in self.occupants
        )


class Unrated(Exception):
    """The match says nothing about its players. Its one argument is the cause."""


class _Umpire(Spectator):
    """Stops a match as soon as it cannot be rated, so that no more is paid for it."""

    def turn(self, turn: Turn) -> None:
        for event in turn["events"]:
            if event["type"] == "fallback" and event["cause"] in (Cause.PROVIDER, Cause.SPEND_LIMIT):
                raise Unrated(event["cause"])


def play_job(job: Job, out: Path, league: Path | None = None, max_spend: float | None = None) -> Results:
    logs.silence()
    game = find_game(job.game)
    if game.rules_version != job.rules_version:
        raise Mistake(
            f"a worker has another version of the rules of {job.game}; install the same Cogpit everywhere"
        )
    for reference, identity in job.image_ids.items():
        if engine.image_id(reference) != identity:
            raise Mistake(f"on a worker, {reference} is not the image that the league entered")
    fixture = Fixture(
        game=game(job.seed, job.settings),
        occupants=job.occupants,
        out=out,
        in_process=("scripted", "prompt"),
        spectators=[_Umpire()],
        rated=True,
        offers_model=job.needs_model,
    )
    with contextlib.ExitStack() as stack:
        if job.needs_model and league:
            fixture.purse = stack.enter_context(contextlib.closing(LeaguePurse(league, max_spend)))
        try:
            return uvloop.run(host(fixture))
        except Outage:
            raise Unrated(Cause.PROVIDER) from None


def play_job_afar(job: Job) -> dict[str, bytes]:
    """The match's files, by their paths in its folder."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        play_job(job, folder)
        return {
            str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()
        }
