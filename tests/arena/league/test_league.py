"""`cogpit league` and `cogpit compare`: what they say."""

import csv
import json
import shlex
import shutil
import sys
from pathlib import Path
from statistics import fmean

import pytest
from playwright.sync_api import expect
from scipy import stats

from cogpit.stats.intervals import estimate
from cogpit.store.migrations import FORMAT
from cogpit_referee.registry import game_names
from intervals import SCORES, coverage, false_alarms
from support.leagues import by_name, finished_matches, league, write_league
from support.running import COGPIT, ROOT, cogpit, link_from, rogue, started

pytestmark = pytest.mark.slow

TWO = {"copycat": "scripted:mirror", "human-like": "scripted:novice"}


def test_the_interval_is_students():
    values = [3.0, 1.0, 4.0, 1.0, 5.0]
    assert estimate(values) == pytest.approx((2.8, *stats.ttest_1samp(values, 0).confidence_interval()))
    assert estimate([3.0]) == (3.0, None, None)


@pytest.mark.parametrize("name", game_names())
def test_intervals_on_real_panel_scores_are_honest(name):
    scores = json.loads(SCORES.read_text())[name]
    assert all(0.92 <= coverage(cells, 50, trials=2000) <= 0.97 for cells in scores.values())
    assert false_alarms(scores["noisy"], scores["noisy copy"], 50, trials=2000) <= 0.07


def test_a_panel_rates_every_slot_with_every_partner_and_a_seed_is_the_unit():
    write_league(TWO, seeds=3, baselines=True)
    done = cogpit("league", "cup.toml")
    assert "rough" in done.stdout
    assert "chain_cost" in done.stdout
    table = league()
    assert table["matches"] == 7 * 3 * 2 * 4
    assert len(table["standings"]) == 7
    means = [row["mean"] for row in table["standings"]]
    assert means == sorted(means, reverse=True)

    by_seed, chain = {}, []
    for results in finished_matches():
        for seat in (seat for seat in results["seats"] if seat["name"] == "copycat"):
            partner = results["seats"][seat["slot"] - 1]["name"]
            by_seed.setdefault(results["seed"], {})[partner, seat["role"]] = seat["score"]
            chain.append(results["summary"]["chain_cost"])
            assert results["settings"]["episode_timeout"] == 0
    assert [len(cells) for cells in by_seed.values()] == [8] * 3
    mean, low, high = estimate([fmean(cells.values()) for cells in by_seed.values()])
    expected = {"name": "copycat", "mean": mean, "low": low, "high": high, "matches": 24, "fallback_share": 0}
    assert by_name(table)["copycat"] == expected
    with Path("leagues/cup/standings.csv").open() as file:
        rows = {row["name"]: row for row in csv.DictReader(file)}
    assert float(rows["copycat"]["chain_cost"]) == pytest.approx(fmean(chain))
    assert "True" in (rows["copycat"]["level_with_above"], rows["mirror"]["level_with_above"])


@pytest.mark.parametrize("form", ["panel", "mixed"])
def test_order_and_names_change_no_figure(form):
    seats = ["scripted:mirror", "scripted:novice", "scripted:relay"]
    write_league(dict(zip("abc", seats, strict=True)), format=form)
    first = league(out="first")
    write_league(dict(zip("xyz", seats[::-1], strict=True)), format=form)
    for out in ("second", "first"):
        renamed = league(out=out)
        for row in renamed["standings"]:
            row["name"] = dict(zip("zyx", "abc", strict=True))[row["name"]]
        assert renamed == first
    assert len(finished_matches("first")) == first["matches"] == 3 * 2 * (2 + 2 * (form == "mixed")) * 4


def test_more_seeds_and_entrants_play_only_what_is_new():
    write_league({"copycat": "scripted:mirror"}, seed=None)
    league()
    before = {path: path.stat().st_mtime_ns for path in Path("leagues").rglob("results.json")}
    write_league(TWO, seeds=3, seed=None)
    assert league()["matches"] == len(finished_matches()) == 2 * 3 * 8
    assert {path: path.stat().st_mtime_ns for path in before} == before
    assert len({results["seed"] for results in finished_matches()}) == 3


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (("weeks = 4", "weeks = 5"), "setting `weeks` has changed"),
        (("seed = 1", "seed = 2"), "`seed` has changed"),
        (('order\\": 4', 'order\\": 5'), "of 'mine' has changed"),
        (('name = "mine"', 'name = "mine"\nmodel = "claude-opus-5-5"'), "of 'mine' has changed"),
    ],
    ids=["setting", "seed", "prompt", "model"],
)
def test_a_changed_league_is_never_pooled(model, change, named):
    path = write_league({"mine": 'prompt:{"order": 4}'}, seeds=1)
    league("--workers=1")
    path.write_text(path.read_text().replace(*change))
    assert named in cogpit("league", path, status=2).stderr


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (("seeds = 2", "seeds = 0"), "seeds: Input should be greater"),
        (("seeds = 2", "Seeds = 2"), "Seeds: unknown key"),
        (("seeds = 2", "seeds ="), "not valid TOML"),
        (('"bullwhip"', '"chess"'), "game: unknown game"),
        (("weeks = 4", "weeks = true"), "settings: bad setting weeks"),
        (("weeks = 4", "episode_timeout = 9"), "settings: episode_timeout must be 0"),
        (("scripted:novice", "scripted:novize"), "entrant[2].seat: unknown baseline"),
        (("scripted:novice", "human"), "entrant[2].seat: a person"),
        (
            ("scripted:novice", "prompt:Win."),
            "'human-like' is a prompt, but there is no API key for its model",
        ),
        (("human-like", "copycat"), "entrant[2].name: 'copycat' is taken"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_named_with_its_key_before_any_match(change, named):
    path = write_league(TWO)
    path.write_text(path.read_text().replace(*change))
    assert named in cogpit("league", path, status=2).stderr
    assert not Path("leagues").exists()


def test_an_entrant_that_falls_back_is_unranked_and_spoils_nobodys_score():
    write_league(TWO, format="mixed")
    clean = league(out="clean")
    write_league({**TWO, "=broken()": rogue("illegal")}, format="mixed", seeds=2)
    *ranked, broken = league()["standings"]
    assert ranked == clean["standings"]
    assert broken["mean"] is None
    assert broken["fallback_share"] == 1
    assert broken["unranked"] == "fell back on 100% of its decisions, most often by illegal"
    assert ",'=broken()," in Path("leagues/cup/standings.csv").read_text()


def test_missed_moves_unrank_a_cog_whose_plans_are_fine(model):
    settings = ["--set=ticks=50", "--set=tick_timeout=20", "--seeds=1"]
    done = cogpit("compare", "collab-cooking", f"idler={rogue('model-idler')}", "scripted:brigade", *settings)
    assert "No verdict" in done.stdout
    assert "idler is unranked: it missed 100% of its moves" in done.stdout


def test_compare_gives_the_paired_difference_or_cannot_tell():
    arguments = [
        "compare",
        "bullwhip",
        "scripted:relay",
        "scripted:mirror",
        "--seed=1",
        "--seeds=6",
        "--set=step_level=12",
    ]
    result = json.loads(
        cogpit(*arguments, "--partners=self", "--partners=scripted:base-stock", "--json").stdout
    )
    difference, rows = result["difference"], by_name(result)
    assert result["matches"] == 2 * 6 * (1 + 4)
    assert difference["better"] == "relay"
    assert difference["mean"] == pytest.approx(rows["relay"]["mean"] - rows["mirror"]["mean"])
    for parts in (difference["by_role"], difference["by_partner"]):
        assert fmean(part["mean"] for part in parts.values()) == pytest.approx(difference["mean"])
    assert set(difference["by_partner"]) == {"self", "base-stock"}
    assert len(difference["by_role"]) == 4
    same = cogpit("compare", "firm", "scripted:steady", "scripted:steady", "--seeds=2").stdout
    assert all(
        text in same
        for text in ("cannot tell which is better", "as Manager", "with shrewd", "fallbacks", "rough")
    )


@pytest.mark.processes
def test_a_dry_run_plays_nothing_and_comes_near_the_real_cost(model):
    path = write_league({"mine": 'prompt:{"order": 4}'}, seeds=1)
    forecast = json.loads(cogpit("league", path, "--dry-run", "--json").stdout)
    assert forecast["matches"] == 8
    assert model.connections == 0
    assert not Path("leagues").exists()
    league("--workers=1")
    sent = sum(len(block["text"]) for request in model.requests for block in request["system"])
    sent += sum(len(request["messages"][0]["content"]) for request in model.requests)
    assert forecast["cost_usd"] == pytest.approx(
        (sent / 3 * 0.1 + len(model.requests) * 100 * 0.5) / 1e6, rel=0.05
    )


@pytest.mark.parametrize("name", game_names())
def test_each_game_has_an_example(name):
    assert (
        f"{name}: on each of" in cogpit("league", ROOT / f"examples/leagues/{name}.toml", "--dry-run").stdout
    )


@pytest.mark.browser
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_league_resumes_and_its_page_opens_each_replay(page, version):
    stored = shutil.copytree(ROOT / f"tests/data/format-{version}/league", "stored")
    before = {path: path.stat().st_mtime_ns for path in Path(stored).rglob("results.json")}
    table = json.loads(cogpit("league", "stored/league.toml", "--out=stored", "--json").stdout)
    assert table == json.loads(Path("stored/expected.json").read_text())
    assert {path: path.stat().st_mtime_ns for path in Path(stored).rglob("results.json")} == before
    with started(*COGPIT, "view", stored) as server:
        page.goto(link_from(server.stdout))
        expect(page.locator(".standings")).to_contain_text(table["standings"][0]["name"])
        page.set_viewport_size({"width": 360, "height": 700})
        page.wait_for_function("() => document.documentElement.scrollWidth <= 360")
        assert page.locator("img").count() == 0
        page.locator("td a").first.click()
        expect(page.locator(".seat")).to_have_count(4)


def test_two_commands_compared_the_other_way_round_give_the_result_negated():
    one, other = (
        f"exec:env PLAYER_SCRIPTED={name} {shlex.quote(sys.executable)} -m cogpit_player"
        for name in ("mirror", "relay")
    )

    def compared(*specs):
        done = cogpit("compare", "bullwhip", *specs, "--seeds=2", "--partners=scripted:mirror", "--json")
        return json.loads(done.stdout)["difference"], {
            p: p.stat().st_mtime_ns for p in Path().rglob("results.json")
        }

    (first, before), (second, after) = compared(one, other), compared(other, one)
    assert (second["mean"], second["low"], second["high"]) == (-first["mean"], -first["high"], -first["low"])
    assert after == before
    assert first["mean"] != 0
