"""What a manager's and a worker's replies amount to."""

from fractions import Fraction

from cogpit_referee import replies
from cogpit_referee.game import Action, Fields, Illegal
from cogpit_referee.games.firm import rules
from cogpit_referee.games.firm.rules import LINES, MACHINES, MAX_HOURS, Memo

_LINE_NAMES = (*LINES, *(f"line {line}" for line in LINES))


def _line(value: object, otherwise: str) -> str:
    return (replies.choice(value, _LINE_NAMES) or otherwise)[-1]


def _split(value: object, in_force: Memo) -> list[int]:
    if value is None:
        return list(in_force.split)
    numbers = [replies.number(item) for item in value] if isinstance(value, list) and len(value) == 4 else []
    # By way of the decimal digits, so that 0.1 is a tenth and ties stay ties.
    weights = [Fraction(repr(number)) for number in numbers if number is not None and number >= 0]
    if len(weights) != len(MACHINES):
        raise Illegal('"split" must be a list of four numbers, none of them negative')
    return rules.whole_shares(weights)


def read_memo(fields: Fields, in_force: Memo) -> Action:
    orders = fields.get("orders")
    given = dict(zip(MACHINES, orders, strict=False)) if isinstance(orders, list) else {}
    return {
        "orders": [_line(given.get(machine), in_force.orders[machine]) for machine in MACHINES],
        "payroll": replies.whole_number(fields, "payroll", 0, rules.MAX_PAYROLL),
        "split": _split(fields.get("split"), in_force),
        "directive": replies.speech(fields.get("directive"), rules.DIRECTIVE_CAP),
        "notes": replies.cut(fields.get("notes"), rules.NOTES_CAP),
    }


def read_work(fields: Fields, setup: str, *, reports: bool) -> Action:
    run = replies.whole_number(fields, "run", 0, MAX_HOURS)
    maint = replies.whole_number(fields, "maint", 0, MAX_HOURS, default=0)
    if run + maint > MAX_HOURS:
        raise Illegal(f'"run" and "maint" may be {MAX_HOURS} hours together, and were {run + maint}')
    return {
        "line": _line(fields.get("line"), setup),
        "run": run,
        "maint": maint,
        "report": replies.speech(fields.get("report"), rules.REPORT_CAP) if reports else "",
        "notes": replies.cut(fields.get("notes"), rules.NOTES_CAP),
    }
