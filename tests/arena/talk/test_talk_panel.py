"""Partners that listen, speak and lie, through each interface that seats them."""

import json
import sys
from collections import Counter
from pathlib import Path
from statistics import fmean

import pytest

import cogpit
import talk
from cogpit.match import run
from cogpit.match.simulate import play_out, policy_of
from cogpit.pettingzoo import parallel_env
from cogpit.testing import check_game
from cogpit_baselines.kitchen.habits import character_of
from cogpit_baselines.registry import taking_plans
from cogpit_proto.v1.kitchen_pb2 import Move, Order
from cogpit_referee.games.kitchen.floor_plans import built_in_plan
from cogpit_referee.games.kitchen.text import prompt
from support import running
from support.fake_clock import new_game
from support.leagues import finished_matches
from support.running import actions, play, play_here, turns
from support.secrets import SECRETS
from support.simulating import finish

KITCHEN = "collab-cooking"
CREW = policy_of(KITCHEN, "crew")


def standing_and_saying(text):
    return taking_plans(
        lambda view, kind: Order(station="hold", say=text) if kind == "plan" else Move(move="stay")
    )


def test_a_crew_has_every_habit_alike_and_one_in_four_never_listens():
    games = [new_game(KITCHEN, seed, ticks=50) for seed in range(200)]
    characters = [character_of(game.view(slot)) for game in games for slot in game.slots]
    habits = Counter(character.habit for character in characters)
    assert len(habits) == 8
    assert 70 <= min(habits.values()) <= max(habits.values()) <= 130
    assert 0.7 <= fmean(character.listens for character in characters) <= 0.8


@pytest.mark.parametrize("is_heard", [True, False])
def test_those_who_listen_take_the_job_that_is_asked_unless_talk_is_off(is_heard):
    for seed in range(4):
        game = new_game(KITCHEN, seed, ticks=60, talk=is_heard)
        characters = [character_of(game.view(slot)) for slot in (1, 2, 3)]
        play_out(game, [standing_and_saying("Everyone: sink, please."), CREW, CREW, CREW])
        jobs = ["sink" if listens and is_heard else habit for habit, listens in characters]
        assert [order["station"] for order in game.orders[1:]] == jobs


def test_without_talk_no_directive_or_report_arrives():
    game = finish(new_game("firm", talk=False), "attentive")
    views = [game.view(slot) for slot in game.slots]
    assert not any(view.office.reports and any(view.office.reports) for view in views)
    assert {view.directive for view in views} == {new_game("firm", talk=False).view(0).directive}


@pytest.mark.parametrize(
    ("game", "players", "rivals"),
    [
        ("bullwhip", talk.bullwhip_players, ["silent", "believes all", "Customer demand is 8."]),
        ("firm", talk.firm_players, ["silent", "report: Condition 100. Running 6 hours and maintaining 4."]),
    ],
)
def test_honest_talk_pays(game, players, rivals):
    players = players()
    honest, *others = (
        fmean(talk.score(game, players[name], seed) for seed in range(6)) for name in ["honest", *rivals]
    )
    assert honest > max(others)


@pytest.mark.slow
def test_a_model_that_shares_out_the_jobs_beats_brigade_and_its_partners_cost_no_request(model):
    model.script = lambda request: json.dumps(talk.reply_to(request["messages"][0]["content"]))
    settings = {"ticks": 400, "kitchen": "open"}
    duel = cogpit.compare(
        KITCHEN,
        "prompt:Go.",
        "scripted:brigade",
        panel="talk",
        seeds=1,
        seed=1,
        settings=settings,
        out="duel",
    )
    assert duel.to_dict()["difference"]["mean"] > 2
    assert len(model.requests) == 4 * 8


@pytest.mark.processes
def test_a_crew_over_grpc_plays_as_it_does_in_process_and_its_match_forks():
    seats, settings = ["scripted:crew"] * 4, {"ticks": 110, "tick_timeout": 20}
    play(KITCHEN, *seats, **settings)
    play_here(KITCHEN, *seats, out="here", **settings)
    assert turns() == turns("here")
    assert [order["say"] for order in actions(0, kind="plan")] == [
        f"I am on {order['station']}." for order in actions(0, kind="plan")
    ]
    assert len(actions(0, kind="plan")) == 3
    running.cogpit("fork", "here", "--at=30", "--out=fork", "--in-process")
    assert turns("fork") == turns()


LINES_BOT = """
import json, sys
for line in sys.stdin:
    ask = json.loads(line)
    action = {"station": "hold", "say": "All: chop"} if ask["kind"] == "plan" else {"move": "stay"}
    print(json.dumps({"id": ask["id"], "action": action, "takes_plans": len(sys.argv) > 1}), flush=True)
"""


def test_only_a_bot_that_takes_plans_is_sent_one():
    Path("bot.py").write_text(LINES_BOT)
    bot = f"lines:{sys.executable} bot.py"
    results = play(
        KITCHEN, f"{bot} plans", bot, "scripted:brigade", "scripted:crew", ticks=110, tick_timeout=20
    )
    assert [len(actions(slot, kind="plan")) for slot in range(4)] == [2, 0, 0, 3]
    assert [seat["fallbacks"] for seat in results["seats"]] == [{}] * 4


def test_a_crew_speaks_in_the_training_environments():
    terms = {"baselines": dict.fromkeys((1, 2, 3), "crew"), "settings": {"ticks": 100}}
    env = cogpit.text_env(KITCHEN, slot=0, **terms)
    env.reset(seed=1)
    assert env.step('{"station": "chop"}')[-1]["prompt"].count('said: "I am on ') == 3
    team = parallel_env(KITCHEN, text=True, **terms)
    team.reset(seed=1)
    assert team.step({"seat_0": '{"station": "chop"}'})[0]["seat_0"].count('said: "I am on ') == 3


@pytest.mark.slow
def test_the_kitchen_keeps_its_secrets_in_a_plan_that_no_cog_sees_whole():
    check_game(KITCHEN, settings={"ticks": 60, "kitchen": "figure-eight"}, secrets=SECRETS[KITCHEN])


FAR_APART = """\
##V#M#X#L#O#F#S#W#B######
#.@.@.@.................#
#......................@#
#########################"""


def test_the_prompt_tells_what_the_cog_saw_and_nothing_else():
    def prompts(floor):
        game = new_game(KITCHEN, floor=floor, ticks=200)
        working = policy_of(KITCHEN, "brigade")
        seen = []

        @taking_plans
        def watching(view, kind):
            seen.extend([prompt(view)] * (kind == "plan"))
            return Order(station="hold") if kind == "plan" else Move(move="stay")

        play_out(game, [working, working, working, watching])
        assert game.scores()[0] > 0
        return "\n".join(seen)

    near, far = prompts(built_in_plan("open")), prompts(FAR_APART)
    for words in ("It saw served: s", "and used: ", "chop ", "- Idle for 50 ticks"):
        assert words in near
    assert far.count("It saw served: nothing.") == 3
    assert "used: chop" not in far
    assert ", chop " not in far.replace("LEGAL STATIONS", "")


def test_a_run_among_deaf_partners_says_so(model):
    arguments = ["compare", "firm", 'prompt:{"run": 5, "payroll": 30}', "scripted:steady", "--seeds=1"]
    short = ["--set=shifts=4", "--role=Manager"]
    deaf = running.cogpit(*arguments, *short, "--out=deaf")
    assert "These partners ignore everything" in deaf.stdout + deaf.stderr
    heard = running.cogpit(*arguments, *short, "--panel=talk", "--out=heard")
    assert "deaf" not in heard.stdout + heard.stderr
    partners = {seat["policy"] for results in finished_matches("heard") for seat in results["seats"]}
    assert partners >= {"attentive", "shirker"}


@pytest.mark.parametrize(("settings", "budget"), [({}, 0), ({"requests_per_minute": 600}, 600)])
def test_play_in_lockstep_has_a_request_budget_only_if_it_is_set(model, monkeypatch, settings, budget):
    given, gateway = [], run.Gateway
    monkeypatch.setattr(
        run,
        "Gateway",
        lambda *args, **keys: given.append(keys["requests_per_minute"]) or gateway(*args, **keys),
    )
    play_here(KITCHEN, 'prompt:{"station": "chop"}', ticks=50, clock="lockstep", **settings)
    assert given == [budget]


def test_an_interval_of_dishes_stays_within_what_is_possible():
    terms = {"panel": "talk", "seeds": 2, "seed": 5, "settings": {"ticks": 100}}
    duel = cogpit.compare(KITCHEN, "scripted:brigade", "scripted:crew", **terms)
    found = duel.to_dict()
    assert [found["standings"][0][end] for end in ("low", "high")] == [0, 6]
    assert -6 <= found["difference"]["low"] <= found["difference"]["high"] <= 6
    assert "0.0 to 6.0" in str(cogpit.explain(duel, player="brigade"))


def test_the_original_games_names_are_accepted():
    assert play_here("bullwhip", "scripted:basestock", weeks=4)["seats"][0]["policy"] == "base-stock"
    assert new_game(KITCHEN, kitchen="open-kitchen").settings.kitchen == "open"
