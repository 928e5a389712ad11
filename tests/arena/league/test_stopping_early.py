"""`--stop-early`."""

import json

import pytest
from scipy import stats

import cogpit
from cogpit.stats.intervals import looks_within, tail_at_look
from cogpit_referee.registry import game_names
from intervals import SCORES
from stopping import RELAY_SCORES, differences, stopped_runs, twins
from support import running
from support.leagues import finished_matches


@pytest.mark.parametrize(
    ("seeds", "looks"), [(50, [10, 20, 30, 40, 50]), (32, [7, 13, 20, 26, 32]), (12, [6, 12]), (3, [3])]
)
def test_the_looks_together_err_one_time_in_twenty(seeds, looks):
    assert looks_within(seeds) == looks
    bounds = [stats.norm.isf(tail_at_look(look, seeds)) for look in looks]
    correlations = [[(min(one, other) / max(one, other)) ** 0.5 for one in looks] for other in looks]
    inside = stats.multivariate_normal(cov=correlations, seed=1).cdf(
        bounds, lower_limit=[-bound for bound in bounds]
    )
    assert 1 - inside == pytest.approx(0.05, abs=0.001)


@pytest.mark.slow
@pytest.mark.parametrize("name", game_names())
def test_twins_are_seldom_called_different(name):
    scores = json.loads(SCORES.read_text())[name]
    assert stopped_runs(twins(scores["noisy"], scores["noisy copy"]), 50).decided <= 0.06


def test_a_clear_difference_is_decided_early_and_its_interval_holds():
    runs = stopped_runs(
        differences(
            json.loads(RELAY_SCORES.read_text()), json.loads(SCORES.read_text())["bullwhip"]["default"]
        ),
        50,
        trials=1000,
    )
    assert runs.decided == 1
    assert runs.median_seeds == 10
    assert runs.covered >= 0.95


@pytest.mark.slow
def test_nothing_is_played_past_the_look_that_decides():
    def compare(**more):
        return cogpit.compare("bullwhip", "scripted:relay", "scripted:base-stock", seed=1, **more)

    duel = compare(seeds=50, stop_early=True, out="early")
    stopped, fixed = duel.to_dict(), compare(seeds=10, out="fixed").to_dict()["difference"]
    assert stopped["seeds"] == 10
    assert stopped["difference"]["better"] == "relay"
    assert len(finished_matches("early")) == 160
    assert stopped["difference"]["mean"] == fixed["mean"]
    assert stopped["difference"]["low"] < fixed["low"]
    again = cogpit.load("early")
    assert again.to_dict() == stopped
    assert again.unfinished == ""
    assert compare(seeds=50, stop_early=True, out="early").to_dict() == stopped
    assert compare(seeds=50, stop_early=True, out="early", dry_run=True).to_dict()["matches"] == 0
    assert "played 10 of 50 seeds" in repr(duel)


@pytest.mark.slow
def test_adding_seeds_after_cannot_tell_gets_a_line():
    def output(other, seeds, *more):
        arguments = ["scripted:relay", f"scripted:{other}", f"--seeds={seeds}", "--seed=1"]
        return running.cogpit("compare", "bullwhip", *arguments, *more).stdout

    advised = [
        "another chance of a false verdict" in output(*run)
        for run in [("relay", 2), ("relay", 2), ("relay", 3)]
    ]
    assert advised == [False, False, True]
    assert "relay is better" in output("base-stock", 10)
    assert "another chance" not in output("base-stock", 11)
    assert json.loads(output("relay", 10, "--stop-early", "--json", "--out=twins"))["seeds"] == 10
