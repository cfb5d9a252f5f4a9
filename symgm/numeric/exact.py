"""Putting exact numbers into a formula.

Balls can never show that a value is exactly 0, lies exactly on a tie or a kink, or is 0/0. This can.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from math import prod
from typing import Any

import sympy as sp
from flint import arb, fmpq
from mpmath.libmp import NoConvergence

from symgm.budget import spend
from symgm.errors import NO_VALUE, Undefined
from symgm.formula.derivatives import differentiated
from symgm.formula.literal import literal
from symgm.formula.nodes import Sum
from symgm.formula.rewrite import SMALL, bit_size, is_huge_power, rewritten
from symgm.numeric.compile import compile_ball, is_costly, is_enclosed
from symgm.numeric.cost import PER_REWRITTEN_NODE
from symgm.numeric.domains import NO_BRANCH, NotReal, check_domain, has_domain
from symgm.precision import working_precision

Point = Mapping[sp.Symbol, sp.Expr]

SHORT_OPS, SHORT_POWER = 40, 9  # the size of a number, and the exponents in it, that are multiplied out


def substitute(node: sp.Basic, point: Point) -> sp.Basic:
    """Return the formula at `point`, worked out as far as is exact and cheap, or raise Undefined.

    Unlike `literal.put`, this visits only the branches that apply, and checks the domain of each function.
    Integrals and the like, and numbers too large to write out, keep their symbols.
    """
    if node.is_Atom:
        return point.get(node, node)
    spend(3 * PER_REWRITTEN_NODE)
    if is_enclosed(node):
        return node
    if isinstance(node, sp.Derivative):
        substitute(node.expr, point)  # raises where the function itself has no value
        return substitute(differentiated(node), point)
    if isinstance(node, sp.Piecewise):
        return _branch(node, point)
    # One part can settle a condition though another is undefined, as in x < 0 | log(x) < 0.
    for arg in node.args if isinstance(node, sp.And | sp.Or) else ():
        with suppress(Undefined):
            if (truth := substitute(arg, point)) is node.zero:
                return truth
    args = [substitute(arg, point) for arg in node.args]
    if any(map(is_costly, args)):  # which may have no value, and so must not cancel
        return literal(node.func, args)
    if node.is_Relational:
        gap = args[0] - args[1] if args[0] != args[1] else sp.S.Zero
        gap = sp.expand(gap) if not gap.free_symbols and _is_short(gap) else gap
        return node.func(gap, 0) if gap.is_Number and gap is not sp.nan else node.func(*args, evaluate=False)
    name = type(node).__name__
    numbers = [x for arg in args for x in (arg if isinstance(arg, sp.Tuple) else [arg])]
    if has_domain(node) and not any(x.free_symbols for x in numbers):
        with working_precision(64 + 2 * sum(bit_size(x) for x in sp.Tuple(*numbers).atoms(sp.Rational))):
            check_domain(node, [_balls(arg) for arg in args])
    if node.is_Pow and (is_huge_power(*args) or _is_high_root(*args)):
        return node
    if (finite := _written_out(name, args)) is not None:
        spend(PER_REWRITTEN_NODE * sum(map(bit_size, finite.atoms(sp.Rational))))
        return finite
    try:
        value = rewritten(node.func, args)
    except (ValueError, NoConvergence, OverflowError):  # SymPy factors numbers and asks mpmath for signs
        return node
    if value in (sp.zoo, sp.nan):
        raise Undefined("division by zero" if node.is_Pow else f"{name} has no value here")
    if value.has(sp.I):
        raise NotReal(f"{name} is not real here")
    return value


def _is_short(number: sp.Expr) -> bool:
    """Tell whether multiplying out is quick. It shows that the root of a polynomial is one."""
    exponents = (x.exp for x in number.atoms(sp.Pow))
    return sp.count_ops(number) < SHORT_OPS and all(n.is_Rational and abs(n) < SHORT_POWER for n in exponents)


def _is_high_root(base: sp.Expr, exponent: sp.Expr) -> bool:
    """Tell whether SymPy would be slow, since it raises the base's factors to the exponent's denominator."""
    number = base.as_coeff_Mul()[0]
    size = bit_size(number) - 1 if number.is_Rational else 0
    return exponent.is_Rational and exponent.q > 1 and size * exponent.q > 20 * SMALL


def _balls(arg: sp.Basic) -> arb | list:
    if isinstance(arg, sp.Tuple):
        return list(map(_balls, arg))
    if arg.is_Rational:
        return arb(fmpq(arg.p, arg.q))
    with suppress(*NO_VALUE):
        return compile_ball(arg, ())()
    return arb.nan()


def _written_out(name: str, args: Sequence[sp.Basic]) -> sp.Expr | None:
    """Return a special function as a sum or a product: mostly a finite one, which may then be rational."""

    def counts(x: sp.Basic) -> bool:
        return x.is_Integer and 0 <= x <= SMALL

    call: list[Any] = [name, *args]
    match call:
        case "hyper", upper, lower, z if z.is_Rational and all(x.is_Rational for x in (*upper, *lower)):
            if ends := [-a for a in upper if counts(-a)]:
                total = sp.S.One
                for k in reversed(range(min(ends))):
                    total = 1 + total * z * prod(a + k for a in upper) / prod(b + k for b in (*lower, 1))
                return total
            if z == 1 and len(upper) > len(lower) > 1:  # Arb cannot bound so slow a series
                k = sp.Dummy("k", real=True)
                rising = [[sp.rf(x, k, evaluate=False) for x in xs] for xs in (upper, (*lower, 1))]
                return Sum(sp.Mul(*rising[0]) / sp.Mul(*rising[1]), (k, 0, sp.oo))
        case "hyperu", a, b, z if counts(-a) and b.is_Rational and z.is_Rational:
            terms = (sp.binomial(-a, k) * sp.rf(b + k, -a - k) * (-z) ** k for k in range(1 - a))
            return (-1) ** a * sum(terms)
        case "beta", a, b if a.is_Rational and b.is_Rational and (counts(a) or counts(b)):
            whole, other = (a, b) if counts(a) else (b, a)
            return sp.factorial(whole - 1) / sp.rf(other, whole)
        case "harmonic", n, *order if counts(n) and all(counts(abs(x)) for x in order):
            return sp.Add(*(sp.Integer(k) ** -(order or [1])[0] for k in range(1, n + 1)))
        case "zeta", s, *a if counts(-s) and all(x.is_Rational for x in a):
            return -sp.bernoulli(1 - s, *(a or [1])) / (1 - s)
        case "Abs", x if not (x.free_symbols or x.is_Number or is_costly(x)):
            with working_precision(256):
                ball = compile_ball(x, ())()
            return x if ball > 0 else -x if ball < 0 else None
        case "expint", n, x if x == 0 and n.is_Rational:
            return 1 / (n - 1)
    return None


def _branch(node: sp.Piecewise, point: Point) -> sp.Basic:
    for value, condition in node.args:
        applies = substitute(condition, point)
        if applies is sp.true:
            return substitute(value, point)
        if applies is not sp.false:
            return node
    raise NotReal(NO_BRANCH)
