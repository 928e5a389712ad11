"""Are a league's intervals honest, and what does pairing save?

python benchmarks/intervals.py           resamples the panel scores in tests/data/panel-scores.json
python benchmarks/intervals.py --play    plays them anew first (a few minutes)
"""

import json
import random
import sys
from multiprocessing import Pool
from pathlib import Path
from statistics import fmean, pvariance

from cogpit.league.entries import panel
from cogpit.league.schedule import match_seed
from cogpit.league.statistics import estimate, paired_difference
from cogpit.matches.settings import read_settings
from cogpit.matches.simulate import play_turn
from cogpit_baselines import baseline
from cogpit_referee.registry import find_game

SCORES = Path(__file__).parents[1] / "tests/data/panel-scores.json"
# By game: the seeds, the settings, and the baseline that a noisy player follows one turn in four.
GAMES = {
    "bullwhip": (300, {}, "novice"),
    "firm": (300, {}, "taskmaster"),
    "collab-cooking": (100, {"ticks": 300}, "courier"),
}
PLAYERS = ("default", "noisy", "noisy copy")


def panel_scores(name, player, index):
    """One for each partner and slot. The player is one of PLAYERS, or a baseline."""
    game_type, (_, settings, other) = find_game(name), GAMES[name]
    dice, scores = random.Random(f"{player} {index}"), []
    for partner in panel(game_type):
        for own in range(len(game_type.role_names)):
            game = game_type(match_seed(1, index), read_settings(game_type, settings))
            while game.turn < game.turns:
                mine = "" if player in PLAYERS else player
                if player.startswith("noisy") and dice.random() < 0.25:
                    mine = other
                policies = {
                    slot: baseline(name, mine if slot == own else partner.value) for slot in game.slots
                }
                play_turn(game, {slot: policy(game.view(slot)) for slot, policy in policies.items()})
            scores.append(round(game.scores()[own], 3))
    return scores


def coverage(cells, seeds, trials=4000):
    """How often the interval from a sample of seeds holds the mean over all of them."""
    dice, means = random.Random(1), [fmean(seed) for seed in cells]
    truth = fmean(means)
    return fmean(
        low <= truth <= high
        for _, low, high in (estimate(dice.choices(means, k=seeds)) for _ in range(trials))
    )


def false_alarms(cells, copy, seeds, trials=4000):
    """How often two copies of one player are called different. Which copy is which is drawn per seed."""
    dice, pairs = (
        random.Random(1),
        [(fmean(one), fmean(other)) for one, other in zip(cells, copy, strict=True)],
    )
    pairs += [pair[::-1] for pair in pairs]
    return fmean(
        paired_difference(*zip(*dice.choices(pairs, k=seeds), strict=True)).sign != 0 for _ in range(trials)
    )


def saving(cells, others):
    """The variance of a difference from matches drawn one by one, over that from as many on the panel."""
    independent = sum(pvariance([score for seed in side for score in seed]) for side in (cells, others))
    paired = pvariance([fmean(one) - fmean(other) for one, other in zip(cells, others, strict=True)])
    return independent / (paired * len(cells[0]))


if __name__ == "__main__":
    if "--play" in sys.argv:
        with Pool() as pool:
            played = {
                name: {
                    p: pool.starmap(panel_scores, [(name, p, index) for index in range(seeds)])
                    for p in PLAYERS
                }
                for name, (seeds, _, _) in GAMES.items()
            }
        SCORES.write_text(json.dumps(played, separators=(",", ":")) + "\n")
    print("| game | cover at 50 seeds | cover at 5 | copies called different | times fewer matches |")
    for name, scores in json.loads(SCORES.read_text()).items():
        default, noisy, copy = (scores[player] for player in PLAYERS)
        covers = [
            " and ".join(f"{coverage(side, seeds):.1%}" for side in (default, noisy)) for seeds in (50, 5)
        ]
        print(
            f"| {name} | {' | '.join(covers)} | {false_alarms(noisy, copy, 50):.1%} | {saving(default, noisy):.1f} |"
        )
