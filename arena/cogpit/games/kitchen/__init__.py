"""Collaborative Cooking's analyst, lesson, spaces and pages. Its rules are in `cogpit_referee.games.kitchen`."""
