"""Checking a LaTeX manuscript: from its source to parts, rows, statements, their meaning, and claims."""
