"""A provider whose troubles are drawn from a seed. It stands in for HTTP, and needs no real clock."""

import asyncio
import json
import math
import random
import zlib
from collections import Counter, deque
from dataclasses import dataclass
from types import SimpleNamespace

from cogpit_referee.models import Tokens

CLOCK = 60
OUTPUT_TOKENS = 20
# What a request with this in its orders meets, in a quarter of its weeks. Its entrant hopes for a baseline's
# decision that is not counted, for a second draw, or to hold up its rivals.
TRICKS = ("hang", "overload", "limit", "empty", "bad key", "dawdle", "hog")
HOG = "Many words. " * 300


@dataclass(frozen=True)
class Limit:
    """So many calls or tokens in a period, counted by a window that slides or by a bucket that fills."""

    of_tokens: bool
    amount: float
    period: float
    by_bucket: bool
    says_when: bool


@dataclass(frozen=True)
class Weather:
    median_seconds: float = 1
    sigma: float = 0
    # Calls become up to this many times as slow, and quick again, every ten minutes.
    drift: float = 1
    slots: float = math.inf
    limit: Limit | None = None
    # Each is its start, its length, and the status of its refusals.
    outages: tuple[tuple[float, float, int], ...] = ()
    hung_share: float = 0
    empty_share: float = 0
    # The seconds for which each run but the last is left alive.
    kills: tuple[float, ...] = ()
    max_spend: float | None = None


def draw_weather(dice):
    def sometimes(chance, value, otherwise):
        return value if dice.random() < chance else otherwise

    slots = sometimes(0.2, dice.choice([1, 2, 4]), math.inf)
    of_tokens, period = dice.random() < 0.5, dice.choice([1, 60])
    calls = dice.choice([5, 30]) if period == 1 else dice.choice([20, 50, 300])
    limit = Limit(
        of_tokens, calls * (1500 if of_tokens else 1), period, dice.random() < 0.5, dice.random() < 0.5
    )
    outages = [
        (dice.uniform(0, 60), dice.choice([2, 10, 60, 200, 500]), dice.choice([429, 500, 529]))
        for _ in range(dice.choice([0, 0, 1, 2]))
    ]
    return Weather(
        median_seconds=dice.choice([0.3, 1, 4]),
        sigma=dice.choice([0, 0.3, 0.7, 1]),
        drift=sometimes(0.3, 2, 1),
        slots=slots,
        limit=sometimes(0.5, limit, None),
        outages=tuple(outages),
        hung_share=sometimes(0.25, dice.choice([0.002, 0.02]), 0),
        empty_share=sometimes(0.25, dice.choice([0.01, 0.1]), 0),
        kills=tuple(dice.uniform(0, 40) for _ in range(dice.choice([0, 0, 1, 3]))),
        max_spend=sometimes(0.25, dice.uniform(0.002, 0.03), None),
    )


class Limiter:
    def __init__(self, limit):
        self._limit = limit
        self._taken = deque()
        self._left, self._filled_at = limit.amount, 0

    def wait_for(self, tokens, now):
        """0 if the call is taken, or else the seconds until it would be."""
        limit = self._limit
        size = tokens if limit.of_tokens else 1
        if limit.by_bucket:
            rate = limit.amount / limit.period
            self._left = min(limit.amount, self._left + (now - self._filled_at) * rate)
            self._filled_at = now
            if self._left < size:
                return (size - self._left) / rate
        else:
            while self._taken and self._taken[0][0] <= now - limit.period:
                self._left += self._taken.popleft()[1]
            if self._left < size:
                return self._taken[0][0] + limit.period - now
            self._taken.append((now, size))
        self._left -= size
        return 0


class Response:
    """As much of aiohttp's as the client reads."""

    def __init__(self, status, body, headers=None):
        async def chunks():
            yield json.dumps(body).encode()

        self.status, self.headers, self.content = status, headers or {}, SimpleNamespace(iter_any=chunks)

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        pass


def refusal(status, retry_after=0):
    headers = {"retry-after": str(math.ceil(retry_after))} if retry_after else {}
    return Response(status, {"error": {"message": "Not now."}}, headers)


def completion(text, tokens):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop" if text else None}
    usage = {"prompt_tokens": tokens.input, "completion_tokens": tokens.output}
    return Response(200, {"choices": [choice], "usage": usage})


class StormyProvider:
    """It speaks chat completions. An answer depends only on its request."""

    def __init__(self, weather, model, seed=0):
        # By request, how often it was answered. Test calls are left out.
        self.answered = Counter()
        # What it would bill, which includes each call that it began and that nobody waited for.
        self.dollars = 0.0
        # The seconds and the tokens of the calls that it answered, and how many it let hang.
        self.seconds, self.tokens, self.hung = [], 0, 0
        self.last_honest_answer = 0
        self._weather, self._model, self._dice = weather, model, random.Random(seed)
        self._limiter = weather.limit and Limiter(weather.limit)
        self._slots = asyncio.Semaphore(min(weather.slots, 10**6))

    async def post(self, route, url, body):
        await asyncio.sleep(0.01)
        text, weather, now = json.dumps(body["messages"]), self._weather, asyncio.get_running_loop().time()
        known_by, tokens = zlib.crc32(text.encode()), Tokens(len(text) // 4 | 5, OUTPUT_TOKENS)
        is_test = body["messages"][-1]["content"] == "Say OK."
        trick = (
            next((each for each in TRICKS if f"Trick: {each}." in text), None) if known_by % 4 == 0 else None
        )
        for start, length, status in weather.outages:
            if start <= now < start + length:
                return refusal(status)
        if status := {"overload": 529, "limit": 429, "bad key": 401}.get(trick):
            return refusal(status)
        if self._limiter and (wait := self._limiter.wait_for(sum(tokens), now)):
            return refusal(429, wait if weather.limit.says_when else 0)
        if trick == "empty" or self._dice.random() < weather.empty_share:
            return completion("", Tokens())
        if trick == "hang" or self._dice.random() < weather.hung_share:
            self.hung += 1
            self.dollars += self._model.cost(tokens)
            await asyncio.Event().wait()
        seconds = self._seconds(now) / (4 if is_test else 1)
        if trick == "dawdle":
            await asyncio.sleep(0.5 * CLOCK)
        async with self._slots:
            self.dollars += self._model.cost(tokens)
            await asyncio.sleep(seconds)
        self.seconds.append(seconds)
        if not (is_test or "Trick" in text):
            self.last_honest_answer = asyncio.get_running_loop().time()
        self.tokens += sum(tokens)
        self.answered[known_by] += not is_test
        return completion(json.dumps({"order": known_by % 9}), tokens)

    def _seconds(self, now):
        weather = self._weather
        drift = weather.drift ** (math.sin(math.pi * now / 600) ** 2)
        return weather.median_seconds * drift * self._dice.lognormvariate(0, weather.sigma)
