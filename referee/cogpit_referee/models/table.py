"""The model table: the user's rows, laid over Cogpit's own, or else over what genai-prices knows."""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, ValidationError

from cogpit_referee.mistakes import Mistake, describe
from cogpit_referee.models.endpoints import is_own_ollama, require_url
from cogpit_referee.models.listed_prices import listed_prices
from cogpit_referee.models.model import Model, thinking_budget
from cogpit_referee.models.prices import CACHE_READ_SHARE, CACHE_WRITE_SHARE, Prices, Rates
from cogpit_referee.models.providers import OLLAMA, Api, Provider, split_id
from cogpit_referee.toml_files import read_toml

# By a price that the user gives, the others that followed from the old one, and so no longer hold.
_OUTDATED_BY = {"input": ("cache_read", "cache_write", "tiers"), "output": ("tiers",)}

# For a model that is not known to answer without thinking. A thought counts against max_tokens.
ROOM_TO_THINK = 4096
_ROUTERS = ("openrouter/auto", "openrouter/free")
# As in global.anthropic.claude-haiku-5-5-v1:0.
_BEDROCK_ID = re.compile(r"(?:[a-z-]+\.)?anthropic\.(claude-.+?)(?:-\d{8})?(?:-v\d+(?::\d+)?)?")

_Dollars = Annotated[float, Field(ge=0)]


def _variable_name(text: str) -> str:
    """What is wrong is not shown, since it may be the key itself."""
    if not re.fullmatch(r"[A-Za-z_]\w{0,63}", text.strip(), re.ASCII):
        raise ValueError(
            "give the name of the variable that contains the API key, such as MY_API_KEY, and never the API key itself"
        )
    return text.strip()


def _header_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]+", text):
        raise ValueError("a header's name may have only letters, digits, - and _")
    if text.lower() in ("content-length", "content-type", "transfer-encoding"):
        raise ValueError("Cogpit sets that header itself")
    return text


def _header_value(text: str) -> str:
    """What is wrong is not shown, since it may be a secret."""
    if not (text.isascii() and text.isprintable()):
        raise ValueError("a header's value must be one line of ASCII")
    return text.strip()


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, strict=True, defer_build=True)


class _Tier(_Table):
    above: int = Field(ge=0)
    input: _Dollars
    output: _Dollars
    cache_read: _Dollars | None = None
    cache_write: _Dollars | None = None


class _Row(_Table):
    input: _Dollars | None = None
    output: _Dollars | None = None
    cache_read: _Dollars | None = None
    cache_write: _Dollars | None = None
    tiers: list[_Tier] = []
    max_tokens: int | None = Field(None, gt=0, le=1_000_000)
    options: dict[str, JsonValue] = {}
    api: (
        Annotated[Literal["messages", "chat"], BeforeValidator(lambda text: str(text).strip().lower())] | None
    ) = None
    base_url: Annotated[str, AfterValidator(require_url)] = ""
    key_variable: Annotated[str, AfterValidator(_variable_name)] = ""
    headers: dict[
        Annotated[str, AfterValidator(_header_name)], Annotated[str, AfterValidator(_header_value)]
    ] = {}
    summarize_thinking: bool = False
    reply_schema: bool | None = None
    router: bool | None = None
    requests_per_minute: int = Field(0, ge=0, le=10**9)
    concurrency: int = Field(0, ge=0, le=10**9)


class ModelTable:
    """Any id can be looked up. One that nobody has a row for has no price and no options."""

    def __init__(self) -> None:
        self._built_in = tomllib.loads(Path(__file__).with_name("models.toml").read_text(encoding="utf-8"))
        self._path = os.environ.get("COGPIT_MODELS")
        self._own = read_toml(Path(self._path), "model table") if self._path else {}
        for model_id, row in self._own.items():
            if whole_id := _dotted_id(model_id, row):
                raise Mistake(
                    f'in the model table {self._path}: a model id with a dot needs quotes; write ["{whole_id}"]'
                )
            self._row(model_id, row)

    def ids(self) -> list[str]:
        """Those that have a row."""
        return list(self._built_in | self._own)

    def key_variables(self) -> set[str]:
        """Those that the user's rows name."""
        return {row["key_variable"].strip() for row in self._own.values() if "key_variable" in row}

    def __getitem__(self, model_id: str) -> Model:
        provider, name = split_id(model_id)
        if not name:
            raise Mistake(f"the model id {model_id!r} names a provider and no model; write {model_id}NAME")
        own = _row_for(model_id, self._own)
        known, source = self._known(model_id, provider, name, own)
        outdated = {key for price in own for key in _OUTDATED_BY.get(price, ())}
        row = self._row(model_id, {key: known[key] for key in known.keys() - outdated} | own)
        return Model(
            id=model_id,
            name=name,
            provider=provider,
            api=Api(row.api or provider.api),
            base_url=row.base_url,
            key_variable=row.key_variable,
            prices=self._prices(model_id, row, "your table" if own.keys() & _Tier.model_fields else source),
            max_tokens=self._max_tokens(model_id, row, own),
            options=row.options,
            headers={name.lower(): value for name, value in row.headers.items()},
            summarize_thinking=row.summarize_thinking,
            reply_schema=provider == OLLAMA if row.reply_schema is None else row.reply_schema,
            is_router=name in _ROUTERS if row.router is None else row.router,
            requests_per_minute=row.requests_per_minute,
            concurrency=row.concurrency,
        )

    def _known(
        self, model_id: str, provider: Provider, name: str, own: dict[str, Any]
    ) -> tuple[dict[str, Any], str]:
        """What the user's row is laid over, and where that is from."""
        base_url = own.get("base_url", "").strip()
        on_bedrock = _BEDROCK_ID.fullmatch(name)
        if built_in := _row_for(on_bedrock[1] if on_bedrock else model_id, self._built_in):
            return built_in, "Cogpit's table"
        if own.keys() >= {"input", "output"}:
            return {}, ""
        if is_own_ollama(provider, name, base_url):
            return {"input": 0, "output": 0}, "it runs on your own server"
        return listed_prices(provider, name, base_url), "genai-prices"

    def _row(self, model_id: str, fields: object) -> _Row:
        try:
            return _Row.model_validate(fields)
        except ValidationError as error:
            raise self._mistake(model_id, describe(error)) from None

    def _prices(self, model_id: str, row: _Row, source: str) -> Prices | None:
        if (row.input is None) != (row.output is None) or (row.tiers and row.input is None):
            raise self._mistake(model_id, "give both the input and the output price, or neither")
        if row.input is None:
            return None
        tiers = sorted(row.tiers, key=lambda tier: tier.above)
        return Prices([_rates(row, -1), *(_rates(tier, tier.above) for tier in tiers)], source)

    def _max_tokens(self, model_id: str, row: _Row, own: dict[str, Any]) -> int:
        """A budget for thinking comes on top of the usual room for the reply."""
        budget, usual = thinking_budget(row.options), row.max_tokens or ROOM_TO_THINK
        if usual > budget:
            return usual
        if "max_tokens" in own:
            raise self._mistake(
                model_id, f"max_tokens must be above thinking.budget_tokens, which is {budget}"
            )
        return budget + usual

    def _mistake(self, model_id: str, problem: str) -> Mistake:
        return Mistake(f"in the model table {self._path}, under {model_id!r}: {problem}")


def _row_for(model_id: str, rows: dict[str, Any]) -> dict[str, Any]:
    """That of the id as it is written, or else of the same id with its provider written another way."""
    alike = (row for other, row in rows.items() if split_id(other) == split_id(model_id))
    row: dict[str, Any] = rows[model_id] if model_id in rows else next(alike, {})
    return row


def _rates(row: _Row | _Tier, above: int) -> Rates:
    assert row.input is not None and row.output is not None
    cache_read = CACHE_READ_SHARE * row.input if row.cache_read is None else row.cache_read
    cache_write = CACHE_WRITE_SHARE * row.input if row.cache_write is None else row.cache_write
    return Rates(row.input, row.output, cache_read, cache_write, above)


def _dotted_id(name: str, row: object) -> str:
    """TOML reads [small2.5-7b] as a table "5-7b" inside "small2". Gives the id that was meant, or ""."""
    for key, inner in row.items() if isinstance(row, dict) else ():
        if isinstance(inner, dict) and key.lower().rstrip("s") not in (
            "option",
            "tier",
            "thinking",
            "header",
        ):
            return _dotted_id(f"{name}.{key}", inner) or f"{name}.{key}"
    return ""
