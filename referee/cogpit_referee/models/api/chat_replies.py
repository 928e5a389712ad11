"""A chat completion, whole or in chunks, as a message or the events of its stream."""

import json
import secrets
from dataclasses import dataclass
from typing import Any

from cogpit_referee.models.api.chat_requests import DETAILS_MARK, SIGNATURE_MARK
from cogpit_referee.models.api.messages import Event, checked, usage_of_tokens
from cogpit_referee.models.prices import Tokens


@dataclass
class _ToolCall:
    id: str
    name: str
    arguments: str = ""
    signature: str = ""


class ChatReply:
    """Builds the message as its parts come. A whole completion is read as the only chunk of a stream.

    Text and thoughts are passed on at once. Tool calls come at the end, since their parts may be interleaved.
    """

    def __init__(self, model_id: str) -> None:
        # None unless the service says.
        self.tokens: Tokens | None = None
        self._head = {
            "id": f"msg_{secrets.token_hex(12)}",
            "type": "message",
            "role": "assistant",
            "model": model_id,
        }
        self._blocks: list[dict[str, Any]] = []
        # The pieces of text of the last block, while that is open.
        self._pieces: list[str] = []
        self._calls: list[_ToolCall] = []
        self._call_at: dict[object, _ToolCall] = {}
        self._details: list[dict[str, Any]] = []
        self._finish_reason = ""
        self._stop_reason = ""
        self._events: list[Event] = [{"type": "message_start", "message": self.message() | {"content": []}}]

    @property
    def finished(self) -> bool:
        return bool(self._finish_reason)

    @property
    def is_empty(self) -> bool:
        """Whether the model never ran: it wrote nothing, and either gave no reason for that or read nothing."""
        if self._blocks or self._calls or (self.tokens and self.tokens.output):
            return False
        return not self._finish_reason or (self._finish_reason == "stop" and self.tokens == Tokens())

    @property
    def is_only_reasoning(self) -> bool:
        """Once it has ended."""
        return self._stop_reason == "end_turn" and {block["type"] for block in self._blocks} == {"thinking"}

    def add_whole(self, completion: Any) -> None:
        choice = completion["choices"][0]
        self.add_chunk({**completion, "choices": [{**choice, "index": 0, "delta": choice.get("message")}]})

    def add_chunk(self, chunk: Any) -> None:
        if chunk.get("usage"):
            self.tokens = tokens_of_chat(chunk["usage"])
        for choice in chunk.get("choices") or ():
            if not choice.get("index"):
                self._add_delta(choice.get("delta") or {})
                self._finish_reason = _text(choice.get("finish_reason")) or self._finish_reason

    def end(self, stop_reason: str = "") -> None:
        """The stop reason is worked out, unless it is given."""
        if self._calls and self._details:
            self._open_block({"type": "redacted_thinking", "data": DETAILS_MARK + json.dumps(self._details)})
        for call in self._calls:
            self._add_call(call)
        self._close_block()
        self._stop_reason = stop_reason or self._stop_reason or self._why_it_stopped()
        ending = {"stop_reason": self._stop_reason, "stop_sequence": None}
        self._events.append({"type": "message_delta", "delta": ending, "usage": self._usage()})
        self._events.append({"type": "message_stop"})

    def new_events(self) -> list[Event]:
        events, self._events = self._events, []
        return events

    def message(self) -> dict[str, Any]:
        ending = {"stop_reason": self._stop_reason or None, "stop_sequence": None}
        return {**self._head, "content": self._blocks, **ending, "usage": self._usage()}

    def _usage(self) -> dict[str, int]:
        return usage_of_tokens(self.tokens or Tokens())

    def _why_it_stopped(self) -> str:
        if self._finish_reason.startswith("content_filter"):  # Gemini adds its reason
            return "refusal"
        if self._finish_reason == "length":
            return "max_tokens"
        return "tool_use" if any(block["type"] == "tool_use" for block in self._blocks) else "end_turn"

    def _add_delta(self, delta: Any) -> None:
        self._add_text("thinking", _text(delta.get("reasoning_content") or delta.get("reasoning")))
        content = delta.get("content")
        for part in content if isinstance(content, list) else [{"text": content}]:
            for thought in part.get("thinking") or ():  # as Mistral gives it
                self._add_text(
                    "thinking", thought if isinstance(thought, str) else _text(thought.get("text"))
                )
            self._add_text("text", _text(part.get("text")))
        for detail in delta.get("reasoning_details") or ():
            self._add_detail(detail)
        if refusal := _text(delta.get("refusal")):
            self._stop_reason = "refusal"
            self._add_text("text", refusal)
        for part in delta.get("tool_calls") or ():
            self._add_part_of_call(part)

    def _add_detail(self, detail: Any) -> None:
        """A stream splits the text of one of OpenRouter's `reasoning_details` over many chunks."""
        last = self._details[-1] if self._details else {}
        if "text" in last and all(last.get(key) == detail.get(key) for key in ("type", "index")):
            given = {key: value for key, value in detail.items() if value}
            last.update(given, text=_text(last["text"]) + _text(detail.get("text")))
        else:
            self._details.append(dict(detail))

    def _add_part_of_call(self, part: Any) -> None:
        """Not every service numbers its calls, so a new id begins a new one too."""
        function, call_id = part.get("function") or {}, _text(part.get("id"))
        call = self._call_at.get(part.get("index"))
        if call is None or (function.get("name") and call_id != call.id):
            call = _ToolCall(call_id or f"call_{secrets.token_hex(8)}", _text(function["name"]))
            self._call_at[part.get("index")] = call
            self._calls.append(call)
        call.arguments += _text(function.get("arguments"))
        call.signature += _text((part.get("extra_content") or {}).get("google", {}).get("thought_signature"))

    def _add_call(self, call: _ToolCall) -> None:
        """Arguments that are cut off or broken are the model's doing, and are passed on as the text that they are."""
        try:
            arguments = json.loads(call.arguments or "{}")
        except (ValueError, RecursionError):
            arguments = None
        if not isinstance(arguments, dict):
            self._add_text("text", call.arguments)
            return
        if call.signature:
            self._open_block({"type": "redacted_thinking", "data": SIGNATURE_MARK + call.signature})
        self._open_block({"type": "tool_use", "id": call.id, "name": call.name, "input": {}})
        self._blocks[-1]["input"] = arguments
        self._tell(
            "content_block_delta", delta={"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        )

    def _add_text(self, kind: str, text: str) -> None:
        """Its kind, "text" or "thinking", is the name of its block and of that block's field."""
        if not text:
            return
        if not self._blocks or self._blocks[-1]["type"] != kind:
            self._open_block({"type": kind, kind: "", **({"signature": ""} if kind == "thinking" else {})})
        self._pieces.append(text)
        self._tell("content_block_delta", delta={"type": f"{kind}_delta", kind: text})

    def _open_block(self, block: dict[str, Any]) -> None:
        self._close_block()
        self._blocks.append(dict(block))
        self._tell("content_block_start", content_block=block)

    def _close_block(self) -> None:
        if self._pieces:
            self._blocks[-1][self._blocks[-1]["type"]] = "".join(self._pieces)
            self._pieces = []
        if self._blocks:
            self._tell("content_block_stop")

    def _tell(self, kind: str, **fields: object) -> None:
        """An event about the last block."""
        self._events.append({"type": kind, "index": len(self._blocks) - 1, **fields})


def _text(value: object) -> str:
    if not isinstance(value, str | None):
        raise TypeError("not text")
    return value or ""


def tokens_of_chat(usage: Any) -> Tokens:
    """The prompt's count includes what was cached. Gemini counts reasoning only in the total."""
    prompt, details = usage["prompt_tokens"], usage.get("prompt_tokens_details") or {}
    read = min(details.get("cached_tokens") or 0, prompt)
    written = min(details.get("cache_write_tokens") or 0, prompt - read)
    output = max(usage.get("completion_tokens") or 0, (usage.get("total_tokens") or 0) - prompt)
    return checked(Tokens(prompt - read - written, output, read, written))
