"""What a match, a comparison or a league came to: as data, as tables, and in a notebook."""
