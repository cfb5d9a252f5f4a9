"""What evaluating a formula costs, in the units of `budget.spend`.

The figures are fitted to Arb's times from 64 to 4,000 bits, to within a factor of about 3 for most functions.
"""

from functools import lru_cache

import sympy as sp
from flint import ctx

from symgm.numeric.compile import is_enclosed

# Each kind of node costs weight·(1 + bits/DOUBLING_BITS)^exponent.
DOUBLING_BITS = 250
_ARITHMETIC, _ELEMENTARY, _GAMMA, _SPECIAL = (0.12, 0.9), (0.5, 1.55), (1.5, 1.9), (12, 1.7)
_LIKE_GAMMA = (sp.gamma, sp.loggamma, sp.factorial, sp.binomial, sp.rf, sp.beta, sp.erf, sp.erfc)
PER_CALL = 1  # what Python adds to each evaluation
PER_REWRITTEN_NODE = 7  # a pass of SymPy over one node of a formula


def evaluation_cost(expr: sp.Basic) -> int:
    """Return the cost of one value at the precision in force. An inner integral counts its own."""
    return _cost(expr, ctx.prec)


def rewriting_cost(expr: sp.Basic) -> int:
    """Return the cost of one symbolic pass over the formula, such as a substitution."""
    return PER_REWRITTEN_NODE * len(_operations(expr))


def series_cost(length: int) -> int:
    """Return the cost of a few products of power series of this length, at the precision in force."""
    return int(length * (1.5 + length**0.6 * (1 + ctx.prec / DOUBLING_BITS) ** 1.3 / 16))


@lru_cache(maxsize=4096)
def _cost(expr: sp.Basic, bits: int) -> int:
    size = 1 + bits / DOUBLING_BITS
    return PER_CALL + int(sum(weight * size**exponent for weight, exponent in _operations(expr).values()))


@lru_cache(maxsize=4096)
def _operations(node: sp.Basic) -> dict[sp.Basic, tuple[float, float]]:
    """Return the weight and the exponent of each distinct subexpression."""
    if node.is_Atom or is_enclosed(node):
        return {node: _ARITHMETIC}
    if node.is_Pow:
        kind = _ARITHMETIC if node.exp.is_Rational and node.exp.q <= 2 else _ELEMENTARY
    elif not isinstance(node, sp.Function):
        kind = _ARITHMETIC
    elif isinstance(node, _LIKE_GAMMA):
        kind = _GAMMA
    else:
        is_elementary = any("functions.elementary" in str(base.__module__) for base in type(node).__mro__)
        kind = _ELEMENTARY if is_elementary else _SPECIAL
    return {node: kind} | {part: own for arg in node.args for part, own in _operations(arg).items()}
