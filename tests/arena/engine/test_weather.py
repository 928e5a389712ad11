"""A sample of the simulation that `make soak` runs. `python benchmarks/weather_soak.py --seed N` replays a seed."""

import pytest

from support import storms
from support.weather import Limit, Weather


@pytest.mark.parametrize("seed", [*range(16), 20, 36, 108, 363, 705])
def test_no_weather_changes_the_standings_or_wastes_money_or_time(seed):
    assert storms.check(seed) >= 32


def test_a_seed_is_replayed_exactly():
    weather = Weather(sigma=1, hung_share=0.02, limit=Limit(True, 9000, 1, True, False), kills=(5,))
    first, second = (storms.run_league(storms.entrants_with("limit"), 2, weather, seed=3) for _ in range(2))
    assert first.seconds == second.seconds
    assert first.provider.seconds == second.provider.seconds


@pytest.mark.parametrize("trick", ["hang", "overload", "limit", "empty", "bad key"])
def test_a_trick_earns_only_fallbacks_that_are_counted_and_holds_up_no_rival(trick):
    tricked, plain = storms.calm_run(trick, 2), storms.calm_run(None, 2)
    fallbacks = tricked.standings["rogue"].fallbacks
    assert fallbacks.keys() == {"timeout" if trick == "hang" else "error"}
    assert fallbacks.total() + tricked.provider.answered.total() == 3 * 16 * storms.WEEKS
    assert tricked.provider.last_honest_answer <= plain.provider.last_honest_answer + 5
