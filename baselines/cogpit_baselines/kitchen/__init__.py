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
    """Roles by slot: prep, cook, server, all-rounder. Given an order, it is the executor."""
    return think(view, _ordered(view) if view.HasField("order") else _BRIGADE)


def runner(view: View) -> Move:
    """Takes the nearest useful job, whoever else is going for it."""
    return think(view, _RUNNER)


def passer(view: View) -> Move:
    """A brigade cog that keeps to its own half, and hands items over."""
    layout = layout_of(view.floor)
    halves = []
    for slot, spawn in enumerate(layout.spawns):
        sides = [name for name, half in layout.halves.items() if half >> spawn & 1]
        halves.append(sides[slot % len(sides)])
    allies = tuple((slot, half) for slot, half in enumerate(halves) if slot != view.slot)
    return think(view, _BRIGADE._replace(zone=halves[view.slot], handoff=allies, only_forwards=True))


def courier(view: View) -> Move:
    """Fetches a plate as soon as anything is cooking, and preps only when nothing is."""
    return think(view, Style(roles=(allotting.server,) * COGS, defers=False, greedy=True))


def chopper(view: View) -> Move:
    """Keeps to the chop job, whatever the team needs. Where it cannot reach that station, it is a brigade cog."""
    return _keeping_to(CHOP, view)


def waiter(view: View) -> Move:
    """Keeps to the pass job, whatever the team needs. Where it cannot reach that station, it is a brigade cog."""
    return _keeping_to(PASS, view)


@taking_plans
def crew(view: View, kind: str = "move") -> Move | Order:
    """Gives itself orders, which the executor carries out. It has a job by habit, and may take another if asked."""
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
