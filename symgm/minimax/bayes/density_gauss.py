"""Gauss's rule for a density of τ, with a proven error in the mean risk of every shrinking rule.

The risk R(τ) is analytic in τ. Where Re(1 + τ) > 1/2, the density of ‖X‖ grows by at most the factor
sec(arg(1 + τ))^(p/2), and so |R − p| ≤ 18·p·|1 + τ|·sec^(p/2 + 1). That bound goes into each panel's error.
The same error covers the marginal density, as in discrete_gauss.py.
"""

from typing import NamedTuple

import sympy as sp
from flint import arb

from symgm.formula.literal import add, multiply, power
from symgm.functions.engines import Inconclusive
from symgm.laws.law import Density, T
from symgm.numeric.calculus.breakpoints import Piece
from symgm.numeric.calculus.quadrature import Panel, integral
from symgm.numeric.models.exact_constants import ball
from symgm.numeric.route import Balls
from symgm.numeric.uniform.integrals import covered, first_subranges
from symgm.precision import working_precision

PANEL_BITS = 8  # by which each panel is more accurate than the whole


class DensityNodes(NamedTuple):
    """Masses at values of τ. The `error` bounds that of the mean risk over p, and also what is left out.

    The latter is the omitted mass times the `density_bound` where it lies.
    """

    masses: list[arb]
    taus: list[arb]
    error: arb


def density_nodes(part: Density, point: Balls, p: int, bits: int) -> DensityNodes:
    """Return the nodes for an error of about 2^−bits, or raise NotComputed. The part's scale is positive."""
    shift, scale = ball(part.shift, point), ball(part.scale, point)
    exponent = sp.S.One if p > 1 else sp.S.Half  # of u, in the density bound
    damped = multiply(part.f, power(add(sp.S.One, part.shift, multiply(part.scale, T)), -exponent))

    def factor(panel: Panel) -> arb:
        """Bound (R − p)/p on the panel's ellipse, over the density bound that the integrand has."""
        variance = (
            (panel.u_on_box(panel.ellipse()) * panel.curve.unit + panel.curve.start).values() * scale
            + shift
            + 1
        )
        if not variance.real > 0.5:
            return arb.nan()
        secant = (1 + (variance.imag.abs_upper() / variance.real.lower()) ** 2).sqrt()
        return 18 * variance.abs_upper() ** (1 + float(exponent)) * secant ** (arb(p) / 2 + 1)

    subranges = first_subranges(Piece(damped, part.low, part.high), T, point, ())
    cover = covered(subranges, arb(2) ** -(bits + PANEL_BITS), factor)
    if not integral(Piece(part.f, part.low, part.high), T, point).overlaps(arb(1)):
        raise Inconclusive
    masses, taus = list[arb](), list[arb]()
    for panel, count in cover.panels:
        for u, weight in panel.nodes(count):
            with working_precision(panel.bits):
                taus.append(panel.curve.position(u) * scale + shift)
                masses.append(weight * panel.curve(u) * (1 + taus[-1]) ** float(exponent))
    return DensityNodes(masses, taus, cover.rest.abs_upper())
