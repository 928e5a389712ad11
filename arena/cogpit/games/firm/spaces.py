"""Encodes Firm's views and actions as Gymnasium spaces, for reinforcement learning."""

from typing import Any

from gymnasium import spaces

from cogpit.training.spaces import Array, Spaces, amounts, padded
from cogpit_proto.v1 import firm_pb2
from cogpit_referee.games.firm.rules import MAX_HOURS, MAX_PAYROLL

SIZE = 37


def _observe(view: firm_pb2.View) -> Array:
    bench, office = view.bench, view.office
    values: list[float] = [bench.machine == number for number in range(5)]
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


def _act(action: Any) -> firm_pb2.Action:
    numbers = [int(number) for number in action]
    line, run, maint = numbers[9:]
    orders = ["AB"[order] for order in numbers[:4]]
    return firm_pb2.Action(
        orders=orders,
        payroll=numbers[4],
        split=numbers[5:9],
        line="AB"[line],
        run=run,
        maint=min(maint, MAX_HOURS - run),
    )


SPACES = Spaces(
    observation_space=amounts(SIZE),
    action_space=spaces.MultiDiscrete([*[2] * 4, MAX_PAYROLL + 1, *[101] * 4, 2, *[MAX_HOURS + 1] * 2]),
    observe=_observe,
    act=_act,
)
