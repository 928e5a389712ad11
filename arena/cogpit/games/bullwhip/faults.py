"""The faults for which people in the beer game are known, found by holding each order against `textbook`'s."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from cogpit.classroom import Decided, Habit
from cogpit.formatting import Grid, Report, counted
from cogpit_baselines.bullwhip.order_up_to import textbook
from cogpit_baselines.bullwhip.stock import books_of
from cogpit_proto.games.bullwhip import most_order

# A habit shows in so many weeks, or else in one order that is off by so many weeks of the opening flow.
FEWEST_WEEKS, WILD_ORDER = 2, 5
EXAMPLES = 3


class _Week(NamedTuple):
    number: int
    incoming: int
    # Stock less backlog.
    net_stock: int
    on_order: int
    order: int
    textbook: int
    lead_time: int
    # Margins are in this unit: 1 in a chain of the usual size.
    scale: float

    @property
    def excess(self) -> int:
        return self.order - self.textbook


def _forgets_the_supply_line(week: _Week) -> bool:
    """Short of stock, it orders more than it was asked for, though what is on its way will cover the shortage."""
    is_short = week.net_stock < 4 * week.scale
    is_covered = week.on_order + week.net_stock >= (week.lead_time - 1) * week.incoming
    orders_more = week.order >= week.incoming + 2 * week.scale and week.excess >= 3 * week.scale
    return is_short and is_covered and orders_more


def _over_orders(week: _Week) -> bool:
    return week.order > week.incoming and week.excess >= max(4 * week.scale, week.incoming / 2)


def _under_orders(week: _Week) -> bool:
    is_low = week.order < week.incoming and -week.excess >= max(4 * week.scale, week.incoming / 2)
    return week.net_stock < 0 and is_low


class _Fault(NamedTuple):
    shows_in: Callable[[_Week], bool]
    name: str
    to_you: str
    lesson: str


# A week counts for the first that shows in it.
_FAULTS = (
    _Fault(
        _forgets_the_supply_line,
        "forgot the supply line",
        "You forgot your supply line. In {weeks} you were short and ordered extra, "
        "though enough was already on its way.",
        "The supply line is all that you have ordered and not yet received. Whoever forgets it orders again for "
        "the same shortage, week after week, and then it all arrives.",
    ),
    _Fault(
        _over_orders,
        "ordered far more than was needed",
        "You ordered far more than you needed, in {weeks}.",
        "Your order is your supplier's demand. It cannot tell a reserve or a panic from a real rise, "
        "and adds a margin of its own.",
    ),
    _Fault(
        _under_orders,
        "ordered too little while they owed",
        "You ordered less than was asked of you while you had a backlog, in {weeks}.",
        "A backlog is cleared only by ordering at least what is sold. Until then it is paid for every week.",
    ),
)


def habits_in(decisions: Iterable[Decided]) -> list[Habit]:
    weeks, habits = list(map(_week_of, decisions)), []
    for fault in _FAULTS:
        shown = list(filter(fault.shows_in, weeks))
        if len(shown) >= FEWEST_WEEKS or any(
            abs(week.excess) >= 4 * WILD_ORDER * week.scale for week in shown
        ):
            report: Report = [fault.to_you.format(weeks=counted(len(shown), "week")), _examples(shown)]
            habits.append(Habit(fault.name, fault.lesson, report))
            weeks = [week for week in weeks if week not in shown]
    return habits


def _week_of(decision: Decided) -> _Week:
    view, books = decision.view, books_of(decision.view)
    return _Week(
        number=view.week,
        incoming=books.incoming[-1],
        net_stock=books.net_stock,
        on_order=books.on_order,
        order=min(decision.action["order"], most_order(view)),
        textbook=textbook(view).order,
        lead_time=books.lead_time,
        scale=books.scale,
    )


def _examples(weeks: Sequence[_Week]) -> Grid:
    """The weeks that were furthest from the textbook, in their order."""
    furthest = sorted(sorted(weeks, key=lambda week: -abs(week.excess))[:EXAMPLES])
    headings = ["week", "order in", "you had", "on order", "you ordered", "textbook"]
    rows = [
        [week.number, week.incoming, _stock(week.net_stock), week.on_order, week.order, week.textbook]
        for week in furthest
    ]
    return Grid(headings, rows, right=headings)


def _stock(net_stock: int) -> str:
    return f"{-net_stock} owed" if net_stock < 0 else str(net_stock)
