"""Interval arithmetic on pairs of doubles, which may be infinite, for boxes that are too wide for balls.

Sums, products and quotients are rounded outwards. Every other function is evaluated by Arb. An interval holds
the formula's values at those points of a box at which it is defined and real.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from math import inf, isfinite, nextafter

import sympy as sp
from flint import arb

from symgm.errors import NotComputed
from symgm.functions import RECORDS, Function
from symgm.numeric.compile import compile_ball, is_costly

Span = tuple[float, float]
WHOLE_LINE = -inf, inf
LARGEST = 1000  # argument of a special function, beyond which Arb can take minutes over a wide ball
PER_OPERATION, PER_FUNCTION = 2, 9  # units of work


def span_of(ball: arb) -> Span:
    """Return doubles on either side of the ball."""
    if not ball.is_finite():
        return WHOLE_LINE
    if ball.is_exact() and ball == (value := float(ball)):
        return value, value
    return nextafter(float(ball.lower()), -inf), nextafter(float(ball.upper()), inf)


def plus(a: Span, b: Span) -> Span:
    """Return the sum. A sum of doubles that is 0 is exact."""
    low, high = a[0] + b[0], a[1] + b[1]
    return low and nextafter(low, -inf), high and nextafter(high, inf)


def times(a: Span, b: Span) -> Span:
    """Return the product. An infinite end is never reached, so 0 times it is 0."""
    products = [x * y for x in a if x for y in b if y]
    if not products:
        return 0.0, 0.0
    low, high = nextafter(min(products), -inf), nextafter(max(products), inf)
    return (low, high) if len(products) == 4 else (min(low, 0.0), max(high, 0.0))


def _size(a: Span) -> Span:
    return max(a[0], -a[1], 0.0), max(-a[0], a[1])


def _increasing(function: Callable[[arb], arb], limits: Span, a: Span) -> Span:
    """Return the range of an increasing function, whose values lie within `limits`."""
    low, high = (span_of(function(arb(end))) if isfinite(end) else WHOLE_LINE for end in a)
    return max(low[0], limits[0]), min(high[1], limits[1])


class IntervalProgram:
    """Formulas as a function of a box. Raises NotComputed if one has a part that intervals cannot enter.

    After a call, `is_continuous` tells whether the formulas are defined and continuous on all of the box.
    """

    def __init__(self, formulas: Sequence[sp.Expr], symbols: Sequence[sp.Symbol]) -> None:
        self.places: dict[sp.Basic, int] = {x: place for place, x in enumerate(symbols)}
        self.lines: list[tuple[Callable[..., Span], list[int]]] = []
        self.cost, self.is_continuous = PER_OPERATION, True
        self.results = [self._place(formula) for formula in formulas]

    def __call__(self, box: Sequence[Span]) -> list[Span]:
        values, self.is_continuous = list(box), True
        for operation, places in self.lines:
            values.append(operation(*[values[place] for place in places]))
        return [values[place] for place in self.results]

    def _place(self, node: sp.Expr) -> int:
        if node not in self.places:
            operation, args = self._operation(node)
            self.lines.append((operation, [self._place(arg) for arg in args]))
            self.cost += PER_OPERATION * len(args) if node.is_Add or node.is_Mul else PER_FUNCTION * len(args)
            self.places[node] = len(self.places)
        return self.places[node]

    def _operation(self, node: sp.Expr) -> tuple[Callable[..., Span], Sequence[sp.Expr]]:
        if not isinstance(node, sp.Expr) or is_costly(node):
            raise NotComputed("intervals cannot enter this formula")
        if not node.free_symbols:
            if not (ball := compile_ball(node, ())()).is_finite():
                raise NotComputed("a constant has no enclosure")
            return partial(lambda span: span, span_of(ball)), ()
        if node.is_Add or node.is_Mul:
            join = plus if node.is_Add else times
            return (lambda *parts: reduce(join, parts)), node.args
        if node.is_Pow and node.exp.is_Integer and node.exp < 0:
            return self._reciprocal, [
                sp.Pow(node.base, -node.exp, evaluate=False) if node.exp < -1 else node.base
            ]
        if node.is_Pow:
            return (
                (partial(_whole_power, int(node.exp)), [node.base])
                if node.exp.is_Integer
                else (self._power, node.args)
            )
        if isinstance(node, sp.Max | sp.Min):
            pick = max if isinstance(node, sp.Max) else min
            return (lambda *parts: (pick(x[0] for x in parts), pick(x[1] for x in parts))), node.args
        if type(node) not in RECORDS or (RECORDS[type(node)].rewrite == "never" and len(node.args) > 2):
            raise NotComputed("intervals cannot enter this formula")
        own = _OWN_RULES.get(type(node))
        return own or partial(self._function, RECORDS[type(node)]), node.args

    def _reciprocal(self, a: Span) -> Span:
        low, high = a
        if low > 0 or high < 0:
            ends = nextafter(1 / high, -inf), nextafter(1 / low, inf)
            return (max(ends[0], 0.0), ends[1]) if low > 0 else (ends[0], min(ends[1], 0.0))
        self.is_continuous = False
        if low == 0 < high:
            return max(nextafter(1 / high, -inf), 0.0), inf
        return (-inf, min(nextafter(1 / low, inf), 0.0)) if low < 0 == high else WHOLE_LINE

    def _power(self, base: Span, exponent: Span) -> Span:
        self.is_continuous &= base[0] > 0 or (base[0] == 0 and exponent[0] > 0)
        is_never_whole = isfinite(exponent[0]) and exponent[1] < exponent[0] // 1 + 1 and exponent[0] % 1 > 0
        if base[0] < 0 and not is_never_whole:
            return WHOLE_LINE
        return _exp(times(exponent, _increasing(arb.log, WHOLE_LINE, base)))

    def _function(self, function: Function, *args: Span) -> Span:
        value = WHOLE_LINE
        if function.increasing_from is not None:
            value = _increasing(function.ball, WHOLE_LINE, args[0])
        elif all(abs(end) < (LARGEST if function.slow else inf) for arg in args for end in arg):
            value = span_of(function.ball(*(arb(low).union(arb(high)) for low, high in args)))
        self.is_continuous &= all(map(isfinite, value)) and not (function.jumps or function.lenient)
        most = function.amplitude or _LARGEST.get(function.node, inf)
        return max(value[0], -most), min(value[1], most)


_LARGEST = {sp.erf: 1.0, sp.tanh: 1.0, sp.atan: span_of(arb.pi() / 2)[1]}
_exp = partial(_increasing, arb.exp, (0.0, inf))


def _erfc(a: Span) -> Span:
    return _increasing(lambda x: (-x).erfc(), (0.0, 2.0), (-a[1], -a[0]))


_OWN_RULES: dict[type, Callable[..., Span]] = {sp.Abs: _size, sp.exp: _exp, sp.erfc: _erfc}


def _whole_power(n: int, a: Span) -> Span:
    if n == 0:
        return 1.0, 1.0
    return (
        _increasing(lambda x: x**n, WHOLE_LINE, a)
        if n % 2
        else _increasing(lambda x: x**n, (0.0, inf), _size(a))
    )
