import mpmath as mp
import pytest
import sympy as sp

from symgm import exponential_family, symbols
from symgm.errors import InputError, Undefined, Unreachable
from symgm.formula.read import parse
from symgm.heuristics.cross_checks import agree

mu, S, K = symbols("mu S K")
SIZE, MEAN, PARAMETER = 4000, 1, 3  # K, μ, and each of sigma, n, r and alpha
SHAPE, lgamma = SIZE * PARAMETER, mp.loggamma

# The logarithm of the mass or density of S, up to a constant.
LAWS = {
    "normal": lambda s: -((s - SIZE) ** 2) / (2 * 9 * SIZE),
    "Poisson": lambda s: s * mp.log(SIZE) - lgamma(s + 1),
    "binomial": lambda s: -s * mp.log(2) - lgamma(s + 1) - lgamma(SHAPE - s + 1),
    "negative binomial": lambda s: -s * mp.log(4) + lgamma(SHAPE + s) - lgamma(s + 1),
    "gamma": lambda s: (SHAPE - 1) * mp.log(s) - 3 * s,
    "hyperbolic secant": lambda s: s * mp.acot(3) + 2 * lgamma((SHAPE + 1j * s) / 2).real,
    "mu^3": lambda s: -1.5 * mp.log(s) - (s - SIZE) ** 2 / (2 * s),  # inverse Gaussian
    "mu*(1+mu)^2": lambda s: (s - 1) * mp.log((SIZE + s) / 2) - s / 2 - lgamma(s + 1),  # generalized Poisson
}


@pytest.mark.parametrize(
    ("name", "variance", "transform", "bias", "flat"),
    [
        ("normal", "sigma^2", "mu/sigma", "0 0", "0 0"),
        ("Poisson", "mu", "2*sqrt(mu)", "1/4 0", "3/8 0"),
        ("binomial", "mu-mu^2/n", "sqrt(n)*asin(2*mu/n-1)", "1/4 1/(2*n)", "3/8 3/(4*n)"),
        ("negative binomial", "mu+mu^2/r", "2*sqrt(r)*asinh(sqrt(mu/r))", "1/4 -1/(2*r)", "3/8 -3/(4*r)"),
        ("gamma", "mu^2/alpha", "sqrt(alpha)*log(mu)", "0 -1/(2*alpha)", "0 0"),
        ("hyperbolic secant", "r+mu^2/r", "sqrt(r)*asinh(mu/r)", "0 -1/(2*r)", "0 -3/(4*r)"),
    ],
)
def test_the_six_families_from_either_function(name, variance, transform, bias, flat):
    for family in (exponential_family(name), exponential_family(variance=variance)):
        assert agree(family.variance, parse(variance).expr, family.means)
        assert agree(family.transform, parse(transform).expr, family.means)
        assert [*family.bias_offsets(), *family.variance_offsets()] == [
            parse(x).expr for x in f"{bias} {flat}".split()
        ]


@pytest.mark.parametrize("name", LAWS)
def test_expansions_against_summation(name):
    """The weights are smooth on the scale of the standard deviation, so every 20th gives sum or integral."""
    own = "mu" in name
    family = exponential_family(variance=name) if own else exponential_family(name)
    values = dict.fromkeys(family.variance.free_symbols, PARAMETER) | {mu: MEAN, K: SIZE}
    at = MEAN if own else None
    with mp.workdps(30):
        grid = [mp.mpf(s) for s in range(SIZE // 2, SIZE * 3 // 2, 20)]
        weights = [mp.exp(LAWS[name](s)) for s in grid]
        for offsets in ((0, 0), (1, 2), family.bias_offsets(at), family.variance_offsets(at)):
            f = sp.lambdify(S, (family.stabilized(offsets) - family.transform).subs(values), "mpmath")
            first, second = (mp.fdot(weights, [f(s) ** k for s in grid]) / mp.fsum(weights) for k in (1, 2))
            found = [SIZE * first, SIZE * (SIZE * (second - first**2) - 1)]
            derived = [float(x.subs(values)) for x in (family.bias(offsets), family.excess(offsets))]
            assert list(map(float, found)) == pytest.approx(derived, abs=0.01)
    assert family.bias(family.bias_offsets(at)).subs(values) == 0
    assert family.excess(family.variance_offsets(at)).diff(mu).subs(values) == 0


@pytest.mark.parametrize(
    ("given", "attribute", "expected"),
    [
        ({"cumulant": "log(cosh(theta))"}, "transform", "asin(mu)"),
        ({"cumulant": "-sqrt(-2*theta)"}, "variance", "mu^3"),
        ({"cumulant": "exp(-theta)"}, "transform", "-2*sqrt(-mu)"),
        ({"variance": "mu*(1-mu)"}, "mean", "1/(1+exp(-theta))"),
        ({"variance": "phi*mu"}, "information", "phi*exp(phi*theta)"),
        ({"variance": "mu^2*(1-mu)^2"}, "transform", "log(mu/(1-mu))"),
        ({"variance": "(1-mu^2)^2", "where": "-1<mu<1"}, "transform", "atanh(mu)"),
    ],
)
def test_a_users_own_family(given, attribute, expected):
    family = exponential_family(**given)
    assert agree(getattr(family, attribute), parse(expected).expr, family.means)


@pytest.mark.parametrize("variance", ["mu^3", "exp(mu)"])
def test_no_offsets_are_claimed_where_there_are_none(variance):
    family = exponential_family(variance=variance)
    for offsets in (family.bias_offsets, family.variance_offsets):
        with pytest.raises(Undefined, match="no constant offsets"):
            offsets()


def test_a_mean_that_changes_sign_far_from_the_sample_points_may_have_either_sign():
    assert exponential_family(cumulant="(theta+100)^2/2").bias_offsets(at=-1) == (0, 0)


def test_bad_families():
    for given in ({"variance": "-mu^2"}, {"cumulant": "theta"}, {"cumulant": "mu"}, {"name": "Cauchy"}, {}):
        with pytest.raises(InputError):
            exponential_family(**given)
    with pytest.raises(InputError, match="not a mean"):
        exponential_family("Poisson").bias_offsets(at=-1)
    with pytest.raises(Unreachable, match="could not be solved"):
        _ = exponential_family(cumulant="log((exp(theta)-1)/theta)").transform
