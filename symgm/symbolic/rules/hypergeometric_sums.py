"""Sums whose terms are quotients of gamma functions: most masses, times a rational function.

Counted from its first index, such a term is first·z^j·Π(a)_j/Π(b)_j·P(j), where (a)_j is the rising
factorial, P is a polynomial, and 1/(j + c) is written (c)_j/(c·(c + 1)_j). Moving the start back to where
some b is 1 makes it a hypergeometric series, and P makes it a few of them. The classical theorems then sum
the commonest.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import sympy as sp

from symgm.symbolic.domains import put_in
from symgm.symbolic.polynomials import coefficients_in, factored, is_zero
from symgm.symbolic.rules.partial_fractions import apart, is_rational, polynomial_at
from symgm.symbolic.rules.problem import NoRule, Problem, rule
from symgm.symbolic.rules.sums import (
    Summand,
    converges,
    differences,
    divergent_sum,
    growth_of,
    rational_sum,
    read_summand,
    term_at,
)
from symgm.symbolic.rules.term import irreducible_powers
from symgm.symbolic.rules.values import HALF, call, hyper_value, is_natural, is_small_integer
from symgm.symbolic.signs import is_positive, is_whole, signs
from symgm.symbolic.tidy import GAMMA_LIKE, as_gammas, gammas, size, tidy

ONE = sp.S.One
MAX_SLOPE = 4  # the largest k in a factor Γ(x + kt)


@dataclass(frozen=True)
class HypergeometricTerms:
    """The terms z^j·Π(a)_j/Π(b)_j, with a in `upper` and b in `lower`. A factor 1/j! is a b of 1."""

    upper: tuple[sp.Expr, ...]
    lower: tuple[sp.Expr, ...]
    z: sp.Expr

    def term(self, j: int) -> sp.Expr:
        return self.z**j * sp.Mul(*(sp.rf(a, j) for a in self.upper), *(1 / sp.rf(b, j) for b in self.lower))

    def shifted(self, by: int) -> "HypergeometricTerms":
        return HypergeometricTerms(
            tuple(a + by for a in self.upper), tuple(b + by for b in self.lower), self.z
        )

    def paired(
        self, j: sp.Symbol, rational: bool, kept: sp.Expr | None = None
    ) -> tuple["HypergeometricTerms", sp.Expr]:
        """Take out each (a)_j/(b)_j that is a polynomial in j, or if `rational`, a rational function."""
        gaps = [
            (abs(a - b), str(a), a, b)
            for a in self.upper
            if a != kept
            for b in self.lower
            if is_small_integer(a - b) and (rational or a - b >= 0) and not (is_natural(-a) or is_natural(-b))
        ]
        if not gaps:
            return self, ONE
        a, b = min(gaps, key=lambda gap: gap[:2])[2:]
        rest, factor = HypergeometricTerms(_without(self.upper, a), _without(self.lower, b), self.z).paired(
            j, rational, kept
        )
        return rest, factor * sp.rf(b + j, a - b) / sp.rf(b, a - b)


def _without(items: tuple[sp.Expr, ...], item: sp.Expr) -> tuple[sp.Expr, ...]:
    index = items.index(item)
    return items[:index] + items[index + 1 :]


def _read(p: Problem) -> tuple[sp.Expr, HypergeometricTerms, list[tuple[sp.Expr, sp.Expr]]] | None:
    """Return the first term without its rational factors, the terms' ratios to it, and those factors."""
    summand, t = read_summand(p), p.t
    first, z, rational = summand.constant * summand.z**p.low, summand.z, []
    upper: list[sp.Expr] = []
    lower: list[sp.Expr] = []
    for base, n in summand.powers:
        if is_rational([(base, n)], t):
            rational.append((base, n))
            continue
        if not isinstance(base, GAMMA_LIKE) or not is_small_integer(n):
            return None
        first *= term_at(base, t, p.low) ** n
        for argument, sign in gammas(base):
            slope, start = argument.diff(t), p.at(argument, p.low)
            if not slope.is_Integer or abs(slope) > MAX_SLOPE:
                return None
            # Γ(x + kj)/Γ(x) = (x)_kj and Γ(x − kj)/Γ(x) = (−1)^kj/(1 − x)_kj. Each splits into k factors.
            k, x, power = abs(slope), start if slope > 0 else 1 - start, sign * n * sp.sign(slope)
            (upper if power > 0 else lower).extend([sp.expand((x + i) / k) for i in range(k)] * abs(power))
            z *= (slope**k) ** power
    return first, HypergeometricTerms(tuple(upper), tuple(lower), factored(z)), rational


@rule("Divide out the polynomial part")
def division(p: Problem) -> sp.Expr | None:
    rational = [power for power in read_summand(p).powers if is_rational([power], p.t)]
    if growth_of(rational, p.t)[1] < 0 or all(n > 0 for _, n in rational) or _read(p) is None:
        return None
    whole = sp.Mul(*(base**n for base, n in rational))
    polynomial = polynomial_at(apart(rational, p.t)[0], p.t)
    weight = factored(p.f / whole)
    return p.over(weight * polynomial) + p.over(weight * factored(whole - polynomial))


@rule("Sum the hypergeometric series")
def hypergeometric_series(p: Problem) -> sp.Expr | None:
    if (found := _read(p)) is None:
        return None
    (first, series, rational), t = found, p.t
    if first == 0 and any(is_natural(-b) for b in series.lower):
        return p.over(p.f, low=p.low + 1)
    rest, factor = series.paired(t, rational=True)
    if not rest.upper and not rest.lower:
        whole = first * p.at(factor, t - p.low) * sp.Mul(*(base**n for base, n in rational))
        return _as_rational(whole, rest.z, p)
    stops = [-a for a in series.upper if is_whole(a, p.where) and 1 not in signs(a, p.where)]
    last = _last_index(series, stops, p)
    if last is None and p.high != sp.oo:
        return _as_two_tails(p, stops)
    if last is None and not _converges(series, rational, p):
        if not all(is_positive(x, p.where) for x in (series.z, *series.upper, *series.lower)):
            raise NoRule
        return divergent_sum(first * growth_of(rational, t)[0], p)
    polynomial = ONE
    for base, n in rational:
        line = coefficients_in(p.at(base, t + p.low), t) or []
        if n > 0:
            polynomial *= polynomial_at(line, t) ** n
        elif len(line) == 2 and is_positive(c := factored(line[0] / line[1]), p.where):
            c, first = sp.expand(c), first * line[0] ** n
            series = HypergeometricTerms(series.upper + (c,) * -n, series.lower + (c + 1,) * -n, series.z)
        else:
            return None
    series, factor = series.paired(t, rational=False, kept=None if last is None else -last)
    return _regular(first * _sum(series, polynomial * factor, last, p), p)


def _last_index(series: HypergeometricTerms, stops: list[sp.Expr], p: Problem) -> sp.Expr | None:
    """Return where the series ends, if the range reaches that far and no pole can revive a later term."""
    length = p.high - p.low
    if length in stops:
        return length
    reached = [n for n in stops if -1 not in signs(length - n, p.where)]
    if reached and not all(is_positive(b, p.where) for b in series.lower):
        raise NoRule
    return reached[0] if reached else None


def _as_rational(f: sp.Expr, z: sp.Expr, p: Problem) -> sp.Expr:
    constant, rest = factored(f).as_independent(p.t, as_Add=False)
    powers = list(irreducible_powers(rest, p.t))
    constant *= sp.Mul(*(base**n for base, n in powers if not base.has(p.t))) * z**-p.low
    return rational_sum(Summand(constant, z, tuple(x for x in powers if x[0].has(p.t))), p)


def _as_two_tails(p: Problem, stops: list[sp.Expr]) -> sp.Expr:
    end = p.low + stops[0] if stops else sp.oo
    return p.over(p.f, high=end) - p.over(p.f, p.high + 1, end)


def _converges(series: HypergeometricTerms, rational: list[tuple[sp.Expr, sp.Expr]], p: Problem) -> bool:
    if excess := len(series.upper) - len(series.lower):
        return excess < 0
    return converges(series.z, sp.Add(*series.upper) - sp.Add(*series.lower) + growth_of(rational, p.t)[1], p)


def _sum(series: HypergeometricTerms, polynomial: sp.Expr, last: sp.Expr | None, p: Problem) -> sp.Expr:
    """Return Σ P(j)·term_j up to j = `last`, or without end."""
    t = p.t
    for back in sorted(int(b) - 1 for b in series.lower if is_small_integer(b) and b > 0):
        earlier, moved = series.shifted(-back), p.at(polynomial, t - back)
        if earlier.term(back) not in (0, sp.zoo, sp.nan):
            parts = [
                (c, _theorem(s, n, p))
                for c, s, n in _expanded(earlier, moved, None if last is None else last + back, t)
            ]
            if all(value is not None for _, value in parts):
                before = sp.Add(*(earlier.term(j) * p.at(moved, j) for j in range(back)))
                return (sp.Add(*(c * value for c, value in parts)) - before) / earlier.term(back)
    if ONE not in series.lower:
        series = replace(series, upper=(ONE, *series.upper), lower=(ONE, *series.lower))
    return sp.Add(*(c * _value(s, n, p) for c, s, n in _expanded(series, polynomial, last, t)))


def _expanded(
    series: HypergeometricTerms, polynomial: sp.Expr, last: sp.Expr | None, t: sp.Symbol
) -> Iterator[tuple[sp.Expr, HypergeometricTerms, sp.Expr | None]]:
    """Yield the series that P gives in Newton's basis j(j − 1)…, with their weights and an implicit 1/j!."""
    bare = replace(series, lower=_without(series.lower, ONE))
    for k, difference in enumerate(differences(coefficients_in(polynomial, t) or [], sp.S.Zero)):
        if not is_zero(difference * bare.term(k)):
            yield difference * series.term(k), bare.shifted(k), None if last is None else last - k


def _value(series: HypergeometricTerms, last: sp.Expr | None, p: Problem) -> sp.Expr:
    if (value := _theorem(series, last, p)) is not None:
        return value
    for b in series.lower:  # no (b)_j may vanish before the series ends
        harmless = is_positive(b, p.where) or (b.is_Rational and not b.is_Integer)
        if not (harmless or (last is not None and is_positive(1 - b - last, p.where))):
            raise NoRule
    if last is None and series.z == 1 and len(series.upper) > len(series.lower):
        raise NoRule  # this is only another name for a slowly convergent sum
    return hyper_value(list(series.upper), list(series.lower), series.z)


def _theorem(series: HypergeometricTerms, last: sp.Expr | None, p: Problem) -> sp.Expr | None:
    """Return the sum of a hypergeometric series, if it is elementary or a quotient of gamma functions."""
    upper, lower, z = series.upper, series.lower, series.z
    if not lower and len(upper) == 1 and is_zero(1 - z):  # 0^n, whose coefficient vanishes if n < 0
        return sp.S.Zero if p.sign(upper[0]) else ONE
    if not lower and len(upper) < 2:
        return tidy(1 - z, p.where) ** -upper[0] if upper else sp.exp(z)
    if not upper and lower in ((HALF,), (3 * HALF,)) and (sign := signs(z, p.where) - {0}) != {-1, 1}:
        x = tidy(2 * sp.sqrt(-z if -1 in sign else z), p.where)
        even, odd = (sp.cos, sp.sin) if -1 in sign else (sp.cosh, sp.sinh)
        return even(x) if lower[0] == HALF else odd(x) / x
    if not upper and len(lower) == 1 and is_positive(z, p.where):
        return (
            call("gamma", lower[0])
            * z ** ((1 - lower[0]) / 2)
            * call("besseli", lower[0] - 1, 2 * sp.sqrt(z))
        )
    if z != 1 or len(upper) != len(lower) + 1:
        return None
    if len(lower) == 1:
        return _gauss(upper[0], upper[1], lower[0], last, p)
    for d in upper if len(lower) == 2 else ():
        if is_small_integer(d) and d > 0 and d + 1 in lower and ONE in (rest := _without(upper, d)):
            return d * _with_pole(_without(rest, ONE)[0], _without(lower, d + 1)[0], int(d), last)
    return None


def _gauss(a: sp.Expr, b: sp.Expr, c: sp.Expr, last: sp.Expr | None, p: Problem) -> sp.Expr:
    """Return ₂F₁(a, b; c; 1) by Gauss (DLMF 15.4.20), or if it ends and c < 1, by Chu and Vandermonde."""
    above, below = (c, c - a - b), (c - a, c - b)
    if last is not None and any(is_positive(1 - c - n, p.where) for n in (0, last)):
        above, below = (1 - c + a, 1 - c + b), (1 - c, 1 - c + a + b)
    return sp.Mul(*(call("gamma", x) for x in above)) / sp.Mul(*(call("gamma", x) for x in below))


def _with_pole(a: sp.Expr, c: sp.Expr, d: int, last: sp.Expr | None) -> sp.Expr:
    """Return Σ (a)_j/((c)_j·(j + d)), by a recurrence in d that summation by parts gives."""
    if a.is_Integer and 1 < a <= d:  # the recurrence would divide by 0, so start one term earlier
        return (c - 1) / (a - 1) * (_with_pole(a - 1, c - 1, d - 1, last) - ONE / (d - 1))
    if d > 1:
        return ((c - d) * _with_pole(a, c, d - 1, last) - (c - 1) / (d - 1)) / (a - d)
    if a == 1:
        return (c - 1) * call("polygamma", 1, c - 1)
    x, y = (c - 1, c - a) if last is None else (2 - c, 1 + a - c)
    return (c - 1) / (a - 1) * (call("polygamma", 0, x) - call("polygamma", 0, y))


def _regular(value: sp.Expr, p: Problem) -> sp.Expr:
    """Cancel the gamma functions of a result, and rewrite those left that could meet a pole."""
    if not value.has(sp.gamma):
        return value
    value = put_in(value, {f: as_gammas(f) for f in value.atoms(*GAMMA_LIKE)})
    arguments = sorted(
        (f.args[0] for f in value.atoms(sp.gamma)), key=lambda x: (x.as_coeff_Add()[0], str(x))
    )
    safe = [x for x in arguments if is_positive(x, p.where)]
    unsafe = [x for x in arguments if x not in safe]
    for x in unsafe:
        least = next(y for y in unsafe if is_small_integer(x - y))
        value = put_in(value, {call("gamma", x): sp.rf(least, x - least) * call("gamma", least)})
    value = factored(value)
    for x in unsafe:  # 1/Γ(x) is (x)_n/Γ(x + n), which is 0 where it should be
        steps = [
            y - x
            for y in (x + 1, x + 2, x + 3, *safe)
            if is_positive(y, p.where) and is_whole(y - x, p.where)
        ]
        if (n := min((n for n in steps if -1 not in signs(n, p.where)), key=size, default=None)) is not None:
            value = put_in(
                value, {call("gamma", x): call("gamma", x + n) / sp.rf(x, n, evaluate=n.is_Integer)}
            )
    return factored(value)
