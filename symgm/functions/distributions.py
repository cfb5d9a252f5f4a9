"""The tails of the standard laws of statistics, and their quantiles.

Users write these as cdf(LAW, x) and quantile(LAW, q), which `laws/distribution.py` reduces to the nodes here.
A node's first argument is its side: −1 for the lower tail P[X ≤ x], and 1 for the upper one. Six families
serve all the others by a change of variable: χ² and Poisson by the gamma law, and beta, F and binomial by
beta prime.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import sympy as sp
from flint import acb, arb, arb_series, fmpq

from symgm.functions import engines
from symgm.functions.balls import inverses, tails
from symgm.functions.balls import mpmath_tails as in_mpmath
from symgm.functions.balls.tails import LOWER, UPPER
from symgm.functions.balls.taylor import by_mean_value, from_ends, listed, series_length
from symgm.functions.engines import AsymptoticForm, Enclosing, Expansion, Inconclusive, Number
from symgm.functions.exclusions import Exclusion, between, cut, pole, unknown
from symgm.functions.hypergeometric import HYPER, hyperu
from symgm.functions.record import FUNCTIONS, OwnNode, define
from symgm.precision import working_precision

FEW_TERMS, MOST_EXACT_BITS = 12, 2_000_000  # of a tail that is written out as a sum; and of an exact value


class StandardLaw(OwnNode):
    """A function of a standard law. The arguments are the side, the law's parameters and the variable."""

    family: "Family"


class TailProbability(StandardLaw):
    """The probability of the tail on that side of x."""

    inverse: type["TailQuantile"]

    def as_written(self) -> sp.Expr:
        side, *args = self.args
        *parameters, x = self.family.written(*args)
        lower = sp.Function("cdf")(sp.Function(self.family.law)(*parameters), x)
        return lower if side == LOWER else 1 - lower


class TailQuantile(StandardLaw):
    """The x at which the tail on that side has the probability q."""

    def as_written(self) -> sp.Expr:
        side, *args, q = self.args
        *parameters, unit = self.family.written(*args, sp.S.One)
        law = sp.Function(self.family.law)(*parameters)
        return sp.Function("quantile")(law, q if side == LOWER else 1 - q) / unit


# The formulas below are written once, for SymPy, real and complex balls, power series and germs.


def _exp(z: Any) -> Any:
    return sp.exp(z) if isinstance(z, sp.Basic) else arb(z).exp() if isinstance(z, fmpq) else z.exp()


def _gamma(a: Any) -> Any:
    return sp.gamma(a, evaluate=False) if isinstance(a, sp.Basic) else arb(a).gamma()


def _beta(a: Any, b: Any) -> Any:
    return _gamma(a) * _gamma(b) / _gamma(a + b)


def _power(z: Any, exponent: Any) -> Any:
    if isinstance(z, sp.Basic | Enclosing):
        return z**exponent if isinstance(z, sp.Basic) else z.power(exponent)
    return _exp((arb(z) if isinstance(z, fmpq) else z).log() * arb(exponent))


def _hyper(upper: list[Any], lower: list[Any], z: Any) -> Any:
    if isinstance(z, sp.Basic | Enclosing):
        return HYPER(upper, lower, z) if isinstance(z, sp.Basic) else z.apply(sp.hyper, upper, lower)
    if isinstance(z, arb_series):
        outer = HYPER.coefficients([upper, lower], z[0], z.prec)
        return arb_series(outer)(arb_series([0, *listed(z, z.prec)[1:]])) if z.length() > 1 else outer[0]
    if isinstance(z, acb):
        return HYPER.on_box(upper, lower, z)  # type: ignore[misc]
    return HYPER.ball(list(map(arb, upper)), list(map(arb, lower)), z)


def _half(like: Any) -> Any:
    return sp.S.Half if isinstance(like, sp.Basic) else engines.HALF


def _gamma_density(a: Any, x: Any) -> Any:
    return _power(x, a - 1) * _exp(-x) / _gamma(a)


def _beta_prime_density(a: Any, b: Any, x: Any) -> Any:
    return _power(x, a - 1) * _power(1 + x, -a - b) / _beta(a, b)


def _student_density(df: Any, x: Any) -> Any:
    return _power(1 + x * x / df, -(df + 1) / 2) / (_power(df, _half(df)) * _beta(_half(df), df / 2))


def _noncentral_student_density(df: Any, shift: Any, x: Any) -> Any:
    half = _half(df)
    root = x * shift * _power(2 * (df + x * x), -half)
    even = _hyper([(df + 1) / 2], [half], root * root)
    odd = (
        root * _hyper([df / 2 + 1], [1 + half], root * root) * (2 * _gamma(df / 2 + 1) / _gamma((df + 1) / 2))
    )
    return _student_density(df, x) * (even + odd) * _exp(-shift * shift / 2)


def _gamma_near_zero(a: Any, x: Any) -> Any:
    return _power(x, a) * _hyper([a], [a + 1], -x) / _gamma(a + 1)


def _gamma_far_out(a: Any, x: Any) -> Any:
    tricomi = hyperu(1, 1 + a, x) if isinstance(x, sp.Basic) else x.apply(hyperu, fmpq(1), 1 + a)
    return _power(x, a) * _exp(-x) * tricomi / _gamma(a)


def _beta_prime_near_zero(a: Any, b: Any, x: Any) -> Any:
    return _power(x, a) * _hyper([a, a + b], [a + 1], -x) / (a * _beta(a, b))


def _is_whole(a: sp.Expr, most: float) -> bool:
    return bool(a.is_Integer and 0 < a <= most)


def _gamma_terms(most: float, a: sp.Expr, x: sp.Expr) -> tuple[int, sp.Expr] | None:
    if x == 0:
        return LOWER, sp.S.Zero
    return (UPPER, sp.exp(-x) * _terms(a, lambda k: x / k)) if _is_whole(a, most) else None


def _beta_prime_terms(most: float, a: sp.Expr, b: sp.Expr, x: sp.Expr) -> tuple[int, sp.Expr] | None:
    if x == 0 or (a == b and x == 1):
        return LOWER, x / 2
    sides = (UPPER, a, b, 1 / (1 + x)), (LOWER, b, a, x / (1 + x))
    is_short = not (x.is_Rational and (a + b).is_Rational) or a + b <= max(most, 1000)
    if not (is_short and (whole := [side for side in sides if _is_whole(side[1], most)])):
        return None
    side, count, other, share = min(whole, key=lambda side: side[1])
    return side, share**other * _terms(count, lambda k: (other + k - 1) * (1 - share) / k)


def _student_terms(most: float, df: sp.Expr, x: sp.Expr) -> tuple[int, sp.Expr] | None:
    """Abramowitz and Stegun, 26.7.3 and 26.7.4."""
    if x == 0 or not _is_whole(df, min(most + 1, FEW_TERMS)):
        return (LOWER, sp.S.Half) if x == 0 else None
    odd, share = df % 2, df / (df + x * x)
    total = _terms(df // 2, lambda k: share * (2 * k - 1 + odd) / (2 * k + odd)) if df > 1 else 0
    if odd:
        return LOWER, sp.S.Half + (sp.atan(x / sp.sqrt(df)) + x * share * total / sp.sqrt(df)) / sp.pi
    return LOWER, (1 + x * total / sp.sqrt(df + x * x)) / 2


def _terms(count: sp.Expr, ratio: Callable[[int], sp.Expr]) -> sp.Expr:
    """Return the sum of `count` terms. The first is 1, and the kth is ratio(k) times the one before."""
    terms = [sp.S.One]
    for k in range(1, count):
        terms.append(terms[-1] * ratio(k))
    return sp.Add(*terms)


def _gamma_guess(z: arb, a: arb) -> arb:
    """Wilson and Hilferty's cube, where that is positive."""
    cube = 1 - 1 / (9 * a) + z / (3 * a.sqrt())
    return a.log() + 3 * cube.log() if cube > 0.2 else a.log() - 5


def _beta_prime_guess(z: arb, a: arb, b: arb) -> arb:
    """Cornish and Fisher's expansion (Abramowitz and Stegun, 26.5.22), where it applies."""
    if not (a > 0.75 < b and abs(z) < 5):
        return (a / b).log() + z * (1 / a + 1 / b).sqrt()
    first, second, bend = 1 / (2 * a - 1), 1 / (2 * b - 1), (z * z - 3) / 6
    mean = 2 / (first + second)
    return (
        (a / b).log()
        + 2 * z * (mean + bend).sqrt() / mean
        + 2 * (second - first) * (bend + 5 / 6 - 2 / (3 * mean))
    )


def _student_guess(z: arb, df: arb, shift: arb) -> arb:
    """The first terms of the expansion in 1/df (Abramowitz and Stegun, 26.7.5, for the central law)."""
    if not (df > 1 and abs(z) < 5):
        return (shift + z).asinh()
    first = (z**3 + z + (2 * z * z + 1) * shift + z * shift * shift) / (4 * df)
    return (shift + z + first + z * (3 + z * z * (16 + 5 * z * z)) / (96 * df * df)).asinh()


@dataclass(frozen=True)
class Family:
    """A standard law, on x ≥ 0 if it has no `mirror`. Each rule takes the parameters, and then x."""

    law: str  # its name in the formula language
    written: Callable[..., Sequence[sp.Expr]]  # the arguments of that law, and the variable on its scale
    shapes: int  # how many of the parameters are shapes, which are positive; any other is a noncentrality
    count: int  # of the parameters
    tail: tails.Tail
    density: Callable[..., Any]
    guess: Callable[..., arb]  # of the quantile's coordinate, from the normal law's quantile
    in_mpmath: Callable[..., Any]
    mirror: Callable[..., Sequence[Any]] | None = None  # the parameters of −X
    near_zero: Callable[..., Any] | None = None  # the lower tail, in a form that can be expanded there
    far_out: Callable[..., Any] | None = None  # the upper tail, likewise
    as_sum: Callable[..., tuple[int, sp.Expr] | None] | None = None  # (most terms, …) one side, and its tail
    score: Callable[..., acb] | None = None  # the density's logarithmic derivative
    usual: Callable[..., sp.Expr] | None = None  # (side, …) the tail in the usual special functions

    def exclusions(self, side: sp.Expr, *parameters: sp.Expr) -> list[Exclusion]:
        found = [unknown((side**2, "!=", 1)), *(pole((a, "<=", 0)) for a in parameters[: self.shapes])]
        return found + [pole((mean, "<", 0)) for mean in parameters[self.shapes :] if not self.mirror]

    def sign(self, signs: engines.SignsOf, side: sp.Expr, *args: sp.Expr) -> engines.Signs:
        """Return the signs of a tail, which is positive within the support if the parameters are allowed."""
        means, needed = args[self.shapes : self.count], [*args[: self.shapes], *args[self.count :]]
        is_allowed = side in (LOWER, UPPER) and (self.mirror or all(-1 not in signs(x) for x in means))
        return (
            engines.positive_if(signs, *needed[: 1 if self.mirror else None]) if is_allowed else engines.ANY
        )

    def slope(self, side: Any, *args: Any) -> Any:
        """Return the derivative of a tail. Student's densities have their cuts on the imaginary axis."""
        *parameters, x = args
        if isinstance(x, acb) and not (arb(parameters[0]) + x * x if self.mirror else x).real > 0:
            return acb(tails.NAN)
        if not isinstance(x, sp.Basic):
            side, *parameters = map(arb, (side, *parameters))
        if isinstance(x, acb) and self.score:  # at large shapes, the density's factors vary far more than it
            centre = x.real.mid()
            return (
                self.density(*parameters, centre) * (self.score(*parameters, x) * (x - centre)).exp() * -side
            )
        return self.density(*parameters, x) * -side

    def probability(self, side: arb, *args: arb) -> arb:
        return self.tail(_whole(side), *args) if abs(side) == 1 else tails.NAN

    def taylor(self, side: Number, *args: Any) -> list[arb]:
        *parameters, x, length = args
        with series_length(length):
            slopes = listed(self.slope(side, *parameters, arb_series([x, 1])), length - 1)
        value = self.probability(*map(arb, (side, *parameters)), x)
        return [value, *(slope / (k + 1) for k, slope in enumerate(slopes))]

    def on_box(self, side: Number, *args: Any) -> acb:
        *parameters, box = args
        value = self.probability(*map(arb, (side, *parameters)), box.real.mid())
        return by_mean_value(value, self.slope(side, *parameters, box).abs_upper(), box)

    def germ(self, end: int, side: Number, *args: Any) -> AsymptoticForm:
        """Return the tail as x tends to 0 or ∞. Without an expansion, its value at the edge bounds it."""
        *parameters, x = args
        small, expansion = None, self.far_out if end == UPPER else self.near_zero
        with suppress(Inconclusive):
            small = expansion and expansion(*parameters, x)
        if small is None:
            edge = x.span().upper() if end == LOWER else (1 / (1 / x).span().upper()).lower()
            if not x.exceeds(0):
                raise Inconclusive
            small = x.within(self.tail(end, *map(arb, parameters), edge).union(arb(0)))
        return small if side == end else 1 - small

    def expansion(self, near: Expansion, at: sp.Expr, side: sp.Expr, *args: sp.Expr) -> sp.Expr | None:
        is_zero = not (self.mirror or at.is_infinite) and near.at_edge(at, args[-1])
        end, formula = (LOWER, self.near_zero) if is_zero else (UPPER, self.far_out)
        if not (formula and (is_zero or at == sp.oo)):
            return None
        return formula(*args) if side == end else 1 - formula(*args)

    def written_out(self, most: float, side: sp.Expr, *args: sp.Expr) -> sp.Expr | None:
        """Return the tail as a sum of at most so many terms, if it is one."""
        found = self.as_sum(most, *args) if self.as_sum else None
        return found and (found[1] if side == found[0] else 1 - found[1])

    def exact(self, *args: sp.Expr) -> sp.Expr | None:
        bits = sum(max(abs(x.p), x.q).bit_length() + 8 for x in args if x.is_Rational)
        are_rational = all(x.is_Rational for x in args)
        return self.written_out(MOST_EXACT_BITS**0.5 * 40 / bits if are_rational else FEW_TERMS, *args)

    def identity(self, _: engines.Shown | None, *args: sp.Expr) -> sp.Expr | None:
        found = self.written_out(FEW_TERMS, *args)
        return self.usual(*args) if found is None and self.usual else found

    def quantile(self, side: arb, *args: arb) -> arb:
        *parameters, q = args
        if not (abs(side) == 1 and 0 < q < 1 and all(a > 0 for a in parameters[: self.shapes])):
            return tails.NAN
        if tails.accuracy(*(x for x in parameters if not x.contains(0)), tails.ONE) < 2 * tails.LOST_BITS:
            return tails.NAN
        if tails.accuracy(inverses.smaller_side(LOWER, q)[1]) < 2 * tails.LOST_BITS:
            return from_ends(lambda end: [self.quantile(side, *parameters, end)], q)[0]
        way, q = inverses.smaller_side(_whole(side), q)
        with working_precision(inverses.FIRST_BITS + tails.size_bits(*parameters)):
            start = self.guess(way * (2 * q).mid().erfcinv() * 2**0.5, *parameters)
        support = inverses.Support() if self.mirror else inverses.Support(tails.ZERO)
        tail, density = partial(self.tail, way, *parameters), partial(self.density, *parameters)
        if not start.is_finite():
            return tails.NAN
        return inverses.quantile(tail, density, way, q, support, start, tails.size_bits(*parameters))

    def quantile_taylor(self, side: Number, *args: Any) -> list[arb]:
        *parameters, q, length = args
        x = self.quantile(*map(arb, (side, *parameters)), q)
        return inverses.inverse_series(partial(self.slope, side, *parameters), x, length)

    def quantile_on_box(self, side: Number, *args: Any) -> acb:
        *parameters, box = args
        inverse = partial(self.quantile, *map(arb, (side, *parameters)))
        return inverses.inverse_on_box(partial(self.slope, side, *parameters), inverse, box)


def _whole(side: arb) -> int:
    return UPPER if side > 0 else LOWER


def _with_records(name: str, family: Family) -> type[TailProbability]:
    """Define the family's two functions, and return the class of its tail."""
    tail, inverse = (
        type(f"{name}_{kind}", (base,), {"family": family, "__module__": __name__})
        for kind, base in (("tail", TailProbability), ("quantile", TailQuantile))
    )
    tail.inverse = inverse  # type: ignore[attr-defined]
    globals().update({tail.__name__: tail, inverse.__name__: inverse})  # where pickle looks for them
    record = partial(define, source="Johnson, Kotz and Balakrishnan", arities=[family.count + 2], typed=False)

    def mirrored(side: sp.Expr, *args: sp.Expr) -> list[tuple]:
        *parameters, x = args
        return [(tail(-side, *family.mirror(*parameters), -x), (x, "<", -1))] if family.mirror else []

    record(
        tail,
        ball=family.probability,
        mpmath=family.in_mpmath,
        domain=lambda *args: [
            *family.exclusions(*args[:-1]),
            *[cut((args[-1], "<", 0))] * (not family.mirror),
        ],
        representations=mirrored if family.mirror else None,
        derivative=family.slope,
        exact=family.exact if family.as_sum else None,
        expansion=family.expansion if family.far_out else None,
        identity=family.identity if family.as_sum else None,
        sign=family.sign,
        bounds=lambda shown, *args: [(">=", 0), ("<" if family.mirror or shown(args[-1], ">") else "<=", 1)],
        taylor=family.taylor,
        on_box=family.on_box,
        near_zero=None if family.mirror else partial(family.germ, LOWER),
        far_out=partial(family.germ, UPPER),
    )
    record(
        inverse,
        ball=family.quantile,
        mpmath=partial(in_mpmath.quantile, family.in_mpmath, bool(family.mirror)),
        domain=lambda *args: [*family.exclusions(*args[:-1]), *between(0, 1, args[-1])],
        derivative=lambda *args: 1 / family.slope(*args[:-1], inverse(*args)),
        sign=None if family.mirror else lambda signs, *args: family.sign(signs, *args, 1 - args[-1]),
        taylor=family.quantile_taylor,
        on_box=family.quantile_on_box,
    )
    return tail


def _usual_beta(side: sp.Expr, a: sp.Expr, b: sp.Expr, x: sp.Expr) -> sp.Expr:
    share = sp.cancel(x / (1 + x)) if x.is_rational_function() else x / (1 + x)
    return FUNCTIONS["betainc_regularized"](a, b, *((0, share) if side == LOWER else (share, 1)))


GAMMA_TAIL = _with_records(
    "gamma",
    Family(
        "Gamma",
        lambda a, x: (a, 1, x),
        shapes=1,
        count=1,
        tail=tails.gamma_tail,
        density=_gamma_density,
        guess=_gamma_guess,
        in_mpmath=in_mpmath.gamma_tail,
        near_zero=_gamma_near_zero,
        far_out=_gamma_far_out,
        as_sum=_gamma_terms,
        score=lambda a, x: (a - 1) / x - 1,
        usual=lambda side, a, x: (
            (sp.lowergamma if side == LOWER else sp.uppergamma)(a, x, evaluate=False) / _gamma(a)
        ),
    ),
)
BETA_PRIME_TAIL = _with_records(
    "beta_prime",
    Family(
        "BetaPrime",
        lambda a, b, x: (a, b, x),
        shapes=2,
        count=2,
        tail=tails.beta_prime_tail,
        density=_beta_prime_density,
        guess=_beta_prime_guess,
        in_mpmath=in_mpmath.beta_prime_tail,
        near_zero=_beta_prime_near_zero,
        far_out=lambda a, b, x: _beta_prime_near_zero(b, a, 1 / x),
        as_sum=_beta_prime_terms,
        score=lambda a, b, x: (a - 1) / x - (a + b) / (1 + x),
        usual=_usual_beta,
    ),
)
STUDENT_TAIL = _with_records(
    "student",
    Family(
        "StudentT",
        lambda df, x: (df, x),
        shapes=1,
        count=1,
        tail=tails.student_tail,
        density=_student_density,
        guess=lambda z, df: _student_guess(z, df, tails.ZERO),
        in_mpmath=lambda mp, side, df, x: in_mpmath.noncentral_student_tail(mp, side, df, 0, x),
        mirror=lambda df: [df],
        as_sum=_student_terms,
        far_out=lambda df, x: _beta_prime_near_zero(df / 2, _half(df), df / (x * x)) / 2,
    ),
)
NONCENTRAL_GAMMA_TAIL = _with_records(
    "noncentral_gamma",
    Family(
        "NoncentralChiSquared",
        lambda a, mean, x: (2 * a, 2 * mean, 2 * x),
        shapes=1,
        count=2,
        tail=tails.noncentral_gamma_tail,
        density=lambda a, mean, x: _gamma_density(a, x) * _hyper([], [a], x * mean) * _exp(-mean),
        guess=lambda z, a, m: _gamma_guess(z, (a + m) ** 2 / (a + 2 * m)) + ((a + 2 * m) / (a + m)).log(),
        in_mpmath=partial(in_mpmath.poisson_mixture, in_mpmath.gamma_tail),
    ),
)
NONCENTRAL_BETA_PRIME_TAIL = _with_records(
    "noncentral_beta_prime",
    Family(
        "NoncentralF",
        lambda a, b, mean, x: (2 * a, 2 * b, 2 * mean, x * b / a),
        shapes=2,
        count=3,
        tail=tails.noncentral_beta_prime_tail,
        density=lambda a, b, mean, x: (
            _beta_prime_density(a, b, x) * _hyper([a + b], [a], x * _power(1 + x, -1) * mean) * _exp(-mean)
        ),
        guess=lambda z, a, b, m: (
            _beta_prime_guess(z, (a + m) ** 2 / (a + 2 * m), b) + ((a + 2 * m) / (a + m)).log()
        ),
        in_mpmath=partial(in_mpmath.poisson_mixture, in_mpmath.beta_prime_tail),
    ),
)
NONCENTRAL_STUDENT_TAIL = _with_records(
    "noncentral_student",
    Family(
        "NoncentralT",
        lambda df, shift, x: (df, shift, x),
        shapes=1,
        count=2,
        tail=tails.noncentral_student_tail,
        density=_noncentral_student_density,
        guess=_student_guess,
        in_mpmath=in_mpmath.noncentral_student_tail,
        mirror=lambda df, shift: [df, -shift],
    ),
)


class chance(OwnNode):
    """Marks its argument as a probability. A long sum can then bound the terms that it does not compute."""

    def as_written(self) -> sp.Expr:
        return self.args[0]


define(
    chance,
    "the identity",
    lambda p: p,
    typed=False,
    mpmath=lambda mp, p: p,
    derivative=lambda p: sp.S.One,
)
