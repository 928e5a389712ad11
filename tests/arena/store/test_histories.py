"""Seeded histories of a league, a comparison or a study.

After each step its result equals a fresh run's or is refused, and nothing is bought twice. A bot that plays at random
gives no fresh run to compare with, so its matches must be replaced after every edit, and kept after anything else.
"""

import asyncio
import os
import random
import shutil
import sys
from pathlib import Path

import pytest

import cogpit
from support import running
from support.leagues import league_text
from support.odd_games import add_a_tax
from support.programs import ASKS_ITS_MODEL, PARTS, SEATS, set_part, write_bot, write_project
from support.studies import write_study

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning:cogpit")]

STEPS = 6
OUT = Path("out")
FORMS = ("league", "comparison", "study")
EDITS = ("edit_a_part", "edit_a_part", "change_a_variable")
CHANGES = (*EDITS, "edit_the_asker", "edit_orders", "swap_model", "change_rule")
HARMLESS = ("rerun", "add_seed", "add_entrant", "add_comment", "save_a_script", "export", "touch")
ACCIDENTS = ("kill", "cut_replay", "alter_a_digit", "spoil_results", "lose_database")


class Killed(Exception):
    pass


class History:
    """Each of its methods that is named in CHANGES, HARMLESS or ACCIDENTS is one thing that can happen to a run."""

    def __init__(self, number, service, monkeypatch):
        self.dice, self.service, self.monkeypatch = random.Random(number), service, monkeypatch
        # Any nine histories in a row have every form with every kind of seat.
        self.form, kind = FORMS[number % 3], list(SEATS)[(number + number // 3) % 3]
        self.is_random = number % 4 == 2
        self.seeds, self.edits, self.unseen = 1, 0, 0
        self.entrants = {"bot": SEATS[kind], "mine": "prompt:@orders.txt", "asker": "python:asker/bot.py:Bot"}
        write_project("random.randint(4, 6)" if self.is_random else "4")
        write_bot("asker", order=ASKS_ITS_MODEL)
        Path("orders.txt").write_text("Order.")

    def edit_a_part(self):
        # A random bot's edit leaves its play as it was, and so can be caught by the file alone.
        self.edits += 1
        number, padding = (0, self.edits) if self.is_random else (self.dice.randrange(3), 0)
        set_part(self.dice.choice(PARTS), number, padding)

    def change_a_variable(self):
        self.unseen = self.unseen + 4 if self.is_random else self.dice.randrange(3)
        self.monkeypatch.setenv("UNSEEN", str(self.unseen))

    def edit_the_asker(self):
        Path("asker/tool.py").write_text(f"EXTRA = {self.dice.randrange(3)}")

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
        folder = "asker" if self.is_random else self.dice.choice(["bot", "asker"])
        with Path(folder, "bot.py").open("a") as file:
            file.write("\n# A comment.")

    def save_a_script(self):
        Path("bot/plot.py").write_text(f"print({self.dice.random()})")

    def export(self):
        running.cogpit("export", OUT, "--table=decisions", "--out=bot/decisions.csv")

    def touch(self):
        Path(self.dice.choice(PARTS)).touch()

    def kill(self):
        """The run is cut short after a few calls, with no chance to put its records in order."""
        self.add_seed()
        last = self.service.calls + self.dice.randrange(1, 8)

        def progress(scheduler):
            if self.service.calls >= last:
                scheduler.stop(Killed())

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("cogpit.engine.scheduler.Scheduler._tell_progress", progress)
            patch.setattr("cogpit.engine.scheduler.POLL_SECONDS", 0.001)
            try:
                self.run()
            except Killed:
                return

    def some_file(self, name):
        return self.dice.choice(sorted(OUT.glob(f"matches/*/{name}")))

    def cut_replay(self):
        path = self.some_file("replay.jsonl")
        os.truncate(path, self.dice.randrange(path.stat().st_size // 2 + 1))

    def alter_a_digit(self):
        path = self.some_file("replay.jsonl")
        path.write_text(path.read_text().replace('"order":', '"order":1', 1))

    def spoil_results(self):
        self.some_file("results.json").write_text("{")

    def lose_database(self):
        for path in OUT.glob("league.sqlite*"):
            path.unlink()

    def play(self, out, **flags):
        terms = {"seeds": self.seeds, "seed": 10**13}
        if self.form == "comparison":
            specs = [f"{name}={seat}" for name, seat in self.entrants.items()][:2]
            return cogpit.compare(
                "bullwhip", *specs, settings={"weeks": 4}, partners="scripted:mirror", out=out, **terms
            )
        if self.form == "league":
            Path("cup.toml").write_text(league_text(self.entrants, roles=["Retailer", "Factory"], **terms))
            return cogpit.run_league("cup.toml", out=out, **flags)
        seats = {name: f"{name}={seat}" for name, seat in self.entrants.items()}
        levels = (
            f"{name} = {{ seats = {{ Retailer = {seat!r}, Factory = {seat!r} }} }}"
            for name, seat in seats.items()
        )
        write_study("\n".join(["[factors.who]", *levels]), repeats=2, **terms)
        return cogpit.run_study("lab.toml", out=out, **flags)

    def run(self, out=OUT, **flags):
        """Returns the scores, the ids of the bot's matches, and the number of calls that the run took."""
        before = self.service.calls
        result = self.play(out, **flags)
        result.decisions()  # every replay can be read
        scores = result.scores()
        is_the_bots = scores["match"].isin(scores.query("player == 'bot'")["match"])
        comparable = scores[~is_the_bots] if self.is_random else scores
        rows = comparable[["seed_index", "slot", "player", "score"]].values.tolist()
        return rows, set(scores[is_the_bots]["match"]), self.service.calls - before


@pytest.mark.parametrize("number", range(int(os.environ.get("HISTORIES", 3))))
def test_a_result_is_that_of_a_fresh_run_or_is_refused(number, service, monkeypatch):
    # A worker would not have the changed rule.
    monkeypatch.setattr("cogpit.engine.engine.Router._stays_here", lambda *_: asyncio.sleep(0, True))
    monkeypatch.setattr("cogpit.runs.rechecking.Recheck._is_in_workers", lambda *_: asyncio.sleep(0, False))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    history, steps = History(number, service, monkeypatch), []
    _, bots_matches, _ = history.run()
    for _ in range(STEPS):
        steps.append(step := history.dice.choice(history.dice.choice([EDITS, CHANGES, HARMLESS, ACCIDENTS])))
        seeds, calls_before, matches_before = history.seeds, service.calls, bots_matches
        getattr(history, step)()
        try:
            scores, bots_matches, _ = history.run()
        except cogpit.Mistake as refusal:
            assert step in CHANGES, f"{steps}: {refusal}"
            scores, bots_matches, _ = history.run(replace=True)
        calls, (fresh, _, all_calls) = service.calls - calls_before, history.run(out="fresh")
        shutil.rmtree("fresh")
        assert scores == fresh, steps
        if step not in CHANGES:
            assert bots_matches >= matches_before, steps
        if history.is_random and step in EDITS:
            assert bots_matches.isdisjoint(matches_before), steps
        is_paid_anew = step in CHANGES and step not in EDITS
        assert calls <= (all_calls if is_paid_anew else all_calls - all_calls * seeds // history.seeds), steps
    shutil.rmtree(OUT)  # some of its matches have other rules, and so would not verify
