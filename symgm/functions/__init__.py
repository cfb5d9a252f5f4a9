"""One record for each function of the formula language."""
