"""Reading SymPy objects. Each assumption on a symbol becomes a condition, or is refused."""

from collections import Counter
from collections.abc import Callable
from functools import reduce
from operator import and_

import sympy as sp

from symgm.errors import InputError
from symgm.formula.conditions import Conditions
from symgm.formula.literal import Values, renamed
from symgm.formula.rewrite import relation
from symgm.formula.symbols import symbol


def _against_zero(operator: str) -> Callable[[sp.Symbol], sp.Basic]:
    return lambda x: relation(x, operator, sp.S.Zero)


def _against_floor(operator: str, divisor: int) -> Callable[[sp.Symbol], sp.Basic]:
    return lambda x: relation(x / divisor, operator, sp.floor(x / divisor, evaluate=False))


# The assumptions that a condition can state. Of each group, the first that holds implies the others that do.
_STATED = (
    {"zero": _against_zero("="), "positive": _against_zero(">"), "negative": _against_zero("<")}
    | {
        "nonnegative": _against_zero(">="),
        "nonpositive": _against_zero("<="),
        "nonzero": _against_zero("!="),
    },
    {"even": _against_floor("<=", 2), "odd": _against_floor(">", 2), "noninteger": _against_floor(">", 1)},
)


def from_sympy(formulas: sp.Tuple, numbers: Values) -> tuple[sp.Tuple, Conditions]:
    """Return the formulas in symgm's symbols and with exact `numbers`, and their symbols' assumptions."""
    for node in sp.preorder_traversal(formulas):
        if getattr(node, "is_Matrix", False) or (node.is_Symbol and not node.is_commutative):
            raise InputError(f"{node} does not commute, so it cannot be read as a number")
        if isinstance(node, sp.log | sp.LambertW) and node.args[1:]:
            raise InputError(f"{node} has a base or a branch; write it with functions of one argument")
        if isinstance(node, sp.Indexed):
            raise InputError(f"{node} has an index, so it cannot be read as one number")
    own: dict[sp.Symbol, sp.Symbol] = {}
    assumed: dict[sp.Symbol, Conditions] = {}
    sides = (node.args[3] for node in formulas.atoms(sp.Limit))  # a limit's side is a Symbol too
    symbols = sorted(formulas.atoms(sp.Symbol).difference(sides), key=sp.default_sort_key)
    names = Counter(symbol(x.name) for x in symbols if not x.is_Dummy)
    for x in symbols:
        is_plain = x.assumptions0 == symbol(x.name).assumptions0
        if x.is_Dummy or (x not in formulas.free_symbols and names[symbol(x.name)] > 1):
            own[x] = x if x.is_Dummy and is_plain else sp.Dummy(x.name, real=True)
        else:
            own[x] = symbol(x.name)
        if x in formulas.free_symbols and not is_plain:
            conditions = _conditions(x, own[x])
            if assumed.setdefault(own[x], conditions) != conditions:
                raise InputError(f"two symbols with different assumptions are called {x.name}")
    formulas = renamed(formulas, {**own, **numbers})
    # A bound variable's own range says more than its assumptions, except that it is a whole number.
    whole = frozenset(new for x, new in own.items() if x.is_integer and new not in formulas.free_symbols)
    return formulas, reduce(and_, assumed.values(), Conditions(integers=whole))


def _conditions(x: sp.Symbol, own: sp.Symbol) -> Conditions:
    """Return conditions on `own` that say what x assumes. A symbol that assumes nothing is taken as real."""
    facts = x.assumptions0
    if facts.get("real") is False or (facts.get("complex") and "real" not in facts):
        raise InputError(f"{x.name} is not assumed to be real, and symgm knows only real numbers")
    real = sp.Dummy(**facts | {"real": True})
    firsts = (next((name for name in group if getattr(real, f"is_{name}")), None) for group in _STATED)
    stated = {name: group[name](own) for name, group in zip(firsts, _STATED, strict=True) if name}
    implied = sp.Dummy(real=True, **dict.fromkeys([*stated, *["integer"] * bool(real.is_integer)], True))
    if lost := sorted(real.assumptions0.items() - implied.assumptions0.items(), key=lambda x: (not x[1], x)):
        raise InputError(f"no condition can state the assumption {lost[0][0]}={lost[0][1]} of {x.name}")
    return Conditions(tuple(stated.values()), frozenset([own] if real.is_integer else []))
