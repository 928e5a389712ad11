"""The pages: a replay, a live match, a person's seat and a league."""
