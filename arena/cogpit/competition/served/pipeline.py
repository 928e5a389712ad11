"""Sees each upload through its check, its practice and the board, in turns that are fair."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from cogpit.blocking import SecondLoop
from cogpit.competition.images import tag_of
from cogpit.competition.publishing import failures_of
from cogpit.competition.served.board import Board
from cogpit.competition.served.competition import BOARD, ENTRY, HOUSE, PRACTICE, Competition
from cogpit.competition.served.judging import Judge, book_dollars, result_of, spent_in, tidy
from cogpit.competition.served.terms import PRACTICE_SEEDS, starter_for
from cogpit.competition.served.turns import Troubles, Turns
from cogpit.competition.submissions import ORDERS
from cogpit.engine import Engine
from cogpit.formatting import as_text
from cogpit.league.design import LeagueDesign
from cogpit.league.league_file import with_entrants
from cogpit.league.run import play_league
from cogpit.limits import cores
from cogpit.listener import Listener, Prefixed, Progress
from cogpit.runs.run import RunOptions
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
# The board is not begun if the practice suggests that the dollars left pay for less than this part of it.
LEAST_AFFORDABLE = 0.8
_NO_DOLLARS = "your dollars for models do not cover its matches"


class _Rejected(Exception):
    """The message is for its entrant."""


class _Follower(Prefixed):
    """Keeps the progress of one stage, for its entrant's page."""

    def __init__(self, name: str, listener: Listener, stage: str, doing: dict[str, str]) -> None:
        super().__init__(name, listener)
        self._stage = stage
        self._doing = doing
        doing[name] = stage

    def progress(self, progress: Progress) -> None:
        self._doing[self._name] = f"{self._stage}: {progress.done} of {progress.total} matches"


class Pipeline:
    """Each entrant has one task at most, which works in steps. A step can be cut short, and is then taken up again."""

    def __init__(
        self,
        competition: Competition,
        board: Board,
        worker_loop: SecondLoop,
        workers: int | None,
        listener: Listener,
    ) -> None:
        self.troubles = Troubles(listener)
        # By entrant, what is being done for its upload, in words.
        self.doing: dict[str, str] = {}
        self._competition = competition
        self._board = board
        self._worker_loop = worker_loop
        self._listener = listener
        self._judge = Judge(competition.design, listener)
        self._engine = Engine(ModelService(warn=listener.warn, stakes=Stakes.RATED), workers)
        self._starter = starter_for(competition.design)
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._steps: dict[str, asyncio.Task[None]] = {}
        self._chores: list[asyncio.Task[None]] = []
        self._checks, self._programs = Turns(max(2, cores())), Turns(max(2, workers or cores()))
        self._prompts = Turns(PROMPTS_AT_ONCE)
        if has_hurried_asks(competition.design.sample_game()):  # one entry's work could cost another a move
            self._checks = self._programs = self._prompts = Turns(1)

    def start(self) -> None:
        self._chores = [asyncio.create_task(self._play_the_house())]
        if self._competition.takes_programs:
            self._chores.append(asyncio.create_task(self._prepare_images()))
        for entrant in self._competition.record.entrants:
            if self._competition.next_to_judge(entrant):
                self.wake(entrant)

    async def aclose(self) -> None:
        tasks = [*self._chores, *self._tasks.values(), *self._steps.values()]
        for task in tasks:
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._worker_loop.run(self._engine.aclose())

    def wake(self, entrant: Entrant) -> None:
        """After a change to what it has waiting."""
        name = entrant.name
        if name not in self._tasks or self._tasks[name].done():
            self._tasks[name] = asyncio.create_task(self._see_to(entrant))
        elif (step := self._steps.get(name)) and not step.cancelling():
            step.cancel()

    async def _see_to(self, entrant: Entrant) -> None:
        competition, name = self._competition, entrant.name
        while True:
            with contextlib.suppress(OSError):  # a step meets a full disk too, and says so
                await self._put_in_order(entrant)
            if not (upload := competition.next_to_judge(entrant)):
                return
            self._steps[name] = step = asyncio.create_task(self._try_a_step(entrant, upload))
            await asyncio.wait([step])
            del self._steps[name]
            self.doing.pop(name, None)
            if upload.state is UploadState.CHECKING:
                upload.state = UploadState.QUEUED

    async def _put_in_order(self, entrant: Entrant) -> None:
        """Between steps. An upload is called ranked only once the board shows it."""
        competition = self._competition
        await book_dollars(competition, entrant)
        await self._board.refresh()
        if (upload := competition.counting(entrant)) and upload.is_waiting:
            competition.mark_as_ranked(entrant, upload)
            log("upload_ranked", player=entrant.name, upload=upload.number)
        await tidy(competition, entrant, [tag_of(self._starter)])

    async def _try_a_step(self, entrant: Entrant, upload: Upload) -> None:
        async with self.troubles.waited_out(entrant.name, f"upload {upload.number} of {entrant.name}"):
            try:
                await (
                    self._play(entrant, upload)
                    if upload.state is UploadState.PLAYING
                    else self._check(entrant, upload)
                )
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
        if not (is_a_prompt or self._competition.takes_programs):
            raise _Rejected(f"it is a program, and this competition takes only prompts, in {ORDERS}")
        self.doing[entrant.name] = "waiting to be checked"
        async with contextlib.nullcontext() if is_a_prompt else self._checks.turn():
            upload.state, self.doing[entrant.name] = UploadState.CHECKING, "being built and checked"
            await self._admit(entrant, upload)
        upload.state = UploadState.PLAYING
        self._competition.save_upload(entrant, upload)

    async def _admit(self, entrant: Entrant, upload: Upload) -> Occupant:
        entry = self._competition.folder_of(entrant, upload) / ENTRY
        verdict = await self._worker_loop.run(self._judge.admit(entrant.name, entry, upload.image))
        if isinstance(verdict, Refusal):
            upload.details = verdict.details
            raise _Rejected(verdict.why)
        upload.image = verdict.value if upload.main != ORDERS else ""
        return verdict

    async def _play(self, entrant: Entrant, upload: Upload) -> None:
        turns = self._prompts if upload.main == ORDERS else self._programs
        self.doing[entrant.name] = "waiting for its turn"
        async with turns.turn(is_first=not upload.has_begun) as is_over:
            upload.has_begun = True
            design = self._judge.alone(await self._admit(entrant, upload))
            if not upload.has_practised:
                await self._practise(entrant, upload, design, is_over)
            on_the_board = replace(design, seed=self._competition.record.board_seed)
            (standing,) = (
                await self._play_stage(entrant, upload, BOARD, on_the_board, is_over)
            ).table.standings
        # Nothing that the entry has said there may reach its entrant, who could have it tell what it saw.
        if standing.unranked:
            raise _Rejected(f"on the board's seeds it {standing.why_unranked(public=True)}")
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
        await book_dollars(competition, entrant)
        upload.has_practised, upload.practice_mean = (
            True,
            standing.estimate.mean if standing.estimate else None,
        )
        upload.details = as_text(failures_of(held, standing)).strip().splitlines()
        competition.save_upload(entrant, upload)
        left = competition.dollars_left(entrant)
        if left is not None and left < LEAST_AFFORDABLE * held.spent * design.seeds / seeds:
            raise _Rejected(_NO_DOLLARS)

    async def _play_stage(
        self, entrant: Entrant, upload: Upload, stage: str, design: LeagueDesign, is_over: Callable[[], bool]
    ) -> RatedLeague:
        folder, dollars = (
            self._competition.folder_of(entrant, upload) / stage,
            self._competition.dollars_left(entrant),
        )
        follower = _Follower(entrant.name, self._listener, f"playing the {stage} seeds", self.doing)
        return await self._worker_loop.run(self._play_league(folder, design, dollars, is_over, follower))

    async def _play_league(
        self,
        folder: Path,
        design: LeagueDesign,
        dollars: float | None,
        is_over: Callable[[], bool],
        listener: Listener,
    ) -> RatedLeague:
        """Plays a league on the shared engine, for at most so many more dollars. Raises Stopped if it cannot finish."""
        max_spend = None if dollars is None else spent_in(folder) + dollars
        options = RunOptions(
            listener=listener, max_spend=max_spend, replace=True, engine=self._engine, must_make_way=is_over
        )
        league = await play_league(folder, design, options)
        if league.stopped:
            raise league.stopped
        return league

    # Chores that are no entrant's.

    async def _prepare_images(self) -> None:
        with contextlib.suppress(Mistake, OSError):  # the first bot meets the same, and that is then told
            await self._worker_loop.run(self._judge.prepare_for(self._starter))

    async def _play_the_house(self) -> None:
        competition, record, held = self._competition, self._competition.record, None
        design = with_entrants(competition.design, competition.design.entrants)
        design = replace(design, seed=record.board_seed, mixed=False)
        quiet = Prefixed("on the board", self._listener)
        while (design.entrants or design.references) and not held:
            async with (
                self.troubles.waited_out("", "the board's baselines"),
                self._programs.turn(is_first=False) as is_over,
            ):
                with contextlib.suppress(TurnIsOver):
                    held = await self._worker_loop.run(
                        self._play_league(competition.folder / HOUSE, design, None, is_over, quiet)
                    )
        ranked = [each for each in (held.table.standings if held else ()) if not each.unranked]
        record.own_entrants = {each.row.name: result_of(each) for each in ranked if not each.row.reference}
        record.baselines = {each.row.name: result_of(each) for each in ranked if each.row.reference}
        competition.save()
        await self._board.refresh()
