"""All that the gateway knows of a model, except its key."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cogpit_referee.gateway.prices import Prices, Tokens
from cogpit_referee.gateway.providers import Api, Provider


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
    # 0 is no limit.
    requests_per_minute: int
    concurrency: int

    def cost(self, tokens: Tokens) -> float | None:
        """Of one call. It is None if the model has no price."""
        return self.prices.cost(tokens) if self.prices else None

    def bill(self, tokens: Tokens | None) -> float | None:
        """What is booked for a call: None if the tokens are unknown, and nothing if there is no price."""
        return None if tokens is None else self.cost(tokens) or 0.0

    def worst_cost(self, prompt_tokens: int, max_tokens: int) -> float:
        return self.prices.worst_cost(prompt_tokens, max_tokens) if self.prices else 0.0


def thinking_budget(options: Mapping[str, Any]) -> int:
    """The tokens that these options set aside for thinking. A request's max_tokens must be more."""
    thinking = options.get("thinking")
    budget = thinking.get("budget_tokens") if isinstance(thinking, dict) else 0
    return budget if isinstance(budget, int) else 0
