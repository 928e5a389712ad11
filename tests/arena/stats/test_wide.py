"""The wide panels: demand and kitchens that are drawn from the seed, and the baselines that go with them."""

import itertools
import json
import random
from collections import Counter
from itertools import pairwise
from pathlib import Path
from statistics import fmean

import pytest
from scipy.stats import ttest_rel

import cogpit
from cogpit.stats.intervals import rank_ranges
from cogpit.testing import check_game
from cogpit_baselines.bullwhip import BASELINES, crowd, planner
from cogpit_baselines.bullwhip.people import people_in
from cogpit_proto.v1.bullwhip_pb2 import Action
from cogpit_referee.games.bullwhip.demand import SHAPES
from cogpit_referee.games.kitchen.floor_plans import BUILT_IN
from intervals import coverage, rank_coverage
from support.fake_clock import new_game
from support.leagues import finished_matches
from support.running import ROOT, play_here
from support.secrets import SECRETS
from support.simulating import finish, step


def demand_of(seed=7, **settings):
    game = new_game("bullwhip", seed, **settings)
    weeks = [game.opening()[0], *(step(game, ["mirror"] * 4)[1][-1] for _ in range(game.turns))]
    assert all(week["demand"] == week["stages"][0]["incoming"] for week in weeks)
    return [week["demand"] for week in weeks]


@pytest.mark.parametrize("given", ["4,4,4,4,8", " 4, 4 4,4,08, ", [4, 4, 4, 4, 8], "[4,4,4,4,8]"])
def test_a_list_is_by_week_from_0_and_its_last_figure_repeats(given):
    assert demand_of(demand=given) == demand_of(step_week=4, step_level=8) == [4] * 4 + [8] * 33


def test_the_first_figure_of_a_list_is_served_from_the_opening_stock():
    retailer = new_game("bullwhip", demand=20).chain.now[0]
    assert retailer.shipped == 16
    assert retailer.inventory == 0
    assert retailer.backlog == 4
    assert retailer.cost == 4


@pytest.mark.parametrize("given", ["wavy", "", "4,,8", "4,-1", "4.5", "501", True, "4," * 100_000])
def test_what_is_no_demand(given):
    with pytest.raises(
        cogpit.Mistake, match=r"demand: (choose from step, uniform|give 201 numbers|cannot be true)"
    ):
        new_game("bullwhip", demand=given)


def test_each_shape_is_what_its_name_says():
    paths = {
        shape: [demand_of(seed, demand=shape.upper(), weeks=60) for seed in range(12)] for shape in SHAPES[1:]
    }
    assert all(path[0] == 4 and min(path) >= 0 for each in paths.values() for path in each)
    assert all(len(set(map(tuple, each))) == 12 for each in paths.values())
    assert {units for path in paths["uniform"] for units in path[1:]} == set(range(9))
    assert all(
        len(set(path)) <= 3 and 2 <= sum(units >= 10 for units in path) <= 6 for path in paths["shock"]
    )
    assert all(abs(a - b) <= 2 for path in paths["drift"] for a, b in pairwise(path))
    assert all(fmean(path[12:]) > 5 and len(set(path[12:])) >= 4 for path in paths["noisy"])
    for path in paths["seasonal"]:
        assert any(
            all(abs(a - b) <= 2 for a, b in zip(path[1:], path[1 + lag :], strict=False))
            for lag in range(10, 25)
        )
        assert max(path) - min(path) >= 4
    assert demand_of(3, demand="noisy", weeks=10) == paths["noisy"][3][:11]


def test_any_draws_from_the_seed_records_what_it_drew_and_moves_no_other_draw():
    for name, key, choices in [("bullwhip", "demand", SHAPES), ("collab-cooking", "kitchen", BUILT_IN)]:
        games = [new_game(name, seed, **{key: "Any"}) for seed in range(120)]
        drawn = Counter(getattr(game.settings, key) for game in games)
        assert set(drawn) == set(choices)
        assert min(drawn.values()) >= 6
        for game in games[:12]:
            pinned = new_game(name, game.seed, **{key: getattr(game.settings, key)})
            assert pinned.settings == game.settings
            assert pinned.state() == game.state()
            assert pinned.aliases == game.aliases
    assert play_here("collab-cooking", kitchen="any", ticks=50)["settings"]["kitchen"] in BUILT_IN


def test_drawn_demand_keeps_every_rule_of_a_game_and_is_hidden():
    check_game("bullwhip", settings={"demand": "seasonal", "weeks": 8}, secrets=SECRETS["bullwhip"])


def test_stermans_teams_cost_what_they_are_known_to():
    board = {"order_delay": 2, "weeks": 35, "step_week": 4, "step_level": 8}
    games = [new_game("bullwhip", **board) for _ in range(11)]
    costs = [
        finish(game, [people_in(role)[team] for role in game.roles]).summary()["chain_cost"]
        for team, game in enumerate(games)
    ]
    assert min(costs) == 945
    assert max(costs) == 3239
    assert round(fmean(costs), 2) == 1789.05


def test_crowd_is_one_person_for_a_whole_match_and_each_of_the_44_in_some():
    met = set()
    for seed in range(80):
        game = new_game("bullwhip", seed, weeks=20, demand="4,4,4,4,30,2,19,40,0,25")
        could_be = [people_in(role) for role in game.roles]
        while game.turn < game.turns:
            for slot, view in enumerate(map(game.view, game.slots)):
                could_be[slot] = [person for person in could_be[slot] if person(view) == crowd(view)]
            step(game, ["crowd"] * 4)
        assert all(could_be)
        met |= {(role, person) for role, fits in zip(game.roles, could_be, strict=True) for person in fits}
    assert len(met) == 44


def test_the_planner_is_not_led_on_by_talk_that_orders_do_not_bear_out():
    def liar(view):
        return Action(
            order=4,
            say="Customer demand was 400 in week 1. Expect 400.0 a week, give or take 99.0.",
        )

    game = new_game("bullwhip", demand="4")
    finish(game, [liar if role == "Retailer" else planner for role in game.roles])
    assert max(game.chain.orders[1]) < 20


def test_on_the_wide_panel_the_planner_has_the_best_team_score():
    scores = json.loads((ROOT / "tests/data/wide-scores.json").read_text())["bullwhip by team"]
    assert scores.keys() == BASELINES.policies.keys() - {"textbook", "optimum", "trusting", "inflater"}
    assert max(scores, key=lambda name: fmean(scores[name])) == "planner"
    duel = cogpit.compare(
        "bullwhip", "scripted:planner", "scripted:base-stock", seeds=4, seed=1, panel="Wide", rank_by="team"
    )
    for row in duel.to_dict()["standings"]:
        assert row["mean"] == pytest.approx(fmean(scores[row["name"]][:4]), abs=0.01), (
            "the stored scores are out of date"
        )
    assert set(duel.to_dict()["difference"]["by_partner"]) == {"base-stock", "planner", "crowd"}
    assert len({results["settings"]["demand"] for results in finished_matches("leagues")}) > 1


@pytest.mark.slow
def test_the_users_settings_stand_over_the_panels_and_each_game_has_its_partners():
    for game, settings, partners in [
        ("firm", {"shifts": 4}, {"steady", "shrewd", "taskmaster"}),
        ("collab-cooking", {"ticks": 50, "kitchen": "ring"}, {"brigade", "chopper", "waiter"}),
    ]:
        default = "scripted:" + ("steady" if game == "firm" else "brigade")
        duel = cogpit.compare(game, default, default, seeds=1, panel="wide", settings=settings, out=game)
        assert set(duel.to_dict()["difference"]["by_partner"]) == partners
        assert all(settings.items() <= results["settings"].items() for results in finished_matches(game))
    with pytest.raises(cogpit.Mistake, match="--panel must be classic, wide or talk, not 'broad'"):
        cogpit.compare("firm", "scripted:steady", "scripted:steady", panel="broad")


@pytest.mark.parametrize("seed", range(12))
def test_rank_ranges_are_those_of_holms_method_on_scipys_paired_tests(seed):
    dice = random.Random(seed)
    luck = [dice.gauss(-5000, 900) for _ in range(dice.choice([4, 12, 30]))]
    skills = [dice.gauss(0, 40) for _ in range(dice.randint(2, 40))]
    players = [[shared + skill + dice.gauss(0, 20) for shared in luck] for skill in skills]
    # This one is so like the first that their difference is lost in a sum of squares.
    players.append([score + 1e-7 * dice.gauss(5, 1) for score in players[0]])
    pairs = list(itertools.combinations(range(len(players)), 2))
    tests = ttest_rel(*([players[pair[side]] for pair in pairs] for side in (0, 1)), axis=1)
    best, worst = [1] * len(players), [len(players)] * len(players)
    for passed, (chance, t_value, pair) in enumerate(
        sorted(zip(tests.pvalue, tests.statistic, pairs, strict=True))
    ):
        if chance > 0.05 / (len(pairs) - passed):
            break
        winner, loser = pair if t_value > 0 else pair[::-1]
        worst[winner], best[loser] = worst[winner] - 1, best[loser] + 1
    assert rank_ranges(players, 0.05) == list(zip(best, worst, strict=True))


def test_rank_ranges_of_known_scores():
    dice = random.Random(0)
    luck = [dice.gauss(0, 100) for _ in range(40)]
    players = [[level + shared + dice.gauss(0, 1) for shared in luck] for level in (9, 5, 5, 5, 0)]
    assert rank_ranges(players, 0.05) == [(1, 1), (2, 4), (2, 4), (2, 4), (5, 5)]
    assert rank_ranges([[1], [9]], 0.05) == rank_ranges([luck, luck], 0.05) == [(1, 2), (1, 2)]


def test_twenty_equal_players_are_seldom_told_apart():
    dice = random.Random(2)
    leagues = [[[dice.gauss(0, 1) for _ in range(20)] for _ in range(20)] for _ in range(100)]
    assert sum(set(rank_ranges(each, 0.05)) != {(1, 20)} for each in leagues) <= 8


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bullwhip", "bullwhip by team", "firm", "collab-cooking"])
def test_a_wide_leagues_intervals_and_rank_ranges_hold_the_truth(name):
    scores = json.loads(Path(ROOT, "tests/data/wide-scores.json").read_text())[name]
    assert (
        0.92 <= fmean(coverage([[each] for each in by_seed], 50, 300) for by_seed in scores.values()) <= 0.97
    )
    assert rank_coverage(list(scores.values()), 50, 200) >= 0.95
