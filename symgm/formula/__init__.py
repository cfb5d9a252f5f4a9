"""The language of formulas: its nodes and conditions, and how it is read and written."""
