"""The Docker engine, for the tests that need one."""

import json
import os
import shutil
import subprocess
from functools import cache

from support.running import missing

BASE_IMAGE = os.environ.get("BASE_IMAGE") or "python:3.13-slim"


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
