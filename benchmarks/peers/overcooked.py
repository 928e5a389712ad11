"""Prints the steps a second of overcooked-ai, with its lossless encoding for both cooks."""

import random
import time

from overcooked_ai_py.mdp.actions import Action
from overcooked_ai_py.mdp.overcooked_env import OvercookedEnv
from overcooked_ai_py.mdp.overcooked_mdp import OvercookedGridworld

STEPS = 4000

env = OvercookedEnv.from_mdp(
    OvercookedGridworld.from_layout_name("cramped_room"), horizon=STEPS + 9, info_level=0
)
dice = random.Random(1)
moves = [dice.choices(Action.ALL_ACTIONS, k=2) for _ in range(STEPS)]
env.step(moves[0])  # the first builds its planner
began = time.perf_counter()
for move in moves:
    env.lossless_state_encoding_mdp(env.step(move)[0])
print(STEPS / (time.perf_counter() - began))
