"""A provider with no sockets, and the real model service and engine in front of it, for a clock that jumps."""

import asyncio
import contextlib
import json
import math
import zlib
from collections import Counter
from pathlib import Path
from unittest import mock

from cogpit.engine import Engine, Job, ResultCache, Roster, SchedulerOptions, open_scheduler
from cogpit.listener import NOBODY, Listener
from cogpit.players.connection import Access
from cogpit.store import Store
from cogpit_referee import DEFAULT_MODEL
from cogpit_referee.models import Call, Ledger, ModelService, ModelTable, Stakes, Tokens
from cogpit_referee.registry import find_game
from cogpit_referee.seats.seat import Occupant
from support.fake_model import message
from support.service import is_test_call

HANG = "hang"
USED = Tokens(100, 20, 500, 40)
CALL_COST = 30e-6


class Provider:
    """`fault(request)` gives None, HANG, or a Trouble with its retry-after. An answer depends only on its request."""

    def __init__(self, seconds=1.0, slots=10**6):
        self.seconds, self.fault = seconds, lambda request: None
        # By request, how often it was taken on and so paid for; and when each request of any kind came.
        self.paid, self.times = Counter(), []
        self.tests = self.refused = self.in_flight = self.most_in_flight = 0
        self._slots = asyncio.Semaphore(slots)

    async def __call__(self, model, request, outcome):
        self.times.append(asyncio.get_running_loop().time())
        fault = self.fault(request)
        if fault and fault != HANG:
            self.refused += 1
            await asyncio.sleep(0.01)
            outcome.tokens, outcome.status, outcome.retry_after = Tokens(), 503, fault[1]
            outcome.fail(fault[0], "said no")
            return
        known_by = zlib.crc32(json.dumps(request).encode())
        if is_test_call(request):
            self.tests += 1
        else:
            self.paid[known_by] += 1
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            async with self._slots:
                await asyncio.sleep(10**6 if fault else self.seconds)
        finally:
            self.in_flight -= 1
        outcome.status, outcome.tokens = 200, USED
        outcome.body = json.dumps(message(json.dumps({"order": known_by % 9}))).encode()


def now():
    return asyncio.get_running_loop().time()


def default_model():
    return ModelTable()[DEFAULT_MODEL]


def call(words, model=None, seconds=60, *, by_cogpit=True):
    model = model or default_model()
    request = {"model": model.id, "max_tokens": 100, "messages": [{"role": "user", "content": words}]}
    return Call(model, request, seconds, "seat 0", "match", words, by_cogpit, slot=0, turn=0)


class Heard(Listener):
    def __init__(self):
        self.warnings, self.progresses = [], []

    def warn(self, message, excerpt=()):
        self.warnings.append(message)

    def progress(self, progress):
        self.progresses.append(progress)


def roster(orders="Order.", **settings):
    """A prompt, as "mine", and a baseline, as "partner"."""
    game, models = find_game("bullwhip"), {DEFAULT_MODEL: default_model()}
    return Roster(
        game=game.name,
        rules_version=game.rules_version,
        settings=game.settings_type.parse({"weeks": 4, "episode_timeout": 0, **settings}),
        seed=1,
        occupants={"mine": Occupant("prompt", "", "mine", orders), "partner": Occupant("scripted", "mirror")},
        resolved={},
        model_users={"mine"},
        access=Access(models, models),
    )


def seeds_of(roster, indexes):
    """On each seed, the prompt takes each slot."""
    lineups = [tuple("mine" if at == slot else "partner" for at in range(4)) for slot in range(4)]
    return [[Job(roster, index, lineup) for lineup in lineups] for index in indexes]


def service_on(provider, ledger=None, *, rated, warn=NOBODY.warn):
    service = ModelService(ledger, warn, stakes=Stakes.RATED if rated else Stakes.ONE_MATCH)
    service._send_over_http = provider
    return service


@contextlib.contextmanager
def without_workers():
    """Every match is played on the engine's own event loop, and so on its clock."""
    with mock.patch("cogpit.engine.engine.FEW_TURNS", math.inf):
        yield


@contextlib.asynccontextmanager
async def engine_on(provider, folder="run", listener=None, *, workers=None, max_spend=None):
    """A scheduler on an engine of its own, and its store."""
    listener = listener or Heard()
    with Store.claim(Path(folder)) as store, without_workers():
        ledger = Ledger(max_spend, store.spent(), store.save_spent)
        engine = Engine(service_on(provider, ledger, rated=True, warn=listener.warn), workers)
        async with open_scheduler(
            engine, ResultCache(store, listener), ledger, SchedulerOptions(), listener
        ) as scheduler:
            yield scheduler, store
