"""A web server whose every page is behind a link that cannot be guessed."""

import contextlib
import secrets
import socket
from collections.abc import Awaitable, Callable
from typing import Self

from aiohttp import web

from cogpit.addresses import is_address
from cogpit_proto import MAX_REPLY_BYTES
from cogpit_referee.mistakes import Mistake
from cogpit_referee.web_server import serving

# Takes a request, and what follows the link in its path.
Handler = Callable[[web.Request, str], Awaitable[web.Response]]


def html(text: str) -> web.Response:
    return web.Response(text=text, content_type="text/html")


class Site:
    """Serves for as long as its `async with` lasts."""

    def __init__(self, listen: str | None, *, link_host: str = "") -> None:
        listen = listen or "127.0.0.1:0"
        if not is_address(listen):
            raise Mistake(f"cannot read --listen {listen!r}; write HOST:PORT")
        self._listen = listen
        self._link_host = link_host
        self._handlers: dict[str, Handler] = {}
        self._stack = contextlib.AsyncExitStack()

    async def __aenter__(self) -> Self:
        host, _, port = self._listen.rpartition(":")
        route = web.route("*", "/{token}/{rest:.*}", self._dispatch)
        server = serving(route, host.strip("[]"), int(port), max_request_bytes=MAX_REPLY_BYTES)
        try:
            bound = await self._stack.enter_async_context(server)
        except OSError as error:
            raise Mistake(f"cannot listen on {self._listen}: {error.strerror}") from None
        shown = self._link_host or (socket.gethostname() if host in ("0.0.0.0", "[::]") else host)
        self._origin = f"http://{shown}:{bound}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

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
