"""Many values of a formula, each correctly rounded.

A value comes from the first of three routes that settles it: one Taylor model of the whole formula for a
stretch of a grid (models), ball arithmetic on a column of points (sweep), or the careful route (cells).
"""
