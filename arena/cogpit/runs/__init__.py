"""A run: the one procedure behind a league, a comparison, a study, an improvement and a board."""
