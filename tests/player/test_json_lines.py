"""Programs that speak JSON lines, seated directly and behind `cogpit-player --lines`."""

import shlex
import shutil
import signal
import sys
import textwrap
from pathlib import Path

import psutil
import pytest

import cogpit
from support import running
from support.leagues import by_name, finished_matches, write_league
from support.running import COGPIT, ROOT, actions, fallbacks, lines, missing, play, started, wait_for

EXAMPLES = {"node": ROOT / "deploy/js-player/bot.js", "perl": ROOT / "deploy/perl-player/bot.pl"}
WAYS = {"direct": "lines:", "adapter": f"exec:{shlex.quote(sys.executable)} -m cogpit_player --lines "}
BOT = """
import json, os, subprocess, sys, time
def say(**fields): print(json.dumps(fields), flush=True)
{before}
for line in sys.stdin:
    ask = json.loads(line)
    id, week = ask["id"], ask["view"].get("week")
{each}
"""
ORDER = 'say(id=id, action={"order": 9})'
both_ways = pytest.mark.parametrize("way", WAYS)


def bot(each=ORDER, before="", way="direct"):
    Path("bot.py").write_text(BOT.format(before=before, each=textwrap.indent(textwrap.dedent(each), "    ")))
    return WAYS[way] + shlex.join([sys.executable, "-S", str(Path("bot.py").resolve())])


def example(program):
    if not shutil.which(program):
        missing(f"{program} is not installed")
    return f"lines:{program} {shlex.quote(str(EXAMPLES[program]))}"


def seat_of(spec, game="bullwhip", **settings):
    seats = play(game, spec, more=["--in-process"], **settings)["seats"]
    assert [seat["fallbacks"] for seat in seats[1:]] == [{}] * len(seats[1:])
    return seats[0]


def bots_running(folder):
    commands = (" ".join(each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"]))
    return [command for command in commands if str(folder) in command]


@pytest.fixture(autouse=True)
def _no_process_is_left(tmp_path):
    yield
    wait_for(lambda: not bots_running(tmp_path), 10)


def log():
    return Path("match/private/seat0.log").read_text(errors="replace")


@pytest.mark.parametrize("program", EXAMPLES)
def test_an_example_is_short_and_plays_just_as_the_python_one(program):
    assert len(EXAMPLES[program].read_text().splitlines()) < 15
    python = f"python:{ROOT}/deploy/python-player/bot.py:OrderUpTo"
    seat = seat_of(example(program))
    play("bullwhip", python, out="python", more=["--in-process"])
    assert actions(0) == actions(0, "python")
    assert seat["kind"] == "lines"
    assert seat["name"] == EXAMPLES[program].name
    assert seat["faults"] == []


@pytest.mark.slow
def test_the_examples_tie_in_a_comparison_and_a_rerun_plays_nothing():
    def compare():
        arguments = [
            example("node"),
            example("perl"),
            "--seeds=1",
            "--partners=scripted:mirror",
            "--set=weeks=6",
        ]
        return running.cogpit("compare", "bullwhip", *arguments, "--reuse-players", "--out=duel")

    assert "bot.js minus bot.pl" in compare().stdout
    assert len({match["summary"]["chain_cost"] for match in finished_matches("duel")}) == 4
    assert "8 matches were played by an earlier run" in compare().stderr


@both_ways
def test_an_ask_has_the_view_the_prompt_and_at_first_the_rules(way):
    each = """
        print(line, end="", file=open("asks", "a"))
        say(id=str(id), text='I think <think>{"order": 1}</think> {"order": %d}' % (7 if ask["hint"] else 900))
    """
    assert seat_of(bot(each, way=way), weeks=4)["fallbacks"] == {}
    first, retry, *_ = asks = lines("asks")
    assert list(first) == ["id", "game", "kind", "role", "view", "prompt", "hint", "rules"]
    assert ["rules" in ask for ask in asks] == [True] + [False] * 7
    assert (
        first["rules"]
        in running.cogpit("prompt", "bullwhip", "--role", first["role"], "--set=weeks=4").stdout
    )
    assert first["view"]["week"] == 0
    assert first["view"]["history"] == [
        {"incoming": 4, "arrived": 4, "shipped": 4, "inventory": 12, "backlog": 0, "cost": 6}
    ]
    assert "Week 0:" in first["prompt"]
    assert "900" in retry["hint"]
    assert [action["order"] for action in actions(0)] == [7] * 4


@both_ways
def test_in_the_kitchen_a_slow_start_costs_no_move_and_scratch_comes_back(way):
    each = """
        assert ask["kind"] == "move" and ask["view"]["radio"] == []
        assert id > 1 or '{"move": "north"}' in ask["rules"]
        say(id=id, action={"move": "stay", "scratch": "%02x" % (int(ask["view"]["scratch"] or "0", 16) + 1)})
    """
    seat = seat_of(bot(each, "time.sleep(2.5)", way), "collab-cooking", ticks=50, tick_timeout=2)
    assert seat["decisions"] == 50
    assert seat["fallbacks"] == {}
    assert seat["model"]["id"] is None
    assert actions(0)[-1]["scratch"] == "32"


@both_ways
def test_rubbish_goes_to_the_log_and_a_second_answer_is_not_played(way):
    each = f"""
        sys.stdout.buffer.write(b"caf\\xe9\\n\\n[1]\\n" + b"[" * 5000 + b"\\n" + line.encode())
        print("to standard error", file=sys.stderr)
        say(id=id + 1, action={{"order": 1}}) if week == 3 else say(id=True, action={{"order": 1}})
        {ORDER}
        say(id=id, action={{"order": 2}})
    """
    assert seat_of(bot(each, way=way), weeks=4)["fallbacks"] == {}
    assert [action["order"] for action in actions(0)] == [9] * 4
    assert "caf\ufffd" in log()
    assert "to standard error" in log()


def test_what_is_wrong_with_its_lines_is_on_record():
    each = f"""
        print("x" * 2**21) if week == 0 else say(id=99, action={{}})
        say(id=id, action=9) if week == 2 else {ORDER}
        {ORDER}
    """
    seat = seat_of(bot(each), weeks=4)
    assert fallbacks(0) == {2: "error"}
    assert set(seat["fault_kinds"]) == {"wrong_id", "stray_message", "long_message", "long_log"}


def test_a_late_answer_is_not_taken_for_the_next_one():
    each = """
        if week == 1 and not ask["hint"]:
            id, late = json.loads(sys.stdin.readline())["id"], id
            say(id=late, action={"order": 100})
        say(id=id, action={"order": week})
    """
    assert seat_of(bot(each), weeks=4, reply_timeout=1)["faults"] == []
    assert [action["order"] for action in actions(0)] == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("before", "each", "fault"),
    [
        ("time.sleep(999)", ORDER, "did not take up its first ask"),
        ("while True: print('y' * 70)", ORDER, "did not take up its first ask"),
        ("", "while True: print(line, end='')", "may be buffered"),
        ("", "os.close(1); time.sleep(999)", "closed its standard output"),
        (
            "sys.stdout = open(1, 'w')",
            "print(json.dumps({'id': id, 'action': {'order': 9}}))",
            "may be buffered",
        ),
    ],
)
def test_a_bot_that_never_answers_costs_only_its_own_turns(before, each, fault):
    seat = seat_of(bot(each, before), weeks=60, reply_timeout=0.1, connect_timeout=2)
    assert sum(seat["fallbacks"].values()) == 60
    assert fault in str(seat["faults"])


@both_ways
def test_a_bot_that_dies_is_reported_and_its_child_does_not_outlive_it(way):
    child = "subprocess.Popen([sys.executable, '-S', '-c', 'import time; time.sleep(999)', os.getcwd()])"
    seat = seat_of(bot(f"if week == 2: os._exit(3)\n{ORDER}", child, way), weeks=4)
    assert list(fallbacks(0)) == [2, 3]
    assert "exited with status 3" in str(seat["faults"]) + Path("match/private/seat0.jsonl").read_text()


def test_a_bot_may_exit_after_its_last_answer_or_save_its_work_at_the_end_of_its_input():
    assert seat_of(bot(f"{ORDER}\nif week == 3: break"), weeks=4)["faults"] == []
    shutil.rmtree("match")
    seat_of(bot(before="import atexit; atexit.register(print, 'saved')"), weeks=4)
    assert log() == "saved\n"


def test_a_referee_that_is_killed_leaves_no_bot():
    spec = bot("open('asked', 'w'); time.sleep(999)")
    with started(*COGPIT, "play", "bullwhip", "--in-process", f"--seat={spec}") as referee:
        wait_for(Path("asked").exists)
        referee.send_signal(signal.SIGKILL)


def test_a_bot_is_not_given_the_gateways_keys(model, monkeypatch):
    Path("models.toml").write_text(
        '[lab]\napi = "chat"\nbase_url = "http://127.0.0.1:9"\nkey_variable = "LAB_KEY"'
    )
    monkeypatch.setenv("COGPIT_MODELS", "models.toml")
    monkeypatch.setenv("LAB_KEY", "made-up-secret")
    seat_of(bot(before="print(dict(os.environ))"), weeks=4)
    assert [key for key in (model.KEY, "made-up-secret", "COGPIT_MODELS") if key in log()] == [
        "COGPIT_MODELS"
    ]


@pytest.mark.slow
def test_a_league_leaves_out_one_that_cannot_start_and_notices_an_edit():
    entrants = {"sound": bot(), "lost": f"lines:{sys.executable} lost.py"}
    with pytest.warns(UserWarning, match="lost is not ready to play: it exited with status 2"):
        rows = by_name(cogpit.run_league(write_league(entrants, seeds=1)).to_dict())
    assert rows["sound"]["matches"] == 8
    assert rows["lost"]["matches"] == 0
    write_league({"sound": bot(ORDER.replace("9", "8"))}, seeds=1)
    assert "'sound' has changed" in running.cogpit("league", "cup.toml", status=2).stderr


@pytest.mark.slow
@both_ways
def test_check_passes_a_bot_of_one_game_and_says_how_to_mend_one_of_none(way):
    report = running.cogpit("check", bot(f"if ask['game'] != 'bullwhip': break\n{ORDER}", way=way)).stdout
    assert "ok    a short match of bullwhip" in report
    assert "skip  a short match of firm" in report
    report = running.cogpit("check", bot("1 / 0", way=way), "--game=firm", status=1).stdout
    assert "exited with status 1" in report
    assert "ZeroDivisionError" in report


@pytest.mark.parametrize("spec", ["lines:no-such-program", "lines:''", "lines:'open", "agent", "agent:x"])
def test_a_seat_that_cannot_be_is_refused(spec):
    assert "cannot" in running.cogpit("play", "bullwhip", f"--seat={spec}", "--in-process", status=2).stderr
    assert not list(Path().glob("matches/*"))


@both_ways
@pytest.mark.parametrize(
    ("printed", "why"),
    [
        ("""'{"id": %d, "action": {"order": 7,5}}' % id""", "not JSON: Expecting property name"),
        ('{"id": id, "action": {"order": 7}}', "double quotes"),
        ('json.dumps({"id": id, "action": {"order": 7}}, indent=2)', "several lines"),
    ],
    ids=["a decimal comma", "single quotes", "an indent"],
)
def test_a_line_that_is_plainly_an_answer_fails_as_parse_with_the_reason(way, printed, why):
    results = play("bullwhip", bot(f"print({printed}, flush=True)", way=way), weeks=4)
    assert results["seats"][0]["fallbacks"] == {"parse": 4}
    assert why in Path("match/private/seat0.jsonl").read_text()


def test_a_debugging_print_of_the_ask_or_of_the_answer_fails_nothing():
    slip = 'print({"id": id, "action": 9}, flush=True)'
    debugging = "\n".join(["print(ask)", slip, ORDER, slip])
    (seat, *_) = play("bullwhip", bot(debugging), weeks=4)["seats"]
    assert (seat["fallbacks"], seat["faults"]) == ({}, [])


@pytest.mark.skipif(sys.platform != "linux", reason="it finds the processes in /proc")
def test_a_child_that_leaves_its_group_or_its_session_ends_with_the_match():
    children = """
children = [subprocess.Popen(["sleep", "600"], start_new_session=True)]
children += [subprocess.Popen(["timeout", "600", "sleep", "600"])]
open("pids", "w").write(" ".join(str(child.pid) for child in children))
"""
    play("bullwhip", bot(before=children), weeks=4)
    for pid in map(int, Path("pids").read_text().split()):
        wait_for(lambda pid=pid: not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie", 10)
