"""Each built-in game's analyst, lesson, training spaces and pages, which are found through entry points."""
