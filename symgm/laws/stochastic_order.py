"""Whether a law rises or falls with a parameter, read from its formula without integrating.

If τ grows in the stochastic order, so does E f(τ) for every increasing f. The rules for that are: T is
carried along by a change of scale and shift; or the likelihood ratio is monotone. A falling Laplace transform
serves for the mean and the risks too. A risk is concave in τ and convex in 1/τ, so it also rises if τ draws
together while Eτ does not fall, or spreads out while E[1/τ] does not rise.

Source: Shaked and Shanthikumar, Stochastic Orders (Springer, 2007), chapters 1, 3 and 5.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import sympy as sp

from symgm.formula.conditions import Conditions
from symgm.laws.law import (
    NON_SMOOTH,
    Atom,
    Density,
    Law,
    Mass,
    Part,
    T,
    Transform,
    formulas_of,
    log_derivative,
)
from symgm.laws.moments import moment
from symgm.symbolic.polynomials import factored
from symgm.symbolic.prove import prove_sign


class Trend(NamedTuple):
    """A rise (1) or a fall (−1), and the name of the rule that shows it."""

    direction: int
    reason: str


def trend(law: Law, x: sp.Symbol, where: Conditions, risks_only: bool) -> Trend | None:
    """Return how the mean and the risks, or the `risks_only`, move with x. The law must be continuous."""
    moving = [part for part in law.parts if part.has(x)]
    if not moving or any(part.weight.has(x) for part in law.parts):
        return None
    common, reasons = {1, -1}, []
    for part in moving:
        inside = where & part.support
        for reason, rates in _rules(part, x, where, risks_only):
            if shown := {sign for sign in common if all(prove_sign(sign * rate, inside) for rate in rates)}:
                common = shown
                reasons.append(reason)
                break
        else:
            return None
    return Trend(max(common), " and ".join(dict.fromkeys(reasons)))


def _rules(
    part: Part, x: sp.Symbol, where: Conditions, risks_only: bool
) -> Iterator[tuple[str, list[sp.Expr]]]:
    """Yield each rule's name, and the rates that must all be ≥ 0 for it to show a rise."""
    moved, contraction = part.value.diff(x), []  # τ draws together if one of the latter is ≥ 0
    if (velocity := drift(part, x)) is not None:
        yield "the atom moves one way" if isinstance(part, Atom) else "order by scale and shift", [velocity]
        contraction = [-velocity.diff(T) * part.scale]
    elif isinstance(part, Transform):
        yield "order of the Laplace transforms", [moved, -log_derivative(part.laplace, x)]
    elif isinstance(part, Density | Mass) and not part.f.as_independent(T, as_Add=False)[1].has(*NON_SMOOTH):
        ends = [part.scale * rate for end in (part.low, part.high) for rate in end_derivatives(end, x)]
        mixed_slope = log_derivative(1 + part.slope, x) if isinstance(part, Mass) else part.slope.diff(x)
        yield "monotone likelihood ratio", [moved, part.scale * mixed_slope, *ends]
        if isinstance(part, Density) and moved == 0 and part.low == 0 and not any(ends):
            # The score rises once, and then falls.
            contraction = [-(T**n * mixed_slope).diff(T) for n in range(3)]
    for power, name in ((1, "tau"), (-1, "1/tau")) if risks_only and contraction and part.scale != 0 else ():
        found = moment(part, power, where)
        if found.infinite is sp.false and not found.value.has(sp.Integral, sp.Sum, *NON_SMOOTH):
            for rate in contraction:
                yield f"convex order of {name}", [power * found.value.diff(x), power * rate]


def end_derivatives(end: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """Return the derivative of an end in x; for a Min or a Max, those of all its arguments."""
    if isinstance(end, sp.Min | sp.Max):
        return [rate for arg in end.args for rate in end_derivatives(arg, x)]
    return [end.diff(x)]


def drift(part: Part, x: sp.Symbol) -> sp.Expr | None:
    """Return dτ/dx in terms of T, or None unless x only changes the part's scale and shift."""
    moved = part.value.diff(x)
    if not replace(part, shift=sp.S.Zero, scale=sp.S.One).has(x):
        return moved
    if isinstance(part, Transform):
        stretch = factored(log_derivative(part.laplace, x) / (T * log_derivative(part.laplace, T)))
        return None if stretch.has(T, sp.nan) else moved + part.scale * stretch * T
    if not isinstance(part, Density) or part.low.is_infinite or formulas_of([part]).has(*NON_SMOOTH):
        return None
    # The continuity equation, ∂ₓ log f + v′ + v·∂ₜ log f = 0, for a velocity v = low′ + stretch·(T − low).
    start, offset = part.low.diff(x), T - part.low
    stretch = factored(-(log_derivative(part.f, x) + start * part.slope) / (1 + offset * part.slope))
    if T in stretch.free_symbols or stretch.has(sp.nan, sp.zoo):
        return None
    velocity = start + stretch * offset
    if not part.high.is_infinite and factored(velocity.subs(T, part.high) - part.high.diff(x)) != 0:
        return None
    return factored(moved + part.scale * velocity)
