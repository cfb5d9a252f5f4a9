"""The rules of differentiation, and the points at which they do not apply."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from symgm.formula.domain import margin_of
from symgm.formula.literal import put, replaced, simplified
from symgm.formula.nodes import JUMPS, DerivativeAt, Piecewise, Sup, bound_variables
from symgm.formula.rewrite import relation
from symgm.functions import RECORDS


class _StepFunction(sp.Function):
    """Marks its argument as constant between its jumps."""

    def _eval_derivative(self, x: sp.Symbol) -> sp.Expr:
        return sp.S.Zero


def as_written(node: DerivativeAt) -> sp.Expr:
    """Return the same value in the formula language: a derivative, or its supremum over one point."""
    x, at, order = node.limits[0]
    if at.is_Symbol and not node.function.has(at):
        return sp.Derivative(replaced(node.function, {x: at}), (at, order))
    return Sup(node.as_derivative(), (x, at, at))


def switches(node: sp.Basic) -> list[sp.Expr]:
    """Return the formulas at whose zeros this one node has a kink or a jump."""
    if node.is_Relational or isinstance(node, sp.Min | sp.Max):
        return [a - b for a, b in combinations(node.args, 2) if not (a.is_infinite or b.is_infinite)]
    criteria = RECORDS[type(node)].switches_at(node.args) if type(node) in RECORDS else []
    return [x.value - node if x.relation == "in Z" else x.gap for x in criteria]  # as for x − floor(x)


def kinks_in(expr: sp.Basic, x: sp.Symbol) -> Iterator[sp.Expr]:
    """Yield the formulas at whose zeros `expr` may have a kink or a jump as x moves, at any depth."""
    return (gap for node in sp.postorder_traversal(expr) for gap in switches(node) if gap.has(x))


def singular_bases(expr: sp.Basic, x: sp.Symbol) -> list[sp.Expr]:
    """Return the denominators, and the arguments of roots, other powers and logarithms, that vary with x."""
    powers = (node for node in expr.atoms(sp.Pow) if not (node.exp.is_Integer and node.exp > 0))
    bases = {node.args[0] for node in (*powers, *expr.atoms(sp.log)) if node.has(x)}
    return sorted(bases, key=sp.default_sort_key)


def moving_singularities(expr: sp.Basic, x: sp.Symbol) -> Iterator[tuple[sp.Expr, sp.Tuple]]:
    """Yield each singular base in an integrand whose zeros may move with x, and that integral's limits.

    The integrand can jump there, as (t − x)/|t − x| does, and Leibniz's rule would miss the jump.
    """
    for node in expr.atoms(sp.Integral):
        function = simplified(node.function)
        poles = (
            pole for call in sp.ordered(function.atoms(sp.Function)) if (pole := _poles_of(call)) is not None
        )
        for base in (*singular_bases(function, x), *poles):
            factors = (part.args[0] if isinstance(part, sp.Abs) else part for part in sp.Mul.make_args(base))
            moving = (part for part in factors if {x, *node.variables} <= part.free_symbols)
            yield from ((part, node.limits[0]) for part in moving)


def _poles_of(call: sp.Function) -> sp.Expr | None:
    """Return a formula that vanishes at the poles of the call, or at the edge of its domain; or None."""
    if isinstance(call, sp.tan | sp.sec | sp.cot | sp.csc):
        return (sp.cos if isinstance(call, sp.tan | sp.sec) else sp.sin)(*call.args, evaluate=False)
    return margin_of(call)


def between_kinks(function: sp.Expr, x: sp.Symbol, order: int = 1) -> sp.Expr | None:
    """Return the derivative by the usual rules, which hold away from the kinks; None if no rule is sound."""
    function = simplified(function)
    for step in [1] * order if function.has(ExprWithLimits) else [order]:
        jumps = (jump for inner in function.atoms(ExprWithLimits) for jump in inner.atoms(*JUMPS))
        discontinuous = (*jumps, *function.atoms(sp.Limit))
        if any(x in node.free_symbols for node in discontinuous):  # Leibniz's rule misses these
            return None
        function = _branchwise(function, x).diff(x, step)
        while constants := function.atoms(_StepFunction):
            function = put(function, {node: node.args[0] for node in constants})
    return None if function.has(sp.Derivative, sp.Subs, sp.meijerg) else function


def _branchwise(expr: sp.Basic, x: sp.Symbol) -> sp.Basic:
    """Return the same formula, written so that SymPy differentiates only the branch that applies."""
    if not any(kinks_in(expr, x)) or expr.is_Relational:
        return expr
    if isinstance(expr, sp.sign | sp.Heaviside | sp.floor | sp.ceiling):
        return _StepFunction(expr)
    if isinstance(expr, sp.Abs):
        return _branchwise(expr.args[0], x) * _StepFunction(sp.sign(expr.args[0], evaluate=False))
    if isinstance(expr, sp.Min | sp.Max):
        first, rest = expr.args[0], expr.func(*expr.args[1:], evaluate=False)
        wins = relation(first, ">" if isinstance(expr, sp.Max) else "<", rest)
        return Piecewise((_branchwise(first, x), wins), (_branchwise(rest, x), sp.true))
    return put(expr, {arg: _branchwise(arg, x) for arg in expr.args if arg not in bound_variables(expr)})


@lru_cache(maxsize=256)
def differentiated(expr: sp.Basic) -> sp.Basic:
    """Return the formula with the derivatives of its smooth functions worked out."""

    def derivative(node: sp.Derivative) -> sp.Expr:
        function = node.expr
        for x, order in node.variable_count:
            is_smooth = not [*kinks_in(function, x), *moving_singularities(function, x)]
            if not is_smooth or (function := between_kinks(function, x, order)) is None:
                return node
        return function

    return expr.replace(lambda node: isinstance(node, sp.Derivative), derivative)
