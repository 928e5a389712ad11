"""The gateway of a single match, with no match around it."""

import contextlib
import functools

import aiohttp
import uvloop

from cogpit_referee.gateway.direct import DirectGateway
from cogpit_referee.gateway.spending import MatchSpending
from cogpit_referee.gateway.table import ModelTable

REQUEST = {"model": "claude-haiku-5-5", "max_tokens": 100, "messages": [{"role": "user", "content": "Hi."}]}


def in_a_loop(test):
    return functools.wraps(test)(lambda **fixtures: uvloop.run(test(**fixtures)))


@contextlib.asynccontextmanager
async def seat(model_id=REQUEST["model"]):
    """An account with an open ask, a way to post with its key, and the gateway's URL."""
    gateway = DirectGateway(
        {model_id: ModelTable()[model_id]}, MatchSpending(), requests_per_minute=0, host="127.0.0.1"
    )
    async with gateway, aiohttp.ClientSession() as session:
        account = gateway.open_account(0, model_id, "seat 0")
        account.open_ask()
        url = f"http://127.0.0.1:{gateway.port}"

        async def post(key=account.key, **changes):
            request = REQUEST | {"model": model_id} | changes
            async with session.post(f"{url}/v1/messages", json=request, headers={"x-api-key": key}) as got:
                await got.read()
                return got.status

        yield account, post, url
