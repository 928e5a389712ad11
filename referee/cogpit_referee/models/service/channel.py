"""The way to one model: each request on it is booked, timed and settled."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NamedTuple

from cogpit_proto.schemas import with_schema
from cogpit_referee.log import log
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models.api.chat_requests import Untranslatable
from cogpit_referee.models.api.messages import MALFORMED
from cogpit_referee.models.api.outcome import Outcome, Trouble
from cogpit_referee.models.model import Model, thinking_budget
from cogpit_referee.models.service.calls import Call
from cogpit_referee.models.service.deadlines import Deadlines
from cogpit_referee.models.service.diagnosis import diagnosis
from cogpit_referee.models.service.ledger import Ledger
from cogpit_referee.models.service.throttle import Throttle
from cogpit_referee.reply_fields import schema_of, speech, whole_number

TEST_SECONDS = 20
TEST_TOKENS = 16
# A test call of ordinary size stands for so long. More of them could use up a limit by themselves.
ORDINARY_TEST_STANDS = 30
# A request with this is about as long as a prompt seat's.
PADDING = "This text only gives the request its length. " * 140

# Sends one request to the provider, and fills in its outcome.
Transport = Callable[[Model, Mapping[str, Any], Outcome], Awaitable[None]]


class Try(NamedTuple):
    """One sending of a request."""

    outcome: Outcome
    seconds: float
    timed_out: bool = False
    # It timed out, and not because it was queueing behind another.
    was_late: bool = False


# A server that cannot hold a model to a reply's schema refuses this one too, and so is found out before play.
_TEST_SCHEMA = schema_of({"ok": speech(2), "number": whole_number(0, 9)})


class Channel:
    def __init__(self, model: Model, transport: Transport, ledger: Ledger) -> None:
        self.model = model
        self.throttle = Throttle(model)
        # For messages, the names of the players that consult the model.
        self.users = ""
        # The name under which it has been answered, or "" while that is unknown or if it is a router.
        self.served = ""
        # The users of the calls that have been answered.
        self.answered_users: set[str] = set()
        # The calls that have failed and are to be sent again.
        self.retrying = 0
        # By the kind of refusal, when a call was last answered that had met it before.
        self.recovered_at: dict[Trouble | None, float] = {}
        # The counts of prompt tokens that have been shown not to come of a cut.
        self.sound_counts: set[int] = set()
        self._transport = transport
        self._ledger = ledger
        self._loop = asyncio.get_running_loop()
        self._deadlines = Deadlines()
        # By whether it was of ordinary size: when the latest test call was sent, and how it failed.
        self._tests: dict[bool, tuple[float, Trouble | None]] = {}
        self._testing = asyncio.Lock()

    async def send(
        self,
        request: Mapping[str, Any],
        seconds: float,
        on_send: Callable[[], None] = lambda: None,
        ledger: Ledger | None = None,
    ) -> Try:
        """It raises OutOfBudget if the request could exceed the limit of that ledger, or else of the run's."""
        worst_cost, outcome, ledger = self.model.worst_cost(request), Outcome(), ledger or self._ledger
        await ledger.book(worst_cost)
        try:
            on_send()
            async with self._deadlines.within(seconds) as deadline:
                await self._transport(self.model, request, outcome)
                deadline.answered = not outcome.trouble
        finally:
            ledger.settle(worst_cost, self.model.bill(outcome.tokens))
        if deadline.expired:
            outcome.fail(Trouble.OUTAGE, f"did not answer within {seconds:.3g} seconds")
        if not (self.served or outcome.trouble or self.model.is_router):
            self.served = outcome.served
        took = self._loop.time() - deadline.began
        return Try(outcome, took, deadline.expired, deadline.expired and deadline.had_its_turn)

    async def test(self, seconds: float = TEST_SECONDS, **fields: object) -> Try:
        """One cheap call, to learn whether the model works. What waiting cannot mend is a Mistake."""
        model = self.model
        request = {
            **model.options,
            "model": model.id,
            "max_tokens": TEST_TOKENS + thinking_budget(model.options),
            "messages": [{"role": "user", "content": "Say OK."}],
            **fields,
        }
        options = f"the options of {model.id}"
        try:
            test = await self.send(
                with_schema(request, _TEST_SCHEMA) if model.reply_schema else request, seconds
            )
        except Untranslatable as what:
            raise Mistake(f"{options} ask for {what}, which chat completions cannot do") from None
        except MALFORMED:
            raise Mistake(f"{options} are not valid in a request; check the model table") from None
        outcome = test.outcome
        if outcome.is_only_reasoning:
            outcome.fail(Trouble.ONLY_REASONING, "returned only reasoning, and no answer")
        log("test_call", model=model.id, cause=outcome.cause)
        if outcome.trouble and not outcome.trouble.passes:
            raise Mistake(self.diagnosis(outcome))
        return test

    async def trouble_now(self, call: Call, *, ordinary_size: bool) -> Trouble | None:
        """That of a fresh test call, or None if it passes. Calls that failed together share one.

        A limit on tokens can let a small call through while it refuses a seat's, so it may be of ordinary size.
        """
        earliest = self._loop.time() - (ORDINARY_TEST_STANDS if ordinary_size else 0)
        async with self._testing:
            sent_at, trouble = self._tests.get(ordinary_size, (-math.inf, None))
            if sent_at < earliest:
                size = {"system": PADDING, "max_tokens": self.model.max_tokens} if ordinary_size else {}
                async with self.throttle.permit(failures=1) as permit:
                    trouble = (await self.test(max(TEST_SECONDS, call.seconds), **size)).outcome.trouble
                    if ordinary_size and not trouble:
                        self.throttle.works(permit.sent_at)
                self._tests[ordinary_size] = permit.sent_at, trouble
        return trouble

    def is_from_another_model(self, outcome: Outcome | None) -> bool:
        return outcome is not None and bool(self.served) and outcome.served not in ("", self.served)

    def diagnosis(self, outcome: Outcome) -> str:
        return diagnosis(outcome, self.model, self.users)
