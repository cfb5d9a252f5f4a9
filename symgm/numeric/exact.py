"""Putting exact numbers into a formula.

Balls can never show that a value is exactly 0, lies exactly on a tie or a kink, or is 0/0. This can.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache

import sympy as sp
from flint import arb, fmpq
from mpmath.libmp import NoConvergence

from symgm.budget import spend
from symgm.errors import NO_VALUE, Undefined
from symgm.formula.derivatives import differentiated
from symgm.formula.literal import literal
from symgm.formula.rewrite import SMALL, bit_size, is_huge_power, rewritten
from symgm.functions import RECORDS
from symgm.numeric.compile import compile_ball, is_costly, is_enclosed
from symgm.numeric.cost import PER_REWRITTEN_NODE
from symgm.numeric.domains import NO_BRANCH, NotReal, check_domain, has_domain
from symgm.precision import working_precision

Point = Mapping[sp.Symbol, sp.Expr]

SHORT_OPS, SHORT_POWER = 40, 9  # the size of a number, and the exponents in it, that are multiplied out
SIGN_BITS = 256  # at which the sign of a number under Abs is read


def exactly_at(node: sp.Basic, point: Point) -> sp.Basic:
    """Return the formula at `point`, worked out as far as is exact and cheap, or raise Undefined.

    Unlike `literal.put`, this visits only the branches that apply, and checks the domain of each function.
    Integrals and the like, and numbers too large to write out, keep their symbols.
    """

    @cache  # since a part may occur many times
    def at(part: sp.Basic) -> sp.Basic:
        return point.get(part, part) if part.is_Atom else _from_parts(part, point, at)

    return at(node)


def _from_parts(node: sp.Basic, point: Point, at: Callable[[sp.Basic], sp.Basic]) -> sp.Basic:
    spend(3 * PER_REWRITTEN_NODE)
    if is_enclosed(node):
        return node
    if isinstance(node, sp.Derivative):
        at(node.expr)  # raises where the function itself has no value
        return at(differentiated(node))
    if isinstance(node, sp.Piecewise):
        return _branch(node, point)
    # One part can settle a condition though another is undefined, as in x < 0 | log(x) < 0.
    for arg in node.args if isinstance(node, sp.And | sp.Or) else ():
        with suppress(Undefined):
            if (truth := at(arg)) is node.zero:
                return truth
    args = [at(arg) for arg in node.args]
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
    if (finite := _written_out(node, args)) is not None:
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


def _written_out(node: sp.Basic, args: Sequence[sp.Basic]) -> sp.Expr | None:
    """Return a function as a sum or a product: mostly a finite one, which may then be rational."""
    if isinstance(node, sp.Abs) and not ((x := args[0]).free_symbols or x.is_Number):
        with working_precision(SIGN_BITS):
            ball = compile_ball(x, ())()
        return x if ball > 0 else -x if ball < 0 else None
    function = RECORDS.get(type(node))
    value = function.exact(*args) if function and function.exact else None
    return literal(sp.Sum, value.args) if isinstance(value, sp.Sum) else value


def _branch(node: sp.Piecewise, point: Point) -> sp.Basic:
    for value, condition in node.args:
        applies = exactly_at(condition, point)
        if applies is sp.true:
            return exactly_at(value, point)
        if applies is not sp.false:
            return node
    raise NotReal(NO_BRANCH)
