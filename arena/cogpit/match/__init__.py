"""Plans, runs, forks and simulates single matches, checks that a player keeps the protocol, and describes games."""
