"""Turns the results of matches into statistics: standings, comparisons, players' health and a study's effects."""
