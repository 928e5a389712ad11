"""Presents the results of matches, comparisons, leagues and studies as reports, tables and CSV files."""
