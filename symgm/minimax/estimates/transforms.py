"""Approximate atoms for a law of τ that is known only by its Laplace transform L.

With u = 1/(1 + τ), the moments of w = u^(1/4) are E w^k = ∫ s^(k/4−1)·exp(−s)·L(s) ds / Γ(k/4). Chebyshev's
algorithm turns them into the recurrence of the law's orthogonal polynomials, and that gives its Gauss rule
(Gautschi, Orthogonal Polynomials: Computation and Approximation). The fourth root lets the rule reach far
into a heavy tail. The algorithm is ill-conditioned, so the moments are taken with many bits.
"""

from math import ceil, isqrt, log, pi

import numpy as np
from flint import arb

from symgm.errors import NotComputed
from symgm.minimax.bayes.arrays import BallArray, Function, balls, midpoints
from symgm.minimax.bayes.discrete_gauss import golub_welsch
from symgm.minimax.bayes.marginals import BasePriors
from symgm.precision import working_precision

ROOT = 4  # of u, in which the Gauss rule is taken
MAX_BITS = 200  # a node is used for each bit
BITS_PER_NODE, LEAST_ACCURACY = 9, 20  # the moments' bits, and those that must be left for a further node
FEW_DIMENSIONS = 50  # in more, the data resolve τ so well that more nodes are needed
MAX_SPACING = 2  # the mean distance between atoms, on the variance-stabilized scale


def transform_atoms(base: BasePriors, laplace: Function, bits: int) -> tuple[BallArray, BallArray]:
    """Return weights, and values of u, that give risks to about 2^−bits."""
    if bits > MAX_BITS:
        raise NotComputed("a law given by its transform cannot be evaluated to so many digits")
    count = bits if base.p <= FEW_DIMENSIONS else bits + min(4 * isqrt(base.p), MAX_BITS)
    with working_precision(BITS_PER_NODE * count + 64):
        centres, norms = _chebyshev_algorithm(_moments(laplace, 2 * count, BITS_PER_NODE * count))
        nodes, before, last = golub_welsch(centres, balls(norms[1:]) / balls(norms[:-1]), 4)
        weights = midpoints(norms[-1] / (before(w) * last.derivative()(w)) for w in nodes)
    u = nodes**ROOT
    # If the data could tell the atoms apart, any two Gauss rules would agree on a wrong risk, the oracle's.
    if base.p > FEW_DIMENSIONS and weights[1:] @ abs(np.diff(base.stabilized(u))) > MAX_SPACING:
        raise NotComputed("a law given by its transform cannot be resolved in so many dimensions")
    return weights, u


def _moments(laplace: Function, count: int, bits: int) -> BallArray:
    """Return E w^k for k < count, by the trapezoid rule in y, where s = exp(y − exp(−y))."""
    nats, power = bits * log(2), count / ROOT
    step = 2 * pi / (nats + power)
    y = balls(range(-ceil(log(ROOT * nats) / step), ceil(log(2 * nats + 4 * power) / step))) * step
    s = np.exp(y - np.exp(-y))
    terms = balls(map(laplace, s)) * np.exp(-s) * (np.exp(-y) + 1) * step
    roots, moments = s ** (arb(1) / ROOT), [arb(1)]
    for k in range(1, count):
        terms = terms * roots
        moments.append(terms.sum() * (arb(k) / ROOT).rgamma() * arb(1, arb(2) ** -bits))
    if not moments[1].is_finite():
        raise NotComputed("a law's transform could not be evaluated")
    return balls(moments)


def _chebyshev_algorithm(moments: BallArray) -> tuple[list[arb], list[arb]]:
    """Return the recurrence's centres and the squared norms, as far as the moments' accuracy goes."""
    centres, norms = [], []
    before, row, shift, ratio = moments * 0, moments, arb(0), arb(0)
    while len(row) > 1 and row[0].rel_accuracy_bits() > LEAST_ACCURACY:
        centre = row[1] / row[0] - shift
        centres.append(centre.mid())
        norms.append(row[0].mid())
        before, row, shift = row, row[2:] - row[1:-1] * centre - before[2 : len(row)] * ratio, row[1] / row[0]
        ratio = row[0] / before[0] if len(row) else ratio
    return centres, norms
