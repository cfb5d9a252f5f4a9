"""Reading the self-contained parts of a LaTeX formula: brackets, bars, roots, cases and matrices."""

import re
from collections.abc import Callable

import sympy as sp

from symgm.formula.cursor import Token
from symgm.formula.latex.grammar import Reader, decimal_at, read_number
from symgm.formula.latex.lexer import CLOSING, ENDS
from symgm.formula.latex.operators import read_between, read_fraction
from symgm.formula.literal import power
from symgm.formula.rewrite import RELATIONS

_OPENERS = ("", "+", ",", "{", *CLOSING, *RELATIONS)
_OTHERWISE = [word + end for word in ("otherwise", "else", "elsewhere") for end in ("", ".", ",")]
_FENCES = {
    "|": ("|", "Abs"),
    r"\lvert": (r"\rvert", "Abs"),
    r"\lfloor": (r"\rfloor", "floor"),
    r"\lceil": (r"\rceil", "ceiling"),
}
_HINTS = {
    r"\approx": "“%s” is no exact claim; write = before a printed decimal",
    r"\dots": "“%s” cannot be read; write a \\sum",
    r"\pm": "“%s” stands for two formulas; write each",
    r"\quad": "“%s” parts two statements; give one at a time",
}


def read_atom(reader: Reader) -> sp.Basic:
    """Read the atom at the cursor, without its power, or raise InputError if none starts there."""
    token = reader.next
    if decimal_at(reader):
        return read_number(reader)
    if token.text in CLOSING:
        items = reader.items()
        return _subscripted(reader, items[0]) if len(items) == 1 else sp.Tuple(*items)
    if token.text == "{":
        return _bare_group(reader)
    if token.text == r"\frac":
        return read_fraction(reader)
    if reader.take(*_FENCES):
        closing, name = _FENCES[token.text]
        outer, reader.in_bars = reader.in_bars, token.text == "|"
        value, reader.in_bars = reader.sum(), outer
        reader.close(token, closing)
        return reader.call(token, name, value)
    if reader.take(r"\sqrt"):
        [root] = reader.numbers(token, *reader.items())[:1] if reader.next.text == "[" else [sp.Integer(2)]
        return reader.build(token, power, reader.argument(), reader.divide(token, sp.S.One, root))
    if reader.take(r"\binom"):
        return reader.call(token, "binomial", reader.argument(more=True), reader.argument())
    if reader.take(r"\infty"):
        return sp.oo
    if reader.take(r"\begin{cases}"):
        return _cases(reader, token)
    if reader.take(r"\begin{pmatrix}"):
        return sp.Tuple(*_rows(reader, token, lambda: _matrix_row(reader)))
    if token.text not in ENDS and re.match(r"\\[a-zA-Z|]", token.text):
        raise reader.error(token, _HINTS.get(token.text, "“%s” is not notation that symgm reads"))
    raise reader.unexpected()


def _bare_group(reader: Reader) -> sp.Basic:
    """Read braces that are no argument. They are not printed, so must not matter: {a+b}c looks like a+bc."""
    before, inside = reader.peek(-1).text if reader.index else "", reader.spelling()
    opening = reader.advance()
    first = reader.nested(reader.signed)
    if reader.take("}"):
        if inside[0] == "-" and (before not in _OPENERS or reader.next.text == "^"):
            raise reader.error(opening, "braces are not printed; use brackets")
        return first
    value = reader.group(first, opening)
    apart = before in _OPENERS and (reader.next.text in ENDS - {r"\cdot", "/", "*"} or not reader.at_factor())
    harmless = not isinstance(value, sp.Add) and inside[0] != "-" and before != "/"
    stacked = r"\over" in inside or r"\choose" in inside
    if not (stacked or apart or (harmless and reader.next.text not in ("^", "!"))):
        raise reader.error(opening, "braces are not printed; use brackets")
    return value


def _subscripted(reader: Reader, value: sp.Basic) -> sp.Basic:
    """Read any subscript after a bracket: (x)_+, the rising factorial (a)_n, or the limits of [F]_a^b."""
    closing = reader.peek(-1)
    if reader.next.text == "_" and (reader.peek(1 + reader.span(1)).text, closing.text) == ("^", "]"):
        return read_between(reader, closing, value)
    if not (token := reader.take("_")):
        return value
    if reader.spelling() == ["+"]:
        return reader.positive_part(token, value)
    index = reader.argument()
    if closing.text != ")" or (index == 0 and reader.next.text == "^"):
        raise reader.error(token, "a value between limits needs square brackets")
    reader.conventions.append(("rf", token._replace(text="(a)_n")))
    return reader.call(token, "rf", value, index)


def _rows(reader: Reader, opening: Token, row: Callable[[], sp.Basic]) -> list[sp.Basic]:
    """Read the rows of the environment `opening`, each by the rule `row`, and its end."""
    closing = opening.text.replace("begin", "end")
    rows = [reader.nested(row)]
    while reader.take("\\\\") and reader.next.text != closing:
        rows.append(reader.nested(row))
    reader.close(opening, closing)
    return rows


def _matrix_row(reader: Reader) -> sp.Tuple:
    entries = [reader.formula()]
    while reader.take("&"):
        entries.append(reader.formula())
    return sp.Tuple(*entries)


def _cases(reader: Reader, opening: Token) -> sp.Expr:
    def row() -> sp.Tuple:
        value = reader.formula()
        reader.take(",")
        reader.close(opening, "&")
        reader.take("if", "for", "when")
        condition = sp.true if reader.take(*_OTHERWISE) else reader.condition()
        reader.take(",", ".", ";")
        return sp.Tuple(value, condition)

    return reader.call(opening, "Piecewise", *_rows(reader, opening, row))
