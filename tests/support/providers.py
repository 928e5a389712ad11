"""A mock of each provider, with that service's own paths, headers, replies and errors.

Each request and each reply is checked against the types of the maker's SDK. Gemini, Ollama, vLLM and
llama.cpp tell their users to call this API with OpenAI's. Nothing here uses Cogpit's translator.
"""

# ruff: noqa: RUF012

import contextlib
import json
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from support.fake_model import FakeModel, raw

HELLO = [{"role": "user", "content": "Hello."}]
# What every reply has used. 600 tokens of prompt, of which 500 were cached; 20 of output, of which 8 were reasoning.
TOKENS = {"input_tokens": 100, "output_tokens": 20, "cache_read_tokens": 500}


@dataclass
class Says:
    """What a model answers, in no API's form."""

    text: str = ""
    thought: str = ""
    # Pairs of a tool's name and its input.
    calls: list = field(default_factory=list)
    # "", "out of tokens" or "refused".
    ending: str = ""


@cache
def _adapter(sdk_type):
    return TypeAdapter(sdk_type)


def conforms(sdk_type, value, extra="forbid"):
    def consume(part):  # pydantic checks an Iterable only as it is read
        if isinstance(part, dict | list | Iterator):
            for inner in part.values() if isinstance(part, dict) else part:
                consume(inner)

    consume(_adapter(sdk_type).validate_python(value, extra=extra))


def error(status, body, **headers):
    return raw(
        status, json.dumps(body).encode(), {name.replace("_", "-"): value for name, value in headers.items()}
    )


def event_stream(*parts):
    return raw(200, b"".join(parts), {"Content-Type": "text/event-stream"})


def halves(text):
    return [half for half in (text[: len(text) // 2], text[len(text) // 2 :]) if half]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if (listing := self.server.listing_at(self.path)) else 404)
        body = json.dumps(listing).encode()
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        mock = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        mock.headers.append(dict(self.headers))
        try:
            respond = mock.response_to(self.path, self.headers, request)
        except Exception as flaw:
            mock.flaws.append(flaw)
            respond = raw(500)
        with contextlib.suppress(OSError):
            respond(self)

    def log_message(self, *_):
        pass


class Mock(FakeModel):
    """`script` and `probe` turn a request into `Says`, the name of a behaviour, or a function that responds."""

    # The id by which Cogpit calls it, and the name by which it knows that model.
    ID = NAME = ""
    PATH = ""
    ERRORS = {}

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = _Handler
        self.KEY = f"made-up-{type(self).__name__}-5c1f0e77"
        self.headers, self.flaws = [], []
        self.script = lambda request: Says('{"order": 9}')
        self.probe = lambda request: Says("OK")
        self._closed = threading.Event()

    def __exit__(self, *more):
        self._closed.set()
        super().__exit__(*more)
        assert self.flaws == []

    def variables(self):
        return {}

    def row(self):
        """Of the model table."""
        return ""

    def listing_at(self, path):
        return None

    def response_to(self, path, headers, request):
        return self._served(path, headers, request, self.whole)

    def _served(self, path, headers, request, whole):
        if path != self.PATH:
            return self.ERRORS["wrong path"]
        if not self.admits(headers):
            return self.ERRORS["bad key"]
        self.check_request(request)
        assert request["model"] == self.NAME
        is_probe = request["messages"][-1]["content"] == "Say OK."
        (self.probes if is_probe else self.requests).append(request)
        answer = (self.probe if is_probe else self.script)(request)
        if isinstance(answer, Says):
            return event_stream(*self.stream(answer, request)) if request.get("stream") else whole(answer)
        return self.behaviour(answer, request) if isinstance(answer, str) else answer

    def behaviour(self, name, request):
        if name == "hang":
            return lambda handler: self._closed.wait(60)
        if name == "garbage":
            return raw(200, b"<html>Hello</html>", {"Content-Type": "text/html"})
        if name == "empty object":
            return event_stream(b"data: {}\n\n") if request.get("stream") else raw(200, b"{}")
        if name in ("broken off", "error midway"):
            opening = list(self.stream(Says('{"order": 9}'), request))[:3]
            return event_stream(*opening, self.ERROR_EVENT * (name == "error midway"))
        return self.ERRORS[name]

    def admits(self, headers):
        return headers["Authorization"] == f"Bearer {self.KEY}"


def _anthropic_error(status, kind, message, headers=(), **more):
    body = {"type": "error", "error": {"type": kind, "message": message, **more}, "request_id": "req_1"}
    return error(status, body, **dict(headers))


class Anthropic(Mock):
    ID, NAME, PATH = "anthropic:claude-haiku-5-5", "claude-haiku-5-5", "/v1/messages"
    ERROR_EVENT = b'data: {"type": "error", "error": {"type": "overloaded_error", "message": "QUOTE"}}\n\n'
    ERRORS = {
        "outage": _anthropic_error(529, "overloaded_error", "Overloaded QUOTE"),
        "rate limit": _anthropic_error(429, "rate_limit_error", "Slow down QUOTE", {"retry_after_ms": 300}),
        "no credit": _anthropic_error(400, "invalid_request_error", "Your credit balance is too low QUOTE"),
        "bad key": _anthropic_error(401, "authentication_error", "invalid x-api-key QUOTE"),
        "unknown model": _anthropic_error(404, "not_found_error", "model: QUOTE"),
        "wrong path": _anthropic_error(404, "not_found_error", "Not Found QUOTE"),
        "rejected": _anthropic_error(400, "invalid_request_error", "prompt is too long QUOTE"),
        "no workspace": _anthropic_error(
            400, "invalid_request_error", "This API key needs the anthropic-workspace-id header"
        ),
        "spending cap": _anthropic_error(
            429, "rate_limit_error", "Cap QUOTE", details={"error_code": "enforced_spend_limit_reached"}
        ),
    }

    def variables(self):
        return {"ANTHROPIC_API_KEY": self.KEY, "ANTHROPIC_BASE_URL": self.url}

    def admits(self, headers):
        return headers["x-api-key"] == self.KEY and headers["anthropic-version"]

    def check_request(self, request):
        from anthropic.types import message_create_params as sdk

        streams = request.get("stream")
        conforms(
            sdk.MessageCreateParamsStreaming if streams else sdk.MessageCreateParamsNonStreaming, request
        )
        assert request["max_tokens"] > request.get("thinking", {}).get("budget_tokens", 0)

    def _message(self, says):
        content = [{"type": "thinking", "thinking": says.thought, "signature": "s"}] * bool(says.thought)
        content += [{"type": "text", "text": says.text}] * bool(says.text)
        content += [
            {"type": "tool_use", "id": f"id_{name}", "name": name, "input": given}
            for name, given in says.calls
        ]
        usual = "tool_use" if says.calls else "end_turn"
        stop = {"": usual, "out of tokens": "max_tokens", "refused": "refusal"}[says.ending]
        usage = {"input_tokens": 100, "output_tokens": 20, "cache_read_input_tokens": 500}
        head = {"id": "msg_1", "type": "message", "role": "assistant", "model": self.NAME}
        return {**head, "content": content, "stop_reason": stop, "usage": usage}

    def whole(self, says):
        from anthropic.types import Message

        conforms(Message, self._message(says))
        return error(200, self._message(says))

    def stream(self, says, request):
        from anthropic.types import RawMessageStreamEvent

        whole = self._message(says)
        opening = {
            **whole,
            "content": [],
            "stop_reason": None,
            "usage": {**whole["usage"], "output_tokens": 1},
        }
        events = [{"type": "message_start", "message": opening}]
        for index, block in enumerate(whole["content"]):
            kind = block["type"]
            if kind == "tool_use":
                empty, deltas = {"input": {}}, [("input_json", "partial_json", json.dumps(block["input"]))]
            else:
                empty, deltas = {kind: ""}, [(kind, kind, half) for half in halves(block[kind])]
            events.append({"type": "content_block_start", "index": index, "content_block": block | empty})
            for name, key, text in deltas:
                events.append(
                    {
                        "type": "content_block_delta",
                        "index": index,
                        "delta": {"type": f"{name}_delta", key: text},
                    }
                )
            events.append({"type": "content_block_stop", "index": index})
        ending = {
            "type": "message_delta",
            "delta": {"stop_reason": whole["stop_reason"]},
            "usage": {"output_tokens": 20},
        }
        for event in [*events, ending, {"type": "message_stop"}]:
            conforms(RawMessageStreamEvent, event)
            yield f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()


class Bedrock(Anthropic):
    ID = NAME = "global.anthropic.claude-haiku-5-5"
    PATH = "/anthropic/v1/messages"
    ERRORS = Anthropic.ERRORS | {
        "bad key": error(403, {"Message": "Authentication failed QUOTE"}),
        "unknown model": error(400, {"message": "The provided model identifier is invalid. QUOTE"}),
    }

    def variables(self):
        return {"AWS_BEARER_TOKEN_BEDROCK": self.KEY}

    def row(self):
        return (
            f'["{self.ID}"]\nbase_url = "{self.url}/anthropic"\nkey_variable = "AWS_BEARER_TOKEN_BEDROCK"\n'
        )

    def admits(self, headers):
        """It takes only a bearer token, and not beside the other header."""
        return Mock.admits(self, headers) and "x-api-key" not in headers


def _openai_error(status, message, kind="invalid_request_error", code=None, **headers):
    return error(
        status, {"error": {"message": message, "type": kind, "param": None, "code": code}}, **headers
    )


class OpenAI(Mock):
    ID, NAME, PATH = "openai:gpt-5.4-mini", "gpt-5.4-mini", "/v1/chat/completions"
    # The only field by which it limits a reply.
    LIMIT = "max_completion_tokens"
    # Where it puts a thought, if it shows one.
    THOUGHT = None
    ERROR_EVENT = b'data: {"error": {"message": "QUOTE", "type": "server_error"}}\n\n'
    ERRORS = {
        "outage": _openai_error(503, "Overloaded QUOTE", "server_error"),
        "rate limit": _openai_error(
            429, "Slow down QUOTE", "tokens", "rate_limit_exceeded", retry_after="0.3"
        ),
        "no credit": _openai_error(429, "Over your quota QUOTE", "insufficient_quota", "insufficient_quota"),
        "bad key": _openai_error(401, "Incorrect API key provided QUOTE", code="invalid_api_key"),
        "unknown model": _openai_error(404, "It does not exist QUOTE", code="model_not_found"),
        "wrong path": _openai_error(404, "Invalid URL QUOTE"),
        "rejected": _openai_error(400, "Too long QUOTE", code="context_length_exceeded"),
        "flagged": _openai_error(400, "Your prompt was flagged", code="invalid_prompt"),
        "responses only": _openai_error(
            404, "This model is only supported in v1/responses and not in v1/chat/completions."
        ),
        "no room": _openai_error(400, "Could not finish the message because max_tokens was reached"),
    }

    def variables(self):
        return {"OPENAI_API_KEY": self.KEY, "OPENAI_BASE_URL": f"{self.url}/v1"}

    def check_request(self, request):
        assert request.keys() & {"max_tokens", "max_completion_tokens"} == {self.LIMIT}
        self.check_types(request)

    def check_types(self, request):
        from openai.types.chat import completion_create_params as sdk

        streams = request.get("stream")
        conforms(
            sdk.CompletionCreateParamsStreaming if streams else sdk.CompletionCreateParamsNonStreaming,
            request,
        )

    def check_reply(self, reply):
        from openai.types.chat import ChatCompletion, ChatCompletionChunk

        conforms(
            ChatCompletion if reply["object"] == "chat.completion" else ChatCompletionChunk, reply, "allow"
        )

    def usage(self):
        details = {
            "prompt_tokens_details": {"cached_tokens": 500},
            "completion_tokens_details": {"reasoning_tokens": 8},
        }
        return {"prompt_tokens": 600, "completion_tokens": 20, "total_tokens": 620, **details}

    def turn(self, says):
        """The message, and its finish_reason."""
        message = {"role": "assistant", "content": says.text or None}
        if says.thought and self.THOUGHT:
            message[self.THOUGHT] = says.thought
        if says.calls:
            functions = [{"name": name, "arguments": json.dumps(given)} for name, given in says.calls]
            message["tool_calls"] = [
                {"id": f"id_{each['name']}", "type": "function", "function": each} for each in functions
            ]
        if says.ending == "refused":
            return self.refusal(message)
        return message, "length" if says.ending else "tool_calls" if says.calls else "stop"

    def refusal(self, message):
        return message | {"content": None, "refusal": "I cannot."}, "stop"

    def _reply(self, kind, choices, **more):
        reply = {"id": "c1", "object": kind, "created": 1, "model": self.NAME, "system_fingerprint": "fp"}
        self.check_reply(reply := {**reply, "choices": choices, **more})
        return reply

    def whole(self, says):
        message, finish = self.turn(says)
        choice = {"index": 0, "message": message, "finish_reason": finish}
        return error(200, self._reply("chat.completion", [choice], usage=self.usage()))

    def call_deltas(self, calls):
        """First each call's name, and then their arguments in halves, interleaved."""
        deltas = [
            {**call, "index": at, "function": call["function"] | {"arguments": ""}}
            for at, call in enumerate(calls)
        ]
        for half in (0, 1):
            parts = enumerate(halves(call["function"]["arguments"])[half] for call in calls)
            deltas += [{"index": at, "function": {"arguments": part}} for at, part in parts]
        return [{"tool_calls": [delta]} for delta in deltas]

    def stream(self, says, request):
        message, finish = self.turn(says)
        texts = [key for key in (self.THOUGHT, "content", "refusal") if message.get(key)]
        deltas = [
            {"role": "assistant", "content": ""},
            *({key: half} for key in texts for half in halves(message[key])),
        ]
        choices = [
            {"delta": delta, "finish_reason": None}
            for delta in deltas + self.call_deltas(message.get("tool_calls", []))
        ]
        choices.append({"delta": {}, "finish_reason": finish})
        chunks = [self._reply("chat.completion.chunk", [{"index": 0, **choice}]) for choice in choices]
        if request.get("stream_options", {}).get("include_usage"):
            chunks.append(self._reply("chat.completion.chunk", [], usage=self.usage()))
        yield from (f"data: {json.dumps(chunk)}\n\n".encode() for chunk in chunks)
        yield b"data: [DONE]\n\n"


class _Compatible(OpenAI):
    LIMIT = "max_tokens"

    def refusal(self, message):
        return message, "content_filter"


def _coded_error(status, code, message, headers=(), **more):
    return error(status, {"error": {"code": code, "message": message, **more}}, **dict(headers))


class OpenRouter(_Compatible):
    ID, NAME, PATH = "openrouter:openai/gpt-5.4-mini", "openai/gpt-5.4-mini", "/api/v1/chat/completions"
    THOUGHT = "reasoning"
    ERROR_EVENT = (
        b': PROCESSING\n\ndata: {"error": {"code": 502, "message": "QUOTE"}, '
        b'"choices": [{"index": 0, "delta": {"content": ""}, "finish_reason": "error"}]}\n\n'
    )
    ERRORS = {
        "outage": _coded_error(200, 502, "Provider returned error", metadata={"raw": "Down QUOTE"}),
        "rate limit": _coded_error(402, 402, "In-flight budget QUOTE", {"retry_after": "0.3"}),
        "no credit": _coded_error(402, 402, "Insufficient credits QUOTE"),
        "bad key": _coded_error(401, 401, "User not found QUOTE"),
        "unknown model": _coded_error(400, 400, "openai/gone is not a valid model ID QUOTE"),
        "wrong path": _coded_error(404, 404, "Not Found QUOTE"),
        "empty reply": error(
            200,
            {
                "choices": [{"message": {"role": "assistant", "content": ""}, "finish_reason": None}],
                "usage": {"prompt_tokens": 0, "completion_tokens": 0},
            },
        ),
        "rejected": _coded_error(200, 400, "Too long QUOTE"),
        "flagged": _coded_error(
            403, 403, "Flagged", metadata={"reasons": ["violence"], "flagged_input": "..."}
        ),
    }

    def variables(self):
        return {"OPENROUTER_API_KEY": self.KEY, "OPENROUTER_BASE_URL": f"{self.url}/api/v1"}

    def check_types(self, request):
        from openrouter.components import ChatRequest

        conforms(ChatRequest, request)

    def check_reply(self, reply):
        from openrouter.components import ChatResult, ChatStreamChunk

        conforms(ChatResult if reply["object"] == "chat.completion" else ChatStreamChunk, reply)


def _google_error(status, name, message, *details):
    return error(
        status, [{"error": {"code": status, "message": message, "status": name, "details": details}}]
    )


def _over_quota(name, limit, delay):
    said = f"You exceeded your current quota. Quota exceeded for metric: generate_content_requests, limit: {limit}"
    return _google_error(
        429, "RESOURCE_EXHAUSTED", said, {"violations": [{"quotaId": name}]}, {"retryDelay": delay}
    )


class Gemini(_Compatible):
    ID, NAME, PATH = "gemini:gemini-3.5-flash", "gemini-3.5-flash", "/v1beta/openai/chat/completions"
    SIGNED = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
    FILTERED = "content_filter: PROHIBITED_CONTENT"
    ERRORS = {
        "outage": _google_error(503, "UNAVAILABLE", "The model is overloaded QUOTE"),
        "rate limit": _google_error(
            429, "RESOURCE_EXHAUSTED", "Over your quota QUOTE", {"retryDelay": "0.3s"}
        ),
        "minute quota": _over_quota("GenerateRequestsPerMinutePerProjectPerModel-FreeTier", 5, "1s"),
        "daily quota": _over_quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier", 20, "41s"),
        "no quota": _over_quota("GenerateRequestsPerMinutePerProjectPerModel-FreeTier", 0, "41s"),
        "monthly cap": _google_error(
            429, "RESOURCE_EXHAUSTED", "Your project has exceeded its monthly spending cap."
        ),
        "bad key": _google_error(400, "INVALID_ARGUMENT", "Please pass a valid API key QUOTE"),
        "unknown model": _google_error(404, "NOT_FOUND", "models/gone is not found QUOTE"),
        "wrong path": raw(404, b"<html>QUOTE: no such model of URL</html>", {"Content-Type": "text/html"}),
        "rejected": _google_error(400, "INVALID_ARGUMENT", "Too long QUOTE"),
    }

    def variables(self):
        return {"GEMINI_API_KEY": self.KEY, "GOOGLE_GEMINI_BASE_URL": self.url}

    def check_types(self, request):
        """It wants its signature back on the first call of a turn."""
        plain = json.loads(json.dumps(request))
        for message in plain["messages"]:
            if calls := message.get("tool_calls"):
                assert calls[0].pop("extra_content") == self.SIGNED["extra_content"]
        super().check_types(plain)

    def check_reply(self, reply):
        """But for its own finish_reason, and for calls that come with no index."""
        plain = json.loads(json.dumps(reply).replace(self.FILTERED, "content_filter"))
        for choice in plain["choices"]:
            for call in choice.get("delta", {}).get("tool_calls", ()):
                call["index"] = 0
        super().check_reply(plain)

    def usage(self):
        return super().usage() | {"completion_tokens": 12, "completion_tokens_details": None}

    def turn(self, says):
        message, finish = super().turn(says)
        for call in message.get("tool_calls", ())[:1]:
            call |= self.SIGNED
        return message, "stop" if says.calls else finish

    def refusal(self, message):
        return {"role": "assistant"}, self.FILTERED

    def call_deltas(self, calls):
        return [{"tool_calls": [call]} for call in calls]


class Ollama(_Compatible):
    """As behind a proxy that passes on only chat completions."""

    ID, NAME, THOUGHT = "ollama:qwen3:4b", "qwen3:4b", "reasoning"
    ERRORS = {
        "outage": _openai_error(500, "model runner has unexpectedly stopped QUOTE", "api_error"),
        "rate limit": error(429, {"error": "too many concurrent requests QUOTE"}, retry_after="0.3"),
        "bad key": error(401, {"error": "unauthorized QUOTE"}),
        "unknown model": _openai_error(404, "model 'qwen3:4b' not found QUOTE", "not_found_error"),
        "wrong path": raw(404, b"404 page not found QUOTE", {"Content-Type": "text/plain"}),
        "rejected": _openai_error(400, "does not support tools QUOTE"),
    }

    def variables(self):
        return {"OLLAMA_HOST": self.url.removeprefix("http://")}

    def admits(self, headers):
        return "Authorization" not in headers and "x-api-key" not in headers


class NativeOllama(Ollama):
    def __init__(self):
        super().__init__()
        self.native_requests = []
        self.digest = "2bfd38a7daaf"
        # In nanoseconds, as its own API reports them.
        self.durations = {}

    def listing_at(self, path):
        models = [{"name": "other:latest", "digest": "0"}, {"name": self.NAME, "digest": self.digest}]
        return {"models": models} if path == "/api/tags" else None

    def response_to(self, path, headers, request):
        """A request to its own API is kept, and is then served as the chat completion that it stands for."""
        if path != "/api/chat":
            return super().response_to(path, headers, request)
        assert request.keys() <= {
            "model",
            "messages",
            "stream",
            "truncate",
            "shift",
            "think",
            "options",
            "format",
        }
        self.native_requests.append(request)
        options = dict(request["options"])
        chat = {
            "model": request["model"],
            "messages": request["messages"],
            "max_tokens": options.pop("num_predict"),
        }
        if "think" in request:
            chat["reasoning_effort"] = request["think"] or "none"
        return self._served(self.PATH, headers, chat, self._native)

    def _native(self, says):
        message = {"role": "assistant", "content": says.text, "thinking": says.thought}
        ending = {"done": True, "done_reason": "length" if says.ending == "out of tokens" else "stop"}
        counts = {"prompt_eval_count": 600, "eval_count": 20}
        return error(200, {"model": self.NAME, "message": message, **ending, **counts, **self.durations})


class Vllm(_Compatible):
    ID = NAME = "Qwen/Qwen3-8B"
    THOUGHT = "reasoning"
    ERRORS = {
        "outage": _openai_error(500, "EngineCore encountered an issue QUOTE", "InternalServerError", 500),
        "bad key": error(401, {"error": "Unauthorized QUOTE"}),
        "unknown model": error(
            404, {"object": "error", "message": "The model `x` does not exist QUOTE", "code": 404}
        ),
        "wrong path": error(404, {"detail": "Not Found QUOTE"}),
        "rejected": _openai_error(400, "Too long QUOTE", "BadRequestError", 400),
    }

    def variables(self):
        return {"LAB_KEY": self.KEY}

    def row(self):
        return f'["{self.ID}"]\napi = "chat"\nbase_url = "{self.url}/v1"\nkey_variable = "LAB_KEY"\n'


class LlamaCpp(_Compatible):
    ID = NAME = "llama"
    THOUGHT = "reasoning_content"
    ERRORS = {
        "outage": _coded_error(503, 503, "Loading model QUOTE", type="unavailable_error"),
        "bad key": _coded_error(401, 401, "Invalid API Key QUOTE", type="authentication_error"),
        "wrong path": _coded_error(404, 404, "File Not Found QUOTE", type="not_found_error"),
        "rejected": _coded_error(400, 400, "Failed to parse tools QUOTE", type="invalid_request_error"),
    }
    admits, variables = Ollama.admits, Mock.variables

    def row(self):
        return f'[{self.ID}]\napi = "Chat"\nbase_url = "{self.url}"\n'


MOCKS = [Anthropic, Bedrock, OpenAI, OpenRouter, Gemini, Ollama, Vllm, LlamaCpp]


@contextlib.contextmanager
def serving(monkeypatch, *kinds):
    """Those mocks, with the environment and ./models.toml pointed at them."""
    with contextlib.ExitStack() as stack:
        mocks = [stack.enter_context(kind()) for kind in kinds]
        Path("models.toml").write_text("".join(mock.row() for mock in mocks))
        monkeypatch.setenv("COGPIT_MODELS", "models.toml")
        for name, value in (pair for mock in mocks for pair in mock.variables().items()):
            monkeypatch.setenv(name, value)
        yield mocks


def only(*kinds):
    """Runs a test once with each of those as its `mock`."""
    return pytest.mark.parametrize("mock", kinds, indirect=True)
