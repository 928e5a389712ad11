"""The arena: the command line, and everything that starts, shows or compares matches."""
