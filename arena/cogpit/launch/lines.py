"""Seats a JSON-lines program, which Cogpit runs as a process or in a container."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from cogpit.launch.launched import CappedLog, Ending, Launched, note_a_long_log
from cogpit.launch.processes import seat_environment, starting, tracing_variables
from cogpit_player.json_lines import Answer
from cogpit_player.lines_program import LinesProgram, lines_program
from cogpit_player.players import ready
from cogpit_player.subprocesses import how_it_ended
from cogpit_proto.v1 import seat_pb2 as wire
from cogpit_referee.failures import Cause, Failure
from cogpit_referee.game import AskKind
from cogpit_referee.seats.faults import Fault
from cogpit_referee.seats.seat import Occupant, Question, Reply, Seat, reply_of

POLL_SECONDS = 0.01


class Command(NamedTuple):
    """The command that runs a JSON-lines program for one match."""

    words: Sequence[str]
    # Returns how the program itself ended. It is set if the command only passes lines on, as `docker start` does.
    ending: Callable[[], Awaitable[Ending | None]] | None = None
    # Where the program's code is, unless it runs in a container.
    folder: Path | None = None


# A function whose context sets up one run of the program, yields its command, and cleans up afterwards.
Preparation = Callable[[], contextlib.AbstractContextManager[Command]]


class LinesLauncher(Launched):
    """A JSON-lines player, whose program is started anew for each seat."""

    can_play_on = True

    def __init__(self, prepare: Preparation, log: Path, withheld: Collection[str]) -> None:
        self._prepare = prepare
        self._log = log
        self._withheld = withheld

    def move_log_to(self, path: Path) -> None:
        self._log = path

    def seat(self, occupant: Occupant, *, dismiss: bool) -> Seat:
        return _LinesSeat(occupant, self._prepare, CappedLog(self._log), self._withheld)


class _LinesSeat(Seat):
    def __init__(
        self, occupant: Occupant, prepare: Preparation, log: CappedLog, withheld: Collection[str]
    ) -> None:
        super().__init__(occupant)
        self._prepare = prepare
        self._log = log
        self._withheld = withheld
        self._stack = contextlib.ExitStack()
        self._program: LinesProgram | None = None
        self._last_id = 0
        self._open: dict[int, tuple[AskKind, asyncio.Future[Reply]]] = {}
        self._answered: set[int] = set()
        self._was_in_time = False
        # Whether the program was asked anything after it had gone. Exiting after the last answer is no fault.
        self._was_missed = False

    async def open(self, start: wire.Start, gateway_port: int | None) -> None:
        self._command = command = self._stack.enter_context(self._prepare())
        variables = seat_environment(self._withheld)
        variables |= tracing_variables(command.folder, self._log.path) if command.folder else {}
        with starting(command.words):
            program = lines_program(command.words, variables, start, self._log)
            self._program = self._stack.enter_context(program)
        self._listening = asyncio.create_task(self._listen(self._program))
        self._stack.callback(self._listening.cancel)
        self.admit(ready(self.label, json_lines=True))

    def ask(self, question: Question) -> asyncio.Future[Reply]:
        self.show(question)
        reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._open = {ask_id: entry for ask_id, entry in self._open.items() if not entry[1].done()}
        self._open[self._last_id] = question.kind, reply
        if not self.connected:
            self._fail_open_asks()
        return reply

    def show(self, question: Question) -> None:
        if self._program and self.connected:
            self._last_id += 1
            self._program.send(question.as_ask(self._last_id), question.view)
        else:
            self._was_missed = True

    async def close(self, end: wire.End) -> None:
        with self._stack:
            if program := self._program:
                self._note_what_it_printed(program)
                self.connected, is_silent = False, self.connected and self.away
                # A program that has fallen silent is not waited for, and nor is one that was never asked.
                if self._last_id and not is_silent:
                    await program.finish()
                if self._was_missed:
                    self.note_fault(*await self._ending(program))
        note_a_long_log(self, self._log)

    async def _started(self, reply: asyncio.Future[Reply]) -> None:
        """Waits until the program has read its input or `reply` is done. In a container, only `reply` counts."""
        assert self._program
        while not reply.done() and (self._command.ending or self._program.has_unread_input()):
            await asyncio.wait([reply], timeout=POLL_SECONDS)

    async def _listen(self, program: LinesProgram) -> None:
        await program.listen(self._take)
        self.connected = False
        self._fail_open_asks()

    def _take(self, answer: Answer) -> bool:
        if not 0 < answer.id <= self._last_id:
            self.note_fault(Fault.WRONG_ID, "answered with an id that no ask had")
            return False
        if answer.id in self._answered:
            self.note_fault(Fault.STRAY_MESSAGE, "answered an ask more than once")
            return False
        self._answered.add(answer.id)
        self.silences = 0
        self.takes_plans |= answer.takes_plans
        if (entry := self._open.pop(answer.id, None)) and not entry[1].done():
            self._was_in_time = True
            entry[1].set_result(reply_of(answer.response, entry[0]))
        return True

    def _fail_open_asks(self) -> None:
        for _, reply in self._open.values():
            if not reply.done():
                self._was_missed = True
                reply.set_result(Failure(Cause.AWAY, "the program has ended"))

    def _note_what_it_printed(self, program: LinesProgram) -> None:
        if program.wrote_a_long_line:
            self.note_fault(Fault.LONG_MESSAGE, "printed a line of over 1 MiB")
        if (self.silences or self._answered) and not self._was_in_time:
            self.note_fault(
                Fault.SILENT,
                'answered no ask in time. An answer has "id" and "action", and no input or output may be buffered',
            )

    async def _ending(self, program: LinesProgram) -> Ending:
        ending = await self._command.ending() if self._command.ending else None
        if not ending and program.status.done():
            ending = Fault.EXITED, how_it_ended(program.status.result())
        return ending or (Fault.EXITED, "closed its standard output")
