"""Methods that are proven at once for all values of the parameters in a *region*, which is a ball for each.

The analysis of ends, singular points and errors is most of the cost of an integral, a sum or a root. Here it
is done once, with the region's balls in place of numbers. An integral or a sum then becomes a weighted sum
over fixed nodes (`integrals`, `sums`), and a root or a maximum gets a bracket (`zeros`). Tables use that for
their rows, and `nested` for the inner integral of a double one. Inconclusive means: try a smaller region.
"""
