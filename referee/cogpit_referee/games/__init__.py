"""The games that ship with Cogpit."""
