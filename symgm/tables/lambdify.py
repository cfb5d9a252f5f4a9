"""A formula as a Python function, whose results are right to the last digit."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from pickle import loads
from typing import Any

import mpmath
import sympy as sp
from flint import arb, fmpq

from symgm.display import displayed
from symgm.errors import NO_VALUE, InputError, NotComputed, Unreachable
from symgm.formula.read import parse, parse_conditions, parse_number
from symgm.formula.rewrite import MAX_EXACT_DIGITS
from symgm.formula.symbols import symbol, symbols
from symgm.formula.write.plain import to_text
from symgm.heuristics.estimate import Approximation
from symgm.heuristics.mpmath_backend import second_opinion
from symgm.numeric.compile import compile_ball
from symgm.numeric.enclose import Enclosure, to_ball
from symgm.numeric.evaluate import Value
from symgm.numeric.rounding import Decimals, Doubles, Mpfs, Target, to_mpf
from symgm.numeric.route import Route
from symgm.parallel.pickling import dumps
from symgm.precision import bits_for, precisions, working_precision
from symgm.tables.grid import text_to_ball
from symgm.tables.pointwise import pointwise_value
from symgm.tables.quantity import Quantity, Setting
from symgm.tables.revisits import VisitedCells

GUARD_BITS = 28  # beyond the digits, at the first attempt
MOST_GROWTH = 4  # of that precision, before a point is left to pointwise evaluation
BATCH = 16384  # entries of an array that are evaluated together
DOUBLE_DIGITS = 17  # that tell all floats apart
REFERENCE_DIGITS = 5  # more than mpmath is asked for, in the value against which it is checked


def lambdify(
    formula: Any, variables: Any = None, digits: int | None = None, *, where: Any = "", **setting: Any
) -> "Evaluator":
    """Return the formula as a function of `variables`, by default its symbols in alphabetical order.

    The function returns the nearest float or, with `digits`, an mpmath number with so many right digits.
    `law`, `over`, `dim`, `psi` and `sigma` are as in `derive`, and let the formula use rho_star and the like.

    >>> lambdify("sin(x)/x")([0, "pi/2"]).tolist()
    [1.0, 0.6366197723675814]
    """
    if isinstance(variables, str | sp.Symbol):
        variables = symbols(str(variables))
    names = [symbol(str(x)) for x in variables or ()]
    if len(set(names)) < len(names):
        raise InputError("a variable is named twice")
    stated = parse_conditions(where)
    read = parse(formula, stated, names)
    [(resolved, definition)] = Setting(**setting).resolve([read], stated, set(names))
    names = sorted(resolved.written.free_symbols, key=str) if variables is None else names
    return Evaluator(
        Quantity(resolved.written, resolved.where, tuple(names), definition), digits, read.written
    )


@displayed
class Evaluator:
    """A formula as a function of numbers, text such as "pi/3", or NumPy arrays, which are broadcast.

    A float stands for its exact binary value. Where there is no value, the call raises Undefined or
    Unreachable, with the reason.
    """

    def __init__(self, quantity: Quantity, digits: int | None, written: sp.Expr) -> None:
        self.quantity, self.digits, self.written = quantity, digits, written
        self.variables = quantity.symbols
        self._target: Target = Doubles() if digits is None else Mpfs(digits)
        bits = bits_for(self._target.digits) + GUARD_BITS
        self._precisions = () if quantity.costly else tuple(precisions(bits, MOST_GROWTH * bits))
        self._formula = compile_ball(quantity.checked, self.variables)
        self._visited = VisitedCells()

    def __reduce__(self) -> tuple:
        return _unpickled, (self.quantity, self.digits, dumps(self.written))  # or SymPy would rewrite it

    def __repr__(self) -> str:
        return f"<function of ({', '.join(map(str, self.variables))}): {to_text(self.written)}>"

    def __call__(self, *args: Any) -> Any:
        if len(args) != len(self.variables):
            raise TypeError(f"expected values for ({', '.join(map(str, self.variables))}), not {len(args)}")
        for bits in self._precisions:
            with working_precision(bits):
                try:
                    value, *truths = self._formula(*[_BALLS[type(x)](x) for x in args])
                except KeyError:  # an array, or a rare kind of number
                    break
                if all(truths) and (answer := self._target.ball(value)) is not None:
                    return answer
        if any(isinstance(x, list | tuple) or getattr(x, "ndim", 0) for x in args):
            return self._on_arrays(args)
        return self._at_point(args, self._target)[0]

    def value(self, *args: Any) -> Value:
        """Return the correctly rounded text at one point, and whether it is certified or estimated."""
        text, found = self._at_point(args, Decimals(self.digits or DOUBLE_DIGITS))
        return Value(text, to_mpf(found.interval), isinstance(found, Enclosure))

    def by_mpmath(self, *args: Any) -> mpmath.mpf:
        """Return the value as plain mpmath computes it. Raise Unreachable if the proven value differs."""
        digits = self.digits or DOUBLE_DIGITS
        _, enclosure = self._pointwise(args, Mpfs(digits + REFERENCE_DIGITS))
        proven = to_mpf(enclosure.interval)

        def is_right(value: mpmath.mpf) -> bool:
            return abs(value - proven) <= (abs(proven) or 1) * mpmath.mpf(10) ** -digits

        value, agrees = second_opinion(self.quantity.expr, self._point(args), digits, is_right)
        if not agrees:
            raise NotComputed(f"mpmath's value is wrong: the true one is {mpmath.nstr(proven, digits)}")
        return value

    def _point(self, args: Sequence[Any]) -> dict[sp.Symbol, sp.Expr]:
        return dict(zip(self.variables, map(_exact, args), strict=True))

    def _at_point(self, args: Sequence[Any], target: Target) -> tuple[Any, Approximation]:
        """Return the answer and its enclosure, from the work of earlier calls if that serves."""
        if self.quantity.costly and not self.quantity.pointwise_only and len(args) == len(self.variables):
            with working_precision(bits_for(target.digits) + GUARD_BITS), suppress(*NO_VALUE):
                balls = list(map(_ball, args))
                with Route(self._visited.value):
                    value, *truths = self._formula(*balls)
                if value.is_finite() and all(truths) and (answer := target.ball(value)) is not None:
                    return answer, Enclosure(value)
        return self._pointwise(args, target)

    def _pointwise(self, args: Sequence[Any], target: Target) -> tuple[Any, Approximation]:
        point = self._point(args)
        try:
            return pointwise_value(self.quantity, point, target)
        except Unreachable as error:
            place = ", ".join(f"{x} = {_shown(value)}" for x, value in zip(point, args, strict=True))
            raise type(error)(f"at {place}: {error}" if place else str(error)) from None

    def _on_arrays(self, args: Sequence[Any]) -> Any:
        import numpy as np

        if any(np.ma.is_masked(x) for x in args):
            raise InputError("an array has masked entries")
        arrays = np.broadcast_arrays(
            *(x if isinstance(x, np.ndarray) else np.array(x, dtype=object) for x in args)
        )
        results = np.empty(arrays[0].size, dtype=float if self.digits is None else object)
        for start in range(0, results.size, BATCH):
            columns = [array.flat[start : start + BATCH].tolist() for array in arrays]
            answers = [None] * len(columns[0])
            with suppress(*NO_VALUE):  # as from a constant that can only be estimated
                answers = self.quantity.sweep(columns, _ball, self._target)
            for i, answer in enumerate(answers):
                if answer is None:
                    answer, _ = self._pointwise([column[i] for column in columns], self._target)
                results[start + i] = answer
        return results.reshape(arrays[0].shape)


def _unpickled(quantity: Quantity, digits: int | None, written: bytes) -> Evaluator:
    return Evaluator(quantity, digits, loads(written))


def _exact(number: Any) -> sp.Expr:
    if getattr(number, "ndim", 1) == 0:  # NumPy's
        number = number.item()
    if hasattr(number, "as_integer_ratio") and number == number and abs(number) != math.inf:
        return sp.Rational(*number.as_integer_ratio())
    if isinstance(number, mpmath.mpf) and mpmath.isfinite(number) and abs(number.exp) > 4 * MAX_EXACT_DIGITS:
        raise InputError(f"{number} is too large or too small to be worked with exactly")
    if isinstance(number, complex | type(mpmath.pi)) or number != number:
        raise InputError(f"expected a real number, or text such as “pi”, not {number!r}")
    return parse_number(number)


def _shown(number: Any) -> str:
    """Return an argument's text, also if it is an integer that is too long for Python to write out."""
    return to_text(_exact(number)) if isinstance(number, int | Fraction | sp.Basic) else str(number)


def _finite(ball: arb) -> arb:
    return ball if ball.is_finite() else arb.nan()


def _ball(number: Any) -> arb:
    return _BALLS[type(number)](number) if type(number) in _BALLS else _finite(to_ball(_exact(number)))


_BALLS: dict[type, Callable[[Any], arb]] = {
    int: arb,
    float: lambda x: arb(x) if x - x == 0 else arb.nan(),
    str: text_to_ball,
    mpmath.mpf: lambda x: _finite(arb(x)),
    Fraction: lambda x: arb(fmpq(x.numerator, x.denominator)),
}
