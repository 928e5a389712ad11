"""A Messages server that can take hundreds of calls at once, with limits and faults that a test can set.

Its answer depends only on the request, so a league's standings do not depend on when a call was made.
"""

import asyncio
import json
import threading
import time
import zlib
from collections import Counter

from aiohttp import web

from support.fake_model import FakeModel, message


class Service:
    """`fault(request)` gives None, "hang", or a status with its retry-after."""

    KEY = FakeModel.KEY

    def __init__(self, *, seconds=0.0, per_second=None, slots=None):
        # That of the model that answers. Another one gives other answers.
        self.name = "m"
        self.seconds, self.per_second, self.fault = seconds, per_second, lambda request: None
        self.answer = lambda request: json.dumps(
            {"order": (zlib.crc32(json.dumps(request).encode()) + len(self.name) - 1) % 9}
        )
        # By request, how often it was taken on and so paid for; and when each call was.
        self.paid, self.times = Counter(), []
        self.refused = self.hung = self.tests = self.in_flight = self.most_in_flight = 0
        self.connections = set()
        self._slots = asyncio.Semaphore(slots or 10**6)
        self._tokens, self._filled_at = 0, 0

    @property
    def calls(self):
        return self.paid.total()

    @property
    def environment(self):
        return {"ANTHROPIC_API_KEY": self.KEY, "ANTHROPIC_BASE_URL": self.url}

    def _is_over_the_limit(self):
        """A bucket that holds a second's worth of calls."""
        if self.per_second is None:
            return False
        now = time.monotonic()
        self._tokens = min(self.per_second, self._tokens + (now - self._filled_at) * self.per_second)
        self._filled_at = now
        if self._tokens < 1:
            return True
        self._tokens -= 1
        return False

    async def _handle(self, http):
        body = await http.read()
        request = json.loads(body)
        self.connections.add(http.transport.get_extra_info("peername"))
        fault = self.fault(request) or (self._is_over_the_limit() and (429, 1))
        if fault and fault != "hang":
            self.refused += 1
            return web.json_response(
                {}, status=fault[0], headers={"retry-after": str(fault[1])} if fault[1] else {}
            )
        if is_test_call(request):
            self.tests += 1
            return web.json_response(
                message("OK", usage={"input_tokens": 10, "output_tokens": 2}) | {"model": self.name}
            )
        self.paid[zlib.crc32(body)] += 1
        self.times.append(time.monotonic())
        if fault:
            self.hung += 1
            await asyncio.sleep(3600)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            async with self._slots:
                await asyncio.sleep(self.seconds)
        finally:
            self.in_flight -= 1
        return web.json_response(message(self.answer(request)) | {"model": self.name})

    async def _start(self):
        app = web.Application()
        app.add_routes([web.post("/v1/messages", self._handle)])
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


def is_test_call(request):
    return request["messages"][0]["content"] == "Say OK."
