"""One brain for the baselines and the executor: what each cog in sight means to do."""

from typing import NamedTuple

from cogpit_baselines.kitchen import allotting
from cogpit_baselines.kitchen.allotting import Role
from cogpit_baselines.kitchen.belief import Belief, Cog
from cogpit_baselines.kitchen.carrying import Carrying, Intent
from cogpit_baselines.kitchen.jobs import open_jobs
from cogpit_baselines.kitchen.movement import Movement
from cogpit_baselines.kitchen.needs import Needs
from cogpit_baselines.kitchen.scratch import Scratch
from cogpit_baselines.kitchen.territory import territory_at
from cogpit_proto.games.kitchen.constants import (
    BOARD,
    CHOP,
    CHOPPED_VEG,
    CLEAN_PLATE,
    COOKERS,
    COOKING,
    FRYER,
    HOLD,
    PASS,
    PLATE,
    POT,
    READY,
    RECIPES,
)
from cogpit_proto.games.kitchen.layout import FAR
from cogpit_proto.v1.kitchen_pb2 import Move, View

HANDOFF_REACH = 3
# An item that was handed off and has lain this long is no longer counted on.
HANDOFF_PATIENCE = 10
# An ally that has stood this long is not counted on for a job.
IDLE = 5
# A cog that has used nothing for this long stops leaving jobs to others.
IMPATIENT = 40
# The same for a cog with an order, and the steps by which an ally must be nearer to a job.
BRIEFLY, CLEARLY_NEARER = 6, 2
PATROL_TICKS = 25
# With no dish for this long, cogs are most likely undoing each other's work. All then turn to one
# recipe at a time, which leaves nothing to disagree about.
DROUGHT = 110
FOCUS_TICKS = 60
# Cogs that keep to their jobs may be unable to make a recipe at all, so they turn to the next one sooner.
ORDERED_FOCUS_TICKS = 40
# An item that it gave up on, unlike one that it handed off, it takes up again after this long.
GIVEN_UP_TICKS = 20


class Style(NamedTuple):
    """What sets one baseline, or one order, apart."""

    # By slot. With `defers`, a cog expects these of the others, and leaves them their jobs.
    roles: tuple[Role, ...]
    defers: bool = True
    greedy: bool = False
    station: str = ""
    recipes: tuple[str, ...] = RECIPES
    zone: str = "any"
    # The slots that it hands items to, each with the zone that it keeps to.
    handoff: tuple[tuple[int, str], ...] = ()
    only_forwards: bool = False
    yield_to: int | None = None


def think(view: View, style: Style) -> Move:
    scratch = Scratch.unpack(view.scratch)
    scratch.since_dish = scratch.since_dish + 1 if scratch.dishes == view.dishes % 256 else 0
    scratch.dishes = view.dishes % 256
    if scratch.since_dish > DROUGHT and style.recipes == RECIPES:
        focus_ticks = ORDERED_FOCUS_TICKS if style.station else FOCUS_TICKS
        style = style._replace(recipes=(RECIPES[view.tick // focus_ticks % len(RECIPES)],))
    brain = _Brain(Belief(view, scratch, style.zone), scratch, style)
    movement = Movement(brain.belief, scratch, style.yield_to)
    holding = style.station == HOLD and view.item not in RECIPES
    move = movement.stand() if holding else movement.go(brain.intents(), brain.carrying)
    return Move(move=move, scratch=scratch.pack())


class _Brain:
    def __init__(self, belief: Belief, scratch: Scratch, style: Style) -> None:
        self.belief = belief
        self._scratch = scratch
        self._style = style
        self._territory = belief.territory
        self._follow_up_handoff()
        unwanted = scratch.left_at if scratch.handed and scratch.since_left > HANDOFF_PATIENCE else 0
        self._needs = Needs(belief, style.recipes, unwanted, style.station)
        self.carrying = Carrying(belief, self._needs, pass_only=style.zone == "pass")

    def intents(self) -> dict[int, Intent]:
        """By slot, for this cog. Unless it uses a target from where it stands, also for those in sight on its floor."""
        belief, style, me = self.belief, self._style, self.belief.me
        near = [ally for ally in belief.allies if ally.age <= 2 and self._territory.floor >> ally.tile & 1]
        hands = [(ally, style.roles[ally.slot]) for ally in near if not ally.item and ally.still <= IDLE]
        taken_jobs = {} if me.item else self._share_out_jobs(hands)
        own = self.carrying.intent(me) if me.item else taken_jobs.get(me.slot)
        own = (self._greedy_intent() if style.greedy else None) or own
        if own and own.onward and style.handoff:
            own = self._handoff(own.onward) or own
        intents = {me.slot: own or self._waiting(me)}
        if own and own.target and own.goal >> me.tile & 1:
            return intents
        if me.item and hands:
            taken_jobs = self._share_out_jobs(hands)
        for ally in near:
            intent = self.carrying.intent(ally) if ally.item else taken_jobs.get(ally.slot)
            intents[ally.slot] = intent or self._waiting(ally)
        return intents

    def _share_out_jobs(self, hands: list[tuple[Cog, Role]]) -> dict[int, Intent]:
        """Among those allies, and this cog if its own hands are empty."""
        belief, style, me, left = self.belief, self._style, self.belief.me, self._scratch.left_at
        jobs = list(open_jobs(belief, self._needs, self.carrying))
        if me.item:
            return allotting.share_out(jobs, hands, belief.layout)
        mine = [job for job in jobs if all(way.target != left for way, _ in job.ways)] if left else jobs
        role = (
            allotting.ordered(style.station, is_parted=self._territory.is_parted)
            if style.station
            else style.roles[me.slot]
        )
        if style.station and self._scratch.since_use < BRIEFLY:
            # An ally may have the same order, so the cog at first leaves it a job to which it is clearly nearer.
            rivals = [(ally, lambda job: role(job) + CLEARLY_NEARER) for ally, _ in hands]
            return allotting.share_out(mine, [(me, role), *rivals], belief.layout)
        if style.defers and self._scratch.since_use < IMPATIENT:
            return allotting.share_out(mine, [(me, role), *hands], belief.layout)
        return allotting.share_out(jobs, hands, belief.layout) | allotting.share_out(
            mine, [(me, role)], belief.layout
        )

    def _waiting(self, cog: Cog) -> Intent:
        belief, territory, stations = self.belief, self._territory, self.belief.layout.stations
        if cog is not belief.me:
            return Intent(territory.floor, waiting=True)
        watched = sorted(territory.shared)
        watched = watched[:1] + watched[-1:]
        watched += [stations[name] for name in (PASS, POT, FRYER, CHOP) if name in territory.stations]
        watched.append(stations[BOARD])
        # Where no tile sees everything, the cogs take turns to look at each thing.
        turn = (belief.tick // PATROL_TICKS + cog.slot) % len(watched)
        watched = watched[turn:] + watched[:turn]
        if self._style.station in (BOARD, CHOP):
            watched.insert(0, stations[self._style.station])
        places = territory.waiting_places(tuple(watched))
        others = sum({1 << ally.tile for ally in belief.allies if not ally.age})
        return Intent(places & ~others or territory.floor, waiting=True)

    def _greedy_intent(self) -> Intent | None:
        """The courier's: a plate for whatever is ready or cooking, whoever else has one."""
        belief, me, stations = self.belief, self.belief.me, self.belief.layout.stations
        busy = [name for name in COOKERS if belief.stoves[name].phase in (COOKING, READY)]
        busy += [CHOP] * (belief.on_chop == CHOPPED_VEG)
        if busy and not me.item and PLATE in self._territory.stations:
            return self.carrying.use(stations[PLATE])
        reachable = [name for name in busy if name in self._territory.stations]
        return self.carrying.use(stations[reachable[0]]) if reachable and me.item == CLEAN_PLATE else None

    def _follow_up_handoff(self) -> None:
        scratch, belief = self._scratch, self.belief
        if not belief.me.item and scratch.handing_at:
            if scratch.aimed_at == scratch.handing_at:
                scratch.leave(scratch.handing_at, handed=True)
            scratch.handing_at = 0
        scratch.since_left = min(scratch.since_left + 1, 255)
        if scratch.left_at not in belief.lying or (
            not scratch.handed and scratch.since_left > GIVEN_UP_TICKS
        ):
            scratch.left_at = 0

    def _handoff(self, onward: str) -> Intent | None:
        belief, scratch, layout, me = self.belief, self._scratch, self.belief.layout, self.belief.me
        free = [tile for tile in self.carrying.free(self._territory.counters) if tile in layout.pass_counters]
        if scratch.handing_at not in free:
            walk = layout.steps_to(1 << me.tile, self._territory.floor)
            onwards = layout.steps_to(layout.beside[layout.stations[onward]], layout.floor)
            forwards, zones = self._style.only_forwards, dict(self._style.handoff)
            options = []
            for ally in belief.allies:
                if ally.slot not in zones or ally.age or layout.gap(ally.tile, me.tile) > HANDOFF_REACH:
                    continue
                theirs = territory_at(layout, ally.tile, zones[ally.slot])
                if forwards and not (onward in theirs.stations and onwards[ally.tile] < onwards[me.tile]):
                    continue
                options += [
                    (walk[tile], tile)
                    for tile in free
                    if walk[tile] <= HANDOFF_REACH and tile in theirs.usable
                    if not forwards or onwards[tile] < onwards[me.tile] - 1
                ]
            scratch.handing_at = min(options, default=(FAR, 0))[1]
        return self.carrying.use(scratch.handing_at) if scratch.handing_at else None
