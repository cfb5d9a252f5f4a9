"""shrinkage_risk against mpmath's quadrature, and the bounds that its integrals rest on."""

import pytest
from flint import acb, arb, fmpq
from hypothesis import given, settings
from hypothesis import strategies as st
from risk_by_mpmath import mp, risk

from symgm import Undefined, Unreachable, check, lambdify, plot, posterior, table
from symgm.functions.balls.hypergeometric import detrended, hyper
from symgm.functions.balls.risks import chi2_density_on_box
from symgm.functions.hypergeometric import HYPER
from symgm.numeric.models.germs import Germ
from symgm.precision import working_precision

HARMONIC = "1-2*lowergamma(p/2, s/2)/(s*lowergamma(p/2-1, s/2))"
HORSESHOE = "hyper([3/2], [p/2+2], s/2)/((p+2)*hyper([1/2], [p/2+1], s/2))"
RULES = {  # each with its share in mpmath, and its kinks
    "1-3/(1+s)": (lambda s, p: 1 - 3 / (1 + s), lambda p: []),
    "Piecewise((0, s<2*p), (1, True))": (lambda s, p: int(s >= 2 * p), lambda p: [2 * p]),
    "Max(0, 1-(p-1/2)/sqrt(s))": (
        lambda s, p: max(0, 1 - (p - 0.5) / mp.sqrt(s)),
        lambda p: [(p - 0.5) ** 2],
    ),
    "Max(1/2, 1-exp(-s))": (lambda s, p: max(0.5, 1 - mp.exp(-s)), lambda p: [mp.log(2)]),
    HORSESHOE: (
        lambda s, p: mp.hyp1f1(1.5, p / 2 + 2, s / 2) / mp.hyp1f1(0.5, p / 2 + 1, s / 2) / (p + 2),
        lambda p: [],
    ),
    "hyper([], [p/2+1], s)/hyper([], [p/2], s)": (
        lambda s, p: mp.hyp0f1(p / 2 + 1, s) / mp.hyp0f1(p / 2, s),
        lambda p: [],
    ),
}


def value(h, p, lam, digits=18):
    return lambdify(f"shrinkage_risk({h}, s, p, l)", ["p", "l"], digits).value(p, lam)


def assert_agrees(h, p, lam):
    (share, kinks), found = RULES[h], value(h, p, lam)
    assert found.certified
    assert mp.almosteq(found.mpf, risk(lambda s: share(s, p), p, lam, kinks(p)), 1e-16, 1e-18)


@pytest.mark.parametrize(
    ("h", "p", "lam", "digits"),
    [
        ("1-3/(1+s)", 5, 10, "4.12138878363580768864044040392"),
        (HARMONIC, 5, 0, "2.00000000000000000000000000000"),
        (HARMONIC, 8, "1/2", "2.24978565454992725351106796314"),
        (HORSESHOE, 1, 9, "1.78614020885443836744434613654"),
        ("1-2*lowergamma(4, s/2)/(s*lowergamma(3, s/2))", 5, 100, "4.99999998596297947082459510665"),
    ],
)
def test_known_risks_to_30_digits(h, p, lam, digits):
    found = value(h, p, lam, 30)
    assert (found.text, found.certified) == (digits, True)


@pytest.mark.parametrize(
    ("h", "p", "lam"), list(zip(RULES, (400, 1, 3, 2, 60, 4), (0, 3, 7, 0, 10_000, 50), strict=True))
)
def test_each_kind_of_rule(h, p, lam):
    assert_agrees(h, p, lam)


@settings(max_examples=3)
@given(st.sampled_from(list(RULES)), st.integers(1, 40), st.integers(0, 3000))
def test_random_points(h, p, lam):
    assert_agrees(h, p, lam)


@pytest.mark.parametrize(
    ("h", "p", "lam"),
    [
        ("1-1/s", 2, 10_000),
        ("1-1/(s*log(1+s))", 6, 1),
        ("1-1/(s-1000)", 3, 1),
        ("exp(s^2/10^6)", 3, 1),
        ("1-Integral(t^t*exp(-t*s), (t, 0, 1))/s", 2, 10_000),
    ],
)
def test_an_infinite_risk_is_no_number(h, p, lam):
    with pytest.raises(Unreachable, match=r"diverges|converge"):
        value(h, p, lam, 8)


@pytest.mark.parametrize("h", ["1/2", "1/(1+s)"])
@pytest.mark.parametrize(("p", "lam"), [(0, 1), (-2, 1), (3, -1)])
def test_there_is_no_risk_outside_the_model(h, p, lam):
    with pytest.raises(Undefined):
        value(h, p, lam)


def test_a_closed_form_gives_way_where_it_fails():
    assert value("1-(p-2)/s", 2, 1, 3).text == "2.00"


def test_an_integral_with_a_closed_form_is_certified():
    h = "1-Integral(t^(p/2-1)*exp(-t*s/2), (t, 0, 1))/Integral(t^(p/2-2)*exp(-t*s/2), (t, 0, 1))"
    found = value(h, 5, 10)
    assert (found.text, found.certified) == (value(HARMONIC, 5, 10).text, True)


@pytest.mark.parametrize("p", [1, 200])
def test_a_ratio_of_bessel_functions(p):
    found = value("besseli(p/2, 2*sqrt(s))/besseli(p/2-1, 2*sqrt(s))/sqrt(s)", p, 3, 10)
    assert found.text == value("2/p*hyper([], [p/2+1], s)/hyper([], [p/2], s)", p, 3, 10).text


def test_claims_about_risks():
    claim = "shrinkage_risk(1-(p-2)/s, s, p, l) = james_stein_risk(p, p-2, l)"
    assert (check(claim).verdict, check(claim, "p>2").verdict) == ("confirmed", "proved")
    assert check("shrinkage_risk(1-7/s, s, 5, l) <= 5").verdict == "refuted"


def test_the_worst_risk_of_hard_thresholding():
    curve = "shrinkage_risk(Piecewise((0, s<4), (1, True)), s, 1, l)"
    [[place, height]] = table([f"{f}({curve}, (l, 0, 50))" for f in ("argmax", "sup")], digits=8).rows
    values = [risk(lambda s: int(s >= 4), 1, float(place) + step, [4]) for step in (-0.001, 0, 0.001)]
    assert values[1] == max(values) and mp.almosteq(values[1], float(height), 1e-7)


def test_curves_carry_their_names(tmp_path):
    curves = {
        "James_Stein": "shrinkage_risk(1-3/s, s, 5, l)",
        "Baranchik": "shrinkage_risk(1-3/(1+s), s, 5, l)",
    }
    assert plot(tmp_path / "risks.svg", curves, {"l": "0:4:2"}, y_label="risk").missing == 0
    picture = (tmp_path / "risks.svg").read_text(encoding="utf-8")
    assert all(
        label in picture for label in (r"\mathrm{James\ Stein}", r"\mathrm{Baranchik}", "<!-- risk -->")
    )


def test_a_posterior_mean_has_a_risk():
    stein = posterior(marginal="(x1^2 + x2^2 + x3^2)^(-1/2)", sigma="diag(2,2,2)")
    assert lambdify(stein.risk)(6) == lambdify("2*james_stein_risk(3, 1, 3)")()
    assert lambdify(posterior("exp(3*theta)").risk, ["theta"])(-1) == 10  # the rule is x + 3


def holds(box, number):
    return box.overlaps(acb(str(number.real), str(number.imag)) * acb(arb(1, 1e-20), arb(0, 1e-20)))


corners = st.sampled_from([1 + 1j, -1 + 1j, 1, -1, 0.5j, 0])


@given(st.integers(1, 300), st.integers(-3, 2000), st.integers(1, 3000), st.integers(1, 60), corners)
def test_the_density_lies_in_its_box(p, lam, centre, percent, corner):
    s, a = centre * (1 + mp.mpc(corner) * percent / 101), mp.mpf(p) / 2
    true = (s / 2) ** (a - 1) * mp.exp(-(s + lam) / 2) * mp.hyp0f1(a, lam * s / 4) / mp.gamma(a) / 2
    with working_precision(80):
        spread = arb(0, centre * percent / 100)
        box = chi2_density_on_box(arb(p), arb(lam), acb(centre + spread, spread))
        assert box.is_finite() and holds(box, true)


@given(st.booleans(), st.integers(2, 200), st.integers(-500, 500), st.integers(1, 30), corners, st.booleans())
def test_hypergeometric_functions_lie_in_their_detrended_boxes(kummer, b, centre, width, corner, is_real):
    upper, centre = ([b / 4], centre) if kummer else ([], abs(centre) + 2 * width)
    z = centre + mp.mpc(corner.real if is_real else corner) * width
    with working_precision(80):
        spread = arb(0, width)
        rate, box = detrended(
            [*map(arb, upper)], [arb(b / 2)], acb(centre + spread, 0 if is_real else spread)
        )
        assert holds(box * (rate * acb(complex(z))).exp(), mp.hyper(upper, [b / 2], z))


@pytest.mark.parametrize(("a", "b"), [(1, 2), (1, 9), (9, 10), (40, 47), (7, 4), (-3, 2), (4, 4)])
@pytest.mark.parametrize("sign", [1, -1])
def test_kummers_function_lies_in_its_germs(a, b, sign):
    with working_precision(80):
        x, parameters = Germ.variable(True, arb(7), 3), ([fmpq(a, 4)], [fmpq(b, 4)])
        germ = (x * sign).apply(HYPER.node, *parameters)
        scale, weight, _ = germ.leading()
        for log_x in map(arb, (7, 9)):
            size = (scale.power * log_x + sum(rate * log_x.exp() for _, rate in scale.exponent)).exp()
            true = hyper(*([arb(n)] for [n] in parameters), sign * log_x.exp())
            assert (weight * size).overlaps(true)
        assert weight > 0 or not 0 < a <= b
