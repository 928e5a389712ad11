"""Provides `check_game` for the tests of a game's own package. It needs no test framework."""

from cogpit.testing.checks import check_game

__all__ = ["check_game"]
