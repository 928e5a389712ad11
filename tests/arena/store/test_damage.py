"""A damaged match is named by the commands that read it, and played again by the next run."""

import json
import re
import shlex
import shutil
import sqlite3
from pathlib import Path

import pytest

from support.leagues import league, write_league
from support.running import ROOT, cogpit
from support.studies import write_study

pytestmark = pytest.mark.slow

PROMPT = "prompt:Order, and say 'when'."
COMMANDS = {
    "league": ["league", "cup.toml"],
    "study": ["study", "lab.toml"],
    "comparison": [
        "compare",
        "bullwhip",
        PROMPT,
        "scripted:relay",
        "--seeds=1",
        "--set=weeks=4",
        "--role=Retailer",
    ],
}


def corrupt_a_line(folder):
    lines = (folder / "replay.jsonl").read_text().splitlines(keepends=True)
    (folder / "replay.jsonl").write_text("".join([*lines[:2], "\0\0\n", *lines[3:]]))


def alter_a_digit(folder):
    path = folder / "replay.jsonl"
    path.write_text(path.read_text().replace('"order":', '"order":1', 1))


DAMAGE = {
    "a corrupt line": corrupt_a_line,
    "an altered digit": alter_a_digit,
    "corrupt results": lambda folder: (folder / "results.json").write_text('{"format":'),
    "no replay": lambda folder: (folder / "replay.jsonl").unlink(),
}


def first_run(form):
    """Returns the result, and the folders of the prompt's matches."""
    write_league({"mine": PROMPT}, seeds=1, roles=["Retailer"])
    write_study(f"[seats]\nRetailer = {json.dumps(PROMPT)}\n[factors]\nholding_cost = [0.5, 1]", seeds=2)
    result = cogpit(*COMMANDS[form], "--out=my out", "--json").stdout
    return result, sorted({path.parents[1] for path in Path("my out").glob("matches/*/private/seat*.jsonl")})


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("form", COMMANDS)
def test_a_reader_names_the_match_and_a_command_that_mends_it_for_nothing(service, form, damage):
    result, folders = first_run(form)
    replays, calls = [(folder / "replay.jsonl").read_text() for folder in folders], service.calls
    for folder in folders[:2]:
        DAMAGE[damage](folder)
    said = cogpit("export", "my out", "--table=decisions", status=2).stderr
    assert re.search(rf"match ({folders[0].name}|{folders[1].name}) of my out is damaged", said)
    assert "To fix it, run: cogpit" in cogpit("verify", "my out", status=1).stderr
    _, *mending = shlex.split(said.partition("To fix it, run: ")[2])
    assert json.loads(cogpit(*mending, "--dry-run", "--json").stdout)["matches"] == 2
    assert cogpit(*mending, "--json").stdout == result
    assert [(folder / "replay.jsonl").read_text() for folder in folders] == replays
    assert service.calls == calls
    assert len(list(Path("my out/damaged").iterdir())) == 2
    cogpit("publish", "my out", "--out=site")


def test_publish_and_explain_name_the_command_too(service):
    _, folders = first_run("league")
    for folder in folders[:1]:
        corrupt_a_line(folder)
    remedy = "To fix it, run: cogpit league cup.toml --out 'my out'"
    assert remedy in cogpit("publish", "my out", "--out=site", "--all-replays", status=2).stderr
    assert remedy in cogpit("explain", "my out").stderr
    league(out="my out")


def test_damage_in_a_league_of_an_earlier_release_is_no_change_of_the_game():
    shutil.copytree(ROOT / "tests/data/format-4/league", "old")
    command = ["league", "old/league.toml", "--out=old", "--json"]
    for folder in sorted(Path("old/matches").iterdir())[:2]:
        alter_a_digit(folder)
    done = cogpit(*command)
    assert "6 matches were played by an earlier run" in done.stderr
    shutil.copytree(ROOT / "tests/data/format-4/league", "sound")
    assert done.stdout == cogpit("league", "sound/league.toml", "--out=sound", "--json").stdout


def test_a_score_that_is_altered_in_the_database_is_put_right():
    write_league({"mine": "scripted:relay"}, seeds=1)
    table = league()
    with sqlite3.connect("leagues/cup/league.sqlite") as db:
        db.execute("""UPDATE results SET results = replace(results, '"score":-', '"score":-1')""")
    db.close()
    assert league() == table


def test_other_line_ends_are_no_damage():
    write_league({"mine": "scripted:relay"}, seeds=1)
    league()
    for path in Path("leagues/cup").glob("matches/*/*.json*"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    cogpit("export", "leagues/cup", "--table=decisions")
    assert "8 matches were played by an earlier run" in cogpit("league", "cup.toml").stderr


@pytest.mark.parametrize("form", ["league", "study"])
def test_without_its_database_a_run_names_the_remedy_and_still_refuses_a_changed_player(service, form):
    first_run(form)
    Path("my out/league.sqlite").unlink()
    for command in (["export", "my out", "--table=scores"], ["verify", "my out"]):
        assert f"is missing or empty. To fix it, run: cogpit {form}" in cogpit(*command, status=2).stderr
    file = Path(COMMANDS[form][1])
    file.write_text(file.read_text().replace("Order,", "Buy,"))
    assert "has changed" in cogpit(*COMMANDS[form], "--out=my out", status=2).stderr


def test_the_remedy_goes_to_the_folder_that_the_run_was_started_from(service, monkeypatch):
    corrupt_a_line(first_run("comparison")[1][0])
    Path("elsewhere").mkdir()
    with monkeypatch.context() as patch:
        patch.chdir("elsewhere")
        said = cogpit("export", "../my out", "--table=turns", status=2).stderr
    assert re.search("run: cd .. && cogpit compare .* --out 'my out'", said)
    cogpit(*COMMANDS["comparison"], "--out=my out")
