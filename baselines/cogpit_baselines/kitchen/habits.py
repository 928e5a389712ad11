"""How a crew cog chooses its job: by its habit, and by what the radio asks of it."""

import hashlib
from typing import NamedTuple

from cogpit_proto.games.kitchen.constants import BOARD, HOLD
from cogpit_proto.games.kitchen.speech import requests_in
from cogpit_proto.v1.kitchen_pb2 import Order, View

# One cog in so many never takes another job.
STUBBORN = 4


class Character(NamedTuple):
    habit: str
    listens: bool


def character_of(view: View) -> Character:
    """Returns the cog's character, from a hash of its slot and all four aliases, so that no prompt can list them."""
    dice = hashlib.sha256(" ".join([str(view.slot), *view.aliases]).encode()).digest()
    jobs = [station for station in view.legal_stations if station not in (BOARD, HOLD)] or [HOLD]
    return Character(jobs[int.from_bytes(dice[:8]) % len(jobs)], bool(dice[8] % STUBBORN))


def plan(view: View) -> Order:
    """Keeps its job until it is asked for another that it can reach, and announces the job that it has."""
    habit, listens = character_of(view)
    job = (listens and view.order.station) or habit
    for call in view.radio if listens else ():
        allies = tuple(alias for alias in view.aliases if alias != call.alias)
        asked = requests_in(call.text, allies).get(view.aliases[view.slot], "")
        job = asked if asked in view.legal_stations else job
    return Order(station=job, say=f"I am on {job}.")
