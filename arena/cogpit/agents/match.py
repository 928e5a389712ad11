"""A match in which an MCP agent plays one seat. The agent can read the disk, so nothing is written until the end."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from google.protobuf.message import Message

from cogpit.match.plan import MatchPlan, new_folder, pick_seed
from cogpit.match.run import run_match
from cogpit.match.simulate import require_fit
from cogpit.players.kinds import AGENT, SCRIPTED
from cogpit.players.specs import require_role, scripted
from cogpit.reports.lessons import seats_in_order
from cogpit_player.players import Response, ScriptedPlayer, model_text, ready
from cogpit_player.prompting import conversation
from cogpit_proto.v1.seat_pb2 import Ask, Ready, Start
from cogpit_referee.game import Game
from cogpit_referee.match.loop import Spectator
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game
from cogpit_referee.replay.formats import Header, Results, Turn
from cogpit_referee.replay.records import Records
from cogpit_referee.seats.local import LocalSeat
from cogpit_referee.seats.seat import Occupant


class DeferredRecords(Records):
    """A match's record files, which are not written until it ends or is given up, since they reveal hidden state."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._writes: list[Callable[[], None]] = []

    def __exit__(self, *details: object) -> None:
        try:
            self._write_all()
        finally:
            super().__exit__(*details)

    def begin(self, header: Header, seats: list[dict[str, object]]) -> None:
        self._writes.append(partial(super().begin, header, seats))

    def turn(self, turn: Turn) -> None:
        self._writes.append(partial(super().turn, turn))

    def journal(self, slot: int, entry: Mapping[str, object], *, flush: bool = True) -> None:
        self._writes.append(partial(super().journal, slot, entry, flush=False))

    def end(self, results: Results) -> None:
        self._write_all()
        super().end(results)

    def _write_all(self) -> None:
        writes, self._writes = self._writes, []
        for write in writes:
            write()


class _AgentPlayer(ScriptedPlayer):
    """The player that relays prompts to the MCP agent. The default baseline answers any request with no prompt."""

    def __init__(self) -> None:
        super().__init__()
        loop = asyncio.get_running_loop()
        # While an ask is open, this future holds the text that a prompt seat's model would be sent.
        self.prompt: asyncio.Future[str] = loop.create_future()
        self._reply: asyncio.Future[str] = loop.create_future()

    async def join(self, start: Start) -> Ready:
        await super().join(start)
        self.start = start
        return ready(AGENT.name, wants_prompt=True)

    def answer(self, ask: Ask, view: Message) -> Response:
        return self._wait_for_reply(ask) if ask.prompt else super().answer(ask, view)

    def reply(self, text: str) -> None:
        self._reply.set_result(text)
        loop = asyncio.get_running_loop()
        self.prompt, self._reply = loop.create_future(), loop.create_future()

    async def _wait_for_reply(self, ask: Ask) -> Message:
        self.prompt.set_result(conversation(self.start, "", ask)["messages"][0]["content"])
        return model_text(await self._reply)


class AgentMatch(Spectator):
    """A match in which an MCP agent plays one seat and built-in programs play the rest. Creating it starts it."""

    def __init__(
        self,
        game_name: str,
        role: str | None,
        partners: Sequence[str],
        settings: Mapping[str, object],
        parent: Path,
    ) -> None:
        game = _new_game(find_game(game_name), settings)
        self.slot = game.roles.index(require_role(type(game), role))
        self.folder = new_folder(str(parent), game.name)
        self.player = _AgentPlayer()
        # The causes of its fallbacks since its last reply.
        self.fell_back: list[str] = []
        # The number of the prompt that awaits a reply. A prompt that asks again has a new one.
        self.prompt_number = 1
        occupants = _occupants(game, self.slot, partners)
        require_fit(occupants, type(game), game.settings)
        plan = MatchPlan(
            game=game,
            occupants=occupants,
            out=self.folder,
            in_process=True,
            seats={self.slot: LocalSeat(occupants[self.slot], self.player, clocked=False)},
            spectators=[self],
            records=DeferredRecords(self.folder),
        )
        self._playing = asyncio.create_task(run_match(plan))

    def turn(self, turn: Turn) -> None:
        fallbacks = (event for event in turn["events"] if event["type"] == "fallback")
        self.fell_back += [event["cause"] for event in fallbacks if event["slot"] == self.slot]

    async def state(self) -> str | Results:
        """Waits for the agent's next prompt and returns it, or returns the results if the match is over."""
        either: list[asyncio.Future[Any]] = [self.player.prompt, self._playing]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        return self._playing.result() if self._playing.done() else self.player.prompt.result()

    def reply(self, text: str) -> None:
        self.fell_back = []
        self.prompt_number += 1
        self.player.reply(text)

    async def give_up(self) -> bool:
        """Stops the match, and returns whether it was still going on. The turns that were played are saved."""
        was_going_on = self._playing.cancel()
        await asyncio.gather(self._playing, return_exceptions=True)
        return was_going_on


def _new_game(game_type: type[Game[Any]], values: Mapping[str, object]) -> Game[Any]:
    game = game_type(pick_seed(None), game_type.settings_type.parse({"episode_timeout": 0, **values}))
    if game.settings.episode_timeout or game.turn_seconds(False):
        raise Mistake("a match here has no clock, so leave out the settings that would give it one")
    return game


def _occupants(game: Game[Any], own: int, partners: Sequence[str]) -> list[Occupant]:
    """Returns each slot's player. The agent has `own`, and `partners` fill the rest in order of role.

    One name fills every other seat, and no name means the default baseline. Any other wrong count raises a Mistake.
    """
    others = [slot for slot in seats_in_order(game) if slot != own]
    names = [name.strip().removeprefix(SCRIPTED.prefix) for name in partners] or [""]
    if len(names) not in (1, len(others)):
        raise Mistake(f"partners must be one baseline, or one for each of the {len(others)} other seats")
    by_slot = dict(zip(others, names * len(others), strict=False))
    return [
        Occupant(AGENT.name) if slot == own else scripted(type(game), by_slot[slot]) for slot in game.slots
    ]
