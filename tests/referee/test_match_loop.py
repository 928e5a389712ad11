"""Deadline, retry, fallback and `away`, on a fake clock."""

import asyncio
from pathlib import Path

import pytest

from cogpit_proto.v1.seat_pb2 import End, ModelText
from cogpit_referee.failures import Cause, Failure
from cogpit_referee.match.loop import Match
from cogpit_referee.replay.records import Records
from support.fake_clock import SILENCE, JumpingLoop, Puppet, new_game, run
from support.running import actions, fallbacks, lines


def test_seats_decide_in_parallel():
    _, seconds = run("bullwhip", *(Puppet(lambda *_: (10, {"order": 4})) for _ in range(4)), weeks=4)
    assert seconds == 40


def test_a_retry_has_a_hint_and_a_full_timeout_and_is_for_that_seat_only():
    slow = Puppet(lambda question, count: (59, {"order": 9 if question.hint else 501}))
    other = Puppet(lambda *_: {"order": 4})
    results, _ = run("bullwhip", slow, other, weeks=4)
    assert [action["order"] for action in actions(0)] == [9] * 4
    assert slow.asked[1].hint == '"order" must be a number from 0 to 500, and was 501'
    assert len(slow.asked) == 8
    assert len(other.asked) == 4
    assert results["seats"][0]["fallbacks"] == {}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("eight, please", "parse"),
        ('{"order": -1}', "illegal"),
        (ModelText(text='{"order": 4', truncated=True), "truncated"),
        (Failure(Cause.REFUSAL, "no"), "refusal"),
        ((61, {"order": 499}), "timeout"),
    ],
)
def test_two_failures_give_the_default_baseline_and_name_the_cause(reply, cause):
    seat = Puppet(lambda *_: reply)
    results, _ = run("bullwhip", seat, weeks=4)
    assert results["seats"][0]["fallbacks"] == {cause: 4}
    assert fallbacks(0) == dict.fromkeys(range(4), cause)
    assert len(seat.asked) == 8
    assert actions(0)[0]["order"] == 8


def test_a_whole_object_counts_though_the_tokens_ran_out():
    results, _ = run(
        "bullwhip", Puppet(lambda *_: ModelText(text='{"order": 4} and', truncated=True)), weeks=4
    )
    assert results["seats"][0]["fallbacks"] == {}


def test_the_cause_is_that_of_the_last_attempt():
    run("bullwhip", Puppet(lambda question, _: '{"order": -1}' if question.hint else "what?"), weeks=4)
    assert set(fallbacks(0).values()) == {"illegal"}


def test_three_silences_make_a_seat_away_until_it_speaks():
    seat = Puppet(
        lambda _, count: SILENCE if count <= 3 else '{"order": 9}', consults_model=True, wakes_after=3
    )
    _, seconds = run("bullwhip", seat, weeks=6)
    assert fallbacks(0) == {0: "timeout", 1: "timeout", 2: "away", 3: "away"}
    assert seconds == 180
    assert [action["order"] for action in actions(0)[4:]] == [9, 9]
    assert [question.prompt for question in seat.shown] == [""] * 3


def test_a_seat_that_never_comes_is_waited_for_once():
    results, seconds = run("bullwhip", Puppet(joins=False))
    assert results["reason"] == "complete"
    assert results["seats"][0]["fallbacks"] == {"away": 36}
    assert seconds == 60


def test_the_deadline_falls_between_turns_at_60_percent():
    seat = Puppet(lambda *_: (25, {"order": 4}))
    results, seconds = run("bullwhip", seat, episode_timeout=100)
    assert results["reason"] == "deadline"
    assert results["turns"] == 3
    assert seconds == 75
    assert seat.end.reason == End.REASON_DEADLINE
    assert seat.end.score == results["seats"][0]["score"]
    assert lines("match/replay.jsonl")[-1] == {"results": results}


def test_with_no_key_a_model_seat_is_never_asked():
    seat = Puppet(lambda *_: '{"order": 9}', consults_model=True)
    results, _ = run("bullwhip", seat, key=False)
    assert seat.asked == []
    assert results["seats"][0]["fallbacks"] == {"disabled": 36}


def test_a_seat_waits_for_the_request_budget_outside_its_timeout():
    seat = Puppet(lambda *_: '{"order": 9}', consults_model=True)
    results, _ = run("bullwhip", seat, weeks=5, requests_per_minute=2, reply_timeout=1)
    assert seat.times == [0, 0, 60, 60, 120]
    assert results["seats"][0]["fallbacks"] == {}


def test_a_stalled_referee_costs_no_seat_its_turn():
    def stall(question, count):
        loop = asyncio.get_running_loop()
        loop.call_soon(setattr, loop, "now", loop.now + 100)
        return 100.01, {"order": 9}

    results, _ = run("bullwhip", Puppet(stall), weeks=4)
    assert results["seats"][0]["fallbacks"] == {}


@pytest.mark.parametrize(
    ("name", "settings", "seconds"),
    [("collab-cooking", {"ticks": 50}, 3 * 5), ("bullwhip", {"weeks": 50}, 5)],
)
def test_matches_that_share_a_gate_take_turns_at_hurried_asks_only(name, settings, seconds):
    async def play(number, gate):
        seats = [Puppet(lambda *_: (0.1, {"move": "stay", "order": 4})) for _ in range(4)]
        with Records(Path(f"match{number}")) as records:
            return await Match(new_game(name, **settings), seats, records, rated=True, gate=gate).play()

    async def three():
        gate = asyncio.Lock()
        return await asyncio.gather(*(play(number, gate) for number in range(3)))

    with asyncio.Runner(loop_factory=JumpingLoop) as runner:
        played = runner.run(three())
        assert runner.get_loop().time() == pytest.approx(seconds)
    assert not any(seat["fallbacks"] for results in played for seat in results["seats"])
