"""The means, variances, probabilities and events of a manuscript's formula in one trial."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

from flint import arb

from symgm.errors import NotComputed, Undefined
from symgm.formula.rewrite import REVERSED
from symgm.manuscript.models.arithmetic import as_number, plus, times, transposed
from symgm.manuscript.models.chance import Variable
from symgm.manuscript.models.draws import Draws, Value, key_of
from symgm.manuscript.models.setting import NameKinds
from symgm.manuscript.models.unknowns import Unknowns
from symgm.manuscript.notation.tree import (
    AVERAGES,
    EVENTS,
    Node,
)
from symgm.manuscript.notation.write import write

_SIGNS = {"=": (0,), "!=": (-1, 1), "<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1)}


def holds(difference: arb, sign: str) -> bool:
    """Tell whether a difference has this relation to 0. One that is 0 to 50 digits counts as 0."""
    if not (difference > 0 or difference < 0 or difference.rad() < 1e-50):
        raise Undefined("a condition cannot be decided")
    return (difference > 0) - (difference < 0) in _SIGNS[sign]


class Averages(Unknowns):
    """Adds averages and events to the unknowns of a trial."""

    def __init__(self, setting: NameKinds, draws: Draws) -> None:
        super().__init__(setting, draws)
        self.varying: frozenset[str] = frozenset()  # the labels whose values change within the trial
        self._values: dict[Hashable, Value] = {}  # those that are already computed

    @contextmanager
    def _varied(self, labels: frozenset[str] | set[str]) -> Iterator[None]:
        outer, self.varying = self.varying, self.varying | labels
        try:
            yield
        finally:
            self.varying = outer

    def average(self, node: Node) -> Value:
        """Return a mean, a variance, a covariance or a probability, given the node's conditions."""
        count, law = AVERAGES[node.kind], self.law
        events, given, outer_probe = list[Node](), dict[Variable, int](), self.probe
        for condition in node.args[count:]:
            if condition.kind in (*EVENTS, "opaque") or condition.labels & self.setting.events:
                events.append(condition)
            elif condition.kind in ("name", "call") and self.probe is None:
                start = len(law.touched)
                with self._varied(self.setting.random):
                    self.value(condition)
                given |= {x: law.value_of(x) for x in law.touched[start:]}
            else:
                raise NotComputed(f"a mean given {write(condition)} is not read")
        bound = [
            (key, key_of(value), value.mid().str(120) if self.setting.order and isinstance(value, arb) else 0)
            for key, value in self.bound.items()
        ]
        key = (node, frozenset(given.items()), *bound)
        if key in self._values and not (self.setting.order and self.setting.shapes.found):
            return self._values[key]

        def mean(operand: Callable[[], Value]) -> Value:
            return law.mean(lambda: operand() if all(map(self.occurs, events)) else None, given, node.name)

        start, self.probe = len(law.touched), None
        try:
            with self._varied(self.setting.random):
                found = self._moment(node, mean)
        finally:
            self.probe = outer_probe
            del law.touched[start:]
        self._values[key] = found
        return found

    def _moment(self, node: Node, mean: Callable[[Callable[[], Value]], Value]) -> Value:
        first, second = node.args[0], node.args[AVERAGES[node.kind] - 1]
        if node.kind == "probability":
            return mean(lambda: arb(self.occurs(first)))
        a = mean(lambda: self.value(first))
        if node.kind == "mean":
            return a
        b = a if second == first else mean(lambda: self.value(second))
        return mean(lambda: times(plus(self.value(first), -a), transposed(plus(self.value(second), -b))))

    def occurs(self, event: Node) -> bool:
        """Tell whether an event occurs, or a condition holds."""
        kind, args = event.kind, event.args
        if kind in ("and", "mul", "or"):
            return (any if kind == "or" else all)(map(self.occurs, args))
        if kind == "not" or (kind == "pow" and args[1].name in ("c", "C")):
            return not self.occurs(args[0])
        if kind == "name" and event.name.startswith(r"\bar"):
            return not self.occurs(Node("name", event.name[5:-1], *args))
        is_random = not event.labels.isdisjoint(self.setting.random)
        if kind == "relation" and (self.law.outcome is None or not is_random):
            return holds(self.number(args[0]) - self.number(args[1]), event.name)
        if kind not in ("relation", "name", "opaque", "call") or (
            self.law.outcome is None and kind != "name"
        ):
            raise NotComputed(f"the condition {write(event)} is not read")
        if kind == "name":
            key = self.identity_of(event)
            return bool(
                self.law.value_of(Variable(key, key, key if self.setting.is_independent else None, 2))
            )
        return self._simple_event(event)

    def _simple_event(self, event: Node) -> bool:
        """Tell whether an event such as X > x occurs. Moving or scaling its terms leaves it the same."""
        start, values = len(self.law.touched), []
        try:
            for self.probe in range(3):
                if event.kind == "relation":
                    values.append(self.number(event.args[0]) - self.number(event.args[1]))
                else:
                    values.append(as_number(self.argument(event)))
        finally:
            self.probe = None
        groups = {x.group for x in self.law.touched[start:]}
        sign, is_turned = event.name if event.kind == "relation" else "", False
        if sign:
            if not (all(x.is_finite() for x in values) and (values[0] > 0 or values[0] < 0)):
                raise Undefined("an event has no value")
            if values[0] < 0:
                sign = REVERSED.get(sign, sign)
            is_turned = sign in ("!=", ">", ">=")
            sign = {"!=": "=", ">": "<=", ">=": "<"}.get(sign, sign)
            if sign == "=" and self.setting.assumed == "continuous":
                return is_turned
            sign = "<" if sign == "<=" and self.setting.is_continuous else sign
            values = [x / values[0] for x in values]
        if self.setting.order:
            raise NotComputed("the derivative of a probability is not read")
        key = (sign, *map(key_of, values))
        return (
            bool(self.law.value_of(Variable(key, key, groups.pop() if len(groups) == 1 else None, 2)))
            != is_turned
        )
