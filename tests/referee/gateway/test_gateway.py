"""The gateway by itself, as a custom player's own client meets it."""

import asyncio
import contextlib
import threading

import anthropic
import pytest

from cogpit_referee.web_server import CONNECTIONS_PER_HOST
from support.fake_model import events, message, raw
from support.gateway import REQUEST, in_a_loop, open_ask, seat


def content(block):
    return {"messages": [{"role": "user", "content": [block]}]}


ELSEWHERE = {"type": "url", "url": "http://127.0.0.1:9/"}
REFUSED = {
    "another model": {"model": "claude-fable-5-1"},
    "too many tokens": {"max_tokens": 8193},
    "a server tool": {"tools": [{"type": "web_search_20250305", "name": "web_search"}]},
    "an MCP server": {"mcp_servers": [ELSEWHERE]},
    "a container": {"container": "c"},
    "a dearer speed": {"speed": "fast"},
    "a dearer cache": {"cache_control": {"type": "ephemeral", "ttl": "1h"}},
    "an image by URL": content({"type": "image", "source": ELSEWHERE}),
    "a file": content({"type": "document", "source": {"type": "file", "file_id": "f"}}),
    "a URL in a tool's result": content(
        {"type": "tool_result", "tool_use_id": "t", "content": [{"type": "image", "source": ELSEWHERE}]}
    ),
    "no messages": {"messages": []},
    "a lone surrogate": {"system": "\ud83d"},
}


@pytest.mark.parametrize("what", REFUSED)
@in_a_loop
async def test_what_is_refused_never_reaches_the_service(model, what):
    async with seat() as (account, post, _):
        assert await post(**REFUSED[what]) == 400
        assert model.connections == 0
        assert account.ask.failure is None


@in_a_loop
async def test_the_limits_of_an_ask(model):
    async with seat() as (account, post, _):
        assert await post(key="guess") == 401
        assert await post(system="x" * 300_000) == 413
        assert await post(tools=[{"name": "mine", "input_schema": {"type": "object"}}]) == 200
        assert [await post() for _ in range(3)] == [200, 200, 429]
        open_ask(account)
        answer, model.script = model.script, lambda request: other_returned.wait(60) and answer(request)
        other_returned, both = threading.Event(), [asyncio.create_task(post()) for _ in range(2)]
        await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
        other_returned.set()
        assert sorted(await asyncio.gather(*both)) == [200, 429]
        account.ask.close()
        assert await post() == 429
        old_key = account.key
    async with seat() as (_, post, _):
        assert await post(key=old_key) == 401


@in_a_loop
async def test_a_host_that_hoards_connections_shuts_out_only_itself(model):
    async with seat() as (_, post, url):
        held = []

        async def is_served(source):
            port = int(url.rpartition(":")[2])
            reader, writer = await asyncio.open_connection("127.0.0.1", port, local_addr=(source, 0))
            held.append(writer)
            writer.write(b"GET / HTTP/1.1\r\nHost: gateway\r\n\r\n")
            with contextlib.suppress(ConnectionError):
                return bool(await reader.readline())
            return False

        served = [await is_served("127.0.0.2") for _ in range(CONNECTIONS_PER_HOST + 2)]
        assert served == [True] * CONNECTIONS_PER_HOST + [False, False]
        assert all([await is_served("127.0.0.1") for _ in range(CONNECTIONS_PER_HOST + 2)])
        held[0].close()
        assert await post() == 200
        assert await is_served("127.0.0.2")
        for writer in held:
            writer.close()


@in_a_loop
async def test_a_stream_is_served_and_metered(model):
    model.script = lambda request: "Hello."
    async with (
        seat() as (account, _, url),
        anthropic.AsyncAnthropic(api_key=account.key, base_url=url) as client,
    ):
        async with client.messages.stream(**REQUEST) as stream:
            assert [text async for text in stream.text_stream] == list("Hello.")
        account.ask.close()
        await asyncio.sleep(0)
        usage = account.usage()
    assert usage["input_tokens"] == 100
    assert usage["output_tokens"] == 20
    assert usage["cost_usd"] == pytest.approx(30e-6)


@pytest.mark.parametrize("ending", [b"", b'event: error\ndata: {"type": "error"}\n\n'])
@in_a_loop
async def test_a_stream_that_stops_short_is_the_providers_fault(model, ending, long_outage):
    model.script = lambda request: raw(200, b"".join(list(events(message("Hello.")))[:3]) + ending)
    async with seat() as (account, post, _):
        await post(stream=True)
        assert account.ask.failure.cause == "provider"
        assert account.usage()["unmetered_requests"] == 1
