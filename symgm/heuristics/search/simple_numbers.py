"""How simple a number is, and the simple exact numbers that an enclosure may stand for."""

from collections.abc import Iterator
from fractions import Fraction

import sympy as sp
from flint import arb, fmpq

from symgm.numeric.enclose import ball_at
from symgm.numeric.exact import Point
from symgm.symbolic.polynomials import to_rational

BITS = 200  # of a fraction that stands for an irrational number
SMALL_DENOMINATOR, SMALL_SIZE = 12, 8
RECOGNIZED_SIZES = 1e-30, 1e9  # a smaller number is taken for 0, and a larger one is not recognized


def rational(value: sp.Expr) -> fmpq:
    """Return the number as a fraction, or a fraction very near it if it is irrational."""
    return fmpq(value.p, value.q) if value.is_Rational else ball_at(value, {}, BITS).ball.mid().fmpq()


def has_small_height(point: Point) -> bool:
    """Tell whether each rational coordinate is small and has a small denominator.

    At such a point, two different values are unlikely to agree to hundreds of digits.
    """
    rationals = (x for x in point.values() if x.is_Rational)
    return all(x.q <= SMALL_DENOMINATOR and abs(x.p) <= SMALL_SIZE * x.q for x in rationals)


def height(value: fmpq) -> tuple[int, bool]:
    """Return a key that sorts fractions from simple to complicated."""
    return int(abs(value.p) + 2 * value.q), value < 0


def recognized(ball: arb, denominator: int) -> Iterator[sp.Expr]:
    """Yield numbers such as r, rπ, √r or log r in the ball, where r has at most this denominator."""
    x, sign, (tiny, huge) = sp.Symbol("x"), -1 if ball < 0 else 1, RECOGNIZED_SIZES
    forms = [(x, x), (x / sp.pi, x * sp.pi), (x * sp.pi, x / sp.pi), (x**2, sign * sp.sqrt(x))]
    forms += [(x**2 / sp.pi, sign * sp.sqrt(sp.pi * x)), (x**2 * sp.pi, sign * sp.sqrt(x / sp.pi))]
    forms += [(sp.exp(x), sp.log(x)), (sp.log(sign * x), sign * sp.exp(x))]
    for inverse, form in forms if ball.is_finite() and abs(ball) < huge else ():
        image = (
            ball_at(inverse, {x: to_rational(ball.mid().fmpq())}, BITS).ball if abs(ball) > tiny else arb(0)
        )
        if image.is_finite() and abs(image) < huge:
            guess = form.xreplace({x: sp.Rational(Fraction(float(image)).limit_denominator(denominator))})
            if (found := ball_at(guess, {}, BITS).ball).is_finite() and ball.overlaps(found):
                yield guess
