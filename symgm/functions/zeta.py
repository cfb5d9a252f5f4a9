"""The zeta functions of Riemann and Hurwitz, the harmonic numbers, and the polylogarithm (DLMF 25)."""

import sympy as sp
from flint import acb, arb, arb_series, fmpq
from sympy import EulerGamma, S, log, oo

from symgm.errors import NotComputed
from symgm.functions.balls.taylor import by_series, strict
from symgm.functions.engines import UNIT_INTERVAL, BigO, Expansion, Shown, positive_if, rising
from symgm.functions.exclusions import Exclusion, cut, pole, unknown
from symgm.functions.gamma import GAMMA, POLYGAMMA, hurwitz_zeta
from symgm.functions.record import define, is_count, is_short_integer

LARGEST_ORDER = 1e6  # of a polylogarithm; FLINT would end the process on a huge one


def _hurwitz_domain(s: sp.Expr, a: sp.Expr) -> list[Exclusion]:
    return [pole((a, "in -N"), (s, ">", 0)), cut((a, "<", 0), (s, "not in Z")), unknown((a, "<=", 0))]


def _hurwitz_representations(s: sp.Expr, a: sp.Expr) -> list[tuple]:
    """DLMF 25.11.12. There is none for other s, and the rules for Riemann's function do not apply."""
    return [((-1) ** s * POLYGAMMA(s - 1, a) / GAMMA(s), (s, "in Z"), (s, ">", 1)), (sp.nan,)]


def _partial_sum(s: sp.Expr, last: int) -> sp.Expr:
    return sp.Add(*(sp.Integer(k) ** -s for k in range(1, last + 1)))


def _zeta_expansion(near: Expansion, at: sp.Expr, s: sp.Expr, a: sp.Expr | None = None) -> sp.Expr | None:
    if a is None and at == oo:
        return _partial_sum(s, near.length) + BigO((near.length + 1) ** -s)
    if a is None:
        return 1 / (s - 1) + EulerGamma + BigO(s - 1) if at != -oo and near.sign(at - 1) == 0 else None
    if not near.at_edge(at, a):
        return None
    if at != oo:
        return a**-s + sp.zeta(s, a + 1)
    tail = near.power_series(lambda j: sp.bernoulli(j, 1) * rising([s - 1], j) / sp.factorial(j), 1 / a)
    return a ** (1 - s) * tail / (s - 1)


define(
    sp.zeta,
    "DLMF 25.2 and 25.11",
    lambda s, *a: hurwitz_zeta(s, *a) if a else s.zeta(),
    arities=[1, 2],
    letter="zeta",
    domain=lambda s, *a: [pole((s, "=", 1)), *(_hurwitz_domain(s, *a) if a else ())],
    representations=lambda s, *a: _hurwitz_representations(s, *a) if a else [],
    exact=lambda s, a=S.One: -sp.bernoulli(1 - s, a) / (1 - s) if is_count(-s) and a.is_Rational else None,
    expansion=_zeta_expansion,
    identity=lambda shown, s, *a: (
        sp.zeta(s) if not a and is_short_integer(s) and (s <= 0 or s.is_even) else None
    ),
    sign=lambda signs, s, *a: positive_if(signs, s - 1, *a),
    bounds=lambda shown, s, *a: [(">", 1)] if not a and shown(s - 1, ">") else [],
    taylor=by_series(arb_series.zeta),
    on_box=acb.zeta,
    # The terms past 2⁻ᶻ add up to at most its integral from 2 on, which is 2/(z − 1) times as large.
    far_out=lambda z: 1 + (z * -z.lift(fmpq(2)).log()).exp() * (1 + z.within(2 * UNIT_INTERVAL) / (z - 1)),
)


def _harmonic(n: arb, order: arb | None = None) -> arb:
    if n.is_zero():
        return n
    if order is None or order == 1:
        return (n + 1).digamma() + arb.const_euler()
    return order.zeta() - hurwitz_zeta(order, n + 1)


def _harmonic_definition(n: sp.Expr, s: sp.Expr = S.One) -> sp.Expr:
    return POLYGAMMA(0, n + 1) + EulerGamma if s == 1 else sp.zeta(s) - sp.zeta(s, n + 1)


def _harmonic_bounds(shown: Shown, order: int, n: sp.Expr, s: sp.Expr = S.One) -> list[tuple[str, sp.Expr]]:
    """The sum lies between successive partial sums of the Euler–Maclaurin series (DLMF 2.10(i))."""
    if not (shown(n, ">") and shown(s, ">") and shown(s - 1, "!=")):
        return []
    terms = [sp.zeta(s, evaluate=False) + n ** (1 - s) / (1 - s) + n**-s / 2]
    for k in range(2, 2 * order + 4, 2):
        terms.append(-sp.bernoulli(k) / sp.factorial(k) * rising([s], k - 1) * n ** (1 - s - k))
    return list(zip("><" if order % 2 else "<>", (sum(terms[:-1]), sum(terms)), strict=True))


def _exact_harmonic(n: sp.Expr, s: sp.Expr = S.One) -> sp.Expr | None:
    return _partial_sum(s, n) if is_count(n) and is_count(abs(s)) else None


define(
    sp.harmonic,
    "DLMF 5.4.14 and 25.11.4",
    strict(_harmonic),
    arities=[1, 2],
    mpmath=lambda mp, n, s=1: mp.harmonic(n) if s == 1 else mp.zeta(s) - mp.zeta(s, n + 1),
    domain=lambda n, *s: _hurwitz_domain(s[0], n + 1) if s else [pole((n + 1, "in -N"))],
    definition=_harmonic_definition,
    representations=lambda n, s=S.One: [(_harmonic_definition(n), (s, "=", 1))],
    exact=_exact_harmonic,
    identity=lambda shown, n, *s: None if s else _harmonic_definition(n),
    approximations=_harmonic_bounds,
    variables=[0],
)


def _polylog(s: arb, z: arb) -> arb:
    if not abs(s) < LARGEST_ORDER:
        return arb.nan()
    return s.zeta() if z == 1 and s > 1 else z.polylog(s)


def _polylog_expansion(near: Expansion, at: sp.Expr, s: sp.Expr, z: sp.Expr) -> sp.Expr | None:
    if at.is_infinite or near.sign(1 - at) > 0:
        return z * near.power_series(lambda j: (j + 1) ** -s, z) if at == 0 else None
    if near.sign(1 - at) < 0 or near.sign(s - 1) <= 0:
        raise NotComputed("no rule expands polylog here")
    return sp.zeta(s) + BigO((1 - z) * log(1 - z)) + BigO((1 - z) ** (s - 1))


define(
    sp.polylog,
    "DLMF 25.12(ii)",
    strict(_polylog),
    arities=[2],
    letter="Li_",
    domain=lambda s, z: [pole((z, "=", 1), (s, "<=", 1)), cut((z, ">", 1), (s, "not in -N"))],
    expansion=_polylog_expansion,
)
