"""`cogpit play`, with real processes and real gRPC."""

import json
import signal
import sys
from pathlib import Path

import psutil
import pytest

from support.running import (
    COGPIT,
    actions,
    cogpit,
    fallbacks,
    flags,
    play,
    rogue,
    started,
    turns,
    unused_port,
    wait_for,
)

pytestmark = [pytest.mark.slow, pytest.mark.processes]

PLAYER = [sys.executable, "-m", "cogpit_player"]


@pytest.mark.unforked
def test_a_match_ends_with_scores_and_the_share_that_fell_back():
    done = cogpit("play", "bullwhip", "--seat", "mine=scripted:Mirror")
    (folder,) = Path("matches").iterdir()
    results = json.loads((folder / "results.json").read_text())
    mine = results["seats"][0]
    assert results["reason"] == "complete"
    assert results["turns"] == 36
    assert mine["name"] == "mine"
    assert mine["policy"] == "mirror"
    assert done.stdout.splitlines()[1].split() == [
        "0",
        "mine",
        mine["alias"],
        mine["role"],
        str(mine["score"]),
        "0%",
    ]
    assert "18 of 36 weeks" in done.stderr


def test_one_seed_gives_one_replay_in_process_and_over_grpc():
    play("bullwhip", "scripted:mirror", out="a", env={"PYTHONHASHSEED": "1"})
    play("bullwhip", "scripted:mirror", out="b", env={"PYTHONHASHSEED": "2"}, more=["--in-process"])
    assert Path("a/replay.jsonl").read_bytes() == Path("b/replay.jsonl").read_bytes()


@pytest.mark.parametrize("more", [[], ["--in-process"]])
def test_a_prompt_seat_plays_what_the_model_says(model, more):
    Path("orders.txt").write_bytes(b'\xef\xbb\xbf\r\n{"order": 11,\r\n"say": "hello"}\r\n\r\n')
    results = play("bullwhip", "prompt:@orders.txt", weeks=4, more=more)
    assert actions(0) == [{"order": 11, "say": "hello", "notes": ""}] * 4
    assert results["seats"][0]["name"] == "orders"
    assert results["seats"][0]["model"]["requests"] == 4
    assert model.requests[0]["system"][1]["text"].endswith('for:\n{"order": 11,\n"say": "hello"}')


def test_cogpit_prompt_shows_what_the_model_is_sent(model):
    role = play("bullwhip", 'prompt:{"order": 4}', weeks=4)["seats"][0]["role"]
    shown = cogpit(
        "prompt", "bullwhip", "--role", role.lower(), "--seed=7", *flags('prompt:{"order": 4}', weeks=4)
    )
    rules, orders = (block["text"] for block in model.requests[0]["system"])
    prompt = model.requests[0]["messages"][0]["content"]
    assert shown.stdout == f"--- system ---\n{rules}\n--- system ---\n{orders}\n--- user ---\n{prompt}\n"


@pytest.mark.parametrize("more", [[], ["--in-process"]])
def test_with_no_key_a_prompt_seat_is_announced_and_calls_nobody(model, more):
    env = {"ANTHROPIC_API_KEY": "", "PYTHONPROFILEIMPORTTIME": "1"}
    done = cogpit("play", "bullwhip", "--seat=prompt:Win.", "--seed=7", "--json", "--out=a", *more, env=env)
    results = json.loads(done.stdout)
    assert results["reason"] == "complete"
    assert results["seats"][0]["fallbacks"] == {"disabled": 36}
    assert done.stderr.count("Set ANTHROPIC_API_KEY") == 2
    assert model.connections == 0
    imports = done.stderr + "".join(log.read_text() for log in Path("a/private").glob("*.log"))
    assert " anthropic" not in imports
    assert " aiohttp" not in imports
    play("bullwhip", out="b", more=["--in-process"])
    assert actions(0, "a") == actions(0, "b")


def test_long_standing_orders_are_cut_with_a_warning(model):
    model.script = lambda request: '{"order": 4}'
    done = cogpit("play", "bullwhip", *flags("prompt:" + "é" * 4001, weeks=4))
    assert "cut to 4000" in done.stderr
    assert model.requests[0]["system"][1]["text"].count("é") == 4000


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["chess"], "unknown game 'chess'; choose from bullwhip"),
        (
            ["bullwhip", "--seat=scripted:mirrror"],
            "unknown baseline 'mirrror' for bullwhip; choose from base-stock",
        ),
        (["bullwhip", "--set=week=5"], "unknown setting 'week'"),
        (["bullwhip", "--set=weeks=201"], "weeks: Input should be less than or equal to 200"),
        (["bullwhip", "--set=reply_timeout=nan"], "reply_timeout"),
        (["bullwhip", "--set=weeks"], "KEY=VALUE"),
        (["bullwhip", "--seed=-1"], "seed"),
        (["bullwhip", *["--seat=scripted:mirror"] * 5], "too many seats"),
        (["bullwhip", "--seat=mirror"], "scripted:BASELINE"),
        (["bullwhip", "--seat=prompt:@gone.txt"], "gone.txt"),
        (["bullwhip", "--seat=prompt:@~orders.txt"], "~orders.txt"),
        (["bullwhip", "--seat=prompt:@blank.txt"], "blank.txt is empty"),
        (["bullwhip", "--seat=prompt:@utf16.txt"], "not UTF-8"),
        (["bullwhip", "--seat=prompt:@/dev/zero"], "NUL"),
        (["bullwhip", "--seat=grpc://nowhere"], "HOST:PORT"),
        (["bullwhip", "--seat=exec:./no-such-bot"], "cannot start the command './no-such-bot'"),
        (["bullwhip", "--seat=" + rogue("version-2")], "protocol version 2"),
        (["bullwhip", "--seat=" + rogue("other-service")], "another protocol version"),
        (["bullwhip", "--model=9=x"], "names no seat"),
        (["bullwhip", "--max-spend=nan"], "--max-spend"),
        (["bullwhip", "--out=blank.txt/match"], "cannot write to --out blank.txt/match"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_mistake_is_named_before_play(arguments, named):
    Path("blank.txt").write_text(" \n")
    Path("utf16.txt").write_text("Win.", encoding="utf-16")
    assert named in cogpit("play", *arguments, status=2).stderr
    assert not list(Path().glob("matches/*"))


def test_a_folder_that_holds_a_match_is_left_alone():
    play("bullwhip", more=["--in-process"])
    before = Path("match/replay.jsonl").read_bytes()
    assert "already contains a match" in cogpit("play", "bullwhip", "--out=match", status=2).stderr
    assert Path("match/replay.jsonl").read_bytes() == before


@pytest.mark.parametrize(
    ("variables", "named"),
    [
        ({"PLAYER_PROMPT": "Win.", "PLAYER_SCRIPTED": "mirror"}, "both PLAYER_PROMPT and PLAYER_SCRIPTED"),
        ({"PLAYER_PROMPT": "", "PLAYER_SCRIPTED": "brigade"}, "unknown baseline 'brigade'"),
    ],
)
def test_a_player_that_cannot_play_says_why(variables, named):
    port = unused_port()
    with started(*PLAYER, env={**variables, "PLAYER_PORT": str(port), "PLAYER_HOST": "127.0.0.1"}):
        assert named in cogpit("play", "bullwhip", f"--seat=grpc://127.0.0.1:{port}", status=2).stderr


def test_a_player_left_running_plays_match_after_match_and_two_seats_at_once():
    port = unused_port()
    address = f"grpc://127.0.0.1:{port}"
    with started(
        *PLAYER, env={"PLAYER_SCRIPTED": "mirror", "PLAYER_PORT": str(port), "PLAYER_HOST": "127.0.0.1"}
    ):
        for out in "ab":
            seats = play("bullwhip", address, address, out=out)["seats"]
            assert [(seat["policy"], seat["fallbacks"]) for seat in seats[:2]] == [("mirror", {})] * 2


def test_a_late_answer_is_never_applied():
    play("bullwhip", rogue("late"), weeks=4, reply_timeout=0.3, more=["--in-process"])
    assert len(fallbacks(0)) == 4
    assert all(action["order"] != 499 for action in actions(0))


def test_a_label_stays_text_in_the_terminal():
    done = cogpit("play", "bullwhip", "--in-process", "--out=match", *flags(rogue("escapes")))
    assert "\x1b" not in done.stdout + done.stderr
    assert "\\x1b[2J[red]rrr" in done.stdout
    assert len(json.loads(Path("match/results.json").read_text())["seats"][0]["policy"]) == 64


def test_a_launched_player_is_told_no_secret(model):
    seed = 4503599627370441
    env = {"SEED": str(seed), "SEAT1_PROMPT": "rival orders"}
    play(
        "bullwhip", rogue("spy"), 'rival=prompt:{"order": 4}', "scripted:mirror", seed=seed, weeks=4, env=env
    )
    heard = Path("match/private/seat0.log").read_text()
    assert "PLAYER_PORT" in heard
    assert "protocol_version: 1" in heard
    assert [word for word in (str(seed), model.KEY, "rival", "mirror") if word in heard] == []


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)]
)
@pytest.mark.unforked
def test_an_interrupted_match_leaves_whole_turns_and_no_process(number, status):
    with started(
        *COGPIT, "play", "bullwhip", "--out=match", *flags(rogue("late"), reply_timeout=0.3)
    ) as referee:
        wait_for(turns)
        children = psutil.Process(referee.pid).children(recursive=True)
        referee.send_signal(number)
        assert referee.wait() == status
        assert "Traceback" not in referee.stderr.read()
    assert len(children) >= 4
    wait_for(lambda: not any(child.is_running() and child.status() != "zombie" for child in children), 20)
    assert not Path("match/results.json").exists()
