"""The way to one model: each request on it is booked, timed and settled."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NamedTuple

from cogpit_referee.errors import OutOfBudget
from cogpit_referee.log import log
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models.api.chat_requests import Untranslatable
from cogpit_referee.models.api.messages import MALFORMED
from cogpit_referee.models.api.outcome import Outcome, Trouble
from cogpit_referee.models.model import Model, thinking_budget
from cogpit_referee.models.service.diagnosis import diagnosis
from cogpit_referee.models.service.ledger import Ledger
from cogpit_referee.models.service.throttle import Throttle

TEST_SECONDS = 20
TEST_TOKENS = 16

# Sends one request to the provider, and fills in its outcome.
Transport = Callable[[Model, Mapping[str, Any], Outcome], Awaitable[None]]


class Try(NamedTuple):
    """One sending of a request."""

    outcome: Outcome
    seconds: float
    timed_out: bool = False


class Channel:
    def __init__(self, model: Model, transport: Transport, ledger: Ledger, width: int) -> None:
        self.model = model
        self.throttle = Throttle(model, width)
        # For messages, the names of the players that consult the model.
        self.users = ""
        self.failed_tests = 0
        self._transport = transport
        self._ledger = ledger

    async def send(
        self, request: Mapping[str, Any], seconds: float, on_send: Callable[[], None] = lambda: None
    ) -> Try:
        """It raises OutOfBudget if the request could pass the ledger's limit."""
        worst_cost, clock = self.model.worst_cost(request), asyncio.get_running_loop().time
        await self._ledger.book(worst_cost)
        outcome, began, timed_out = Outcome(), clock(), False
        try:
            on_send()
            async with asyncio.timeout(max(0, seconds)):
                await self._transport(self.model, request, outcome)
        except TimeoutError:
            timed_out = True
            outcome.fail(Trouble.OUTAGE, f"did not answer within {seconds:.3g} seconds")
        finally:
            self._ledger.settle(worst_cost, self.model.bill(outcome.tokens))
        return Try(outcome, clock() - began, timed_out)

    async def test(self, seconds: float = TEST_SECONDS) -> Try:
        """One cheap call, to learn whether the model works. What waiting cannot mend is a Mistake."""
        # If even this cannot be afforded, no seat can call the model either, so it counts as passed.
        test = Try(Outcome(), 0)
        with contextlib.suppress(OutOfBudget):
            test = await self._send_test(seconds)
        trouble = test.outcome.trouble
        log("test_call", model=self.model.id, cause=test.outcome.cause)
        if trouble and (trouble.lasts or trouble is Trouble.REJECTED):
            raise Mistake(self.diagnosis(test.outcome))
        if trouble:
            self.failed_tests += 1
        return test

    async def _send_test(self, seconds: float) -> Try:
        model = self.model
        request = {
            **model.options,
            "model": model.id,
            "max_tokens": TEST_TOKENS + thinking_budget(model.options),
            "messages": [{"role": "user", "content": "Say OK."}],
        }
        options = f"the options of {model.id}"
        try:
            return await self.send(request, seconds)
        except Untranslatable as what:
            raise Mistake(f"{options} ask for {what}, which chat completions cannot do") from None
        except MALFORMED:
            raise Mistake(f"{options} are not those of a request; check the model table") from None

    def diagnosis(self, outcome: Outcome) -> str:
        return diagnosis(outcome, self.model, self.users)
