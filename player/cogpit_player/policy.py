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
    """The base class of a bot. Subclass it, write `act`, and pass the class to `serve`.

    Cogpit makes a new instance for each seat of each match, so an instance can remember things during its match. If
    a method raises an exception, only that attempt at a decision fails, and the bot stays in the match.

    Attributes:
        games: The names of the games that the bot can play. The default, which is empty, means every game.
        label: The name that spectators see. The default is the name of the class.
        consults_model: Set this to True if the bot calls a model through the referee's gateway. Cogpit then calls
            `consult` for each decision that has turn text, and the gateway accepts the bot's calls meanwhile.
        wants_prompt: Set this to True if the bot has a model of its own. Cogpit then calls `consult` in the same
            way, but offers no gateway.
        takes_plans: Set this to True to take part in plan turns, in which a game's seats choose their jobs.
            `act` then needs the parameter `kind`, and must return an Order when `kind` is "plan".
        start: The Start message, which has the facts of the match, the rules text and the gateway's address. Cogpit
            sets it after `__init__`, and before the first decision.
    """

    games: Sequence[str] = ()
    label: str = ""
    consults_model: bool = False
    wants_prompt: bool = False
    takes_plans: bool = False
    start: Start

    @abstractmethod
    def act(self, view: Any) -> Message | Mapping[str, object]:
        """Makes one decision, and returns the game's action message or a dict of that message's fields.

        `view` is the game's View message, which has everything that this seat may know. If the game has several kinds
        of decision, add a parameter named `kind` to be told the name of this one.
        """

    def consult(self, view: Any, ask: Ask) -> Message | Mapping[str, object] | str:
        """Makes one decision with the help of a model. The default calls `act`.

        If `consults_model` or `wants_prompt` is set, Cogpit calls this instead of `act` for each decision that has
        turn text. `ask.prompt` is that text. After a rejected reply, `ask.hint` says what was wrong. Return an action
        as `act` does, or return the text of the model's reply for the referee to read.
        """
        action: Message = taking_kind(self.act)(view, ask.kind)
        return action


def serve(policy: Callable[[], Policy]) -> None:
    """Serves a bot over gRPC, until the referee tells it to exit.

    `policy` is a subclass of Policy (not an instance), or any function with no arguments that returns a new Policy.
    The server listens on the port in the variable PLAYER_PORT, or on 50051. When Cogpit loads the bot's file for a
    `python:` seat, this call does nothing, so the same file works for both `exec:` and `python:`.
    """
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
