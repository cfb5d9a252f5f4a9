"""The posterior of θ when X is normal with mean θ and covariance Σ, from the marginal density g of X.

Differentiating g under its integral gives Tweedie's formulas, for proper and improper priors alike:

    E[θ | x] = x + Σ·∇log g,    Cov[θ | x] = Σ + Σ·∇²log g·Σ.

A prior made of terms polynomial·exp(quadratic) has its marginal by completing the square. The coordinates are
called theta and x, or theta1, theta2, … and x1, x2, ….
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import sympy as sp
from sympy import ImmutableMatrix as Matrix

from symgm.errors import InputError
from symgm.formula.conditions import Conditions
from symgm.formula.nodes import Integral
from symgm.formula.read import parse, parse_conditions, parse_matrix
from symgm.formula.rewrite import relation
from symgm.formula.symbols import symbol
from symgm.formula.write.plain import to_text
from symgm.heuristics.sample_points import sample_points
from symgm.laws.read import read_law
from symgm.shrinkage.arguments import requiring, spelt_like_arguments
from symgm.symbolic.closed import closed_form
from symgm.symbolic.limits.limit import limit
from symgm.symbolic.prove import prove_sign
from symgm.symbolic.tidy import tidy


@dataclass(frozen=True)
class Posterior:
    """Formulas in x that hold under `where`. In one dimension too, `mean` and `covariance` are matrices."""

    marginal: sp.Expr
    sigma: Matrix
    where: Conditions
    has_prior: bool = True  # a marginal that was merely given may have none

    @property
    def x(self) -> Matrix:
        return coordinates("x", self.sigma.rows)

    @cached_property
    def score(self) -> Matrix:
        """∇log g."""
        g = self.marginal.as_independent(*self.x, as_Add=False)[1]
        return self._tidy(Matrix([sum(f.diff(x) / f for f in sp.Mul.make_args(g)) for x in self.x]))

    @cached_property
    def mean(self) -> Matrix:
        """The Bayes rule under every quadratic loss."""
        return self._tidy(self.x + self.sigma * self.score)

    @cached_property
    def covariance(self) -> Matrix:
        """A prior makes it positive semidefinite. Unless that is shown, it has values only where it is."""
        matrix = self._tidy(self.sigma + self.sigma * self.score.jacobian(self.x) * self.sigma)
        if self.has_prior:
            return matrix
        needs = []
        for rows in (list(x) for n in range(matrix.rows) for x in combinations(range(matrix.rows), n + 1)):
            if prove_sign(minor := matrix.extract(rows, rows).det(method="berkowitz"), self.where):
                continue
            negative = self.where & Conditions((relation(minor, "<", sp.S.Zero),))
            for point in sample_points(negative, {*self.x, *minor.free_symbols}, 1):
                at = ", ".join(f"{name} = {to_text(value)}" for name, value in point.items())
                raise InputError(
                    f"no prior has this marginal: a posterior variance would be negative at {at}"
                )
            needs.append(relation(minor, ">=", sp.S.Zero))
        return matrix.applyfunc(lambda entry: sp.Piecewise((entry, sp.And(*needs))))

    def expected_loss(self, loss: Any = None) -> sp.Expr:
        """tr(M·Cov[θ | x]) for the loss (δ − θ)ᵀM(δ − θ). If it is free of x, it is the Bayes risk."""
        weights = sp.eye(self.sigma.rows) if loss is None else _matrix(loss, "the loss", self.where)[0]
        _same_size(weights, self.sigma)
        return self._tidy(Matrix([(weights * self.covariance).trace()]))[0]

    def _tidy(self, matrix: Matrix) -> Matrix:
        return matrix.applyfunc(lambda x: x if x.has(sp.Integral, sp.Sum) else tidy(x, self.where))


@spelt_like_arguments
def posterior(
    prior: Any = None,
    *,
    marginal: Any = None,
    mixing: Any = None,
    sigma: Any = 1,
    support: Any = None,
    where: Any = "",
) -> Posterior:
    """From a `prior`, or from the `marginal` itself. Neither needs to integrate to 1.

    A prior is a density, on the interval `support` in each coordinate, or a mapping from points to weights.
    With a `mixing` law of τ, the prior is N(0, τI).
    """
    if sum(x is not None for x in (prior, marginal, mixing)) != 1:
        raise InputError("give either a prior, a marginal or a mixing law")
    if support is not None and (prior is None or isinstance(prior, Mapping)):
        raise InputError("only a prior density takes a support")
    covariance, known = _matrix(sigma, "sigma", parse_conditions(where))
    x, theta = (coordinates(name, covariance.rows) for name in ("x", "theta"))
    if marginal is not None:
        formula = parse(marginal, known, x)
        positive = formula.where & Conditions((relation(formula.expr, ">", sp.S.Zero),))
        if formula.expr.is_infinite or not sample_points(positive, formula.expr.free_symbols, 1):
            raise InputError("a marginal must be positive and finite")
        return Posterior(_only_in(x, formula.expr), covariance, formula.where, has_prior=False)
    if mixing is not None:
        law, tau = read_law(mixing, known), sp.Dummy(positive=True)
        given_tau = normal_density(x, covariance + tau * sp.eye(covariance.rows))
        return Posterior(law.expectation(given_tau, tau), covariance, law.where)
    if isinstance(prior, Mapping):
        return _from_points(prior, covariance, known)
    density = _only_in(theta, parse(prior, known, theta).expr)
    marginal, known = _marginal(density, covariance, support, known)
    return Posterior(marginal, covariance, known)


@spelt_like_arguments
def normal_posterior(mean: Any, covariance: Any, sigma: Any = 1, where: Any = "") -> Posterior:
    """For the prior N(mean, covariance), under which X is N(mean, Σ + covariance)."""
    noise, known = _matrix(sigma, "sigma", parse_conditions(where))
    spread, known = _matrix(covariance, "the prior's covariance", known)
    _same_size(spread, noise)
    deviation = coordinates("x", noise.rows) - _vector(mean, noise)
    return Posterior(normal_density(deviation, noise + spread), noise, known)


@spelt_like_arguments
def minimax_limit(sigma: Any = 1, loss: Any = None, where: Any = "") -> sp.Expr:
    """The limit of the Bayes risks under N(0, k·I). It is tr(ΣM), the constant risk of X, so X is minimax."""
    noise, known = _matrix(sigma, "sigma", parse_conditions(where))
    size, k = noise.rows, symbol("prior_variance")
    wide = normal_posterior([0] * size, k * sp.eye(size), noise, [known, k > 0])
    return limit(wide.expected_loss(loss), k, sp.oo, wide.where)


def coordinates(name: str, size: int) -> Matrix:
    return Matrix([symbol(name if size == 1 else f"{name}{i}") for i in range(1, size + 1)])


def normal_density(deviation: Matrix, covariance: Matrix) -> sp.Expr:
    determinant = sp.expand(covariance.det(method="berkowitz"))
    quadratic = (deviation.T * covariance.adjugate() * deviation)[0] / determinant
    return sp.exp(-quadratic / 2) / sp.sqrt((2 * sp.pi) ** covariance.rows * determinant)


def tilt(point: Matrix, sigma: Matrix) -> sp.Expr:
    """φ(x − point)/φ(x)."""
    return sp.exp(sp.expand((point.T * sigma.inv() * (coordinates("x", sigma.rows) - point / 2))[0]))


def _from_points(prior: Mapping[Any, Any], sigma: Matrix, where: Conditions) -> Posterior:
    if not prior:
        raise InputError("the prior has no points")
    total = sp.S.Zero
    for point, source in prior.items():
        weight = _only_in((), parse(source, where).expr)
        where = requiring(where, weight, "a point's weight must be positive")
        total += weight * tilt(_vector(point, sigma), sigma)
    return Posterior(normal_density(coordinates("x", sigma.rows), sigma) * total, sigma, where)


def _marginal(density: sp.Expr, sigma: Matrix, support: Any, where: Conditions) -> tuple[sp.Expr, Conditions]:
    x, theta = (coordinates(name, sigma.rows) for name in ("x", "theta"))
    if support is not None and (not isinstance(support, list | tuple) or len(support) != 2):
        raise InputError('the support is a pair, such as (0, "oo")')
    low, high = (_only_in((), parse(end, where).expr) for end in support or (-sp.oo, sp.oo))
    inside = Conditions(tuple(relation(t, op, end) for t in theta for op, end in ((">", low), ("<", high))))
    if not sample_points(where & inside & Conditions((relation(density, ">", sp.S.Zero),)), theta, 1):
        raise InputError("the prior density is not positive anywhere on its support")
    negative = where & inside & Conditions((relation(density, "<", sp.S.Zero),))
    if density.free_symbols <= {*theta} and sample_points(negative, theta, 1):
        raise InputError("the prior density is negative in places; give its support")
    if (low, high) == (-sp.oo, sp.oo) and (terms := _gaussian_terms(density, theta)):
        total = sp.S.Zero
        for polynomial, exponent in terms:
            precision = sigma.inv() - sp.hessian(exponent, theta)
            where = _definite(precision, where, "the marginal is infinite: the prior grows too fast")
            total += _complete_square(polynomial, exponent, precision, sigma, where)
        return total, where
    marginal = density * normal_density(x - theta, sigma)
    for t in theta:
        marginal = Integral(marginal, (t, low, high))
    return _closed(marginal, where) if sigma.rows == 1 else (marginal, where)


def _closed(marginal: sp.Expr, where: Conditions) -> tuple[sp.Expr, Conditions]:
    """A closed form if there is one. It must never be ∞, whose derivative would pass for 0."""
    closed = closed_form(marginal, where, sympy=False)
    if closed is None:
        return marginal, where
    cases = closed.expr.args if isinstance(closed.expr, sp.Piecewise) else [(closed.expr, sp.true)]
    finite = [(value, case) for value, case in cases if not value.has(sp.oo)]
    if not finite:
        raise InputError("the marginal is infinite: the prior has too much mass")
    if len(finite) == len(cases):
        return closed.expr, where
    value, case = cases[0]
    if finite == [(value, case)] and case.is_Relational:  # it converges under this condition
        return value, where & Conditions((case,))
    return marginal, where


def _gaussian_terms(density: sp.Expr, theta: Matrix) -> list[tuple[sp.Expr, sp.Expr]]:
    """The density as a sum of polynomial·exp(quadratic), or nothing if it is not one."""
    terms: dict[sp.Expr, sp.Expr] = {}
    density = density.replace(lambda f: isinstance(f, sp.cosh | sp.sinh), lambda f: f.rewrite(sp.exp))
    for term in sp.Add.make_args(sp.expand_mul(density, deep=False)):
        powers, others = sp.sift(sp.Mul.make_args(term), lambda f: isinstance(f, sp.exp), binary=True)
        polynomial, exponent = sp.Mul(*others), sp.Add(*(f.args[0] for f in powers))
        if not (polynomial.is_polynomial(*theta) and exponent.is_polynomial(*theta)):
            return []
        if sp.total_degree(exponent, *theta) > 2:
            return []
        terms[exponent] = terms.get(exponent, 0) + polynomial
    return [(polynomial, exponent) for exponent, polynomial in terms.items()]


def _complete_square(
    polynomial: sp.Expr, exponent: sp.Expr, precision: Matrix, sigma: Matrix, where: Conditions
) -> sp.Expr:
    """∫ polynomial·exp(exponent)·φ(x − θ) dθ: the value at the peak, times the polynomial's normal mean."""
    x, theta = (coordinates(name, sigma.rows) for name in ("x", "theta"))
    total = exponent - ((x - theta).T * sigma.inv() * (x - theta))[0] / 2
    spread = precision.inv()
    peak = dict(
        zip(theta, spread * Matrix([total]).jacobian(theta).T.xreplace(dict.fromkeys(theta, 0)), strict=True)
    )
    mean, term, order = sp.S.Zero, sp.expand(polynomial), 0
    while term != 0:  # the mean of a polynomial is exp(½·∇ᵀ·spread·∇) applied to it
        mean, order = mean + term, order + 1
        term = sp.expand((spread * sp.hessian(term, theta)).trace() / (2 * order))
    height, size = (tidy(f, where) for f in (total.xreplace(peak), (sigma * precision).det()))
    return tidy(mean.xreplace(peak), where) * sp.exp(height) / sp.sqrt(size)


def _matrix(source: Any, what: str, where: Conditions) -> tuple[Matrix, Conditions]:
    """A positive definite matrix, or a formula in one dimension; and the conditions that this needs."""
    if isinstance(source, str):
        is_matrix = source.lstrip().startswith(("[", "diag"))
    else:
        is_matrix = isinstance(source, Sequence) or bool(getattr(source, "shape", ()))
    matrix = _only_in((), parse_matrix(source if is_matrix else [[source]]))
    if not matrix.is_symmetric():
        raise InputError(f"{what} must be symmetric")
    return matrix, _definite(matrix, where, f"{what} must be positive definite")


def _definite(matrix: Matrix, where: Conditions, otherwise: str) -> Conditions:
    for size in range(1, matrix.rows + 1):
        where = requiring(where, matrix[:size, :size].det(method="berkowitz"), otherwise)
    return where


def _vector(source: Any, sigma: Matrix) -> Matrix:
    entries = [source] if isinstance(source, str) or not hasattr(source, "__len__") else source
    vector = _only_in((), Matrix([parse(entry).expr for entry in entries]))
    _same_size(vector, sigma)
    return vector


def _same_size(matrix: Matrix, sigma: Matrix) -> None:
    if matrix.rows != sigma.rows:
        raise InputError(
            f"sigma sets the dimension to {sigma.rows}, but something of size {matrix.rows} was given"
        )


def _only_in(variables: Matrix | tuple, expr: sp.Expr) -> sp.Expr:
    """Refuse a coordinate of the wrong dimension or kind, which would pass for a parameter."""
    for name in sorted(expr.free_symbols - {*variables}, key=str):
        if str(name).rstrip("0123456789") in ("x", "theta"):
            hint = f"with this sigma, write in {', '.join(map(str, variables))}"
            raise InputError(f"{name} cannot appear here; {hint if variables else 'it is a coordinate'}")
    return expr
