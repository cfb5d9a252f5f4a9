"""Building nodes with SymPy's own rewriting, where that is quick.

SymPy simplifies as it builds. That can take for ever (9^9^9), which is refused here. It also forgets where a
formula has a value: sqrt(x)^2 becomes x. So a rewritten formula equals the written one wherever that has a
value, and says nothing of the other points. literal.py builds formulas that stay as they are.
"""

from collections.abc import Sequence
from typing import Any

import sympy as sp
from sympy.functions.elementary.trigonometric import TrigonometricFunction
from sympy.logic.boolalg import Boolean

from symgm.errors import TooLarge
from symgm.formula.constants import has_sign
from symgm.formula.nodes import divergent_parts
from symgm.functions import FUNCTIONS, NAMES

MAX_EXACT_DIGITS = 100_000
TOO_LARGE = f"an exact number may have at most {MAX_EXACT_DIGITS:,} digits"
SMALL = 1000  # the largest argument, or denominator of an exponent, at which SymPy works out exact values
MAX_REWRITTEN_BITS = 1000  # SymPy may test a function's argument for primality
MAX_FACTORED_BITS = 4000  # of an integer under a root
MAX_POWER_BITS = 2**23  # of a power that arises in the course of a computation
LARGEST_TRIED_FACTOR = 2**15  # of a base under a high root

RELATIONS = {"=": sp.Eq, "!=": sp.Ne, "<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge}
REVERSED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}  # for an inequality whose sides are swapped

# Asked for an integer's sign, SymPy tries related facts in random order, and may test a huge number for
# primality first. These direct answers change no result.
_SIGN_TESTS = {
    "negative": lambda n: n.p < 0,
    "nonnegative": lambda n: n.p >= 0,
    "nonpositive": lambda n: n.p <= 0,
    "nonzero": lambda n: n.p != 0,
}
for _prefix in ("", "extended_"):
    sp.Integer._prop_handler.update({_prefix + fact: test for fact, test in _SIGN_TESTS.items()})
sp.Integer._prop_handler["even"] = lambda n: n.p % 2 == 0
sp.Expr._eval_is_extended_positive_negative = has_sign
# SymPy sorts numbers by comparing them, which raises TypeError for NaN: a part that has no value.
type(sp.nan).sort_key = lambda self, order=None: (sp.oo.sort_key()[0], (1, ()), (), sp.S.One)


def _integer_power(n: sp.Integer, r: sp.Expr, own: Any = sp.Integer._eval_power) -> sp.Expr | None:
    """Leave an inexact root of a long integer as it is. SymPy would test the integer for primality."""
    is_long_root = r.is_Rational and r > 0 and n.p >> MAX_FACTORED_BITS > 0
    return None if is_long_root and not sp.integer_nthroot(n.p, r.q)[1] else _rational_power(n, r, own)


def _rational_power(x: sp.Rational, r: sp.Expr, own: Any = sp.Rational._eval_power) -> sp.Expr | None:
    """Refuse a huge power wherever it arises, since no time limit can interrupt its computation."""
    if r.is_Rational and abs(r.p) * (bit_size(x) - 1) > MAX_POWER_BITS * r.q:
        raise TooLarge(TOO_LARGE)
    return own(x, r)


def _product_power(product: sp.Mul, r: sp.Expr, own: Any = sp.Mul._eval_power) -> sp.Expr | None:
    """Leave √(x²·y) as it is. SymPy would make it |x|·√y, which has no value where x = 0 and y < 0."""
    is_root = r.is_Rational and r.q > 1 and r.p > 0
    taken_out = (x for x in product.args if is_root and x.free_symbols and x.is_extended_nonnegative)
    may_vanish = any(not x.is_extended_positive for x in taken_out)
    return None if may_vanish and not product.is_extended_nonnegative else own(product, r)


sp.Integer._eval_power, sp.Rational._eval_power = _integer_power, _rational_power
sp.Mul._eval_power = _product_power


def relation(left: sp.Expr, operator: str, right: sp.Expr) -> Boolean:
    """Return the relation, left undecided: SymPy would decide it in floating point."""
    return RELATIONS[operator](left, right, evaluate=False)


def bit_size(number: sp.Rational) -> int:
    """Return the number of bits in the numerator or the denominator, whichever is longer."""
    return max(abs(number.p), number.q).bit_length()


def is_huge_power(base: sp.Expr, exponent: sp.Expr) -> bool:
    """Tell whether SymPy would work out base^exponent as a number of too many digits."""
    if not exponent.is_Rational:
        return False
    factors = (factor.as_base_exp()[0] for factor in sp.Mul.make_args(base))
    bits = sum(bit_size(f) - 1 for f in factors if f.is_Rational and f)
    return bool(abs(exponent) * bits * 3 > MAX_EXACT_DIGITS * 10)


def raised(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    """Return base^exponent. For 18^0.999999999 SymPy would compute 3^999999998, so each prime goes alone."""
    if base is sp.E:
        return apply("exp", [exponent])
    if is_huge_power(base, exponent):
        raise TooLarge(TOO_LARGE)
    factor, rest = base.as_coeff_Mul(rational=True)
    if not (exponent.is_Rational and exponent.q > SMALL and factor):
        return base**exponent
    primes = sp.factorrat(abs(factor), limit=LARGEST_TRIED_FACTOR)
    signed = (sp.sign(factor) * rest) ** exponent
    return sp.Mul(signed, *(sp.S(p) ** (n * exponent) for p, n in primes.items()))


def _has_awkward_angle(arg: sp.Expr) -> bool:
    """Tell whether this is ±sin(c) or the like, whose inverse SymPy would find by floating point."""
    call = arg.as_coeff_Mul()[1]
    if not (isinstance(call, TrigonometricFunction) and call.is_number):
        return False
    multiple, unit = call.args[0].as_coeff_Mul(rational=True)
    return unit not in (1, sp.pi) or max(abs(multiple.p), multiple.q) > SMALL


def apply(name: str, args: Sequence[Any]) -> sp.Expr:
    """Return the function of this name at `args`, rewritten by SymPy only where that is quick and safe."""
    function = FUNCTIONS[name]
    if function.node in (sp.Min, sp.Max) and sp.nan in args:
        return sp.nan
    if function.node is sp.exp:
        for factor, rest in (term.as_coeff_Mul() for term in sp.Add.make_args(args[0])):
            if isinstance(rest, sp.log) and is_huge_power(rest.args[0], factor):
                raise TooLarge(TOO_LARGE)
    if function.rewrite == "small":
        rewrite = all(arg.is_Rational and abs(arg) <= SMALL for arg in args)
    elif function.rewrite == "symbolic":
        rewrite = all(arg.is_Number or (arg.free_symbols and len(args) == 1) for arg in args)
        rewrite = rewrite and all(part.free_symbols for part in divergent_parts(args[0]))
    else:
        rewrite = function.rewrite == "always"
        rewrite = rewrite and not (args[0].is_Rational and bit_size(args[0]) > MAX_REWRITTEN_BITS)
        rewrite = rewrite and not _has_awkward_angle(args[0])
    return function.node(*args) if rewrite else function(*args)


def rewritten(kind: Any, args: Sequence[Any]) -> sp.Basic:
    """Return the node of this SymPy class with these arguments, simplified."""
    if kind is sp.Pow:
        return raised(*args)
    return apply(NAMES[kind], args) if kind in NAMES else kind(*args)
