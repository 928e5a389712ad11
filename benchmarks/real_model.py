"""Seats a real model in a short match of each game, and prints how many of its decisions were accepted.

python benchmarks/real_model.py MODEL_ID [FOLDER]
"""

import sys
import tempfile
import time
from pathlib import Path

import cogpit

ORDERS = Path(__file__).parents[1] / "examples/orders"
# By game: the standing orders, the kind of ask that goes to the model, and a short match.
MATCHES = {
    "bullwhip": ("bullwhip-supply-line", "order", {"weeks": 8}),
    "firm": ("firm-fair-deal", "shift", {"shifts": 4}),
    "collab-cooking": ("kitchen-follow-the-board", "plan", {"clock": "lockstep", "ticks": 200}),
}
NO_HURRY = {"reply_timeout": 300, "episode_timeout": 0}


def main(model_id, folder):
    for game, (orders, kind, settings) in MATCHES.items():
        began = time.monotonic()
        seat = f"prompt:@{ORDERS / orders}.txt"
        match = cogpit.play(
            game, seat, seed=7, settings=settings | NO_HURRY, model=model_id, out=Path(folder, game)
        )
        decisions = match.decisions().query(f"slot == 0 and kind == '{kind}'")
        accepted = decisions[decisions["fallback"].isna()]
        print(
            f"{game}: {len(accepted)} of {len(decisions)} decisions accepted, {sum(accepted['attempts'] == 1)} of them "
            f"at the first attempt; fallbacks {match.to_dict()['seats'][0]['fallbacks']}; "
            f"{time.monotonic() - began:.0f} s",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], sys.argv[2] if sys.argv[2:] else scratch)
