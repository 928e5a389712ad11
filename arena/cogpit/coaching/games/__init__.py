"""Each built-in game's analyst."""
