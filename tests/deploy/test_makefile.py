"""`make` sets up .venv with a Python that is new enough."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.running import ROOT

# It runs the code after -c as a Python of that version would. Its environments have a pip that installs nothing.
STAND_IN = """#!{executable}
import os, pathlib, shutil, sys
sys.version_info = {version}
if sys.argv[1] == "-c":
    exec(sys.argv[2])
elif sys.argv[1:3] == ["-m", "venv"]:
    if "--clear" in sys.argv:
        shutil.rmtree(sys.argv[-1], ignore_errors=True)
    scripts = pathlib.Path(sys.argv[-1], "bin")
    scripts.mkdir(parents=True, exist_ok=True)
    for name in ("python", "pip"):
        if not (scripts / name).exists():
            (scripts / name).symlink_to(os.path.abspath(__file__))
elif sys.argv[1] == "install" and sys.version_info < (3, 11):
    sys.exit("pip: no matching distribution")
elif sys.argv[1] == "-m":
    print(sys.argv[2], "ran on", *sys.version_info[:2])
"""


@pytest.fixture(autouse=True)
def _checkout_with_two_pythons():
    for name in ("Makefile", "pyproject.toml", "requirements/runtime.txt", "deploy/Dockerfile"):
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, name)
    for name, version in {"old": (3, 9, 0), "new": (3, 11, 0)}.items():
        Path(name).write_text(STAND_IN.format(executable=sys.executable, version=version))
        Path(name).chmod(0o755)


def make_play(python):
    env = os.environ | {"MAKEFLAGS": ""}
    return subprocess.run(["make", "play", f"PYTHON={python}"], env=env, capture_output=True, text=True)


def test_an_old_python_is_refused_and_a_new_one_then_works():
    refused = make_play("./old")
    assert refused.returncode != 0
    assert "Cogpit needs Python 3.11 or later, and this is 3.9" in refused.stderr
    assert not Path(".venv").exists()
    assert "cogpit.from_variables ran on 3 11" in make_play("./new").stdout


def test_the_environment_of_an_old_python_is_made_again():
    subprocess.run(["./old", "-m", "venv", ".venv"], check=True)
    assert "cogpit.from_variables ran on 3 11" in make_play("./new").stdout


def test_an_environment_that_is_new_enough_is_kept():
    subprocess.run(["./new", "-m", "venv", ".venv"], check=True)
    Path(".venv/own-package").touch()
    assert "cogpit.from_variables ran on 3 11" in make_play("./old").stdout
    assert Path(".venv/own-package").exists()
