"""Orders that cover the work never stall. benchmarks/dishes.py has the full figures."""

import pytest

from cogpit_proto.games.kitchen.constants import CHOPPED
from cogpit_proto.v1.kitchen_pb2 import Move
from cogpit_referee.games.kitchen.floor_plans import BUILT_IN, built_in_plan
from cogpit_referee.games.kitchen.game import PLAN
from dishes import covering_jobs, under_orders
from plan_generator import generate
from support.fake_clock import new_game
from support.simulating import finish


def test_the_circuit_does_not_deadlock():
    game = finish(new_game("collab-cooking", 11, kitchen="circuit"), ["chopper"] * 2 + ["waiter"] * 2)
    assert game.scores()[0] >= 24
    dishes, longest_idle = under_orders(built_in_plan("circuit"), ["chop", "chop", "pass", "plate"], 11)
    assert dishes >= 24
    assert longest_idle < 50


@pytest.mark.slow
@pytest.mark.parametrize("number", [*range(len(BUILT_IN)), 15, 91, 119])
def test_a_chop_and_a_pass_keep_any_team_going(number):
    """The generated plans are parted by a wall, and their counters fill up."""
    is_built_in = number < len(BUILT_IN)
    floor = built_in_plan(BUILT_IN[number]) if is_built_in else generate(number)
    dishes, longest_idle = under_orders(
        floor, covering_jobs(floor, number), number, 300 if is_built_in else 800
    )
    assert dishes >= 2
    assert longest_idle < 50


@pytest.mark.parametrize("job", ["chop", "pass"])
def test_a_cog_takes_no_other_job(job):
    assert under_orders(built_in_plan("open"), [job] * 4, 1, 200)[0] == 0


def test_a_cog_in_the_pass_zone_leaves_no_raw_items_lying():
    game = new_game("collab-cooking", ticks=200)
    game.step(PLAN, {0: game.accept(PLAN, 0, {"station": "chop", "zone": "pass"})})
    finish(game, ["brigade", *[lambda view: Move(move="stay")] * 3])
    assert game.kitchen.stations["chop"].items or game.kitchen.stations["pot"].items
    assert [item for item in game.kitchen.counters.values() if item in CHOPPED] == []
