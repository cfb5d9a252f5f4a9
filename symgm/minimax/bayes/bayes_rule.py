"""Bayes rules as formulas. Each keeps a share of X that depends only on s = ‖X‖²."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import mpmath
import sympy as sp

from symgm.errors import InputError
from symgm.formula.conditions import Conditions
from symgm.formula.literal import simplified
from symgm.formula.read import parse_number
from symgm.formula.symbols import symbol
from symgm.formula.write.plain import to_text
from symgm.laws.law import TAU, Part
from symgm.minimax.problem import Problem
from symgm.numeric.evaluate import evaluate

S = symbol("s")


@dataclass(frozen=True, repr=False)
class Rule:
    """δ(X) = share·X, where `share` is a formula in s = ‖X‖², which can be tabulated and plotted too."""

    share: sp.Expr
    dim: int

    def __call__(self, data: Any, digits: int = 15) -> list[mpmath.mpf]:
        """The estimate of θ from a vector of numbers."""
        values = [
            parse_number(str(x))
            for x in (data if isinstance(data, Iterable) and not isinstance(data, str) else [data])
        ]
        if len(values) != self.dim:
            raise InputError(f"the rule is for {self.dim} coordinates, not {len(values)}")
        share = evaluate(self.share, {S: sp.Add(*(x * x for x in values))}, digits + 3).mpf
        with mpmath.workdps(digits + 3):
            return [share * x.p / x.q for x in values]

    def __repr__(self) -> str:
        return f"<X times {to_text(self.share)}, where s = ‖X‖²>"


def rule_of(problem: Problem, parts: Iterable[tuple[Part, sp.Expr]], cut: sp.Expr = sp.oo) -> Rule:
    """The Bayes rule of rescaled parts with further weights. It leaves X alone where s/σ² > cut."""
    terms, parts = problem.kernel().terms(TAU, S / problem.noise), list(parts)
    kept, total = (
        sp.Add(*(w * part.weight * simplified(part.expectation(f, TAU, Conditions())) for part, w in parts))
        for f in terms
    )
    share = (
        kept / total if cut == sp.oo else sp.Piecewise((kept / total, cut * problem.noise >= S), (1, True))
    )
    return Rule(share, int(problem.dim))
