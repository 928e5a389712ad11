"""Ollama's own chat API. Unlike its chat completions, it can be given a context, and be told never to cut a prompt."""

import json
from collections.abc import Mapping
from typing import Any

SMALLEST_CONTEXT = 8192
# Few texts have more tokens than this.
TOKENS_PER_BYTE = 0.5
# No bot's request may make the server take more memory than so long a prompt needs.
MOST_PROMPT_TOKENS = 24_000
# Chat completions have these defaults, whatever the model's own are.
_DEFAULTS = {"temperature": 1, "top_p": 1}
_SAMPLING = {"temperature", "top_p", "top_k", "seed", "stop", "frequency_penalty", "presence_penalty"}


def is_plain(chat: Mapping[str, Any]) -> bool:
    """Whether a request for a chat completion is just text, with no tool, image or stream."""
    only_text = all(
        each.keys() == {"role", "content"} and isinstance(each["content"], str) for each in chat["messages"]
    )
    has_no_other_format = "json_schema" in chat.get("response_format", {"json_schema": None})
    return (
        only_text
        and has_no_other_format
        and chat.keys()
        <= {"model", "messages", "max_tokens", "reasoning_effort", "response_format", *_SAMPLING}
    )


def context_for(chat: Mapping[str, Any]) -> int:
    """Room for its prompt and its whole reply. It is a power of two, since each new size loads the model again."""
    prompt = TOKENS_PER_BYTE * len(json.dumps(chat["messages"]))
    return 1 << int(min(prompt, MOST_PROMPT_TOKENS) + chat["max_tokens"]).bit_length()


def native_request(chat: Mapping[str, Any], context: int) -> dict[str, Any]:
    sampling = _DEFAULTS | {key: chat[key] for key in _SAMPLING & chat.keys()}
    request = {
        "model": chat["model"],
        "messages": chat["messages"],
        "stream": False,
        "truncate": False,
        "shift": False,
        "options": {**sampling, "num_predict": chat["max_tokens"], "num_ctx": context},
    }
    if "response_format" in chat:
        request["format"] = chat["response_format"]["json_schema"]["schema"]
    if effort := chat.get("reasoning_effort"):
        request["think"] = False if effort == "none" else effort
    return request


def digest_in(tags: Any, name: str) -> str:
    """Returns the digest of the model with that name in Ollama's list of its models, or "" if it is not listed."""
    names = (name.lower(), f"{name.lower()}:latest")
    return next((str(model["digest"]) for model in tags["models"] if model["name"].lower() in names), "")


def as_completion(reply: Any) -> dict[str, Any]:
    message = {"content": reply["message"].get("content"), "reasoning": reply["message"].get("thinking")}
    usage = {
        "prompt_tokens": reply.get("prompt_eval_count", 0),
        "completion_tokens": reply.get("eval_count", 0),
    }
    return {"choices": [{"message": message, "finish_reason": reply.get("done_reason")}], "usage": usage}
