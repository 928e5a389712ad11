"""Bullwhip in words, for a model or a person."""

from cogpit_proto.games.bullwhip import FACTORY, MAX_ORDER, lead_time
from cogpit_proto.v1 import bullwhip_pb2 as wire
from cogpit_referee.games.bullwhip.rules import (
    BACKLOG_COST,
    HOLDING_COST,
    NOTES_CAP,
    OPENING_FLOW,
    ROLES,
    SAY_CAP,
)
from cogpit_referee.replies import quoted
from cogpit_referee.wording import closing_line, notes_lines, reply_format, row


def rules(settings: wire.Settings, role: str) -> str:
    stage = ROLES.index(role)
    customer = f"the {ROLES[stage - 1]}" if stage else "the customers"
    lead = lead_time(stage, settings)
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
    fields = {"order": f"required, a whole number from 0 to {MAX_ORDER}."}
    example: dict[str, object] = {"order": 8}
    if settings.talk:
        fields["say"] = (
            f"optional, up to {SAY_CAP} characters. Both neighbours read it next week. "
            "It binds nobody and may be a lie, and so may theirs."
        )
        example["say"] = "My orders will be steady."
    goal = "Your score is minus your own total cost. Keep it low."
    if settings.team_goal:
        goal = "You play for the whole chain: what counts is the total cost of all four stages. Keep it low."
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
- Costs count up to week {settings.weeks}, the week after your last order.
- {goal}
- You never see future demand, nor another stage's numbers.

{reply_format(fields, example, notes_cap=NOTES_CAP)}"""


def prompt(view: wire.View) -> str:
    weeks = view.settings.weeks
    lines = [
        f"Week {view.week} (the last is {weeks - 1}; the cost of week {weeks} counts too). "
        f"You are {view.alias}, the {view.role}.",
        "",
        "week incoming arrived shipped inventory backlog cost order",
    ]
    for number, week in enumerate(view.history):
        order = week.order if week.HasField("order") else "?"
        figures = (week.incoming, week.arrived, week.shipped, week.inventory, week.backlog, week.cost)
        lines.append(row(number, *figures, order))
    lines += ["", f"Your cost so far: {sum(week.cost for week in view.history):.1f}"]
    for neighbour, place in ((view.downstream, "who orders from you"), (view.upstream, "your supplier")):
        if neighbour.alias and view.settings.talk:
            said = f" said: {quoted(neighbour.said)}" if neighbour.said else " said nothing."
            lines.append(f"{neighbour.alias}, {place},{said}")
    lines += notes_lines(view.notes)
    return "\n".join([*lines, "", closing_line(f"Decide your order for week {view.week}", "order")])
