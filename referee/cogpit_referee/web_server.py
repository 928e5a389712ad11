"""The HTTP server behind the gateway and the pages. Its clients may be strangers."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from typing import cast

from aiohttp import web

CONNECTIONS_PER_HOST = 128
IDLE_SECONDS = 3600

# Clients could otherwise fill the log with their malformed requests.
_DISCARD = logging.Logger("discarded")
_DISCARD.disabled = True


class _Door(asyncio.Protocol):
    """Hands a new connection to the server, unless its host could use up the referee's open files."""

    def __init__(self, server: web.Server, per_host: int) -> None:
        self._server = server
        self._per_host = per_host

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        host = _host(transport, "peername")
        # Local seats share one address, so a limit on it would let one of them shut out the rest.
        if host != _host(transport, "sockname"):
            held = [each.transport for each in self._server.connections if each.transport]
            if sum(_host(each, "peername") == host for each in held) >= self._per_host:
                transport.close()
                return
        handler = self._server()
        transport.set_protocol(handler)
        handler.connection_made(transport)


def _host(transport: asyncio.BaseTransport, end: str) -> object:
    return (transport.get_extra_info(end) or [None])[0]


@contextlib.asynccontextmanager
async def serving(
    route: web.RouteDef,
    host: str,
    port: int,
    *,
    max_request_bytes: int,
    per_host: int = CONNECTIONS_PER_HOST,
    idle_seconds: float = IDLE_SECONDS,
) -> AsyncIterator[int]:
    """Gives the port that it listens on. A connection is closed if no whole request begins on it for so long."""
    app = web.Application(client_max_size=max_request_bytes)
    app.add_routes([route])
    runner = web.AppRunner(
        app,
        access_log=None,
        logger=_DISCARD,
        shutdown_timeout=0.1,
        auto_decompress=False,
        keepalive_timeout=idle_seconds,
    )
    await runner.setup()
    try:
        server, loop = cast("web.Server", runner.server), asyncio.get_running_loop()
        listener = await loop.create_server(lambda: _Door(server, per_host), host, port, backlog=per_host)
        with contextlib.closing(listener):
            yield listener.sockets[0].getsockname()[1]
    finally:
        await runner.cleanup()
