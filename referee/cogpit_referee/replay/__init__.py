"""The record of a match: its format, and how it is written, read and verified."""
