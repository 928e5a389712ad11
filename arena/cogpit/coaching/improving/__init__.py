"""`improve`: a search for better standing orders, and one test of the best that it finds."""
