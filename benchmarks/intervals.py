"""Are a league's intervals honest, and what does pairing save?

python benchmarks/intervals.py           resamples the panel scores in tests/data/panel-scores.json
python benchmarks/intervals.py --play    plays them anew first (a few minutes)
python benchmarks/intervals.py --wide    plays the wide panels of tests/data/wide-scores.json anew first
"""

import itertools
import json
import random
import sys
from multiprocessing import Pool
from pathlib import Path
from statistics import fmean, pvariance

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from cogpit.engine import match_seed
from cogpit.league.panels import panel_of
from cogpit.match.plan import read_settings
from cogpit.stats.intervals import estimate, paired_difference, rank_ranges
from cogpit_baselines import baseline
from cogpit_baselines.registry import baselines_of
from cogpit_referee.registry import find_game
from support.simulating import play_ask

SCORES = Path(__file__).parents[1] / "tests/data/panel-scores.json"
# By game: the seeds, the settings, and the baseline that a noisy player follows one turn in four.
GAMES = {
    "bullwhip": (300, {}, "novice"),
    "firm": (300, {}, "taskmaster"),
    "collab-cooking": (100, {"ticks": 300}, "courier"),
}
WIDE_SCORES = SCORES.with_name("wide-scores.json")
# By game: the seeds, the settings, and the players if they are not the baselines that its wide panel rates.
WIDE = {
    "bullwhip": (200, {}, ()),
    "firm": (200, {}, ()),
    "collab-cooking": (60, {"ticks": 200}, ("brigade", "runner", "chopper")),
}
PLAYERS = ("default", "noisy", "noisy copy")


def panel_scores(name, player, index):
    """One for each partner and slot. The player is one of PLAYERS, or a baseline."""
    game_type, (_, settings, other) = find_game(name), GAMES[name]
    dice, scores = random.Random(f"{player} {index}"), []
    for partner in panel_of(game_type).partners:
        for own in range(len(game_type.role_names)):
            game = game_type(match_seed(1, index), read_settings(game_type, settings))
            while game.turn < game.turns:
                mine = "" if player in PLAYERS else player
                if player.startswith("noisy") and dice.random() < 0.25:
                    mine = other
                policies = {
                    slot: baseline(name, mine if slot == own else partner.value) for slot in game.slots
                }
                play_ask(
                    game, game.kinds[-1], {slot: policy(game.view(slot)) for slot, policy in policies.items()}
                )
            scores.append(round(game.scores()[own], 3))
    return scores


def wide_scores(name, player, index):
    """Its own mean score on that seed, and its teams'."""
    game_type = find_game(name)
    wide = panel_of(game_type, "wide")
    settings, own, team = read_settings(game_type, {**wide.settings, **WIDE[name][1]}), [], []
    for partner, slot in itertools.product(wide.partners, range(len(game_type.role_names))):
        game = game_type(match_seed(1, index), settings)
        policies = {each: baseline(name, player if each == slot else partner.value) for each in game.slots}
        while game.turn < game.turns:
            play_ask(
                game, game.kinds[-1], {each: policy(game.view(each)) for each, policy in policies.items()}
            )
        own.append(game.scores()[slot])
        team.append(fmean(game.scores()))
    return round(fmean(own), 2), round(fmean(team), 2)


def play_wide(pool):
    """By game and player, the score on each seed."""
    played = {}
    for name, (seeds, _, players) in WIDE.items():
        for player in players or find_game(name).wide_references or baselines_of(name).policies:
            own, team = zip(
                *pool.starmap(wide_scores, [(name, player, index) for index in range(seeds)]), strict=True
            )
            played.setdefault(name, {})[player] = own
            if name == "bullwhip":
                played.setdefault("bullwhip by team", {})[player] = team
    return played


def rank_coverage(players, seeds, trials=2000):
    """How often the ranges from a sample of seeds hold every player's rank over all of them, all at once."""
    dice, means = random.Random(1), [fmean(player) for player in players]
    truth = [1 + sum(other > mean for other in means) for mean in means]
    held = 0
    for _ in range(trials):
        sample = dice.choices(range(len(players[0])), k=seeds)
        ranges = rank_ranges([[player[index] for index in sample] for player in players], 0.05)
        held += all(best <= rank <= worst for rank, (best, worst) in zip(truth, ranges, strict=True))
    return held / trials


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
    if "--wide" in sys.argv:
        with Pool() as pool:
            WIDE_SCORES.write_text(json.dumps(play_wide(pool), separators=(",", ":")) + "\n")
    print("| wide panel | cover at 50 seeds, least and most | all ranks held at 50 | at 10 |")
    for name, players in json.loads(WIDE_SCORES.read_text()).items():
        covers = [coverage([[score] for score in by_seed], 50) for by_seed in players.values()]
        ranks = " | ".join(f"{rank_coverage(list(players.values()), seeds):.1%}" for seeds in (50, 10))
        print(f"| {name} | {min(covers):.1%} to {max(covers):.1%} | {ranks} |")
    print("| game | cover at 50 seeds | cover at 5 | copies called different | times fewer matches |")
    for name, scores in json.loads(SCORES.read_text()).items():
        default, noisy, copy = (scores[player] for player in PLAYERS)
        covers = [
            " and ".join(f"{coverage(side, seeds):.1%}" for side in (default, noisy)) for seeds in (50, 5)
        ]
        print(
            f"| {name} | {' | '.join(covers)} | {false_alarms(noisy, copy, 50):.1%} | {saving(default, noisy):.1f} |"
        )
