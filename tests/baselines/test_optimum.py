"""`optimum` against the figures of Oroojlooyjadid and others (OptMLGroup/DeepBeerInventory-RL), and against theory."""

import itertools
from statistics import fmean, stdev

import numpy as np
import pytest
from scipy import stats

import cogpit
from cogpit_baselines.bullwhip.clark_scarf import levels
from cogpit_proto.games.bullwhip import lead_time
from cogpit_proto.games.bullwhip.books import Books
from cogpit_proto.v1.bullwhip_pb2 import Action
from support import running
from support.fake_clock import new_game
from support.leagues import write_league
from support.simulating import finish

TOLD = {"tell_demand": True, "order_delay": 2}
NORMAL = TOLD | {
    "demand": "normal:10,2",
    "holding_cost": "1,.75,.5,.25",
    "backlog_cost": "10,0,0,0",
    "opening_flow": 10,
}
SMALL = TOLD | {
    "demand": "uniform:0,2",
    "holding_cost": 2,
    "backlog_cost": "2,0,0,0",
    "shipping_delay": "2,2,2,3",
    "opening_flow": 1,
}
BOARD = TOLD | {"demand": "uniform:0,8"}
UNEVEN = TOLD | {
    "demand": "poisson:3",
    "holding_cost": "3,1,1,.1",
    "backlog_cost": "7,0,0,0",
    "shipping_delay": "1,5,2,4",
}
# A week's demand, by units, worked out apart from the game's own.
CHANCES = {
    "normal:10,2": np.diff(stats.norm(10, 2).cdf([-np.inf, *np.arange(0.5, 30)])),
    "uniform:0,2": np.full(3, 1 / 3),
    "uniform:0,8": np.full(9, 1 / 9),
    "poisson:3": stats.poisson(3).pmf(np.arange(30)),
}


def told(terms):
    return new_game("bullwhip", **terms).public_settings(0)


def cost_in_theory(terms, own_levels):
    """Of a week. A stage is short by its demand over its lead time, and by what its supplier owes it."""
    settings, owed, cost = told(terms), np.ones(1), 0
    for stage in (3, 2, 1, 0):
        wanted = owed
        for _ in range(lead_time(stage, settings)):
            wanted = np.convolve(wanted, CHANCES[terms["demand"]])
        net = own_levels[stage] - np.arange(len(wanted))
        cost += wanted @ (
            settings.holding_cost[stage] * net.clip(0) + settings.backlog_cost[stage] * (-net).clip(0)
        )
        owed = np.bincount((-net).clip(0), wanted)
    return cost


def weekly_costs(terms, policy, seeds=12):
    """For each of some long matches, once they have left their start behind."""
    games = (finish(new_game("bullwhip", seed, weeks=200, **terms), [policy] * 4) for seed in range(seeds))
    return [
        sum(fmean(week.cost for week in ledger.history[50:]) for ledger in game.ledgers) for game in games
    ]


def test_it_finds_the_published_levels_and_costs():
    assert levels(told(NORMAL)) == (48, 43, 41, 30)
    assert round(cost_in_theory(NORMAL, levels(told(NORMAL))), 2) == 12.61
    assert levels(told(SMALL)) == (8, 8, 0, 0)
    assert round(cost_in_theory(BOARD, (19, 20, 20, 14)), 2) == 11.76
    assert round(cost_in_theory(SMALL, levels(told(SMALL))), 2) == 5.19


@pytest.mark.parametrize("terms", [NORMAL, SMALL, UNEVEN])
def test_no_levels_within_a_unit_of_its_own_do_better(terms):
    own = np.array(levels(told(terms)))
    nearby = (cost_in_theory(terms, own + change) for change in itertools.product((-1, 0, 1), repeat=4))
    assert min(nearby) >= cost_in_theory(terms, own) - 1e-9


def up_to_published_levels(view):
    books = Books(view)
    return Action(order=max(0, (19, 20, 20, 14)[view.stage] - books.net_stock - books.on_order))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("terms", "policy", "cost"),
    [(NORMAL, "optimum", 12.61), (SMALL, "optimum", 5.19), (BOARD, up_to_published_levels, 11.75)],
)
def test_long_matches_come_within_sampling_error(terms, policy, cost):
    costs = weekly_costs(terms, policy)
    assert abs(fmean(costs) - cost) < 2.2 * stdev(costs) / len(costs) ** 0.5


@pytest.mark.slow
def test_it_does_better_still_with_shared_demand():
    sharing = NORMAL | {"share": "demand"}
    assert fmean(weekly_costs(sharing, "optimum", 4)) < fmean(weekly_costs(NORMAL, "optimum", 4)) - 0.5


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"tell_demand": False}, "tell_demand=true"),
        ({"demand": "step"}, "drawn independently"),
        ({"demand": "any"}, "drawn independently"),
        ({"backlog_cost": 1}, "only the Retailer"),
        ({"holding_cost": "1,2,1,1"}, "must not rise from one stage"),
        ({"holding_cost": "1,1,1,0"}, "above 0"),
        ({"max_order": 499}, "max_order and order_budget must not be set"),
        ({"order_budget": 9999}, "order_budget"),
        ({"share": "all", "order_delay": 4}, "the Factory's lead time"),
    ],
)
def test_it_is_refused_where_the_theory_does_not_hold(change, why):
    with pytest.raises(cogpit.Mistake, match=f"optimum cannot play under these settings: .*{why}"):
        cogpit.play("bullwhip", "scripted:optimum", settings=NORMAL | change, seed=1)


def test_it_is_refused_wherever_it_could_be_seated():
    cogpit.play("bullwhip", settings={"weeks": 4}, out="match", in_process=True, progress=False)
    write_league({"mine": "scripted:optimum"})
    for arguments in [
        ("compare", "bullwhip", "scripted:relay", "scripted:mirror", "--partners=scripted:optimum"),
        ("league", "cup.toml"),
        ("fork", "match", "--at=1", "--as=Factory=scripted:optimum"),
        ("explain", "match", "--against=optimum"),
    ]:
        assert "optimum cannot play" in running.cogpit(*arguments, status=2).stderr
    with pytest.raises(ValueError, match="optimum cannot play"):
        cogpit.text_env("bullwhip", baselines={1: "optimum"})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("terms", "reference"),
    [
        ({"talk": False, "order_delay": 2, "demand": "uniform"}, "planner"),
        (NORMAL, "optimum"),
        ({"demand": "uniform:0,8", "order_delay": 2, "talk": False}, "textbook"),
        ({"share": "demand"}, "planner"),
    ],
)
def test_explain_measures_against_the_best_team_under_new_settings(terms, reference):
    terms = {"weeks": 20} | terms
    duel = cogpit.compare(
        "bullwhip",
        "scripted:mirror",
        "scripted:sterman",
        settings=terms,
        seeds=1,
        partners="self",
        progress=False,
    )
    places = [duel.folder, *(duel.folder / "matches").iterdir()]
    assert {cogpit.explain(place, progress=False).to_dict()["reference"] for place in places} == {reference}
