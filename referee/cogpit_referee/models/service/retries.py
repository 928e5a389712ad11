"""Sees a call through the provider's failures, and decides who is to blame for one that keeps failing."""

import asyncio

from cogpit_referee.errors import Stopped
from cogpit_referee.failures import Cause, Failure
from cogpit_referee.log import log
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models.api.outcome import Trouble
from cogpit_referee.models.service.calls import Call, Delivery
from cogpit_referee.models.service.channel import Channel, Try
from cogpit_referee.models.service.throttle import Permit

# A request that has failed this often is tried alone. A timeout counts double, since it is slow and paid for.
SUSPICIOUS = 4
STRIKES = 3
# Calls that take over this part of their clock could run out of it by queueing.
NEAR_THE_CLOCK = 1 / 3
PAUSE_SECONDS = 0.25


class PatientCall:
    """It is sent until it is answered or blamed. After `patience` seconds with no answer, it stops the run."""

    def __init__(self, call: Call, channel: Channel, patience: float) -> None:
        self._call = call
        self._channel = channel
        self._throttle = channel.throttle
        self._patience = patience

    async def see_through(self) -> Delivery:
        call, channel, throttle = self._call, self._channel, self._throttle
        suspicion, failed_tests = 0, channel.failed_tests
        while True:
            async with throttle.permit(again=suspicion > 0) as permit:
                # A server with few slots may queue this call, only because a greater concurrency is on trial.
                queued = permit.may_queue_for if permit.may_queue_for > NEAR_THE_CLOCK * call.seconds else 0
                last = await channel.send(call.request, call.seconds + queued)
                if await self._is_answer(last, permit):
                    # The time allowed for queueing is not charged, as long as that much is left to charge.
                    charged = max(min(last.seconds, queued), last.seconds - queued)
                    return Delivery(last.outcome, charged)
                throttle.failed(permit, last.outcome)
                # While all calls fail, a test call tells a service that is down from requests that are at fault.
                in_doubt = throttle.was_down_for(permit) and not last.outcome.retry_after
                if in_doubt and await self._service_works():
                    throttle.answered(permit, None)
            await self._stop_if_hopeless(last)
            if failed_tests != channel.failed_tests:  # its earlier failures were the service's
                suspicion, failed_tests = 0, channel.failed_tests
            suspicion += 2 if last.timed_out else 1
            await self._pause(last, suspicion)
            if suspicion >= SUSPICIOUS and (delivery := await self._try_alone(last)):
                return delivery

    async def _pause(self, last: Try, failures: int) -> None:
        seconds = max(last.outcome.retry_after, PAUSE_SECONDS * failures)
        log("call_retry", **self._call.log_fields, cause=last.outcome.cause, seconds=seconds)
        await asyncio.sleep(seconds)

    async def _try_alone(self, last: Try) -> Delivery | None:
        """With nothing else in flight. It gives None if the service turns out to be failing too."""
        call, throttle, seconds = self._call, self._throttle, 0.0
        async with throttle.permit(alone=True) as permit:
            for strike in range(1, STRIKES + 1):
                await self._pause(last, strike)
                await throttle.one_more()
                last = await self._channel.send(call.request, call.seconds)
                if await self._is_answer(last, permit._replace(at_full_width=False)):
                    return Delivery(last.outcome, last.seconds)
                if not await self._service_works():
                    throttle.failed(permit, last.outcome)
                    return None
                throttle.answered(permit, None)
                await self._stop_if_hopeless(last)
                seconds += last.seconds
            if last.outcome.trouble is Trouble.RATE_LIMIT:
                throttle.rate_limit.forget()  # it was never the service's limit that refused
        cause = Cause.TIMEOUT if last.timed_out else Cause.ERROR
        detail = f"the model service {last.outcome.report} each time for this request, while it served others"
        return Delivery(last.outcome, seconds, Failure(cause, detail), blamed=True)

    async def _is_answer(self, last: Try, permit: Permit) -> bool:
        """A rejection is an answer if the service works, since it then says that this request is wrong.

        A test call must bear out what is said of a key or a model, or one odd request could stop the run.
        A lack of credit is believed at once: a test call may be cheap enough to pass, and the seat would be blamed.
        """
        outcome = last.outcome
        if outcome.trouble is Trouble.NO_CREDIT:
            raise Mistake(self._channel.diagnosis(outcome))
        rejected = outcome.trouble is Trouble.REJECTED
        if rejected or (outcome.trouble and outcome.trouble.lasts):
            works = await self._service_works()
            outcome.trouble = Trouble.REJECTED if rejected and works else Trouble.OUTAGE
        if not outcome.service_failed:
            self._throttle.answered(permit, None if rejected else last.seconds)
        return not outcome.service_failed

    async def _service_works(self) -> bool:
        await self._throttle.one_more()
        return not (await self._channel.test()).outcome.trouble

    async def _stop_if_hopeless(self, last: Try) -> None:
        """Stops the run if the service has been down for too long, or says that it will be."""
        wait = last.outcome.retry_after
        if self._throttle.seconds_failing + wait <= self._patience:
            return
        if wait <= self._patience and await self._service_works():
            self._throttle.failing_since = None  # it is only this request, which will be tried alone
            return
        raise Stopped(
            f"{self._call.model.id}, the model of {self._channel.users}: "
            f"the model service {last.outcome.report}, and is not back within {self._patience:g} seconds; "
            "run it again later to go on from here"
        )
