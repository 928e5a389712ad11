"""A seat whose player is a function or a Policy class, run inside the referee."""

import functools
import traceback
from collections.abc import Callable
from pathlib import Path
from types import TracebackType
from typing import Any

from google.protobuf.message import Message

from cogpit.blocking import on_callers_thread
from cogpit.launch.logs import CappedLog
from cogpit.matches.python_code import PythonCode, PythonPlayer, is_policy, name_of
from cogpit_baselines.registry import taking_kind
from cogpit_player.players import failure, refuse
from cogpit_player.policy import Policy, PolicyPlayer
from cogpit_player.policy_thread import call_safely
from cogpit_proto.v1.seat_pb2 import Ask, Ready, Start
from cogpit_referee.seats.local import LocalSeat
from cogpit_referee.seats.seat import Occupant, Seat

_OUR_PACKAGES = ("cogpit", "cogpit.matches", "cogpit_player", "cogpit_baselines")


def python_seat(occupant: Occupant, code: PythonCode, log: Path) -> Seat:
    player = code.player
    new_policy = player if is_policy(player) else functools.partial(_FunctionPolicy, player)
    return LocalSeat(occupant, _TrustedPlayer(new_policy, code, log), clocked=False)


class _FunctionPolicy(Policy):
    def __init__(self, function: PythonPlayer) -> None:
        self.label = name_of(function)
        self._function: Callable[[Any, str], Message] = taking_kind(function)

    def act(self, view: Any, kind: str = "") -> Message:
        return self._function(view, kind)


class _TrustedPlayer(PolicyPlayer):
    """An exception fails that attempt, and its traceback goes to the seat's log."""

    def __init__(self, new_policy: Callable[[], Policy], code: PythonCode, log: Path) -> None:
        self._code = code
        super().__init__(functools.partial(self._with_its_imports, new_policy))
        self._log = CappedLog(log)

    async def join(self, start: Start) -> Ready:
        try:
            return await super().join(start)
        except Exception as error:
            self._keep(error)
            return refuse(failure(error).detail)

    async def answer(self, ask: Ask, view: Message) -> Message:
        try:
            return await super().answer(ask, view)
        except Exception as error:
            self._keep(error)
            return failure(error)

    async def run(self, call: Callable[[], object], ask: Ask) -> Any:
        call = functools.partial(self._with_its_imports, call)
        if ask.prompt:
            # It may call the gateway, which needs the event loop to be free.
            return await super().run(call, ask)
        return await on_callers_thread(functools.partial(call_safely, call))

    def _with_its_imports(self, call: Callable[[], Any]) -> Any:
        with self._code.imports():
            return call()

    def _keep(self, error: Exception) -> None:
        lines = traceback.format_exception(type(error), error, _own_frames(error))
        self._log.write("".join(lines).encode(errors="replace"))


def _own_frames(error: Exception) -> TracebackType | None:
    """The traceback from where it leaves Cogpit for the player's code."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__package__") in _OUR_PACKAGES:
        frames = frames.tb_next
    return frames
