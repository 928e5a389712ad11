"""The HTTP server behind the gateway and the pages. Its clients may be strangers."""

import contextlib
import logging
from collections.abc import AsyncIterator

from aiohttp import web

# Clients could otherwise fill the log with their malformed requests.
_DISCARD = logging.Logger("discarded")
_DISCARD.disabled = True


@contextlib.asynccontextmanager
async def serving(route: web.RouteDef, host: str, port: int, *, max_request_bytes: int) -> AsyncIterator[int]:
    """Gives the port that it listens on."""
    app = web.Application(client_max_size=max_request_bytes)
    app.add_routes([route])
    runner = web.AppRunner(app, access_log=None, logger=_DISCARD, shutdown_timeout=0.1, auto_decompress=False)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port).start()
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()
