"""Integrals, sums and maxima with proven errors."""
