"""Taylor polynomials with proven remainders, for functions that solve a linear differential equation.

Write the equation as Σ p_j(t)·y⁽ʲ⁾ = 0 on −1 ≤ t ≤ 1. Comparing powers of t gives each Taylor term from
the few before it. A polynomial cut off there leaves a small residual ρ in the equation, and its error e
solves the same equation with −ρ on the right and zero initial values. By Grönwall's inequality, e and its
derivatives are then at most sup|ρ/p_r|·exp(growth), where p_r is the leading coefficient.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate, repeat
from math import factorial, inf, isqrt
from operator import mul
from typing import NamedTuple

from flint import arb, arb_mat, arb_poly, ctx

from symgm.precision import working_precision

ZERO, ONE, Z = arb_poly(), arb_poly([1]), arb_poly([0, 1])
UNIT = arb(0, 1)  # all of −1 ≤ t ≤ 1
BATCH = 8  # terms between looks at their size
MOST_STEPS = 3000  # of an analytic continuation
STEP_SHARE, STEP = 0.4, 0.75  # its radius, of the way to a singular point; and its step, of that radius
MANY_BITS = 600  # from which a polynomial is evaluated in rows
TAPERED_BITS = 1000  # from which later terms are computed with fewer bits


class Equation(NamedTuple):
    """Σ coefficients[j](z)·y⁽ʲ⁾(z) = 0. The last coefficient vanishes at the `singular` points."""

    coefficients: Sequence[arb_poly | arb | int]
    singular: Sequence[complex] = ()

    def reach(self, z: arb, share: float) -> float:
        """Return a radius about z: that share of the way to a singular point; less if solutions grow fast."""
        *rest, leading = (abs(float((ONE * p)(z))) for p in self.coefficients)
        if not 1e-300 < leading < 1e300:
            return 0.0
        rate = sum((p / leading) ** (1 / (len(rest) - j)) for j, p in enumerate(rest))
        distance = min((abs(float(z - x.real) - 1j * x.imag) for x in self.singular), default=inf)
        return min(share * distance, (4 + ctx.prec / 100) / max(rate, 1e-300))

    def expand(self, top: arb_poly, bottom: arb_poly, initial: Sequence[arb]) -> tuple[list[arb], arb] | None:
        """Return the coefficients of y(top(t)/bottom(t)), and a bound on its and its derivatives' errors.

        `initial` has y and its derivatives in z at t = 0. The result is None if the interval is too long.
        """
        order = len(self.coefficients) - 1
        ps, first = self._in_terms_of(top, bottom, initial)
        least = ps[-1](UNIT).abs_lower()
        sizes = [p(UNIT).abs_upper() / least for p in ps[:-1]]
        if not all(size < 1e9 for size in sizes):
            return None
        weight = arb(max(1.0, *(float(size) ** (1 / (order - j)) for j, size in enumerate(sizes))))
        growth = weight.max(sum(size / weight ** (order - 1 - j) for j, size in enumerate(sizes)))
        if not (growth < 20 + ctx.prec // 8 and all(y.is_finite() for y in first)):
            return None
        return _terms(ps, [y / factorial(j) for j, y in enumerate(first)], growth.exp() / least)

    def _in_terms_of(
        self, top: arb_poly, bottom: arb_poly, initial: Sequence[arb]
    ) -> tuple[list[arb_poly], list[arb]]:
        """Return the coefficients of the equation in t, and the derivatives in t at 0, by the chain rule."""
        in_z = [(ONE * p).coeffs() for p in self.coefficients]
        degree, order = max(map(len, in_z)) - 1, len(in_z) - 1
        powers = [top**k * bottom ** (degree - k) for k in range(degree + 1)]
        slope, square = top.derivative() * bottom - top * bottom.derivative(), bottom * bottom
        ps, first = [ZERO] * (order + 1), list[arb]()
        form, below = [ONE], 0  # the j-th derivative in z is Σ form[i]·(the i-th in t)/slope^below
        for j, p in enumerate(in_z):
            factor = sum(map(mul, powers, p), ZERO) * slope ** (2 * order - 1 - below)
            ps[: j + 1] = [old + factor * a for old, a in zip(ps, form, strict=False)]
            if j < order:
                known = sum(a[0] * y for a, y in zip(form, first, strict=False))
                first.append((initial[j] * slope[0] ** below - known) / form[j][0])
            if j == 0:
                form, below = [ZERO, square], 1
            elif j < order:
                pairs = zip([*form, ZERO], [ZERO, *form], strict=True)
                turn = below * slope.derivative()
                form = [square * ((a.derivative() + b) * slope - a * turn) for a, b in pairs]
                below += 2
        return ps, first


class HolonomicForm(NamedTuple):
    """A function as one solution of an equation, for tables."""

    equation: Equation
    derivatives: Callable[[arb, arb], list[arb]]  # from z and the value there: as many as fix the solution
    quick_within: float = 0  # the |z| up to which the function's own series beats a very long polynomial
    # The z from which an asymptotic series is better, and what makes that from the least z it must serve.
    far: tuple[float, Callable[[arb], Callable[[arb], arb]]] | None = None


def with_slope(
    equation: Equation, slope: Callable[[arb, arb], arb], quick_within: float = 0
) -> HolonomicForm:
    """Return the solution y of a second-order equation whose derivative is slope(z, y)."""
    return HolonomicForm(equation, lambda z, y: [y, slope(z, y)], quick_within)


def _terms(ps: list[arb_poly], terms: list[arb], gain: arb) -> tuple[list[arb], arb] | None:
    """Add Taylor coefficients until `gain` times the residual is below the precision."""
    order, bits = len(terms), ctx.prec
    # The equation's coefficient of t^k is Σ weights[shift](k)·terms[k + shift].
    weights: dict[int, arb_poly] = {}
    for j, p in enumerate(ps):
        for i, coefficient in enumerate(p.coeffs()):
            falling = arb_poly.from_roots([i - 1 - n for n in range(j)])
            weights[j - i] = weights.get(j - i, 0) + falling * coefficient
    top, behind = -weights.pop(order), max(0, -min(weights, default=0))
    links = [(shift + behind, weight) for shift, weight in weights.items()]
    size = sum(y.abs_upper() for y in terms)
    small, terms, zero = size * arb(2) ** -bits, [arb(0)] * behind + terms, arb(0)
    with working_precision(bits):
        for start in range(0, 2 * bits, BATCH):
            ks = list(map(arb, range(start, start + BATCH)))
            factors = [(shift + start, weight.evaluate(ks, "iter")) for shift, weight in links]
            for i, divisor in enumerate(top.evaluate(ks, "iter")):
                total = zero
                for offset, values in factors:
                    total += values[i] * terms[offset + i]
                terms.append(total / divisor)
            last = sum(map(arb.abs_upper, terms[-order - behind :]))
            if last * gain <= small:
                padded, rest = terms + [zero] * (order + behind), range(start + BATCH, len(terms))
                residual = sum(abs(sum((w(k) * padded[k + i] for i, w in links), zero)) for k in rest)
                return terms[behind:], (gain * residual).abs_upper()
            if bits > TAPERED_BITS:
                ctx.prec = min(bits, max(64, int(float((last / small).log()) * 1.45) + 128))
    return None


def polynomial(terms: list[arb]) -> Callable[[arb], arb]:
    """Return Σ terms[k]·t^k as a function, for terms that fall to the precision in force."""
    if ctx.prec < MANY_BITS:
        return arb_poly(terms)
    # Arb's dot product spends few bits on its small terms, so each row here runs from large to small.
    width = isqrt(len(terms)) + 1
    height = -(-len(terms) // width)
    rows = arb_mat(height, width, terms + [0] * (height * width - len(terms))).transpose()

    def at(t: arb) -> arb:
        powers = accumulate(repeat(t**width, height - 1), mul, initial=arb(1))
        return arb_poly((rows * arb_mat(height, 1, list(powers))).entries())(t)

    return at


def hypergeometric(upper: Sequence[arb], lower: Sequence[arb]) -> Equation:
    """Return the equation of pFq (DLMF 16.8.3): Π(θ + b)·y′ = Π(θ + a)·y, where θ = z·d/dz."""

    def product(constants: Sequence[arb]) -> list[arb_poly]:
        ps = [ONE]
        for c in constants:
            ps = [Z * (p.derivative() + q) + p * c for p, q in zip([*ps, ZERO], [ZERO, *ps], strict=True)]
        return ps

    left, right = [ZERO, *product(lower)], product(upper)
    right += [ZERO] * (len(left) - len(right))
    singular = (0, 1) if len(upper) > len(lower) else (0,)
    return Equation([p - q for p, q in zip(left, right, strict=True)], singular)


def continued(equation: Equation, z: arb, values: list[arb], goal: arb) -> arb:
    """Return the value at `goal` of the solution whose derivatives at z are `values`, step by step."""
    for _ in range(MOST_STEPS):
        radius = arb(equation.reach(z, STEP_SHARE / len(values)))
        if not (radius > 0 and (found := equation.expand(arb_poly([z, radius]), ONE, values))):
            break
        taylor, error = arb_poly(found[0]), found[1] * UNIT
        if abs(t := (goal - z) / radius) < 1:
            return taylor(t) + error
        after = (z + radius * (STEP if t > 0 else -STEP)).mid()
        values, t, z = [], (after - z) / radius, after
        for j in range(len(equation.coefficients) - 1):
            values.append((taylor(t) + error) / radius**j)
            taylor = taylor.derivative()
    return arb.nan()
