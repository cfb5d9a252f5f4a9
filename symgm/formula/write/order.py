"""The order in which authors write the terms of a sum and the factors of a product."""

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from symgm.formula.latex.identifiers import GREEK
from symgm.formula.symbols import COUNTERS
from symgm.formula.write.plain import is_slow_constant, to_text

OPEN_ENDED = (ExprWithLimits, sp.Limit, sp.Derivative)  # each takes in the factors that follow it


def factors_of(term: sp.Expr) -> list[sp.Expr]:
    """Return a term's factors, including the scalars that a product of matrices holds as one product."""
    return [factor for part in sp.Mul.make_args(term) for factor in sp.Mul.make_args(part)]


def has_minus_sign(term: sp.Expr) -> bool:
    """Tell whether the term is written with a minus sign in front."""
    first = factors_of(term)[0]
    return bool(first.is_Number and first.is_extended_negative)


def factor_order(factor: sp.Expr) -> tuple:
    """Return a key that sorts numbers, constants, letters, brackets, exponentials, functions, operators."""
    if factor.is_Matrix:
        return (8,)  # matrices keep their order
    base, exponent = (factor, 1) if isinstance(factor, sp.exp) else factor.as_base_exp()
    if base.is_Symbol:
        return 2, base.name[0].isupper(), base.name not in GREEK or base.name == "sigma", 0, base.name
    kinds = [(sp.Number, 0), (sp.NumberSymbol, 1), (sp.Add | sp.Mul, 3), (sp.exp, 4), (OPEN_ENDED, 7)]
    rank = next((rank for kind, rank in kinds if isinstance(base, kind)), 5)
    root = exponent == sp.S.Half
    return rank + (0.5 if root else 0), False, False, len(base.args), _sort_key(factor)


def _sort_key(expr: sp.Expr) -> tuple:
    """Return SymPy's own key, without evaluating the constants that could take for ever."""
    costly = filter(is_slow_constant, sp.preorder_traversal(expr))
    return sp.default_sort_key(expr.xreplace({node: sp.Symbol(to_text(node)) for node in costly}))


def _degree(term: sp.Expr) -> sp.Expr | None:
    """Return a monomial's degree, and None for any other term."""
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(term) if not factor.is_Number]
    plain = all(base.is_Atom and power.is_Integer and power > 0 for base, power in powers)
    return sum(power for _, power in powers) if plain else None


def ordered_terms(expr: sp.Add) -> list[sp.Expr]:
    """Return the terms with the polynomial part first, as in 1 + t and n + 1, and a plus before a minus."""
    constant = expr.as_coeff_Add()[0]
    counting = all(x.name in COUNTERS for x in expr.free_symbols)
    direction = 1 if constant.is_positive and not counting else -1

    def order(term: sp.Expr) -> tuple:
        degree = _degree(term)
        names = sorted(x.name for x in term.free_symbols)
        size = direction * degree if degree is not None else term.has(*OPEN_ENDED)
        return degree is None, size, has_minus_sign(term), names, _sort_key(term)

    terms = sorted(expr.args, key=order)
    first = next((term for term in terms if not has_minus_sign(term)), terms[0])
    terms.remove(first)
    return [first, *terms]
