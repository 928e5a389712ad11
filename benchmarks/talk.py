"""What words are worth on the talk panels.

python benchmarks/talk.py bullwhip [SEEDS]    honest talk against silence, fixed sentences, and belief in everything
python benchmarks/talk.py firm [SEEDS]        honest talk against silence and fixed sentences
python benchmarks/talk.py kitchen [SEEDS]     a script that reads the prompt, against brigade and fixed orders

Each player takes every slot beside every partner, as in a league, on seeds that nothing was tuned on.
"""

import itertools
import sys
from functools import partial
from multiprocessing import Pool
from statistics import fmean

from cogpit.match.simulate import play_out, policy_of
from cogpit.stats.intervals import paired_difference
from cogpit_baselines import baseline
from cogpit_baselines.bullwhip.informed import demand_claim
from cogpit_baselines.bullwhip.listening import order_for
from cogpit_baselines.registry import taking_kind, taking_plans
from cogpit_proto.games.bullwhip.books import Books
from cogpit_proto.games.bullwhip.speech import demand_told
from cogpit_proto.v1.bullwhip_pb2 import Action
from cogpit_proto.v1.kitchen_pb2 import Order
from cogpit_referee.games.kitchen.text import prompt
from cogpit_referee.registry import find_game
from kitchen_script import fixed_reply, reply_to

FIRST_SEED = 7_000_000


def score(game_name, player, seed):
    """Returns the player's mean score on that seed of the talk panel."""
    game_type, scores = find_game(game_name), []
    settings = game_type.settings_type.parse(game_type.talk_settings)
    for partner, slot in itertools.product(game_type.talk_partners, range(len(game_type.role_names))):
        game = game_type(seed, settings)
        policies = [policy_of(game_name, partner)] * len(game.slots)
        policies[slot] = taking_kind(player())
        play_out(game, policies)
        scores.append(game.scores()[slot])
    return fmean(scores)


def saying(game, name, **words):
    """Returns that baseline, with those fields of its action replaced. `words` may also be just `always`."""

    def act(view):
        action = baseline(game, name)(view)
        for field, text in words.items():
            setattr(action, field, text)
        return action

    return act


def believer():
    """Orders and talks as `trusting` does, but never doubts what it is told."""
    told = []

    def act(view):
        heard = demand_told(view.downstream.said)
        told.extend(told[-1:] if heard is None else [round(heard)])
        books = Books(view)
        known = books.demand or told
        say = demand_claim(books, (known or books.incoming)[-1])
        return Action(order=order_for(known, books), say=say)

    return act


def reading(script):
    """Returns a kitchen player whose orders come from a function of the prompt's text, as a model's would."""
    executor = baseline("collab-cooking")
    return taking_plans(
        lambda view, kind: Order(**script(prompt(view))) if kind == "plan" else executor(view)
    )


def bullwhip_players(name="trusting"):
    sentences = [f"Customer demand is {units}." for units in (0, 2, 4, 5, 6, 7, 8, 9, 10, 12, 16, 500)]
    sentences += [f"Demand is 6. Expect {units}.0 a week, give or take 4.0." for units in (5, 7, 9)]
    players = {
        "honest": partial(saying, "bullwhip", name),
        "silent": partial(saying, "bullwhip", name, say=""),
    }
    players |= {"believes all": believer} if name == "trusting" else {}
    return players | {text: partial(saying, "bullwhip", name, say=text) for text in sentences}


def firm_players(name="attentive"):
    reports = [
        f"Condition {level}. Running {run} hours and maintaining {maint}."
        for level, run, maint in FIRM_FIGURES
    ]
    reports += [
        "I am underpaid.",
        "Condition 100.",
        "Maintaining 4 hours.",
        "Maintaining 2 hours. I am underpaid.",
    ]
    directives = [
        f"Run {run} hours and maintain {maint}." for run, maint in ((6, 3), (7, 3), (6, 2), (7, 2), (8, 2))
    ]
    players = {
        "honest": partial(saying, "firm", name),
        "silent": partial(saying, "firm", name, report="", directive=""),
    }
    players |= {f"report: {text}": partial(saying, "firm", name, report=text) for text in reports}
    return players | {
        f"directive: {text}": partial(saying, "firm", name, directive=text) for text in directives
    }


FIRM_FIGURES = ((100, 6, 3), (100, 6, 4), (100, 7, 3), (50, 8, 2))


def kitchen_players():
    players = {"reads the prompt": partial(reading, reply_to), "brigade": partial(baseline, "collab-cooking")}
    return players | {" ".join(jobs): partial(reading, partial(fixed_reply, jobs)) for jobs in FIXED_JOBS}


# Its own job, and those that it asks of its allies.
FIXED_JOBS = [
    jobs.split()
    for jobs in (
        "pass chop chop plate",
        "chop pass chop plate",
        "chop pass chop pass",
        "pass chop pass chop",
        "pass chop chop chop",
    )
]

PLAYERS = {"bullwhip": bullwhip_players, "firm": firm_players, "kitchen": kitchen_players}


def main(name, seeds=30):
    game, seeds = {"kitchen": "collab-cooking"}.get(name, name), range(FIRST_SEED, FIRST_SEED + int(seeds))
    print("| player | mean | the first minus it |")
    first = None
    with Pool() as pool:
        for title, player in PLAYERS[name]().items():
            scores = pool.map(partial(score, game, player), seeds)
            gap = paired_difference(first, scores) if first else None
            first = first or scores
            shown = "" if gap is None else f"{gap.mean:.3f} ({gap.low or 0:.3f} to {gap.high or 0:.3f})"
            print(f"| {title} | {fmean(scores):.3f} | {shown} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:2] and sys.argv[1] in PLAYERS else sys.exit(__doc__)
