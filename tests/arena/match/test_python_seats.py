"""A function or a Policy class as a seat."""

import functools
import json
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import cogpit
from cogpit.players.program_files import code_digest_of
from cogpit_baselines import baseline
from cogpit_player import Policy
from cogpit_proto.v1.bullwhip_pb2 import Action
from support import running
from support.leagues import by_name, league, write_league
from support.running import ROOT, actions, fallbacks, flags, play, play_here, rogue, turns

SHORT = {"weeks": 4}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:cogpit")


def orders(slot=0, folder="match"):
    return [action["order"] for action in actions(slot, folder)]


def steady(view, units=4):
    return Action(order=units)


@pytest.mark.parametrize(
    ("game", "name"), [("bullwhip", "relay"), ("firm", "shrewd"), ("collab-cooking", "runner")]
)
def test_a_baseline_as_a_function_plays_the_baselines_match(game, name):
    settings = {"ticks": 100} if "cook" in game else {}
    play_here(game, f"scripted:{name}", out="scripted", **settings)
    match = cogpit.play(game, [baseline(game, name)], seed=7, settings=settings, out="match", in_process=True)
    seat = match.to_dict()["seats"][0]
    assert turns() == turns("scripted")
    assert seat["kind"] == "python"
    assert seat["name"] == name


def test_a_policy_is_made_for_each_seat_and_a_dict_is_an_action():
    class Counter(Policy):
        count = 0

        def act(self, view):
            self.count += 1
            return {"order": np.int64(10 * self.start.slot + self.count), "say": "日本"}

    cogpit.play("bullwhip", [Counter, Counter], settings=SHORT, out="match", in_process=True)
    assert orders(0) == [1, 2, 3, 4]
    assert orders(1) == [11, 12, 13, 14]
    assert actions(0)[0]["say"] == "日本"


def test_an_exception_is_a_fallback_with_its_traceback_kept():
    def shaky(view):
        if view.week == 0:
            raise SystemExit
        return {1: 7, 2: {"order": 501}}.get(view.week) or Action(order=6 // (view.week - 3))

    with pytest.warns(UserWarning, match=r"seat 0 \(shaky\) fell back in week"):
        cogpit.play("bullwhip", [shaky], settings={"weeks": 5}, out="match", in_process=True)
    assert fallbacks(0) == {0: "error", 1: "error", 2: "illegal", 3: "error"}
    assert orders()[4] == 6
    log = Path("match/private/seat0.log").read_text()
    assert all(
        text in log for text in ("in shaky", "6 // (view.week - 3)", "ZeroDivisionError", "returned int")
    )


@pytest.mark.slow
def test_it_has_no_clock_runs_on_the_callers_thread_and_costs_no_other_seat_its_turn():
    threads = set()

    def slow(view):
        threads.add(threading.current_thread())
        time.sleep(1.2)
        return Action(order=9)

    match = cogpit.play(
        "bullwhip", [slow, rogue("well")], settings={**SHORT, "reply_timeout": 1}, in_process=True
    )
    assert list(match.scores()["fallbacks"]) == [0] * 4
    assert threads == {threading.current_thread()}


@pytest.mark.slow
def test_a_policy_can_consult_a_model_in_a_match_and_in_a_league(model):
    model.script = lambda request: '{"order": 17}'
    spec = f"python:{ROOT / 'deploy/model-player/bot.py'}:SecondOpinion"
    match = cogpit.play("bullwhip", [spec], settings=SHORT, out="match", in_process=True)
    assert orders() == [17] * 4
    assert list(match.decisions().query("slot == 0")["output_tokens"]) == [20] * 4
    duel = cogpit.compare("bullwhip", spec, "scripted:relay", seeds=1, settings=SHORT)
    assert set(duel.decisions().query("player == 'SecondOpinion'")["action_order"]) == {17}


@pytest.mark.slow
def test_a_bots_file_is_seated_as_it_is_and_what_it_prints_stays_out_of_the_json():
    source = (ROOT / "deploy/python-player/bot.py").read_text()
    Path("bot.py").write_bytes(("\ufeffprint('hello')\n" + source).replace("\n", "\r\n").encode())
    seats = play("bullwhip", "python:bot.py:OrderUpTo", "mine=PYTHON:bot:OrderUpTo", weeks=4)["seats"][:2]
    assert [(seat["name"], seat["policy"], seat["fallbacks"]) for seat in seats] == [
        ("OrderUpTo", "OrderUpTo", {}),
        ("mine", "OrderUpTo", {}),
    ]
    seat = play("bullwhip", "python:cogpit_baselines.bullwhip:relay", out="module", weeks=4)["seats"][0]
    assert seat["policy"] == "relay"
    assert seat["fallbacks"] == {}


def test_two_bots_with_the_same_file_names_each_get_their_own():
    for folder, units in (("a", 3), ("b", 8)):
        Path("cup", folder).mkdir(parents=True)
        Path("cup", folder, "helper.py").write_text(f"UNITS = {units}")
        Path("cup", folder, "bot.py").write_text(
            "import helper\ndef act(view):\n    return {'order': helper.UNITS}"
        )
    write_league({"a": "python:a/bot.py:act", "b": "python:b/bot.py:act"}).rename("cup/cup.toml")
    rated = cogpit.run_league("cup/cup.toml").decisions().query("rated")
    assert rated.groupby("player")["action_order"].agg(set).to_dict() == {"a": {3}, "b": {8}}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "spec", "named"),
    [
        ("", "python:bot.py", "write python:FILE:NAME"),
        ("", "python:gone.py:act", "cannot read the Python file gone.py"),
        ("", "python:gone.module:act", "No module named 'gone'"),
        ("def play(view): pass", "python:bot.py:act", "has nothing named 'act'; it defines play"),
        ("\ndef act(:", "python:bot.py:act", "line 2"),
        ("\n\nimport absent", "python:bot.py:act", "No module named 'absent' (bot.py, line 3)"),
        ("act = 3", "python:bot.py:act", "cannot play: a seat is"),
        ("async def act(view): pass", "python:bot.py:act", "act is async"),
        (
            "from cogpit_player import Policy\nclass Bot(Policy): pass",
            "python:bot.py:Bot",
            "needs a method act",
        ),
        (
            "from cogpit_player import Policy\nclass Bot(Policy):\n games = ['firm']\n act = print",
            "python:bot.py:Bot",
            "it plays firm, not bullwhip",
        ),
    ],
    ids=lambda value: value[-20:],
)
def test_a_mistake_is_named_before_play(source, spec, named):
    Path("bot.py").write_text(source)
    assert named in running.cogpit("play", "bullwhip", "--in-process", *flags(spec), status=2).stderr
    assert not list(Path().glob("matches/*"))


@pytest.mark.slow
def test_no_command_runs_the_code_that_a_stored_match_names():
    Path("bot.py").write_text("open('ran', 'w')\ndef act(view):\n    return {'order': 4}")
    play("bullwhip", "python:bot.py:act", weeks=4, more=["--in-process"])
    write_league({"mine": "python:bot.py:act"})
    league()
    Path("ran").unlink()
    assert "that player is of the kind python" in running.cogpit("fork", "match", "--at=1", status=2).stderr
    running.cogpit("verify", "match")
    for folder in ("match", "leagues/cup"):
        running.cogpit("export", folder, "--table=decisions")
        cogpit.load(folder).scores()
    assert not Path("ran").exists()


@pytest.mark.slow
def test_in_a_comparison_it_scores_as_the_same_baseline_does():
    duel = cogpit.compare(
        "bullwhip", lambda view: baseline("bullwhip", "relay")(view), "scripted:relay", seeds=3
    )
    difference = duel.to_dict()["difference"]
    assert difference["mean"] == 0
    assert difference["better"] is None
    assert duel.to_dict()["matches"] == 48


@pytest.mark.slow
def test_one_that_cannot_be_copied_plays_in_this_process(capsys):
    lock, weeks = threading.Lock(), []

    def guarded(view):
        with lock:
            weeks.append(view.week)
        return Action(order=4)

    duel = cogpit.compare("bullwhip", guarded, steady, seeds=2, settings=SHORT)
    assert duel.to_dict()["difference"]["mean"] == 0
    assert len(weeks) == 2 * 8 * 4
    assert "guarded cannot be copied" in capsys.readouterr().err


@pytest.mark.slow
def test_a_function_that_reads_a_file_never_gets_its_old_score():
    def from_file(view):
        return Action(order=int(Path("units").read_text()))

    def played(units, **more):
        Path("units").write_text(str(units))
        return cogpit.compare(
            "bullwhip", from_file, "scripted:relay", seeds=1, seed=1, settings=SHORT, **more
        )

    results = [played(3), played(9), played(3, out="kept"), played(9, out="kept")]
    assert [set(each.decisions().query("player == 'from_file'")["action_order"]) for each in results] == [
        {3},
        {9},
        {3},
        {9},
    ]


@pytest.mark.slow
def test_in_a_league_it_alone_is_played_afresh_and_an_edit_is_never_pooled():
    Path("bot.py").write_text("def act(view):\n    return {'order': int(open('units').read())}")
    write_league({"mine": "python:bot.py:act", "other": "scripted:mirror"})
    means = []
    for units in "39":
        Path("units").write_text(units)
        done = running.cogpit("league", "cup.toml", "--json")
        means.append(by_name(json.loads(done.stdout))["mine"]["mean"])
    assert means[0] != means[1]
    assert "16 matches were played by an earlier run" in done.stderr
    Path("bot.py").write_text("def act(view):\n    return {'order': 20}")
    assert "'mine' has changed" in running.cogpit("league", "cup.toml", "--out=leagues/cup", status=2).stderr
    assert (
        by_name(json.loads(running.cogpit("league", "cup.toml", "--json").stdout))["mine"]["mean"]
        not in means
    )


def test_a_script_that_seats_its_own_file_is_told_so():
    Path("bot.py").write_text(
        "import cogpit\ndef act(view): pass\ncogpit.play('bullwhip', 'python:bot.py:act')"
    )
    with pytest.raises(cogpit.Mistake, match=r"^cannot load [^ ]*: it starts a match with itself"):
        cogpit.play("bullwhip", "python:bot.py:act")


def test_a_comparison_says_how_a_function_failed_and_where_its_log_is():
    with pytest.warns(UserWarning) as heard:
        cogpit.compare("bullwhip", lambda view: view.nope, "scripted:relay", seeds=2, settings=SHORT)
    (said,) = (str(each.message) for each in heard if "AttributeError" in str(each.message))
    assert "in <lambda>" in Path(said.split()[-1]).read_text()


def test_a_policy_can_be_given_arguments_and_a_fork_credits_it_with_its_own_turns_only():
    class Level(Policy):
        def __init__(self, units):
            self.units = units

        def act(self, view):
            return Action(order=self.units)

    cogpit.play("bullwhip", functools.partial(Level, 3), settings=SHORT, out="match", in_process=True)
    running.cogpit("fork", "match", "--at=3", "--seat=scripted:relay", "--in-process", "--out=fork")
    assert orders() == [3] * 4
    assert list(cogpit.load("fork").decisions().query("slot == 0")["player"]) == ["Level"] * 3 + ["relay"]


def test_a_fingerprint_sees_edits_and_parameters_but_not_where_the_code_stands():
    def defined(source, name="act"):
        scope = {"__name__": "cell", "Policy": Policy}
        exec(source, scope)
        return code_digest_of(scope[name])

    function = "LEVEL = 4\ndef helper(): return 1\ndef act(view): return LEVEL + helper() + 2"
    policy = "class Bot(Policy):\n level = 4\n def act(self, view): return self.level + 2"
    closure = "def make(n): return lambda view: n\nact = make(4)"
    for source, name in ((function, "act"), (policy, "Bot"), (closure, "act")):
        edits = {source.replace(digit, "7") for digit in "124"} | {source}
        assert len({defined(edit, name) for edit in edits}) == len(edits) > 1
        assert defined("\n\n# moved\n" + source, name) == defined(source, name)
    assert len({code_digest_of(functools.partial(steady, units=units)) for units in (1, 2, 2)}) == 2
    numbers = (np.int64(1), np.int64(2), np.zeros(2000), np.arange(2000) == 1000, np.zeros(2000))
    assert len({code_digest_of(functools.partial(steady, units=units)) for units in numbers}) == 4
