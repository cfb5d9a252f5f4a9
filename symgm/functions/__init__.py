"""One record for each function of the formula language, in a file for each family.

To add a function, call `define` once in its family's file (a new file is imported below). A SymPy class, a
source and an implementation on Arb balls are enough for it to be typed, read from and written to LaTeX,
tabulated and checked at points. Each further field of `record.Function` opens one more engine to it:

    domain                                  "undefined, because…", conditions, continuity, branch cuts
    definition                              proven integrals, limits and proofs, all at once
    taylor, on_box, near_zero, far_out      proven integrals, sums and maxima
    derivative, expansion                   limits
    sign, bounds, recurrence, identity      proofs
    equation                                fast tables

The fields are lambdas, so importing a record builds no formula. tests/functions checks every fact of every
record numerically, and docs/methods.md has a worked example. `exclusions` says how a domain is stated,
`engines` what a rule may ask of the engine that calls it, and `balls` holds the longer algorithms on balls.
"""

from symgm.functions import (  # noqa: F401  (importing a family defines its records)
    bessel,
    distributions,
    elementary,
    exponential_integrals,
    gamma,
    hypergeometric,
    incomplete_beta,
    normal,
    piecewise,
    risks,
    zeta,
)
from symgm.functions.record import ALIASES, FUNCTIONS, NAMES, RECORDS, Function

__all__ = ["ALIASES", "FUNCTIONS", "NAMES", "RECORDS", "Function"]
