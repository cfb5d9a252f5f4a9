"""What the two readers share: numbers, names and calls, checked and built as they were written."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import sympy as sp
from gmpy2 import mpz
from sympy.logic.boolalg import Boolean

from symgm.errors import InputError
from symgm.formula import nodes
from symgm.formula.abbreviations import moment
from symgm.formula.hints import hint_for
from symgm.formula.literal import divide, literal, minimum, multiply, power
from symgm.formula.nodes import BINDERS, Expectation, Piecewise
from symgm.formula.rewrite import MAX_EXACT_DIGITS, TOO_LARGE, relation
from symgm.formula.symbols import symbol
from symgm.functions import ALIASES, FUNCTIONS

MAX_LENGTH = 50_000  # characters of one formula
MAX_DEPTH = 60  # of nested brackets and calls
MAX_DERIVATIVE = 20  # the highest order
MAX_TERMS = 100  # of a series

NUMBER = re.compile(r"(?P<whole>[0-9]+|(?=\.[0-9]))(?:\.(?P<part>[0-9]*))?(?:[eE](?P<power>[-+]?[0-9]+))?")
CONSTANTS = {"pi": sp.pi, "e": sp.E, "oo": sp.oo, "EulerGamma": sp.EulerGamma, "Catalan": sp.Catalan}
CONSTANTS["gamma_E"] = sp.EulerGamma  # as it is written in LaTeX
LOGIC = {"And": sp.And, "Or": sp.Or, "Not": sp.Not}
ROOTS = {"sqrt": 2, "cbrt": 3}
LAW_CALLS = {kind.name: kind for kind in (nodes.Pdf, nodes.Cdf, nodes.Quantile)}
RULE_CALLS = {kind.name: kind for kind in (nodes.RuleShare, nodes.RuleRisk)}
MINIMA = ("inf", "argmin")
OTHER_CALLS: tuple[str, ...] = ("Piecewise", "Limit", "diff", "E", "Eq", "Ne", "digamma", "series")
OTHER_CALLS += ("shrinkage_risk", *ROOTS, *LAW_CALLS, *RULE_CALLS, *MINIMA)
AVERAGES = {"E": "E", "P": "P", "Pr": "P", "Var": "Var", "var": "Var", "Cov": "Cov", "cov": "Cov"}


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

    @contextmanager
    def arguments_of(self, name: str) -> Iterator[None]:
        """Return a context in which the arguments of this function are read. Those of some hold a law."""
        outer, self.laws = self.laws, self.laws or name in LAW_CALLS
        try:
            yield
        finally:
            self.laws = outer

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
        if name in (*BINDERS, *MINIMA, "Limit"):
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
        if name in LAW_CALLS:
            _expect(name, args, [sp.Expr] * 2, f"a law and a number, as in {name}(Normal(0, 1), 0.9)")
            if nodes.has_undefined_function(args[1]):
                raise InputError(f"{name} takes the law first, and then a number")
            return LAW_CALLS[name](*args)
        if name in RULE_CALLS:
            _expect(name, args, [sp.Expr], "one argument")
            return RULE_CALLS[name](*args)
        if name == "shrinkage_risk":
            usage = "(h, s, p, lambda), where s is the name of ‖x‖² in h"
            _expect(name, args, [sp.Expr, sp.Symbol, sp.Expr, sp.Expr], usage)
            return nodes.ShrinkageRisk(args[0], args[1:])
        if name == "series":
            return _series(args)
        if self.laws and not any(isinstance(arg, str) for arg in args):
            return sp.Function(name)(*args)
        known = (x for x in (*FUNCTIONS, *BINDERS, *OTHER_CALLS) if x != "E")
        raise InputError(f"{name} is not a function; {hint_for(name, known)}")

    def average(self, name: str, operands: Sequence[Any], given: Sequence[Any]) -> sp.Expr:
        """Return E, P, Var or Cov of the operands. In P and after the bar, a comma means "and"."""
        name = AVERAGES[name]
        _expect(f"a bar in {name}", given, [Boolean] * len(given), "an event after it, such as X > 0")
        if name == "P":
            _expect(name, operands, [Boolean] * max(len(operands), 1), "an event, such as X > 0")
            operands = [indicator(literal(sp.And, operands))]
        count = 2 if name == "Cov" and operands[1:] else 1
        _expect(name, operands, [sp.Expr] * count, "two formulas" if name == "Cov" else "one formula")
        return moment(operands, [indicator(literal(sp.And, given))] if given else [], name in ("Var", "Cov"))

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


def indicator(event: Boolean) -> sp.Expr:
    """Return the formula that is 1 where the event happens, and 0 elsewhere."""
    return Piecewise((1, event), (0, True))


def _expect(name: str, args: Sequence[Any], kinds: Sequence[type], usage: str) -> None:
    def fits(arg: Any, kind: type) -> bool:
        return isinstance(arg, kind) and not (kind is Boolean and isinstance(arg, sp.Symbol))

    if len(args) != len(kinds) or not all(map(fits, args, kinds)):
        raise InputError(f"{name} takes {usage}")


def _binder(name: str, args: Sequence[Any]) -> sp.Expr:
    usage = "(f, (x, a, b)), where x is a name"
    _expect(name, args, [sp.Expr] + [sp.Tuple] * max(len(args) - 1, 1), usage)
    node = args[0]
    if name in ("argmax", "argmin", "findroot") and args[2:]:
        raise InputError(f"{name} takes one variable")
    for limits in args[1:]:
        _expect(name, limits, [sp.Symbol, sp.Expr, sp.Expr], usage)
        if node is sp.nan:
            raise InputError(f"the first argument of {name} is undefined")
        node = minimum(node, limits, name == "argmin") if name in MINIMA else BINDERS[name](node, limits)
    return node


def _series(args: Sequence[Any]) -> sp.Expr:
    usage = f"(f, x, a, n), where x is a name and n is a number of terms from 1 to {MAX_TERMS}"
    _expect("series", args, [sp.Expr, sp.Symbol, sp.Expr, sp.Integer], usage)
    if not 1 <= args[3] <= MAX_TERMS:
        raise InputError(f"series takes {usage}")
    if args[2].has(args[1]):
        raise InputError(f"the point that {args[1]} tends to may not depend on {args[1]}")
    return nodes.LeadingTerms(*args)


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
