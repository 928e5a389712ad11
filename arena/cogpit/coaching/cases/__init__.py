"""Cases: situations in a game, each with what a player should do there. They are checks, and never a score."""
