"""Whether a law rises or falls with a parameter, read from its formula without integrating.

If τ grows in the stochastic order, so does E f(τ) for every increasing f. The rules for that are: T is
carried along by a change of scale and shift; or the likelihood ratio is monotone. A falling Laplace transform
serves for the mean and the risks too. For concave f it is enough that τ draws together while its mean does
not fall, which is the increasing concave order.
"""

from collections.abc import Iterator
from typing import NamedTuple

import sympy as sp

from symgm.formula.conditions import Conditions
from symgm.laws.law import Atom, Density, Law, Mass, Part, Spread, T, Transform
from symgm.symbolic.prove import prove_sign

_KINKS = (sp.Piecewise, sp.Abs, sp.Min, sp.Max, sp.sign, sp.floor, sp.ceiling, sp.Heaviside)


class Trend(NamedTuple):
    direction: int
    reason: str


def trend(law: Law, x: sp.Symbol, where: Conditions, mean: sp.Expr | None = None) -> Trend | None:
    """How the mean and the risks move with x, if a rule shows it. Given the `mean`, only the risks."""
    moving = [part for part in law.parts if part.has(x)]
    if not moving or any(part.weight.has(x) for part in law.parts):
        return None
    for direction in (1, -1):
        reasons = []
        for part in moving:
            inside = where & part.support
            rules = _rules(part, x, mean if len(moving) == 1 else None)
            shown = (why for why, rates in rules if all(prove_sign(direction * r, inside) for r in rates))
            if (reason := next(shown, None)) is None:
                break
            reasons.append(reason)
        else:
            return Trend(direction, " and ".join(dict.fromkeys(reasons)))
    return None


def _rules(part: Part, x: sp.Symbol, mean: sp.Expr | None) -> Iterator[tuple[str, list[sp.Expr]]]:
    """Each rule's name, and the rates that must all be ≥ 0 for it to show a rise."""
    moved = part.value.diff(x)
    if (velocity := drift(part, x)) is not None:
        yield "the atom moves one way" if isinstance(part, Atom) else "order by scale and shift", [velocity]
        if mean is not None:
            yield "increasing concave order", [mean.diff(x), -velocity.diff(T) * part.scale]
    elif isinstance(part, Transform):
        yield "order of the Laplace transforms", [moved, -log_derivative(part.laplace, x)]
    elif isinstance(part, Spread) and not _varying(part).has(*_KINKS):
        ends = [part.scale * rate for end in (part.low, part.high) for rate in _rates(end, x)]
        steepening = log_derivative(step_ratio(part), x) if isinstance(part, Mass) else slope(part).diff(x)
        yield "monotone likelihood ratio", [moved, part.scale * steepening, *ends]
        if mean is not None and isinstance(part, Density) and moved == 0 and not any(ends) and part.low == 0:
            for power in range(3):  # then the score rises and falls once, so that mass moves to the middle
                yield "increasing concave order", [mean.diff(x), -(T**power * steepening).diff(T)]


def _varying(part: Spread) -> sp.Expr:
    return part.f.as_independent(T, as_Add=False)[1]


def _rates(end: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """A Min or Max moves one way if all its arguments do, and so does a floor."""
    if isinstance(end, sp.Min | sp.Max | sp.floor | sp.ceiling):
        return [rate for arg in end.args for rate in _rates(arg, x)]
    return [end.diff(x)]


def drift(part: Part, x: sp.Symbol) -> sp.Expr | None:
    """dτ/dx in terms of T, if x only changes the part's scale and shift."""
    moved = part.value.diff(x)
    if not any(
        x in f.free_symbols for name, f in part.formulas.items() if name not in ("weight", "shift", "scale")
    ):
        return moved
    if (
        not isinstance(part, Density)
        or part.low.is_infinite
        or any(f.has(*_KINKS) for f in part.formulas.values())
    ):
        return None
    # The continuity equation, ∂ₓ log f + v′ + v·∂ₜ log f = 0, for a velocity v = low′ + stretch·(T − low).
    start, offset = part.low.diff(x), T - part.low
    stretch = sp.cancel(-(log_derivative(part.f, x) + start * slope(part)) / (1 + offset * slope(part)))
    if T in stretch.free_symbols or stretch.has(sp.nan, sp.zoo):
        return None
    velocity = start + stretch * offset
    if not part.high.is_infinite and sp.cancel(velocity.subs(T, part.high) - part.high.diff(x)) != 0:
        return None
    return sp.factor(moved + part.scale * velocity)


def slope(part: Spread) -> sp.Expr:
    """∂ log f/∂T."""
    return log_derivative(part.f, T)


def step_ratio(part: Mass) -> sp.Expr:
    """f(T + 1)/f(T)."""
    f = (
        _varying(part)
        .replace(sp.beta, lambda a, b: sp.gamma(a) * sp.gamma(b) / sp.gamma(a + b))
        .rewrite(sp.gamma)
    )
    return sp.powsimp(sp.expand_func(f.subs(T, T + 1) / f))


def log_derivative(f: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """f′/f, factor by factor, so that it is rational wherever it can be."""
    if x not in f.free_symbols:
        return sp.S.Zero
    if f.is_Mul:
        return sp.Add(*(log_derivative(factor, x) for factor in f.args))
    base, power = f.as_base_exp()
    if power == 1:
        return f.diff(x) / f
    return power * log_derivative(base, x) + (power.diff(x) * sp.log(base) if power.has(x) else 0)
