"""Rated matches, as a worker plays them."""

import contextlib
import itertools
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import uvloop

from cogpit.hosting import Fixture, host
from cogpit.launch import engine
from cogpit.league.purse import LeaguePurse
from cogpit.league.store import match_folder
from cogpit_referee import logs
from cogpit_referee.failures import Cause, Outage
from cogpit_referee.formats import Turn
from cogpit_referee.game import Settings
from cogpit_referee.match import Spectator
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game
from cogpit_referee.seats.seat import Occupant

BATCH_TURNS = 400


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
    def kinds(self) -> set[str]:
        return {occupant.kind for occupant in self.occupants}

    @property
    def can_travel(self) -> bool:
        """The key never leaves this machine, and commands and addresses mean nothing elsewhere."""
        return not self.needs_model and self.kinds <= {"scripted", "image"}


class Unrated(Exception):
    """The match says nothing about its players. Its one argument is the cause."""


class _Umpire(Spectator):
    """Stops a match as soon as it cannot be rated, so that no more is paid for it."""

    def turn(self, turn: Turn) -> None:
        for event in turn["events"]:
            if event["type"] == "fallback" and event["cause"] in (Cause.PROVIDER, Cause.SPEND_LIMIT):
                raise Unrated(event["cause"])


def batches(jobs: Iterable[Job], turns: int) -> Iterator[list[Job]]:
    """Short matches among baselines go several at a time, since handing one over costs a tenth of playing it."""
    for scripted, run in itertools.groupby(jobs, lambda job: job.kinds == {"scripted"}):
        while batch := list(itertools.islice(run, max(1, BATCH_TURNS // turns) if scripted else 1)):
            yield batch


def play_batch(batch: Sequence[Job], league: Path, max_spend: float | None = None) -> None:
    """Leaves each match in the league's folder. It stops at the first that fails."""
    logs.silence()
    for job in batch:
        fixture = _fixture(job, match_folder(league, job.match))
        with contextlib.ExitStack() as stack:
            if job.needs_model:
                fixture.purse = stack.enter_context(contextlib.closing(LeaguePurse(league, max_spend)))
            try:
                uvloop.run(host(fixture))
            except Outage:
                raise Unrated(Cause.PROVIDER) from None


def play_batch_afar(batch: Sequence[Job]) -> dict[Path, bytes]:
    """The matches' files, by their paths in the league's folder."""
    with tempfile.TemporaryDirectory() as name:
        play_batch(batch, league := Path(name))
        return {file.relative_to(league): file.read_bytes() for file in league.rglob("*") if file.is_file()}


def _fixture(job: Job, out: Path) -> Fixture:
    game = find_game(job.game)
    if game.rules_version != job.rules_version:
        raise Mistake(
            f"a worker has another version of the rules of {job.game}; install the same Cogpit everywhere"
        )
    for reference, identity in job.image_ids.items():
        if engine.image_id(reference) != identity:
            raise Mistake(f"on a worker, {reference} is not the image that the league entered")
    return Fixture(
        game=game(job.seed, job.settings),
        occupants=job.occupants,
        out=out,
        in_process=("scripted", "prompt"),
        spectators=[_Umpire()],
        rated=True,
        offers_model=job.needs_model,
    )
