"""Reading the calls of functions that symgm knows, whose arguments often have no brackets."""

from symgm.formula.cursor import Token
from symgm.formula.latex.calls import function_named
from symgm.formula.latex.identifiers import GREEK
from symgm.functions import FUNCTIONS
from symgm.manuscript.notation.averages import average_at
from symgm.manuscript.notation.cursor import ManuscriptCursor
from symgm.manuscript.notation.names import at_name, primed, read_arguments
from symgm.manuscript.notation.tree import (
    EULER,
    PI,
    PLACEHOLDER,
    Node,
    div,
    function,
    mul,
    number,
    power,
)

_OF_MATRICES = {"tr": "trace", "Tr": "trace", "trace": "trace", "det": "det"}


def read_hypergeometric(cursor: ManuscriptCursor) -> Node:
    """Read a call of ₁F₁, ₂F₁ or the like, with its parameters and its argument in one list."""
    token = cursor.advance()
    items = read_arguments(cursor)[1] if cursor.next.text in ("(", "[") else []
    items = [item for item in items if item.name != "-" or item.kind != "opaque"]
    if len(items) != int(token.text[0]) + int(token.text[2]) + 1:
        raise cursor.error(token, "these are not the arguments of a %s")
    return function(token.text, *items)


def read_known_function(cursor: ManuscriptCursor, word: str) -> Node | None:
    r"""Read \ln x, \sin^2 x, \max(a, b) or tr(A); or return None if the word names no known function."""
    typed = _OF_MATRICES.get(word) or function_named(word if word != "Exp" else "")
    if typed not in FUNCTIONS and typed not in (*_OF_MATRICES.values(), "sqrt"):
        return None
    start, token = cursor.index, cursor.advance()
    base = cursor.argument() if typed == "log" and cursor.take("_") else None
    letters = (k for k in range(len(cursor.tokens) - cursor.index) if cursor.peek(k).text != "e")
    if word == "log" and not base and not any(at_name(cursor, k) for k in letters):  # worked arithmetic
        base = next((number(x) for x in (2, 10) if cursor.is_other_way(f"logarithms to the base {x}")), None)
    order = cursor.primes()
    exponent = cursor.argument() if cursor.take("^") else None
    if exponent == number(-1) or cursor.next.text == "_":
        if f"a{typed}" not in FUNCTIONS or cursor.next.text == "_":
            cursor.index = start
            return None
        typed, exponent = f"a{typed}", None
    args = _function_arguments(cursor, token, typed)
    if (typed in FUNCTIONS and len(args) not in FUNCTIONS[typed].arities) or any(
        x.kind == "opaque" for x in args
    ):
        raise cursor.error(token, "the arguments of “%s” cannot be read")
    is_angle = typed in ("sin", "cos", "tan") and args[0].kind == "number"
    if is_angle and cursor.is_other_way("angles in degrees"):
        args = [div(mul(args[0], PI), number(180))]
    if typed in _OF_MATRICES:
        value = Node(typed, "", *args[:1])
    else:
        value = power(EULER, args[0]) if typed == "exp" else function(typed, *args)
    value = primed(function(typed, PLACEHOLDER), order, args[0]) if order else value
    value = div(value, function("log", base)) if base else value
    return power(value, exponent) if exponent else value


def _function_arguments(cursor: ManuscriptCursor, token: Token, typed: str) -> list[Node]:
    if cursor.next.text == "{":
        return [cursor.argument()]
    ambiguity = f"the end of {token.text} read the other way"
    if cursor.next.text in ("(", "[", r"\{"):
        start, args = cursor.index, read_arguments(cursor)[1]
        may_go_on = cursor.next.text in ("^", "!") or (typed in ("sin", "cos", "tan") and at_name(cursor))
        is_likely = typed == "log" and cursor.next.text == "^" and args[0].kind in ("add", "div", "mul")
        if args[1:] or not may_go_on or is_likely == cursor.is_other_way(ambiguity):
            return args
        cursor.index = start
    factors = [cursor.signed()]
    while cursor.at_factor() and not _starts_anew(cursor):
        is_likely = (
            cursor.next.before != ","
            and cursor.next.text != "("
            and factors[-1].kind in ("name", "number", "constant", "pow")
        )
        is_likely &= cursor.next.text != "e" and (typed in _OF_MATRICES or not cursor.next.font)
        if is_likely == cursor.is_other_way(ambiguity):
            break
        factors.append(cursor.factor())
    is_halved = cursor.next.text == "/" and cursor.peek(1).text != token.text
    if is_halved and cursor.is_other_way(f"a slash after {token.text} as a part of its argument"):
        cursor.advance()
        return [div(mul(*factors), cursor.factor())]
    return [mul(*factors)]


def _starts_anew(cursor: ManuscriptCursor) -> bool:
    """Tell whether another function or an operator follows, which ends an argument without brackets."""
    word = cursor.next.text.removeprefix("\\")
    is_function = word not in GREEK and word != "sqrt" and bool(function_named(word))
    return is_function or word in ("sum", "prod", "int", "lim", "dots") or bool(average_at(cursor))
