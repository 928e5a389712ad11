"""Jobs in, results out. It plays rated matches on worker processes or a cluster, and stores each result once."""

from cogpit.engine.cache import Lender, ResultCache
from cogpit.engine.engine import Resources, Share
from cogpit.engine.jobs import Job, Roster, Supervisor, Waste, likely_cost, match_seed
from cogpit.engine.pool import parallel_map
from cogpit.engine.scheduler import Engine, EngineOptions
from cogpit.engine.worker import Timing

__all__ = [
    "Engine",
    "EngineOptions",
    "Job",
    "Lender",
    "Resources",
    "ResultCache",
    "Roster",
    "Share",
    "Supervisor",
    "Timing",
    "Waste",
    "likely_cost",
    "match_seed",
    "parallel_map",
]
