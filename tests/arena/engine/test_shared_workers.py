"""Real workers that report to an engine, while it serves one run or several."""

import asyncio
import contextlib
import errno
from pathlib import Path

import pytest

from cogpit.blocking import run_blocking
from cogpit.engine import open_engine
from cogpit.league.dropouts import Dropouts
from cogpit.league.league_file import read_league
from cogpit.league.run import play_league
from cogpit.listener import NOBODY
from cogpit.runs.run import RunOptions
from support.leagues import write_league
from support.running import cogpit

pytestmark = pytest.mark.processes

# It is slow to leave, and says in a file when it has begun and when it has left.
LINGERING = """
import pathlib, time

def act(view):
    pathlib.Path("begun").touch()
    time.sleep(1)
    pathlib.Path("left").touch()
    return {"order": 4}
"""


def test_a_full_disk_while_a_worker_reports_is_named(service, monkeypatch):
    def fill_the_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("cogpit.engine.engine.FEW_TURNS", 0)
    monkeypatch.setattr(Dropouts, "fell_back", fill_the_disk)
    service.answer = lambda request: "Hmm."
    write_league({"mine": "prompt:Order."}, seeds=1)
    said = cogpit("league", "cup.toml", status=1).stderr
    assert "No space left on device" in said.splitlines()[-1]
    assert "died" not in said


def test_a_run_that_is_cancelled_has_no_worker_left_playing_although_another_run_goes_on(service):
    service.fault = lambda request: "hang" if "Wait." in str(request) else None
    Path("bot").mkdir()
    Path("bot/bot.py").write_text(LINGERING)
    waiting = read_league(write_league({"waiting": "prompt:Wait."}, seeds=1), NOBODY)
    cancelled = read_league(write_league({"slow": "python:bot/bot.py:act"}, seeds=1), NOBODY)

    async def cancel_one_of_two():
        async with open_engine(NOBODY, workers=1) as engine:
            options = RunOptions(engine=engine)
            other = asyncio.create_task(play_league(Path("other"), waiting, options))
            first = asyncio.create_task(play_league(Path("cancelled"), cancelled, options))
            while not (service.hung and Path("begun").exists()):
                await asyncio.sleep(0.01)
            Path("left").unlink(missing_ok=True)
            await end(first)
            had_left, files = Path("left").exists(), state_of(Path("cancelled"))
            await asyncio.sleep(1.5)
            assert had_left
            assert state_of(Path("cancelled")) == files
            assert not other.done()
            await end(other)

    run_blocking(cancel_one_of_two())


async def end(task):
    task.cancel()
    with contextlib.suppress(asyncio.CancelledError):
        await task


def state_of(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
