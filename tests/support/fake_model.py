"""A scriptable Messages server. Unless told otherwise, its reply is the seat's standing orders.

As a program it serves on port 8080, and waits DELAY seconds before each reply.
"""

import contextlib
import json
import os
import socket
import struct
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {
    "input_tokens": 100,
    "output_tokens": 20,
    "cache_read_input_tokens": 500,
    "cache_creation_input_tokens": 40,
}


def message(text, *, stop="end_turn", before=(), usage=USAGE):
    content = [*before, {"type": "text", "text": text}]
    return {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": content,
            "stop_reason": stop, "usage": usage}  # fmt: skip


def standing_orders(request):
    system = request.get("system", "")
    return (system if isinstance(system, str) else system[-1]["text"]).partition("\n")[2]


def raw(status, body=b"", headers=()):
    def send(handler):
        handler.send_response(status)
        for header in {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            **dict(headers),
        }.items():
            handler.send_header(*header)
        handler.end_headers()
        handler.wfile.write(body)

    return send


def completion(text):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return raw(200, json.dumps({"choices": [choice]}).encode())


def reset(handler):
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    handler.connection.close()


def drip(handler):
    raw(200, b" ", {"Content-Length": 1000})(handler)
    for _ in range(100):
        time.sleep(0.1)
        handler.wfile.write(b" ")


def events(reply):
    text = reply["content"][-1]["text"]
    deltas = [{"type": "text_delta", "text": char} for char in text]
    opening = {**reply, "content": [], "stop_reason": None, "usage": {**reply["usage"], "output_tokens": 1}}
    for event in [
        {"type": "message_start", "message": opening},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reply["stop_reason"]},
         "usage": {"output_tokens": reply["usage"]["output_tokens"]}},
        {"type": "message_stop"},
    ]:  # fmt: skip
        yield f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_probe = request["messages"][0]["content"] == "Say OK."
        (server.probes if is_probe else server.requests).append(request)
        if (self.path, self.headers["Authorization"]) == (
            "/v1/chat/completions",
            f"Bearer {server.CHAT_KEY}",
        ):
            reply = completion(request["messages"][0]["content"].rpartition("\n")[2])
        elif self.path != "/v1/messages" or self.headers["x-api-key"] != server.KEY:
            reply = raw(401, json.dumps({"error": f"bad key {self.headers['x-api-key']}"}).encode())
        else:
            reply = (server.probe if is_probe else server.script)(request)
        if isinstance(reply, str):
            reply = message(reply)
        if isinstance(reply, dict) and request.get("stream"):
            reply = raw(200, b"".join(events(reply)), {"Content-Type": "text/event-stream"})
        elif isinstance(reply, dict):
            reply = raw(200, json.dumps(reply).encode())
        with contextlib.suppress(OSError):
            reply(self)

    def log_message(self, *_):
        pass


class FakeModel(ThreadingHTTPServer):
    """`script` and `probe` turn a request into a text, a message, or a function that writes the response."""

    KEY = "sk-made-up-MARKER-5c1f0e77"
    # With this one it answers a chat completion too, with the last line of the standing orders.
    CHAT_KEY = "sk-made-up-for-chat-0b7d21aa"
    block_on_close = False

    def __init__(self, address=("127.0.0.1", 0)):
        super().__init__(address, Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.probes, self.connections = [], [], 0
        self.script = standing_orders
        self.probe = lambda request: message("OK", usage={"input_tokens": 10, "output_tokens": 2})

    def verify_request(self, *_):
        self.connections += 1
        return True

    def handle_error(self, *_):
        pass

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


if __name__ == "__main__":
    served = FakeModel(("0.0.0.0", 8080))
    served.script = lambda request: time.sleep(float(os.environ["DELAY"])) or standing_orders(request)
    served.serve_forever()
