"""A folder records its kind, and no command takes over a folder of another kind."""

import shutil
from pathlib import Path

import pytest

from cogpit.store import Store
from support.leagues import league, write_league
from support.running import ROOT, cogpit
from support.serving import write_terms
from support.studies import write_study

COMPARE = ["compare", "bullwhip", "scripted:mirror", "scripted:relay", "--seeds=1", "--set=weeks=4"]
COMMANDS = {
    "match": ["play", "bullwhip", "--set=weeks=4"],
    "comparison": COMPARE,
    "league": ["league", "cup.toml"],
    "study": ["study", "lab.toml"],
    "improvement": ["improve", "bullwhip", "prompt:Order.", "--max-matches=400"],
    "served competition": ["serve", "served.toml", "--listen=127.0.0.1:0"],
    "class": ["class", "bullwhip", "--teams=1", "--listen=127.0.0.1:0"],
}
HAVE_A_DRY_RUN = ("comparison", "league", "study", "improvement")
SAMPLES = {
    "match": "format-1/bullwhip",
    "league": "format-5/league",
    "study": "format-5/study",
    "improvement": "format-5/improvement",
    "served competition": "format-4/competition/competitions/cup",
    "class": "format-4/class",
}


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def write_the_files():
    write_terms()
    Path("cup.toml").rename("served.toml")
    write_league({"mine": "scripted:mirror"}, seeds=1)
    write_study("")


@pytest.mark.parametrize("kind", COMMANDS)
def test_every_command_and_its_dry_run_refuse_a_folder_of_another_kind(model, kind):
    write_the_files()
    if kind == "comparison":
        cogpit(*COMPARE, "--out=taken")
    else:
        shutil.copytree(ROOT / "tests/data" / SAMPLES[kind], "taken")
    before = files_in("taken")
    for other in COMMANDS.keys() - {kind}:
        for more in [[], ["--dry-run"]] if other in HAVE_A_DRY_RUN else [[]]:
            said = cogpit(*COMMANDS[other], "--out=taken", *more, status=2).stderr
            assert f" {kind}; choose another folder" in said, other
    assert files_in("taken") == before
    assert model.requests == []


def test_a_comparison_cannot_take_over_a_round_and_give_its_seeds_away():
    write_league({"mine": "scripted:mirror"}, seeds=1, seed=None)
    table = league("--new-round", out="L")
    assert "already contains a league" in cogpit(*COMPARE, "--out=L", status=2).stderr
    cogpit("publish", "L", "--out=site")
    assert league(out="L") == table
    write_league({"mine": "scripted:mirror", "late": "scripted:relay"}, seeds=1, seed=None)
    assert "its seeds are known" in cogpit("league", "cup.toml", "--out=L", status=2).stderr


@pytest.mark.parametrize("sample", ["format-4/league", "format-4/study", "format-5/league", "format-5/study"])
def test_a_folder_keeps_its_kind_when_its_database_is_lost(sample):
    shutil.copytree(ROOT / "tests/data" / sample, "taken")
    Path("taken/league.sqlite").unlink()
    assert f"contains a {Path(sample).name}" in cogpit(*COMPARE, "--out=taken", status=2).stderr


def test_a_league_is_still_one_between_two_rounds():
    shutil.copytree(ROOT / "tests/data/format-3/rounds/rounds", "taken/rounds")
    assert "contains a league" in cogpit(*COMPARE, "--out=taken", status=2).stderr


def test_an_improvement_is_known_without_its_database_and_its_trials_are_no_folder_for_another(model):
    shutil.copytree(ROOT / "tests/data/format-5/improvement", "taken")
    said = cogpit(*COMMANDS["improvement"], "--out=taken/trials", status=2).stderr
    assert "give the improvement's own folder, taken" in said
    with Store.claim(Path("taken/trials")) as store:
        store.save()  # the sample has no copies beside its database
    Path("taken/trials/league.sqlite").unlink()
    assert "contains an improvement" in cogpit(*COMPARE, "--out=taken", status=2).stderr


def test_a_league_cannot_take_the_seed_that_comparisons_share():
    cogpit(*COMPARE)
    write_league({"mine": "scripted:mirror"}, seed=None)
    assert "contains a set of comparisons" in cogpit("league", "cup.toml", "--out=leagues", status=2).stderr


def test_a_folder_that_only_has_matches_in_it_is_free():
    cogpit(*COMMANDS["match"], "--out=free/team-red")
    cogpit(*COMPARE, "--out=free")
    assert Path("free/standings.csv").exists()
