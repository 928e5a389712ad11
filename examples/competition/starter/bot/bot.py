"""A Bullwhip bot to start from. It orders what its customer ordered, plus 30% of any shortfall in its stock."""

from cogpit_player import Policy, serve

# The target for stock, minus backlog, plus the units on order.
WANTED = 24


class Starter(Policy):
    games = ("bullwhip",)

    def act(self, view):
        now = view.history[-1]
        # Twelve units were on their way before the game began. Four of them arrived in week 0.
        on_order = 12 + sum(week.order - week.arrived for week in view.history)
        lacking = WANTED - (now.inventory - now.backlog + on_order)
        return {"order": min(500, max(0, round(now.incoming + 0.3 * lacking)))}


serve(Starter)
