"""Leagues on a real Dask cluster."""

import contextlib
import json
import re
import sys
from pathlib import Path

import psutil
import pytest

from support import engine
from support.leagues import league, write_league
from support.running import COGPIT, ROOT, cogpit, started, unused_port, wait_for
from support.submitting import submit

pytestmark = pytest.mark.slow
KEYLESS = {"ANTHROPIC_API_KEY": "", "ANTHROPIC_BASE_URL": ""}


@contextlib.contextmanager
def cluster(*workers):
    """Its address and its workers, each of which is given by its variables."""
    port, dask = unused_port(), [sys.executable, "-m", "dask"]
    address, quiet = (
        f"tcp://127.0.0.1:{port}",
        ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"],
    )
    worker = [*dask, "worker", address, "--nthreads=1", "--no-nanny", *quiet]
    with contextlib.ExitStack() as stack:
        stack.enter_context(started(*dask, "scheduler", f"--port={port}", *quiet, env=KEYLESS))
        processes = [stack.enter_context(started(*worker, env=KEYLESS | variables)) for variables in workers]
        for process in processes:
            next(line for line in process.stderr if "Registered to" in line)
        yield address, processes


def count_finished():
    return len(list(Path("leagues/cup").glob("matches/*/results.json")))


@pytest.mark.unforked
def test_a_dask_cluster_that_loses_a_worker_gives_the_local_standings(model):
    write_league({"mine": 'prompt:{"order": 6}'}, seeds=8, baselines=True)
    local = league(out="local")
    with (
        cluster({}, {}) as (address, (doomed, _)),
        started(*COGPIT, "league", "cup.toml", "--json", f"--scheduler={address}", "--workers=1") as run,
    ):
        wait_for(lambda: count_finished() > 60)
        assert any(
            "cogpit_proto" in m.path or "grpc" in m.path for m in psutil.Process(doomed.pid).memory_maps()
        )
        doomed.kill()
        assert count_finished() < local["matches"]
        assert json.loads(run.communicate()[0]) == local
    for replay in Path("local").glob("matches/*/replay.jsonl"):
        assert Path("leagues/cup", replay.relative_to("local")).read_bytes() == replay.read_bytes()


@pytest.mark.containers
@pytest.mark.usefixtures("entries_images")
def test_a_worker_whose_engine_has_no_image_is_sent_them_and_plays_its_share_of_a_round():
    submit("ada", {"bot.py": (ROOT / "deploy/python-player/bot.py").read_text()})
    write_league({}, submissions="entries", seeds=1, roles=["Retailer"], reuse_players=True)
    local = league(out="local")
    with (
        engine.second_engine() as host,
        cluster({"DOCKER_HOST": host, "BASE_IMAGE": "absent"}) as (address, _),
    ):
        assert engine.docker(f"--host={host}", "images", "--quiet") == ""
        run = cogpit("league", "cup.toml", "--json", f"--scheduler={address}", env={"COGPIT_LOG": "json"})
        assert engine.docker(f"--host={host}", "images", "--quiet", "cogpit-entry")
    assert json.loads(run.stdout) == local
    assert re.search(r"matches played: 2 on tcp://127.0.0.1:\d+, 0 on this machine", run.stderr)
    entry, relay = (json.loads(line) for line in run.stderr.splitlines() if '"image_sent"' in line)
    assert relay["image"] == engine.BASE_IMAGE
    # The entry is built on that one, so none of its layers is sent again.
    assert (entry["layers"], relay["layers"]) == (len(engine.inspect(entry["image"])["RootFS"]["Layers"]), 0)


@pytest.mark.containers
def test_images_that_speak_lines_play_on_a_cluster_with_no_base_image(monkeypatch):
    speaks_lines = {"Labels": {"cogpit.protocol": "lines"}, "Cmd": ["perl", "/bot/bot.pl"]}
    with engine.variant(engine.example_image("perl"), **speaks_lines) as tag:
        write_league({"perl": f"image:{tag}"}, seeds=1, roles=["Retailer"])
        monkeypatch.setenv("BASE_IMAGE", f"127.0.0.1:{unused_port()}/absent")
        with cluster({}) as (address, _):
            run = cogpit("league", "cup.toml", "--json", f"--scheduler={address}")
    assert re.search(r"matches played: 2 on tcp", run.stderr)
    assert json.loads(run.stdout)["standings"][0]["fallback_share"] == 0
