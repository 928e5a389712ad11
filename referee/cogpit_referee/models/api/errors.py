"""Reads what a service says when it gives no message, and what that means."""

import contextlib
import json
import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from cogpit_proto.strings import sendable
from cogpit_referee.models.api.messages import MALFORMED
from cogpit_referee.models.api.outcome import REJECTIONS, Trouble

QUOTE_CAP = 400
# No run waits for a longer retry-after.
LONGEST_WAIT = 300

# Of the codes that an error may carry, those that say more than its status does.
_NO_CREDIT = {
    "billing_error",
    "billing_hard_limit_reached",
    "billing_not_active",
    "contract_spend_limit_reached",
    "enforced_spend_limit_reached",
    "insufficient_quota",
    "payment_required",
}
_FLAGGED = {"content_filter", "content_policy_violation", "invalid_prompt", "refusal"}
_STATUS_OF_CODE = {"overloaded_error": 529, "rate_limit_error": 429, "invalid_request_error": 400}

# Some things are said only in words. These must open the message, since the rest may quote a seat's request.
_SAYS_NO_CREDIT = re.compile(r"your credit balance is too low|you have reached your specified", re.IGNORECASE)
_SAYS_BAD_KEY = re.compile(
    r"api key (not valid|expired)|please pass a valid api key|incorrect api key", re.IGNORECASE
)
_SAYS_NO_MODEL = re.compile(
    r"the provided model identifier is invalid|\S+ is not a valid model id|no endpoints found for",
    re.IGNORECASE,
)
_SAYS_NO_WORKSPACE = re.compile("anthropic-workspace-id", re.IGNORECASE)
_SAYS_WRONG_API = re.compile(
    r"only supported in v1/responses|not supported in the v1/chat/completions", re.IGNORECASE
)
_SAYS_SMALL_CONTEXT = re.compile(
    r"(the )?(request|input|prompt)\b.{0,40} (exceeds|longer than) the (available )?context"
    r"|this model's maximum context length",
    re.IGNORECASE,
)
# A 429 quotes no request, so this may stand anywhere in it.
_SAYS_QUOTA = re.compile(r"\blimit: 0\b|per[ -]?day|monthly spending cap", re.IGNORECASE)
_SAYS_IT_CANNOT = re.compile(r"no endpoints found that", re.IGNORECASE)
_SAYS_OUT_OF_TOKENS = re.compile(r"could not finish the message because max_tokens", re.IGNORECASE)


class ServiceError(NamedTuple):
    """A service's error, in one form for all providers."""

    status: int
    # The service's own words, on one line.
    said: str
    # The fields of its error, or none if it sent no JSON.
    error: Mapping[str, Any]
    retry_after: float

    @property
    def codes(self) -> set[str]:
        """Every short word by which it classes the error."""
        keys = ("code", "type", "error_code", "error_type", "reason")
        return {part[key] for part in _parts(self.error) for key in keys if isinstance(part.get(key), str)}

    @property
    def quotas(self) -> str:
        """The names of the quotas that Gemini says were exceeded."""
        lists = (
            part["violations"] for part in _parts(self.error) if isinstance(part.get("violations"), list)
        )
        names = (each.get("quotaId") for violations in lists for each in violations if isinstance(each, dict))
        return _one_line(", ".join(dict.fromkeys(str(name) for name in names if name)))

    def stop_reason(self) -> str:
        """For an error that is really the model's answer: how the Messages API would have ended it. Otherwise ""."""
        if self.status not in (400, 403):
            return ""
        moderated = any("flagged_input" in part or "reasons" in part for part in _parts(self.error))
        if moderated or self.codes & _FLAGGED:
            return "refusal"
        return "max_tokens" if _SAYS_OUT_OF_TOKENS.match(self.said) else ""

    def trouble(self) -> Trouble:
        status, codes = self.status, self.codes
        if status == 402 and self.retry_after:  # only the calls in flight have tied the credit up
            return Trouble.RATE_LIMIT
        if status == 402 or codes & _NO_CREDIT or _SAYS_NO_CREDIT.match(self.said):
            return Trouble.NO_CREDIT
        if status == 429 and _SAYS_QUOTA.search(f"{self.quotas} {_words_of(self.error)}"):
            return Trouble.QUOTA
        if status == 400 and _SAYS_NO_WORKSPACE.search(self.said):
            return Trouble.NO_WORKSPACE
        if status in (400, 404) and _SAYS_WRONG_API.search(self.said):
            return Trouble.WRONG_API
        if "exceed_context_size_error" in codes or _SAYS_SMALL_CONTEXT.match(self.said):
            return Trouble.SMALL_CONTEXT
        if "model_not_found" in codes or _SAYS_NO_MODEL.match(self.said):
            return Trouble.UNKNOWN_MODEL
        if status in (401, 403) or "API_KEY_INVALID" in codes or _SAYS_BAD_KEY.match(self.said):
            return Trouble.BAD_KEY
        if status in (301, 308, 404, 405):
            names_a_model = (
                status == 404 and self.error and re.search(r"\bmodels?\b", self.said, re.IGNORECASE)
            )
            return Trouble.UNKNOWN_MODEL if names_a_model else Trouble.WRONG_ADDRESS
        if status in REJECTIONS:
            return Trouble.REJECTED
        if self.retry_after > LONGEST_WAIT:
            return Trouble.LONG_WAIT
        return Trouble.RATE_LIMIT if status == 429 else Trouble.OUTAGE


def read_error(status: int, body: bytes, headers: Mapping[str, str]) -> ServiceError:
    """From a response that is not a 200."""
    error: Mapping[str, Any] = {}
    with contextlib.suppress(*MALFORMED):
        whole = json.loads(body)
        error = error_in(whole) or dict(whole)
    said = _words_of(error) or body[: 10 * QUOTE_CAP].decode(errors="replace")
    # This is OpenRouter's answer to images or tools, for a model that takes none.
    if status == 404 and _SAYS_IT_CANNOT.match(said):
        status = 400
    wait = _wait_in(headers) or _wait_of(error) or (_wait_for_reset(headers) if status == 429 else 0)
    return ServiceError(status, _one_line(said), error, wait)


def error_with_status(error: Mapping[str, Any]) -> ServiceError:
    """For an error that came with the status 200, or in the middle of a stream."""
    code = error.get("code")
    status = (
        code
        if isinstance(code, int) and 400 <= code < 600
        else _STATUS_OF_CODE.get(str(error.get("type")), 502)
    )
    return ServiceError(status, _one_line(_words_of(error)), error, _wait_of(error))


def error_in(reply: Any) -> Mapping[str, Any] | None:
    """The error that a reply or a part of a stream holds. Gemini puts it in a list, and OpenRouter in a choice."""
    reply = reply[0] if isinstance(reply, list) else reply
    holders = [reply, *(reply.get("choices") or ())]
    for error in filter(None, (holder.get("error") for holder in holders)):
        return error if isinstance(error, dict) else _error_in_text(str(error))
    failed = reply.get("type") == "error" or any(map(_ended_by_the_service, holders))
    return {"message": "it gave no reason"} if failed else None


def _error_in_text(text: str) -> Mapping[str, Any]:
    """Ollama passes on the errors of the server behind it as JSON inside a string."""
    with contextlib.suppress(*MALFORMED):
        if isinstance(inner := json.loads(text)["error"], dict):
            return inner
    return {"message": text}


def _ended_by_the_service(choice: Mapping[str, Any]) -> bool:
    """A malformed tool call is the model's own answer, and must not earn it a second draw."""
    return choice.get("finish_reason") == "error" and "MALFORMED" not in str(
        choice.get("native_finish_reason")
    )


def _parts(error: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The error, and the objects in which services put its details."""
    details = error.get("details")
    inner = [error.get("metadata"), *(details if isinstance(details, list) else [details])]
    return [error, *(part for part in inner if isinstance(part, dict))]


def _words_of(error: Mapping[str, Any]) -> str:
    """OpenRouter's own message is a stock phrase, and that of the service behind it is under `raw`."""
    keys = ("message", "Message", "detail", "raw")
    return ": ".join(str(part[key]) for part in _parts(error) for key in keys if part.get(key))


def _one_line(text: str) -> str:
    return sendable(" ".join(text.split())[:QUOTE_CAP])


def _wait_in(headers: Mapping[str, str]) -> float:
    after = headers.get("retry-after", "")
    with contextlib.suppress(ValueError, OverflowError):  # it may be a date, in place of seconds
        after = str(parsedate_to_datetime(after).timestamp() - time.time())
    return _seconds(headers.get("retry-after-ms", "")) / 1000 or _seconds(after)


def _wait_for_reset(headers: object) -> float:
    """OpenRouter gives the time at which its limit is reset, in milliseconds since 1970."""
    named = (
        {str(key).lower(): value for key, value in headers.items()} if isinstance(headers, Mapping) else {}
    )
    return max(0, _seconds(str(named.get("x-ratelimit-reset"))) / 1000 - time.time())


def _wait_of(error: Mapping[str, Any]) -> float:
    """Gemini gives it in the body, as in "23s", and rounds it down."""
    for part in _parts(error):
        if "retryDelay" in part:
            return _seconds(str(part["retryDelay"]).removesuffix("s")) // 1 + 1
        if wait := _wait_for_reset(part.get("headers")):
            return wait
    return 0


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        return 0
    return seconds if 0 <= seconds < math.inf else 0
