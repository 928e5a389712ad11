"""`cogpit check`: does a player keep the protocol?"""

import asyncio
import contextlib
import json
import shutil
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

import uvloop

from cogpit.hosting import Fixture, host
from cogpit.lineup import read_settings
from cogpit.specs import parse_spec, scripted
from cogpit.terminal import printable
from cogpit.visiting import Visitor, visit
from cogpit_proto.v1.seat_pb2 import End
from cogpit_referee import logs
from cogpit_referee.failures import Failure
from cogpit_referee.game import Game
from cogpit_referee.mistakes import Mistake
from cogpit_referee.records import PRIVATE
from cogpit_referee.registry import find_game, game_names
from cogpit_referee.seats.dialling import dismiss
from cogpit_referee.seats.seat import Occupant, Question

READY_SECONDS = 20
# What a player that consults no model gets for a decision here. A real match allows more.
REPLY_SECONDS = 5
EXIT_SECONDS = 5

# By a word of the fault, how to mend it.
_REMEDIES = {
    "memory": "Use less memory, or raise SEAT_MEMORY for every seat alike.",
    "exited": "It must keep running until an End says exit. Its log is below.",
    "killed": "It must keep running until an End says exit. Its log is below.",
    "version": "Generate the stubs from this release's seat.proto, and send protocol_version 1 in Ready.",
    "Ready": "Listen on the port in PLAYER_PORT, and answer Start with Ready on every stream.",
    "floods": "Send one Answer for each Ask, and nothing else.",
    "an id": "Copy each Ask's id into its Answer.",
    "more than once": "Send one Answer for each Ask, and nothing else.",
    "1 MiB of log": "Log less.",
    "over 1 MiB": "Keep each message under 1 MiB.",
    "must be a cogpit": "Pack the game's own action message into Answer.action.",
    "decoded": "Pack the game's own action message into Answer.action.",
    "timeout": "Answer every Ask within its timeout_ms.",
    "illegal": "Keep to the ranges in the game's .proto file. If it plays only some games, check it with --game.",
    "error": "Its log is below. If it plays only some games, check it with --game.",
}


def check(spec: str, game: str | None) -> bool:
    games = [find_game(name) for name in ([game] if game else game_names())]
    occupant = _occupant(spec, games)
    if occupant.kind == "human":
        raise Mistake("a person has no protocol to check")
    logs.silence()
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "player.log")
        sound = uvloop.run(_examine(occupant, games, log, Path(folder, "match")))
        if not sound and log.exists():
            print("\nThe end of its log:")
            for line in log.read_text(encoding="utf-8", errors="replace").splitlines()[-15:]:
                print(" ", printable(line[:200]))
        return sound


async def _examine(occupant: Occupant, games: list[type[Game[Any]]], log: Path, out: Path) -> bool:
    async with visit(occupant, log) as visitor:
        return await _Examination(visitor, out).run(games)


def _occupant(spec: str, games: list[type[Game[Any]]]) -> Occupant:
    """As the first game reads it for which it makes sense, since a baseline belongs to one game."""
    for game in games[:-1]:
        with contextlib.suppress(Mistake):
            return parse_spec(spec, game)
    return parse_spec(spec, games[-1])


def _trial(game: type[Game[Any]], **settings: object) -> Game[Any]:
    return game(1, read_settings(game, {**game.trial_settings, "connect_timeout": READY_SECONDS, **settings}))


class _Examination:
    def __init__(self, visitor: Visitor, out: Path) -> None:
        self._visitor = visitor
        self._out = out
        self._sound = True

    async def run(self, games: list[type[Game[Any]]]) -> bool:
        played = [
            game
            for game in games
            if self._sound and await self._match(game, 1, f"a short match of {game.name}")
        ]
        if self._sound and not played:
            self._report("any game", ["it refuses every game that was tried"])
        if self._sound:
            await self._reconnect(played[0])
        if self._sound:
            await self._match(played[0], 2, "two streams at once")
        if self._sound and (player := self._visitor.launched):
            await dismiss(player.address, EXIT_SECONDS)
            await asyncio.wait([player.status], timeout=EXIT_SECONDS)
            obeyed = player.status.done() and player.status.result() == 0
            self._report(
                "exit on End", [] if obeyed else ["it must exit with status 0 when an End says exit"]
            )
        return self._sound

    async def _match(self, game_type: type[Game[Any]], streams: int, title: str) -> bool:
        """False if the player declines the game."""
        greeted = await self._visitor.greet(_trial(game_type))
        present = greeted.connected
        await greeted.close(End(reason=End.REASON_COMPLETE))
        if greeted.refusal and "version" not in greeted.refusal:
            print(printable(f"skip  {title}: {greeted.refusal}"))
            return False
        if not present:
            self._report(title, greeted.faults or [f"no Ready came within {READY_SECONDS} seconds"])
            return True

        game = _trial(game_type, **({} if greeted.consults_model else {"reply_timeout": REPLY_SECONDS}))
        out = self._out
        fixture = Fixture(
            game=game,
            occupants=[self._visitor.occupant] * streams
            + [scripted(game_type)] * (len(game.slots) - streams),
            out=out,
            in_process=["scripted"],
            seats={slot: self._visitor.seat() for slot in range(streams)},
            rated=True,
        )
        results = await host(fixture)
        journals = [path.read_text(encoding="utf-8") for path in sorted((out / PRIVATE).glob("*.jsonl"))]
        attempts = [
            entry for line in "".join(journals).splitlines() if "seconds" in (entry := json.loads(line))
        ]
        shutil.rmtree(out)

        seats = results["seats"][:streams]
        faults = [fault for seat in seats for fault in seat["faults"]]
        faults = (
            faults or [f"{entry['cause']}: {entry['detail']}" for entry in attempts if "cause" in entry][:1]
        )
        faults = faults or ["it fell away" for seat in seats if "away" in seat["fallbacks"]]
        times = [1000 * entry["seconds"] for entry in attempts]
        notes = (
            [f"{len(times)} answers, median {median(times):.1f} ms, slowest {max(times):.1f} ms"]
            if times
            else []
        )
        if "disabled" in seats[0]["fallbacks"]:
            notes.append("its model decisions were not tried: set ANTHROPIC_API_KEY")
        self._report(title, faults, "; ".join(notes))
        return True

    async def _reconnect(self, game_type: type[Game[Any]]) -> None:
        """A stream is cut with an ask open, and the next one must serve as if nothing had happened."""
        game = _trial(game_type)
        question = Question(game.kinds[-1], game.view(0), REPLY_SECONDS)
        first = await self._visitor.greet(game)
        first.ask(question)
        await asyncio.sleep(0.01)
        await first.hang_up()
        second, faults = await self._visitor.greet(game), []
        if not second.connected:
            faults = ["no Ready came on a new stream, after the first was cut"]
        elif not second.consults_model:
            try:
                if isinstance(reply := await asyncio.wait_for(second.ask(question), REPLY_SECONDS), Failure):
                    faults = [f"{reply.cause}: {reply.detail}"]
            except TimeoutError:
                faults = ["timeout: no answer came on the new stream"]
        await second.close(End(reason=End.REASON_COMPLETE))
        self._report("a reconnect", second.faults + faults)

    def _report(self, title: str, faults: list[str], note: str = "") -> None:
        self._sound = self._sound and not faults
        print(
            f"{'FAIL' if faults else 'ok':4}  {title}" + (f": {note}" if note and not faults else ""),
            flush=True,
        )
        for fault in dict.fromkeys(faults):
            remedy = next((remedy for word, remedy in _REMEDIES.items() if word in fault), "")
            print(f"      {printable(fault)}" + (f"\n      -> {remedy}" if remedy else ""))
