"""A Bullwhip bot that orders up to a fixed level."""

from cogpit_player import Policy, serve
from cogpit_proto.v1.bullwhip_pb2 import Action, View


class OrderUpTo(Policy):
    games = ("bullwhip",)

    def act(self, view: View) -> Action:
        now = view.history[-1]
        on_order = 12 + sum(week.order - week.arrived for week in view.history)
        position = now.inventory - now.backlog + on_order
        return Action(order=min(500, max(0, 28 - position)))


serve(OrderUpTo)
