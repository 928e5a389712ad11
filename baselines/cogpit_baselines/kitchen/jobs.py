"""The work that there is for empty hands."""

from collections.abc import Iterator
from dataclasses import dataclass

from cogpit_baselines.kitchen.belief import Belief
from cogpit_baselines.kitchen.carrying import Carrying, Intent
from cogpit_baselines.kitchen.needs import NOT_YET, PRESSING, STALE_BOARD, Good, Need, Needs
from cogpit_proto.games.kitchen.constants import (
    BOARD,
    BURNED,
    CHOP,
    CHOPPED,
    CHOPPED_MEAT,
    CHOPPED_VEG,
    CLEAN_PLATE,
    DIRTY_PLATE,
    MEAT,
    PASS,
    PLATE,
    RECIPES,
    SINK,
    VEG,
)
from cogpit_proto.games.kitchen.layout import FAR

_SUPPLY = {CHOPPED_VEG: VEG, CHOPPED_MEAT: MEAT, CLEAN_PLATE: PLATE}
TIDYING = 16
# With fewer free counters than this, dirty plates are seen to at once.
ELBOW_ROOM = 7
# With this many clean plates lying about, no new one is taken.
PLATE_CLUTTER = 4
# While the chop station is busy, a cog with an order fetches nothing that would take one of the last free counters.
SPARE_COUNTERS = 2


@dataclass(slots=True)
class Job:
    # The item that it puts in the cog's hands, or else the station that it sees to.
    what: str
    delay: int
    # Each way to begin it, with the steps that this way adds afterwards.
    ways: list[tuple[Intent, int]]
    # The station that it is done for.
    serves: str = ""
    # The orders whose cogs cannot go on until it is done.
    unblocks: tuple[str, ...] = ()
    # Whether its item blocks the counters between two sides, and so every job.
    is_in_the_way: bool = False


def open_jobs(belief: Belief, needs: Needs, carrying: Carrying) -> Iterator[Job]:
    territory, stations = belief.territory, belief.layout.stations

    def at(tile: int, uses: int = 1) -> list[tuple[Intent, int]]:
        return [(carrying.use(tile, uses), 0)]

    for name, stove in belief.stoves.items():
        if stove.phase == BURNED and name in territory.stations:
            yield Job(name, PRESSING + 6, at(stations[name]), name, unblocks=(CHOP, PASS, PLATE))
    if belief.on_chop and CHOP in territory.stations:
        item = CHOPPED.get(belief.on_chop, belief.on_chop)
        need = needs.met_by.get(Good(item, stations[CHOP]))
        awaits_plate = not belief.chop_uses and need and need.station == CHOP and need.ready_in < FAR
        if CHOP in belief.unfinished or not (awaits_plate or belief.chop_uses):
            uses = 3 - belief.chop_uses if belief.chop_uses else 1
            yield Job(item, 2 * PRESSING, at(stations[CHOP], uses), need.station if need else CHOP)
    if SINK in belief.unfinished and SINK in territory.stations:
        washing = at(stations[SINK], 3 - belief.sink_uses)
        yield Job(SINK, 2 * PRESSING, washing, SINK, is_in_the_way=territory.is_parted)

    jobs = [job for need in needs.all if (job := _job_for(need, belief, needs, carrying))]
    yield from jobs

    if belief.lying:
        yield from _tidying(belief, needs, carrying, {way.target for job in jobs for way, _ in job.ways})

    is_worth_a_look = belief.board_age > STALE_BOARD and territory.board_is_handy
    if is_worth_a_look and any(not good.holder for recipe in RECIPES for good in needs.goods[recipe]):
        yield Job(BOARD, 0, [(Intent(territory.board_view), 0)], PASS)


def _tidying(belief: Belief, needs: Needs, carrying: Carrying, spoken_for: set[int]) -> Iterator[Job]:
    """Dirty plates, and whatever keeps a shared counter from its use."""
    territory = belief.territory
    room = len(carrying.free(territory.shared)) if territory.shared else 0
    crowded = 3 * room <= len(territory.shared) or room < 2
    washable = not belief.sink_uses if SINK in territory.stations else carrying.can_send(DIRTY_PLATE, SINK)
    for tile, item in belief.lying.items():
        if tile not in territory.usable or tile in spoken_for:
            continue
        in_the_way = crowded and tile in territory.shared
        if item == DIRTY_PLATE:
            if washable and tile not in territory.exits.get(SINK, ()):
                cramped = len(carrying.free(territory.counters)) < ELBOW_ROOM
                delay = -6 if in_the_way or cramped else TIDYING
                yield Job(item, delay, [(carrying.use(tile), 0)], SINK, (PASS,) * cramped, in_the_way)
        elif in_the_way:
            bound_for = _bound_for(item, needs.met_by.get(Good(item, tile)))
            if tile not in territory.exits.get(bound_for, ()) or (carrying.makes_room and not room):
                yield Job(item, 0, [(carrying.use(tile), 0)], is_in_the_way=True)


def _bound_for(item: str, need: Need | None) -> str:
    if item in CHOPPED:
        return CHOP
    if need:
        return need.station
    return PASS if item in RECIPES else ""


def _fresh(item: str) -> str:
    """What is taken from a supply in order to have that item."""
    return item if item == CLEAN_PLATE else _SUPPLY[item]


def _job_for(need: Need, belief: Belief, needs: Needs, carrying: Carrying) -> Job | None:
    good, territory, stations = need.good, belief.territory, belief.layout.stations
    if good and (good.holder or good.tile not in belief.lying):
        return None
    item = good.item if good else _fresh(need.item)
    station = CHOP if item in CHOPPED else need.station
    steps = territory.steps[station]
    if station not in territory.stations and not carrying.can_send(item, station):
        return None
    if item in CHOPPED and belief.on_chop and carrying.pass_only:
        return None  # it could only leave the item on a pass counter, far from where it is needed
    if needs.order and not good and item in CHOPPED and belief.on_chop and _is_nearly_full(belief, carrying):
        return None
    sources = []
    if good:
        if good.tile not in territory.usable or good.tile in territory.exits.get(station, ()):
            return None
        later = bool(belief.on_chop) if item in CHOPPED else need.ready_in == FAR
        later = later or (station == CHOP and item == CHOPPED_VEG and bool(belief.on_chop))
        if later and station in territory.stations and steps[good.tile] <= needs.shelf_reach(station):
            return None
        sources.append(good.tile)
    if not good or item == CLEAN_PLATE:
        supply = _SUPPLY[need.item]
        if supply in territory.stations and (
            item != CLEAN_PLATE or _new_plate_is_due(need, needs, bool(sources))
        ):
            sources.append(stations[supply])
    if not sources:
        return None
    shortest, ways = min(steps[sources[0]], steps[sources[-1]]), []  # there are two at most
    for tile in sources:
        ways.append((carrying.use(tile), steps[tile] - shortest + 3 * (tile not in belief.lying)))
    return Job(item, need.delay + (NOT_YET // 2 if need.ready_in == FAR else 0), ways, need.station)


def _is_nearly_full(belief: Belief, carrying: Carrying) -> bool:
    """Whether one more raw item could leave a cog with full hands and nowhere to put anything down."""
    territory = belief.territory
    return len(carrying.free(territory.exits.get(CHOP) or territory.counters)) <= SPARE_COUNTERS


def _new_plate_is_due(need: Need, needs: Needs, one_lies_ready: bool) -> bool:
    """No plate ever leaves the kitchen, so too many new ones would fill the counters."""
    if need.ready_in < FAR:
        return not one_lies_ready or len(needs.goods[CLEAN_PLATE]) < PLATE_CLUTTER
    return len(needs.goods[CLEAN_PLATE]) + len(needs.goods[DIRTY_PLATE]) < PLATE_CLUTTER
