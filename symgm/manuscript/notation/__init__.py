"""Formulas as authors write them. Whatever is no arithmetic and no known operator is an unknown."""
