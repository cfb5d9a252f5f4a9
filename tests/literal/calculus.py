"""Limits, derivatives, integrals, suprema and means of Python functions, from their definitions."""

import math
from fractions import Fraction
from itertools import pairwise

from literal import field
from literal.field import ONE, ZERO, CannotTell, Divergent, Float, Infinitesimal, Undefined, at, mp, sign

MAX_PIECES = 40


def limit(f, point, sides=(1, -1)):
    """The common limit from those sides on which f has values."""
    found = []
    for side in sides:
        h = Infinitesimal()
        x = (1 if point > 0 else -1) / h.value if isinstance(point, float) else point + side * h.value
        if (near := _value_or_none(f, x)) is not None:
            found.append(field.limit(near, h))
    if not found:
        raise Undefined
    if len(found) > 1 and sign(found[0] - found[1]):
        raise Divergent
    return found[0]


def derivative(f, point):
    value = f(point)
    try:
        return limit(lambda step: (f(point + step) - value) / step, ZERO)
    except Divergent:
        raise Undefined from None


def _value_or_none(f, x):
    try:
        return f(x)
    except Undefined:
        return None


def pieces(f, low, high):
    """Yield (start, width, ratio): f(start + h) is that ratio of polynomials, or None, for 0 < h < width."""
    for _ in range(MAX_PIECES):
        h = Infinitesimal(high if high is math.inf else high - low)
        value = _value_or_none(f, low + h.value)
        yield low, h.reach, None if value is None else field.parts(value, h)
        if h.reach is math.inf:
            return
        low += h.reach
        if high is not math.inf and sign(high - low) == 0:
            return
    raise CannotTell("too many pieces")


def _polynomial(ratio):
    if ratio is None:
        raise Undefined
    if len(ratio[1]) > 1:
        raise CannotTell("not a polynomial")
    return ratio[0]


def integral(f, low, high):
    if (direction := sign(high - low)) < 0:
        return -integral(f, high, low)
    if direction == 0:
        if _value_or_none(f, low) is None:
            raise CannotTell("an integral over one point, at which there is no value")
        return ZERO
    found = list(pieces(f, low, high))
    if any(ratio is None for _, _, ratio in found):
        raise Undefined
    return sum(_area(*ratio, width) for _, width, ratio in found)


def _area(top, bottom, width):
    if len(bottom) == 1:
        return at([ZERO, *(c / (k + 1) for k, c in enumerate(top))], width)
    if sign(bottom[0]) == 0 or sign(at(bottom, width)) == 0:
        raise Divergent
    top, bottom = ([field.to_mpf(c) for c in reversed(p)] for p in (top, bottom))
    value, error = mp.quad(
        lambda x: mp.polyval(top, x) / mp.polyval(bottom, x), [0, field.to_mpf(width)], error=True
    )
    if error > field.NOISE**1.2:
        raise CannotTell("the quadrature does not settle")
    return Float(value)


def supremum(f, low, high):
    """The supremum over the points at which f has a value."""
    if sign(high - low) <= 0:
        raise CannotTell("a supremum over one point or none")
    values = [_value_or_none(f, high)]
    for start, width, ratio in list(pieces(f, low, high)):
        values.append(_value_or_none(f, start))
        if ratio is None:
            continue
        top, bottom = ratio
        slope = field.plus(
            field.times(field.derivative(top), bottom),
            field.times([-c for c in top], field.derivative(bottom)),
        )
        for x in (ZERO, width, *(x for x in field.positive_roots(slope) if sign(x - width) < 0)):
            if sign(at(bottom, x)) == 0:
                raise CannotTell("a supremum beside a pole")
            values.append(at(top, x) / at(bottom, x))
    if not (values := [value for value in values if value is not None]):
        raise Undefined
    return largest(values)


def largest(values):
    best, *others = values
    for value in others:
        if sign(value - best) > 0:
            best = value
    return best


def exp(x):
    return ONE if x == 0 else Float(mp.exp(field.to_mpf(x)))


def exponential_mean(f, scale):
    """By parts, the mean of a polynomial q beyond x is exp(-x/scale) times q + scale*q' + … at x."""
    total = ZERO
    for start, width, ratio in list(pieces(f, ZERO, math.inf)):
        q, series = _polynomial(ratio), []
        while q:
            series, q = field.plus(series, q), [scale * c for c in field.derivative(q)]
        total += exp(-start / scale) * at(series, ZERO)
        if width is not math.inf:
            total -= exp(-(start + width) / scale) * at(series, width)
    return total


def poisson_mean(f, rate):
    """f is a polynomial in the end, whose mean Newton's series gives. The first terms are then put right."""
    *_, (start, _, ratio) = pieces(f, ZERO, math.inf)
    q = _polynomial(ratio)
    total, differences = ZERO, [at(q, k - start) for k in range(len(q))]
    for k in range(len(q)):
        total += differences[0] * rate**k / math.factorial(k)
        differences = [b - a for a, b in pairwise(differences)]
    for k in range(min(int(field.floor(start)), MAX_PIECES) + 1):
        if k == MAX_PIECES:
            raise CannotTell("too many terms")
        if (excess := f(Fraction(k)) - at(q, k - start)) != 0:
            total += excess * rate**k / math.factorial(k) * exp(-rate)
    return total
