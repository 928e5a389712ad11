"""What every kind of run does with a folder that has matches already."""

import json
import shutil
from importlib import metadata
from pathlib import Path

import pytest

from cogpit_referee.games.bullwhip.game import Bullwhip
from support import released_wording
from support.coaching import POOR
from support.leagues import by_name, league, write_league
from support.running import ROOT, cogpit
from support.serving import Server
from support.studies import has_all_of, study, table, write_study

LEAGUE = ["league", "cup.toml", "--out=out"]
STUDY = ["study", "lab.toml", "--out=out"]


def write_for(command, name="ours", seeds=1):
    """Writes a league file or a study file, with one prompt of that name."""
    if command is LEAGUE:
        write_league({name: "prompt:Order."}, seeds=seeds)
    else:
        write_study(
            f'[seats]\nRetailer = "{name}=prompt:Order."\n[factors]\nholding_cost = [0.5, 1]', seeds=seeds
        )


def written_at():
    return {path: path.stat().st_mtime_ns for path in Path().rglob("results.json")}


def test_a_renamed_player_of_a_study_plays_nothing_again():
    cells = '[seats]\nRetailer = "{}=scripted:planner"\nFactory = "twin=scripted:planner"\n'
    cells += "[factors]\nholding_cost = [0.5, 1]"
    write_study(cells.format("ours"), seeds=2)
    result, before = study(), written_at()
    write_study(cells.format("mine"), seeds=2)
    assert study("--dry-run")["matches"] == 0
    assert study() == result
    assert written_at() == before
    assert {row["player"] for row in table("scores") if row["role"] == "Retailer"} == {"mine"}


@pytest.mark.parametrize("command", [LEAGUE, STUDY], ids=["league", "study"])
def test_a_renamed_prompt_is_not_paid_for_again(service, command):
    write_for(command)
    cogpit(*command)
    calls = service.calls
    write_for(command, "mine")
    cogpit(*command)
    assert service.calls == calls


@pytest.mark.parametrize("command", [LEAGUE, STUDY], ids=["league", "study"])
def test_after_a_release_rewords_the_prompts_a_finished_run_stands_and_cannot_be_added_to(
    service, monkeypatch, command
):
    write_for(command)
    result, calls, tests = cogpit(*command, "--json").stdout, service.calls, service.tests
    monkeypatch.setattr("cogpit_referee.games.bullwhip.text.quoted", repr)
    for _ in range(2):
        again = cogpit(*command, "--json")
        assert again.stdout == result
        assert "an earlier release played this" in again.stderr
    assert json.loads(cogpit(*command, "--json", "--dry-run").stdout)["matches"] == 0
    assert service.calls == calls
    assert service.tests == tests
    write_for(command, seeds=2)
    assert "has changed" in cogpit(*command, status=2).stderr
    cogpit(*command, "--replace")
    assert service.calls == calls + 2 * calls


def test_a_new_prompt_is_never_ranked_against_one_that_had_other_wording(service, monkeypatch):
    write_league({"old": "prompt:Order."}, seeds=1)
    league()
    monkeypatch.setattr("cogpit_referee.games.bullwhip.text.quoted", repr)
    write_league({"old": "prompt:Order.", "new": "prompt:Order well."}, seeds=1)
    assert (
        "rules text or turn text for the model of 'old' has changed"
        in cogpit("league", "cup.toml", status=2).stderr
    )


@pytest.fixture
def _wording_of_the_stored_runs(monkeypatch):
    """A run with a model goes on only under the wording that it began with."""
    monkeypatch.setattr(Bullwhip, "rules_text", staticmethod(released_wording.rules))
    monkeypatch.setattr(Bullwhip, "prompt_text", staticmethod(released_wording.prompt))


def unfinished(kind):
    shutil.copytree(ROOT / "tests/data/format-4/unfinished" / kind, ".", dirs_exist_ok=True)
    expected = json.loads(Path("expected.json").read_text())
    if kind == "study":  # this release plays the matches that were left
        expected["result"]["versions"].append(metadata.version("cogpit"))
    return expected


@pytest.mark.usefixtures("_wording_of_the_stored_runs")
@pytest.mark.parametrize(("kind", "file"), [("league", "cup.toml"), ("study", "lab.toml")])
def test_a_run_that_was_killed_in_format_4_goes_on_and_buys_nothing_again(service, kind, file):
    expected = unfinished(kind)
    assert has_all_of(json.loads(cogpit(kind, file, "--json").stdout), expected["result"])
    assert service.calls == expected["calls_left"]


@pytest.mark.usefixtures("_wording_of_the_stored_runs")
def test_a_study_of_format_4_takes_a_new_name_too(service):
    expected = unfinished("study")
    Path("lab.toml").write_text(Path("lab.toml").read_text().replace("ours=", "mine="))
    assert has_all_of(json.loads(cogpit("study", "lab.toml", "--json").stdout), expected["result"])
    assert service.calls == expected["calls_left"]


def test_a_served_competition_that_was_killed_in_format_4_ranks_its_entry_under_todays_wording(service):
    expected = unfinished("competition")
    with Server() as server:
        assert server.verdict("ada")["state"] == "ranked"
        assert server.standings()["ada"]["matches"] == expected["result"]["matches"]
    assert service.calls > expected["calls_left"]


@pytest.mark.usefixtures("_wording_of_the_stored_runs")
@pytest.mark.parametrize("version", [4, 5])
def test_a_stored_improvement_gives_its_verdict_again_for_nothing(service, version):
    shutil.copytree(ROOT / f"tests/data/format-{version}/improvement", "out")
    Path("mine.txt").write_text(POOR["bullwhip"])
    terms = ["--panel=classic", "--set=weeks=6", "--max-matches=44", "--role=Retailer"]
    command = ["improve", "bullwhip", "prompt:@mine.txt", *terms, "--out=out", "--json"]
    result, expected = json.loads(cogpit(*command).stdout), json.loads(Path("out/expected.json").read_text())
    assert result["difference"] == expected["difference"]
    assert result["matches"] == expected["matches"]
    assert service.calls == 0
    service.name = "another"
    assert "the answering model" in cogpit(*command, status=2).stderr


def test_a_late_entrant_that_plays_as_a_baseline_does_gets_a_row_of_its_own():
    write_league({"first": "scripted:relay"}, seeds=1, baselines=True)
    before = by_name(league())
    write_league({"first": "scripted:relay", "copy": "scripted:mirror"}, seeds=1, baselines=True)
    after = by_name(league())
    assert after.keys() == {*before, "copy"}
    assert after["copy"]["mean"] == after["mirror"]["mean"]


def test_a_reworded_study_stands_with_its_levels_renamed_and_names_the_wording_when_it_grows(
    service, monkeypatch
):
    cells = '[factors.who]\n{} = {{ seats = {{ Retailer = "prompt:Order." }} }}'
    write_study(cells.format("ai"))
    study()
    calls = service.calls
    monkeypatch.setattr("cogpit_referee.games.bullwhip.text.quoted", repr)
    write_study(cells.format("llm"))
    study()
    write_study(cells.format("model"), seeds=2)
    assert (
        "rules text or turn text for the model of 'prompt'"
        in cogpit("study", "lab.toml", "--out=lab", status=2).stderr
    )
    assert service.calls == calls


def test_the_dry_run_of_a_reworded_improvement_says_that_nothing_can_be_added(service, monkeypatch):
    shutil.copytree(ROOT / "tests/data/format-5/improvement", "out")
    monkeypatch.setattr("cogpit_referee.games.bullwhip.text.quoted", repr)
    terms = [
        "--panel=classic",
        "--set=weeks=6",
        "--max-matches=200",
        "--role=Retailer",
        "--out=out",
        "--dry-run",
    ]
    said = cogpit("improve", "bullwhip", f"prompt:{POOR['bullwhip']}", *terms).stderr
    assert "played the improvement in out, and sent the models different text" in said
