import shlex
import sys
from pathlib import Path

import pytest
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo.test import parallel_api_test

from cogpit.pettingzoo import parallel_env
from cogpit_baselines.registry import baselines_of
from cogpit_referee.registry import game_names
from support.running import play

every_game = pytest.mark.parametrize("name", game_names())
SHORT = {"collab-cooking": {"ticks": 150, "tick_timeout": 20}}

# A function of the observation alone, so that it acts alike in the environment and as a seat.
TRAINED = """
import zlib
from gymnasium.spaces import flatten
from cogpit.pettingzoo import parallel_env, serve_trained

env = parallel_env(GAME)
def policy(observation):
    space = env.action_space("seat_0")
    space.seed(zlib.crc32(flatten(env.observation_space("seat_0"), observation).tobytes()))
    return space.sample()

if __name__ == "__main__":
    serve_trained(GAME, policy)
"""


@every_game
@pytest.mark.filterwarnings("error")
def test_the_parallel_api(name):
    parallel_api_test(parallel_env(name, settings=SHORT.get(name)), num_cycles=200)
    parallel_api_test(
        parallel_env(name, baselines={0: baselines_of(name).default}, settings=SHORT.get(name)), 200
    )


def episode(env, seed, policy):
    observations, _ = env.reset(seed=seed)
    seen, returns = [observations], dict.fromkeys(env.agents, 0)
    while env.agents:
        assert all(env.observation_space(agent).contains(observations[agent]) for agent in env.agents)
        observations, rewards, *_ = env.step({agent: policy(observations[agent]) for agent in env.agents})
        seen.append(observations)
        returns = {agent: returns[agent] + rewards[agent] for agent in returns}
    return seen, returns


@pytest.mark.slow
@every_game
def test_an_episode_repeats_and_scores_as_under_the_referee(name):
    source = f"GAME = {name!r}" + TRAINED
    Path("trained.py").write_text(source)
    scope = {"__name__": "trained"}
    exec(source, scope)
    slots = len(scope["env"].possible_agents)
    baselines = dict.fromkeys(range(2, slots), baselines_of(name).default)
    env = parallel_env(name, baselines=baselines, settings=SHORT.get(name))
    seen, returns = episode(env, 7, scope["policy"])
    assert data_equivalence(episode(env, 7, scope["policy"])[0], seen)
    assert not data_equivalence(episode(env, 8, scope["policy"])[0], seen)

    spec = "exec:" + shlex.join([sys.executable, "trained.py"])
    seats = play(name, spec, spec, seed=7, more=["--in-process"], **SHORT.get(name, {}))["seats"][:2]
    assert [(seat["policy"], seat["fallbacks"]) for seat in seats] == [("trained", {})] * 2
    assert [seat["score"] for seat in seats] == pytest.approx(list(returns.values()))


@pytest.mark.parametrize(
    "arguments", [{"baselines": {9: "mirror"}}, {"baselines": {0: "x"}}, {"settings": {"weeks": 1}}]
)
def test_a_mistake_is_a_value_error(arguments):
    with pytest.raises(ValueError, match=r"slots|baseline|weeks"):
        parallel_env("bullwhip", **arguments)
