"""Checking a LaTeX manuscript: source → parts → rows → display → meaning → stated claims."""
