"""Which stored matches a league or a comparison uses, and which it refuses to."""

import json
import shlex
import shutil
import sqlite3
import sys
from pathlib import Path

import pytest

import cogpit
from support import running
from support.leagues import by_name, finished_matches, league, write_league
from support.running import COGPIT, ROOT, started
from support.service import Service

SMALL = {"seeds": 2, "partners": "scripted:mirror", "settings": {"weeks": 4}}
CALLS = 2 * 4 * 4
TWO = {"copycat": "scripted:mirror", "other": "scripted:novice"}
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning:cogpit")]


def seeds_of(result):
    return {results["seed"] for results in finished_matches(result.folder)}


def compare(first, second, **more):
    return cogpit.compare("bullwhip", first, second, **SMALL | more)


def test_v1_against_v3_reuses_v1_and_twins_never_share_a_match(service):
    first = compare("v1=prompt:One.", "v2=prompt:Two.")
    dry = compare("v3=prompt:Three.", "old=prompt:One.", dry_run=True)
    second = compare("v3=prompt:Three.", "old=prompt:One.")
    assert service.calls == 3 * CALLS
    assert dry.to_dict()["matches"] == 8
    assert seeds_of(first) == seeds_of(second)
    assert by_name(second.to_dict())["old"]["mean"] == by_name(first.to_dict())["v1"]["mean"]
    assert set(second.decisions().query("rated and prompt.notna()")["player"]) == {"v3", "old"}
    twins = compare("prompt:One.", "prompt:One.")
    assert service.calls == 4 * CALLS
    assert twins.scores()["match"].nunique() == 16


def test_what_is_never_shared():
    bot = f"exec:{shlex.quote(sys.executable)} -m cogpit_player"
    first = compare(bot, "scripted:mirror", seeds=1)
    borrowed = compare(bot, "scripted:mirror", seeds=1, settings={"weeks": 5}, dry_run=True)
    assert borrowed.to_dict()["matches"] == 8
    assert compare(bot, "scripted:novice", seeds=1, dry_run=True).to_dict()["matches"] == 8
    assert compare("scripted:relay", "scripted:mirror", seeds=1, dry_run=True).to_dict()["matches"] == 4

    own = [
        compare("scripted:relay", "scripted:mirror", seeds=1, **more)
        for more in [{"fresh": True}] * 2 + [{"out": "x"}]
    ]
    assert len(set.union(*map(seeds_of, [first, *own]))) == 4
    with pytest.raises(cogpit.Mistake, match="cannot be used with --seed"):
        compare("scripted:relay", "scripted:mirror", fresh=True, seed=1)
    with pytest.raises(cogpit.Mistake, match="x already has matches on its seeds"):
        compare("scripted:relay", "scripted:mirror", fresh=True, out="x")


def test_an_unfinished_fresh_comparison_is_resumed(service):
    stopped = compare("prompt:One.", "scripted:relay", fresh=True, max_spend=0.0012)
    resumed = compare("prompt:One.", "scripted:relay", fresh=True)
    assert stopped.unfinished
    assert resumed.folder == stopped.folder
    assert resumed.unfinished == ""
    assert service.calls == CALLS


def test_after_five_comparisons_on_the_same_seeds_fresh_ones_are_advised():
    others = ["mirror", "novice", "sterman", "base-stock", "relay"]
    outputs = [repr(compare("scripted:relay", f"scripted:{other}")) for other in others]
    assert ["check it on new seeds with --fresh" in output for output in outputs] == [False] * 4 + [True]
    assert "--fresh" not in repr(compare("scripted:relay", "scripted:mirror", fresh=True))


def test_replace_plays_only_the_changed_entrant_and_never_pools_old_with_new():
    write_league(TWO)
    before, stamps = (
        by_name(league()),
        {p: p.stat().st_mtime_ns for p in Path("leagues").rglob("results.json")},
    )
    write_league(TWO | {"other": "scripted:relay"})
    assert "give --replace" in running.cogpit("league", "cup.toml", status=2).stderr
    assert league("--replace", "--dry-run")["matches"] == 16
    after = league("--replace")
    assert after == league(out="new")
    assert by_name(after)["copycat"] == before["copycat"]
    assert {path: path.stat().st_mtime_ns for path in stamps} == stamps
    assert league() == after
    write_league(TWO, settings="weeks = 5")
    assert "setting `weeks` has changed" in running.cogpit("league", "cup.toml", "--replace", status=2).stderr


def test_another_service_local_port_or_options_make_a_changed_player(service, monkeypatch):
    write_league({"mine": "prompt:One."}, seeds=1)
    table = league()
    monkeypatch.setenv("ANTHROPIC_BASE_URL", service.url.replace("127.0.0.1", "localhost"))
    assert league() == table
    with Service() as fine_tune:
        fine_tune.answer = lambda request: '{"order": 20}'
        monkeypatch.setenv("ANTHROPIC_BASE_URL", fine_tune.url)
        assert "server's port" in running.cogpit("league", "cup.toml", status=2).stderr
        assert league("--replace") == league(out="fresh") != table
    monkeypatch.setenv("ANTHROPIC_BASE_URL", service.url)
    assert league("--replace") == table
    Path("tokens.toml").write_text('["claude-haiku-5-5"]\nmax_tokens = 99')
    Path("options.toml").write_text('["claude-haiku-5-5"]\noptions = { top_k = 1 }')
    for env in (
        {"ANTHROPIC_BASE_URL": service.url + "/other"},
        {"COGPIT_MODELS": "tokens.toml"},
        {"COGPIT_MODELS": "options.toml"},
    ):
        assert "of 'mine' has changed" in running.cogpit("league", "cup.toml", env=env, status=2).stderr
    running.cogpit("league", "cup.toml", "--replace", env=env)
    assert service.calls == 2 * 8 * 4


def test_a_comparison_of_format_1_is_found_and_nothing_of_it_is_bought_again(model):
    shutil.copytree(ROOT / "tests/data/format-1/comparison", ".", dirs_exist_ok=True)
    expected, (folder,) = json.loads(Path("expected.json").read_text()), Path("leagues").iterdir()
    assert cogpit.load(folder).to_dict() == expected
    # Its prompts had another wording, so with a seed added the prompt is played anew.
    for seeds, more, calls in ((1, {"dry_run": True}, 0), (1, {}, 0), (1, {}, 0), (2, {}, 32)):
        result = compare('prompt:{"order": 6}', "scripted:relay", seeds=seeds, **more).to_dict()
        assert len(model.requests) == calls
        assert seeds == 2 or result == ({"matches": 0, "cost_usd": 0} if more else expected)
    assert list(Path("leagues").iterdir()) == [folder]
    (folder / "league.sqlite").unlink()
    assert compare('prompt:{"order": 6}', "scripted:relay").to_dict() == result
    assert len(model.requests) == 32


def test_without_its_database_a_league_keeps_only_matches_that_are_the_ones_scheduled():
    twins = {"one": "scripted:mirror", "two": "scripted:mirror"}
    write_league(twins, seed=None, settings="weeks = 6")
    table = league()
    Path("leagues/cup/league.sqlite").unlink()
    assert "32 matches were played by an earlier run" in running.cogpit("league", "cup.toml").stderr

    Path("leagues/cup/league.sqlite").unlink()
    write_league(twins, seed=None, settings="weeks = 36")
    one, two = league()["standings"]
    assert one["mean"] == two["mean"] != table["standings"][0]["mean"]
    assert {results["turns"] for results in finished_matches()} == {36}


def test_a_match_in_the_wrong_folder_is_played_again():
    write_league(TWO)
    table = league()
    Path("leagues/cup/league.sqlite").unlink()
    folders = sorted(Path("leagues/cup/matches").iterdir())
    for source, target in ((0, 1), (2, -1)):
        shutil.copytree(folders[source], folders[target], dirs_exist_ok=True)
    assert league() == table


@pytest.mark.parametrize("text", ["", "[" * 100_000, '{"seed": 1}'], ids=["empty", "nested", "other"])
def test_a_damaged_result_is_named_and_played_again(text):
    write_league(TWO)
    table = league()
    damaged, other = sorted(Path("leagues/cup").glob("matches/*/results.json"))[:2]
    damaged.write_text(text)
    with sqlite3.connect("leagues/cup/league.sqlite") as db:
        db.executemany(
            "UPDATE results SET results = ? WHERE match = ?",
            [(text, p.parent.name) for p in (damaged, other)],
        )
    assert (
        "league.sqlite is damaged"
        in running.cogpit("export", "leagues/cup", "--table=scores", status=2).stderr
    )
    done = running.cogpit("league", "cup.toml", "--json")
    assert json.loads(done.stdout) == table
    assert f"match {damaged.parent.name} is damaged" in done.stderr
    assert "31 matches were played by an earlier run" in done.stderr


@pytest.mark.parametrize("damage", ["header", "pages", "terms"])
def test_a_damaged_database_is_named_and_moving_it_away_loses_no_match(damage):
    write_league(TWO, seed=None)
    table, path = league(), Path("leagues/cup/league.sqlite")
    if damage == "terms":
        with sqlite3.connect(path) as db:
            db.execute("UPDATE facts SET value = '{'")
        db.close()
    else:
        kept = path.read_bytes()[: 0 if damage == "header" else 4096 * 5]
        path.write_bytes(kept.ljust(path.stat().st_size, b"\0"))
    for command in (["league", "cup.toml"], ["league", "cup.toml", "--dry-run"], ["view", "leagues/cup"]):
        assert f"{path} is damaged" in running.cogpit(*command, status=2).stderr
    path.rename("moved")
    done = running.cogpit("league", "cup.toml", "--json")
    assert json.loads(done.stdout) == table
    assert "32 matches were played" in done.stderr


def test_a_dry_run_counts_only_what_remains(service):
    write_league({"mine": "prompt:One."}, seeds=4)
    whole = league("--dry-run")
    write_league({"mine": "prompt:One."}, seeds=1)
    league()
    write_league({"mine": "prompt:One."}, seeds=4)
    assert league("--dry-run") == {"matches": 24, "cost_usd": pytest.approx(whole["cost_usd"] * 3 / 4)}


def test_a_huge_league_starts_without_walking_its_schedule():
    write_league(
        {f"entrant {n}": "scripted:mirror" for n in range(10)}, seeds=100_000, format="mixed", baselines=None
    )
    assert league("--dry-run")["matches"] == 44_000_000
    with started(*COGPIT, "league", "cup.toml") as run:
        assert run.stderr.readline().startswith("0 of 44000000 matches")
        running.wait_for(finished_matches)
