"""A running JSON-lines program, which plays one seat of one match."""

import asyncio
import contextlib
import io
import os
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol

from google.protobuf.message import Message

from cogpit_player.json_lines import Answer, answer_in, ask_line, failed_answer_in
from cogpit_player.pipes import PipeFrom, PipeTo
from cogpit_player.subprocesses import supervised
from cogpit_proto.v1.seat_pb2 import Ask, Start

MAX_LINE_BYTES = 1024 * 1024
# Reading pauses after so many bytes between two asks, so that a flood starves no one else.
BURST_BYTES, PAUSE_SECONDS = 64 * 1024, 0.02
# A shorter line takes as long to read as one of this length.
LEAST_LINE_BYTES = 256
# How long its last words may take once it has exited, since a child of its may keep the output open.
LAST_WORDS_SECONDS = 0.2
# A line that only looks like an answer may be a debugging print, so the real one has this long to follow it.
GRACE_SECONDS = 0.2
# The longest object over several lines that is taken for an answer.
MAX_INDENTED_BYTES = 64 * 1024
# How long it has to exit at the end of its input.
EXIT_SECONDS = 1.0


class Log(Protocol):
    def write(self, chunk: bytes) -> None: ...
    def copy(self, output: io.BufferedReader) -> None: ...


class LinesProgram:
    def __init__(
        self, start: Start, status: asyncio.Future[int], to_it: PipeTo, from_it: PipeFrom, log: Log
    ) -> None:
        self.status = status
        self.wrote_a_long_line = False
        self._start = start
        self._input = to_it
        self._output = from_it
        self._log = log
        self._has_the_rules = False
        self._read_since_pause = 0
        self._unanswered: set[int] = set()
        # The lines so far of an object that is being printed with an indent.
        self._indented = bytearray()

    def send(self, ask: Ask, view: Message) -> None:
        """While its input is full, asks are dropped, so that a program that never reads costs no memory."""
        if not self._input.is_full:
            self._input.write(ask_line(self._start, ask, view, with_rules=not self._has_the_rules))
            self._unanswered.add(ask.id)
            self._has_the_rules, self._read_since_pause = True, 0

    def has_unread_input(self) -> bool:
        return self._input.has_unread()

    async def listen(self, take: Callable[[Answer], bool]) -> None:
        """Until it exits or closes its output. All lines go to the log but the answers that `take` accepts."""
        reading = asyncio.create_task(self._read(take))
        try:
            ends: list[asyncio.Future[Any]] = [reading, self.status]
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait([reading], timeout=LAST_WORDS_SECONDS)
        finally:
            reading.cancel()

    async def finish(self) -> None:
        """Ends its input, and gives it a moment to exit."""
        self._input.end()
        await asyncio.wait([self.status], timeout=EXIT_SECONDS)

    async def _read(self, take: Callable[[Answer], bool]) -> None:
        async for line in self._lines():
            if len(line) > MAX_LINE_BYTES:
                self.wrote_a_long_line = True
                self._log.write(line + b"\n")
            elif (answer := answer_in(line)) and take(answer):
                self._unanswered.discard(answer.id)
            else:
                self._log.write(line + b"\n")
                if (failed := self._failed_answer_ending_with(line)) and failed.id in self._unanswered:
                    asyncio.get_running_loop().call_later(GRACE_SECONDS, self._give_up, failed, take)
            self._read_since_pause += max(len(line), LEAST_LINE_BYTES)
            if bursts := self._read_since_pause // BURST_BYTES:
                self._read_since_pause = 0
                await asyncio.sleep(PAUSE_SECONDS * bursts)

    def _failed_answer_ending_with(self, line: bytes) -> Answer | None:
        if line.rstrip() == b"{" or len(self._indented) > MAX_INDENTED_BYTES:
            self._indented.clear()
        if not (self._indented or line.rstrip() == b"{"):
            return failed_answer_in(line)
        self._indented += line + b"\n"
        if line.rstrip() != b"}":
            return None
        whole, self._indented = bytes(self._indented), bytearray()
        return failed_answer_in(whole)

    def _give_up(self, failed: Answer, take: Callable[[Answer], bool]) -> None:
        if failed.id in self._unanswered:
            self._unanswered.remove(failed.id)
            take(failed)

    async def _lines(self) -> AsyncIterator[bytes]:
        """One that is too long comes in pieces, and the last needs no line end."""
        rest = b""
        while chunk := await self._output.read():
            *lines, rest = (rest + chunk).split(b"\n")
            if len(rest) > MAX_LINE_BYTES:
                lines, rest = [*lines, rest], b""
            for line in lines:
                yield line
        if rest:
            yield rest


@contextlib.contextmanager
def lines_program(
    command: Sequence[str], environment: Mapping[str, str], start: Start, log: Log
) -> Iterator[LinesProgram]:
    """An OSError says that the command cannot be started."""
    with (
        contextlib.closing(PipeTo()) as to_it,
        contextlib.closing(PipeFrom()) as from_it,
        contextlib.ExitStack() as stack,
    ):
        try:
            status = stack.enter_context(
                supervised(command, environment, log.copy, stdin=to_it.its_end, stdout=from_it.its_end)
            )
        finally:
            os.close(from_it.its_end)
        yield LinesProgram(start, status, to_it, from_it, log)
