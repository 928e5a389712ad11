"""Our ends of a child's pipes, which never block the event loop.

The loop's own pipe transports will not do: uvloop's close a descriptor twice, and another thread may have it by then.
"""

import asyncio
import contextlib
import os
import select

CHUNK_BYTES = 64 * 1024


class PipeTo:
    """To a child's standard input."""

    def __init__(self) -> None:
        self.its_end, self._our_end = os.pipe()
        os.set_blocking(self._our_end, False)
        self._loop = asyncio.get_running_loop()
        self._unsent = b""
        self._is_ended = False

    @property
    def is_full(self) -> bool:
        return bool(self._unsent)

    def has_unread(self) -> bool:
        poll = select.poll()
        poll.register(self.its_end, select.POLLIN)
        return bool(poll.poll(0))

    def write(self, data: bytes = b"") -> None:
        self._unsent += data
        with contextlib.suppress(BlockingIOError):
            self._unsent = self._unsent[os.write(self._our_end, self._unsent) :]
        if self._unsent:
            self._loop.add_writer(self._our_end, self.write)
        else:
            self._loop.remove_writer(self._our_end)

    def end(self) -> None:
        """The child then meets the end of its input."""
        if not self._is_ended:
            self._is_ended = True
            self._loop.remove_writer(self._our_end)
            os.close(self._our_end)

    def close(self) -> None:
        self.end()
        os.close(self.its_end)


class PipeFrom:
    """From a child's standard output. Its end is the caller's to close, once the child has it."""

    def __init__(self) -> None:
        self._our_end, self.its_end = os.pipe()
        self._loop = asyncio.get_running_loop()
        self._is_closed = False

    async def read(self) -> bytes:
        """It is b"" at the end."""
        is_ready = asyncio.Event()
        self._loop.add_reader(self._our_end, is_ready.set)
        try:
            await is_ready.wait()
        finally:
            if not self._is_closed:
                self._loop.remove_reader(self._our_end)
        return b"" if self._is_closed else os.read(self._our_end, CHUNK_BYTES)

    def close(self) -> None:
        self._is_closed = True
        self._loop.remove_reader(self._our_end)
        os.close(self._our_end)
