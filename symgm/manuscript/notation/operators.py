"""Reading the operators of a manuscript: sums, integrals, limits, extrema and derivatives."""

import re

from symgm.formula.cursor import Token
from symgm.manuscript.notation.cursor import (
    COUNTING_LETTERS,
    DERIVATIVE_END,
    OPENING,
    OPERATOR_END,
    ManuscriptCursor,
)
from symgm.manuscript.notation.names import at_name, read_arguments, read_name
from symgm.manuscript.notation.tree import (
    INFINITY,
    ONE,
    UNSAID,
    WHOLE,
    Node,
    add,
    function,
    mul,
    name,
    neg,
    number,
    power,
)

MAX_ORDER = 6  # of a derivative

_RANGING = {
    r"\sum": "sum",
    r"\prod": "product",
    r"\max": "max",
    r"\sup": "max",
    r"\min": "min",
    r"\inf": "min",
}


def read_operator(cursor: ManuscriptCursor) -> Node | None:
    """Read the operator at the cursor and what it applies to, or return None if there is none."""
    text = cursor.next.text
    if text in (r"\int", r"\iint"):
        return _integral(cursor, cursor.advance())
    if text == r"\lim" or (text == "lim" and cursor.peek(1).text == "_"):
        return _limit(cursor, cursor.advance())
    if text == r"\frac" and _at_derivative(cursor):
        return _derivative(cursor)
    if text in (r"\nabla", r"\partial") and cursor.peek(1).text == "_":
        cursor.index += 2
        x = cursor.argument()
        return Node("derivative", "", _differentiated(cursor), x)
    if text.lstrip("\\") == "arg" and cursor.peek(1).text.lstrip("\\") in ("max", "min"):
        cursor.advance()
        text = "arg" + cursor.next.text.lstrip("\\")
    kind = (
        text.replace(" ", "").lstrip("\\") if re.fullmatch(r"\\?arg ?m(ax|in)", text) else _RANGING.get(text)
    )
    if kind in ("sum", "product") or (kind and cursor.peek(1).text == "_"):
        return _over_range(cursor, cursor.advance(), kind or "")
    return None


def _limits(cursor: ManuscriptCursor, scripts: dict[str, tuple[int, int]]) -> list[Node]:
    """Read the lower and the upper limit, as far as they are written."""
    return [cursor.read_at(scripts[mark]) for mark in "_^" if mark in scripts]


def _set_at(cursor: ManuscriptCursor, place: tuple[int, int]) -> Node:
    """Take the tokens of a script as an unknown set, without moving the cursor."""
    back, cursor.index = cursor.index, place[0]
    members, cursor.index = cursor.opaque(place[1]), back
    return members


def _product(cursor: ManuscriptCursor) -> Node:
    return mul(*(value for _, value in cursor.factors()))


def _over_range(cursor: ManuscriptCursor, token: Token, kind: str) -> Node:
    scripts = cursor.scripts()
    high = cursor.read_at(scripts["^"]) if "^" in scripts else None
    ranges = _ranges(cursor, token, kind, scripts["_"], high) if "_" in scripts else []
    is_counted = kind in ("sum", "product")
    cursor.used["summed"] |= {x.name for x, *_ in ranges if is_counted}
    factors = cursor.factors()
    if not ranges:
        indices = (index for _, x in factors for part in x.of_kind("name") for index in part.args)
        index = next((x for x in indices if x.kind == "name" and x.name in "ijkt"), None)
        if index is None:
            raise cursor.error(token, "“%s” needs its variable below it")
        ranges = [(index, "" if high else UNSAID, [ONE, high] if high else [], None)]
    body, rest = _operand(cursor, ranges[0][0], factors, is_narrow=kind != "sum")
    for x, domain, limits, condition in reversed(ranges):
        if condition and kind != "sum":
            body = Node("cases", "", body, condition, *([ONE] if kind == "product" else []))
        elif condition:
            body = mul(Node("indicator", "", condition), body)
        body = Node(kind, domain, body, x, *limits)
    return mul(body, *rest)


Range = tuple[Node, str, list[Node], Node | None]  # the variable, a set's text, the limits, and a condition


def _ranges(
    cursor: ManuscriptCursor, token: Token, kind: str, place: tuple[int, int], high: Node | None
) -> list[Range]:
    """Read what stands below a sum or an extremum: i = 1, or i, j, or i ≠ j, or 1 ≤ i ≤ n, or x ∈ A."""
    back, cursor.index, variables = cursor.index, place[0], list[Node]()
    while at_name(cursor) and cursor.index < place[1]:
        variables.append(read_name(cursor)[0] if place[1] > place[0] + 1 else name(cursor.advance().text))
        if not (cursor.take(",") or variables[-1].name in COUNTING_LETTERS):
            break
    rest, cursor.index = cursor.index, back
    is_counted = kind in ("sum", "product") or bool(variables and variables[0].name in "ijk")
    domain = "" if kind in ("sum", "product") or not is_counted else WHOLE
    if variables and rest == place[1]:
        return [(x, domain if high else UNSAID, [ONE, high] if high else [], None) for x in variables]
    low = cursor.read_at((rest + 1, place[1])) if variables and cursor.tokens[rest].text == "=" else None
    if low and low.kind != "opaque" and high:
        return [(x, domain, [low, high], None) for x in variables]
    commas = [at for at in range(rest, place[1]) if cursor.tokens[at].text == ","]
    if low and high and len(commas) == len(variables) == 1:  # j = 1, j ≠ i
        low, condition = cursor.read_at((rest + 1, commas[0])), cursor.read_at((commas[0] + 1, place[1]))
        if low.kind != "opaque" and condition.kind == "relation" and condition.name != "=":
            return [(variables[0], domain, [low, high], condition)]
    taken = cursor.used["summed"] | cursor.used["bare"] | _earlier(cursor)
    below = cursor.read_at(place)
    links = below.args if below.kind == "and" else (below,)
    are_inequalities = all(link.kind == "relation" and link.name != "=" for link in links)
    if are_inequalities and (found := _between(links, high, domain, is_counted, taken)):
        return found
    if not variables or high or any(x.kind != "name" for x in variables):
        raise cursor.error(token, "the range of this “%s” cannot be read")
    if [x.text for x in cursor.tokens[rest : place[1]]] == [r"\in", r"\mathbb{R}"] and not is_counted:
        return [(x, "", [neg(INFINITY), INFINITY], None) for x in variables]
    members = _set_at(cursor, (rest, place[1]))
    return [(x, members.name, list(members.args), None) for x in variables]


def _between(
    links: tuple[Node, ...], high: Node | None, domain: str, is_counted: bool, taken: set[str]
) -> list[Range]:
    """Return the ranges that inequalities give, if any. In i < j both vary, unless j is `taken`."""
    first, last = links[0], links[-1]
    x = first.args[len(links) > 1]
    if x.kind != "name" or len(links) > 2:
        return []
    other = first.args[1]
    if len(links) == 1 and is_counted and other.kind == "name" and other.name in "ijkl" and x.name in "ijkl":
        is_open = other.name in taken or other.name < x.name
        limits, own = ([ONE, high], domain) if high else ([], UNSAID)
        return [*[(other, own, limits, None)] * (not is_open), (x, own, limits, first)]
    if not is_counted:  # an open end is kept as a condition
        if len(links) == 1 and first.name[0] != ">":
            return []
        ends = [first.args[0], last.args[1]] if len(links) > 1 else [other, INFINITY]
        strict = [link for link in links if link.name in "<>"]
        return [(x, "", ends, Node("and", "", *strict) if strict else None)]
    if len(links) == 1:
        is_above = first.name[0] == ">"
        return [(x, domain, [_nearest(other, first.name, 1), high or INFINITY], None)] if is_above else []
    if first.name[0] != "<" or last.name[0] != "<":
        return []
    return [
        (x, domain, [_nearest(first.args[0], first.name, 1), _nearest(last.args[1], last.name, -1)], None)
    ]


def _nearest(bound: Node, sign: str, side: int) -> Node:
    """Return the whole number that is nearest to a bound, on the `side` that the inequality allows.

    A bound is whole by custom, as 2n + 1 and T are, unless it holds x, y or z.
    """
    is_strict = sign in "<>"
    if any(x.name in ("x", "y", "z") and not x.args for x in bound.free):
        bound = function("floor" if is_strict == (side > 0) else "ceiling", bound)
    return add(bound, number(side)) if is_strict else bound


def _earlier(cursor: ManuscriptCursor) -> set[str]:
    start = max((at for at in range(cursor.index) if cursor.tokens[at].text in _RANGING), default=0)
    return {token.text for token in cursor.tokens[:start]}


def _operand(
    cursor: ManuscriptCursor, x: Node, factors: list[tuple[Token, Node]], is_narrow: bool = False
) -> tuple[Node, list[Node]]:
    """Return what an operator over x applies to, and the factors after that.

    It takes in all the later terms up to the last that holds x. If it `is_narrow`, it leaves out the last
    factors that lack x and are set apart.
    """
    values, end = [value for _, value in factors], len(factors)
    last = max((place for place, value in enumerate(values) if x in value.free), default=0)
    if is_narrow and last + 1 < end:
        start = factors[last + 1][0]
        is_apart = start.text in (r"\cdot", r"\prod") or start.before == ","
        end = last + 1 if is_apart != cursor.is_other_way(OPERATOR_END) else end
    terms, kept, back = [mul(*values[:end])], 1, cursor.index
    while end == len(values) and (sign := cursor.take("+", "-")):
        later = cursor.tokens[cursor.index :]
        starts_anew = cursor.next.text in (*_RANGING, r"\lim", r"\int")
        if starts_anew or all(token.text != x.letter for token in later):
            break
        term = _product(cursor)
        terms.append(term if sign.text == "+" else neg(term))
        if x in term.free:
            kept, back = len(terms), cursor.index
    if kept > 1 and cursor.is_other_way("an operator that ends at the next + or −"):
        raise cursor.error(cursor.next, "this reading leaves the variable free")
    cursor.index = back
    return add(*terms[:kept]), values[end:]


def at_differential(cursor: ManuscriptCursor) -> bool:
    """Tell whether the dx of an open integral follows."""
    token = cursor.next
    is_letter_d = (
        token.text == "d" and token.font != "italic" and at_name(cursor, 1) and cursor.peek(1).text != "d"
    )
    is_word = token.font == "upright" and len(token.text) == 2 and token.text[0] == "d"
    return bool(cursor.open_integrals) and (is_letter_d or is_word)


def read_differential(cursor: ManuscriptCursor) -> Node:
    """Read dx, and return x; or dF(x), and return the call."""
    if (token := cursor.advance()).text != "d":
        return name(token.text[1])
    x, raised = read_name(cursor)
    cursor.used["integrated"].add(x.name)
    if raised or x.kind != "name":
        raise cursor.error(token, "this differential cannot be read")
    if cursor.next.text == "(" and cursor.next.before != "," and x.is_capital:
        separators, arguments = read_arguments(cursor)
        return Node("call", separators, name(rf"\mathrm{{d}}{x.name}", *x.args), *arguments)
    return x


def _integral(cursor: ManuscriptCursor, token: Token) -> Node:
    scripts, waiting = cursor.scripts(), len(cursor.differentials)
    ends = _limits(cursor, scripts)
    ends = [end.args[1] if end.kind == "relation" and end.name == "=" and ends[1:] else end for end in ends]
    cursor.open_integrals += 1
    if at_differential(cursor):  # ∫dx, and the physicists' ∫dx f
        x = read_differential(cursor)
        cursor.open_integrals -= 1
        body = _product(cursor) if cursor.at_factor() else ONE
    else:
        body = cursor.nested(cursor.formula)
        if not (cursor.differentials[waiting:] or at_differential(cursor)):
            raise cursor.error(token, "this integral has no differential, such as \\,dx")
        x = cursor.differentials.pop() if cursor.differentials[waiting:] else read_differential(cursor)
        if token.text == r"\iint" and at_differential(cursor):
            body, x = Node("integral", UNSAID, body, x), read_differential(cursor)
        cursor.open_integrals -= 1
    if x.kind == "call":  # a measure, which is taken as an unknown weight
        body, x = mul(body, x), x.args[1]
    if x.kind != "name" or (ends and "_" not in scripts):
        raise cursor.error(token, "this integral cannot be read")
    if len(ends) != 1:
        return Node("integral", "" if ends else UNSAID, body, x, *ends)
    if ends[0] == name(r"\mathbb{R}"):
        return Node("integral", "", body, x, neg(INFINITY), INFINITY)
    members = _set_at(cursor, scripts["_"])
    return Node("integral", members.name, body, x, *members.args)


def _limit(cursor: ManuscriptCursor, token: Token) -> Node:
    start, end = cursor.scripts().get("_", (0, 0))
    texts = [part.text for part in cursor.tokens[start:end]]
    arrow = next((text for text in texts if text in (r"\to", r"\downarrow", r"\uparrow")), None)
    if arrow is None:
        raise cursor.error(token, "a limit needs x \\to a below it")
    side = {r"\downarrow": "+", r"\uparrow": "-"}.get(arrow, "")
    if texts[-1] in "+-":
        side, end = texts[-1], end - 1 - (texts[-2] == "^")
    middle = start + texts.index(arrow)
    x, point = cursor.read_at((start, middle)), cursor.read_at((middle + 1, end))
    if x.kind != "name" or point.kind == "opaque":
        raise cursor.error(token, "what stands below this limit cannot be read")
    cursor.used["summed"].add(x.name)  # so that it is an index, as in lim Iₚ
    return Node("limit", side, _operand(cursor, x, cursor.factors())[0], x, point)


def read_evaluation(cursor: ManuscriptCursor, body: Node) -> Node:
    """Read the limits of F|_a^b or [F]_a^b. An unnamed variable is that of an integral nearby."""
    token, scripts = cursor.next, cursor.scripts()
    ends = _limits(cursor, scripts)
    named = {end.args[0] for end in ends if end.kind == "relation" and end.name == "="}
    integrated = {
        x for x in body.free if x.name in cursor.vocabulary.near.integrated | cursor.used["integrated"]
    }
    unranged = {x for x in body.free if x.family not in cursor.vocabulary.numbers}
    choices = [x for own in (named, integrated, body.free, unranged) if len(own) == 1 for x in own]
    if not choices or choices[0].kind != "name" or "_" not in scripts or not (named or ends[1:]):
        raise cursor.error(token, "which variable takes these limits? Name it, as in _{t=0}")
    low, *high = (Node("at", "", body, choices[0], x.args[1] if x.kind == "relation" else x) for x in ends)
    return add(high[0], neg(low)) if high else low


def _at_derivative(cursor: ManuscriptCursor) -> bool:
    top, bottom = cursor.spelling(1), cursor.spelling(1 + cursor.span(1))
    if top[:1] != bottom[:1] or top[:1] not in (["d"], [r"\partial"]) or len(bottom) < 2:
        return False
    return not {"+", "-"} & {*top[1:2], bottom[1]} and bottom[1] not in ("^", "_")


def _derivative(cursor: ManuscriptCursor) -> Node:
    """Read d/dx f or df/dx, of any order, or in several variables."""
    token, opening = cursor.advance(), cursor.take("{")
    mark = cursor.advance().text
    order = cursor.argument() if cursor.take("^") else ONE
    body = cursor.nested(cursor.formula) if opening and cursor.next.text != "}" else None
    if opening:
        cursor.close(opening, "}")
    below, variables = cursor.advance(), list[Node]()
    while cursor.take(mark):
        x, raised = read_name(cursor) if at_name(cursor) else (cursor.factor(), [])
        times = raised[0] if raised and isinstance(raised[0], Node) else ONE
        if times.kind != "number" or not times.name.isdigit() or int(times.name) > MAX_ORDER or "T" in raised:
            raise cursor.error(token, "this derivative cannot be read")
        variables += [x] * int(times.name) if order != ONE else [x if times == ONE else power(x, times)]
    cursor.close(below, "}")
    if order.name != str(len(variables)):
        raise cursor.error(token, "the orders above and below this derivative differ")
    body = body or _differentiated(cursor)
    for x in variables:
        body = Node("derivative", "", body, x)
    return body


def _differentiated(cursor: ManuscriptCursor) -> Node:
    """Read what d/dx applies to: a bracket, or else the whole product."""
    start, is_bracket = cursor.index, cursor.next.text in OPENING
    first = cursor.factor() if cursor.next.text != "-" else None
    is_dotted = bool(first and first.kind == "call" and cursor.next.text == r"\cdot")
    if first and (is_dotted or cursor.at_factor()):
        is_closed = is_dotted or (is_bracket and cursor.tokens[start].text == "[")
        if is_closed != cursor.is_other_way(DERIVATIVE_END):
            return first
    cursor.index = start
    return _product(cursor)
