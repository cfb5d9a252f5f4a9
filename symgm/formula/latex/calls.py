"""Reading the calls of a LaTeX formula: \\ln x, \\Gamma(a, x), E_n(x), {}_2F_1(a, b; c; z), \\mathbb{E}[X].

A letter is its usual function only if it is not known to be a number, or if its bracket holds a list.
"""

import re
from typing import Any

import sympy as sp

from symgm.formula.build import AVERAGES, BINDERS, LOGIC, OTHER_CALLS, ROOTS, indicator
from symgm.formula.cursor import Token
from symgm.formula.derivatives import differentiated
from symgm.formula.domain import is_partial
from symgm.formula.latex.atoms import read_atom
from symgm.formula.latex.grammar import Function, Reader, check_adjacent, decimal_at
from symgm.formula.latex.identifiers import GREEK, is_letter, is_order, read_name
from symgm.formula.latex.lexer import CLOSING
from symgm.formula.latex.operators import OPERATOR_SIGNS
from symgm.formula.literal import divide, literal, multiply, power, replaced, where_defined
from symgm.formula.nodes import DerivativeAt
from symgm.formula.symbols import symbol
from symgm.functions import ALIASES, FUNCTIONS
from symgm.functions.record import LETTERS

AVERAGE_SIGNS = {r"\mathbb{E}": "E", r"\mathbb{P}": "P", r"\mathbb{V}": "Var"}
INDEXED_MEAN = "an expectation takes its law from the conditions, not from an index"
_MEANS = ("Var", "var", r"\mathbb{V}", r"\mathbb{E}", "E")


def function_named(word: str) -> str | None:
    """Return the builder's name for the function that is spelt so, or None."""
    name = ALIASES.get(word, word)
    return name if name in FUNCTIONS or (name != "E" and name in (*BINDERS, *LOGIC, *OTHER_CALLS)) else None


def read_call(reader: Reader) -> sp.Expr | None:
    """Read the call at the cursor, or return None if there is none."""
    token = reader.next
    for read in (_law, _named, _series, _harmonic, _lettered, _with_lists, _expectation, _probability):
        start = reader.index
        if (value := read(reader, token)) is not None:
            return value
        reader.index = start
    return None


def _word(token: Token) -> str:
    """Return the word that a token spells, if it could name a function."""
    if token.font:
        return token.text
    return "" if token.text[1:] in GREEK or token.text == r"\sqrt" else token.text[1:]


def _at_bracket(reader: Reader) -> bool:
    """Tell whether a bracket follows, after any primes or power."""
    ahead = 0
    while reader.peek(ahead).text == "'":
        ahead += 1
    if reader.peek(ahead).text == "^":
        ahead += 1 + reader.span(ahead + 1)
    return reader.peek(ahead + (reader.peek(ahead).text == "{")).text == "("


def read_arguments(reader: Reader, token: Token, make: Function, bare: bool = False) -> sp.Expr:
    """Read what follows a function's name: primes or a power, and the arguments."""
    primes = reader.primes()
    if reader.next.text == "^" and re.fullmatch(r"'+|\(\d\)", marks := "".join(reader.spelling(1))):
        primes = int(marks[1]) if "(" in marks else len(marks)
        reader.index += 1 + reader.span(1)
    if reader.next.text == "^" and reader.spelling(1)[:1] == ["("]:
        raise reader.error(reader.next, "a derivative's order must be one digit")
    exponent = reader.argument() if reader.take("^") else None
    if exponent == -1:
        raise reader.error(token, "is this the inverse function or the reciprocal? Write either out")
    args = _arguments(reader, token, bare)
    if primes and (primes > 9 or len(args) > 1 or not isinstance(args[0], sp.Expr)):
        raise reader.error(token, "up to 9 primes may mark a derivative, of a function of one argument")
    value = reader.build(token, *((_derivative, make, primes, args[0]) if primes else (make, args)))
    return value if exponent is None else reader.build(token, power, value, exponent)


def _derivative(make: Function, order: int, at: sp.Expr) -> sp.Expr:
    x = sp.Dummy("x", real=True)
    function = make([x])
    if at.is_Symbol and not function.has(at):
        return literal(sp.Derivative, [replaced(function, {x: at}), (at, order)])
    rule = differentiated(sp.Derivative(function, (x, order)))
    if function.args == (x,) and not rule.has(sp.Derivative):
        keeps_domain = rule.has(function) or not is_partial(function)
        return replaced(rule if keeps_domain else where_defined(rule, function), {x: at})
    return DerivativeAt(function, (x, at, order))


def _arguments(reader: Reader, token: Token, bare: bool) -> list[Any]:
    closing = CLOSING.get(reader.peek(1).text) if reader.next.text == "{" else None
    braced = reader.advance() if closing and reader.spelling()[-1:] == [closing] else None
    if reader.next.text not in CLOSING:
        if not bare:
            raise reader.error(token, "“%s” needs its arguments in brackets")
        return [_bare_argument(reader, token)]
    start = reader.index
    args = reader.items(";")
    if braced:
        reader.close(braced, "}")
    elif _word(token) in ("ln", "log") and reader.next.text in ("^", "!") and reader.index > start + 3:
        raise reader.error(reader.next, "does “%s” apply to the logarithm or to its argument? Add brackets")
    elif _word(token) in ("sin", "cos", "tan") and isinstance(args[0], sp.Add) and _goes_on(reader):
        raise reader.error(reader.next, f"where does the argument of {token.text} end? Add brackets")
    return args


def _goes_on(reader: Reader) -> bool:
    """Tell whether a plain factor follows directly, as in \\sin(n+1)x."""
    return reader.at_factor() and _is_plain(reader) and reader.next.before != ","


def _bare_argument(reader: Reader, token: Token) -> sp.Expr:
    """Read the argument in \\sin 2x or \\ln\\frac{a}{b}: letters and numbers in a row, or any one factor."""
    first = reader.next
    if first.text == "{":
        return reader.argument()
    plain, factors = _is_plain(reader), [reader.factor()]
    while plain and _goes_on(reader):
        check_adjacent(reader, factors[-1])
        factors.append(reader.factor())
    if reader.at_factor():
        fenced = first.text in ("|", r"\lvert") or function_named(_word(first)) or first.text == r"\Gamma"
        parted = reader.next.before == "," and not (plain and _is_plain(reader))
        clear = fenced or parted or _starts_anew(reader.next)
    else:  # \sin x/x and \ln x/\ln 2 are clear, but not \sin x/2
        clear = reader.next.text != "/" or _starts_anew(reader.peek(1)) or reader.peek(1).text == first.text
    if not clear:
        raise reader.error(reader.next, f"where does the argument of {token.text} end? Add brackets")
    return reader.builder.product(*reader.numbers(token, *factors))


def _is_plain(reader: Reader) -> bool:
    token = reader.next
    special = token.font in ("upright", "text") or token.text in ("e", r"\Gamma")
    return not special and (is_letter(token) or bool(decimal_at(reader)))


def _starts_anew(token: Token) -> bool:
    return bool(function_named(_word(token))) or token.text in (*OPERATOR_SIGNS, r"\mathbb{E}", r"\Gamma")


def _law(reader: Reader, token: Token) -> sp.Expr | None:
    is_word = token.font and (token.text[1:] or token.text == "N")
    if not (reader.builder.laws and is_word and reader.peek(1).text == "("):
        return None
    return reader.call(reader.advance(), token.text, *reader.items())


def _named(reader: Reader, token: Token) -> sp.Expr | None:
    name = function_named(_word(token))
    if name is None or (token.font in ("bare", "italic") and reader.peek(1).text != "(" and len(name) > 3):
        return None
    reader.advance()
    base = [reader.argument()] if name == "log" and reader.take("_") else []
    bare = name in ROOTS or (name in FUNCTIONS and {1} <= set(FUNCTIONS[name].arities) <= {1, 2})
    with reader.builder.arguments_of(name):
        return read_arguments(reader, token, lambda args: reader.builder.call(name, [*args, *base]), bare)


def _series(reader: Reader, token: Token) -> sp.Expr | None:
    """Read pFq(a, b; c; z), where a dash stands for no parameters."""
    if not re.fullmatch(r"\dF\d", token.text):
        return None
    reader.advance()
    opening, lists = reader.take("(", "["), []
    if not opening:
        raise reader.error(token, "a hypergeometric function needs its arguments in brackets")
    for count in (int(token.text[0]), int(token.text[2]), 1):
        items = []
        reader.take(*["-"] * (count == 0))
        for index in range(count):
            if index:
                reader.close(opening, ",")
            items.append(reader.nested(reader.formula))
        lists.append(sp.Tuple(*items))
        if len(lists) < 3 and not reader.take(";", ","):
            raise reader.error(reader.next, f"expected ; here, since this is a {token.text}")
    reader.close(opening, CLOSING[opening.text])
    return reader.call(token, "hyper", *lists[:2], lists[2][0])


def _is_number(reader: Reader) -> bool:
    """Tell whether the name at the cursor is known to be a number."""
    start, name = reader.index, read_name(reader)
    reader.index = start
    return name is not None and symbol(name) in reader.builder.variables


def _harmonic(reader: Reader, token: Token) -> sp.Expr | None:
    if token.text != "H" or token.font or _is_number(reader) or reader.peek(1).text != "_":
        return None
    reader.index += 2
    reader.conventions.append(("harmonic", token))
    index = reader.argument()
    if reader.next.text == "(" and reader.holds_one_item():
        raise reader.error(token, "H is no known function")
    return reader.call(token, "harmonic", index)


def _lettered(reader: Reader, token: Token) -> sp.Expr | None:
    """Read a special function that is written as a letter."""
    letter = token.text.lstrip("\\")
    known = {"psi", "phi", *(own for own, _ in LETTERS)}
    has_index = f"{letter}_" in known
    if not (has_index or letter in known) or token.font in ("italic", "bare"):
        return None
    number, start = _is_number(reader), reader.index
    name = read_name(reader) or letter
    reader.index = start + 1
    indexed = has_index and reader.take("_")
    index_at = reader.index
    reader.index += reader.span() if indexed else 0
    if not _at_bracket(reader) or name.endswith("_star") or (has_index and not indexed):
        return None
    several = _is_list(reader)
    needs_list = not has_index and letter not in ("psi", "phi") and (letter, 1) not in LETTERS
    if not several and (number or needs_list):
        return None
    if letter == "phi" and not reader.phi_is_normal:
        return None  # only beside Φ is it sure to be the normal density
    reader.index = index_at
    first = [reader.argument()] if indexed else []
    if letter == "Phi" and reader.next.text == "^" and reader.spelling(1) == ["-", "1"]:
        reader.index += 1 + reader.span(1)
        normal = sp.Function("Normal")(0, 1)
        return read_arguments(reader, token, lambda args: reader.builder.call("quantile", [normal, *args]))
    if letter == "psi":
        first = [_polygamma_order(reader)]
    if letter == "E" and not is_order(first[0]):
        raise reader.error(token, INDEXED_MEAN)
    if not several:
        reader.conventions.append((name, token))
    return read_arguments(reader, token, lambda args: _special(reader, letter, [*first, *args]))


def _is_list(reader: Reader) -> bool:
    """Tell whether the next round bracket holds a comma of its own."""
    depth = 0
    for token in map(reader.peek, range(len(reader.tokens) - reader.index)):
        depth += (token.text == "(") - (token.text == ")")
        if (token.text == "," and depth == 1) or (token.text == ")" and depth == 0):
            return token.text == ","
    return False


def _polygamma_order(reader: Reader) -> sp.Expr:
    if reader.next.text == "^" and reader.spelling(1)[:1] == ["("]:
        reader.advance()
        return reader.argument()
    return sp.Integer(reader.primes())


def _special(reader: Reader, letter: str, args: list[Any]) -> sp.Expr:
    call = reader.builder.call
    if letter == "phi" and len(args) == 1 and isinstance(x := args[0], sp.Expr):
        return divide(call("exp", [multiply(-sp.S.Half, power(x, sp.Integer(2)))]), sp.sqrt(2 * sp.pi))
    indexed = (name for (own, _), name in LETTERS.items() if own == f"{letter}_")
    name = "polygamma" if letter == "psi" else next(indexed, LETTERS.get((letter, len(args))))
    if name is None:
        raise ValueError(f"{letter} is no known function of {len(args)} arguments")
    return call(name, args)


def _with_lists(reader: Reader, token: Token) -> sp.Expr | None:
    """Read Cov(X, Y), or an average with events behind \\mid, where a symbol has a law."""
    name = AVERAGE_SIGNS.get(token.text, token.text)
    is_average = reader.builder.random and name in AVERAGES and reader.peek(1).text in CLOSING
    if not is_average or _is_number(reader):
        return None
    reader.advance()
    has_bar = any(reader.peek(i).text == r"\mid" for i in range(reader.bracket_length()))
    if AVERAGES[name] != "Cov" and not has_bar:
        return None
    opening, operands = reader.advance(), reader.conditions()
    given = reader.conditions() if reader.take(r"\mid") else []
    reader.close(opening, CLOSING[opening.text])
    return reader.build(token, reader.builder.average, name, operands, given)


def _expectation(reader: Reader, token: Token) -> sp.Expr | None:
    """Read E[X], or E X: without square brackets it takes in the factors up to the next E."""
    if not _is_mean(reader):
        return None
    reader.advance()
    if reader.next.text in ("_", "^"):
        raise reader.error(token, INDEXED_MEAN)
    if reader.next.text in CLOSING and (reader.next.text != "(" or "E" not in token.text):
        value, whole = read_atom(reader), False
    else:
        bracket = reader.next.text == "("
        value = read_atom(reader) if bracket else reader.factor()
        whole = not bracket or isinstance(value, sp.Add)  # E(X − μ)² is the mean of the square
        value = reader.raised(value) if bracket and whole else value
        while reader.next.text != "^" and reader.at_factor() and not _is_mean(reader):
            value = multiply(*reader.numbers(token, value, reader.factor()))
    reader.numbers(token, value)
    is_unclear = whole or value.is_Add or reader.peek(-1).text == ")"
    if reader.next.text == "^" and "E" in token.text and is_unclear:
        raise reader.error(reader.next, "is this power inside or outside the expectation? Add brackets")
    return reader.build(token, reader.builder.average, "E" if "E" in token.text else "Var", [value], [])


def _is_mean(reader: Reader) -> bool:
    token = reader.next
    if token.text != "E" or token.font in ("upright", "text"):
        return token.text in _MEANS
    if token.font or _is_number(reader) or reader.peek(1).text == "_":
        return False
    reader.advance()
    applies = reader.next.text == "[" or (reader.builder.random and reader.at_factor())
    reader.index -= 1
    return bool(applies)


def _probability(reader: Reader, token: Token) -> sp.Expr | None:
    """Read P(event), which is the mean of the indicator 1{event}."""
    plain = token.text == "P" and reader.builder.random and not _is_number(reader)
    if not (plain or token.text in (r"\mathbb{P}", r"\mathbb{1}")):
        return None
    reader.advance()
    braced = reader.take("_") and reader.take("{") if token.text == r"\mathbb{1}" else None
    if reader.next.text not in CLOSING:
        return None
    event = reader.call(token, "And", *reader.items())
    if braced:
        reader.close(braced, "}")
    return indicator(event) if token.text == r"\mathbb{1}" else reader.call(token, "E", indicator(event))
