"""Is `--stop-early` honest, and what does it save? It resamples real panel scores.

python benchmarks/stopping.py           uses the scores in tests/data
python benchmarks/stopping.py --play    plays relay's anew first
"""

import json
import random
import sys
from statistics import fmean, median
from typing import NamedTuple

from cogpit.stats.intervals import estimate, looks_within, tail_at_look
from intervals import GAMES, SCORES, panel_scores

RELAY_SCORES = SCORES.with_name("relay-scores.json")


class Runs(NamedTuple):
    """The share with a verdict, the seeds that they used, and the share whose last interval held the truth."""

    decided: float
    median_seeds: float
    mean_seeds: float
    covered: float


def differences(cells, others):
    return [fmean(one) - fmean(other) for one, other in zip(cells, others, strict=True)]


def twins(cells, copy):
    """Which copy is which is drawn per seed."""
    return differences(cells, copy) + differences(copy, cells)


def stopped_runs(by_seed, seeds, trials=10_000):
    dice, truth, runs = random.Random(1), fmean(by_seed), []
    for _ in range(trials):
        sample = dice.choices(by_seed, k=seeds)
        for look in looks_within(seeds):
            if (found := estimate(sample[:look], tail_at_look(look, seeds))).sign:
                break
        runs.append((found.sign != 0, look, found.low <= truth <= found.high))
    decided, used, covered = zip(*runs, strict=True)
    return Runs(fmean(decided), median(used), fmean(used), fmean(covered))


if __name__ == "__main__":
    if "--play" in sys.argv:
        played = [panel_scores("bullwhip", "relay", index) for index in range(GAMES["bullwhip"][0])]
        RELAY_SCORES.write_text(json.dumps(played, separators=(",", ":")) + "\n")
    scores = json.loads(SCORES.read_text())
    pairs = {f"twins in {name}": twins(each["noisy"], each["noisy copy"]) for name, each in scores.items()}
    pairs |= {
        f"the default against noisy in {name}": differences(each["default"], each["noisy"])
        for name, each in scores.items()
    }
    pairs["relay against base-stock"] = differences(
        json.loads(RELAY_SCORES.read_text()), scores["bullwhip"]["default"]
    )
    print(
        "| players, with up to 50 seeds | verdict given | median seeds | mean seeds | interval holds the truth |"
    )
    for title, by_seed in pairs.items():
        runs = stopped_runs(by_seed, 50)
        print(
            f"| {title} | {runs.decided:.1%} | {runs.median_seeds:g} | {runs.mean_seeds:.1f} | {runs.covered:.1%} |"
        )
