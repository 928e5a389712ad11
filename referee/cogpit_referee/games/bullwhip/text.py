"""Bullwhip in words, for a model or a person."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import count

from cogpit_proto.games.bullwhip import (
    FACTORY,
    MAX_ORDER,
    budget_left,
    lead_time,
    on_order,
    on_order_at_first,
)
from cogpit_proto.v1 import bullwhip_pb2 as wire
from cogpit_referee.games.bullwhip.demand import in_words
from cogpit_referee.games.bullwhip.rules import NOTES_CAP, ROLES, SAY_CAP
from cogpit_referee.replies import quoted
from cogpit_referee.wording import closing_line, notes_lines, reply_format, row

# A prompt's table has only the latest weeks, so that a long match costs no more a call than a short one.
# It drops many rows at a time, since a server's cache is of no use for a prompt whose start has changed.
MOST_ROWS, ROWS_DROPPED = 60, 20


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
    if settings.talk:
        fields["say"] = (
            f"optional, up to {SAY_CAP} characters. Both neighbours read it next week, and may act on it. "
            "It binds nobody and may be a lie, and so may theirs."
        )
    goal = "Your score is minus your own total cost. Keep it low."
    if settings.team_goal:
        goal = "You play for the whole chain: what counts is the total cost of all four stages. Keep it low."
    holding, backlog = settings.holding_cost[stage], settings.backlog_cost[stage]
    when = "from week 0. You are not told when the game ends"
    counted = "the week after your last order"
    if settings.weeks:
        when, counted = f"in weeks 0 to {settings.weeks - 1}", f"week {settings.weeks}, {counted}"
    further = "".join(f"\n- {line}" for line in [*on_the_others(settings), *on_guardrails(settings)])
    known = "".join(f"\n- {line}" for line in on_what_is_known(settings))
    return f"""\
You are the {role} in Bullwhip, a supply chain game.
The chain is: customers <- {" <- ".join(ROLES)}. Each stage is played by someone else.

RULES
- You order once a week, {when}. All stages order at the same time.
- {supply}
- Orders cannot be cancelled. In week 0, {on_order_at_first(stage, settings)} units are already on their way to you.
- Each week goods arrive, then an order comes in from {customer}, and you ship all that you can.
  What you cannot ship is your backlog, which you still owe.
- After shipping, each unit of inventory costs you {holding} and each unit of backlog {backlog}.{further}
- Costs count up to {counted}.
- {goal}{known}

{reply_format(fields, notes_cap=NOTES_CAP)}"""


def on_the_others(settings: wire.Settings) -> list[str]:
    """A sentence for each figure in which the stages differ."""
    figures: dict[str, Sequence[float]] = {
        "a unit of inventory costs": settings.holding_cost,
        "a unit of backlog costs": settings.backlog_cost,
        "the weeks that goods spend on their way in are": settings.shipping_delay,
    }
    return [
        f"From the Retailer to the Factory, {what} {', '.join(f'{each:.10g}' for each in by_stage)}."
        for what, by_stage in figures.items()
        if len(set(by_stage)) > 1
    ]


def on_guardrails(settings: wire.Settings) -> list[str]:
    lines = []
    if settings.max_order != MAX_ORDER:
        lines.append(
            f"A stage may order {settings.max_order} units in a week. A larger order is cut to that."
        )
    if settings.HasField("order_budget"):
        lines.append(
            f"A stage may order {settings.order_budget} units in the whole game. An order is cut to what is left."
        )
    return lines


def on_what_is_known(settings: wire.Settings) -> list[str]:
    told = (
        [f"The customers' demand {in_words(settings.demand, settings.opening_flow)}."]
        if settings.demand
        else []
    )
    if settings.share_chain:
        seen = "Every stage sees the customers' demand so far, and each stage's inventory, backlog and last order."
    elif settings.share_demand:
        seen = "Every stage sees the customers' demand so far, but no other stage's numbers."
    elif told:
        seen = "Only the Retailer sees each week's demand, and you never see another stage's numbers."
    else:
        seen = "You never see future demand, nor another stage's numbers."
    return [*told, seen]


def prompt(view: wire.View, *, only_news: bool = False) -> str:
    """What never changes comes first, and then the table, which only grows, so that a server can cache both."""
    weeks = view.settings.weeks
    end = f"The last week is {weeks - 1}, and the cost of week {weeks} counts too"
    lines = [
        f"You are {view.alias}, the {view.role}. {end if weeks else 'You are not told the last week'}.",
        "",
    ]
    rows, costs = zip(
        *map(_row_and_cost, count(), map(wire.Week.SerializeToString, view.history)), strict=True
    )
    lines += _last_order(view) if only_news else [*_earlier_weeks(view, rows[:-1]), *notes_lines(view.notes)]
    lines += [*_this_week(view), f"Your cost so far: {round(sum(costs), 2)}"]
    if view.settings.HasField("order_budget"):
        lines.append(f"You may still order {budget_left(view)} units in all.")
    lines += _all_stages(view)
    for neighbour, place in ((view.downstream, "who orders from you"), (view.upstream, "your supplier")):
        if neighbour.alias and view.settings.talk:
            said = f" said: {quoted(neighbour.said)}" if neighbour.said else " said nothing."
            lines.append(f"{neighbour.alias}, {place},{said}")
    return "\n".join([*lines, "", closing_line(f"Decide your order for week {view.week}", "order")])


def _earlier_weeks(view: wire.View, rows: Sequence[str]) -> list[str]:
    first = max(0, math.ceil((view.week - MOST_ROWS) / ROWS_DROPPED)) * ROWS_DROPPED
    lines = ["The last column is the customers' demand."] if view.demand else []
    lines.append(
        "week incoming arrived shipped inventory backlog cost order" + " customers" * bool(view.demand)
    )
    lines += map("{} {}".format, rows[first:], view.demand[first:]) if view.demand else rows[first:]
    if first:
        lines.append(
            f"Earlier weeks are left out. You have {on_order(view)} units on order that have yet to arrive."
        )
    return [*lines, ""] if view.week else []


@lru_cache(4096)  # each prompt repeats the rows of the one before, and their bytes are the quickest key
def _row_and_cost(number: int, serialised: bytes) -> tuple[str, float]:
    week = wire.Week.FromString(serialised)
    figures = week.incoming, week.arrived, week.shipped, week.inventory, week.backlog, week.cost, week.order
    return row(number, *figures), week.cost


def _last_order(view: wire.View) -> list[str]:
    """Returns a line on the seat's last order, which may differ from its reply after a cut or a fallback."""
    return [f"Your order of week {view.week - 1} was {view.history[-2].order}."] if view.week else []


def _this_week(view: wire.View) -> list[str]:
    week = view.history[-1]
    words = (
        f"Week {view.week}: the incoming order is {week.incoming}. {week.arrived} units arrived, and you shipped "
        f"{week.shipped}. Your inventory is {week.inventory} and your backlog is {week.backlog}, "
        f"which cost {row(week.cost)}."
    )
    return [words, *(f"The customers' demand is {units}." for units in view.demand[view.week :][:1])]


def _all_stages(view: wire.View) -> list[str]:
    rows = [
        row(role, stage.inventory, stage.backlog, stage.last_order if stage.HasField("last_order") else "-")
        for role, stage in zip(ROLES, view.chain, strict=False)
    ]
    return ["", "stage inventory backlog last-order", *rows, ""] if rows else []
