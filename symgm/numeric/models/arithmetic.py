"""The formula language on objects that stand for a function on a whole region.

Three arithmetics enclose a function: on a complex box (complex_box.py), on a real cell with its derivatives
(taylor_form.py), and all the way to an end of its range (germs.py). Each supplies sums, products, powers,
exp and log, and applies the functions whose records have Taylor coefficients. FUNCTIONS reduces the others to
those, once for all three, by their branches, representations and definitions.
"""

import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial, reduce
from typing import Any

import sympy as sp
from flint import arb, ctx, fmpq

from symgm.budget import counted_cache
from symgm.formula.rewrite import RELATIONS
from symgm.functions import RECORDS, Function
from symgm.functions.engines import HALF, SIGNS, Enclosing, Inconclusive, Number, inconclusive, sign_of
from symgm.functions.exclusions import Criterion, flattened, placeholders
from symgm.numeric.domains import is_certain
from symgm.numeric.models.exact_constants import constant, exact_if_known, exact_log, exact_power
from symgm.numeric.special import REAL, Branches, Operation, Operations

CACHED_PRECISIONS = 8  # at which each constant of a record's formulas is kept

Value = Enclosing | Number
Compiled = Callable[[Sequence[Any]], Any]  # a formula, as a function of the values of a call's arguments


def sum_of_exponents(a: Any, b: Any) -> Any:
    """Return a + b, where None stands for no exponential factor."""
    return a + b if a and b else a or b


def can_enclose(node: sp.Basic, x: sp.Symbol) -> bool:
    """Tell whether the arithmetics have a rule for this one node, if its arguments vary with x."""
    if (function := RECORDS.get(type(node))) is None:
        return isinstance(node, sp.Piecewise) or not isinstance(node, sp.Function)
    variables = {place % len(node.args) for place in function.variables}
    fixed = (arg for place, arg in enumerate(node.args) if place not in variables)
    return FUNCTIONS[type(node)] is not None and not any(x in arg.free_symbols for arg in fixed)


def _power(base: Value, exponent: Value) -> Value:
    if isinstance(exponent, Enclosing):
        return (exponent * (base.log() if isinstance(base, Enclosing) else exact_log(base))).exp()
    exponent = exact_if_known(exponent)
    return base.power(exponent) if isinstance(base, Enclosing) else exact_power(base, exponent)


def _sign(value: Value) -> int:
    sign = value.sign() if isinstance(value, Enclosing) else sign_of(value)
    return inconclusive() if sign is None else sign


def _compared(relation: str, left: Any, right: Any) -> bool:
    return _sign(left - right) in SIGNS[relation]


def _piecewise(branches: Branches, *args: Any) -> Enclosing:
    for value, condition, _ in branches:
        if condition(*args):
            return args[0].like(value(*args))
    raise Inconclusive


def _of_record(function: Function) -> Operation | None:
    if function.branch or function.across_switches:
        return partial(_applied, _by_branch, function)
    has_rule = function.representations or function.taylor or function.definition
    return partial(_applied, _by_formula, function) if has_rule else None


def _applied(rule: Callable[..., Enclosing], function: Function, *args: Any) -> Value:
    """Return the function's value by the rule, or by its ball if no argument varies."""
    for arg in reversed(args):
        if isinstance(arg, Enclosing):
            return rule(function, arg, args)
    balls = [list(map(arb, x)) if isinstance(x, list) else arb(x) for x in args]
    return exact_if_known(function.ball(*balls))


def _by_branch(function: Function, region: Enclosing, args: Sequence[Any]) -> Enclosing:
    with suppress(Inconclusive):
        if function.branch:
            return region.like(function.branch(_sign, *args))
    return function.across_switches(*args) if function.across_switches else inconclusive()


def _by_formula(function: Function, region: Enclosing, args: Sequence[Any]) -> Enclosing:
    for formula, criteria in _formulas(function, len(args)):
        if all(_meets(relation, gap(args)) for gap, relation in criteria):
            return region.like(formula(args))
    if not function.taylor or type(region) in map(type, flattened(args[:-1])):
        raise Inconclusive
    return region.apply(function.node, *args[:-1])


def _meets(relation: str, gap: Value) -> bool:
    if not isinstance(gap, Enclosing):
        return is_certain(relation, arb(gap))
    try:
        return gap.sign() in SIGNS.get(relation, ())
    except Inconclusive:
        return False


@lru_cache(maxsize=256)
def _formulas(function: Function, count: int) -> list[tuple[Compiled, list[tuple[Compiled, str]]]]:
    """Return the formulas to try in turn, each with its criteria as pairs (gap, relation)."""
    args = placeholders((None,) * count)
    cases = list(function.representations(*args)) if function.representations else []
    if function.definition and not function.taylor:
        cases.append((function.definition(*args),))
    stated = [(formula, [Criterion(*criterion) for criterion in criteria]) for formula, *criteria in cases]
    return [(_compiled(f, args), [(_compiled(x.gap, args), x.relation) for x in xs]) for f, xs in stated]


def _compiled(node: sp.Basic, symbols: Sequence[sp.Basic]) -> Compiled:
    """Unlike `compile_ball`, this keeps rationals exact, as the parameters of functions must be."""
    if node in symbols:
        return operator.itemgetter(symbols.index(node))
    if node is sp.nan:
        return lambda _: inconclusive()
    if node.is_Rational:
        number = fmpq(node.p, node.q)
        return lambda _: number
    if isinstance(node, sp.Expr) and not node.free_symbols:
        at_precision = counted_cache(CACHED_PRECISIONS)(lambda bits: constant(node, {}))
        return lambda _: at_precision(ctx.prec)
    is_square = node.is_Pow and node.exp == 2
    operands = [node.base] * 2 if is_square else list(node.args)
    if node.is_Mul and len(fixed := [x for x in operands if not x.free_symbols]) > 1:
        operands = [sp.Mul(*fixed), *(x for x in operands if x.free_symbols)]
    parts = [_compiled(operand, symbols) for operand in operands]
    if isinstance(node, sp.Tuple):
        return lambda args: [part(args) for part in parts]
    if node.is_Add or node.is_Mul or is_square:
        join = operator.add if node.is_Add else operator.mul
        return lambda args: reduce(join, [part(args) for part in parts])
    operation = FUNCTIONS[type(node)] or (lambda *_: inconclusive())
    return lambda args: operation(*[part(args) for part in parts])


FUNCTIONS = Operations(
    {
        sp.Pow: _power,
        sp.sqrt: lambda z: _power(z, HALF),
        sp.exp: lambda z: z.exp() if isinstance(z, Enclosing) else exact_if_known(arb(z).exp()),
        sp.log: lambda z: z.log() if isinstance(z, Enclosing) else exact_log(z),
        sp.Piecewise: _piecewise,
        **{kind: partial(_compared, relation) for relation, kind in RELATIONS.items()},
        **{kind: REAL[kind] for kind in (sp.Not, sp.And, sp.Or)},
    },
    _of_record,
    by_factors=True,
)
