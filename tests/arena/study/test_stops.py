"""A stop, a lost database or a cut in the seeds changes no verdict in silence, and wastes no budget."""

import json
import signal
from pathlib import Path

import pytest

from support.leagues import league, write_league
from support.programs import ASKS_ITS_MODEL, PYTHON, write_bot
from support.running import COGPIT, cogpit, started, wait_for
from support.studies import study, write_study

pytestmark = pytest.mark.slow

STUDY = [*COGPIT, "study", "lab.toml", "--out=lab"]
FEW = 'few = { seats = { Retailer = "prompt:Order few." } }\n'
MANY = 'many = { seats = { Retailer = "prompt:Order many." } }\n'


@pytest.fixture
def obedient(service):
    service.answer = lambda request: json.dumps({"order": 30 if "Order many" in json.dumps(request) else 4})
    return service


def test_cells_stay_in_step_so_a_stop_leaves_the_finding(obedient):
    write_bot("bot", order=ASKS_ITS_MODEL, also="time.sleep(0.3)")
    program = json.dumps(f"exec:{PYTHON} bot/bot.py")
    write_study(f"[factors.who]\n{FEW}{MANY.replace(' } }', f', Factory = {program} }} }}')}", seeds=8)
    with started(*STUDY) as run:
        wait_for(lambda: list(Path("lab").glob("matches/*/results.json")))
        run.send_signal(signal.SIGINT)
        assert run.wait() == 130
    cells = [folder.name.split("-")[0] for folder in Path("lab/matches").iterdir()]
    assert sum(cells.count(seed) == 1 for seed in cells) <= 1
    write_bot("bot", order=ASKS_ITS_MODEL)
    assert study("--replace")["effects"][0]["finding"]


def test_a_doubt_outlives_the_database(obedient):
    write_study(f"[factors.who]\n{FEW}", seeds=6)
    study()
    write_study(f"[factors.who]\n{FEW}{MANY}", seeds=6)
    before = study()["effects"]
    assert "drift" in before[0]["doubt"]
    Path("lab/league.sqlite").unlink()
    assert study()["effects"] == before


def test_a_level_that_is_added_after_the_database_was_lost_is_in_doubt(obedient):
    write_study(f"[factors.who]\n{FEW}", seeds=6)
    study()
    Path("lab/league.sqlite").unlink()
    write_study(f"[factors.who]\n{FEW}{MANY}", seeds=6)
    assert "drift" in study()["effects"][0]["doubt"]


def test_one_ctrl_c_keeps_the_answers_in_flight(obedient):
    write_study(f"[factors.who]\n{FEW}{MANY}", seeds=3)
    obedient.seconds = 0.5
    with started(*STUDY, "--max-spend=0.8") as run:
        wait_for(lambda: obedient.in_flight > 1)
        run.send_signal(signal.SIGINT)
        assert "waiting up to 30 seconds for" in run.communicate()[1]
    obedient.seconds = 0
    assert "calls that were cut off" not in cogpit(*STUDY[3:], "--max-spend=0.8").stderr
    assert obedient.calls == 2 * 3 * 4


def test_a_second_ctrl_c_ends_at_once(obedient):
    write_study(f"[factors.who]\n{FEW}")
    obedient.seconds = 3600
    with started(*STUDY) as run:
        wait_for(lambda: obedient.in_flight)
        run.send_signal(signal.SIGINT)
        assert any("press Ctrl-C now" in line for line in run.stderr)
        run.send_signal(signal.SIGINT)
        assert run.wait(20) == 130
        assert "Traceback" not in run.stderr.read()


@pytest.mark.parametrize("key", ["seeds", "repeats"])
def test_a_study_says_when_a_cut_leaves_matches_out(key):
    write_study("[factors]\nholding_cost = [0.5, 1]", **{key: 4})
    assert "matches_left_out" not in study()
    write_study("[factors]\nholding_cost = [0.5, 1]", **{key: 2})
    assert study()["matches_left_out"] == 4
    assert "leave out 4 finished matches" in cogpit(*STUDY[3:]).stdout
    assert "leave out 4 finished matches" in Path("lab/study.html").read_text()


def test_so_does_a_league():
    write_league({"mine": "scripted:relay"}, seeds=2)
    league()
    write_league({"mine": "scripted:relay"}, seeds=1)
    assert "leave out 8 finished matches" in cogpit("league", "cup.toml").stdout
    assert "leave out 8 finished matches" in Path("leagues/cup/standings.html").read_text()
