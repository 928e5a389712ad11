"""Can `improve` be trusted? It must claim no gain on noise, and find one where the findings point to it.

python benchmarks/improving.py noise    200 runs on simulated scores, through the real search and the real test
python benchmarks/improving.py random   the same, on the scores of a player that orders 0 to 24 at random for 12 weeks
python benchmarks/improving.py games    a scripted player and coach on each game's wide panel, with and without findings
"""

import asyncio
import math
import os
import random
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import cogpit
from cogpit.coaching.improving.budget import Amount, cost_of_test_seed, rounds_for, set_aside
from cogpit.coaching.improving.coach import Answer
from cogpit.coaching.improving.course import Course
from cogpit.coaching.improving.design import read_improvement
from cogpit.coaching.improving.search import Tools
from cogpit.coaching.improving.trials import SeatOutcome, TrialSeat
from cogpit.listener import NOBODY
from cogpit.match.simulate import play_out, policy_of
from cogpit.stats.standings import Score
from cogpit.store import SearchRecord
from cogpit_proto.v1.bullwhip_pb2 import Action

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import coaching
from support.service import Service

# By game: the budget in matches, and the settings.
GAMES = {"bullwhip": (1200, {}), "firm": (600, {}), "collab-cooking": (240, {"ticks": 300})}


@cache
def _terms():
    return read_improvement(
        "bullwhip",
        "prompt:0",
        NOBODY,
        model=None,
        coach=None,
        panel="wide",
        rank_by="own",
        settings={},
        budget=Amount(),
    )


def skewed_noise(place, dice):
    return -dice.lognormvariate(0, 0.7)


def of_random_orders(seeds, draws):
    """Returns a source of scores from real matches of random orders: so many draws for each seat of so many seeds."""
    terms, orders = _terms(), random.Random(0)

    @cache
    def scores(seed, partner, slot):
        games = [terms.game(seed, terms.settings.model_copy(update={"weeks": 12})) for _ in range(draws)]
        policies = [policy_of("bullwhip", partner)] * 4
        policies[slot] = lambda view, kind: Action(order=orders.randint(0, 24))
        for game in games:
            play_out(game, policies)
        return [game.scores()[slot] for game in games]

    return lambda place, dice: dice.choice(scores(place.seed_index % seeds, place.partner.name, place.slot))


def simulated(seed, budgets, *, gain=0.0, falls_back=False, seeds=None, luck=skewed_noise):
    """The course of the last of these runs. A score comes from `luck`, with `gain` added for any but the original.

    The list `seeds` gets, for each batch of matches, whether it was the search's, and its seeds.
    """
    terms = _terms()

    def played(player, place):
        match = f"{seed} {player.name} {place.seed_index} {place.partner.name} {place.slot}"
        rewritten = player.name.startswith("version")
        score = gain * rewritten + luck(place, random.Random(match))
        seat = Score(place.seed_index, match, place.slot, place.partner.name, "role", score, score, ())
        return SeatOutcome(seat, frozenset([(0, "order", 0)] if falls_back and rewritten else []), 0)

    async def play(players, places):
        if seeds is not None:
            seeds.append((terms.reference in players, {place.seed_index for place in places}))
        return [[played(player, place) for place in places] for player in players]

    async def coach(parent, versions, number):
        return Answer(f"version {number + 1}", "", 0)

    one_seed = cost_of_test_seed(terms.matches_per_seed, 0)
    rounds = rounds_for(budgets[0].minus(set_aside(budgets[0], Amount(), one_seed)), one_seed)
    record = SearchRecord(seed=seed, rounds=rounds)
    places = [TrialSeat(index, terms.partners[0], 0) for index in range(rounds * terms.matches_per_seed)]
    for budget in budgets:
        course = Course(terms, record, places, Tools(play, coach, lambda: None, NOBODY), lambda limit: None)
        asyncio.run(course.run(budget))
    return course


def noise(luck=skewed_noise):
    for budgets in ([1200], [1200, 2400, 3600]):
        courses = [
            simulated(seed, [Amount(each, math.inf) for each in budgets], luck=luck) for seed in range(200)
        ]
        claims = sum(bool(course.verdict and course.verdict.won) for course in courses)
        found = sum(bool(course.search.best.number) for course in courses)
        print(
            f"budgets of {budgets}: the search found a better version in {found} of 200, and {claims} were claimed"
        )


def games():
    with Service() as service, tempfile.TemporaryDirectory() as folder:
        os.environ.update(service.environment)
        for game in sys.argv[2:] or GAMES:
            most, settings = GAMES[game]
            for blind in (False, True):
                service.answer = partial(coaching.both, blind=blind)
                terms = {"max_matches": most, "settings": settings, "out": Path(folder, f"{game} {blind}")}
                result = cogpit.improve(game, f"prompt:{coaching.POOR[game]}", progress=False, **terms)
                found = result.to_dict()
                gain = (
                    "{mean:.2f} ({low:.2f} to {high:.2f})".format(**found["difference"])
                    if found["difference"]
                    else "none"
                )
                print(
                    f"| {game} | {'withheld' if blind else 'given'} | {gain} | {found['matches']} | {result.orders} |",
                    flush=True,
                )


if __name__ == "__main__":
    {"noise": noise, "random": partial(noise, of_random_orders(50, 20)), "games": games}[sys.argv[1]]()
