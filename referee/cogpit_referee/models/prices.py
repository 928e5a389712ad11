"""What one call costs."""

from collections.abc import Sequence
from typing import NamedTuple

# Of the input price, where a row of the table gives no cache prices.
CACHE_READ_SHARE = 0.1
CACHE_WRITE_SHARE = 1.25


class Tokens(NamedTuple):
    """Of one call. Input leaves out what was cached, and output includes reasoning."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write


class Rates(NamedTuple):
    """Dollars per million tokens, for the whole of a call whose prompt has more tokens than `above`."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    above: int = -1

    def cost(self, tokens: Tokens) -> float:
        prompt = (
            tokens.input * self.input
            + tokens.cache_read * self.cache_read
            + tokens.cache_write * self.cache_write
        )
        return (prompt + tokens.output * self.output) / 1e6


class Prices(NamedTuple):
    # From that of the shortest prompts up.
    tiers: Sequence[Rates]
    # Who says so, for the user.
    source: str

    def cost(self, tokens: Tokens) -> float:
        return self._reached_by(tokens.prompt)[-1].cost(tokens)

    def worst_cost(self, prompt_tokens: int, max_tokens: int) -> float:
        """The most that a call can cost, however its prompt is billed."""
        return max(
            (
                prompt_tokens * max(rates.input, rates.cache_read, rates.cache_write)
                + max_tokens * rates.output
            )
            / 1e6
            for rates in self._reached_by(prompt_tokens)
        )

    def _reached_by(self, prompt_tokens: int) -> list[Rates]:
        return [rates for rates in self.tiers if prompt_tokens > rates.above]
