"""Means and probabilities under a joint law of which nothing is known.

Each random variable takes two or three values, and each simple event is one more variable. Their law is a
mixture of two laws under which they are independent. A mean is a sum over all the outcomes of just those
variables that its operand turns out to need.
"""

from collections.abc import Callable, Hashable
from math import prod
from typing import NamedTuple

from flint import arb, fmpq

from symgm.errors import NotComputed
from symgm.manuscript.models.arithmetic import plus
from symgm.manuscript.models.draws import Draws, Value

MOST_OUTCOMES = 600  # of one mean


class Variable(NamedTuple):
    """A random variable, which takes one of a number of `values`.

    Variables with the same `law` are identically distributed, and those in the same `group` are dependent.
    """

    key: Hashable
    law: Hashable
    group: Hashable
    values: int


Outcome = dict[Variable, int]


class _Unassigned(Exception):
    """The outcome does not yet say which value this variable takes."""


class UnknownLaw:
    """The law, and the outcome at which a formula is being evaluated, which is None outside all means."""

    def __init__(self, draws: Draws) -> None:
        self.draws = draws
        self.outcome: Outcome | None = None
        self.touched: list[Variable] = []  # those whose values have been asked for
        self._masses: dict[Hashable, list[fmpq]] = {}

    def value_of(self, variable: Variable) -> int:
        """Return which of its values a variable takes."""
        self.touched.append(variable)
        if self.outcome is None:
            return self.draws.bits(variable.key) % variable.values
        if variable not in self.outcome:
            raise _Unassigned(variable)
        return self.outcome[variable]

    def mean(self, operand: Callable[[], Value | None], given: Outcome, measure: Hashable) -> Value:
        """Return the operand's mean over the outcomes that extend `given` and at which it is not None."""
        total: Value = arb(0)
        outer, waiting, mass, count = self.outcome, [given], fmpq(0), 0
        try:
            while waiting:
                self.outcome, count = waiting.pop(), count + 1
                if count > MOST_OUTCOMES:
                    raise NotComputed("it has too many random variables")
                try:
                    value = operand()
                except _Unassigned as lacking:
                    [variable] = lacking.args
                    waiting += [{**self.outcome, variable: k} for k in range(variable.values)]
                    continue
                if value is not None:
                    weight = self._probability(self.outcome, measure)
                    total, mass = plus(total, value * arb(weight)), mass + weight
        finally:
            self.outcome = outer
        return total / arb(mass)

    def marginal(self, variable: Variable, value: int, measure: Hashable) -> fmpq:
        """Return the probability that a variable takes this one of its values."""
        return self._probability({variable: value}, measure)

    def _probability(self, outcome: Outcome, measure: Hashable) -> fmpq:
        groups: dict[Hashable, list[Variable]] = {}
        for variable in outcome:
            groups.setdefault(variable.group, []).append(variable)
        if None in groups:  # which may depend on all the others
            groups = {None: list(outcome)}
        weights = self._weights((measure,), 2)
        parts = (
            [
                weight * prod(self._weights((measure, x.law, k), x.values)[outcome[x]] for x in own)
                for k, weight in enumerate(weights)
            ]
            for own in groups.values()
        )
        return prod((first + second for first, second in parts), start=fmpq(1))

    def _weights(self, key: Hashable, count: int) -> list[fmpq]:
        if key not in self._masses:
            skew = 4 if self.draws.spread == "wide" else 1  # so that some events are rare
            shares = [self.draws.share(key, k) ** skew for k in range(count)]
            self._masses[key] = [share / sum(shares) for share in shares]
        return self._masses[key]
