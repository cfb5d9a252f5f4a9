"""The risk of a rule h(s)·x, where s = ‖x‖² and X is normal with mean θ and covariance I in p dimensions.

S = ‖X‖² is noncentral χ² with λ = ‖θ‖², and E[θ·X·h(S)] = λ·E[h(S′)], where S′ has two more degrees of
freedom. So the risk of any rule is

    λ + E[S·h(S)²] − 2λ·E[h(S′)],

which is one integral, and diverges exactly if the risk is infinite. If h is a sum of powers of s between its
kinks and jumps, the means have closed forms. They are shortest by Stein's identity, which needs h to be
continuous and not too steep at 0: the risk is then the mean of p + (h − 1)²·s + 2p·(h − 1) + 4s·h′.

Source: Stein, Estimation of the mean of a multivariate normal distribution, Annals of Statistics 9 (1981).
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cmp_to_key
from itertools import pairwise
from typing import NamedTuple

import sympy as sp

from symgm.budget import MILLION, work_limit
from symgm.errors import NO_VALUE, NotComputed
from symgm.formula.conditions import Conditions
from symgm.formula.domain import lost_needs
from symgm.formula.literal import (
    add,
    divide,
    folded,
    multiply,
    power,
    provided,
    replaced,
    simplified,
    where_defined,
)
from symgm.formula.nodes import KINKS, Integral, Piecewise
from symgm.formula.rewrite import relation
from symgm.formula.write.plain import to_text
from symgm.functions.risks import chi2_density, chi2_moment, chi2_tail_moment
from symgm.laws.constraints import is_implied
from symgm.numeric.calculus.univariate import has_opaque_parts
from symgm.numeric.compile import is_costly
from symgm.symbolic.calculus import with_closed_forms
from symgm.symbolic.prove import prove_sign, prove_zero

CLOSING_WORK = 3 * MILLION  # to find a closed form
MOST_DEGREE = 24  # of a formula that is factored or expanded, with its roots and exponentials as variables
MOST_EXPONENTIALS = 2  # in such a formula


class SmoothPiece(NamedTuple):
    """The formula of h for `low` < s < `high`."""

    formula: sp.Expr
    low: sp.Expr
    high: sp.Expr


def risk_formula(
    share: sp.Expr, s: sp.Symbol, dim: sp.Expr, noncentrality: sp.Expr, where: Conditions, closed: bool
) -> sp.Expr:
    """Return the risk of the rule share·x, where `share` is a formula in s. It needs p > 0 and λ ≥ 0.

    With `closed`, the result has a closed form wherever one is quickly found, and is an integral elsewhere.
    """
    share = _without_integrals(share, s, where) if closed and is_costly(share) else share
    share = _without_bessel(share, s, where & Conditions((relation(dim, ">", sp.S.Zero),)))
    own, wider = (chi2_density(p, noncentrality, s) for p in (dim, add(dim, sp.S(2))))
    loss = add(multiply(s, power(share, sp.S(2)), own), multiply(sp.S(-2), noncentrality, share, wider))
    risk = add(noncentrality, Integral(loss, (s, 0, sp.oo)))
    if has_opaque_parts(share, s) and noncentrality != 0:  # for large λ, samples would miss a pole at 0
        central = multiply(s, power(share, sp.S(2)), chi2_density(dim, 0, s))
        risk = where_defined(risk, Integral(central, (s, 0, 1)))
    where = replace(where, domain=())  # or the result would have values outside that domain
    needs = _unproved([relation(dim, ">", sp.S.Zero), relation(noncentrality, ">=", sp.S.Zero)], where)
    if closed and sp.false not in needs:
        with suppress(*NO_VALUE), work_limit(CLOSING_WORK):
            known = where & Conditions(tuple(needs))
            form, finite = _closed_risk(share, s, simplified(dim), simplified(noncentrality), known)
            risk = Piecewise((form, sp.And(*_unproved(finite, known))), (risk, True))
    return provided(risk, needs)


def unbiased_estimate(h: sp.Expr, s: sp.Symbol, p: sp.Expr) -> sp.Expr:
    """Return Stein's unbiased estimate of the risk, less p, where the share is the smooth formula h."""
    g = h - 1
    return factored(g**2 * s + 2 * (p * g + 2 * s * g.diff(s)))


def first_jump(pieces: Sequence[SmoothPiece], s: sp.Symbol, where: Conditions) -> sp.Expr | None:
    """Return the first s at which the share was not shown to be continuous, if there is one."""
    steps = ((left.formula - right.formula, left.high) for left, right in pairwise(pieces))
    return next((cut for step, cut in steps if not prove_zero(step.subs(s, cut), where)), None)


def _without_integrals(share: sp.Expr, s: sp.Symbol, where: Conditions) -> sp.Expr:
    """Return the share with closed forms for its integrals and sums, which would make the risk an estimate.

    A closed form with several special functions is not used, since they may cancel too much for large s.
    """
    forms = {}
    for node in share.atoms(sp.Integral, sp.Sum):
        form = with_closed_forms(node, where & Conditions((relation(s, ">", sp.S.Zero),)))
        calls = (x for x in form.atoms(sp.Function) if not isinstance(x, sp.exp | sp.log | sp.Piecewise))
        if not is_costly(form) and sum(x.has(s) for x in calls) < 2:
            forms[node] = form
    return share if has_opaque_parts(plain := replaced(share, forms), s) else plain


def _without_bessel(share: sp.Expr, s: sp.Symbol, where: Conditions) -> sp.Expr:
    """Return the share with ₀F₁ for Bessel's I, since ratios of high order are then bounded far better."""
    forms = {}
    for node in share.atoms(sp.besseli):
        n, half = node.args[0], divide(node.args[1], sp.S(2))
        if half.has(s) and not _unproved([relation(n, ">", sp.S.NegativeOne)], where):
            series = sp.hyper([], [n + 1], multiply(half, half), evaluate=False)
            forms[node] = divide(multiply(power(half, n), series), sp.gamma(n + 1, evaluate=False))
    return replaced(share, forms)


def _unproved(needs: Sequence[sp.Basic], where: Conditions) -> list[sp.Basic]:
    """Return the conditions that were not shown to hold."""
    return [x for x in needs if x is sp.false or not (x is sp.true or is_implied(x, where))]


def _closed_risk(
    share: sp.Expr, s: sp.Symbol, p: sp.Expr, lam: sp.Expr, where: Conditions
) -> tuple[sp.Expr, list[sp.Basic]]:
    """Return the risk in moments of S, and the conditions that make these finite; or raise NotComputed."""
    others = [x for x in share.atoms(sp.Function) if x.has(s) and not isinstance(x, (*KINKS, sp.Piecewise))]
    if others or lost_needs(share) or not _is_low_in_degree(share):
        raise NotComputed("the share is no sum of powers")
    pieces = smooth_pieces(simplified(share), s, where)
    exponents = [j for j in _powers(pieces[0].formula, s) if not j.is_nonnegative]
    finite = [relation(p, ">", -2 - 4 * j) for j in exponents]  # so that E[S·h²] converges at 0
    steep = [relation(p, ">", -2 * j) for j in exponents if not (j + 1).is_nonpositive]

    def mean(f: sp.Expr, piece: SmoothPiece, dim: sp.Expr) -> sp.Expr:
        def tail(j: sp.Expr, end: sp.Expr) -> sp.Expr:
            if end == 0:
                return chi2_moment(j, dim, lam)
            return sp.S.Zero if end == sp.oo else chi2_tail_moment(j, dim, end, lam)

        ends = (piece.low, 1), (piece.high, -1)
        return sp.Add(
            *(factored(c) * tail(j, x) * sign for j, c in _powers(f, s).items() for x, sign in ends)
        )

    if _unproved(steep, where) or first_jump(pieces, s, where) is not None:
        parts = (mean(x.formula**2 * s, x, p) - 2 * lam * mean(x.formula, x, p + 2) for x in pieces)
        return lam + sp.Add(*parts), finite
    return sp.Add(*(mean(p + unbiased_estimate(x.formula, s, p), x, p) for x in pieces)), finite


def _powers(f: sp.Expr, s: sp.Symbol) -> dict[sp.Expr, sp.Expr]:
    """Return the coefficient of each power of s in f, or raise NotComputed if f is no sum of powers."""
    powers: dict[sp.Expr, sp.Expr] = {}
    for term in sp.Add.make_args(sp.expand(f) if _is_low_in_degree(f) else f):
        coefficient, j = sp.powsimp(term, combine="exp").as_coeff_exponent(s)
        if coefficient.has(s) or j.has(s):
            raise NotComputed("the share is no sum of powers")
        powers[j] = powers.get(j, 0) + coefficient
    return powers


def _is_low_in_degree(f: sp.Expr) -> bool:
    """Tell whether SymPy can factor or expand f quickly. To it, exp(2500·s/36743) has the degree 2500."""
    exponents = [x.exp for x in f.atoms(sp.Pow, sp.exp)]
    numbers = (term.as_coeff_Mul()[0] for x in exponents for term in sp.Add.make_args(x))
    return (
        not f.has(sp.Integral, sp.Sum)
        and len(f.atoms(sp.exp)) <= MOST_EXPONENTIALS
        and all(abs(x.p) * x.q <= MOST_DEGREE for x in numbers)
    )


def factored(f: sp.Expr) -> sp.Expr:
    """Return f in factors, if that is quick."""
    return sp.factor(f) if _is_low_in_degree(f) else f


def smooth_pieces(h: sp.Expr, s: sp.Symbol, where: Conditions) -> tuple[SmoothPiece, ...]:
    """Cut 0 < s < ∞ wherever h changes its formula."""
    h = folded(h.replace(lambda x: isinstance(x, KINKS) and x.has(s), lambda x: x.rewrite(sp.Piecewise)))
    if any(node.has(s) for node in h.atoms(sp.tan, sp.cot, sp.sec, sp.csc, sp.acot, sp.atan2, *KINKS)):
        raise NotComputed("h could not be cut into a few smooth pieces")
    tests = {test for test in h.atoms(sp.Rel) if test.has(s)}
    cuts = [root for test in tests for root in _roots(test.lhs - test.rhs, s, where)]
    pieces = []
    for low, high in pairwise([*in_order([sp.S.Zero, *cuts], where), sp.oo]):
        inside = (4 * low or sp.S.One) if high == sp.oo else (low + high) / 2
        formula = h.xreplace({test: _truth_at(test, s, inside, where) for test in tests})
        _check_smooth(SmoothPiece(formula, low, high), s, where)
        pieces.append(SmoothPiece(formula, low, high))
    return tuple(pieces)


def _check_smooth(piece: SmoothPiece, s: sp.Symbol, where: Conditions) -> None:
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


def _roots(f: sp.Expr, s: sp.Symbol, where: Conditions) -> list[sp.Expr]:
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


def in_order(values: list[sp.Expr], where: Conditions) -> list[sp.Expr]:
    """Return the distinct values in rising order, or raise NotComputed if the conditions leave that open."""

    def order(a: sp.Expr, b: sp.Expr) -> int:
        return _sign(a - b, where)

    return sorted(set(values), key=cmp_to_key(order))


def _truth_at(test: sp.Rel, s: sp.Symbol, at: sp.Expr, where: Conditions) -> sp.Basic:
    return test.func(_sign(factored((test.lhs - test.rhs).subs(s, at)), where), 0)
