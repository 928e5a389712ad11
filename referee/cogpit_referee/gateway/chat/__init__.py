"""Translates between the Messages API, which seats speak, and chat completions."""
