import mpmath as mp
import numpy as np
import pytest
import sympy as sp

from symgm import minimax_limit, normal_posterior, posterior, symbols
from symgm.errors import InputError, Unreachable
from symgm.formula.read import parse
from symgm.numeric.evaluate import evaluate

a, x, x1, x2, theta, theta1, theta2 = symbols("a x x1 x2 theta theta1 theta2")


def numbers(matrix, point):
    return [float(evaluate(entry, point, 12).mpf) for entry in matrix]


@pytest.mark.parametrize(
    ("prior", "support"),
    [
        ("exp(3*theta)", None),
        ("theta^4 + 1", None),
        ("cosh(theta)", None),
        ("exp(-theta^2/2) + theta^2*exp(-(theta-3)^2)", None),
        ("exp(-Abs(theta))", None),
        ("1/(1+theta^2)", None),
        ("1", (0, "oo")),
        ("1-theta^2", (-1, 1)),
    ],
)
def test_one_dimension_against_quadrature(prior, support):
    found, density = (
        posterior(prior, sigma=2, support=support),
        sp.lambdify(theta, parse(prior).expr, "mpmath"),
    )
    low, high = (max(-40, min(40, float(parse(end).expr))) for end in support or ("-oo", "oo"))
    cuts = [low, *(t for t in (-10, -3, 0, 3, 10) if low < t < high), high]
    total, first, second = (
        mp.quad(lambda t, k=k: t**k * density(t) * mp.npdf(t, 0.5, 2**0.5), cuts) for k in range(3)
    )
    expected = [total, first / total, second / total - (first / total) ** 2]
    derived = numbers([found.marginal, *found.mean, *found.covariance], {x: sp.S.Half})
    assert derived == pytest.approx(list(map(float, expected)), rel=1e-9)


def test_two_dimensions_against_quadrature():
    prior, sigma = "(1 + theta1^2)*exp(theta2 - theta1*theta2/5 - theta1^2/4)", np.array([[2, 1], [1, 3]])
    found = posterior(prior, sigma=sigma)
    grid = np.stack(np.meshgrid(*[np.arange(-30, 30, 0.25)] * 2)).reshape(2, -1)
    gaps = grid - np.array([[1], [-2]])
    weights = sp.lambdify([theta1, theta2], parse(prior).expr)(*grid)
    weights *= np.exp(-(gaps * np.linalg.solve(sigma, gaps)).sum(0) / 2)
    point = {x1: sp.Integer(1), x2: sp.Integer(-2)}
    assert numbers(found.mean, point) == pytest.approx(np.average(grid, 1, weights))
    assert numbers(found.covariance, point) == pytest.approx(np.cov(grid, aweights=weights, ddof=0).ravel())


def test_points_and_marginals():
    assert numbers(posterior({-1: 1, 1: 1}).mean, {x: sp.Integer(2)}) == pytest.approx([np.tanh(2)])
    assert posterior("exp(a*theta)").mean[0] == x + a
    stein = posterior(marginal="(x1^2+x2^2+x3^2)^(-1/2)", sigma=sp.eye(3))
    assert sp.simplify(stein.mean - (1 - 1 / stein.x.dot(stein.x)) * stein.x).is_zero_matrix


@pytest.mark.parametrize(
    ("marginal", "sigma"),
    [("exp(-x^2)", 1), ("exp(-a*x^2)", 1), ("1/(1+x^2)", 1), ("exp(2*x1*x2)", "diag(1,1)")],
)
def test_a_marginal_that_no_prior_has_gets_no_covariance(marginal, sigma):
    with pytest.raises(InputError, match="no prior has this marginal"):
        posterior(marginal=marginal, sigma=sigma).expected_loss()


def test_a_covariance_is_not_negative_even_between_the_points_tried():
    assert posterior(marginal="exp(-a*x^2)", where="0<a<1/2").covariance[0] == 1 - 2 * a
    dented = posterior(marginal="1 + exp(-10^4*(x - 0.777)^2)/100")
    with pytest.raises((InputError, Unreachable)):
        numbers(dented.covariance, {x: sp.Rational(777, 1000)})


def test_a_scale_mixture_is_its_prior():
    """An exponential variance with mean 2 makes θ a Laplace variable."""
    mixed, laplace = posterior(mixing="Gamma(1, 2)"), posterior("exp(-Abs(theta))")
    point = {x: sp.Integer(3)}
    assert numbers([*mixed.mean, *mixed.covariance], point) == pytest.approx(
        numbers([*laplace.mean, *laplace.covariance], point), rel=1e-10
    )


def test_the_conjugate_case_with_matrices_that_do_not_commute():
    sigma, gamma, center = sp.Matrix([[2, 1], [1, a]]), sp.Matrix([[1, -1], [-1, 5]]), sp.Matrix([1, 2])
    found = normal_posterior(center, gamma, sigma)
    covariance = (sigma.inv() + gamma.inv()).inv()
    assert sp.simplify(found.covariance - covariance).is_zero_matrix
    assert sp.simplify(
        found.mean - covariance * (sigma.inv() * found.x + gamma.inv() * center)
    ).is_zero_matrix


def test_the_minimax_limit_is_the_trace():
    assert minimax_limit("[[2,1],[1,3]]", "[[1,-1],[-1,a]]") == 3 * a
    assert minimax_limit("diag(1,4,9)") == 14


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"prior": "exp(theta^2)"}, "infinite"),
        ({"prior": "exp(theta^2/2)"}, "infinite"),
        ({"prior": "exp(theta^4)"}, "infinite"),
        ({"prior": "1/theta", "support": (0, "oo")}, "infinite"),
        ({"marginal": "0"}, "positive"),
        ({"prior": "theta"}, "negative"),
        ({"prior": "1", "support": (1, 0)}, "not positive anywhere"),
        ({"prior": {0: -1}}, "weight"),
        ({"prior": {(0, 1): 1}}, "dimension"),
        ({"prior": "exp(-theta1^2)"}, "theta1 cannot appear"),
        ({"marginal": "1", "sigma": "[[1,2],[2,1]]"}, "positive definite"),
        ({"marginal": "1", "sigma": "[[1,0],[1,1]]"}, "symmetric"),
        ({}, "either"),
    ],
)
def test_bad_priors(given, message):
    with pytest.raises(InputError, match=message):
        posterior(**given)
