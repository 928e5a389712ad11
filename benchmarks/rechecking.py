"""Measures how often a bot that plays at random is called changed, when it is unchanged and when it is not.

    python benchmarks/rechecking.py [TRIALS]

Each trial plays a new league of 16 matches of 12 weeks, with a bot that orders 4 to 6 at random. It then runs that
again: twice unchanged, and once for each other range. The range comes from a variable, which Cogpit cannot see.
"""

import os
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import cogpit
from cogpit.listener import NOBODY

BOT = """
import os, random

def act(view):
    return {"order": random.randint(*map(int, os.environ["ORDERS"].split(" to ")))}
"""
LEAGUE = """
game = "bullwhip"
seeds = 2
baselines = false
settings = { weeks = 12 }
entrant = [{ name = "dice", seat = "python:bot.py:act" }]
"""
STORED = "4 to 6"


def is_refused(folder: Path, orders: str) -> bool:
    os.environ["ORDERS"] = orders
    try:
        cogpit.run_league(folder / "league.toml", out=folder / "out", progress=NOBODY)
    except cogpit.Mistake as mistake:
        assert "has changed" in str(mistake), mistake
        return True
    return False


def main(trials: int) -> None:
    runs, refused = Counter[str](), Counter[str]()
    for _ in range(trials):
        with tempfile.TemporaryDirectory() as name:
            (folder := Path(name)).joinpath("bot.py").write_text(BOT)
            (folder / "league.toml").write_text(f"seed = {random.randrange(10**12, 10**13)}{LEAGUE}")
            is_refused(folder, STORED)
            for orders in (STORED, STORED, "6 to 8", "0 to 10"):
                runs[orders] += 1
                refused[orders] += is_refused(folder, orders)
    for orders, count in runs.items():
        print(f"orders of {orders}: called changed in {refused[orders]} of {count} runs")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
