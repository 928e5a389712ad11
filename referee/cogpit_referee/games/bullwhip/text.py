"""Bullwhip in words, for a model or a person."""

from collections.abc import Sequence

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
MOST_ROWS = 61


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
            f"optional, up to {SAY_CAP} characters. Both neighbours read it next week, and may act on it. "
            "It binds nobody and may be a lie, and so may theirs."
        )
        example["say"] = "My orders will be steady."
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

{reply_format(fields, example, notes_cap=NOTES_CAP)}"""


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
    weeks = view.settings.weeks
    end = (
        f"the last is {weeks - 1}; the cost of week {weeks} counts too"
        if weeks
        else "you are not told the last"
    )
    weeks_shown = _latest_week(view) if only_news else _history(view)
    lines = [f"Week {view.week} ({end}). You are {view.alias}, the {view.role}.", "", *weeks_shown, ""]
    lines.append(f"Your cost so far: {round(sum(week.cost for week in view.history), 2)}")
    if view.settings.HasField("order_budget"):
        lines.append(f"You may still order {budget_left(view)} units in all.")
    lines += _all_stages(view)
    for neighbour, place in ((view.downstream, "who orders from you"), (view.upstream, "your supplier")):
        if neighbour.alias and view.settings.talk:
            said = f" said: {quoted(neighbour.said)}" if neighbour.said else " said nothing."
            lines.append(f"{neighbour.alias}, {place},{said}")
    if not only_news:
        lines += notes_lines(view.notes)
    return "\n".join([*lines, "", closing_line(f"Decide your order for week {view.week}", "order")])


def _table(view: wire.View, first: int) -> list[str]:
    """From that week on."""
    lines = [
        "week incoming arrived shipped inventory backlog cost order" + (" customers" if view.demand else "")
    ]
    for number, week in enumerate(view.history[first:], first):
        order = week.order if week.HasField("order") else "?"
        figures = (week.incoming, week.arrived, week.shipped, week.inventory, week.backlog, week.cost)
        lines.append(row(number, *figures, order, *view.demand[number : number + 1]))
    if view.demand:
        lines.append("The last column is the customers' demand.")
    return lines


def _latest_week(view: wire.View) -> list[str]:
    """The last order is news too, since it may have been cut, or placed by a fallback."""
    placed = [f"Your order of week {view.week - 1} was {view.history[-2].order}."] if view.week else []
    return [*placed, *_table(view, view.week)]


def _history(view: wire.View) -> list[str]:
    first = max(0, len(view.history) - MOST_ROWS)
    lines = _table(view, first)
    if first:
        lines.append(
            f"Earlier weeks are left out. You have {on_order(view)} units on order that have yet to arrive."
        )
    return lines


def _all_stages(view: wire.View) -> list[str]:
    rows = [
        row(role, stage.inventory, stage.backlog, stage.last_order if stage.HasField("last_order") else "-")
        for role, stage in zip(ROLES, view.chain, strict=False)
    ]
    return ["", "stage inventory backlog last-order", *rows, ""] if rows else []
