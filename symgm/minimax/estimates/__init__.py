"""Estimates, for laws that are not discrete."""
