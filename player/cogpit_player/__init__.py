"""The player's side of the protocol."""
