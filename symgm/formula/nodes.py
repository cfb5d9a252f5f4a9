"""The nodes that SymPy lacks, or builds in a way that changes their meaning: binders, Piecewise and E[…].

The mathematical functions are in `symgm.functions`.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core import evalf
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational
from sympy.functions.elementary.piecewise import ExprCondPair

from symgm.display import own_latex
from symgm.functions import RECORDS
from symgm.functions.elementary import acot
from symgm.functions.incomplete_beta import betainc_regularized

JUMPS = (sp.Piecewise, *(kind for kind, function in RECORDS.items() if function.jumps))
KINKS: tuple[type[sp.Function], ...] = tuple(
    kind for kind, function in RECORDS.items() if function.branch or function.across_switches
)


class Deferred(sp.Function):
    """A call that stands for another formula, which is put in once the conditions are known."""

    name: str  # as it is typed
    is_number, _latex = False, own_latex

    def _eval_derivative(self, x: sp.Symbol) -> None:
        """Leave the derivative unevaluated, since a law may depend on x."""

    def _eval_evalf(self, bits: int) -> None:
        """Only symgm can evaluate this."""


class Expectation(Deferred):
    """E[f], under the laws that the conditions state."""

    name, nargs, operands = "E", 1, 1

    @property
    def event(self) -> sp.Basic | None:
        """The event of which this is the probability, if it is one."""
        return indicated(self.args[0]) if self.name == "E" else None

    @property
    def given(self) -> list[sp.Basic]:
        """The events behind the bar, of which only an Abbreviation has any."""
        pairs = ((x, indicated(x)) for x in self.args[self.operands :])
        return [sp.Ne(x, 0, evaluate=False) if event is None else event for x, event in pairs]


class Abbreviation(Expectation):
    """A formula in means that is kept as it was written, until `abbreviations.py` spells it out.

    Its arguments are its `operands`, and then the indicator of each event that is given. It is not the mean
    of its first argument, so code that looks inside an Expectation must spell it out first.
    """

    nargs: Any = None


class MeanGiven(Abbreviation):
    """E[f | A], or P[B | A] if f is the indicator of B."""


class VarianceOf(Abbreviation):
    """Var[f], or Var[f | A]."""

    name = "Var"


class CovarianceOf(Abbreviation):
    """Cov[f, g], or Cov[f, g | A]."""

    name, operands = "Cov", 2


def indicated(node: sp.Basic) -> sp.Basic | None:
    """Return the event of which the formula is the indicator, if it is one."""
    branches = list(node.args) if isinstance(node, sp.Piecewise) else []
    return branches[0].cond if [x.expr for x in branches] == [1, 0] and branches[1].cond == sp.true else None


class LawCall(Deferred):
    """A function of a law and a number. The law is written with undefined functions."""

    nargs = 2

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return law_symbols(self.args[0]) | self.args[1].free_symbols


class Pdf(LawCall):
    """The density of a continuous law, or the mass function of a discrete one."""

    name = "pdf"


class Cdf(LawCall):
    """P[X ≤ x]."""

    name = "cdf"


class Quantile(LawCall):
    """The least x with P[X ≤ x] ≥ q."""

    name = "quantile"


class LeadingTerms(Deferred):
    """LeadingTerms(f, x, a, n): the sum of the n leading terms of f as x → a, which is a function of x."""

    name, nargs = "series", 4


class RuleShare(Deferred):
    """The share of X that a law's Bayes rule, or a class's Γ-minimax rule, keeps at ‖X‖² = s."""

    name, nargs = "rule_share", 1


class RuleRisk(Deferred):
    """The risk of that rule at ‖θ‖² = λ."""

    name, nargs = "rule_risk", 1


def has_undefined_function(expr: sp.Basic) -> bool:
    """Tell whether a law or an unknown function stands in the formula, other than as the law of a call."""
    args = expr.args[1:] if isinstance(expr, LawCall) else expr.args
    return isinstance(expr, AppliedUndef) or any(map(has_undefined_function, args))


def own_variable(law: sp.Basic | None) -> sp.Symbol | None:
    """Return the t of Density(f, (t, a, b)), Mass(f, (t, a, b)) or Transform(L, t); None for any other."""
    if not (isinstance(law, AppliedUndef) and law.name in ("Density", "Mass", "Transform") and law.args[1:]):
        return None
    t = law.args[1][0] if isinstance(law.args[1], sp.Tuple) and law.args[1] else law.args[1]
    return t if t.is_Symbol else None


def law_symbols(law: sp.Basic) -> set[sp.Symbol]:
    """Return the free symbols of a written law, without its own variable and the names of its parameters."""
    if isinstance(law, LawCall) or not law.has(AppliedUndef):
        return law.free_symbols
    parts = (arg.rhs if isinstance(arg, sp.Eq) else arg for arg in law.args)
    return set().union(*map(law_symbols, parts)) - {own_variable(law)}


class Branch(ExprCondPair):
    """One value of a Piecewise, and its condition, which stays as it is."""

    def __new__(cls, value: Any, condition: Any) -> "Branch":
        return sp.Basic.__new__(cls, sp.S(value), sp.S(condition))


class Piecewise(sp.Piecewise):
    """A Piecewise that drops only the branches that cannot apply, whenever it is built or rebuilt.

    SymPy's own decides conditions in floating point, and moves them out of integrals.
    """

    def __new__(cls, *pairs: Any, **_: Any) -> sp.Expr:
        branches = [Branch(*pair) for pair in pairs if sp.S(pair[1]) is not sp.false]
        branches = branches[: next((i + 1 for i, x in enumerate(branches) if x.cond is sp.true), None)]
        if not branches or branches[0].cond is sp.true:
            return branches[0].expr if branches else sp.nan
        return sp.Basic.__new__(cls, *branches)


class Binder(ExprWithLimits):
    """A node that binds one variable, and leaves its function as it is.

    SymPy's constructors move the conditions of an inner Piecewise to the outside, past what binds them.
    """

    def __new__(cls, function: Any, *limits: Any) -> sp.Expr:
        for limit in limits:
            function = sp.Expr.__new__(cls, sp.S(function), sp.Tuple(*limit))
            function.is_commutative = True
        return function

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        """SymPy's own method would simplify the function on the way."""
        x, *ends = self.args[1]
        return (self.args[0].free_symbols - {x}).union(*(end.free_symbols for end in ends))


class Integral(Binder, sp.Integral):
    """Integral(f, (x, a, b))."""


class Sum(Binder, sp.Sum):
    """Sum(f, (k, a, b))."""


class Product(Binder, sp.Product):
    """Product(f, (k, a, b))."""


class Sup(Binder):
    """Sup(f, (x, a, b)): the supremum of f over a ≤ x ≤ b."""

    _latex = own_latex
    is_number = False  # SymPy's Max and Min refuse a number that they cannot evaluate


class Argmax(Binder):
    """Argmax(f, (x, a, b)): where that supremum is reached."""

    is_number, _latex = False, own_latex


class NegatedInf(Sup):
    """The Sup of −f, where the infimum of f was written. Only the writers tell it from any other Sup."""


class NegatedArgmin(Argmax):
    """The Argmax of −f, where the argmin of f was written."""


class Inf(Binder):
    """An infimum as it is written. No other formula holds this node."""


class Argmin(Binder):
    """An argmin as it is written. No other formula holds this node."""


class Root(Binder):
    """Root(f, (x, a, b)): the one zero of f in a ≤ x ≤ b."""

    is_number, _latex = False, own_latex


class ShrinkageRisk(Binder):
    """ShrinkageRisk(h, (s, p, λ)): the risk at ‖θ‖² = λ of the rule h·x in p dimensions, where s = ‖x‖²."""

    is_number, _latex = False, own_latex


class DerivativeAt(Binder):
    """DerivativeAt(f, (x, a, n)): the nth derivative of f in x, at x = a."""

    def as_derivative(self) -> sp.Derivative:
        """Return the derivative as a function of x."""
        return sp.Derivative(self.function, self.limits[0][::2])


OWN_CLASSES = {
    own.__bases__[-1]: own for own in (Integral, Sum, Product, Piecewise, Branch, acot, betainc_regularized)
}
# SymPy's `evalf` finds its method by the exact class.
for _base in OWN_CLASSES.keys() & evalf.evalf_table.keys():
    evalf.evalf_table[OWN_CLASSES[_base]] = evalf.evalf_table[_base]


def without_open_ends(node: Binder) -> tuple[sp.Expr, bool, bool]:
    """Return a supremum's function, and whether its lower and its upper end are open.

    An end is open if the function is a Piecewise whose one condition leaves that end out.
    """
    function, (x, low, high) = node.function, node.limits[0]
    ends = sp.Gt(x, low, evaluate=False), sp.Lt(x, high, evaluate=False)
    if isinstance(function, sp.Piecewise) and len(function.args) == 1:
        [(value, condition)] = function.args
        tests = {test if test.args[0] == x else test.reversed for test in condition.atoms(Relational)}
        if tests <= set(ends) and not condition.has(sp.Or, sp.Not):
            return value, ends[0] in tests, ends[1] in tests
    return function, False, False


def extremum_name(node: Binder) -> str:
    """Return "sup", "argmax", "inf" or "argmin", whichever the node takes of its own function."""
    return next(kind.__name__.lower() for kind in (Sup, Argmax, Inf, Argmin) if isinstance(node, kind))


def bound_variables(node: sp.Basic) -> Sequence[sp.Symbol]:
    """Return the variables that this one node binds."""
    if isinstance(node, ExprWithLimits):
        return node.variables
    return node.args[1:2] if isinstance(node, sp.Limit) else ()


def all_bound_variables(expr: sp.Basic) -> set[sp.Symbol]:
    """Return the variables that any part of the formula binds."""
    return {x for node in expr.atoms(ExprWithLimits, sp.Limit) for x in bound_variables(node)}


def divergent_parts(node: sp.Basic) -> Iterator[sp.Expr]:
    """Yield the outermost parts that may diverge: integrals and the like, and cases with infinite values."""
    kinds = ExprWithLimits, Deferred, sp.Limit
    if isinstance(node, sp.Piecewise):
        yield from [node] if node.has(*kinds, sp.oo, -sp.oo) else []
    elif isinstance(node, kinds):
        yield node
    else:
        yield from (inner for arg in node.args for inner in divergent_parts(arg))


# Nodes of the form name(f, (x, a, b)).
BINDERS = {"Integral": Integral, "Sum": Sum, "Product": Product, "sup": Sup, "argmax": Argmax}
BINDERS["findroot"] = Root
