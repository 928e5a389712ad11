"""One decision of one seat: the deadline, validation, one retry, and the fallback."""

import asyncio
import json
from collections.abc import Callable
from typing import Any

from cogpit_proto.v1.seat_pb2 import ModelText
from cogpit_referee.clock import STALL_SECONDS, Allowance, SeatClock, is_hurried
from cogpit_referee.failures import DETAIL_CAP, Cause, Failure
from cogpit_referee.game import Action, AskKind, Game
from cogpit_referee.gateway.accounts import Account, OpenAsk
from cogpit_referee.log import log
from cogpit_referee.model_text import parts_of
from cogpit_referee.replay.records import Records
from cogpit_referee.replay.scorebook import Decision
from cogpit_referee.replies import Illegal, Unreadable, cut, first_object
from cogpit_referee.reply_fields import schema_of
from cogpit_referee.seats.faults import Fault
from cogpit_referee.seats.local import LocalSeat
from cogpit_referee.seats.seat import Question, Reply, Seat

JOURNAL_TEXT_CAP = 70_000

_AWAY = Failure(Cause.AWAY, "the seat is not connected, or has fallen silent")
_DISABLED = Failure(Cause.DISABLED, "there is no key for its model")
_NO_BUDGET = Failure(Cause.RATE_BUDGET, "the request budget is used up")
_ONLY_REASONING = Failure(Cause.PARSE, "the server returned only reasoning, and no answer")
_TRUNCATED = Failure(Cause.TRUNCATED, "the reply ran out of tokens; put the JSON first, and keep it short")
_STILL_OPEN = Failure(Cause.TIMEOUT, "its last request is still open")


class Decider:
    """Gets a decision out of one seat, whatever its player does."""

    def __init__(
        self,
        game: Game[Any],
        slot: int,
        seat: Seat,
        account: Account | None,
        records: Records,
        *,
        live: bool,
        allowance: Allowance,
        warn: Callable[[str], None],
    ) -> None:
        self.seat = seat
        self.skips = 0
        self._game = game
        self._slot = slot
        self._account = account
        self._records = records
        self._live = live
        self._allowance = allowance
        self._seconds_left = allowance.seconds
        if account:
            account.allowance = allowance
        self._warn = warn
        self._loop = asyncio.get_running_loop()
        self._reported: set[Cause] = set()

    async def decide(self, kind: AskKind) -> Decision:
        game, seat = self._game, self.seat
        view = game.view(self._slot)
        if isinstance(seat, LocalSeat) and seat.instant and not seat.away:
            # A baseline needs no clock, account or journal. If it fails, it is asked again in full, for the record.
            outcome = read_reply(game, kind, self._slot, seat.answer_now(kind, view))
            if not isinstance(outcome, Failure):
                return Decision(self._slot, outcome)
        consults = kind.prompted and seat.consults_model
        account = self._account if consults else None
        if consults and account is None:
            return self._fall_back(kind, _DISABLED)
        prompted = consults or (kind.prompted and seat.wants_prompt)
        question = Question(kind, view, self._seconds(kind), game.prompt_text(view) if prompted else "")
        if account and account.model.reply_schema and (fields := game.reply_fields(kind, self._slot)):
            question = question._replace(reply_schema=json.dumps(schema_of(fields)))
            account.has_had_a_schema = account.is_prompt
        failure = _AWAY
        for retry in range(1 if seat.supervised else attempts_at(kind)):
            if used_up := self._used_up(account):
                return self._fall_back(kind, used_up)
            # A wait for the request budget comes before the ask, and so is not on the seat's clock.
            if account and not seat.away and not await self._afford(account, kind):
                return self._skip(kind, _NO_BUDGET)
            if seat.away:
                seat.show(Question(kind, view, None))
                break
            if retry:
                self._log("seat_retry", failure)
                question = question._replace(hint=hint_after(failure))
            outcome = await self._attempt(question, account)
            if not isinstance(outcome, Failure):
                return Decision(self._slot, outcome)
            failure = outcome
            # The model service has done all the retrying that these allow.
            if failure.cause in (Cause.SPEND_LIMIT, Cause.PROVIDER) or (account and account.ask.blamed):
                break
        return self._fall_back(kind, failure)

    def _used_up(self, account: Account | None) -> Failure | None:
        """Set once it is past its allowance. Dollars matter only to an ask that comes with an account."""
        if self._seconds_left <= 0:
            failure = self._allowance.out_of_time()
        elif account and account.is_overspent:
            failure = self._allowance.out_of_money()
        else:
            return None
        self.seat.note_fault(Fault.OVER_ALLOWANCE, failure.detail)
        return failure

    async def _afford(self, account: Account, kind: AskKind) -> bool:
        """Takes the ask's first call from the request budget. Only advice on a live clock cannot wait for that."""
        if self._live and kind.advisory:
            return account.budget.take(account)
        await account.budget.wait(account)
        return True

    def sit_out(self, kind: AskKind) -> Decision:
        """For a seat whose last ask of this kind is still open."""
        return self._skip(kind, _STILL_OPEN)

    def _seconds(self, kind: AskKind) -> float | None:
        settings = self._game.settings
        if self.seat.person and kind.idle is not None and self._live:
            return 0
        if self.seat.person and kind.timeout not in settings.model_fields_set:
            return None
        return float(getattr(settings, kind.timeout))

    async def _attempt(self, question: Question, account: Account | None) -> Action | Failure:
        seat, began, turn = self.seat, self._loop.time(), self._game.turn
        clock = None
        if question.seconds and not seat.instant:
            allowed = min(question.seconds, self._seconds_left)
            hurried = is_hurried(self._game, question.kind)
            clock = SeatClock(allowed, ticks=seat.clocked, hurried=hurried, cut_by=question.seconds - allowed)
            question = question._replace(seconds=allowed) if clock.cut_by else question
        calls = account.open_ask(turn, clock) if account and clock else None
        try:
            if calls:
                reply = await self._ask_until_answered(question, calls)
            else:
                pending = seat.ask(question)
                if seat.is_starting and clock:
                    await seat.wait_for_start(pending, self._game.settings.connect_timeout)
                    clock.excused += self._loop.time() - began
                if pending.done():
                    reply = pending.result()
                else:
                    reply = await self._within(question, pending, clock, calls)
        finally:
            if calls:
                calls.close()
        # What the gateway saw outranks whatever the player sent: a bot that papers over an outage with
        # a move of its own would otherwise be scored as if it had had its model.
        outcome = (calls and calls.failure) or read_reply(self._game, question.kind, self._slot, reply)
        if calls and _had_only_reasoning(calls, outcome):
            outcome = _ONLY_REASONING
        if calls and calls.excess and not calls.failure and isinstance(outcome, Failure):
            seat.note_fault(Fault.TOO_MANY_CALLS, calls.excess)
            outcome = Failure(outcome.cause, f"it {calls.excess}")
        seconds = self._loop.time() - began - (clock.excused if clock else 0)
        self._seconds_left -= seconds
        if clock and clock.cut_by and clock.expired:
            self._seconds_left = 0  # a timer may fire a little early, and would leave it a sliver
        if self._seconds_left <= 0:  # a player with no clock could not be stopped, but its answer is too late
            outcome = self._used_up(None) or outcome
        model_seconds = calls.model_seconds if calls else 0
        details = self._details(question, calls, reply, outcome)
        entry = {
            "turn": turn,
            "kind": question.kind.name,
            "seconds": round(seconds + model_seconds, 4),
            **details,
        }
        self._records.journal(self._slot, entry, flush=bool(details))
        return outcome

    def _details(
        self, question: Question, calls: OpenAsk | None, reply: Reply, outcome: Action | Failure
    ) -> dict[str, object]:
        """What the journal says of an attempt besides its time. A typed action that was accepted has nothing."""
        entry: dict[str, object] = {}
        if question.hint:
            entry["hint"] = question.hint
        if calls and self._account:
            entry |= {
                "prompt": question.prompt,
                "calls": calls.journal,
                "usage": self._account.usage_in(calls),
            }
        if isinstance(reply, ModelText):
            entry["reply"] = reply.text[:JOURNAL_TEXT_CAP]
        if calls and (thought := _thought_behind(reply, calls)):
            entry["thought"] = thought[:JOURNAL_TEXT_CAP]
        if isinstance(outcome, Failure):
            entry |= {"cause": outcome.cause, "detail": cut(outcome.detail, DETAIL_CAP)}
        return entry

    async def _ask_until_answered(self, question: Question, calls: OpenAsk) -> Reply:
        """A player that gives up because its call was held is asked again, with the time that it has left.

        That ends, since an ask allows only a few calls, and a repeat of one is answered at once.
        """
        clock = calls.clock
        while True:
            excused = clock.excused
            pending = self.seat.ask(question._replace(seconds=max(0.001, clock.left)))
            reply = await self._within(question, pending, clock, calls)
            timed_out = isinstance(reply, Failure) and reply.cause is Cause.TIMEOUT
            gave_up = clock.held or calls.unheard or timed_out
            while clock.held and calls.in_flight:
                await calls.in_flight
            if not gave_up or clock.excused - excused < STALL_SECONDS or clock.expired or self.seat.away:
                return reply
            calls.askings += 1

    async def _within(
        self,
        question: Question,
        pending: asyncio.Future[Reply],
        clock: SeatClock | None,
        calls: OpenAsk | None,
    ) -> Reply:
        if clock is None:
            return await pending

        def expire() -> None:
            if pending.done():
                return
            if calls and (calls.in_flight or calls.failure):
                self.seat.silences = 0  # it is alive, and waiting for its model
            elif not question.kind.advisory:
                self.seat.silences += 1
            pending.set_result(Failure(Cause.TIMEOUT, f"no answer came within {question.seconds:g} seconds"))

        clock.run(expire)
        try:
            return await pending
        finally:
            clock.pause()

    def _fall_back(self, kind: AskKind, failure: Failure) -> Decision:
        self._report(failure)
        return Decision(self._slot, self._game.fallback(kind, self._slot, failure.cause), failure.cause)

    def _skip(self, kind: AskKind, failure: Failure) -> Decision:
        self.skips += 1
        self._report(failure)
        return Decision(self._slot, None, failure.cause)

    def _report(self, failure: Failure) -> None:
        """The user is told of the first of each cause. The log and the replay have them all."""
        self._log("fallback", failure)
        if failure.cause not in self._reported and not self.seat.supervised:
            self._reported.add(failure.cause)
            when = self._game.named_turn(self._game.turn)
            who = self.seat.occupant.in_slot(self._slot)
            self._warn(f"{who} fell back in {when}: {failure.cause}: {cut(failure.detail, DETAIL_CAP)}")

    def _log(self, event: str, failure: Failure) -> None:
        model = self._account.model.id if self._account and self.seat.consults_model else None
        where = {"match": self._records.match, "seat": self._slot, "turn": self._game.turn}
        log(event, **where, model=model, cause=str(failure.cause))


def attempts_at(kind: AskKind) -> int:
    """How many failures it takes to fall back."""
    return 2 if kind.retried else 1


def hint_after(failure: Failure) -> str:
    return cut(failure.detail, DETAIL_CAP)


def read_reply(game: Game[Any], kind: AskKind, slot: int, reply: Reply) -> Action | Failure:
    if isinstance(reply, Failure):
        return reply
    is_cut_off = isinstance(reply, ModelText) and reply.truncated
    # An object in prose that is cut off may be a draft, which the model would have gone on to change.
    if isinstance(reply, ModelText) and is_cut_off and not parts_of(reply.text).opens_with_reply:
        return _TRUNCATED
    try:
        return game.accept(kind, slot, first_object(reply.text) if isinstance(reply, ModelText) else reply)
    except Illegal as error:
        return Failure(Cause.ILLEGAL, str(error))
    except Unreadable as error:
        return _TRUNCATED if is_cut_off else Failure(Cause.PARSE, str(error))


def _had_only_reasoning(calls: OpenAsk, outcome: Action | Failure) -> bool:
    is_unread = isinstance(outcome, Failure) and outcome.cause is Cause.PARSE
    return is_unread and any(each.is_only_reasoning for each in calls.outcomes[-1:])


def _thought_behind(reply: Reply, calls: OpenAsk) -> str:
    """What the model thought in blocks of its own, and between tags in the reply's text."""
    tagged = parts_of(reply.text).thought if isinstance(reply, ModelText) else ""
    return "\n".join(filter(None, [*calls.thoughts(), tagged]))
