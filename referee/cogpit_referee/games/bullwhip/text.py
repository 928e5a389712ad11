"""Bullwhip in words, for a model or a person."""

from cogpit_proto.v1 import bullwhip_pb2 as wire
from cogpit_referee.games.bullwhip.rules import (
    BACKLOG_COST,
    FACTORY,
    HOLDING_COST,
    MAX_ORDER,
    NOTES_CAP,
    OPENING_FLOW,
    ROLES,
    SAY_CAP,
)
from cogpit_referee.replies import quoted


def rules(settings: wire.Settings, role: str) -> str:
    stage = ROLES.index(role)
    customer = f"the {ROLES[stage - 1]}" if stage else "the customers"
    lead = 3 if stage == FACTORY else 2 + settings.order_delay
    if stage == FACTORY:
        supply = (
            f"You order from your own production line, which has no limit. Goods arrive in week t + {lead}."
        )
    else:
        supply = (
            f"You order from the {ROLES[stage + 1]}. An order placed in week t reaches it in week "
            f"t + {settings.order_delay}, and the goods arrive in week t + {lead} at the earliest. "
            "What it cannot ship it still owes you, and sends when it can."
        )
    if settings.talk:
        say = f'- "say": optional, up to {SAY_CAP} characters. Both neighbours read it next week. It binds nobody and may be a lie, and so may theirs.'  # noqa: E501
        example = '{"order": 8, "say": "My orders will be steady.", "notes": "Incoming rose in week 5."}'
    else:
        say = "- There is no talk between the stages in this match."
        example = '{"order": 8, "notes": "Incoming rose in week 5."}'
    return f"""\
You are the {role} in Bullwhip, a supply chain game.
The chain is: customers <- {" <- ".join(ROLES)}. Each stage is played by someone else.

RULES
- You order once a week, in weeks 0 to {settings.weeks - 1}. All stages order at the same time.
- {supply}
- Orders cannot be cancelled. In week 0, {OPENING_FLOW * (lead - 1)} units are already on their way to you.
- Each week goods arrive, then an order comes in from {customer}, and you ship all that you can.
  What you cannot ship is your backlog, which you still owe.
- After shipping, each unit of inventory costs you {HOLDING_COST} and each unit of backlog {BACKLOG_COST}.
- Your score is minus your own total cost. Keep it low.
- You never see future demand, nor another stage's numbers.

YOUR REPLY
Reply with one JSON object and nothing else.
- "order": required, a whole number from 0 to {MAX_ORDER}.
{say}
- "notes": optional, up to {NOTES_CAP} characters. No other seat sees them. You get them back next week.
Example: {example}"""


def prompt(view: wire.View) -> str:
    lines = [
        f"Week {view.week} (the last is {view.settings.weeks - 1}). You are {view.alias}, the {view.role}.",
        "",
        "week incoming arrived shipped inventory backlog cost order",
    ]
    for number, week in enumerate(view.history):
        order = week.order if week.HasField("order") else "?"
        figures = (
            week.incoming,
            week.arrived,
            week.shipped,
            week.inventory,
            week.backlog,
            f"{week.cost:.1f}",
        )
        lines.append(" ".join(map(str, (number, *figures, order))))
    lines += ["", f"Your cost so far: {sum(week.cost for week in view.history):.1f}"]
    for neighbour, place in ((view.downstream, "who orders from you"), (view.upstream, "your supplier")):
        if neighbour.alias:
            said = f" said: {quoted(neighbour.said)}" if neighbour.said else " said nothing."
            lines.append(f"{neighbour.alias}, {place},{said}")
    if view.notes:
        lines.append(f"Your notes:\n{view.notes}")
    lines += [
        "",
        f'Decide your order for week {view.week}. Reply with one JSON object, beginning with {{"order":',
    ]
    return "\n".join(lines)
