"""`make soak`, third part: leagues in seeded weather, on a fake clock. It prints each seed that fails."""

import argparse
import itertools
import multiprocessing
import sys
import time
import traceback
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from cogpit.limits import cores
from support import storms


def attempt(seed):
    """The matches that it played, or 0 if it failed."""
    try:
        return storms.check(seed)
    except Exception as error:
        print(*traceback.format_exception_only(error), sep="", flush=True)
        return 0


def soak(wanted, first_seed):
    began, played = time.monotonic(), []
    with multiprocessing.Pool(cores()) as pool:
        for first in itertools.count(first_seed, 20):
            played += pool.map(attempt, range(first, first + 20), chunksize=1)
            if sum(played) >= wanted or played.count(0) >= 10:
                break
    failed = played.count(0)
    print(
        f"{sum(played)} matches in {len(played)} leagues, in {time.monotonic() - began:.0f} s. {failed} leagues failed."
    )
    return failed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matches", type=int, nargs="?", default=100_000)
    parser.add_argument("--seed", type=int, help="replay this one; COGPIT_LOG=text shows what happens in it")
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    if given.seed is not None:
        print(f"{storms.check(given.seed)} matches, and nothing wrong.")
    else:
        sys.exit(bool(soak(given.matches, given.first_seed)))
