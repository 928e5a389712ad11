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

# A program that tosses one coin in a match departs in the same way so many more times once in a thousand.
REPEATS = 10
# These may come of a busy machine, and so show nothing.
_BY_CHANCE = (Cause.TIMEOUT, Cause.AWAY)


class StoredSeat(NamedTuple):
    match: Path
    slot: int


class Departure(NamedTuple):
    """The first decision of a seat that is not what is on record."""

    seat: StoredSeat
    turn: int
    # What it did this time, as text.
    instead: str
    # False if that could be chance, or if the record does not hold all that it would take.
    is_certain: bool


class _StoredModel:
    """Stands for the model service. It has only the answers that one seat got, and costs nothing."""

    def __init__(self, seat: StoredSeat) -> None:
        self._answers = dict(stored_answers(*seat))
        # The key of the last call that had no answer.
        self.unanswered = ""

    @property
    def is_whole(self) -> bool:
        return all(self._answers.values())

    async def check(self, model: Model, users: str) -> None:
        """There is nothing to check."""

    async def deliver(self, call: Call, on_send: Callable[[], None]) -> Delivery:
        if delivery := self._answers.get(call.key):
            return delivery
        self.unanswered = call.key
        return Delivery(None, 0, Failure(Cause.PROVIDER, "no such request is on record"))


class Asker(NamedTuple):
    """For one player, on the terms of its league."""

    occupant: Occupant
    access: Access
    allowance: Allowance
    # Whether it is on a short clock, and so must have the machine to itself.
    is_hurried: bool

    async def departure_in(self, seats: Sequence[StoredSeat], listener: Listener) -> Departure | None:
        """A certain one if there is any. None if it does all that it did."""
        waiting, found, done = iter(seats), list[Departure](), 0

        async def keep_asking(waiting: Iterator[StoredSeat]) -> None:
            nonlocal done
            for seat in waiting:
                if any(each.is_certain for each in found):
                    return
                found.extend(filter(None, [await self._ask(seat)]))
                done += 1
                listener.progress(
                    Progress(done, len(seats), f"stored seats of {self.occupant.name} asked again")
                )

        width = 1 if self.is_hurried or kind_of(self.occupant).trusted else cores()
        await asyncio.gather(*(keep_asking(waiting) for _ in range(width)))
        return max(found, key=lambda each: each.is_certain, default=None)

    async def is_at_random(self, departure: Departure) -> bool:
        for _ in range(REPEATS):
            if await self._ask(departure.seat) != departure:
                return True
        return False

    async def _ask(self, stored: StoredSeat) -> Departure | None:
        try:
            replay = read_replay(stored.match)
            game = verifying.new_game(replay, replay.header["settings"])
            verifying.verify_replay(replay)
        except (Mistake, verifying.Differs):
            return Departure(stored, 0, "", is_certain=False)
        model, slot = _StoredModel(stored), stored.slot
        gateway = Gateway(model, self.access.offered, match="", calls_per_ask=game.settings.calls_per_ask)
        async with contextlib.AsyncExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            records = stack.enter_context(Records(folder))
            log = log_path(folder, slot)
            player = await stack.enter_async_context(
                connect(self.occupant, log, NOBODY, self.access.withheld)
            )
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
                if _in_words(kind, now) != _in_words(kind, before):
                    is_chance = now.cause in _BY_CHANCE or before.cause in _BY_CHANCE
                    is_certain = not is_chance and (model.is_whole or not model.unanswered)
                    return Departure(stored, game.turn, _in_words(kind, now) + model.unanswered, is_certain)
        return None


def _in_words(kind: AskKind, decision: Decision) -> str:
    return ascii(
        [decision.action and sorted(verifying.as_recorded(kind, decision.action).items()), decision.cause]
    )
