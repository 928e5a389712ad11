"""Collaborative Cooking: four cogs, one kitchen, one score."""

from cogpit_referee.games.kitchen.game import CollabCooking

__all__ = ["CollabCooking"]
