"""A web server whose every page is behind a link that cannot be guessed."""

import contextlib
import secrets
import socket
from collections.abc import Awaitable, Callable
from typing import Self

from aiohttp import web

from cogpit.addresses import EVERY_ADDRESS, is_address
from cogpit_proto import MAX_REPLY_BYTES
from cogpit_referee.mistakes import Mistake
from cogpit_referee.web_server import CONNECTIONS_PER_HOST, serving

# Takes a request, and what follows the link in its path.
Handler = Callable[[web.Request, str], Awaitable[web.Response]]


def html(text: str) -> web.Response:
    return web.Response(text=text, content_type="text/html")


def new_token() -> str:
    return secrets.token_urlsafe(16)


class Site:
    """Serves for as long as its `async with` lasts."""

    def __init__(
        self, listen: str | None, *, link_host: str = "", per_host: int = CONNECTIONS_PER_HOST
    ) -> None:
        """`link_host` is the host in its links, where that is not the one that it listens on."""
        listen = listen or "127.0.0.1:0"
        if not is_address(listen):
            raise Mistake(f"cannot read --listen {listen!r}; write HOST:PORT")
        self._listen = listen
        self._link_host = link_host
        self._per_host = per_host
        self._handlers: dict[str, Handler] = {}
        self._stack = contextlib.AsyncExitStack()

    async def __aenter__(self) -> Self:
        host, _, port = self._listen.rpartition(":")
        route = web.route("*", "/{path:.*}", self._dispatch)
        server = serving(
            route, host.strip("[]"), int(port), max_request_bytes=MAX_REPLY_BYTES, per_host=self._per_host
        )
        try:
            self.port = await self._stack.enter_async_context(server)
        except OSError as error:
            raise Mistake(f"cannot listen on {self._listen}: {error.strerror}") from None
        shown = self._link_host or (socket.gethostname() if host in EVERY_ADDRESS else host)
        self.origin = f"http://{shown}:{self.port}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    def add(self, handler: Handler, token: str | None = None) -> str:
        """The handler's link, which is new unless it has had one before."""
        token = token or new_token()
        self._handlers[token] = handler
        return f"{self.origin}/{token}/"

    def add_front(self, handler: Handler) -> None:
        """For the bare address, which anyone can reach."""
        self._handlers[""] = handler

    async def _dispatch(self, request: web.Request) -> web.Response:
        token, slash, rest = request.match_info["path"].partition("/")
        handler = self._handlers.get(token)
        if handler is None:
            raise web.HTTPNotFound(text="Nothing is served at this link. Check that you have all of it.")
        if token and not slash:  # a page's own addresses are relative to that slash
            raise web.HTTPFound(f"/{token}/")
        response = await handler(request, rest)
        response.headers["Cache-Control"] = "no-store"
        return response
