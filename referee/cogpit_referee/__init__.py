"""The referee: the games, the match loop, the seats, the gateway, the model service and the records."""

DEFAULT_MODEL = "claude-haiku-5-5"
