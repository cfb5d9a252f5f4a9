"""Estimates, sample points and local search. They suggest what to try, and never establish a fact."""
