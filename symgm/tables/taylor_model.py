"""Taylor models: arithmetic on polynomials that hold a function.

A TaylorModel is a polynomial in t with ball coefficients, which holds a function's value for all −1 ≤ t ≤ 1.
Running a compiled formula on the model of its variable gives a model of the formula: whatever is cut off on
the way is bounded, and added to the radius of the constant term.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import sympy as sp
from flint import arb, arb_poly, arb_series

from symgm.formula.rewrite import RELATIONS
from symgm.functions import Function
from symgm.functions.balls.holonomic import ONE, UNIT
from symgm.functions.balls.taylor import series_length
from symgm.functions.exclusions import flattened
from symgm.numeric.models.solutions import expansion
from symgm.numeric.special import REAL, Branches, Operations

SHORT = 4  # the most terms of a divisor that is kept apart, or of an argument that goes into an equation
CAUCHY_RADII = [1.5**k for k in range(1, 24)]  # at which the terms that a composition cuts off are bounded


class TooWide(Exception):
    """No model holds on a stretch this long."""


class NoModel(Exception):
    """A function has no rule here."""


class TaylorModel:
    """A quotient of polynomials of at most `length` terms. Only a short divisor is kept apart."""

    def __init__(self, top: arb_poly, length: int, bottom: arb_poly = ONE) -> None:
        if len(bottom) > SHORT or bottom(UNIT).contains(0):
            top, bottom = top * _reciprocal(_cut(bottom, length), length), ONE
        self.top, self.bottom, self.length = _cut(top, length), bottom, length

    def __add__(self, other: Any) -> "TaylorModel":
        top, bottom = _parts(other)
        return TaylorModel(self.top * bottom + top * self.bottom, self.length, self.bottom * bottom)

    def __mul__(self, other: Any) -> "TaylorModel":
        top, bottom = _parts(other)
        return TaylorModel(self.top * top, self.length, self.bottom * bottom)

    def __truediv__(self, other: Any) -> "TaylorModel":
        top, bottom = _parts(other)
        return TaylorModel(self.top * bottom, self.length, self.bottom * top)

    def __rtruediv__(self, other: Any) -> "TaylorModel":
        return TaylorModel(self.bottom * as_polynomial(other), self.length, self.top)

    __radd__, __rmul__ = __add__, __mul__


def _parts(x: TaylorModel | arb) -> tuple[arb_poly, arb_poly]:
    if isinstance(x, TaylorModel):
        return x.top, x.bottom
    if not x.is_finite():
        raise TooWide
    return arb_poly([x]), ONE


def as_polynomial(x: TaylorModel | arb) -> arb_poly:
    """Return a polynomial that holds the model, with its divisor multiplied in."""
    top, bottom = _parts(x)
    if len(bottom) == 1 or not isinstance(x, TaylorModel):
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


def _compose(kind: type, parameters: Sequence[Any], inner: TaylorModel) -> TaylorModel:
    """A short argument goes into the function's differential equation; a long one, into its expansion."""
    if len(inner.top) + len(inner.bottom) <= SHORT + 1 and (
        terms := expansion(kind, parameters, inner.top, inner.bottom)
    ):
        return TaylorModel(arb_poly(terms), inner.length)
    argument = as_polynomial(inner)
    center = argument[0].mid()
    offset = argument - center
    radius = offset(UNIT).abs_upper()
    terms = expansion(kind, parameters, arb_poly([center, radius])) if 0 < radius < arb.pos_inf() else None
    if terms is None:
        raise TooWide
    return _substituted(_cut(arb_poly(terms), inner.length), offset * (1 / radius), inner.length)


def _substituted(outer: arb_poly, inner: arb_poly, length: int) -> TaylorModel:
    """Return outer(inner(t)), where inner's constant term is a small ball about 0.

    Take the sizes of all coefficients. Cauchy's estimate at any radius over 1 then bounds the terms cut off.
    """
    if len(inner) <= 3:
        return TaylorModel(outer(inner), length)
    drift, inner = inner[0], inner.right_shift(1).left_shift(1)
    outer_sizes, inner_sizes = (arb_poly(list(map(arb.abs_upper, p.coeffs()))) for p in (outer, inner))
    error = drift * outer_sizes.derivative()(inner_sizes(1) + abs(drift))
    radii = map(arb, CAUCHY_RADII)
    cut = reduce(arb.min, (outer_sizes(inner_sizes(radius)) / radius**length for radius in radii))
    return TaylorModel(_truncated(arb_series.__call__, length, outer, inner) + (error + cut * UNIT), length)


def _truncated(operation: Callable[..., arb_series], length: int, *args: arb_poly) -> arb_poly:
    with series_length(length):
        return arb_poly(operation(*(arb_series(p.coeffs()) for p in args)).coeffs())


def _sign(x: TaylorModel) -> arb:
    if (span := as_polynomial(x)(UNIT)).contains(0):
        raise TooWide
    return span.sgn()


def _function(function: Function, *args: Any) -> Any:
    *parameters, last = args
    varies = TaylorModel in map(type, flattened(parameters))
    if not varies and type(last) is not TaylorModel:
        return function.ball(*args)
    if function.branch and not parameters:
        return function.branch(_sign, last)
    if varies or not function.equation:
        raise NoModel
    return _compose(function.node, parameters, last)


def _operation(kind: object, *args: Any) -> Any:
    if TaylorModel not in map(type, args):
        return REAL[kind](*args)
    if kind in RELATIONS.values():
        return REAL[kind]((as_polynomial(args[0]) - as_polynomial(args[1]))(UNIT), arb(0))
    if kind is sp.Pow and type(args[1]) is TaylorModel:
        return ON_MODELS[sp.exp](args[1] * ON_MODELS[sp.log](args[0]))
    return _compose(sp.Pow, args[1:] or [arb(0.5)], args[0])  # a power or a square root


def _piecewise(branches: Branches, *args: Any) -> Any:
    for value, condition, _ in branches:
        applies = condition(*args)
        if applies is None:
            break
        if applies:
            return value(*args)
    raise TooWide


ON_MODELS = Operations(
    {kind: partial(_operation, kind) for kind in REAL} | {sp.Piecewise: _piecewise},
    lambda function: partial(_function, function),
)
