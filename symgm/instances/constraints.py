"""Making an instance meet its conditions, and checking that it does.

The names are taken in some order, and each equation is solved for the last name in it. Whatever the solver
does, an instance counts only if all the conditions are then shown to hold on it, exactly.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import product
from math import prod

import sympy as sp
from flint import fmpq

from symgm.budget import spend
from symgm.errors import NO_VALUE, NotComputed, Undefined
from symgm.formula.conditions import Conditions
from symgm.formula.general import nodes
from symgm.formula.general.hypotheses import Link
from symgm.formula.general.nodes import Element, Subscripted, name_of, parts
from symgm.formula.literal import simplified
from symgm.formula.rewrite import relation
from symgm.functions.engines import SIGNS
from symgm.instances import numbers
from symgm.instances.conditions import WEIGHTS, Condition
from symgm.instances.draws import Bounds
from symgm.instances.equations import solution
from symgm.instances.evaluate import OUTSIDE, InstanceEvaluator, Place
from symgm.instances.instance import Index, Instance
from symgm.instances.matrices import array
from symgm.instances.numbers import UNDEFINED, ZERO, Number, Written, as_formula, variables_in
from symgm.instances.problem import GeneralProblem
from symgm.symbolic.calculus import with_closed_forms
from symgm.symbolic.prove import prove_sign, prove_zero

PROOF_WORK = 3000  # that is counted for a condition which has to be proved


class NotMet(Undefined):
    """The instance does not meet the conditions."""


class NotSolved(NotMet):
    """No solution of the equations among them was found."""


def orders(problem: GeneralProblem) -> list[list[sp.Symbol]]:
    """Return orders of the names, in one of which the equations can usually be solved. Sizes come first."""
    equations = [x for x in problem.conditions if x.link.operator == "="]
    pairs = (pair for x in equations for pair in (x.link.sides, x.link.sides[::-1]))
    defined = {name_of(side) for side, other in pairs if name_of(side) not in other.free_symbols}
    groups = defaultdict[str, list[sp.Symbol]](list)
    for x in sorted(
        problem.names, key=lambda x: (x in defined, x in problem.random, x not in problem.counts)
    ):
        if problem.is_size(x) or problem.has(x, "event"):
            groups["size" if problem.is_size(x) else "event"].append(x)
        elif problem.is_scalar(x):
            groups["number" if x in problem.equated else "free number"].append(x)
        else:
            groups["defined" if x in defined - problem.random else "other"].append(x)
    tied, last, others = groups["number"], groups["defined"], groups["other"]
    found = [
        (*others, *last, *tied),
        (*tied, *last, *others),
        (*tied, *others, *last),
        (*tied, *(others + last)[::-1]),
    ]
    found = [(WEIGHTS, *own) for own in found]
    if any(WEIGHTS in x.names for x in problem.conditions):  # this keeps a law on the ends of its range
        found.append((*tied, *others, *last, WEIGHTS))
    return [[*groups["size"], *groups["free number"], *groups["event"], *own] for own in dict.fromkeys(found)]


class Fitter:
    """Fits one instance to the conditions. In some, bounds are made tight, since extremes lie there."""

    def __init__(self, instance: Instance, order: list[sp.Symbol]) -> None:
        self.instance, self.problem, self.order = instance, instance.problem, order
        self.evaluator = InstanceEvaluator(instance)
        self.is_degenerate = False  # whether an equation forced a whole matrix, vector or function to 0
        self._touched = defaultdict[tuple[sp.Symbol, int], set[int]](set)  # the values of each index of data
        self._tight = list(self._loose_bounds()) if instance.style.seed % 3 == 1 else []
        instance.bounds = self._bounds

    def fit(self) -> None:
        """Solve the equations, and raise NotMet or NotComputed unless all the conditions then hold."""
        problem, owned = self.problem, defaultdict[sp.Symbol | None, list[Condition]](list)
        for condition in problem.conditions:
            owned[max(condition.names, key=self.order.index, default=None)].append(condition)
        sizes = [x for x in self.order if problem.is_size(x) and problem.is_scalar(x)]
        for name in sizes:
            self._settle(name, owned[name])
            self._require(owned[name])
        if any(condition.indices for condition in problem.conditions):
            self._touch_all()
        for name in (x for x in self.order if x not in sizes):
            self._settle(name, owned[name])
        for name, side, condition in self._tight:
            values = [
                x for place, _ in self._places(condition) for x in self.evaluator.value(side, place).flat
            ]
            if values and all(isinstance(x, fmpq) for x in values):
                is_upper = (condition.link.operator == "<=") == (condition.link.right == name)
                self.instance.solved[name, (), (0, 0)] = max(values) if is_upper else min(values)
                self.evaluator.forget(name)
        self._require(problem.conditions)

    def _require(self, conditions: Sequence[Condition]) -> None:
        if not (all(map(self._holds, conditions)) and self.evaluator.is_valid()):
            raise NotMet("the conditions do not hold")

    def _settle(self, name: sp.Symbol, conditions: Sequence[Condition]) -> None:
        """Solve the equations among the conditions for the numbers of one name, unless they hold already."""
        instance, equations = self.instance, [x for x in conditions if x.link.operator == "="]
        if instance.style.pattern == "ends":
            bounds = (x for x in conditions if x.link.operator in ("<=", ">=") and WEIGHTS in x.names)
            equations += [x._replace(link=x.link._replace(operator="=")) for x in bounds]
        if self.problem.is_scalar(name):
            self.evaluator.value(name)
        if all(map(self._holds, equations)):
            return
        if self.problem.has(name, "event"):
            raise NotMet("the events do not meet the conditions")
        instance.unknown, instance.unknowns = name, {}
        self.evaluator.forget(name)
        gaps = [gap for x in equations for place, _ in self._places(x) for gap in self._gaps(x.link, place)]
        instance.unknown = None
        self.evaluator.forget(name)
        slots = {x: slot for slot, x in instance.unknowns.items()}
        found = solution(gaps, {x: instance.drawn[slot] for x, slot in slots.items()}, instance.variables)
        if found is None:
            raise NotSolved("the equations among the conditions were not solved")
        instance.solved |= {slots[x]: value for x, value in found.items()}
        is_said = any(
            name in map(name_of, x.link.sides) and 0 in x.link.sides and not x.link.sides.has(nodes.Call)
            for x in equations
        )
        self.is_degenerate |= len(slots) > 1 and not is_said and all(found[x] == ZERO for x in slots)

    def _touch_all(self) -> None:
        """Find the members that the claim speaks of, and those that conditions such as rᵢ = wᵢ·xᵢ add."""
        conditions = self.problem.conditions
        self._touch(
            sp.Tuple(self.problem.sides, *(x.link.sides for x in conditions if not x.indices)), OUTSIDE
        )
        joining = [x for x in conditions if x.indices and len(x.names & self.problem.counts.keys()) > 1]
        for condition in joining * len(joining):
            for place in list(self._index_places(condition)):
                self._touch(condition.link.sides, place)

    def _touch(self, node: sp.Basic, place: Place) -> None:
        """Find the members of the data that a formula speaks of, since "for all i" means those."""
        spend(2)
        name, counts = name_of(node), self.problem.counts
        if isinstance(node, Subscripted) or (name in counts and name in self.problem.random):
            indices = [self.evaluator.whole(x, place) for x in node.args[1:]] or [1] * counts[name]
            for position, index in enumerate(indices):
                self._touched[name, position].add(index)
            if name in self.problem.laws:  # whose parameters may be data
                for letter, index in zip(self.problem.law_indices[name], indices, strict=False):
                    place = place.counting(letter, index)
                self._touch(self.problem.laws[name], place)
        if isinstance(node, nodes.OVER_INDICES) and node.function.has(Subscripted):
            self._touch(sp.Tuple(*node.limits[0][1:]), place)
            for k in self.evaluator.index_range(node, place)[0]:
                self._touch(node.function, place.counting(node.variables[0], k))
        else:
            for arg in node.args[isinstance(node, Subscripted) :]:
                self._touch(arg, place)

    def _index_places(self, condition: Condition) -> Iterator[Place]:
        """Yield each value of a condition's indices."""
        for values in product(*(self._range(condition, x) for x in condition.indices)):
            at, place = dict(zip(condition.indices, values, strict=True)), OUTSIDE
            for index, value in at.items():
                place = place.counting(index, value)
            if not any(i in at and at[i] == at.get(j) for i, j in condition.apart):
                yield place

    def _places(self, condition: Condition) -> Iterator[tuple[Place, Conditions]]:
        """Yield each value of a condition's indices, with variables for its arguments, and what they meet."""
        for place in self._index_places(condition):
            for x, shape in ((x, self.evaluator.shape(x)) for x in condition.arguments):
                own = [numbers.variable(next(self.instance.variables)) for _ in range(prod(shape))]
                place = place.where((x, ()), array(own, shape))
            gaps = [(gap, guard.operator) for guard in condition.guards for gap in self._gaps(guard, place)]
            if all(variables_in(gap) or numbers.sign(gap) in SIGNS[operator] for gap, operator in gaps):
                needs = (relation(as_formula(gap), op, sp.S.Zero) for gap, op in gaps if variables_in(gap))
                yield place, Conditions(tuple(needs))

    def _range(self, condition: Condition, index: sp.Symbol) -> list[int]:
        """Return an index's values. In xᵢ ≤ xᵢ₊₁, they link the first member in the claim to the last."""
        forms = defaultdict[tuple[sp.Basic, int], set[tuple[int, int]]](set)  # the a and b of each a·i + b
        for name, *indices in (node.args for node in parts(condition.link.sides, (Subscripted, Element))):
            for position, own in ((k, x) for k, x in enumerate(indices) if x.has(index)):
                b, one, two = (self.evaluator.whole(own, OUTSIDE.counting(index, k)) for k in range(3))
                if not one - b == two - one != 0 or own.free_symbols & {*condition.indices} != {index}:
                    raise NotComputed("a condition's index must be like 2i + 1, with one free letter")
                forms[name, position].add((one - b, b))
        found = set[int]()
        for (name, position), own in forms.items():
            if name in self.problem.counts:
                places: Collection[int] = self._touched[name, position]
            else:
                places = range(1, self.evaluator.value(name).shape[position - 2] + 1)
            if places and len(own) > 1:
                spend(max(places) - min(places))
                places = range(min(places), max(places) + 1)
            found |= set.intersection(*({(k - b) // a for k in places if (k - b) % a == 0} for a, b in own))
        return sorted(found)

    def _gaps(self, link: Link, place: Place) -> list[Number]:
        return list((self.evaluator.value(link.left, place) - self.evaluator.value(link.right, place)).flat)

    def _holds(self, condition: Condition) -> bool:
        left, operator, right = condition.link
        if (right is -sp.oo and left.is_Symbol) or (
            right is sp.oo and operator == "<" and not self.problem.laws
        ):
            return True
        for place, where in self._places(condition):
            gaps = self.evaluator.value(left, place) - self.evaluator.value(right, place)
            for matrix in {tuple(own): None for own in gaps.reshape(-1, prod(gaps.shape[-2:]))}:
                truths = (self._is_shown(gap, operator, where) for gap in matrix)
                if not (any(truths) if operator == "!=" else all(truths)):
                    return False
        return True

    def _is_shown(self, gap: Number, operator: str, where: Conditions) -> bool:
        """Tell whether `gap operator 0` is shown, for all values of its variables."""
        if gap is UNDEFINED or (operator == "=" and not isinstance(gap, Written)):
            return gap == ZERO
        if operator != "=" and not variables_in(gap):
            return (
                numbers.sign(Written(self._resolved(gap)) if isinstance(gap, Written) else gap)
                in SIGNS[operator]
            )
        spend(PROOF_WORK)
        formula = simplified(with_closed_forms(self._resolved(gap), where))
        if operator == "=":
            return prove_zero(formula, where)
        return any(
            prove_sign(sign * formula, where, 0 not in SIGNS[operator]) for sign in SIGNS[operator] - {0}
        )

    def _resolved(self, gap: Number) -> sp.Expr:
        return self.evaluator.chance.resolved(sp.Tuple(as_formula(gap)))[0]

    def _loose_bounds(self) -> Iterator[tuple[sp.Symbol, sp.Expr, Condition]]:
        """Yield each number that bounds data or a variable, as b does in X ≤ b, with what it bounds."""
        problem = self.problem
        for condition in (
            x for x in problem.conditions if x.link.operator in ("<=", ">=") and not x.arguments
        ):
            for name, side in (condition.link.sides, condition.link.sides[::-1]):
                is_number = (
                    name in problem.names and problem.is_scalar(name) and not problem.has(name, "integer")
                )
                if is_number and not all(map(problem.is_scalar, side.free_symbols)):
                    yield name, side, condition

    def _bounds(self, name: sp.Symbol, index: Index) -> Bounds:
        """Return the interval that the plainest conditions give a member, from the names before it."""
        lows, highs, is_open = list[fmpq](), list[fmpq](), False
        earlier = set(self.order[: self.order.index(name)] if name in self.order else ())
        for small, operator, large in self._inequalities():
            for own, other, ends in ((small, large, highs), (large, small, lows)):
                is_size = isinstance(own, sp.Abs) and ends is highs
                own = own.args[0] if is_size or isinstance(own, Element) else own
                is_meant = name in self.problem.random or bool(index) == isinstance(own, Subscripted)
                if (
                    name_of(own) != name
                    or not is_meant
                    or other.is_infinite
                    or not other.free_symbols <= earlier
                ):
                    continue
                with suppress(*NO_VALUE):
                    if values := [x for x in self.evaluator.value(other).flat if isinstance(x, fmpq)]:
                        end = min(values) if ends is highs else max(values)
                        is_step = operator == "<" and self.problem.has(name, "integer") and end.q == 1
                        ends.append(end + is_step * (-1 if ends is highs else 1))
                        lows += [-end] * is_size
                        is_open |= operator == "<" and not is_step
        return Bounds(max(lows, default=None), min(highs, default=None), is_open)

    def _inequalities(self) -> Iterator[Link]:
        """Yield the inequalities that are not to be made tight, each turned so that it rises."""
        for condition in self.problem.conditions:
            if condition.link.operator[0] in "<>" and all(condition != own for *_, own in self._tight):
                yield condition.link.rising
