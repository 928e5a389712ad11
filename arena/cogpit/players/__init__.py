"""Players: the SPECs that name them, their kinds, their identity, and asking one again to see if it has changed."""
