"""Is reading the team worth anything? A stand-in for a model plays the wide kitchen panel against fixed orders.

It reads only the prompt's text, and gives only orders. examples/orders/kitchen-read-the-team.txt is its rule
in words.

python benchmarks/team_reader.py [SEEDS]
"""

import re
import sys
from multiprocessing import Pool
from statistics import fmean

from cogpit.engine import match_seed
from cogpit.match.plan import read_settings
from cogpit.match.simulate import play_ask
from cogpit.stats.intervals import paired_difference
from cogpit_baselines import baseline
from cogpit_referee.game import Illegal
from cogpit_referee.games.kitchen.game import MOVE, PLAN, CollabCooking

INGREDIENTS = {"veg", "meat", "chopped_veg", "chopped_meat"}
FIXED = ["chop", "pass", "plate", "pot", "fryer", "veg", "meat", "sink", "board", "hold"]


def order_for(prompt):
    def found(pattern, default=""):
        match = re.search(pattern, prompt, re.MULTILINE)
        return match[1] if match else default

    held = [
        item for item in re.findall(r"^ally .*: holding (\w+)", prompt, re.MULTILINE) if item != "nothing"
    ]
    dishes, current, on_chop = (
        int(found(r"served: (\d+)")),
        found(r"force: station (\w+)"),
        found(r"^chop .*: (.*)"),
    )
    preps = int(found(r"preps (\d+)", 0)) + sum(item in INGREDIENTS for item in held)
    serves = int(found(r"serves (\d+)", 0)) + sum(item not in INGREDIENTS for item in held)
    preps += current == "chop" and not dishes and "chopped" in on_chop
    order = {"station": "pass" if preps > serves else "chop"}
    if found(r"dishes (\d+)") == str(dishes) and not held:  # the kitchen is stuck
        if "chopped_veg" in on_chop:
            order = {"station": "plate", "recipe": "salad"}
        elif int(found(r"Tick (\d+)")) > 100:
            order = {"station": "pass" if current == "chop" else "chop"}
    legal = found(r"LEGAL STATIONS: (.*)").split(", ")
    choices = [order["station"], "pot" if order["station"] == "chop" else "plate", "chop", "pass", "hold"]
    station = next(each for each in choices if each in legal)
    return order | {"station": station, "note": f"preps {preps} serves {serves} dishes {dishes}"}


def served(rule, partner, seed, slot, **settings):
    """The rule is a function of the prompt, a fixed station, or None for a brigade cog with no order."""
    game = CollabCooking(seed, read_settings(CollabCooking, {**CollabCooking.wide_settings, **settings}))
    cogs = {each: baseline(game.name, "brigade" if each == slot else partner) for each in game.slots}
    while game.turn < game.turns:
        orders = {}
        if rule and game.due(PLAN):
            reply = rule(game.prompt_text(game.view(slot))) if callable(rule) else {"station": rule}
            try:
                orders[slot] = game.accept(PLAN, slot, reply)
            except Illegal:  # its order is cleared, as in a match
                orders[slot] = {}
        game.step(PLAN, orders)
        play_ask(game, MOVE, {each: cog(game.view(each)) for each, cog in cogs.items()})
    return game.scores()[slot]


def on_the_panel(pool, rule, seeds):
    """By partner, and then by seed. The slot goes round with the seed."""
    return [
        pool.starmap(served, [(rule, partner, match_seed(2, index), index % 4) for index in range(seeds)])
        for partner in CollabCooking.wide_partners
    ]


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 32
    print("| orders |", " | ".join(CollabCooking.wide_partners), "| mean | the reader less this |")
    with Pool() as workers:
        reader = None
        for each in [order_for, None, *FIXED]:
            dishes = on_the_panel(workers, each, count)
            by_seed = [fmean(seed) for seed in zip(*dishes, strict=True)]
            reader = reader or by_seed
            means = " | ".join(f"{fmean(part):.1f}" for part in [*dishes, by_seed])
            less = "{:.1f} ({:.1f} to {:.1f})".format(*paired_difference(reader, by_seed))
            print(f"| {'the reader' if callable(each) else each or 'none'} | {means} | {less} |", flush=True)
