"""Dishes served by the kitchen's baselines.

python benchmarks/dishes.py table [PLAN_FILE...]    all four, on the built-in plans or on those
python benchmarks/dishes.py generated [FIRST]       brigade on 200 generated plans
python benchmarks/dishes.py orders                  the best four fixed orders on each built-in plan, against brigade
python benchmarks/dishes.py stalls [FIRST]          orders that cover the work, on the built-in plans and 200 others
"""

import itertools
import random
import sys
from multiprocessing import Pool
from pathlib import Path
from statistics import fmean

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from cogpit.match.simulate import play_out, policy_of
from cogpit_baselines.kitchen import BASELINES
from cogpit_baselines.registry import takes_plans
from cogpit_referee.games.kitchen.floor_plans import BUILT_IN, built_in_plan
from cogpit_referee.games.kitchen.game import MOVE, PLAN, CollabCooking
from cogpit_referee.games.kitchen.settings import KitchenSettings
from plan_generator import FAMILIES, generate
from support.simulating import play_ask

SEEDS = range(10)


def dishes(floor, baseline, seed, tickets="cycle"):
    """Those of the whole match, and those of its last 200 ticks."""
    game, policy = new_kitchen(floor, seed, tickets=tickets), policy_of(CollabCooking.name, baseline)
    scores = {}

    def watched(view, kind):
        scores[view.tick] = view.dishes
        return policy(view, kind)

    watched.takes_plans = takes_plans(policy)
    play_out(game, [watched] * len(game.slots))
    return game.scores()[0], game.scores()[0] - scores[game.turns - 199]


def new_kitchen(floor, seed, **settings):
    return CollabCooking(seed, KitchenSettings(floor=floor, **settings))


def under_orders(floor, jobs, seed, ticks=900):
    """Returns the dishes of four executors with those jobs, and the most ticks in a row in which all stood idle."""
    game, executor = new_kitchen(floor, seed, ticks=ticks), BASELINES.policies["brigade"]
    game.step(PLAN, {slot: game.accept(PLAN, slot, {"station": job}) for slot, job in enumerate(jobs)})
    idle = longest = 0
    while game.turn < game.turns:
        play_ask(game, MOVE, {slot: executor(game.view(slot)) for slot in game.slots})
        idle = idle + 1 if game.kitchen.tickets and all(how == "idle" for how, _ in game.kitchen.deeds) else 0
        longest = max(longest, idle)
    return game.scores()[0], longest


def covering_jobs(floor, number):
    """Returns random jobs with a chop and a pass that reach all the work between them, or None if there are none."""
    legal, dice = new_kitchen(floor, 0).legal, random.Random(number)
    needed = {"veg", "meat", "plate", "pot", "fryer"}
    pairs = [
        (chopping, passing)
        for chopping, passing in itertools.permutations(range(4), 2)
        if "chop" in legal[chopping]
        and "pass" in legal[passing]
        and needed <= {*legal[chopping], *legal[passing]}
    ]
    if not pairs:
        return None
    chosen = dict(zip(dice.choice(pairs), ("chop", "pass"), strict=True))
    return [
        chosen.get(slot) or dice.choice([job for job in legal[slot] if job != "hold"]) for slot in range(4)
    ]


def stalls(pool, first):
    plans = [(built_in_plan(name), number) for name in BUILT_IN for number in range(10)]
    plans += [(generate(number), number) for number in range(first, first + 200)]
    runs = [(floor, jobs, number) for floor, number in plans if (jobs := covering_jobs(floor, number))]
    longest = [ticks for _, ticks in pool.starmap(under_orders, runs, 4)]
    stalled = [
        (number, jobs, ticks) for (_, jobs, number), ticks in zip(runs, longest, strict=True) if ticks >= 50
    ]
    print(
        f"{len(runs)} matches; all four cogs idled for {max(longest)} ticks in a row at most. Stalled: {stalled}"
    )


def orders(pool):
    """Chooses each plan's orders in two rounds on other seeds, and then measures them on SEEDS."""

    def mean(floor, jobs, seeds, ticks=900):
        return fmean(
            served for served, _ in pool.starmap(under_orders, [(floor, jobs, seed, ticks) for seed in seeds])
        )

    print("| plan | orders | dishes | brigade |")
    rows = []
    for name in BUILT_IN:
        floor = built_in_plan(name)
        legal = new_kitchen(floor, 0).legal
        teams = [
            jobs
            for others in itertools.combinations_with_replacement(
                ("chop", "pass", "plate", "pot", "fryer"), 2
            )
            for jobs in dict.fromkeys(
                [("chop", "pass", *others), (*others[::-1], "pass", "chop"), ("chop", *others, "pass")]
            )
            if all(job in reach for job, reach in zip(jobs, legal, strict=True))
        ]
        likely = sorted(teams, key=lambda jobs: -mean(floor, jobs, (100, 101), 400))[:6]
        best = max(likely, key=lambda jobs: mean(floor, jobs, range(102, 110)))
        rows.append([mean(floor, best, SEEDS), mean(floor, (), SEEDS)])
        print(f"| {name} | {' '.join(best)} | {rows[-1][0]:.1f} | {rows[-1][1]:.1f} |", flush=True)
    ordered, free = map(fmean, zip(*rows, strict=True))
    print(f"| mean | | {ordered:.1f} ({ordered / free:.0%}) | {free:.1f} |")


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
            case ["orders"]:
                orders(workers)
            case ["stalls", *start]:
                stalls(workers, int(start[0]) if start else 0)
            case _:
                sys.exit(__doc__)
