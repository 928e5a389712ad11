"""Seeded histories of a league. After each step it equals a fresh run or is refused, and nothing is bought twice."""

import asyncio
import os
import random
import shutil
import sys
from pathlib import Path

import pytest

import cogpit
from cogpit.blocking import run_blocking
from cogpit.league.league_file import read_league
from cogpit.league.run import play_league
from cogpit.listener import NOBODY
from cogpit.runs.run import RunOptions
from support.leagues import league_text
from support.odd_games import add_a_tax
from support.programs import ASKS_ITS_MODEL, write_bot

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning:cogpit")]

STEPS = 7
OUT = Path("cup")


class History:
    """Each of its methods whose name is in CHANGES or HARMLESS is one thing that can happen to a league."""

    CHANGES = ("edit_module", "edit_data", "edit_orders", "swap_model", "change_rule")
    HARMLESS = (
        "rerun",
        "add_seed",
        "add_entrant",
        "add_comment",
        "write_log",
        "kill",
        "cut_replay",
        "lose_database",
    )

    def __init__(self, dice, service, monkeypatch):
        self.dice, self.service, self.monkeypatch = dice, service, monkeypatch
        self.seeds = 1
        self.entrants = {
            "bot": "python:bot/bot.py:Bot",
            "asker": "python:asker/bot.py:Bot",
            "mine": "prompt:@orders.txt",
        }
        write_bot("bot")
        write_bot("asker", order=ASKS_ITS_MODEL)
        Path("orders.txt").write_text("Order.")

    def edit_module(self):
        Path(self.dice.choice(["bot", "asker"]), "tool.py").write_text(f"EXTRA = {self.dice.randrange(3)}")

    def edit_data(self):
        Path("bot/level.txt").write_text(str(self.dice.randrange(3, 6)))

    def edit_orders(self):
        Path("orders.txt").write_text(self.dice.choice(["Order.", "Order more."]))

    def swap_model(self):
        self.service.name = self.dice.choice(["m", "other"])

    def change_rule(self):
        add_a_tax(self.monkeypatch)

    def rerun(self):
        pass

    def add_seed(self):
        self.seeds = min(2, self.seeds + 1)

    def add_entrant(self):
        self.entrants["late"] = "scripted:novice"

    def add_comment(self):
        with Path(self.dice.choice(["bot", "asker"]), self.dice.choice(["bot.py", "tool.py"])).open(
            "a"
        ) as file:
            file.write("\n# A comment.")

    def write_log(self):
        Path(self.dice.choice(["bot", "asker"]), "output.txt").write_text(str(self.dice.random()))

    def kill(self):
        """The run is cut short at its next few calls, or matches."""
        self.add_seed()
        entries = read_league(self.file(), NOBODY)
        last = self.service.calls + self.dice.randrange(1, 20)

        async def until_killed():
            run = asyncio.create_task(play_league(OUT, entries, RunOptions(workers=1)))
            while not run.done() and self.service.calls < last:
                await asyncio.sleep(0.005)
            run.cancel()
            await asyncio.gather(run, return_exceptions=True)

        run_blocking(until_killed())

    def cut_replay(self):
        path = self.dice.choice(sorted(OUT.glob("matches/*/replay.jsonl")))
        os.truncate(path, self.dice.randrange(path.stat().st_size // 2 + 1))

    def lose_database(self):
        for path in OUT.glob("league.sqlite*"):
            path.unlink()

    def file(self):
        Path("cup.toml").write_text(league_text(self.entrants, seeds=self.seeds, seed=10**13))
        return Path("cup.toml")

    def run(self, out=OUT, **flags):
        """The standings, and the calls that they took."""
        before = self.service.calls
        return cogpit.run_league(self.file(), out=out, **flags).to_dict(), self.service.calls - before


@pytest.mark.parametrize("seed", range(int(os.environ.get("HISTORIES", 2))))
def test_a_result_is_that_of_a_fresh_run_or_is_refused(seed, service, monkeypatch):
    # A worker would not have the changed rule.
    monkeypatch.setattr("cogpit.engine.engine.Router._stays_here", lambda *_: asyncio.sleep(0, True))
    monkeypatch.setattr("cogpit.engine.pool.WORTH_WORKERS", 10**6)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    dice = random.Random(seed)
    history, steps = History(dice, service, monkeypatch), []
    history.run()
    for _ in range(STEPS):
        steps.append(step := dice.choice(dice.choice([History.CHANGES, History.HARMLESS])))
        seeds, calls_before = history.seeds, service.calls
        getattr(history, step)()
        try:
            table, _ = history.run()
        except cogpit.Mistake as refusal:
            assert step in History.CHANGES, f"{steps}: {refusal}"
            table, _ = history.run(replace=True)
        calls, (fresh, all_calls) = service.calls - calls_before, history.run(out="fresh")
        shutil.rmtree("fresh")
        assert table == fresh, steps
        for_a_player, in_flight = all_calls // 2, step == "kill"
        owed = {
            "edit_module": for_a_player,
            "edit_orders": for_a_player,
            "swap_model": all_calls,
            "change_rule": all_calls,
        }
        assert calls <= owed.get(step, all_calls - all_calls * seeds // history.seeds + in_flight), steps
    shutil.rmtree(OUT)  # some of its matches have other rules, and so would not verify
