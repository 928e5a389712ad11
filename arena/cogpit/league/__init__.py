"""Leagues and comparisons: who enters, which matches they play, and when a stored league may go on."""
