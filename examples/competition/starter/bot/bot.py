"""A Bullwhip bot to start from. It orders what came in, and a part of the stock that it lacks."""

from cogpit_player import Policy, serve

WANTED = 24


class Starter(Policy):
    games = ("bullwhip",)

    def act(self, view):
        now = view.history[-1]
        # Twelve units were on their way before week 0, of which four came in that week.
        on_order = 12 + sum(week.order - week.arrived for week in view.history)
        lacking = WANTED - (now.inventory - now.backlog + on_order)
        return {"order": min(500, max(0, round(now.incoming + 0.3 * lacking)))}


serve(Starter)
