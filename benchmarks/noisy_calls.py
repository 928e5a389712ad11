"""The part of `make bench` that shows whether noisy call times can mislead the model service. Its clock is fake."""

import asyncio
import multiprocessing
import random
import sys
from pathlib import Path
from statistics import median

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from cogpit.limits import cores
from support import simulated
from support.fake_clock import on_a_fake_clock

MATCHES, WEEKS, SEEDS = 200, 36, 500


async def slowdown(sigma, seed):
    """Against a service with no limit, to which every match sends each call the moment that it has one."""
    dice = random.Random(seed)
    seconds = [[dice.lognormvariate(0, sigma) for _ in range(WEEKS)] for _ in range(MATCHES)]
    first_tries = {str(week): week for weeks in seconds for week in weeks}

    async def provider(model, request, outcome):
        """A test call, and a call that has timed out and is sent again, take a time of their own."""
        await asyncio.sleep(first_tries.pop(request["messages"][0]["content"], dice.lognormvariate(0, sigma)))
        outcome.status, outcome.tokens = 200, simulated.USED

    async def play(weeks):
        for week in weeks:
            await service.deliver(simulated.call(str(week), model))

    service, model = simulated.service_on(provider, rated=True), simulated.default_model()
    await play([seconds[0].pop(0)])  # a player's other matches wait for its first reply
    began = simulated.now()
    await asyncio.gather(*map(play, seconds))
    return simulated.now() / max(began + sum(seconds[0]), *map(sum, seconds))


def _on_a_fake_clock(sigma, seed):
    return on_a_fake_clock(slowdown(sigma, seed))[0]


def noisy():
    with multiprocessing.Pool(cores()) as pool:
        for sigma in (0.7, 1):
            ratios = pool.starmap(_on_a_fake_clock, [(sigma, seed) for seed in range(SEEDS)])
            print(
                f"Lognormal call times with a sigma of {sigma}, against sending every call at once: "
                f"{median(ratios):.2f} x at the median of {SEEDS} seeds, and {max(ratios):.2f} x at worst.",
                flush=True,
            )
