"""Names in LaTeX: `r_\\Gamma^*` is the symbol r_Gamma_star, and `\\hat\\theta_n` is theta_hat_n."""

import re

import sympy as sp

_SMALL = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon"
_CAPITAL = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
GREEK = frozenset(f"{_SMALL} phi chi psi omega {_CAPITAL} ell".split())
ACCENTS = ("hat", "bar", "tilde")
COUNTERS = frozenset("ijkn")  # letters that a reader takes for whole numbers
OPERATORS = frozenset(
    "exp ln log sin cos tan cot sec csc sinh cosh tanh coth arcsin arccos arctan min max".split()
)

# The functions that are written as a letter, by that letter and the number of arguments.
LETTERS = {
    ("Gamma", 1): "gamma",
    ("Gamma", 2): "uppergamma",
    ("gamma", 2): "lowergamma",
    ("B", 2): "beta",
    ("zeta", 1): "zeta",
    ("zeta", 2): "zeta",
    ("U", 3): "hyperu",
}

_PARTS = re.compile(
    rf"(?P<letter>{'|'.join(sorted(GREEK))}|[A-Za-z])(?:_(?P<accent>{'|'.join(ACCENTS)}))?"
    r"(?:(?P<number>[0-9]+)|_(?P<index>(?!star$|prime$)[A-Za-z0-9]+))?(?:_(?P<mark>star|prime))?"
)


def write_name(name: str) -> str:
    """A symbol's name as LaTeX."""
    parts = _PARTS.fullmatch(name)
    if not parts:
        return r"\mathit{" + name.replace("_", r"\_") + "}"
    letter, index = _letter(parts["letter"]), parts["number"] or parts["index"]
    if parts["accent"]:
        letter = rf"\{parts['accent']}{{{letter}}}"
    subscript = f"_{{{_letter(index)}}}" if index else ""
    return letter + subscript + {"star": "^{*}", "prime": "'", None: ""}[parts["mark"]]


def is_order(index: sp.Expr) -> bool:
    """Whether E with this index is the exponential integral, and not an expectation such as E_θ."""
    return not index.is_Symbol or bool(re.fullmatch(r"[a-z]|nu|alpha", index.name))


def _letter(name: str) -> str:
    if name in GREEK:
        return "\\" + name
    return rf"\mathrm{{{name}}}" if name.isalpha() and len(name) > 2 else name
