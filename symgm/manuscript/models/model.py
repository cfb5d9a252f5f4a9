"""The enclosure of a manuscript's formula in one trial.

An integral, an endless sum or an operator over a set is first taken as a sum over a few points with random
weights. A step that holds for all such sums holds for the operator itself, and most steps of a derivation are
of that kind. With `is_exact`, those that have limits and no unknown function are computed instead.
"""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import lru_cache, reduce
from itertools import product

import sympy as sp
from flint import arb, arb_mat, fmpq

from symgm.budget import counting_calls, spend
from symgm.errors import NO_VALUE, InputError, NotComputed, Undefined
from symgm.formula.build import number as exact_number
from symgm.formula.literal import replaced
from symgm.formula.read import Formula
from symgm.formula.symbols import symbol
from symgm.heuristics.estimate import approximation_at
from symgm.laws.resolve import Closing, resolve
from symgm.manuscript.models import arithmetic
from symgm.manuscript.models.arithmetic import as_number, entries, plus, times, transposed
from symgm.manuscript.models.averages import Averages
from symgm.manuscript.models.draws import Draws, Value, key_of
from symgm.manuscript.models.setting import NameKinds
from symgm.manuscript.notation.to_sympy import to_sympy
from symgm.manuscript.notation.tree import (
    ATOMS,
    AVERAGES,
    BINDERS,
    EULER,
    EVENTS,
    EXTREMA,
    INFINITY,
    PI,
    UNSAID,
    WHOLE,
    Node,
    name,
    neg,
    substituted,
)
from symgm.manuscript.notation.write import write
from symgm.precision import working_precision

BITS, STEP_BITS = 256, 110  # the precision, and that of the step of a difference quotient
EXACT_BITS = 200  # for an integral that is computed
MOST_TERMS = 2000
VALUE_WORK, EXACT_WORK = 5, 3000

LIMIT_BITS, NEARNESS = 4000, (450, 602)  # a limit is first tried at 2⁴⁵⁰ and 2⁶⁰², or at their inverses

_REACH = {"large": 7, "mixed": 3, "wide": 20, "signed": 3}  # of the points that stand for an endless range
_SIDES = {"": (1, -1), "+": (1,), "-": (-1,)}


def precision_for(setting: NameKinds) -> int:
    """Return the working precision at which 50 digits of the relation's derivatives are left."""
    return BITS + (STEP_BITS + 20) * setting.order


class RandomModel(Averages):
    """One trial. `is_formal` tells whether an operator has been taken as a sum over a few points."""

    def __init__(self, setting: NameKinds, draws: Draws, is_exact: bool = False) -> None:
        super().__init__(setting, draws)
        self.is_exact, self.is_formal = is_exact, False
        self.has_diverged = False  # whether an integral or a sum was found to have no finite value

    def value(self, node: Node) -> Value:
        is_fixed = self.varying.isdisjoint(node.labels)
        if is_fixed and (found := self._values.get(node)) is not None:
            return found
        spend(VALUE_WORK)
        found = _METHODS[node.kind](self, node)
        if is_fixed:
            self._values[node] = found
        return found

    def _number(self, node: Node) -> arb:
        value = exact_number(node.name)
        return arb(fmpq(value.p, value.q))

    def _symbol(self, node: Node) -> arb:
        if node.name == r"\cdots" or node.kind == "label":
            raise NotComputed(f"{node.name} is no number")
        return {PI: arb.pi, EULER: arb.const_e, INFINITY: arb.pos_inf}.get(node, arb.const_euler)()

    def _power(self, node: Node) -> Value:
        base, exponent = node.args[0], self.number(node.args[1])
        return exponent.exp() if base == EULER else arithmetic.raised(self.value(base), exponent)

    def _function(self, node: Node) -> Value:
        if node.name == "Abs":
            return arithmetic.of_array("Abs", self.value(node.args[0]))
        spend(VALUE_WORK * 3)
        return arithmetic.known_function(node.name, [self.number(x) for x in node.args])

    def _matrix(self, node: Node) -> Value:
        width, values = int(node.name), [self.number(x) for x in node.args]
        return arb_mat(len(values) // width, width, values) if values[1:] else values[0]

    def _cases(self, node: Node) -> Value:
        for value, condition in zip(node.args[::2], [*node.args[1::2], None], strict=False):
            if condition is None or self.occurs(condition):
                return self.value(value)
        return arb.nan()

    def _no_number(self, node: Node) -> Value:
        raise NotComputed(f"{write(node)} is no number")

    def at(self, body: Node, x: Node, point: Value) -> Value:
        """Return the body's value where the variable x is at the point."""
        key, setting, varying = self.identity_of(x), self.setting, self.varying
        outer = self.bound.get(key)
        self.bound[key], self.varying = point, varying | {x.name}
        if setting.order or setting.shapes.entries:
            self.varying |= {
                y.name
                for y in setting.names
                if y.family in setting.dependent or y.family in setting.shapes.entries
            }
        try:
            return self.value(body)
        finally:
            self.varying = varying
            if outer is None:
                del self.bound[key]
            else:
                self.bound[key] = outer

    def _derivative(self, node: Node) -> Value:
        """Return a central difference, whose error is far below the digits that are compared."""
        body, variable = node.args
        [x, *others] = sorted(
            variable.free - {y for own in variable.free for z in own.args for y in z.free}, key=repr
        ) or [variable]
        if others or x.kind != "name" or x.name in self.setting.random:
            raise NotComputed(f"a derivative in {write(variable)} is not read")
        point, step = self.value(x), arb(2) ** -STEP_BITS

        def slope(f: Node, direction: Value) -> Value:
            rise = self.at(f, x, point + direction) - self.at(f, x, point - direction)
            error = arb(0, 2.0 ** (30 - 2 * STEP_BITS))
            parts = [y / (2 * step) for y in entries(rise)]
            parts = [y + error * (1 + abs(y)) for y in parts]
            return arb_mat(rise.nrows(), rise.ncols(), parts) if isinstance(rise, arb_mat) else parts[0]

        if isinstance(point, arb):
            return (
                slope(body, step) if x == variable else slope(body, step) / as_number(slope(variable, step))
            )
        rows, columns = point.nrows(), point.ncols()
        units = (
            arb_mat(rows, columns, [step * (k == own) for k in range(rows * columns)])
            for own in range(rows * columns)
        )
        slopes = [slope(body, unit) for unit in units]
        if x != variable or any(isinstance(y, arb_mat) for y in slopes):
            raise NotComputed("the layout of this derivative is not plain")
        return arb_mat(rows, columns, [*map(as_number, slopes)])

    def _binder(self, node: Node) -> Value:
        kind, (body, x, *limits) = node.kind, node.args
        if kind == "at" and not is_endless(node):
            value = self.at(body, x, self.value(limits[0]))
            if isinstance(value, arb_mat) or value.is_finite():
                return value
        if kind in ("limit", "at") and (found := self._settled(node)) is not None:
            return found
        if (
            not is_counted(node)
            and (self.is_exact or kind in ("limit", "at"))
            and (found := self._computed(node)) is not None
        ):
            return found
        if is_counted(node):
            first, last = map(self.whole, limits)
            if last - first > MOST_TERMS:
                raise NotComputed("a sum is too long")
            if last < first and all(self.varying.isdisjoint(end.labels) for end in limits):
                raise Undefined("a sum is empty")
            points: list[tuple[Value, arb]] = [(arb(k), arb(1)) for k in range(first, last + 1)]
        else:
            points = self._points(node)
        values = [self.at(body, x, point) for point, _ in points]
        if kind in EXTREMA:
            if not all(isinstance(y, arb) and y.is_finite() for y in values) or not values:
                return arb.nan()
            best = (max if kind.endswith("max") else min)(
                range(len(values)), key=lambda k: float(as_number(values[k]))
            )
            return points[best][0] if kind.startswith("arg") else values[best]
        if kind == "product":
            return reduce(times, [arb(1), *values])
        return reduce(plus, [arb(0), *(y * weight for y, (_, weight) in zip(values, points, strict=True))])

    def _points(self, node: Node) -> list[tuple[Value, arb]]:
        """Return the points that stand for an operator's range, each with its weight."""
        kind, (_, x, *limits), draws = node.kind, node.args, self.draws
        count = 1 if kind in ("limit", "at") else 2 + (kind != "integral" and draws.seed % 2)
        self.is_formal = True
        if node.name not in ("", WHOLE) and kind != "limit":
            domain = (node.name, *[key_of(self.argument(y)) for y in limits])
            is_index = node.name == UNSAID and x.letter in "ijkl" and kind != "integral"
            # The members of a set of indices are whole, and differ from those of any other set.
            first = 1 if is_index else 1 + draws.bits(domain) % 89
            is_whole = is_index or (x.family in self.setting.integers and x.family not in self.setting.bounds)
            points = [arb(first + k) if is_whole else self.draw(x, (domain, k)) for k in range(count)]
            return [
                (point, arb(draws.share(domain, k) if kind == "integral" else 1))
                for k, point in enumerate(points)
            ]
        ends = [None if y in (INFINITY, neg(INFINITY)) else self.number(y) for y in limits]
        key = (
            kind,
            node.name,
            *[write(y) if end is None else None for y, end in zip(limits, ends, strict=True)],
        )
        shares = [arb(draws.share(key, k)) for k in range(count)]
        weights = [arb(1 if count == 1 else draws.share(key, -1 - k)) for k in range(count)]
        low, high = (*ends, None)[:2]
        if kind in ("sum", "product") or node.name == WHOLE or (count == 1 and low is None):
            steps = [arb(k + draws.bits(key) % 2 * k + 3 * (count == 1)) for k in range(count)]
            return list(zip([k if low is None else low + k for k in steps], weights, strict=True))
        if low is not None and high is not None:
            return [
                (low + (high - low) * t, weight * (high - low))
                for t, weight in zip(shares, weights, strict=True)
            ]
        reach = _REACH.get(draws.spread, 1)
        if low is not None:
            points = [low + reach * t for t in shares]
        else:
            points = [reach * (3 * t - 1) if high is None else high - reach * t for t in shares]
        return list(zip(points, weights, strict=True))

    def _settled(self, node: Node) -> arb | None:
        """Return a limit as the value at points very near its end, or None if those values differ."""
        body, x, point = node.args
        if not body.kinds.isdisjoint((*ATOMS - {"name"}, "cases", "indicator")) or self.setting.order:
            return None
        if self.setting.shapes.found or any(x in y.free and y != x for y in body.free):
            return None
        signs = {INFINITY: (1,), neg(INFINITY): (-1,)}.get(point) or _SIDES[node.name]
        finer, values = RandomModel(self.setting, self.draws), []
        finer.bound, finer.varying = dict(self.bound), self.varying
        with working_precision(LIMIT_BITS), suppress(Undefined):
            for sign, bits in product(signs, NEARNESS):
                far = sign * arb(2) ** bits * arb(bits).sqrt()
                near = far if is_endless(node) else finer.number(point) + 1 / far
                values.append(as_number(finer.at(body, x, near)))
            real = [y for y in values if y.is_finite()]
            if len(real) in (2, 4) and values[0].is_finite() and values[1].is_finite():
                error = max((abs(y - real[1]).upper() for y in real), key=float)
                return real[1] + arb(0, 2 * error) if error < 1e-60 else None
        return None

    def _computed(self, node: Node) -> arb | None:
        """Return the operator's true value, or None if it holds an unknown function or lacks its limits."""
        if node.kinds & {*AVERAGES, "transpose"}:
            return None
        try:
            expr, unknowns = _as_sympy(node)
            point = {x: self._rational(own) for own, x in unknowns.items()}
        except InputError:
            return None
        spend(EXACT_WORK)
        is_symbolic = not node.kinds.isdisjoint(("limit", "at", "derivative"))
        try:
            with counting_calls() if is_symbolic or node.kinds & {"cases", "indicator"} else nullcontext():
                if is_symbolic:
                    is_limit = node.kinds.isdisjoint(("integral", "sum", "derivative"))
                    expr = resolve(
                        Formula(replaced(expr, point) if is_limit else expr), Closing.INNER
                    ).written
                found = approximation_at(expr, point, EXACT_BITS + (STEP_BITS + 20) * self.setting.order)
        except (*NO_VALUE, InputError) as error:  # it may have one at other values
            self.has_diverged |= isinstance(error, Undefined)
            return arb.nan()
        self.has_diverged |= not found.interval.is_finite()
        return found.interval

    def _rational(self, node: Node) -> sp.Expr:
        """Return an unknown's value as the simplest fraction that it is, to the working precision."""
        if isinstance(value := self.value(node), arb_mat) or not value.is_finite():
            raise InputError("it is no number")
        mantissa, exponent = value.mid().man_exp()
        if abs(exponent) > LIMIT_BITS:
            raise InputError("it is too large or too small")
        found = sp.Integer(int(mantissa)) * sp.Integer(2) ** int(exponent)
        simple = found.limit_denominator(10**12) if not found.is_Integer else found
        return simple if value.overlaps(arb(fmpq(simple.p, simple.q))) else found


@lru_cache(256)
def _as_sympy(node: Node) -> tuple[sp.Expr, dict[Node, sp.Symbol]]:
    """Return the formula with a symbol for each unknown, and those symbols; or raise InputError.

    An inner operator that does not vary with an outer one is an unknown too, so that it is computed once.
    """
    bound = {x.args[1] for x in node.of_kind(*BINDERS, "derivative")}
    inner = dict.fromkeys(
        x for x in node.of_kind("integral", "sum") if x != node and bound.isdisjoint(x.free)
    )
    names = {x: name(f"#{place}") for place, x in enumerate(inner)}
    parts, symbols = {own: x for x, own in names.items()}, dict[Node, sp.Symbol]()

    def leaf(x: Node) -> sp.Symbol:
        return symbols.setdefault(parts.get(x, x), symbol(f"unknown{len(symbols)}"))

    return to_sympy(substituted(node, names), leaf), symbols


def is_counted(node: Node) -> bool:
    """Tell whether the operator runs over finitely many whole numbers."""
    return node.name == ("" if node.kind in ("sum", "product") else WHOLE) and not is_endless(node)


def is_endless(node: Node) -> bool:
    """Tell whether a limit of the operator is infinite."""
    return any(INFINITY in end.parts for end in node.args[2:])


_METHODS: dict[str, Callable[[RandomModel, Node], Value]] = {
    "number": RandomModel._number,
    **dict.fromkeys(("constant", "label"), RandomModel._symbol),
    "name": RandomModel.named,
    "call": RandomModel.called,
    "opaque": lambda own, node: own.unknown(
        node, node.name, [], [own.argument(x) for x in node.args] or [arb(0)]
    ),
    "add": lambda own, node: reduce(plus, map(own.value, node.args)),
    "mul": lambda own, node: reduce(times, map(own.value, node.args)),
    "neg": lambda own, node: -own.value(node.args[0]),
    "div": lambda own, node: own.value(node.args[0]) / own.number(node.args[1]),
    "pow": RandomModel._power,
    "function": RandomModel._function,
    "transpose": lambda own, node: transposed(own.value(node.args[0])),
    **dict.fromkeys(
        ("trace", "det", "norm"),
        lambda own, node: arithmetic.of_array(node.kind, own.value(node.args[0]), node.name),
    ),
    "inner": lambda own, node: arithmetic.of_array(
        "trace", times(transposed(own.value(node.args[0])), own.value(node.args[1]))
    ),
    "matrix": RandomModel._matrix,
    "cases": RandomModel._cases,
    "indicator": lambda own, node: arb(own.occurs(node.args[0])),
    "derivative": RandomModel._derivative,
    **dict.fromkeys((*EVENTS, "upper"), RandomModel._no_number),
    **dict.fromkeys(BINDERS, RandomModel._binder),
    **dict.fromkeys(AVERAGES, RandomModel.average),
}
