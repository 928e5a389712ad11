"""`text_env` plays as a prompt seat does, and both kinds of environment can be copied."""

import copy
import itertools
import json
import pickle
import re

import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import SyncVectorEnv

import cogpit
from cogpit.pettingzoo import parallel_env
from cogpit_referee.registry import game_names
from support.running import fallbacks, play_here

every_game = pytest.mark.parametrize("name", game_names())
SHORT = {
    "bullwhip": {"weeks": 8},
    "firm": {},
    "collab-cooking": {"ticks": 400, "clock": "lockstep", "requests_per_minute": 0, "tick_timeout": 20},
}
PARTNERS = {"bullwhip": "relay", "firm": "shrewd", "collab-cooking": "chopper"}


def replies():
    """Good ones, one that is mended by its retry, and pairs that fall back."""
    stations = itertools.cycle(["pass", "chop", "plate"])

    def good(number):
        work = {"order": number, "payroll": 10 + number, "run": number % 8, "station": next(stations)}
        return f'<think>{{"order": 400}}</think>Déjà vu. {json.dumps(work | {"say": "Hi", "notes": "n", "note": "n"})}'

    bad = '{"order": -1, "payroll": 99, "run": 11, "station": "moon"}'
    for number in itertools.count(3):
        yield from (good(number), "No idea.", good(number + 5), bad, "{broken", good(1))


def played(env, seed):
    """Each observation, each reward, and the turns that fell back with their causes."""
    observation, info = env.reset(seed=seed)
    seen, rewards, fell = [], [], []
    for reply in replies():
        seen.append(observation)
        assert observation == f"{info['system']}\n\n{info['prompt']}"
        observation, reward, over, truncated, info = env.step(reply)
        rewards.append(reward)
        fell += [info["fallback"]] * bool(info["fallback"])
        if over or truncated:
            break
    return seen, rewards, fell


@pytest.mark.slow
@every_game
@pytest.mark.parametrize("seed", [0, 2])
def test_replies_are_sent_what_a_prompt_seat_is_and_score_the_same(model, name, seed):
    script = replies()
    model.script = lambda request: next(script) if "system" in request else "OK"
    partner = PARTNERS[name]
    results = play_here(name, "prompt:Mind the stock.", f"scripted:{partner}", seed=seed, **SHORT[name])
    sent = [
        "\n\n".join([*(block["text"] for block in request["system"]), request["messages"][0]["content"]])
        for request in model.requests
        if "system" in request
    ]
    terms = {"baselines": {1: partner}, "settings": SHORT[name], "standing_orders": "Mind the stock."}
    seen, rewards, fell = played(cogpit.text_env(name, **terms), seed)
    assert (seen, fell) == (sent, list(fallbacks(0).values()))
    assert (fell[0], sum(rewards)) == ("parse", pytest.approx(results["seats"][0]["score"]))
    _, fined, _ = played(cogpit.text_env(name, fallback_penalty=50, **terms), seed)
    assert sum(fined) == pytest.approx(sum(rewards) - 50 * len(fell))


@every_game
@pytest.mark.filterwarnings("error", "ignore:.*not having a spec")
def test_gymnasiums_checker_and_a_vector_of_them(name):
    check_env(cogpit.text_env(name, slot=1, settings=SHORT[name]))
    several = SyncVectorEnv([lambda: cogpit.text_env(name, settings=SHORT[name])] * 2)
    several.reset(seed=1)
    observations, *_ = several.step(("?", next(replies())))
    assert ["was not accepted" in each for each in observations] == [True, False]


def makers(name):
    """By kind of environment: how to make one, and how to draw its next action."""
    script = replies()
    return {
        "text": (lambda: cogpit.text_env(name, settings=SHORT[name]), lambda env: next(script)),
        "parallel": (
            lambda: parallel_env(name, baselines={1: PARTNERS[name]}, settings=SHORT[name]),
            lambda env: {agent: env.action_space(agent).sample() for agent in env.agents},
        ),
    }


@pytest.mark.slow
@every_game
@pytest.mark.parametrize("kind", ["text", "parallel"])
@pytest.mark.parametrize("copied", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_at_any_step_goes_on_alike(name, kind, copied):
    make, action_for = makers(name)[kind]
    env = make()
    twin = copied(env)
    assert data_equivalence(env.reset(seed=5), twin.reset(seed=5))
    for _ in range(7):
        twin, action = copied(twin), action_for(env)
        assert data_equivalence(env.step(action), twin.step(action))
    assert data_equivalence(env.reset(), copied(twin).reset())


@pytest.mark.parametrize("kind", ["text", "parallel"])
def test_unseeded_copies_play_different_episodes(kind):
    def history(env):
        return json.dumps([env.reset()[1] for _ in range(8)])

    env = makers("firm")[kind][0]()
    assert len({history(copy.deepcopy(env)) for _ in range(4)}) == 4
    env.reset()
    assert len({history(copy.deepcopy(env)) for _ in range(4)}) == 4


@every_game
def test_infos_can_leave_text_out(name):
    _, named = parallel_env(name).reset(seed=3)
    _, numbered = parallel_env(name, text_infos=False).reset(seed=3)
    pairs = {(named[agent]["role"], numbered[agent]["role"]) for agent in named}
    assert {type(value) for info in numbered.values() for value in info.values()} == {int}
    assert len(pairs) == len(dict(pairs)) == len({number for _, number in pairs})


@pytest.mark.parametrize(
    ("terms", "why"),
    [
        ({"slot": 4}, "from 0 to 3"),
        ({"baselines": {0: "relay"}}, "only the others"),
        ({"baselines": {1: "nobody"}}, "unknown baseline"),
        ({"settings": {"weeks": 1}}, "weeks"),
        ({"fallback_penalty": -1}, "0 or more"),
        ({"standing_orders": "x" * 4001}, "4000 characters"),
    ],
)
def test_a_mistake_is_a_value_error(terms, why):
    with pytest.raises(ValueError, match=re.escape(why)):
        cogpit.text_env("bullwhip", **terms)
