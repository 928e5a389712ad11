"""A single match with a prompt seat, whose model is slow or fails, on a fake clock."""

from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest

from cogpit.match.plan import PlayOptions, plan_play
from cogpit.match.run import run_match
from cogpit_referee.clock import Allowance
from cogpit_referee.models import ModelService, Trouble
from support.fake_clock import on_a_fake_clock
from support.running import fallbacks, lines
from support.simulated import Heard, Provider, now


@pytest.fixture
def play(monkeypatch):
    """Gives the seat's results, the match's reason, its seconds and its warnings."""
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-key")

    def play(provider, allowance=None, **settings):
        plan = plan_play(
            "bullwhip", ["prompt:Order."], 7, settings, PlayOptions(Path("match"), in_process=True)
        )
        plan = replace(plan, listener=(heard := Heard()), allowance=allowance or plan.allowance)
        with mock.patch.object(ModelService, "_send_over_http", provider):
            results, seconds = on_a_fake_clock(run_match(plan))
        return results["seats"][0], results["reason"], seconds, heard.warnings

    return play


@pytest.mark.parametrize("trouble", [Trouble.OUTAGE, Trouble.RATE_LIMIT])
@pytest.mark.parametrize("length", [10, 55])
def test_an_outage_that_is_shorter_than_the_clock_costs_no_decision(play, trouble, length):
    provider = Provider()
    provider.fault = lambda request: (trouble, 0) if 5 < now() < 5 + length else None
    seat, _, _, _ = play(provider)
    assert seat["fallbacks"] == {}
    assert provider.refused < 20
    assert not any("hint" in each for each in lines("match/private/seat0.jsonl"))


def test_after_a_longer_one_turns_fall_back_at_once_until_the_service_answers(play):
    provider = Provider()
    provider.fault = lambda request: (Trouble.OUTAGE, 0) if now() > 5 and provider.refused < 25 else None
    seat, reason, seconds, _ = play(provider)
    assert seat["fallbacks"].keys() == {"provider"}
    assert reason == "complete"
    assert 5 < len(fallbacks(0)) < 20
    assert seconds < 36 + 60 + 10


def test_episode_timeout_is_named_as_soon_as_it_can_be_foreseen(play):
    provider, told_after = Provider(seconds=25), []
    with mock.patch.object(
        Heard, "warn", lambda _, message: told_after.append((provider.paid.total(), message))
    ):
        _, reason, _, _ = play(provider)
    ((weeks, message),) = [each for each in told_after if "test call" not in each[1]]
    assert weeks == 2
    assert reason == "deadline"
    assert "at 25 seconds a week, episode_timeout=1200 ends the match" in message


def test_a_match_that_will_end_in_time_is_not_warned_of(play):
    _, reason, _, warnings = play(Provider(seconds=19))
    assert reason == "complete"
    assert warnings == []


def test_the_models_time_does_not_count_against_seconds_per_match(play):
    seat, _, seconds, _ = play(Provider(seconds=1), Allowance(seconds=6))
    assert seat["fallbacks"] == {}
    assert seconds >= 36
