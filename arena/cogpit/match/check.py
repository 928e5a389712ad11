"""Checks that a player keeps the protocol, in short matches and other trials, and says how to mend each failure."""

import asyncio
import contextlib
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from cogpit.launch.launched import Server
from cogpit.launch.lines import LinesLauncher
from cogpit.listener import Listener
from cogpit.match.plan import MatchPlan, read_settings
from cogpit.match.run import run_match
from cogpit.players import journal
from cogpit.players.connection import (
    Access,
    Connection,
    access_for,
    connect,
    end_of_log,
    first_ask,
    put_question,
)
from cogpit.players.kinds import SpecContext, kind_of
from cogpit.players.specs import read_spec, scripted
from cogpit_proto.v1.seat_pb2 import End
from cogpit_referee.failures import Cause, Failure
from cogpit_referee.game import Game
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import ModelTable
from cogpit_referee.registry import find_game, game_names
from cogpit_referee.seats.dialling import dismiss
from cogpit_referee.seats.faults import Fault
from cogpit_referee.seats.remote import RemoteSeat
from cogpit_referee.seats.seat import Occupant, Question

READY_SECONDS = 20
# The seconds that a player with no model gets for a decision here. A real match allows more.
REPLY_SECONDS = 5
EXIT_SECONDS = 5

# For each problem's description, its kind of fault or cause, or None if it has none.
Problems = Mapping[str, Fault | Cause | None]

_HOW_TO_BE_READY = "Listen on the port in PLAYER_PORT, and answer Start with Ready on every stream."
_REMEDIES: dict[Fault | Cause | None, str] = {
    Fault.OUT_OF_MEMORY: "Use less memory, or raise SEAT_MEMORY, which is the limit for every seat.",
    Fault.EXITED: "The bot must keep running until an End message tells it to exit. "
    "In Python, serve(YourClass) does that. If the bot wrote a log, it is below.",
    Fault.WRONG_VERSION: "Generate the stubs from this release's seat.proto, and send protocol_version 1 in Ready.",
    Fault.NEVER_CAME: _HOW_TO_BE_READY,
    Fault.NOT_READY: _HOW_TO_BE_READY,
    Fault.STRAY_MESSAGE: "Send one Answer for each Ask, and nothing else.",
    Fault.WRONG_ID: "Copy each Ask's id into its Answer.",
    Fault.LONG_LOG: "Write less than 1 MiB to the log.",
    Fault.LONG_MESSAGE: "Keep each message under 1 MiB.",
    Fault.TOO_MANY_CALLS: "Make fewer model calls for each decision, or raise the setting calls_per_ask.",
    Fault.WRONG_ACTION: "Pack the game's own action message into Answer.action.",
    Cause.TIMEOUT: "Answer every Ask within its timeout_ms.",
    Cause.ILLEGAL: "Keep each value within its range in the game's .proto file. "
    "If the bot plays only some games, check it with --game.",
    Cause.ERROR: "The bot's log is below. If the bot plays only some games, check it with --game.",
}
_HOW_TO_ANSWER = (
    'Read each ask as it comes, print {"id": ITS_ID, "action": {...}} on one line, and flush the output.'
)
_REMEDIES_FOR_LINES = _REMEDIES | {
    Fault.EXITED: "The bot must keep running until its input ends. If the bot wrote a log, it is below.",
    Fault.NEVER_CAME: _HOW_TO_ANSWER,
    Fault.SILENT: _HOW_TO_ANSWER,
    Fault.STRAY_MESSAGE: "Print one answer for each ask.",
    Fault.WRONG_ID: "Copy each ask's id into its answer.",
    Fault.LONG_MESSAGE: "Keep each line under 1 MiB.",
    Cause.TIMEOUT: _HOW_TO_ANSWER,
    Cause.ILLEGAL: "Use only the fields and the ranges that the game's rules give.",
    Cause.ERROR: "The bot's log is below.",
}


class Status(StrEnum):
    OK = "ok"
    SKIPPED = "skip"
    # The player gives another action than it did in a stored match.
    DIFFERS = "diff"
    FAILED = "FAIL"


class Finding(NamedTuple):
    """The outcome of one trial of a player, such as a short match or a reconnect."""

    status: Status
    trial: str
    note: str = ""
    # For each problem's description, how to fix it, or "".
    remedies: Mapping[str, str] = {}


class Verdict(NamedTuple):
    """The outcome of checking a player: whether it passed every trial, and the last lines that it printed."""

    sound: bool
    log_end: list[str]


def games_to_try(game: str | None) -> list[type[Game[Any]]]:
    return [find_game(name) for name in ([game] if game else game_names())]


async def check_player(
    spec: str, game: str | None, found: Callable[[Finding], None], listener: Listener
) -> Verdict:
    """Tests a player's protocol in that game, or in all games, until it fails. Passes each finding to `found`."""
    games = games_to_try(game)
    occupant = _occupant(spec, games, listener)
    if kind_of(occupant).person:
        raise Mistake("a person has no protocol to check")
    if kind_of(occupant).trusted:
        raise Mistake(
            "a python: player runs inside Cogpit's own process, and has no protocol to check; try it with cogpit play"
        )
    return await check_occupant(occupant, games, access_for([occupant]), found, listener)


async def check_occupant(
    occupant: Occupant,
    games: Sequence[type[Game[Any]]],
    access: Access,
    found: Callable[[Finding], None],
    listener: Listener,
) -> Verdict:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "player.log")
        async with connect(occupant, log, listener, access.withheld) as player:
            checker = _Checker(player, access, Path(folder, "match"), found)
            sound = await checker.run(games)
        return Verdict(sound, checker.log_at_failure or end_of_log(log))


def _occupant(spec: str, games: Sequence[type[Game[Any]]], listener: Listener) -> Occupant:
    """Returns the player that `spec` names, in the first of the games for which it is valid."""
    for game in games[:-1]:
        with contextlib.suppress(Mistake):
            return read_spec(spec, SpecContext(game, listener=listener))
    return read_spec(spec, SpecContext(games[-1], listener=listener))


def _short_game(game: type[Game[Any]], **settings: object) -> Game[Any]:
    return game(1, read_settings(game, {**game.trial_settings, "connect_timeout": READY_SECONDS, **settings}))


class _Trial(NamedTuple):
    """The outcome of one short match in a check of a player."""

    problems: Problems
    note: str = ""
    # Why the player declines the game, or "".
    refusal: str = ""


class _Checker:
    def __init__(
        self, player: Connection, access: Access, out: Path, found: Callable[[Finding], None]
    ) -> None:
        self._player = player
        self._access = access
        self._out = out
        self._found = found
        self._has_passed = True
        self._speaks_lines = False
        # The end of the log at the time of the reported failure, if the player went on to other games after that.
        self.log_at_failure: list[str] = []

    async def run(self, games: Sequence[type[Game[Any]]]) -> bool:
        game, launched = await self._try_each(games), self._player.launched
        if game and self._has_passed and not isinstance(launched, LinesLauncher):
            await self._reconnect(game)
        if game and self._has_passed:
            title = "two seats at once" if isinstance(launched, LinesLauncher) else "two streams at once"
            problems, note, refusal = await self._match(game, 2)
            self._report(title, {f"it refused: {refusal}": None} if refusal else problems, note)
        if self._has_passed and isinstance(launched, Server):
            await dismiss(launched.address, EXIT_SECONDS)
            await asyncio.wait([launched.status], timeout=EXIT_SECONDS)
            obeyed = launched.status.done() and launched.status.result() == 0
            problem = "it must exit with status 0 when an End message tells it to exit"
            self._report("exit on End", {} if obeyed else {problem: None})
        return self._has_passed

    async def _try_each(self, games: Sequence[type[Game[Any]]]) -> type[Game[Any]] | None:
        """Plays a short match of each game. Returns the first game that the player plays, or None if it fails.

        A JSON-lines program cannot decline a game, so it passes if it plays any one of them.
        """
        played, excused = [], []
        for game in games:
            title, trial = f"a short match of {game.name}", await self._match(game, 1)
            if trial.refusal:
                self._found(Finding(Status.SKIPPED, title, trial.refusal))
            elif trial.problems and self._speaks_lines and len(games) > 1:
                excused.append((title, trial.problems, end_of_log(self._player.log)))
                note = (
                    f"it failed in this game, which it may not be written for; --game {game.name} shows why"
                )
                self._found(Finding(Status.SKIPPED, title, note))
            else:
                self._report(title, trial.problems, trial.note)
                played.append(game)
            if not self._has_passed:
                return None
        if excused and not played:
            title, problems, self.log_at_failure = excused[0]
            self._report(title, problems)
        elif not played:
            self._report("any game", {"it refuses every game that was tried": None})
        return played[0] if played else None

    async def _match(self, game_type: type[Game[Any]], streams: int) -> _Trial:
        greeted = await self._player.greet(_short_game(game_type))
        present = greeted.connected
        await greeted.close(End(reason=End.REASON_COMPLETE))
        self._speaks_lines = greeted.json_lines
        if Fault.REFUSED in greeted.faults.values():
            return _Trial({}, refusal=greeted.refusal)
        if not present:
            silence = {f"no Ready came within {READY_SECONDS} seconds": Fault.NOT_READY}
            return _Trial(greeted.faults or silence)

        game = _short_game(game_type, **({} if greeted.takes_advice else {"reply_timeout": REPLY_SECONDS}))
        seats = {slot: self._player.seat() for slot in range(streams)}
        occupants = [self._player.occupant if slot in seats else scripted(game_type) for slot in game.slots]
        out, access = self._out, self._access
        plan = MatchPlan(
            game=game, occupants=occupants, out=out, in_process=True, seats=seats, rated=True, access=access
        )
        results = await run_match(plan)
        attempts = [attempt for slot in seats for attempt in journal.attempts(out, slot)]
        shutil.rmtree(out)

        causes = {cause for slot in seats for cause in results["seats"][slot]["fallbacks"]}
        faults = {text: fault for seat in seats.values() for text, fault in seat.faults.items()}
        absence = {"it disconnected or stopped answering": None} if Cause.AWAY in causes else {}
        notes = [_latency(attempts)] if attempts else []
        if Cause.DISABLED in causes:
            model = ModelTable()[self._player.occupant.model_id]
            notes.append(f"the decisions that need a model were not tested. {model.how_to_give_key()}")
        return _Trial(faults or _first_failure(attempts) or absence, "; ".join(notes))

    async def _reconnect(self, game_type: type[Game[Any]]) -> None:
        """Cuts the connection during a decision, and reports whether the player then serves a new one normally."""
        game = _short_game(game_type)
        kind, slot = first_ask(game)
        first = await self._player.greet(game)
        assert isinstance(first, RemoteSeat)
        first.ask(Question(kind, game.view(slot), REPLY_SECONDS))
        await asyncio.sleep(0.01)
        await first.hang_up()
        second = await self._player.greet(game)
        problems: Problems = {}
        if not second.connected:
            problems = {
                "no Ready came on a new stream, after the first stream was disconnected": Fault.NOT_READY
            }
        elif not second.takes_advice:
            pending = await put_question(second, game, kind, slot, REPLY_SECONDS)
            try:
                if isinstance(reply := await asyncio.wait_for(pending, REPLY_SECONDS), Failure):
                    problems = {f"{reply.cause}: {reply.detail}": reply.cause}
            except TimeoutError:
                problems = {"timeout: no answer came on the new stream": Cause.TIMEOUT}
        await second.close(End(reason=End.REASON_COMPLETE))
        self._report("a reconnect", {**second.faults, **problems})

    def _report(self, title: str, problems: Problems, note: str = "") -> None:
        if problems:
            self._has_passed = False
            known = _REMEDIES_FOR_LINES if self._speaks_lines else _REMEDIES
            remedies = {text: known.get(kind, "") for text, kind in problems.items()}
            self._found(Finding(Status.FAILED, title, remedies=remedies))
        else:
            self._found(Finding(Status.OK, title, note))


def _first_failure(attempts: Sequence[Mapping[str, Any]]) -> Problems:
    failed = [attempt for attempt in attempts if "cause" in attempt]
    return {f"{attempt['cause']}: {attempt['detail']}": Cause(attempt["cause"]) for attempt in failed[:1]}


def _latency(attempts: Sequence[Mapping[str, Any]]) -> str:
    times = [1000 * attempt["seconds"] for attempt in attempts]
    return f"{len(times)} answers, median {median(times):.1f} ms, slowest {max(times):.1f} ms"
