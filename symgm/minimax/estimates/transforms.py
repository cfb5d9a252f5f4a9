"""Atoms for a law that is known only by its Laplace transform L.

With u = 1/(1 + τ), the moments of w = u^(1/4) are E w^k = ∫ s^(k/4−1)·exp(−s)·L(s) ds / Γ(k/4). They fix the
polynomials that are orthogonal under the law, and so its Gauss rule. The fourth root lets that rule reach far
into a heavy tail. Going from moments to nodes loses several bits a node, so the moments are taken with many.
"""

from collections.abc import Callable
from math import ceil, isqrt, log, pi

import numpy as np
from flint import arb, arb_poly

from symgm.errors import NotComputed
from symgm.minimax.bayes.marginals import AnyKernel, Array, balls
from symgm.precision import working_precision

ROOT = 4
MOST_BITS = 200
FEW_DIMENSIONS = 50


def transform_atoms(kernel: AnyKernel, laplace: Callable[[arb], arb], bits: int) -> tuple[Array, Array]:
    """Weights and values of u.

    If the data could tell the atoms apart, any two rules would agree on a wrong risk, the oracle's.
    """
    if bits > MOST_BITS:
        raise NotComputed("a law given by its transform cannot be evaluated to so many digits")
    if kernel.p <= FEW_DIMENSIONS:
        return _gauss_rule(laplace, bits)
    weights, u = _gauss_rule(laplace, bits + min(4 * isqrt(kernel.p), MOST_BITS))
    if weights[1:] @ abs(np.diff(kernel.position(u))) > 2:
        raise NotComputed("a law given by its transform cannot be resolved in so many dimensions")
    return weights, u


def _gauss_rule(laplace: Callable[[arb], arb], count: int) -> tuple[Array, Array]:
    accuracy = 9 * count
    with working_precision(accuracy + 64):
        centres, norms = _recurrence(_moments(laplace, 2 * count, accuracy))
        before, polynomial, x = arb_poly([]), arb_poly([1]), arb_poly([0, 1])
        for k, centre in enumerate(centres):
            before, polynomial = polynomial, (x - centre) * polynomial - before * (norms[k] / norms[k - 1])
        slope, nodes = polynomial.derivative(), _rough_nodes(centres, norms)
        for _ in range(4):
            nodes = balls((w - polynomial(w) / slope(w)).mid() for w in nodes)
        weights = balls((norms[-1] / (before(w) * slope(w))).mid() for w in nodes)
    return weights, nodes**ROOT


def _moments(laplace: Callable[[arb], arb], count: int, bits: int) -> Array:
    """By the trapezoid rule in y, where s = exp(y − exp(−y))."""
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


def _recurrence(moments: Array) -> tuple[list[arb], list[arb]]:
    """Chebyshev's algorithm, as far as the moments' accuracy goes. A narrow law gets few terms."""
    centres, norms = [], []
    before, row, shift, ratio = moments * 0, moments, arb(0), arb(0)
    while len(row) > 1 and row[0].rel_accuracy_bits() > 20:
        centre = row[1] / row[0] - shift
        centres.append(centre.mid())
        norms.append(row[0].mid())
        before, row, shift = row, row[2:] - row[1:-1] * centre - before[2 : len(row)] * ratio, row[1] / row[0]
        ratio = row[0] / before[0] if len(row) else ratio
    return centres, norms


def _rough_nodes(centres: list[arb], norms: list[arb]) -> Array:
    """The eigenvalues of Jacobi's matrix."""
    beside = np.sqrt(balls(norms[1:]) / balls(norms[:-1])).astype(float)
    matrix = np.diag((balls(centres) - centres[0]).astype(float)) + np.diag(beside, -1)
    return balls(np.linalg.eigvalsh(matrix)) + centres[0]
