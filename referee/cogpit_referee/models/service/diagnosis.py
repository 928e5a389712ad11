"""Tells the user what a failed call means, and what would mend it."""

import os

from cogpit_referee.models.api.outcome import Outcome, Trouble
from cogpit_referee.models.model import Model
from cogpit_referee.models.providers import OLLAMA

# compose.yaml sets this variable.
UNDER_COMPOSE = "COGPIT_UNDER_COMPOSE"


def diagnosis(outcome: Outcome, model: Model, users: str = "") -> str:
    """For the user: whose model has failed, what its service said, and what to do."""
    whose = f"{model.id}, the model of {users}" if users else model.id
    return f"{whose}: the model service {outcome.report}. {_remedy(outcome, model)}".strip()


def _remedy(outcome: Outcome, model: Model) -> str:
    endpoint, is_ollama = model.endpoint(), model.provider == OLLAMA
    match outcome.trouble:
        case Trouble.REJECTED if model.reply_schema:
            return (
                "That was a test call with a schema for its reply. If the server takes none, write "
                "reply_schema = false in the model's row of the model table. Otherwise check its id and its options"
            )
        case Trouble.REJECTED:
            return "That was a plain test call, so check the model's id, and its options in the model table"
        case Trouble.NO_CREDIT:
            return "The account is out of credit, or at its spending limit. Mend that, and run this again"
        case Trouble.QUOTA | Trouble.LONG_WAIT:
            return "That quota will not pass soon. Run this again when it has been renewed or raised"
        case Trouble.NO_WORKSPACE:
            return "This key needs a workspace; set ANTHROPIC_WORKSPACE_ID to the id of one that it may use"
        case Trouble.SMALL_CONTEXT:
            return (
                "Its context is too short for a prompt and its max_tokens. Give it a longer one: for Ollama, "
                "OLLAMA_CONTEXT_LENGTH=8192, and a model that was trained on as much"
            )
        case Trouble.ONLY_REASONING:
            return "The server takes the whole reply for a thought; turn its reasoning parser off, or choose another"
        case Trouble.WRONG_API:
            return "Only the Responses API serves that model, and Cogpit calls chat completions; choose another model"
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
        case Trouble.OUTAGE if endpoint.is_local and not outcome.status and os.environ.get(UNDER_COMPOSE):
            return (
                f"Under Compose, {endpoint.place} is in the referee's own container. For a server on this machine, "
                f"write host.docker.internal in {endpoint.url_source}, and let it listen on more than loopback"
            )
        case Trouble.OUTAGE if is_ollama and not outcome.status:
            return f"Check that `ollama serve` is running, and {endpoint.url_source}"
    return ""
