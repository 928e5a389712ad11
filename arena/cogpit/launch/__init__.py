"""Starts players, and makes sure that they end."""
