"""Enclosures in Arb: values, quadrature, sums and maxima. The only owner of precision."""
