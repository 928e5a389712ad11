"""The package, installed outside the checkout."""

import json
import os
import re
import subprocess
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import typer.main
from packaging.utils import canonicalize_name

from cogpit.cli.commands import app
from support.browsing import fetch
from support.installing import install
from support.running import ROOT, copy_of_checkout, started


@pytest.fixture
def git_url():
    source = copy_of_checkout(Path("source").resolve())
    git = ["git", "-C", source, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
        subprocess.run(git + step, check=True)
    return f"git+{source.as_uri()}"


EXTRAS = ["distributed", "gepa", "gymnasium", "mcp", "pandas", "pettingzoo"]
SHORT = "--set weeks=4"
FILES = {
    "cup.toml": 'game = "bullwhip"\nseeds = 1\n[settings]\nweeks = 4',
    "served.toml": 'game = "bullwhip"\nseeds = 1\nsubmissions = "entries"\ndollars_per_entrant = 1',
    "lab.toml": 'game = "bullwhip"\n[settings]\nweeks = 4\n[factors]\nshare = ["none", "demand"]\n'
    '[seats]\nall = "scripted:relay"',
    "cases.toml": 'game = "bullwhip"\n[[case]]\nname = "a"\nseed = 1\nslot = 0\nexpect = { order = { is = 4 } }',
}
COMMANDS = [
    *(
        "games",
        "models",
        "prompt firm",
        "check scripted:relay --game bullwhip",
        f"play bullwhip {SHORT} --out one",
    ),
    *(
        "verify one",
        "fork one --at 2",
        "explain one",
        "export one --table turns",
        "cases cases.toml scripted:mirror",
    ),
    *(
        f"compare bullwhip scripted:relay scripted:mirror --seeds 1 {SHORT}",
        "history",
        "league cup.toml --out cup",
    ),
    *("publish cup --out site", "study lab.toml"),
]
SERVERS = ["view one", "class bullwhip --teams 1", "serve served.toml"]
WITH_AN_EXTRA = {"improve": "improve bullwhip prompt:Hello --max-matches 400", "mcp": "mcp"}


def without_all_but_the_runtime(scripts):
    """Hides every installed module that a plain `pip install` would not have brought."""
    runtime = {line.split("==")[0] for line in (ROOT / "requirements/runtime.txt").read_text().splitlines()}
    hidden = [
        module
        for module, projects in packages_distributions().items()
        if not {"cogpit", *runtime} & set(map(canonicalize_name, projects)) and not module.startswith("_")
    ]
    assert set(EXTRAS) <= set(hidden)
    (site,) = scripts.parent.glob("lib/python*/site-packages")
    (site / "hiding.pth").write_text(f"import sys; sys.modules.update(dict.fromkeys({hidden!r}))")


@pytest.mark.slow
@pytest.mark.unforked
@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_every_command_of_an_installed_cogpit_runs_or_names_its_extra(source, request, service):
    scripts = install(request.getfixturevalue(source))
    without_all_but_the_runtime(scripts)
    where = subprocess.check_output(
        [scripts / "python", "-c", "import cogpit; print(cogpit.__file__)"], text=True
    )
    assert where.startswith(str(scripts.parent))
    tried = {command.split()[0] for command in [*COMMANDS, *SERVERS, *WITH_AN_EXTRA.values()]}
    assert tried == set(typer.main.get_command(app).commands)
    Path("entries").mkdir()
    for name, text in FILES.items():
        Path(name).write_text(text)

    def run(command):
        return subprocess.run([scripts / "cogpit", *command.split()], capture_output=True, text=True)

    for command in COMMANDS:
        assert (done := run(command)).returncode == 0, (command, done.stderr)
    for extra, command in WITH_AN_EXTRA.items():
        assert f"pip install 'cogpit[{extra}]'" in run(command).stderr
    without_docker = {"PATH": str(scripts)}  # with it, `serve` would build images
    for command in SERVERS:
        with started(
            scripts / "cogpit", *command.split(), "--listen=127.0.0.1:0", env=without_docker
        ) as server:
            assert (line := server.stdout.readline()), server.stderr.read()
            assert "<title>" in fetch(line.split()[-1]), command


def test_what_needs_an_extra_names_it():
    script = f"""
import sys
sys.modules.update(dict.fromkeys({EXTRAS}))
import cogpit
for use in (
    lambda: cogpit.improve("bullwhip", "prompt:Order four.", max_matches=400),
    lambda: cogpit.compare("firm", "scripted:steady", "scripted:shrewd", scheduler="tcp://127.0.0.1:1"),
    lambda: cogpit.play("firm", [], in_process=True).scores(),
    lambda: cogpit.text_env("firm"),
    lambda: __import__("cogpit.pettingzoo"),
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
