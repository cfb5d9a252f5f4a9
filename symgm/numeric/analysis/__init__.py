"""The methods behind numeric/calculus.py: quadrature, sums, maxima, and the arithmetic that bounds them."""
