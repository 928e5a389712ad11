"""Firm beyond its rules, which are in `cogpit_referee.games.firm`."""
