"""One rule says what values that all agree are worth, in a comparison, a league and a study alike."""

import json

import pytest

from cogpit.stats.intervals import estimate, rank_ranges, ranks_of
from support.leagues import by_name, league, write_league
from support.running import cogpit
from support.studies import study, write_study

# With the demand fixed, these baselines play every seed alike.
FIXED = {"weeks": 12, "step_week": 4, "step_level": 8}
IN_TOML = "\n".join(f"{key} = {value}" for key, value in FIXED.items())
TWO_CELLS = """
[factors.who]
one = { seats = { all = "scripted:mirror" } }
other = { seats = { all = "scripted:base-stock" } }
"""


@pytest.mark.parametrize(("seeds", "is_enough"), [(2, False), (5, False), (6, True)])
def test_seeds_that_all_agree_give_a_verdict_only_if_they_pass_a_sign_test(seeds, is_enough):
    settings = [f"--set={key}={value}" for key, value in FIXED.items()]
    done = cogpit(
        "compare",
        "bullwhip",
        "scripted:mirror",
        "scripted:base-stock",
        f"--seeds={seeds}",
        *settings,
        "--out=duel",
        "--json",
    )
    difference = json.loads(done.stdout)["difference"]
    assert difference["mean"] != 0
    assert bool(difference["better"]) == is_enough
    assert difference["low"] == (pytest.approx(difference["mean"]) if is_enough else None)
    assert ("every seed had the same result" in done.stderr) != is_enough

    assert ("every seed had the same result" in cogpit("explain", "duel").stdout) != is_enough

    write_league({"one": "scripted:mirror", "other": "scripted:base-stock"}, seeds=seeds, settings=IN_TOML)
    assert (by_name(league())["one"]["low"] is not None) == is_enough

    write_study(TWO_CELLS, seeds=seeds, settings=IN_TOML)
    assert study()["effects"][0]["finding"] == is_enough


def test_identical_runs_of_baselines_on_one_seed_are_no_finding():
    write_study(TWO_CELLS, repeats=10, settings=IN_TOML)
    (effect,) = study()["effects"]
    assert effect["mean"] != 0
    assert effect["low"] is None
    assert not effect["finding"]


def test_values_that_differ_only_by_rounding_agree():
    assert estimate([0.1 + 0.2, 0.3]).low is None


@pytest.mark.parametrize(("seeds", "ranges"), [(5, [(1, 2), (1, 2)]), (6, [(1, 1), (2, 2)])])
def test_the_range_of_a_rank_follows_the_same_rule(seeds, ranges):
    scores = list(range(seeds))
    assert rank_ranges([[score + 3 for score in scores], scores], 0.05) == ranges


def test_equal_results_share_a_rank():
    assert ranks_of([5, 9, 5, 1]) == [2, 1, 2, 4]
