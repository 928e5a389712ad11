"""For the tests of a game's own package. It needs no test framework."""

from cogpit.testing.suite import check_game

__all__ = ["check_game"]
