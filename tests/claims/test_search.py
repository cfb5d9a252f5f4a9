"""The search for counterexamples in narrow and remote places. Each witness is checked with mpmath alone."""

from itertools import islice
from random import Random

import mpmath
import pytest
import sympy as sp
from flint import arb
from mpmath import binomial, exp, gammainc, log, mpf, sin, sqrt

from symgm.claims.counterexample import Search
from symgm.claims.evidence import Counterexample
from symgm.claims.relation import Relation
from symgm.formula.general.read import parse_claim
from symgm.heuristics.search.coordinates import coordinate_systems, point_at
from symgm.heuristics.search.long_sums import quick_value
from symgm.precision import working_precision


def search_for(claim, where):
    chain = parse_claim(claim, where)
    search = Search(Relation(chain.sides[0], chain.operators[0], chain.sides[1], chain.where))
    search.try_simple_points(3)
    return search


def divergence(p, q):
    return p * log(p / q) + (1 - p) * log((1 - p) / (1 - q))


FALSE = {
    "beside the diagonal, in a corner": (
        "p*log(p/q) + (1-p)*log((1-p)/(1-q)) >= (p-q)^2/(1.999*Max(p,q))",
        "0<p<1, 0<q<1",
        lambda p, q: min(p, q) > 0 and divergence(p, q) < (p - q) ** 2 / (mpf("1.999") * max(p, q)),
    ),
    "along a valley of a long sum": (
        "Sum(sin(k*x)/k,(k,1,n)) < 1.85",
        "n integer, n>=1",
        lambda n, x: sum(sin(k * x) / k for k in range(1, int(n) + 1)) > 1.85,
    ),
    "beyond the reach of a closed form": (
        "Sum(x^k/k,(k,1,n)) < 9",
        "n integer, n>=1, 0<x<1",
        lambda n, x: x < 1 and sum(x**k / k for k in range(1, int(n) + 1)) > 9,
    ),
    "where only a shorter sum can be verified": (
        "Sum(binomial(n,k)*p^k*(1-p)^(n-k)/(k+1),(k,0,n)) < 0.99999/((n+1)*p)",
        "n integer, n>=1, 0<p<1/1000",
        lambda n, p: 1000 * p < 1 and (1 - p) ** (n + 1) < 1e-5,
    ),
    "after a hundred million terms": (
        "Sum(1/(k^2+x^2),(k,1,n)) < 1.5707/x",
        "n integer, n>=1, x>0",
        lambda n, x: (mpmath.psi(0, 1 + 1j * x) - mpmath.psi(0, n + 1 + 1j * x)).imag > 1.5707,
    ),
    "at a large order": (
        "uppergamma(a,a-0.333333)/gamma(a) > 1/2",
        "a>=1",
        lambda a: gammainc(a, a - mpf("0.333333"), regularized=True) < 0.5,
    ),
    "along a valley of whole numbers": (
        "binomial(n,k)*p^k*(1-p)^(n-k) <= 0.39894*sqrt(n/(k*(n-k)))",
        "n integer, k integer, 1<=k, k<=n-1, 0<p<1",
        lambda k, n, p: (
            k % 1 == n % 1 == 0
            and binomial(n, k) * p**k * (1 - p) ** (n - k) > mpf("0.39894") * sqrt(n / (k * (n - k)))
        ),
    ),
    "along a curve that an equation fixes": (
        "(x*y-1)^2 + z > 1e-12",
        "z*exp(-x) = x^2, x>0, y>0",
        lambda x, y, z: abs(z * exp(-x) / x**2 - 1) < 1e-40 and (x * y - 1) ** 2 + z < 1e-12,
    ),
    "in a window near 10^2361": (
        "log(x) < 2000*x^(1/5437)",
        "x>0",
        lambda x: log(x) > 2000 * x ** (1 / mpf(5437)),
    ),
}


@pytest.mark.parametrize(("claim", "where", "fails"), FALSE.values(), ids=FALSE)
def test_a_counterexample_is_found(claim, where, fails):
    search = search_for(claim, where)
    with pytest.raises(Counterexample) as found:
        search.try_everything()
    with mpmath.workdps(60):
        assert fails(**{str(x): mpf(sp.N(value, 60)) for x, value in found.value.point.items()})


@pytest.mark.parametrize(
    ("claim", "where"),
    [
        ("(n-3)*(n-4) + x^2 >= 0", "n integer"),  # which fails between two whole numbers
        ("a*b <= a^p/p + b^q/q", "a>0, b>0, p>1, q>1, 1/p+1/q = 1"),
        ("binomial(2*n,n) <= 4^n/sqrt(pi*(n+1/4))", "n integer, n>=1"),  # whose ties have very long powers
        ("uppergamma(a,a-1/3)/gamma(a) > 1/2", "a>=1"),
    ],
)
def test_a_true_inequality_survives_and_is_followed_far(claim, where):
    search = search_for(claim, where)
    search.try_everything()
    assert search.unresolved is None
    assert any(abs(x) > 10**9 for trial in search.trials for x in trial.point.values())


@pytest.mark.parametrize("n", [1, 300, 12_345, 10**9 + 7, 10**25])
def test_quick_sums_agree_with_closed_forms(n):
    k = sp.Symbol("k")
    with working_precision(128):
        for node, value in [
            (sp.Sum(1 / k, (k, 1, n)), arb(n + 1).digamma() + arb.const_euler()),
            (sp.Sum(k * (n - k), (k, 0, n)), arb(n**3 - n) / 6),
            (sp.Product(1 + 1 / k, (k, 1, n)), arb(n + 1)),
        ]:
            found = quick_value(node, {})
            assert found.overlaps(value) and found.rel_accuracy_bits() > 25


def test_coordinates_keep_within_linear_conditions_in_every_order():
    region, random = search_for("a*b*c < 1", "a>0, b>0, c>0, a+b+c<1").region, Random(1)
    systems = islice(coordinate_systems(region, random), 200)
    points = [point_at(axes, [random.gauss(0, 3) for _ in axes]) for axes in systems]
    points = [point for point in points if all(x.is_finite() for x in point)]
    assert len(points) > 100
    assert all(min(point) >= 0 and not sum(point) > 1 for point in points)
