"""The risks of the James–Stein and Lindley rules (James and Stein, 1961, "Estimation with quadratic loss").

Each risk is a combination of moments of S = ‖X‖², which is noncentral χ². The combinations are plain
arithmetic, so they serve for formulas, balls and mpmath alike; shrinkage/stein.py derives them.
"""

from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

import sympy as sp
from flint import arb, arb_series
from sympy.core.function import ArgumentIndexError

from symgm.budget import spend
from symgm.display import own_latex
from symgm.functions.balls import risks as balls
from symgm.functions.balls.risks import stein_plus_risk, stein_risk
from symgm.functions.balls.taylor import listed, series_length
from symgm.functions.engines import (
    ANY,
    HALF,
    SIGNED,
    SIGNS,
    UNIT_INTERVAL,
    BigO,
    Expansion,
    Form,
    Number,
    positive_if,
    rising,
)
from symgm.functions.exclusions import Exclusion, pole
from symgm.functions.hypergeometric import HYPER
from symgm.functions.record import RECORDS, OwnNode, define

TERM_WORK = 200  # of one incomplete gamma function in mpmath, for each 100 bits

_risk = partial(define, source="docs/reference.md", arities=[3], lenient=True)  # a ball may reach below λ = 0


def chi2_moment(j: sp.Expr, p: sp.Expr, lam: sp.Expr) -> sp.Expr:
    """Return E[S^j], for j > −p/2."""
    if j.is_Integer and j >= 0:
        terms = (sp.binomial(j, k) * sp.rf(p / 2 + k, j - k) * (lam / 2) ** k for k in range(j + 1))
        return sp.expand(2**j * sum(terms))
    if j.is_Integer:
        central = 1 / sp.Mul(*(p - 2 * k for k in range(1, 1 - j)))
    else:
        central = 2**j * sp.gamma(p / 2 + j) / sp.gamma(p / 2)
    return central if lam == 0 else central * sp.hyper([-j], [p / 2], -lam / 2)


def _density(p: sp.Expr, lam: sp.Expr, s: sp.Expr) -> sp.Expr:
    central = (s / 2) ** (p / 2 - 1) * sp.exp(-s / 2) / (2 * sp.gamma(p / 2))
    return central if lam == 0 else central * sp.exp(-lam / 2) * sp.hyper([], [p / 2], lam * s / 4)


class chi2_density(OwnNode):
    """chi2_density(p, λ, s) is the density of S at s > 0. It has far better bounds than its factors."""

    nargs = 3

    def fdiff(self, argindex: int = 3) -> sp.Expr:
        p, lam, s = self.args
        return (chi2_density(p + 2, lam, s) - self) / 2 if argindex == 2 else super().fdiff(argindex)


class chi2_tail_moment(sp.Function):
    """chi2_tail_moment(j, p, C, λ) = E[S^j; S > C]."""

    _latex = own_latex

    nargs = 4

    def fdiff(self, argindex: int = 4) -> sp.Expr:
        j, p, C, lam = self.args
        if argindex == 3:
            return sp.Piecewise((-(C**j) * _density(p, lam, C), C > 0), (0, True))
        if argindex == 4:
            return (chi2_tail_moment(j, p + 2, C, lam) - self) / 2
        raise ArgumentIndexError(self, argindex)


class Risk(sp.Function):
    """A risk as a function of the dimension, C and the noncentrality. Its `identity` is in moments of S."""

    _latex = own_latex

    nargs = 3

    def _eval_derivative(self, x: sp.Symbol) -> sp.Expr | None:
        identity = RECORDS[type(self)].identity
        return sp.diff(identity(None, *self.args), x) if identity and not self.args[0].has(x) else None


class james_stein_risk(Risk):
    """The risk of (1 − C/‖x‖²)x, for p > 2."""


class james_stein_plus_risk(Risk):
    """The risk of the positive part of that rule."""


class lindley_risk(Risk):
    """The risk of the rule that shrinks n > 3 means to their average."""


class lindley_plus_risk(Risk):
    """The risk of the positive part of that rule."""


def _tail_in_mpmath(mp: Any, j: Any, p: Any, C: Any, lam: Any) -> Any:
    """S is central χ² with p + 2K degrees of freedom, where K is Poisson(λ/2)."""
    total, weight = mp.zero, mp.exp(-lam / 2)
    for k in count():
        spend(TERM_WORK * (1 + mp.prec // 100))
        term = weight * 2**j * mp.gammainc(p / 2 + k + j, max(C, 0) / 2) * mp.rgamma(p / 2 + k)
        total, weight = total + term, weight * lam / (2 * k + 2)
        if k > lam / 2 and term <= mp.eps * total:
            break
    return total


def _tail_expansion(near: Expansion, at: sp.Expr, *args: sp.Expr) -> sp.Expr | None:
    """Expand in λ: at 0 by the Poisson mixture, and at ∞ as the whole moment, as S > C is all but sure."""
    j, p, C, lam = args
    if not near.at_edge(at, lam) or near.sign(C) <= 0:
        return None
    if at == sp.oo:
        return chi2_moment(j, p, lam) + BigO(sp.exp(-lam / 4)) if near.sign(p / 2 + j) > 0 else None

    def upper(a: sp.Expr) -> sp.Expr:  # brought down to one order, so that the terms of a risk combine
        if not ((steps := a - p / 2).is_Integer and steps >= 0):
            return sp.uppergamma(a, C / 2, evaluate=False)
        return (a - 1) * upper(a - 1) + (C / 2) ** (a - 1) * sp.exp(-C / 2)

    def weight(k: int) -> sp.Expr:
        return upper(p / 2 + k + j) / (sp.gamma(p / 2) * rising([p / 2, 1], k))

    return 2**j * sp.exp(-lam / 2) * near.power_series(weight, lam / 2)


def _central_factors(p: Number, lam: Number, s: Form) -> Form:
    """Return the density without its factor ₀F₁(; p/2; λs/4)."""
    constant = (-arb(lam) / 2).exp() * (arb(p) / 2).rgamma() / 2
    return (s / 2).power(p / 2 - 1) * (-s / 2).exp() * constant


def _density_far_out(p: Number, lam: Number, s: Form) -> Form:
    """The factor ₀F₁ lies between 1 and exp(√(λs)·(1 + √(2/p))). For λ < 0, that only bounds its size."""
    rate = UNIT_INTERVAL * arb(lam).abs_upper().sqrt() * (1 if p >= 1 else 1 + (2 / arb(p)).sqrt())
    bessel = (s.within(rate) * s.power(HALF)).exp()
    return _central_factors(p, lam, s) * (bessel if lam >= 0 else bessel * s.within(SIGNED))


def _density_taylor(p: Number, lam: Number, s: arb, length: int) -> list[arb]:
    a, rate = arb(p) / 2, arb(lam) / 4
    with series_length(length):
        x, bessel = arb_series([s, 1]) / 2, HYPER.coefficients([[], [a]], rate * s, length)
        central = ((a - 1) * x.log() - x - (2 * rate + a.lgamma())).exp() / 2
        return listed(central * arb_series([c * rate**k if k else c for k, c in enumerate(bessel)]), length)


def _domain(p: sp.Expr, lam: sp.Expr, *infinite: tuple) -> list[Exclusion]:
    return [pole((p, "<=", 0)), pole((lam, "<", 0)), pole(*infinite)]


def _with_lindleys(node: type, lindleys: type, ball: Callable, **rules: Any) -> None:
    """Define a risk, and Lindley's, which is 1 more than that in one dimension less."""
    own = _risk(node, ball=ball, **rules)
    _risk(
        lindleys,
        ball=lambda n, *rest: 1 + ball(n - 1, *rest),
        mpmath=lambda mp, n, *rest: 1 + rules["mpmath"](mp, n - 1, *rest),
        domain=lambda n, *rest: own.domain(n - 1, *rest),
        identity=lambda shown, n, *rest: 1 + rules["identity"](shown, n - 1, *rest),
    )


_risk(
    chi2_density,
    ball=balls.chi2_density,
    lenient=False,
    mpmath=lambda mp, p, lam, s: (
        (s / 2) ** (p / 2 - 1) * mp.exp(-(s + lam) / 2) * mp.hyp0f1(p / 2, lam * s / 4) * mp.rgamma(p / 2) / 2
    ),
    domain=lambda p, lam, s: [pole((p, "<=", 0)), pole((s, "<=", 0))],  # so λ = 0 is no edge
    definition=_density,
    derivative=lambda p, lam, s: (
        ((p - 2 - s) * chi2_density(p, lam, s) + lam * chi2_density(p + 2, lam, s)) / (2 * s)
    ),
    sign=lambda signs, p, lam, s: positive_if(signs, p, s) if signs(lam) <= SIGNS[">="] else ANY,
    taylor=_density_taylor,
    on_box=lambda p, lam, s: balls.chi2_density_on_box(arb(p), arb(lam), s),
    near_zero=lambda p, lam, s: _central_factors(p, lam, s) * (s * lam / 4).apply(sp.hyper, [], [p / 2]),
    far_out=_density_far_out,
)
_risk(
    chi2_tail_moment,
    ball=balls.chi2_tail_moment,
    arities=[4],
    mpmath=_tail_in_mpmath,
    expansion=_tail_expansion,
    domain=lambda j, p, C, lam: _domain(p, lam, (C, "<=", 0), (p / 2 + j, "<=", 0)),
)
_with_lindleys(
    james_stein_risk,
    lindley_risk,
    balls.james_stein_risk,
    mpmath=lambda mp, p, C, lam: stein_risk(p, C, mp.hyp1f1(1, p / 2, -lam / 2) / (p - 2)) if C else p,
    domain=lambda p, C, lam: _domain(p, lam, (p, "<=", 2), (C, "!=", 0)),
    identity=lambda shown, p, C, lam: stein_risk(p, C, chi2_moment(sp.S.NegativeOne, p, lam)),
)
_with_lindleys(
    james_stein_plus_risk,
    lindley_plus_risk,
    balls.james_stein_plus_risk,
    mpmath=lambda mp, p, C, lam: (
        stein_plus_risk(p, C, lam, lambda j: _tail_in_mpmath(mp, j, p, C, lam)) if C else p
    ),
    domain=lambda p, C, lam: _domain(p, lam, (p, "<=", 2), (C, "<", 0)),
    identity=lambda shown, p, C, lam: stein_plus_risk(p, C, lam, lambda j: chi2_tail_moment(j, p, C, lam)),
)
