"""One symbol for each name, however it is spelt."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import count

from sympy import Basic, Symbol

COUNTERS = frozenset("ijkn")  # letters that a reader takes for whole numbers
_SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789", "{}\\")
_VARIANTS = re.compile(r"^var(?=(epsilon|theta|phi|rho|sigma|kappa)(?![a-z]))")


@lru_cache(maxsize=4096)
def symbol(name: str) -> Symbol:
    """Return the symbol called `name`: `Λ`, `Lambda` and `\\Lambda` are one, as are `t0`, `t_0` and `t_{0}`.

    It is only known to be real. Whatever else is known of it lives in Conditions.

    >>> symbol("λ_1")
    lambda1
    """
    letters = unicodedata.normalize("NFKC", name.strip().translate(_SUBSCRIPTS))
    spelt = _VARIANTS.sub("", "".join(map(_spell, letters)))
    return Symbol(re.sub(r"(?<=[^\W\d])_(?=\d+$)", "", spelt), real=True)


def symbols(names: str) -> tuple[Symbol, ...]:
    """Return the symbols of several names, which spaces or commas separate.

    >>> symbols("m, τ")
    (m, tau)
    """
    return tuple(map(symbol, names.replace(",", " ").split()))


def fresh_symbol(names: Sequence[str], *taken: Basic) -> Symbol:
    """Return a symbol with the first of `names` that the formulas `taken` do not use, free or bound.

    If all are used, they are numbered: "uv" gives u, v, u1, v1, u2 and so on.
    """
    used = {x.name for formula in taken for x in formula.atoms(Symbol)}
    candidates = (symbol(f"{name}{index or ''}") for index in count() for name in names)
    return next(x for x in candidates if x.name not in used)


def has_index(name: Symbol, x: Symbol) -> bool:
    """Tell whether x is in the name's subscript, as n is in a_n and in a_{2n}."""
    indices = name.name.split("_")[1:]
    return x.name in indices or x.name in [letter for index in indices if len(index) < 3 for letter in index]


def _spell(letter: str) -> str:
    """Return the English name of a Greek letter, and any other character as it is."""
    words = unicodedata.name(letter, "").split()
    if words[:1] != ["GREEK"] or words[2:3] != ["LETTER"] or len(words) != 4:
        return letter
    name = words[3].lower().replace("lamda", "lambda")
    return name.capitalize() if words[1] == "CAPITAL" else name
