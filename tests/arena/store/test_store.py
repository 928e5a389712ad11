"""A league's folder: where it can be read, who may read it, and what survives a copy or a full disk."""

import re
import shutil
import sqlite3
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import cogpit
from cogpit.store import Store
from support import running
from support.leagues import league, write_league
from support.running import COGPIT, ROOT, on_a_mount
from support.submitting import submit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:cogpit")

TWO = {"copycat": "scripted:mirror", "other": "scripted:novice"}
READING = """
import asyncio, contextlib, io, sys, urllib.request
import cogpit
from cogpit import cli
from cogpit.cli.servers import browse
from cogpit.listener import NOBODY
from pathlib import Path

async def front_page():
    link = asyncio.get_running_loop().create_future()
    serving = asyncio.create_task(browse(Path("stored"), None, lambda private, public: link.set_result(public)))
    await asyncio.wait([link, serving], return_when=asyncio.FIRST_COMPLETED)
    return await asyncio.to_thread(lambda: urllib.request.urlopen(link.result()).status)

with contextlib.redirect_stdout(io.StringIO()):
    statuses = [cli.run(lambda: command) for command in (["explain", "stored"], ["export", "stored", "--table=scores"])]
print(statuses, asyncio.run(front_page()), cogpit.load("stored").to_dict()["matches"])
"""


def mode_of(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def published_round(model):
    submit("amy", {"orders.txt": '{"order": 4}'})
    cogpit.run_league(write_league({}, submissions="entries", seeds=1, seed=None))
    running.cogpit("publish", "cup.toml", "--out=site", "--packs=packs")


@pytest.mark.parametrize("version", [1, 3, 4, 5])
def test_a_finished_league_is_read_on_a_read_only_disk(version):
    shutil.copytree(ROOT / f"tests/data/format-{version}/league", "stored")
    done = on_a_mount(
        "mount --bind stored stored && mount -o remount,bind,ro stored", sys.executable, "-c", READING
    )
    assert done.stdout == "[0, 0] 200 8\n", done.stderr


def test_reading_an_earlier_format_changes_nothing():
    stored = Path(shutil.copytree(ROOT / "tests/data/format-2/league", "stored"))
    before = {path: path.read_bytes() for path in stored.rglob("*") if path.is_file()}
    cogpit.load(stored).scores()
    cogpit.run_league(stored / "league.toml", out=stored, dry_run=True)
    assert {path: path.read_bytes() for path in stored.rglob("*") if path.is_file()} == before


def test_a_run_that_is_refused_upgrades_nothing():
    stored = Path(shutil.copytree(ROOT / "tests/data/format-3/league", "stored"))
    before = (stored / "league.sqlite").read_bytes()
    with pytest.raises(cogpit.Mistake, match="cannot resume"):
        cogpit.run_league(write_league(TWO, seeds=1, seed=987), out=stored)
    assert (stored / "league.sqlite").read_bytes() == before


def test_a_copy_without_the_dot_files_is_still_a_published_round(model):
    published_round(model)
    subprocess.run("mkdir new && cp -r leagues/cup/* new/", shell=True, check=True)
    with Store.read(Path("new")) as copy, Store.read(Path("leagues/cup")) as original:
        assert copy.state == original.state
    submit("late", {"orders.txt": '{"order": 5}'})
    with pytest.raises(cogpit.Mistake, match=r"'late' is new.*its seeds are known"):
        cogpit.run_league("cup.toml", out="new")


def test_a_published_round_stays_closed_when_its_database_is_lost(model):
    published_round(model)
    Path("leagues/cup/league.sqlite").unlink()
    submit("late", {"orders.txt": '{"order": 5}'})
    with pytest.raises(cogpit.Mistake, match="its seeds are known"):
        cogpit.run_league("cup.toml")


def test_only_their_owner_can_read_a_seed_or_a_packs_private_files(model):
    published_round(model)
    cogpit.compare("bullwhip", "scripted:mirror", "scripted:relay", seeds=1, settings={"weeks": 4})
    secrets = ["leagues/.seed", *(f"leagues/cup/{name}" for name in (".seed", ".round", "league.sqlite"))]
    assert list(map(mode_of, secrets)) == [0o600] * 4
    assert set(map(mode_of, Path("packs").rglob("private"))) == {0o700}


def test_resuming_a_league_of_an_earlier_release_closes_its_secrets():
    stored = Path(shutil.copytree(ROOT / "tests/data/format-3/league", "stored"))
    cogpit.run_league(stored / "league.toml", out=stored)
    assert [mode_of(stored / name) for name in (".seed", "league.sqlite")] == [0o600] * 2


def test_a_newer_format_is_refused():
    write_league(TWO, seeds=1)
    league()
    with sqlite3.connect("leagues/cup/league.sqlite") as db:
        db.execute("PRAGMA user_version = 99")
    db.close()
    with pytest.raises(cogpit.Mistake, match="has format 99, newer than this Cogpit's"):
        cogpit.load("leagues/cup")


@pytest.mark.slow
@pytest.mark.parametrize(("kilobytes", "seeds"), [(24, 2), (150, 2), (400, 20), (900, 90), (2500, 90)])
def test_a_full_disk_is_named_in_a_line(service, kilobytes, seeds):
    write_league({"mine": "prompt:Order."}, seeds=seeds)
    Path("leagues").mkdir()
    done = on_a_mount(f"mount -t tmpfs -o size={kilobytes}k tmpfs leagues", *COGPIT, "league", "cup.toml")
    last = done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
    assert done.returncode == 1
    assert re.fullmatch(r"error: .*(No space left on device|disk is full).*", last)
