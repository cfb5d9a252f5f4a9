"""The search for a least favorable prior, in doubles or in midpoints of balls. It only suggests one."""
