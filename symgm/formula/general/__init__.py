"""General claims: those about matrices, vectors, data, unknown functions and unknown laws.

They are read by extensions of the two parsers (read.py), and then interpreted (meaning/): each name gets a
kind and a shape. `symgm.instances` evaluates them.
"""
