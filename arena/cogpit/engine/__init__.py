"""Jobs in, results out. It plays rated matches on worker processes or a cluster, and stores each result once."""

from cogpit.engine.cache import Lender, ResultCache
from cogpit.engine.engine import Engine, EngineOptions
from cogpit.engine.estimates import likely_cost
from cogpit.engine.jobs import Job, Roster, Supervisor, Waste, match_seed
from cogpit.engine.parallel import parallel_map
from cogpit.engine.resources import Resources, Share
from cogpit.engine.rules_check import have_rules_changed
from cogpit.engine.runner import Timing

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
    "have_rules_changed",
    "likely_cost",
    "match_seed",
    "parallel_map",
]
