"""The package, installed outside the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.installing import install, wheel
from support.running import copy_of_checkout


def git_url():
    source = copy_of_checkout(Path("source").resolve())
    git = ["git", "-C", source, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
        subprocess.run(git + step, check=True)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_cogpit_plays(source):
    scripts = install(source())
    where = subprocess.check_output(
        [scripts / "python", "-c", "import cogpit; print(cogpit.__file__)"], text=True
    )
    assert where.startswith(str(scripts.parent))
    results = json.loads(subprocess.check_output([scripts / "cogpit", "play", "bullwhip", "--json"]))
    assert (results["reason"], [seat["fallbacks"] for seat in results["seats"]]) == ("complete", [{}] * 4)


def test_make_play_takes_the_variables_of_compose():
    env = os.environ | {"SEAT1_SCRIPTED": "mirror", "SEED": "7", "PLAY_ARGS": "--json --set weeks=4"}
    results = json.loads(subprocess.check_output([sys.executable, "-m", "cogpit.from_variables"], env=env))
    assert (results["seed"], results["turns"], results["seats"][1]["policy"]) == (7, 4, "mirror")
