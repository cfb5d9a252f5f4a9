"""Limits, closed forms, suprema and substitution, for those who write derivations.

These functions read and check a caller's input, hand it to `symgm.symbolic`, and answer in the caller's own
symbols. Use them in place of SymPy's `limit`, `doit` and `subs`, whose results nothing checks.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import sympy as sp

from symgm.errors import InputError, NotComputed, Undefined
from symgm.formula.literal import minimum, put, renamed, simplified
from symgm.formula.nodes import Argmax, DerivativeAt, Expectation, Root, Sup, bound_variables
from symgm.formula.read import parse
from symgm.formula.write.plain import to_text
from symgm.laws.objects import entry_point, own_symbols
from symgm.laws.resolve import resolve
from symgm.numeric.truth import holds
from symgm.symbolic import calculus

Source: TypeAlias = str | float | sp.Expr  # a formula as text, as a number or as a SymPy expression


@entry_point
def in_closed_form(formula: Source, where: object = "") -> sp.Expr:
    """Return the formula with its integrals, sums, expectations, limits and derivatives worked out.

    The result is right wherever the formula has a value and the conditions `where` hold. It comes from
    symgm's own rules alone, so a proof may rest on it. Raises Unreachable if they do not give one.

    >>> in_closed_form("Integral(x*exp(-a*x), (x, 0, oo))", where="a > 0")
    a**(-2)
    >>> in_closed_form("E[X^2]", where="X ~ Uniform(0, m)")
    m**2/3
    """
    read = resolve(parse(formula, where))
    found = simplified(calculus.with_closed_forms(read.written, read.where))
    if left := found.atoms(sp.Integral, sp.Sum, sp.Product, sp.Limit, DerivativeAt):
        raise NotComputed(f"no rule gives {min(map(to_text, left))}")
    if found in (sp.nan, sp.zoo):
        raise Undefined("the formula has no value")
    return found


@entry_point
def limit(formula: Source, x: Source, to: Source, where: object = "", side: str | None = None) -> sp.Expr:
    """Return the limit of the formula as `x` tends `to` a point, which may be ±oo.

    It is taken from above if `side` is "+", from below if it is "-", and otherwise from each side on which
    the formula is real and the conditions `where` hold. Raises Undefined if there certainly is none.

    >>> limit("(1 + a/n)^n", "n", "oo")
    exp(a)
    """
    return _asymptotically(calculus.limit, formula, x, to, where, side)


@entry_point
def leading_term(
    formula: Source, x: Source, to: Source, where: object = "", side: str | None = None
) -> sp.Expr:
    """Return a simple formula whose ratio to this one tends to 1 as `x` tends `to` a point.

    The arguments are those of `limit`. If both sides are allowed, the term is that from above.

    >>> leading_term("x - 1 + exp(-x)", "x", 0)
    x**2/2
    """
    return _asymptotically(calculus.leading_term, formula, x, to, where, side)


@entry_point
def substitute(formula: Source, values: Mapping[Source, Source], where: object = "") -> sp.Expr:
    """Return the formula with `values` for some free symbols, which must keep it real and meet `where`.

    Unlike SymPy's `subs`, this keeps special functions as they are, and does not expand them.

    >>> substitute("uppergamma(1 - m/2, x)", {"m": 5})
    uppergamma(-3/2, x)
    """
    if not isinstance(values, Mapping):
        raise InputError(f'give the values by name, as in {{"m": 5}}, not as {values!r}')
    names = [_name(x, where) for x in values]
    read = parse(formula, where, names)
    point = {x: parse(value, where).written for x, value in zip(names, values.values(), strict=True)}
    bound = {x for node in sp.preorder_traversal(read.written) for x in bound_variables(node)}
    if captured := bound & sp.Tuple(*point.values()).free_symbols:
        raise InputError(f"the formula binds {min(map(str, captured))}, so a value may not hold that name")
    found, known = put(read.expr, point), read.where.substituted(point)
    constant = (need for need in known.relations + known.domain if not need.free_symbols)
    if known.is_false or found.has(sp.nan, sp.zoo) or any(holds(need, {}) is False for need in constant):
        raise InputError("at these values the formula is not real, or its conditions do not hold")
    return found


def sup(formula: Source, over: Sequence[Source]) -> sp.Expr:
    """Return the supremum of the formula over a ≤ x ≤ b, where `over` is (x, a, b), as an expression.

    Nothing is computed until the expression is evaluated or checked.

    >>> from symgm import lambdify
    >>> lambdify(sup("x*(1 - x)", ("x", 0, 1)))()
    0.25
    """
    return Sup(*_over_range(formula, over))


def argmax(formula: Source, over: Sequence[Source]) -> sp.Expr:
    """Return the place at which `sup(formula, over)` is reached, as an expression.

    >>> from symgm import lambdify
    >>> lambdify(argmax("x*(1 - x)", ("x", 0, 1)))()
    0.5
    """
    return Argmax(*_over_range(formula, over))


def inf(formula: Source, over: Sequence[Source]) -> sp.Expr:
    """Return the infimum of the formula, as `sup` returns the supremum.

    >>> from symgm import lambdify
    >>> lambdify(inf("x*(x - 1)", ("x", 0, 1)))()
    -0.25
    """
    return minimum(*_over_range(formula, over), place=False)


def argmin(formula: Source, over: Sequence[Source]) -> sp.Expr:
    """Return the place at which `inf(formula, over)` is reached, as an expression.

    >>> from symgm import lambdify
    >>> lambdify(argmin("x*(x - 1)", ("x", 0, 1)))()
    0.5
    """
    return minimum(*_over_range(formula, over), place=True)


def findroot(formula: Source, over: Sequence[Source]) -> sp.Expr:
    """Return the one zero of the formula in a ≤ x ≤ b, where `over` is (x, a, b), as an expression.

    >>> from symgm import lambdify
    >>> lambdify(findroot("x^2 - 4", ("x", 0, "oo")))()
    2.0
    """
    return Root(*_over_range(formula, over))


def expectation(formula: Source) -> sp.Expr:
    """Return E[formula] as an expression. The laws come from the conditions under which it is then used.

    >>> in_closed_form(expectation("2*X"), where="X ~ Poisson(m)")
    2*m
    """
    return Expectation(_expression(formula, {}))


def _asymptotically(
    find: Callable[..., sp.Expr], formula: Source, x: Source, to: Source, where: object, side: str | None
) -> sp.Expr:
    """Check the arguments of `limit` or `leading_term`, and call its counterpart in `symgm.symbolic`."""
    if side not in ("+", "-", None):
        raise InputError(f'the side is "+", "-" or None, not {side!r}')
    variable = _name(x, where)
    point = parse(to, [where, parse(x, where).where])
    end = resolve(point).expr
    is_real = end in (sp.oo, -sp.oo) or not end.has(sp.nan, sp.zoo, sp.I, sp.oo, -sp.oo)
    if variable in end.free_symbols or not is_real:
        raise InputError(f"{variable} must tend to a real point that does not depend on it, not to {to}")
    if variable in dict(point.where.laws):
        raise InputError(f"{variable} is random, so it cannot tend to a point")
    read = resolve(parse(formula, point.where, [variable]))
    return find(read.written, variable, end, read.where, side)


def _name(source: Source, where: object = "") -> sp.Symbol:
    name = parse(source, where).written
    if not isinstance(name, sp.Symbol):
        raise InputError(f"expected the name of a variable, not “{source}”")
    return name


def _expression(source: Source, own: Mapping[sp.Symbol, sp.Symbol]) -> sp.Expr:
    """Return a SymPy expression as it is, and read anything else into the caller's `own` symbols."""
    return source if isinstance(source, sp.Expr) else renamed(parse(source).written, own)


def _over_range(formula: Source, over: Sequence[Source]) -> tuple[sp.Expr, list[sp.Expr]]:
    """Return the function and the limits of a supremum or a root."""
    if not isinstance(over, tuple | list | sp.Tuple) or len(over) != 3:
        raise InputError(f"the range is a triple (x, a, b), not {over!r}")
    name, own = _name(over[0]), own_symbols([formula, *over])
    return _expression(formula, own), [own.get(name, name), *(_expression(end, own) for end in over[1:])]
