"""How well partners understand plain requests, and how well false claims are marked.

    python benchmarks/speech.py [FOLDER] [--errors]

FOLDER has 200 model-labelled messages for each game, as tests/data/README.md describes.
By default it is tests/data/messages.
"""

import json
import sys
from pathlib import Path
from typing import NamedTuple

from cogpit_proto.games.bullwhip import speech as bullwhip
from cogpit_proto.games.firm import speech as firm
from cogpit_proto.games.kitchen import speech as kitchen
from cogpit_proto.v1.firm_pb2 import Stint, Units
from cogpit_referee.games.firm.rules import condition_after

MESSAGES = Path(__file__).parents[1] / "tests/data/messages"


class Reading(NamedTuple):
    claims: list
    # What the message asks by its label, and what a partner takes it to ask.
    asked: object
    understood: object


def read_kitchen(message):
    understood = kitchen.requests_in(message["text"], ("Bolt", "Gimbal", "Pinion"))
    return Reading(
        kitchen.claims_in(message["text"], "Axle", message["station"]), message["requests"], understood
    )


def read_bullwhip(message):
    text = message["text"]
    return Reading(bullwhip.claims_in(text, message["demand"]), message["tells"], bullwhip.demand_told(text))


def read_firm(message):
    text = message["text"]
    if message["role"] == "Manager":
        demand = [Units(a=message["demand"][0], b=message["demand"][1])] * 2
        hours = {str(machine): list(firm.hours_asked(text, machine)) for machine in firm.MACHINES}
        understood = {machine: asked for machine, asked in hours.items() if asked != [None, None]}
        return Reading(firm.claims_in_directive(text, demand), message["requests"], understood)
    condition, run, maint = message["condition"], message["run"], message["maint"]
    now = Stint(condition=condition, run=run, hours=run, maint=maint)
    last = Stint(
        condition=condition, run=message["last_run"], hours=message["last_run"], maint=message["last_maint"]
    )
    claims = firm.claims_in_report(text, now, condition_after(condition, run, maint), [last])
    return Reading(claims, message["wants_more_pay"], firm.read_report(text).wants_more_pay)


READERS = {"kitchen": read_kitchen, "firm": read_firm, "bullwhip": read_bullwhip}


def measure(game, folder, show=lambda *_: None):
    """Returns (right, of) for requests understood, for false claims marked, and for marks that are right."""
    requests, false_claims, marks = [], [], []
    for message in map(json.loads, (folder / f"{game}.jsonl").read_text().splitlines()):
        claims, asked, understood = READERS[game](message)
        is_marked, is_false = any(claim.is_false for claim in claims), message["claim"] == "false"
        requests += [asked == understood] if asked else []
        false_claims += [is_marked] if is_false else []
        marks += [is_false] if is_marked else []
        if asked and asked != understood:
            show("request", message["text"], asked, understood)
        if is_marked != is_false:
            show("accused" if is_marked else "missed", message["text"], claims)
    return [(sum(outcomes), len(outcomes)) for outcomes in (requests, false_claims, marks)]


if __name__ == "__main__":
    given = [Path(word) for word in sys.argv[1:] if word != "--errors"]
    print("| game | plain requests understood | false claims marked | marks that are right |")
    for name in READERS:
        shares = measure(name, *given or [MESSAGES], *[print] * ("--errors" in sys.argv))
        print(f"| {name} |", " | ".join(f"{right} of {count}" for right, count in shares), "|")
