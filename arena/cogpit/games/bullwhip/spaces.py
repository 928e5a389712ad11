"""Bullwhip's spaces."""

from gymnasium import spaces

from cogpit.training.spaces import Array, Spaces, amounts, padded
from cogpit_baselines.bullwhip.stock import books_of
from cogpit_proto.games.bullwhip import MAX_ORDER
from cogpit_proto.v1 import bullwhip_pb2

RECENT_WEEKS = 8
SIZE = 8 + 6 * RECENT_WEEKS


def _observe(view: bullwhip_pb2.View) -> Array:
    values: list[float] = [view.stage == stage for stage in range(4)]
    values += [view.week, view.settings.weeks, view.settings.order_delay, books_of(view).on_order]
    for week in view.history[::-1][:RECENT_WEEKS]:
        values += [week.incoming, week.arrived, week.shipped, week.inventory, week.backlog, week.order]
    return padded(values, SIZE)


SPACES = Spaces(
    observation_space=amounts(SIZE),
    action_space=spaces.Discrete(MAX_ORDER + 1),
    observe=_observe,
    act=lambda action: bullwhip_pb2.Action(order=int(action)),
)
