"""The referee: the games, the match loop, the seats, the model gateway and the records."""
