"""`improve` searches for a better prompt, and then tests the best version that it found."""
