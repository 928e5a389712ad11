"""A screened Messages request, as a request for a chat completion."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import TypeAdapter, ValidationError

from cogpit_referee.models.model import Model
from cogpit_referee.models.providers import Api

Fields = dict[str, Any]

# Gemini wants each tool call back with its signature. A seat carries that in a redacted thinking block.
SIGNATURE_MARK = "tool-signature:"
# OpenRouter wants its `reasoning_details` back in the same way.
DETAILS_MARK = "reasoning-details:"
# The largest budget for thinking that each effort stands for.
_EFFORTS = {"low": 2048, "medium": 8192}
_TOOL_CHOICES = {"auto": "auto", "any": "required", "none": "none"}
# Any field but these is a sampling setting that the two APIs share, or one of the organiser's options.
_NOT_COPIED = {
    *("model", "system", "messages", "max_tokens", "max_completion_tokens", "stream", "stream_options"),
    *("stop_sequences", "tools", "tool_choice", "thinking", "output_config", "cache_control", "metadata"),
}


class Untranslatable(Exception):
    """The request asks for something that this model's API cannot do. The message says what."""


def why_untranslatable(request: Mapping[str, Any], model: Model) -> str:
    """What the request asks for that the model's API cannot do, or ""."""
    try:
        if model.api is Api.CHAT:
            chat_request(request, model)
    except Untranslatable as what:
        return str(what)
    return ""


def chat_request(request: Mapping[str, Any], model: Model) -> Fields:
    if "top_k" in request and not (model.provider.takes_top_k or "top_k" in model.options):
        raise Untranslatable("top_k")
    chat: Fields = {
        **{key: value for key, value in request.items() if key not in _NOT_COPIED},
        "model": model.name,
        "messages": _conversation(request),
        model.provider.limit_field: request["max_tokens"],
        **_tools(request, model),
        **_reasoning(request),
        **_format(request.get("output_config", {})),
    }
    if "tools" in chat and re.match(model.provider.no_reasoning_with_tools, model.name):
        chat["reasoning_effort"] = "none"
    if request.get("stop_sequences"):
        chat["stop"] = request["stop_sequences"]
    if request.get("stream"):
        chat |= {"stream": True, "stream_options": {"include_usage": True}}
    return chat


def _conversation(request: Mapping[str, Any]) -> list[Fields]:
    if request["messages"][-1]["role"] == "assistant":
        raise Untranslatable("a conversation that ends with the assistant's turn")
    system = _text_of(blocks_of(request.get("system", "")))
    turns = [{"role": "system", "content": system}] if system else []
    for message in request["messages"]:
        blocks = blocks_of(message["content"])
        turns += _user_turns(blocks) if message["role"] == "user" else [_assistant_turn(blocks)]
    return turns


def blocks_of(content: str | list[Fields]) -> list[Fields]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text_of(blocks: Sequence[Fields]) -> str:
    return "\n\n".join(block["text"] for block in blocks if block["type"] == "text")


def _user_turns(blocks: Sequence[Fields]) -> list[Fields]:
    """A turn for each tool's result, and then the user's. That one has the results' images too."""
    turns, own = [], []
    for block in blocks:
        if block["type"] == "tool_result":
            result = blocks_of(block.get("content", ""))
            text = f"Error: {_text_of(result)}" if block.get("is_error") else _text_of(result)
            turns.append({"role": "tool", "tool_call_id": block["tool_use_id"], "content": text})
            own += [part for part in result if part["type"] == "image"]
        elif block["type"] in ("text", "image"):
            own.append(block)
        else:
            raise Untranslatable(f"a {block['type']} block in the user's turn")
    if own or not turns:
        has_image = any(block["type"] == "image" for block in own)
        turns.append({"role": "user", "content": list(map(_part, own)) if has_image else _text_of(own)})
    return turns


def _part(block: Fields) -> Fields:
    if block["type"] == "text":
        return {"type": "text", "text": block["text"]}
    source = block["source"]
    return {"type": "image_url", "image_url": {"url": f"data:{source['media_type']};base64,{source['data']}"}}


def _assistant_turn(blocks: Sequence[Fields]) -> Fields:
    """Its earlier thoughts are left out, since a chat has no place for them."""
    calls = []
    signed: Fields = {}
    details: Fields = {}
    for block in blocks:
        if block["type"] == "tool_use":
            function = {"name": block["name"], "arguments": json.dumps(block["input"], ensure_ascii=False)}
            calls.append({"id": block["id"], "type": "function", "function": function, **signed})
            signed = {}
        elif block["type"] in ("image", "tool_result"):
            raise Untranslatable(f"a block of the type {block['type']} in the assistant's turn")
        elif block.get("data", "").startswith(SIGNATURE_MARK):
            signature = block["data"].removeprefix(SIGNATURE_MARK)
            signed = {"extra_content": {"google": {"thought_signature": signature}}}
        elif block.get("data", "").startswith(DETAILS_MARK):
            details = {"reasoning_details": _details_in(block["data"])}
    if calls:
        return {"role": "assistant", "content": _text_of(blocks) or None, "tool_calls": calls, **details}
    return {"role": "assistant", "content": _text_of(blocks)}


def _details_in(data: str) -> list[Fields]:
    """A seat could have written them, so they may hold nothing but plain values."""
    try:
        return TypeAdapter(list[dict[str, str | int | None]]).validate_json(data.removeprefix(DETAILS_MARK))
    except ValidationError:
        raise Untranslatable("a redacted thinking block that has been changed") from None


def _tools(request: Mapping[str, Any], model: Model) -> Fields:
    choice = request.get("tool_choice") or {"type": "auto"}
    kind, serial = str(choice.get("type")), bool(choice.get("disable_parallel_tool_use"))
    obeyed = model.provider.obeys_tool_choice
    if not request.get("tools") or (kind == "none" and not obeyed):
        return {}
    fields: Fields = {
        "tools": [{"type": "function", "function": _function(tool)} for tool in request["tools"]]
    }
    if (kind != "auto" or serial) and not obeyed:
        raise Untranslatable("a tool_choice that forces or limits the use of tools")
    if kind == "tool" and isinstance(choice.get("name"), str):
        fields["tool_choice"] = {"type": "function", "function": {"name": choice["name"]}}
    elif kind not in _TOOL_CHOICES:
        raise Untranslatable("that tool_choice")
    elif kind != "auto":
        fields["tool_choice"] = _TOOL_CHOICES[kind]
    return fields | ({"parallel_tool_calls": False} if serial else {})


def _function(tool: Fields) -> Fields:
    optional = {key: tool[key] for key in ("description", "strict") if tool.get(key)}
    return {"name": tool["name"], "parameters": tool["input_schema"], **optional}


def _reasoning(request: Mapping[str, Any]) -> Fields:
    """Adaptive thinking with no effort is left to the model."""
    thinking = request.get("thinking") or {"type": "adaptive"}
    kind, budget = thinking.get("type"), thinking.get("budget_tokens")
    effort = request.get("output_config", {}).get("effort")
    if kind == "disabled":
        effort = "none"
    elif kind == "enabled" and isinstance(budget, int):
        effort = effort or next((name for name, most in _EFFORTS.items() if budget <= most), "high")
    elif kind != "adaptive":
        raise Untranslatable("that kind of thinking")
    if effort and not isinstance(effort, str):
        raise Untranslatable("that effort")
    return {"reasoning_effort": effort} if effort else {}


def _format(config: Mapping[str, Any]) -> Fields:
    if unknown := sorted(config.keys() - {"effort", "format"}):
        raise Untranslatable(f"output_config.{unknown[0][:40]}")
    wanted = config.get("format")
    if wanted is None:
        return {}
    if not (isinstance(wanted, dict) and wanted.get("type") == "json_schema" and "schema" in wanted):
        raise Untranslatable("that output format")
    schema = {"name": "reply", "schema": wanted["schema"], "strict": True}
    return {"response_format": {"type": "json_schema", "json_schema": schema}}
