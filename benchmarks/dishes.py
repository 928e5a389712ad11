"""Dishes served by the kitchen's baselines.

python benchmarks/dishes.py table [PLAN_FILE...]    all four, on the built-in plans or on those
python benchmarks/dishes.py generated [FIRST]       brigade on 200 generated plans
"""

import sys
from multiprocessing import Pool
from pathlib import Path
from statistics import fmean

from cogpit.match.simulate import play_ask
from cogpit_baselines.kitchen import BASELINES
from cogpit_referee.games.kitchen.floor_plans import BUILT_IN, built_in_plan
from cogpit_referee.games.kitchen.game import CollabCooking
from cogpit_referee.games.kitchen.settings import KitchenSettings
from plan_generator import FAMILIES, generate

SEEDS = range(10)


def dishes(floor, baseline, seed, tickets="cycle"):
    """Those of the whole match, and those of its last 200 ticks."""
    game, policy = (
        CollabCooking(seed, KitchenSettings(floor=floor, tickets=tickets)),
        BASELINES.policies[baseline],
    )
    scores = []
    while game.turn < game.turns:
        play_ask(game, game.kinds[-1], {slot: policy(game.view(slot)) for slot in game.slots})
        scores.append(game.scores()[0])
    return scores[-1], scores[-1] - scores[-201]


def table(pool, paths):
    plans = {Path(path).stem: Path(path).read_text() for path in paths} or {
        n: built_in_plan(n) for n in BUILT_IN
    }
    print("| plan |", " | ".join(BASELINES.policies), "|")
    rows = []
    for name, floor in plans.items():
        runs = ([(floor, baseline, seed) for seed in SEEDS] for baseline in BASELINES.policies)
        rows.append([fmean(total for total, _ in pool.starmap(dishes, run)) for run in runs])
        print(f"| {name} |", " | ".join(f"{mean:.1f}" for mean in rows[-1]), "|", flush=True)
    print("| mean |", " | ".join(f"{fmean(column):.1f}" for column in zip(*rows, strict=True)), "|")


def generated(pool, first):
    served = pool.starmap(
        dishes, [(generate(n), "brigade", n, "shuffled") for n in range(first, first + 200)], 4
    )
    print("| family | mean | least | 10 or more | some in the last 200 ticks |")
    for place, family in enumerate(FAMILIES):
        totals, late = zip(*served[(place - first) % len(FAMILIES) :: len(FAMILIES)], strict=True)
        counts = f"{sum(total >= 10 for total in totals)} | {sum(map(bool, late))}"
        print(f"| {family.__name__} | {fmean(totals):.1f} | {min(totals):.0f} | {counts} |")
    print("weakest:", {n: run for n, run in enumerate(served, first) if run[0] < 14 or run[1] < 2})


if __name__ == "__main__":
    with Pool() as workers:
        match sys.argv[1:]:
            case ["table", *files]:
                table(workers, files)
            case ["generated", *start]:
                generated(workers, int(start[0]) if start else 0)
            case _:
                sys.exit(__doc__)
