"""Guess two thirds of the mean: a whole Cogpit game, in a package of its own."""
