"""The ordering rules that neither talk nor listen."""

from cogpit_baselines.bullwhip.stock import forecast, lead_time, legal_order, net_stock, on_order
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
