"""The one reader of users' tables: CSV files and their like, as spreadsheets and people write them.

Numbers stay text, so that every printed digit survives. What could be read in two ways is refused.
"""
