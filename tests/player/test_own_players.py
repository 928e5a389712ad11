"""Players that users write."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.programs import ASKS_ITS_MODEL, write_bot
from support.running import ROOT, actions, cogpit, fallbacks, missing, play, started, unused_port


def bot(source):
    Path("bot.py").write_text(source)
    return "exec:" + shlex.join([sys.executable, "bot.py"])


@pytest.mark.slow
@pytest.mark.unforked
def test_the_example_bot_is_short_and_passes_its_check():
    source = (ROOT / "deploy/python-player/bot.py").read_text()
    assert len(source.splitlines()) < 20
    report = cogpit("check", bot(source)).stdout
    assert "ok    a short match of bullwhip" in report
    assert "skip  a short match of firm: it plays bullwhip, not firm" in report


def test_an_exception_costs_that_turn_and_leaves_its_traceback_in_the_log():
    source = """
from cogpit_player import Policy, serve
from cogpit_proto.v1.bullwhip_pb2 import Action

class Shaky(Policy):
    def act(self, view):
        if view.week == 2:
            return 7
        return Action(order=6 // (view.week - 1) % 7)

serve(Shaky)
"""
    results = play("bullwhip", bot(source), weeks=4, more=["--in-process"])
    assert results["seats"][0]["policy"] == "Shaky"
    assert fallbacks(0) == {1: "error", 2: "error"}
    log = Path("match/private/seat0.log").read_text()
    assert 'bot.py", line 9, in act' in log
    assert "ZeroDivisionError" in log
    assert "returned int" in log


def test_a_policy_that_hangs_on_a_plan_still_moves_and_still_exits(model):
    source = """
import time
from cogpit_baselines import baseline
from cogpit_player import Policy, serve

class Dreamer(Policy):
    consults_model = True
    def act(self, view):
        return baseline("collab-cooking")(view)
    def consult(self, view, ask):
        time.sleep(999)

serve(Dreamer)
"""
    settings = {"ticks": 50, "clock": "lockstep", "reply_timeout": 0.2, "tick_timeout": 20}
    seat = play("collab-cooking", bot(source), more=["--in-process"], **settings)["seats"][0]
    assert seat["fallbacks"] == {"timeout": 1}
    assert seat["stats"]["missed_moves"] == 0


@pytest.mark.slow
def test_the_rust_player():
    if not shutil.which("cargo"):
        missing("cargo is not installed")
    target = Path.home() / ".cache/cogpit/cargo"
    build = ["cargo", "build", "--quiet", "--config=profile.dev.debug=false", "--target-dir", target]
    subprocess.run(build, cwd=ROOT / "deploy/rust-player", check=True)
    spec = f"exec:{shlex.quote(str(target / 'debug/rust-player'))}"
    seat = play("bullwhip", spec, more=["--in-process"])["seats"][0]
    assert seat["policy"] == "rust"
    assert seat["fallbacks"] == {}
    assert actions(0)[0]["order"] == 4
    assert cogpit("check", spec).stdout.count("ok  ") == 4


def test_a_policy_that_brings_its_own_model_gets_the_text_and_no_model_is_credited():
    source = """
from cogpit_player import Policy, serve

class Own(Policy):
    wants_prompt = True
    def act(self, view):
        raise NotImplementedError
    def consult(self, view, ask):
        return 'So: {"order": %s}' % ask.prompt.split("Week ")[1].split(":")[0]

serve(Own)
"""
    seat = play("bullwhip", bot(source), weeks=4, more=["--in-process"])["seats"][0]
    assert [action["order"] for action in actions(0)] == [0, 1, 2, 3]
    assert seat["fallbacks"] == {}
    assert seat["model"]["id"] is None


def test_one_call_too_many_names_the_setting_that_allows_it(model):
    model.script = lambda request: '{"order": 5}'
    write_bot("eager", ASKS_ITS_MODEL, also="[ask(self, str(n)) for n in range(4)]")
    arguments = ["play", "bullwhip", "--in-process", "--set=weeks=4", "--seat=python:eager/bot.py:Bot"]
    assert "calls_per_ask allows, which is 4" in cogpit(*arguments).stderr
    seat = play("bullwhip", "python:eager/bot.py:Bot", more=["--in-process"], weeks=4, calls_per_ask=5)[
        "seats"
    ][0]
    assert seat["fallbacks"] == {}
    assert seat["model"]["requests"] == 20


@pytest.mark.slow
def test_a_comparison_calls_a_bot_by_its_label():
    write_bot("mine", label="js-bot")
    specs = [f"exec:{sys.executable} mine/bot.py", "scripted:mirror"]
    report = cogpit("compare", "bullwhip", *specs, "--seeds=1", "--partners=self", "--set=weeks=4").stdout
    assert "js-bot minus mirror" in report


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"PLAYER_SCRIPTED": "Runner"}, "playing the baseline runner"),
        ({"PLAYER_PROMPT": "Cook."}, "playing a prompt"),
        ({"PLAYER_SCRIPTED": "runer"}, "no game has a baseline 'runer': .*runner"),
        ({"PLAYER_SCRIPTED": "runner", "PLAYER_PROMPT": "Cook."}, "both PLAYER_PROMPT and PLAYER_SCRIPTED"),
    ],
)
@pytest.mark.unforked
def test_a_players_log_says_who_it_is_or_what_is_wrong(variables, said):
    place = {"PLAYER_HOST": "127.0.0.1", "PLAYER_PORT": str(unused_port())}
    with started(sys.executable, "-m", "cogpit_player", env=variables | place) as player:
        assert re.search(said, player.stderr.readline())
