"""Plan turns on both clocks, and each way in which they fail."""

import asyncio
import json
from pathlib import Path

import pytest

from cogpit_referee.match.loop import Spectator
from support.fake_clock import SILENCE, Puppet, run
from support.running import actions, fallbacks, play, turns

HOLD = '{"station": "hold"}'


def planner(script):
    return Puppet(script, consults_model=True)


def orders(slot):
    """By turn, the station of each order that took effect. None is a cleared order."""
    events = ((turn["turn"], event) for turn in turns() for event in turn["events"])
    return {
        turn: e["order"].get("station") for turn, e in events if e["type"] == "order" and e["slot"] == slot
    }


class Stopwatch(Spectator):
    def __init__(self):
        self.times = []

    def turn(self, turn):
        self.times.append(asyncio.get_running_loop().time())


def test_on_the_live_clock_a_slow_model_never_delays_a_tick():
    watch = Stopwatch()
    results, _ = run("collab-cooking", planner(lambda *_: (4.9, HOLD)), spectators=[watch], ticks=100)
    assert watch.times == pytest.approx([0.2 * tick for tick in range(100)])
    assert orders(0) == {25: "hold", 75: "hold"}
    moves = [action["move"] for action in actions(0, kind="move")]
    assert set(moves[:25]) != {"stay"}
    assert [seat["decisions"] for seat in results["seats"]] == [2, 100, 100, 100]


def test_in_lockstep_the_result_does_not_depend_on_the_models_speed(tmp_path):
    replays = []
    for seconds in (0, 11):
        run(
            "collab-cooking",
            planner(lambda *_, s=seconds: (s, '{"station": "pot"}')),
            ticks=120,
            clock="lockstep",
        )
        assert orders(0) == {0: "pot", 50: "pot", 100: "pot"}
        replays.append(Path("match").rename(f"match{seconds}").joinpath("replay.jsonl").read_bytes())
    assert replays[0] == replays[1]


@pytest.mark.parametrize(
    ("reply", "cause"), [(SILENCE, "timeout"), ("Chop!", "parse"), ('{"station": "pot"}', "illegal")]
)
def test_a_failed_retry_clears_the_order(reply, cause):
    seat = planner(lambda _, count: HOLD if count == 1 else reply)
    results, _ = run("collab-cooking", seat, kitchen="forced", ticks=200, clock="lockstep")
    assert orders(0) == {0: "hold", 50: None, 100: None, 150: None}
    assert len(seat.asked) == 7, "each is retried once, and silence here never makes a seat away"
    mine = results["seats"][0]
    assert mine["decisions"] == 4
    assert mine["fallbacks"] == {cause: 3}
    assert mine["stats"]["missed_moves"] == 0
    assert {action["move"] for action in actions(0, kind="move")[50:]} != {"stay"}


def test_the_hint_for_an_illegal_station_lists_the_legal_ones():
    seat = planner(lambda question, _: '{"station": "chop"}' if question.hint else '{"station": "pot"}')
    run("collab-cooking", seat, kitchen="forced", ticks=50)
    assert (
        seat.asked[1].hint
        == '"station" must be one of veg, meat, plate, chop, sink, board, hold, and was "pot"'
    )
    assert list(orders(0).values()) == ["chop"]


def test_a_seat_whose_request_is_still_open_sits_out_and_its_order_stands():
    run("collab-cooking", planner(lambda _, count: (0.1 if count == 1 else 11.1, HOLD)), ticks=150)
    assert fallbacks(0) == {100: "timeout"}
    assert orders(0) == {1: "hold", 106: "hold"}


def test_on_the_live_clock_the_budget_skips_turns_in_rotation():
    seats = [planner(lambda *_: HOLD) for _ in range(4)]
    results, _ = run("collab-cooking", *seats, requests_per_minute=21)
    times = sorted(time for seat in seats for time in seat.times)
    assert all(later - earlier >= 60 - 1e-6 for earlier, later in zip(times, times[21:], strict=False))
    skipped = [seat["fallbacks"]["rate_budget"] for seat in results["seats"]]
    assert max(skipped) - min(skipped) <= 1
    assert all(set(orders(slot).values()) == {"hold"} for slot in range(4))


def test_a_retry_that_cannot_be_afforded_leaves_the_order_standing():
    run(
        "collab-cooking",
        planner(lambda _, count: HOLD if count == 1 else "?"),
        ticks=100,
        requests_per_minute=2,
    )
    assert list(fallbacks(0).values()) == ["rate_budget"]
    assert list(orders(0).values()) == ["hold"]


def test_in_lockstep_the_kitchen_waits_for_the_budget():
    seat = planner(lambda *_: HOLD)
    run("collab-cooking", seat, ticks=150, clock="lockstep", requests_per_minute=2)
    assert seat.times == [0, 0, 60]
    assert fallbacks(0) == {}


@pytest.mark.slow
def test_with_no_key_the_clock_is_lockstep_and_every_plan_turn_is_disabled():
    results, seconds = run("collab-cooking", planner(lambda *_: HOLD), key=False)
    assert results["seats"][0]["decisions"] == 18
    assert results["seats"][0]["fallbacks"] == {"disabled": 18}
    assert seconds == 0
    assert results["summary"]["dishes"] > 25


def test_a_missed_move_is_a_stay_and_brigade_walks_a_seat_that_is_away():
    seat = Puppet(lambda _, count: {"move": "up"} if count == 1 else SILENCE)
    results, seconds = run("collab-cooking", seat, ticks=50)
    assert results["seats"][0]["fallbacks"] == {"illegal": 1, "timeout": 3, "away": 46}
    moves = [action["move"] for action in actions(0)]
    assert moves[:4] == ["stay"] * 4
    assert seconds == pytest.approx(0.9)
    assert set(moves[4:]) != {"stay"}


def test_the_radio_is_heard_next_plan_turn_and_a_note_is_private():
    speaker = planner(
        lambda _, count: json.dumps({"station": "veg", "say": f"call {count}", "note": f"secret {count}"})
    )
    listener = planner(lambda *_: HOLD)
    run("collab-cooking", speaker, listener, ticks=150, clock="lockstep")
    assert [[call.text for call in asked.view.radio] for asked in listener.asked] == [
        [],
        ["call 1"],
        ["call 2"],
    ]
    assert [asked.view.note for asked in speaker.asked] == ["", "secret 1", "secret 2"]
    assert not any(asked.view.radio for asked in speaker.asked)
    assert "secret 2" in speaker.asked[2].prompt
    assert "secret" not in Path("match/replay.jsonl").read_text() + Path("match/results.json").read_text()
    assert "secret 3" in Path("match/private/seat0.jsonl").read_text()


def test_the_hash_covers_no_note():
    hashes = []
    for note in "ab":
        run(
            "collab-cooking",
            planner(lambda *_, note=note: json.dumps({"station": "veg", "note": note})),
            ticks=50,
        )
        hashes.append(Path("match").rename(note).joinpath("replay.jsonl").read_bytes())
    assert hashes[0] == hashes[1]


@pytest.mark.slow
@pytest.mark.processes
def test_both_kinds_of_ask_share_a_real_stream(model):
    settings = {"ticks": 120, "clock": "lockstep", "tick_timeout": 20}
    seats = ['prompt:{"station": "fryer"}', "scripted:runner"]
    results = play("collab-cooking", *seats, **settings)
    assert [seat["fallbacks"] for seat in results["seats"]] == [{}] * 4
    assert orders(0) == {0: "fryer", 50: "fryer", 100: "fryer"}
    play("collab-cooking", *seats, **settings, out="again", more=["--in-process"])
    assert Path("match/replay.jsonl").read_bytes() == Path("again/replay.jsonl").read_bytes()
