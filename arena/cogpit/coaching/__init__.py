"""Why a player lost, and how to do better."""
