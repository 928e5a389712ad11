"""One cheap call, to learn before play whether a key and a model work."""

import asyncio
import json

from cogpit_referee.gateway.limits import Purse
from cogpit_referee.gateway.models import Model
from cogpit_referee.gateway.outcome import REJECTIONS, Outcome
from cogpit_referee.gateway.service import Service
from cogpit_referee.mistakes import Mistake

PROBE_SECONDS = 20
PROBE_TOKENS = 16


def require_price(model_id: str, model: Model, purse: Purse) -> None:
    if purse.limit is not None and not model.priced:
        raise Mistake(
            f"--max-spend cannot hold for {model_id}, which has no price; "
            "give it one in a table named by COGPIT_MODELS"
        )


async def probe(service: Service, model_id: str, model: Model, purse: Purse) -> str:
    """How the service is failing for now, or "". What waiting cannot mend is a Mistake."""
    request = {
        **model.options,
        "model": model_id,
        "max_tokens": PROBE_TOKENS,
        "messages": [{"role": "user", "content": "Say OK."}],
    }
    ticket = purse.reserve(model.worst_cost(len(json.dumps(request)), PROBE_TOKENS))
    if ticket is None:
        return ""  # no seat can afford a call either
    outcome = Outcome()
    try:
        await asyncio.wait_for(service.call(request, outcome), PROBE_SECONDS)
    except TimeoutError:
        return f"did not answer within {PROBE_SECONDS} seconds"
    finally:
        purse.settle(ticket, model.bill(outcome.tokens))
    if outcome.status in (401, 402, 403):
        raise Mistake(f"the model service refused ANTHROPIC_API_KEY ({outcome.status}); check the key")
    if outcome.status == 404:
        raise Mistake(
            f"the model service knows no model {model_id!r} (404); check --model and ANTHROPIC_BASE_URL"
        )
    if outcome.status in REJECTIONS:
        said = outcome.body[:300].decode(errors="replace")
        raise Mistake(f"the model service rejected a test call to {model_id!r} ({outcome.status}): {said}")
    return outcome.outage
