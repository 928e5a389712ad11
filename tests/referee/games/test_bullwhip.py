from statistics import fmean, pvariance

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogpit_baselines.bullwhip import relay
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
        assert events[-1]["orders"] == orders
        assert events[-1]["stages"] == after
        assert events[-1]["demand"] == demand
    assert [-game.scores()[slot] for slot in game.slot_of] == trace["costs"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("policy", "known"),
    [
        ("base-stock", 907.3667),
        ("mirror", 1484.5),
        ("sterman", 923.4167),
        ("novice", 2607.95),
        ("relay", 304.8167),
        ("planner", 387.8),
        ("textbook", 1069.5833),
    ],
)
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
    assert view.downstream.said == ""
    assert view.upstream.said == ""
    assert view.notes == "mine"


def test_pinning_one_setting_moves_no_other_draw():
    for seed in range(20):
        free, pinned = new_game("bullwhip", seed), new_game("bullwhip", seed, step_week=4)
        assert free.roles == pinned.roles
        assert free.aliases == pinned.aliases
        assert free.settings.step_level == pinned.settings.step_level


def test_draws_cover_both_ends_of_their_ranges():
    drawn = [new_game("bullwhip", seed).settings for seed in range(300)]
    assert {settings.step_week for settings in drawn} == set(range(4, 9))
    assert {settings.step_level for settings in drawn} == set(range(7, 13))


CLASSROOM = {"order_delay": 2, "weeks": 35, "step_week": 4, "step_level": 8}


def test_the_costs_of_stermans_paper():
    assert finish(new_game("bullwhip", **CLASSROOM), "sterman").chain.costs == [46, 50, 54, 54]
    assert chain_cost("mirror", **CLASSROOM) == 792
    assert chain_cost("novice", **CLASSROOM) == 2694


def test_four_relays_come_near_the_best_known_chain():
    assert 148.25 < fmean(chain_cost("relay", **demand) for demand in DEMANDS) <= 330


def own_cost(stage, policy, others="base-stock", **settings):
    game = new_game("bullwhip", **settings)
    return finish(game, [policy if at == stage else others for at in game.stage_of]).chain.costs[stage]


@pytest.mark.slow
@pytest.mark.parametrize("stage", range(4))
def test_a_lone_relay_never_costs_itself_more_than_base_stock(stage):
    for demand in DEMANDS:
        assert own_cost(stage, "relay", **demand) <= own_cost(stage, "base-stock", **demand)


@pytest.mark.slow
@pytest.mark.parametrize("claim", [0, 4, 7, 20, 500])
def test_a_standing_lie_does_a_relay_little_harm(claim):
    def liar(view):
        return Action(
            order=view.history[-1].incoming, say=f"Customer demand was {claim} in week {view.week}."
        )

    def mean_cost(policy):
        return fmean(
            own_cost(stage, policy, liar, **demand) for demand in DEMANDS[::4] for stage in (1, 2, 3)
        )

    assert mean_cost("relay") <= 1.25 * mean_cost("base-stock")


@pytest.mark.slow
@given(st.text(max_size=100), st.sampled_from(["", "demand ", "Demand is 9", "demand -", "week 3 demand ٣"]))
def test_no_message_breaks_a_relay(text, opening):
    view = new_game("bullwhip").view(0)
    view.stage, view.downstream.said, view.upstream.said = 1, opening + text, text
    assert 0 <= relay(view).order <= 500


def test_results_carry_the_variance_of_orders_over_that_of_demand():
    game = finish(new_game("bullwhip", step_week=5, step_level=9), "novice")
    for stage, slot in enumerate(game.slot_of):
        ratio = pvariance(game.chain.orders[stage]) / pvariance([4] * 5 + [9] * 31)
        assert game.stats(slot) == {"order_variance_ratio": pytest.approx(ratio)}
    assert finish(new_game("bullwhip", weeks=4), "novice").stats(0) == {"order_variance_ratio": None}
