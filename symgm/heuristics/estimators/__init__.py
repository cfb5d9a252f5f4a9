"""Integrals, series, suprema and derivatives of functions that can only be sampled. None is proven."""
