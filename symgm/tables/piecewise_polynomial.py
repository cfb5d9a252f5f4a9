"""Piecewise polynomial evaluation: one polynomial gives the values at a whole run of points on a line.

A formula's Taylor model is shortened by Chebyshev economization. In units of the last digit, it becomes
a polynomial with integer coefficients in the point's number, and a row costs one evaluation of that. At equal
steps, forward differences give the values by additions alone (Knuth, TAOCP vol. 2, section 4.6.4).
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, chain, islice, repeat
from math import log, log2
from operator import sub
from typing import Any

from flint import arb, arb_poly, fmpq, fmpz, fmpz_poly
from gmpy2 import mpz, pack, unpack

from symgm.functions.balls.holonomic import UNIT
from symgm.numeric.rounding import Decimals
from symgm.precision import bits_for, working_precision
from symgm.tables.taylor_model import NoModel, TaylorModel, TooWide, as_polynomial

FEWEST, MOST = 192, 4096  # rows of a piece: fewer do not repay a model, and more need too high a degree
WIDEST = 10**50  # of a piece, in steps
SPARE_BITS = 20  # one row in a million is too near a tie, and is left to another route
GUARD_BITS = 50  # against rounding errors in the model
RATE = 2.9  # the bits that each further term should at least gain
ORIGIN_WIDTHS = 4  # between a piece and 0, at or near which most formulas are singular
MOST_HALVINGS = 3  # of the width, from one piece to the next
LENGTH_FACTOR, EXTRA_TERMS = 1.05, 4  # the margin on the number of terms that the rate predicts
FAILED_RATE = 0.9  # the most of the expected rate that a model is credited with if it was too short
MOST_LANES, VALUES_A_TERM = 16, 12  # values packed into one integer; and those that repay a lane's set-up
_ALLOWED = arb(2.0**-SPARE_BITS)


def values_on_line(
    formula: Callable[[TaylorModel], Sequence[Any]],
    start: fmpq,
    step: fmpq,
    ns: Sequence[int],
    target: Decimals,
) -> list[str | None]:
    """Return the texts at start + n·step for the rising `ns`, with None where no model settles them.

    `formula` gives a value and the truths that it needs. Each model shows how many bits a term gains, which
    sets the width and the degree of the next. Where even a short piece fails, more and more rows are left.
    """
    texts: list[str | None] = []
    bits = bits_for(target.digits) + SPARE_BITS
    width, gained, passed = WIDEST, RATE, FEWEST  # of the last piece; and the rows to leave next
    with working_precision(bits + GUARD_BITS):
        while len(ns) - (first := len(texts)) >= FEWEST:
            safe = int(abs(start / step + ns[first])) // ORIGIN_WIDTHS
            if not _next_piece(ns, first, safe):
                texts += [None] * (FEWEST // 2)
                continue
            change = 2 ** min(max(gained - RATE, -MOST_HALVINGS), 1)  # half the width gains a bit a term
            if not (rows := _next_piece(ns, first, min(safe, int(width * change)))):
                texts += [None] * min(passed, len(ns) - first)
                width, gained, passed = 2 * (ns[first + FEWEST - 1] - ns[first]) + 2, RATE, 2 * passed
                continue
            half = (rows[-1] - rows[0]) // 2 + 1
            rate, width = max(RATE, gained - log2(2 * half / min(width, safe))), 2 * half
            center, length = rows[0] + half, int(bits / rate * LENGTH_FACTOR) + EXTRA_TERMS
            try:
                results = formula(TaylorModel(arb_poly([start + step * center, step * half]), length))
                found, used, lacking = _rounded_values(results, _shifted(rows, -center), target)
                gained = bits / used if found else min((bits - lacking) / length, FAILED_RATE * rate)
            except TooWide:
                found, gained = [], 1
            except NoModel:
                break
            texts += found
    return texts + [None] * (len(ns) - len(texts))


def _next_piece(ns: Sequence[int], first: int, width: int) -> Sequence[int]:
    """Return the next piece's points, or none if they are too few. Leave enough for another piece."""
    stop = bisect_right(ns, ns[first] + width, first, min(first + MOST, len(ns)))
    if min(stop - first, width) < FEWEST:
        return ()
    return ns[first : (first + len(ns)) // 2 if 0 < len(ns) - stop < FEWEST < (stop - first) // 2 else stop]


def _shifted(ns: Sequence[int], by: int) -> Sequence[int]:
    return range(ns.start + by, ns.stop + by) if isinstance(ns, range) else [n + by for n in ns]


def _rounded_values(
    results: Sequence[Any], rows: Sequence[int], target: Decimals
) -> tuple[list[str | None], int, float]:
    """Return the texts at t = row/−rows[0], the terms that they took, and the bits lacking if it failed."""
    value, *truths = results
    polynomial = as_polynomial(value)
    scale = target.scale(float(polynomial[0]))
    if scale is None or not all(truths):
        raise TooWide
    polynomial *= target.factor(*scale)
    if not (error := _error(polynomial)).is_finite():
        raise TooWide
    if not error < _ALLOWED:
        return [], len(polynomial), float((error / _ALLOWED).log()) / log(2)
    polynomial = _trimmed(polynomial)
    shorter = _economized(polynomial)
    terms, error = shorter.coeffs(), _error(shorter)
    # Integers, in units of 2^-shift: rounding one down costs under half^k ≤ half^degree of those units.
    powers = list(accumulate(repeat(fmpz(-rows[0]), len(terms) - 1), fmpz.__mul__, initial=fmpz(1)))
    shift = SPARE_BITS + 8 + powers[-1].bit_length()
    integers = [_floor(term.mid(), shift) // power for term, power in zip(terms, powers, strict=True)]
    slack = _floor(error.upper(), shift) + sum(powers) + 2
    integers[0] += (1 << shift - 1) - slack  # a lower bound, whose floor rounds to nearest
    kind, values = _values(fmpz_poly(integers), rows)
    mask, limit = kind((1 << shift) - 1), kind((1 << shift) - 2 * int(slack))
    units = [str(n >> shift) if n & mask < limit else "" for n in values]
    return target.write(units, *scale), len(polynomial), 0


def _error(polynomial: arb_poly) -> arb:
    return sum(map(arb.rad, polynomial.coeffs()), arb(0))


def _trimmed(polynomial: arb_poly) -> arb_poly:
    """Return the polynomial with its negligible last terms moved into the radius."""
    length, cut, room = len(polynomial), arb(0), _ALLOWED - _error(polynomial)
    while length > 1 and (more := cut + abs(polynomial[length - 1])) < room:
        length, cut = length - 1, more
    return polynomial.truncate(length) + cut * UNIT


def _economized(polynomial: arb_poly) -> arb_poly:
    """Return a shorter enclosure, using that t^n is within 2^(1−n) of t^n − 2^(1−n)·T_n(t) on [−1, 1]."""
    cut = arb(0)
    while (n := len(polynomial) - 1) > 0:
        if not cut + abs(share := polynomial[n].mid() / 2 ** (n - 1)) < _ALLOWED:
            break
        lower = polynomial - arb_poly(fmpz_poly.chebyshev_t(n)) * share
        polynomial, cut = lower.truncate(n), cut + abs(share) + abs(lower[n])
    return polynomial + cut * UNIT


def _floor(exact: arb, shift: int) -> fmpz:
    """Return the floor of exact·2^shift."""
    mantissa, exponent = exact.man_exp()
    places = max(int(exponent) + shift, -mantissa.bit_length())
    return mantissa << places if places > 0 else mantissa >> -places


def _values(polynomial: fmpz_poly, rows: Sequence[int]) -> tuple[type, Iterable[Any]]:
    """Return the type of the polynomial's values, and those at the rows.

    At equal steps, the values of several neighbors stand side by side in one long integer. Such integers are
    again the values of a polynomial, so that its table of differences gives the rest from the first few.
    """
    constant, *others = polynomial.coeffs()
    lanes = len(rows) // (len(polynomial) * VALUES_A_TERM)
    swing = fmpz_poly([0, *map(abs, others)])(lanes - rows[0])
    if not (isinstance(rows, range) and lanes > 1 and swing < constant):  # none may be negative
        return fmpz, map(polynomial, rows)
    lanes, width = min(lanes, MOST_LANES), constant.bit_length() + 1
    firsts = (mpz(int(polynomial(n))) for n in rows)
    packed, differences = [pack(list(islice(firsts, lanes)), width) for _ in range(len(polynomial))], []
    while packed:
        differences.append(packed[0])
        packed = list(map(sub, packed[1:], packed))
    values: Iterable[mpz] = repeat(differences.pop())
    for difference in reversed(differences):
        values = accumulate(values, initial=difference)
    return mpz, islice(chain.from_iterable(map(unpack, values, repeat(width))), len(rows))
