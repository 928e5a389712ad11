"""Gives a program the views of its stored matches, and its model's stored answers, to see if it plays the same."""

import asyncio
import contextlib
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from cogpit.limits import cores
from cogpit.listener import NOBODY, Listener, Progress
from cogpit.players.connection import Access, connect, serving
from cogpit.players.journal import decisions_of, stored_answers
from cogpit.players.kinds import kind_of
from cogpit_proto.v1.seat_pb2 import End
from cogpit_referee.clock import Allowance
from cogpit_referee.failures import Cause, Failure
from cogpit_referee.game import AskKind
from cogpit_referee.gateway.gateway import Gateway
from cogpit_referee.match.deciding import Decider
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import Call, Delivery, Model
from cogpit_referee.replay import verifying
from cogpit_referee.replay.reading import read_replay
from cogpit_referee.replay.records import Records, log_path
from cogpit_referee.replay.scorebook import Decision
from cogpit_referee.seats.seat import Occupant

# How often a differing seat is asked again. One coin toss would repeat this many times once in a thousand.
REPEATS = 10
# A busy machine can cause these failures, so they do not show that a player has changed.
_BY_CHANCE = (Cause.TIMEOUT, Cause.AWAY)


class StoredSeat(NamedTuple):
    match: Path
    slot: int


class Difference(NamedTuple):
    """The first decision at which a player, asked again, does not do what it did in a stored match."""

    seat: StoredSeat
    turn: int
    # What the player did this time, as text.
    instead: str
    # False if the difference could be chance, or if the stored match lacks something that the check needs.
    is_certain: bool


class _StoredModel:
    """A stand-in for the model service, which gives back only the answers that one stored seat got, at no cost."""

    def __init__(self, seat: StoredSeat) -> None:
        self._answers = dict(stored_answers(*seat))
        # The key of the last call that had no answer.
        self.unanswered = ""

    @property
    def is_whole(self) -> bool:
        return all(self._answers.values())

    async def check(self, model: Model, users: str) -> None:
        """Does nothing, since no real model is called."""

    async def deliver(self, call: Call, on_send: Callable[[], None]) -> Delivery:
        if delivery := self._answers.get(call.key):
            return delivery
        self.unanswered = call.key
        return Delivery(None, 0, Failure(Cause.PROVIDER, "no such request is on record"))


class Asker(NamedTuple):
    """Shows a player the views of its stored matches again, to find out whether it still decides the same."""

    occupant: Occupant
    access: Access
    allowance: Allowance
    # Whether the player has short timeouts, and so must have the machine to itself.
    is_hurried: bool

    async def first_difference(self, seats: Sequence[StoredSeat], listener: Listener) -> Difference | None:
        """Asks the player its decisions in those seats again. Returns one that differs, surely if possible, or None."""
        waiting, found, done = iter(seats), list[Difference](), 0
        unit = f"stored seats of {self.occupant.name} asked again"

        async def keep_asking(waiting: Iterator[StoredSeat]) -> None:
            nonlocal done
            for seat in waiting:
                if any(departure.is_certain for departure in found):
                    return
                found.extend(filter(None, [await self._ask(seat)]))
                done += 1
                listener.progress(Progress(done, len(seats), unit))

        width = 1 if self.is_hurried or kind_of(self.occupant).trusted else cores()
        await asyncio.gather(*(keep_asking(waiting) for _ in range(width)))
        return max(found, key=lambda departure: departure.is_certain, default=None)

    async def is_at_random(self, departure: Difference) -> bool:
        for _ in range(REPEATS):
            if await self._ask(departure.seat) != departure:
                return True
        return False

    async def _ask(self, stored: StoredSeat) -> Difference | None:
        try:
            replay = read_replay(stored.match)
            game = verifying.new_game(replay, replay.header["settings"])
            verifying.verify_replay(replay)
        except (Mistake, verifying.Differs):
            return Difference(stored, 0, "", is_certain=False)
        model, slot = _StoredModel(stored), stored.slot
        gateway = Gateway(model, self.access.offered, match="", calls_per_ask=game.settings.calls_per_ask)
        async with contextlib.AsyncExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            records = stack.enter_context(Records(folder))
            connecting = connect(self.occupant, log_path(folder, slot), NOBODY, self.access.withheld)
            player = await stack.enter_async_context(connecting)
            if self.occupant.model_id in self.access.offered:
                await stack.enter_async_context(serving(gateway, [player.seat()]))
            seat = await player.greet(game, gateway, slot)
            stack.push_async_callback(seat.close, End(reason=End.REASON_COMPLETE, score=replay.scores[slot]))
            account = gateway.account_of(slot)
            decider = Decider(
                game, slot, seat, account, records, live=False, allowance=self.allowance, warn=NOBODY.warn
            )
            for kind, before in decisions_of(replay, game, slot):
                now = await decider.decide(kind)
                if _as_text(kind, now) != _as_text(kind, before):
                    is_chance = now.cause in _BY_CHANCE or before.cause in _BY_CHANCE
                    is_certain = not is_chance and (model.is_whole or not model.unanswered)
                    return Difference(stored, game.turn, _as_text(kind, now) + model.unanswered, is_certain)
        return None


def _as_text(kind: AskKind, decision: Decision) -> str:
    action = decision.action and sorted(verifying.as_recorded(kind, decision.action).items())
    return ascii([action, decision.cause])
