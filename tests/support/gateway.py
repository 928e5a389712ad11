"""The gateway of a single match, with no match around it."""

import contextlib
import functools
import json

import aiohttp
import uvloop

from cogpit_referee.clock import SeatClock
from cogpit_referee.gateway.gateway import Gateway
from cogpit_referee.gateway.server import serving_gateway
from cogpit_referee.models import ModelService, ModelTable
from support.providers import HELLO, conforms

REQUEST = {"model": "claude-haiku-5-5", "max_tokens": 100, "messages": [{"role": "user", "content": "Hi."}]}


def in_a_loop(test):
    return functools.wraps(test)(lambda **fixtures: uvloop.run(test(**fixtures)))


def open_ask(account):
    return account.open_ask(0, SeatClock(600))


@contextlib.asynccontextmanager
async def seat(model_id=REQUEST["model"]):
    """An account with an open ask, a way to post with its key, and the gateway's URL."""
    async with ModelService() as service, aiohttp.ClientSession() as session:
        gateway = Gateway(service, {model_id: ModelTable()[model_id]}, match="match")
        account = gateway.open_account(0, model_id, "seat 0")
        open_ask(account)

        async def post(key=account.key, **changes):
            request = REQUEST | {"model": model_id} | changes
            async with session.post(f"{url}/v1/messages", json=request, headers={"x-api-key": key}) as got:
                await got.read()
                return got.status

        async with serving_gateway(gateway, "127.0.0.1") as port:
            url = f"http://127.0.0.1:{port}"
            yield account, post, url


@contextlib.asynccontextmanager
async def client_of(mock, stream=False):
    """A function that asks the model and gives its message, and the seat's account."""
    import anthropic

    async with (
        seat(mock.ID) as (account, _, url),
        anthropic.AsyncAnthropic(api_key=account.key, base_url=url, max_retries=0) as client,
    ):

        async def ask(messages=HELLO, **more):
            open_ask(account)
            request = {"model": mock.ID, "max_tokens": 3000, "messages": messages, **more}
            if not stream:
                message = await client.messages.create(**request)
                conforms(anthropic.types.Message, message.to_dict())
                return message
            async with client.messages.stream(**request) as events:
                message = await events.get_final_message()
            for line in account.ask.outcomes[-1].body.splitlines():
                if line.startswith(b"data:"):
                    conforms(anthropic.types.RawMessageStreamEvent, json.loads(line[5:]))
            return message

        yield ask, account
