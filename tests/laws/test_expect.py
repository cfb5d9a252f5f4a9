"""E[…] in formulas, against values worked out otherwise."""

import pytest
import sympy as sp

from symgm.errors import InputError, Unreachable
from symgm.formula.read import parse, parse_scalar_claim
from symgm.heuristics.cross_checks import agree
from symgm.laws.resolve import Closing, resolve


@pytest.mark.parametrize("closing", [Closing.ALL, Closing.INNER])
@pytest.mark.parametrize(
    ("formula", "where", "value"),
    [
        ("E[tau^2] - E[tau]^2", "tau ~ Poisson(lambda)", "lambda"),
        ("E[(tau - E[tau])^2]", "tau ~ Uniform(0, b)", "b^2/12"),
        ("E[t*tau]", "tau ~ Exponential(u)", "t*u"),
        ("E[x*y]", "x ~ Bernoulli(p), y ~ Uniform(0, 3)", "3*p/2"),
        ("E[x^2]", "x ~ Uniform(0, b), b ~ Point(1)/2 + Point(3)/2", "5/3"),
        ("E[exp(-a*tau)*tau]", "a>0, tau ~ Transform(1/(1 + s), s)", "1/(1 + a)^2"),
        ("E[tau^2/(1 + tau)]", "tau ~ Transform(1/(1 + s), s)", "exp(1)*expint(1, 1)"),
        ("Integral(E[tau], (m, 0, 3))", "tau ~ Poisson(m)", "9/2"),
        ("E[x^2]", "x ~ Poisson(m), m ~ Gamma(k, s)", "k*s*(1 + s + k*s)"),
        ("E[tau*Sum(tau, (tau, 0, 2))]", "tau ~ Point(2)", "6"),
        ("E[sqrt(tau)]", "tau ~ Transform(1/(1 + s), s)", "sqrt(pi)/2"),
    ],
)
def test_values(formula, where, value, closing):
    found = resolve(parse(formula, where), closing)
    assert not found.where.laws
    assert agree(found.written, parse(value).expr, found.where, count=2, digits=15)


def test_the_definition_is_kept_on_request():
    claim = parse_scalar_claim("E[tau] = lambda", "tau ~ Poisson(lambda)")
    assert resolve(claim, Closing.INNER).sides[0].has(sp.Sum)
    assert resolve(claim).sides[0] == claim.sides[1]


@pytest.mark.parametrize(
    ("formula", "where", "message"),
    [
        ("E[tau]", "", "needs a law"),
        ("tau + E[tau]", "tau ~ Poisson(1)", "only stand inside"),
        ("E[tau]", "tau ~ Poisson(1), tau>1", "cannot have other conditions"),
        ("E[tau]", "tau ~ Poisson(1), tau ~ Poisson(2)", "only one law"),
        ("E[tau]", "tau ~ Poisson(tau)", "depends on itself"),
        ("E[tau]", "tau ~ Bernoulli(p), p ~ Uniform(0, 2)", "may leave the values"),
        ("Integral(E[tau], (m, -1, 1))", "tau ~ Poisson(m)", "may leave the values"),
        ("E[tau]", "tau ~ Between(0, 1)", "a single law is needed"),
    ],
)
def test_refusals(formula, where, message):
    with pytest.raises(InputError, match=message):
        resolve(parse(formula, where))


def test_a_transform_does_not_give_every_expectation():
    with pytest.raises(Unreachable, match="from a Laplace transform"):
        resolve(parse("E[sin(tau)]", "tau ~ SechMixing(1)"))
