"""Do orders matter? Four prompt seats, whose model is a local server that gives fixed or random orders.

python benchmarks/orders.py [PLAN_FILE...]
"""

import json
import os
import random
import re
import sys
import tempfile
from multiprocessing import Pool
from pathlib import Path
from statistics import fmean

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import uvloop

from cogpit.match.plan import MatchPlan, read_settings
from cogpit.match.run import run_match
from cogpit.players.kinds import PROMPT, SpecContext
from cogpit_referee.games.kitchen import CollabCooking
from dishes import SEEDS, dishes
from support.fake_model import FakeModel, standing_orders

# By slot. In `forced`, slots 0 and 2 are on the left.
SENSIBLE = {
    "open": ["chop", "chop", "pass", "plate"],
    "cramped": ["chop", "chop", "pass", "plate"],
    "forced": ["chop", "pot", "plate", "pass"],
}


def reply(request):
    orders, prompt = standing_orders(request), request["messages"][0]["content"]
    if not orders.startswith("random"):
        return json.dumps({"station": orders})
    dice = random.Random(orders + prompt)
    order = {"station": dice.choice(re.search("LEGAL STATIONS: (.*)", prompt)[1].split(", "))}
    if "station" not in orders:
        allies = ["none", *re.findall(r"^ally \d, (\w+)", prompt, re.MULTILINE)]
        order["recipe"] = dice.choice(["salad", "soup", "fries", "any"])
        order["zone"] = dice.choice(["left", "right", "pass", "any"])
        order |= {"handoff": dice.choice(allies), "yield_to": dice.choice(allies)}
    return json.dumps(order)


def served(kitchen, standing, seed):
    values = {"kitchen": kitchen, "clock": "lockstep", "requests_per_minute": 0, "tickets": "cycle"}
    game = CollabCooking(seed, read_settings(CollabCooking, values))
    with FakeModel() as model, tempfile.TemporaryDirectory() as out:
        model.script = reply
        os.environ.update(ANTHROPIC_API_KEY=model.KEY, ANTHROPIC_BASE_URL=model.url)
        occupants = [PROMPT.with_orders(orders, SpecContext(CollabCooking)) for orders in standing]
        results = uvloop.run(
            run_match(MatchPlan(game=game, occupants=occupants, out=Path(out), in_process=True))
        )
    assert not any(seat["fallbacks"] or seat["stats"]["missed_moves"] for seat in results["seats"])
    return results["summary"]["dishes"]


if __name__ == "__main__":
    print("| plan | brigade | sensible | random station | random in every field | hold |")
    with Pool() as pool:
        for plan in sys.argv[1:] or SENSIBLE:
            floor = read_settings(CollabCooking, {"kitchen": plan}).floor
            means = [
                fmean(
                    total for total, _ in pool.starmap(dishes, [(floor, "brigade", seed) for seed in SEEDS])
                )
            ]
            for team in (SENSIBLE[Path(plan).stem], ["random station"] * 4, ["random"] * 4, ["hold"] * 4):
                means.append(fmean(pool.starmap(served, [(plan, team, seed) for seed in SEEDS])))
            print(f"| {Path(plan).stem} |", " | ".join(f"{mean:.1f}" for mean in means), "|", flush=True)
