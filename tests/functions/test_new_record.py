"""A record alone makes a function usable everywhere, and both sign engines know what the records say."""

import mpmath
import pytest
import sympy as sp
from flint import arb, arb_series

from symgm import Undefined, lambdify, parse, symbols, table, to_latex, to_text
from symgm.claims.decide import decide
from symgm.formula.read import parse_scalar_claim
from symgm.functions import record
from symgm.functions.balls.holonomic import Equation, Z, with_slope
from symgm.functions.balls.taylor import listed, series_length
from symgm.functions.engines import NEGATIVE, POSITIVE
from symgm.functions.exclusions import cut, pole
from symgm.laws.continuity import is_continuous
from symgm.numeric.evaluate import evaluate
from symgm.symbolic.prove.signs import Known
from symgm.symbolic.signs import signs


class airy(record.OwnNode):
    """Ai(x) with the index n = 0, and its derivative with n = 1."""


class inverf(record.OwnNode):
    """The inverse error function, defined anew."""


def inverse_series(z, length):
    """The coefficients of erfinv, by reverting those of erf."""
    with series_length(length + 1):
        forward = arb_series([0, *listed(arb_series([z.erfinv(), 1]).erf(), length + 1)[1:]])
        return [z.erfinv(), *listed(forward.reversion(), length)[1:]]


@pytest.fixture(scope="module", autouse=True)
def new_records():
    registers = (record.RECORDS, record.FUNCTIONS, record.NAMES, record.ALIASES, record.LETTERS)
    saved = [dict(register) for register in registers]
    record.define(
        inverf,
        "DLMF 7.17",
        lambda x: x.erfinv() if abs(x) < 1 else arb.nan(),
        word="ierf",
        mpmath="erfinv",
        derivative=lambda x: sp.sqrt(sp.pi) * sp.exp(inverf(x) ** 2) / 2,
        domain=lambda x: [pole((x, "=", -1)), pole((x, "=", 1)), cut((x, "<", -1)), cut((x, ">", 1))],
        increasing_from=0,
        identity=lambda shown, x: x if x == 0 else None,
        taylor=inverse_series,
    )
    record.define(
        airy,
        "DLMF 9.2",
        lambda n, x: x.airy_ai(derivative=int(n == 1)) if n == 0 or n == 1 else arb.nan(),
        arities=[2],
        mpmath=lambda mp, n, x: mp.airyai(x, derivative=n),
        letter="A_",
        derivative=lambda n, x: airy(1, x) if n == 0 else x * airy(0, x),
        equation=lambda n: with_slope(Equation([-Z, 0, 1]), lambda z, _: z.airy_ai(1)) if n == 0 else None,
        slow=True,
    )
    yield
    for register, old in zip(registers, saved, strict=True):
        register.clear()
        register.update(old)


def test_it_is_read_and_written():
    for text, latex in (("inverf(x)", r"\operatorname{ierf}(x)"), ("airy(n, x)", "A_{n}(x)")):
        node = parse(text).written
        assert (to_text(node), to_latex(node), parse(f"${latex}$").written) == (text, latex, node)


def test_it_is_evaluated_by_both_routes():
    function = lambdify("inverf(x) + airy(0, x)", digits=20)
    with mpmath.workdps(30):
        true = mpmath.erfinv(0.5) + mpmath.airyai(0.5)
        assert abs(function("1/2") - true) < 1e-19 and abs(function.by_mpmath("1/2") - true) < 1e-19


def test_it_is_tabulated():
    rows = list(table("airy(0, x)", {"x": "1:2:0.001"}, digits=12).rows)
    assert len(rows) == 1001
    assert [row[-1] for row in rows[::250]] == [
        mpmath.nstr(mpmath.airyai(1 + k / 4), 12, strip_zeros=False) for k in range(5)
    ]


@pytest.mark.parametrize(("formula", "reason"), [("inverf(2)", "is not real"), ("inverf(-1)", "is infinite")])
def test_it_says_why_it_has_no_value(formula, reason):
    with pytest.raises(Undefined, match=f"inverf {reason}"):
        evaluate(parse(formula).written, {}, 15)


def test_its_domain_gives_conditions_and_continuity():
    (x,) = symbols("x")
    assert list(map(to_text, parse("inverf(x)").where.domain)) == ["x > -1", "x < 1"]
    inside, across = (parse("x", where).where for where in ("0 < x < 1", "0 < x < 2"))
    assert is_continuous(inverf(x), x, inside) and not is_continuous(inverf(x), x, across)


def test_it_is_integrated_with_proof():
    found = evaluate(parse("Integral(inverf(x), (x, 0, 1/2))").written, {}, 15)
    exact = evaluate(parse("(1 - exp(-inverf(1/2)^2))/sqrt(pi)").written, {}, 15)
    assert found.certified and found.text == exact.text


@pytest.mark.parametrize(
    ("claim", "where", "verdict"),
    [
        ("Limit(inverf(x)/x, x, 0) = sqrt(pi)/2", "", "proved"),
        ("Limit((airy(0, x) - airy(0, 0))/x, x, 0) = airy(1, 0)", "", "proved"),
        ("diff(airy(0, x), x, 2) = x*airy(0, x)", "", "proved"),
        ("inverf(x*y)*log(y) < 0", "x > 0, 0 < y < 1", "proved"),
        ("inverf(x) < x", "0 < x < 1", "refuted"),
    ],
)
def test_claims_about_it_are_decided(claim, where, verdict):
    assert decide(parse_scalar_claim(claim, where)).verdict == verdict


@pytest.mark.parametrize(
    ("formula", "where", "sign"),
    [
        ("zeta(s, a)", "s > 1, a > 0", POSITIVE),
        ("gamma(x)", "-1 < x < 0", NEGATIVE),
        ("polygamma(1, x)", "x > 0", POSITIVE),
        ("besseli(n, x)", "-1 < n < 0, x > 0", POSITIVE),
        ("lowergamma(a, x)*erfc(y)", "a > 0, x > 0", POSITIVE),
        ("cos(x)*log(x)", "0 < x < 1", NEGATIVE),
        ("hyper([a], [a + 1], x)", "a > 0", POSITIVE),
    ],
)
def test_both_sign_engines_show_the_same(formula, where, sign):
    read = parse(formula, where)
    assert signs(read.expr, read.where) == Known(read.where).sign_of(read.expr) == sign
