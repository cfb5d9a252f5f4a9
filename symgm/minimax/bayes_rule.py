"""Bayes rules as formulas. Each multiplies X by a ratio of two means over the prior (see marginals.py)."""

from collections.abc import Iterable
from dataclasses import dataclass

import mpmath
import sympy as sp

from symgm.errors import InputError
from symgm.formula.conditions import Conditions
from symgm.formula.literal import simplified
from symgm.formula.read import parse_number
from symgm.formula.symbols import symbol
from symgm.formula.write.plain import to_text
from symgm.laws.law import TAU, Part
from symgm.minimax.bayes.marginals import base_priors
from symgm.minimax.problem import RiskProblem
from symgm.numeric.evaluate import evaluate

S = symbol("s")


@dataclass(frozen=True, repr=False)
class BayesRule:
    """δ(X) = share·X, where `share` is a formula in s = ‖X‖², which can be tabulated and plotted too."""

    share: sp.Expr
    dim: int

    def __call__(self, data: object, digits: int = 15) -> list[mpmath.mpf]:
        """Return the estimate of θ from the vector `data`, or from one number if the dimension is 1."""
        entries = data if isinstance(data, Iterable) and not isinstance(data, str) else [data]
        values = [parse_number(str(x)) for x in entries]
        if len(values) != self.dim:
            raise InputError(f"the rule is for {self.dim} coordinates, not {len(values)}")
        share = evaluate(self.share, {S: sp.Add(*(x * x for x in values))}, digits + 3).mpf
        return [mpmath.fdiv(mpmath.fmul(share, x.p, exact=True), x.q, dps=digits + 3) for x in values]

    def __repr__(self) -> str:
        return f"<X times {to_text(self.share)}, where s = ‖X‖²>"


def rule_of(problem: RiskProblem, parts: list[tuple[Part, sp.Expr]], cut: sp.Expr = sp.oo) -> BayesRule:
    """Return the Bayes rule of rescaled parts with further weights. It is X itself where s/σ² > `cut`."""
    numerator, denominator = (
        sp.Add(*(w * part.weight * simplified(part.expectation(f, TAU, Conditions())) for part, w in parts))
        for f in base_priors(problem.dim, problem.radius).rule_integrands(TAU, S / problem.noise)
    )
    share = numerator / denominator
    if cut != sp.oo:
        share = sp.Piecewise((share, cut * problem.noise >= S), (1, True))
    return BayesRule(share, int(problem.dim))
