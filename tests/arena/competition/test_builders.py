"""An entry's build keeps to its limits under either builder, and a fault of the machine turns no entry away."""

import json
import os
import shutil
from pathlib import Path

import pytest

from cogpit.blocking import run_blocking
from cogpit.competition import building
from cogpit.competition.submissions import SubmissionRefused
from support import engine
from support.leagues import write_league
from support.running import cogpit, missing
from support.submitting import submit

pytestmark = [pytest.mark.containers, pytest.mark.usefixtures("entries_images")]


@pytest.fixture(params=["classic", "BuildKit"])
def default_builder(request, monkeypatch):
    """Makes a plain `docker build` use that builder."""
    monkeypatch.setenv("DOCKER_BUILDKIT", str(int(request.param == "BuildKit")))
    if request.param == "BuildKit" and not engine.works("buildx", "version"):
        # That is where scripts/closed-network puts it.
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        monkeypatch.setenv("DOCKER_CONFIG", str(cache / "cogpit/buildx"))
        if not engine.works("buildx", "version"):
            missing("docker buildx is not installed")


def build(step):
    Path("context").mkdir(exist_ok=True)
    Path("context/Dockerfile").write_text(f"FROM {engine.BASE_IMAGE}\nRUN {step}\n")
    Path("context/Dockerfile.rego").write_text("this is not read")
    run_blocking(
        building.build(Path("context"), "cogpit-entry:test-of-limits", "--no-cache", "--network=none")
    )


@pytest.mark.usefixtures("default_builder")
def test_a_build_is_held_to_its_memory_leaves_no_cache_and_shows_why_it_failed(monkeypatch):
    monkeypatch.setattr(building, "BUILD_MEMORY", "64m")
    with pytest.raises(SubmissionRefused) as refusal:
        build("""python -c "print('CAUSE'.lower(), flush=True); b'x' * 300_000_000" """)
    assert "cause" in refusal.value.details
    assert refusal.value.details[-1].endswith("137")
    assert not any("deprecated" in line or "BuildKit" in line for line in refusal.value.details)
    assert "cause" not in engine.docker("system", "df", "--verbose", "--format={{json .BuildCache}}").lower()


def with_a_docker_that(answers, monkeypatch):
    """Puts a `docker` first on the path, which gives those answers to some commands, and passes on the rest."""
    cases = "".join(f"{command}) {script};;\n" for command, script in answers.items())
    Path("bin").mkdir()
    Path("bin/docker").write_text(
        f'#!/bin/sh\ncase "$1" in\n{cases}*) exec {shutil.which("docker")} "$@";;\nesac\n'
    )
    Path("bin/docker").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').resolve()}:{os.environ['PATH']}")


@pytest.mark.parametrize(
    ("said", "is_turned_away"),
    [
        ("toomanyrequests: You have reached your unauthenticated pull rate limit.", False),
        ("received unexpected HTTP status: 503 Service Unavailable", False),
        ("manifest for alpine:0.0 not found: manifest unknown: manifest unknown", True),
    ],
)
def test_only_an_image_that_does_not_exist_is_the_entrants_fault(monkeypatch, said, is_turned_away):
    with_a_docker_that({"pull": f"echo 'Error response from daemon: {said}' >&2; exit 1"}, monkeypatch)
    submit("ada", {"Dockerfile": "FROM alpine:0.0\n"})
    league = write_league({"own": "scripted:mirror"}, submissions="entries", seeds=1)
    told = cogpit("league", league, status=0 if is_turned_away else 1).stderr
    assert ("ada is turned away: the image alpine:0.0 does not exist" in told) == is_turned_away
    assert is_turned_away or (said in told and "turned away" not in told)


@pytest.mark.parametrize(
    ("facts", "base", "why"),
    [
        ({"MemoryLimit": False, "PidsLimit": False}, None, "cannot limit a container's memory or processes"),
        ({"DockerRootDir": "/var/snap/docker/common/var-lib-docker"}, None, "Ubuntu's snap"),
        ({}, "127.0.0.1:1/absent", "can be neither found nor pulled"),
    ],
)
def test_a_machine_that_cannot_seal_a_seat_stops_the_round_and_turns_nobody_away(
    monkeypatch, facts, base, why
):
    with_a_docker_that({"info": f"cat {Path('info.json').resolve()}", "pull": "exit 1"}, monkeypatch)
    Path("info.json").write_text(json.dumps(facts))
    monkeypatch.setenv("BASE_IMAGE", base or engine.BASE_IMAGE)
    submit("ada", {"Dockerfile": "FROM cogpit-player\n"})
    told = cogpit(
        "league", write_league({"own": "scripted:mirror"}, submissions="entries", seeds=1), status=2
    ).stderr
    assert why in told
    assert "turned away" not in told
