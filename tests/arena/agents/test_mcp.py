"""`cogpit mcp`, driven by the SDK's own client."""

import asyncio
import contextlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from support.running import COGPIT, actions, cogpit, fallbacks

pytestmark = pytest.mark.slow

# By game, how it is started, and a reply to any of its prompts.
GAMES = {
    "bullwhip": ({"role": "factory", "partners": ["mirror", "scripted:relay", "novice"]}, '{"order": 7}'),
    "firm": ({"role": "Worker", "partners": "steady"}, {"run": 5, "maint": 4}),
    "collab-cooking": ({"settings": {"ticks": 100}, "partners": "crew"}, 'The pot, then: {"station": "pot"}'),
}


def in_a_session(work):
    async def session():
        async with Client(StdioServerParameters(command=COGPIT[0], args=[*COGPIT[1:], "mcp"])) as client:

            async def call(tool, *, fails=False, **arguments):
                result = await client.call_tool(tool, arguments)
                assert result.is_error == fails, result.content
                return result.content[0].text

            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools] == ["games", "start", "observe", "act", "explain"]
            await work(call)

    asyncio.run(session())


def on_disk():
    return "".join(f"{path} {path.read_text() if path.is_file() else ''}" for path in Path().rglob("*"))


def test_an_agent_plays_each_game_and_learns_its_seed_only_at_the_end():
    async def play_all(call):
        listing = await call("games")
        for game, (terms, reply) in GAMES.items():
            assert game in listing
            seen = [answer := await call("start", game=game, **terms), await call("explain", fails=True)]
            assert await call("observe") == answer
            while "The match is over" not in answer:
                seen += [answer, on_disk()]
                answer = await call("act", reply=reply)
            folder = Path(answer.split()[-1])
            results = json.loads((folder / "results.json").read_text())
            assert str(results["seed"]) in answer
            assert str(results["seed"]) not in "".join(seen)
            (seat,) = (seat for seat in results["seats"] if seat["kind"] == "agent")
            assert seat["fallbacks"] == {}
            assert seat["model"]["id"] is None
            assert seat["decisions"] == {"bullwhip": 36, "firm": 8, "collab-cooking": 2}[game]
            assert await call("explain") in cogpit("explain", folder).stdout
            cogpit("verify", folder)
            assert ("I am on " in "".join(seen)) == (game == "collab-cooking")
            if game == "bullwhip":
                is_as_a_prompt_seats(seen[0], results)

    in_a_session(play_all)


def is_as_a_prompt_seats(opening, results):
    shown = cogpit("prompt", "bullwhip", "--role=Factory", f"--seed={results['seed']}").stdout
    rules, _, prompt = (part.strip() for part in re.split("--- .* ---", shown)[1:])
    assert f"\n\n{rules}\n\n{prompt}\n\n" in opening
    players = {seat["role"]: seat["policy"] for seat in results["seats"]}
    assert players == {
        "Retailer": "mirror",
        "Wholesaler": "relay",
        "Distributor": "novice",
        "Factory": "agent",
    }


def test_a_client_can_run_and_read_nothing_and_its_mistakes_lose_nothing():
    Path("plan.txt").write_text("SECRET")

    async def blunder(call):
        assert "call start" in await call("act", reply="{}", fails=True)
        await call("start", game="bullwhip", settings={"weeks": 4, "reply_timeout": 0.001})
        for terms, why in [
            ({"game": "chess"}, "unknown game"),
            ({"seed": 5}, "not permitted"),
            ({"role": "King"}, "unknown role"),
            ({"partners": "exec:touch ran"}, "unknown baseline"),
            ({"partners": ["prompt:Spend."]}, "unknown baseline"),
            ({"partners": ["mirror", "relay"]}, "one for each of the 3"),
            ({"settings": {"seed": 1}}, "unknown setting"),
            ({"settings": {"episode_timeout": 1}}, "no clock"),
            ({"game": "collab-cooking", "settings": {"clock": "live"}}, "no clock"),
            ({"game": "collab-cooking", "settings": {"kitchen": "plan.txt"}}, "choose from"),
        ]:
            assert why in await call("start", fails=True, **{"game": "bullwhip"} | terms)
        assert "Your last reply was not accepted" in await call("act", reply="Eight.")
        assert "(illegal), so a baseline decided" in await call("act", reply='{"order": -1}')
        await asyncio.gather(call("act", reply='{"order": 5}'), call("act", reply='{"order": 5}'))

    in_a_session(blunder)
    (folder,) = Path("matches").iterdir()
    slot = next(
        card["slot"]
        for card in json.loads((folder / "replay.jsonl").open().readline())["seats"]
        if card["kind"] == "agent"
    )
    assert fallbacks(slot, folder) == {0: "illegal"}
    assert [action["order"] for action in actions(slot, folder)[1:]] == [5, 5]


def test_a_clients_own_keys_and_a_repeated_reply_do_no_harm():
    async def play(call):
        await call("start", game="bullwhip", role="", partners="", settings='{"weeks": 4}', toolCallId="7")
        assert "not permitted" in await call("start", game="bullwhip", weeks=4, fails=True)
        assert len(await call("start", game="x" * 5_000_000, fails=True)) < 1000
        for turn in range(1, 5):
            assert "has not been asked" in await call("act", reply="{}", turn=turn + 1, fails=True)
            answer = await call("act", reply=f'{{"order": {turn}}}', turn=turn, toolCallId="8")
            assert (await call("act", reply='{"order": 9}', turn=turn)).endswith(answer)
        folder = Path(answer.split()[-1])
        seats = json.loads((folder / "results.json").read_text())["seats"]
        slot = next(seat["slot"] for seat in seats if seat["kind"] == "agent")
        assert [action["order"] for action in actions(slot, folder)] == [1, 2, 3, 4]

    in_a_session(play)


@contextlib.contextmanager
def by_hand(**options):
    """The server's process, and a function that sends it a request and reads the result."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", "cogpit", "mcp"], text=True, **pipes, **options) as process:

        def ask(method, wait=True, **params):
            print(
                json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}),
                file=process.stdin,
                flush=True,
            )
            return wait and json.loads(process.stdout.readline())["result"]

        client = {"name": "test", "version": "1"}
        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=process.stdin, flush=True)
        try:
            yield process, ask
        finally:
            process.kill()


def test_its_schemas_are_plain_it_finds_a_folder_to_write_to_and_sigterm_ends_it(tmp_path):
    with by_hand(
        cwd="/proc" if Path("/proc").exists() else "/", env=os.environ | {"HOME": str(tmp_path)}
    ) as (process, ask):
        for tool in ask("tools/list")["tools"]:
            # google-genai cannot read a union or additionalProperties, and OpenAI's strict mode refuses a free object.
            assert tool["inputSchema"].keys() == {"type", "properties", "required"}
            for field in tool["inputSchema"]["properties"].values():
                assert field.keys() == {"type", "description"}
                assert field["type"] in ("string", "integer")
        said = ask("tools/call", name="start", arguments={"game": "bullwhip"})["content"][0]["text"]
        assert f"kept under {tmp_path / 'cogpit-matches'}" in said
        process.terminate()
        assert process.wait(60) == 130
    assert list(tmp_path.glob("cogpit-matches/*/replay.jsonl"))


def test_it_ends_quietly_when_its_client_closes_the_pipes():
    with by_hand() as (process, ask):
        process.stdout.close()
        ask("tools/list", wait=False)
        process.stdin.close()
        assert (process.wait(60), process.stderr.read()) == (0, "")
