"""Encodes Bullwhip's views and actions as Gymnasium spaces, for reinforcement learning."""

from gymnasium import spaces

from cogpit.training.spaces import Array, Spaces, amounts, padded
from cogpit_proto.games.bullwhip import FACTORY, MAX_ORDER, budget_left, on_order
from cogpit_proto.v1.bullwhip_pb2 import Settings, View

RECENT_WEEKS = 8
STAGES = FACTORY + 1
SIZE = 8 + 6 * RECENT_WEEKS


def _size(settings: Settings) -> int:
    demand = RECENT_WEEKS if settings.share_demand else 0
    stages = 3 * STAGES if settings.share_chain else 0
    return SIZE + demand + stages + (1 if settings.HasField("order_budget") else 0)


def _observe(view: View) -> Array:
    values: list[float] = [view.stage == stage for stage in range(STAGES)]
    values += [view.week, view.settings.weeks, view.settings.order_delay, on_order(view)]
    for week in view.history[::-1][:RECENT_WEEKS]:
        values += [week.incoming, week.arrived, week.shipped, week.inventory, week.backlog, week.order]
    values += [0] * (SIZE - len(values))
    if view.settings.share_demand:
        values += [*view.demand[::-1], *[0] * RECENT_WEEKS][:RECENT_WEEKS]
    for stage in view.chain:
        values += [stage.inventory, stage.backlog, stage.last_order]
    if view.settings.HasField("order_budget"):
        values.append(budget_left(view))
    return padded(values, _size(view.settings))


SPACES = Spaces(
    observation_space=amounts(SIZE),
    observation_space_for=lambda settings: amounts(_size(settings)),
    action_space=spaces.Discrete(MAX_ORDER + 1),
    observe=_observe,
    act=lambda action: {"order": int(action)},
)
