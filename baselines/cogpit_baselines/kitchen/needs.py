"""What the kitchen needs where, and which of the items about it is to meet each need."""

from dataclasses import dataclass
from typing import NamedTuple

from cogpit_baselines.kitchen.belief import ALLY_MEMORY, Belief, Cog
from cogpit_proto.games.kitchen.constants import (
    BURNED,
    CHOP,
    CHOPPED,
    CHOPPED_MEAT,
    CHOPPED_VEG,
    CLEAN_PLATE,
    COOKER_OF,
    COOKERS,
    COOKING,
    DIRTY_PLATE,
    ITEMS,
    MEAT,
    PASS,
    PLATE,
    READY,
    RECIPES,
    SINK,
    VEG,
)
from cogpit_proto.games.kitchen.layout import FAR

# A need's delay is in steps: a cog walks that much further to meet a more pressing one first.
PRESSING = -16
COOK_AHEAD = 10
NOT_YET = 8
# Dishes of each recipe to have in stock beyond the known tickets.
# A cog with an order keeps more, since it cannot turn to other work when it has time to spare.
STOCK, ORDERED_STOCK = 1, 2
# A sight of the board older than this may have missed a ticket.
STALE_BOARD = 12
# An ally that has held an item this long without moving is not bringing it.
STUCK = 14
# The longest walk from the chop station to a plate for which a salad may block it.
PLATE_REACH = 6
PLATE_SLACK = 6
# With this many clean plates about, no new one is taken while any can be had.
PLATE_GLUT = 7
# What picking an item up adds to its way.
LYING = 2


class Good(NamedTuple):
    """An item in a cog's hands, on a counter, on the chop station or in the sink."""

    item: str
    tile: int
    holder: Cog | None = None


@dataclass(slots=True)
class Need:
    """An item that a station wants, and the good that will meet it."""

    item: str
    station: str
    delay: int
    # Ticks until the station takes the item. FAR if that depends on other work: it is then laid by.
    ready_in: int = 0
    good: Good | None = None


class Needs:
    def __init__(self, belief: Belief, recipes: tuple[str, ...], written_off: int, order: str) -> None:
        """`order` is the station that the cog is ordered to, or "" if it is free."""
        self.order = order
        self._belief = belief
        self._territory = belief.territory
        stations = belief.layout.stations
        self.goods: dict[str, list[Good]] = {item: [] for item in ITEMS}
        for cog in (belief.me, *belief.allies):
            if cog.age <= ALLY_MEMORY and cog.still < STUCK:
                self.goods[cog.item].append(Good(cog.item, cog.tile, cog))
        for tile, item in belief.lying.items():
            # A cog with an order cannot count on anyone to bring a plate from the other side.
            has_its_own = order and item == CLEAN_PLATE and PLATE in self._territory.stations
            if tile != written_off and not (has_its_own and tile not in self._territory.usable):
                self.goods[item].append(Good(item, tile))
        if belief.on_chop:
            item = CHOPPED.get(belief.on_chop, belief.on_chop)
            self.goods[item].append(Good(item, stations[CHOP]))
        if belief.sink_uses and any(
            belief.layout.beside[stations[SINK]] >> good.tile & 1 for good in self.goods[""]
        ):
            self.goods[CLEAN_PLATE].append(Good(CLEAN_PLATE, stations[SINK]))

        self.all: list[Need] = []
        self.met_by: dict[Good, Need] = {}
        # Such a cog cannot clear the chop station, so it takes any chopped veg there for a salad.
        self._only_plates = order in (PASS, PLATE)
        self._must_plate = self._only_plates and belief.on_chop == CHOPPED_VEG and not belief.chop_uses
        for recipe in recipes:
            self._add_recipe(recipe)
        if self._must_plate and not self.met_by:
            self._add_salad(0, first=True)
        self._match(CHOPPED_VEG, VEG, CHOP)
        self._match(CHOPPED_MEAT, MEAT, CHOP)
        self._match(CLEAN_PLATE, DIRTY_PLATE, SINK)
        for recipe in RECIPES:
            if self.goods[recipe]:
                self._add_dishes(recipe)

    def _add_recipe(self, recipe: str) -> None:
        belief = self._belief
        station = COOKER_OF.get(recipe, CHOP)
        stove = belief.stoves.get(station)
        cooking = stove is not None and stove.phase in (COOKING, READY)
        if stove and cooking:
            self.all.append(Need(CLEAN_PLATE, station, PRESSING, stove.ready_in))
        queue = len(belief.tickets[recipe]) - len(self.goods[recipe]) - cooking
        unseen = belief.board_age > 2 * STALE_BOARD
        for batch in range(min(2, queue + (ORDERED_STOCK if self.order else STOCK) + unseen)):
            delay = (-2 * queue if batch < queue else COOK_AHEAD) + 6 * batch
            if stove is None:
                self._add_salad(delay, first=not batch)
                continue
            free = not (batch or cooking)
            loaded = stove.items if free and stove.phase != BURNED else ()
            for item in COOKERS[station].ingredients:
                if item not in loaded:
                    self.all.append(Need(item, station, delay - 6 * len(loaded), 0 if free else FAR))
            if free:
                self._lay_plate_by(station, delay)

    def _add_salad(self, delay: int, *, first: bool) -> None:
        belief = self._belief
        on_chop = belief.on_chop == CHOPPED_VEG
        possible = first and (self._must_plate or self._is_a_plate_near_the_chop())
        need = Need(CHOPPED_VEG, CHOP, delay, 0 if possible else FAR)
        self.all.append(need)
        if possible and on_chop:
            # Once it lies there it stays a salad, or it would be picked up and put down for ever.
            need.good = Good(CHOPPED_VEG, belief.layout.stations[CHOP])
            self.met_by[need.good] = need
            self.all.append(Need(CLEAN_PLATE, CHOP, PRESSING - 2))
        elif first:
            self._lay_plate_by(CHOP, delay)

    def _is_a_plate_near_the_chop(self) -> bool:
        steps = self._territory.steps[CHOP]
        nearest = steps[self._belief.layout.stations[PLATE]]
        for good in self.goods[CLEAN_PLATE]:
            nearest = min(nearest, steps[good.tile])
        return nearest <= PLATE_REACH or nearest <= self.shelf_reach(CHOP)

    def _lay_plate_by(self, station: str, delay: int) -> None:
        territory = self._territory
        supply = self._belief.layout.stations[PLATE]
        if station not in territory.stations or territory.steps[station][supply] > PLATE_REACH:
            self.all.append(Need(CLEAN_PLATE, station, delay, FAR))

    def _add_dishes(self, recipe: str) -> None:
        belief, territory = self._belief, self._territory
        # With the board out of the way, trying the pass is the quickest way to learn of a ticket.
        blind = (
            not territory.board_is_handy and min(belief.board_age, belief.since_refusal[recipe]) > STALE_BOARD
        )
        tickets = belief.tickets[recipe] or [FAR] * blind
        dishes = sorted(
            self.goods[recipe], key=lambda good: (not good.holder, territory.distance(good.tile, PASS))
        )
        for place, good in enumerate(dishes):
            wanted = place < len(tickets) and tickets[-1] >= territory.distance(good.tile, PASS)
            need = Need(recipe, PASS, PRESSING + 4 if wanted else 0, 0 if wanted else FAR, good)
            self.all.append(need)
            self.met_by[good] = need

    def _match(self, item: str, unfinished: str, bench: str) -> None:
        """Pairs needs with goods, the cheapest pair first. An unfinished good goes by way of the bench."""
        finished_goods, unfinished_goods = self.goods[item], self.goods[unfinished]
        if not (finished_goods or unfinished_goods):
            return
        territory, distance = self._territory, self._territory.distance
        bench_tile, supply = self._belief.layout.stations[bench], self._belief.layout.stations[PLATE]
        is_plate_fresh = (
            item == CLEAN_PLATE and PLATE in territory.stations and len(finished_goods) < PLATE_GLUT
        )
        pairs: list[tuple[int, int, Need, Good]] = []
        for need in self.all:
            if need.item != item:
                continue
            station, ready_in = need.station, need.ready_in
            delay = need.delay + (NOT_YET if ready_in == FAR else 0)
            # A plate that is needed now does not come from much further off than a new one would.
            is_urgent = is_plate_fresh and ready_in < FAR
            limit = max(ready_in, distance(supply, station)) + PLATE_SLACK if is_urgent else FAR
            for good in finished_goods:
                # A cog that has fetched a plate must not find it too far away after all, and put it back.
                is_its_own = self._only_plates and good.holder is self._belief.me
                if (cost := distance(good.tile, station)) <= limit or is_its_own:
                    pairs.append(
                        (
                            delay + (0 if is_its_own else cost) + LYING * (not good.holder),
                            len(pairs),
                            need,
                            good,
                        )
                    )
            for good in unfinished_goods:
                cost = distance(good.tile, bench) + 8 + distance(bench_tile, station)
                # Clean plates are endless, so a dirty one counts only if it is about to be washed.
                if bench == CHOP or (self._is_bound_for_the_sink(good) and cost <= min(limit, ready_in + 24)):
                    pairs.append((delay + cost, len(pairs), need, good))
        for _, _, need, good in sorted(pairs):
            if need.good is None and good not in self.met_by:
                need.good, self.met_by[good] = good, need

    def _is_bound_for_the_sink(self, good: Good) -> bool:
        territory = self._territory
        return bool(good.holder) and SINK in territory.stations and territory.steps[SINK][good.tile] < FAR

    def shelf_reach(self, station: str) -> int:
        """Within this many steps of a station, an item is as near to it as it is worth putting."""
        territory, lying = self._territory, self._belief.lying
        for tile in territory.shelves[station]:
            if tile not in lying:
                return territory.steps[station][tile] + 3
        return FAR
