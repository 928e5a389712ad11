import json
from pathlib import Path

from support.running import cogpit


def league_text(entrants, *, settings="weeks = 4", **keys):
    keys = {"game": "bullwhip", "seeds": 2, "seed": 1, "baselines": False} | keys
    lines = [f"{key} = {json.dumps(value)}" for key, value in keys.items() if value is not None]
    lines += ["[settings]", settings]
    for name, seat in entrants.items():
        lines += ["[[entrant]]", f"name = {json.dumps(name)}", f"seat = {json.dumps(seat)}"]
    return "\n".join(lines)


def write_league(entrants, **keys):
    """Writes ./cup.toml."""
    Path("cup.toml").write_text(league_text(entrants, **keys))
    return Path("cup.toml")


def league(*more, out="leagues/cup", status=0):
    return json.loads(cogpit("league", "cup.toml", "--json", f"--out={out}", *more, status=status).stdout)


def by_name(table):
    return {row["name"]: row for row in table["standings"]}


def finished_matches(out="leagues/cup"):
    return [json.loads(path.read_text()) for path in Path(out).rglob("results.json")]
