"""A web server whose every page is behind a link that cannot be guessed."""

import contextlib
import re
import secrets
import socket
from collections.abc import Awaitable, Callable
from typing import Self
from urllib.parse import unquote, urlsplit

from aiohttp import web

from cogpit.addresses import EVERY_ADDRESS, is_address
from cogpit_proto import MAX_REPLY_BYTES
from cogpit_referee.mistakes import Mistake
from cogpit_referee.web_server import CONNECTIONS_PER_HOST, serving

# Takes a request, and what follows the link in its path.
Handler = Callable[[web.Request, str], Awaitable[web.StreamResponse]]
# Longer than a proxy keeps a connection that it has no use for.
IDLE_SECONDS = 75
_URL = re.compile(r"https?://[\w.:\[\]-]+(/[\w.~%-]*)*", re.ASCII | re.IGNORECASE)


def html(text: str) -> web.Response:
    return web.Response(text=text, content_type="text/html")


def new_token() -> str:
    return secrets.token_urlsafe(16)


def no_such_link() -> web.HTTPNotFound:
    return web.HTTPNotFound(
        text="Nothing is served at this link. Check that you have all of it, or ask for a new one."
    )


class Site:
    """Serves for as long as its `async with` lasts."""

    def __init__(
        self, listen: str | None, *, link_host: str = "", url: str = "", per_host: int = CONNECTIONS_PER_HOST
    ) -> None:
        """Where others do not reach it as it listens, its links have `link_host` as their host, or begin with `url`."""
        listen = listen or "127.0.0.1:0"
        if not is_address(listen):
            raise Mistake(f"cannot read --listen {listen!r}; write HOST:PORT")
        if url and not _URL.fullmatch(url):
            raise Mistake(f"cannot read --url {url!r}; write an address such as https://example.org/cup")
        self._listen = listen
        self._link_host = link_host
        self._url = url.rstrip("/")
        self._per_host = per_host
        self._handlers: dict[str, Handler] = {}
        self._public: Handler | None = None
        self._stack = contextlib.AsyncExitStack()

    async def __aenter__(self) -> Self:
        host, _, port = self._listen.rpartition(":")
        route = web.route("*", "/{path:.*}", self._dispatch)
        server = serving(
            route,
            host.strip("[]"),
            int(port),
            max_request_bytes=MAX_REPLY_BYTES,
            per_host=self._per_host,
            idle_seconds=IDLE_SECONDS,
        )
        try:
            self.port = await self._stack.enter_async_context(server)
        except OSError as error:
            raise Mistake(f"cannot listen on {self._listen}: {error.strerror}") from None
        shown = self._link_host or (socket.gethostname() if host in EVERY_ADDRESS else host)
        self.origin = self._url or f"http://{shown}:{self.port}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    def add(self, handler: Handler, token: str | None = None) -> str:
        """The handler's link, which is new unless it has had one before."""
        token = token or new_token()
        self._handlers[token] = handler
        return f"{self.origin}/{token}/"

    def remove(self, token: str) -> None:
        self._handlers.pop(token, None)

    def add_front(self, handler: Handler) -> None:
        """For the bare address, which anyone can reach."""
        self._handlers[""] = handler

    def add_public(self, handler: Handler) -> None:
        """For every path that is under no link."""
        self._public = handler

    async def _dispatch(self, request: web.Request) -> web.StreamResponse:
        parts = [part for part in request.match_info["path"].split("/") if part]
        # A proxy may or may not take off the path under which it serves the site.
        under = [part for part in unquote(urlsplit(self._url).path).split("/") if part]
        token, *rest = (parts[len(under) :] if parts[: len(under)] == under else parts) or [""]
        is_a_front = not rest and (token in self._handlers or not token)
        if is_a_front and request.method == "GET" and not request.path.endswith("/"):
            raise web.HTTPFound(
                f"./{request.url.raw_name}/"
            )  # a page's own addresses are relative to that slash
        if handler := self._handlers.get(token):
            response = await handler(request, "/".join(rest))
        elif self._public:
            response = await self._public(request, "/".join([token, *rest]))
        else:
            raise no_such_link()
        response.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
        return response
