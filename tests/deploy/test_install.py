"""The package, installed outside the checkout."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support.installing import install
from support.running import ROOT, copy_of_checkout


@pytest.fixture
def git_url():
    source = copy_of_checkout(Path("source").resolve())
    git = ["git", "-C", source, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
        subprocess.run(git + step, check=True)
    return f"git+{source.as_uri()}"


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_an_installed_cogpit_plays(source, request):
    scripts = install(request.getfixturevalue(source))
    where = subprocess.check_output(
        [scripts / "python", "-c", "import cogpit; print(cogpit.__file__)"], text=True
    )
    assert where.startswith(str(scripts.parent))
    results = json.loads(subprocess.check_output([scripts / "cogpit", "play", "bullwhip", "--json"]))
    assert results["reason"] == "complete"
    assert [seat["fallbacks"] for seat in results["seats"]] == [{}] * 4


def test_what_needs_an_extra_names_it():
    script = """
import sys
sys.modules.update(dict.fromkeys(["distributed", "gepa", "gymnasium", "mcp", "pandas", "pettingzoo"]))
import cogpit
for use in (
    lambda: cogpit.improve("bullwhip", "prompt:Order four.", max_matches=400),
    lambda: cogpit.compare("firm", "scripted:steady", "scripted:shrewd", scheduler="tcp://127.0.0.1:1"),
    lambda: cogpit.play("firm", [], in_process=True).scores(),
    lambda: cogpit.text_env("firm"),
    lambda: __import__("cogpit.pettingzoo"),
    lambda: __import__("cogpit.cli.commands").cli.commands.mcp(),
):
    try:
        use()
    except (cogpit.Mistake, ImportError) as error:
        print(error)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert re.findall(r"pip install 'cogpit\[(\w+)]'", printed) == [
        "improve",
        "dask",
        "pandas",
        "gymnasium",
        "pettingzoo",
        "mcp",
    ]


def test_make_play_takes_the_variables_of_compose():
    env = os.environ | {"SEAT1_SCRIPTED": "mirror", "SEED": "7", "PLAY_ARGS": "--json --set weeks=4"}
    results = json.loads(subprocess.check_output([sys.executable, "-m", "cogpit.from_variables"], env=env))
    assert results["seed"] == 7
    assert results["turns"] == 4
    assert results["seats"][1]["policy"] == "mirror"


@pytest.mark.slow
def test_an_installed_cogpit_lays_out_what_the_dockerfile_builds_from(wheel):
    laying_out = (
        "import pathlib, cogpit.competition.building as it; it.write_build_context(pathlib.Path('source'))"
    )
    subprocess.run([install(wheel) / "python", "-c", laying_out], check=True)
    laid_out = {
        path.relative_to("source"): path.read_bytes() for path in Path("source").rglob("*") if path.is_file()
    }
    assert laid_out == {path: (ROOT / path).read_bytes() for path in laid_out}
    admitted = [
        line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")
    ]
    assert [name for name in admitted if not Path("source", name).exists()] == ["deploy/rust-player"]
