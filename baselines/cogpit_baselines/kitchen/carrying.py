"""Where a cog takes the item that it holds."""

from collections.abc import Iterable
from functools import lru_cache, partial
from typing import NamedTuple

from cogpit_baselines.kitchen.belief import Belief, Cog
from cogpit_baselines.kitchen.needs import STALE_BOARD, STUCK, Good, Needs
from cogpit_baselines.kitchen.territory import Territory
from cogpit_proto.games.kitchen.constants import (
    BURNED,
    CHOP,
    CHOPPED,
    CLEAN_PLATE,
    DIRTY_PLATE,
    RECIPES,
    SINK,
)
from cogpit_proto.games.kitchen.layout import FAR

# Counters that another side can use are few, so an item that is not for it goes there last.
SHARED_COST = 99


class Intent(NamedTuple):
    """To stand on one of the goal's tiles, and then to use the target if there is one."""

    goal: int
    target: int = 0
    # Ticks for which the cog will stand there.
    uses: int = 1
    # It is only passing the time, and makes way for anyone.
    waiting: bool = False
    # The station that its item is bound for.
    onward: str = ""


@lru_cache(4096)
def _use(territory: Territory, target: int, uses: int = 1, onward: str = "") -> Intent:
    return Intent(territory.layout.beside[target] & territory.floor, target, uses, onward=onward)


class Carrying:
    def __init__(self, belief: Belief, needs: Needs, *, pass_only: bool) -> None:
        self._belief = belief
        self._territory = belief.territory
        self._needs = needs
        self.pass_only = pass_only
        self.use = partial(_use, belief.territory)
        # A cog with an order keeps a shared counter free for an ally on the other side who cannot put its item down.
        self.makes_room = bool(needs.order) and any(
            ally.item and ally.still >= STUCK and not belief.territory.floor >> ally.tile & 1
            for ally in belief.allies
        )

    def free(self, counters: Iterable[int]) -> list[int]:
        lying, allowed = self._belief.lying, self._belief.layout.pass_counters
        return [tile for tile in counters if tile not in lying and (not self.pass_only or tile in allowed)]

    def can_send(self, item: str, station: str) -> bool:
        """Whether there is room to pass an item out. Of several places, dirty plates leave one free."""
        exits = self._territory.exits[station]
        kept_free = 1 if self.makes_room or (item == DIRTY_PLATE and len(exits) > 2) else 0
        return len(self.free(exits)) > kept_free

    def intent(self, cog: Cog) -> Intent | None:
        """None if it has nowhere to go."""
        belief, territory = self._belief, self._territory
        need = self._needs.met_by.get(Good(cog.item, cog.tile, cog))
        if cog.item in CHOPPED:
            return self._to_bench(cog, CHOP, bool(belief.on_chop), belief.chop_uses)
        if cog.item == DIRTY_PLATE:
            return self._to_bench(cog, SINK, bool(belief.sink_uses), belief.sink_uses)
        if need is None:
            return self.put_down(cog, territory.counters)
        if need.station not in territory.stations:
            return self._send(cog, need.station)
        if need.ready_in == FAR:
            if cog.item in RECIPES and territory.board_is_handy and belief.board_age > STALE_BOARD:
                return Intent(territory.board_view)
            return self._lay_by(cog, need.station)
        if need.station == CHOP and cog.item != CLEAN_PLATE and belief.on_chop:
            return self._to_bench(cog, CHOP, True, belief.chop_uses)
        stove = belief.stoves.get(need.station)
        tile = belief.layout.stations[need.station]
        intent = self.use(tile, 2 if stove and stove.phase == BURNED else 1, need.station)
        early = need.ready_in - territory.steps[need.station][cog.tile]
        return intent._replace(target=0, uses=early + 1, waiting=early > 2) if early > 0 else intent

    def _to_bench(self, cog: Cog, bench: str, busy: bool, uses: int) -> Intent | None:
        belief, territory = self._belief, self._territory
        if bench not in territory.stations:
            return self._send(cog, bench)
        steps = territory.steps[bench]
        if busy:
            # Only empty hands finish at a bench, so if none are at it, these must be freed.
            tended = any(
                not ally.item and not ally.age and not steps[ally.tile] and ally.still < 3
                for ally in belief.allies
            )
            tended = tended or (cog is not belief.me and not belief.me.item and not steps[belief.me.tile])
            if not (uses and tended):
                return self._lay_by(cog, bench)
            if not steps[cog.tile]:
                return self.use(belief.layout.stations[bench], 3)._replace(target=0)
        return self.use(belief.layout.stations[bench], 3, bench)

    def _send(self, cog: Cog, station: str) -> Intent | None:
        territory = self._territory
        if not self.can_send(cog.item, station):
            return self.put_down(cog, territory.counters)
        intent = self.put_down(cog, territory.exits[station])
        return intent and intent._replace(onward=station)

    def _lay_by(self, cog: Cog, station: str) -> Intent | None:
        territory = self._territory
        steps, reach = territory.steps[station], self._needs.shelf_reach(station)
        near = self.free(tile for tile in territory.shelves[station] if steps[tile] <= reach)
        if not near:
            return self.put_down(cog, territory.counters)
        walk = territory.layout.steps_to(1 << cog.tile, territory.floor)
        return self.use(min(near, key=lambda t: walk[t] + steps[t] * 1.5))

    def put_down(self, cog: Cog, counters: Iterable[int]) -> Intent | None:
        """On the nearest of them that is free."""
        territory = self._territory
        walk = territory.layout.steps_to(1 << cog.tile, territory.layout.floor)
        free = self.free(counters)
        return (
            self.use(min(free, key=lambda t: walk[t] + SHARED_COST * (t in territory.shared)))
            if free
            else None
        )
