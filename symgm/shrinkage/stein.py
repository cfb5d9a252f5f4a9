"""A rule h(s)·x, where s = ‖x‖², with its risk, Stein's unbiased estimate of that, and its best constants.

The formulas are those of laws/rule_risk.py.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import sympy as sp

from symgm.display import displayed
from symgm.errors import InputError, NotComputed, Undefined
from symgm.formula.conditions import Conditions
from symgm.formula.literal import add
from symgm.formula.read import parse
from symgm.formula.symbols import symbols
from symgm.formula.write.plain import to_text
from symgm.laws.constraints import requiring
from symgm.laws.objects import entry_point, with_outer_stop
from symgm.laws.rule_risk import (
    SmoothPiece,
    factored,
    first_jump,
    in_order,
    risk_formula,
    smooth_pieces,
    unbiased_estimate,
)
from symgm.symbolic.calculus import leading_term, limit
from symgm.symbolic.prove import prove_sign

s, lam = symbols("s lambda")


@displayed
class Constants(NamedTuple):
    """The rule dominates X for each constant between `low` and `high`, and `best` has the least risk."""

    low: sp.Expr
    high: sp.Expr
    best: sp.Expr


@displayed
@dataclass(frozen=True)
class ShrinkageRule:
    """A rule's risks, as formulas in s and λ that hold under `where`. `kept` coordinates are not shrunk."""

    share: sp.Expr
    pieces: tuple[SmoothPiece, ...]
    dim: sp.Expr
    kept: int
    steep: bool | None  # whether h is too steep at s = 0 for Stein's identity; None if that is not known
    where: Conditions

    @cached_property
    @with_outer_stop
    def unbiased_risk(self) -> sp.Expr:
        """The function of s whose mean is the risk."""
        if self.steep is None:
            raise NotComputed("Stein's identity was not shown to hold for a rule with an integral or a sum")
        if self._obstacle:
            raise Undefined(f"Stein's identity gives no unbiased estimate of this risk: {self._obstacle}")
        cases = ((unbiased_estimate(h, s, self.dim - self.kept), b) for h, _, b in self.pieces)
        return sp.Piecewise(*((self.dim + excess, b == sp.oo or s < b) for excess, b in cases))

    @cached_property
    @with_outer_stop
    def risk(self) -> sp.Expr:
        """E‖δ − θ‖² as a function of λ."""
        return add(sp.S(self.kept), risk_formula(self.share, s, self.dim - self.kept, lam, self.where, True))

    @with_outer_stop
    def constants(self, name: object = "C") -> Constants:
        """Return the range of the constant `name` in which the rule dominates X, and its best value.

        The unbiased estimate of the gain over X must be a quadratic in the constant, times a function of s.
        """
        C = parse(name).expr
        gain = factored(self.dim - self.unbiased_risk) if len(self.pieces) == 1 else sp.S.Zero
        quadratic, rest = gain.as_independent(s, as_Add=False)
        polynomial = quadratic.as_poly(C)
        if rest.has(C) or polynomial is None or polynomial.degree() != 2:
            raise NotComputed(f"the gain over X is not a quadratic in {C}, times a function of s alone")
        best = factored(-polynomial.nth(1) / (2 * polynomial.LC()))
        curvature = -polynomial.LC() * rest
        if polynomial.nth(0) != 0 or not prove_sign(curvature, _with_positive_s(self.where), strict=True):
            raise NotComputed(
                f"the rule was not shown to be X at {C} = 0, with a gain that is concave in {C}"
            )
        ends = in_order([sp.S.Zero, 2 * best], self.where)
        return Constants(ends[0], ends[-1], best)

    @cached_property
    def _obstacle(self) -> str | None:
        """Why Stein's identity does not apply, if it does not."""
        if (cut := first_jump(self.pieces, s, self.where)) is not None:
            return f"h seems to jump at s = {to_text(cut)}"
        return "h is too steep at s = 0" if self.steep else None


@entry_point
def shrinkage_rule(
    h: object, dim: object = "p", where: object = "", toward_mean: bool = False
) -> ShrinkageRule:
    """Return the rule h(s)·x in `dim` dimensions, where s = ‖x‖², with its risk as a function of λ = ‖θ‖².

    With `toward_mean` the rule is x̄ + h(s)·(x − x̄), where s = ‖x − x̄‖² and λ = ‖θ − θ̄‖².

    >>> shrinkage_rule("1 - C/s").constants("C")
    Constants(low=0, high=2*p - 4, best=p - 2)
    """
    size = parse(dim, where, [s])
    formula = parse(h, size.where, [s])
    on_s, stated = sp.sift(formula.where.relations, lambda need: need.has(s), binary=True)
    if formula.expr.has(lam, *symbols("x")) or size.expr.has(s, lam) or {*on_s} - {s > 0, s >= 0}:
        raise InputError("write h in s = ‖x‖² and constants; lambda is unknown, and s takes no condition")
    kept = int(toward_mean)
    p = size.expr - kept
    on_constants = tuple(need for need in formula.where.domain if not need.has(s))
    known = Conditions(tuple(stated), formula.where.integers, domain=on_constants)
    known = requiring(known, p, "there is no coordinate to shrink") & Conditions((lam >= 0,))
    pieces = smooth_pieces(formula.expr, s, known)
    rule = partial(ShrinkageRule, formula.expr, pieces, size.expr, kept)
    if any(node.has(s) for node in formula.expr.atoms(sp.Integral, sp.Sum)):
        return rule(None, known)  # an infinite risk is then a divergent integral
    # Near 0 the density is of the order of s^(p/2 − 1). E[h²·s] must converge, and Stein needs h·s^(p/2) → 0.
    power = _power_at_0(pieces[0].formula, known)
    known = requiring(known, p + 2 + 4 * power, "the risk is infinite: h is too large near s = 0")
    try:
        return rule(False, requiring(known, p + 2 * power, ""))
    except InputError:
        return rule(True, known)


def _with_positive_s(where: Conditions) -> Conditions:
    return where & Conditions((s > 0,))


def _power_at_0(h: sp.Expr, where: Conditions) -> sp.Expr:
    """Return the order of h in s as s → 0, ignoring logarithms. With cases, return the lowest."""
    if not h.has(s):
        return sp.S.Zero
    leading = leading_term(h, s, sp.S.Zero, _with_positive_s(where), "+")
    terms = [case.expr for case in leading.args] if isinstance(leading, sp.Piecewise) else [leading]
    powers = [sp.expand(s * term.diff(s) / term) for term in terms if term != 0]
    return sp.Min(*(limit(x, s, sp.S.Zero, _with_positive_s(where), "+") if x.has(s) else x for x in powers))
