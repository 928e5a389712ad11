"""What happened since the last plan turn, and the part of it that each cog saw."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cogpit_proto.games.kitchen.constants import BOARD, COGS, PASS, STATIONS
from cogpit_proto.games.kitchen.layout import Layout
from cogpit_proto.v1 import kitchen_pb2 as wire
from cogpit_referee.game import Event

MOST_REASONS = 3


class Tick(NamedTuple):
    """The true state of the kitchen in one tick. Each list has an entry for each slot."""

    tiles: Sequence[int]
    # How each cog spent it, and the tile that it moved to or used.
    deeds: Sequence[tuple[str, int]]
    events: Sequence[Event]


def seen_by(slot: int, ticks: Sequence[Tick], layout: Layout, idling: Counter[str]) -> wire.Recent:
    """Returns what that cog saw in those ticks. `idling` has its own idle ticks, by reason."""
    in_sight, idle = [0] * COGS, [0] * COGS
    used = [Counter[str]() for _ in range(COGS)]
    happened = {kind: Counter[str]() for kind in ("serve", "expire", "burn")}
    for tiles, deeds, events in ticks:
        sight = layout.sight(tiles[slot])
        for ally, (how, target) in enumerate(deeds):
            if sight >> tiles[ally] & 1:
                in_sight[ally] += 1
                idle[ally] += how == "idle"
                if how == "working" and sight >> target & 1 and layout.cells[target] in STATIONS:
                    used[ally][STATIONS[layout.cells[target]]] += 1
        for event in events:
            place = {"serve": PASS, "expire": BOARD, "burn": event.get("station")}.get(event["type"])
            if place and sight >> layout.stations[place] & 1:
                happened[event["type"]][event.get("recipe") or place] += 1
    allies = (
        wire.Doings(slot=ally, ticks_in_sight=in_sight[ally], ticks_idle=idle[ally], used=_counts(used[ally]))
        for ally in range(COGS)
        if ally != slot
    )
    served, expired, burned = map(_counts, happened.values())
    return wire.Recent(
        allies=allies, served=served, expired=expired, burned=burned, idle=_counts(idling)[:MOST_REASONS]
    )


def _counts(counter: Counter[str]) -> list[wire.Count]:
    return [wire.Count(what=what, times=times) for what, times in counter.most_common()]
