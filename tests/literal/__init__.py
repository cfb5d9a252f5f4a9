"""A literal interpreter of the formula language, and random formulas on which symgm must agree with it."""
