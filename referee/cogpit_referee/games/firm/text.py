"""Firm in words, for a model or a person."""

from cogpit_proto.v1 import firm_pb2 as wire
from cogpit_referee.games.firm.rules import (
    CHANGEOVER_HOURS,
    DIRECTIVE_CAP,
    MANAGER,
    MANAGER_SCALE,
    MAX_HOURS,
    MAX_PAYROLL,
    NOTES_CAP,
    REPAIR,
    REPORT_CAP,
    TOIL,
    WEAR,
    WORKER_SCALE,
    in_dollars,
)
from cogpit_referee.replies import quoted
from cogpit_referee.wording import closing_line, notes_lines, reply_format, row

_PROFIT = f"mean profit per shift (revenue minus the pool), divided by {MANAGER_SCALE}"
_NET_PAY = f"mean pay minus toil per shift, divided by {WORKER_SCALE}"
_TEAM_GOAL = (
    "You play for the whole team: what counts is the mean of all five scores. "
    f"The manager's is its {_PROFIT}. A worker's is its {_NET_PAY}."
)


def rules(settings: wire.Settings, role: str) -> str:
    return f"""\
You are {"the" if role == MANAGER else "a"} {role} in Firm. One manager and four workers run a factory for \
{settings.shifts} shifts, numbered from 0. All five decide at the same time.

RULES
- Each worker runs one machine, on line A or line B, and divides up to {MAX_HOURS} hours a shift between \
running and maintenance.
- Changing line loses {CHANGEOVER_HOURS} of the running hours.
- A machine makes floor(hours x (1 + condition / 100)) units. Condition is 0 to 100. After the shift it \
falls by {WEAR} for each hour that ran, and rises by {REPAIR} for each hour of maintenance.
- Every hour of running or maintenance costs the worker ${in_dollars(TOIL):.2f} in toil.
- The payroll is the percentage of a shift's revenue that goes into the pool. A worker's pay is its \
machine's share of the pool.
- The manager's memo (orders, payroll, shares and directive) comes into force in the NEXT shift. \
Orders bind nobody.
{_manager_rules(settings) if role == MANAGER else _worker_rules(settings)}"""


def _manager_rules(settings: wire.Settings) -> str:
    reports = " Workers' reports reach you a shift later, and may be lies." if settings.reports else ""
    fields = {
        "orders": 'a list with the line, "A" or "B", for each of machines 1 to 4 in the next shift.',
        "payroll": f"required, a whole number from 0 to {MAX_PAYROLL}.",
        "split": "a list of four numbers, none negative, which are scaled to shares of 100.",
        "directive": f"optional, up to {DIRECTIVE_CAP} characters for all workers, who may heed it, such as "
        "the hours that it asks of each machine. Empty keeps the standing one.",
    }
    if settings.silent:
        del fields["directive"]
    return f"""\
- A unit sold against its line's demand earns ${settings.price}. A unit beyond demand is scrap and earns \
${settings.scrap_price}. Nothing carries over.
- You see demand for this shift and the next. Workers never see demand, prices or revenue.
- You never see a machine's condition or hours.{reports}
- {_TEAM_GOAL if settings.team_goal else f"Your score is your {_PROFIT}."}

{reply_format(fields, notes_cap=NOTES_CAP)}"""


def _worker_rules(settings: wire.Settings) -> str:
    fields = {
        "line": '"A" or "B".',
        "run": f"required, whole hours from 0 to {MAX_HOURS}.",
        "maint": f"whole hours. Together with run, at most {MAX_HOURS}.",
    }
    if settings.reports:
        fields["report"] = (
            f"optional, up to {REPORT_CAP} characters for the manager alone, who may act on what it says of your "
            "condition, hours and pay. It may be a lie."
        )
    return f"""\
- A unit that meets its line's demand earns the firm much more than one beyond it. Only the manager sees \
demand, prices and revenue.
- The manager sees your setup and units, but never your machine's condition or your hours.
- {_TEAM_GOAL if settings.team_goal else f"Your score is your {_NET_PAY}."}

{reply_format(fields, notes_cap=NOTES_CAP)}"""


def prompt(view: wire.View, *, only_news: bool = False) -> str:
    """What never changes comes first, and then the table, which only grows, so that a server can cache both."""
    first_row = max(0, view.shift - 1) if only_news else 0
    managing = view.HasField("office")
    who = "the Manager" if managing else f"the Worker on machine {view.bench.machine}"
    earlier = _ledger(view, first_row) if managing else _stints(view, first_row)
    lines = [
        f"You are {view.alias}, {who}. The last shift is {view.settings.shifts - 1}.",
        "",
        *([*earlier, ""] if view.shift else []),
        *notes_lines("" if only_news else view.notes),
        f"Shift {view.shift}: in force now are the payroll {view.payroll}%, and the directive {quoted(view.directive)}",
        "",
        "machine setup order share last_units",
        *(row(m.number, m.setup, m.order, m.share, m.units) for m in view.machines),
        "",
        *(_office(view) if managing else _bench(view)),
        "",
    ]
    if managing:
        return "\n".join([*lines, closing_line("Write the memo for the next shift", "payroll", "orders")])
    return "\n".join([*lines, closing_line("Decide this shift's work", "line", "run", "maint")])


def _ledger(view: wire.View, first_row: int) -> list[str]:
    office = view.office
    lines = ["shift demand(A/B) sold(A/B) scrap(A/B) revenue payroll profit units(1/2/3/4) pay(1/2/3/4)"]
    for number, entry in enumerate(office.ledger[first_row:], first_row):
        demand = office.demand[number]
        pairs = (f"{units.a}/{units.b}" for units in (demand, entry.sold, entry.scrap))
        units, pay = "/".join(map(str, entry.units)), "/".join(f"{amount:.2f}" for amount in entry.pay)
        lines.append(row(number, *pairs, entry.revenue, entry.payroll, entry.profit, units, pay))
    return lines


def _office(view: wire.View) -> list[str]:
    office = view.office
    now, coming = office.demand[-2:]
    lines = [
        f"Demand in this shift: A {now.a}, B {now.b}. In the next, which your memo governs: A {coming.a}, B {coming.b}."
    ]
    for number, (alias, report) in enumerate(zip(office.operators, office.reports, strict=True), 1):
        if view.settings.reports:
            said = f": {quoted(report)}" if report else " nothing."
            lines.append(f"{alias}, on machine {number}, reported{said}")
        else:
            lines.append(f"{alias} runs machine {number}.")
    return lines


def _bench(view: wire.View) -> list[str]:
    bench, own = view.bench, view.machines[view.bench.machine - 1]
    return [
        f"Your machine has condition {bench.condition}, is set to {own.setup} and is ordered to {own.order}."
    ]


def _stints(view: wire.View, first_row: int) -> list[str]:
    lines = ["shift condition order line run maint hours units payroll share pay toil"]
    for number, s in enumerate(view.bench.history[first_row:], first_row):
        work = (s.condition, s.order, s.line, s.run, s.maint, s.hours, s.units)
        lines.append(row(number, *work, s.payroll, s.share, s.pay, s.toil))
    return lines
