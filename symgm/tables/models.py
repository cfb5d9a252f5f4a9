"""One polynomial for a whole stretch of a grid.

A Model is a polynomial in t with ball coefficients, which holds a function's value for every −1 ≤ t ≤ 1.
Running a compiled formula on the model of its variable gives a model of the formula: whatever is cut off on
the way is bounded, and added to the radius of the constant term. Scaled to units of the last digit, the model
becomes a polynomial with integer coefficients in the row number, and a row costs one evaluation of that.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from math import log, log2
from typing import Any

from flint import arb, arb_poly, arb_series, ctx, fmpq, fmpz, fmpz_poly

from symgm.numeric.equations import UNIT
from symgm.numeric.precision import bits_for, working_precision
from symgm.numeric.rounding import Decimals
from symgm.numeric.special import REAL
from symgm.tables.solutions import QUICK, SLOW, expansion

FEWEST, MOST = 400, 4096  # rows of a stretch: fewer do not repay a model, and more need too high a degree
MOST_DIGITS = 300
SPARE_BITS = 20  # one row in a million is too near a tie, and is left to another route
GUARD_BITS = 70
RATE = 4.2  # the bits that each further term should at least gain


class TooWide(Exception):
    """No model holds on a stretch this long."""


class NoModel(Exception):
    """A function has no rule here."""


class Model:
    """Of at most `length` terms."""

    def __init__(self, polynomial: arb_poly, length: int) -> None:
        if len(polynomial) > length:
            polynomial = polynomial.truncate(length) + polynomial.right_shift(length)(UNIT) * UNIT
        self.polynomial, self.length = polynomial, length

    def __add__(self, other: Any) -> "Model":
        return Model(self.polynomial + _polynomial(other), self.length)

    def __mul__(self, other: Any) -> "Model":
        return Model(self.polynomial * _polynomial(other), self.length)

    def __truediv__(self, other: Any) -> "Model":
        return other.__rtruediv__(self) if isinstance(other, Model) else self * (1 / other)

    def __rtruediv__(self, other: Any) -> "Model":
        """Any guess w at the reciprocal will do: if w·self = 1 − e, then 1/self = w + w·e/(1 − e)."""
        if self.polynomial[0].contains(0):
            raise TooWide
        guess = arb_poly([x.mid() for x in _truncated(arb_series.inv, self.length, self.polynomial).coeffs()])
        miss = (1 - guess * self.polynomial)(UNIT)
        if not abs(miss) < 0.5:
            raise TooWide
        return Model(guess + guess(UNIT) * miss / (1 - miss), self.length) * other

    __radd__, __rmul__ = __add__, __mul__


def _polynomial(x: Model | arb) -> arb_poly:
    if isinstance(x, Model):
        return x.polynomial
    if not x.is_finite():
        raise TooWide
    return arb_poly([x])


def _compose(name: str, parameters: Sequence[Any], inner: Model) -> Model:
    center = inner.polynomial[0].mid()
    offset = inner.polynomial - center
    radius = offset(UNIT).abs_upper()
    terms = expansion(name, parameters, center, radius) if radius > 0 and radius.is_finite() else None
    if terms is None:
        raise TooWide
    return _substituted(Model(arb_poly(terms), inner.length).polynomial, offset * (1 / radius), inner.length)


def _substituted(outer: arb_poly, inner: arb_poly, length: int) -> Model:
    """outer(inner(t)), where inner's constant term is a small ball about 0.

    Take the sizes of all coefficients. Cauchy's estimate at any radius over 1 then bounds the terms cut off.
    """
    if len(inner) <= 3:
        return Model(outer(inner), length)
    drift, inner = inner[0], inner.right_shift(1).left_shift(1)
    outer_sizes, inner_sizes = (arb_poly(list(map(arb.abs_upper, p.coeffs()))) for p in (outer, inner))
    error = drift * outer_sizes.derivative()(inner_sizes(1) + abs(drift))
    radii = (arb(1.5**k) for k in range(1, 24))
    cut = reduce(arb.min, (outer_sizes(inner_sizes(radius)) / radius**length for radius in radii))
    return Model(_truncated(arb_series.__call__, length, outer, inner) + (error + cut * UNIT), length)


def _truncated(operation: Callable[..., arb_series], length: int, *args: arb_poly) -> arb_poly:
    saved, ctx.cap = ctx.cap, length
    try:
        return arb_poly(operation(*(arb_series(p.coeffs()) for p in args)).coeffs())
    finally:
        ctx.cap = saved


def _apply(name: str, *args: Any) -> Any:
    *parameters, last = args
    varies = Model in map(type, [*parameters[0], *parameters[1]] if name == "hyper" else parameters)
    if not varies and type(last) is not Model:
        return REAL[name](*args)
    if name in _RELATIONS:
        return REAL[name]((_polynomial(args[0]) - _polynomial(last))(UNIT), arb(0))
    if name == "Pow" and type(last) is Model:
        return _apply("exp", last * _apply("log", args[0]))
    if name == "Abs":
        if (span := last.polynomial(UNIT)).contains(0):
            raise TooWide
        return last * span.sgn()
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

    `formula` gives a value and the truths that it needs. Each model shows how many bits a term gains, which
    sets the size and the degree of the next. Where even a short stretch fails, more and more rows are left.
    """
    texts: list[str | None] = []
    bits = bits_for(target.digits) + SPARE_BITS
    size, rate, passed = MOST, RATE, 4 * FEWEST
    with working_precision(bits + GUARD_BITS):
        while (left := count - len(texts)) >= FEWEST:
            from_zero = int(abs(start / step + len(texts)))  # most formulas are singular at or near 0
            if (size := min(size, from_zero // 14)) < FEWEST:
                texts += [None] * min(passed, left)
                size, passed = 2 * FEWEST, 2 * passed
                continue
            size = -(-left // -(-left // size))  # so that no short stretch is left at the end
            half, length = (size + 1) // 2, int(bits / rate * 1.05) + 4
            variable = Model(arb_poly([start + step * (len(texts) + half), step * half]), length)
            try:
                found, used, lacking = _stretch(formula(variable), range(-half, size - half), target)
                gained = (bits - lacking) / used if found else min((bits - lacking) / length, 0.9 * rate)
            except TooWide:
                found, gained = [], 1
            except NoModel:
                break
            texts += found
            change = min(MOST / size, max(1 / 8, 2 ** min(gained - RATE, 1)))
            size, rate = int(size * change), max(RATE, gained - log2(change))
    return texts + [None] * (count - len(texts))


def _stretch(results: Sequence[Any], rows: range, target: Decimals) -> tuple[list[str | None], int, float]:
    """The texts at t = row/−rows.start, the terms that they take, and the bits lacking if there are none."""
    value, *truths = results
    polynomial = _polynomial(value)
    scale = target.scale(float(polynomial[0]))
    if scale is None or not all(truths):
        raise TooWide
    terms = (polynomial * target.factor(*scale)).coeffs()
    allowed = arb(2) ** -SPARE_BITS
    error = sum(term.rad() for term in terms) + arb(0)
    if not error.is_finite():
        raise TooWide
    if not error < allowed:
        return [], len(terms), float((error / allowed).log()) / log(2)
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
    return target.write(units, *scale), len(terms), 0
