"""Small exact instances of a general claim, and the values of its formulas on them.

An instance has rational matrices, short data, a few smooth functions and a joint law on a few points
(instance.py). It is made to meet the conditions (constraints.py), and the formulas are evaluated on it
exactly (evaluate.py). Whatever is not polynomial is left as a scalar formula, for the scalar machinery.
"""
