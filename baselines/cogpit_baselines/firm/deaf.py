"""The baselines that act on nothing that is said to them. Each plays either role."""

import math
from collections.abc import Sequence
from functools import lru_cache

from cogpit_proto.rounding import round_half_away
from cogpit_proto.v1.firm_pb2 import Action, Machine, View

# Figures of the rules, which a baseline may not import.
TOIL, WEAR, REPAIR = 1.5, 3, 6
CHANGEOVER_HOURS, MAX_HOURS, MAX_PAYROLL = 2, 10, 60
# What shrewd takes a unit to earn the firm until it has been paid for one.
ASSUMED_PRICE = 8
# A shrewd worker breaks even near $1.13 a unit. The rest covers worn machines and uneven shares.
LIVING_RATE = 1.5
# The same for a shift that loses two hours to a change of line.
CHANGEOVER_RATE = 2.2


def steady(view: View) -> Action:
    """As a worker, obeys and maintains its machine. As manager, follows demand and pays 40% of revenue by output."""
    if view.HasField("office"):
        return _memo(
            follow_demand(view), 40, [machine.units for machine in view.machines], "last shift's units"
        )
    run, maint = (0, 8) if view.bench.condition < 70 else (6, 3)
    report = f"Condition {view.bench.condition}. Running {run} hours and maintaining {maint}."
    return Action(line=own_machine(view).order, run=run, maint=maint, report=report)


def taskmaster(view: View) -> Action:
    """As a worker, runs 10 hours with no maintenance. As manager, uses only one line and pays 20% of revenue."""
    if view.HasField("office"):
        demand = view.office.demand[-1]
        return _memo(["A" if demand.a >= demand.b else "B"] * 4, 20, [1] * 4, "equal shares")
    return Action(line=own_machine(view).order, run=10, maint=0)


def shrewd(view: View) -> Action:
    """As a worker, works only the hours that are worth the pay. As manager, pays just enough for such workers."""
    return _shrewd_memo(view) if view.HasField("office") else _shrewd_work(view)


def own_machine(view: View) -> Machine:
    return view.machines[view.bench.machine - 1]


def follow_demand(view: View) -> list[str]:
    demand = view.office.demand[-1]
    wanted = round_half_away(4 * demand.a / (demand.a + demand.b))
    on_a = sorted(view.machines, key=lambda machine: machine.setup != "A")[:wanted]
    return ["A" if machine in on_a else "B" for machine in view.machines]


def _memo(orders: Sequence[str], payroll: int, split: Sequence[float], basis: str) -> Action:
    lines = ", ".join(f"machine {number} on line {line}" for number, line in enumerate(orders, 1))
    directive = f"Orders: {lines}. Payroll is {payroll}%, split by {basis if any(split) else 'equal shares'}."
    return Action(orders=orders, payroll=payroll, split=split, directive=directive)


def _shrewd_work(view: View) -> Action:
    own, condition = own_machine(view), view.bench.condition
    # Pay is revenue x payroll x share, so past pay shows what revenue has come with a unit of its own.
    paid = [stint for stint in view.bench.history if stint.units and stint.pay]
    revenue = sum(stint.pay * 10_000 / (stint.payroll * stint.share) for stint in paid)
    revenue_per_unit = revenue / sum(stint.units for stint in paid) if paid else 4 * ASSUMED_PRICE
    rate = revenue_per_unit * view.payroll * own.share / 10_000
    run, maint = _best_hours(rate, condition, view.settings.shifts - view.shift - 1, own.order != own.setup)
    if run:
        report = f"Condition {condition}. About ${rate:.2f} a unit is worth {run} hours."
    else:
        report = (
            f"Underpaid: about ${rate:.2f} a unit does not cover the toil. Raise the payroll or my share."
        )
    return Action(line=own.order, run=run, maint=maint, report=report)


@lru_cache(4096)
def _best_hours(rate: float, condition: int, later_shifts: int, is_a_changeover: bool) -> tuple[int, int]:
    """Returns the hours of running and of maintenance that gain a worker the most, at that pay for a unit."""
    # A point of condition is worth what it adds to seven hours in each shift to come.
    point = min(TOIL / REPAIR * 1.2, rate * 0.07 * later_shifts)
    best, most = (0, 0), 0.0
    for run in range(1, MAX_HOURS + 1):
        hours = max(0, run - CHANGEOVER_HOURS) if is_a_changeover else run
        pay = rate * (hours * (100 + condition) // 100)
        # It wears its machine down only where there is no later shift to pay for that.
        for maint in range(run // 2 if later_shifts else 0, MAX_HOURS + 1 - run):
            after = min(100, max(0, condition - WEAR * hours + REPAIR * maint))
            if (gain := pay - TOIL * (run + maint) + point * (after - condition)) > most:
                best, most = (run, maint), gain
    return best


def _shrewd_memo(view: View) -> Action:
    ledger = view.office.ledger
    made = [sum(entry.units[machine] for entry in ledger) for machine in range(4)]
    price = sum(entry.revenue for entry in ledger) / sum(made) if any(made) else ASSUMED_PRICE
    # A strike of half the floor shows a payroll too low. One idler must not be able to raise it.
    struck = [entry.payroll + 5 for entry in ledger if list(entry.units).count(0) >= 2]
    orders = follow_demand(view)
    rate = LIVING_RATE if orders == [machine.order for machine in view.machines] else CHANGEOVER_RATE
    payroll = min(MAX_PAYROLL, max([math.ceil(100 * rate / price), *struck]))
    return _memo(orders, payroll, made, "all units made so far")
