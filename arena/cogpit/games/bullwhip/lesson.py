"""Bullwhip's lesson: its rules and figures for people, and the mistakes that players of the beer game often make.

A mistake is found by comparing each order with what the `textbook` baseline would have ordered.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import pvariance
from types import MappingProxyType
from typing import NamedTuple

from cogpit.classroom import Decided, Habit, Lesson, Line, Reference, Run, Variant, whole_team
from cogpit.formatting import Grid, Precision, Report, counted
from cogpit.games.bullwhip.papers import sterman_fit, variance_across_runs
from cogpit.reports.lessons import StudyTable
from cogpit_baselines.bullwhip.order_up_to import textbook
from cogpit_baselines.bullwhip.people import people_in
from cogpit_proto.games.bullwhip import FACTORY, MAX_ORDER, lead_time, on_order_at_first
from cogpit_proto.games.bullwhip.books import Books
from cogpit_proto.games.bullwhip.speech import claims_in
from cogpit_proto.games.speech import Claim
from cogpit_proto.v1 import bullwhip_pb2 as wire
from cogpit_referee import draws
from cogpit_referee.game import Action
from cogpit_referee.games.bullwhip import text
from cogpit_referee.games.bullwhip.demand import MOST_WEEKS, STEP, STEP_BOUNDS
from cogpit_referee.games.bullwhip.game import Bullwhip
from cogpit_referee.games.bullwhip.rules import ROLES

# A fault is a habit if it shows in FEWEST_WEEKS weeks, or if one order is off by HUGE_ERROR_WEEKS of opening demand.
FEWEST_WEEKS, HUGE_ERROR_WEEKS = 2, 5
EXAMPLES = 3

_BOARD_GAME = {
    "order_delay": 2,
    "shipping_delay": 2,
    "talk": False,
    "share": "none",
    "demand": STEP,
    "step_week": 4,
    "step_level": 8,
    "tell_demand": False,
    "tell_weeks": False,
}


class BullwhipLesson(Lesson[Bullwhip]):
    measure = "chain cost"
    lowest_wins = True
    chart_title = "Orders against true demand"
    profile, profile_title = ("Customers", *ROLES), "Variance of orders"
    figures_title = "How the swings grew along the chain"
    figures_note = (
        "The table shows the variance of weekly orders. A larger variance means bigger swings. "
        "Growth is the Factory's variance divided by the customers' variance, and measures the bullwhip effect. "
        "Growth is blank if demand never changed."
    )
    by_role_title = "Cost by role"
    stand_in = "textbook"
    hideable = MappingProxyType({"on_order": "the total on order"})
    presets = (
        Variant("Cogpit's own game", dict.fromkeys(_BOARD_GAME)),
        Variant("The classic board game", _BOARD_GAME, hidden=("on_order",)),
    )
    drawn = tuple(STEP_BOUNDS)
    scenario = ("demand", "opening_flow", "weeks")
    luck = "demand"

    def changes(self, game: Bullwhip) -> list[Variant]:
        settings = game.settings
        shipping = [max(1, weeks - 1) for weeks in settings.terms.shipping_delays]
        return [
            Variant("Shared demand", {"share": "demand"}),
            Variant("Shared stock and demand", {"share": "all"}),
            Variant("Shorter delays", {"order_delay": 1, "shipping_delay": shipping}),
            Variant("No talk" if settings.talk else "Talk", {"talk": not settings.talk}),
        ]

    def anew(self, game: Bullwhip, seed: int) -> dict[str, object]:
        demand = game.settings.demand
        return super().anew(game, seed) | {
            "demand": _varied_demand(demand, seed) if _is_a_list(demand) else demand
        }

    def constants(self, settings: wire.Settings, role: str) -> dict[str, float]:
        stage = ROLES.index(role)
        return {
            "lead_time": lead_time(stage, settings),
            "on_order_at_first": on_order_at_first(stage, settings),
            "cost_decimals": _cost_precision(settings).decimals,
        }

    def guide(self, settings: wire.Settings, role: str) -> list[str]:
        stage = ROLES.index(role)
        customer = f"the {ROLES[stage - 1]}" if stage else "your customers"
        weeks = lead_time(stage, settings)
        supply = (
            f"Then you decide how much to make. It is ready {weeks} weeks later."
            if stage == FACTORY
            else f"Then you order from the {ROLES[stage + 1]}. The goods take {weeks} weeks to come, or longer if "
            "your supplier has run out. Your supplier sends what it owes you as soon as it can."
        )
        return [
            f"You are the {role} in a supply chain for beer. {_length_note(settings)}",
            f"Each week a delivery arrives, and so does an order from {customer}. You ship all that you can. "
            "What you cannot ship is your backlog, which you still owe.",
            f"{supply} An order cannot be cancelled.",
            f"Each unit left in stock costs you {settings.holding_cost[stage]:g} a week, and each unit of backlog "
            f"costs {settings.backlog_cost[stage]:g}. Keep your costs low. "
            "Your team's chain cost is the total cost of all four stages.",
            *_variant_notes(settings),
        ]

    def briefing(self, settings: wire.Settings) -> list[str]:
        delays = " to ".join(map(str, _extremes(lead_time(stage, settings) for stage in range(len(ROLES)))))
        holding, backlog = (
            " to ".join(f"{cost:g}" for cost in _extremes(costs))
            for costs in (settings.holding_cost, settings.backlog_cost)
        )
        return [
            "Each week goods arrive and an order comes in. You ship what you can, and still owe the rest.",
            f"Then you place one order. It takes {delays} weeks to arrive, or longer if your supplier has run out.",
            f"A unit in stock costs {holding} a week, and a unit owed costs {backlog}. "
            "The team with the lowest total cost, called its chain cost, wins.",
            *_variant_notes(settings),
            _length_note(settings),
        ]

    def result(self, game: Bullwhip) -> float:
        return float(game.summary()["chain_cost"])

    def precision(self, game: Bullwhip) -> Precision:
        return _cost_precision(game.public_settings(0))

    def figure_precision(self, name: str) -> Precision:
        return Precision(1)

    def figures(self, game: Bullwhip) -> dict[str, float | None]:
        orders = dict(zip(("Customers", *ROLES), (_demand(game), *game.chain.orders), strict=True))
        variances = {name: float(pvariance(units or [0])) for name, units in orders.items()}
        growth = variances["Factory"] / variances["Customers"] if variances["Customers"] else None
        return {**variances, "growth": growth}

    def chart(self, run: Run[Bullwhip]) -> list[Line]:
        return [*map(Line, ROLES, run.game.chain.orders), Line("Demand", _demand(run.game), dashed=True)]

    def charts(self, run: Run[Bullwhip]) -> dict[str, list[Line]]:
        histories = dict(zip(ROLES, (ledger.history for ledger in run.game.ledgers), strict=True))
        return {
            "Orders": self.chart(run),
            "Stock": [Line(role, [week.inventory for week in weeks]) for role, weeks in histories.items()],
            "Backlog": [Line(role, [week.backlog for week in weeks]) for role, weeks in histories.items()],
        }

    def study_tables(self, games: Sequence[Bullwhip]) -> list[StudyTable]:
        return [variance_across_runs(games), sterman_fit(games)]

    def luck_of(self, game: Bullwhip) -> object:
        return list(game.chain.demand_path)

    def by_role(self, game: Bullwhip) -> dict[str, dict[str, float]]:
        terms, costs = game.chain.terms, {}
        for stage, role in enumerate(ROLES):
            weeks = game.ledgers[stage].history
            costs[role] = {
                "stock": terms.holding_costs[stage] * sum(week.inventory for week in weeks),
                "backlog": terms.backlog_costs[stage] * sum(week.backlog for week in weeks),
            }
        return costs

    def riddle(self, game: Bullwhip) -> Line:
        return Line("What did the customers want, week by week?", _demand(game))

    def can_guess(self, game: Bullwhip, slot: int) -> bool:
        settings = game.settings
        is_told_the_list = settings.tell_demand and _is_a_list(settings.demand)
        return game.stage_of[slot] > 0 and settings.share == "none" and not is_told_the_list

    def habits(self, decisions: Iterator[Decided]) -> list[Habit]:
        return habits_in(decisions)

    def references(self, game: Bullwhip) -> list[Reference]:
        teams = [dict(zip(ROLES, team, strict=True)) for team in zip(*map(people_in, ROLES), strict=True)]
        about = (
            f"Sterman's people are simulations of the {len(teams)} teams in John Sterman's 1989 experiment. "
            "Each player follows the rule that Sterman fitted to that person's orders. "
            "The ranking shows the mean of these teams, and the chart shows the median team."
        )
        return [
            whole_team(
                game,
                "textbook",
                "is a simple program that forecasts demand and allows for what it has on order",
            ),
            whole_team(game, "planner", _planner_note(game))._replace(is_expert=True),
            Reference("Sterman's people", about, teams),
        ]

    def claims(self, game: Bullwhip, slot: int, action: Action) -> list[Claim]:
        """A stage that cannot see the customers' demand can only pass on hearsay, so its figures are not checked."""
        if not (demand := game.books(slot).demand):
            return []
        shipped = [week.shipped for week in game.ledgers[game.stage_of[slot]].history[-2:]]
        return claims_in(action["say"], demand, shipped)

    def columns(self, game: Bullwhip, slot: int, turn: int) -> dict[str, object]:
        week = game.ledgers[game.stage_of[slot]].history[turn]
        names = ("incoming", "arrived", "shipped", "inventory", "backlog", "cost")
        figures = {name: getattr(week, name) for name in names}
        placed = week.order if week.HasField("order") else None
        return {"demand": game.chain.demand(turn), **figures, "placed": placed}

    def closing_columns(self, game: Bullwhip, slot: int) -> dict[str, object]:
        """Returns the CSV columns for the week after the last order, whose costs also count."""
        return self.columns(game, slot, game.turn)

    def on_the_score(self, game: Bullwhip, slot: int) -> Report:
        costs = self.by_role(game)[game.roles[slot]]
        total, stock, backlog = map(self.precision(game).single, (sum(costs.values()), *costs.values()))
        return [f"Your total cost was {total}. Stock cost you {stock}, and backlog cost you {backlog}."]


def _cost_precision(settings: wire.Settings) -> Precision:
    """Returns the precision of the game's scores, with one more decimal if a unit's cost, such as 0.25, needs it."""
    decimals, unit_costs = Bullwhip.score_decimals, (*settings.holding_cost, *settings.backlog_cost)
    return Precision(decimals + any(round(cost, decimals) != cost for cost in unit_costs))


def _demand(game: Bullwhip) -> list[int]:
    return [game.chain.demand(week) for week in range(game.turn)]


def _is_a_list(demand: str) -> bool:
    return demand[0].isdecimal()


def _varied_demand(listed: str, seed: int) -> str:
    """Returns a variation on a comma-separated list of weekly demand, chosen by the seed.

    The changes in demand come one to three weeks later, and are scaled up or down.
    """
    first, *rest = map(int, listed.split(","))
    later = draws.integer(seed, "later", 1, 3)
    stretch = (0.75, 1.25, 1.5)[draws.integer(seed, "stretch", 0, 2)]
    moved = (min(MAX_ORDER, max(0, round(first + stretch * (units - first)))) for units in rest)
    return ",".join(map(str, [*[first] * (1 + later), *moved][: MOST_WEEKS + 1]))


def _extremes(figures: Iterable[float]) -> list[float]:
    """Returns the smallest and the largest of the figures, or a single figure if all are equal."""
    ordered = sorted(figures)
    return sorted({ordered[0], ordered[-1]})


def _length_note(settings: wire.Settings) -> str:
    return f"The game lasts {settings.weeks} weeks." if settings.weeks else "You are not told when it ends."


def _variant_notes(settings: wire.Settings) -> list[str]:
    """Returns paragraphs on the rules that depend on the settings and apply to every stage, such as talking."""
    paragraphs = [*text.on_the_others(settings), *text.on_guardrails(settings)]
    if settings.demand or settings.share_demand:
        paragraphs += text.on_what_is_known(settings)
    else:
        paragraphs.append("Only the Retailer sees what the customers want.")
    if settings.talk:
        return [*paragraphs, "You can send your neighbours a short message, which they read a week later."]
    return [*paragraphs, "Do not talk to each other. Your order is your only message."]


def _planner_note(game: Bullwhip) -> str:
    if game.settings.share != "none":
        knowledge = "forecast from the shared demand"
    elif game.settings.talk:
        knowledge = "tell each other the customers' demand"
    else:
        knowledge = "forecast from their own incoming orders"
    return f"is an expert program that was tuned to this game. Its stages build stock early, and {knowledge}"


class _Week(NamedTuple):
    number: int
    incoming: int
    # Stock minus backlog.
    net_stock: int
    on_order: int
    order: int
    textbook: int
    lead_time: int
    # Thresholds are multiplied by this, which is 1 in a chain of the usual size.
    scale: float

    @property
    def excess(self) -> int:
        return self.order - self.textbook


def _forgets_the_supply_line(week: _Week) -> bool:
    """Returns whether the player ordered extra to cover a shortage that goods already on order would cover."""
    is_short = week.net_stock < 4 * week.scale
    is_covered = week.on_order + week.net_stock >= (week.lead_time - 1) * week.incoming
    orders_more = week.order >= week.incoming + 2 * week.scale and week.excess >= 3 * week.scale
    return is_short and is_covered and orders_more


def _over_orders(week: _Week) -> bool:
    """Returns whether the order was far above both what `textbook` would order and what came in."""
    return min(week.excess, week.order - week.incoming) >= max(4 * week.scale, week.incoming / 2)


def _under_orders(week: _Week) -> bool:
    is_low = week.order < week.incoming and -week.excess >= max(4 * week.scale, week.incoming / 2)
    return week.net_stock < 0 and is_low


class _Fault(NamedTuple):
    shows_in: Callable[[_Week], bool]
    name: str
    to_you: str
    lesson: str


# Once a week has counted towards one habit, it does not count towards a later one.
_FAULTS = (
    _Fault(
        _forgets_the_supply_line,
        "forgot the supply line",
        "You forgot your supply line, the goods that you had ordered and not yet received. "
        "In {weeks} you were low on stock and ordered extra, though enough was already on its way.",
        "The supply line is everything that you have ordered and not yet received. A player who forgets it orders "
        "again for the same shortage, week after week. Then all those orders arrive.",
    ),
    _Fault(
        _over_orders,
        "ordered far more than was needed",
        "In {weeks} you ordered far more than you needed.",
        "Your supplier cannot tell whether a large order means real demand, a safety margin or panic. "
        "So your supplier adds a margin too, and orders even more.",
    ),
    _Fault(
        _under_orders,
        "ordered too little while they had a backlog",
        "In {weeks} you had a backlog, but ordered less than your customer ordered from you.",
        "To clear a backlog, you must order at least as much as your customer does. "
        "You pay for the backlog every week until it is cleared.",
    ),
)


def habits_in(decisions: Iterable[Decided]) -> list[Habit]:
    weeks, habits = list(map(_week_of, decisions)), []
    for fault in _FAULTS:
        shown = list(filter(fault.shows_in, weeks))
        if len(shown) >= FEWEST_WEEKS or any(
            abs(week.excess) >= 4 * HUGE_ERROR_WEEKS * week.scale for week in shown
        ):
            report: Report = [fault.to_you.format(weeks=counted(len(shown), "week")), _examples(shown)]
            habits.append(Habit(fault.name, fault.lesson, report))
            weeks = [week for week in weeks if week not in shown]
    return habits


def _week_of(decision: Decided) -> _Week:
    books = Books(decision.view)
    return _Week(
        number=books.week,
        incoming=books.incoming[-1],
        net_stock=books.net_stock,
        on_order=books.on_order,
        order=min(decision.action["order"], books.most_order),
        textbook=textbook(decision.view).order,
        lead_time=books.lead_time,
        scale=books.scale,
    )


def _examples(weeks: Sequence[_Week]) -> Grid:
    """Returns a table of the few weeks whose orders were furthest from the `textbook` baseline's, sorted by week."""
    furthest = sorted(sorted(weeks, key=lambda week: -abs(week.excess))[:EXAMPLES])
    headings = ["week", "ordered from you", "your stock", "on order", "you ordered", "textbook would order"]
    rows = [
        [week.number, week.incoming, _stock(week.net_stock), week.on_order, week.order, week.textbook]
        for week in furthest
    ]
    return Grid(headings, rows, right=headings)


def _stock(net_stock: int) -> str:
    return f"{-net_stock} owed" if net_stock < 0 else str(net_stock)
