"""Sees a call through the provider's failures, and decides who is to blame for one that keeps failing."""

import asyncio
from collections.abc import Callable

from cogpit_referee.errors import Stopped
from cogpit_referee.failures import Cause, Failure
from cogpit_referee.log import log
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models.api.outcome import Outcome, Trouble
from cogpit_referee.models.prices import Tokens
from cogpit_referee.models.service.calls import Call, Delivery
from cogpit_referee.models.service.channel import Channel, Try
from cogpit_referee.models.service.cut_prompts import require_whole_prompt
from cogpit_referee.models.service.ledger import Ledger

# A rated run stops after so long with no answer from a model.
PATIENCE_SECONDS = 300
# A request is late if it runs out of time so often in a row, each time beside a test call that passes.
STRIKES = 3
# A player that has had answers gets more, so that no chance run of calls that hang is blamed on it.
STRIKES_ONCE_ANSWERED = 6
# A bot's request is at fault if it is refused for so long, while test calls of ordinary size pass.
TRIAL_SECONDS = 90
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 8


class Retries:
    """The tries of one call. A rated call waits for as long as it must, and any other as long as its clock allows."""

    def __init__(self, call: Call, channel: Channel, ledger: Ledger, *, rated: bool) -> None:
        self._ledger = ledger
        self._call = call
        self._channel = channel
        self._throttle = channel.throttle
        self._rated = rated
        self._now = asyncio.get_running_loop().time
        self._failures: list[Try] = []
        self._first_failed_at = 0.0
        self._strikes = 0
        # By the kind of refusal, when it met each one since its trial for that began.
        self._trials: dict[Trouble | None, list[float]] = {}

    async def see_through(self, on_send: Callable[[], None]) -> Delivery:
        """It raises a Mistake for what waiting cannot mend, and Stopped if a rated run has waited long enough."""
        if self._throttle.is_written_off and self._throttle.is_paused:
            return Delivery(
                None, 0, Failure(Cause.PROVIDER, f"the model service {self._throttle.failure.report}")
            )
        try:
            while True:
                last = await self._send(on_send)
                if await self._is_answer(last.outcome):
                    return self._delivery(last)
                if not self._failures:
                    self._first_failed_at = self._now()
                    self._channel.retrying += 1
                self._failures.append(last)
                if verdict := await (self._judge_rated(last) if self._rated else self._judge_unrated(last)):
                    return verdict
                await self._pause(last.outcome)
        finally:
            if self._failures:
                self._channel.retrying -= 1

    async def _send(self, on_send: Callable[[], None]) -> Try:
        call, throttle = self._call, self._throttle
        async with throttle.permit(len(self._failures), call.match if self._rated else "") as permit:
            last = await self._channel.send(call.request, call.seconds, on_send, self._ledger)
            if not last.outcome.trouble:
                throttle.answered(permit, last.seconds, call.seconds, last.outcome.working_seconds)
            elif last.outcome.trouble.passes:
                # A bot may have built its request to be refused. That sets no limit until one is known to be real.
                is_doubted = not call.by_cogpit and not self._channel.recovered_at
                throttle.failed(permit._replace(number=None) if is_doubted else permit, last.outcome)
        return last

    async def _is_answer(self, outcome: Outcome) -> bool:
        """A rejection is an answer if the service works, since it then says that this request is wrong."""
        call, channel = self._call, self._channel
        if not outcome.trouble:
            channel.answered_users.add(call.user)
            refusals = {each.outcome.trouble for each in self._failures if not each.timed_out}
            channel.recovered_at |= dict.fromkeys(refusals, self._now())
            await require_whole_prompt(call, outcome, channel)
            if not outcome.trouble:
                return True
        if outcome.trouble.passes:
            return False
        # A test call may be cheap enough to pass these, and the seat would then be blamed.
        is_believed = outcome.trouble in (Trouble.NO_CREDIT, Trouble.QUOTA)
        if is_believed or (call.by_cogpit and outcome.trouble in (Trouble.SMALL_CONTEXT, Trouble.LONG_WAIT)):
            raise Mistake(channel.diagnosis(outcome))
        # The rest must be borne out by a test call, which raises. Otherwise one odd request could stop the run.
        is_rejection = outcome.trouble in (Trouble.REJECTED, Trouble.SMALL_CONTEXT)
        works = not await channel.trouble_now(call, ordinary_size=not is_rejection and not call.by_cogpit)
        outcome.trouble = Trouble.REJECTED if is_rejection and works else Trouble.OUTAGE
        return outcome.trouble is Trouble.REJECTED

    async def _judge_unrated(self, last: Try) -> Delivery | None:
        """Gives up once the service has failed for the whole of the call's clock."""
        throttle = self._throttle
        if last.timed_out:
            return self._delivery(last, Cause.TIMEOUT)
        if throttle.seconds_failing >= self._call.seconds:
            throttle.write_off()
        if throttle.is_written_off or self._now() - self._first_failed_at >= self._call.seconds:
            return self._delivery(last, Cause.PROVIDER)
        return None

    async def _judge_rated(self, last: Try) -> Delivery | None:
        """Blames the request only where test calls show that the service works."""
        call, channel = self._call, self._channel
        works = False
        if last.timed_out:
            works = not await channel.trouble_now(call, ordinary_size=False)
            if works:
                self._throttle.works(self._now())
            self._strikes = self._strikes + last.was_late if works else 0
            if self._strikes >= (STRIKES_ONCE_ANSWERED if call.user in channel.answered_users else STRIKES):
                return self._delivery(last, Cause.TIMEOUT, blamed=True)
        elif not call.by_cogpit:
            of_the_test = await channel.trouble_now(call, ordinary_size=True)
            works = not of_the_test
            if self._has_failed_its_trial(last.outcome.trouble, of_the_test):
                if last.outcome.trouble is Trouble.RATE_LIMIT:
                    self._throttle.rate_limit.forget()  # it was never the service's limit that refused
                return self._delivery(last, Cause.ERROR, blamed=True)
        if not works and self._throttle.seconds_failing > PATIENCE_SECONDS:
            raise Stopped(self._why_stopped(last.outcome))
        return None

    def _has_failed_its_trial(self, trouble: Trouble | None, of_the_test: Trouble | None) -> bool:
        """A trial begins anew when a test call is refused alike, or a call that was so refused gets through after all.

        Each kind of refusal has its own, so that a real rate limit does not shield a request that always fails.
        """
        refusals = self._trials.setdefault(trouble, [])
        if of_the_test is trouble or (refusals and refusals[0] < self._channel.recovered_at.get(trouble, 0)):
            refusals.clear()
        if of_the_test:
            return False
        refusals.append(self._now())
        return len(refusals) >= STRIKES_ONCE_ANSWERED and self._now() - refusals[0] >= TRIAL_SECONDS

    async def _pause(self, outcome: Outcome) -> None:
        doublings = min(10, len(self._failures) - 1)
        seconds = max(outcome.retry_after, min(LONGEST_PAUSE, FIRST_PAUSE * 2**doublings))
        log("call_retry", **self._call.log_fields, cause=outcome.cause, seconds=seconds)
        await asyncio.sleep(seconds)

    def _delivery(self, last: Try, cause: Cause | None = None, *, blamed: bool = False) -> Delivery:
        detail = f"the model service {last.outcome.report}"
        if blamed:
            detail += " each time for this request, while it answered other calls"
        # A refusal is free. Any other try was taken on by the provider, and so may be on its bill.
        earlier = [each.outcome.tokens for each in self._failures if each is not last]
        wasted = tuple(tokens for tokens in earlier if tokens != Tokens())
        return Delivery(last.outcome, last.seconds, Failure(cause, detail) if cause else None, blamed, wasted)

    def _why_stopped(self, outcome: Outcome) -> str:
        why = (
            f"{self._call.model.id}, the model of {self._channel.users}: the model service {outcome.report}, "
            f"and is not back within {PATIENCE_SECONDS:g} seconds; run the same command later to resume"
        )
        if outcome.trouble is Trouble.RATE_LIMIT:
            why += ". If its limit on tokens is too low for one call, raise that, or lower the model's max_tokens"
        return why
