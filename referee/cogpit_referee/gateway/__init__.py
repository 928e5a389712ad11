"""The only holder of the real key: it serves, limits and meters every model call."""

DEFAULT_MODEL = "claude-haiku-5-5"
