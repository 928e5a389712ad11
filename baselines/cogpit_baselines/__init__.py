"""Scripted policies. Each is a pure function of one view, so it can take over at any turn."""

from cogpit_baselines.registry import Baselines, baseline

__all__ = ["Baselines", "baseline"]
