"""Tells the user what a failed call means, and how to fix it."""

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
                "That was a test call with a schema for its reply. If the server does not support schemas, write "
                "reply_schema = false in the model's row of the model table. Otherwise check the model's id and options"
            )
        case Trouble.REJECTED:
            return "That was a plain test call, so check the model's id, and its options in the model table"
        case Trouble.NO_CREDIT:
            return (
                "The account is out of credit, or at its spending limit. "
                "Add credit or raise the limit, and run this again"
            )
        case Trouble.QUOTA | Trouble.LONG_WAIT:
            return "That quota will not be renewed soon. Run this again when it has been renewed or raised"
        case Trouble.NO_WORKSPACE:
            return "This API key needs a workspace; set ANTHROPIC_WORKSPACE_ID to the id of a workspace that it may use"
        case Trouble.SMALL_CONTEXT:
            return (
                "The model's context is too short for the request plus max_tokens. Give it a longer context. "
                "For Ollama, "
                "set OLLAMA_CONTEXT_LENGTH=8192, and choose a model that supports that length"
            )
        case Trouble.ONLY_REASONING:
            return (
                "The server treats the whole reply as reasoning; "
                "turn its reasoning parser off, or choose another parser"
            )
        case Trouble.WRONG_API:
            return "Only the Responses API serves that model, and Cogpit calls chat completions; choose another model"
        case Trouble.BAD_KEY if endpoint.key:
            return (
                f"It refused {endpoint.key_source}; check that the API key is correct, and that it may use "
                "this model"
            )
        case Trouble.BAD_KEY:
            return f"It needs an API key, and was sent none; give one in {endpoint.key_source}"
        case Trouble.UNKNOWN_MODEL:
            pull = ", or fetch it with `ollama pull`" if is_ollama else ""
            return f"It knows no model {model.name!r}; check the id{pull}"
        case Trouble.WRONG_ADDRESS:
            could_mean_either = outcome.status == 404 and not outcome.gave_reason
            other = f", unless it has no model {model.name!r}" if could_mean_either else ""
            return f"The URL {endpoint.place} is wrong{other}; check {endpoint.url_source}"
        case Trouble.UNTRUSTED:
            return "If a private authority signed it, set SSL_CERT_FILE to the path of that authority's certificate"
        case Trouble.OUTAGE if endpoint.is_local and not outcome.status and os.environ.get(UNDER_COMPOSE):
            return (
                f"Under Compose, {endpoint.place} is in the referee's own container. For a server on this machine, "
                f"write host.docker.internal in {endpoint.url_source}, and make the server listen on more than "
                "the loopback address"
            )
        case Trouble.OUTAGE if is_ollama and not outcome.status:
            return f"Check that `ollama serve` is running, and check {endpoint.url_source}"
    return ""
