"""The incomplete beta function between two limits (DLMF 8.17), from the tails of the beta prime law."""

from functools import partial

import sympy as sp
from flint import arb

from symgm.functions.balls.tails import LOWER, NAN, UPPER, beta_prime_tail, log_beta
from symgm.functions.distributions import BETA_PRIME_TAIL
from symgm.functions.exclusions import Exclusion, unknown
from symgm.functions.record import define

_incomplete = partial(define, source="DLMF 8.17", arities=[4], variables=[2, 3])


class betainc_regularized(sp.betainc_regularized):
    """SymPy's function, whose own constructor takes no `evaluate`."""

    __new__ = staticmethod(sp.Function.__new__)


def _tail(side: int, a: arb, b: arb, x: arb) -> arb:
    return beta_prime_tail(-side, b, a, (1 - x) / x) if x > 0.5 else beta_prime_tail(side, a, b, x / (1 - x))


def _regularized(a: arb, b: arb, start: arb, end: arb) -> arb:
    side = UPPER if start.min(end) > a / (a + b) else LOWER  # the small tails, which keep their digits
    return side * (_tail(side, a, b, start) - _tail(side, a, b, end))


def _integral(a: arb, b: arb, start: arb, end: arb) -> arb:
    if a > 0 and b > 0:
        return _regularized(a, b, start, end) * log_beta(a, b).exp()
    if a > 0 and 0 <= start < 1 and 0 <= end < 1:
        return end.beta_lower(a, b) - start.beta_lower(a, b)
    return _integral(b, a, 1 - end, 1 - start) if b > 0 and not a > 0 else NAN


def _domain(a: sp.Expr, b: sp.Expr, *limits: sp.Expr) -> list[Exclusion]:
    outside = [unknown(criterion) for x in limits for criterion in ((x, "<", 0), (x, ">", 1))]
    return [unknown((a, "<=", 0)), unknown((b, "<=", 0)), *outside]


def _by_tails(a: sp.Expr, b: sp.Expr, start: sp.Expr, end: sp.Expr, whole: sp.Expr = sp.S.One) -> list[tuple]:
    def tail(side: int, x: sp.Expr) -> sp.Expr:
        return whole * BETA_PRIME_TAIL(side, a, b, x / (1 - x))

    shapes = (a, ">", 0), (b, ">", 0)
    return [
        (tail(LOWER, end), (start, "=", 0), *shapes),
        (tail(UPPER, start), (end, "=", 1), *shapes),
        (tail(LOWER, end) - tail(LOWER, start), *shapes),
    ]


def _from_0(a: sp.Expr, b: sp.Expr, x: sp.Expr) -> sp.Expr | None:
    return x if x == 1 else BETA_PRIME_TAIL.family.exact(sp.S(LOWER), a, b, x / (1 - x))


def _exact(a: sp.Expr, b: sp.Expr, start: sp.Expr, end: sp.Expr) -> sp.Expr | None:
    if not all(x.is_Rational for x in (a, b, start, end)) or not (a > 0 < b and 0 <= start <= end <= 1):
        return None
    low, high = _from_0(a, b, start), _from_0(a, b, end)
    return None if low is None or high is None else high - low


def _identity(shown: object, a: sp.Expr, b: sp.Expr, start: sp.Expr, end: sp.Expr) -> sp.Expr | None:
    """Write it by integrals from 0."""
    if start == 0 and end != 1:
        return None
    low, high = (x if x in (0, 1) else REGULARIZED(a, b, sp.S.Zero, x) for x in (start, end))
    return high - low


REGULARIZED = _incomplete(
    betainc_regularized,
    ball=_regularized,
    mpmath=lambda mp, *args: mp.betainc(*args, regularized=True),
    domain=_domain,
    representations=_by_tails,
    exact=_exact,
    identity=_identity,
)
_incomplete(
    sp.betainc,
    ball=_integral,
    domain=_domain,
    representations=lambda a, b, start, end: _by_tails(a, b, start, end, sp.beta(a, b, evaluate=False)),
    identity=lambda shown, a, b, *limits: (
        sp.beta(a, b, evaluate=False) * REGULARIZED(a, b, *limits)
        if shown(a, ">") and shown(b, ">")
        else None
    ),
)
