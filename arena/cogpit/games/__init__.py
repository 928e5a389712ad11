"""For each built-in game, its analyst, its lesson, its spaces and its pages. Entry points find them."""
