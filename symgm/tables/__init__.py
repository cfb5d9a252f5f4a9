"""Formulas as evaluators, and their values over grids of points."""
