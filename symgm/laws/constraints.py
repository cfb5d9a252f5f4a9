"""The conditions that a law brings with it, kept short and checked against those already stated."""

from dataclasses import dataclass

import sympy as sp

from symgm.errors import InputError
from symgm.formula.conditions import Conditions
from symgm.formula.rewrite import relation
from symgm.formula.write.plain import to_text
from symgm.heuristics.sample_points import sample_points
from symgm.numeric.truth import holds
from symgm.symbolic.prove import prove_sign


def is_shown(condition: sp.Basic, where: Conditions) -> bool:
    """Tell whether an inequality was proved to follow from the conditions."""
    gap, strict = gap_of(condition)
    if gap.is_Rational:
        return bool(gap > 0 if strict else gap >= 0)
    if gap.is_number or gap.is_infinite:
        return bool(holds(condition, {})) if gap.is_finite is not False else gap == sp.oo
    return prove_sign(gap, where, strict)


def gap_of(condition: sp.Basic) -> tuple[sp.Expr, bool]:
    """Return an inequality's larger side less its smaller, and whether the inequality is strict."""
    gap = sp.S.Zero if condition.gts == condition.lts else condition.gts - condition.lts
    return gap, condition.rel_op in ("<", ">")


def smaller(a: sp.Expr, b: sp.Expr, where: Conditions) -> sp.Expr:
    """Return Min(a, b), worked out if the conditions allow."""
    if is_shown(relation(a, "<=", b), where):
        return a
    return b if is_shown(relation(b, "<=", a), where) else sp.Min(a, b, evaluate=False)


def larger(a: sp.Expr, b: sp.Expr, where: Conditions) -> sp.Expr:
    """Return Max(a, b), worked out if the conditions allow."""
    return {a: b, b: a}.get(smaller(a, b, where), sp.Max(a, b, evaluate=False))


def sign_condition(gap: sp.Expr, strict: bool, where: Conditions) -> sp.Basic:
    """Return gap > 0, or gap ≥ 0 unless `strict`, in a short form: m > 2 for m/2 − 1, s ≠ 0 for m·s²."""
    factors = sp.Mul.make_args(sp.factor_terms(gap, clear=True))
    gap = sp.Mul(*(x for x in factors if not where.assumed(x)[0].is_positive))
    if strict and gap.is_Pow and gap.exp.is_Integer:
        return (
            sign_condition(gap.base, True, where) if gap.exp.is_odd else relation(gap.base, "!=", sp.S.Zero)
        )
    below, above = sp.sift(sp.Add.make_args(gap), lambda term: term.could_extract_minus_sign(), binary=True)
    large, small, equal = sp.Add(*above), -sp.Add(*below), "" if strict else "="
    return relation(large, ">" + equal, small) if large.free_symbols else relation(small, "<" + equal, large)


@dataclass
class Needs:
    """The conditions `where`, which grow as input is read. Some sample point must always meet them."""

    where: Conditions

    def __post_init__(self) -> None:
        if not self._is_feasible(self.where):
            raise InputError(f"the conditions contradict each other: no values meet {to_text(self.where)}")

    def require(self, condition: sp.Basic, why: str) -> None:
        """Add an inequality, or raise InputError with the message `why` if it cannot be met."""
        if is_shown(condition, self.where):
            return
        gap, strict = gap_of(condition)
        if gap.is_number or gap.is_infinite:
            raise InputError(why)
        self._add(Conditions((sign_condition(gap, strict, self.where),)), why)

    def require_whole(self, value: sp.Expr, why: str) -> None:
        """Make the value's symbols integers, or raise InputError if even then it need not be one."""
        if not (value.is_infinite or self.where.assumed(value)[0].is_integer):
            whole = Conditions(integers=frozenset(value.free_symbols))
            if not whole.assumed(value)[0].is_integer:
                raise InputError(why)
            self._add(whole, why)

    def _add(self, more: Conditions, why: str) -> None:
        if not self._is_feasible(self.where & more):
            raise InputError(why + (f", given {to_text(self.where)}" if self.where.symbols else ""))
        self.where &= more

    @staticmethod
    def _is_feasible(where: Conditions) -> bool:
        stated = Conditions(where.relations, where.integers)
        return bool(sample_points(stated, stated.symbols, 1))


def requiring(where: Conditions, positive: sp.Expr, otherwise: str) -> Conditions:
    """Return the conditions with `positive` > 0, or raise InputError with the message `otherwise`."""
    constraints = Needs(where)
    constraints.require(relation(positive, ">", sp.S.Zero), otherwise)
    return constraints.where
