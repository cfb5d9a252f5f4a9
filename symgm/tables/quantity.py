"""What is tabulated: a formula with its named quantities and expectations resolved, and its conditions."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pickle import loads
from typing import TYPE_CHECKING, Any

import sympy as sp
from flint import arb
from sympy.concrete.expr_with_limits import ExprWithLimits

from symgm.errors import InputError
from symgm.formula.conditions import Conditions
from symgm.formula.domain import domain_of
from symgm.formula.literal import literal, put, replaced, simplified
from symgm.formula.nodes import Deferred, DerivativeAt, RuleRisk, RuleShare, ShrinkageRisk
from symgm.formula.read import Formula
from symgm.formula.rewrite import relation
from symgm.functions import RECORDS
from symgm.numeric.compile import is_costly
from symgm.numeric.enclose import compile_proven
from symgm.numeric.models.solutions import is_slow
from symgm.numeric.rounding import Target
from symgm.parallel.pickling import dumps
from symgm.tables.regions import ON_REGIONS, can_share
from symgm.tables.taylor_model import ON_MODELS, TaylorModel
from symgm.tables.vectorized import sweep

if TYPE_CHECKING:
    from symgm.minimax.bound.linear_bound import Bound

ToBall = Callable[[Any], arb]  # reads a coordinate
# The mean size of groups that repays grouping by a coordinate.
GROUP_BY_ORDER, GROUP_IF_COSTLY, GROUP_BY_OTHER = 8, 48, 256
_RESOLVED = (Deferred, ShrinkageRisk, sp.Limit, sp.Derivative, DerivativeAt)
_WEAK = {"<": "<=", ">": ">="}


@dataclass(frozen=True)
class Quantity:
    """A formula as it was written, as a function of `symbols`.

    If closed forms stand for its expectations, then `definition` has their integrals and sums.
    """

    expr: sp.Expr
    where: Conditions
    symbols: tuple[sp.Symbol, ...]
    definition: sp.Expr | None = None

    def __post_init__(self) -> None:
        if missing := sorted(map(str, self.expr.free_symbols - set(self.symbols))):
            is_named = missing[0].endswith(("_risk", "rho_star"))
            hint = "; the quantities of a class need a --law" if is_named else ""
            raise InputError(f"no values are given for {', '.join(missing)}{hint}")

    def __reduce__(self) -> tuple:
        """Pickle the formulas as they were written, and nothing that is compiled."""
        return _unpickled, (dumps((self.expr, self.where, self.symbols, self.definition)),)

    @cached_property
    def costly(self) -> bool:
        """Whether a value takes an integral, a sum or a maximum."""
        return is_costly(self.checked[0])

    @cached_property
    def pointwise_only(self) -> bool:
        """Whether there is a costly part that no two rows can share."""
        return not can_share(self.checked)

    @cached_property
    def stated(self) -> tuple[sp.Basic, ...]:
        """The conditions outside which there is no value."""
        whole = (relation(x, "=", sp.floor(x, evaluate=False)) for x in sorted(self.where.integers, key=str))
        return self._decidable((*self.where.relations, *whole))

    @cached_property
    def domain(self) -> tuple[sp.Basic, ...]:
        """What the formula needs beyond a finite ball. A risk's ball may reach just below λ = 0."""
        risks = [x for x in self.expr.atoms(sp.Function) if type(x) in RECORDS and RECORDS[type(x)].lenient]
        shown = set(domain_of(self.expr)).difference(*map(domain_of, risks))
        return self._decidable(need for need in self.where.domain if need not in shown)

    def _decidable(self, needs: Iterable[sp.Basic]) -> tuple[sp.Basic, ...]:
        return tuple(need for need in needs if need.free_symbols <= set(self.symbols))

    @cached_property
    def checked(self) -> sp.Tuple:
        """The formula for the fast routes, and all that must be true for its value to count."""
        return sp.Tuple(_without_slow_cases(self.expr), *self.stated, *self.domain)

    @cached_property
    def _on_columns(self) -> Callable[..., Any]:
        return compile_proven(self.checked, self.symbols, ON_REGIONS)

    @cached_property
    def _on_models(self) -> Callable[..., Any]:
        return compile_proven(self.checked, self.symbols, ON_MODELS)

    @cached_property
    def slow_calls(self) -> list[sp.Expr]:
        return [x for x in sp.preorder_traversal(self.expr) if is_slow(x)]

    @cached_property
    def orders(self) -> frozenset[sp.Symbol]:
        """The symbols in special functions' parameters and sums' limits. Points share work if these agree."""
        parameters = [arg for call in self.slow_calls for arg in call.args[:-1]]
        limits = [end for node in self.expr.atoms(sp.Sum) for _, *ends in node.limits for end in ends]
        return frozenset(sp.Tuple(*parameters, *limits).free_symbols)

    def sweep(self, columns: Sequence[Sequence[Any]], to_ball: ToBall, target: Target) -> list:
        """Return the answers that ball arithmetic alone settles at these points, and None for the others."""
        answers = [None] * (len(columns[0]) if columns else 1)
        for group in () if self.pointwise_only or not columns else self.groups(columns):
            part = [[column[i] for i in group] for column in columns]
            for i, answer in zip(
                group, sweep(self._on_columns, part, to_ball, target, self.costly), strict=True
            ):
                answers[i] = answer
        return answers

    def groups(self, columns: Sequence[Sequence[Any]]) -> Iterable[Sequence[int]]:
        """Return the indices of points that agree in the orders, and in other coordinates with few values."""
        count, keys, groups = len(columns[0]), [], 1
        counted = zip(self.symbols, columns, (len(set(column)) for column in columns), strict=True)
        for x, column, distinct in sorted(counted, key=lambda each: (each[0] not in self.orders, each[2])):
            least = GROUP_BY_ORDER if x in self.orders else GROUP_IF_COSTLY if self.costly else GROUP_BY_OTHER
            if distinct > 1 and groups * distinct * least <= count:
                keys.append(column)
                groups *= distinct
        if not keys:
            return [range(count)]
        members: dict[tuple, list[int]] = {}
        for i, key in enumerate(zip(*keys, strict=True)):
            members.setdefault(key, []).append(i)
        return members.values()

    def on_models(
        self, x: sp.Symbol, point: Sequence[Any], to_ball: ToBall, model: TaylorModel
    ) -> Sequence[Any]:
        """Return `checked` at the point, with a model in the place of x."""
        named = zip(self.symbols, point, strict=True)
        return self._on_models(*(model if y == x else to_ball(at) for y, at in named))


def _unpickled(data: bytes) -> Quantity:
    return Quantity(*loads(data))


def _without_slow_cases(expr: sp.Expr) -> sp.Expr:
    """Return the formula with no value in special cases, such as a kink, that need a limit or an integral."""
    cases = (pair for node in expr.atoms(sp.Piecewise) for pair in node.args if isinstance(pair.cond, sp.Eq))
    return replaced(expr, {x: literal(x.func, [sp.nan, x.cond]) for x in cases if is_costly(x.expr)})


@dataclass(frozen=True)
class Setting:
    """The law or class whose quantities formulas may name, as `derive` takes it."""

    law: Any = None
    over: Any = ""
    dim: Any = None
    psi: Any = None
    sigma: Any = None

    def resolve(
        self, formulas: Sequence[Formula], where: Conditions, taken: set[sp.Symbol]
    ) -> list[tuple[Formula, sp.Expr | None]]:
        """Put in the named quantities, except for the names `taken`, and work out E[…], Limit and diff.

        Each formula comes with its definition, if closed forms have been put into it.
        """
        return list(map(_resolved, self.with_quantities(formulas, where, taken)))

    def with_quantities(
        self, formulas: Sequence[Formula], where: Conditions, taken: set[sp.Symbol]
    ) -> Sequence[Formula]:
        """Return the formulas with the quantities for their names, under the conditions of the class."""
        if self.law is not None:
            from symgm.minimax.bound.linear_bound import derive  # slow to import

            bound = derive(self.law, self.over, replace(where, laws=()), self.dim, self.psi, self.sigma)
            return [_with_quantities(bound, taken, formula) for formula in formulas]
        if self.over or any(x is not None for x in (self.dim, self.psi, self.sigma)):
            raise InputError("--over, --dim, --psi and --sigma need a --law")
        return formulas


def _resolved(formula: Formula) -> tuple[Formula, sp.Expr | None]:
    may_be_whole = formula.where.integers and is_costly(formula.written)
    is_open = formula.where.laws or formula.written.has(*_RESOLVED)
    if not (is_open or may_be_whole):
        return formula, None
    from symgm.laws.resolve import Closing, resolve  # slow to import

    # No limit may stand in for a risk in 0 dimensions.
    dims = {
        relation(simplified(x.limits[0][1]), ">", sp.S.Zero) for x in formula.written.atoms(ShrinkageRisk)
    }
    stated = Conditions(tuple(need for need in formula.where.domain if need in dims and need.free_symbols))
    formula = replace(formula, where=formula.where & stated)
    closed, defined = resolve(formula), resolve(formula, Closing.NONE)
    return closed, None if closed == defined else defined.written


def _with_quantities(bound: "Bound", taken: set[sp.Symbol], formula: Formula) -> Formula:
    """Return the formula with the class's quantities for their names, under the class's conditions."""
    from symgm.minimax.quantities import NAMES, quantity, rule_quantity

    taken = taken | bound.family.law.symbols | bound.where.symbols
    named = {x: quantity(bound, x.name) for x in formula.written.free_symbols - taken if x.name in NAMES}
    for call in sp.postorder_traversal(sp.Tuple(formula.written, *formula.where.domain)):  # inner ones first
        if isinstance(call, RuleShare | RuleRisk):
            named[call] = rule_quantity(bound, call.func(replaced(call.args[0], named)))
    expr = replaced(formula.written, named)
    # A range that has shrunk to one point, as 0 < m ≤ M has at M = 0, still has a limit.
    widths = {sign * (r.high - r.low) for r in bound.family.ranges for sign in (1, -1)}
    needs = [_weak(need) if need.lhs - need.rhs in widths else need for need in bound.where.relations]
    needs += [end for need in bound.where.relations for end in _at_ends(need, expr, named.values())]
    domain = tuple(put(need, named) for need in formula.where.domain)
    return Formula(expr, replace(formula.where, domain=domain) & replace(bound.where, relations=tuple(needs)))


def _weak(need: sp.Basic) -> sp.Basic:
    return relation(need.lhs, _WEAK[need.rel_op], need.rhs) if need.rel_op in _WEAK else need


def _at_ends(need: sp.Basic, expr: sp.Expr, quantities: Iterable[sp.Expr]) -> Iterable[sp.Basic]:
    """Yield what a law's condition asks of the ends of a range over which its quantities are taken."""
    for node in sp.preorder_traversal(expr) if need.rel_op != "!=" else ():
        if isinstance(node, ExprWithLimits) and node.function.has(*quantities):
            for x, *ends in node.limits:
                sides = ([put(side, {x: end}) for side in need.args] for end in ends if need.has(x))
                yield from (_weak(need.func(*pair, evaluate=False)) for pair in sides if sp.nan not in pair)
