"""Many values of a formula, each correctly rounded.

A value comes from the first of three routes that settles it: one Taylor model of the whole formula for many
rows (`piecewise_polynomial`), ball arithmetic on a column of points (`vectorized`), or `pointwise`. On the
second, rows also share their integrals, sums, roots and maxima (`regions`).
"""
