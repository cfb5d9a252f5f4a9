"""The interpreter's numbers: fractions, mpmath's floats, and rational functions of infinitesimals.

A formula that is evaluated at p + h, for a positive infinitesimal h, yields the rational function of h that
it equals just above p. Each sign that is asked for on the way notes where it next changes, so the function
is known to hold up to the nearest such place. A later infinitesimal is infinitely smaller than an earlier
one, and its coefficients may hold the earlier one. So binders nest, and stay exact.
"""

import math
from fractions import Fraction
from itertools import count, zip_longest

import mpmath

mp = mpmath.MPContext()
mp.dps = 80
NOISE = mp.mpf(10) ** -50
ZERO, ONE = Fraction(0), Fraction(1)
MAX_DEGREE = 24


class Undefined(Exception):
    """The formula has no value."""


class Divergent(Undefined):
    """An integral or a limit does not converge."""


class Infinite(Divergent):
    """A limit is infinite, which symgm counts as a value in a claim."""


class CannotTell(Exception):
    """The formula is beyond the interpreter."""


class Infinitesimal:
    """If it is given a `reach`, which may be math.inf, that shrinks to the nearest change of a sign."""

    births = count()

    def __init__(self, reach=None):
        self.birth, self.reach = next(self.births), reach
        self.value = Germ(self, [ZERO, ONE], [ONE])

    def note(self, polynomial):
        if self.reach is not None:
            for root in positive_roots(polynomial):
                if self.reach is math.inf or sign(root - self.reach) < 0:
                    self.reach = root


class Germ:
    """A ratio of polynomials in `h`, in lowest terms and not constant. Coefficients ascend."""

    def __init__(self, h, top, bottom):
        self.h, self.top, self.bottom = h, top, bottom

    def __eq__(self, other):
        return isinstance(other, Germ) and vars(self) == vars(other)

    def __add__(self, other):
        h, (a, b), (c, d) = _aligned(self, other)
        return ratio(h, plus(a, c), b) if b == d else ratio(h, plus(times(a, d), times(c, b)), times(b, d))

    def __mul__(self, other):
        h, (a, b), (c, d) = _aligned(self, other)
        return ratio(h, times(a, c), times(b, d))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self):
        return self * -1

    def __sub__(self, other):
        return self + -other

    def __rsub__(self, other):
        return -self + other

    def __truediv__(self, other):
        return self * (ONE / other)

    def __rtruediv__(self, other):
        return ratio(self.h, self.bottom, self.top) * other

    def __pow__(self, n):
        return math.prod([self] * n, start=ONE)


class Float:
    """An irrational number, to 80 digits. Its sign is not told if rounding could have caused it."""

    def __init__(self, value):
        self.value = value

    def __add__(self, other):
        return Float(self.value + to_mpf(other))

    def __mul__(self, other):
        return ZERO if other == 0 else Float(self.value * to_mpf(other))

    __radd__, __rmul__ = __add__, __mul__
    __neg__, __sub__, __rsub__ = Germ.__neg__, Germ.__sub__, Germ.__rsub__
    __truediv__, __pow__ = Germ.__truediv__, Germ.__pow__

    def __rtruediv__(self, other):
        return Float(to_mpf(other) / self.value)


def to_mpf(x):
    if isinstance(x, Germ):
        raise CannotTell("an irrational function of a variable")
    value = x.value if isinstance(x, Float) else mp.mpf(x.numerator) / x.denominator
    if abs(value) > 10**20:
        raise CannotTell("rounding errors could pass for a value")
    return value


def _aligned(x, y):
    if isinstance(y, Float):
        raise CannotTell("an irrational coefficient")
    h = y.h if isinstance(y, Germ) and y.h.birth > x.h.birth else x.h
    return h, parts(x, h), parts(y, h)


def parts(x, h):
    """The numerator and the denominator of x, as polynomials in the latest infinitesimal h."""
    return (x.top, x.bottom) if isinstance(x, Germ) and x.h is h else (_trimmed([x]), [ONE])


def ratio(h, top, bottom):
    if len(bottom) > 1:
        common = _gcd(top, bottom)
        top, bottom = _divided(top, common)[0], _divided(bottom, common)[0]
    if bottom[-1] != 1:
        top, bottom = [c / bottom[-1] for c in top], [c / bottom[-1] for c in bottom]
    if len(top) + len(bottom) > MAX_DEGREE:
        raise CannotTell("the degree is too high")
    return Germ(h, top, bottom) if len(top) > 1 or len(bottom) > 1 else at(top, ZERO)


def sign(x):
    if isinstance(x, Germ):
        x.h.note(x.top)
        x.h.note(x.bottom)
        return sign(x.top[_order(x.top)]) * sign(x.bottom[_order(x.bottom)])
    if isinstance(x, Float):
        if abs(x.value) < NOISE:
            raise CannotTell("a float is too near 0")
        return int(mp.sign(x.value))
    return (x > 0) - (x < 0)


def limit(x, h):
    """The limit of x as h falls to 0."""
    top, bottom = parts(x, h)
    order = _order(bottom)
    sign(bottom[order])  # where that vanishes, for an outer variable, the limit is another
    if top and _order(top) < order:
        raise Infinite
    return top[order] / bottom[order] if order < len(top) else ZERO


def floor(x):
    near = x
    while isinstance(near, Germ):
        try:
            near = limit(near, near.h)
        except Divergent:
            raise CannotTell("infinitely many jumps") from None
    n = int(mp.floor(near.value)) if isinstance(near, Float) else math.floor(near)
    return next(Fraction(k) for k in (n, n - 1) if sign(x - k) >= 0 and sign(x - k - 1) < 0)


def positive_roots(p):
    p = p[_order(p) :]
    if len(p) < 2 or len({sign(c) for c in p} - {0}) == 1:
        return []
    if len(p) > 2:
        p = _divided(p, _gcd(p, derivative(p)))[0]
    if len(p) == 2:
        return [root for root in [-p[0] / p[1]] if sign(root) > 0]
    if len(p) == 3:
        c, b, a = p
        if sign(discriminant := b * b - 4 * a * c) < 0:
            return []
        if (root := exact_sqrt(discriminant)) is not None:
            return [x for x in ((-b - root) / (2 * a), (-b + root) / (2 * a)) if sign(x) > 0]
    raise CannotTell("a kink is not rational")


def exact_sqrt(x):
    if isinstance(x, Fraction):
        root = Fraction(math.isqrt(x.numerator), math.isqrt(x.denominator))
        if root * root == x:
            return root
    return None


def plus(p, q):
    return _trimmed([a + b for a, b in zip_longest(p, q, fillvalue=ZERO)])


def times(p, q):
    product = [ZERO] * (len(p) + len(q) - 1)
    for i, a in enumerate(p):
        for j, b in enumerate(q):
            product[i + j] += a * b
    return _trimmed(product)


def at(p, x):
    value = ZERO
    for c in reversed(p):
        value = value * x + c
    return value


def derivative(p):
    return [k * c for k, c in enumerate(p)][1:]


def _trimmed(p):
    while p and p[-1] == 0:
        p = p[:-1]
    return p


def _order(p):
    return next((k for k, c in enumerate(p) if c != 0), 0)


def _divided(p, q):
    quotient = []
    while len(p) >= len(q):
        term = [ZERO] * (len(p) - len(q)) + [p[-1] / q[-1]]
        quotient, p = plus(quotient, term), plus(p, [-c for c in times(term, q)])
    return quotient, p


def _gcd(p, q):
    while q:
        p, q = q, _divided(p, q)[1]
    return p
