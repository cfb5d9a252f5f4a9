"""Reading LaTeX formulas."""
