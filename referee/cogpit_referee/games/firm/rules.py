"""The factory floor, shift by shift.

Pay, toil and profit are kept as whole numbers of mites, so that pay always sums to the pool. A mite is a
ten-thousandth of a dollar, which is 1% of 1%.
"""

import copy
from collections.abc import Sequence
from operator import sub
from typing import NamedTuple, Self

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
MITES_IN_A_DOLLAR = 10_000
# What an hour of work costs a worker, in mites.
TOIL = 15_000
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
    toil: int


class Settlement(NamedTuple):
    """What one shift made, sold and paid."""

    memo: Memo
    outputs: list[Output]
    sold: list[int]
    scrap: list[int]
    # The revenue is in dollars, and the other amounts are in mites.
    revenue: int
    pool: int
    pay: list[int]

    @property
    def profit(self) -> int:
        return self.revenue * MITES_IN_A_DOLLAR - self.pool


OPENING_MEMO = Memo(
    orders=("A", "A", "A", "B"),
    payroll=30,
    split=(25, 25, 25, 25),
    directive=(
        "Standing order: machines 1-3 on line A, machine 4 on line B. Six hours running, three on maintenance."
    ),
)


def in_dollars(mites: int) -> float:
    return mites / MITES_IN_A_DOLLAR


def whole_shares(weights: Sequence[int]) -> list[int]:
    """Percentages that sum to 100, by largest remainder, with ties to the lowest machine."""
    if not (total := sum(weights)):
        return [100 // len(MACHINES) for _ in MACHINES]
    shares = [100 * weight // total for weight in weights]
    remainders = [100 * weight % total for weight in weights]
    for machine in sorted(MACHINES, key=remainders.__getitem__, reverse=True)[: 100 - sum(shares)]:
        shares[machine] += 1
    return shares


def condition_after(condition: int, hours: int, maint: int) -> int:
    after = condition - WEAR * hours + REPAIR * maint
    return 100 if after > 100 else after if after > 0 else 0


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
        # The sums over the ledger, in mites: the manager's profit, and by machine the worker's pay minus toil.
        self.profit, self.net_pay = 0, [0 for _ in MACHINES]

    def playable_copy(self) -> Self:
        """Returns a copy that can work on without changing this floor."""
        other = copy.copy(self)
        other.setups, other.conditions = self.setups.copy(), self.conditions.copy()
        other.ledger, other.net_pay = self.ledger.copy(), self.net_pay.copy()
        return other

    def demand(self, shift: int) -> list[int]:
        return [self.high, self.low] if shift < self.switch_shift else [self.low, self.high]

    def work_shift(self, next_memo: Memo, choices: Sequence[Work]) -> Settlement:
        memo, outputs, made = self.memo, list(map(self._run, MACHINES, choices)), [0, 0]
        for output in outputs:
            made[LINES.index(output.work.line)] += output.units
        sold = list(map(min, made, self.demand(len(self.ledger))))
        scrap = list(map(sub, made, sold))
        revenue = PRICE * sum(sold) + SCRAP_PRICE * sum(scrap)
        # The payroll and the shares are both percentages, so their product with dollars is in mites.
        pay = [revenue * memo.payroll * share for share in memo.split]
        shift = Settlement(memo, outputs, sold, scrap, revenue, revenue * memo.payroll * 100, pay)
        self.ledger.append(shift)
        self.profit += shift.profit
        for machine in MACHINES:
            self.net_pay[machine] += pay[machine] - outputs[machine].toil
        self.memo = next_memo if next_memo.directive else Memo(*next_memo[:-1], memo.directive)
        return shift

    def _run(self, machine: int, work: Work) -> Output:
        condition, (line, run, maint) = self.conditions[machine], work
        hours = run if line == self.setups[machine] else max(0, run - CHANGEOVER_HOURS)
        units = hours * (100 + condition) // 100  # 2 x hours x (0.5 + 0.5 x condition / 100), exactly
        self.setups[machine] = line
        self.conditions[machine] = condition_after(condition, hours, maint)
        return Output(work, condition, hours, units, TOIL * (run + maint))
