"""The log that COGPIT_LOG turns on."""

import json
import logging
from pathlib import Path

import pytest
import structlog

import cogpit
from support import running
from support.leagues import finished_matches, write_league
from support.running import flags

ORDERS = "MARKER of the orders"
SEED = 8_765_432_109_876


def events_in(stderr):
    return [json.loads(line) for line in stderr.splitlines() if line.startswith("{")]


def test_a_match_logs_its_start_its_retries_and_its_fallbacks(model):
    model.script = lambda request: "MARKER of a reply" if len(model.requests) in (2, 3) else '{"order": 4}'
    arguments = ["play", "bullwhip", "--out=duel", "--in-process", *flags(f"prompt:{ORDERS}", weeks=4)]
    events = events_in(running.cogpit(*arguments, env={"COGPIT_LOG": "JSON"}).stderr)
    assert [each["event"] for each in events] == [
        "match_started",
        "test_call",
        "seat_retry",
        "fallback",
        "match_ended",
    ]
    where = {"match": "duel", "seat": 0, "turn": 1, "model": "claude-haiku-5-5", "cause": "parse"}
    assert where.items() <= events[3].items()


@pytest.mark.parametrize("form", ["json", "text"])
@pytest.mark.unforked
def test_a_league_logs_retries_waits_and_concurrency_from_every_process_and_no_secret(service, form):
    service.fault = lambda request: (529, 1) if service.calls >= 40 and service.refused < 5 else None
    write_league(
        {"mine": f"prompt:{ORDERS}"}, seeds=8, seed=SEED, settings="weeks = 4" if form == "text" else ""
    )
    stderr = running.cogpit("league", "cup.toml", env={"COGPIT_LOG": form}).stderr
    seeds = [str(results["seed"]) for results in finished_matches()]
    assert [secret for secret in ("MARKER", service.KEY, str(SEED), *seeds) if secret in stderr] == []
    for event in ("engine_started", "match_started", "call_retry", "calls_waiting", "concurrency_changed"):
        assert event in stderr
    if form == "json":
        retry = next(each for each in events_in(stderr) if each["event"] == "call_retry")
        assert retry.keys() >= {"time", "match", "seat", "turn", "model", "cause"}
        assert sum(each["event"] == "match_ended" for each in events_in(stderr)) == 64
        assert "worker_started" in stderr


def test_it_is_off_by_default_and_a_wrong_value_is_named():
    arguments = ["play", "bullwhip", "--in-process"]
    assert "match_started" not in running.cogpit(*arguments).stderr
    write_league({"copycat": "scripted:mirror"}, seeds=1)
    refused = running.cogpit("league", "cup.toml", env={"COGPIT_LOG": "yes"}, status=2)
    assert "json, text or off" in refused.stderr
    assert not Path("leagues").exists()


def test_a_dropped_player_is_logged_by_name(service):
    service.answer = lambda request: "no action"
    write_league({"mute": "prompt:Order."}, seeds=2)
    events = events_in(running.cogpit("league", "cup.toml", env={"COGPIT_LOG": "json"}).stderr)
    dropped = [(each["player"], each["cause"]) for each in events if each["event"] == "player_dropped"]
    assert dropped == [("mute", "max_fallbacks")]


def test_the_library_leaves_its_callers_logging_alone(monkeypatch, capsys):
    monkeypatch.setenv("COGPIT_LOG", "text")
    handlers = list(logging.getLogger().handlers)
    with structlog.testing.capture_logs() as callers_own:
        cogpit.play("bullwhip", settings={"weeks": 4}, in_process=True)
    assert callers_own == []
    assert logging.getLogger().handlers == handlers
    assert "event='match_started'" in capsys.readouterr().err
