"""The public way to write a player in Python."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from operator import methodcaller
from typing import Any

from google.protobuf.message import Message

from cogpit_baselines.registry import taking_kind
from cogpit_player.players import Player, import_messages_of, model_text, ready, refuse
from cogpit_player.policy_thread import PolicyThread
from cogpit_player.server import run_server
from cogpit_proto.v1.seat_pb2 import Ask, Ready, Start

# True while the referee loads a bot's file to seat it directly. The file's own `serve` must then do nothing.
being_loaded = ContextVar("being_loaded", default=False)


class Policy(ABC):
    """A bot. One is made for each seat of each match. An exception costs it that attempt only."""

    # The games that it can play. Empty means all.
    games: Sequence[str] = ()
    # What spectators are told plays here. By default, the name of the class.
    label: str = ""
    # True to have `consult` called, and to be served by the referee's gateway meanwhile.
    consults_model: bool = False
    # True to have `consult` called with no gateway, for a policy that brings its own model.
    wants_prompt: bool = False
    # True to be sent a game's plan asks too. `act` then needs the parameter `kind`, and answers "plan"
    # with an Order.
    takes_plans: bool = False
    # The match, the rules and the model access. It is set before the first decision.
    start: Start

    @abstractmethod
    def act(self, view: Any) -> Message | Mapping[str, object]:
        """The game's action message, or a dict of its fields, for its View message.

        Give it a further parameter, `kind`, to learn which kind of ask it is answering.
        """

    def consult(self, view: Any, ask: Ask) -> Message | Mapping[str, object] | str:
        """Called instead of `act` when the ask has prompt text. A model's reply may be returned as it is."""
        action: Message = taking_kind(self.act)(view, ask.kind)
        return action


def serve(policy: Callable[[], Policy]) -> None:
    """Serves a Policy class over gRPC, on PLAYER_PORT or 50051, until told to exit."""
    if isinstance(policy, Policy):
        raise TypeError(f"serve takes the class, not an instance: write serve({type(policy).__name__})")
    if not being_loaded.get():
        run_server(lambda: PolicyPlayer(policy))


class PolicyPlayer(Player):
    """Puts a Policy behind the protocol."""

    def __init__(self, new_policy: Callable[[], Policy]) -> None:
        self._new_policy = new_policy
        # One for each kind of ask, so that a slow plan holds up no move.
        self._threads: dict[str, PolicyThread] = {}

    async def join(self, start: Start) -> Ready:
        self._policy: Policy = await self.run(self._new_policy, Ask())
        policy = self._policy
        if policy.games and start.game not in policy.games:
            return refuse(f"it plays {', '.join(policy.games)}, not {start.game}")
        import_messages_of(start.game)
        policy.start = start
        self._act = taking_kind(policy.act)
        label = policy.label or type(policy).__name__
        return ready(
            label,
            consults_model=policy.consults_model,
            wants_prompt=policy.wants_prompt,
            takes_plans=policy.takes_plans,
        )

    async def answer(self, ask: Ask, view: Message) -> Message:
        return self._as_message(ask, await self.run(lambda: self._decide(ask, view), ask))

    async def leave(self) -> None:
        for thread in self._threads.values():
            thread.stop()

    async def run(self, call: Callable[[], object], ask: Ask) -> Any:
        """Runs some of the policy's code, for that ask."""
        if ask.kind not in self._threads:
            self._threads[ask.kind] = PolicyThread()
        return await self._threads[ask.kind].run(call)

    def _decide(self, ask: Ask, view: Message) -> object:
        return self._policy.consult(view, ask) if ask.prompt else self._act(view, ask.kind)

    @staticmethod
    def _as_message(ask: Ask, decision: object) -> Message:
        if isinstance(decision, Message):
            return decision
        if isinstance(decision, str) and ask.prompt:
            return model_text(decision)
        if isinstance(decision, Mapping):
            # The referee reads it as it would a model's reply. NumPy's numbers and arrays have `tolist`.
            return model_text(json.dumps(dict(decision), default=methodcaller("tolist"), ensure_ascii=False))
        raise TypeError(
            f"the policy returned {type(decision).__name__}, and not the game's action message or a dict of its fields"
        )
