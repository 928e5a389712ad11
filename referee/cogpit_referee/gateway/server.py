"""Serves a gateway over HTTP, as the Messages API, to the seats that are not in the referee's process."""

import contextlib
from functools import partial

from aiohttp import web

from cogpit_referee.gateway.gateway import Gateway
from cogpit_referee.gateway.screening import MAX_REQUEST_BYTES
from cogpit_referee.web_server import serving


def serving_gateway(gateway: Gateway, host: str) -> contextlib.AbstractAsyncContextManager[int]:
    """Gives the port that it listens on."""
    route = web.post("/v1/messages", partial(_handle, gateway))
    return serving(route, host, 0, max_request_bytes=MAX_REQUEST_BYTES)


async def _handle(gateway: Gateway, request: web.Request) -> web.Response:
    async def read_body() -> bytes | None:
        try:
            return await request.read()
        except web.HTTPRequestEntityTooLarge:
            return None

    keys = (
        request.headers.get("Authorization", "").removeprefix("Bearer "),
        request.headers.get("x-api-key", ""),
    )
    response = await gateway.post(keys, read_body, lambda: request.transport is None)
    return web.Response(
        status=response.status,
        body=response.body,
        content_type="text/event-stream" if response.is_stream else "application/json",
        headers={"retry-after": f"{response.retry_after:g}"} if response.retry_after else None,
    )
