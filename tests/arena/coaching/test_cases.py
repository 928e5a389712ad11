"""`cogpit cases`, and `explain --save-cases`."""

import json
import sys
import tomllib
from pathlib import Path

import pytest

import cogpit as library
from support import coaching
from support.running import ROOT, cogpit, play_here

CALM = """\
[[case]]
name = "stays calm"
seed = 3
role = "retailer"
settings = { weeks = 20 }
before = [{ order = 4 }, { order = 12, notes = "24 on order" }]
expect = { order = { at_least = 4, at_most = 10 }, say = { contains = "Demand" } }
"""


def write(*cases, game="bullwhip"):
    Path("cases.toml").write_text("\n".join([f'game = "{game}"', *cases]))


def run(spec="prompt:Go.", *more, status=0):
    return cogpit("cases", "cases.toml", spec, *more, status=status)


def test_a_case_asks_once_with_its_earlier_replies_in_the_prompt(model):
    write(CALM)
    model.script = lambda request: '{"order": 10, "say": "demand is 4"}'
    assert json.loads(run("prompt:Go.", "--json").stdout) == {
        "passed": 1,
        "failed": 0,
        "cases": [
            {
                "name": "stays calm",
                "passed": True,
                "replies": [{"order": 10, "say": "demand is 4", "notes": ""}],
                "failures": [],
            }
        ],
    }
    (prompt,) = (request["messages"][0]["content"] for request in model.requests)
    assert "24 on order" in prompt
    assert "Week 2:" in prompt
    assert [path.name for path in Path().iterdir()] == ["cases.toml"]


def test_every_repeat_must_pass_and_a_fallback_fails(model):
    write(CALM)
    replies = iter(['{"order": 4, "say": "demand"}', '{"order": 11}'])
    model.script = lambda request: next(replies)
    said = run("prompt:Go.", "--repeats=2", status=1).stdout
    assert (
        '1 of 2 times: order was 11, and should be at most 10; say was "", and should be something with'
        in said
    )
    write(CALM.replace(', say = { contains = "Demand" }', "").replace("10", "500"))
    model.script = lambda request: "No idea."
    assert "| FAIL | stays calm | the player gave no usable answer (parse): the reply held no JSON" in (
        run("prompt:Go.", "--markdown", status=1).stdout
    )


@pytest.mark.parametrize("service", [{"seconds": 0.2}], indirect=True)
def test_cases_are_asked_together_and_an_outage_fails_none(service):
    write(*(CALM.replace("calm", f"calm {seed}").replace("= 3", f"= {seed}") for seed in range(20)))
    faults = iter([None] * 12 + [(500, 0)])
    service.fault, service.answer = (
        lambda request: next(faults, None),
        lambda request: '{"order": 4, "say": "demand"}',
    )
    assert library.run_cases("cases.toml", "prompt:Go.").to_dict()["passed"] == 20
    assert service.most_in_flight >= 4
    assert (service.calls, service.tests, service.refused) == (20, 1, 1)
    assert (
        "the cases have no result: it reached --max-spend"
        in run("prompt:Go.", "--max-spend=0.001", status=2).stderr
    )


def test_any_kind_of_seat_but_a_person_can_be_asked():
    write(CALM)
    Path("bot.py").write_text(
        "import json, sys\nfor line in sys.stdin:\n"
        "    print(json.dumps({'id': json.loads(line)['id'], 'action': {'order': 5, 'say': 'demand'}}), flush=True)"
    )
    run(f"lines:{sys.executable} bot.py")
    assert "order was 11" in run("scripted:relay", status=1).stdout
    assert "say was" in run("scripted:mirror", status=1).stdout
    assert (
        library.run_cases("cases.toml", lambda view: {"order": len(view.history)}).failure
        == "1 of 1 case failed"
    )
    assert "a person cannot" in run("human", status=2).stderr
    assert "has no model" in run("prompt:Go.", status=2).stderr


def test_the_example_cases_tell_a_good_baseline_from_a_poor_one():
    passed = [
        library.run_cases(ROOT / "examples/cases/bullwhip.toml", f"scripted:{name}").to_dict()["passed"]
        for name in ("planner", "novice")
    ]
    assert passed[0] == 3 > passed[1]


def test_a_kitchen_case_is_a_plan_turn(model):
    expectation = 'expect = { station = { one_of = ["Pass", "plate"] }, note = { is = "mine" } }'
    before = 'before = [{ station = "chop", note = "earlier" }]'
    write(
        f'[[case]]\nname = "k"\nseed = 1\nslot = 2\npartners = "crew"\n{before}\n{expectation}',
        game="collab-cooking",
    )
    run('prompt:{"station": "pass", "note": "mine"}')
    (prompt,) = (request["messages"][0]["content"] for request in model.requests)
    for words in ("Tick 51 ", "station chop", "earlier", 'said: "I am on'):
        assert words in prompt
    assert (
        "is about a plan decision, and this player does not make those"
        in run("scripted:brigade", status=1).stdout
    )


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("order = 12,", "order = 900,", "reply 2 of `before` is illegal"),
        ("notes =", "note =", "reply 2 of `before` has 'note'"),
        (
            "say = {",
            "speech = {",
            "`expect` names 'speech', but the fields of this seat's reply are order, say, notes",
        ),
        ("contains", "at_least = 1, contains", "say is not a number"),
        ("at_least = 4", 'is = "4"', "order is a number"),
        ("at_least = 4", "at_least = 40", "at_least is greater"),
        ("at_least = 4", "above = 4", "expect.order.above: unknown key"),
        ('contains = "Demand"', "", "give at least one of"),
        ('role = "retailer"', "", "give either role or slot"),
        ('role = "retailer"', "slot = 4", "slot must be from 0 to 3"),
        ("seed = 3", 'seed = 3\npartners = "nobody"', "unknown baseline"),
        (
            "weeks = 20 }\nbefore = [",
            "weeks = 4 }\nbefore = [{ order = 1 }, { order = 1 }, ",
            "leaves no decision",
        ),
        ("stays calm", "first", "an earlier case has the same name"),
    ],
)
def test_a_bad_case_is_refused_by_name_before_any_call(model, old, new, said):
    write(CALM.replace("stays calm", "first"), CALM.replace(old, new))
    error = run(status=2).stderr
    assert said in error
    assert "the case 'stays calm'" in error or old == "stays calm"
    assert model.requests == model.probes == []


def test_saved_cases_catch_the_blunder_pass_its_mend_and_keep_the_users_edits(service):
    def noting(request):
        return json.dumps(json.loads(coaching.player(request)) | {"notes": 'a "note"\nof two lines'})

    service.answer = noting
    terms = ["--set=weeks=8", "--set=demand=any", "--seeds=1", "--seed=1", "--role=Factory"]
    cogpit("compare", "bullwhip", "prompt:extra=40", "scripted:mirror", *terms)
    assert "5 new cases in cases.toml" in cogpit("explain", "--save-cases=cases.toml").stderr
    saved = tomllib.loads(Path("cases.toml").read_text())["case"]
    assert {reply["notes"] for case in saved for reply in case["before"]} == {'a "note"\nof two lines'}
    assert "5 of 5 cases failed" in run("prompt:extra=40", status=1).stdout
    assert "5 cases passed" in run("prompt:extra=0").stdout
    edited = (
        Path("cases.toml").read_text().replace("Factory in", "Mine in").replace("at_most", "at_least")
        + "# mine"
    )
    Path("cases.toml").write_text(edited)
    assert "0 new cases" in cogpit("explain", "--save-cases=cases.toml").stderr
    assert Path("cases.toml").read_text() == edited
    play_here("bullwhip", "prompt:extra=30", weeks=8)
    cogpit("explain", "match", "--save-cases=cases.toml")
    assert Path("cases.toml").read_text().startswith(edited)
    assert len(tomllib.loads(Path("cases.toml").read_text())["case"]) > 5


@pytest.mark.parametrize(
    ("game", "orders", "settings"),
    [
        ("firm", '{"run": 10, "payroll": 60}', {"shifts": 6}),
        ("collab-cooking", '{"station": "sink"}', {"ticks": 100, "clock": "lockstep", "kitchen": "any"}),
    ],
)
def test_cases_are_saved_in_the_other_games(model, game, orders, settings):
    play_here(game, f"prompt:{orders}", **settings)
    cogpit("explain", "match", "--save-cases=cases.toml")
    found = json.loads(run(f"prompt:{orders}", "--json", status=1).stdout)
    assert found["passed"] == 0
    assert found["failed"] >= 1
    write(CALM)
    assert "cases of another game" in cogpit("explain", "match", "--save-cases=cases.toml", status=2).stderr
