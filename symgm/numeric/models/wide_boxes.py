"""Products, powers and exponentials of wide balls and boxes, from their ends.

Arb works with midpoints and radii, and so finds that the square of 3 ± 2 may be −7. A logarithm or a quotient
of that fails, and a panel is halved for no reason. The boxes here lie about the real line.
"""

from flint import acb, arb

from symgm.functions.engines import Number

WIDE_BITS = 4  # the relative accuracy below which a ball is wide
WIDE_EXPONENT = 0.125  # the radius from which the same holds for its exponential


def real_product(a: arb, b: arb) -> arb:
    """Return a·b. If the two are one object, that is a square."""
    if a is b:
        return (a.abs_lower() ** 2).union(a.abs_upper() ** 2)
    if a.contains(0) or b.contains(0):
        return a * b
    size = (a.abs_lower() * b.abs_lower()).union(a.abs_upper() * b.abs_upper())
    return size if (a > 0) == (b > 0) else -size


def box_product(z: acb, w: acb) -> acb:
    """Return z·w. If the two are one object, that is a square."""
    if z.rel_accuracy_bits() > WIDE_BITS or w.rel_accuracy_bits() > WIDE_BITS:
        return z * w
    a, b = z.real, z.imag
    c, d = (a, b) if z is w else (w.real, w.imag)
    return acb(real_product(a, c) - real_product(b, d), a * d + b * c)


def box_exp(z: acb) -> acb:
    """Return exp(z)."""
    real, angle = z.real, z.imag.abs_upper()
    if real.rad() < WIDE_EXPONENT or not angle < 3:
        return z.exp()
    least, most, (sine, cosine) = real.lower().exp(), real.upper().exp(), angle.sin_cos()
    lowest, height = (least * cosine, most * sine) if cosine > 0 else (most * cosine.lower(), most)
    return acb(lowest.union(most), arb(0, height.abs_upper()))


def box_power(z: acb, exponent: Number) -> acb:
    """Return the power of a box. Unless the exponent is whole, its real parts must be positive."""
    if z.rel_accuracy_bits() > WIDE_BITS or z.real.contains(0):
        return 1 / z if exponent == -1 else z ** acb(exponent)
    if z.real < 0:
        return box_power(-z, exponent) * acb(-1) ** acb(exponent)
    return box_exp(z.log() * exponent)
