"""From a LaTeX manuscript to the claims that it makes."""
