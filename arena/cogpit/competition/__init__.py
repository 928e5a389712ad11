"""A competition: submissions, rounds, a site for everyone, and a pack for each entrant."""
