"""Gives a program the views of its stored matches, and its model's stored answers, to see what it does now."""

import contextlib
import itertools
import math
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cogpit.listener import NOBODY
from cogpit.players.connection import Access, Connection, connect, serving
from cogpit.players.journal import steps_made, stored_answers
from cogpit_proto.v1.seat_pb2 import End
from cogpit_referee.clock import Allowance, is_hurried
from cogpit_referee.failures import Cause, Failure
from cogpit_referee.game import AskKind, Game
from cogpit_referee.gateway.gateway import Gateway
from cogpit_referee.match.deciding import Decider
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import Call, Delivery, Model
from cogpit_referee.replay import verifying
from cogpit_referee.replay.reading import Replay, read_replay
from cogpit_referee.replay.records import Records
from cogpit_referee.replay.scorebook import Decision
from cogpit_referee.replay.steps import walk
from cogpit_referee.seats.faults import Fault
from cogpit_referee.seats.seat import Occupant, Seat

# What a player did at one decision, by field. It is empty if it says nothing about the player, as a late move does.
Choice = dict[str, object]
# The field of a choice that has the cause of its fallback, or "".
FALLBACK = "fallback"
# The only field of a choice for which the player sent its model a request that has no stored answer.
NEW_REQUEST = "new request"


class StoredSeat(NamedTuple):
    match: Path
    slot: int


class Asked(NamedTuple):
    """What a player did at each decision of a stored seat, and what it did when it was asked again."""

    stored: list[Choice]
    fresh: list[Choice]
    # Whether the match's record lacks some of the answers that the player's model gave.
    lacks_answers: bool = False

    def differences(self) -> list[tuple[Choice, Choice]]:
        return differences(self.stored, self.fresh)

    @property
    def has_recovered(self) -> bool:
        """Returns whether the first difference is where the player had crashed or hung, which may have been chance."""
        return any(stored[FALLBACK] in (Cause.AWAY, Cause.TIMEOUT) for stored, _ in self.differences()[:1])


def differences(first: Sequence[Choice], second: Sequence[Choice]) -> list[tuple[Choice, Choice]]:
    return [(one, other) for one, other in zip(first, second, strict=False) if one and other and one != other]


class Difference(NamedTuple):
    seat: StoredSeat
    # How many of the seat's decisions it takes to reach the difference.
    decisions: int


class Checked(NamedTuple):
    """The outcome of asking a player again on some of its seats."""

    # How many seats it was asked on.
    seats: int
    # Where the asking ended, because the player surely played otherwise there.
    differing: list[Difference]
    # Where it had crashed or hung, and did not do so again.
    recovered: list[Difference]
    lacks_answers: bool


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
    """Shows a player the views of its stored seats again."""

    occupant: Occupant
    access: Access
    dollars_per_match: float
    # Whether one process played many of those seats, so that the player may have learnt from one to the next.
    was_reused: bool
    # The player's output goes here, and its trace beside it.
    log: Path

    async def check(self, seats: Sequence[StoredSeat], seconds: float) -> Checked:
        """Asks on each seat in turn, until the player plays otherwise or `seconds` have passed.

        One process takes many seats, which is far quicker. A player may remember earlier seats, so a difference counts
        only if a new process shows it too.
        """
        deadline, shares_a_process = time.monotonic() + seconds, True
        count, recovered, lacks_answers = 0, list[Difference](), False
        async with contextlib.aclosing(_Process(self)) as process:
            for seat in seats:
                asked = await process.ask(seat, is_new=not shares_a_process, until_it_differs=True)
                if asked.differences() and _verifies(seat):
                    asked = await process.ask(seat, is_new=True, until_it_differs=True)
                    shares_a_process = self.was_reused
                    if asked.has_recovered:
                        recovered.append(Difference(seat, len(asked.fresh)))
                    elif asked.differences():
                        return Checked(
                            count + 1, [Difference(seat, len(asked.fresh))], recovered, lacks_answers
                        )
                count, lacks_answers = count + 1, lacks_answers or asked.lacks_answers
                if time.monotonic() > deadline:
                    break
        return Checked(count, [], recovered, lacks_answers)

    async def sample(
        self, seats: Sequence[StoredSeat], times: int, most_decisions: int | None = None
    ) -> dict[StoredSeat, list[Asked]]:
        """Asks on all the seats, so many times over, in processes as its matches had. Returns the askings by seat."""
        found: dict[StoredSeat, list[Asked]] = {seat: [] for seat in seats if _verifies(seat)}
        async with contextlib.aclosing(_Process(self)) as process:
            for _, (place, seat) in itertools.product(range(times), enumerate(found)):
                is_new = place == 0 or not self.was_reused
                found[seat].append(await process.ask(seat, is_new=is_new, most_decisions=most_decisions))
        return found


class _Process:
    """The player's process, which is started when a seat needs it."""

    def __init__(self, asker: Asker) -> None:
        self._asker = asker
        self._running = contextlib.AsyncExitStack()
        self._player: Connection | None = None

    async def aclose(self) -> None:
        self._player = None
        await self._running.aclose()

    async def ask(
        self,
        seat: StoredSeat,
        *,
        is_new: bool,
        until_it_differs: bool = False,
        most_decisions: int | None = None,
    ) -> Asked:
        """Asks the player that seat's decisions, in a new process if `is_new`. A damaged match has none."""
        try:
            replay = read_replay(seat.match)
            game = verifying.new_game(replay, replay.header["settings"])
        except Mistake:
            return Asked([], [])
        faults = replay.results["seats"][seat.slot].get("fault_kinds", ()) if replay.results else ()
        asked, model = Asked([], []), _StoredModel(seat)
        async with self._seated(game, seat.slot, model, replay.scores[seat.slot], is_new=is_new) as decider:
            # A replay with an altered digit can hold an action that the game does not take.
            with contextlib.suppress(LookupError, TypeError, ValueError):
                decisions = _decisions_asked(replay, game, seat.slot, decider.seat)
                for kind, stored, is_asked in itertools.islice(decisions, most_decisions):
                    if stored.cause is Cause.TIMEOUT and Fault.OVER_ALLOWANCE in faults:
                        break
                    fresh = _choice_of(
                        game, kind, await decider.decide(kind) if is_asked else Decision(seat.slot, None)
                    )
                    if model.unanswered and not model.is_whole:
                        return asked._replace(lacks_answers=True)
                    asked.stored.append(_choice_of(game, kind, stored))
                    asked.fresh.append({NEW_REQUEST: model.unanswered} if model.unanswered else fresh)
                    if model.unanswered or (until_it_differs and differences(asked.stored[-1:], [fresh])):
                        break
        return asked

    @contextlib.asynccontextmanager
    async def _seated(
        self, game: Game[Any], slot: int, model: _StoredModel, score: float, *, is_new: bool
    ) -> AsyncIterator[Decider]:
        occupant, access, dollars, _, log = self._asker
        launched = self._player and self._player.launched
        if is_new or not self._player or (launched and not launched.can_play_on):
            await self.aclose()
            connecting = connect(occupant, log, NOBODY, access.withheld)
            self._player = await self._running.enter_async_context(connecting)
        gateway = Gateway(model, access.offered, match="", calls_per_ask=game.settings.calls_per_ask)
        async with contextlib.AsyncExitStack() as stack:
            stack.callback(log.unlink, missing_ok=True)
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=log.parent)))
            records = stack.enter_context(Records(folder))
            if occupant.model_id in access.offered:
                await stack.enter_async_context(serving(gateway, [self._player.seat()]))
            seat = await self._player.greet(game, gateway, slot)
            stack.push_async_callback(seat.close, End(reason=End.REASON_COMPLETE, score=score))
            # How far a seat's seconds go depends on the machine, so they are not limited here.
            account, allowance = gateway.account_of(slot), Allowance(math.inf, dollars)
            yield Decider(
                game, slot, seat, account, records, live=False, allowance=allowance, warn=NOBODY.warn
            )


def _decisions_asked(
    replay: Replay, game: Game[Any], slot: int, seat: Seat
) -> Iterator[tuple[AskKind, Decision, bool]]:
    """Yields each stored decision of that slot, with whether the player would be asked for it now.

    A plan that it would now be asked for, but was not then, comes as a stored decision with no action.
    """
    for step in walk(game, steps_made(replay, game, len(replay.turns))):
        stored = step.decision_of(slot)
        is_asked = slot in game.due(step.kind) and (seat.takes_advice or not step.kind.advisory)
        if stored or is_asked:
            yield step.kind, stored or Decision(slot, None), is_asked


def _verifies(seat: StoredSeat) -> bool:
    try:
        verifying.verify_replay(read_replay(seat.match))
    except (Mistake, verifying.Differs):
        return False
    return True


def _choice_of(game: Game[Any], kind: AskKind, decision: Decision) -> Choice:
    if decision.cause is Cause.TIMEOUT and is_hurried(game, kind):
        return {}
    fields = _flattened(kind.name, verifying.as_recorded(kind, decision.action or {}))
    return {FALLBACK: str(decision.cause or ""), **dict(fields)}


def _flattened(name: str, value: object) -> Iterator[tuple[str, object]]:
    """Yields each number or text within the value, under a name such as "memo.split.2"."""
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flattened(f"{name}.{key}", part)
    else:
        yield name, value
