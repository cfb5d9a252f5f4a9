"""Variance-stabilizing transforms of natural exponential families, and their offsets.

A family with cumulant function V(θ) has mean μ = V′(θ) and information I = V″(θ). As a function of μ, that is
its variance v(μ), and its third cumulant is v·v′. The transform has F′ = 1/√v. For the sum S of K
observations, a Taylor expansion of F((S + a)/(K + c)) about μ gives

    mean = F(μ) + bias/K + …,    variance = 1/K + excess/K² + ….

Both terms are linear in a and c, so one linear system gives the offsets that cancel the bias, and another
those that make the excess the same for all μ.

Sources: Anscombe, The transformation of Poisson, binomial and negative-binomial data, Biometrika 35 (1948);
Morris, Natural exponential families with quadratic variance functions, Annals of Statistics 10 (1982).
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import sympy as sp
from sympy.functions.elementary.hyperbolic import HyperbolicFunction

from symgm.budget import MILLION, counting_calls, work_limit
from symgm.display import displayed
from symgm.errors import NO_VALUE, InputError, NotComputed, OutOfWork, Undefined
from symgm.formula.conditions import Conditions
from symgm.formula.nodes import Integral
from symgm.formula.read import parse
from symgm.formula.rewrite import relation
from symgm.formula.symbols import symbols
from symgm.formula.write.plain import to_text
from symgm.heuristics.cross_checks import agree
from symgm.heuristics.sample_points import sample_points
from symgm.laws.constraints import requiring
from symgm.laws.objects import entry_point, with_outer_stop
from symgm.numeric.exact import Point
from symgm.numeric.truth import holds
from symgm.symbolic.prove import prove_sign, prove_zero
from symgm.symbolic.tidy import tidy

theta, mu, S, K = symbols("theta mu S K")
ZERO = sp.S.Zero
SYMPY_WORK = 4 * MILLION  # for one call of SymPy's solver, integrator or trigonometric simplifier
CHECK_POINTS = 6  # at which an inverse or an antiderivative is checked

# The six families whose variance is quadratic in the mean, by their cumulant functions.
QUADRATIC = {
    "normal": ("sigma^2*theta^2/2", "sigma>0"),
    "Poisson": ("exp(theta)", ""),
    "binomial": ("n*log(1+exp(theta))", "n>0"),
    "negative binomial": ("-r*log(1-exp(theta))", "r>0, theta<0"),
    "gamma": ("-alpha*log(-theta)", "alpha>0, theta<0"),
    "hyperbolic secant": ("-r*log(cos(theta))", "r>0, -pi/2<theta<pi/2"),
}


@displayed
class Offsets(NamedTuple):
    """The constants in F((S + a)/(K + c))."""

    a: sp.Expr
    c: sp.Expr


@displayed
@dataclass(frozen=True)
class ExponentialFamily:
    """A family that was `given` by a formula in θ or in μ. Each result is derived when it is asked for."""

    given: sp.Expr
    variable: sp.Symbol
    where: Conditions

    @cached_property
    @with_outer_stop
    def mean(self) -> sp.Expr:
        """μ as a function of θ. A variance function fixes θ only up to a constant."""
        if self.variable == theta:
            return _tidy(self.given.diff(theta), self.where)
        natural = _antiderivative(1 / self.given, self.where, [])
        for mean in _inverses(natural - theta, mu, self.where):
            if _agrees(mean.xreplace({theta: natural}), mu, self.where):
                return _tidy(mean, self.where)
        raise NotComputed(f"θ = {to_text(natural)} could not be solved for μ")

    @cached_property
    @with_outer_stop
    def information(self) -> sp.Expr:
        """I(θ), the variance of one observation."""
        return _tidy(self.mean.diff(theta), self.where)

    @cached_property
    @with_outer_stop
    def variance(self) -> sp.Expr:
        """v(μ), the variance of one observation as a function of its mean."""
        if self.variable == mu:
            return self.given
        for inverse in _inverses(_in_exponentials(self.mean) - mu, theta, self._signed):
            variance = _tidy(_in_exponentials(self.information).xreplace({theta: inverse}), self._signed)
            if _agrees(variance.xreplace({mu: self.mean}), self.information, self.where):
                return variance
        raise NotComputed(f"μ = {to_text(self.mean)} could not be solved for θ")

    @cached_property
    def means(self) -> Conditions:
        """The conditions on μ and the parameters, under which the formulas in μ hold."""
        return requiring(self._signed, self.variance, "the variance function is not positive")

    @cached_property
    def _signed(self) -> Conditions:
        """The conditions without θ, and the sign of μ if it is proved to have one."""
        if self.variable == mu:
            return self.where
        signs = (sign * mu > 0 for sign in (1, -1) if prove_sign(sign * self.mean, self.where, strict=True))
        stated = (need for need in self.where.relations if not need.has(theta))
        return Conditions((*stated, *(x.canonical for x in signs)), self.where.integers)

    @cached_property
    @with_outer_stop
    def transform(self) -> sp.Expr:
        """F(μ), an antiderivative of 1/√v."""
        return _antiderivative(1 / sp.sqrt(self.variance), self.means, _usual_transforms(self.variance))

    def stabilized(self, offsets: tuple[object, object] = (0, 0)) -> sp.Expr:
        """Return the statistic F((S + a)/(K + c)), where `offsets` is (a, c)."""
        shift, stretch = (parse(x).expr for x in offsets)
        return self.transform.subs(mu, (S + shift) / (K + stretch))

    def bias(self, offsets: tuple[object, object] = (0, 0)) -> sp.Expr:
        """Return the limit of K·(E[stabilized] − F(μ))."""
        return sp.factor(self._expansion(*(parse(x).expr for x in offsets))[0]) / sp.sqrt(self.variance)

    def excess(self, offsets: tuple[object, object] = (0, 0)) -> sp.Expr:
        """Return the limit of K·(K·Var[stabilized] − 1)."""
        return sp.factor(self._expansion(*(parse(x).expr for x in offsets))[1])

    def bias_offsets(self, at: object = None) -> Offsets:
        """Return the offsets that cancel the bias for all μ, or else near the mean `at`."""
        return self._solve(lambda *offsets: self._expansion(*offsets)[0], at, "cancel the bias")

    def variance_offsets(self, at: object = None) -> Offsets:
        """Return the offsets that make the excess the same for all μ, or else flat near the mean `at`."""
        return self._solve(lambda *x: _cancelled(self._expansion(*x)[1]).diff(mu), at, "flatten the variance")

    def _expansion(self, shift: sp.Expr, stretch: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """Return bias/F′ and the excess for the offsets a = `shift` and c = `stretch`."""
        v, drift = self.variance, shift - stretch * mu  # (S + a)/(K + c) is S/K + drift/K + …
        f2 = _cancelled(-v.diff(mu) / (2 * v))  # F″/F′
        f3 = _cancelled(f2.diff(mu) + f2**2)  # F‴/F′
        return drift + f2 * v / 2, f2 * v.diff(mu) + (f2**2 / 2 + f3) * v + 2 * (f2 * drift + drift.diff(mu))

    @with_outer_stop
    def _solve(self, error: Callable[..., sp.Expr], at: object, aim: str) -> Offsets:
        """Make error = e + a·f + c·g vanish, with its slope. An offset that is not needed for that is 0."""
        a, c = sp.Dummy(), sp.Dummy()
        both = error(a, c)
        e, f, g = map(_cancelled, (both.xreplace({a: ZERO, c: ZERO}), both.diff(a), both.diff(c)))

        def wronskian(u: sp.Expr, v: sp.Expr) -> sp.Expr:
            return _cancelled(u * v.diff(mu) - v * u.diff(mu))

        if not self._vanishes(wronskian(f, g)):
            found = [wronskian(g, e) / wronskian(f, g), wronskian(e, f) / wronskian(f, g)]
        elif not self._vanishes(f):
            found = [-e / f, ZERO]
        else:  # and if g = 0 too, the variance is constant and e = 0
            found = [ZERO, ZERO if self._vanishes(g) else -e / g]
        if at is not None:
            mean = parse(at).expr
            if not sample_points(self.means & Conditions((relation(mu, "=", mean),)), [mu], 1):
                raise InputError(f"{to_text(mean)} is not a mean of this family")
            return Offsets(*(_tidy(x.xreplace({mu: mean}), self.means) for x in found))
        if not all(self._vanishes(_cancelled(x).diff(mu)) for x in found):
            raise Undefined(f"no constant offsets {aim} for all μ; give the mean `at` which they should")
        return Offsets(*(_tidy(x, self.means) for x in found))

    def _vanishes(self, expr: sp.Expr) -> bool:
        """Tell whether the formula is 0 for all μ, by a proof or by a point at which it is not."""
        if not agree(expr + 1, sp.S.One, self.means):
            return False
        if not prove_zero(expr, self.means):
            raise NotComputed("a term seems to vanish for all μ, but that was not shown")
        return True


@entry_point
def exponential_family(
    name: str | None = None, *, cumulant: object = None, variance: object = None, where: object = ""
) -> ExponentialFamily:
    """Return a family by its `name`, its `cumulant` function of theta or its `variance` function of mu.

    A parameter without a condition is taken to be positive; so is mu, unless the variance is never 0.

    >>> poisson = exponential_family("Poisson")
    >>> poisson.transform, poisson.variance_offsets()
    (2*sqrt(mu), Offsets(a=3/8, c=0))
    """
    if [name, cumulant, variance].count(None) != 2:
        raise InputError("give one of a family's name, its cumulant function and its variance function")
    if name is not None:
        known = {key.lower(): entry for key, entry in QUADRATIC.items()}
        if str(name).lower() not in known:
            raise InputError(f"there is no family “{name}”; there are {', '.join(QUADRATIC)}")
        cumulant, needs = known[name.lower()]
        where = [where, needs]
    variable, other = (mu, theta) if cumulant is None else (theta, mu)
    formula = parse(variance if cumulant is None else cumulant, where, [variable])
    if taken := formula.expr.free_symbols & {other, S, K}:
        raise InputError(f"write the formula in {variable}, and without {min(map(str, taken))}")
    free = formula.expr.free_symbols - formula.where.symbols - {variable}
    conditions = formula.where & Conditions(tuple(x > 0 for x in sorted(free, key=str)))
    information = formula.expr.diff(theta, 2) if variable == theta else formula.expr
    if variable == mu and mu not in conditions.symbols:
        everywhere = prove_sign(information, Conditions(conditions.relations), strict=True)
        roots = (
            sp.roots(information, mu, cubics=False, quartics=False) if information.is_polynomial(mu) else {}
        )
        double = (x for x, times in roots.items() if times % 2 == 0)  # where the variance only touches 0
        ends = [mu < x for x in double if conditions.assumed(x)[0].is_positive]
        conditions &= Conditions(() if everywhere else (mu > 0, *ends))
    conditions = requiring(conditions, information, f"the variance, {to_text(information)}, is not positive")
    return ExponentialFamily(formula.expr, variable, conditions)


def _cancelled(expr: sp.Expr) -> sp.Expr:
    return tidy(expr, Conditions()) if expr.is_rational_function(mu) else expr


def _in_exponentials(expr: sp.Expr) -> sp.Expr:
    return expr.replace(lambda f: isinstance(f, HyperbolicFunction), lambda f: f.rewrite(sp.exp))


def _tidy(expr: sp.Expr, where: Conditions) -> sp.Expr:
    if expr.has(sp.sin, sp.cos, sp.sinh, sp.cosh):
        with suppress(OutOfWork), work_limit(SYMPY_WORK), counting_calls():
            expr = sp.trigsimp(expr)
    return tidy(expr, where)


def _agrees(left: sp.Expr, right: sp.Expr, where: Conditions) -> bool:
    """Tell whether two formulas agree at sample points."""
    try:
        return agree(left, right, where, CHECK_POINTS)
    except NO_VALUE:  # a candidate that is not real, or that cannot be evaluated, is rejected alike
        return False


def _inverses(equation: sp.Expr, x: sp.Symbol, where: Conditions) -> list[sp.Expr]:
    """Return SymPy's candidates for a root x, which the caller must check."""
    unknown = sp.Dummy()
    signed, back = where.assumed(equation.xreplace({x: unknown}))
    with suppress(OutOfWork, NotImplementedError), work_limit(SYMPY_WORK), counting_calls():
        return [root.xreplace(back) for root in sp.solve(signed, unknown, check=False, simplify=False)]
    return []


def _usual_transforms(variance: sp.Expr) -> list[sp.Expr]:
    """Return the antiderivatives of 1/√v for a power or a quadratic v. Each is right wherever it is real."""
    slope, curvature = sp.expand(variance.diff(mu)), sp.expand(variance.diff(mu, 2) / 2)
    scale, power = variance.as_coeff_exponent(mu)
    if not scale.has(mu):
        rise = 1 - power / 2
        return [sp.Piecewise((sp.log(mu), sp.Eq(rise, 0)), (mu**rise / rise, True)) / sp.sqrt(scale)]
    if curvature.has(mu):
        return []
    if curvature == 0:
        return [2 * sp.sqrt(variance) / slope]
    discriminant = sp.factor(slope**2 - 4 * curvature * variance)
    if discriminant == 0:
        return [sign * sp.log(sign * slope) / sp.sqrt(curvature) for sign in (1, -1)]
    return [
        sp.asin(-slope / sp.sqrt(discriminant)) / sp.sqrt(-curvature),
        sp.asinh(slope / sp.sqrt(-discriminant)) / sp.sqrt(curvature),
        *(sign * sp.acosh(sign * slope / sp.sqrt(discriminant)) / sp.sqrt(curvature) for sign in (1, -1)),
    ]


def _antiderivative(f: sp.Expr, where: Conditions, usual: list[sp.Expr]) -> sp.Expr:
    """Return an antiderivative in μ: one of the `usual` or SymPy's, if it is proved, or else an integral."""
    points = sample_points(where, f.free_symbols | {mu}, CHECK_POINTS)
    for candidate in chain(usual, _by_sympy(f, where, points[0])):
        signed, back = where.assumed(candidate)
        found = signed.xreplace(back)
        real = all(holds(relation(found, ">", -sp.oo), point) for point in points)
        if real and _agrees(slope := found.diff(mu), f, where) and prove_zero(slope - f, where):
            return found
    t = sp.Dummy("t", real=True)
    return Integral(f.xreplace({mu: t}), (t, points[0][mu], mu))


def _by_sympy(f: sp.Expr, where: Conditions, point: Point) -> Iterator[sp.Expr]:
    """Yield SymPy's antiderivative, if it finds one, with its logarithms turned to be real at the point."""
    signed, back = where.assumed(sp.Tuple(tidy(f, where), mu))
    try:
        with work_limit(SYMPY_WORK), counting_calls():
            found = sp.integrate(*signed, conds="none").xreplace(back)
    except (OutOfWork, NotImplementedError):
        return
    if not found.has(sp.Integral):
        yield found.replace(sp.log, lambda x: sp.log(-x if holds(relation(x, "<", ZERO), point) else x))
