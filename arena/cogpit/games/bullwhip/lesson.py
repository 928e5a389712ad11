"""The beer game for people."""

from statistics import pvariance

from cogpit.classroom import Lesson, Line, Reference, Run, whole_team
from cogpit.formatting import Report, figure
from cogpit_baselines.bullwhip.people import people_in
from cogpit_proto.games.bullwhip import FACTORY, lead_time, on_order_at_first
from cogpit_proto.v1 import bullwhip_pb2 as wire
from cogpit_referee.games.bullwhip import text
from cogpit_referee.games.bullwhip.game import Bullwhip
from cogpit_referee.games.bullwhip.rules import ROLES


class BullwhipLesson(Lesson[Bullwhip]):
    measure = "chain cost"
    lowest_wins = True
    chart_title = "Orders against true demand"
    profile, profile_title = ("Customers", *ROLES), "Variance of orders"
    figures_title = "How the swings grew along the chain"
    figures_note = (
        "Each figure is the variance of weekly orders: the larger it is, the more they swung. "
        "The last is the Factory's over the customers'. That growth is the bullwhip effect."
    )

    def constants(self, settings: wire.Settings, role: str) -> dict[str, float]:
        stage = ROLES.index(role)
        return {
            "lead_time": lead_time(stage, settings),
            "on_order_at_first": on_order_at_first(stage, settings),
        }

    def guide(self, settings: wire.Settings, role: str) -> list[str]:
        stage = ROLES.index(role)
        customer = f"the {ROLES[stage - 1]}" if stage else "your customers"
        weeks = lead_time(stage, settings)
        supply = (
            f"Then you decide how much to make. It is ready {weeks} weeks later."
            if stage == FACTORY
            else f"Then you order from the {ROLES[stage + 1]}. The goods take {weeks} weeks to come, or longer if "
            "your supplier has run out. It sends what it owes you as soon as it can."
        )
        talk = ["You can send your neighbours a short message, which they read a week later."]
        length = (
            f"The game lasts {settings.weeks} weeks." if settings.weeks else "You are not told when it ends."
        )
        is_told_more = settings.demand or settings.share_demand
        return [
            f"You are the {role} in a supply chain for beer. {length}",
            f"Each week a delivery arrives, and so does an order from {customer}. You ship all that you can. "
            "What you cannot ship is your backlog, which you still owe.",
            f"{supply} An order cannot be cancelled.",
            f"Each unit left in stock costs you {settings.holding_cost[stage]:g} a week, and each unit of backlog "
            f"costs {settings.backlog_cost[stage]:g}. Keep your costs low. "
            "A team's cost is the sum of all four stages'.",
            *text.on_the_others(settings),
            *text.on_guardrails(settings),
            *(text.on_what_is_known(settings) if is_told_more else []),
            *talk * settings.talk,
        ]

    def result(self, game: Bullwhip) -> float:
        return float(game.summary()["chain_cost"])

    def figures(self, game: Bullwhip) -> dict[str, float | None]:
        orders = dict(zip(("Customers", *ROLES), (_demand(game), *game.chain.orders), strict=True))
        variances = {name: float(pvariance(units or [0])) for name, units in orders.items()}
        growth = variances["Factory"] / variances["Customers"] if variances["Customers"] else None
        return {**variances, "growth": growth}

    def chart(self, run: Run[Bullwhip]) -> list[Line]:
        return [*map(Line, ROLES, run.game.chain.orders), Line("Demand", _demand(run.game), dashed=True)]

    def references(self, game: Bullwhip) -> list[Reference]:
        teams = [dict(zip(ROLES, team, strict=True)) for team in zip(*map(people_in, ROLES), strict=True)]
        about = (
            f"Sterman's people are the {len(teams)} teams of his 1989 experiment, each player simulated by the rule "
            "that he fitted to them. Tables give their mean, and the chart has the middle team."
        )
        return [
            whole_team(
                game,
                "base-stock",
                "is a textbook rule: it orders up to a target, and counts what is on order",
            ),
            whole_team(game, "planner", "is an expert program, whose stages tell each other the true demand"),
            Reference("Sterman's people", about, teams),
        ]

    def columns(self, game: Bullwhip, slot: int, turn: int) -> dict[str, object]:
        week = game.ledgers[game.stage_of[slot]].history[turn]
        names = ("incoming", "arrived", "shipped", "inventory", "backlog", "cost")
        figures = {name: getattr(week, name) for name in names}
        return {"demand": game.chain.demand(turn), **figures, "placed": week.order}

    def on_the_score(self, game: Bullwhip, slot: int) -> Report:
        stage, terms = game.stage_of[slot], game.chain.terms
        weeks = game.ledgers[stage].history
        holding = terms.holding_costs[stage] * sum(week.inventory for week in weeks)
        owing = terms.backlog_costs[stage] * sum(week.backlog for week in weeks)
        return [
            f"Stock cost {figure(holding)} and backlog cost {figure(owing)}. The score is minus their sum."
        ]


def _demand(game: Bullwhip) -> list[int]:
    return [game.chain.demand(week) for week in range(game.turn)]
