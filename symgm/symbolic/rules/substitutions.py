"""Changes of variable and of range, which bring an integral to one of those in representations.py."""

from functools import reduce

import sympy as sp

from symgm.symbolic.domains import put_in
from symgm.symbolic.polynomials import as_power, coefficients_in, factored, is_zero
from symgm.symbolic.rules.partial_fractions import is_rational
from symgm.symbolic.rules.problem import NoRule, Problem, rule
from symgm.symbolic.rules.term import Term, monomials, read_term
from symgm.symbolic.rules.values import INFINITE, is_half_integer, is_natural, is_small_integer
from symgm.symbolic.signs import is_positive, signs
from symgm.symbolic.tidy import split_powers, tidy

MAX_ROOT = 6  # the highest power of t that a denominator is rationalized for


@rule("Reflect the negative half-line")
def reflection(p: Problem) -> sp.Expr | None:
    if p.low != -sp.oo:
        return None
    mirrored = p.at(p.f, -p.t)
    if p.high != sp.oo:
        return p.over(mirrored, -p.high, sp.oo)
    half = p.over(p.f, sp.S.Zero)
    total = half + p.over(mirrored, sp.S.Zero)
    if total == 0 and p.solve(half) in INFINITE:  # SymPy has cancelled ∞ − ∞
        raise NoRule
    return total


@rule("Write hyperbolic functions as exponentials")
def hyperbolic(p: Problem) -> sp.Expr | None:
    found = [f for f in p.f.atoms(sp.sinh, sp.cosh, sp.tanh, sp.coth, sp.sech, sp.csch) if f.has(p.t)]
    return p.over(put_in(p.f, {f: f.rewrite(sp.exp) for f in found})) if found else None


@rule("Substitute a square root")
def square_root(p: Problem) -> sp.Expr | None:
    """Make a rational function with the root of one linear factor, or of two, rational."""
    term = read_term(p)
    roots = [factor for factor in term.linear if not is_small_integer(factor.exponent)]
    halves = all(is_half_integer(factor.exponent) for factor in roots)
    if term.growth != 0 or not halves or not is_rational(term.others, p.t):
        return None
    if len(roots) == 1:
        t, ends = roots[0].root + roots[0].side * p.u**2, [roots[0].base(x) for x in (p.low, p.high)]
        return p.substituted(t, map(sp.sqrt, ends[:: roots[0].side]))
    if len(roots) != 2 or p.high == sp.oo:
        return None
    simple_poles = not p.principal and all(n >= -1 for _, n in term.powers) and term.is_algebraic
    if simple_poles and {x.root for x in roots} == {p.low, p.high}:
        return None  # partial fractions and the arcsine law's transform are shorter
    top, bottom = sorted(roots, key=lambda x: (x.root != p.low, x.root != p.high))
    ends = [sp.oo if x == bottom.root else top.base(x) / bottom.base(x) for x in (p.low, p.high)]
    ratio = top.side * bottom.side * p.u**2
    rising = top.side * bottom.side * p.sign(top.root - bottom.root)
    return p.substituted((top.root - ratio * bottom.root) / (1 - ratio), map(sp.sqrt, ends[::rising]))


@rule("Map the half-line onto the unit interval")
def half_line(p: Problem) -> sp.Expr | None:
    """Map so as to remove one linear factor: the one whose exponent is hardest to handle."""
    term = read_term(p)
    outside = [factor for factor in term.away if factor.side and not is_natural(factor.exponent)]
    if p.high != sp.oo or term.growth != 0 or not all(is_natural(n) for _, n in term.others):
        return None
    if not is_rational(term.others, p.t) or not term.away:
        return None
    factor = min(outside, key=lambda x: (is_small_integer(x.exponent), x.exponent == -1), default=None)
    return p.substituted(p.low + (factor.base(p.low) if factor else 1) * p.u / (1 - p.u), (0, 1))


@rule("Write the range as a difference of two")
def difference_of_tails(p: Problem) -> sp.Expr | None:
    """Move one end to a branch point or to ∞, where the integral representations have theirs."""
    term = read_term(p)
    branches = [factor for factor in term.away if not is_small_integer(factor.exponent)]
    if p.high == sp.oo or not branches or not (is_natural(term.at_low) and is_natural(term.at_high)):
        return None
    root, side, exponent = branches[0]
    order = sp.Add(*(factor.exponent for factor in term.linear))
    unbounded = all(factor.side > 0 for factor in term.linear)
    decays = unbounded and term.is_algebraic and is_positive(-1 - order, p.where)
    if not decays and p.positive(exponent + 1):
        if side > 0:
            return p.over(p.f, root, p.high) - p.over(p.f, root, p.low)
        return p.over(p.f, p.low, root) - p.over(p.f, p.high, root)
    return p.over(p.f, p.low, sp.oo) - p.over(p.f, p.high, sp.oo) if unbounded else None


def _common_power(powers: set[sp.Expr]) -> sp.Expr | None:
    """Return the greatest k of which all are whole multiples."""
    first = min(powers, key=str, default=None)
    ratios = [factored(power / first) for power in powers]
    if first is None or not all(ratio.is_Rational for ratio in ratios):
        return None
    return first * reduce(sp.gcd, ratios) * (1 if all(r > 0 for r in ratios) or first.is_positive else -1)


def _in_power(term: Term) -> tuple[sp.Expr, sp.Expr, list[tuple[sp.Expr, sp.Expr]]] | None:
    """Return (k, g, rest) such that the term is g·Π rest, with g a power of t times a function of t^k."""
    t, rest = term.t, []
    groups: dict[sp.Expr, sp.Expr] = {}  # (s − t)^a·(s + t)^a is a function of t²
    bases = []
    for base, n in sorted(term.powers, key=lambda power: power[1].as_coeff_Add()[0]):
        degree = len(coefficients_in(base, t) or []) - 1
        if base == t or (is_small_integer(n) and (degree == 1 or (degree > 0 and n > 0))):
            rest.append((base, n))
        elif n.is_Integer:
            bases.append((base, n))
        else:
            least = next((other for other in groups if is_small_integer(n - other)), n)
            groups[least] = groups.get(least, 1) * base
            rest.append((base, n - least))
    bases += [(sp.expand_mul(base), n) for n, base in groups.items()]
    parts = [monomials(base, t) for base in (term.growth, *(base for base, _ in bases))]
    k = _common_power({power for part in parts for power in part or () if power != 0})
    if None in parts or k is None:
        return None
    return k, term.constant * sp.exp(term.growth) * sp.Mul(*(base**n for base, n in bases)), rest


def _power_substituted(p: Problem, k: sp.Expr, f: sp.Expr) -> sp.Expr:
    """Return the integral of f over the problem's range, in u = t^k."""
    sign = p.sign(k)
    ends = [
        x**sign if x in INFINITE else (0 if sign > 0 else sp.oo) if x == 0 else x**k for x in (p.low, p.high)
    ]
    return p.substituted(p.u ** (1 / k), ends[::sign], f)


@rule("Substitute a power of the variable")
def power_of_variable(p: Problem) -> sp.Expr | None:
    if -1 in signs(p.low, p.where) or (found := _in_power(read_term(p))) is None or found[0] == 1:
        return None
    k, g, rest = found
    if all(base == p.t or is_natural(n) for base, n in rest):
        factors = monomials(sp.Mul(*(base**n for base, n in rest)), p.t) or {}
        return sp.Add(*(_power_substituted(p, k, c * p.t**n * g) for n, c in factors.items()))
    if not k.is_Rational or (k.q == 1 and k > 0):
        return None
    return _power_substituted(p, sp.Rational(sp.sign(k), k.q), p.f)


@rule("Rationalize the denominator, and substitute a power of the variable")
def rationalized_power(p: Problem) -> sp.Expr | None:
    """Multiply each 1/(t + z) up to a function of t^k. Even k bring in a pole, whose parts cancel."""
    if -1 in signs(p.low, p.where) or (found := _in_power(read_term(p))) is None:
        return None
    (k, g, rest), t = found, p.t
    if not k.is_Integer or not 1 < k <= MAX_ROOT or p.principal:
        return None
    top = sp.S.One
    for base, n in rest:
        if base != t and n < 0:
            shift, side = coefficients_in(base, t) or []
            root = -shift * side
            top *= (side * sp.Add(*(t**j * root ** (k - 1 - j) for j in range(k)))) ** -n
            g *= (t**k - root**k) ** n
        else:
            top *= base**n
    parts = monomials(top, t) or {}
    integrals = (_power_substituted(p, k, c * t**n * g) for n, c in parts.items())
    return p.solve(sp.Add(*integrals), principal=k % 2 == 0)


@rule("Shift the variable")
def shift(p: Problem) -> sp.Expr | None:
    """Make a linear function that stands under a root or a power inside exp() the variable."""
    inner = [
        x for f in split_powers(p.f, p.inside).atoms(sp.exp) for x in f.atoms(sp.Pow) if not is_natural(x.exp)
    ]
    for base in sorted({power.base for power in inner} - {p.t}, key=str):
        if len(line := coefficients_in(base, p.t) or []) == 2 and line[0] != 0 and (sign := p.sign(line[1])):
            ends = [sign * x if x in INFINITE else p.at(base, x) for x in (p.low, p.high)]
            return p.substituted((p.u - line[0]) / line[1], ends[::sign])
    return None


@rule("Standardize the variable")
def standardized(p: Problem) -> sp.Expr | None:
    """Remove a location and a scale from a function of exp((t − m)/s), or a location from one of (t − m)²."""
    if p.high != sp.oo and p.low != -sp.oo:
        return None
    found = []
    for base, n in map(as_power, sp.Mul.make_args(p.f)):
        if is_natural(n) or not sp.Tuple(base, n).has(p.t):
            continue
        for x in sp.ordered(sp.Tuple(base, n).atoms(sp.exp)):
            if len(line := coefficients_in(x.exp, p.t) or []) == 2:
                found.append((-line[0] / line[1], 1 / line[1]))
        if len(line := coefficients_in(base, p.t) or []) == 3 and (p.low == -sp.oo or not n.is_Integer):
            found.append((-line[1] / (2 * line[2]), sp.S.One))
    if not found or any(is_zero(middle) for middle, _ in found):
        return None
    middle, scale = map(factored, found[0])
    scale *= p.sign(scale)
    ends = [x if x in INFINITE else (x - middle) / scale for x in (p.low, p.high)]
    return p.substituted(middle + scale * p.u, ends)


@rule("Measure from the centre of symmetry")
def centre(p: Problem) -> sp.Expr | None:
    """Substitute |t − c| in a function of (t − c)², on a range that ends at c."""
    term = read_term(p)
    square, slope = term.growth_in(2, 1)
    roots = [factor.root for factor in term.linear if not is_small_integer(factor.exponent)]
    if square == 0 and len(roots) != 2:
        return None
    middle = sum(roots) / 2 if square == 0 else -slope / (2 * square)
    for end, side in ((p.low, 1), (p.high, -1)):
        if end not in INFINITE and is_zero(middle - end) and (end, side) != (0, 1):
            return p.substituted(end + side * p.u, (0, p.high - p.low))
    return None


@rule("Substitute the logarithm of the variable")
def logarithm(p: Problem) -> sp.Expr | None:
    """Substitute log(at + b) in a power of that line times a function of it, as in the lognormal law."""
    logs = [x for x in p.f.atoms(sp.log) if len(coefficients_in(x.args[0], p.t) or []) == 2]
    if len(logs) != 1:
        return None
    g = logs[0].args[0]
    intercept, slope = coefficients_in(g, p.t) or []
    side = -1 if is_positive(1 - g, p.inside) else 1  # so that u is positive, if it has one sign
    f = split_powers(put_in(p.f, {logs[0]: side * p.u}), p.inside)
    if monomials(f.as_independent(p.t, as_Add=False)[1], p.t) is None or not (sign := p.sign(slope)):
        return None
    values = [sp.oo if x in INFINITE else factored(p.at(g, x)) for x in (p.low, p.high)]
    ends = [side * (x if x in INFINITE else -sp.oo if x == 0 else sp.log(x)) for x in values]
    return p.substituted((sp.exp(side * p.u) - intercept) / slope, ends[:: sign * side], f)


@rule("Substitute an exponential")
def exponential(p: Problem) -> sp.Expr | None:
    """Substitute exp(−ct) in a function of it that is more than a product of exponentials."""
    rates = set()
    for base, n in map(as_power, sp.Mul.make_args(p.f)):
        for x in () if is_natural(n) and is_small_integer(n) else sp.Tuple(base, n).atoms(sp.exp):
            if x.has(p.t) and len(line := coefficients_in(x.exp, p.t) or []) == 2:
                rates.add(line[1])
    if (rate := _common_power(rates)) is None or not (sign := p.sign(rate)):
        return None
    c = sign * rate
    ends = [sp.exp(-x if x in INFINITE else -c * x) for x in (p.high, p.low)]
    t = -sp.log(p.u) / c

    def in_powers(f: sp.Expr) -> sp.Expr:
        """Write the linear part of each exponent as a power of u."""
        if not isinstance(f, sp.exp):
            return put_in(f, {x: in_powers(x) for x in f.atoms(sp.exp) if x.has(p.t)})
        terms = sp.Add.make_args(sp.expand_mul(f.exp))
        linear, rest = sp.sift(terms, lambda x: len(coefficients_in(x, p.t) or []) in (1, 2), binary=True)
        intercept, slope, *_ = *(coefficients_in(sp.Add(*linear), p.t) or []), sp.S.Zero
        return sp.exp(intercept + in_powers(sp.Add(*rest))) * p.u ** tidy(-slope / c, p.where)

    return p.substituted(t, ends, in_powers(p.f))


@rule(exponential.name)
def exponential_on_line(p: Problem) -> sp.Expr | None:
    """Substitute before the line is cut in two, since the halves are harder than the whole."""
    return exponential.apply(p) if p.low == -sp.oo else None
