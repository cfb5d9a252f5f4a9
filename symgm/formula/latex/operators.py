"""Reading the operators of a LaTeX formula: integrals, sums, limits, suprema and derivatives.

An integral ends at its differential. The others take in the product that follows them, up to a + or a −.
"""

import re

import sympy as sp

from symgm.formula.build import MINIMA
from symgm.formula.cursor import Token
from symgm.formula.latex.grammar import Reader
from symgm.formula.latex.identifiers import read_name
from symgm.formula.latex.lexer import CLOSING
from symgm.formula.literal import add, literal, negative, provided
from symgm.formula.nodes import JUMPS, Expectation
from symgm.formula.rewrite import relation
from symgm.formula.symbols import COUNTERS, has_index

OPERATOR_SIGNS = (r"\int", r"\sum", r"\prod", r"\lim", r"\sup", r"\inf")
_EXTREMA = dict.fromkeys((r"\sup", r"\max"), ("sup", "argmax")) | dict.fromkeys((r"\inf", r"\min"), MINIMA)
_DERIVATIVE = re.compile(r"(d|\\partial) (?:\^ (?:\{ )?(\d(?: \d)?) (?:\} )?)?")


def read_operator(reader: Reader) -> sp.Expr | None:
    """Read the operator at the cursor and what it applies to, or return None if there is none."""
    token = reader.next
    if reader.take(r"\int"):
        return _integral(reader, token)
    if reader.take(r"\sum"):
        limits = _summation_range(reader, token)
        return _bind(reader, token, "Sum", _operand(reader, limits[0]), limits)
    if reader.take(r"\prod"):
        return _product(reader, token)
    if reader.take(r"\lim"):
        return _limit(reader, token)
    if token.text == r"\frac" and at_derivative(reader):
        return _derivative(reader, reader.advance())
    name = "\\" + reader.peek(1).text.lstrip("\\") if token.text == r"\arg" else token.text
    is_argument = token.text == r"\arg" or re.fullmatch(r"\\?arg ?(max|min)", token.text)
    name = "\\" + name[-3:] if is_argument else name
    if name in _EXTREMA and reader.peek(1 + (token.text == r"\arg")).text == "_":
        reader.index += 2 + (token.text == r"\arg")
        limits, open_ends = _real_range(reader, token)
        body = provided(_operand(reader, limits[0]), open_ends)
        return _bind(reader, token, _EXTREMA[name][bool(is_argument)], body, limits)
    return None


def read_fraction(reader: Reader) -> sp.Expr:
    """Read a fraction, whose numerator may end with the differential of an open integral."""
    token = reader.advance()
    if reader.integrals and reader.next.text == "{":
        opening = reader.advance()
        top = sp.S.One if reader.at_differential() else reader.nested(reader.sum)
        if reader.at_differential() and not reader.integrals[-1]:
            reader.integrals[-1] = _differential(reader)
        reader.close(opening, "}")
    else:
        top = reader.argument(more=True)
    outer, reader.integrals = reader.integrals, []
    bottom, reader.integrals = reader.argument(), outer
    return reader.divide(token, top, bottom)


def read_evaluation(reader: Reader, term: sp.Basic, earlier: list[sp.Expr]) -> sp.Basic:
    """Return the term, evaluated if a bar with limits follows. `earlier` are the terms before it."""
    if not reader.at_evaluation_bar() or reader.peek(1).text == "^":
        return term
    token = reader.advance()
    value = read_between(reader, token, term)
    if sp.Tuple(*earlier).has(reader.bound[-1]):
        raise reader.error(token, "does this bar take in the earlier terms? Add brackets")
    return value


def read_between(reader: Reader, token: Token, body: sp.Basic) -> sp.Expr:
    """Read _a^b, and return body(b) − body(a). Unless named, as in _{t=a}, the variable has no range."""
    [body] = reader.numbers(token, body)
    variables = body.free_symbols - reader.builder.variables or body.free_symbols
    ends: dict[str, sp.Expr] = {}
    while mark := reader.take(*{"_", "^"} - ends.keys()):
        if "=" in reader.spelling():
            x, (ends[mark.text], _), _ = _range(reader, token)
            variables = {x}
        else:
            ends[mark.text] = reader.argument()
    if len(variables) != 1 or "_" not in ends or (len(ends) == 1 and reader.peek(-1).text != "}"):
        raise reader.error(token, "which variable takes these limits? Name it, as in _{t=0}")
    [x] = variables
    _check_indices(reader, token, body, x)
    reader.as_numbers.add(x)
    reader.bound.append(x)

    def value(at: sp.Expr) -> sp.Expr:
        """Take a limit where the body is continuous, which fills gaps such as that of x·log(x) at 0."""
        if at.is_infinite or not body.has(*JUMPS, Expectation, sp.Limit, sp.Derivative):
            return reader.call(token, "Limit", body, x, at)
        return reader.call(token, "sup", body, sp.Tuple(x, at, at))

    low, *high = (value(ends[end]) for end in "_^" if end in ends)
    return add(high[0], negative(low)) if high else low


def _variable(reader: Reader) -> sp.Symbol:
    token, name = reader.next, read_name(reader)
    x = reader.builder.name(name) if name else None
    if not isinstance(x, sp.Symbol):
        raise reader.error(token, "expected the name of a variable")
    reader.as_numbers.add(x)
    return x


def _differential(reader: Reader) -> sp.Symbol:
    token, x = reader.advance(), _variable(reader)
    if reader.next.text == "(" and reader.holds_one_item():
        raise reader.error(token, "an integral against a measure cannot be read")
    return x


def _operand(reader: Reader, x: sp.Symbol) -> sp.Expr:
    """Read the product that an operator over x applies to."""
    [body] = reader.numbers(reader.next, reader.product())
    reader.bound.append(x)
    return body


def _product(reader: Reader, token: Token) -> sp.Expr:
    """Read a \\prod. Unlike in a sum, it matters whether last factors without the index are taken in."""
    limits, factors = _summation_range(reader, token), reader.factors()
    k, values = limits[0], reader.numbers(token, *(value for _, value in factors))
    end = 1 + max((i for i, value in enumerate(values) if k in value.free_symbols), default=0)
    while end < len(values) and not values[end].has(sp.Product):
        if (start := factors[end][0]).text in (r"\cdot", "*", "/", r"\div", *OPERATOR_SIGNS):
            raise reader.error(start, f"does the product over {k} take in this factor? Add brackets")
        end += 1
    reader.bound.append(k)
    product = _bind(reader, token, "Product", reader.multiplied(factors[:end]), limits)
    return reader.multiplied([(token, product), *factors[end:]])


def _bind(reader: Reader, token: Token, name: str, body: sp.Basic, limits: tuple[sp.Basic, ...]) -> sp.Expr:
    _check_indices(reader, token, body, limits[0])
    return reader.call(token, name, body, sp.Tuple(*limits))


def _check_indices(reader: Reader, token: Token, body: sp.Expr, x: sp.Symbol) -> None:
    """Refuse λ_i under an operator over i, unless it is defined or is spelt as one word."""
    for name in sorted(body.free_symbols, key=str):
        if has_index(name, x) and not any(other.text == name.name for other in reader.tokens):
            raise reader.error(token, f"{name} varies with {x}, but no formula says how")


def _integration_limits(reader: Reader) -> dict[str, sp.Expr]:
    ends: dict[str, sp.Expr] = {}
    while token := reader.take(*{"_", "^"} - ends.keys()):
        if token.text == "_" and reader.spelling() == [r"\mathbb{R}"]:
            reader.advance()
            return {"_": -sp.oo, "^": sp.oo}
        ends[token.text] = reader.argument()
    return ends


def _integral(reader: Reader, token: Token) -> sp.Expr:
    ends = _integration_limits(reader)
    if len(ends) < 2:
        raise reader.error(token, "an integral needs both of its limits")
    reader.integrals.append(None)
    if reader.at_differential():  # ∫dx, ∫dx/x, and the physicists' ∫dx f
        reader.integrals[-1] = _differential(reader)
        body = reader.product(sp.S.One)
        reader.bound.append(reader.integrals[-1])
    else:
        body = reader.formula()
    x = reader.integrals.pop()
    if x is None:
        if not reader.at_differential():
            raise reader.error(token, "this integral has no differential, such as \\,dx")
        x = _differential(reader)
    if not reader.integrals and reader.at_differential():
        raise reader.error(reader.next, "this differential has no integral")
    return _bind(reader, token, "Integral", body, (x, ends["_"], ends["^"]))


def _range(reader: Reader, token: Token) -> tuple[sp.Symbol, list[sp.Basic], tuple[str, ...]]:
    """Read {k=1}, {x>0}, {0<x\\le1} or {x\\in[0,1]}; return the variable, its bounds and their relations."""
    opening = reader.take("{")
    sides, operators, _ = reader.nested(reader.chain) if opening else ((), (), ())
    rising = len(operators) == 2 and set(operators) <= {"<", "<="}
    if not (opening and (rising or operators in [("=",), (">",), (">=",)]) and sides[rising].is_Symbol):
        raise reader.error(token, "“%s” needs the range of its variable below it")
    reader.close(opening, "}")
    return sides[rising], [*sides[::2]] if rising else [*sides[1:], sp.oo], operators


def _summation_range(reader: Reader, token: Token) -> tuple[sp.Expr, ...]:
    high = reader.argument() if reader.take("^") else None
    reader.take("_")
    k, ends, operators = _range(reader, token)
    high = reader.argument() if high is None and reader.take("^") else high
    if (high is None) == (operators == ("=",)):
        raise reader.error(token, "“%s” needs one lower and one upper limit")
    if high is not None:
        return k, ends[0], high
    low = add(_whole(ends[0], sp.floor), sp.S.One) if operators[0] in "<>" else _whole(ends[0], sp.ceiling)
    if operators[1:] == ("<",):
        return k, low, add(_whole(ends[1], sp.ceiling), -sp.S.One)
    return k, low, _whole(ends[1], sp.floor)


def _whole(bound: sp.Expr, rounding: type) -> sp.Expr:
    """Return a bound below a sum, rounded unless it is whole by custom, as n + 1 is and x is not."""
    letters = (x for x in bound.free_symbols if re.fullmatch("[a-rA-R][0-9]*", x.name))
    is_whole = bound.xreplace({x: sp.Dummy(integer=True) for x in letters}).is_integer
    return bound if is_whole or bound.is_infinite else literal(rounding, [bound])


def _real_range(reader: Reader, token: Token) -> tuple[tuple[sp.Expr, ...], list[sp.Basic]]:
    """Read a supremum's range; return it closed, and the conditions that leave out its open ends."""
    interval = r"\in" in reader.spelling()
    x, ends, operators = _range(reader, token)
    if operators == ("=",) or (x.name in COUNTERS and not interval):
        cause = f"does {x} range over whole numbers? For an interval, write {x} \\in [a, b]"
        raise reader.error(token, cause)
    strict = (pair for pair in zip("><", ends, operators, strict=False) if pair[2] in "<>")
    return (x, *ends), [relation(x, side, end) for side, end, _ in strict if not end.is_infinite]


def _limit(reader: Reader, token: Token) -> sp.Expr:
    end = reader.index + reader.span(1)
    opening = reader.take("_") and reader.take("{")
    x = opening and _variable(reader)
    if not (opening and (arrow := reader.take(r"\to", r"\downarrow", r"\uparrow"))):
        raise reader.error(token, "a limit needs x \\to a below it")
    side = {r"\downarrow": "+", r"\uparrow": "-"}.get(arrow.text)
    written = " ".join(token.text for token in reader.tokens[reader.index : end])
    if marked := re.search(r"(?:\^ )?([-+])$", written):  # 0^+ and 0+
        side = marked[1]
        del reader.tokens[end - len(marked[0].split()) : end]
    point = reader.nested(reader.formula)
    reader.close(opening, "}")
    body = _operand(reader, x)
    _check_indices(reader, token, body, x)
    return reader.call(token, "Limit", body, x, point, *[side] * bool(side and point.is_finite))


def at_derivative(reader: Reader) -> bool:
    """Tell whether the fraction at the cursor is a derivative."""
    top, bottom = reader.spelling(1), reader.spelling(1 + reader.span(1))
    mark = reader.peek(1 + (reader.peek(1).text == "{"))
    if top[:1] != bottom[:1] or top[:1] not in (["d"], [r"\partial"]) or mark.font == "italic":
        return False
    plain = all(re.fullmatch(r"\\?\w+|[_^{}]", text) for text in bottom) and len(bottom) > 1
    rest = _DERIVATIVE.sub("", " ".join(top) + " ", 1)
    return plain and reader.is_variable(3 + reader.span(1)) and rest[:1] not in ("+", "-")


def _derivative(reader: Reader, token: Token) -> sp.Expr:
    """Read d/dx f or df/dx, of any order, or with several variables."""
    opening = reader.take("{")
    mark = reader.advance().text
    order = reader.argument() if reader.take("^") else 1
    body = reader.nested(reader.formula) if opening and reader.next.text != "}" else None
    if opening:
        reader.close(opening, "}")
    below, variables = reader.advance(), []
    while reader.take(mark):
        variables += [_variable(reader), reader.argument() if reader.take("^") else sp.S.One]
    reader.close(below, "}")
    if sum(variables[1::2]) != order:
        raise reader.error(token, "the orders above and below this derivative differ")
    body = read_differentiated(reader, variables[0]) if body is None else body
    for x in variables[::2]:
        _check_indices(reader, token, body, x)
        if x not in body.free_symbols and body.is_Symbol:
            raise reader.error(token, f"no formula says how {body} depends on {x}")
    return reader.call(token, "diff", body, *variables)


def read_differentiated(reader: Reader, x: sp.Symbol) -> sp.Expr:
    """Read what d/dx applies to: a square bracket, or else the whole product."""
    start = reader.next
    [first] = reader.numbers(start, reader.signed())
    if start.text == "[" and reader.peek(-1).text == "]":
        return first
    rest = reader.next
    [others] = reader.numbers(rest, reader.product(sp.S.One))
    closed = start.text in CLOSING and x in others.free_symbols and rest.text != "/"
    if closed or others.has(sp.Derivative):
        raise reader.error(rest, "does the derivative take in this factor? Use square brackets")
    return reader.builder.product(first, others)
