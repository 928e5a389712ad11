"""Programs as entrants: reusing them, doing without them, and giving them their whole clock."""

import json
import shlex
import sys
import time
from collections import defaultdict
from pathlib import Path

import psutil
import pytest

from support.engine import example_image
from support.leagues import by_name, finished_matches, league, write_league
from support.running import COGPIT, cogpit, fallbacks, play, rogue, started, unused_port, wait_for

pytestmark = pytest.mark.slow

# It logs its process in each match, and with an argument dies in the third match that it plays.
BOT = """
import os, sys
from cogpit_player import Policy, serve

matches = 0

class Logger(Policy):
    def act(self, view):
        global matches
        if view.week == 0:
            matches += 1
            print("process", os.getpid(), file=sys.stderr, flush=True)
        if view.week == 3 and matches == 3 and sys.argv[1:]:
            os._exit(1)
        return {"order": view.history[-1].incoming}

serve(Logger)
"""


def bot(source, *arguments):
    Path("bot.py").write_text(source)
    return "exec:" + shlex.join([sys.executable, "bot.py", *arguments])


def seeds_by_process(out="leagues/cup"):
    seeds = defaultdict(list)
    for log in sorted(Path(out).glob("matches/*/private/*.log")):
        (process,) = (line.split()[1] for line in log.read_text().splitlines() if line.startswith("process"))
        seeds[process].append(int(log.parents[1].name[:5]))
    return seeds


@pytest.mark.unforked
def test_a_reused_process_plays_a_block_of_seeds_each_once_and_the_standings_are_the_same():
    write_league({"mine": bot(BOT), "same": "scripted:mirror"}, seeds=52, reuse_players=True)
    with started(*COGPIT, "league", "cup.toml", "--json", "--workers=2") as run:
        most = 0
        while run.poll() is None:
            time.sleep(0.05)
            children = [child.info for child in psutil.process_iter(["cmdline", "cwd"])]
            most = max(
                most, sum("bot.py" in (c["cmdline"] or ()) and c["cwd"] == str(Path.cwd()) for c in children)
            )
        rows = by_name(json.loads(run.stdout.read()))
    assert rows["mine"] | {"name": "same"} == rows["same"]
    assert 1 <= most <= 2
    assert sorted(seeds_by_process().values()) == [list(range(50))] * 8 + [[50, 51]] * 8


def test_a_reused_process_that_fails_is_replaced():
    arguments = [
        "bullwhip",
        bot(BOT, "dies"),
        "scripted:mirror",
        "--partners=self",
        "--seeds=5",
        "--set=weeks=4",
    ]
    cogpit("compare", *arguments, "--reuse-players", "--out=duel")
    assert sorted(seeds_by_process("duel").values()) == [[0, 1, 2]] * 4 + [[3, 4]] * 4
    lost = [
        seat["fallbacks"]
        for results in finished_matches("duel")
        for seat in results["seats"]
        if seat["fallbacks"]
    ]
    assert lost == [{"away": 1}] * 4


def test_reuse_is_suggested_when_starting_players_is_most_of_the_time():
    write_league({"mine": bot("import time; time.sleep(0.3)" + BOT)}, seeds=1)
    assert "With reuse_players = true in the league file" in cogpit("league", "cup.toml").stdout
    assert "reuse_players" not in cogpit("league", "cup.toml").stdout


@pytest.mark.containers
def test_a_reused_container_keeps_its_way_to_each_matchs_gateway(cogpit_image, model):
    model.script = lambda request: '{"order": 17}'
    sides = [f"image:{example_image('model')}", "scripted:mirror"]
    terms = ["--partners=scripted:mirror", "--seeds=3", "--set=weeks=4"]
    cogpit("compare", "bullwhip", *sides, *terms, "--reuse-players", "--out=duel")
    seats = [
        seat for results in finished_matches("duel") for seat in results["seats"] if seat["kind"] == "image"
    ]
    assert [(seat["fallbacks"], seat["model"]["requests"]) for seat in seats] == [({}, 4)] * 12
    logs = [log.read_text() for log in Path("duel").glob("matches/*/private/*.log")]
    assert sum("listening on" in log for log in logs) == 4


def test_an_entrant_that_can_no_longer_be_ranked_stops_being_played():
    write_league({"broken": rogue("illegal"), "sound": "scripted:mirror"}, seeds=5)
    for _ in range(2):
        rows = by_name(league("--workers=1"))
        assert rows["broken"]["matches"] == 9
        assert rows["broken"]["mean"] is None
        assert rows["sound"]["matches"] == 40


def test_a_sound_entrant_loses_no_match_to_a_dropped_one_in_the_same_batch():
    Path("bot.py").write_text("def broken(view):\n    return None\ndef sound(view):\n    return {'order': 4}")
    write_league({"broken": "python:bot.py:broken", "sound": "python:bot.py:sound"}, seeds=30)
    rows = by_name(league())
    assert rows["broken"]["matches"] < 120
    assert rows["sound"]["matches"] == 240


def test_a_player_that_is_not_running_is_waited_for_once_and_is_unranked_with_the_reason():
    port = unused_port()
    write_league(
        {"gone": f"grpc://127.0.0.1:{port}", "sound": "scripted:mirror"},
        settings="weeks = 4\nconnect_timeout = 4",
    )
    done = cogpit("league", "cup.toml", "--json")
    rows = by_name(json.loads(done.stdout))
    assert (
        rows["gone"]["unranked"]
        == f"was not ready to play: it did not answer at 127.0.0.1:{port} within 4 seconds"
    )
    assert rows["sound"]["matches"] == 16
    assert len(finished_matches()) == 16
    assert "Event loop" not in done.stderr

    variables = {"PLAYER_PORT": str(port), "PLAYER_HOST": "127.0.0.1", "PLAYER_SCRIPTED": "mirror"}
    with started(sys.executable, "-m", "cogpit_player", env=variables):
        table = league()
    assert by_name(table)["gone"]["mean"] == rows["sound"]["mean"]
    assert league() == table


def test_a_player_that_stops_running_is_waited_for_once_more():
    port = unused_port()
    write_league({"going": f"grpc://127.0.0.1:{port}"}, seeds=200, settings="weeks = 4\nconnect_timeout = 3")
    with (
        started(
            sys.executable, "-m", "cogpit_player", env={"PLAYER_PORT": str(port), "PLAYER_HOST": "127.0.0.1"}
        ) as player,
        started(*COGPIT, "league", "cup.toml", "--workers=1") as run,
    ):
        wait_for(finished_matches)
        player.kill()
        output, complaints = run.communicate()
    assert "going is unranked" in output
    assert "Event loop" not in complaints
    assert sum("was not ready within connect_timeout" in str(results) for results in finished_matches()) == 1


def test_a_policy_that_sleeps_for_ever_is_away_after_three_asks():
    source = BOT.replace(
        "        if view.week == 0:",
        "        if view.week == 3:\n            __import__('time').sleep(9999)\n        if view.week == 0:",
    )
    play("bullwhip", bot(source), reply_timeout=1, more=["--in-process"])
    assert fallbacks(0) == {3: "timeout", 4: "timeout", **dict.fromkeys(range(5, 36), "away")}


@pytest.mark.processes
def test_our_own_load_costs_a_healthy_bot_no_kitchen_move(service):
    service.answer = lambda request: '{"station": "chop"}'
    entrants = {
        "bot": f"exec:{shlex.quote(sys.executable)} -m cogpit_player",
        "one": "prompt:One.",
        "two": "prompt:Two.",
    }
    write_league(entrants, game="collab-cooking", seeds=3, settings="ticks = 150\ntick_timeout = 1.5")
    assert [row["fallback_share"] for row in league("--workers=36")["standings"]] == [0, 0, 0]
