"""Plays those matches of a schedule that have no result yet."""

import contextlib
import json
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, NamedTuple

import uvloop

from cogpit.league import readiness
from cogpit.league.entries import Entries
from cogpit.league.jobs import Job, Unrated, batches
from cogpit.league.purse import LeaguePurse
from cogpit.league.schedule import Cell, Schedule, match_seed
from cogpit.league.store import Store, match_folder
from cogpit.league.workers import Workers
from cogpit.terminal import tell
from cogpit_referee.failures import Cause
from cogpit_referee.formats import Results
from cogpit_referee.gateway.credentials import credentials_from_environment
from cogpit_referee.mistakes import Mistake
from cogpit_referee.records import RESULTS
from cogpit_referee.seats.seat import Occupant

REPLAYS = 3


class Field(NamedTuple):
    """Who plays in a league, once all is known of them."""

    entries: Entries
    schedule: Schedule
    seed: int
    occupants: Mapping[str, Occupant]
    image_ids: Mapping[str, str]
    model_users: set[str]

    def job(self, cell: Cell) -> Job:
        game, seated = self.entries.game, [self.occupants[key] for key in cell.lineup]
        return Job(
            match=cell.match,
            game=game.name,
            rules_version=game.rules_version,
            seed=match_seed(self.seed, cell.seed_index),
            settings=self.entries.settings,
            occupants=seated,
            image_ids={each.value: self.image_ids[each.value] for each in seated if each.kind == "image"},
            needs_model=not self.model_users.isdisjoint(cell.lineup),
        )


class Run:
    def __init__(self, field: Field, store: Store, workers: Workers, max_spend: float | None) -> None:
        self._field = field
        self._store = store
        self._workers = workers
        self._max_spend = max_spend
        self._out: dict[Future[Any], list[Job]] = {}
        self._again: deque[list[Job]] = deque()
        self._failures: Counter[str] = Counter()
        self._service_in_doubt = True
        self._out_of_money = False
        self._given_up = 0
        self.reused = 0

    def play(self, advance: Callable[[], None]) -> str:
        """Why the league is unfinished, or "". `advance` is called for each match that has its result."""
        fresh = batches(self._unplayed(advance), self._field.entries.sample_game().turns)
        capacity = self._workers.capacity()
        while True:
            while len(self._out) < capacity and not self._out_of_money and not self._models_busy():
                batch = self._again.popleft() if self._again else next(fresh, None)
                if batch is None:
                    break
                self._submit(batch)
            if not self._out:
                break
            for future in wait(self._out, return_when=FIRST_COMPLETED).done:
                self._settle(self._out.pop(future), future, advance)
        if self._out_of_money:
            return "it reached --max-spend; run it again with a higher one to go on"
        return (
            f"{self._given_up} matches could not be rated; run it again to retry them"
            if self._given_up
            else ""
        )

    def _models_busy(self) -> bool:
        """Such matches are not queued ahead, so that an outage or the spending limit spoils few."""
        return sum(batch[0].needs_model for batch in self._out.values()) >= self._workers.count

    def _unplayed(self, advance: Callable[[], None]) -> Iterator[Job]:
        for cell in self._field.schedule.matches():
            results = self._store.results(cell.match) or self._finished(cell.match)
            # A match that a player had to play without its model is played again, now that there is one.
            if results and not self._field.model_users.isdisjoint(cell.lineup) and _lacked_model(results):
                self._store.forget(cell.match)
            elif results:
                # The last run may have died between this match's end and its entry.
                self._store.record(cell.match, results)
                self.reused += 1
                advance()
                continue
            yield self._field.job(cell)

    def _finished(self, match: str) -> Results | None:
        path = match_folder(self._store.folder, match) / RESULTS
        return json.loads(path.read_bytes()) if path.exists() else None

    def _submit(self, batch: list[Job]) -> None:
        if (
            batch[0].needs_model
            and self._service_in_doubt
            and (credentials := credentials_from_environment())
        ):
            models = sorted({self._field.occupants[key].model_id for key in self._field.model_users})
            with contextlib.closing(LeaguePurse(self._store.folder, self._max_spend)) as purse:
                uvloop.run(readiness.await_service(credentials, models, purse))
            self._service_in_doubt = False
        for job in batch:
            self._store.discard_files(job.match)
        self._out[self._workers.submit(batch)] = batch

    def _settle(self, batch: list[Job], future: Future[Any], advance: Callable[[], None]) -> None:
        failure: Exception = FileNotFoundError(f"its {RESULTS} has gone")
        try:
            self._workers.collect(future)
        except Mistake:
            raise
        except Exception as error:
            failure = error
        unfinished = []
        for job in batch:
            if results := self._finished(job.match):
                self._store.record(job.match, results)
                advance()
            else:
                unfinished.append(job)
        if unfinished:
            self._fail(unfinished, failure)

    def _fail(self, unfinished: list[Job], error: Exception) -> None:
        """The error is that of the first. The others were never begun."""
        match = unfinished[0].match
        self._store.discard_files(match)
        cause = error.args[0] if isinstance(error, Unrated) else None
        if cause == Cause.SPEND_LIMIT:
            self._out_of_money = True
            return
        self._service_in_doubt = self._service_in_doubt or cause == Cause.PROVIDER
        self._failures[match] += 1
        why = "the model service failed" if cause else str(error) or type(error).__name__
        if self._failures[match] <= REPLAYS:
            tell(f"match {match} will be played again: {why}")
            time.sleep(0 if cause else 0.25 * self._failures[match])
        elif isinstance(error, OSError):
            raise error  # the engine or the disk, which the next match would meet too
        else:
            tell(f"warning: match {match} is left unrated: {why}")
            self._given_up += 1
            unfinished = unfinished[1:]
        if unfinished:
            self._again.append(unfinished)


def _lacked_model(results: Results) -> bool:
    return any(Cause.DISABLED in seat["fallbacks"] for seat in results["seats"])
