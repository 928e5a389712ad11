"""Sees every model call of a league through, and decides who is to blame for one that keeps failing.

All workers hand their calls to this one place, so limits, dollars and connections are the whole league's.
"""

import asyncio
import math
from collections import Counter
from typing import NamedTuple, NoReturn

from cogpit.league.roster import Roster
from cogpit.league.spending import LeagueSpending
from cogpit.league.stopping import OutOfBudget, Stopped
from cogpit.league.store import Store
from cogpit.league.throttle import Permit, Throttle
from cogpit.listener import Listener
from cogpit_referee.failures import Cause, Failure
from cogpit_referee.gateway.courier import Call, Delivery
from cogpit_referee.gateway.outcome import Outcome, Trouble
from cogpit_referee.gateway.probe import diagnosis, probe, require_price, require_usable
from cogpit_referee.gateway.service import Services
from cogpit_referee.mistakes import Mistake

# After so long with no answer from a model, the league stops.
PATIENCE_SECONDS = 300
# A request that has failed this often is tried alone. A timeout counts double, since it is slow and paid for.
SUSPICIOUS = 4
STRIKES = 3
# Calls that take over this part of their clock could run out of it by queueing.
NEAR_THE_CLOCK = 1 / 3
PAUSE_SECONDS = 0.25


class _Try(NamedTuple):
    outcome: Outcome
    seconds: float
    timed_out: bool


class Dispatcher:
    """Sends, retries and pays for every model call of a run."""

    def __init__(
        self,
        services: Services,
        roster: Roster,
        store: Store,
        spending: LeagueSpending,
        width: int,
        listener: Listener,
    ) -> None:
        """`width` is how many calls each model is sent at once to begin with."""
        self._models = roster.access.offered
        self.throttles = {
            model.id: Throttle(
                width, concurrency=model.concurrency, requests_per_minute=model.requests_per_minute
            )
            for model in self._models.values()
        }
        # Why no more calls can be made, or the error that says so.
        self.stopped: Exception | None = None
        self._services = services
        self._roster = roster
        self._store = store
        self._spending = spending
        self._listener = listener
        self._loop = asyncio.get_running_loop()
        # By model, how often a test call has failed.
        self._outages: Counter[str] = Counter()
        self._blamed: set[tuple[str, Cause]] = set()

    async def check(self, model_id: str) -> None:
        """Before play. A bad key or model is a Mistake, and an outage will be waited out."""
        require_price(self._models[model_id], self._spending)
        if self._roster.allowance.dollars < math.inf and not self._models[model_id].prices:
            raise Mistake(
                f"dollars_per_match cannot hold for {model_id}, which has no price; "
                "give it one in a table named by COGPIT_MODELS"
            )
        throttle = self.throttles[model_id]
        async with throttle.permit():
            test = await self._test(model_id)
        if test.trouble:
            self._listener.warn(
                f"the league will wait, since a test call failed. {self._diagnosis(model_id, test)}"
            )
        if 0 < test.retry_after <= PATIENCE_SECONDS:
            throttle.pause(test.retry_after)

    async def deliver(self, match: str, call: Call) -> Delivery:
        """If the league has to stop, this never returns: no match may go on without its answer."""
        try:
            if remembered := self._store.answer(match, call.key):
                return remembered
            model = self._models[call.model_id]
            require_price(model, self._spending)
            delivery = await self._see_through(call)
            cost = model.bill(delivery.outcome.tokens) or 0.0
            self._store.keep_answer(match, call.key, delivery, cost)
            self._spending.note_answer(match, cost)
        except Exception as error:
            await self._stop(error)
        return delivery

    async def _see_through(self, call: Call) -> Delivery:
        throttle = self.throttles[call.model_id]
        suspicion, outages = 0, self._outages[call.model_id]
        while True:
            async with throttle.permit(again=suspicion > 0) as permit:
                # A server with few slots may queue this call behind another, only because the window is being tried.
                queued = permit.may_queue_for if permit.may_queue_for > NEAR_THE_CLOCK * call.seconds else 0
                last = await self._send(call._replace(seconds=call.seconds + queued))
                if await self._is_answer(call, last, permit):
                    # The time allowed for queueing is not charged, as long as that much is left to charge.
                    charged = max(min(last.seconds, queued), last.seconds - queued)
                    return Delivery(last.outcome, charged)
                throttle.failed(permit, last.outcome)
                # While all calls fail, a test call tells a service that is down from requests that are at fault.
                in_doubt = throttle.was_down_for(permit) and not last.outcome.retry_after
                if in_doubt and await self._service_works(call.model_id):
                    throttle.answered(permit, None)
            await self._mind_patience(call.model_id, last)
            if outages != self._outages[call.model_id]:  # its earlier failures were the service's
                suspicion, outages = 0, self._outages[call.model_id]
            suspicion += 2 if last.timed_out else 1
            await asyncio.sleep(max(last.outcome.retry_after, PAUSE_SECONDS * suspicion))
            if suspicion >= SUSPICIOUS and (delivery := await self._try_alone(call, last)):
                return delivery

    async def _try_alone(self, call: Call, last: _Try) -> Delivery | None:
        """None if the service turns out to be failing too."""
        throttle, seconds = self.throttles[call.model_id], 0.0
        async with throttle.permit(alone=True) as permit:
            for strike in range(1, STRIKES + 1):
                await asyncio.sleep(max(last.outcome.retry_after, PAUSE_SECONDS * strike))
                await throttle.one_more()
                last = await self._send(call)
                if await self._is_answer(call, last, permit._replace(telling=False)):
                    return Delivery(last.outcome, last.seconds)
                if not await self._service_works(call.model_id):
                    throttle.failed(permit, last.outcome)
                    return None
                throttle.answered(permit, None)
                await self._mind_patience(call.model_id, last)
                seconds += last.seconds
            if last.outcome.trouble is Trouble.RATE_LIMIT:
                throttle.pace.forget()  # it was never the service's limit that refused
        return Delivery(last.outcome, seconds, self._blame(call, last))

    def _blame(self, call: Call, last: _Try) -> Failure:
        cause = Cause.TIMEOUT if last.timed_out else Cause.ERROR
        detail = f"the model service {last.outcome.report} each time for this request, while it served others"
        if (call.model_id, cause) not in self._blamed:
            self._blamed.add((call.model_id, cause))
            remedy = " If the model is just slow, raise reply_timeout." * last.timed_out
            self._listener.warn(f"{call.user} falls back, since {detail} ({call.model_id}).{remedy}")
        return Failure(cause, detail)

    async def _send(self, call: Call) -> _Try:
        ticket = await self._spending.reserve_when_possible(call.worst_cost)
        if ticket is None:
            await self._stop(OutOfBudget("--max-spend"))
        outcome, began, timed_out = Outcome(), self._loop.time(), False
        try:
            async with asyncio.timeout(max(0, call.seconds)):
                await self._services.call(self._models[call.model_id], call.request, outcome)
        except TimeoutError:
            timed_out = True
            outcome.fail(Trouble.OUTAGE, f"did not answer within {call.seconds:.3g} seconds")
        finally:
            self._spending.settle(ticket, self._models[call.model_id].bill(outcome.tokens))
        return _Try(outcome, self._loop.time() - began, timed_out)

    async def _is_answer(self, call: Call, last: _Try, permit: Permit) -> bool:
        """A rejection is an answer if the service works, and so is saying that this request is wrong.

        A test call must bear out what is said of a key or a model, or one odd request could stop the league.
        A lack of credit is believed at once: a test call may be cheap enough to pass, and the seat would be blamed.
        """
        outcome = last.outcome
        if outcome.trouble is Trouble.NO_CREDIT:
            raise Mistake(self._diagnosis(call.model_id, outcome))
        rejected = outcome.trouble is Trouble.REJECTED
        if rejected or (outcome.trouble and outcome.trouble.lasts):
            works = await self._service_works(call.model_id)
            outcome.trouble = Trouble.REJECTED if rejected and works else Trouble.OUTAGE
        if not outcome.service_failed:
            self.throttles[call.model_id].answered(permit, None if rejected else last.seconds)
        return not outcome.service_failed

    async def _service_works(self, model_id: str) -> bool:
        await self.throttles[model_id].one_more()
        return not (await self._test(model_id)).trouble

    async def _test(self, model_id: str) -> Outcome:
        """Raises a Mistake for what waiting cannot mend."""
        model = self._models[model_id]
        test = await probe(self._services, model, self._spending)
        require_usable(test, model, self._services.endpoint(model), self._roster.users_of(model_id))
        self._outages[model_id] += bool(test.trouble)
        return test

    def _diagnosis(self, model_id: str, outcome: Outcome) -> str:
        model = self._models[model_id]
        return diagnosis(outcome, model, self._services.endpoint(model), self._roster.users_of(model_id))

    async def _mind_patience(self, model_id: str, last: _Try) -> None:
        """Stops the league if the service has been down for too long, or says that it will be."""
        throttle, wait = self.throttles[model_id], last.outcome.retry_after
        failing = 0 if throttle.failing_since is None else self._loop.time() - throttle.failing_since
        if failing + wait <= PATIENCE_SECONDS:
            return
        if wait <= PATIENCE_SECONDS and await self._service_works(model_id):
            throttle.failing_since = None  # it is only this request, which will be tried alone
            return
        why = (
            f"{model_id}, the model of {self._roster.users_of(model_id)}: "
            f"the model service {last.outcome.report}, and is not back within {PATIENCE_SECONDS:g} seconds; "
            "run it again later to go on from here"
        )
        await self._stop(Stopped(why))

    async def _stop(self, why: Exception) -> NoReturn:
        self.stopped = self.stopped or why
        while True:
            await self._loop.create_future()
