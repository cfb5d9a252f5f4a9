"""Typed text and LaTeX to SymPy and back; conditions; the table of functions."""
