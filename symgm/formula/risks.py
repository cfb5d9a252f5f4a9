"""The risks of shrinkage rules, as nodes that can be differentiated and opened.

Each risk is a combination of moments of S = ‖X‖², which is noncentral χ². The combinations are plain
arithmetic, so they serve for balls as well; shrinkage/stein.py derives them.
"""

from collections.abc import Callable
from typing import Any

import sympy as sp
from sympy.core.function import ArgumentIndexError


def stein_risk(p: Any, C: Any, inverse_mean: Any) -> Any:
    """The risk of (1 − C/S)·X, from E[1/S]."""
    return p - C * (2 * (p - 2) - C) * inverse_mean


def stein_plus_risk(p: Any, C: Any, lam: Any, tail: Callable[[int], Any]) -> Any:
    """The risk of its positive part, from tail(j) = E[S^j; S > C]."""
    return lam - tail(1) + 2 * p * tail(0) - C * (2 * (p - 2) - C) * tail(-1)


def chi2_moment(j: sp.Expr, p: sp.Expr, lam: sp.Expr) -> sp.Expr:
    """E[S^j], for j > −p/2."""
    if j.is_Integer and j >= 0:
        return sp.expand(
            2**j * sum(sp.binomial(j, k) * sp.rf(p / 2 + k, j - k) * (lam / 2) ** k for k in range(j + 1))
        )
    if j.is_Integer:
        central = 1 / sp.Mul(*(p - 2 * k for k in range(1, 1 - j)))
    else:
        central = 2**j * sp.gamma(p / 2 + j) / sp.gamma(p / 2)
    return central if lam == 0 else central * sp.hyper([-j], [p / 2], -lam / 2)


def chi2_density(s: sp.Expr, p: sp.Expr, lam: sp.Expr) -> sp.Expr:
    """The density of S at s > 0."""
    central = (s / 2) ** (p / 2 - 1) * sp.exp(-s / 2) / (2 * sp.gamma(p / 2))
    return central if lam == 0 else central * sp.exp(-lam / 2) * sp.hyper([], [p / 2], lam * s / 4)


class chi2_tail_moment(sp.Function):
    """chi2_tail_moment(j, p, C, λ) = E[S^j; S > C]."""

    nargs = 4

    def fdiff(self, argindex: int = 4) -> sp.Expr:
        j, p, C, lam = self.args
        if argindex == 3:
            return sp.Piecewise((-(C**j) * chi2_density(C, p, lam), C > 0), (0, True))
        if argindex == 4:
            return (chi2_tail_moment(j, p + 2, C, lam) - self) / 2
        raise ArgumentIndexError(self, argindex)


class Risk(sp.Function):
    """A risk as a function of the dimension, C and the noncentrality."""

    nargs = 3

    def opened(self) -> sp.Expr:
        """The same in moments of S, wherever the risk is defined."""
        raise NotImplementedError

    def _eval_derivative(self, x: sp.Symbol) -> sp.Expr | None:
        return None if self.args[0].has(x) else self.opened().diff(x)


class james_stein_risk(Risk):
    """The risk of (1 − C/‖x‖²)x, for p > 2."""

    def opened(self) -> sp.Expr:
        p, C, lam = self.args
        return stein_risk(p, C, chi2_moment(sp.S.NegativeOne, p, lam))


class james_stein_plus_risk(Risk):
    """The risk of the positive part of that rule."""

    def opened(self) -> sp.Expr:
        p, C, lam = self.args
        return stein_plus_risk(p, C, lam, lambda j: chi2_tail_moment(j, p, C, lam))


class lindley_risk(Risk):
    """The risk of the rule that shrinks n > 3 means to their average."""

    def opened(self) -> sp.Expr:
        return 1 + james_stein_risk(self.args[0] - 1, *self.args[1:]).opened()


class lindley_plus_risk(Risk):
    """The risk of the positive part of that rule."""

    def opened(self) -> sp.Expr:
        return 1 + james_stein_plus_risk(self.args[0] - 1, *self.args[1:]).opened()
