"""Bullwhip away from its defaults."""

from statistics import fmean, pstdev

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogpit import Mistake
from cogpit.testing import check_game
from cogpit.testing.checks import all_it_is_told
from cogpit_baselines.bullwhip import BASELINES
from cogpit_proto.games.bullwhip import on_order
from cogpit_proto.v1.bullwhip_pb2 import Action
from cogpit_referee.games.bullwhip.demand import SHAPES
from cogpit_referee.match.loop import start_message
from support.fake_clock import new_game
from support.secrets import SECRETS
from support.simulating import finish, step


def by_stage(figure):
    return figure | st.lists(figure, min_size=4, max_size=4)


COSTS = by_stage(st.sampled_from([0, 0.1, 0.5, 2]))
CHAINS = {
    "order_delay": st.integers(1, 4),
    "shipping_delay": by_stage(st.integers(1, 6)),
    "opening_stock": st.integers(0, 60),
    "opening_flow": st.integers(0, 12),
    "share": st.sampled_from(["none", "demand", "all"]),
}
ANY_SETTINGS = st.fixed_dictionaries(
    CHAINS
    | {
        "weeks": st.integers(4, 12),
        "holding_cost": COSTS,
        "backlog_cost": COSTS,
        "max_order": st.sampled_from([500, 500, 6, 0]),
        "order_budget": st.none() | st.integers(0, 60),
        "demand": st.sampled_from([*SHAPES, "any", "uniform:2,9", "poisson:3.5", "normal:10,4", "9,0,30"]),
        "tell_demand": st.booleans(),
        "tell_weeks": st.booleans(),
        "talk": st.booleans(),
    }
)


@given(ANY_SETTINGS, st.randoms())
def test_goods_are_conserved_and_each_stage_pays_its_own_costs(terms, dice):
    game = new_game("bullwhip", **terms)
    chain, sold = game.chain, 0

    def goods():
        return sum(week.inventory for week in chain.now) + sum(map(sum, chain.belts))

    at_first = goods()
    while game.turn < game.turns:
        step(game, [lambda view: Action(order=dice.randint(0, 20))] * 4)
        sold += chain.now[0].shipped
        assert goods() == at_first + sum(chain.orders[3]) - sold
        for stage, slot in enumerate(game.slot_of):
            owed = sum(chain.mail[stage]) + chain.now[stage + 1].backlog if stage < 3 else 0
            assert on_order(game.view(slot)) == sum(chain.belts[stage]) + owed
    for stage, slot in enumerate(game.slot_of):
        holding, backlog = (
            each[stage] if isinstance(each := terms[key], list) else each
            for key in ("holding_cost", "backlog_cost")
        )
        weeks = game.view(slot).history
        assert -game.scores()[slot] == pytest.approx(
            sum(holding * each.inventory + backlog * each.backlog for each in weeks)
        )
        assert max(chain.orders[stage]) <= terms["max_order"]
        assert terms["order_budget"] is None or sum(chain.orders[stage]) <= terms["order_budget"]


@pytest.mark.slow
@settings(max_examples=8)
@given(ANY_SETTINGS)
def test_check_game_passes_with_its_secrets(terms):
    check_game("bullwhip", settings=terms, secrets=SECRETS["bullwhip"])


@pytest.mark.slow
@settings(max_examples=15)
@given(st.fixed_dictionaries(CHAINS), st.integers(1, 20))
def test_textbook_is_still_on_flat_demand_and_settles_after_a_step(terms, level):
    flow = terms["opening_flow"]
    game = finish(new_game("bullwhip", weeks=200, demand=[flow] * 8 + [level], **terms), "textbook")
    for orders, week in zip(game.chain.orders, game.chain.now, strict=True):
        assert orders[:8] == [flow] * 8
        assert orders[-20:] == [level] * 20
        assert week.backlog == 0


@pytest.mark.parametrize("policy", ["textbook", "planner", "relay"])
def test_shared_demand_is_put_to_use(policy):
    terms = {"step_week": 4, "step_level": 8, "talk": False}
    blind, sharing = (
        finish(new_game("bullwhip", share=share, **terms), policy) for share in ("none", "demand")
    )
    assert sharing.summary()["chain_cost"] < blind.summary()["chain_cost"]


@pytest.mark.parametrize("policy", sorted(BASELINES.policies.keys() - {"optimum"}))
def test_a_baseline_keeps_a_busy_slow_chain_supplied(policy):
    terms = {"opening_flow": 40, "opening_stock": 120, "demand": "40", "order_delay": 3, "shipping_delay": 3}
    game = finish(new_game("bullwhip", **terms), [policy] + ["mirror"] * 3)
    assert 30 < fmean(game.chain.orders[game.stage_of[0]]) < 55


@pytest.mark.parametrize(("stage", "week"), [(0, 4), (1, 5), (2, 9), (3, 3)])
def test_an_order_arrives_after_its_mail_and_its_own_belt(stage, week):
    game = new_game("bullwhip", order_delay=3, shipping_delay="1,2,6,2", demand="4", weeks=10)
    finish(game, [lambda view: Action(order=9 if (view.stage, view.week) == (stage, 0) else 4)] * 4)
    history = game.view(game.slot_of[stage]).history
    assert [number for number, each in enumerate(history) if each.arrived == 9] == [week]


def test_a_guardrail_cuts_a_legal_order_and_the_record_has_both():
    game = new_game("bullwhip", max_order=20, order_budget=30)
    played = [step(game, [lambda view: Action(order=80 if view.stage == 1 else 4)] * 4) for _ in range(3)]
    assert [actions[game.slot_of[1]]["order"] for actions, _ in played] == [80] * 3
    assert [(events[-1]["sent"][1], events[-1]["orders"][1]) for _, events in played] == [
        (80, 20),
        (80, 10),
        (80, 0),
    ]
    assert "may still order 18 units" in game.prompt_text(game.view(game.slot_of[0]))


def test_sharing_shows_this_weeks_demand_and_last_weeks_orders():
    game = new_game("bullwhip", share="ALL", demand="4,7,30")
    step(game, [lambda view: Action(order=10 + view.stage)] * 4)
    view = game.view(game.slot_of[3])
    assert list(view.demand) == [4, 7]
    assert [(each.inventory, each.last_order) for each in view.chain] == [(9, 10), (6, 11), (5, 12), (4, 13)]
    assert "Wholesaler 6 0 11" in game.prompt_text(view)


def test_without_tell_weeks_a_long_match_and_a_short_one_look_alike():
    short, long = (
        new_game(
            "bullwhip", weeks=weeks, demand=[4] + [8] * weeks, tell_weeks=False, tell_demand=True, share="all"
        )
        for weeks in (6, 77)
    )
    while short.turn < short.turns:
        assert [all_it_is_told(short, slot) for slot in short.slots] == [
            all_it_is_told(long, slot) for slot in long.slots
        ]
        step(short, ["planner"] * 4), step(long, ["planner"] * 4)


def test_a_step_that_is_told_of_keeps_its_week_and_its_level():
    rules = {
        start_message(new_game("bullwhip", tell_demand=True, step_week=week, step_level=week + 4), 0).rules
        for week in (4, 8)
    }
    assert len(rules) == 1
    assert "between 7 and 12" in rules.pop()


def test_the_longest_prompt_is_within_the_stated_size():
    terms = {"weeks": 200, "share": "all", "demand": "500", "backlog_cost": 999.99, "order_budget": 100_000}
    game = new_game("bullwhip", **terms)
    finish(
        game,
        [lambda view: Action(order=500 if view.stage < 2 else 100, say="\x01" * 120, notes="x" * 600)] * 4,
    )
    for view in map(game.view, game.slots):
        assert len(game.prompt_text(view)) <= 6000
        assert f"You have {on_order(view)} units on order" in game.prompt_text(view)


@pytest.mark.parametrize(
    ("demand", "mean", "deviation"),
    [
        ("uniform:2,6", 4, 2**0.5),
        ("poisson:9", 9, 3),
        ("normal:20,4", 20, 4),
        ("normal:0,10", 3.99, 5.84),
        ("normal:7,0", 7, 0),
    ],
)
def test_a_distribution_has_its_mean_and_its_spread(demand, mean, deviation):
    paths = [
        new_game("bullwhip", seed, demand=demand, weeks=200, opening_flow=77).chain.demand_path
        for seed in range(20)
    ]
    drawn = [units for path in paths for units in path[1:]]
    assert {path[0] for path in paths} == {77}
    assert fmean(drawn) == pytest.approx(mean, abs=0.05 * deviation)
    assert pstdev(drawn) == pytest.approx(deviation, rel=0.05)


@pytest.mark.parametrize(
    ("key", "value", "right"),
    [
        (
            "holding_cost",
            "1,2",
            "one number for all stages, or four from the Retailer to the Factory, as in 2,1.5,1,0.25",
        ),
        ("holding_cost", "cheap", "one number for all stages, or four"),
        ("holding_cost", True, "one number for all stages, or four|cannot be true"),
        ("backlog_cost", "1,1,-1,1", "from 0 to 1000"),
        ("backlog_cost", "nan", "one number for all stages, or four"),
        ("shipping_delay", "2,2,2.5,2", "whole number of weeks from 1 to 6"),
        ("order_delay", 5, "less than or equal to 4"),
        ("share", "stock", "'none', 'demand' or 'all'"),
        ("demand", "normal:10", "write normal:MEAN,SD"),
        ("demand", "poisson", "write poisson:MEAN"),
        ("demand", "uniform:8,0", "the lower one first"),
        ("demand", "gamma:2", "uniform:LOW,HIGH"),
        ("weeks", 201, "200"),
    ],
)
def test_a_wrong_setting_is_refused_with_what_would_be_right(key, value, right):
    with pytest.raises(Mistake, match=f"{key}.*({right})"):
        new_game("bullwhip", **{key: value})


def test_the_same_settings_are_the_same_however_they_are_typed():
    typed = {
        "holding_cost": "[.5, 0.50; .5 .5]",
        "backlog_cost": [2, 1, 1, 1],
        "demand": " Normal: 10.0, 2 ",
        "order_budget": "None",
    }
    plain = {"backlog_cost": "2,1,1,1", "demand": "normal:10,2"}
    assert (
        new_game("bullwhip", **typed).settings.as_first_written()
        == new_game("bullwhip", **plain).settings.as_first_written()
    )
