"""The tails of the standard laws of statistics, and their quantiles.

Users write these as cdf(LAW, x) and quantile(LAW, q), which `laws/distribution.py` reduces to the nodes here.
A node's first argument is its side: −1 for the lower tail P[X ≤ x], and 1 for the upper one. Six families
serve all the others by a change of variable: χ² and Poisson by the gamma law, and beta, F and binomial by
beta prime.
"""

from functools import partial
from typing import Any

import sympy as sp
from flint import fmpq

from symgm.functions import tail_formulas as formulas
from symgm.functions.balls import mpmath_tails as in_mpmath
from symgm.functions.balls import tails
from symgm.functions.balls.tails import LOWER, UPPER
from symgm.functions.exclusions import between, cut
from symgm.functions.record import OwnNode, define
from symgm.functions.tail_family import Family


class StandardLaw(OwnNode):
    """A function of a standard law. The arguments are the side, the law's parameters and the variable."""

    family: Family

    def _sympystr(self, printer: Any) -> str:
        return f"({printer._print(self.as_written())})"


class TailProbability(StandardLaw):
    """The probability of the tail on that side of x."""

    inverse: type["TailQuantile"]

    def as_written(self) -> sp.Expr:
        side, *args = self.args
        *parameters, x = self.family.written(*args)
        lower = sp.Function("cdf")(sp.Function(self.family.law)(*parameters), x)
        return lower if side == LOWER else 1 - lower


class TailQuantile(StandardLaw):
    """The x at which the tail on that side has the probability q."""

    tail: type[TailProbability]

    @classmethod
    def eval(cls, side: sp.Expr, *args: sp.Expr) -> sp.Expr | None:
        return sp.S.Zero if cls.family.law == "StudentT" and args[-1] == sp.S.Half else None

    def as_written(self) -> sp.Expr:
        side, *args, q = self.args
        *parameters, unit = self.family.written(*args, sp.S.One)
        law = sp.Function(self.family.law)(*parameters)
        return sp.Function("quantile")(law, q if side == LOWER else 1 - q) / unit


def _with_records(name: str, family: Family) -> type[TailProbability]:
    """Define the family's two functions, and return the class of its tail."""
    tail, inverse = (
        type(f"{name}_{kind}", (base,), {"family": family, "__module__": __name__})
        for kind, base in (("tail", TailProbability), ("quantile", TailQuantile))
    )
    tail.inverse, inverse.tail = inverse, tail  # type: ignore[attr-defined]
    globals().update({tail.__name__: tail, inverse.__name__: inverse})  # where pickle looks for them
    record = partial(define, source="Johnson, Kotz and Balakrishnan", arities=[family.count + 2], typed=False)

    def mirrored(side: sp.Expr, *args: sp.Expr) -> list[tuple]:
        *parameters, x = args
        return [(tail(-side, *family.mirror(*parameters), -x), (x, "<", -1))] if family.mirror else []

    record(
        tail,
        ball=family.probability,
        mpmath=family.in_mpmath,
        domain=lambda *args: [
            *family.exclusions(*args[:-1]),
            *[cut((args[-1], "<", 0))] * (not family.mirror),
        ],
        representations=mirrored if family.mirror else None,
        derivative=family.slope,
        exact=family.exact if family.as_sum else None,
        expansion=family.expansion if family.far_out else None,
        identity=family.identity if family.as_sum else None,
        sign=family.sign,
        bounds=lambda shown, *args: [(">=", 0), ("<" if family.mirror or shown(args[-1], ">") else "<=", 1)],
        taylor=family.taylor,
        on_box=family.on_box,
        near_zero=None if family.mirror else partial(family.germ, LOWER),
        far_out=partial(family.germ, UPPER),
    )
    record(
        inverse,
        ball=family.quantile,
        mpmath=partial(in_mpmath.quantile, family.in_mpmath, bool(family.mirror)),
        domain=lambda *args: [*family.exclusions(*args[:-1]), *between(0, 1, args[-1])],
        derivative=lambda *args: 1 / family.slope(*args[:-1], inverse(*args)),
        sign=None if family.mirror else lambda signs, *args: family.sign(signs, *args, 1 - args[-1]),
        representations=lambda side, *args: [
            (inverse(-side, *args[:-1], 1 - args[-1]), (args[-1], ">", sp.Rational(3, 5)))
        ],
        near_zero=family.quantile_germ,
        taylor=family.quantile_taylor,
        on_box=family.quantile_on_box,
    )
    return tail


GAMMA_TAIL = _with_records(
    "gamma",
    Family(
        "Gamma",
        lambda a, x: (a, 1, x),
        shapes=1,
        count=1,
        tail=tails.gamma_tail,
        density=formulas.gamma_density,
        guess=formulas.gamma_guess,
        reach=lambda a, q: formulas.gamma_reach(a, fmpq(0), q),
        in_mpmath=in_mpmath.gamma_tail,
        near_zero=formulas.gamma_near_zero,
        far_out=formulas.gamma_far_out,
        as_sum=formulas.gamma_terms,
        score=lambda a, x: (a - 1) / x - 1,
        usual=formulas.usual_gamma,
    ),
)
BETA_PRIME_TAIL = _with_records(
    "beta_prime",
    Family(
        "BetaPrime",
        lambda a, b, x: (a, b, x),
        shapes=2,
        count=2,
        tail=tails.beta_prime_tail,
        density=formulas.beta_prime_density,
        guess=formulas.beta_prime_guess,
        reach=lambda a, b, q: formulas.beta_prime_reach(a, b, fmpq(0), q),
        in_mpmath=in_mpmath.beta_prime_tail,
        near_zero=formulas.beta_prime_near_zero,
        far_out=lambda a, b, x: formulas.beta_prime_near_zero(b, a, 1 / x),
        as_sum=formulas.beta_prime_terms,
        score=lambda a, b, x: (a - 1) / x - (a + b) / (1 + x),
        usual=formulas.usual_beta,
    ),
)
STUDENT_TAIL = _with_records(
    "student",
    Family(
        "StudentT",
        lambda df, x: (df, x),
        shapes=1,
        count=1,
        tail=tails.student_tail,
        density=formulas.student_density,
        guess=lambda z, df: formulas.student_guess(z, df, tails.ZERO),
        reach=lambda df, q: formulas.student_reach(df, fmpq(0), q),
        in_mpmath=lambda mp, side, df, x: in_mpmath.noncentral_student_tail(mp, side, df, 0, x),
        mirror=lambda df: [df],
        as_sum=formulas.student_terms,
        far_out=formulas.student_far_out,
    ),
)
NONCENTRAL_GAMMA_TAIL = _with_records(
    "noncentral_gamma",
    Family(
        "NoncentralChiSquared",
        lambda a, mean, x: (2 * a, 2 * mean, 2 * x),
        shapes=1,
        count=2,
        tail=tails.noncentral_gamma_tail,
        density=formulas.noncentral_gamma_density,
        guess=lambda z, a, m: (
            formulas.gamma_guess(z, (a + m) ** 2 / (a + 2 * m)) + ((a + 2 * m) / (a + m)).log()
        ),
        reach=formulas.gamma_reach,
        in_mpmath=partial(in_mpmath.poisson_mixture, in_mpmath.gamma_tail),
    ),
)
_with_records(
    "noncentral_beta_prime",
    Family(
        "NoncentralF",
        lambda a, b, mean, x: (2 * a, 2 * b, 2 * mean, x * b / a),
        shapes=2,
        count=3,
        tail=tails.noncentral_beta_prime_tail,
        density=formulas.noncentral_beta_prime_density,
        guess=lambda z, a, b, m: (
            formulas.beta_prime_guess(z, (a + m) ** 2 / (a + 2 * m), b) + ((a + 2 * m) / (a + m)).log()
        ),
        reach=formulas.beta_prime_reach,
        in_mpmath=partial(in_mpmath.poisson_mixture, in_mpmath.beta_prime_tail),
    ),
)
_with_records(
    "noncentral_student",
    Family(
        "NoncentralT",
        lambda df, shift, x: (df, shift, x),
        shapes=1,
        count=2,
        tail=tails.noncentral_student_tail,
        density=formulas.noncentral_student_density,
        guess=formulas.student_guess,
        reach=formulas.student_reach,
        in_mpmath=in_mpmath.noncentral_student_tail,
        mirror=lambda df, shift: [df, -shift],
    ),
)


class chance(OwnNode):
    """Marks its argument as a probability. A long sum can then bound the terms that it does not compute."""

    def as_written(self) -> sp.Expr:
        return self.args[0]


define(
    chance,
    "the identity",
    lambda p: p,
    typed=False,
    mpmath=lambda mp, p: p,
    derivative=lambda p: sp.S.One,
)
