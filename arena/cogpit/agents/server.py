"""The tools that an MCP client sees. Each answers in plain text."""

import asyncio
import contextlib
import functools
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any, ParamSpec

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.mcpserver.tools import Tool
from pydantic import Field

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
        role: Annotated[str | None, Field(description="Yours. By default, the game's first.")] = None,
        partners: Annotated[
            list[str] | str | None,
            Field(
                description="A baseline for all the other seats, or one for each in the order of the roles."
            ),
        ] = None,
        settings: Annotated[dict[str, Any] | None, Field(description='Such as {"weeks": 12}.')] = None,
    ) -> str:
        """Starts a match, and gives its rules and your first prompt. A match that is under way is given up."""
        names = partners.split(",") if isinstance(partners, str) else partners or []
        earlier, self._match = self._match, AgentMatch(game, role, names, settings or {}, self._parent)
        was_going_on = earlier and await earlier.give_up()
        notice = "The match that was under way has been given up.\n\n" if was_going_on else ""
        return notice + await self.observe()

    async def observe(self) -> str:
        """Gives the rules and the prompt that awaits your reply again, or the results if the match is over."""
        match = self._current()
        is_open = isinstance(await match.state(), str)
        return (f"{match.player.start.rules}\n\n" if is_open else "") + await self._describe_state()

    async def act(
        self,
        reply: Annotated[str | dict[str, Any], Field(description="The JSON object that the rules ask for.")],
    ) -> str:
        """Answers the prompt, and gives the next one, or the results. After two bad replies a baseline decides."""
        match = self._current()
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
            return "\n\n".join([*notices, state])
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
                raise ToolError(str(error)) from None

    tool = Tool.from_function(in_turn, structured_output=False)
    # The SDK would pass over an unknown argument, and an agent that sent `seed` would think that it counted.
    tool.fn_metadata.arg_model.model_config["extra"] = "forbid"
    tool.fn_metadata.arg_model.model_rebuild(force=True)
    return tool


def serve(parent: Path) -> None:
    """Runs the MCP server on standard input and output until the client leaves. Matches are saved under `parent`."""
    tools, turn = _Tools(parent), asyncio.Lock()

    @contextlib.asynccontextmanager
    async def lifespan(server: MCPServer[None]) -> AsyncIterator[None]:
        try:
            yield
        finally:
            await tools.leave()

    calls: list[Callable[..., Awaitable[str]]] = [
        tools.games,
        tools.start,
        tools.observe,
        tools.act,
        tools.explain,
    ]
    MCPServer(
        "cogpit",
        instructions=_INSTRUCTIONS,
        version=metadata.version("cogpit"),
        tools=[_as_a_tool(call, turn) for call in calls],
        log_level="WARNING",
        lifespan=lifespan,
    ).run()
