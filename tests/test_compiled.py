"""The compiled wheel plays just as plain Python does."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.installing import install, wheel
from support.running import ROOT, missing, rogue

pytestmark = pytest.mark.slow

PLAYING = """
import sys
import cogpit
from cogpit_baselines.kitchen import brain

print(brain.__file__)
out, garbled = sys.argv[1:]
teams = [("brigade",) * 4, ("runner", "passer", "courier", "chopper")]
for seed, plan in enumerate("open cramped forced crowded asymmetric circuit ring figure-eight".split()):
    seats = [f"scripted:{name}" for name in teams[seed % 2]]
    settings = {"kitchen": plan, "ticks": 300}
    cogpit.play("collab-cooking", seats, seed=seed, settings=settings, in_process=True, out=f"{out}/{plan}")
lockstep = {"ticks": 150, "clock": "lockstep", "requests_per_minute": 0, "tick_timeout": 30}
ordered = ['prompt:{"station": "chop", "zone": "left"}', "prompt:No order."]
cogpit.play("collab-cooking", ordered, seed=1, settings=lockstep, in_process=True, out=f"{out}/ordered")
cogpit.play("collab-cooking", [], seed=1, settings=lockstep, out=f"{out}/over-grpc")
cogpit.play("bullwhip", [garbled], seed=1, settings={"weeks": 6}, in_process=True, out=f"{out}/bullwhip")
cogpit.play("firm", ["scripted:shrewd"], seed=1, in_process=True, out=f"{out}/firm")
"""


def replays_by(python, out):
    """Where its brain was loaded from, and the bytes of each match."""
    brain = subprocess.check_output([python, "-c", PLAYING, out, rogue("illegal")], text=True).strip()
    return Path(brain).suffix, {
        path.parent.name: path.read_bytes() for path in Path(out).glob("*/replay.jsonl")
    }


def test_the_compiled_wheel_gives_the_same_replays(model, monkeypatch):
    if not shutil.which("cc"):
        missing("there is no C compiler")
    monkeypatch.setenv("HATCH_BUILD_HOOKS_ENABLE", "1")
    python = install(wheel()) / "python"
    suffix, compiled = replays_by(python, "environment/compiled")
    assert (suffix, len(compiled)) == (".so", 12)
    assert replays_by(sys.executable, "plain") == (".py", compiled)
    # What no replay shows: the seat's clock, and that environments can still be copied.
    tests = ["tests/test_match_loop.py", "tests/test_text_env.py::test_a_copy_made_at_any_step_goes_on_alike"]
    subprocess.run([python, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests], cwd=ROOT, check=True)
