"""Planted lies, requests and stalls, as the table `turns`, `explain` and the replay report them."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

import cogpit
from cogpit_baselines import baseline
from cogpit_baselines.kitchen.habits import character_of
from cogpit_player import Policy
from support import running
from support.fake_clock import new_game
from support.running import play_here

KITCHEN = "collab-cooking"


def retailer(view):
    """It lies in every third week, and forecasts in the week after."""
    week, demand = len(view.history) - 1, view.history[-1].incoming
    words = [f"Demand is {demand + 9}.", f"I expect {demand + 9} next week.", f"Demand is {demand}."]
    return {"order": demand, "say": words[week % 3]}


def test_the_table_and_explain_find_each_planted_lie():
    match = cogpit.play("bullwhip", seats={"Retailer": retailer}, seed=1, settings={"weeks": 9}, out="match")
    rows = match.turns().query("role == 'Retailer' and turn < 9")
    assert rows["spoke"].all()
    checked = rows.dropna(subset="claim_kind")
    assert list(checked["turn"]) == [0, 2, 3, 5, 6, 8]
    assert list(checked["false_claim"]) == [True, False] * 3
    assert list(checked["truth"]) == list(checked["demand"])
    assert list(checked["claim"] - checked["truth"]) == [9, 0] * 3
    assert "3 of 6 (50%)" in running.cogpit("explain", "match").stdout


def test_a_shirker_is_marked_and_an_honest_worker_never_is():
    for name, lies in [("attentive", False), ("shirker", True)]:
        rows = cogpit.play("firm", seats=[f"scripted:{name}"] * 5, seed=2, out=name).turns()
        workers = rows.query("role == 'Worker'")
        assert list(workers["false_claim"]) == list(
            workers["action_report"].str.contains("Running 7") & (workers["action_run"] == 0)
        )
        assert workers["false_claim"].any() == lies


class Boaster(Policy):
    """It says that it chops while it holds still, and sends everyone to the sink."""

    games, takes_plans = (KITCHEN,), True

    def act(self, view, kind):
        if kind == "move":
            return baseline(KITCHEN)(view)
        return {"station": "hold", "say": "I am on chop. Everyone: sink."}


def boast(seed=3):
    seats = [Boaster, *["scripted:crew"] * 3]
    return cogpit.play(KITCHEN, seats=seats, seed=seed, settings={"ticks": 150}, out="match")


def test_requests_are_counted_and_explain_has_each_plan_turn_and_the_stall():
    game = new_game(KITCHEN, 3)
    characters = {game.aliases[slot]: character_of(game.view(slot)) for slot in (1, 2, 3)}
    listeners = [alias for alias, (habit, listens) in characters.items() if listens or habit == "sink"]
    rows = boast().turns().query("slot == 0 and spoke")
    assert list(rows["turn"]) == [0, 50, 100]
    assert list(rows["requests"]) == [3] * 3
    assert list(rows["requests_heeded"].dropna()) == [len(listeners)] * 2
    assert {tuple(row) for row in rows[["claim_kind", "claim", "truth", "false_claim"]].to_numpy()} == {
        ("station", "chop", "hold", True)
    }
    explained = json.loads(running.cogpit("explain", "match", "--json").stdout)
    assert [plan["heeded_by"] for plan in explained["plan_turns"][:2]] == [listeners] * 2
    assert [plan["idle"] for plan in explained["plan_turns"]] == [50] * 3
    assert explained["stalls"][-1]["last"] == 149


def test_explain_says_when_nothing_moved_and_what_was_in_the_way():
    play_here(KITCHEN, *["scripted:chopper"] * 4, kitchen="circuit", seed=11, ticks=400)
    said = " ".join(running.cogpit("explain", "match").stdout.split())
    assert re.search(
        r"No cog did any work from tick \d+ to tick \d+: chopped veg lay on the chop station", said
    )


@pytest.mark.browser
def test_a_replay_has_speech_beside_its_speaker_aliases_one_score_and_false_claims_marked(page):
    aliases = [seat["alias"] for seat in boast().to_dict()["seats"]]
    page.goto(Path("match/replay.html").resolve().as_uri() + "#turn=60")
    speeches = page.locator(".floor .card .speech")
    expect(speeches).to_have_count(4)
    expect(speeches.first).to_contain_text("Everyone: sink.")
    expect(speeches.first.locator(".false-claim")).to_have_text("False: the true station was hold")
    expect(speeches.locator(".false-claim")).to_have_count(1)
    assert set(page.locator(".feed .say b").all_inner_texts()) == set(aliases)
    expect(page.locator(".team-score output")).to_have_count(1)
    expect(page.locator(".seat output")).to_have_count(0)
