"""Writing formulas as typed text and as LaTeX."""
