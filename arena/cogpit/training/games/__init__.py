"""The spaces of the built-in games. Every point of an action space is legal."""
