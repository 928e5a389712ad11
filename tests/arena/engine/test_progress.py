"""What a league says of its own progress."""

from cogpit.engine.budget import ProgressMeter, RunCounts


def test_a_run_that_stands_still_gives_no_time_left():
    gauge = ProgressMeter()
    stuck = RunCounts(
        done=4, total=8, in_flight=4, played=4, partly_played=0.2, calls=1, spent=0, waiting_for=""
    )
    assert ["left" in gauge.read(stuck).detail for _ in range(2)] == [False, False]
    assert "left" in gauge.read(stuck._replace(partly_played=0.4)).detail
