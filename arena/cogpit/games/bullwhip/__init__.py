"""Bullwhip beyond its rules, which are in `cogpit_referee.games.bullwhip`."""
