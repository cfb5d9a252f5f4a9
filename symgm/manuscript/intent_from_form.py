"""Signs that a relation in a manuscript is not meant for all the values in the stated ranges."""

import re
from collections.abc import Sequence

import sympy as sp

from symgm.formula.build import CONSTANTS
from symgm.formula.conditions import Conditions
from symgm.formula.nodes import Expectation, divergent_parts
from symgm.formula.read import Chain
from symgm.formula.write.plain import to_text
from symgm.manuscript.scope import Definitions, head_of, names_in

_TRANSCENDENTAL = (sp.exp, sp.log, sp.sin, sp.cos, sp.tan, sp.tanh, sp.erf, sp.erfc, sp.polygamma)
_CALL = re.compile(r"e\s*\^|\\(exp|ln|log|(?:arc)?(?:sin|cos|tan|cot|sec|csc)|[pP]si|Phi|Gamma|operatorname)")


def range_doubt(chain: Chain, stated: Conditions) -> str | None:
    """Return a doubt if a symbol lacks a range or a law in `stated`, with a comment that would settle it."""
    sides = sp.Tuple(*chain.sides)
    random = {x for x, _ in stated.laws}
    lawless = [mean for mean in sides.atoms(Expectation) if not mean.free_symbols & random]
    if inside := sorted(sp.Tuple(*lawless).free_symbols, key=str):
        return f"{inside[0]} has no law; to have it checked, add “% symgm: where {inside[0]} ~ LAW”"
    missing = sorted(sides.free_symbols - stated.symbols, key=str)
    if not missing:
        return None
    wanted = ", ".join(filter(None, [to_text(stated), *(f"{x} real" for x in missing)]))
    advice = f"if it is meant for all values, add “% symgm: where {wanted}”, or narrower ranges"
    return f"no range is stated for {', '.join(map(str, missing))}; {advice}"


def form_doubt(chain: Chain, written: Sequence[str], opens: bool, defined: Definitions) -> str | None:
    """Return a doubt if a relation's very form shows that it picks out values.

    `written` is the source of its two sides, and it `opens` if it is the first of a chain.
    """
    left, right = chain.sides
    names = [head.name if head and not head.parameters else None for head in map(head_of, written)]
    if names[0] and names[0].name in CONSTANTS and left.is_number and right.free_symbols:
        return f"{names[0]} may not be the constant here"
    for name, side, other, leads in zip(names, (left, right), (right, left), (opens, False), strict=True):
        if name == side and (leads or other.is_number) and not _could_follow(name, other, chain.where):
            return f"it gives {name} a value or a range"
    equals_number = chain.operators == ("=",) and right.is_number
    if equals_number and _cannot_be_constant(left, written[0], right, defined):
        return "it has the form of an equation to be solved"
    return None


def may_be_solved(chain: Chain, written: Sequence[str], defined: Definitions) -> bool:
    """Tell whether no slip could have made this equation of an identity, as with x² = x + 1.

    An identity has each symbol, and some transcendental function, more than once, and rearranges something.
    """
    sides, text = sp.Tuple(*chain.sides), " = ".join(written)
    names = names_in(text)
    if chain.operators != ("=",) or any(divergent_parts(sides)) or sides.has(sp.Derivative):
        return False
    fixed = sp.Tuple(*(need for need in chain.where.relations if isinstance(need, sp.Eq)))
    if any(name in defined or fixed.has(name) for name in names):
        return False
    calls = [call for call in sides.atoms(*_TRANSCENDENTAL) if call.free_symbols]
    is_alone = len(calls) == 1 == len(_CALL.findall(text))
    is_plain = all(side.is_polynomial() for side in sides) and not re.search(r"[(\[]|\\[a-z]*frac", text)
    return is_alone or is_plain or any(names.count(x) == 1 for x in sides.free_symbols)


def _could_follow(name: sp.Symbol, other: sp.Expr, where: Conditions) -> bool:
    """Tell whether a relation between `name` and `other` could be a consequence of the conditions."""
    stated = [relation for relation in where.relations if relation.has(name)]
    tied = any(isinstance(r, sp.Eq) or r.free_symbols & other.free_symbols for r in stated)
    return tied or other.has(name, Expectation)


def _cannot_be_constant(left: sp.Expr, written: str, right: sp.Expr, defined: Definitions) -> bool:
    """Tell whether left = right is like eˣ = 2 or f′(x) = 0, which nobody would offer as identities."""
    if not left.free_symbols or any(divergent_parts(left)):
        return False
    if any(x in defined and not defined[x].head.parameters for x in names_in(written)):
        return False
    expanded = left.is_Add and left.is_polynomial() and not re.search(r"[(\[]", written)
    once = any(names_in(written).count(x) == 1 for x in left.free_symbols)
    return bool(expanded or once or (isinstance(left, sp.Derivative) and right == 0))
