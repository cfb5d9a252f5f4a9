"""The grammar of a written law: its weighted terms, and each one's arguments."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from symgm.errors import InputError
from symgm.formula.build import Builder
from symgm.formula.hints import LAW_SYNONYMS
from symgm.formula.literal import Make, literal, replaced, simplified
from symgm.formula.nodes import LawCall, has_undefined_function, own_variable
from symgm.formula.rewrite import is_huge_power
from symgm.formula.write.plain import to_text
from symgm.functions.elementary import large_power
from symgm.laws.catalogue import PARAMETERS, usage

SPELLING_CUTOFF = 0.65  # how alike a law's name must be to a misspelt one, to be suggested


def terms_of(expr: sp.Basic) -> list[tuple[sp.Expr, AppliedUndef]]:
    """Return the weights and laws of a weighted sum, with brackets multiplied out."""
    if isinstance(expr, AppliedUndef):
        return [(sp.S.One, expr)]
    if expr.is_Add:
        return [term for arg in expr.args for term in terms_of(arg)]
    laws = [arg for arg in expr.args if any(map(_is_law, _calls(arg)))]
    laws = laws or list(filter(has_undefined_function, expr.args))
    if expr.is_Mul and len(laws) == 1:
        factor = sp.Mul(*(x for x in expr.args if x != laws[0]))
        return [(weight * factor, law) for weight, law in terms_of(laws[0])]
    name = expr.name if expr.is_Symbol else type(expr).__name__ if expr.is_Function else ""
    hint = suggestion(name) or "a mixture is a weighted sum, such as (1-eps)*Point(1) + eps*Poisson(2)"
    raise InputError(f"{to_text(expr)} is not a law; {hint}")


def _calls(expr: sp.Basic) -> Iterator[AppliedUndef]:
    """Yield the undefined functions of a formula, but for the laws of its pdf, cdf and quantile."""
    if isinstance(expr, AppliedUndef):
        yield expr
    for arg in expr.args[1:] if isinstance(expr, LawCall) else expr.args:
        yield from _calls(arg)


def _is_law(call: AppliedUndef) -> bool:
    return call.name in (*PARAMETERS, "N")


def suggestion(name: str) -> str:
    """Return a question that names the laws which may be meant, or nothing."""
    known = {known.lower(): known for known in PARAMETERS} | LAW_SYNONYMS
    spelt = name.lower().replace("_", "").removesuffix("distribution")
    close = [x for x in (spelt, f"{spelt}mixing") if x in known][:1]
    close = close or get_close_matches(spelt, known, n=2, cutoff=SPELLING_CUTOFF)
    return f"did you mean {' or '.join(dict.fromkeys(usage(known[x]) for x in close))}?" if close else ""


def arguments_of(call: AppliedUndef) -> list[sp.Basic]:
    """Return the arguments in their declared order, whether given by place or by name."""
    if call.name not in PARAMETERS:
        hint = suggestion(call.name) or "`symgm derive --list` shows those that are"
        raise InputError(f"{call.name} is not a known law; {hint}")
    names = PARAMETERS[call.name].split()
    by_name, by_place = sp.sift(call.args, lambda arg: isinstance(arg, sp.Eq), binary=True)
    given = list(zip(names, by_place, strict=False))
    for name, value in ((str(arg.lhs), arg.rhs) for arg in by_name):
        is_rate = name == "rate" and "scale" in names
        name = names[-1] if name == "ncp" and call.name.startswith("Noncentral") else name
        given.append(("scale", 1 / real_formula(value)) if is_rate else (name, value))
    if len(given) != len(call.args) or sorted(name for name, _ in given) != sorted(names):
        raise InputError(f"“{to_text(call)}” does not fit {usage(call.name)}: give each parameter once")
    return [dict(given)[name] for name in names]


def real_formula(arg: sp.Basic) -> sp.Expr:
    """Return the argument, or raise InputError unless it is a real formula."""
    if not isinstance(arg, sp.Expr) or arg.has(sp.nan, sp.zoo, sp.I):
        raise InputError(f"expected a real formula, not “{to_text(arg)}”")
    for call in _calls(arg):
        if _is_law(call):
            raise InputError(f"expected a formula, not the law {to_text(call)}")
        Builder().call(call.name, call.args)  # refuses, and suggests a function
    return arg


def with_formulas(law: sp.Basic, change: Callable[[sp.Basic, AppliedUndef | None], sp.Basic]) -> sp.Basic:
    """Return the law with `change` applied to each formula in it, and to the call whose argument that is."""

    def changed(node: sp.Basic, call: AppliedUndef | None) -> sp.Basic:
        if isinstance(node, sp.Eq):  # a parameter's name
            return sp.Eq(node.lhs, changed(node.rhs, call), evaluate=False)
        if not has_undefined_function(node):
            return change(node, call)
        inner = node if isinstance(node, AppliedUndef) else None
        return node.func(*(changed(arg, inner) for arg in node.args))

    return changed(law, None)


def with_values(law: sp.Basic, values: Mapping[sp.Symbol, sp.Expr]) -> sp.Basic:
    """Return the law with other formulas for its symbols. In Binomial(n=3, p=p), only the second p is one."""
    return with_formulas(
        law, lambda f, call: replaced(f, {x: y for x, y in values.items() if x != own_variable(call)})
    )


def at_parameters(formula: sp.Basic, values: Mapping[sp.Symbol, sp.Expr], make: Make = literal) -> sp.Basic:
    """Return a law's formula at these values. A power such as the 2^(10^8) of a χ² law is not worked out."""

    def guarded(kind: Any, args: Sequence[sp.Basic]) -> sp.Basic:
        is_huge = kind is sp.Pow and is_huge_power(*map(simplified, args))
        return large_power(*args) if is_huge else make(kind, args)

    return replaced(formula, values, guarded)
