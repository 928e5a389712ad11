"""Prices and request options, by model."""

import os
import tomllib
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, model_validator

from cogpit_referee.mistakes import Mistake, describe
from cogpit_referee.toml_files import read_toml


class Tokens(NamedTuple):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class Model(BaseModel):
    """A row of the table. A model that is not in it has no price and no options."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, strict=True, defer_build=True)

    input: float | None = Field(None, ge=0)
    output: float | None = Field(None, ge=0)
    cache_read: float | None = Field(None, ge=0)
    cache_write: float | None = Field(None, ge=0)
    max_tokens: int = Field(1024, gt=0, le=1_000_000)
    options: dict[str, JsonValue] = {}

    @model_validator(mode="after")
    def _both_prices_or_neither(self) -> Self:
        if (self.input is None) != (self.output is None):
            raise ValueError("give both input and output, or neither")
        return self

    @property
    def priced(self) -> bool:
        return self.input is not None

    def cost(self, tokens: Tokens) -> float | None:
        if self.input is None or self.output is None:
            return None
        read = self.input * 0.1 if self.cache_read is None else self.cache_read
        write = self.input * 1.25 if self.cache_write is None else self.cache_write
        prices = (self.input, self.output, read, write)
        return sum(count * price for count, price in zip(tokens, prices, strict=True)) / 1e6

    def bill(self, tokens: Tokens | None) -> float | None:
        """What a purse is charged: None if the tokens are unknown, and nothing if there is no price."""
        return None if tokens is None else self.cost(tokens) or 0.0

    def worst_cost(self, input_tokens: int, max_tokens: int) -> float:
        """The most that a call can cost, however its input is billed."""
        ways = (Tokens(input_tokens, max_tokens), Tokens(0, max_tokens, 0, input_tokens))
        return max(self.cost(tokens) or 0.0 for tokens in ways)


def model_table() -> defaultdict[str, Model]:
    rows: dict[str, Any] = tomllib.loads(Path(__file__).with_name("models.toml").read_text(encoding="utf-8"))
    path = os.environ.get("COGPIT_MODELS")
    overrides = read_toml(Path(path), "model table") if path else {}
    table: defaultdict[str, Model] = defaultdict(Model)
    for name in rows | overrides:
        row = overrides.get(name, {})
        if whole_name := _dotted_name(name, row):
            raise Mistake(
                f'in the model table {path}: a model id with a dot needs quotes; write ["{whole_name}"]'
            )
        try:
            table[name] = Model.model_validate(rows.get(name, {}) | row if isinstance(row, dict) else row)
        except ValidationError as error:
            raise Mistake(f"in the model table {path}, under {name!r}: {describe(error)}") from None
    return table


def _dotted_name(name: str, row: object) -> str:
    """TOML reads [small2.5-7b] as a table "5-7b" inside "small2". Gives the id that was meant, or ""."""
    for key, inner in row.items() if isinstance(row, dict) else ():
        if isinstance(inner, dict) and key.lower().rstrip("s") != "option":
            return _dotted_name(f"{name}.{key}", inner) or f"{name}.{key}"
    return ""
