"""Plays rated matches on worker processes or a cluster, and stores each result once.

An `Engine` owns the workers and the model service, which several runs can share. Each run has a `Scheduler`, which
decides when its matches start.
"""

from cogpit.engine.cache import OtherComparison, ResultCache
from cogpit.engine.engine import Engine, open_engine
from cogpit.engine.jobs import Job, Roster, Supervisor, Waste, likely_cost, match_seed
from cogpit.engine.mapping import for_each_result, parallel_map
from cogpit.engine.pool import LinkLost, Pool
from cogpit.engine.queue import SEEDS_PER_PLAYER
from cogpit.engine.scheduler import Scheduler, SchedulerOptions, open_scheduler
from cogpit.engine.worker import Timing

__all__ = [
    "SEEDS_PER_PLAYER",
    "Engine",
    "Job",
    "LinkLost",
    "OtherComparison",
    "Pool",
    "ResultCache",
    "Roster",
    "Scheduler",
    "SchedulerOptions",
    "Supervisor",
    "Timing",
    "Waste",
    "for_each_result",
    "likely_cost",
    "match_seed",
    "open_engine",
    "open_scheduler",
    "parallel_map",
]
