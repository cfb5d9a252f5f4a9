"""The value of a general formula on an instance, exactly, and as it was written."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import sympy as sp
from flint import fmpq
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core.function import AppliedUndef

from symgm.errors import NotComputed, OutOfWork, Undefined
from symgm.formula.build import MAX_DERIVATIVE
from symgm.formula.general import nodes
from symgm.formula.general.nodes import Call, Element, Subscripted
from symgm.formula.literal import replaced, simplified
from symgm.formula.nodes import Sup
from symgm.instances import matrices, numbers, operations
from symgm.instances.chance import Chance
from symgm.instances.conditions import WEIGHTS
from symgm.instances.derivatives import derivative_at
from symgm.instances.instance import Index, Instance, Member
from symgm.instances.joint_law import JointLaw
from symgm.instances.matrices import Value, array, entrywise, product, transposed
from symgm.instances.numbers import HALF, ONE, UNDEFINED, ZERO, Number, Written
from symgm.instances.smooth import SmoothFunctions

MAX_ORDER, MAX_LENGTH = 40, 2000  # of a matrix, and of a sum
MIXED_POWERS = (1, 2, 1, 1, 3)  # of a named law's variable, which in turn are added to an unknown one
_OF_SQUARES = {nodes.FROBENIUS, nodes.UNSAID_NORM}  # the norms whose even powers need no root


class Place(NamedTuple):
    """Where a node stands: the `values` that binders have given to names, and those at the nearest average.

    A law is read where its average stands, so a derivative within that holds the random variable fixed.
    """

    values: Mapping[Member, Value]
    at_average: Mapping[Member, Value]

    def where(self, member: Member, value: Value) -> "Place":
        """Return the place at which one more member has a value."""
        return Place({**self.values, member: value}, self.at_average)

    def counting(self, index: sp.Symbol, value: int) -> "Place":
        """Return the place at which an index has a value."""
        return self.where((index, ()), array([fmpq(value)]))


OUTSIDE = Place({}, {})


class InstanceEvaluator:
    """Evaluates formulas on one instance. A part with no value is UNDEFINED, or raises Undefined."""

    def __init__(self, instance: Instance) -> None:
        self.instance, self.problem = instance, instance.problem
        self.joint_law, self.functions = JointLaw(instance), SmoothFunctions(instance)
        self.chance = Chance(self.joint_law, instance.variables)
        self.is_mixed = False  # whether an unknown variable was made to depend on one with a named law
        self._remembered: dict[tuple[object, ...], Value] = {}

    def forget(self, name: sp.Symbol) -> None:
        """Drop what was computed from a name's numbers, since these have changed."""
        for known in (self.instance.members, self.functions.terms):
            for key in [key for key in known if key[0] == name]:
                del known[key]  # type: ignore[arg-type]
        if name == WEIGHTS:
            self.joint_law.probabilities.clear()
        self._remembered.clear()

    def is_valid(self) -> bool:
        """Tell whether all that has been drawn, chosen or solved for is of the kind that is said."""
        return (
            self.instance.has_structure() and self.joint_law.is_law() and self.functions.have_their_shapes()
        )

    def value(self, node: sp.Basic, place: Place = OUTSIDE) -> Value:
        """Return the node's value. That of an event or a condition is its indicator."""
        if node.is_Rational:
            return array([fmpq(node.p, node.q)])
        if node.is_Symbol or isinstance(node, Subscripted):
            return self.member(self._member_of(node, place), place)
        if not node.args:
            return array([fmpq(bool(node)) if node.is_Boolean else Written(node)])
        if isinstance(node, (nodes.Average, *nodes.OVER_INDICES)):
            return self._once(node, place)
        if isinstance(node, nodes.DIFFERENTIALS):
            return self._differential(node, place)
        match node:
            case Call():
                return self._call(node, place)
            case Element():
                row, column = self._entry(node, matrix := self.value(node.args[0], place), place)
                return matrix[..., row : row + 1, column : column + 1]
            case sp.Piecewise():
                return self._cases(node.args, place)
            case nodes.Identity():
                return matrices.identity(self._order(node.args[0], place))
            case nodes.Ones():
                return array([ONE] * self._order(node.args[0], place), (-1, 1))
            case nodes.BlockMatrix():
                return operations.block_matrix([[self.value(x, place) for x in row] for row in node.args])
            case sp.Pow(args=(nodes.Norm(args=(x, *p)), sp.Integer() as k)) if (
                k % 2 == 0 and {*p} <= _OF_SQUARES
            ):
                own = self.value(x, place)
                return entrywise(numbers.power, matrices.total(own * own), array([fmpq(k.p // 2)]))
            case ExprWithLimits() | sp.Limit():
                return self._bound(node, place)
            case sp.hyper():
                return self._scalar_formula(node, place, Written)
        return operations.combined(node, [self.value(arg, place) for arg in node.args])

    def whole(self, node: sp.Basic, place: Place = OUTSIDE) -> int:
        """Return the value of an index or a dimension."""
        value = self.value(node, place)
        if value.size > 1 or not isinstance(number := value.item(), fmpq):
            raise NotComputed("an index and a dimension must each be one finite number")
        if number.q != 1:
            raise Undefined("an index is not whole")
        return int(number.p)

    def shape(self, name: sp.Symbol) -> tuple[int, int]:
        """Return the numbers of rows and columns that a name has here."""
        rows, columns = map(self._order, own) if (own := self.problem.kind(name).shape) else (1, 1)
        return rows, columns

    def _order(self, node: sp.Basic, place: Place = OUTSIDE) -> int:
        if (order := self.whole(node, place)) > MAX_ORDER:
            raise OutOfWork(f"matrices are only tried up to the order {MAX_ORDER}")
        if order < 1:
            raise Undefined("a matrix is empty")
        return order

    def member(self, member: Member, place: Place = OUTSIDE) -> Value:
        """Return the value of a name, or of one of its members."""
        (name, index), known, problem = member, self.instance.members, self.problem
        if member in place.values:
            return place.values[member]
        if name not in problem.random:
            if member not in known:
                known[member] = self.instance.constant(name, index, self.shape(name))
            return known[member]
        if problem.has_independent_members(name) or name in problem.laws:
            index = index or (1,) * problem.counts.get(name, 0)  # X is X₁
        if name in problem.laws:
            return self._with_law(name, index, Place(place.at_average, place.at_average))
        if (name, index) not in known:
            known[name, index] = self.joint_law.variable(name, index, self.shape(name))
        return self._mixed(name, index, known[name, index])

    def _member_of(self, node: sp.Basic, place: Place) -> Member:
        name, *indices = node.args or [node]
        return name, tuple(self.whole(index, place) for index in indices)

    def _with_law(self, name: sp.Symbol, index: Index, place: Place) -> Value:
        law = self.problem.laws[name]
        for letter, own in zip(self.problem.law_indices[name], index, strict=False):
            place = place.counting(letter, own)
        if not (isinstance(law, AppliedUndef) and law.name in ("N", "Normal") and len(law.args) == 2):
            return self._scalar_formula(
                law, place, lambda own: self.chance.variable((name, index), simplified(own))
            )
        mean, spread = (self.value(arg, place) for arg in law.args)
        if law.name == "Normal" and -1 in map(numbers.sign, spread.flat):
            raise Undefined("a standard deviation is negative")
        return self.chance.normal((name, index), mean, spread if law.name == "N" else spread * spread)

    def _mixed(self, name: sp.Symbol, index: Index, table: Value) -> Value:
        """Return an unknown variable. In every other instance, some depend on variables with named laws."""
        problem, seed = self.problem, self.instance.style.seed
        if problem.bounds_a_tie and seed % 5 == 4 and not problem.has(name, "integer", "event", "matrix"):
            self.is_mixed = True
            return table + array([self.chance.variable((name, index))])
        for place, other in enumerate(problem.mixed_with(name, seed // 2) if seed % 2 else ()):
            value = self.member((other, index if len(index) == problem.counts.get(other) else ()))
            if not (own := self.chance.random_in(value)) or self.chance.laws[max(own)].free_symbols:
                continue
            slot = name, () if problem.has(name, "iid") else index, (-1, place)
            drawn = fmpq(self.instance.random(*slot).randint(1, 3) * (-1 if seed % 6 == 5 else 1))
            c, self.is_mixed = self.instance.number(slot, drawn, is_solvable=False), True
            noise = c * numbers.power(numbers.variable(max(own)), fmpq(MIXED_POWERS[seed // 2 % 5]))
            is_copy = value.shape == table.shape[-2:] and problem.can_copy(name, other)
            if problem.has(name, "event"):
                table = entrywise(partial(operations.indicator, ">"), table * array([noise - HALF]))
            else:
                table = table * ZERO + value if seed % 10 == 7 and is_copy else table + array([noise])
        return table

    def _scalar_formula(self, node: sp.Basic, place: Place, make: Callable[[sp.Expr], Number]) -> Value:
        """Return `make` of a scalar formula or a law, with numbers in place of its names."""
        names = list(dict.fromkeys(_outermost_names(node, node.free_symbols)))

        def at(*values: Number) -> Number:
            return make(replaced(node, dict(zip(names, map(numbers.as_formula, values), strict=True))))

        return entrywise(at, *(self.value(x, place) for x in names)) if names else array([at()])

    def _once(self, node: sp.Basic, place: Place) -> Value:
        """Return an average or a sum, which is worked out once for each value of the names that it holds."""
        if is_average := isinstance(node, nodes.Average):
            moved = (
                self.problem.random - self.problem.bound
            )  # by a derivative around it; they are averaged afresh
            values = {member: value for member, value in place.values.items() if member[0] not in moved}
            place = Place(values, values)
        names = self.problem.reach(node)
        key = (
            node,
            *(
                tuple((x, value.shape, *value.flat) for x, value in own.items() if x[0] in names)
                for own in place
            ),
        )
        if key not in self._remembered:
            self._remembered[key] = (self._average if is_average else self._over_indices)(node, place)
        return self._remembered[key]

    def _average(self, node: nodes.Average, place: Place) -> Value:
        events, given, zeros = list[Value](), list[Value](), list[Value]()
        for item in node.given:
            if isinstance(item, nodes.Occurrence) and isinstance(equation := item.args[0], sp.Eq):
                difference = self.value(equation.lhs, place) - self.value(equation.rhs, place)
                if (own := self.chance.random_in(difference)) and self.chance.are_normal(own):
                    zeros.append(difference)
                    continue
            (events if self.problem.is_event(item) else given).append(self.value(item, place))
        plain_mean = partial(self.chance.mean, given=given, equal_to_0=zeros)

        def mean(f: Value) -> Value:
            if not events:
                return plain_mean(f)
            part = plain_mean(entrywise(operations.if_it_occurs, occurs := product(events), f))
            return entrywise(numbers.quotient, part, plain_mean(occurs))

        first = self.value(node.args[0], place)
        if not isinstance(node, nodes.Variance | nodes.Covariance):
            return mean(first)
        second, first_mean = self.value(node.args[1], place) if node.operands > 1 else first, mean(first)
        second_mean = mean(second) if node.operands > 1 else first_mean
        return mean(product([first, transposed(second)])) - product([first_mean, transposed(second_mean)])

    def index_range(self, node: sp.Basic, place: Place) -> tuple[range, Value]:
        """Return the indices of a sum or its like, and its upper limit, which may be random."""
        _, *ends = node.limits[0]
        low, high = (self.value(end, place) for end in ends)
        if low.size > 1 or not all(isinstance(x, fmpq) for x in (*low.flat, *high.flat)):
            raise NotComputed("a sum over data or matrices must have finitely many terms")
        is_inner = any(
            (x, ()) in place.values for x in sp.Tuple(*ends).free_symbols
        )  # and so empty if backwards
        if any(x.q != 1 for x in (*low.flat, *high.flat)) or (
            min(high.flat) < low.item() - 1 and not is_inner
        ):
            raise Undefined("a sum runs backwards, or its limits are not whole")
        if max(high.flat) - low.item() > MAX_LENGTH:
            raise OutOfWork(f"sums are only tried with up to {MAX_LENGTH:,} terms")
        return range(int(low.item().p), int(max(high.flat).p) + 1), high

    def _over_indices(self, node: sp.Basic, place: Place) -> Value:
        if isinstance(node, sp.Sum | sp.Product) and node.limits[0].has(sp.oo, -sp.oo):
            indices = sp.Tuple(*(x.args[1:] for x in nodes.parts(node, (Subscripted, Element))))
            if not (indices.has(*node.variables) or node.function.free_symbols & self.problem.arrays):
                return self._bound(node, place)  # a series of numbers
        indices, high = self.index_range(node, place)
        terms = [self.value(node.function, place.counting(node.variables[0], k)) for k in indices]
        return operations.over_indices(node, terms, [high >= fmpq(k) for k in indices])

    def _bound(self, node: sp.Basic, place: Place) -> Value:
        """Return an integral, a limit, a supremum or a series."""
        x, *ends = node.args[1:3] if isinstance(node, sp.Limit) else node.limits[0]
        if isinstance(node, Sup) and ends[0] == ends[1]:
            return self.value(node.function, place.where((x, ()), self.value(ends[0], place)))
        own = next(self.instance.variables)
        body = self.value(node.args[0], place.where((x, ()), array([numbers.variable(own)])))
        return entrywise(
            partial(operations.bound, node, own), body, *(self.value(end, place) for end in ends)
        )

    def _differential(self, node: sp.Basic, place: Place) -> Value:
        f, x = node.args
        f = nodes.Differential(f, x) if isinstance(node, nodes.Hessian | nodes.Laplacian) else f
        member = self._member_of(x.args[0] if isinstance(x, Element) else x, place)
        at = self.member(member, place)

        def moved(value: Value) -> Value:
            return self.value(f, place.where(member, value))

        entries = [self._entry(x, at, place)] if isinstance(x, Element) else list(np.ndindex(at.shape[-2:]))
        slopes = [derivative_at(moved, at, entry, next(self.instance.variables)) for entry in entries]
        jacobian = np.concatenate(np.broadcast_arrays(*slopes), axis=-1)
        if isinstance(node, nodes.Differential) and slopes[1:]:
            return jacobian.reshape(*jacobian.shape[:-2], *at.shape[-2:])
        return matrices.trace(jacobian) if isinstance(node, nodes.Divergence | nodes.Laplacian) else jacobian

    def _call(self, node: Call, place: Place) -> Value:
        name, order, *args = node.args
        arguments = (x for arg in args for x in matrices.entries(self.value(arg, place)))
        at = np.concatenate(np.broadcast_arrays(*arguments), axis=-2)
        function: Callable[[Value], Value] = partial(self.functions.value, name, self.shape(name))
        if not 0 <= (count := self.whole(order, place)) <= MAX_DERIVATIVE:
            raise (
                Undefined("a derivative has a negative order")
                if count < 0
                else OutOfWork("a derivative is too high")
            )
        for _ in range(count):
            function = partial(derivative_at, function, entry=(0, 0), h=next(self.instance.variables))
        return function(at)

    def _entry(self, node: Element, matrix: Value, place: Place) -> Index:
        row, column, *_ = (*(self.whole(index, place) - 1 for index in node.args[1:]), 0)
        if not (0 <= row < matrix.shape[-2] and 0 <= column < matrix.shape[-1]):
            raise Undefined("a matrix has no such entry")
        return row, column

    def _cases(self, branches: tuple[sp.Basic, ...], place: Place) -> Value:
        """Return the first branch that applies. One that applies at no outcome is not evaluated."""
        if not branches:
            return array([UNDEFINED])
        occurs = self.value(branches[0].cond, place)
        first = array([UNDEFINED]) if (occurs == ZERO).all() else self.value(branches[0].expr, place)
        rest = self._cases(() if (occurs == ONE).all() else branches[1:], place)
        return entrywise(operations.if_it_occurs, occurs, first, rest)


def _outermost_names(node: sp.Basic, free: set[sp.Symbol]) -> Iterator[sp.Basic]:
    if node in free or isinstance(node, nodes.General):
        yield node
    else:
        yield from (name for arg in node.args for name in _outermost_names(arg, free))
