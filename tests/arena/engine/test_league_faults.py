"""Kills, outages and limits leave a league's standings as they would have been."""

import json
import random
import time
from pathlib import Path

import psutil
import pytest

from support.engine import rogue_image
from support.fake_model import message, raw
from support.leagues import by_name, finished_matches, league, write_league
from support.running import COGPIT, cogpit, rogue, started, wait_for

pytestmark = pytest.mark.slow

PROMPT = {"mine": 'prompt:{"order": 6}'}
CALL_COST = 30e-6


def count_finished():
    return len(list(Path("leagues/cup").glob("matches/*/results.json")))


@pytest.mark.unforked
def test_kills_at_random_moments_lose_nothing_and_pay_for_no_finished_match_twice(model):
    write_league(PROMPT, seeds=11, baselines=True, settings="weeks = 12")
    undisturbed = league(out="undisturbed")
    calls, dice, first_seen = len(model.requests), random.Random(1), {}
    for kill in range(4):
        target = count_finished() + dice.randint(1, 60)
        with started(*COGPIT, "league", "cup.toml", "--workers=2") as run:
            wait_for(lambda target=target: count_finished() >= target)
            children = psutil.Process(run.pid).children(recursive=True)
            if kill == 2:
                workers = [child for child in children if "cogpit.engine.worker" in " ".join(child.cmdline())]
                workers[0].kill()
                wait_for(lambda target=target: count_finished() >= target + 30)
                children = psutil.Process(run.pid).children(recursive=True)
            time.sleep(dice.random() / 50)
        wait_for(
            lambda children=children: not any(c.is_running() and c.status() != "zombie" for c in children), 20
        )
        for path in Path("leagues").rglob("results.json"):
            first_seen.setdefault(path, path.stat().st_mtime_ns)
    assert count_finished() < undisturbed["matches"]
    assert league() == undisturbed
    assert len(list(Path("leagues").rglob("replay.jsonl"))) == count_finished() == undisturbed["matches"]
    assert {path: path.stat().st_mtime_ns for path in first_seen} == first_seen
    assert len(model.requests) - 2 * calls <= 5 * 2 * 4, "only the matches in flight were played again"


def test_an_outage_for_a_third_of_the_league_changes_nothing(model):
    write_league(PROMPT, seeds=3)
    undisturbed = league(out="undisturbed")
    calls, answer = len(model.requests), model.script
    model.requests.clear()
    model.probes.clear()

    def down():
        return calls / 3 < len(model.requests) <= calls / 3 + 20

    model.script = lambda request: raw(529) if down() else answer(request)
    model.probe = lambda request: raw(529) if down() else message("OK")
    assert league() == undisturbed
    assert len(model.requests) == calls + 20
    assert not any(seat["fallbacks"] for results in finished_matches() for seat in results["seats"])


def test_a_match_whose_worker_keeps_dying_is_played_four_times_and_never_rated():
    Path("bot.py").write_text(
        "import os\ndef act(view):\n    print(file=open('tries', 'a'), flush=True)\n    os._exit(1)"
    )
    done = cogpit(
        "compare",
        "bullwhip",
        "python:bot.py:act",
        "scripted:relay",
        "--partners=self",
        "--seeds=1",
        "--json",
        status=1,
    )
    assert json.loads(done.stdout)["difference"] is None
    assert Path("tries").read_text() == "\n" * 4
    assert "1 matches could not be rated" in done.stderr


@pytest.mark.processes
def test_the_league_stops_at_max_spend_and_resumes(model):
    write_league(PROMPT, seeds=3)
    for _ in range(2):
        done = cogpit("league", "cup.toml", "--max-spend=0.003", "--workers=2", status=1)
        assert "reached --max-spend" in done.stderr
        assert 0.001 < len(model.requests) * CALL_COST <= 0.003
    assert league("--max-spend=1") == league(out="undisturbed")


def test_a_call_that_a_kill_cut_off_stays_booked_at_its_worst(model):
    answer, model.script = model.script, lambda request: time.sleep(60)
    write_league(PROMPT, seeds=1)
    with started(*COGPIT, "league", "cup.toml", "--max-spend=0.001", "--workers=1"):
        wait_for(lambda: model.requests)
    model.script = answer
    league("--max-spend=0.001", status=1)
    assert len(model.requests) == 1


def test_two_runs_cannot_share_a_league(model):
    model.script = lambda request: time.sleep(60)
    write_league(PROMPT)
    with started(*COGPIT, "league", "cup.toml", "--workers=1"):
        wait_for(lambda: model.probes)
        assert "being played by another run" in cogpit("league", "cup.toml", status=2).stderr


@pytest.mark.containers
@pytest.mark.usefixtures("cogpit_image")
def test_a_crashing_image_is_unranked_and_leaves_nothing_behind():
    with rogue_image("crash") as crashing:
        write_league(
            {"crashing": f"image:{crashing}", "sound": "image:cogpit"},
            game="collab-cooking",
            seeds=1,
            settings="ticks = 50\ntick_timeout = 20",
        )
        rows = by_name(league())
    assert "most often by away" in rows["crashing"]["unranked"]
    assert rows["sound"]["matches"] == 4
    assert rows["sound"]["fallback_share"] == 0


def test_a_service_that_starts_to_reject_everything_costs_no_entrant_its_rank(model):
    answer, broke = model.script, raw(400, b'{"error": "out of credit"}')
    model.script = lambda request: broke if len(model.requests) > 6 else answer(request)
    model.probe = lambda request: broke if len(model.requests) > 6 else message("OK")
    write_league(PROMPT, seeds=1)
    assert "out of credit" in cogpit("league", "cup.toml", "--workers=1", status=2).stderr
    model.script, model.probe = answer, lambda request: message("OK")
    assert league("--workers=1")["standings"][0]["fallback_share"] == 0


def test_a_bot_that_had_no_model_plays_again_once_there_is_a_key(model):
    arguments = [
        "compare",
        "bullwhip",
        rogue("model-masker"),
        "scripted:mirror",
        "--seeds=1",
        "--partners=self",
    ]
    assert "No verdict" in cogpit(*arguments, "--set=weeks=4", env={"ANTHROPIC_API_KEY": ""}).stdout
    again = cogpit(*arguments, "--set=weeks=4")
    assert "No verdict" not in again.stdout
    assert "1 matches were played by an earlier run" in again.stderr
