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


def has_all_of(found, stored):
    """Whether a study's figures hold all that an earlier release gave, but for intervals that now stop at zero."""
    if isinstance(stored, dict):
        return all(
            has_all_of(found[key], value) or (key in ("low", "high") and found[key] == 0)
            for key, value in stored.items()
        )
    if isinstance(stored, list):
        return len(found) == len(stored) and all(map(has_all_of, found, stored))
    return found == stored
