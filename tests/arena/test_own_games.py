"""A game in someone else's package gets all that ours have."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

import cogpit as library
from cogpit.pettingzoo import parallel_env
from cogpit.testing import check_game
from cogpit_player import Policy
from support import odd_games as odd
from support.installing import example_game, install
from support.leagues import by_name, league, write_league
from support.running import ROOT, actions, cogpit, flags, link_from, play, started

pytestmark = pytest.mark.slow

shares_the_install = pytest.mark.xdist_group("guess")


@pytest.fixture(scope="module")
def scripts(tmp_path_factory, wheel):
    """Those of an environment that has Cogpit's wheel, and the example games installed from their own packages."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("guess"))
        packages = example_game("guess"), example_game("commons")
        installed = install(wheel, *packages)
        for package in packages:
            shutil.rmtree(package)
    return installed


@pytest.fixture
def run(scripts):
    return lambda *arguments: subprocess.check_output([scripts / "cogpit", *map(str, arguments)], text=True)


@shares_the_install
def test_a_game_from_another_package(model, run):
    results = json.loads(
        run("play", "guess", "--json", "--out=match", *flags('prompt:{"guess": 0}', rounds=3))
    )
    assert [(seat["policy"], seat["fallbacks"]) for seat in results["seats"]] == [
        ("prompt", {}),
        *[("follower", {})] * 2,
    ]
    assert [[action["guess"] for action in actions(slot)] for slot in (0, 1)] == [[0, 0, 0], [50, 22, 9]]
    assert "follower (default)" in run("games", "guess")

    assert run("verify", "match").startswith("verified: all 3 turns")
    run("fork", "match", "--at=1", "--out=fork", "--seat=scripted:undercutter")
    assert [action["guess"] for action in actions(0, "fork")] == [0, 14, 8]
    assert run("verify", "fork").startswith("verified: all 3 turns")
    assert ",action_guess,setting_" in run("export", "fork", "--table=decisions").splitlines()[0]
    assert len(run("export", "fork", "--table=turns").splitlines()) == 1 + 3 * 3


@shares_the_install
def test_a_model_is_believed_in_a_game_with_talk_and_two_kinds_of_ask(model, run):
    def gifts_after(words):
        seat = "prompt:" + json.dumps({"say": words, "give": 7})
        run("play", "commons", f"--out={len(words)}", *flags(seat, rounds=1))
        return [actions(slot, str(len(words)), "give") for slot in range(3)]

    assert gifts_after("Count on 7.") == [[{"give": 7}]] * 3
    assert gifts_after("Hello.") == [[{"give": 7}], [{"give": 0}], [{"give": 0}]]
    run("compare", "commons", "scripted:cheat", "scripted:fair", "--seeds=2", "--out=duel")
    assert json.loads(run("explain", "duel", "--player=cheat", "--json"))["talk"]["spoke"] == 2 * 6 * 6


@shares_the_install
def test_its_league_puts_a_planted_bad_player_last(run):
    Path("bot.py").write_text("def high(view):\n    return {'guess': 100}\n")
    write_league({"high": "python:bot.py:high"}, game="guess", baselines=True, settings="")
    standings = json.loads(run("league", "cup.toml", "--json"))["standings"]
    assert [row["name"] for row in standings] == ["undercutter", "follower", "high"]


@shares_the_install
def test_it_passes_check_game_and_is_a_pettingzoo_environment(scripts):
    shutil.copy(ROOT / "examples/guess-game/test_guess.py", ".")
    program = """
import test_guess
from pettingzoo.test import parallel_api_test
from cogpit.pettingzoo import parallel_env

test_guess.test_the_game()
parallel_api_test(parallel_env("guess"))
env = parallel_env("guess", baselines={1: "follower", 2: "follower"}, settings={"rounds": 1})
env.reset(seed=1)
observations, rewards, *_ = env.step({"seat_0": 35})
print(observations["seat_0"].tolist(), rewards["seat_0"])
"""
    assert subprocess.check_output([scripts / "python", "-c", program], text=True).endswith(
        "[1.0, 30.0] -5.0\n"
    )


@shares_the_install
@pytest.mark.browser
def test_it_has_its_own_form_and_its_own_picture(page, scripts):
    with started(scripts / "cogpit", "play", "guess", "--out=match", *flags("human", rounds=2)) as referee:
        page.goto(link_from(referee.stderr))
        for ask in (1, 2):
            form = page.locator(f"form[data-ask='{ask}']")
            form.get_by_label("Your guess").fill("35")
            form.get_by_text("Send").click()
        expect(page.locator(".stage table")).to_contain_text("30.0")
        expect(page.locator(".debrief")).to_contain_text("Teams by team score")
    assert actions(0) == [{"guess": 35}] * 2
    page.goto(Path("match/replay.html").resolve().as_uri() + "#turn=2")
    expect(page.locator("h1")).to_have_text("Guess two thirds")
    expect(page.locator(".guesses .series[points]")).to_have_count(4)
    expect(page.locator(".feed")).to_contain_text("the target was 30.0")


@pytest.fixture
def odd_games(monkeypatch, tmp_path):
    odd.register(folder := tmp_path / "odd")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(folder), str(ROOT / "tests")]))


@pytest.mark.browser
def test_a_game_with_no_pages_gets_its_events_and_a_box_for_json(page, odd_games):
    with started(
        sys.executable, "-m", "cogpit", "play", "archery", "--out=match", *flags("human", weeks=4)
    ) as referee:
        page.goto(link_from(referee.stderr))
        for ask in range(1, 5):
            form = page.locator(f"form[data-ask='{ask}']")
            form.get_by_label("Your reply, as JSON").fill('{"order": 3}')
            form.get_by_text("Send").click()
        expect(page.locator(".debrief")).to_contain_text("Your own play")
    page.goto(Path("match/replay.html").resolve().as_uri() + "#turn=1")
    expect(page.locator(".stage")).to_contain_text('"type":"week","week":1')


@pytest.mark.parametrize(
    ("name", "named"),
    [
        ("dicey", "one seed gave two different matches"),
        ("leaky", "can learn of the seed"),
        ("trusting", "any reply gives a legal action or a hint"),
        ("drifting", "accept must return its own result unchanged"),
        ("buggy", "KeyError: 7"),
    ],
)
def test_check_game_finds_a_planted_flaw(odd_games, name, named):
    with pytest.raises(AssertionError, match=named):
        check_game(name)


def test_check_game_tries_the_secrets_that_it_is_given():
    def secrets(game, slot):
        yield False, "its own notes", lambda copy: setattr(copy, "notes", ["changed"] * 4)

    with pytest.raises(AssertionError, match="slot 0 can learn of its own notes"):
        check_game("bullwhip", settings={"weeks": 4}, secrets=secrets)


def test_every_kind_of_player_can_learn_which_kind_of_ask_it_answers(odd_games):
    class Bidder(Policy):
        def act(self, view, kind):
            return odd.by_kind(view, kind)

    def orders(folder, slot):
        return [action["order"] for action in actions(slot, folder)][:4]

    check_game("auction")
    library.play("auction", [Bidder, odd.by_kind], settings={"weeks": 4}, out="here", in_process=True)
    Path("bot.py").write_text("def broken(view):\n    return None\n")
    play("auction", "scripted:by-kind", "python:bot.py:broken", weeks=4, out="afar")
    assert [orders(folder, slot) for folder in ("here", "afar") for slot in (0, 1)] == [[1, 5, 1, 5]] * 4
    assert orders("afar", 2) == [5] * 4

    env = parallel_env("auction", baselines={0: "by-kind"}, settings={"weeks": 4})
    kinds, total = [env.reset(seed=7)[1]["seat_1"]["kind"]], 0
    while env.agents:
        _, rewards, _, _, infos = env.step(dict.fromkeys(env.agents, 5))
        kinds.append(infos["seat_1"].get("kind"))
        total += rewards["seat_1"]
    assert kinds == ["bid", "order"] * 4 + [None]
    assert total == library.load("afar").scores()["score"][1]


def test_a_bug_in_a_game_stops_the_league_with_its_traceback(odd_games):
    write_league({"mine": "scripted:six"}, game="buggy")
    done = subprocess.run(
        [sys.executable, "-m", "cogpit", "league", "cup.toml"], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert "played again" not in done.stderr
    assert all(text in done.stderr for text in ("Traceback", "odd_games.py", "in resolve", "KeyError: 7"))
    with pytest.raises(Exception, match="KeyError: 7"):
        library.run_league("cup.toml")


def test_a_stat_of_the_games_own_is_no_missed_ask(odd_games):
    write_league({"mine": "scripted:six"}, game="archery")
    assert "unranked" not in by_name(league())["mine"]
    assert "stat_missed_shots" in cogpit("export", "leagues/cup", "--table=scores").stdout


def test_a_mixed_league_of_a_game_for_two_plays_on_the_wide_panel_that_it_declares(odd_games):
    entrants = {"five": "scripted:by-kind", "more": "scripted:six"}
    write_league(entrants, game="pair", format="mixed", panel="wide")
    assert [(row["name"], row["mean"], row["matches"]) for row in league()["standings"]] == [
        ("more", 24, 8),
        ("five", 20, 8),
    ]
    assert Path("leagues/cup/among-entrants.csv").read_text().splitlines()[1:] == [
        "more,,24.0,24.0,0.0",
        "five,20.0,,20.0,0.0",
    ]
    with pytest.raises(library.Mistake, match="archery has no wide panel"):
        library.run_league(write_league(entrants, game="archery", panel="wide"))


def test_any_game_is_explained_or_says_that_it_is_too_chaotic(odd_games):
    def keen(view):
        return {"order": 9}

    duel = library.compare("auction", keen, "scripted:by-kind", seeds=6, seed=1, settings={"weeks": 6})
    explained = library.explain(duel).to_dict()
    assert explained["loss"]["mean"] == pytest.approx(-duel.to_dict()["difference"]["mean"])
    assert [habit["name"] for habit in explained["habits"]] == ['gives a higher "order" than by-kind']
    assert "too chaotic" in str(library.explain(library.play("archery", in_process=True)))
