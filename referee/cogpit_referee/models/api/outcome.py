"""What came of one call to a model service."""

from dataclasses import dataclass
from enum import Enum, auto

from cogpit_referee.models.api.messages import thought_in
from cogpit_referee.models.prices import Tokens

# With these statuses, a service says that the request itself is wrong.
REJECTIONS = (400, 413, 422)


class Trouble(Enum):
    """Why a call brought no message. Each means the same, whichever provider it comes from."""

    # The request's own fault.
    REJECTED = auto()
    # These two pass.
    RATE_LIMIT = auto()
    OUTAGE = auto()
    # These last until the user mends them, or for hours.
    NO_CREDIT = auto()
    # A quota by the day or the month, or one of zero.
    QUOTA = auto()
    # A retry-after that is too long to wait for.
    LONG_WAIT = auto()
    NO_WORKSPACE = auto()
    SMALL_CONTEXT = auto()
    ONLY_REASONING = auto()
    WRONG_API = auto()
    BAD_KEY = auto()
    UNKNOWN_MODEL = auto()
    WRONG_ADDRESS = auto()
    UNTRUSTED = auto()

    @property
    def passes(self) -> bool:
        return self in (Trouble.RATE_LIMIT, Trouble.OUTAGE)


@dataclass
class Outcome:
    """Filled in as a call goes on, so that it also describes one that is cut off."""

    status: int = 0
    # A message, a stream or an error, as the Messages API would give it.
    body: bytes = b""
    # None while it is unknown what the call cost.
    tokens: Tokens | None = None
    trouble: Trouble | None = None
    # What the service did, with its own words. It completes "the model service ...".
    report: str = ""
    # Whether the report has any words of the service's.
    gave_reason: bool = False
    retry_after: float = 0
    # The name under which the service answered, or "" if it gave none.
    served: str = ""
    # Nothing listens at its address.
    was_not_reached: bool = False
    # The model ended its turn with a thought and no answer.
    is_only_reasoning: bool = False
    # The server was told how long a context to use, and not to cut the prompt.
    context_was_set: bool = False
    # How long the server says that it worked on the call, or 0 if it does not say.
    working_seconds: float = 0

    @property
    def cause(self) -> str | None:
        """Its trouble, as the log names it."""
        return self.trouble.name.lower() if self.trouble else None

    @property
    def thought(self) -> str:
        return thought_in(self.body)

    def fail(self, trouble: Trouble, report: str) -> None:
        self.trouble, self.report = trouble, report
