"""Bullwhip's baselines."""

from cogpit_baselines import Baselines
from cogpit_baselines.bullwhip.clark_scarf import optimum, why_not
from cogpit_baselines.bullwhip.informed import relay
from cogpit_baselines.bullwhip.listening import inflater, trusting
from cogpit_baselines.bullwhip.order_up_to import textbook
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
        "textbook": textbook,
        "optimum": optimum,
        "trusting": trusting,
        "inflater": inflater,
    },
    conditions={"optimum": why_not},
    listeners=("relay", "planner", "trusting", "inflater"),
    going_by_aliases=("crowd",),
)
