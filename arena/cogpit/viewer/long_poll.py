"""Long polling."""

import asyncio
import contextlib

from aiohttp import web

POLL_SECONDS = 20
# How long open pages get to fetch the end of a match before the server goes.
LINGER_SECONDS = 5


class LongPoll:
    """Lets a page wait for a change, and lets the server wait until a page has had the last one."""

    def __init__(self, version: int = 0) -> None:
        self.version = version
        self.opened = asyncio.Event()
        self._changed = asyncio.Event()
        self._delivered = asyncio.Event()

    def publish(self) -> None:
        self.version += 1
        self._changed.set()
        self._changed, self._delivered = asyncio.Event(), asyncio.Event()

    async def wait(self, request: web.Request) -> int:
        """Returns when the version is not the one that the page has. That version is given back."""
        after = request.query.get("after", "")
        known = int(after) if after.isdecimal() and len(after) < 10 else 0
        self.opened.set()
        if known == self.version:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), POLL_SECONDS)
        self._delivered.set()
        return known

    async def linger(self) -> None:
        if self.opened.is_set():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._delivered.wait(), LINGER_SECONDS)
            await asyncio.sleep(0.3)  # for any other page that is a step behind
