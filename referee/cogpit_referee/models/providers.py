"""The providers that a model id can name, and how they differ.

A quirk in what a provider takes is a field here. One in how it words a refusal is in `api/errors.py`.
"""

from enum import StrEnum
from typing import NamedTuple


class Api(StrEnum):
    MESSAGES = "messages"
    CHAT = "chat"


class Provider(NamedTuple):
    name: str
    api: Api
    # Its own server, and the path of its API there.
    server: str
    path: str
    # The first of these that is set counts.
    key_variables: tuple[str, ...]
    # This one holds a base URL. The next, which its maker's own tools read, holds a server without the path.
    url_variable: str
    server_variable: str = ""
    # What genai-prices calls it.
    price_list: str = ""
    needs_key: bool = True
    # The field of a chat request that limits the reply.
    limit_field: str = "max_tokens"
    takes_top_k: bool = False
    obeys_tool_choice: bool = True
    # It may cut a long prompt to any length, and answer as if it had read it whole.
    cuts_prompts: bool = False
    # A pattern for the names of the models that take tools only if they do not reason. By default it matches none.
    no_reasoning_with_tools: str = "(?!)"
    # Headers that go with its own key, each with the variable that gives it.
    header_variables: tuple[tuple[str, str], ...] = ()


ANTHROPIC = Provider(
    "anthropic",
    Api.MESSAGES,
    "https://api.anthropic.com",
    "/v1",
    ("ANTHROPIC_API_KEY",),
    "ANTHROPIC_BASE_URL",
    price_list="anthropic",
    header_variables=(("anthropic-workspace-id", "ANTHROPIC_WORKSPACE_ID"),),
    takes_top_k=True,
)
OPENAI = Provider(
    "openai",
    Api.CHAT,
    "https://api.openai.com",
    "/v1",
    ("OPENAI_API_KEY",),
    "OPENAI_BASE_URL",
    price_list="openai",
    limit_field="max_completion_tokens",
    no_reasoning_with_tools=r"gpt-(5\.[6-9]|[6-9])",
)
OPENROUTER = Provider(
    "openrouter",
    Api.CHAT,
    "https://openrouter.ai",
    "/api/v1",
    ("OPENROUTER_API_KEY",),
    "OPENROUTER_BASE_URL",
    price_list="openrouter",
    takes_top_k=True,
)
GEMINI = Provider(
    "gemini",
    Api.CHAT,
    "https://generativelanguage.googleapis.com",
    "/v1beta/openai",
    ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    "GEMINI_BASE_URL",
    "GOOGLE_GEMINI_BASE_URL",
    price_list="google",
)
OLLAMA = Provider(
    "ollama",
    Api.CHAT,
    "http://127.0.0.1:11434",
    "/v1",
    ("OLLAMA_API_KEY",),
    "OLLAMA_BASE_URL",
    "OLLAMA_HOST",
    needs_key=False,
    obeys_tool_choice=False,
    cuts_prompts=True,
)
PROVIDERS = {provider.name: provider for provider in (ANTHROPIC, OPENAI, OPENROUTER, GEMINI, OLLAMA)}


def split_id(model_id: str) -> tuple[Provider, str]:
    """Its provider, and the name that the provider knows it by."""
    prefix, colon, name = model_id.partition(":")
    provider = PROVIDERS.get(prefix.lower()) if colon else None
    return (provider, name) if provider else (ANTHROPIC, model_id)
