"""One match: who sits in it, its plan, running it, and simulating it without seats."""
