"""Prints the steps a second of JaxMARL's Overcooked on one core, for as many kitchens at once as its argument says.

The steps are compiled into one loop, as a trainer in JAX has them, and each makes both cooks' observations.
"""

import os
import sys
import time

# JAX counts the cores when it is imported.
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import jax  # noqa: E402
import jaxmarl  # noqa: E402

KITCHENS = int(sys.argv[1])
STEPS = max(400, 100_000 // KITCHENS)

env = jaxmarl.make("overcooked")


def step(state, key):
    moves = jax.random.randint(key, (len(env.agents),), 0, env.action_space(env.agents[0]).n)
    observations, state, *_ = env.step(key, state, dict(zip(env.agents, moves, strict=True)))
    return state, sum(observation.sum() for observation in observations.values())


def play(key):
    return jax.lax.scan(step, env.reset(key)[1], jax.random.split(key, STEPS))[1]


key = jax.random.PRNGKey(1)
run, keys = (
    (jax.jit(play), key) if KITCHENS == 1 else (jax.jit(jax.vmap(play)), jax.random.split(key, KITCHENS))
)
run(keys).block_until_ready()  # the first call compiles
began = time.perf_counter()
run(keys).block_until_ready()
print(KITCHENS * STEPS / (time.perf_counter() - began))
