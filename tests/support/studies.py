import json
from pathlib import Path

from support.running import cogpit


def write_study(tables, *, settings="weeks = 4", **keys):
    """Writes ./lab.toml."""
    keys = {"game": "bullwhip", "seed": 1} | keys
    lines = [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
    Path("lab.toml").write_text("\n".join([*lines, "[settings]", settings, tables]))


def study(*more, status=0):
    return json.loads(cogpit("study", "lab.toml", "--json", "--out=lab", *more, status=status).stdout)


def table(name, folder="lab"):
    return list(
        map(json.loads, cogpit("export", folder, "--table", name, "--format=jsonl").stdout.splitlines())
    )
