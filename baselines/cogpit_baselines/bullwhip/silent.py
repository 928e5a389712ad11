"""The ordering rules that neither talk nor listen."""

from cogpit_baselines.bullwhip.stock import FACTORY, forecast, lead_time, legal_order, net_stock, on_order
from cogpit_proto.v1.bullwhip_pb2 import Action, View


def base_stock(view: View) -> Action:
    """Forecasts slowly, mends its stock slowly, and keeps the supply line full."""
    expected = forecast(view, 0.1)
    stock_gap = 3 * expected - net_stock(view)
    line_gap = lead_time(view) * expected - on_order(view)
    return Action(order=legal_order(expected + 0.1 * stock_gap + line_gap))


def mirror(view: View) -> Action:
    """Orders what was ordered from it."""
    return Action(order=legal_order(view.history[-1].incoming))


def sterman(view: View) -> Action:
    """The benchmark of Sterman (1989): orders up to a fixed level."""
    level = 20 if view.stage == FACTORY else 28
    return Action(order=4 if view.week < 4 else legal_order(4 + level - net_stock(view) - on_order(view)))


def novice(view: View) -> Action:
    """The average human of Sterman (1989), who counts only a third of the supply line."""
    gap = 17 - net_stock(view) - 0.34 * on_order(view)
    return Action(order=4 if view.week < 4 else legal_order(forecast(view, 0.36) + 0.26 * gap))
