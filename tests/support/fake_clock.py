"""The match loop on a clock that jumps, with seats that need no sockets."""

import asyncio
import functools
from pathlib import Path

from cogpit_baselines.registry import find_baseline
from cogpit_proto.v1.seat_pb2 import ModelText, Ready
from cogpit_referee import DEFAULT_MODEL
from cogpit_referee.gateway.gateway import Gateway
from cogpit_referee.match.loop import Match
from cogpit_referee.models import ModelService, ModelTable, Tokens
from cogpit_referee.registry import find_game
from cogpit_referee.replay.records import Records
from cogpit_referee.replies import fields_of
from cogpit_referee.seats.seat import Occupant, Seat

SILENCE = None


class JumpingLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        super().__init__()
        self.now = 0.0
        self._selector.select = self._jump

    def _jump(self, timeout):
        assert timeout is not None, "the match would wait for ever"
        self.now += timeout
        return []

    def time(self):
        return self.now


class Puppet(Seat):
    """`script(question, count)` gives a reply, (seconds, reply) or SILENCE. A text is a model's.

    A puppet that consults a model is scripted only where there is prompt text.
    """

    def __init__(self, script=None, *, consults_model=False, joins=True, wakes_after=None):
        super().__init__(Occupant("grpc", name="puppet"))
        self.asked, self.times, self.shown = [], [], []
        self._script, self._consults, self._joins, self._wakes_after = (
            script,
            consults_model,
            joins,
            wakes_after,
        )

    async def open(self, start, gateway_port):
        self.start = start
        if self._joins:
            self.admit(Ready(protocol_version=1, consults_model=self._consults))

    def ask(self, question):
        loop = asyncio.get_running_loop()
        reply = fields_of(find_baseline(self.start.game)[1](question.view))
        if self._script and bool(question.prompt) == self._consults:
            self.asked.append(question)
            self.times.append(loop.time())
            reply = self._script(question, len(self.asked))
        seconds, reply = reply if isinstance(reply, tuple) else (0, reply)
        future = loop.create_future()

        def deliver():
            self.silences = 0
            if not future.done():
                future.set_result(ModelText(text=reply) if isinstance(reply, str) else reply)

        if reply is not SILENCE:
            loop.call_later(seconds, deliver)
        return future

    def show(self, question):
        self.shown.append(question)
        if len(self.shown) == self._wakes_after:
            self.silences = 0

    async def close(self, end):
        self.end = end


async def _always_ok(model, request, outcome):
    outcome.status, outcome.tokens = 200, Tokens()


def on_a_fake_clock(work):
    """What the coroutine gives, and the seconds that it took."""
    with asyncio.Runner(loop_factory=JumpingLoop) as runner:
        return runner.run(work), runner.get_loop().time()


def new_game(name, seed=7, **settings):
    game = find_game(name)
    return game(seed, game.settings_type.parse(game.settings_type.read_files(settings, Path())))


def run(name, *seats, key=True, spectators=(), **settings):
    """The results of a match, which is left in ./match, and the seconds that it took."""
    game = new_game(name, **settings)
    seats = [*seats, *(Puppet() for _ in game.slots[len(seats) :])]
    models = {DEFAULT_MODEL: ModelTable()[DEFAULT_MODEL]} if key else {}

    async def play(records):
        per_minute = game.settings.requests_per_minute
        service = ModelService()
        service._send_over_http = _always_ok
        gateway = Gateway(service, models, match="match", requests_per_minute=per_minute)
        return await Match(game, seats, records, gateway=gateway, spectators=spectators).play()

    with Records(Path("match")) as records:
        return on_a_fake_clock(play(records))


def with_a_fake_clock(test):
    """For a test that is a coroutine."""
    return functools.wraps(test)(lambda **fixtures: on_a_fake_clock(test(**fixtures))[0])
