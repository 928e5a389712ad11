"""All that is known of a model. It holds no key, so it can be sent to a worker."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from cogpit_referee.mistakes import Mistake
from cogpit_referee.models.endpoints import Endpoint, origin_of, provider_url, request_url, variable_value
from cogpit_referee.models.prices import Prices, Tokens
from cogpit_referee.models.providers import Api, Provider

# Input that is billed beyond a token for each byte of the request.
IMAGE_TOKENS = {Api.MESSAGES: 5000, Api.CHAT: 50_000}
TOOL_PREAMBLE_TOKENS = 1000


@dataclass(frozen=True, kw_only=True)
class Model:
    # As the user wrote it, and as its service knows it.
    id: str
    name: str
    provider: Provider
    api: Api
    # If these are empty, its provider's variables say.
    base_url: str
    key_variable: str
    prices: Prices | None
    max_tokens: int
    options: Mapping[str, Any]
    headers: Mapping[str, str] = field(repr=False)
    # It always thinks, and shows its thought only if it is asked to.
    summarize_thinking: bool
    # A prompt seat's requests carry the JSON schema of its reply.
    reply_schema: bool
    # Any of several models may answer.
    is_router: bool
    # 0 is no limit.
    requests_per_minute: int
    concurrency: int

    def cost(self, tokens: Tokens) -> float | None:
        """Of one call. It is None if the model has no price."""
        return self.prices.cost(tokens) if self.prices else None

    def bill(self, tokens: Tokens | None) -> float | None:
        """What is booked for a call: None if the tokens are unknown, and nothing if there is no price."""
        return None if tokens is None else self.cost(tokens) or 0.0

    def worst_cost(self, request: Mapping[str, Any]) -> float:
        """The most that this request can cost: a token for each of its bytes, and all of its `max_tokens`."""
        if not self.prices:
            return 0.0
        written = json.dumps(request, ensure_ascii=False).encode(errors="surrogatepass")
        tokens = len(written) + IMAGE_TOKENS[self.api] * written.count(b'"type": "image"')
        if request.get("tools") or request.get("output_config"):
            tokens += TOOL_PREAMBLE_TOKENS
        return self.prices.worst_cost(tokens, request["max_tokens"])

    def require_price(self, limit: str) -> None:
        """For a limit on dollars, which is given by the name that the user knows it by."""
        if not self.prices:
            raise Mistake(
                f"{limit} cannot be enforced for {self.id}, which has no price. "
                "Give it a price in a model table (a TOML file), and set COGPIT_MODELS to that file's path"
            )

    @property
    def key_variables(self) -> tuple[str, ...]:
        """Those that may hold its key. A provider's key is never sent to a server that only a row names."""
        if self.key_variable:
            return (self.key_variable,)
        if self.base_url and origin_of(self.base_url) != origin_of(provider_url(self.provider)[0]):
            return ()
        return self.provider.key_variables

    @property
    def _set_variable(self) -> str:
        """The first of its key variables that is set, or ""."""
        return next(filter(variable_value, self.key_variables), "")

    @property
    def lacks_key(self) -> bool:
        needs_key = self.key_variable or (self.key_variables and self.provider.needs_key)
        return bool(needs_key) and not self._set_variable

    def key_status(self) -> str:
        """For the user, who is never shown the key."""
        if self._set_variable:
            return f"{self._set_variable} is set"
        return f"{self.key_variables[0]} is not set" if self.lacks_key else "none needed"

    def how_to_give_key(self) -> str:
        advice = f"Set {(self.key_variables or self.provider.key_variables)[0]} for {self.id}"
        if not self.key_variable and variable_value(self.provider.url_variable):
            return f"{advice} (any text will do, if its server needs no API key)."
        return f"{advice}, or choose another model; `cogpit models` lists the providers."

    def further_headers(self) -> dict[str, str]:
        """Those of its row, and those that go with its provider's own key."""
        has_providers_key = self.key_variables == self.provider.key_variables
        variables = self.provider.header_variables if has_providers_key else ()
        given = {name: _header_in(variable) for name, variable in variables if variable_value(variable)}
        return {**given, **self.headers}

    def served_at(self) -> tuple[str, str]:
        """Its base URL, and where the user gives that."""
        if self.base_url:
            return self.base_url, "base_url in the model table"
        return provider_url(self.provider)

    def endpoint(self) -> Endpoint:
        variable = self._set_variable
        key = _header_in(variable)
        key_source = variable or next(iter(self.key_variables), "a key_variable in the model table")
        base_url, url_source = self.served_at()
        return Endpoint(request_url(base_url, self.api, self.provider), key, key_source, url_source)


def _header_in(variable: str) -> str:
    value = variable_value(variable)
    if not (value.isascii() and value.isprintable()):
        raise Mistake(f"{variable} contains a character that no API key has; copy the API key again")
    return value


def thinking_budget(options: Mapping[str, Any]) -> int:
    """The tokens that these options set aside for thinking. A request's max_tokens must be more."""
    thinking = options.get("thinking")
    budget = thinking.get("budget_tokens") if isinstance(thinking, dict) else 0
    return budget if isinstance(budget, int) else 0
