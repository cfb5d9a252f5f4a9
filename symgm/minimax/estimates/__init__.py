"""Finitely many atoms in place of a law that bayes/ cannot discretize, from Gauss quadrature.

Their error is only estimated, so a prior that comes from here is never marked `proven`.
"""
