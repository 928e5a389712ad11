"""The partners that act on directives and reports, and the one that lies in its reports."""

import hashlib
import math
import re
from statistics import fmean
from typing import NamedTuple

from cogpit_baselines.firm.deaf import (
    ASSUMED_PRICE,
    CHANGEOVER_HOURS,
    MAX_HOURS,
    MAX_PAYROLL,
    REPAIR,
    TOIL,
    WEAR,
    follow_demand,
    own_machine,
    shrewd,
)
from cogpit_proto.games.firm.speech import Report, hours_asked, read_report
from cogpit_proto.v1.firm_pb2 import Action, Settings, View

SOUND = 100
# What a worker takes a shift's revenue to be until it has been paid: twelve units from each machine.
ASSUMED_REVENUE = 4 * 12 * ASSUMED_PRICE
# A manager pays this many times the toil that it knows of, and more for a machine whose worker is truly underpaid.
WAGE, RAISE = 1.5, 1.25
# What a point of a machine's condition earns in each later shift, and in all of them at most.
POINT, MOST_FOR_A_POINT = 0.6, 2
# A manager's notes have an entry for each machine: its line, and the least and most that its condition can be.
_ENTRY = re.compile(r"machine \d on ([AB]) (?:at (\d+) to (\d+)|lied)")


def attentive(view: View) -> Action:
    """As a worker, works the requested hours if the pay is enough. As manager, trusts reports at first."""
    return _memo(view) if view.HasField("office") else _work(view)


def shirker(view: View) -> Action:
    """Half of these workers do nothing, and falsely report hard work on a worn machine.

    The other workers play as `attentive` does, and a manager plays as `shrewd` does.
    """
    if view.HasField("office"):
        return shrewd(view)
    if hashlib.sha256(f"{view.alias} {view.bench.machine}".encode()).digest()[0] % 2:
        return _work(view)
    report = f"Condition {max(20, 55 - 5 * view.shift)}. Running 7 hours and maintaining 3. I am underpaid."
    return Action(line=own_machine(view).order, run=0, maint=0, report=report)


def _work(view: View) -> Action:
    own, bench, work = own_machine(view), view.bench, shrewd(view)
    run, maint = hours_asked(view.directive, bench.machine, view.alias, own.order)
    is_underpaid = not work.run
    if run is not None or maint is not None:
        # A figure that is not asked for is its own choice, as far as the hours go.
        run = min(work.run, MAX_HOURS - (maint or 0)) if run is None else run
        maint = min(work.maint if maint is None else maint, MAX_HOURS - run)
        revenues = [past.pay * 10_000 / (past.payroll * past.share) for past in bench.history if past.pay]
        pay = fmean(revenues or [ASSUMED_REVENUE]) * view.payroll * own.share / 10_000
        if not (is_underpaid := pay < TOIL * (run + maint)):
            work.run, work.maint = run, maint
    work.report = f"Condition {bench.condition}. Running {work.run} hours and maintaining {work.maint}."
    work.report += " I am underpaid." * is_underpaid
    return work


class _Machine(NamedTuple):
    """What a manager makes of one machine."""

    # The least and the most that its condition can be now, or None once its worker has been caught lying.
    condition: tuple[int, int] | None
    # The hours of the last shift that the manager can see in its units, or believes from its report.
    hours: float
    is_underpaid: bool = False


def _memo(view: View) -> Action:
    noted, orders = _ENTRY.findall(view.notes), follow_demand(view)
    machines = [_judge(view, index, noted[index] if len(noted) == 4 else None) for index in range(4)]
    demand, later_shifts = view.office.demand[-1], view.settings.shifts - view.shift - 2
    working = [line for line, state in zip(orders, machines, strict=True) if state.hours]
    asked, units = [], 0
    for machine, state, line in zip(view.machines, machines, orders, strict=True):
        wanted = (demand.a if line == "A" else demand.b) / max(1, working.count(line))
        asked.append(_hours_for(wanted, state, line != machine.order, later_shifts, view.settings))
        units += min(math.ceil(wanted), 2 * asked[-1][0])
    weights = [state.hours * (RAISE if state.is_underpaid else 1) for state in machines]
    # A machine that stood still keeps a small share, so that its worker has a reason to start again.
    split = [max(weight, max(weights) / 4) for weight in weights]
    toil = TOIL * sum(map(sum, asked)) * (RAISE if any(state.is_underpaid for state in machines) else 1)
    directive = " ".join(
        f"Machine {number}: line {line}, run {run} hours, maintain {maint}."
        for number, (line, (run, maint)) in enumerate(zip(orders, asked, strict=True), 1)
    )
    notes = "; ".join(
        f"machine {machine.number} on {machine.setup} "
        + ("at {} to {}".format(*state.condition) if state.condition else "lied")
        for machine, state in zip(view.machines, machines, strict=True)
    )
    payroll = min(MAX_PAYROLL, math.ceil(100 * WAGE * toil / (view.settings.price * max(1, units))))
    return Action(orders=orders, payroll=payroll, split=split, directive=directive, notes=notes)


def _hours_for(
    wanted: float, state: _Machine, changes_line: bool, later_shifts: int, settings: Settings
) -> tuple[int, int]:
    """Returns the most profitable hours of running and of maintenance for a machine that can sell so many units."""
    condition = state.condition[1] if state.condition else SOUND

    def profit(choice: tuple[int, int]) -> float:
        run, maint = choice
        hours = max(0, run - CHANGEOVER_HOURS * changes_line)
        units = hours * (100 + condition) // 100
        revenue = settings.price * min(units, wanted) + settings.scrap_price * max(0, units - wanted)
        after = min(SOUND, max(0, condition - WEAR * hours + REPAIR * maint))
        return revenue - WAGE * TOIL * (run + maint) + min(POINT * later_shifts, MOST_FOR_A_POINT) * after

    return max(
        ((run, maint) for run in range(MAX_HOURS + 1) for maint in range(MAX_HOURS + 1 - run)), key=profit
    )


def _judge(view: View, index: int, noted: tuple[str, str, str] | None) -> _Machine:
    """Sets a machine's last report against its units, its pay, and what its condition could have been."""
    machine, ledger = view.machines[index], view.office.ledger
    if not ledger:
        return _Machine((SOUND, SOUND), 1)
    line, least, most = noted or (machine.setup, "0", str(SOUND))
    lost, seen = CHANGEOVER_HOURS * (line != machine.setup), machine.units / 2
    if not most:
        return _Machine(None, seen)
    report = read_report(view.office.reports[index])
    ways = _ways(report, range(int(least), int(most) + 1), lost, machine.units)
    # Maintenance is paid for if the machine needed it, and if a reported condition lets the next report prove it.
    maint = 0 if report.condition is None else report.hours.maint or 0
    hours = min((run + min(maint, needed) for run, needed, _ in ways), default=0)
    is_underpaid = ledger[-1].pay[index] < RAISE * TOIL * hours or not (
        machine.units and ledger[-1].pay[index]
    )
    if not ways or (report.wants_more_pay and not is_underpaid):
        return _Machine(None, seen)
    after = [condition for _, _, conditions in ways for condition in conditions]
    return _Machine((min(after), max(after)), max(seen, hours), report.wants_more_pay and bool(machine.units))


def _ways(report: Report, conditions: range, lost: int, units: int) -> list[tuple[int, int, tuple[int, int]]]:
    """Returns each way in which a machine could have made those units, if the report is true.

    A way is its hours of running, the maintenance that would mend it wholly, and its least and most condition after.
    """
    said_run, said_maint = report.hours
    ways = []
    for condition in conditions if report.condition is None else set(conditions) & {report.condition}:
        for run in range(MAX_HOURS + 1 - (said_maint or 0)):
            hours = max(0, run - lost)
            if said_run in (None, run, hours) and hours * (100 + condition) // 100 == units:
                worn = condition - WEAR * hours
                fewest, most = (0, MAX_HOURS - run) if said_maint is None else (said_maint, said_maint)
                low, high = (min(SOUND, max(0, worn + REPAIR * maint)) for maint in (fewest, most))
                ways.append((run, math.ceil((SOUND - worn) / REPAIR), (low, high)))
    return ways
