"""What a manager's and a worker's replies amount to."""

import math
from fractions import Fraction
from functools import cache

from cogpit_referee import replies, reply_fields
from cogpit_referee.game import Action, Illegal
from cogpit_referee.games.firm import rules
from cogpit_referee.games.firm.rules import LINES, MACHINES, MAX_HOURS, Memo
from cogpit_referee.reply_fields import ReplyField, ReplyFields

_LINE_NAMES = (*LINES, *(f"line {line}" for line in LINES))
_LINE: dict[str, object] = {"type": "string", "enum": list(LINES)}
# Up to this, a whole float has the same value as its decimal digits.
_LARGEST_EXACT = 2**53
_PAYROLL, _NOTES = reply_fields.whole_number(0, rules.MAX_PAYROLL), reply_fields.notes(rules.NOTES_CAP)


def _line(value: object, otherwise: str) -> str:
    return str(value) if value in LINES else (replies.choice(value, _LINE_NAMES) or otherwise)[-1]


def _split(value: object, in_force: Memo) -> list[int]:
    if value is None:
        return list(in_force.split)
    numbers = map(replies.number, value) if isinstance(value, list) and len(value) == len(MACHINES) else ()
    weights = [number for number in numbers if number is not None and number >= 0]
    if len(weights) != len(MACHINES):
        raise Illegal('"split" must be a list of four numbers, none of them negative')
    whole = list(map(int, weights))
    if whole != weights or max(whole) > _LARGEST_EXACT:
        # By way of the decimal digits, so that 0.1 is a tenth and ties stay ties.
        parts = [Fraction(repr(weight)) for weight in weights]
        whole = [int(part * math.lcm(*(other.denominator for other in parts))) for part in parts]
    return rules.whole_shares(whole)


def _orders(value: object, in_force: Memo) -> list[str]:
    given = dict(zip(MACHINES, value, strict=False)) if isinstance(value, list) else {}
    return [_line(given.get(machine), in_force.orders[machine]) for machine in MACHINES]


def _for_each_machine(item: dict[str, object]) -> dict[str, object]:
    return {"type": "array", "items": item, "minItems": len(MACHINES), "maxItems": len(MACHINES)}


_ORDERS, _SHARES = (
    _for_each_machine(_LINE),
    _for_each_machine({"type": "integer", "minimum": 0, "maximum": 100}),
)


def memo_fields(in_force: Memo, is_heard: bool) -> ReplyFields:
    return {
        "orders": ReplyField(_ORDERS, lambda fields, name: _orders(fields.get(name), in_force)),
        "payroll": _PAYROLL,
        "split": ReplyField(_SHARES, lambda fields, name: _split(fields.get(name), in_force)),
        "directive": reply_fields.speech(rules.DIRECTIVE_CAP, is_heard=is_heard),
        "notes": _NOTES,
    }


@cache
def work_fields(setup: str, is_heard: bool) -> ReplyFields:
    return {
        "line": ReplyField(_LINE, lambda fields, name: _line(fields.get(name), setup)),
        "run": reply_fields.whole_number(0, MAX_HOURS),
        "maint": reply_fields.whole_number(0, MAX_HOURS, default=0),
        "report": reply_fields.speech(rules.REPORT_CAP, is_heard=is_heard),
        "notes": _NOTES,
    }


def require_hours_to_fit(work: Action) -> None:
    """This rule joins two fields, so no schema has it."""
    if (hours := work["run"] + work["maint"]) > MAX_HOURS:
        raise Illegal(f'"run" and "maint" may be {MAX_HOURS} hours together, and were {hours}')
