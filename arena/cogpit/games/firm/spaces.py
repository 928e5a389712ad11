"""Encodes Firm's views and actions as Gymnasium spaces, for reinforcement learning."""

from typing import Any

import numpy as np
from gymnasium import spaces

from cogpit.training.spaces import Array, Spaces, amounts, padded
from cogpit_proto.v1 import firm_pb2
from cogpit_referee.games.firm.game import Firm
from cogpit_referee.games.firm.rules import LINES, MACHINES, MAX_HOURS, MAX_PAYROLL, in_dollars

# An observation says which seat it is for. It then has what all seats see, what a worker sees, and what the manager
# sees. These are the places at which those parts begin.
SEATS = len(MACHINES) + 1
_SHARED, _BENCH, _OFFICE, SIZE = SEATS, 24, 31, 37
_SEATS_ALONE = np.eye(SEATS, SIZE, dtype=np.float32)


def _observe(view: firm_pb2.View) -> Array:
    bench, office = view.bench, view.office
    values: list[float] = [bench.machine == number for number in range(SEATS)]
    values += [view.shift, view.settings.shifts, view.payroll]
    for machine in view.machines:
        values += [machine.setup == "B", machine.order == "B", machine.units, machine.share]
    last = bench.history[-1] if bench.history else firm_pb2.Stint()
    values += [bench.condition, last.run, last.maint, last.hours, last.units, last.pay, last.toil]
    for demand in office.demand[-2:]:
        values += [demand.a, demand.b]
    for entry in office.ledger[-1:]:
        values += [entry.revenue, entry.profit]
    return padded(values, SIZE)


def _observe_all(game: Firm) -> list[Array]:
    floor, memo, rows = game.floor, game.floor.memo, _SEATS_ALONE.copy()
    last = floor.ledger[-1] if floor.ledger else None
    shared: list[float] = [game.turn, game.settings.shifts, memo.payroll]
    benches = []
    for machine in MACHINES:
        (_, run, maint), _, hours, units, toil = last.outputs[machine] if last else (("", 0, 0), 0, 0, 0, 0)
        pay = last.pay[machine] if last else 0
        shared += floor.setups[machine] == "B", memo.orders[machine] == "B", units, memo.split[machine]
        benches.append(
            (floor.conditions[machine], run, maint, hours, units, in_dollars(pay), in_dollars(toil))
        )
    takings = (last.revenue, in_dollars(last.profit)) if last else (0, 0)
    rows[:, _SHARED:_BENCH] = shared
    rows[1:, _BENCH:_OFFICE] = benches
    rows[0, _OFFICE:] = *floor.demand(game.turn), *floor.demand(game.turn + 1), *takings
    by_slot = [rows[number] for number in range(1, SEATS)]
    by_slot.insert(game.manager, rows[0])
    return by_slot


def _act(action: Any) -> dict[str, Any]:
    numbers = (
        action.tolist() if isinstance(action, np.ndarray) and action.dtype == int else list(map(int, action))
    )
    one, two, three, four, payroll, *split, line, run, maint = numbers
    return {
        "orders": [LINES[one], LINES[two], LINES[three], LINES[four]],
        "payroll": payroll,
        "split": split,
        "line": LINES[line],
        "run": run,
        "maint": min(maint, MAX_HOURS - run),
    }


SPACES = Spaces(
    observation_space=amounts(SIZE),
    action_space=spaces.MultiDiscrete([*[2] * 4, MAX_PAYROLL + 1, *[101] * 4, 2, *[MAX_HOURS + 1] * 2]),
    observe=_observe,
    observe_all=_observe_all,
    act=_act,
)
