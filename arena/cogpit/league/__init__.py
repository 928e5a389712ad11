"""Leagues and comparisons: many matches on shared seeds, with honest error bars."""
