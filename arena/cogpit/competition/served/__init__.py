"""`cogpit serve`: a competition that takes uploads, keeps a board, and plays and publishes its final."""
