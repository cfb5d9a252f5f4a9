"""Making SymPy nodes for the two readers.

SymPy simplifies as it builds. That can take for ever (9^9^9), and it forgets where a formula had a value
(sqrt(x)^2 becomes x, and a divergent integral less itself 0). The builder refuses the first. Against the
second it keeps a record or, where no condition on the free symbols will do, leaves the need in the formula.
"""

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from difflib import get_close_matches
from itertools import pairwise
from typing import Any

import sympy as sp
from gmpy2 import mpz
from sympy.logic.boolalg import Boolean

from symgm.errors import InputError
from symgm.formula.functions import (
    ALIASES,
    BINDERS,
    FUNCTIONS,
    Expectation,
    Naught,
    differentiated,
    divergent_parts,
)
from symgm.formula.names import symbol

MAX_LENGTH = 50_000
MAX_DEPTH = 60
MAX_EXACT_DIGITS = 100_000
MAX_DERIVATIVE = 20
SMALL = 1000

NUMBER = re.compile(r"(?P<whole>[0-9]+|(?=\.[0-9]))(?:\.(?P<part>[0-9]*))?(?:[eE](?P<power>[-+]?[0-9]+))?")
CONSTANTS = {"pi": sp.pi, "e": sp.E, "oo": sp.oo}
RELATIONS = {"=": sp.Eq, "!=": sp.Ne, "<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge}
LOGIC = {"And": sp.And, "Or": sp.Or, "Not": sp.Not}
OTHER_CALLS = ("Piecewise", "Limit", "diff", "E", "Eq", "Ne", "digamma")
_TOO_LARGE = f"an exact number may have at most {MAX_EXACT_DIGITS:,} digits"


def relation(left: sp.Expr, operator: str, right: sp.Expr) -> Boolean:
    """The relation, left undecided: SymPy would decide it in floating point."""
    return RELATIONS[operator](left, right, evaluate=False)


def number(text: str) -> sp.Rational:
    """The exact value of an unsigned decimal that NUMBER matches."""
    whole, part, power = NUMBER.fullmatch(text).groups("")  # type: ignore[union-attr]
    if len(power) > 9 or max(abs(int(power or 0)), len(text)) > MAX_EXACT_DIGITS:
        raise InputError(_TOO_LARGE)
    digits, shift = int(mpz(whole + part)), int(power or 0) - len(part)
    return sp.Integer(digits * 10**shift) if shift >= 0 else sp.Rational(digits, 10**-shift)


def is_huge_power(base: sp.Expr, exponent: sp.Expr) -> bool:
    """Whether SymPy would work out base^exponent as a number of too many digits."""
    if not exponent.is_Rational:
        return False
    factors = (factor.as_base_exp()[0] for factor in sp.Mul.make_args(base))
    bits = sum(max(abs(f.p), f.q).bit_length() - 1 for f in factors if f.is_Rational and f)
    return bool(abs(exponent) * bits * 3 > MAX_EXACT_DIGITS * 10)


def raised(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    """base^exponent. For 18^0.999999999 SymPy would compute 3^999999998, so each prime is raised alone."""
    factor, rest = base.as_coeff_Mul(rational=True)
    if not (exponent.is_Rational and exponent.q > SMALL and factor):
        return base**exponent
    primes = sp.factorrat(abs(factor), limit=2**15)
    return sp.Mul(
        (sp.sign(factor) * rest) ** exponent, *(sp.S(p) ** (n * exponent) for p, n in primes.items())
    )


def apply(name: str, args: Sequence[Any]) -> sp.Expr:
    """A function of FUNCTIONS at `args`, rewritten by SymPy only where that is quick and safe."""
    function = FUNCTIONS[name]
    if name == "hyper":
        return sp.hyper(*args, evaluate=False)  # cancelling parameters can turn a polynomial into a series
    if name == "exp":
        for factor, rest in (term.as_coeff_Mul() for term in sp.Add.make_args(args[0])):
            if isinstance(rest, sp.log) and is_huge_power(rest.args[0], factor):
                raise InputError(_TOO_LARGE)
    if function.rewrite == "small":
        rewrite = all(arg.is_Rational and abs(arg) <= SMALL for arg in args)
    elif function.rewrite == "symbolic":
        rewrite = all(arg.is_Number or (arg.free_symbols and len(args) == 1) for arg in args)
        rewrite = rewrite and all(part.free_symbols for part in divergent_parts(args[0]))
    else:
        rewrite = function.rewrite == "always"
    return function.node(*args) if rewrite else function.node(*args, evaluate=False)


def uncancelled(value: sp.Expr, operands: Sequence[sp.Expr]) -> sp.Expr:
    """The value made of these operands, plus 0 times each integral or the like that it has lost."""
    if isinstance(value, sp.Piecewise):  # into whose cases SymPy has moved a power
        return value
    lost = {x for operand in operands for x in divergent_parts(operand) if not value.has(x)}
    return sp.Add(value, *map(Naught, lost)) if lost else value


def _provided(value: sp.Expr, needs: Sequence[Boolean]) -> sp.Expr:
    return sp.Piecewise((value, sp.And(*needs)), evaluate=False) if needs else value


class Builder:
    """Builds one formula.

    `variables` are known to be numbers, and `random` ones have a law. With `laws`, any name may be called.
    """

    def __init__(
        self, variables: Iterable[sp.Symbol] = (), laws: bool = False, random: Iterable[sp.Symbol] = ()
    ) -> None:
        self.variables, self.random = frozenset(variables), frozenset(random)
        self.laws = laws
        self.domain: list[Boolean] = []

    def name(self, text: str) -> sp.Expr:
        named = symbol(text)
        return named if named in self.variables else CONSTANTS.get(named.name, named)

    def divide(self, top: sp.Expr, bottom: sp.Expr) -> sp.Expr:
        return self.join(sp.Mul, [top, self.power(bottom, sp.S.NegativeOne)])

    def join(self, operation: type[sp.Add | sp.Mul], operands: Sequence[sp.Expr]) -> sp.Expr:
        return uncancelled(operation(*operands), () if self.laws else operands)

    def power(self, base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
        if base is sp.E:
            return apply("exp", [exponent])
        if is_huge_power(base, exponent):
            raise InputError(_TOO_LARGE)
        if exponent.is_Rational and not exponent.is_Integer:
            self._require(base, ">" if exponent < 0 else ">=", 0)
        elif exponent.is_Integer and exponent < 0:
            self._require(base, "!=", 0)
        elif not exponent.is_Integer and not (base.is_Rational and base > 0):
            whole = relation(exponent, "=", sp.floor(exponent, evaluate=False))
            self.domain.append(sp.Or(relation(base, ">=", sp.S.Zero), whole))
        return uncancelled(raised(base, exponent), [base, exponent])

    def chain(self, sides: Sequence[sp.Expr], operators: Sequence[str]) -> Boolean:
        """a < b <= c, as one condition."""
        links = [relation(a, op, b) for (a, b), op in zip(pairwise(sides), operators, strict=True)]
        return links[0] if len(links) == 1 else sp.And(*links)

    def call(self, name: str, args: Sequence[Any], since: int = 0) -> Any:
        """name(*args), where brackets of several items are Tuples.

        `since` is len(self.domain) before the arguments were read. What they require of a bound variable,
        or in one branch of a Piecewise, is not required of the whole formula.
        """
        name = ALIASES.get(name, name)
        if name in FUNCTIONS:
            return self._function(name, args)
        if name in BINDERS or name == "Limit":
            node = _limit(args) if name == "Limit" else _binder(name, args)
            bound = {node.args[1]} if name == "Limit" else set(node.variables)
            inner, self.domain[since:] = sp.sift(
                self.domain[since:], lambda x: bool(x.free_symbols & bound), binary=True
            )
            lost = _cancelled(inner, node.args[0], bound)
            self.domain += [end for need in lost for end in _at_ends(need, node) if not end.has(*bound)]
            # The ends of one range settle a need that is linear; no range matters to a limit.
            rest = [need for need in lost if len(bound) > 1 or need.lhs.diff(*bound).has(*bound)]
            return _binder(name, [_provided(args[0], rest), *args[1:]]) if rest and name != "Limit" else node
        if name == "Piecewise":
            del self.domain[since:]
            return _piecewise(args)
        if name in LOGIC:
            _expect(name, args, [Boolean] * (1 if name == "Not" else max(len(args), 1)), "conditions")
            return LOGIC[name](*args)
        if name in ("Eq", "Ne"):
            _expect(name, args, [sp.Expr] * 2, "two formulas")
            return relation(args[0], "=" if name == "Eq" else "!=", args[1])
        if name in ("E", "digamma"):
            _expect(name, args, [sp.Expr], "one formula")
            if name == "digamma":
                return apply("polygamma", [sp.S.Zero, args[0]])
            return Expectation(_provided(args[0], _cancelled(self.domain[since:], args[0], self.random)))
        if name == "diff":
            return _derivative(args)
        if self.laws and not any(isinstance(arg, str) for arg in args):
            return sp.Function(name)(*args)
        known = {known.lower(): known for known in (*FUNCTIONS, *BINDERS, *OTHER_CALLS) if known != "E"}
        close = get_close_matches(name.lower(), known, n=1, cutoff=0.75)
        hint = f"did you mean {known[close[0]]}?" if close else f"for a product, write {name}*(…)"
        raise InputError(f"{name} is not a function; {hint}")

    def _function(self, name: str, args: Sequence[Any]) -> sp.Expr:
        arities = FUNCTIONS[name].arities
        if name == "hyper":
            _expect(name, args, [sp.Tuple, sp.Tuple, sp.Expr], "([a, b], [c], z)")
            _expect(name, [*args[0], *args[1]], [sp.Expr] * (len(args[0]) + len(args[1])), "lists of numbers")
        else:
            wanted = " or ".join(map(str, arities)) if len(arities) < 3 else f"1 to {arities[-1]}"
            count = len(args) if len(args) in arities else arities[0]
            _expect(name, args, [sp.Expr] * count, f"{wanted} argument{'' if wanted == '1' else 's'}")
        if name in ("sqrt", "cbrt"):
            return self.power(args[0], sp.Rational(1, 2 if name == "sqrt" else 3))
        if name == "log" and len(args) == 2:
            return self.divide(self._function("log", args[:1]), self._function("log", args[1:]))
        for operator, bound in _REAL_ON.get(name, ()):
            self._require(args[-1], operator, bound)
        return apply(name, args)

    def _require(self, value: sp.Expr, operator: str, bound: int) -> None:
        if not (value.is_Number and value is not sp.nan and RELATIONS[operator](value, bound)):
            self.domain.append(relation(value, operator, sp.Integer(bound)))


# What a function needs of its last argument: those that SymPy cancels against their inverses, and the risks,
# whose balls must let a noncentrality reach just below 0.
_REAL_ON = {
    "log": [(">", 0)],
    "asin": [(">=", -1), ("<=", 1)],
    "acos": [(">=", -1), ("<=", 1)],
    "acosh": [(">=", 1)],
    "atanh": [(">", -1), ("<", 1)],
} | {name: [(">=", 0)] for name in FUNCTIONS if name.endswith(("_risk", "_moment"))}


def _cancelled(needs: Sequence[Boolean], function: sp.Expr, bound: Set[sp.Symbol]) -> list[Boolean]:
    """The needs on these variables whose root or logarithm SymPy has taken out of the function."""

    def bases(expr: sp.Expr) -> set[sp.Expr]:
        return {x.as_base_exp()[0] for x in sp.Mul.make_args(expr) if x.free_symbols & bound}

    needs = [x for x in needs if x.is_Relational and x.rel_op != "!=" and x.free_symbols & bound]
    if not needs:
        return []
    function = differentiated(function)
    kept = [x.base for x in function.atoms(sp.Pow) if not x.exp.is_Integer]
    kept += [x.args[-1] for x in function.atoms(*(FUNCTIONS[name].node for name in _REAL_ON))]
    covered = set().union(*map(bases, kept))
    return [x for x in needs if not bases(x.lhs) & covered and x.func(*x.args) is not sp.true]


def _at_ends(need: Boolean, node: sp.Expr) -> Iterator[Boolean]:
    """What the ends of a range must meet."""
    for x, *ends in [node.args[1:3]] if isinstance(node, sp.Limit) else node.limits:
        if need.lhs.is_polynomial(x):
            values = (need.lhs.xreplace({x: end}) for end in ends)
            yield from (relation(v, need.rel_op[0] + "=", need.rhs) for v in values if not v.has(sp.nan))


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
    return sp.Derivative(*args)


def _piecewise(args: Sequence[Any]) -> sp.Expr:
    usage = "pairs (value, condition)"
    _expect("Piecewise", args, [sp.Tuple] * max(len(args), 1), usage)
    for pair in args:
        _expect("Piecewise", pair, [sp.Expr, Boolean], usage)
    return sp.Piecewise(*map(tuple, args))
