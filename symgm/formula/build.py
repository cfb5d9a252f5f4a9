"""What the two readers share: numbers, names and calls, checked and built as they were written."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import pairwise
from typing import Any

import sympy as sp
from gmpy2 import mpz
from sympy.logic.boolalg import Boolean

from symgm.errors import InputError
from symgm.formula.literal import divide, literal, multiply, power
from symgm.formula.nodes import BINDERS, Expectation, Piecewise
from symgm.formula.rewrite import MAX_EXACT_DIGITS, TOO_LARGE, relation
from symgm.formula.symbols import symbol
from symgm.functions import ALIASES, FUNCTIONS

MAX_LENGTH = 50_000  # characters of one formula
MAX_DEPTH = 60  # of nested brackets and calls
MAX_DERIVATIVE = 20  # the highest order

NUMBER = re.compile(r"(?P<whole>[0-9]+|(?=\.[0-9]))(?:\.(?P<part>[0-9]*))?(?:[eE](?P<power>[-+]?[0-9]+))?")
CONSTANTS = {"pi": sp.pi, "e": sp.E, "oo": sp.oo}
LOGIC = {"And": sp.And, "Or": sp.Or, "Not": sp.Not}
ROOTS = {"sqrt": 2, "cbrt": 3}
OTHER_CALLS = ("Piecewise", "Limit", "diff", "E", "Eq", "Ne", "digamma", *ROOTS)


def number(text: str) -> sp.Rational:
    """Return the exact value of an unsigned decimal that NUMBER matches."""
    whole, part, exponent = NUMBER.fullmatch(text).groups("")  # type: ignore[union-attr]
    if len(exponent) > 9 or max(abs(int(exponent or 0)), len(text)) > MAX_EXACT_DIGITS:
        raise InputError(TOO_LARGE)
    digits, shift = int(mpz(whole + part)), int(exponent or 0) - len(part)
    return sp.Integer(digits * 10**shift) if shift >= 0 else sp.Rational(digits, 10**-shift)


class Builder:
    """Builds one formula.

    `variables` are known to be numbers, and `random` ones have a law. With `laws`, any name may be called.
    """

    def __init__(
        self, variables: Iterable[sp.Symbol] = (), laws: bool = False, random: Iterable[sp.Symbol] = ()
    ) -> None:
        self.variables, self.random = frozenset(variables), frozenset(random)
        self.laws = laws

    def name(self, text: str) -> sp.Expr:
        """Return the symbol or the constant that is spelt so."""
        named = symbol(text)
        return named if named in self.variables else CONSTANTS.get(named.name, named)

    def product(self, *factors: sp.Expr) -> sp.Expr:
        """Return the product of factors that were written in this order."""
        return multiply(*factors)

    def power(self, base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
        """Return a power that was written with a raised exponent."""
        return power(base, exponent)

    def chain(self, sides: Sequence[sp.Expr], operators: Sequence[str]) -> Boolean:
        """Return a < b <= c as one condition."""
        links = [relation(a, op, b) for (a, b), op in zip(pairwise(sides), operators, strict=True)]
        return literal(sp.And, links)

    def call(self, name: str, args: Sequence[Any]) -> Any:
        """Return name(*args), where brackets of several items are Tuples."""
        name = ALIASES.get(name, name)
        if name in FUNCTIONS or name in ROOTS:
            return self._function(name, args)
        if name in BINDERS or name == "Limit":
            return _limit(args) if name == "Limit" else _binder(name, args)
        if name == "Piecewise":
            return _piecewise(args)
        if name in LOGIC:
            _expect(name, args, [Boolean] * (1 if name == "Not" else max(len(args), 1)), "conditions")
            return literal(LOGIC[name], args)
        if name in ("Eq", "Ne"):
            _expect(name, args, [sp.Expr] * 2, "two formulas")
            return relation(args[0], "=" if name == "Eq" else "!=", args[1])
        if name in ("E", "digamma"):
            _expect(name, args, [sp.Expr], "one formula")
            return Expectation(args[0]) if name == "E" else literal(sp.polygamma, [sp.S.Zero, args[0]])
        if name == "diff":
            return _derivative(args)
        if self.laws and not any(isinstance(arg, str) for arg in args):
            return sp.Function(name)(*args)
        known = {known.lower(): known for known in (*FUNCTIONS, *BINDERS, *OTHER_CALLS) if known != "E"}
        close = get_close_matches(name.lower(), known, n=1, cutoff=0.75)
        hint = f"for a product, write {name}*(…)" + f", or add the condition “{name} function”" * (
            len(name) == 1
        )
        hint = f"did you mean {known[close[0]]}?" if close else hint
        raise InputError(f"{name} is not a function; {hint}")

    def _function(self, name: str, args: Sequence[Any]) -> sp.Expr:
        arities = (1,) if name in ROOTS else FUNCTIONS[name].arities
        if name == "hyper":
            _expect(name, args, [sp.Tuple, sp.Tuple, sp.Expr], "([a, b], [c], z)")
            _expect(name, [*args[0], *args[1]], [sp.Expr] * (len(args[0]) + len(args[1])), "lists of numbers")
        else:
            wanted = " or ".join(map(str, arities)) if len(arities) < 3 else f"1 to {arities[-1]}"
            count = len(args) if len(args) in arities else arities[0]
            _expect(name, args, [sp.Expr] * count, f"{wanted} argument{'' if wanted == '1' else 's'}")
        if name in ROOTS:
            return power(args[0], sp.Rational(1, ROOTS[name]))
        if name == "log" and len(args) == 2:
            return divide(self._function("log", args[:1]), self._function("log", args[1:]))
        return literal(FUNCTIONS[name].node, args)


def _expect(name: str, args: Sequence[Any], kinds: Sequence[type], usage: str) -> None:
    def fits(arg: Any, kind: type) -> bool:
        return isinstance(arg, kind) and not (kind is Boolean and isinstance(arg, sp.Symbol))

    if len(args) != len(kinds) or not all(map(fits, args, kinds)):
        raise InputError(f"{name} takes {usage}")


def _binder(name: str, args: Sequence[Any]) -> sp.Expr:
    usage = "(f, (x, a, b)), where x is a name"
    _expect(name, args, [sp.Expr] + [sp.Tuple] * max(len(args) - 1, 1), usage)
    node = args[0]
    for limits in args[1:]:
        _expect(name, limits, [sp.Symbol, sp.Expr, sp.Expr], usage)
        if node is sp.nan:
            raise InputError(f"the first argument of {name} is undefined")
        node = BINDERS[name](node, limits)
    return node


def _limit(args: Sequence[Any]) -> sp.Expr:
    side = args[3] if len(args) == 4 and args[3] in ("+", "-") else "+-"
    usage = "(f, x, a), and then '+' or '-' for one side"
    _expect("Limit", args if side == "+-" else args[:3], [sp.Expr, sp.Symbol, sp.Expr], usage)
    if args[2].has(args[1]):
        raise InputError(f"the point that {args[1]} tends to may not depend on {args[1]}")
    return sp.Limit(*args[:3], dir=side)


def _derivative(args: Sequence[Any]) -> sp.Expr:
    usage = f"(f, x) or (f, x, n), with n at most {MAX_DERIVATIVE}"
    _expect("diff", args[:2], [sp.Expr, sp.Symbol], usage)
    orders = [arg for arg in args[2:] if not isinstance(arg, sp.Symbol)]
    _expect("diff", orders, [sp.Integer] * len(orders), usage)
    repeated = any(a in orders and b in orders for a, b in pairwise(args[1:]))
    if repeated or len(args) > MAX_DERIVATIVE or not all(0 <= order <= MAX_DERIVATIVE for order in orders):
        raise InputError(f"diff takes {usage}")
    return literal(sp.Derivative, args)


def _piecewise(args: Sequence[Any]) -> sp.Expr:
    usage = "pairs (value, condition)"
    _expect("Piecewise", args, [sp.Tuple] * max(len(args), 1), usage)
    for pair in args:
        _expect("Piecewise", pair, [sp.Expr, Boolean], usage)
    return Piecewise(*args)
