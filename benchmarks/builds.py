"""Compares installations of Cogpit, such as a plain one and a compiled one, on a league of the kitchen's baselines.

python benchmarks/builds.py ENVIRONMENT ENVIRONMENT ...
"""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from speed import side_by_side

# Every release has these players, and gives them the same partners.
LEAGUE = 'game = "collab-cooking"\nseeds = 3\nseed = 1\nbaselines = false\n' + "".join(
    f'[[entrant]]\nname = "my-{name}"\nseat = "scripted:{name}"\n' for name in ("brigade", "runner")
)


def matches_per_second(environment):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "league.toml").write_text(LEAGUE)
        command = [Path(environment, "bin/cogpit").resolve(), "league", "league.toml", "--workers=2"]
        began = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        seconds = time.perf_counter() - began
        return len(list(Path(folder).rglob("results.json"))) / seconds


if __name__ == "__main__":
    environments = sys.argv[1:]
    rates = side_by_side(*(partial(matches_per_second, each) for each in environments), rounds=3)
    for environment, rate in zip(environments, rates, strict=True):
        print(f"{environment}: {rate:.2f} matches/s, {rate / rates[0]:.2f} times the first")
