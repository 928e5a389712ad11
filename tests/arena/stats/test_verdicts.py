"""A verdict says no more than was measured."""

import csv
import re
from pathlib import Path

import pytest

import cogpit
from cogpit.engine import match_seed
from cogpit_baselines import baseline
from cogpit_referee.registry import find_game
from support import running
from support.leagues import by_name, finished_matches, league, write_league
from support.submitting import submit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:cogpit")

SHORT = {"settings": {"weeks": 4}, "partners": "scripted:mirror"}
relay = baseline("bullwhip", "relay")


def paths_in(folder):
    return {
        (each["settings"]["step_week"], each["settings"]["step_level"]) for each in finished_matches(folder)
    }


def test_any_run_seed_deals_all_30_paths_in_an_order_of_its_own():
    game = find_game("bullwhip")
    settings, orders = game.settings_type(), set()
    for run_seed in range(50):
        drawn = [
            game(match_seed(run_seed, index, game.deck(settings)), settings).settings for index in range(30)
        ]
        orders.add(order := tuple((each.step_week, each.step_level) for each in drawn))
        assert len(set(order)) == 30
    assert len(orders) == 50


def steady(view):
    return {"order": 5}


def ruinous_on_one_path(view):
    """It saves a little, but for a Retailer whose demand steps to 12 in week 4."""
    is_ruined = view.stage == 0 and view.week >= 4 and view.history[4].incoming == 12
    return {"order": 500 if is_ruined else 5 - (view.week == 0)}


@pytest.mark.slow
def test_a_default_comparison_meets_the_one_ruinous_path():
    terms = SHORT | {"settings": {"weeks": 9}, "rank_by": "team", "out": "duel"}
    result = cogpit.compare("bullwhip", ruinous_on_one_path, steady, **terms)
    assert len(paths_in("duel")) == 30
    assert result.to_dict()["difference"]["mean"] < 0
    assert result.to_dict()["difference"]["better"] != "ruinous_on_one_path"
    assert "Verdict after 30 seeds:" in repr(result) and "covered only" not in repr(result)


def test_a_verdict_on_fewer_paths_says_how_many_it_met():
    result = cogpit.compare("bullwhip", "scripted:relay", "scripted:novice", seeds=7, **SHORT)
    assert re.search("Verdict after 7 seeds: .* only 7 of the 30 possible paths of demand", repr(result))


@pytest.mark.parametrize("counter", [{"reuse_players": True}, {"submissions": "entries"}])
def test_nothing_is_dealt_to_a_player_that_could_count_cards_and_a_stored_run_keeps_its_seeds(counter):
    Path("entries").mkdir()
    write_league({"mine": "scripted:relay"}, seeds=2, **counter)
    league()
    write_league({"mine": "scripted:relay"}, seeds=3)
    league()
    assert {each["seed"] for each in finished_matches()} == {match_seed(1, index) for index in range(3)}


def test_the_verdict_names_the_baselines_help():
    def shirker(view):
        return {"order": -1} if view.week == 3 else relay(view)

    result = cogpit.compare(
        "bullwhip", shirker, "scripted:novice", seeds=2, **SHORT | {"settings": {"weeks": 10}}
    )
    assert re.search(
        r"after 2 .* The baseline base-stock made 10% of the decisions of shirker,", repr(result)
    )


def test_exact_ties_share_a_rank_and_baselines_have_none():
    write_league(
        {"b": "scripted:relay", "a": "scripted:relay", "c": "scripted:mirror"},
        baselines=True,
        settings="weeks = 20",
    )
    league()
    with Path("leagues/cup/standings.csv").open() as file:
        ranks = {row["name"]: row["rank"] for row in csv.DictReader(file)}
    assert {name: rank for name, rank in ranks.items() if rank} == {"c": "1", "a": "2", "b": "2"}
    assert len(ranks) > 3
    write_league({"b": "scripted:relay", "a": "scripted:relay"}, baselines=True, settings="weeks = 20")
    league()
    assert "the leader" not in Path("leagues/cup/standings.html").read_text()


def test_among_itself_a_player_has_each_stages_figure_and_the_whole_cost(service):
    terms = {"seeds": 2, "partners": "self", "rank_by": "team", "settings": {"weeks": 8}, "out": "duel"}
    result = cogpit.compare("bullwhip", "mine=prompt:Order.", "scripted:relay", **terms)
    scores = result.scores().groupby(["player", "role"])["score"].mean()
    by_role = {role: part["mean"] for role, part in result.to_dict()["difference"]["by_role"].items()}
    assert by_role == pytest.approx(dict(scores["mine"] - scores["relay"]))
    page = Path("duel/standings.html").read_text()
    assert max(map(float, re.findall(r'"cost": ?([\d.e-]+)', page))) == pytest.approx(
        result.scores()["cost_usd"].sum() / 2
    )
    assert "partners: self" in page
    assert "classic panel" not in page


def test_the_goal_is_fixed_when_a_run_begins_and_a_later_ranking_says_so(model):
    model.script = lambda request: '{"order": 4}'
    write_league({"mine": "prompt:Order."}, seeds=1, rank_by="team")
    league()
    assert all("total cost of all four stages" in request["system"][0]["text"] for request in model.requests)
    write_league({"mine": "prompt:Order."}, seeds=1)
    assert "were told to play for the team's score" in running.cogpit("league", "cup.toml").stdout
    assert len(model.requests) == 8 * 4


def test_a_goal_that_is_given_stands_over_the_ranking(model):
    model.script = lambda request: '{"order": 4}'
    write_league({"mine": "prompt:Order."}, seeds=1, rank_by="team", settings='weeks = 4\ngoal = "Own"')
    league()
    assert "minus your own total cost" in model.requests[0]["system"][0]["text"]


@pytest.mark.parametrize("name", ["orders.txt", "ordrs.txt", "my notes"])
def test_a_files_name_is_not_taken_for_orders(name):
    Path("orders.txt").write_text("Order.")
    Path("my notes").write_text("Order.")
    said = running.cogpit("compare", "bullwhip", f"prompt:{name}", "scripted:relay", status=2).stderr
    assert f"write prompt:@{name}" in said


def test_long_orders_are_refused_in_rated_play(model):
    with pytest.raises(cogpit.Mistake, match="shorten it to 4000"):
        cogpit.compare("bullwhip", "prompt:" + "x" * 4001, "scripted:relay")
    submit("wordy", {"orders.txt": "x" * 4001})
    write_league({"mine": "scripted:relay"}, submissions="entries", seeds=1)
    assert "shorten it to 4000" in by_name(league())["wordy"]["unranked"]


@pytest.mark.parametrize("name", ["a;=1+1", 'a; "@x'])
def test_no_cell_is_a_formula_where_a_semicolon_parts_them(name):
    write_league({name: "scripted:relay"}, seeds=1)
    league()
    exported = running.cogpit("export", "leagues/cup", "--table=scores").stdout
    for text in (exported, Path("leagues/cup/standings.csv").read_text()):
        assert "a;'" in text
        assert not re.search(r';[ "]*[=@]', text)


def test_input_past_a_limit_is_refused():
    Path("cup.toml").write_text("a." * 100_000 + "a = 1")
    assert "too many dots" in running.cogpit("league", "cup.toml", status=2).stderr
    with Path("huge.jsonl").open("wb") as file:
        file.truncate(3 * 10**9)
    assert "over the limit of 256 MiB" in running.cogpit("verify", "huge.jsonl", status=2).stderr


def test_a_word_processors_markup_is_not_rated():
    Path("orders.txt").write_text(r"{\rtf1 Order four.}")
    with pytest.raises(cogpit.Mistake, match="is RTF or a Word document"):
        cogpit.compare("bullwhip", "prompt:@orders.txt", "scripted:relay")
