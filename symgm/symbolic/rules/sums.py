"""Rules for sums of finitely many terms, of rational functions times z^t, and of powers."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import sympy as sp

from symgm.errors import Undefined
from symgm.numeric.exact import exactly_at
from symgm.symbolic.domains import put_in
from symgm.symbolic.polynomials import Polynomial, as_power, coefficients_in, factored, is_zero
from symgm.symbolic.rules.partial_fractions import PartialFraction, apart, is_rational, polynomial_at
from symgm.symbolic.rules.problem import NoRule, Problem, rule
from symgm.symbolic.rules.term import irreducible_powers
from symgm.symbolic.rules.values import INFINITE, beta, call, is_small_integer
from symgm.symbolic.signs import is_positive, is_whole
from symgm.symbolic.tidy import split_powers
from symgm.symbolic.work import spend_on

FEW_TERMS = 8  # that are added up before any other rule is tried, if there are parameters
MANY_TERMS = 300  # that are added up otherwise


def added_up(p: Problem, most: int) -> sp.Expr | None:
    """Return the sum written out, if it has at most so many terms."""
    count = p.high - p.low + 1
    if not count.is_Integer or count > most:
        return None
    return sp.Add(*(term_at(p.f, p.t, p.low + j) for j in range(count)))


def term_at(f: sp.Expr, t: sp.Symbol, index: sp.Expr) -> sp.Expr:
    """Return f at an index, with binomial coefficients and beta functions of numbers worked out."""
    spend_on(f, 3)
    try:
        value = put_in(exactly_at(f, {t: index}), {t: index})  # the first does not enter an undecided branch
    except Undefined:
        raise NoRule from None
    for node in value.atoms(sp.binomial, sp.RisingFactorial, sp.beta):
        a, b = node.args
        if isinstance(node, sp.beta):
            value = put_in(value, {node: beta(a, b)})
        elif isinstance(node, sp.RisingFactorial) and is_small_integer(b):
            value = put_in(value, {node: sp.rf(a, b)})
        elif isinstance(node, sp.binomial) and is_small_integer(k := b if is_small_integer(b) else a - b):
            value = put_in(value, {node: sp.ff(a, k) / sp.factorial(k) if k >= 0 else sp.S.Zero})
    return value


@rule("Add the terms")
def few_terms(p: Problem) -> sp.Expr | None:
    return added_up(p, FEW_TERMS if p.node.free_symbols else MANY_TERMS)


@rule("Add the terms")
def many_terms(p: Problem) -> sp.Expr | None:
    return added_up(p, MANY_TERMS)


@dataclass(frozen=True)
class Summand:
    """A summand, read as constant · z^t · Π base^exponent over the `powers`."""

    constant: sp.Expr
    z: sp.Expr
    powers: tuple[tuple[sp.Expr, sp.Expr], ...]


@lru_cache(maxsize=256)
def read_summand(p: Problem) -> Summand:
    """Return the problem's summand as a Summand, or raise NoRule."""
    constant, z = sp.S.One, sp.S.One
    exponents: dict[sp.Expr, sp.Expr] = {}
    for base, exponent in irreducible_powers(split_powers(p.f, p.inside), p.t):
        line = coefficients_in(exponent, p.t) or []
        if len(line) == 1 and base.has(p.t):
            exponents[base] = exponents.get(base, 0) + exponent
        elif len(line) in (1, 2) and not base.has(p.t):
            constant, z = constant * base ** line[0], z * base ** sp.Add(*line[1:])
        else:
            raise NoRule
    if p.low in INFINITE:
        raise NoRule
    return Summand(constant, factored(z), tuple((base, n) for base, n in exponents.items() if n != 0))


def converges(z: sp.Expr, order: sp.Expr, p: Problem) -> bool:
    """Tell whether Σ z^t·t^order converges. If not, z is positive, so that the sum is infinite."""
    if z == 1 or (z == -1 and p.positive(-order)):
        return z == -1 or p.positive(-1 - order)
    if not p.positive(1 - z):
        if p.sign(z - 1):
            return False
    elif p.positive(1 + z):
        return True
    raise NoRule


def divergent_sum(leading: sp.Expr, p: Problem) -> sp.Expr:
    """Return the value of a divergent sum whose late terms have the sign of `leading`."""
    if not (sign := p.sign(leading)):
        raise NoRule
    return sign * sp.oo


def growth_of(powers: list[tuple[sp.Expr, sp.Expr]], t: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
    """Return (c, order) such that a product of powers of polynomials behaves as c·t^order."""
    parts = [(coefficients_in(base, t) or [], n) for base, n in powers]
    return sp.Mul(*(c[-1] ** n for c, n in parts)), sp.Add(*((len(c) - 1) * n for c, n in parts))


@rule("Sum the partial fractions")
def rational_terms(p: Problem) -> sp.Expr | None:
    summand = read_summand(p)
    return rational_sum(summand, p) if is_rational(summand.powers, p.t) else None


def rational_sum(summand: Summand, p: Problem) -> sp.Expr:
    """Return the sum of z^t times a rational function, as the difference of two tails."""
    z, (leading, order) = summand.z, growth_of(list(summand.powers), p.t)
    if p.high == sp.oo and not converges(z, order, p):
        return divergent_sum(summand.constant * leading, p)
    polynomial, fractions = apart(summand.powers, p.t)
    if fractions and z != 1 and not converges(z, -sp.S.One, p):
        raise NoRule

    def tail(start: sp.Expr) -> sp.Expr:
        poles = sp.Add(*(_tail_of_pole(fraction, z, start, p) for fraction in fractions))
        return z**start * (_tail_of_polynomial(polynomial, z, start) + poles)

    return summand.constant * (tail(p.low) - (0 if p.high == sp.oo else tail(p.high + 1)))


def differences(polynomial: Polynomial, start: sp.Expr) -> list[sp.Expr]:
    """Return P, ΔP, Δ²P, … at `start`."""
    row, found = [factored(polynomial_at(polynomial, start + j)) for j in range(len(polynomial))], []
    while row:
        found.append(row[0])
        row = [factored(after - before) for before, after in pairwise(row)]
    return found


def _tail_of_polynomial(polynomial: Polynomial, z: sp.Expr, start: sp.Expr) -> sp.Expr:
    """Return Σ z^j·P(start + j), or where that diverges, an expression with the same differences."""
    if z == 1:
        newton = enumerate(differences(polynomial, sp.S.Zero), 1)
        return -sp.Add(*(d * sp.ff(start, k) / sp.factorial(k) for k, d in newton))
    return sp.Add(*(d * z**k / (1 - z) ** (k + 1) for k, d in enumerate(differences(polynomial, start))))


def _tail_of_pole(fraction: PartialFraction, z: sp.Expr, start: sp.Expr, p: Problem) -> sp.Expr:
    x = start + fraction.bottom[0]
    if len(fraction.bottom) > 2 or not is_positive(x, p.where):
        raise NoRule
    return fraction.top[0] * _lerch(z, sp.Integer(fraction.n), x)


def _lerch(z: sp.Expr, s: sp.Expr, x: sp.Expr) -> sp.Expr:
    """Return Lerch's Σ z^j/(x + j)^s over j ≥ 0 (DLMF 25.14.1); at z = s = 1, less an infinite constant."""
    shift = x.as_coeff_Add()[0]
    if z == 1 and s == 1 and shift.is_Integer and not is_small_integer(2 * x):
        return -call("harmonic", x - 1)
    if is_small_integer(2 * x) and x > 1:
        return (_lerch(z, s, x - 1) - (x - 1) ** -s) / z
    if z == 1 and s == 1:
        return -sp.polygamma(0, x, evaluate=is_small_integer(2 * x)) - sp.EulerGamma
    if z == 1:
        return call("zeta", s, x) if x != 1 else sp.zeta(s, evaluate=is_small_integer(s))
    if x == 1:
        return (-sp.log(1 - z) if s == 1 else call("polylog", s, z)) / z
    if s == 1 and 2 * x == 1 and z.is_Rational:
        return 2 * (sp.atanh if z > 0 else sp.atan)(sp.sqrt(abs(z))) / sp.sqrt(abs(z))
    if not is_small_integer(s) or s < 0:
        raise NoRule
    return call("hyper", [1, *[x] * s], [x + 1] * s, z) / x**s


@rule("The series for the zeta function")
def power_terms(p: Problem) -> sp.Expr | None:
    """Sum a polynomial times (t + c)^(−s)·z^t, by the Hurwitz zeta function (DLMF 25.11.1) or Lerch's."""
    summand, t = read_summand(p), p.t
    special = [(base, n) for base, n in summand.powers if not is_rational([(base, n)], t) or n < 0]
    if len(special) != 1 or len(line := coefficients_in(special[0][0], t) or []) != 2:
        return None
    c, s, z = line[0] / line[1], -special[0][1], summand.z
    if not is_positive(line[1], p.where) or not is_positive(p.low + c, p.where):
        return None
    leading, order = growth_of(list(summand.powers), t)
    if p.high == sp.oo and not converges(z, order, p):
        return divergent_sum(summand.constant * leading, p)
    if p.high != sp.oo and (z != 1 or not c.is_Integer):
        return None
    rest = sp.Mul(*(base**n for base, n in summand.powers if (base, n) not in special))
    total = sp.S.Zero
    for k, coefficient in enumerate(coefficients_in(p.at(rest, t - c), t) or []):
        if p.high != sp.oo:
            before = 0 if p.low + c == 1 else call("harmonic", p.low + c - 1, s - k)
            total += coefficient * (call("harmonic", p.high + c, s - k) - before)
        elif not is_zero(coefficient):
            total += coefficient * z**p.low * _lerch(z, s - k, p.low + c)
    return summand.constant * line[1] ** -s * total


@rule("Leave out the terms that vanish")
def natural_range(p: Problem) -> sp.Expr | None:
    """Replace a limit Max(0, n − k) by 0, if a binomial coefficient vanishes below n − k."""
    factors = [as_power(factor) for factor in sp.Mul.make_args(p.f)]
    binomials = [base.args for base, n in factors if isinstance(base, sp.binomial) and n.is_positive]
    for limit, kind, side in ((p.low, sp.Max, 1), (p.high, sp.Min, -1)):
        if isinstance(limit, kind) and len(limit.args) == 2:
            kept, dropped = sorted(limit.args, key=lambda x: len(x.free_symbols))
            if any(is_zero(x - side * (p.t - dropped)) for n, k in binomials for x in (k, n - k)):
                return p.over(p.f, low=kept) if side > 0 else p.over(p.f, high=kept)
    return None


@rule("The index is a whole number")
def whole_parts(p: Problem) -> sp.Expr | None:
    found = {x: x.args[0] for x in p.f.atoms(sp.floor, sp.ceiling) if is_whole(x.args[0], p.inside)}
    return p.over(put_in(p.f, found)) if found else None
