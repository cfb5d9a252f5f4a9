"""One polynomial for a whole stretch of a grid.

A Model is a polynomial in t with ball coefficients, which holds a function's value for every −1 ≤ t ≤ 1.
Running a compiled formula on the model of its variable gives a model of the formula: whatever is cut off on
the way is bounded, and added to the radius of the constant term. Scaled to units of the last digit, the model
becomes a polynomial with integer coefficients in the row number, and a row costs one evaluation of that.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from flint import arb, arb_poly, arb_series, ctx, fmpq, fmpz, fmpz_poly

from symgm.numeric.equations import UNIT
from symgm.numeric.precision import bits_for, working_precision
from symgm.numeric.rounding import Decimals
from symgm.numeric.special import REAL
from symgm.tables.solutions import QUICK, SLOW, expansion

FEWEST = 300  # rows that repay a model
MOST_DIGITS = 300  # beyond which its degree is too high to repay
SPARE_BITS = 20  # one row in a million is too near a tie, and is left to another route
BITS_A_TERM = 8


class TooWide(Exception):
    """No model holds on a stretch this long."""


class NoModel(Exception):
    """A function has no rule here."""


def _length() -> int:
    return ctx.prec // BITS_A_TERM


class Model:
    def __init__(self, polynomial: arb_poly) -> None:
        length = _length()
        if len(polynomial) > length:
            polynomial = polynomial.truncate(length) + polynomial.right_shift(length)(UNIT) * UNIT
        self.polynomial = polynomial

    def __add__(self, other: Any) -> "Model":
        return Model(self.polynomial + _polynomial(other))

    def __mul__(self, other: Any) -> "Model":
        return Model(self.polynomial * _polynomial(other))

    def __truediv__(self, other: Any) -> "Model":
        return _quotient(self.polynomial, other.polynomial) if type(other) is Model else self * (1 / other)

    def __rtruediv__(self, other: arb) -> "Model":
        return _quotient(arb_poly([other]), self.polynomial)

    __radd__, __rmul__ = __add__, __mul__


def _polynomial(x: Model | arb) -> arb_poly:
    if isinstance(x, Model):
        return x.polynomial
    if not x.is_finite():
        raise TooWide
    return arb_poly([x])


def _quotient(top: arb_poly, bottom: arb_poly) -> Model:
    """Any guess q will do, since top/bottom − q = (top − q·bottom)/bottom."""
    span = bottom(UNIT)
    if span.contains(0):
        raise TooWide
    saved, ctx.cap = ctx.cap, _length()
    try:
        a, b = (arb_series([x.mid() for x in p.coeffs()]) for p in (top, bottom))
        guess = arb_poly([x.mid() for x in (a / b).coeffs()])
    finally:
        ctx.cap = saved
    return Model(guess + (top - guess * bottom)(UNIT) / span)


def _compose(name: str, parameters: Sequence[Any], inner: Model) -> Model:
    center = inner.polynomial[0].mid()
    offset = inner.polynomial - center
    radius = offset(UNIT).abs_upper()
    terms = expansion(name, parameters, center, radius) if radius > 0 and radius.is_finite() else None
    if terms is None:
        raise TooWide
    terms, t = Model(arb_poly(terms)).polynomial.coeffs(), Model(offset * (1 / radius))
    total = Model(arb_poly([]))
    for term in reversed(terms):
        total = Model(total.polynomial * t.polynomial + term)
    return total


def _apply(name: str, *args: Any) -> Any:
    *parameters, last = args
    varies = Model in map(type, [*parameters[0], *parameters[1]] if name == "hyper" else parameters)
    if not varies and type(last) is not Model:
        return REAL[name](*args)
    if name in _RELATIONS:
        return REAL[name]((_polynomial(args[0]) - _polynomial(last))(UNIT), arb(0))
    if name == "Pow" and type(last) is Model:
        return _apply("exp", last * _apply("log", args[0]))
    if name in ("Pow", "sqrt"):
        return _compose("power", args[1:] or [arb(0.5)], args[0])
    if varies or not (name in SLOW or name in QUICK):
        raise NoModel
    return _compose(name, parameters, last)


def _piecewise(branches: Sequence[tuple[Callable[..., Any], Callable[..., Any]]], *args: Any) -> Any:
    for value, condition in branches:
        applies = condition(*args)
        if applies is None:
            break
        if applies:
            return value(*args)
    raise TooWide


_RELATIONS = ("StrictLessThan", "StrictGreaterThan", "LessThan", "GreaterThan", "Equality", "Unequality")
ON_MODELS = {name: partial(_apply, name) for name in REAL} | {"Piecewise": _piecewise}


def along(
    formula: Callable[[Model], Sequence[Any]], start: fmpq, step: fmpq, count: int, target: Decimals
) -> list[str | None]:
    """The texts at start, start + step, …, with None where no model settles them.

    `formula` gives a value and the truths that it needs. The stretches grow while their models are accurate,
    and shrink when they are not. Where even a short one fails, ever longer runs of rows are passed over.
    """
    texts: list[str | None] = []
    size, passed = count, FEWEST
    with working_precision(bits_for(target.digits) + 90):
        while (left := count - len(texts)) >= FEWEST:
            size = left if left < size + FEWEST else size
            half = size // 2
            variable = Model(arb_poly([start + step * (len(texts) + half), step * half]))
            try:
                found, surplus = _stretch(formula(variable), range(-half, size - half), target)
            except TooWide:
                found, surplus = [], -1e9
            except NoModel:
                break
            texts += found
            size = int(size * min(2, max(1 / 8, 0.9 * 2 ** (min(surplus, 1000) / _length()))))
            if size < FEWEST or (not found and left < size + FEWEST):
                texts += [None] * min(passed, count - len(texts))
                size, passed = FEWEST, 2 * passed
    return texts + [None] * (count - len(texts))


def _stretch(results: Sequence[Any], rows: range, target: Decimals) -> tuple[list[str | None], float]:
    """The texts at t = row/−rows.start, if the model settles them, and by how many bits it does."""
    value, *truths = results
    polynomial = _polynomial(value)
    scale = target.scale(float(polynomial[0]))
    if scale is None or not all(truths):
        raise TooWide
    terms = (polynomial * target.factor(*scale)).coeffs()
    allowed = arb(2) ** -SPARE_BITS
    error = sum(term.rad() for term in terms) + allowed * arb(2) ** -60
    if not error.is_finite():
        raise TooWide
    surplus = float((allowed / error).log()) * 1.44
    if surplus < 0:
        return [], surplus
    while len(terms) > 1 and (cut := error + abs(terms[-1])) < allowed:
        error = cut
        terms.pop()
    # Integers, in units of 2^-shift: rounding one down costs under half^k ≤ half^degree of those units.
    half = -rows.start
    shift = SPARE_BITS + 8 + (half ** (len(terms) - 1)).bit_length()
    unit = fmpz(2) ** shift
    integers = [(term.mid().fmpq() * unit / half**k).floor() for k, term in enumerate(terms)]
    slack = (error * unit).upper().ceil().mid().fmpz() + 2 * half ** (len(terms) - 1) + 1
    integers[0] += unit // 2 - slack  # a lower bound, whose floor rounds to nearest
    mask, limit = unit - 1, unit - 2 * slack
    units = [(n >> shift).str() if n & mask < limit else "" for n in map(fmpz_poly(integers), rows)]
    return target.write(units, *scale), surplus
