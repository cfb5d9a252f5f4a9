"""Densities, distribution functions and quantiles, against mpmath and against exact arithmetic."""

import pickle
from fractions import Fraction
from math import comb

import mpmath
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import symgm
from symgm import InputError, Undefined, Unreachable, lambdify, parse, to_latex, to_text
from symgm.laws.catalogue import LAWS
from symgm.laws.resolve import resolve
from symgm.numeric.evaluate import evaluate

mp = mpmath.MPContext()
mp.dps = 40


def value(formula, where="", digits=25):
    found = evaluate(resolve(parse(formula, where)).written, {}, digits)
    assert found.certified
    return mp.mpf(found.text)


def is_close(a, b, digits=20):
    return abs(a - b) <= abs(b) * mp.mpf(10) ** -digits


CONTINUOUS = """
    Arcsine(1,4) Beta(5/2,3) BetaPrime(2,7/2) Cauchy(1,2) CauchyMixing(2) Chi(3) ChiSquared(5) Exponential(3)
    FisherF(3,8) Frechet(3,2) Gamma(5/2,2) Gumbel(-1,2) HalfCauchy(2) HalfNormal(3) HorseshoeMixing(2)
    InverseChiSquared(5) InverseGamma(3,5) InverseGaussian(2,3) Kumaraswamy(2,3) Laplace(-1,2)
    LaplaceMixing(3) Levy(2) LogLogistic(3,2) LogNormal(1,1/2) LogUniform(1,3) Logistic(1,2) LogisticMixing(2)
    Lomax(3,5) MarchenkoPastur(1/4,3) Maxwell(3) Nakagami(3/2,4) NoncentralBeta(2,3,5)
    NoncentralChiSquared(3,4) NoncentralF(3,8,6) NoncentralT(5,-3/2) Normal(-1,2) Pareto(3,2) Power(3,2)
    Rayleigh(3) SechMixing(3) Semicircle(-1,4) Stable(2/3,2) StudentMixing(5,2) StudentT(7/2)
    Triangular(-1,6,5) Uniform(-1,4) Weibull(3,2) Truncated(StudentT(3),-1,5) Truncated(Gamma(3,1),20,oo)
    Shifted(Scaled(Beta(2,3),5),-1) 0.9*Normal(0,1)+0.1*Cauchy(1,3) Density(3*t^2/2,(t,-1,1))
    Truncated(Density(t*exp(-t),(t,0,oo)),1,3)
""".split()  # noqa: SIM905
DISCRETE = """
    Bernoulli(1/3) BetaBinomial(6,2,3) Binomial(7,1/3) DiscreteUniform(-2,7) Geometric(1/3)
    Hypergeometric(10,3,8) Logarithmic(1/2) NegativeBinomial(5/2,1/4) Poisson(3) YuleSimon(3) Zeta(5/2)
    Truncated(Poisson(3),1,5) 0.3*Point(0)+0.7*Poisson(4) Mass(t/6,(t,1,3)) Shifted(Binomial(5,1/2),-2)
""".split()  # noqa: SIM905


def test_every_named_law_is_tried():
    assert all(any(text.startswith(f"{name}(") for text in CONTINUOUS + DISCRETE) for name in LAWS)


@pytest.mark.parametrize("law", CONTINUOUS)
def test_the_density_between_two_quantiles_adds_up(law):
    low, high = (value(f"quantile({law}, {q})", digits=15) for q in ("0.51", "0.55"))
    density = lambdify(f"pdf({law}, x)", digits=15)
    with mp.workdps(12):
        assert is_close(mp.quad(lambda x: density(str(x)), [low, high], method="gauss-legendre"), 0.04, 10)
    assert is_close(value(f"cdf({law}, {low})", digits=15), mp.mpf("0.51"), 11)
    assert is_close(value(f"1 - cdf({law}, {high})", digits=15), mp.mpf("0.45"), 11)


@pytest.mark.parametrize("law", DISCRETE)
def test_masses_add_up_and_the_quantile_turns_at_each_jump(law):
    mass, total = lambdify(f"pdf({law}, k)", digits=30), 0
    for k in range(-3, 4):
        total += (own := mp.mpf(mass(k)))
        assert is_close(value(f"cdf({law}, {k})"), total) and is_close(
            value(f"cdf({law}, {k}.5)" if k >= 0 else f"cdf({law}, {k})"), total
        )
        assert mass(f"{k} + 1/3") == 0
        if own and total < 0.9999:
            assert value(f"quantile({law}, cdf({law}, {k}))") == k
            assert value(f"quantile({law}, cdf({law}, {k}) + 1e-60)") == k + 1


def test_the_transforms_of_the_series_are_those_of_the_laws():
    for law, transform in (
        ("LogisticMixing(1)", "pi*sqrt(2)/sinh(pi*sqrt(2))"),
        ("SechMixing(1)", "1/cosh(sqrt(2))"),
    ):
        cdf = lambdify(f"cdf({law}, x)", digits=15)
        with mp.workdps(12):
            found = mp.quad(
                lambda x, cdf=cdf: cdf(str(x)) * mp.exp(-x), [0.01, 1, 4, 35], method="gauss-legendre"
            )
        assert is_close(found, value(transform), 9)
    assert is_close(value("cdf(Stable(1/2, 2), 3)"), value("cdf(Levy(1), 3)"))


def powers(low, high):
    """Decimals of three digits, spread evenly over orders of magnitude."""
    return st.builds(lambda m, e: f"{m}e{e - 2}", st.integers(100, 999), st.integers(low, high))


def log_tail(log_density, y, side, scale):
    """A tail by mpmath's quadrature in y = log x, in units of the density at its start."""
    cuts = [y + side * scale * (2**k - 1) for k in range(12)]
    first = log_density(y)
    return abs(mp.quad(lambda u: mp.exp(log_density(u) - first), cuts)) * mp.exp(first)


def assert_tail(x, q, side, log_density):
    y = mp.log(x)
    slope, bend = (abs(mp.diff(log_density, y, n)) for n in (1, 2))
    assert is_close(log_tail(log_density, y, side, 1 / (slope + mp.sqrt(bend))), mp.mpf(q), 12)


TAILS = {"q": powers(-300, -2), "side": st.sampled_from([-1, 1])}


@settings(max_examples=15)
@given(a=powers(-1, 9), **TAILS)
def test_gamma_quantiles_over_wide_ranges(a, q, side):
    x, a = value(f"quantile(Gamma({a}, 1), {q if side < 0 else f'1 - {q}'})", digits=30), mp.mpf(a)
    assert_tail(x, q, side, lambda y: a * y - mp.exp(y) - mp.loggamma(a))


@settings(max_examples=15)
@given(a=powers(-1, 8), b=powers(-1, 8), **TAILS)
def test_beta_prime_quantiles_over_wide_ranges(a, b, q, side):
    x = value(f"quantile(BetaPrime({a}, {b}), {q if side < 0 else f'1 - {q}'})", digits=30)
    a, b = mp.mpf(a), mp.mpf(b)
    constant = mp.loggamma(a + b) - mp.loggamma(a) - mp.loggamma(b)
    assert_tail(x, q, side, lambda y: a * y - (a + b) * mp.log1p(mp.exp(y)) + constant)


@settings(max_examples=5)
@given(df=powers(0, 2), ncp=powers(-2, 2), **TAILS)
def test_noncentral_chi_squared_by_bessels_function(df, ncp, q, side):
    x = value(f"quantile(NoncentralChiSquared({df}, {ncp}), {q if side < 0 else f'1 - {q}'})", digits=30)
    n, ncp = mp.mpf(df) / 2 - 1, mp.mpf(ncp)

    def log_density(y):
        bessel = mp.log(mp.besseli(n, mp.sqrt(ncp * mp.exp(y)))) if y < mp.log(x) + 8 else 0
        return y - (mp.exp(y) + ncp) / 2 + n * (y - mp.log(ncp)) / 2 + bessel - mp.log(2)

    assert_tail(x, q, side, log_density)


@settings(max_examples=5)
@given(df=st.integers(2, 200), shift=st.integers(-60, 60), x=st.integers(-100, 100))
def test_noncentral_t_as_a_mixture_of_normals(df, shift, x):
    def log_term(y):
        normal = mp.log(mp.ncdf(mp.mpf(x) / 10 * mp.sqrt(2 * mp.exp(y) / df) - mp.mpf(shift) / 10))
        return normal + y * df / 2 - mp.exp(y) - mp.loggamma(mp.mpf(df) / 2)

    mode = max((mp.mpf(k) / 8 for k in range(-60, 60)), key=log_term)
    found = sum(log_tail(lambda y: log_term(min(y, 9)), mode, side, 1 / mp.sqrt(df)) for side in (-1, 1))
    assert is_close(value(f"cdf(NoncentralT({df}, {shift}/10), {x}/10)"), found, 12)


@settings(max_examples=20)
@given(
    n=st.integers(1, 60),
    p=st.fractions(Fraction(1, 50), Fraction(49, 50), max_denominator=50),
    k=st.integers(0, 59),
)
def test_binomial_quantiles_at_exact_jumps(n, p, k):
    k %= n
    q = sum(comb(n, j) * p**j * (1 - p) ** (n - j) for j in range(k + 1))
    found = [value(f"quantile(Binomial({n}, {p}), {q} + {step}*1e-400)") for step in (-1, 0, 1)]
    assert found == [k, k, k + 1]


@pytest.mark.parametrize(
    ("formula", "true"),
    [
        ("quantile(StudentT(3), 1e-300)", "-1.03311083604465290955609326157e+100"),
        ("quantile(StudentT(0.01), 0.9)", "3.96044013715248181150782595810e+68"),
        ("quantile(ChiSquared(1e8), 0.05)", "99976739.3940109327660158783306"),
        ("quantile(FisherF(5, 1e6), 1-1e-20)", "20.6868342081965356406214679481"),
        ("1-cdf(NoncentralChiSquared(3, 10), 1600)", "2.91060741309841668175509055428e-296"),
        ("1-cdf(NoncentralF(3, 20, 12), quantile(FisherF(3, 20), 0.95))", "0.754586107587340761347752999680"),
        ("quantile(Geometric(0.1), 0.271)", "3"),
        ("quantile(Scaled(Poisson(3), 0.1), 13*exp(-3))", "0.3"),
        ("quantile(Binomial(2001, 1/2), 1/2)", "1000"),
        ("quantile(Hypergeometric(20, 5, 10), 1)", "5"),
        ("quantile(Mass(t*(3-t)/4, (t, 0, 3)), 1)", "2"),
        ("quantile(Uniform(-1, 0)/2 + Uniform(2, 3)/2, 1/2)", "0"),
        ("quantile(Uniform(-1, 0)/2 + Uniform(2, 3)/2, 1/2 + 1e-200)", "2"),
        ("quantile(0.3*Point(0) + 0.7*Gamma(2, 1), 0.3)", "0"),
        ("quantile(Normal(-1, 1)/2 + Normal(1, 1)/2, 1/2)", "0"),
        (
            "cdf(Binomial(3, 0), 0) + pdf(Binomial(3, 1), 3) + cdf(Poisson(0), 0.5)",
            "3",
        ),
        ("quantile(Geometric(1e-30), 1/2)", "693147180559945309417232121458"),
        ("pdf(Triangular(0, 4, 1), 1)", "0.5"),
        ("pdf(LogNormal(0, 1), 0) + pdf(Exponential(2), 0)", "0.5"),
        ("betainc_regularized(2, 3, 0.2, 1) + betainc(2, 3, 0, 1/2)*192", "11.8192"),
        ("erfinv(erf(0.3)) + erfcinv(erfc(30))", "30.3"),
    ],
)
def test_known_values(formula, true):
    assert is_close(value(formula, digits=30), mp.mpf(true), 28)


def skellam(a, b, differences):
    terms = ((mp.mpf(a) / b) ** (mp.mpf(k) / 2) * mp.besseli(abs(k), 2 * mp.sqrt(a * b)) for k in differences)
    return mp.exp(-a - b) * mp.fsum(terms)


@pytest.mark.parametrize(
    ("event", "where", "true"),
    [
        (
            "X + Y > Z",
            "X ~ Poisson(200), Y ~ Poisson(300), Z ~ Poisson(550)",
            lambda: skellam(500, 550, range(1, 300)),
        ),
        ("Abs(X - Y) <= 3", "X ~ Poisson(30), Y ~ Poisson(40)", lambda: skellam(30, 40, range(-3, 4))),
        ("X != Y", "X ~ Poisson(30), Y ~ Poisson(40)", lambda: 1 - skellam(30, 40, [0])),
        ("Max(X, Y) < 3", "X ~ Poisson(2), Y ~ Geometric(1/2)", lambda: 5 * mp.exp(-2) * 3 / 4),
        (
            "X <= 300",
            "X ~ Binomial(N, 0.3), N ~ Poisson(1000)",
            lambda: mp.gammainc(301, 300, regularized=True),
        ),
        ("X >= 10000", "X ~ Poisson(L), L ~ Gamma(10000, 1)", lambda: 0.5),
        ("X = 2 | X + Y = 5", "X ~ Poisson(1), Y ~ Poisson(2)", lambda: mp.mpf(80) / 243),
        ("X > Y, X > Z", "X ~ Normal(0, 1), Y ~ Normal(0, 1), Z ~ Normal(0, 1)", lambda: mp.mpf(1) / 3),
        ("1 < X, X <= 3, X >= 1", "X ~ Binomial(4, 1/2)", lambda: mp.mpf(10) / 16),
    ],
)
def test_probabilities_of_several_variables(event, where, true):
    assert is_close(value(f"P[{event}]", where), true())


@pytest.mark.parametrize(
    ("formula", "error", "message"),
    [
        ("quantile(StudentT(5), 1.5)", Undefined, "no least x"),
        ("quantile(Exponential(1), 0)", Undefined, "no least x"),
        ("quantile(Poisson(1), 1)", Undefined, "no least x"),
        ("cdf(Poisson(2), -1/0)", Undefined, "undefined"),
        ("pdf(Normal(0, -1), 0)", InputError, "needs sigma > 0"),
        ("pdf(Point(0)/2 + Normal(0, 1)/2, 0)", InputError, "no pdf"),
        ("cdf(x, Normal(0, 1))", InputError, "the law first"),
        ("cdf(Between(0, 1), 1)", InputError, "a class of laws"),
        ("cdf(Transform(1/(1+s), s), 1)", Unreachable, "given by its Transform"),
        ("cdf(Gaussian(0, 1), 1)", InputError, r"did you mean Normal\(mu, sigma\)"),
        ("StudentT(3)", InputError, r"if it is a law, write cdf\(StudentT"),
        ("Var[X]", InputError, "needs a law"),
        ("Integral(quantile(Binomial(2, 1/3), q), (q, 0, 1))", Unreachable, "may jump"),
        ("findroot(quantile(Binomial(100, p), 0.95) - 200*p, (p, 0.01, 0.5))", Unreachable, "may jump"),
        (
            "findroot(Integral(exp(-t^3-t*x), (t, 0, 1)) - 1/2 + exp(-1e6*(x-7.3)^2), (x, 0, oo))",
            Unreachable,
            "more than one",
        ),
        ("qt(0.9, 3)", InputError, r"quantile\(StudentT"),
        ("normcdf(1)", InputError, r"cdf\(Normal"),
    ],
)
def test_refusals_say_why(formula, error, message):
    with pytest.raises(error, match=message):
        value(formula)


@pytest.mark.parametrize(
    "formula",
    [
        "1 - cdf(NoncentralF(a, 3, 2), x)",
        "quantile(Beta(a, 2), x/9)",
        "quantile(Poisson(a), x/9)",
        "pdf(ChiSquared(1e7), 1e7 + x)",
    ],
)
def test_what_is_written_reads_back(formula):
    resolved = resolve(parse(formula)).written
    point = dict(zip(symgm.symbols("a x"), sp.S([3, 2]), strict=True))
    for text in (to_text(resolved), f"${to_latex(resolved)}$") if "pdf" not in formula else ():
        assert evaluate(resolve(parse(text)).written, point, 15).text == evaluate(resolved, point, 15).text
    assert evaluate(pickle.loads(symgm.parallel.pickling.dumps(resolved)), point, 15).certified


@pytest.mark.parametrize(
    ("claim", "where", "verdict"),
    [
        ("cdf(ChiSquared(2), x) = 1 - exp(-x/2)", "x > 0", "proved"),
        ("cdf(StudentT(1), x) = cdf(Cauchy(0, 1), x)", "", "proved"),
        ("cdf(Exponential(s), x) = 1 - exp(-x/s)", "", "refuted"),
        ("quantile(StudentT(n), (1+q)/2)^2 = quantile(FisherF(1, n), q)", "", "confirmed"),
        ("quantile(StudentT(n), q) > quantile(Normal(0, 1), q)", "", "refuted"),
        (r"\Phi^{-1}(0.975) = 1.959964", "", "confirmed"),
        ("quantile(NoncentralT(9, 1), 0.95) = 3.09", "", "confirmed"),
        ("quantile(ChiSquared(10), 0.95) = 18.317", "", "refuted"),
        ("P[X > c] = 0.05", "X ~ ChiSquared(3), c = quantile(ChiSquared(3), 0.95)", "confirmed"),
        ("E[X | X + Y = 5] = 5/2", "X ~ N(0, 1), Y ~ N(0, 1)", "confirmed"),
        ("P[X = 0] < 1", "X ~ Binomial(3, p), 0 <= p <= 1", "refuted"),
        ("pdf(Poisson(m), 0) < 1", "m >= 0", "refuted"),
        ("pdf(Uniform(0, 1)/2 + Uniform(a, a+1)/2, 1) = 1/2", "a = 1", "proved"),
        ("E[tau] >= 0", "tau ~ Uniform(a, b)", "refuted"),
        ("E[tau^2] = 1", "tau ~ Normal(0, 1)", "proved"),
    ],
)
def test_claims(claim, where, verdict):
    assert symgm.check(claim, where).verdict == verdict


@pytest.mark.parametrize(
    ("formula", "where", "at"),
    [
        ("E[X - Y]", "X ~ Pareto(1, 1), Y ~ Pareto(1, 1)", {}),
        ("E[X + Y]", "X ~ Pareto(1, 1), Y ~ Cauchy(0, 1)", {}),
        ("P[X/Y = 7]", "X ~ Binomial(2, 1/2), Y ~ Binomial(2, 1/2)", {}),
        ("P[X/Y > 1]", "X ~ Poisson(1), Y ~ Poisson(1)", {}),
        ("P[X/a > 1]", "X ~ Normal(1, 1)", {"a": 0}),
        ("P[X/a > 1, X > 0]", "X ~ Normal(1, 1)", {"a": 0}),
        ("series(exp(a*x) - 1 - x, x, 0, 1)", "", {"a": 1, "x": 1}),
        ("E[Y | X = 1]", "X ~ Normal(Y, 1), Y ~ Normal(0, 1)", {}),
    ],
)
def test_no_value_is_given(formula, where, at):
    with pytest.raises(Unreachable):
        lambdify(formula, list(at), where=where).value(*at.values())


@pytest.mark.parametrize(
    "law",
    [
        "Mass(binomial(3, t)/8, (t, 0, 10))",
        "Density(Max(0, 1-Abs(t)), (t, -oo, oo))",
        "Transform(exp(-s), s)",
    ],
)
def test_a_declared_range_is_not_taken_for_the_support(law):
    with pytest.raises(Unreachable):
        _ = symgm.distribution(law).support


def test_a_law_is_an_object():
    m, eps = sp.symbols("m eps", positive=True)
    law = (1 - eps) * symgm.Point(0) + eps * symgm.Gamma(2, m)
    assert (law.mean, sp.expand(law.variance), law.support) == (
        2 * eps * m,
        6 * eps * m**2 - 4 * eps**2 * m**2,
        (0, sp.oo),
    )
    assert law.subs({eps: sp.Rational(1, 4), m: 1}).quantile("3/4") == 0
    assert symgm.derive(law).mean == 2 * eps * m
    assert symgm.Exponential(m).quantile(sp.Rational(1, 2)) == m * sp.log(2)
    assert symgm.Hypergeometric(20, 15, 10).support == (5, 10)
    assert symgm.Truncated(symgm.Poisson(2), 0.5, 3.5).support == (1, 3)
    assert is_close(mp.mpf(symgm.distribution("Normal(0, 1)").cdf(-40, digits=30)), mp.ncdf(-40), 29)
    assert symgm.Pareto(1, 1).mean == sp.oo
    with pytest.raises(Undefined):
        _ = symgm.Cauchy(0, 1).mean


@pytest.mark.parametrize(("m", "s"), [(0, 1), (0, 3), (2, 1)])
def test_a_sum_of_normal_squares_agrees_with_the_integral_over_the_disc(m, s):
    def chord(x):
        return mp.npdf(x, m, s) * (2 * mp.ncdf(mp.sqrt(4 - x**2), 0, s) - 1)

    found = value("P[X^2 + Y^2 < 4]", f"X ~ Normal({m}, {s}), Y ~ Normal(0, {s})")
    assert is_close(found, mp.quad(chord, [-2, 0, 2]))
