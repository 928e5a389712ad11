"""The Docker engine, for the tests that need one."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import uuid
from functools import cache
from pathlib import Path

from support.running import ROOT, missing

BASE_IMAGE = os.environ.get("BASE_IMAGE") or "python:3.13-slim"
PROXY_PASSWORD = "made-up-password"


def docker(*arguments, **options):
    return subprocess.check_output(["docker", *map(str, arguments)], text=True, **options).strip()


def inspect(name):
    return json.loads(docker("inspect", name))[0]


def _works(*arguments):
    return subprocess.run(["docker", *arguments], capture_output=True, timeout=300).returncode == 0


@cache
def _lack():
    if not shutil.which("docker") or not _works("info"):
        return "no Docker engine is running"
    if not _works("compose", "version"):
        return "`docker compose` is not installed"
    if not _works("image", "inspect", BASE_IMAGE):
        return f"no base image: run `docker pull {BASE_IMAGE}`, or set BASE_IMAGE (see docs/containers.md)"
    return None


def require_engine():
    if _lack():
        missing(_lack())


@cache
def build_cogpit():
    require_engine()
    for stage in ("cogpit", "cogpit-player"):
        options = [f"--tag={stage}", f"--target={stage}", f"--build-arg=BASE_IMAGE={BASE_IMAGE}"]
        docker("build", "--quiet", *options, "--file=deploy/Dockerfile", ".", cwd=ROOT)


@contextlib.contextmanager
def image(folder):
    tag = f"cogpit-test:{uuid.uuid4().hex[:8]}"
    docker("build", "--quiet", "--tag", tag, folder)
    try:
        yield tag
    finally:
        docker("rmi", "--force", "--no-prune", tag)


@cache
def _rogue_base():
    """It is kept, as the image `cogpit` is, since each step of a build can take seconds."""
    dockerfile = "FROM cogpit-player\nCOPY rogue.py /\n"
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(ROOT / "tests/support/rogue.py", folder)
        Path(folder, "Dockerfile").write_text(dockerfile)
        docker("build", "--quiet", "--tag=cogpit-rogue", folder)
    return "cogpit-rogue"


@contextlib.contextmanager
def rogue_image(mode):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "Dockerfile").write_text(
            f'FROM {_rogue_base()}\nCMD ["python", "/rogue.py", "{mode}"]\n'
        )
        with image(folder) as tag:
            yield tag


def config_with_proxies():
    """The variable that gives the docker command a config.json with proxies, which lead nowhere."""
    folder = Path("docker-config").resolve()
    folder.mkdir()
    (folder / "cli-plugins").symlink_to(Path("~/.docker/cli-plugins").expanduser())
    proxy = f"http://me:{PROXY_PASSWORD}@127.0.0.1:9"
    proxies = dict.fromkeys(("httpProxy", "httpsProxy", "ftpProxy", "allProxy"), proxy) | {"noProxy": "model"}
    (folder / "config.json").write_text(json.dumps({"proxies": {"default": proxies}}))
    return {"DOCKER_CONFIG": str(folder)}


def seat_containers():
    """Those that the command line has started, the newest first."""
    return docker("ps", "--all", "--quiet", "--no-trunc", "--filter=label=cogpit.owner").split()
