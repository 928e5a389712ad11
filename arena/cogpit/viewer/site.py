"""A web server whose every page is behind a link that cannot be guessed."""

import asyncio
import contextlib
import secrets
import socket
from collections.abc import Awaitable, Callable
from typing import Self

from aiohttp import web

from cogpit.specs import is_address
from cogpit_referee import logs
from cogpit_referee.mistakes import Mistake

# Takes a request, and what follows the link in its path.
Handler = Callable[[web.Request, str], Awaitable[web.Response]]

POLL_SECONDS = 20
# How long open pages get to fetch the end of a match before the server goes.
LINGER_SECONDS = 5


def html(text: str) -> web.Response:
    return web.Response(text=text, content_type="text/html")


class Site:
    def __init__(self, listen: str | None, *, link_host: str = "") -> None:
        listen = listen or "127.0.0.1:0"
        if not is_address(listen):
            raise Mistake(f"cannot read --listen {listen!r}; write HOST:PORT")
        self._listen = listen
        self._link_host = link_host
        self._handlers: dict[str, Handler] = {}

    async def __aenter__(self) -> Self:
        host, _, port = self._listen.rpartition(":")
        app = web.Application(client_max_size=64 * 1024)
        app.router.add_route("*", "/{token}/{rest:.*}", self._dispatch)
        self._runner = web.AppRunner(app, access_log=None, logger=logs.discarding(), shutdown_timeout=0.2)
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, host.strip("[]"), int(port)).start()
        except OSError as error:
            await self._runner.cleanup()
            raise Mistake(f"cannot listen on {self._listen}: {error.strerror}") from None
        shown = self._link_host or (socket.gethostname() if host in ("0.0.0.0", "[::]") else host)
        self._origin = f"http://{shown}:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    def add(self, handler: Handler) -> str:
        """The handler's new link."""
        token = secrets.token_urlsafe(16)
        self._handlers[token] = handler
        return f"{self._origin}/{token}/"

    async def _dispatch(self, request: web.Request) -> web.Response:
        handler = self._handlers.get(request.match_info["token"])
        if handler is None:
            raise web.HTTPNotFound
        response = await handler(request, request.match_info["rest"])
        response.headers["Cache-Control"] = "no-store"
        return response


class News:
    """Lets a page wait for a change, and lets the server wait until a page has had the last one."""

    def __init__(self) -> None:
        self.version = 0
        self.opened = asyncio.Event()
        self._changed = asyncio.Event()
        self._delivered = asyncio.Event()

    def publish(self) -> None:
        self.version += 1
        self._changed.set()
        self._changed, self._delivered = asyncio.Event(), asyncio.Event()

    async def wait(self, request: web.Request) -> int:
        """Returns when there is more than the version that the page has. That version is given back."""
        after = request.query.get("after", "")
        known = int(after) if after.isdecimal() and len(after) < 10 else 0
        self.opened.set()
        if known >= self.version:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), POLL_SECONDS)
        self._delivered.set()
        return known

    async def linger(self) -> None:
        if self.opened.is_set():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._delivered.wait(), LINGER_SECONDS)
            await asyncio.sleep(0.3)  # for any other page that is a step behind
