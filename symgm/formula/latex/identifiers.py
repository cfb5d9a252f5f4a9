"""Names in LaTeX: `r_\\Gamma^*` is the symbol r_Gamma_star, and `\\hat\\theta_n` is theta_hat_n."""

import re

import sympy as sp

from symgm.formula.cursor import Cursor, Token

_SMALL = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon"
_CAPITAL = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
GREEK = frozenset(f"{_SMALL} phi chi psi omega {_CAPITAL} ell".split())
ACCENTS = ("hat", "bar", "tilde")
_CIRCULAR = "sin cos tan cot sec csc arcsin arccos arctan"
OPERATORS = frozenset(f"exp ln log {_CIRCULAR} sinh cosh tanh coth min max".split())

_PARTS = re.compile(
    rf"(?P<letter>{'|'.join(sorted(GREEK))}|[A-Za-z])(?:_(?P<accent>{'|'.join(ACCENTS)}))?"
    r"(?:(?P<number>[0-9]+)|_(?P<index>(?!star$)[A-Za-z0-9]+))?(?P<star>_star)?"
)


def write_name(name: str, as_word: bool = False) -> str:
    """Return a symbol's name as LaTeX; `as_word`, in italics with no accent or subscript."""
    parts = _PARTS.fullmatch(name)
    if as_word or not parts:
        return r"\mathit{" + re.sub(r"[^\w*'+-]", "?", name).replace("_", r"\_") + "}"
    letter, index = _letter(parts["letter"]), parts["number"] or parts["index"]
    if parts["accent"]:
        letter = rf"\{parts['accent']}{{{letter}}}"
    subscript = f"_{{{_letter(index)}}}" if index else ""
    return letter + subscript + ("^{*}" if parts["star"] else "")


def read_name(cursor: Cursor) -> str | None:
    """Take the name at the cursor, with its accent, subscript and star. None if there is no plain name."""
    start = cursor.index
    accent = cursor.take(*(f"\\{accent}" for accent in ACCENTS))
    if is_letter(cursor.next):
        name = cursor.advance().text.lstrip("\\") + (f"_{accent.text[1:]}" if accent else "")
        if (marks := _marks(cursor)) is not None:
            return name + marks
    cursor.index = start
    return None


def is_letter(token: Token) -> bool:
    """Tell whether the token is a letter, Latin or Greek, or a word."""
    text = token.text
    return text[1:] in GREEK if text[:1] == "\\" else bool(re.fullmatch(r"[^\W\d_]\w*", text))


def _marks(cursor: Cursor) -> str | None:
    """Take a name's subscript and star, which TeX allows in either order, like a subscript and a power."""
    raised = 1 + cursor.span(1) if cursor.next.text == "^" else 0
    if raised and cursor.peek(raised).text == "_":
        start, end = cursor.index, cursor.index + raised + 1 + cursor.span(raised + 1)
        cursor.tokens[start:end] = cursor.tokens[start + raised : end] + cursor.tokens[start : start + raised]
    marks = ""
    if cursor.next.text == "_":
        parts = (part[1:] if part[1:] in GREEK | OPERATORS else part for part in cursor.spelling(1))
        index = "".join("_" if part == "," else part for part in parts)
        if not re.fullmatch(r"[^\W_]\w*", index):
            return None
        cursor.index += 1 + cursor.span(1)
        marks = "_" + index
    if cursor.next.text == "^" and cursor.spelling(1) == ["*"]:
        cursor.index += 1 + cursor.span(1)
        marks += "_star"
    return marks


def is_order(index: sp.Expr) -> bool:
    """Tell whether E with this index is the exponential integral, and not an expectation such as E_θ."""
    return not index.is_Symbol or bool(re.fullmatch(r"[a-z]|nu|alpha", index.name))


def _letter(name: str) -> str:
    if name in GREEK:
        return "\\" + name
    return rf"\mathrm{{{name}}}" if name.isalpha() and len(name) > 2 else name
