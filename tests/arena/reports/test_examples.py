"""`cogpit export --table examples`."""

import json
import re

import pytest

import cogpit
from cogpit.pettingzoo import parallel_env
from cogpit.reports.tables import split_of
from support import running
from support.running import play_here


def examples(folder):
    printed = running.cogpit("export", folder, "--table=examples", "--format=jsonl").stdout
    return [json.loads(line) for line in printed.splitlines()]


@pytest.mark.parametrize(("name", "baseline"), [("bullwhip", "relay"), ("firm", "shrewd")])
def test_a_baselines_examples_are_the_environments_prompts_and_its_replies_play_the_same_match(
    name, baseline
):
    env = parallel_env(name, text=True)
    results = play_here(name, *[f"scripted:{baseline}"] * len(env.possible_agents), seed=5)
    rows = {(row["turn"], f"seat_{row['slot']}"): row for row in examples("match")}
    _, infos = env.reset(seed=5)
    while env.agents:
        chats = {agent: rows.pop((info["turn"], agent))["messages"] for agent, info in infos.items()}
        for agent, (system, user, assistant) in chats.items():
            assert system == {"role": "system", "content": infos[agent]["system"]}
            assert user == {"role": "user", "content": infos[agent]["prompt"]}
            assert assistant["role"] == "assistant"
        *_, infos = env.step({agent: chat[-1]["content"] for agent, chat in chats.items()})
    assert rows == {}
    assert [info["score"] for info in infos.values()] == [seat["score"] for seat in results["seats"]]


def test_a_fallback_is_left_out_and_so_are_standing_orders(model):
    replies = iter(
        ['{"order": 5}', "no", "never", "lots", 'So: {"order": "6", "say": "Déjà"}', '{"order": 7}']
    )
    model.script = lambda request: next(replies)
    play_here("bullwhip", "prompt:A secret.", weeks=4)
    own = cogpit.load("match").examples().query("slot == 0")
    assert list(own["turn"]) == [0, 2, 3]
    assert [chat[-1]["content"] for chat in own["messages"]] == [
        '{"order": 5}',
        '{"order": 6, "say": "Déjà"}',
        '{"order": 7}',
    ]
    assert "secret" not in json.dumps(list(own["messages"]))


@pytest.mark.slow
def test_a_path_of_demand_is_on_one_side_of_the_split():
    cogpit.run_study({"game": "bullwhip", "seeds": 90, "seed": 1, "settings": {"weeks": 4}}, out="lab")
    sides = {(row["setting_step_week"], row["setting_step_level"], row["split"]) for row in examples("lab")}
    assert len(sides) == 30
    assert 3 <= sum(side == "test" for *_, side in sides) <= 10
    assert sum(split_of(seed) == "test" for seed in range(2000)) == pytest.approx(400, abs=50)


@pytest.mark.slow
def test_a_plan_that_lands_late_has_the_prompt_that_it_answered(model):
    def plan(request):
        tick = re.search(r"[Tt]ick (\d+)", request["messages"][0]["content"]) if "system" in request else None
        return json.dumps({"station": "pass", "say": f"at {tick and tick[1]}"})

    model.script = plan
    play_here(
        "collab-cooking", "prompt:Go.", ticks=110, clock="live", tick_seconds=0.05, requests_per_minute=0
    )
    rows = examples("match")
    assert len(rows) >= 2
    for row in rows:
        _, user, assistant = (message["content"] for message in row["messages"])
        assert json.loads(assistant)["say"] == "at " + re.search(r"[Tt]ick (\d+)", user)[1]


def test_moves_have_no_prompt_which_it_says():
    play_here("collab-cooking", ticks=60)
    assert "no examples" in running.cogpit("export", "match", "--table=examples", status=2).stderr
