"""Collaborative Cooking's baselines: one brain, in several settings."""

from cogpit_baselines import Baselines
from cogpit_baselines.kitchen import allotting
from cogpit_baselines.kitchen.brain import Style, think
from cogpit_baselines.kitchen.habits import plan
from cogpit_baselines.registry import taking_plans
from cogpit_proto.games.kitchen.constants import CHOP, COGS, COOKERS, PASS, RECIPES
from cogpit_proto.games.kitchen.layout import layout_of
from cogpit_proto.v1.kitchen_pb2 import Move, Order, View

_BRIGADE = Style(roles=(allotting.prep, allotting.cook, allotting.server, allotting.all_rounder))
_RUNNER = Style(roles=(allotting.nearest,) * COGS, defers=False)


def brigade(view: View) -> Move:
    """Divides the work by slot: one cog prepares, one cooks, one serves and one does anything.

    If its seat has chosen a job, it does that job instead. This is how a model's choices become moves.
    """
    return think(view, _ordered(view) if view.HasField("order") else _BRIGADE)


def runner(view: View) -> Move:
    """Takes the nearest useful job, even if another cog is already going there."""
    return think(view, _RUNNER)


def passer(view: View) -> Move:
    """Plays like `brigade`, but stays in its own half of the kitchen and hands items to the other cogs."""
    layout = layout_of(view.floor)
    halves = []
    for slot, spawn in enumerate(layout.spawns):
        sides = [name for name, half in layout.halves.items() if half >> spawn & 1]
        halves.append(sides[slot % len(sides)])
    allies = tuple((slot, half) for slot, half in enumerate(halves) if slot != view.slot)
    return think(view, _BRIGADE._replace(zone=halves[view.slot], handoff=allies, only_forwards=True))


def courier(view: View) -> Move:
    """Fetches a plate as soon as anything is cooking, and prepares ingredients only when nothing is."""
    return think(view, Style(roles=(allotting.server,) * COGS, defers=False, greedy=True))


def chopper(view: View) -> Move:
    """Only chops, whatever the team needs. If it cannot reach the chop station, it plays like `brigade`."""
    return _keeping_to(CHOP, view)


def waiter(view: View) -> Move:
    """Only plates and serves, whatever the team needs. If it cannot reach the pass, it plays like `brigade`."""
    return _keeping_to(PASS, view)


@taking_plans
def crew(view: View, kind: str = "move") -> Move | Order:
    """Chooses jobs as a model does, and announces them. It has a usual job, and may take another if asked."""
    return plan(view) if kind == "plan" else brigade(view)


def _keeping_to(station: str, view: View) -> Move:
    return think(
        view, _BRIGADE._replace(defers=False, station=station) if station in view.legal_stations else _BRIGADE
    )


def _ordered(view: View) -> Style:
    order = view.order
    slots = {alias: slot for slot, alias in enumerate(view.aliases)}
    recipe = COOKERS[order.station].dish if order.station in COOKERS else order.recipe
    return _BRIGADE._replace(
        defers=False,
        station=order.station,
        recipes=(recipe,) if recipe in RECIPES else RECIPES,
        zone=order.zone,
        handoff=((slots[order.handoff], "any"),) if order.handoff in slots else (),
        yield_to=slots.get(order.yield_to),
    )


BASELINES = Baselines(
    default="brigade",
    policies={
        "brigade": brigade,
        "runner": runner,
        "passer": passer,
        "courier": courier,
        "chopper": chopper,
        "waiter": waiter,
        "crew": crew,
    },
    listeners=("crew",),
    going_by_aliases=("crew",),
)
