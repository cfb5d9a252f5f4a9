"""Trying one link of a general claim on one instance."""

from collections.abc import Mapping
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import sympy as sp
from flint import fmpq

from symgm.budget import spend
from symgm.claims.difference import difference_at, required_agreement
from symgm.claims.evidence import MARGIN_DIGITS
from symgm.claims.judge import judge
from symgm.claims.printed_digits import DIGITS, judge_printed
from symgm.claims.relation import Relation
from symgm.claims.verdict import Verdict
from symgm.errors import NotComputed, Undefined
from symgm.formula.conditions import Conditions
from symgm.formula.constants import constant_ball
from symgm.functions.engines import SIGNS
from symgm.instances import numbers
from symgm.instances.constraints import Fitter, NotMet, orders
from symgm.instances.draws import PLAIN_SEEDS, Style
from symgm.instances.evaluate import InstanceEvaluator
from symgm.instances.instance import Instance, Slot
from symgm.instances.matrices import Value, entrywise
from symgm.instances.numbers import UNDEFINED, Number, Written, as_formula
from symgm.instances.problem import GeneralProblem
from symgm.numeric.enclose import is_tight
from symgm.precision import bits_for, working_precision

INSTANCE_WORK, COMPARISON_WORK = 150, 500  # that are counted for each instance, and for two scalar formulas
BALL_WORK = 100  # for a plain evaluation of two formulas
GENERIC = 101  # the denominator of the values at which normal variables are tried
TINY = 1e-300  # stands for a margin that is not 0, but is too small for a float


class Unresolved(NotComputed):
    """The claim seems to fail on an instance, but that could not be shown."""


class Margin(NamedTuple):
    """The relative slack of a relation, which is negative if it fails; and then any scalar `verdict`."""

    slack: float
    verdict: Verdict | None = None


class InstanceTrial(NamedTuple):
    """What an instance showed, at the outcome where the `margin` is least."""

    evaluator: InstanceEvaluator
    margin: Margin
    sides: tuple[Value, Value]
    is_random: bool  # whether the sides differ between outcomes
    is_exact: bool  # whether no enclosure was needed
    is_degenerate: bool  # whether the conditions were only met by a matrix or a function that is 0
    normals: Mapping[int, Number]  # the values given to normal variables in random sides

    @property
    def instance(self) -> Instance:
        return self.evaluator.instance

    @property
    def fails(self) -> bool:
        return self.margin.slack < 0


class Tester:
    """Tries a claim of one link on instances. Sides that are random must obey it at each outcome."""

    def __init__(self, problem: GeneralProblem, digits: int | None) -> None:
        self.problem, self.digits, self.orders = problem, digits, orders(problem)
        [self.operator] = problem.claim.operators
        self.agreement = max(required_agreement(problem.sides), digits or 0)

    def trial(self, style: Style, chosen: Mapping[Slot, fmpq]) -> InstanceTrial:
        """Return what the instance shows. Raise Undefined if it is outside the claim, or else NotComputed."""
        spend(INSTANCE_WORK)
        fitter = Fitter(Instance(self.problem, style, chosen), self.orders[style.order % len(self.orders)])
        fitter.fit()
        evaluator = fitter.evaluator
        sides = np.broadcast_arrays(*map(evaluator.value, self.problem.sides))
        if not evaluator.is_valid():
            raise NotMet("the conditions do not hold")
        if any(x is UNDEFINED for side in sides for x in side.flat):
            raise Undefined("a side has no value")
        if normals := self._normal_values(evaluator, *sides):
            sides = tuple(entrywise(partial(numbers.substituted, values=normals), side) for side in sides)
        compare, found = cache(partial(self._margin, evaluator)), []
        for left, right in zip(*(side.reshape(-1, *side.shape[-2:]) for side in sides), strict=True):
            margins = map(compare, left.flat, right.flat)
            found.append(
                ((max if self.operator == "!=" else min)(margins, key=lambda x: x.slack), (left, right))
            )
            if found[-1][0].slack < 0:
                break
        margin, worst = min(found, key=lambda pair: pair[0].slack)
        is_exact = not any(isinstance(x, Written) for side in sides for x in side.flat)
        return InstanceTrial(
            evaluator, margin, worst, sides[0].ndim > 2, is_exact, fitter.is_degenerate, normals
        )

    def _normal_values(self, evaluator: InstanceEvaluator, left: Value, right: Value) -> dict[int, Number]:
        """Return values for the continuous variables in random sides, at which no kink is likely to lie."""
        if not (variables := evaluator.chance.random_in(left, right)):
            return {}
        if not (evaluator.chance.are_normal(variables) or (self.operator == "=" and (left == right).all())):
            raise NotComputed("sides that are random are only compared under normal or unknown laws")
        rng = evaluator.instance.random("normals")
        style = evaluator.instance.style
        reach = 2 if style.seed < PLAIN_SEEDS else 10 ** rng.randint(1, 1 + style.spread // 4)
        return {
            x: rng.randrange(-reach, reach) + fmpq(rng.randrange(1, GENERIC), GENERIC)
            for x in sorted(variables)
        }

    def _margin(self, evaluator: InstanceEvaluator, left: Number, right: Number) -> Margin:
        """Compare two numbers: exactly if they are fractions, and otherwise by the scalar machinery."""
        signs, printed = SIGNS[self.operator], self.problem.claim.printed
        text = (printed[1] or printed[0]) if self.operator == "=" else None
        if not text and left == right and not isinstance(left, Written):
            return Margin(0.0 if 0 in signs else -TINY)
        if not text and isinstance(left, fmpq) and isinstance(right, fmpq):
            share = (left - right) / (abs(left) + abs(right) + (left * right == 0))  # so that it still varies
            size = max(abs(int(share.p) / int(share.q)), TINY)
            return Margin(size if numbers.sign(share) in signs else -size)
        if not text and (margin := self._quick_margin(left, right)):
            return margin
        spend(COMPARISON_WORK)
        sides = evaluator.chance.resolved(sp.Tuple(as_formula(left), as_formula(right)))
        if sides.free_symbols:
            raise NotComputed("a law's parameter is not known where its mean is taken")
        if text:
            verdict = judge_printed(sides[0 if printed[1] else 1], text, {}, self.digits)
            return Margin(-1.0, verdict) if verdict.verdict == "refuted" else Margin(0.0)
        link = Relation(sides[0], self.operator, sides[1], Conditions(), self.agreement)
        found = difference_at(link, {}, None if self.operator == "=" else MARGIN_DIGITS)
        if not found.size.is_finite():
            raise Undefined("a side is infinite")
        size = max(float(abs(found.interval.mid()) / found.size.mid()), TINY) if found.sign else 0.0
        if found.sign in signs:
            return Margin(size)
        try:
            verdict = judge(link, self.digits or DIGITS)
        except NotComputed as error:
            raise Unresolved(str(error)) from None
        return Margin(-max(size, TINY), verdict) if verdict.verdict == "refuted" else Margin(size)

    def _quick_margin(self, left: Number, right: Number) -> Margin | None:
        """Return the margin if one plain evaluation in balls shows that the link holds; and else None."""
        spend(BALL_WORK)
        digits = self.agreement if self.operator == "=" else MARGIN_DIGITS
        with working_precision(2 * bits_for(digits)):
            a, b = (constant_ball(as_formula(x)) for x in (left, right))
            if self.operator == "=":
                return Margin(0.0) if a.overlaps(b) and is_tight(a, digits) and is_tight(b, digits) else None
            if (a > b and 1 in SIGNS[self.operator]) or (a < b and -1 in SIGNS[self.operator]):
                return Margin(max(float(abs(a - b).mid() / (abs(a) + abs(b)).mid()), TINY))
        return None
