"""A web server whose pages are behind secret links, and the long polling by which live pages get their news."""

import asyncio
import contextlib
import re
import secrets
import socket
from collections.abc import Awaitable, Callable, Sequence
from typing import Self
from urllib.parse import unquote, urlsplit

from aiohttp import web

from cogpit.limits import EVERY_ADDRESS, is_address
from cogpit.listener import Listener
from cogpit.web.pages import page
from cogpit_proto import MAX_REPLY_BYTES
from cogpit_referee.match.loop import Spectator
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay.formats import Header, Results, Turn
from cogpit_referee.replay.records import encode
from cogpit_referee.seats.seat import Seat
from cogpit_referee.web_server import CONNECTIONS_PER_HOST, serving

# A handler takes a request, and the part of its path that follows the secret link.
Handler = Callable[[web.Request, str], Awaitable[web.StreamResponse]]
# An idle connection is closed after this long, which is longer than a proxy keeps one.
IDLE_SECONDS = 75
_URL = re.compile(r"https?://[\w.:\[\]-]+(/[\w.~%-]*)*", re.ASCII | re.IGNORECASE)
# A long poll is answered after this long, even if nothing has changed.
POLL_SECONDS = 20
# How long open pages get to fetch the end of a match before the server stops.
LINGER_SECONDS = 5
# A scripted match is over in a moment, so it waits this long for the page to be opened.
WATCHER_SECONDS = 30


def html(text: str) -> web.Response:
    return web.Response(text=text, content_type="text/html")


def new_token() -> str:
    return secrets.token_urlsafe(16)


def no_such_link() -> web.HTTPNotFound:
    return web.HTTPNotFound(
        text="There is no page at this link. Check that you copied the whole link, or ask for a new one."
    )


class Site:
    """A web server that gives each handler a secret link. It serves inside its `async with` block."""

    def __init__(
        self, listen: str | None, *, link_host: str = "", url: str = "", per_host: int = CONNECTIONS_PER_HOST
    ) -> None:
        """Prepares a server that will listen on `listen`, given as HOST:PORT, or else on a free loopback port.

        If clients reach it at another address, `link_host` replaces the host in its links, or `url` replaces their
        whole beginning. `per_host` limits the connections from one client address.
        """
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
        """Serves the handler under a secret link, and returns that link. Pass `token` to reuse an earlier link."""
        token = token or new_token()
        self._handlers[token] = handler
        return f"{self.origin}/{token}/"

    def remove(self, token: str) -> None:
        self._handlers.pop(token, None)

    def add_root(self, handler: Handler) -> None:
        """Serves the handler at the site's root address, which anyone can reach."""
        self._handlers[""] = handler

    def add_public(self, handler: Handler) -> None:
        """Serves the handler for every path that is not under a secret link."""
        self._public = handler

    async def _dispatch(self, request: web.Request) -> web.StreamResponse:
        parts = [part for part in request.match_info["path"].split("/") if part]
        # A proxy may or may not take off the path under which it serves the site.
        under = [part for part in unquote(urlsplit(self._url).path).split("/") if part]
        token, *rest = (parts[len(under) :] if parts[: len(under)] == under else parts) or [""]
        is_index = not rest and (token in self._handlers or not token)
        if is_index and request.method == "GET" and not request.path.endswith("/"):
            # A page's own addresses are relative to the final slash.
            raise web.HTTPFound(f"./{request.url.raw_name}/")
        if handler := self._handlers.get(token):
            if rest == ["state"] and web.WebSocketResponse().can_prepare(request):
                return await _polls_over_a_socket(request, handler)
            response = await handler(request, "/".join(rest))
        elif self._public:
            response = await self._public(request, "/".join([token, *rest]))
        else:
            raise no_such_link()
        response.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
        return response


async def _polls_over_a_socket(request: web.Request, handler: Handler) -> web.WebSocketResponse:
    """Answers each version that a page sends as its long poll would be answered. It closes when that is refused.

    A browser has only six connections to a server, so six pages' long polls would hold up every other request.
    """
    line = web.WebSocketResponse(max_msg_size=100, receive_timeout=IDLE_SECONDS)
    await line.prepare(request)
    with contextlib.suppress(web.HTTPException, ConnectionError, TimeoutError):
        async for message in line:
            answer = await handler(
                request.clone(rel_url=request.rel_url.with_query(after=str(message.data))), "state"
            )
            assert isinstance(answer, web.Response)
            await line.send_str(answer.text or "")
    await line.close()
    return line


class LongPoll:
    """A version counter on which pages can wait for a change.

    The server can also wait on it until a page has fetched the latest version.
    """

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
        """Waits until the version differs from the request's `after`, or times out. Returns `after`, 0 by default."""
        after = request.query.get("after", "")
        known = int(after) if after.isdecimal() and len(after) < 10 else 0
        self.opened.set()
        if known == self.version:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), POLL_SECONDS)
        self._delivered.set()
        return known

    async def linger(self) -> None:
        """Waits a few seconds at most for an open page to fetch the latest version."""
        if self.opened.is_set():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._delivered.wait(), LINGER_SECONDS)
            await asyncio.sleep(0.3)  # for any other page that is a step behind


class Broadcast(Spectator):
    """A spectator that keeps a running match's replay lines, and serves them to the pages that watch it live."""

    def __init__(self, game: str, listener: Listener, *, waits: bool = True) -> None:
        """If it `waits`, the match starts only when its page is open, or after a while."""
        self._game = game
        self._listener = listener
        self._waits = waits
        self.poll = LongPoll()
        self._lines: list[str] = []

    async def arrive(self) -> None:
        if self._waits and not self.poll.opened.is_set():
            self._listener.note(
                f"the match starts when the watch link is opened, or in {WATCHER_SECONDS} seconds"
            )
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.poll.opened.wait(), WATCHER_SECONDS)

    def begin(self, header: Header, seats: Sequence[Seat]) -> None:
        self._add(header)

    def turn(self, turn: Turn) -> None:
        self._add(turn)

    def end(self, results: Results) -> None:
        self._add({"results": results})

    def _add(self, line: object) -> None:
        self._lines.append(encode(line))
        self.poll.publish()

    async def handle(self, request: web.Request, rest: str) -> web.Response:
        if rest != "lines":
            return html(page("viewer", self._game))
        known = await self.poll.wait(request)
        return web.json_response(text=f"[{','.join(self._lines[known:])}]")
