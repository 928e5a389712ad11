"""The tools that an MCP client sees. Each answers in plain text."""

import asyncio
import contextlib
import difflib
import functools
import json
import os
import signal
import tempfile
from collections.abc import Awaitable, Callable
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any, ParamSpec

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.mcpserver.tools import Tool
from pydantic import BaseModel, Field, model_validator

from cogpit.agents.match import AgentMatch
from cogpit.coaching.explain import explain
from cogpit.formatting import as_text
from cogpit.listener import NOBODY
from cogpit.match.catalogue import description_of
from cogpit.match.run import score_report
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game, game_names

P = ParamSpec("P")

_INSTRUCTIONS = (
    "Play one seat of a multi-agent game among built-in programs. Call start, then act until the match is over, "
    "and then explain to learn where you lost. There is no clock."
)
# An error may quote an argument, so it is cut to this many characters at each end.
ERROR_CAP = 400


class _Tools:
    """One agent's tools and its current match. The docstrings of the tools are shown to the agent."""

    def __init__(self, parent: Path) -> None:
        self._parent = parent
        self._match: AgentMatch | None = None

    async def games(self) -> str:
        """Lists the games, with their roles, baselines and settings."""
        return "\n\n".join(as_text(description_of(find_game(name))) for name in game_names())

    async def start(
        self,
        game: Annotated[str, Field(description="A name from `games`.")],
        role: Annotated[str | None, Field(description="Yours. If empty, the game's first.")] = None,
        partners: Annotated[
            list[str] | str | None,
            Field(
                description="A baseline for all the other seats, or one for each in the order of the roles, "
                "with commas between. If empty, the game's default."
            ),
        ] = None,
        settings: Annotated[
            dict[str, Any] | str | None,
            Field(description='A JSON object, such as {"weeks": 12}, or empty.'),
        ] = None,
    ) -> str:
        """Starts a match, and gives its rules and your first prompt. A match that is under way is given up."""
        names = partners.split(",") if isinstance(partners, str) else partners or []
        if isinstance(settings := settings or {}, str):
            raise Mistake('settings must be a JSON object, such as {"weeks": 12}')
        if not _can_write_in(self._parent):
            raise Mistake(f"no match can be kept in {self._parent}, which cannot be written to")
        earlier, self._match = (
            self._match,
            AgentMatch(game, role or None, names, settings, self._parent),
        )
        was_going_on = earlier and await earlier.give_up()
        notice = "The match that was under way has been given up.\n\n" if was_going_on else ""
        return notice + await self.observe()

    async def observe(self) -> str:
        """Gives the rules and the prompt that awaits your reply again, or the results if the match is over."""
        match = self._current()
        is_open = isinstance(await match.state(), str)
        opening = f"This match will be kept under {self._parent.resolve()}.\n\n{match.player.start.rules}\n\n"
        return opening * is_open + await self._describe_state()

    async def act(
        self,
        reply: Annotated[str | dict[str, Any], Field(description="The JSON object that the rules ask for.")],
        turn: Annotated[
            int | None, Field(description="The number at the end of the prompt that you are answering, or 0.")
        ] = None,
    ) -> str:
        """Answers the prompt, and gives the next one, or the results. After two bad replies a baseline decides."""
        match = self._current()
        if turn and 0 < turn < match.prompt_number:
            return f"Turn {turn} has been answered already, so nothing was played.\n\n{await self._describe_state()}"
        if turn and turn != match.prompt_number:
            raise Mistake(f"turn {turn} has not been asked; the open one is turn {match.prompt_number}")
        if not isinstance(await match.state(), str):
            raise Mistake("the match is over; call explain, or start another")
        match.reply(reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False))
        return await self._describe_state()

    async def explain(self) -> str:
        """Once the match is over, says which of your decisions cost you most."""
        match = self._current()
        if isinstance(await match.state(), str):
            raise Mistake("an explanation would give away what is hidden, so play the match to its end first")
        return str(await explain(match.folder, NOBODY, slot=match.slot, player=None, against=None))

    async def leave(self) -> None:
        if self._match:
            await self._match.give_up()

    def _current(self) -> AgentMatch:
        if not self._match:
            raise Mistake("there is no match yet; call start")
        return self._match

    async def _describe_state(self) -> str:
        match = self._current()
        state = await match.state()
        notices = [
            f"Your reply was not accepted ({cause}), so a baseline decided for you."
            for cause in match.fell_back
        ]
        if isinstance(state, str):
            return "\n\n".join([*notices, state, f"Give act your reply, with turn={match.prompt_number}."])
        score = state["seats"][match.slot]["score"]
        ending = f"The match is over. Your score is {score:g}, and higher is better."
        kept = f"Its seed was {state['seed']}, and it is kept in {match.folder.resolve()}"
        return "\n\n".join([*notices, ending, as_text(score_report(state)), kept])


def _as_a_tool(call: Callable[P, Awaitable[str]], turn: asyncio.Lock) -> Tool:
    """Wraps a method as an MCP tool that runs only while it holds the lock, and reports a Mistake to the agent."""

    @functools.wraps(call)
    async def in_turn(*arguments: P.args, **keywords: P.kwargs) -> str:
        async with turn:
            try:
                return await call(*arguments, **keywords)
            except (Mistake, OSError) as error:
                text = str(error)
                is_long = len(text) > 2 * ERROR_CAP
                raise ToolError(f"{text[:ERROR_CAP]} ... {text[-ERROR_CAP:]}" if is_long else text) from None

    tool = Tool.from_function(in_turn, structured_output=False)
    tool.parameters = _plain_schema(tool.parameters)
    tool.fn_metadata.arg_model = type("Arguments", (tool.fn_metadata.arg_model, _RefusesSlips), {})
    return tool


def _plain_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """Returns the schema with only strings and integers, since some clients cannot take a union or a free object.

    The SDK reads a list or an object from its JSON text, so the tools still accept both forms.
    """
    properties = {
        name: {"type": "integer" if name == "turn" else "string", "description": field["description"]}
        for name, field in schema["properties"].items()
    }
    return {"type": "object", "properties": properties, "required": schema.get("required", [])}


class _RefusesSlips(BaseModel):
    """Passes over the keys that clients add, such as `toolCallId`, but refuses one that the agent meant to count."""

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, arguments: dict[str, Any]) -> dict[str, Any]:
        settings = {key for name in game_names() for key in find_game(name).settings_type.model_fields}
        for key in arguments.keys() - cls.model_fields.keys():
            if key.lower() in {"seed", "slot", *settings} or difflib.get_close_matches(
                key.lower(), cls.model_fields
            ):
                raise ValueError(
                    f"{key[:40]} is not permitted; the arguments are {', '.join(cls.model_fields) or 'none'}"
                )
        return arguments


def _can_write_in(folder: Path) -> bool:
    """Returns whether that folder can be made and written to. It leaves nothing behind."""
    existing = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    with contextlib.suppress(OSError), tempfile.TemporaryFile(dir=existing):
        return True
    return False


def serve(out: Path | None) -> None:
    """Runs the MCP server on standard input and output until the client leaves. Matches are saved under `out`."""
    # A desktop client may start its servers in a folder such as /.
    usual = filter(_can_write_in, [Path("matches"), Path.home() / "cogpit-matches"])
    tools, turn = (
        _Tools(out or next(usual, None) or Path(tempfile.mkdtemp(prefix="cogpit-matches-"))),
        asyncio.Lock(),
    )
    calls: list[Callable[..., Awaitable[str]]] = [
        tools.games,
        tools.start,
        tools.observe,
        tools.act,
        tools.explain,
    ]
    server: MCPServer[None] = MCPServer(
        "cogpit",
        instructions=_INSTRUCTIONS,
        version=metadata.version("cogpit"),
        tools=[_as_a_tool(call, turn) for call in calls],
        log_level="WARNING",
    )
    asyncio.run(_serve(server, tools))


async def _serve(server: MCPServer[None], tools: _Tools) -> None:
    serving = asyncio.create_task(server.run_stdio_async())
    signalled = asyncio.get_running_loop().create_future()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, signalled.cancel)
    await asyncio.wait([serving, signalled], return_when=asyncio.FIRST_COMPLETED)
    await tools.leave()
    try:
        if serving.done():
            return serving.result()
    except* (BrokenPipeError, ConnectionResetError):
        pass
    # The SDK's thread that reads standard input cannot be stopped, and an ordinary exit would wait for it.
    os._exit(130 if signalled.done() else 0)
