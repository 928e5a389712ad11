"""`text_env` plays as a prompt seat does, and both kinds of environment can be copied."""

import collections
import contextlib
import copy
import functools
import itertools
import json
import pickle
import re
import statistics

import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv
from pettingzoo.test import parallel_api_test

import cogpit
from cogpit.match.simulate import action_of, fit_baselines, policy_of
from cogpit.pettingzoo import parallel_env
from cogpit_referee.registry import game_names
from support.running import fallbacks, play_here

every_game = pytest.mark.parametrize("name", game_names())
SHORT = {
    "bullwhip": {"weeks": 8},
    "firm": {},
    "collab-cooking": {"ticks": 400, "clock": "lockstep", "requests_per_minute": 0, "tick_timeout": 20},
}
PARTNERS = {"bullwhip": "relay", "firm": "shrewd", "collab-cooking": "crew"}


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
    assert seen == sent
    assert fell == list(fallbacks(0).values())
    assert fell[0] == "parse"
    assert sum(rewards) == pytest.approx(results["seats"][0]["score"])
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


def test_an_async_vector_names_what_it_needs_and_then_works():
    twins = [functools.partial(cogpit.text_env, "bullwhip")] * 2
    with pytest.raises(ValueError, match="shared_memory=False"):
        AsyncVectorEnv(twins)
    with contextlib.closing(AsyncVectorEnv(twins, shared_memory=False, context="spawn")) as several:
        several.reset(seed=1)
        observations, *_ = several.step(("?", '{"order": 4}'))
    assert ["was not accepted" in each for each in observations] == [True, False]


@pytest.mark.slow
@every_game
def test_a_whole_team_is_sent_what_prompt_seats_are_and_scores_the_same(model, name):
    def script_of(alias):
        """Each seat fails on other turns."""
        return itertools.islice(replies(), sum(alias.encode()) % 6, None)

    scripts, sent = {}, collections.defaultdict(list)

    def reply_to(system, prompt):
        alias = re.search(r"You are (\w+)(,| at)", prompt)[1]
        sent[alias].append((system, prompt))
        return next(scripts.setdefault(alias, script_of(alias)))

    def answer(request):
        if "system" not in request:
            return "OK"
        return reply_to(
            "\n\n".join(block["text"] for block in request["system"]), request["messages"][0]["content"]
        )

    model.script = answer
    settings = SHORT[name] | {"goal": "team"}
    env = parallel_env(name, text=True, settings=settings, standing_orders="Talk.")
    results = play_here(name, *["prompt:Talk."] * len(env.possible_agents), seed=3, **settings)
    in_the_match = dict(sent)
    assert any("Hi" in prompt for _, prompt in itertools.chain(*sent.values())) or name == "firm"

    scores = [seat["score"] for seat in results["seats"]]
    for reward, expected in (("own", scores), ("team", [statistics.fmean(scores)] * len(scores))):
        scripts.clear()
        sent.clear()
        given = settings if reward == "own" else SHORT[name]
        env = parallel_env(name, text=True, settings=given, standing_orders="Talk.", reward=reward)
        _, infos = env.reset(seed=3)
        totals = collections.Counter()
        while env.agents:
            asked = {agent: info for agent, info in infos.items() if info["asked"]}
            _, rewards, _, _, infos = env.step(
                {agent: reply_to(info["system"], info["prompt"]) for agent, info in asked.items()}
            )
            totals.update(rewards)
        assert sent == in_the_match
        assert [totals[agent] for agent in env.possible_agents] == pytest.approx(expected)


@every_game
@pytest.mark.parametrize("history", ["whole", "new"])
@pytest.mark.filterwarnings("error")
def test_pettingzoos_own_test_of_a_team_in_text(name, history):
    settings = SHORT[name] | ({"ticks": 60} if name == "collab-cooking" else {})
    parallel_api_test(parallel_env(name, text=True, history=history, settings=settings), num_cycles=40)


def test_a_role_is_kept_on_every_seed_among_baselines_that_are_given_by_role():
    env = cogpit.text_env(
        "bullwhip", role="wholesaler", baselines={"Retailer": "mirror"}, settings={"weeks": 12}
    )
    for seed in range(4):
        _, info = env.reset(seed=seed)
        for _ in range(12):
            *_, info = env.step('{"order": 6}')
        seats = {"Wholesaler": lambda view: {"order": 6}, "Retailer": "scripted:mirror"}
        match = cogpit.play("bullwhip", seats, seed=seed, settings={"weeks": 12}, progress=False)
        assert (info["role"], info["score"]) in match.scores()[["role", "score"]].itertuples(index=False)
        assert info["role"] == "Wholesaler"


def test_a_role_that_several_seats_have_is_played_in_each_of_them():
    env = cogpit.text_env("firm", role="Worker")
    machines = {re.search(r"the Worker on machine (\d)", env.reset(seed=seed)[0])[1] for seed in range(30)}
    assert machines == set("1234")


@pytest.mark.parametrize(("name", "goal"), [("bullwhip", "own"), ("firm", "own"), ("bullwhip", "team")])
def test_an_advantage_is_minus_the_loss_that_explain_gives(model, name, goal):
    script = replies()
    model.script = lambda request: next(script) if "system" in request else "OK"
    play_here(
        name, "prompt:Go.", f"scripted:{PARTNERS[name]}", seed=2, **(settings := SHORT[name] | {"goal": goal})
    )
    decisions = cogpit.explain("match", slot=0).to_dict()["decisions"]
    env = cogpit.text_env(name, baselines={1: PARTNERS[name]}, settings=settings, reward="advantage")
    env.reset(seed=2)
    advantages = []
    for reply in replies():
        _, reward, is_over, _, info = env.step(reply)
        if not (info["hint"] or info["fallback"]):
            advantages.append(reward)
        if is_over:
            break
    assert advantages == pytest.approx([-made["loss"] for made in decisions if not made["fallback"]])
    assert len(set(advantages)) > 3


@pytest.mark.parametrize("name", ["bullwhip", "firm"])
@pytest.mark.parametrize("penalty", [0, 50])
def test_a_rejected_reply_earns_less_than_zero_and_less_than_any_baselines_would(name, penalty):
    env = cogpit.text_env(name, reward="advantage", fallback_penalty=penalty)
    env.reset(seed=1)
    for reply in itertools.islice(replies(), 0, 12, 3):
        game = env.unwrapped._dialogue.episode.game
        fit = fit_baselines(type(game), game.settings)
        actions = [action_of(game, policy_of(name, baseline), game.kinds[0], 0) for baseline in fit]
        least = min(0, *(copy.deepcopy(env).step(json.dumps(action))[1] for action in actions))
        twin = copy.deepcopy(env)
        (_, first, *_), (_, second, _, _, info) = twin.step("hmm"), twin.step("hmm")
        assert info["fallback"] == "parse"
        assert first == second < least - penalty
        env.step(reply if "think" in reply else json.dumps(actions[0]))


@pytest.mark.parametrize(("reward", "whose"), [(None, "team"), ("team", "team"), ("own", "own")])
def test_rewards_follow_the_goal_unless_one_is_named(reward, whose):
    settings = {"weeks": 8, "goal": "team"}
    env = cogpit.text_env("bullwhip", settings=settings, reward=reward)
    env.reset(seed=4)
    total = sum(env.step('{"order": 7}')[1] for _ in range(8))
    match = cogpit.play("bullwhip", [lambda view: {"order": 7}], seed=4, settings=settings, progress=False)
    scores = match.scores()["score"]
    assert total == (scores.mean() if whose == "team" else scores[0])
    assert cogpit.explain(match, slot=0).to_dict()["score"] == scores.mean()


@pytest.mark.parametrize("text", [True, False])
def test_in_a_team_an_advantage_is_that_of_each_agents_own_decision(text):
    def rewards_for(orders, **terms):
        env = parallel_env("bullwhip", text=text, reward="advantage", settings={"goal": "team"}, **terms)
        env.reset(seed=1)
        actions = {
            f"seat_{slot}": json.dumps({"order": order}) if text else order for slot, order in orders.items()
        }
        return env.step(actions)[1]

    alone = rewards_for({0: 90}, baselines=dict.fromkeys([1, 2, 3], "base-stock"))["seat_0"]
    single = cogpit.text_env("bullwhip", reward="advantage", settings={"goal": "team"})
    single.reset(seed=1)
    assert alone == single.step('{"order": 90}')[1] < 0
    together = rewards_for({0: 4, 1: 4, 2: 200, 3: 4})
    assert together.pop("seat_2") < -100 < min(together.values())


def test_the_options_of_a_reset_set_that_episodes_settings():
    def weeks_played(env, reply, options):
        env.reset(seed=1, options=options)
        ends = (env.step(reply)[2] for _ in itertools.count())
        return next(
            week for week, end in enumerate(ends, 1) if (all(end.values()) if isinstance(end, dict) else end)
        )

    arrays = parallel_env("bullwhip")
    for env, reply in [
        (cogpit.text_env("bullwhip"), '{"order": 4}'),
        (arrays, dict.fromkeys(arrays.possible_agents, 4)),
    ]:
        assert weeks_played(env, reply, {"weeks": 8, "options": 1}) == 8
        assert weeks_played(env, reply, None) == 36
        with pytest.raises(ValueError, match="did you mean weeks"):
            env.reset(options={"wekes": 8})
        with pytest.raises(ValueError, match="weeks"):
            env.reset(options={"weeks": 1})
    with pytest.raises(ValueError, match="shape of an observation"):
        arrays.reset(options={"share": "all"})


def test_an_advantage_tells_orders_apart_at_once_and_is_refused_in_the_kitchen():
    env = cogpit.text_env("bullwhip", role="Retailer", reward="advantage")
    env.reset(seed=1)
    none, some, wild = (copy.deepcopy(env).step(json.dumps({"order": order}))[1] for order in (0, 8, 500))
    assert len({none, some}) == 2
    assert wild < min(none, some) - 500
    with pytest.raises(ValueError, match="too chaotic"):
        cogpit.text_env("collab-cooking", reward="advantage")


@pytest.mark.parametrize("name", ["bullwhip", "firm"])
@pytest.mark.parametrize("slot", [0, 1, 2, 3])
def test_what_is_new_holds_each_row_once_and_scores_the_same(name, slot):
    def rows_and_score(history):
        env = cogpit.text_env(name, slot=slot, history=history)
        observation, _ = env.reset(seed=2)
        seen, is_over = [observation], False
        while not is_over:
            observation, _, is_over, _, info = env.step(
                '{"order": 5, "payroll": 30, "run": 6, "notes": "mine"}'
            )
            seen.append(observation)
        text = "\n".join(seen)
        return text, re.findall(r"^\d+ [\d/]+ .*", text, re.MULTILINE), info["score"]

    (_, every_row, score), (text, rows, same_score) = rows_and_score("whole"), rows_and_score("new")
    assert same_score == score
    assert rows == [row for row in dict.fromkeys(every_row) if name == "firm" or row.endswith("?")]
    assert text.count("YOUR REPLY") == 1
    assert text.count("mine") == 0


def makers(name):
    """By kind of environment: how to make one, and how to draw its next action."""
    script = replies()
    return {
        "text": (lambda: cogpit.text_env(name, settings=SHORT[name]), lambda env: next(script)),
        "team": (
            lambda: parallel_env(name, text=True, history="new", reward="team", settings=SHORT[name]),
            lambda env: {agent: next(script) for agent in env.agents},
        ),
        "parallel": (
            lambda: parallel_env(name, baselines={1: PARTNERS[name]}, settings=SHORT[name]),
            lambda env: {agent: env.action_space(agent).sample() for agent in env.agents},
        ),
    }


@pytest.mark.slow
@every_game
@pytest.mark.parametrize("kind", ["text", "team", "parallel"])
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
        ({"slot": 1, "role": "Factory"}, "not both"),
        ({"slot": True}, "from 0 to 3"),
        ({"baselines": "planner"}, "a dict"),
        ({"fallback_penalty": "5"}, "0 or more"),
        ({"role": "Brewer"}, "unknown role"),
        ({"baselines": {"Brewer": "relay"}}, "unknown role"),
        ({"reward": "best"}, "own, team or advantage"),
        ({"history": "last"}, "whole or new"),
        ({"fallback_penalty": -1}, "0 or more"),
        ({"standing_orders": "x" * 4001}, "4000 characters"),
    ],
)
def test_a_mistake_is_a_value_error(terms, why):
    with pytest.raises(ValueError, match=re.escape(why)):
        cogpit.text_env("bullwhip", **terms)
