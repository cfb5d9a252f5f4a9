"""Named laws, users' own laws, and what is refused."""

import pickle

import pytest
import sympy as sp

import symgm
from symgm.errors import InputError
from symgm.formula.read import parse
from symgm.formula.write.plain import to_text
from symgm.laws.catalogue import LAWS, PARAMETERS
from symgm.laws.law import TAU, Transform
from symgm.laws.moments import law_moment
from symgm.laws.prior_class import read_prior_class
from symgm.laws.read import read_law
from symgm.numeric.enclose import compare

# Textbook means, which fix each parameter's meaning.
MEANS = {
    "Arcsine(1, 4)": "5/2",
    "Bernoulli(1/3)": "1/3",
    "Beta(2, 3)": "2/5",
    "BetaBinomial(6, 2, 3)": "12/5",
    "BetaPrime(2, 4)": "2/3",
    "Binomial(7, 1/3)": "7/3",
    "CauchyMixing(2)": "oo",
    "Chi(3)": "2*sqrt(2/pi)",
    "ChiSquared(5)": "5",
    "DiscreteUniform(2, 7)": "9/2",
    "Exponential(3)": "3",
    "FisherF(3, 8)": "4/3",
    "Frechet(3, 2)": "2*gamma(2/3)",
    "Gamma(3, 2)": "6",
    "Geometric(1/3)": "3",
    "HalfCauchy(2)": "oo",
    "HalfNormal(3)": "3*sqrt(2/pi)",
    "HorseshoeMixing(2)": "oo",
    "Hypergeometric(10, 3, 8)": "12/5",
    "InverseChiSquared(5)": "1/3",
    "InverseGamma(3, 5)": "5/2",
    "InverseGaussian(2, 3)": "2",
    "Kumaraswamy(2, 3)": "16/35",
    "LaplaceMixing(3)": "18",
    "Levy(2)": "oo",
    "LogLogistic(3, 2)": "2*(pi/3)/sin(pi/3)",
    "LogNormal(1, 1/2)": "exp(9/8)",
    "LogUniform(1, 3)": "2/log(3)",
    "Logarithmic(1/2)": "1/log(2)",
    "LogisticMixing(2)": "4*pi^2/3",
    "Lomax(3, 5)": "5/2",
    "MarchenkoPastur(1/4, 3)": "3",
    "Maxwell(3)": "6*sqrt(2/pi)",
    "Nakagami(1, 4)": "sqrt(pi)",
    "NegativeBinomial(3, 1/4)": "9",
    "Pareto(3, 2)": "3",
    "Poisson(3)": "3",
    "Power(3, 2)": "3/2",
    "Rayleigh(3)": "3*sqrt(pi/2)",
    "SechMixing(3)": "9",
    "Semicircle(1, 4)": "5/2",
    "Stable(1/3, 2)": "oo",
    "StudentMixing(5, 2)": "20/3",
    "Triangular(1, 6, 2)": "3",
    "Truncated(Normal(0, 3), 0, oo)": "3*sqrt(2/pi)",
    "Uniform(1, 4)": "5/2",
    "Weibull(3, 2)": "2*gamma(4/3)",
    "YuleSimon(3)": "3/2",
    "Zeta(4)": "zeta(3)/zeta(4)",
    "Truncated(Cauchy(1, 2), 0, 2)": "1",
    "Truncated(Gumbel(0, 1), 0, oo)": "(EulerGamma + expint(1, 1))/(1 - exp(-1))",
    "Truncated(Laplace(0, 2), 0, oo)": "2",
    "Truncated(Logistic(0, 3), 0, oo)": "6*log(2)",
    "Truncated(StudentT(3), 0, oo)": "2*sqrt(3)/pi",
    "Truncated(NoncentralT(3, 0), 0, oo)": "2*sqrt(3)/pi",
    "NoncentralBeta(1, 1, 2)": "1 - exp(-1)",
    "NoncentralChiSquared(3, 2)": "5",
    "NoncentralF(3, 8, 6)": "4",
    "Gamma(rate=4, shape=3)": "3/4",
    "Poisson(lambda=3)": "3",
    "Shifted(Scaled(Poisson(2), 3), 1)": "7",
    "Shifted(Uniform(-1, 1), 2)": "2",
    "(Point(1) + 3*(Point(2) + Exponential(4))/2)/4": "5/2",
    "Truncated(Poisson(2), 1/2, oo)": "2/(1 - exp(-2))",
    "Truncated(Point(0)/3 + Point(1)/3 + Uniform(0, 4)/3, 1, 3)": "4/3",
    "Transform(1/(1 + 2*s)^3, s)": "6",
    "Mass(t/6, (t, 1, 3))": "7/3",
}


@pytest.mark.parametrize("text", MEANS)
def test_mass_and_mean(text):
    law = read_law(text)
    assert compare(law.expectation(sp.S.One, TAU), sp.S.One, {}, 15).sign == 0
    mean = law_moment(law, 1, law.where)
    if MEANS[text] == "oo":
        assert mean.infinite is sp.true
    else:
        assert mean.infinite is sp.false
        assert compare(mean.value, parse(MEANS[text]).expr, {}, 15).sign == 0


def test_every_name_is_tested_and_exported():
    assert all(any(f"{name}(" in text for text in MEANS) for name in LAWS)
    assert all(getattr(symgm, name).__name__ == name for name in PARAMETERS)


@pytest.mark.parametrize("text", ["LogisticMixing(1)", "SechMixing(1)", "Stable(1/3, 1)"])
def test_named_transforms_pass_the_check_that_users_transforms_get(text):
    [part] = read_law(text).parts
    assert isinstance(read_law(f"Transform({to_text(part.laplace)}, t)").parts[0], Transform)


@pytest.mark.parametrize(
    ("law", "over", "where", "message"),
    [
        ("Poison(2)", "", "", r"did you mean Poisson\(lambda\)"),
        ("Student(3)", "", "", r"mean StudentT\(df\)"),
        ("Gamma(2)", "", "", r"does not fit Gamma\(shape, scale\)"),
        ("Gamma(2, shape=3)", "", "", "each parameter once"),
        ("Gamma(k, 1)", "", "k<0", "needs shape > 0, given k < 0"),
        ("Binomial(2.5, 0.3)", "", "", "whole number n"),
        ("Normal(0, 1)", "", "", "may not be negative"),
        ("Shifted(Poisson(1), -1)", "", "", "may not be negative"),
        ("2*Point(1) - Point(2)", "", "", "weight may not be negative"),
        ("0.5*Point(1) + 0.4*Point(2)", "", "", "add up to 9/10"),
        ("Point(1)*Point(2)", "", "", "is not a law"),
        ("Point(Point(1))", "", "", "not the law"),
        ("Density(exp(-2*t), (t, 0, oo))", "", "", "total mass is 0.5"),
        ("Density((1 + 1e-12)*exp(-t), (t, 0, oo))", "", "", r"1 \+ \(1.00e-12\)"),
        ("Density(t^(k-1)*exp(-t), (t, 0, oo))", "", "k>0", "total mass"),
        ("Density(1/(1 + t), (t, 0, oo))", "", "", "not finite"),
        ("Density(4*t - 1, (t, 0, 1))", "", "", "is negative at"),
        ("Density(1 + a*(2*t - 1), (t, 0, 1))", "", "a>0", "is negative at"),
        ("Density(exq(-t), (t, 0, oo))", "", "", "exq is not a function"),
        ("Mass(1/2^t, (t, 0, oo))", "", "", "total mass is 2"),
        ("Transform(exp(-s^2), s)", "", "", "no Laplace transform"),
        ("Transform(2/(1 + s), s)", "", "", "total mass is 2"),
        ("Truncated(Uniform(0, 1), 2, 3)", "", "", "keeps no mass"),
        ("Unimodal(4, 1)", "", "", "empty class"),
        ("Bounded(1)/2 + Point(1)/2", "", "", "cannot be part of a mixture"),
        ("Point(t)", "", "t>1, t<0", "contradict"),
        ("Point(t)", "2<t<1", "", "contradict"),
        ("Point(t)", "0<x<1", "", "x cannot range"),
        ("Point(t)", "-1<=t<=1", "", "needs t >= 0"),
        ("Point((x-1)*(x-2))", "0<x<3", "", "which fails at"),
        ("(1-eps)*Point(1) + eps*Point(2)", "0<eps<1.001", "", "needs eps <= 1"),
        ("Uniform(a, b)", "a<b", "", "say which name ranges"),
    ],
)
def test_refusals_say_why(law, over, where, message):
    with pytest.raises(InputError, match=message):
        read_prior_class(law, over, where)


SPIKE = "exp(-1e8*(a - 0.61)^2)"


@pytest.mark.parametrize(
    ("law", "over", "message"),
    [
        ("Density(1+Piecewise((-200,0.370<t<0.371),(200,0.371<t<0.372),(0,True)),(t,0,1))", "", "t = 0.370"),
        ("Density(exp(-t) + (t - 1e6)*exp(-(t - 1e6)^2), (t, 0, oo))", "", "negative at t = 999"),
        ("Density((t^2 - 0.6*t + 0.09 - 1e-12)/(37/300 - 1e-12), (t, 0, 1))", "", "negative at t = 0.3"),
        ("Mass(1/2^t + Piecewise((-1, Eq(t, 5371)), (1, Eq(t, 9)), (0, True)), (t, 1, oo))", "", "t = 5371"),
        (f"Density(1 + 2*{SPIKE}*(2*t - 1), (t, 0, 1))", "0<=a<=1", "negative .* when a = 0.6"),
        ("Density(Min(a, 20)*exp(-a*t), (t, 0, oo))", "1<=a<=30", "total mass is 0.666667"),
        ("Density(Min(a, 1e9)*exp(-a*t), (t, 0, oo))", "1<=a<=A", "total mass"),
        ("Density(Min(a*b, 24)*exp(-a*b*t), (t, 0, oo))", "1<=a<=5, 1<=b<=5", "total mass is 0.96"),
        ("Density(exp(-t/s)/s, (t, 0, 1000))", "0<s<=1000", "total mass is 0.632"),
        ("Density(Piecewise((1/a, t<a), (0, True)), (t, 0, 20))", "1<=a<=21", "total mass is 0.952"),
        ("Density(a*exp(-a*t)*Piecewise((2, Eq(a, 7.3)), (1, True)), (t, 0, oo))", "1<=a<=30", "a = 73/10"),
        (f"Density((1 + {SPIKE})*exp(-t), (t, 0, oo))", "0<=a<=1", "total mass"),
        ("Mass(1/Min(n, 40), (t, 1, n))", "1<=n<=50, n integer", "total mass is 1.25"),
        ("Transform(Min(a, 20)/(a + s), s)", "1<=a<=30", "total mass is 0.666667"),
        ("Min(a, 0.999)*Point(1) + (1 - a)*Point(2)", "0<=a<=1", "weights add up"),
        (f"(1/2 - {SPIKE})*Point(1) + (1/2 + {SPIKE})*Point(2)", "0<=a<=1", "fails at a = 0.6"),
        ("Point((a - 0.37)*(a - 0.3701))", "0<=a<=1", "fails at a = 0.370"),
    ],
)
def test_a_fault_in_a_small_part_of_a_range_is_found(law, over, message):
    with pytest.raises(InputError, match=message):
        read_prior_class(law, over)


@pytest.mark.parametrize(
    ("law", "over"),
    [
        ("Density(a*exp(-a*t), (t, 0, oo))", "0<=a<=1"),
        ("Density(Piecewise((1/a, t<a), (0, True)), (t, 0, oo))", "0<=a<=1"),
        ("Density(Min(a, 20)*exp(-Min(a, 20)*t), (t, 0, oo))", "1<=a<=30"),
        ("Density(1 + a*cos(2*pi*t), (t, 0, 1))", "-1<=a<=1"),
        ("Density(sqrt(t/a)*exp(-t - a)*besseli(1, 2*sqrt(a*t)), (t, 0, oo))", "0<a<=5"),
    ],
)
def test_a_law_may_have_kinks_and_zeros_and_degenerate_at_an_end(law, over):
    law = read_prior_class(law, over).law
    assert compare(law.expectation(sp.S.One, TAU), sp.S.One, {symgm.symbol("a"): sp.S.One}, 15).sign == 0


@pytest.mark.parametrize(
    ("law", "over", "conditions"),
    [
        ("InverseGamma(m/2, m*sigma^2/2)", "0<=sigma<=S", "S > 0, m > 0"),
        ("Binomial(n, p)", "0<p<=P", "P < 1, P > 0, n > 0, n integer"),
        ("Density(exp(-t/s)/s, (t, 0, oo))", "", "s > 0"),
        ("Mass(p*(1-p)^t, (t, 0, oo))", "", "p > 0, p < 1"),
        ("Density(t*exp(-t^2/(2*s^2))/s^2, (t, 0, oo))", "", "s != 0"),
        ("Uniform(a, b)", "0<a<b<=M", "M > 0"),
        ("Binomial(n, 1/2)", "1<=n<N", "N >= 2, N integer"),
    ],
)
def test_a_law_brings_its_conditions(law, over, conditions):
    assert sorted(to_text(read_prior_class(law, over).where).split(", ")) == sorted(conditions.split(", "))


def test_ranges_nest_and_open_where_the_law_degenerates():
    inner, outer = read_prior_class("Uniform(a, b)", "0<=a<=b<=M").ranges
    assert (to_text(inner.high), inner.low_open, inner.high_open) == ("b", False, True)
    assert (outer.low, to_text(outer.high), outer.high_open) == (0, "M", False)


def test_a_family_pickles():
    family = read_prior_class("Poisson(x)/2 + Unimodal(1, 2)/2", "0<x<1")
    assert pickle.loads(pickle.dumps(family)) == family


def test_variables_of_sympy_stats():
    from sympy import stats

    for variable, mean in [
        (stats.Gamma("X", 3, 2), 6),
        (2 * stats.Poisson("X", 3) + 1, 7),
        (stats.Uniform("X", 1, 4), sp.Rational(5, 2)),
        (stats.Die("X", 6), sp.Rational(7, 2)),
        (stats.FiniteRV("X", {1: 0.25, 5: 0.75}), 4),
        (stats.Binomial("X", 4, sp.S.Half), 2),
    ]:
        assert compare(read_law(variable).expectation(TAU, TAU), sp.S(mean), {}, 15).sign == 0
    with pytest.raises(InputError, match="may not be negative"):
        read_law(stats.Normal("X", 0, 1))
    with pytest.raises(InputError, match="expected one"):
        read_law(stats.Poisson("X", 1) ** 2)
