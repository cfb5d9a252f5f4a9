"""Taylor models: arithmetic on polynomials that hold a function.

A Model is a polynomial in t with ball coefficients, which holds a function's value for every −1 ≤ t ≤ 1.
Running a compiled formula on the model of its variable gives a model of the formula: whatever is cut off on
the way is bounded, and added to the radius of the constant term.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

from flint import arb, arb_poly, arb_series, ctx

from symgm.functions.balls.holonomic import ONE, UNIT
from symgm.tables.solutions import ON_BALLS, QUICK, SLOW, expansion

SHORT = 4  # terms


class TooWide(Exception):
    """No model holds on a stretch this long."""


class NoModel(Exception):
    """A function has no rule here."""


class Model:
    """A quotient of polynomials of at most `length` terms. Only a short divisor is kept apart."""

    def __init__(self, top: arb_poly, length: int, bottom: arb_poly = ONE) -> None:
        if len(bottom) > SHORT or bottom(UNIT).contains(0):
            top, bottom = top * _reciprocal(_cut(bottom, length), length), ONE
        self.top, self.bottom, self.length = _cut(top, length), bottom, length

    def __add__(self, other: Any) -> "Model":
        top, bottom = _parts(other)
        return Model(self.top * bottom + top * self.bottom, self.length, self.bottom * bottom)

    def __mul__(self, other: Any) -> "Model":
        top, bottom = _parts(other)
        return Model(self.top * top, self.length, self.bottom * bottom)

    def __truediv__(self, other: Any) -> "Model":
        top, bottom = _parts(other)
        return Model(self.top * bottom, self.length, self.bottom * top)

    def __rtruediv__(self, other: Any) -> "Model":
        return Model(self.bottom * as_polynomial(other), self.length, self.top)

    __radd__, __rmul__ = __add__, __mul__


def _parts(x: Model | arb) -> tuple[arb_poly, arb_poly]:
    if isinstance(x, Model):
        return x.top, x.bottom
    if not x.is_finite():
        raise TooWide
    return arb_poly([x]), ONE


def as_polynomial(x: Model | arb) -> arb_poly:
    top, bottom = _parts(x)
    if len(bottom) == 1:
        return top * (1 / bottom[0])
    return _cut(top * _reciprocal(bottom, x.length), x.length)


def _cut(polynomial: arb_poly, length: int) -> arb_poly:
    if len(polynomial) <= length:
        return polynomial
    return polynomial.truncate(length) + polynomial.right_shift(length)(UNIT) * UNIT


def _reciprocal(divisor: arb_poly, length: int) -> arb_poly:
    """Any guess w will do: if w·divisor = 1 − e, then 1/divisor = w + w·e/(1 − e)."""
    if divisor[0].contains(0):
        raise TooWide
    guess = arb_poly([x.mid() for x in _truncated(arb_series.inv, length, divisor).coeffs()])
    miss = (1 - guess * divisor)(UNIT)
    if not abs(miss) < 0.5:
        raise TooWide
    return guess + guess(UNIT) * miss / (1 - miss)


def _compose(name: str, parameters: Sequence[Any], inner: Model) -> Model:
    """A short argument goes into the function's differential equation; a long one, into its expansion."""
    if len(inner.top) + len(inner.bottom) <= SHORT + 1 and (
        terms := expansion(name, parameters, inner.top, inner.bottom)
    ):
        return Model(arb_poly(terms), inner.length)
    argument = as_polynomial(inner)
    center = argument[0].mid()
    offset = argument - center
    radius = offset(UNIT).abs_upper()
    terms = expansion(name, parameters, arb_poly([center, radius])) if 0 < radius < arb.pos_inf() else None
    if terms is None:
        raise TooWide
    return _substituted(_cut(arb_poly(terms), inner.length), offset * (1 / radius), inner.length)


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
        return ON_BALLS[name](*args)
    if name in _RELATIONS:
        return ON_BALLS[name]((as_polynomial(args[0]) - as_polynomial(last))(UNIT), arb(0))
    if name == "Pow" and type(last) is Model:
        return _apply("exp", last * _apply("log", args[0]))
    if name == "Abs":
        if (span := as_polynomial(last)(UNIT)).contains(0):
            raise TooWide
        return last * span.sgn()
    if name in ("Pow", "sqrt"):
        return _compose("power", args[1:] or [arb(0.5)], args[0])
    if varies or not (name in SLOW or name in QUICK):
        raise NoModel
    return _compose(name, parameters, last)


def _piecewise(branches: Sequence[Sequence[Callable[..., Any]]], *args: Any) -> Any:
    for value, condition, _ in branches:
        applies = condition(*args)
        if applies is None:
            break
        if applies:
            return value(*args)
    raise TooWide


_RELATIONS = ("StrictLessThan", "StrictGreaterThan", "LessThan", "GreaterThan", "Equality", "Unequality")
ON_MODELS = {name: partial(_apply, name) for name in ON_BALLS} | {"Piecewise": _piecewise}
