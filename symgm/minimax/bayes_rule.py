"""Bayes rules as formulas. Each multiplies X by a ratio of two means over the prior (see marginals.py)."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import mpmath
import sympy as sp
from flint import arb

from symgm.display import displayed
from symgm.errors import InputError
from symgm.formula.conditions import Conditions
from symgm.formula.literal import divide, literal, provided, simplified
from symgm.formula.read import parse_number
from symgm.formula.rewrite import relation
from symgm.formula.symbols import symbols
from symgm.formula.write.plain import to_text
from symgm.laws.law import TAU, Atom, Part, Transform
from symgm.minimax.bayes.marginals import NormalPriors, SpherePriors
from symgm.minimax.nodes import RuleNode
from symgm.minimax.problem import RiskProblem
from symgm.minimax.rule_accuracy import Source, bayes_rule_value
from symgm.numeric.evaluate import evaluate
from symgm.numeric.models.exact_constants import point_key
from symgm.numeric.route import Balls

S, LAMBDA = symbols("s lambda")
SHOWN_DIGITS = 4  # of each constant in a rule that is written for a reader
SHORT_NUMBER = 40  # the largest numerator or denominator that is then left exact
LONGEST_TEXT = 600  # characters of a share that is still worth showing


@displayed
@dataclass(frozen=True, repr=False)
class BayesRule:
    """δ(X) = share·X, for the one law of the `problem`. If that came from a search, it is `found`."""

    problem: RiskProblem
    found: bool = False

    @property
    def dim(self) -> int:
        return int(self.problem.dim)

    @cached_property
    def share(self) -> sp.Expr:
        """The share of X that is kept, as a formula in s = ‖X‖²."""
        return self._with_cut(share_formula(self.problem, S))

    @cached_property
    def risk(self) -> sp.Expr:
        """E‖δ − θ‖², as a formula in λ = ‖θ‖²."""
        return risk_of_law(self.problem, LAMBDA)

    @cached_property
    def rounded(self) -> sp.Expr | None:
        """The share with common factors cancelled and constants rounded, or None if that is still long."""
        if any(isinstance(part, Transform) for part in self.problem.parts):
            return None
        terms = sp.Tuple(*(_terms(self.problem, part, S) for part in self.problem.parts))
        if self.problem.radius is not None and self.dim == 1:
            terms = terms.replace(sp.hyper, _hyperbolic)
        pairs = [[_split(term) for term in pair] for pair in terms]
        below = [bottom for _, bottom in pairs]
        if all(isinstance(f, sp.exp) for _, f in below):  # the slowest decay becomes 1
            unit, decay = max(below, key=lambda term: term[1].exp.coeff(S))
        else:
            unit, decay = max((c for c, _ in below), key=lambda c: evaluate(c, {}, SHOWN_DIGITS).mpf), 1
        sides = (
            [_rounded(c / unit * sp.powsimp(f / decay)) for c, f in side] for side in zip(*pairs, strict=True)
        )
        top, bottom = (sp.Add(*side) for side in sides)
        top = sp.collect(top, 1 / sp.sqrt(S)) if top.has(sp.sinh) else top
        share = sp.trigsimp(top / bottom) if isinstance(bottom, sp.cosh) else top / bottom
        return share if len(to_text(share)) <= LONGEST_TEXT else None

    def __call__(self, data: object, digits: int = 15) -> list[mpmath.mpf]:
        """Return the estimate of θ from the vector `data`, or from one number if the dimension is 1."""
        entries = data if isinstance(data, Iterable) and not isinstance(data, str) else [data]
        values = [parse_number(str(x)) for x in entries]
        if len(values) != self.dim:
            raise InputError(f"the rule is for {self.dim} coordinates, not {len(values)}")
        share = evaluate(self.share, {S: sp.Add(*(x * x for x in values))}, digits + 3).mpf
        return [mpmath.fdiv(mpmath.fmul(share, x.p, exact=True), x.q, dps=digits + 3) for x in values]

    def __repr__(self) -> str:
        if not self.found:
            return f"<X times {to_text(self.share)}, where s = ‖X‖²>"
        if self.rounded is None:
            return f"<the Bayes rule of a mixture of {len(self.problem.parts)} laws; see its share>"
        end = _rounded(self.problem.cut * self.problem.noise)
        stop = "" if end == sp.oo else f"; and X itself for s > {to_text(end)}"
        return f"<X times about {to_text(self.rounded)}, where s = ‖X‖² (constants rounded){stop}>"

    def _with_cut(self, share: sp.Expr) -> sp.Expr:
        end = self.problem.cut * self.problem.noise
        return share if end == sp.oo else sp.Piecewise((share, end >= S), (1, True))


class BayesRuleValue(RuleNode):
    """A value of the Bayes rule of the problem's one law."""

    def _rescaled(self, problem: RiskProblem, values: Balls, at: arb, bits: int) -> arb:
        source = Source((problem, point_key(values)), lambda: [(problem.parts, values, arb(1))])
        return bayes_rule_value(problem, source, self.is_risk, at, bits).ball


class BayesRuleShare(BayesRuleValue):
    name, is_risk = "rule_share", False


class BayesRuleRisk(BayesRuleValue):
    name, is_risk = "rule_risk", True


def share_formula(problem: RiskProblem, s: sp.Expr) -> sp.Expr:
    """Return the share of X that the Bayes rule of the problem's one law keeps at ‖X‖² = s."""
    if any(isinstance(part, Transform) for part in problem.parts):
        return BayesRuleShare.of(problem, s)
    top, bottom = zip(*(_terms(problem, part, simplified(s)) for part in problem.parts), strict=True)
    return sp.Add(*top) / sp.Add(*bottom)


def risk_of_law(problem: RiskProblem, lam: sp.Expr) -> sp.Expr:
    """Return that rule's risk at ‖θ‖² = λ. Under a normal prior the rule is linear, and so is its risk."""
    first, *others = problem.parts
    if others or not isinstance(first, Atom) or problem.radius is not None or problem.cut != sp.oo:
        return BayesRuleRisk.of(problem, lam)
    risk = divide(
        literal(sp.Add, [problem.dim * problem.noise * first.shift**2, lam]), (1 + first.shift) ** 2
    )
    return provided(risk, [relation(lam, ">=", sp.S.Zero)])


def _terms(problem: RiskProblem, part: Part, s: sp.Expr) -> tuple[sp.Expr, ...]:
    """Return what the part adds to the share's numerator and to its denominator."""
    family = NormalPriors if problem.radius is None else SpherePriors
    integrands = family.rule_integrands(problem.dim, TAU, s / problem.noise)
    return tuple(part.weight * simplified(part.expectation(f, TAU, Conditions())) for f in integrands)


def _split(term: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """Return a term's constant factor, also from within an integral or a sum, and the rest."""
    constant, rest = term.as_independent(S, as_Add=False)
    if not isinstance(rest, sp.Integral | sp.Sum):
        return constant, rest
    inner, function = rest.function.as_independent(S, *rest.variables, as_Add=False)
    return constant * inner, rest.func(function, *rest.limits)


def _hyperbolic(_: sp.Tuple, lower: sp.Tuple, z: sp.Expr) -> sp.Expr:
    """Return ₀F₁(; 1/2; z) or ₀F₁(; 3/2; z), where z is s times the square of half a radius."""
    x = 2 * sp.powdenest(sp.sqrt(z / S), force=True).replace(sp.Abs, sp.Id) * sp.sqrt(S)
    return sp.S.One if z == 0 else sp.cosh(x) if lower[0] == sp.S.Half else sp.sinh(x) / x


def _rounded(node: sp.Basic) -> sp.Basic:
    """Return the formula with each constant that is not a short fraction as a decimal."""
    if isinstance(node, sp.Expr) and node.is_number and not node.is_infinite:
        if node.is_Rational and max(abs(node.p), node.q) <= SHORT_NUMBER:
            return node
        text = evaluate(node, {}, SHOWN_DIGITS).text
        return sp.Integer(text) if text.lstrip("-").isdigit() else sp.Float(text, SHOWN_DIGITS)
    if node.is_Mul:
        numbers, others = sp.sift(node.args, lambda x: bool(x.is_number), binary=True)
        return sp.Mul(_rounded(sp.Mul(*numbers)), *map(_rounded, others))
    return node.func(*map(_rounded, node.args)) if node.args else node
