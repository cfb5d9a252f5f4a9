"""Rules for any integral or sum: ranges, pieces, linearity, nesting and divergence."""

import sympy as sp
from sympy.core.relational import Relational

from symgm.symbolic.domains import put_in
from symgm.symbolic.polynomials import as_power, coefficients_in, is_zero
from symgm.symbolic.rules.crossings import crossings
from symgm.symbolic.rules.problem import NoRule, Problem, rule
from symgm.symbolic.rules.term import Term, monomials, read_term
from symgm.symbolic.rules.values import INFINITE, is_natural, is_small_integer
from symgm.symbolic.signs import is_whole, signs
from symgm.symbolic.tidy import tidy
from symgm.symbolic.work import spend_on_expansion

_CONTINUOUS = (sp.Abs, sp.Min, sp.Max)
_KINKED = (*_CONTINUOUS, sp.sign, sp.Heaviside, sp.Piecewise)


@rule("The range is empty or reversed")
def orientation(p: Problem) -> sp.Expr | None:
    if p.low == p.high and not p.is_sum:
        return sp.S.Zero
    length = p.high - p.low + (1 if p.is_sum else 0)
    if -1 not in signs(length, p.where) or not p.positive(-length):
        return sp.S.Zero if length == 0 else None
    return -p.over(p.f, p.high + 1, p.low - 1) if p.is_sum else -p.over(p.f, p.high, p.low)


@rule("The function is constant")
def constant_function(p: Problem) -> sp.Expr | None:
    if p.f.has(p.t):
        return None
    length = p.high - p.low + (1 if p.is_sum else 0)
    if length in INFINITE:
        return sp.oo * sign if (sign := p.sign(p.f)) else sp.S.Zero
    return p.f * length


@rule("Do the inner integral or sum first")
def inner_first(p: Problem) -> sp.Expr | None:
    if not p.f.has(sp.Integral, sp.Sum):
        return None
    return p.over(tidy(p.solver(p.f, p.inside, p.principal), p.inside))


@rule("Take the function piece by piece")
def piece_by_piece(p: Problem) -> sp.Expr | None:
    """Split the range at the first kink or jump, or else put in the branch that applies throughout."""
    kinks = (x for x in sp.postorder_traversal(p.f) if isinstance(x, _KINKED) and x.has(p.t))
    if (kink := next(kinks, None)) is None:
        return None
    if isinstance(kink, sp.Piecewise):  # whose cases may end at the smaller of two parameters
        inner = (x for pair in kink.args for x in sp.postorder_traversal(pair.cond))
        kink = next((x for x in inner if isinstance(x, sp.Min | sp.Max)), kink)
    if isinstance(kink, sp.Piecewise):
        test = min(kink.atoms(Relational), key=str)
        gap = test.lhs - test.rhs
    else:
        gap = kink.args[0] - kink.args[1] if isinstance(kink, sp.Min | sp.Max) else kink.args[0]
    sign, roots = crossings(gap, p)

    def with_sign(sign: int) -> sp.Expr:
        if isinstance(kink, sp.Piecewise):
            piece = put_in(kink, {test: test.func(sign, 0)})
        elif isinstance(kink, sp.Min | sp.Max):
            piece = kink.func(kink.args[(sign > 0) == isinstance(kink, sp.Min)], *kink.args[2:])
        else:
            piece = sign * gap if isinstance(kink, sp.Abs) else kink.func(sign, *kink.args[1:])
        if piece is sp.nan:  # no branch applies
            raise NoRule
        return put_in(p.f, {kink: piece})

    for root in roots:
        if not p.is_sum and roots.count(root) % 2 == 0:  # one point is nothing to an integral
            continue
        if (parts := _split(p, root)) is not None:
            if p.is_sum and len(roots) == 1 and isinstance(kink, _CONTINUOUS) and not is_whole(root, p.where):
                last = sp.floor(root)  # the signs would not show on which side of the root this lies
                return p.over(with_sign(-sign), high=last) + p.over(with_sign(sign), low=last + 1)
            return parts
        sign *= 1 if p.high == sp.oo or (p.low != -sp.oo and p.positive(p.high - root)) else -1
    return p.over(with_sign(sign))


def _split(p: Problem, root: sp.Expr) -> sp.Expr | None:
    """Return the node as a sum over the two sides of `root`, if that lies within its range."""
    if not p.is_sum:
        inside = p.positive(root - p.low) and p.positive(p.high - root)
        return p.over(p.f, high=root) + p.over(p.f, low=root) if inside else None
    if p.positive(p.low - root) or p.positive(root - p.high):
        return None
    if not is_whole(root, p.where):
        return p.over(p.f, high=sp.floor(root)) + p.over(p.f, low=sp.floor(root) + 1)
    return p.over(p.f, high=root - 1) + p.at(p.f, root) + p.over(p.f, low=root + 1)


@rule("Take the terms one by one")
def linearity(p: Problem) -> sp.Expr | None:
    """Multiply out a sum that is no polynomial. Polynomials are left to the rules that know their roots."""
    for factor in sp.Mul.make_args(p.f):
        base, n = as_power(factor)
        if base.is_Add and is_small_integer(n) and n > 0 and coefficients_in(base, p.t) is None:
            spend_on_expansion(factor)
            terms = sp.Add.make_args(sp.expand_multinomial(factor, deep=False))
            return sp.Add(*(p.over(p.f / factor * term) for term in terms))
    return None


@rule(linearity.name)
def linearity_on_line(p: Problem) -> sp.Expr | None:
    """Take the terms before the line is cut in two, since the halves are harder than the whole."""
    return linearity.apply(p) if p.low == -sp.oo else None


@rule("The integral diverges at an end of its range")
def divergence(p: Problem) -> sp.Expr | None:
    """Return ±∞ if the integral diverges. Later rules rely on this for every form that they accept."""
    try:
        term = read_term(p)
    except NoRule:
        return None  # nor can they read it
    found = {_divergence_at(end, term, p) for end in (p.low, p.high)} - {0}
    if len(found) > 1:
        raise NoRule
    return found.pop() * sp.oo if found else None


def _divergence_at(end: sp.Expr, term: Term, p: Problem) -> int:
    """Return the integrand's sign near an end at which it is shown not to be integrable, or else 0."""
    direction = 1 if end == sp.oo else -1 if end == 0 == p.low else 0
    growth = monomials(term.growth, p.t)
    if growth is None or end == -sp.oo:
        return 0
    power, coefficient = _dominant(growth, direction, p) if growth and direction else (0, 0)
    explodes = p.sign(coefficient) if p.positive(direction * power) else 0
    order, scale = sp.S.Zero, term.constant
    for base, exponent in term.powers if explodes >= 0 else ():
        if (parts := monomials(base, p.t)) is None:
            return 0
        power, coefficient = _dominant(parts, direction, p) if direction else (0, p.at(base, end))
        if is_zero(coefficient):
            power, coefficient = 1, p.at(base.diff(p.t), end) * (1 if end == p.low else -1)
        elif not is_natural(exponent) and not p.sign(coefficient):
            raise NoRule
        order += power * exponent
        scale *= coefficient**exponent if exponent.is_Integer else 1
    if explodes < 0 or (not explodes and p.positive(-1 - order if direction > 0 else 1 + order)):
        return 0
    if not (sign := p.sign(scale)):
        raise NoRule
    return sign


def _dominant(parts: dict[sp.Expr, sp.Expr], direction: int, p: Problem) -> tuple[sp.Expr, sp.Expr]:
    """Return the largest of several powers of t at ∞ (direction 1) or at 0 (−1), and its coefficient."""
    best, *rest = parts
    for power in rest:
        best = power if p.positive(direction * (power - best)) else best
    return best, parts[best]
