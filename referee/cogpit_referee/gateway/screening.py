"""Which requests a seat may send on. Only what is listed here passes.

Server tools, MCP servers, and URL or file sources would be a way out of the seat. Faster or
regional service and hour-long caching would cost more than the table says. A malformed request
could make a service fail in a way that looks like an outage.
"""

import contextlib
import json
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from cogpit_referee.mistakes import describe
from cogpit_referee.models import Model, why_untranslatable

MAX_REQUEST_BYTES = 256 * 1024
MAX_TOKENS = 8192


class Refused(Exception):
    """The seat's own fault. The message goes back to it."""


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class _Cache(_Part):
    type: Literal["ephemeral"]
    ttl: Literal["5m"] = "5m"


class _Cacheable(_Part):
    cache_control: _Cache | None = None


class _Text(_Cacheable):
    type: Literal["text"]
    text: str
    citations: None = None


class _Bytes(_Part):
    type: Literal["base64"]
    media_type: Literal["image/png", "image/jpeg", "image/gif", "image/webp"]
    data: str


class _Image(_Cacheable):
    type: Literal["image"]
    source: _Bytes


class _Thinking(_Part):
    type: Literal["thinking", "redacted_thinking"]
    thinking: str = ""
    signature: str = ""
    data: str = ""


class _ToolUse(_Cacheable):
    type: Literal["tool_use"]
    id: str
    name: str
    input: dict[str, JsonValue]
    caller: dict[Literal["type"], Literal["direct"]] | None = None


class _ToolResult(_Cacheable):
    type: Literal["tool_result"]
    tool_use_id: str
    content: list[Annotated[_Text | _Image, Field(discriminator="type")]] | str = ""
    is_error: bool = False


class _Message(_Part):
    role: Literal["user", "assistant"]
    content: (
        list[Annotated[_Text | _Image | _Thinking | _ToolUse | _ToolResult, Field(discriminator="type")]]
        | str
    )


class _Tool(_Cacheable):
    type: Literal["custom"] | None = None
    name: str
    description: str = ""
    input_schema: dict[str, JsonValue]
    strict: bool = False


class _Request(_Cacheable):
    model: str
    max_tokens: int = Field(gt=0)
    messages: list[_Message] = Field(min_length=1)
    system: list[_Text] | str = ""
    stream: bool = False
    stop_sequences: list[str] = []
    tools: list[_Tool] = []
    tool_choice: dict[str, JsonValue] = {}
    thinking: dict[str, JsonValue] = {}
    output_config: dict[str, JsonValue] = {}
    metadata: dict[str, JsonValue] = {}
    temperature: float = 1
    top_p: float = 1
    top_k: int = 0


def screen(body: bytes, model: Model) -> dict[str, Any]:
    """The request as it will be sent: parsed and written again, so that nothing unread slips by."""
    try:
        fields = json.loads(body)
        json.dumps(fields, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError):
        raise Refused("the request is not valid JSON") from None
    if not isinstance(fields, dict):
        raise Refused("the request must be a JSON object")
    _drop_nulls(fields)
    # The organiser's own options pass as they stand.
    options = model.options
    own = {key: value for key, value in fields.items() if key not in options or options[key] != value}
    try:
        request = _Request.model_validate(own)
    except ValidationError as error:
        raise Refused(
            f"the gateway serves only text, inline images and a player's own tools ({describe(error)})"
        ) from None
    if request.model != model.id:
        raise Refused(f"this seat may call only the model {model.id}")
    cap = max(MAX_TOKENS, model.max_tokens)
    if request.max_tokens > cap:
        raise Refused(f"max_tokens may be at most {cap}")
    if what := why_untranslatable(fields, model):
        raise Refused(f"{model.id} is served by chat completions, and cannot take {what}")
    return fields


def _drop_nulls(request: dict[str, Any]) -> None:
    """From the blocks of its messages. The SDK's `model_dump()` writes every field that it knows of, set or not."""
    # Validation says what is wrong with a request of any other shape.
    with contextlib.suppress(KeyError, TypeError, AttributeError):
        for message in request["messages"]:
            if isinstance(message["content"], list):
                blocks = message["content"]
                message["content"] = [
                    {key: value for key, value in each.items() if value is not None} for each in blocks
                ]
