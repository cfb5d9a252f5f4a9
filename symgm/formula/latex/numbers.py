"""Reading the numbers of a LaTeX formula, whose digits are separate tokens."""

import re
from itertools import count, takewhile

import sympy as sp

from symgm.formula.build import NUMBER, number
from symgm.formula.cursor import Cursor
from symgm.formula.latex.lexer import CLOSERS
from symgm.formula.rewrite import RELATIONS

_IN_DECIMALS = {*"0123456789.+-e^{}", r"\cdot", r"\dots"}
_PRINTED = re.compile(r"([-+]?\d*\.\d+)(\\dots)?(?:e([-+]?\d+)|\\cdot10\^(?:(\d)|\{([-+]?\d+)\}))?")


def decimal_at(cursor: Cursor) -> str:
    """Return the plain decimal at the cursor without taking it, or "". Thin spaces may group its digits."""
    text = ""
    while (token := cursor.peek(len(text))).text in (*"0123456789", "."):
        run = "".join(cursor.peek(len(text) + i).text or " " for i in range(4)) if token.before else ""
        grouped = token.before == "," and ("." in text or re.match(r"\d{3}(?![\d^])", run))
        if text and token.before and not grouped:
            break
        text += token.text
    match = re.match(r"\d*\.\d+|\d+", text)
    return match[0] if match else ""


def read_number(cursor: Cursor) -> sp.Expr:
    """Read the decimal at the cursor, with an exponent if that is typed as in 1e-30."""
    token, text = cursor.next, decimal_at(cursor)
    cursor.index += len(text)
    typed = NUMBER.match(cursor.text, token.position)
    if typed and typed["power"] and cursor.next.text == "e":
        if typed["power"][0] in "+-" and text != "1" and "." not in text:
            raise cursor.error(token, "is this e an exponent? Write \\times 10^{…}, or add spaces")
        text, cursor.index = typed[0], cursor.index + 1 + len(typed["power"])
    return cursor.build(token, number, text)


def check_adjacent(cursor: Cursor, left: sp.Basic) -> None:
    """Refuse what only looks like a product: 2 3, x2 and the mixed number 2\\frac12."""
    last, token = cursor.peek(-1), cursor.next
    literal = last.text.isdigit() and isinstance(left, sp.Rational)
    if token.text == r"\frac" and literal and token.before != ",":
        if "".join(cursor.spelling(1) + cursor.spelling(1 + cursor.span(1))).isdigit():
            raise cursor.error(token, "is this a mixed number or a product? Write + or \\cdot")
    elif length := len(decimal_at(cursor)):
        powered = cursor.peek(length).text == "^" and (token.before == "," or not literal)
        if not (powered or last.text in (*CLOSERS, "!")):
            raise cursor.error(token, "an operator such as \\cdot is missing before this number")


def printed_decimal(cursor: Cursor, after_equals: bool) -> str | None:
    """Return the side at the cursor as typed text, if it is a lone decimal. After =, it may end in dots."""
    tokens = list(takewhile(lambda token: token.text in _IN_DECIMALS, map(cursor.peek, count())))
    match = _PRINTED.fullmatch("".join(token.text for token in tokens))
    if not match or cursor.peek(len(tokens)).text not in ("", *RELATIONS):
        return None
    if match[2] and after_equals:
        cursor.tokens.remove(next(token for token in tokens if token.text == r"\dots"))
    power = match[3] or match[4] or match[5]
    return match[1] + (f"e{power}" if power else "")
