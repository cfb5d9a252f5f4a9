"""The posterior of θ when X is normal with mean θ and covariance Σ, from the marginal density g of X.

Differentiating g under its integral gives Tweedie's formulas, for proper and improper priors alike:

    E[θ | x] = x + Σ·∇log g,    Cov[θ | x] = Σ + Σ·∇²log g·Σ.

A prior made of terms polynomial·exp(quadratic) has its marginal by completing the square. The coordinates are
called theta and x, or theta1, theta2, … and x1, x2, ….

Source: Efron, Tweedie's formula and selection bias, JASA 106 (2011).
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import sympy as sp
from sympy import ImmutableMatrix as Matrix

from symgm.display import displayed
from symgm.errors import InputError
from symgm.formula.conditions import Conditions
from symgm.formula.literal import multiply, put
from symgm.formula.nodes import Integral, RuleRisk
from symgm.formula.read import parse, parse_conditions, parse_matrix
from symgm.formula.rewrite import relation
from symgm.formula.symbols import fresh_symbol, symbol, symbols
from symgm.formula.write.plain import to_text
from symgm.heuristics.sample_points import sample_points
from symgm.laws.constraints import requiring
from symgm.laws.objects import entry_point, with_outer_stop
from symgm.laws.read import read_law
from symgm.laws.rule_risk import risk_formula
from symgm.minimax.bound.linear_bound import derive
from symgm.minimax.quantities import rule_quantity
from symgm.symbolic.calculus import limit
from symgm.symbolic.closed import closed_form
from symgm.symbolic.prove import prove_sign, prove_zero
from symgm.symbolic.tidy import tidy


@displayed
@dataclass(frozen=True)
class Posterior:
    """The posterior's moments, as matrices of formulas in x that hold under `where`."""

    marginal: sp.Expr
    sigma: Matrix
    where: Conditions
    has_prior: bool = True  # a marginal that was merely given may have none
    mixing: object = None  # the law of τ, if the prior is N(0, τI)

    @property
    def x(self) -> Matrix:
        return _coordinates("x", self.sigma.rows)

    @cached_property
    @with_outer_stop
    def score(self) -> Matrix:
        """∇log g."""
        g = self.marginal.as_independent(*self.x, as_Add=False)[1]
        return self._tidy(Matrix([sum(f.diff(x) / f for f in sp.Mul.make_args(g)) for x in self.x]))

    @cached_property
    @with_outer_stop
    def mean(self) -> Matrix:
        """The Bayes rule under every quadratic loss."""
        return self._tidy(self.x + self.sigma * self.score)

    @cached_property
    @with_outer_stop
    def covariance(self) -> Matrix:
        """Cov[θ | x]. For a marginal with no prior, it has values only where it is positive semidefinite."""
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
                fault = f"a posterior variance would be negative at {at}"
                raise InputError(f"no prior has this marginal: {fault}")
            needs.append(relation(minor, ">=", sp.S.Zero))
        return matrix.applyfunc(lambda entry: sp.Piecewise((entry, sp.And(*needs))))

    @cached_property
    @with_outer_stop
    def risk(self) -> sp.Expr:
        """E‖mean − θ‖², in λ = ‖θ‖² if the rule was shown to treat all directions alike, and else in θ."""
        x, noise, (s, lam) = self.x, self.sigma[0], symbols("s lambda")
        if lam in self.marginal.free_symbols:
            raise InputError("lambda is to stand for ‖θ‖², so the prior needs another name for it")
        if self.sigma == noise * sp.eye(p := len(x)):
            if self.mixing is not None:
                bound = derive(self.mixing, "", self.where, None, None, self.sigma)
                return rule_quantity(bound, RuleRisk(lam))
            mirrored = self.mean[0] + put(self.mean[0], {x[0]: -x[0]})
            turns = [x[0] * self.mean[i] - x[i] * self.mean[0] for i in range(1, p)]
            if all(prove_zero(f, self.where) for f in turns or [mirrored]):
                s, norm = fresh_symbol([s.name], self.marginal), sp.Dummy(positive=True)
                share = put(self.mean[0] / x[0], {**dict.fromkeys(x, sp.S.Zero), x[0]: norm})
                share = put(share, {norm: sp.sqrt(noise * s)})
                return multiply(noise, risk_formula(share, s, sp.S(p), lam / noise, self.where, True))
        theta = _coordinates("theta", p)
        risk = sp.Add(*(gap**2 for gap in self.mean - theta)) * _normal_density(x - theta, self.sigma)
        return Integral(risk, *((coordinate, -sp.oo, sp.oo) for coordinate in x))

    @with_outer_stop
    def expected_loss(self, loss: object = None) -> sp.Expr:
        """Return tr(M·Cov[θ | x]) for the loss (δ − θ)ᵀM(δ − θ). If it is free of x, it is the Bayes risk."""
        weights = sp.eye(self.sigma.rows) if loss is None else _matrix(loss, "the loss", self.where)[0]
        _same_size(weights, self.sigma)
        return self._tidy(Matrix([(weights * self.covariance).trace()]))[0]

    def _tidy(self, matrix: Matrix) -> Matrix:
        return matrix.applyfunc(lambda x: x if x.has(sp.Integral, sp.Sum) else tidy(x, self.where))


@entry_point
def posterior(
    prior: object = None,
    *,
    marginal: object = None,
    mixing: object = None,
    sigma: object = 1,
    support: object = None,
    where: object = "",
) -> Posterior:
    """Return the posterior of θ when X is N(θ, `sigma`), from a `prior` or from the `marginal` density of X.

    A prior is a density, on the interval `support` in each coordinate, or a mapping from points to weights.
    With a `mixing` law of τ, the prior is N(0, τI). Neither a prior nor a marginal need integrate to 1.

    >>> posterior("exp(a*theta)").mean
    Matrix([[a + x]])
    """
    if sum(x is not None for x in (prior, marginal, mixing)) != 1:
        raise InputError("give either a prior, a marginal or a mixing law")
    if support is not None and (prior is None or isinstance(prior, Mapping)):
        raise InputError("only a prior density takes a support")
    covariance, known = _matrix(sigma, "sigma", parse_conditions(where))
    x, theta = (_coordinates(name, covariance.rows) for name in ("x", "theta"))
    if marginal is not None:
        formula = parse(marginal, known, x)
        positive = formula.where & Conditions((relation(formula.expr, ">", sp.S.Zero),))
        if formula.expr.is_infinite or not sample_points(positive, formula.expr.free_symbols, 1):
            raise InputError("a marginal must be positive and finite")
        return Posterior(_only_in(x, formula.expr), covariance, formula.where, has_prior=False)
    if mixing is not None:
        law, tau = read_law(mixing, known), sp.Dummy(positive=True)
        given_tau = _normal_density(x, covariance + tau * sp.eye(covariance.rows))
        return Posterior(law.expectation(given_tau, tau), covariance, law.where, mixing=mixing)
    if isinstance(prior, Mapping):
        return _from_points(prior, covariance, known)
    density = _only_in(theta, parse(prior, known, theta).expr)
    marginal, known = _marginal(density, covariance, support, known)
    return Posterior(marginal, covariance, known)


@entry_point
def normal_posterior(mean: object, covariance: object, sigma: object = 1, where: object = "") -> Posterior:
    """Return the posterior of θ when X is N(θ, `sigma`) and the prior is N(`mean`, `covariance`).

    >>> normal_posterior(0, 3).mean
    Matrix([[3*x/4]])
    """
    noise, known = _matrix(sigma, "sigma", parse_conditions(where))
    prior, known = _matrix(covariance, "the prior's covariance", known)
    _same_size(prior, noise)
    deviation = _coordinates("x", noise.rows) - _vector(mean, noise)
    return Posterior(_normal_density(deviation, noise + prior), noise, known)


@entry_point
def minimax_limit(sigma: object = 1, loss: object = None, where: object = "") -> sp.Expr:
    """Return the limit of the Bayes risks under N(0, k·I) as k → ∞, for the loss (δ − θ)ᵀ·`loss`·(δ − θ).

    It is tr(`sigma`·`loss`), the constant risk of X, which shows that X is minimax.

    >>> minimax_limit("diag(2, 3)", loss="diag(1, m)")
    3*m + 2
    """
    noise, known = _matrix(sigma, "sigma", parse_conditions(where))
    size, k = noise.rows, symbol("prior_variance")
    wide = normal_posterior([0] * size, k * sp.eye(size), noise, [known, k > 0])
    return limit(wide.expected_loss(loss), k, sp.oo, wide.where)


def _coordinates(name: str, size: int) -> Matrix:
    return Matrix([symbol(name if size == 1 else f"{name}{i}") for i in range(1, size + 1)])


def _normal_density(deviation: Matrix, covariance: Matrix) -> sp.Expr:
    determinant = sp.expand(covariance.det(method="berkowitz"))
    quadratic = (deviation.T * covariance.adjugate() * deviation)[0] / determinant
    return sp.exp(-quadratic / 2) / sp.sqrt((2 * sp.pi) ** covariance.rows * determinant)


def _from_points(prior: Mapping[object, object], sigma: Matrix, where: Conditions) -> Posterior:
    if not prior:
        raise InputError("the prior has no points")
    total, x = sp.S.Zero, _coordinates("x", sigma.rows)
    for point, source in prior.items():
        weight = _only_in((), parse(source, where).expr)
        where = requiring(where, weight, "a point's weight must be positive")
        at = _vector(point, sigma)
        total += weight * sp.exp(sp.expand((at.T * sigma.inv() * (x - at / 2))[0]))  # φ(x − at)/φ(x)
    return Posterior(_normal_density(x, sigma) * total, sigma, where)


def _marginal(
    density: sp.Expr, sigma: Matrix, support: object, where: Conditions
) -> tuple[sp.Expr, Conditions]:
    """Return the marginal density of X under a prior density, and the conditions that keep it finite."""
    x, theta = (_coordinates(name, sigma.rows) for name in ("x", "theta"))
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
    marginal = density * _normal_density(x - theta, sigma)
    for t in theta:
        marginal = Integral(marginal, (t, low, high))
    return _closed(marginal, where) if sigma.rows == 1 else (marginal, where)


def _closed(marginal: sp.Expr, where: Conditions) -> tuple[sp.Expr, Conditions]:
    """Return the marginal in a closed form, if it has one without ∞, whose derivative would pass for 0."""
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
    """Return the pairs (p, q) if the density is a sum of terms p·exp(q), with q quadratic; or else none."""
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
    """Return ∫ polynomial·exp(exponent)·φ(x − θ) dθ, from the peak and the polynomial's normal mean."""
    x, theta = (_coordinates(name, sigma.rows) for name in ("x", "theta"))
    total = exponent - ((x - theta).T * sigma.inv() * (x - theta))[0] / 2
    covariance = precision.inv()
    slope_at_0 = Matrix([total]).jacobian(theta).T.xreplace(dict.fromkeys(theta, 0))
    peak = dict(zip(theta, covariance * slope_at_0, strict=True))
    mean, term, order = sp.S.Zero, sp.expand(polynomial), 0
    while term != 0:  # the mean of a polynomial is exp(½·∇ᵀ·covariance·∇) applied to it
        mean, order = mean + term, order + 1
        term = sp.expand((covariance * sp.hessian(term, theta)).trace() / (2 * order))
    height, size = (tidy(f, where) for f in (total.xreplace(peak), (sigma * precision).det()))
    return tidy(mean.xreplace(peak), where) * sp.exp(height) / sp.sqrt(size)


def _matrix(source: object, what: str, where: Conditions) -> tuple[Matrix, Conditions]:
    """Read a positive definite matrix or number, and return it with the conditions that this needs."""
    if isinstance(source, str):
        is_matrix = source.lstrip().startswith(("[", "diag"))
    else:
        is_matrix = isinstance(source, Sequence) or bool(getattr(source, "shape", ()))
    matrix = _only_in((), parse_matrix(source if is_matrix else [[source]]))
    if not matrix.is_symmetric():
        raise InputError(f"{what} must be symmetric")
    return matrix, _definite(matrix, where, f"{what} must be positive definite")


def _definite(matrix: Matrix, where: Conditions, otherwise: str) -> Conditions:
    """Return the conditions under which the matrix is positive definite, by Sylvester's criterion."""
    for size in range(1, matrix.rows + 1):
        where = requiring(where, matrix[:size, :size].det(method="berkowitz"), otherwise)
    return where


def _vector(source: object, sigma: Matrix) -> Matrix:
    entries = (
        source if isinstance(source, Iterable | sp.MatrixBase) and not isinstance(source, str) else [source]
    )
    vector = _only_in((), Matrix([parse(entry).expr for entry in entries]))
    _same_size(vector, sigma)
    return vector


def _same_size(matrix: Matrix, sigma: Matrix) -> None:
    if matrix.rows != sigma.rows:
        given = f"something of size {matrix.rows} was given"
        raise InputError(f"sigma sets the dimension to {sigma.rows}, but {given}")


def _only_in(variables: Matrix | tuple, expr: sp.Expr) -> sp.Expr:
    """Return the formula, or raise InputError if it has a coordinate that is not among `variables`."""
    for name in sorted(expr.free_symbols - {*variables}, key=str):
        if str(name).rstrip("0123456789") in ("x", "theta"):
            hint = f"with this sigma, write in {', '.join(map(str, variables))}"
            raise InputError(f"{name} cannot appear here; {hint if variables else 'it is a coordinate'}")
    return expr
