"""`derive`: the closed form of a formula with its steps, or the paper's bound for a law of τ.

A formula is first reduced to its definition, in integrals and sums. Each of these gets a closed form if a
rule gives one. The cases of all of them are then taken apart, and each branch is shortened and compared with
the definition.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import partial
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from symgm.budget import MILLION, work_limit
from symgm.display import displayed
from symgm.errors import NO_VALUE, InputError, NotComputed, Undefined
from symgm.formula.conditions import Conditions
from symgm.formula.literal import literal, put, renamed, replaced, simplified
from symgm.formula.nodes import (
    Argmax,
    Deferred,
    LeadingTerms,
    Piecewise,
    Root,
    ShrinkageRisk,
    Sup,
    bound_variables,
    has_undefined_function,
)
from symgm.formula.read import Formula, parse, parse_law
from symgm.formula.rewrite import relation
from symgm.formula.write.plain import to_text
from symgm.heuristics.cross_checks import seems_undefined
from symgm.heuristics.estimate import compare_estimates
from symgm.heuristics.quick_values import quickly_agree
from symgm.heuristics.sample_points import sample_points
from symgm.laws.catalogue import PARAMETERS, usage
from symgm.laws.law import Law
from symgm.laws.objects import own_symbols, with_outer_stop
from symgm.laws.resolve import Closing, resolve
from symgm.numeric.compile import is_costly, is_enclosed
from symgm.numeric.evaluate import evaluate
from symgm.symbolic.calculus import with_closed_forms
from symgm.symbolic.closed import by_sympy
from symgm.symbolic.domains import follows, keeping_domain, loses_cases, within
from symgm.symbolic.extrema import extremum
from symgm.symbolic.forms.branches import MAX_TESTS, Region, at_equalities, joined, merged, regions
from symgm.symbolic.forms.shortest import shortest, with_joined_roots
from symgm.symbolic.forms.special_values import without_hyper
from symgm.symbolic.integrals import checked_value, lacks_value, reduced, without_idle_cases
from symgm.symbolic.rules.cases import is_contradictory
from symgm.symbolic.rules.problem import OpenSign
from symgm.symbolic.rules.values import INFINITE
from symgm.symbolic.signs import signs
from symgm.symbolic.steps import Closed, Step

POINTS, DIGITS = 3, 15  # at which a shortened branch is compared with the long one
DEFINITION_DIGITS, DEFINITION_WORK = 10, MILLION  # for comparing one branch with the definition
NESTED_DIGITS = 4  # the same, where it holds one mean within another, and each has had its own check
SPELLING_CUTOFF = 0.75  # how like a law's name an unknown one must be, to be taken for a misspelling

_DIVERGES = sp.Dummy("infinity", positive=True)  # the value of a divergent integral or sum


def derive(
    source: Any = None,
    over: Any = "",
    where: Any = "",
    dim: Any = None,
    psi: Any = None,
    sigma: Any = None,
    law: Any = None,
) -> Any:
    """Return the Derived closed form of a formula, or the Bound for a law or a class of laws of τ.

    `where` gives conditions on the symbols, and the laws of random ones. The other arguments are for a law,
    whose parameters may range `over` intervals; `dim`, `psi` and `sigma` are p, Ψ and Σ.

    >>> derive("E[Abs(X)]", where="X ~ Normal(0, s)").result
    sqrt(2)*s/sqrt(pi)
    >>> derive("Uniform(0, m)", over="0<m<=2").linear_risk
    1/2
    """
    if law is None and not (over or any(x is not None for x in (dim, psi, sigma)) or _is_law(source)):
        return derive_formula(source, where)
    from symgm.minimax.bound import linear_bound  # slow to import

    return linear_bound.derive(source if law is None else law, over, where, dim, psi, sigma)


def _is_law(source: Any) -> bool:
    """Tell whether this is meant as a law, perhaps a misspelt one."""
    if isinstance(source, sp.Basic):
        return has_undefined_function(source) or any(hasattr(x, "pspace") for x in source.atoms())
    if not isinstance(source, str):
        return isinstance(source, Law)
    try:
        law = parse_law(source)
    except InputError:  # as for gamma(2, s)
        name = source.partition("(")[0].strip()
        return name in PARAMETERS or (name.capitalize() in PARAMETERS and source.count("(") == 1)
    if isinstance(law, sp.Symbol):
        return law.name in PARAMETERS and law.name not in ("Gamma", "Beta")
    return any(call.name in PARAMETERS or _is_like_law(call) for call in _outer_calls(law))


def _outer_calls(law: sp.Basic) -> list[AppliedUndef]:
    """Return the unknown functions that a weighted sum is made of."""
    parts = law.args if law.is_Add or law.is_Mul else ()
    return [law] if isinstance(law, AppliedUndef) else [call for part in parts for call in _outer_calls(part)]


def _is_like_law(call: AppliedUndef) -> bool:
    close = get_close_matches(call.name.capitalize(), PARAMETERS, n=1, cutoff=SPELLING_CUTOFF)
    return bool(close) or (call.name == "N" and len(call.args) == 2)


@displayed
@dataclass(frozen=True)
class Derived:
    """A formula, its `result` under the conditions `where`, and the steps that lead there."""

    formula: sp.Expr
    where: Conditions
    result: sp.Expr
    steps: tuple[Step, ...]
    notes: tuple[str, ...] = ()

    @property
    def closed(self) -> bool:
        """Whether the result is free of integrals, sums, limits, suprema and roots."""
        return is_closed_form(self.result)

    def value(self, digits: int = 15) -> Any:
        """Return the value of a formula without symbols, as an mpmath number."""
        if self.result.free_symbols:
            raise InputError(f"the result depends on {', '.join(sorted(map(str, self.result.free_symbols)))}")
        return with_outer_stop(evaluate)(self.result, {}, digits).mpf

    def as_printed(self) -> "Derived":
        """Return the same with square roots joined, as in √(2π). SymPy's arithmetic parts them again."""
        steps = tuple(_changed(step, with_joined_roots) for step in self.steps)
        return replace(self, result=with_joined_roots(self.result), steps=steps)

    def __repr__(self) -> str:
        return f"{to_text(self.formula)} = {to_text(with_joined_roots(self.result))}"


def is_closed_form(expr: sp.Basic) -> bool:
    """Tell whether the formula is free of integrals, sums, limits, suprema, roots and the like."""
    nodes = sp.preorder_traversal(expr)
    return not any(
        bound_variables(x) or is_enclosed(x) or isinstance(x, sp.Derivative | Deferred) for x in nodes
    )


@with_outer_stop
def derive_formula(source: object, where: object = "") -> Derived:
    """Return the closed form of a formula, or else its reduced form. Raises Undefined if it has no value."""
    read = parse(source, where)
    definition = _at_fixed_values(resolve(read, Closing.NONE))
    closing = Closing.ALL if read.written.has(ShrinkageRisk) else Closing.INNER  # which has rules of its own
    is_staged = closing is Closing.ALL or _has_stages(definition.written)
    staged = _at_fixed_values(resolve(read, closing)) if is_staged else definition
    work = _Work(definition.written, is_nested=definition.written != staged.written)
    work.record("Write out the definition", read.written, definition.written)
    work.record("Work out the limits, the risks and the inner means", definition.written, staged.written)
    known = _outside_means(staged.where)
    with suppress(NotComputed):
        if is_contradictory(Conditions(known.relations, known.integers)):
            raise InputError(f"the conditions contradict each other: {to_text(known)}")
    split = regions(without_hyper(staged.written, known), known, work.close)
    found = merged([part for region in split for part in work.evaluated(region)], known)
    if not read.written.has(LeadingTerms):  # whose terms must stay apart
        found = merged([_shortened(at_equalities(region)) for region in found], known)
    for region in found:
        work.check(region)
    if (result := joined(found, known)) is sp.nan:
        raise Undefined(f"{to_text(read.written)} has no value{work.reason}")
    if not work.steps or work.steps[-1].right != result:
        work.steps.append(Step("Simplify", read.written, result))
    if any(region.value is sp.nan for region in found):
        work.notes.append("It has no value in the remaining cases.")
    if isinstance(source, str) and (name := source.partition("(")[0].strip()) in ("beta", "binomial", "zeta"):
        work.notes.append(f"This {name} is the function. The law is written {usage(name.capitalize())}.")
    own = own_symbols([source, where])
    steps = tuple(dict.fromkeys(work.steps))
    if own:
        steps = tuple(_changed(step, partial(renamed, atoms=own)) for step in steps)
    shown, notes = _shown(read, staged.where).substituted(own), tuple(dict.fromkeys(work.notes))
    return Derived(replaced(read.written, own), shown, put(result, own), steps, notes)


def _changed(step: Step, change: Callable[[sp.Expr], sp.Expr]) -> Step:
    return replace(step, left=change(step.left), right=change(step.right))


def _has_stages(definition: sp.Expr) -> bool:
    """Tell whether there is a limit, or one integral or the like within another."""
    nodes = filter(is_enclosed, sp.preorder_traversal(definition))
    return any(isinstance(x, sp.Limit) or is_costly(x.args[0]) for x in nodes)


def _at_fixed_values(formula: Formula) -> Formula:
    """Return the formula with the numbers that conditions such as n = 3 give."""
    return Formula(replaced(formula.written, formula.where.fixed_values()), formula.where)


def _outside_means(where: Conditions) -> Conditions:
    return where.keeping(lambda need: not need.has(Deferred))


def _shown(read: Formula, resolved: Conditions) -> Conditions:
    """Return the stated conditions, those that the laws bring, and those that make the formula real."""
    shown = _outside_means(resolved).keeping(lambda need: need.is_Relational and not need.has(*INFINITE))
    stated = Conditions(shown.relations, shown.integers, read.where.laws)
    for need in shown.domain:
        if need.free_symbols and not is_costly(need) and not follows(need, stated):
            stated &= Conditions((need,))
    return stated


@dataclass
class _Work:
    """The steps and the remarks of one derivation so far."""

    definition: sp.Expr
    is_nested: bool  # whether it holds a limit, or one mean within another
    steps: list[Step] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    tried: set[sp.Expr] = field(default_factory=set)  # the nodes that have no closed form
    reason: str = ""  # why there is no value

    def record(self, name: str, left: sp.Expr, right: sp.Expr) -> sp.Expr:
        if left != right and to_text(left) != to_text(right):
            self.steps.append(Step(name, left, right))
        return right

    def close(self, node: sp.Basic, where: Conditions) -> sp.Basic:
        """Return the written formula with closed forms for its outermost integrals and the like."""
        if not is_costly(node) or node in self.tried:
            return node
        if not (is_enclosed(node) or bound_variables(node)):
            args = [self.close(arg, where) for arg in node.args]
            if node.is_Relational and sp.Tuple(*args).has(_DIVERGES):  # which is no number to compare
                self.tried.add(node)
                return node
            return literal(node.func, args)
        if isinstance(node, sp.Integral | sp.Sum | Sup | Argmax | Root):
            value = self._over_range(node, where)
        else:
            value = self.record("Differentiate, or take the limit", node, with_closed_forms(node, where))
            self._give_up(value)
        return value

    def _give_up(self, expr: sp.Expr) -> sp.Expr:
        self.tried |= {x for x in sp.preorder_traversal(expr) if is_enclosed(x)}
        return expr

    def _over_range(self, node: sp.Expr, where: Conditions) -> sp.Expr:
        is_total = isinstance(node, sp.Integral | sp.Sum)
        node = without_idle_cases(node, where) if is_total else node
        found = checked_value(node, where) if is_total else None
        if found is None and (inner := self._with_closed_function(node, where)) != node:
            node = self.record("Do the inner integrals and sums first", node, inner)
            found = checked_value(node, where) if is_total else None
        if found is None and is_total and lacks_value(node, where):
            self.reason = ": its integral tends to +oo at one end, and to -oo at the other"
            return sp.nan
        if found is None:
            found = self._by_other_means(node, where) if is_total else extremum(node, where)
        if found is None or loses_cases(found.expr, node.function, node.variables[0], where):
            return self._give_up(node)
        self._give_up(found.expr)
        self.steps += found.steps
        infinities = {} if is_costly(found.expr) else {sp.oo: _DIVERGES, -sp.oo: -_DIVERGES}
        value = replaced(found.expr, infinities)
        return keeping_domain(without_hyper(value, where), node.function, node.variables[0], where)

    def _with_closed_function(self, node: sp.Expr, where: Conditions) -> sp.Expr:
        _, low, high = limits = simplified(node.limits[0])
        if not is_costly(node.function) or -1 in signs(high - low, where):
            return node
        inside = within(not isinstance(node, sp.Integral), limits)
        inside = inside if isinstance(node, sp.Sum) else replace(inside, integers=frozenset())
        function = with_closed_forms(node.function, where & inside)
        return node.func(function, *node.limits)

    def _by_other_means(self, node: sp.Expr, where: Conditions) -> Closed | None:
        """Try SymPy's integrator, or else return a reduced form of the integral or sum."""
        if (found := by_sympy(node, where)) is not None:
            self.notes.append("One step is by SymPy's integrator, whose result was only checked at points.")
            return found
        return reduced(node, where)

    def evaluated(self, region: Region) -> list[Region]:
        """Return the region with its value simplified; in parts, if the sign of an infinite value varies."""
        tests, where, written = region
        if written.has(_DIVERGES) and not written.has(sp.nan):
            self.reason = ": it holds a divergent integral or sum"
            try:
                return [Region(tests, where, _extended(written, where))]
            except OpenSign as question:
                sides = Piecewise(*((written, relation(question.expr, op, sp.S.Zero)) for op in "><"))
                if len(tests) >= MAX_TESTS - 1:
                    raise NotComputed("the formula has too many cases") from None
                return [part for x in regions(sides, where, self.close, tests) for part in self.evaluated(x)]
        value = simplified(written)
        if value.has(sp.nan, sp.zoo, sp.I) and not value.has(sp.Piecewise):
            value = sp.nan
        elif any(written.has(x) and not value.has(simplified(x)) for x in self.tried):
            value = written  # or a part that may have no value would cancel
        return [Region(tests, where, value)]

    def check(self, region: Region) -> None:
        """Compare a branch with the definition. Each integral and sum has been compared with its own."""
        value, is_closed = region.value, is_closed_form(region.value)
        points = sample_points(region.where, self.definition.free_symbols, POINTS)
        if value is sp.nan or value in INFINITE or not points:
            return
        point, digits = points[-1], NESTED_DIGITS if self.is_nested else DEFINITION_DIGITS
        if quickly_agree(self.definition, value, point, digits):
            return
        at = " at " * bool(point) + ", ".join(f"{x} = {to_text(number)}" for x, number in point.items())
        try:
            with work_limit(DEFINITION_WORK if is_closed else DEFINITION_WORK // 8):
                differs = bool(compare_estimates(self.definition, value, point, digits).sign)
        except NotComputed:
            self.notes += ["Only the parts of the definition could be evaluated, and checked."] * is_closed
            return
        except Undefined as error:
            if not point:
                raise
            differs = is_closed and not seems_undefined(value, point)
            self.notes.append(f"It has no value{at}: {error}.")
        if differs:
            raise NotComputed(f"the form that was found disagrees with the definition{at}")


def _shortened(region: Region) -> Region:
    """Return the region with a shorter value, if that agrees with the long one."""
    _, where, value = region
    is_plain = not (value.has(sp.nan, sp.Piecewise) or value in INFINITE or is_costly(value))
    if not is_plain or (short := shortest(value, where)) == value:
        return region
    with suppress(*NO_VALUE):
        points = sample_points(where, value.free_symbols, POINTS)
        if points and all(compare_estimates(short, value, x, DIGITS).sign == 0 for x in points):
            return region._replace(value=short)
    return region


def _extended(node: sp.Expr, where: Conditions) -> sp.Expr:
    """Evaluate a formula with divergent parts in the extended reals. Return ±∞, or else NaN."""
    if node == _DIVERGES or not node.has(_DIVERGES):
        return sp.oo if node == _DIVERGES else simplified(node)
    if isinstance(node, sp.Piecewise) or is_enclosed(node):
        raise NotComputed("the formula has too many cases")
    args = [_extended(arg, where) for arg in node.args]
    if sp.nan in args:
        return sp.nan
    infinite, finite = sp.sift(args, lambda x: x.has(*INFINITE) and not is_costly(x), binary=True)
    if any(map(is_costly, finite)) or any(x not in INFINITE for x in infinite):
        raise NotComputed("a part diverges, and the rest has no closed form or no one sign")
    if node.is_Add:
        return sp.Add(*infinite)
    if node.is_Mul:
        if len(sign := signs(sp.Mul(*finite), where)) > 1:
            raise OpenSign(sp.Mul(*finite))
        return min(sign) * sp.Mul(*infinite)
    value = node.func(*args) if node.is_Pow or isinstance(node, sp.log | sp.exp | sp.Abs) else sp.nan
    return value if value in INFINITE else sp.nan
