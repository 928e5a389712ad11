"""The public way to write a player in Python."""

import asyncio
import contextlib
import queue
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

from google.protobuf.message import Message

from cogpit_baselines.registry import UnknownBaseline, baselines_of
from cogpit_player.players import Player, Response, model_text, ready, refuse
from cogpit_player.server import run_server
from cogpit_proto.v1.seat_pb2 import Ask, Ready, Start


class Policy(ABC):
    """A bot. One is made for each seat of each match. An exception costs it that attempt only."""

    # The games that it can play. Empty means all.
    games: Sequence[str] = ()
    # What spectators are told plays here. By default, the name of the class.
    label: str = ""
    # True to have `consult` called, and to be served by the referee's gateway meanwhile.
    consults_model: bool = False
    # The match, the rules and the model access. It is set before the first decision.
    start: Start

    @abstractmethod
    def act(self, view: Any) -> Message:
        """The game's action message, for its View message."""

    def consult(self, view: Any, ask: Ask) -> Message | str:
        """Called instead of `act` when the ask has prompt text. A model's reply may be returned as it is."""
        return self.act(view)


def serve(policy: Callable[[], Policy]) -> None:
    """Serves a Policy class over gRPC, on PLAYER_PORT or 50051, until told to exit."""
    if isinstance(policy, Policy):
        raise TypeError(f"serve takes the class, not an instance: write serve({type(policy).__name__})")
    run_server(lambda: _PolicyPlayer(policy))


class _Worker:
    """A thread for code that may block. Unlike an executor's, it cannot keep the process from exiting."""

    def __init__(self) -> None:
        self._calls: queue.SimpleQueue[tuple[Future[Any], Callable[[], object]] | None] = queue.SimpleQueue()
        threading.Thread(target=self._work, daemon=True).start()

    async def run(self, call: Callable[[], object]) -> Any:
        future: Future[Any] = Future()
        self._calls.put((future, call))
        return await asyncio.wrap_future(future)

    def stop(self) -> None:
        self._calls.put(None)

    def _work(self) -> None:
        for future, call in iter(self._calls.get, None):
            # An ask that was replaced while it waited here is skipped.
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call())
                except (SystemExit, StopIteration) as error:  # asyncio would not pass these on
                    future.set_exception(RuntimeError(repr(error)))
                except Exception as error:
                    future.set_exception(error)


class _PolicyPlayer(Player):
    def __init__(self, new_policy: Callable[[], Policy]) -> None:
        self._new_policy = new_policy
        # One for each kind of ask, so that a slow plan holds up no move.
        self._workers: dict[str, _Worker] = {}

    async def join(self, start: Start) -> Ready:
        self._policy: Policy = await asyncio.to_thread(self._new_policy)
        policy = self._policy
        if policy.games and start.game not in policy.games:
            return refuse(f"it plays {', '.join(policy.games)}, not {start.game}")
        with contextlib.suppress(UnknownBaseline):
            baselines_of(start.game)  # which imports the game's messages, in case the policy does not
        policy.start = start
        return ready(policy.label or type(policy).__name__, consults_model=policy.consults_model)

    def answer(self, ask: Ask, view: Message) -> Response:
        return self._decide(ask, view)

    async def leave(self) -> None:
        for worker in self._workers.values():
            worker.stop()

    async def _decide(self, ask: Ask, view: Message) -> Message:
        policy = self._policy
        if ask.kind not in self._workers:
            self._workers[ask.kind] = _Worker()
        decision = await self._workers[ask.kind].run(
            lambda: policy.consult(view, ask) if ask.prompt else policy.act(view)
        )
        if isinstance(decision, str) and ask.prompt:
            return model_text(decision)
        if not isinstance(decision, Message):
            raise TypeError(
                f"the policy returned {type(decision).__name__}, and not the game's action message"
            )
        return decision
