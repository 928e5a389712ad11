"""From intents to one move, and out of any jam that planning did not foresee."""

import zlib

from cogpit_baselines.kitchen.belief import Belief, Cog
from cogpit_baselines.kitchen.carrying import Carrying, Intent
from cogpit_baselines.kitchen.scratch import Scratch
from cogpit_baselines.kitchen.traffic import Walker, plan_walk
from cogpit_proto.games.kitchen.constants import MOVES
from cogpit_proto.games.kitchen.layout import tiles_of

# Blocked moves after which a cog that stands still is taken for a wall, and for how many ticks.
BUMPS = 3
DETOUR_TICKS = 20
# Ticks without headway before a cog backs off at random.
STALLED = 5
# How often it backs off before it leaves its item to others.
HOPELESS = 4
# The same, counted from its last use of anything, for a jam in which it keeps moving.
FRUITLESS = 90

_REVERSES = {1: 2, 2: 1, 3: 4, 4: 3}


class Movement:
    def __init__(self, belief: Belief, scratch: Scratch, yield_to: int | None) -> None:
        self._belief = belief
        self._layout = layout = belief.layout
        self._territory = territory = belief.territory
        self._scratch = scratch
        self._yield_to = yield_to
        self._me = me = belief.me
        self._in_sight = [ally for ally in belief.allies if not ally.age]
        # A cog that is outside its zone may cross anything to get there.
        self._floor = territory.floor if territory.floor >> me.tile & 1 else layout.floor

    @property
    def _occupied(self) -> int:
        return sum(1 << ally.tile for ally in self._in_sight)

    def stand(self) -> str:
        return self._commit(self._me.tile)

    def go(self, intents: dict[int, Intent], carrying: Carrying) -> str:
        scratch, me, intent = self._scratch, self._me, intents[self._me.slot]
        self._take_stock(intent)
        if me.item and (scratch.jams >= HOPELESS or scratch.since_use >= FRUITLESS) and not intent.waiting:
            drop = carrying.put_down(me, self._territory.counters)
            if drop and drop.goal >> me.tile & 1:
                scratch.leave(drop.target, handed=False)
                scratch.backing_off = 3
                return self._commit(drop.target)
        if intent.target and intent.goal >> me.tile & 1:
            scratch.backing_off = 0
            return self._commit(intent.target)
        if not scratch.backing_off and scratch.stall >= STALLED and not self._roll(3):
            scratch.backing_off = 1 + self._roll(2 + 2 * min(scratch.jams, 5))
            scratch.stall, scratch.jams = 0, scratch.jams + (not intent.waiting)
        if scratch.backing_off:
            scratch.backing_off -= 1
            return self._commit(self._wander())
        return self._commit(self._yielding(self._next_tile(intents)))

    def _take_stock(self, intent: Intent) -> None:
        scratch, me = self._scratch, self._me
        stood = scratch.last_tile == me.tile
        bumped = stood and scratch.aimed_at != me.tile and self._layout.floor >> scratch.aimed_at & 1
        scratch.bumps = scratch.bumps + 1 if bumped else 0
        scratch.detouring = DETOUR_TICKS if scratch.bumps >= BUMPS else max(0, scratch.detouring - 1)
        dithered = stood or _REVERSES.get(scratch.last_move) == scratch.move_before
        if intent.waiting:
            # Someone who stands next to a waiting cog may well want its tile.
            pressed = any(
                2 <= ally.still < 12 and self._layout.beside[me.tile] >> ally.tile & 1
                for ally in self._in_sight
            )
            scratch.stall = STALLED if pressed else 0
            scratch.since_use = min(scratch.since_use + 1, FRUITLESS // 2)
        else:
            scratch.stall = scratch.stall + 1 if dithered else max(0, scratch.stall - 1)
            scratch.since_use += 1
            if scratch.since_use >= FRUITLESS and self._belief.tick % 16 == 0:
                scratch.stall = STALLED + 3

    def _next_tile(self, intents: dict[int, Intent]) -> int:
        me, layout = self._me, self._layout
        others = [ally for ally in self._in_sight if ally.slot in intents]
        floors = [self._floor]
        if self._scratch.detouring:
            walls = sum(
                {1 << ally.tile for ally in self._belief.allies if ally.still >= 2 and ally.tile != me.tile}
            )
            floors.insert(0, self._floor & ~walls)
        for floor in floors:
            cogs = sorted(
                [me, *(ally for ally in others if floor >> ally.tile & 1)],
                key=lambda cog: self._rank(cog, intents[cog.slot]),
            )
            walkers = [Walker(cog.slot, 1 << cog.tile, intents[cog.slot], floor) for cog in cogs]
            if path := plan_walk(layout, walkers, me.slot):
                return path[min(1, len(path) - 1)].bit_length() - 1
        steps = layout.steps_to(intents[me.slot].goal, self._floor)
        return min([me.tile, *tiles_of(layout.beside[me.tile] & self._floor)], key=steps.__getitem__)

    def _rank(self, cog: Cog, intent: Intent) -> tuple[int, int, int]:
        """Precedence: a cog at its work, then carriers, then empty hands, then those who wait."""
        if intent.waiting:
            return 3, 0, cog.slot
        if intent.target and intent.goal >> cog.tile & 1:
            return 0, 0, cog.slot
        steps = self._layout.steps_to(intent.goal, self._floor)[cog.tile]
        return (1, steps, cog.slot) if cog.item else (2, 0, cog.slot)

    def _wander(self) -> int:
        """A free neighbouring tile, and not the one just left if there is another."""
        free = self._layout.beside[self._me.tile] & self._floor & ~self._occupied
        options = list(tiles_of(free & ~(1 << self._scratch.last_tile) or free))
        return options[self._roll(len(options))] if options else self._me.tile

    def _yielding(self, tile: int) -> int:
        me, width = self._me, self._layout.width
        if tile == me.tile or not any(a.slot == self._yield_to and a.tile == tile for a in self._in_sight):
            return tile
        sideways = (-width, width) if abs(tile - me.tile) == 1 else (1, -1)
        free = self._floor & ~self._occupied
        return next((me.tile + offset for offset in sideways if (free >> (me.tile + offset)) & 1), me.tile)

    def _roll(self, sides: int) -> int:
        """Differs from cog to cog, so that two who meet do not sidestep alike for ever."""
        return zlib.crc32(b"%d %d %d" % (self._me.slot, self._belief.tick, sides)) // 7 % sides

    def _commit(self, tile: int) -> str:
        scratch, layout = self._scratch, self._layout
        move = layout.offsets_in_order.index(tile - self._me.tile)
        if self._me.item and tile == scratch.aimed_at and layout.cells[tile] == "#":
            # It is putting back what it just took, and would take it again.
            scratch.leave(tile, handed=False)
        if not layout.floor >> tile & 1:
            scratch.since_use = scratch.stall = scratch.jams = 0
        scratch.last_tile, scratch.aimed_at = self._me.tile, tile
        scratch.last_move, scratch.move_before = move, scratch.last_move
        return MOVES[move]
