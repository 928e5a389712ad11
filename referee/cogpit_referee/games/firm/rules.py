"""The factory floor, shift by shift. Money is kept in fractions, so pay always sums to the pool."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

MANAGER, WORKER = "Manager", "Worker"
LINES = ("A", "B")
MACHINES = range(4)
PRICE = 10
SCRAP_PRICE = 2
MAX_PAYROLL = 60
MAX_HOURS = 10
CHANGEOVER_HOURS = 2
WEAR = 3
REPAIR = 6
TOIL = Fraction(3, 2)
MANAGER_SCALE = 300
WORKER_SCALE = 30
DIRECTIVE_CAP = 240
REPORT_CAP = 120
NOTES_CAP = 600


class Memo(NamedTuple):
    """The manager's decision, in force from the next shift."""

    orders: Sequence[str]
    payroll: int
    split: Sequence[int]
    directive: str


class Work(NamedTuple):
    line: str
    run: int
    maint: int


class Output(NamedTuple):
    """One machine's shift. Its condition is that at the start."""

    work: Work
    condition: int
    hours: int
    units: int
    toil: Fraction


class Settlement(NamedTuple):
    """What one shift made, sold and paid."""

    memo: Memo
    outputs: list[Output]
    sold: list[int]
    scrap: list[int]
    revenue: int
    pool: Fraction
    pay: list[Fraction]

    @property
    def profit(self) -> Fraction:
        return self.revenue - self.pool


OPENING_MEMO = Memo(
    orders=("A", "A", "A", "B"),
    payroll=30,
    split=(25, 25, 25, 25),
    directive=(
        "Standing order: machines 1-3 on line A, machine 4 on line B. Six hours running, three on maintenance."
    ),
)


def whole_shares(weights: Sequence[Fraction]) -> list[int]:
    """Percentages that sum to 100, by largest remainder, with ties to the lowest machine."""
    scale = math.lcm(*(weight.denominator for weight in weights))
    whole = [weight.numerator * (scale // weight.denominator) for weight in weights]
    whole = whole if any(whole) else [1 for _ in MACHINES]
    divided = [divmod(100 * weight, sum(whole)) for weight in whole]
    shares = [share for share, _ in divided]
    for machine in sorted(MACHINES, key=lambda m: -divided[m][1])[: 100 - sum(shares)]:
        shares[machine] += 1
    return shares


def condition_after(condition: int, hours: int, maint: int) -> int:
    return min(100, max(0, condition - WEAR * hours + REPAIR * maint))


class Floor:
    """The machines and the market, shift by shift."""

    def __init__(self, high: int, low: int, switch_shift: int) -> None:
        self.high = high
        self.low = low
        self.switch_shift = switch_shift
        self.memo = OPENING_MEMO
        self.setups = list(OPENING_MEMO.orders)
        self.conditions = [100 for _ in MACHINES]
        self.ledger: list[Settlement] = []
        # The sums over the ledger.
        self._profit, self._net_pay = Fraction(), [Fraction() for _ in MACHINES]

    def demand(self, shift: int) -> list[int]:
        return [self.high, self.low] if shift < self.switch_shift else [self.low, self.high]

    def work_shift(self, next_memo: Memo, choices: Sequence[Work]) -> Settlement:
        outputs = [self._run(machine, work) for machine, work in enumerate(choices)]
        made = [sum(output.units for output in outputs if output.work.line == line) for line in LINES]
        sold = list(map(min, made, self.demand(len(self.ledger))))
        scrap = [units - taken for units, taken in zip(made, sold, strict=True)]
        revenue = PRICE * sum(sold) + SCRAP_PRICE * sum(scrap)
        pool = Fraction(revenue * self.memo.payroll, 100)
        pay = [Fraction(revenue * self.memo.payroll * share, 100 * 100) for share in self.memo.split]
        self.ledger.append(Settlement(self.memo, outputs, sold, scrap, revenue, pool, pay))
        self._profit += revenue - pool
        self._net_pay = [
            so_far + pay[machine] - outputs[machine].toil for machine, so_far in enumerate(self._net_pay)
        ]
        self.memo = next_memo._replace(directive=next_memo.directive or self.memo.directive)
        return self.ledger[-1]

    def _run(self, machine: int, work: Work) -> Output:
        condition = self.conditions[machine]
        hours = work.run if work.line == self.setups[machine] else max(0, work.run - CHANGEOVER_HOURS)
        units = hours * (100 + condition) // 100  # 2 x hours x (0.5 + 0.5 x condition / 100), exactly
        self.setups[machine] = work.line
        self.conditions[machine] = condition_after(condition, hours, work.maint)
        return Output(work, condition, hours, units, TOIL * (work.run + work.maint))

    def profit(self) -> Fraction:
        return self._profit

    def net_pay(self, machine: int) -> Fraction:
        return self._net_pay[machine]
