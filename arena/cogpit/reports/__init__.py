"""What a match, a comparison or a league came to, as data: reports, tables, CSV files and pages."""
