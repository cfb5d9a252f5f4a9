"""Random values for all the unknowns of a relation, and the enclosures of its sides at them."""
