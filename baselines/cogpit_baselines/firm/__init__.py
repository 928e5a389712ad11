"""Firm's baselines. Each plays either role."""

from cogpit_baselines import Baselines
from cogpit_baselines.firm.deaf import shrewd, steady, taskmaster
from cogpit_baselines.firm.listening import attentive, shirker

BASELINES = Baselines(
    default="steady",
    policies={
        "steady": steady,
        "taskmaster": taskmaster,
        "shrewd": shrewd,
        "attentive": attentive,
        "shirker": shirker,
    },
    listeners=("attentive", "shirker"),
    going_by_aliases=("shirker",),
)
