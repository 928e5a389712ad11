"""`cogpit-player --lines`: a JSON-lines program behind the gRPC protocol."""

import asyncio
import contextlib
import io
import os
import sys
from collections.abc import Sequence
from pathlib import PurePath

from google.protobuf.message import Message

from cogpit_player.json_lines import Answer
from cogpit_player.lines_program import EXIT_SECONDS, lines_program
from cogpit_player.players import Player, import_messages_of, ready, refuse
from cogpit_player.subprocesses import how_it_ended
from cogpit_proto.v1.seat_pb2 import Ask, Failure, Ready, Start


def label_of(command: Sequence[str]) -> str:
    """The name of the first file that it names after its interpreter, or else of the program itself."""
    files = [word for word in command[1:] if os.path.isfile(word)]
    return PurePath([*files, command[0]][0]).name


class _StandardError:
    def write(self, chunk: bytes) -> None:
        sys.stderr.buffer.write(chunk)
        sys.stderr.buffer.flush()

    def copy(self, output: io.BufferedReader) -> None:
        with output:
            while chunk := output.read1():
                self.write(chunk)


class LinesPlayer(Player):
    """Starts the program for its stream, and ends it with that."""

    def __init__(self, command: Sequence[str]) -> None:
        self._command = command
        self._stack = contextlib.AsyncExitStack()
        self._waiting: dict[int, asyncio.Future[Message]] = {}

    async def join(self, start: Start) -> Ready:
        import_messages_of(start.game)
        try:
            self._program = self._stack.enter_context(
                lines_program(self._command, os.environ, start, _StandardError())
            )
        except OSError as error:
            return refuse(f"cannot start the command {self._command[0]!r}: {error.strerror}")
        self._listening = asyncio.create_task(self._program.listen(self._take))
        self._stack.callback(self._listening.cancel)
        self._stack.push_async_callback(self._program.finish)
        return ready(label_of(self._command), json_lines=True)

    async def answer(self, ask: Ask, view: Message) -> Message:
        self._waiting[ask.id] = response = asyncio.get_running_loop().create_future()
        try:
            self._program.send(ask, view)
            await asyncio.wait([response, self._listening], return_when=asyncio.FIRST_COMPLETED)
        finally:
            del self._waiting[ask.id]
        return response.result() if response.done() else await self._why_it_has_gone()

    async def leave(self) -> None:
        await self._stack.aclose()

    def _take(self, answer: Answer) -> bool:
        response = self._waiting.get(answer.id)
        if response is None or response.done():
            return False
        self.has_asked_for_plans |= answer.takes_plans
        response.set_result(answer.response)
        return True

    async def _why_it_has_gone(self) -> Failure:
        status = self._program.status
        await asyncio.wait([status], timeout=EXIT_SECONDS / 10)
        why = how_it_ended(status.result()) if status.done() else "closed its standard output"
        return Failure(cause=Failure.CAUSE_ERROR, detail=f"the program {why}")
