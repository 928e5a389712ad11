"""Whatever a player does costs only its own turns, and `cogpit check` names it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from support.running import actions, cogpit, flags, play, rogue

# By mode: the causes of its fallbacks, and what is said of it.
FAULTS = {
    "exits": ({"away"}, "exited with status 3"),
    "crash": ({"away"}, "exited with status 3"),
    "silent": ({"timeout", "away"}, "no answer came"),
    "wrong-id": ({"error"}, "an id that no ask had"),
    "twice": (set(), "more than once"),
    "flood": ({"error"}, "floods the stream"),
    "huge": ({"error", "away"}, "over 1 MiB"),
    "wrong-type": ({"error"}, "must be a cogpit.bullwhip.v1.Action"),
    "garbled": ({"error"}, "could not be decoded"),
    "illegal": ({"illegal"}, '"order" must be a number'),
    "chatty": (set(), "over 1 MiB of log"),
}


@pytest.mark.slow
@pytest.mark.parametrize("mode", FAULTS)
def test_it_costs_only_its_own_turns(mode):
    timeout = 1 if mode == "silent" else 60
    results = play(
        "bullwhip", rogue(mode), "scripted:mirror", weeks=8, reply_timeout=timeout, more=["--in-process"]
    )
    assert [set(seat["fallbacks"]) for seat in results["seats"]] == [FAULTS[mode][0], set(), set(), set()]
    assert results["reason"] == "complete"
    assert [action["order"] for action in actions(0)].count(499) == 0
    assert sum(file.stat().st_size for file in Path("match/private").iterdir()) < 1.1e6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mode", "said"),
    [
        *((mode, said) for mode, (_, said) in FAULTS.items()),
        ("version-2", "protocol version 2"),
        ("stays", "must exit"),
    ],
)
def test_check_names_the_fault(mode, said):
    report = cogpit("check", rogue(mode), "--game=bullwhip", status=1).stdout
    assert said in report.partition("FAIL")[2]
    assert "->" in report or mode == "stays"


@pytest.mark.slow
def test_check_finds_a_player_that_serves_one_stream_at_a_time(monkeypatch, capsys):
    from cogpit.cli import check

    monkeypatch.setattr("cogpit.match.check.READY_SECONDS", 10)
    assert not check.check(rogue("one-stream"), "bullwhip", None)
    assert "FAIL  two streams at once" in capsys.readouterr().out


def test_check_passes_a_built_in_player_in_the_games_that_it_plays():
    report = cogpit("check", "scripted:steady").stdout.splitlines()
    assert [line.split()[0] for line in report] == ["skip", "skip", "ok", "ok", "ok", "ok"]
    assert "4 answers, median" in report[2]


def test_a_player_that_is_never_ready_is_away():
    seat = play("bullwhip", rogue("never-ready"), connect_timeout=1, more=["--in-process"])["seats"][0]
    assert seat["fallbacks"] == {"away": 36}
    assert seat["faults"] == ["was not ready within connect_timeout"]


def peak_megabytes(mode):
    """Of the referee alone, while another seat makes the match last."""
    program = (
        "import resource, sys; from cogpit import cli; cli.run(lambda: sys.argv[1:]);"
        "print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, file=sys.stderr)"
    )
    seats = flags(rogue(mode), rogue("late"), weeks=6, reply_timeout=0.4)
    done = subprocess.run(
        [sys.executable, "-c", program, "play", "bullwhip", "--json", *seats], capture_output=True, text=True
    )
    assert json.loads(done.stdout)["reason"] == "complete"
    return int(done.stderr.split()[-1]) / (2**20 if sys.platform == "darwin" else 2**10)


@pytest.mark.slow
@pytest.mark.unforked
def test_the_referees_memory_stays_flat():
    usual = peak_megabytes("well")
    assert {mode: peak_megabytes(mode) - usual < 25 for mode in ("flood", "huge", "chatty")} == {
        "flood": True,
        "huge": True,
        "chatty": True,
    }


def test_long_replies_cannot_fill_the_disk():
    assert play("bullwhip", rogue("padder"), more=["--in-process"])["seats"][0]["fallbacks"] == {}
    assert Path("match/private/seat0.jsonl").stat().st_size < 3e6
