"""Limits and leading terms, from asymptotic expansions."""
