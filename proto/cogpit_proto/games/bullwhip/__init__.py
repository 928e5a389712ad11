"""The shape of Bullwhip's chain, and the sums that any seat can do from its view."""

from cogpit_proto.v1.bullwhip_pb2 import Settings, View

# The last stage, counting from the Retailer at 0.
FACTORY = 3
MAX_ORDER = 500


def lead_time(stage: int, settings: Settings) -> int:
    """Weeks from an order to its goods, at best."""
    return (1 if stage == FACTORY else settings.order_delay) + settings.shipping_delay[stage]


def on_order_at_first(stage: int, settings: Settings) -> int:
    """The units on their way to that stage in week 0."""
    return settings.opening_flow * (lead_time(stage, settings) - 1)


def on_order(view: View) -> int:
    """Units ordered and not yet arrived, with what a backlogged supplier still owes."""
    # Week 0's arrival came before the opening supply line, so it is added back.
    opening = on_order_at_first(view.stage, view.settings) + view.history[0].arrived
    return opening + sum([week.order - week.arrived for week in view.history])


def has_guardrail(settings: Settings) -> bool:
    return settings.max_order < MAX_ORDER or settings.HasField("order_budget")


def budget_left(view: View) -> int:
    """For a match that has an order_budget."""
    return view.settings.order_budget - sum(week.order for week in view.history)
