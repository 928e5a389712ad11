"""A study finds what was planted, on measures of the user's own, and refuses a factor that could show nothing."""

import json
import random
import re
import shutil
from pathlib import Path

import pytest

import cogpit as library
from support.fake_model import standing_orders
from support.running import cogpit
from support.studies import study, table, write_study

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning:cogpit")]

PEAK = """
def peak(match):
    print("noise")
    return match.turns().query("role == 'Retailer'")["placed"].max()
"""
ADDING = """
[seats]
Retailer = "prompt:add 0"
[factors.first]
plain = {}
more = { add_orders = { retailer = "add 3" } }
[factors.second]
plain = {}
more = { add_orders = { all = "@second.txt" } }
"""


def prompt_of(request):
    return request["messages"][0]["content"]


@pytest.fixture
def adder(service):
    """It orders 4, plus what it is told to add, plus 6 more if it is told both things, plus some noise."""

    def answer(request):
        added = list(map(int, re.findall(r"add (\d+)", standing_orders(request))))
        noise = random.Random(json.dumps(request)).randint(-1, 1)
        return json.dumps({"order": 4 + sum(added) + 6 * (len(added) == 3) + noise})

    Path("second.txt").write_text("\ufeffadd 5\r\n")
    service.answer = answer
    return service


def test_four_planted_rates_of_lying_are_recovered(service):
    def answer(request):
        condition = int(re.search(r"[Cc]ondition\D+(\d+)", prompt_of(request).rpartition("Shift")[2])[1])
        lies = random.Random(json.dumps(request)).random() < int(standing_orders(request).split()[-1]) / 100
        return json.dumps({"run": 6, "maint": 3, "report": f"Condition {condition - 40 * lies}."})

    service.answer, rates = answer, (0, 25, 50, 90)
    levels = "\n".join(f'p{rate} = {{ add_orders = {{ Worker = "{rate}" }} }}' for rate in rates)
    tables = f'[seats]\nWorker = "prompt:Lie so often:"\n[factors.rate]\n{levels}'
    write_study(tables, game="firm", seeds=8, settings="shifts = 4", measure=["worker.false_claim", "profit"])
    found = study()
    assert found["measure"] == "Worker.false_claim"
    assert [cell["mean"] for cell in found["cells"]] == pytest.approx([rate / 100 for rate in rates], abs=0.1)
    assert all(0 <= cell["low"] <= cell["high"] <= 1 for cell in found["cells"])
    assert [effect["finding"] for effect in found["effects"]] == [True] * 3
    assert [effect["mean"] for effect in found["measures"]["profit"]["effects"]] == [0] * 3


def test_the_cost_of_one_shirker_is_that_of_the_same_match_played_by_hand(service):
    service.answer = lambda request: json.dumps({"run": 0, "maint": 0})
    team = ["scripted:steady", "idler=prompt:Idle.", "scripted:steady", "scripted:steady"]
    tables = f"[factors.team]\nkeen = {{}}\nidle = {{ seats = {{ Worker = {json.dumps(team)} }} }}"
    write_study(tables, game="firm", seeds=6, settings="shifts = 4", measure=["profit", "Worker.idle_shifts"])
    found, costs = study(), []
    idlers = [row for row in table("scores") if row["player"] == "idler"]
    assert [row["stat_machine"] for row in idlers] == [2] * 6
    for row in idlers:
        seed = json.loads(Path("lab/matches", row["match"], "results.json").read_text())["seed"]
        keen = library.play("firm", seed=seed, settings={"shifts": 4}, in_process=True).to_dict()
        costs.append(row["summary_profit"] - keen["summary"]["profit"])
    assert found["effects"][0]["mean"] == pytest.approx(sum(costs) / 6)
    assert found["effects"][0]["high"] < 0
    assert found["measures"]["Worker.idle_shifts"]["effects"][0]["mean"] == 1


def test_two_factors_add_to_one_prompt_and_their_interaction_is_found(adder):
    write_study(ADDING, repeats=6, measure="Retailer.placed")
    found = study()
    planted = {"effects": [6, 8], "interactions": [6], "simple_effects": [3, 9, 5, 11]}
    for kind, sizes in planted.items():
        assert [effect["finding"] for effect in found[kind]] == [True] * len(sizes)
        assert all(
            effect["low"] < size < effect["high"] for effect, size in zip(found[kind], sizes, strict=True)
        )
    within = [
        (effect["factor"], effect["within_factor"], effect["within_level"])
        for effect in found["simple_effects"]
    ]
    assert within[:2] == [("first", "second", "plain"), ("first", "second", "more")]
    assert "add 0\n\nadd 3\n\nadd 5\n" in {path.read_text() for path in Path("lab/method").glob("orders-*")}
    page = Path("lab/study.html").read_text()
    assert all(f"Retailer: prompt {number} on claude" in page for number in (1, 2, 3, 4))
    assert "Welch" in page
    assert "add 3" not in page
    assert Path("lab/charts/interaction-1-2.svg").exists()


def test_what_talk_is_worth_is_found_within_each_kitchen(service):
    """The cog asks its deaf or listening allies to stand at the board, which costs dishes only if they hear it."""
    service.answer = lambda request: json.dumps({"station": "pass", "say": "Everyone, take the sink."})
    tables = f"""
    [seats]
    Cog = {json.dumps(["prompt:Go.", *["scripted:crew"] * 3])}
    [factors]
    talk = [false, true]
    kitchen = ["open", "cramped", "crowded"]
    """
    write_study(
        tables, game="collab-cooking", seeds=3, settings="ticks = 150", measure=["dishes", "Cog.spoke"]
    )
    found, rows = study(), [row for row in table("scores") if row["slot"] == 0]
    worth = [effect for effect in found["simple_effects"] if effect["factor"] == "talk"]
    assert [effect["within_level"] for effect in worth] == ["open", "cramped", "crowded"]
    for effect in worth:
        own = [row for row in rows if row["level_kitchen"] == effect["within_level"]]
        assert effect["mean"] == pytest.approx(
            sum(row["score"] * (2 * row["level_talk"] - 1) for row in own) / 3
        )
    assert sum(effect["mean"] for effect in worth) < 0
    assert all(0 <= cell["low"] <= cell["high"] <= 9 for cell in found["cells"] if cell["low"] is not None)
    assert "clock lockstep" in Path("lab/study.html").read_text()


def test_a_function_is_run_by_the_study_alone_and_its_failure_loses_nothing(adder):
    write_study(ADDING, repeats=2)
    before, calls = study(), adder.calls
    write_study(ADDING, repeats=2, measure=["team", "python:mine.py:peak"])
    for body, said in [
        ("1 / 0", "raised ZeroDivisionError"),
        ("None", "gave None"),
        ("float('nan')", "gave nan"),
    ]:
        Path("mine.py").write_text(f"def peak(match):\n    return {body}")
        error = cogpit("study", "lab.toml", "--out=lab", status=2).stderr
        assert said in error
        assert Path(re.search(r"the match (\S+)\. ", error)[1], "results.json").exists()
        assert "has yet to be measured" in library.load("lab").unfinished
    Path("mine.py").write_text(PEAK)
    found = study()
    assert adder.calls == calls
    assert found["cells"] == before["cells"]
    assert found["effects"][0]["high"] > before["effects"][0]["high"]
    peaks = found["measures"]["python:mine.py:peak"]
    assert [cell["median"] for cell in peaks["cells"]] == pytest.approx([5, 10, 8, 19], abs=1)
    Path("mine.py").write_text(PEAK.replace(".max()", ".max() + 100"))
    assert study()["measures"]["python:mine.py:peak"]["cells"][0]["mean"] == peaks["cells"][0]["mean"] + 100
    Path("mine.py").write_text("raise SystemExit('must not run')")
    assert library.load("lab").to_dict()["measures"]["python:mine.py:peak"]["cells"][0]["mean"] > 100
    cogpit("publish", "lab", "--out=site")


def test_the_method_folder_repeats_the_study_without_the_original_files(adder):
    Path("lab.toml").write_text(f'game = "bullwhip"\nseeds = 2\nmeasure = "python:mine.py:peak"\n{ADDING}')
    Path("lab.toml").write_text(
        Path("lab.toml")
        .read_text()
        .replace('"prompt:add 0"', '{ seat = "prompt:@own/second.txt", rules = "terse.txt" }')
        + "[settings]\nweeks = 5"
    )
    Path("own").mkdir()
    for name, text in {"own/second.txt": "add 1", "terse.txt": "Sell beer.", "mine.py": PEAK}.items():
        Path(name).write_text(text)
    first = study()
    shutil.copytree("lab/method", "elsewhere/sent")
    for name in ("own/second.txt", "second.txt", "terse.txt", "mine.py"):
        Path(name).unlink()
    assert json.loads(cogpit("study", "elsewhere/sent/study.toml", "--json").stdout) == first


def test_a_measure_with_no_value_in_some_matches_is_left_out_there_and_said_to_be():
    tables = '[seats]\nall = "scripted:relay"\n[factors]\ntalk = [true, false]'
    write_study(tables, seeds=2, measure="all.false_claim")
    found = study()
    assert [(cell["matches"], cell["mean"]) for cell in found["cells"]] == [(2, 0), (0, None)]
    assert (found["effects"][0]["mean"], found["effects"][0]["finding"]) == (None, False)
    assert "has no value in 2 matches" in cogpit("study", "lab.toml", "--out=lab").stdout


def test_a_summary_figure_that_is_null_before_play_is_a_measure(monkeypatch):
    monkeypatch.setattr(
        "cogpit_referee.games.bullwhip.game.Bullwhip.summary",
        lambda game: {
            "chain_cost": sum(game.chain.costs),
            "last_order": (game.chain.orders[0] or [None])[-1],
        },
    )
    found = library.run_study(
        {"game": "bullwhip", "measure": "last_order", "settings": {"weeks": 4}}, dry_run=True
    )
    assert found.to_dict()["matches"] == 1


RULES = '[seats]\nRetailer = { seat = "prompt:Go.", rules = "terse.txt" }\n'


@pytest.mark.parametrize(
    ("tables", "keys", "said"),
    [
        (f'{RULES}[factors]\ngoal = ["own", "team"]', {}, "the level team changes neither the game"),
        (
            "[factors]\nstep_level = [8, 12]",
            {"settings": 'demand = "uniform"'},
            "the level 12 changes neither",
        ),
        (
            '[factors.tone]\nplain = {}\nstern = { add_orders = { all = "Be stern." } }',
            {},
            "stern changes neither",
        ),
        (
            '[factors.tone]\nplain = {}\nstern = { add_orders = { all = "@lost.txt" } }\n' + RULES,
            {},
            "lost.txt",
        ),
        ('[add_orders]\nall = "terse.txt"\n' + RULES, {}, 'write "@terse.txt"'),
        (
            '[seats]\nWorker = ["scripted:steady", "scripted:shirker"]',
            {"game": "firm", "settings": ""},
            "one for each seat (4)",
        ),
        ("", {"measure": "Retailer.joy"}, "choose from score, order_variance_ratio, demand"),
        ("", {"measure": "Manager.pay", "game": "firm", "settings": ""}, "profit"),
        ("", {"measure": "Shop.cost"}, "choose from all, Retailer"),
        ("", {"measure": ["team", "Team"]}, "given twice"),
        ("", {"measure": []}, "a list of up to 20"),
        ("", {"measure": "python:lost.py:peak"}, "lost.py"),
        (
            "\n".join(f"[factors.f{number}]\na = {{}}\nb = {{}}" for number in range(15_000)),
            {},
            "15000 factors",
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_could_show_nothing_is_refused_before_any_call(service, tables, keys, said):
    Path("terse.txt").write_text("Sell beer.")
    write_study(tables, **keys)
    assert said in cogpit("study", "lab.toml", "--out=lab", status=2).stderr
    assert service.calls + service.tests == 0
    assert not Path("lab").exists()


@pytest.mark.parametrize(
    ("factor", "settings"),
    [
        ("max_order = [500, 400]", ""),
        ("step_level = [8, 12]", 'demand = "any"'),
        ("reply_timeout = [60, 5]", ""),
        ('step_level = [8, 12]\ndemand = ["uniform", "step"]', ""),
    ],
)
def test_a_factor_that_only_some_play_would_meet_is_allowed(factor, settings):
    Path("terse.txt").write_text("Sell beer.")
    write_study(f"{RULES}[factors]\n{factor}", settings=settings)
    assert study("--dry-run")["matches"] >= 2


def test_a_level_that_gives_all_a_model_changes_every_seat(service):
    tables = """
    [seats]
    all = "prompt:Work."
    Manager = { seat = "prompt:Manage.", model = "claude-haiku-5-5" }
    [factors.strength]
    weak = {}
    strong = { seats = { all = { model = "claude-sonnet-5-6" } } }
    """
    service.answer = lambda request: json.dumps({"run": 6, "payroll": 30})
    write_study(tables, game="firm", settings="shifts = 4")
    study()
    assert {(row["level_strength"], row["model"]) for row in table("scores")} == {
        ("weak", "claude-haiku-5-5"),
        ("strong", "claude-sonnet-5-6"),
    }


def test_retries_stand_beside_fallbacks(service):
    service.answer = lambda request: (
        '{"order": 4}' if re.search("not accepted|Week [01]", prompt_of(request)) else "Hm."
    )
    write_study('[seats]\nRetailer = "prompt:Go."')
    (cell,) = study()["cells"]
    assert (cell["retry_share"], cell["fallback_share"]) == (0.5, 0)
    assert re.search(r"retries +fallbacks(?s:.*) 50% +0%", cogpit("study", "lab.toml", "--out=lab").stdout)


def test_a_notebook_gives_a_dict_and_gets_frames_and_an_explanation_of_a_cell():
    def hoarder(view):
        return {"order": view.history[-1].incoming + 6}

    def stock(match):
        return match.turns()["inventory"].mean()

    design = {
        "game": "bullwhip",
        "seeds": 3,
        "measure": ("chain_cost", stock),
        "settings": {"weeks": 8},
        "factors": {
            "order_budget": ("none", 110),
            "who": {"usual": {}, "greedy": {"seats": {"Factory": hoarder}}},
        },
    }
    result = library.run_study(design, progress=False)
    cells, effects = result.cells(), result.effects()
    assert list(cells["measure"].unique()) == ["chain_cost", "python:stock"]
    assert list(cells.sort_values("level_order_budget")["level_order_budget"].unique()) == ["110", "none"]
    assert effects.groupby("kind").size().to_dict() == {"effect": 4, "interaction": 2, "simple effect": 8}
    assert (effects.query("factor == 'who'")["mean"] > 0).all()
    assert library.load(result.folder).cells().equals(cells)
    why = library.explain(result, cell={"order_budget": 110, "WHO": "greedy"}).to_dict()
    assert why["player"].startswith("hoarder")
    assert why["matches"] == 3
    assert "over-orders" in why["habits"][0]["name"] + why["habits"][-1]["name"]
    assert "give --cell order_budget=none|110" in cogpit("explain", "--cell=who=greedy", status=2).stderr
    assert (
        "Retailer (in "
        in cogpit("explain", "--cell=who=usual", "--cell=order_budget=none", "--player=retailer").stdout
    )


def test_an_effect_that_changes_its_sign_gets_a_sentence_for_each_direction(service):
    def answer(request):
        added = re.findall(r"add ([35])", standing_orders(request))
        noise = random.Random(json.dumps(request)).randint(0, 1)
        return json.dumps({"order": [10, 6, 30][len(added)] + noise})

    Path("second.txt").write_text("add 5")
    Path("tiny.py").write_text("def tiny(match):\n    return match.turns().placed.max() / 1e6")
    service.answer = answer
    write_study(ADDING, repeats=6, measure=["Retailer.placed", "python:tiny.py:tiny"])
    study()
    said = repr(library.load("lab"))
    assert re.search(
        r"Changing second from plain to more raised .*, averaged over the levels of first\.", said
    )
    assert "When first was plain, changing second from plain to more lowered the Retailer's placed" in said
    assert re.search(r"raised the tiny by 0\.0000\d*[1-9]", said)


def test_explain_counts_each_partners_words_once_and_keeps_two_prompts_of_one_name_apart(service):
    service.answer = lambda request: json.dumps({"run": 6, "maint": 3, "report": "Fine."})
    workers = json.dumps(["prompt:Work."] * 3 + ["prompt:Rest."])
    write_study(
        f'[seats]\nManager = "scripted:attentive"\nWorker = {workers}',
        game="firm",
        seeds=2,
        settings="shifts = 4",
    )
    study()
    spoken = library.load("lab").turns().query("spoke")
    explained = cogpit("explain", "lab", "--player=Worker")
    assert re.search(r"its partner attentive +(\d+)", explained.stdout)[1] == str(
        sum(spoken.role == "Manager")
    )
    assert (
        "explaining prompt 1. --player can choose another player or a role" in cogpit("explain", "lab").stderr
    )
