"""Prints the seconds that Inspect AI takes to make a league's calls: so many samples, each of 36 calls in a row."""

import sys
import tempfile
import time

began = time.perf_counter()

from inspect_ai import Task, eval  # noqa: E402 - its import is part of its time, as Cogpit's is
from inspect_ai.dataset import Sample  # noqa: E402
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, get_model  # noqa: E402
from inspect_ai.solver import solver  # noqa: E402

SAMPLES, TURNS = int(sys.argv[1]), 36
# About as long as Bullwhip's rules, and its view in the middle of a match.
RULES, VIEW = "Rules. " * 330, "4 4 4 12 0 6 4\n" * 40


@solver
def play():
    async def solve(state, generate):
        for turn in range(TURNS):
            view = ChatMessageUser(content=f"{state.sample_id} {turn}\n{VIEW}")
            state.output = await get_model().generate([ChatMessageSystem(content=RULES), view])
        return state

    return solve


with tempfile.TemporaryDirectory() as logs:
    task = Task(dataset=[Sample(input="Play.") for _ in range(SAMPLES)], solver=play())
    (log,) = eval(
        task,
        model="anthropic/claude-haiku-5-5",
        model_args={"streaming": False},
        max_tokens=1024,
        log_dir=logs,
        display="none",
    )
assert log.status == "success", log.error
print(time.perf_counter() - began)
