from statistics import fmean

import pytest

from cogpit_proto.v1.bullwhip_pb2 import Action
from support.fake_clock import new_game
from support.running import reference
from support.simulating import finish, step

DEMANDS = [{"step_week": week, "step_level": level} for week in range(4, 9) for level in range(7, 13)]


def chain_cost(policy, **settings):
    return finish(new_game("bullwhip", **settings), policy).summary()["chain_cost"]


@pytest.mark.parametrize("trace", reference("bullwhip-traces.jsonl"), ids=lambda trace: trace["policy"])
def test_traces_of_an_independent_implementation(trace):
    game = new_game("bullwhip", **{key: trace[key] for key in ("weeks", "step_week", "step_level")})
    baseline = {"basestock": "base-stock", "mirror": "mirror"}.get(trace["policy"])
    for orders, after, demand in zip(trace["orders"], trace["after"], trace["demand"], strict=True):
        _, events = step(
            game, [baseline or (lambda view, orders=orders: Action(order=orders[view.stage]))] * 4
        )
        assert (events[-1]["orders"], events[-1]["stages"], events[-1]["demand"]) == (orders, after, demand)
    assert [-game.scores()[slot] for slot in game.slot_of] == trace["costs"]


@pytest.mark.parametrize(("policy", "known"), [("base-stock", 907.3667), ("mirror", 1484.5)])
def test_known_chain_costs(policy, known):
    assert round(fmean(chain_cost(policy, **demand) for demand in DEMANDS), 4) == known


@pytest.mark.parametrize("talk", [True, False])
def test_words_reach_both_neighbours_for_one_week(talk):
    game = new_game("bullwhip", talk=talk)
    step(game, [lambda view: Action(order=4, say=view.role, notes="mine")] * 4)
    view = game.view(game.slot_of[1])
    assert (view.downstream.said, view.upstream.said) == (("Retailer", "Distributor") if talk else ("", ""))
    step(game, ["mirror"] * 4)
    view = game.view(game.slot_of[1])
    assert (view.downstream.said, view.upstream.said, view.notes) == ("", "", "mine")


def test_pinning_one_setting_moves_no_other_draw():
    for seed in range(20):
        free, pinned = new_game("bullwhip", seed), new_game("bullwhip", seed, step_week=4)
        assert (free.roles, free.aliases) == (pinned.roles, pinned.aliases)
        assert free.settings.step_level == pinned.settings.step_level


def test_draws_cover_both_ends_of_their_ranges():
    drawn = [new_game("bullwhip", seed).settings for seed in range(300)]
    assert {settings.step_week for settings in drawn} == set(range(4, 9))
    assert {settings.step_level for settings in drawn} == set(range(7, 13))
