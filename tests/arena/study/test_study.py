import itertools
import json
import random
import re
import shutil
from pathlib import Path
from statistics import fmean, stdev
from xml.etree import ElementTree

import pytest

import cogpit as library
from support.fake_model import standing_orders
from support.running import ROOT, cogpit
from support.studies import has_all_of, study, table, write_study

TWO_ORDERS = """
[factors.orders]
low = { seats = { Retailer = "prompt:add 0" } }
high = { seats = { Retailer = "prompt:add 8" } }
"""
SHARING = """
[factors]
share = ["none", "demand"]
[factors.team]
textbook = { seats = { all = "scripted:textbook" } }
crowd = { seats = { all = "scripted:crowd" } }
"""


def added(request):
    return int(re.search(r"add (\d+)", standing_orders(request))[1])


@pytest.fixture
def adder(service):
    service.answer = lambda request: json.dumps({"order": 4 + added(request)})
    return service


def test_planted_effects_and_their_interaction_are_found(service):
    """The Factory never runs short, so each unit too many that the Factory orders in week 0 costs the same."""

    def answer(request):
        noise = random.Random(json.dumps(request)).randint(0, 1)
        extra = added(request) * (3 if "sonnet" in request["model"] else 1) + noise
        return json.dumps({"order": 4 + extra * ("Week 0" in json.dumps(request["messages"]))})

    service.answer = answer
    tables = """
    [seats]
    all = "scripted:textbook"
    [factors]
    model = ["claude-haiku-5-5", "claude-sonnet-5-6"]
    goal = ["own", "team"]
    [factors.orders]
    low = { seats = { Factory = "prompt:add 0" } }
    high = { seats = { Factory = "prompt:add 10" } }
    """
    write_study(tables, repeats=8, measure="chain_cost")
    found, rows = study(), table("turns")
    extra = {row["match"]: row["placed"] - 4 for row in rows if (row["role"], row["turn"]) == ("Factory", 0)}
    costs = {extra[row["match"]]: row["summary_chain_cost"] for row in table("scores")}
    per_unit = costs[1] - costs[0]
    assert per_unit > 0
    effects = {
        (each["factor"], each.get("other_factor")): each for each in found["effects"] + found["interactions"]
    }
    planted = {("model", None): 10, ("orders", None): 20, ("model", "orders"): 20}
    assert {key for key, each in effects.items() if each["finding"]} == set(planted)
    for key, each in effects.items():
        assert each["low"] <= planted.get(key, 0) * per_unit <= each["high"]
    assert found["unit"] == "run"


def test_the_figures_of_cells_follow_from_the_table_and_every_cell_meets_the_same_seeds():
    write_study(SHARING, seeds=3, repeats=2, measure="chain_cost", settings="weeks = 12")
    found, rows = study(), [row for row in table("scores") if row["role"] == "Retailer"]
    for cell in found["cells"]:
        own = [
            row for row in rows if all(row[f"level_{key}"] == cell["levels"][key] for key in cell["levels"])
        ]
        by_seed = [[row["summary_chain_cost"] for row in own if row["seed_index"] == n] for n in range(3)]
        assert cell["mean"] == pytest.approx(fmean(map(fmean, by_seed)))
        assert cell["sd"] == pytest.approx(fmean(stdev(each) ** 2 for each in by_seed) ** 0.5)
        assert cell["worst"] == max(map(max, by_seed))
        assert cell["matches"] == 6
    assert found["unit"] == "seed"
    assert (
        len(
            {
                (row["seed_index"], row["slot"], row["setting_step_week"], row["setting_step_level"])
                for row in rows
            }
        )
        == 3
    )
    assert len({(row["seed_index"], row["repeat"], row["alias"]) for row in rows}) == 6
    assert len({(row["seed_index"], row["alias"]) for row in rows}) > 3


def test_a_control_is_played_by_itself(adder):
    write_study('[seats]\nRetailer = "prompt:add 1"\n[factors]\ntalk = [true, true]', repeats=3)
    (effect,) = study()["effects"]
    assert effect["mean"] == 0
    assert effect["finding"] is False
    assert adder.calls == 2 * 3 * 4


def test_only_what_is_added_is_played_and_a_late_level_is_in_doubt(adder):
    write_study(TWO_ORDERS, repeats=2)
    assert json.loads(cogpit("study", "lab.toml", "--dry-run", "--json").stdout)["matches"] == 4
    first = study()
    assert study() == first
    assert adder.calls == 16
    write_study(TWO_ORDERS, repeats=3)
    assert study()["effects"][0]["doubt"] is None
    assert adder.calls == 24
    write_study(TWO_ORDERS + 'late = { seats = { Retailer = "prompt:add 20" } }', repeats=3)
    early, late = study()["effects"]
    assert early["doubt"] is None
    assert late["finding"] is False
    assert adder.calls == 36
    assert "different times" in late["doubt"]


def test_changed_orders_are_never_pooled(adder):
    write_study(TWO_ORDERS, repeats=2)
    before = study()["cells"]
    write_study(TWO_ORDERS.replace("add 8", "add 20"), repeats=2)
    assert "--replace" in cogpit("study", "lab.toml", "--out=lab", status=2).stderr
    after = study("--replace")["cells"]
    assert after[0] == before[0]
    assert adder.calls == 24
    assert after[1]["mean"] != before[1]["mean"]


def test_one_budget_stops_it_and_it_goes_on(adder):
    write_study(TWO_ORDERS, repeats=10)
    stopped = study("--max-spend=0.001", status=1)
    assert stopped["matches"] < 20
    assert len({cell["matches"] for cell in stopped["cells"]}) == 1
    assert study()["matches"] == 20
    assert adder.calls == 80


def test_a_stop_between_the_cells_of_one_run_is_no_drift(adder):
    def answer(request):
        adder.fault = lambda request: (401, 0) if adder.calls >= 10 else None
        return json.dumps({"order": 4 + added(request)})

    write_study(TWO_ORDERS, repeats=3)
    steady, adder.answer = adder.answer, answer
    cogpit("study", "lab.toml", "--out=lab", "--workers=1", status=2)
    adder.answer, adder.fault = steady, lambda request: None
    assert study()["effects"][0]["doubt"] is None


def test_a_bot_whose_model_has_no_key_is_refused_and_not_studied_without_it():
    write_study(f'[seats]\nall = "python:{ROOT}/deploy/model-player/bot.py:SecondOpinion"')
    assert "uses a model, but there is no API key for it" in cogpit("study", "lab.toml", status=2).stderr
    assert list(Path().rglob("results.json")) == []


def test_an_effect_of_fallbacks_is_no_finding(service):
    service.answer = lambda request: "no idea" if added(request) else '{"order": 40}'
    write_study(TWO_ORDERS, repeats=6)
    found = study()
    (effect,) = found["effects"]
    assert [cell["fallback_share"] for cell in found["cells"]] == [0, 1]
    assert effect["mean"] and not effect["finding"] and "fallbacks" in effect["doubt"]


def test_an_effect_across_a_changed_model_is_no_finding(adder, monkeypatch):
    """The change of any model but a router stops the run."""

    def answer(request):
        adder.name = "m" if adder.calls < 12 else "m2"
        return json.dumps({"order": 4 + added(request)})

    adder.answer = answer
    Path("models.toml").write_text('["claude-haiku-5-5"]\nrouter = true')
    monkeypatch.setenv("COGPIT_MODELS", "models.toml")
    write_study(TWO_ORDERS, repeats=3)
    (effect,) = study("--workers=1")["effects"]
    assert not effect["finding"] and "a changed model" in effect["doubt"]


def test_a_rules_file_replaces_the_rules_and_is_kept_for_a_reviewer(model):
    Path("terse.txt").write_text("\ufeffSell beer.\r\n")
    write_study("""[seats]\nretailer = { seat = 'prompt:{"order": 4}', rules = "terse.txt" }""")
    found = study()
    system = model.requests[0]["system"][0]["text"]
    assert system.startswith("Sell beer.\n\nYOUR REPLY") and "supply chain game" not in system
    kept = {path.read_text().strip() for path in Path("lab/method").iterdir()}
    assert {"Sell beer.", '{"order": 4}'} <= kept
    assert found["served"] == {"claude-haiku-5-5": ["m"]}


@pytest.mark.parametrize(
    ("tables", "keys", "said"),
    [
        ("[factors]\ncolour = [1, 2]", {}, "unknown factor"),
        ('[seats]\nShop = "prompt:x"', {}, "Retailer"),
        ('[factors]\nshare = ["none", "most"]', {}, "share"),
        (TWO_ORDERS, {"seeds": 1000, "repeats": 1000}, "may have at most 500 cells and 100000 matches"),
        (TWO_ORDERS, {"measure": "joy"}, "chain_cost"),
        (
            "[factors]\ntalk = [true, false]\n[factors.b]\nx = { settings = { talk = true } }",
            {},
            "make them one factor",
        ),
        ('[factors]\nmodel = ["claude-haiku-5-5", "claude-sonnet-5-6"]', {}, "no seat would use the model"),
    ],
)
def test_a_bad_file_is_refused_before_anything_is_paid_for(service, tables, keys, said):
    write_study(tables, **keys)
    assert said in cogpit("study", "lab.toml", "--out=lab", status=2).stderr
    assert service.calls == 0
    assert service.tests == 0
    assert not Path("lab").exists()


@pytest.mark.parametrize(("game", "settings"), [("firm", "shifts = 4"), ("collab-cooking", "ticks = 50")])
def test_any_game_has_a_study_and_a_row_for_each_seat_and_turn(game, settings):
    write_study('[factors]\ngoal = ["own", "team"]', game=game, seeds=2, settings=settings)
    result = library.run_study("lab.toml", out="lab", progress=False)
    last = result.turns().groupby(["match", "slot"])["score"].last()
    assert dict(last) == dict(result.scores().set_index(["match", "slot"])["score"])
    assert library.load("lab").to_dict() == result.to_dict()


def test_turns_hold_the_true_stock():
    cogpit("play", "bullwhip", "--in-process", "--out=match", "--seed=3", "--set=weeks=12")
    rows = [row for row in table("turns", "match") if row["role"] == "Retailer"]
    assert [row["incoming"] for row in rows] == [row["demand"] for row in rows]
    for before, row in itertools.pairwise(rows):
        assert row["inventory"] == before["inventory"] + row["arrived"] - row["shipped"]


def test_a_match_among_the_same_baselines_is_played_once_and_keeps_its_rows():
    """One player's four matches are all among `base-stock`. The other's differ."""
    players = ["same=scripted:base-stock", "scripted:textbook", "--partners=scripted:base-stock"]
    done = cogpit("compare", "bullwhip", *players, "--seeds=1", "--out=duel", env={"COGPIT_LOG": "text"})
    assert done.stderr.count("match_started") == 1 + 4
    rows = [row for row in table("scores", "duel") if row["player"] == "same"]
    assert sorted((row["slot"], row["rated"]) for row in rows) == [(slot, True) for slot in range(4)]
    assert "verified: all 8 matches" in cogpit("verify", "duel").stdout


def test_the_first_format_opens_and_a_changed_replay_does_not_verify():
    shutil.copytree(ROOT / "tests/data/format-4/study", "tampered")
    assert has_all_of(library.load("tampered").to_dict(), json.loads(Path("tampered/study.json").read_text()))
    assert "verified: all 4 matches" in cogpit("verify", "tampered").stdout
    replay = next(Path("tampered").rglob("replay.jsonl"))
    replay.write_text(re.sub(r'"order": ?\d+', '"order":77', replay.read_text(), count=1))
    assert replay.parent.name in cogpit("verify", "tampered", status=1).stdout


@pytest.mark.browser
def test_the_published_page_keeps_names_as_text_saves_its_charts_and_opens_a_run(page):
    name = "<img src=x onerror=alert(1)>"
    write_study(SHARING.replace("crowd =", f'"{name}" ='), seeds=2, measure="chain_cost")
    study()
    cogpit("publish", "lab", "--out=site")
    page.goto(Path("site/index.html").resolve().as_uri())
    assert name in page.inner_text("table") and not page.locator("img").count()
    with page.expect_download() as saved:
        page.locator("a[download='cell-1.svg']").click()
    assert "Sterman's people" in "".join(ElementTree.parse(saved.value.path()).getroot().itertext())
    page.locator("summary").first.click()
    page.locator(".runs a").first.click()
    page.get_by_text("Retailer").first.wait_for()
    assert "/replays/" in page.url
