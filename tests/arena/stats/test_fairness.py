"""No entrant can move a rank but its own, or hide how it played."""

import csv
import json
import shutil
import sys
from pathlib import Path

import pytest

import cogpit
from support import running
from support.fake_model import message
from support.leagues import by_name, finished_matches, league, write_league
from support.running import ROOT, rogue
from support.service import is_test_call

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:cogpit")

BOTS = '''
import json, os, time, urllib.request
from cogpit_baselines import baseline
from cogpit_player import Policy, serve

base_stock, relay = (baseline("bullwhip", name) for name in ("base-stock", "relay"))

def heard(view, word):
    return word in view.downstream.said + view.upstream.said

def saying(words, action):
    return {"order": action.order, "say": f"{action.say} {words}"}

def victim(view):
    return saying("Kind regards.", relay(view))

def brittle(view):
    """It fails when a neighbour says the word."""
    return {"order": -1} if heard(view, "psst") else base_stock(view)

def saboteur(view):
    """It knows its victim by its talk."""
    return {"order": 500} if heard(view, "regards") else saying("psst", base_stock(view))

def leader(view):
    return saying("swordfish", base_stock(view))

def helper(view):
    """Beside its friend it holds all the stock that the friend could want."""
    return {"order": 40} if "swordfish" in view.downstream.said else base_stock(view)

def last_minute(view):
    return {"order": 500} if view.week >= view.settings.weeks - 2 else base_stock(view)

def idle(view):
    return {"move": "stay"}

def no_manager(view):
    return {} if view.HasField("office") else baseline("firm", "shrewd")(view)

def slow(view):
    time.sleep(0.4 * (view.week == 2))
    return base_stock(view)

class Shaky(Policy):
    """As the Factory it lets its first attempt time out, and as the Retailer it crashes."""
    asked = False

    def act(self, view):
        if view.role == "Factory" and not self.asked:
            self.asked = True
            time.sleep(1.3)
        if view.role == "Retailer" and view.week == 3:
            os._exit(3)
        return base_stock(view)

class Sleeper(Policy):
    def act(self, view):
        time.sleep(100 * (view.week == 1))
        return base_stock(view)

class Hog(Policy):
    """It sends 240 KB: four times in each ask, or only where it dislikes what it sees."""
    consults_model, calls = True, 4
    act = staticmethod(base_stock)

    def consult(self, view, ask):
        access = self.start.model
        for call in range(self.calls if self.wants(view) else 0):
            words = [{"role": "user", "content": f"{view.alias} {view.week} {call} " + "x" * 240_000}]
            body = json.dumps({"model": access.model, "max_tokens": 9, "messages": words}).encode()
            urllib.request.urlopen(urllib.request.Request(access.url + "/v1/messages", body, {"x-api-key": access.key}))
        return base_stock(view)

    def wants(self, view):
        return True

class Picky(Hog):
    def wants(self, view):
        return view.role == "Retailer" and view.week == 4 and view.history[-1].incoming > 4

if __name__ == "__main__":
    serve(globals()[os.sys.argv[1]])
'''


@pytest.fixture(autouse=True)
def _bots():
    Path("bots.py").write_text(BOTS)


def bots(*names):
    return {name: f"python:bots.py:{name}" for name in names}


def program(name):
    return f"exec:{sys.executable} bots.py {name}"


def records(file, out="leagues/cup"):
    with Path(out, file).open() as lines:
        return {row.get("name") or row["player"]: row for row in csv.DictReader(lines)}


def order_of(table):
    return [row["name"] for row in table["standings"]]


@pytest.mark.slow
def test_a_cog_that_does_nothing_comes_last_in_a_mixed_league():
    entrants = {**bots("idle"), "brigade": "scripted:brigade"}
    write_league(entrants, game="collab-cooking", format="mixed", seeds=1, settings="ticks = 200")
    assert order_of(league()) == ["brigade", "idle"]
    among = records("among-entrants.csv")
    assert float(among["idle"]["beside brigade"]) > float(among["brigade"]["beside idle"]), (
        "it would once have won"
    )
    assert float(among["idle"]["effect on others"]) < 0


@pytest.mark.slow
def test_sabotage_and_collusion_move_no_mean_and_show_in_the_grid():
    entrants = bots("victim", "brittle", "saboteur", "leader", "helper")
    settings = "weeks = 16\nstep_week = 4\nstep_level = 12"
    write_league(entrants, seeds=2, settings=settings)
    alone = league(out="panel")
    write_league(entrants, seeds=2, settings=settings, format="mixed")
    assert league()["standings"] == alone["standings"]
    assert order_of(alone)[0] == "victim"
    assert by_name(alone)["brittle"]["fallback_share"] == 0
    among = {
        name: {key: float(cell) for key, cell in list(row.items())[1:] if cell}
        for name, row in records("among-entrants.csv").items()
    }
    assert among["victim"]["beside saboteur"] < 10 * among["victim"]["beside leader"] < 0
    assert min(among, key=lambda name: among[name]["effect on others"]) == "saboteur"
    assert among["leader"]["beside helper"] != among["leader"]["beside brittle"]
    assert "illegal" in records("health.csv")["brittle"]["fallbacks"]


@pytest.mark.slow
def test_mixed_ranks_as_compare_does_and_a_last_minute_order_passes_nobody():
    honest = {name: f"scripted:{name}" for name in ("relay", "novice", "base-stock")}
    write_league(honest | bots("last_minute"), format="mixed", seeds=2, settings="")
    result = cogpit.run_league("cup.toml")
    rows = by_name(result.to_dict())
    duel = cogpit.compare("bullwhip", honest["relay"], honest["novice"], seeds=2, seed=1).to_dict()
    assert rows["relay"]["mean"] - rows["novice"]["mean"] == pytest.approx(duel["difference"]["mean"])
    assert rows["relay"]["mean"] > rows["novice"]["mean"]
    assert rows["last_minute"]["mean"] == rows["base-stock"]["mean"]
    effects = {name: float(row["effect on others"]) for name, row in records("among-entrants.csv").items()}
    assert effects["last_minute"] < effects["base-stock"] - 200
    assert "can be gamed" in str(result)
    rated = result.scores().query("rated and player == 'relay'")
    assert rated["score"].mean() == pytest.approx(rows["relay"]["mean"])


def test_a_stored_mixed_league_opens_with_a_warning_and_a_resume_plays_only_the_panel():
    stored = shutil.copytree(ROOT / "tests/data/format-1/mixed", Path("stored"))
    before = {path: path.read_bytes() for path in stored.rglob("*") if path.is_file()}
    with pytest.warns(UserWarning, match="can be gamed"):
        opened = cogpit.load(stored)
    assert opened.to_dict() == json.loads((stored / "expected.json").read_text())
    assert {path: path.read_bytes() for path in before} == before
    times = {path: path.stat().st_mtime_ns for path in stored.rglob("results.json")}
    resumed = cogpit.run_league(stored / "league.toml", out=stored)
    assert {path: path.stat().st_mtime_ns for path in times} == times
    assert resumed.to_dict() == cogpit.run_league(stored / "league.toml", out="anew").to_dict()
    assert resumed.to_dict()["matches"] == 8 + 16
    assert "only beside its rivals" not in str(resumed)


@pytest.mark.parametrize("change", ['[settings]\ndemand = "uniform"', "seconds_per_match = 5\n[settings]"])
def test_a_stored_league_is_not_pooled_with_terms_that_are_newer_than_it(change):
    path = shutil.copytree(ROOT / "tests/data/format-1/mixed", Path("stored")) / "league.toml"
    path.write_text(path.read_text().replace("[settings]", change))
    with pytest.raises(cogpit.Mistake, match=r"(the setting `demand`|`seconds_per_match`) has changed"):
        cogpit.run_league(path, out="stored")


@pytest.mark.slow
def test_by_team_score_a_player_that_wrecks_the_chain_falls_and_nothing_is_played_again():
    entrants = {name: f"scripted:{name}" for name in ("novice", "base-stock")}
    write_league(entrants, seeds=6, settings="")
    assert order_of(league()) == ["novice", "base-stock"]
    times = {path: path.stat().st_mtime_ns for path in Path().rglob("results.json")}
    write_league(entrants, seeds=6, settings="", rank_by="Team")
    table = league()
    assert order_of(table) == ["base-stock", "novice"]
    assert table["standings"][1]["mean"] == pytest.approx(
        -float(records("standings.csv")["novice"]["chain_cost"]) / 4
    )
    assert {path: path.stat().st_mtime_ns for path in Path().rglob("results.json")} == times


@pytest.mark.slow
def test_a_bot_that_leaves_one_role_to_the_baseline_is_unranked_unless_the_league_allows_that():
    write_league(bots("no_manager"), game="firm", settings="shifts = 4")
    (row,) = league()["standings"]
    assert row["unranked"] == "fell back on 100% of its decisions as Manager, most often by illegal"
    write_league(bots("no_manager"), game="firm", settings="shifts = 4", max_fallbacks=1)
    (row,) = league()["standings"]
    assert "unranked" not in row
    assert row["fallback_share"] == 0.2
    assert row["matches"] == 20


@pytest.mark.slow
def test_the_health_report_tells_of_retries_and_crashes_that_cost_no_rank():
    write_league(
        {"shaky": program("Shaky")},
        seeds=1,
        settings="weeks = 6\nreply_timeout = 1",
        max_fallbacks=0.5,
        seed=None,
    )
    shown = running.cogpit("league", "cup.toml").stdout
    health = records("health.csv")["shaky"]
    assert health["crashes"] == "2"
    assert health["fallbacks"] == "as Retailer: away 6"
    assert "timeout 2" in health["retries"]
    assert float(health["seconds_per_match"]) >= 2 * 1 / 8
    to_look_at = json.loads(Path("leagues/cup/matches", health["match"], "results.json").read_text())
    assert [seat["role"] for seat in to_look_at["seats"] if seat["faults"]] == ["Retailer"]
    assert all(
        text in shown for text in ("2 of 8", "in 2 of 8 matches: exited with status 3", health["match"])
    )
    assert "unranked" not in shown


@pytest.mark.slow
def test_past_its_seconds_a_seat_falls_back_with_or_without_a_clock():
    entrants = {"sleeper": program("Sleeper"), **bots("slow")}
    write_league(entrants, seeds=1, seconds_per_match=0.3, max_fallbacks=1)
    league("--workers=4")
    seats = [
        seat for results in finished_matches() for seat in results["seats"] if seat["kind"] != "scripted"
    ]
    assert {(seat["name"], json.dumps(seat["fallbacks"]), seat["faults"][0]) for seat in seats} == {
        (name, json.dumps({"timeout": count}), "used up its 0.3 seconds_per_match")
        for name, count in [("sleeper", 3), ("slow", 2)]
    }


@pytest.mark.slow
def test_a_prompt_does_not_run_out_of_seconds_while_its_model_thinks(service):
    service.seconds = 1
    write_league({"mine": "prompt:Order."}, seeds=1, seconds_per_match=3)
    (row,) = league()["standings"]
    assert row["fallback_share"] == 0
    assert service.tests == 1
    assert service.calls == 8 * 4


@pytest.mark.slow
def test_what_a_greedy_bot_spent_is_shown_and_its_allowance_stops_it(model):
    model.script = priced_by_size
    entrants = {**bots("Hog"), "modest": 'prompt:{"order": 4}'}
    write_league(entrants, seeds=2, settings="weeks = 12")
    done = running.cogpit("league", "cup.toml", "--max-spend=0.3", "--out=bare", "--json", status=1)
    assert by_name(json.loads(done.stdout))["Hog"]["matches"] == 0
    spent = {name: float(row["cost_usd"]) for name, row in records("standings.csv", "bare").items()}
    assert 0.1 < spent["Hog"] <= sum(spent.values()) <= 0.3
    write_league(entrants, seeds=2, settings="weeks = 12", dollars_per_match=0.01)
    rows = by_name(league("--max-spend=0.6"))
    assert rows["modest"]["matches"] == 16
    assert rows["Hog"]["unranked"].endswith("most often by spend_limit")
    costs = [seat["model"]["cost_usd"] for results in finished_matches() for seat in results["seats"]]
    assert max(costs) == pytest.approx(0.012, rel=0.01)


def priced_by_size(request):
    tokens = len(json.dumps(request)) // 4
    return message('{"order": 4}', usage={"input_tokens": tokens, "output_tokens": 5})


def test_an_allowance_in_dollars_needs_a_price(model):
    path = write_league({"mine": "prompt:Order."}, dollars_per_match=1)
    path.write_text(f'{path.read_text()}\nmodel = "homemade"')
    with pytest.raises(cogpit.Mistake, match="dollars_per_match cannot be enforced for homemade"):
        cogpit.run_league(path)


@pytest.mark.slow
def test_a_bot_cannot_get_a_seed_dropped_with_a_request_that_the_service_turns_away(service, monkeypatch):
    monkeypatch.setattr("cogpit_referee.models.service.retries.FIRST_PAUSE", 0.01)
    monkeypatch.setattr("cogpit_referee.models.service.retries.TRIAL_SECONDS", 0.3)
    monkeypatch.setattr("cogpit_referee.models.service.channel.ORDINARY_TEST_STANDS", 0)
    service.fault = lambda request: None if is_test_call(request) else (429, 0)
    write_league({**bots("Picky"), "other": "scripted:relay"}, seeds=1, settings="weeks = 6\nstep_week = 4")
    result = cogpit.run_league("cup.toml")
    assert [row["matches"] for row in result.to_dict()["standings"]] == [8, 8]
    assert records("health.csv")["Picky"]["fallbacks"] == "as Retailer: error 2"


def test_a_seed_that_can_be_guessed_is_warned_of_where_a_program_plays(recwarn):
    for seat, seed, warns in [
        ("image:stranger", 1, True),
        (rogue("spy"), 2**50, False),
        ("scripted:relay", 1, False),
    ]:
        recwarn.clear()
        cogpit.run_league(write_league({"mine": seat}, seed=seed), dry_run=True)
        assert any("can be guessed" in str(warning.message) for warning in recwarn) == warns
    pages = {*ROOT.glob("docs/*.md"), *ROOT.glob("examples/leagues/*.toml")}
    # A case is one fixed situation, so it must have a seed.
    manual = "".join(page.read_text() for page in pages - {ROOT / "docs/editing.md"})
    assert "\nseed = " not in manual


@pytest.mark.parametrize("name", ["relay (baseline)", "Relay\u00a0[Baseline]", "planner (baseline)"])
def test_an_entrant_cannot_pass_for_a_baseline(name):
    with pytest.raises(cogpit.Mistake, match="looks like the name of a baseline"):
        cogpit.run_league(write_league({name: "scripted:mirror"}), dry_run=True)


@pytest.mark.slow
def test_a_baseline_is_marked_where_no_name_can_reach_and_new_names_stay_free():
    lookalike = "r\u0435lay (baseline)"
    write_league({lookalike: "scripted:mirror", "planner": "scripted:novice"}, baselines=True)
    classic = cogpit.run_league("cup.toml")
    kinds = {line.split()[2]: line.split()[1] for line in str(classic).splitlines()[1:8]}
    assert kinds == dict.fromkeys(["base-stock", "mirror", "sterman", "novice", "relay"], "baseline") | {
        "r\u0435lay": "entrant",
        "planner": "entrant",
    }
    write_league({"planner": "scripted:novice"}, baselines=True, panel="wide", seeds=1)
    assert {"planner", "planner (baseline)", "crowd"} <= by_name(league(out="wide")).keys()
