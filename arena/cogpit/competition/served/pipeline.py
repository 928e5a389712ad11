"""Takes each upload through its check, its practice matches and the board's matches, in a fair order.

The practice and the board are separate leagues, so that no container carries anything from one to the other.
"""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cogpit.blocking import SecondLoop
from cogpit.competition.images import tag_of
from cogpit.competition.publishing import failures_of
from cogpit.competition.served.board import Board
from cogpit.competition.served.competition import BOARD, DAMAGED, ENTRY, HOUSE, PRACTICE, Competition
from cogpit.competition.served.judging import (
    Judge,
    alone,
    clear_old_uploads,
    record_spending,
    result_of,
    spent_in,
)
from cogpit.competition.served.terms import PRACTICE_SEEDS, starter_for
from cogpit.competition.served.turns import FairQueue, Troubles
from cogpit.competition.submissions import ORDERS
from cogpit.engine import Engine
from cogpit.formatting import as_text, dollars
from cogpit.league.design import LeagueDesign
from cogpit.league.league_file import with_entrants
from cogpit.league.run import play_league
from cogpit.limits import cores
from cogpit.listener import Listener, Prefixed, Progress
from cogpit.runs.run import RunOptions
from cogpit.stats.conduct import in_plain_words
from cogpit.stats.standings import RatedLeague
from cogpit.store import Entrant, Refusal, Upload, UploadState
from cogpit_referee.clock import has_hurried_asks
from cogpit_referee.errors import OutOfBudget, TurnIsOver
from cogpit_referee.log import log
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import ModelService, Stakes
from cogpit_referee.seats.seat import Occupant

# Prompts mostly wait for their model, whose queue they share.
PROMPTS_AT_ONCE = 4
_NO_DOLLARS = "you do not have enough of your model budget left to pay for its matches"


class _Rejected(Exception):
    """An upload is rejected. The message is shown to its entrant."""


class Activity(NamedTuple):
    """What is being done for an upload, in words, and what holds that up, or ""."""

    words: str
    # It may quote a model's service, so only the organiser sees it.
    waiting_for: str = ""


class _StageProgress(Prefixed):
    """A listener that keeps the progress of an upload's matches in `doing`, under its entrant's key."""

    def __init__(self, entrant: Entrant, listener: Listener, stage: str, doing: dict[str, Activity]) -> None:
        super().__init__(entrant.name, listener)
        self._key = entrant.key
        self._stage = stage
        self._doing = doing
        doing[entrant.key] = Activity(stage)

    def progress(self, progress: Progress) -> None:
        words = f"{self._stage}: {progress.done} of {progress.total} matches"
        self._doing[self._key] = Activity(words, progress.waiting_for)


class Pipeline:
    """Builds, tests and plays each upload to put it on the leaderboard. Each entrant has one resumable task."""

    def __init__(
        self,
        competition: Competition,
        board: Board,
        worker_loop: SecondLoop,
        workers: int | None,
        listener: Listener,
    ) -> None:
        self.troubles = Troubles(listener)
        # All these dicts are by an entrant's key.
        self.doing: dict[str, Activity] = {}
        self._competition = competition
        self._board = board
        self._worker_loop = worker_loop
        self._listener = listener
        self._judge = Judge(competition.design, listener)
        self._engine = Engine(ModelService(warn=listener.warn, stakes=Stakes.RATED), workers)
        self._starter = starter_for(competition.design)
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._steps: dict[str, asyncio.Task[None]] = {}
        self._background: list[asyncio.Task[None]] = []
        self._checks, self._programs = FairQueue(max(2, cores())), FairQueue(max(2, workers or cores()))
        self._prompts = FairQueue(PROMPTS_AT_ONCE)
        if has_hurried_asks(competition.design.sample_game()):  # a busy core could make an entry late
            self._checks = self._programs = self._prompts = FairQueue(1)

    def start(self) -> None:
        self._background = [asyncio.create_task(self._play_baselines())]
        if self._competition.takes_programs:
            self._background.append(asyncio.create_task(self._prepare_images()))
        for entrant in self._competition.entrants:
            if self._competition.next_to_judge(entrant):
                self.wake(entrant)

    async def aclose(self) -> None:
        tasks = [*self._background, *self._tasks.values(), *self._steps.values()]
        for task in tasks:
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._worker_loop.run(self._engine.aclose())

    def wake(self, entrant: Entrant) -> None:
        """Starts or restarts the judging of an entrant's uploads. Call it when its waiting uploads have changed."""
        key = entrant.key
        if key not in self._tasks or self._tasks[key].done():
            self._tasks[key] = asyncio.create_task(self._judge_uploads(entrant))
        elif (step := self._steps.get(key)) and not step.cancelling():
            step.cancel()

    async def _judge_uploads(self, entrant: Entrant) -> None:
        competition, key = self._competition, entrant.key
        while True:
            with contextlib.suppress(OSError):  # if the disk is full, the next step reports that
                await self._update_records(entrant)
            if not (upload := competition.next_to_judge(entrant)):
                return
            self._steps[key] = step = asyncio.create_task(self._try_a_step(entrant, upload))
            await asyncio.wait([step])
            del self._steps[key]
            self.doing.pop(key, None)
            if upload.state is UploadState.CHECKING:
                upload.state = UploadState.QUEUED

    async def _update_records(self, entrant: Entrant) -> None:
        """Saves the entrant's spending, updates the leaderboard, marks a scored upload as ranked, prunes old ones."""
        competition = self._competition
        await record_spending(competition, entrant)
        await self._board.refresh()
        if (kept := competition.kept_uploads(entrant)) and kept[-1].is_waiting:
            competition.set_ranked(entrant, kept[-1])
            log("upload_ranked", player=entrant.name, upload=kept[-1].number)
        await clear_old_uploads(competition, entrant, [tag_of(self._starter)])

    async def _try_a_step(self, entrant: Entrant, upload: Upload) -> None:
        async with self.troubles.backing_off(entrant.key, f"upload {upload.number} of {entrant.name}"):
            try:
                step = self._play if upload.state is UploadState.PLAYING else self._check
                await step(entrant, upload)
            except TurnIsOver:
                pass
            except OutOfBudget:
                self._reject(entrant, upload, _NO_DOLLARS)
            except _Rejected as why:
                self._reject(entrant, upload, str(why))

    def _reject(self, entrant: Entrant, upload: Upload, reason: str) -> None:
        self._competition.reject(entrant, upload, reason)
        log("upload_rejected", player=entrant.name, upload=upload.number)

    async def _check(self, entrant: Entrant, upload: Upload) -> None:
        is_a_prompt = upload.main == ORDERS
        self.doing[entrant.key] = Activity("waiting to be checked")
        async with contextlib.nullcontext() if is_a_prompt else self._checks.turn():
            upload.state, self.doing[entrant.key] = UploadState.CHECKING, Activity("being built and checked")
            await self._admit(entrant, upload)
        upload.state = UploadState.PLAYING
        self._competition.save_upload(entrant, upload)

    async def _admit(self, entrant: Entrant, upload: Upload) -> Occupant:
        entry = self._competition.folder_of(entrant, upload) / ENTRY
        if not entry.exists():
            upload.is_damaged = True
            raise _Rejected(DAMAGED)
        verdict = await self._worker_loop.run(self._judge.admit(entrant.name, entry, upload.image))
        if isinstance(verdict, Refusal):
            upload.details = verdict.details
            raise _Rejected(verdict.why)
        upload.image = verdict.value if upload.main != ORDERS else ""
        return verdict

    async def _play(self, entrant: Entrant, upload: Upload) -> None:
        turns = self._prompts if upload.main == ORDERS else self._programs
        self.doing[entrant.key] = Activity("waiting in the queue to play")
        async with turns.turn(is_first=not upload.has_begun) as is_over:
            upload.has_begun = True
            design = alone(self._competition.design, await self._admit(entrant, upload))
            if not upload.has_practised:
                await self._practise(entrant, upload, design, is_over)
            on_the_board = replace(design, seed=self._competition.record.board_seed)
            held = await self._play_stage(entrant, upload, BOARD, on_the_board, is_over)
            (standing,) = held.table.standings
        # No text from the board's matches may reach the entrant, whose player could use it to leak the seeds.
        if standing.unranked:
            raise _Rejected(f"in the leaderboard's matches it {in_plain_words(standing.unranked)}")
        upload.result = result_of(standing)
        self._competition.save_upload(entrant, upload)

    async def _practise(
        self, entrant: Entrant, upload: Upload, design: LeagueDesign, is_over: Callable[[], bool]
    ) -> None:
        competition, seeds = self._competition, min(PRACTICE_SEEDS, design.seeds)
        practice = replace(
            design,
            seed=competition.record.practice_seed,
            seeds=seeds,
            is_practice=True,
            title=f"Practice of upload {upload.number}",
        )
        held = await self._play_stage(entrant, upload, PRACTICE, practice, is_over)
        (standing,) = held.table.standings
        await record_spending(competition, entrant)
        upload.has_practised = True
        upload.practice_mean = standing.estimate.mean if standing.estimate else None
        upload.details = as_text(failures_of(held, standing)).strip().splitlines()
        left, model = competition.dollars_left(entrant), competition.model
        if left is not None and model and held.spent:
            # A call is made only while the dollars cover its longest reply.
            needed = held.spent * design.seeds / seeds + model.worst_cost({"max_tokens": model.max_tokens})
            if left < needed:
                raise _Rejected(
                    f"its practice matches cost {dollars(held.spent)}, so the leaderboard's matches would need about "
                    f"{dollars(needed)}. You have only {dollars(left)} left"
                )
        competition.save_upload(entrant, upload)

    async def _play_stage(
        self, entrant: Entrant, upload: Upload, stage: str, design: LeagueDesign, is_over: Callable[[], bool]
    ) -> RatedLeague:
        folder = self._competition.folder_of(entrant, upload) / stage
        left = self._competition.dollars_left(entrant)
        words = "playing for the leaderboard" if stage == BOARD else "playing its practice matches"
        listener = _StageProgress(entrant, self._listener, words, self.doing)
        return await self._worker_loop.run(self._play_league(folder, design, left, is_over, listener))

    async def _play_league(
        self,
        folder: Path,
        design: LeagueDesign,
        dollars_left: float | None,
        is_over: Callable[[], bool],
        listener: Listener,
    ) -> RatedLeague:
        """Plays or resumes a league, spending at most `dollars_left` more. Raises Stopped if it has to end early."""
        max_spend = None if dollars_left is None else spent_in(folder) + dollars_left
        options = RunOptions(
            listener=listener, max_spend=max_spend, replace=True, engine=self._engine, must_make_way=is_over
        )
        league = await play_league(folder, design, options)
        if league.stopped:
            raise league.stopped
        return league

    # Background work that belongs to no entrant.

    async def _prepare_images(self) -> None:
        with contextlib.suppress(Mistake, OSError):  # the first bot will hit the same error and report it
            await self._worker_loop.run(self._judge.prepare_for(self._starter))

    async def _play_baselines(self) -> None:
        competition, record, held = self._competition, self._competition.record, None
        design = with_entrants(competition.design, competition.design.entrants)
        design = replace(design, seed=record.board_seed, mixed=False)
        quiet = Prefixed("on the leaderboard", self._listener)
        while (design.entrants or design.references) and not held:
            async with (
                self.troubles.backing_off("", "the baselines' matches for the leaderboard"),
                self._programs.turn(is_first=False) as is_over,
            ):
                with contextlib.suppress(TurnIsOver):
                    held = await self._worker_loop.run(
                        self._play_league(competition.folder / HOUSE, design, None, is_over, quiet)
                    )
        ranked = [standing for standing in (held.table.standings if held else ()) if not standing.unranked]
        record.own_entrants = {
            standing.row.name: result_of(standing) for standing in ranked if not standing.row.reference
        }
        record.baselines = {
            standing.row.name: result_of(standing) for standing in ranked if standing.row.reference
        }
        competition.save()
        await self._board.refresh()
