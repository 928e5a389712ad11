"""Bullwhip's baselines."""

from cogpit_baselines import Baselines
from cogpit_baselines.bullwhip.informed import relay
from cogpit_baselines.bullwhip.people import crowd
from cogpit_baselines.bullwhip.planning import planner
from cogpit_baselines.bullwhip.silent import base_stock, mirror, novice, sterman

BASELINES = Baselines(
    default="base-stock",
    policies={
        "base-stock": base_stock,
        "mirror": mirror,
        "sterman": sterman,
        "novice": novice,
        "relay": relay,
        "planner": planner,
        "crowd": crowd,
    },
)
