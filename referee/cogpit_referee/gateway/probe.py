"""One cheap call, to learn whether a key and a model work."""

import asyncio
import json

from cogpit_referee.gateway.chat.requests import Untranslatable
from cogpit_referee.gateway.endpoints import Endpoint
from cogpit_referee.gateway.messages import MALFORMED
from cogpit_referee.gateway.models import Model, thinking_budget
from cogpit_referee.gateway.outcome import Outcome, Trouble
from cogpit_referee.gateway.providers import OLLAMA
from cogpit_referee.gateway.service import Services
from cogpit_referee.gateway.spending import Spending
from cogpit_referee.mistakes import Mistake

PROBE_SECONDS = 20
PROBE_TOKENS = 16


def require_price(model: Model, spending: Spending) -> None:
    if spending.limit is not None and not model.prices:
        raise Mistake(
            f"--max-spend cannot hold for {model.id}, which has no price; "
            "give it one in a table named by COGPIT_MODELS"
        )


async def probe(
    services: Services, model: Model, spending: Spending, seconds: float = PROBE_SECONDS
) -> Outcome:
    max_tokens = PROBE_TOKENS + thinking_budget(model.options)
    request = {
        **model.options,
        "model": model.id,
        "max_tokens": max_tokens,
        "messages": [{"role": "user", "content": "Say OK."}],
    }
    outcome = Outcome()
    ticket = spending.reserve(model.worst_cost(len(json.dumps(request)), max_tokens))
    if ticket is None:
        return outcome  # no seat can afford a call either
    try:
        await asyncio.wait_for(services.call(model, request, outcome), seconds)
    except TimeoutError:
        outcome.fail(Trouble.OUTAGE, f"did not answer within {seconds:g} seconds")
    except Untranslatable as what:
        raise Mistake(f"the options of {model.id} ask for {what}, which chat completions cannot do") from None
    except MALFORMED:
        raise Mistake(
            f"the options of {model.id} are not those of a request; check the model table"
        ) from None
    finally:
        spending.settle(ticket, model.bill(outcome.tokens))
    return outcome


def require_usable(test: Outcome, model: Model, endpoint: Endpoint, users: str = "") -> None:
    """From the outcome of a test call. What waiting cannot mend is a Mistake."""
    if test.trouble and (test.trouble.lasts or test.trouble is Trouble.REJECTED):
        raise Mistake(diagnosis(test, model, endpoint, users))


def diagnosis(outcome: Outcome, model: Model, endpoint: Endpoint, users: str = "") -> str:
    """For the user: whose model has failed, what its service said, and what to do."""
    whose = f"{model.id}, the model of {users}" if users else model.id
    return f"{whose}: the model service {outcome.report}. {_remedy(outcome, model, endpoint)}".strip()


def _remedy(outcome: Outcome, model: Model, endpoint: Endpoint) -> str:
    is_ollama = model.provider == OLLAMA
    match outcome.trouble:
        case Trouble.REJECTED:
            return "That was a plain test call, so check the model's id, and its options in the model table"
        case Trouble.NO_CREDIT:
            return "The account is out of credit, or at its spending limit. Mend that, and run this again"
        case Trouble.BAD_KEY if endpoint.key:
            return f"It refused {endpoint.key_source}; check the key, and that it may use this model"
        case Trouble.BAD_KEY:
            return f"It wants a key, and was sent none; give it one in {endpoint.key_source}"
        case Trouble.UNKNOWN_MODEL:
            pull = ", or fetch it with `ollama pull`" if is_ollama else ""
            return f"It knows no model {model.name!r}; check the id{pull}"
        case Trouble.WRONG_ADDRESS:
            could_mean_either = outcome.status == 404 and not outcome.gave_reason
            other = f", unless it has no model {model.name!r}" if could_mean_either else ""
            return f"The URL {endpoint.place} is wrong{other}; check {endpoint.url_source}"
        case Trouble.UNTRUSTED:
            return "If a private authority signed it, name that authority's certificate in SSL_CERT_FILE"
        case Trouble.OUTAGE if is_ollama and not outcome.status:
            return f"Check that `ollama serve` is running, and {endpoint.url_source}"
    return ""
