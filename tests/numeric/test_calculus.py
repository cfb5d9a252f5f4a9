"""Integrals, sums and suprema against closed forms, and their refusals."""

import json
import re
from pathlib import Path

import mpmath
import pytest
import sympy as sp
from flint import arb
from hypothesis import given
from hypothesis import strategies as st

from symgm.budget import work_done, work_limit
from symgm.errors import Divergent, OnlyEstimated, OutOfWork, Undefined, Unreachable
from symgm.formula.read import parse
from symgm.formula.symbols import symbol
from symgm.heuristics.estimate import Estimate, approximate, approximation_at, estimating
from symgm.numeric.calculus.dispatch import Infinite
from symgm.numeric.enclose import GUARD_BITS, Enclosure, ball_at, enclose
from symgm.numeric.evaluate import evaluate
from symgm.numeric.truth import is_positive_between
from symgm.precision import bits_for, working_precision

LAWS = json.loads((Path(__file__).parents[1] / "data" / "laws.json").read_text(encoding="utf-8"))


def enclosure(text, digits=25, **point):
    return approximate(
        parse(text).written, {symbol(name): sp.Rational(v) for name, v in point.items()}, digits
    )


def check(identity, digits=25, certified=True, **point):
    left, right = identity.split(" = ")
    found = enclosure(left, digits, **point)
    assert found.interval.overlaps(enclosure(right, digits + 20, **point).ball)
    assert isinstance(found, Enclosure) == certified


def lines(text):
    return text.strip().splitlines()


@pytest.mark.parametrize(
    "identity",
    lines("""
Integral(u^(-0.95)*exp(-u), (u, 0, oo)) = gamma(1/20)
Integral((1-x)^(1/3)*log(1-x), (x, 0, 1)) = -9/16
Integral(x^(pi-1)*(1-x)^(sqrt(2)-1), (x, 0, 1)) = beta(pi, sqrt(2))
Integral((1-x^1.5)^(-0.9), (x, 0, 1)) = beta(2/3, 0.1)*2/3
Integral(log(sin(x)), (x, 0, pi)) = -pi*log(2)
Integral(log(-log(x)), (x, 0, 1)) = polygamma(0, 1)
Integral(exp(-3/t)/t^3, (t, 0, oo)) = 1/9
Integral(x/(exp(x)-1), (x, 0, oo)) = pi^2/6
Integral(sqrt(1-cos(x)), (x, 0, pi)) = 2*sqrt(2)
Integral(exp(-(u-1e6)^2*1e6), (u, -oo, oo)) = sqrt(pi)/1000
Integral(exp(-x) + exp(-(x-5000)^2), (x, 0, oo)) = 1 + sqrt(pi)*(1+erf(5000))/2
Integral(1/((x-0.3)^2+1e-40), (x, -oo, oo)) = 1e20*pi
Integral(x^999999*exp(-x), (x, 0, oo)) = gamma(1000000)
Integral(exp(-x/1e30), (x, 0, oo)) = 1e30
Integral(x*exp(-x*1e30), (x, 0, oo)) = 1e-60
Integral(1/x, (x, 1e-30, 1e30)) = 60*log(10)
Integral(1/(1+x)^1.01, (x, 0, oo)) = 100
Integral(1/(x*log(x)^2), (x, 2, oo)) = 1/log(2)
Integral(exp(-x^0.01), (x, 0, oo)) = gamma(101)
Integral(x*exp(-x-exp(-x)), (x, -oo, oo)) = -polygamma(0, 1)
Integral(Abs(x-1/3), (x, 1, 0)) = -5/18
Integral(Abs(sin(x))*exp(-x), (x, 0, oo)) = coth(pi/2)/2
Integral(1/sqrt(Abs(x-1/3)), (x, 0, 1)) = 2*sqrt(1/3) + 2*sqrt(2/3)
Integral(Max(exp(x), 2), (x, 0, 1)) = 2*log(2) + e - 2
Integral(Max(0, 1-Abs(x-2)), (x, -oo, oo)) = 1
Integral(floor(x), (x, 0, 10.5)) = 50
Integral(Piecewise((x, x<1), (exp(-x), True)), (x, 0, oo)) = 1/2 + exp(-1)
Integral(sin(x)/x, (x, 0, oo)) = pi/2
Integral((x-sin(x))/x^3, (x, 0, oo)) = pi/4
Integral(sin(x)^2/x^2, (x, -oo, oo)) = pi
Integral(cos(3*x+1)/(1+x^2), (x, -oo, oo)) = pi*exp(-3)*cos(1)
Integral(sin(x^2), (x, 0, oo)) = sqrt(pi/8)
Integral(sin(1/x), (x, 0, 1)) = sin(1) - Ci(1)
Integral(expint(3/2, x), (x, 0, oo)) = 2/3
Integral(diff(exp(-x^2) + exp(-x^2/21), x)/(exp(-x^2) + exp(-x^2/21))^(1/2), (x, 0, oo)) = -2*sqrt(2)
Integral(x*exp(-x^2/2)*erfc(-x/sqrt(2)), (x, -oo, oo)) = sqrt(2)
Integral(x*exp(-x^2)*besseli(0, x), (x, 0, oo)) = exp(1/4)/2
Integral(Integral(exp(-x-y)*x*y, (y, 0, oo)), (x, 0, oo)) = 1
Integral(exp(-x)*Integral(exp(-y^2), (y, 0, x)), (x, 0, oo)) = sqrt(pi)/2*exp(1/4)*erfc(1/2)
Integral(Integral(exp(-x-y)/(1+x+y), (y, 0, oo)), (x, 0, oo)) = 1 - e*expint(1, 1)
Sum(factorial(2*k)/factorial(2*k+4), (k, 1, oo)) = 2*log(2)/3 - 11/24
Sum(exp(-200)*200^k/factorial(k)/(k+1), (k, 0, oo)) = (1-exp(-200))/200
Sum(exp(-1e7)*1e7^k/factorial(k), (k, 0, oo)) = 1
Sum((1-1e-7)^k/k, (k, 1, oo)) = 7*log(10)
Sum(k*binomial(k+1, k)/2^(k+2), (k, 0, oo)) = 2
Sum(binomial(2*k, k)/4^k/(k+1), (k, 0, oo)) = 2
Sum(pi*beta(k, pi+1), (k, 1, oo)) = 1
Sum(k^(-1.001), (k, 1, oo)) = zeta(1.001)
Sum(harmonic(k)/k^2, (k, 1, oo)) = 2*zeta(3)
Sum(1/(1+k^2), (k, -oo, oo)) = pi*coth(pi)
Sum(2^k, (k, -oo, 3)) = 16
Sum(1/k, (k, 1, 1000000)) = harmonic(1000000)
Sum(k*binomial(1000, k), (k, 0, 1000)) = 500*2^1000
Sum(k, (k, 5, 4)) = 0
Sum(zeta(k)-1, (k, 2, oo)) = 1
Sum(k*binomial(9, k), (k, -oo, oo)) = 9*2^8
Sum(k, (k, 5, 2)) = -7
Sum((-1)^k/sqrt(k), (k, 1, oo)) = (sqrt(2)-1)*zeta(1/2)
Sum((-1)^k*log(k)/k, (k, 1, oo)) = -polygamma(0, 1)*log(2) - log(2)^2/2
Sum((-30)^k/factorial(k), (k, 0, oo)) = exp(-30)
Sum(sin(k)/k, (k, 1, oo)) = (pi-1)/2
Sum(floor(k/2)/2^k, (k, 0, oo)) = 2/3
Sum(Sum(j*k, (j, 1, k)), (k, 1, 3)) = 25
sup(L^2/((L+1)*(L-1+exp(-L))), (L, 0, oo)) = 2
sup(x/(1+x), (x, 0, oo)) = 1
sup(sin(x)/x, (x, -oo, oo)) = 1
sup(sin(x), (x, 0, 20)) = 1
sup(-x*log(x), (x, 0, 1)) = exp(-1)
sup(Min(x, 1), (x, 0, 2)) = 1
sup(floor(x), (x, 0, 3)) = 3
sup(x-floor(x), (x, 0, 3)) = 1
sup(x, (x, 2, 2)) = 2
argmax(x*(1-x), (x, 0, 1)) = 1/2
argmax(x^2, (x, -1, 3)) = 3
argmax(x^(1/x), (x, 0, oo)) = e
argmax(x*exp(-x/1e30), (x, 0, oo)) = 1e30
argmax(x*exp(-x*1e30), (x, 0, oo)) = 1e-30
argmax(-(x-1/3)^4, (x, -oo, oo)) = 1/3
argmax(1-Abs(x-1/3), (x, 0, 2)) = 1/3
argmax(Min(x, exp(-x)), (x, 0, 2)) = LambertW(1)
argmax(exp(-x^2) + 2*exp(-1e12*(x-77.7)^2), (x, -oo, oo)) = 77.7
argmax(sin(x) + 1e-60*x, (x, 0, 10)) = 2*pi + acos(-1e-60)
"""),
)
def test_certified(identity):
    check(identity)


@pytest.mark.parametrize(
    "identity",
    lines("""
Integral(Integral(sqrt(1-x^2-y^2), (y, 0, sqrt(1-x^2))), (x, 0, 1)) = pi/6
Integral(polylog(2, x), (x, 0, 1)) = pi^2/6 - 1
Integral(hyper([1/2, 1/2], [1], x), (x, 0, 1)) = 4/pi
Sum(zeta(k, 3), (k, 2, oo)) = 1/2
Sum(2^(-k) + exp(-2000)*2000^k/factorial(k)*polylog(k+2, 1), (k, 0, oo)) = 3
Sum(Integral(x^k, (x, 0, 1))/k, (k, 1, oo)) = 1
argmax(s^2*Integral(exp(-s*t), (t, 1, oo)), (s, 0, oo)) = 1
sup(james_stein_risk(5, 3, l), (l, 0, oo)) = 5
argmax(-james_stein_risk(10, C, 5), (C, 0, 16)) = 8
"""),
)
def test_estimated(identity):
    check(identity, digits=15, certified=False)
    with estimating(), pytest.raises(OnlyEstimated):  # whatever is cached, and whatever the caller allows
        ball_at(parse(identity.split(" = ")[0]).written, {}, bits_for(15) + GUARD_BITS)


def test_a_shared_search_does_not_hide_an_estimated_constant():
    function = "(x*(Sum(zeta(k, 3), (k, 2, oo)) - x), (x, 0, 1))"
    for name in ("sup", "argmax", "sup"):
        expr = parse(name + function).written
        assert isinstance(approximation_at(expr, {}, 64), Estimate)
        with pytest.raises(OnlyEstimated):
            ball_at(expr, {}, 64)


def test_a_proof_concludes_no_gap_in_the_domain_from_an_estimate():
    with pytest.raises(OnlyEstimated):
        enclose(parse("log(Sum(zeta(k, 3), (k, 2, oo)) - 1)").written, {}, 10)


def test_only_the_front_door_imports_heuristics_and_nothing_imports_it():
    for path in (Path(__file__).parents[2] / "symgm" / "numeric").rglob("*.py"):
        text = path.read_text(encoding="utf-8")
        found = re.search(r"(from|import) symgm\.(heuristics|numeric\.evaluate)", text)
        assert bool(found) == (path.name == "evaluate.py"), path


@pytest.mark.parametrize(
    "text",
    [
        "Integral(exp(-x^3), (x, 0, oo))",
        "Sum(1/(k^3 + 2), (k, 1, oo))",
        "Product(1 + 1/k^3, (k, 1, oo))",
        "sup(x^3*exp(-x), (x, 0, oo))",
        "Sum(zeta(k, 5), (k, 2, oo))",
        "argmax(-james_stein_risk(9, C, 5), (C, 0, 16))",
    ],
)
def test_work_is_counted_alike_whatever_is_cached(text):
    expr, costs = parse(text).written, []
    for bits in (70, 140, 70):
        before = work_done()
        approximation_at(expr, {}, bits)
        costs.append(work_done() - before)
    assert 100 < costs[0] == costs[2]
    with pytest.raises(OutOfWork), work_limit(costs[0] - 1):
        approximation_at(expr, {}, 70)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("Integral(1/x, (x, 1, oo))", Infinite),
        ("Integral(1/(x*log(x)), (x, 2, oo))", Infinite),
        ("Integral(sin(x)^2/x, (x, 1, oo))", Infinite),
        ("Integral(1/(x-1/3)^2, (x, 0, 1))", Infinite),
        ("Integral(1/x, (x, -1, 1))", Divergent),
        ("Integral(x/(1+x^2), (x, -oo, oo))", Divergent),
        ("Integral(1/(x^2-2), (x, 0, 3))", Divergent),
        ("Integral(tan(x), (x, 0, pi))", Divergent),
        ("Integral(sin(x), (x, 0, oo))", Divergent),
        ("Integral(1/(x-cos(x)), (x, 0, 3))", Unreachable),
        ("Integral(sqrt(x), (x, -1, 1))", Unreachable),
        ("Integral(Integral(1/(x+y), (y, 0, 1)), (x, 1, oo))", Unreachable),
        ("Sum(1/k, (k, 1, oo))", Infinite),
        ("Sum((-1)^k*k/(k+1), (k, 1, oo))", Divergent),
        ("Sum((-1)^k*zeta(k, 1), (k, 2, oo))", Unreachable),
        ("Sum(1/(k-100)^2, (k, 1, oo))", Undefined),
        ("Sum(k, (k, 1, 5/2))", Undefined),
        ("Sum(Abs(sin(k))/k^2, (k, 1, oo))", Unreachable),
        ("argmax(sin(x), (x, 0, 20))", Unreachable),
        ("argmax(Min(x, 1), (x, 0, 2))", Unreachable),
        ("sup(sqrt(x), (x, -1, 1))", Unreachable),
        ("sup(1/(x-cos(x)), (x, 0, 1))", Unreachable),
        ("sup(x, (x, 2, 1))", Undefined),
    ],
)
def test_refused(text, error):
    with pytest.raises(Unreachable) as raised:
        enclosure(text, 15)
    assert isinstance(raised.value, error)
    assert error is not Unreachable or not isinstance(raised.value, Infinite)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("Integral(x^3*exp(-x^2), (x, -oo, oo))", 0),
        ("argmax(exp(-x^2), (x, -oo, oo))", 0),
        ("sup(log(x)-x+1, (x, 0, oo))", 0),
        ("sup(-log(x), (x, 0, 1))", arb.pos_inf()),
        ("argmax(x/(1+x), (x, 0, oo))", arb.pos_inf()),
    ],
)
def test_exact_answers(text, value):
    assert enclosure(text).ball == value


@pytest.mark.parametrize(
    "law", [law for law in LAWS if law["law"].startswith(("Density", "Mass"))], ids=lambda law: law["name"]
)
def test_expectations_of_laws(law):
    kind, rest = law["law"].split("(", 1)
    for point in law["points"]:
        found = enclosure(f"{'Sum' if kind == 'Mass' else 'Integral'}(t/(1+t)*{rest}", 30, **point["at"])
        with working_precision(200):
            assert found.ball.overlaps(arb(point["oracle_risk"]) * arb(1, 1e-43))


def test_slow_logarithmic_tail():
    with mpmath.workdps(40):  # Euler–Maclaurin, with the integral in closed form
        term = lambda k: 1 / (k * mpmath.log(k) ** 3)  # noqa: E731
        rest = mpmath.sumem(term, [100, mpmath.inf], integral=1 / (2 * mpmath.log(100) ** 2))
        expected = mpmath.nstr(mpmath.fsum(map(term, range(2, 100))) + rest, 25)
    assert evaluate(parse("Sum(1/(k*log(k)^3), (k, 2, oo))").expr, {}, 25).text == expected


def test_many_digits():
    check("Integral(t^(4/3)*exp(-t^(7/3))*t, (t, 0, oo)) = 3/7*gamma(10/7)", digits=300)
    check("Sum(1/(k^2+1), (k, 1, oo)) = (pi*coth(pi)-1)/2", digits=300)


@pytest.mark.parametrize("m", [3, 4, 20])
def test_worst_case_of_the_inverse_gamma_class(m):
    ratio = "(m*S^2/(m*S^2+m-2))/((m*S^2/2)^(m/2)*exp(m*S^2/2)*uppergamma(1-m/2, m*S^2/2))"
    peak, place = (enclosure(f"{name}({ratio}, (S, 0, oo))", 50, m=m) for name in ("sup", "argmax"))
    assert isinstance(peak, Enclosure) and isinstance(place, Enclosure)
    with mpmath.workdps(80), working_precision(300):
        rho = lambda z: 1 / ((z + m / 2 - 1) * mpmath.exp(z) * mpmath.expint(m / 2, z))  # noqa: E731
        z = mpmath.findroot(lambda z: mpmath.diff(rho, z), m * float(place.ball) ** 2 / 2)
        assert peak.ball.overlaps(arb(str(rho(z)), 1e-70))
        assert place.ball.overlaps(arb(str(mpmath.sqrt(2 * z / m)), 1e-60))


positive = st.fractions(min_value="1/20", max_value=50, max_denominator=20)


@given(positive, positive, st.integers(-25, 25))
def test_any_shape_and_scale(a, b, exponent):
    point = {"a": a, "b": b, "s": sp.Integer(10) ** exponent}
    check("Integral(t^(a-1)*(s+t)^(-a-b), (t, 0, oo)) = beta(a, b)/s^b", 15, **point)
    check("argmax(t^a*(s-t)^b, (t, 0, s)) = s*a/(a+b)", 15, **point)


@given(positive, positive)
def test_any_zeta_tail(a, b):
    check("Sum((k+a)^(-1-b), (k, 0, oo)) = zeta(1+b, a)", 15, a=a, b=b)


@pytest.mark.parametrize(
    ("text", "low", "high", "strict", "holds"),
    [
        ("log(1+x) - x/(1+x)", 0, sp.oo, True, True),
        ("2 - x^2/((x+1)*(x-1+exp(-x)))", 0, sp.oo, True, True),
        ("x - sin(x)", 0, sp.oo, True, True),
        ("exp(-x^2/2)/x - sqrt(pi/2)*erfc(x/sqrt(2))", 0, sp.oo, True, True),
        ("exp(x) - 1 - x", -sp.oo, sp.oo, False, True),
        ("exp(x) - 1 - x", -sp.oo, sp.oo, True, False),
        ("1 - 2*exp(-1e20*(x-pi)^2)", 0, sp.oo, True, False),
        ("x^(1/100) - log(log(x))", 2, sp.oo, True, False),
        ("x - 1e-40", 0, 1, True, False),
        ("sqrt(x)", -1, 1, False, False),
    ],
)
def test_positivity(text, low, high, strict, holds):
    assert is_positive_between(parse(text).expr, symbol("x"), sp.S(low), sp.S(high), strict) == holds


@pytest.mark.parametrize(
    "identity",
    lines("""
Sum(uppergamma(k+1, 3)/factorial(k)/2^k, (k, 0, oo)) = 2*exp(-3/2)
Sum(3^k/k!/exp(3)*lowergamma(k+3/2, 4)/gamma(k+3/2), (k, 0, oo)) = 1 - chi2_tail_moment(0, 3, 8, 6)
Sum(betainc_regularized(k+1, 1, 0, 2/3)/2^k, (k, 0, oo)) = 1
Sum(Sum(uppergamma(k-2, 3), (k, 1, 2))/2^k, (k, 3, oo)) = (expint(2, 3)/3 + expint(1, 3))/4
Integral(exp(-2*x)*besseli(40, x), (x, 0, oo)) = (2 - sqrt(3))^40/sqrt(3)
findroot(besseli(3/2, x)/besseli(1/2, x) - coth(50) + 1/50, (x, 1, oo)) = 50
"""),
)
def test_series_of_probabilities_and_bessel_ratios_are_certified(identity):
    check(identity)
