"""The risk of a rule h(s)·x, where s = ‖x‖² and X is normal with mean θ and covariance I.

Stein's identity E[(X − θ)·g(X)] = E[div g(X)], with g = (h − 1)·x, gives the unbiased estimate of the risk

    p + (h − 1)²·s + 2p·(h − 1) + 4s·h′.

The risk is its mean under the noncentral χ² law, taken piece by piece: powers of s have closed forms, and the
rest stays an integral. The identity needs h to be continuous, and not too steep at 0. Where it is not, the
risk still follows from E[θ·X·h(S)] = λ·E[h(S′)], where S′ has two more degrees of freedom.

Source: Stein, Estimation of the mean of a multivariate normal distribution, Annals of Statistics 9 (1981).
"""

from dataclasses import dataclass
from functools import cached_property, cmp_to_key
from itertools import pairwise
from typing import NamedTuple

import sympy as sp

from symgm.errors import InputError, NotComputed, Undefined
from symgm.formula.conditions import Conditions
from symgm.formula.literal import folded
from symgm.formula.nodes import KINKS, Integral
from symgm.formula.read import parse
from symgm.formula.symbols import symbols
from symgm.formula.write.plain import to_text
from symgm.functions.risks import chi2_density, chi2_moment, chi2_tail_moment
from symgm.laws.constraints import requiring
from symgm.laws.objects import entry_point, with_outer_stop
from symgm.symbolic.calculus import leading_term, limit
from symgm.symbolic.prove import prove_sign, prove_zero

s, lam = symbols("s lambda")
MOST_DEGREE = 24  # of a formula that is factored or expanded, with its roots and exponentials as variables
MOST_EXPONENTIALS = 2  # in such a formula


class SmoothPiece(NamedTuple):
    """The formula of h for `low` < s < `high`."""

    formula: sp.Expr
    low: sp.Expr
    high: sp.Expr


class Constants(NamedTuple):
    """The rule dominates X for each constant between `low` and `high`, and `best` has the least risk."""

    low: sp.Expr
    high: sp.Expr
    best: sp.Expr


@dataclass(frozen=True)
class ShrinkageRule:
    """A rule's risks, as formulas in s and λ that hold under `where`. `kept` coordinates are not shrunk."""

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
        return sp.Piecewise(*((self._estimate(h), b == sp.oo or s < b) for h, _, b in self.pieces))

    @cached_property
    @with_outer_stop
    def risk(self) -> sp.Expr:
        """E‖δ − θ‖² as a function of λ."""
        p = self.dim - self.kept
        if not (self.steep is None or self._obstacle):
            return sp.Add(*(_mean(self._estimate(h), low, high, p) for h, low, high in self.pieces))
        parts = (_mean(h**2 * s, a, b, p) - 2 * lam * _mean(h, a, b, p + 2) for h, a, b in self.pieces)
        return self.kept + lam + sp.Add(*parts)

    @with_outer_stop
    def constants(self, name: object = "C") -> Constants:
        """Return the range of the constant `name` in which the rule dominates X, and its best value.

        The unbiased estimate of the gain over X must be a quadratic in the constant, times a function of s.
        """
        C = parse(name).expr
        gain = _factored(self.dim - self.unbiased_risk) if len(self.pieces) == 1 else sp.S.Zero
        quadratic, rest = gain.as_independent(s, as_Add=False)
        polynomial = quadratic.as_poly(C)
        if rest.has(C) or polynomial is None or polynomial.degree() != 2:
            raise NotComputed(f"the gain over X is not a quadratic in {C}, times a function of s alone")
        best = _factored(-polynomial.nth(1) / (2 * polynomial.LC()))
        curvature = -polynomial.LC() * rest
        if polynomial.nth(0) != 0 or not prove_sign(curvature, _with_positive_s(self.where), strict=True):
            raise NotComputed(
                f"the rule was not shown to be X at {C} = 0, with a gain that is concave in {C}"
            )
        ends = _in_order([sp.S.Zero, 2 * best], self.where)
        return Constants(ends[0], ends[-1], best)

    def _estimate(self, h: sp.Expr) -> sp.Expr:
        """Return Stein's unbiased estimate of the risk where the factor is h."""
        g = h - 1
        divergence = (self.dim - self.kept) * g + 2 * s * g.diff(s)
        return self.dim + _factored(g**2 * s + 2 * divergence)

    @cached_property
    def _obstacle(self) -> str | None:
        """Why Stein's identity does not apply, if it does not."""
        for (left, _, cut), (right, _, _) in pairwise(self.pieces):
            if not prove_zero((left - right).subs(s, cut), self.where):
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
    pieces = _pieces(formula.expr, known)
    if any(node.has(s) for node in formula.expr.atoms(sp.Integral, sp.Sum)):
        return ShrinkageRule(
            pieces, size.expr, kept, None, known
        )  # an infinite risk is then a divergent integral
    # Near 0 the density is of the order of s^(p/2 − 1). E[h²·s] must converge, and Stein needs h·s^(p/2) → 0.
    power = _power_at_0(pieces[0].formula, known)
    known = requiring(known, p + 2 + 4 * power, "the risk is infinite: h is too large near s = 0")
    try:
        return ShrinkageRule(pieces, size.expr, kept, False, requiring(known, p + 2 * power, ""))
    except InputError:
        return ShrinkageRule(pieces, size.expr, kept, True, known)


def _is_low_in_degree(f: sp.Expr) -> bool:
    """Tell whether SymPy can factor or expand f quickly. To it, exp(2500·s/36743) has the degree 2500."""
    exponents = [x.exp for x in f.atoms(sp.Pow, sp.exp)]
    numbers = (term.as_coeff_Mul()[0] for x in exponents for term in sp.Add.make_args(x))
    return (
        not f.has(sp.Integral, sp.Sum)
        and len(f.atoms(sp.exp)) <= MOST_EXPONENTIALS
        and all(abs(x.p) * x.q <= MOST_DEGREE for x in numbers)
    )


def _factored(f: sp.Expr) -> sp.Expr:
    return sp.factor(f) if _is_low_in_degree(f) else f


def _with_positive_s(where: Conditions) -> Conditions:
    return where & Conditions((s > 0,))


def _power_at_0(h: sp.Expr, where: Conditions) -> sp.Expr:
    """Return the power of s that h resembles near 0, up to logarithms; the lowest, if there are cases."""
    if not h.has(s):
        return sp.S.Zero
    leading = leading_term(h, s, sp.S.Zero, _with_positive_s(where), "+")
    terms = [case.expr for case in leading.args] if isinstance(leading, sp.Piecewise) else [leading]
    powers = [sp.expand(s * term.diff(s) / term) for term in terms if term != 0]
    return sp.Min(*(limit(x, s, sp.S.Zero, _with_positive_s(where), "+") if x.has(s) else x for x in powers))


def _pieces(h: sp.Expr, where: Conditions) -> tuple[SmoothPiece, ...]:
    """Cut 0 < s < ∞ wherever h changes its formula."""
    h = folded(h.replace(lambda x: isinstance(x, KINKS) and x.has(s), lambda x: x.rewrite(sp.Piecewise)))
    if any(node.has(s) for node in h.atoms(sp.tan, sp.cot, sp.sec, sp.csc, sp.acot, sp.atan2, *KINKS)):
        raise NotComputed("h could not be cut into a few smooth pieces")
    tests = {test for test in h.atoms(sp.Rel) if test.has(s)}
    cuts = [root for test in tests for root in _roots(test.lhs - test.rhs, where)]
    pieces = []
    for low, high in pairwise([*_in_order([sp.S.Zero, *cuts], where), sp.oo]):
        inside = (4 * low or sp.S.One) if high == sp.oo else (low + high) / 2
        formula = h.xreplace({test: _truth_at(test, inside, where) for test in tests})
        _check_smooth(SmoothPiece(formula, low, high), where)
        pieces.append(SmoothPiece(formula, low, high))
    return tuple(pieces)


def _check_smooth(piece: SmoothPiece, where: Conditions) -> None:
    """Raise NotComputed unless no denominator, radicand or logarithm's argument vanishes in the piece."""
    powers = [x.base for x in piece.formula.atoms(sp.Pow) if not (x.exp.is_Integer and x.exp > 0)]
    within = where & Conditions((s > piece.low,) if piece.high == sp.oo else (s > piece.low, s < piece.high))
    for base in powers + [x.args[0] for x in piece.formula.atoms(sp.log)]:
        if base.has(s) and not any(prove_sign(sign * base, within, strict=True) for sign in (1, -1)):
            place = f"{to_text(base)} = 0"
            raise NotComputed(f"h may have a pole where {place}; state conditions that rule it out")
    ends = [piece.formula.subs(s, end) for end in piece[1:] if end not in (0, sp.oo)]
    if piece.formula.has(sp.I) or any(map(_is_infinite, [piece.formula, *ends])):
        raise NotComputed("h must be defined and finite for all s > 0")


def _is_infinite(f: sp.Expr) -> bool:
    """Tell whether something in the formula is infinite or undefined, other than the end of a range."""
    parts = [f.function] if isinstance(f, sp.Integral | sp.Sum) else f.args
    return f in (sp.nan, sp.zoo, sp.oo, -sp.oo) or any(map(_is_infinite, parts))


def _roots(f: sp.Expr, where: Conditions) -> list[sp.Expr]:
    """Return all positive zeros and poles of a rational function of s or of a root of s."""
    degree = sp.ilcm(1, 1, *(x.exp.q for x in f.atoms(sp.Pow) if x.base == s and x.exp.is_Rational))
    root = sp.Dummy(positive=True)
    polynomial = sp.Mul(*sp.fraction(sp.together(f.subs(s, root**degree)))).as_poly(root)
    roots = sp.roots(polynomial, cubics=False, quartics=False) if polynomial is not None else {}
    if polynomial is None or sum(roots.values()) != polynomial.degree():
        raise NotComputed(f"it was not found where {to_text(f)} changes sign")
    return [x**degree for x in roots if x.is_real is not False and _sign(x, where) > 0]


def _sign(x: sp.Expr, where: Conditions) -> int:
    if x == 0:
        return 0
    for sign in (1, -1):
        if prove_sign(sign * x, where):
            return sign
    raise NotComputed(f"this depends on the sign of {to_text(x)}; state it as a condition")


def _in_order(values: list[sp.Expr], where: Conditions) -> list[sp.Expr]:
    def order(a: sp.Expr, b: sp.Expr) -> int:
        return _sign(a - b, where)

    return sorted(set(values), key=cmp_to_key(order))


def _truth_at(test: sp.Rel, at: sp.Expr, where: Conditions) -> sp.Basic:
    return test.func(_sign(_factored((test.lhs - test.rhs).subs(s, at)), where), 0)


def _mean(f: sp.Expr, low: sp.Expr, high: sp.Expr, p: sp.Expr) -> sp.Expr:
    """Return E[f(S); low < S < high], with p degrees of freedom."""

    def tail(j: sp.Expr, end: sp.Expr) -> sp.Expr:
        return chi2_moment(j, p, lam) if end == 0 else 0 if end == sp.oo else chi2_tail_moment(j, p, end, lam)

    constant, varying = f.as_independent(s, as_Add=True)
    powers = {sp.S.Zero: constant}
    for term in sp.Add.make_args(sp.expand(varying) if _is_low_in_degree(varying) else varying):
        coefficient, j = term.as_coeff_exponent(s)
        if coefficient.has(s) or j.has(s):
            rest = Integral(varying * chi2_density(s, p, lam), (s, low, high))
            return _mean(constant, low, high, p) + rest
        powers[j] = powers.get(j, 0) + coefficient
    ends = (low, 1), (high, -1)
    return sp.Add(*(_factored(c) * tail(j, end) * sign for j, c in powers.items() for end, sign in ends))
