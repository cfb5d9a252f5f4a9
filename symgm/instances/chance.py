"""Means and conditional means on an instance.

Chance has two kinds of source: the finite ones of joint_law.py, which are axes of a value, and variables with
named laws, which are variables of its numbers. A normal vector is its mean plus a matrix times standard
normal variables.
"""

from collections.abc import Collection, Hashable, Iterator, Sequence
from functools import partial
from itertools import combinations
from math import prod

import numpy as np
import sympy as sp
from flint import fmpq

from symgm.budget import counted_cache, spend
from symgm.errors import InputError, NotComputed, Undefined
from symgm.formula.conditions import Conditions
from symgm.formula.literal import replaced, simplified
from symgm.formula.nodes import DerivativeAt, Expectation, Sup
from symgm.formula.read import Formula
from symgm.instances import matrices, numbers
from symgm.instances.joint_law import JointLaw
from symgm.instances.matrices import Value, array, charged, entrywise, product, transposed
from symgm.instances.numbers import HALF, ONE, UNDEFINED, ZERO, Number, Written, symbol_of, variables_in
from symgm.laws.expectation import random_variables
from symgm.laws.resolve import resolve

RESOLVING_WORK = 60  # for each node of a scalar formula, since SymPy counts nothing
STANDARD_NORMAL = sp.Function("Normal")(0, 1)


class Chance:
    """The random variables of one instance that have named laws, and the means over all its sources."""

    def __init__(self, joint_law: JointLaw, fresh: Iterator[int]) -> None:
        self.joint_law, self.fresh = joint_law, fresh
        self.laws: dict[int, sp.Expr] = {}  # of the variables that are random
        self.averaged: dict[sp.Symbol, sp.Expr] = {}  # the laws of those that formulas hold within E[…]
        self._named: dict[Hashable, int] = {}

    def variable(self, key: Hashable, law: sp.Expr = STANDARD_NORMAL) -> Number:
        """Return the variable with this law that belongs to the key. Different ones are independent."""
        if (key, law) not in self._named:
            self.laws[self._named.setdefault((key, law), next(self.fresh))] = law
            if law is not STANDARD_NORMAL and {int(x.name[1:]) for x in law.free_symbols} <= self.laws.keys():
                _require_law(
                    tuple((symbol_of(x), self.laws[x]) for x in self._with_parents({self._named[key, law]}))
                )
        return numbers.variable(self._named[key, law])

    def normal(self, key: Hashable, mean: Value, covariance: Value) -> Value:
        """Return a normal vector. A single variable needs a positive variance."""

        def root(matrix: Value) -> Value:
            if (found := matrices.ldl(matrix)) is None or found[1] == [ZERO]:
                raise Undefined("a normal law needs a positive variance")
            return found[0] * array([numbers.power(pivot, HALF) for pivot in found[1]], (1, -1))

        noise = array([self.variable((key, k)) for k in range(covariance.shape[-1])], (-1, 1))
        return mean + product([matrices.by_outcome(root, covariance), noise])

    def random_in(self, *values: Value) -> set[int]:
        """Return the variables with named laws that the values hold."""
        own = (variables_in(x) for value in values for x in value.flat if not isinstance(x, fmpq))
        return set().union(*own) & self.laws.keys() if self.laws else set()

    def are_normal(self, variables: Collection[int]) -> bool:
        """Tell whether all these variables are standard normal."""
        return all(self.laws[x] is STANDARD_NORMAL for x in variables)

    def _with_parents(self, variables: Collection[int]) -> list[int]:
        found = set(variables)
        while (
            more := {int(p.name[1:]) for x in found for p in self.laws[x].free_symbols}
            & self.laws.keys() - found
        ):
            found |= more
        return sorted(found)

    def mean(self, f: Value, given: Sequence[Value] = (), equal_to_0: Sequence[Value] = ()) -> Value:
        """Return the mean of f, given the values of some variables, and that some continuous ones are 0."""
        rows = [row for value in given for row in matrices.entries(value)]
        finite = [row for row in rows if not self.random_in(row)]
        continuous = [row for row in rows if self.random_in(row)]
        if not (continuous or equal_to_0):
            return self._over_outcomes(self._averaged(f, ()), finite)
        variables = self.random_in(*continuous, *equal_to_0)
        if self.are_normal(variables):
            observed = np.concatenate(np.broadcast_arrays(*continuous, *equal_to_0), axis=-2)
            is_own = array([fmpq(k < len(continuous)) for k in range(observed.shape[-2])], (-1, 1))
            return self._given_normal(f, observed, observed * is_own, finite)
        is_plain = {row.item() for row in continuous if row.size == 1} == set(
            map(numbers.variable, variables)
        )
        if (
            equal_to_0
            or not is_plain
            or len(variables) < len(continuous)
            or self._with_parents(variables) != sorted(variables)
        ):
            raise NotComputed(
                "a mean is only worked out given normal variables, or given the parameters of laws"
            )
        return self._over_outcomes(self._averaged(f, variables), finite)

    def _given_normal(self, f: Value, observed: Value, at: Value, finite: list[Value]) -> Value:
        """Return the mean of f given that `observed`, which is a + B·z for standard normal z, equals `at`.

        Then z is K·(at − a) + (I − K·B)·z′, with K = Bᵀ(B·Bᵀ)⁻¹ and a new standard normal z′. Where a differs
        between outcomes, Bayes's theorem weights each by the density of at − a.
        """
        variables = sorted(self.random_in(observed))
        if any(isinstance(x, Written) for x in observed.flat):
            raise NotComputed("a mean is only worked out given linear functions of normal variables")
        slopes = np.concatenate(
            [entrywise(partial(numbers.derivative, x=x), observed) for x in variables], axis=-1
        )
        slope = slopes.reshape(-1, *slopes.shape[-2:])[0]
        if self.random_in(slopes) or not (slopes == slope).all() or not self.are_normal(self.random_in(f)):
            raise NotComputed("a mean is only worked out given linear functions of normal variables")
        if matrices.determinant(slope @ slope.T).item() == ZERO:
            raise NotComputed("the variables that are given are linearly dependent")
        offset = entrywise(partial(numbers.substituted, values=dict.fromkeys(variables, ZERO)), observed)
        precision = matrices.inverse(slope @ slope.T)
        gain, copies = slope.T @ precision, array([self.variable(object()) for _ in variables], (-1, 1))
        rest = (matrices.identity(len(variables)) - gain @ slope) @ copies
        levels = {tuple(column): column.reshape(-1, 1) for column in at.reshape(-1, at.shape[-2])}
        is_shifted = len({tuple(column) for column in offset.reshape(-1, offset.shape[-2])}) > 1
        result = array([ZERO])
        for level in levels.values():
            noise = np.moveaxis((gain @ (level - offset) + rest)[..., None], -3, 0)
            own = entrywise(
                lambda x, *z: numbers.substituted(x, dict(zip(variables, z, strict=True))), f, *noise
            )
            own = self._averaged(own, variables)
            if is_shifted:
                distance = transposed(level - offset) @ precision @ (level - offset)
                density = entrywise(lambda x: numbers.applied(sp.exp, -HALF * x), distance)
                sums = self._over_outcomes(own * density, finite), self._over_outcomes(density, finite)
                own = entrywise(numbers.quotient, *sums)
            else:
                own = self._over_outcomes(own, finite)
            result = (
                np.where((at == level).all(axis=-2, keepdims=True), own, result) if len(levels) > 1 else own
            )
        return result

    def _averaged(self, f: Value, fixed: Collection[int]) -> Value:
        """Return the mean over the variables with named laws, apart from the `fixed` ones."""
        return entrywise(partial(self._number_averaged, fixed=fixed), f) if self.laws else f

    def _number_averaged(self, f: Number, fixed: Collection[int]) -> Number:
        while own := variables_in(f) & self.laws.keys() - {*fixed}:
            normal = {x for x in own if self.laws[x] is STANDARD_NORMAL}
            last = max(own)  # a law's parameters have lower numbers than its variable
            is_known = {int(x.name[1:]) for x in self.laws[last].free_symbols} <= self.laws.keys()
            if isinstance(f, Written) or not is_known:
                return self._as_expectation(f, own, fixed)
            f = numbers.by_powers(
                f, normal if normal == own else [last], lambda x, k: _moment(self.laws[x], k)
            )
        return f

    def _as_expectation(self, f: Number, variables: set[int], fixed: Collection[int]) -> Number:
        """Return E[f] as a scalar formula, in copies of the variables that stand nowhere else."""
        if not {*fixed}.isdisjoint([*variables_in(f), *self._with_parents(variables)]):
            raise NotComputed("only a polynomial is averaged over some of its variables, and not over others")
        copies = {symbol_of(x): symbol_of(next(self.fresh)) for x in self._with_parents(variables)}
        self.averaged |= {copy: replaced(self.laws[int(x.name[1:])], copies) for x, copy in copies.items()}
        return Written(Expectation(replaced(numbers.as_formula(f), copies)))

    def _over_outcomes(self, f: Value, given: list[Value]) -> Value:
        """Return the mean over the finite sources, given the values of some numbers that depend on them."""
        shape = np.broadcast_shapes(*(value.shape[:-2] for value in (f, *given)))
        weights = [self.joint_law.weights(place) for place, size in enumerate(shape[::-1]) if size > 1]
        if not given:
            for own in weights:
                charged(f, each=2)
                f = (f * own).sum(axis=-own.ndim, keepdims=True)
            return f.reshape(f.shape[-2:])
        if not all(isinstance(x, fmpq) for row in given for x in row.flat):
            return self._over_outcomes(f, list(map(self._labelled, given)))
        weight = product([array([ONE]), *weights])
        charged(f, weight, *given, each=4)
        shares, terms = (
            np.broadcast_to(x, (*shape, *x.shape[-2:])).reshape(-1, *x.shape[-2:])
            for x in (weight, f * weight)
        )
        keys = list(zip(*(np.broadcast_to(row, (*shape, 1, 1)).flat for row in given), strict=True))
        cells: dict[tuple[Number, ...], list[int]] = {}
        for outcome, key in enumerate(keys):
            cells.setdefault(key, []).append(outcome)
        means = {
            key: entrywise(numbers.quotient, terms[own].sum(axis=0), shares[own].sum(axis=0))
            for key, own in cells.items()
        }
        return np.stack([means[key] for key in keys]).reshape(*shape, *f.shape[-2:])

    def _labelled(self, row: Value) -> Value:
        """Return a whole number for each of the row's different values, after showing that they do differ."""
        values = list(dict.fromkeys(row.flat))
        if UNDEFINED in values:
            raise Undefined("what is given has no value")
        is_solving = self.joint_law.instance.unknown is not None  # which is a guess, and is checked later
        if not (is_solving or all(numbers.sign(x - y) for x, y in combinations(values, 2))):
            raise NotComputed("the values of what is given cannot be told apart")
        return entrywise(lambda x: fmpq(values.index(x)), row)

    def resolved(self, formulas: sp.Tuple) -> sp.Tuple:
        """Return scalar formulas in which each E[…], derivative and limit is worked out or defined."""
        spend(RESOLVING_WORK * numbers.summary(formulas).size)
        if not formulas.has(Expectation, DerivativeAt, sp.Limit, Sup):
            return formulas
        laws = tuple((x, law) for x, law in self.averaged.items() if formulas.has(Expectation))
        try:
            return sp.Tuple(*(resolve(Formula(x, Conditions(laws=laws))).written for x in formulas))
        except InputError as error:  # a law does not allow this instance's numbers
            raise Undefined(str(error)) from None


@counted_cache(maxsize=256)
def _require_law(laws: tuple[tuple[sp.Symbol, sp.Expr], ...]) -> None:
    try:
        random_variables(Conditions(laws=laws))
    except InputError as error:
        raise Undefined(str(error)) from None


@counted_cache(maxsize=1024)
def _moment(law: sp.Expr, k: int) -> Number:
    """Return E[Xᵏ] under a law, whose parameters may be variables."""
    if law is STANDARD_NORMAL:
        return ZERO if k % 2 else fmpq(prod(range(k - 1, 0, -2)))
    x = symbol_of(0)
    return numbers.from_formula(
        simplified(resolve(Formula(Expectation(x**k), Conditions(laws=((x, law),)))).written)
    )
