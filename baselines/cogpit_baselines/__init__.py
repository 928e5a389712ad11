"""The baselines: built-in programs that can play a seat.

A baseline is a pure function from a view (what one seat may know) to an action. It remembers nothing between calls,
so it can take over a seat at any turn.
"""

from cogpit_baselines.registry import Baselines, baseline

__all__ = ["Baselines", "baseline"]
