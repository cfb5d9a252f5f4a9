"""Proofs, in balls, of bounds on the risks over a whole class of discrete laws.

What the search suggests arrives here as plain data, and is checked. A poor suggestion gives a wide bracket or
NotComputed, and never a false one.
"""
