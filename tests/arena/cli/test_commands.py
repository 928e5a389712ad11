"""The command line's wiring."""

import inspect
import tomllib

import pytest

import cogpit
from cogpit.cli import commands
from support import running


@pytest.mark.parametrize(
    ("command", "function"),
    [("compare", "compare"), ("league", "run_league"), ("improve", "improve"), ("explain", "explain")],
)
def test_a_commands_flags_are_the_keywords_of_its_function(command, function):
    flags = inspect.signature(getattr(commands, command)).parameters
    keywords = inspect.signature(getattr(cogpit, function)).parameters
    assert flags.keys() - {"as_json", "as_markdown"} == keywords.keys() - {"progress"}


def test_version():
    version = tomllib.loads((running.ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert running.cogpit("--version").stdout == f"cogpit {version}\n"
    assert f"## {version}" in (running.ROOT / "CHANGELOG.md").read_text()
