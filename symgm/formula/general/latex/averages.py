"""Reading means, variances, covariances and probabilities in LaTeX, conditional ones too, and indicators."""

import sympy as sp

from symgm.formula.cursor import Token
from symgm.formula.general.build import AVERAGES
from symgm.formula.general.latex.grammar import GIVEN, GeneralReader
from symgm.formula.general.nodes import Identity, Ones, name_of
from symgm.formula.latex.calls import AVERAGE_SIGNS, INDEXED_MEAN
from symgm.formula.latex.lexer import CLOSING, ENDS
from symgm.formula.rewrite import RELATIONS
from symgm.formula.symbols import symbol


def average_at(reader: GeneralReader) -> str | None:
    """Return the typed name of the average whose sign is at the cursor, or None."""
    token, following = reader.next, reader.peek(1).text
    if token.text in AVERAGE_SIGNS or (token.text[1:] in AVERAGES.keys() - {"P"} and token.text[0] == "\\"):
        return AVERAGE_SIGNS.get(token.text, token.text[1:])
    if token.text not in AVERAGES or token.font == "italic":
        return None
    if token.font or (token.text == "E" and following == "["):
        return token.text
    if symbol(token.text) in reader.builder.variables:
        return None
    is_random = any("random" in kind.words for kind in reader.builder.kinds.values()) or reader.builder.random
    if following in CLOSING:
        return token.text if is_random or not reader.has_matrices else None
    return "E" if token.text == "E" and is_random and following not in (*ENDS, "_", "^") else None


def read_average(reader: GeneralReader) -> sp.Expr | None:
    """Read an average with its power. Without square brackets, E takes in the factors up to the next one."""
    if (name := average_at(reader)) is None:
        return None
    token = reader.advance()
    if reader.next.text in ("_", "^"):
        raise reader.error(token, INDEXED_MEAN)
    opening = reader.next.text
    operands, given = _lists(reader, name.startswith("P")) if opening in CLOSING else ([reader.factor()], [])
    is_open = opening not in CLOSING or (name == "E" and opening == "(" and operands[0].is_Add and not given)
    if is_open and len(operands) == 1:  # E(X − μ)² is the mean of the square
        factors = [reader.raised(operands[0]) if opening == "(" else operands[0]]
        while reader.next.text != "^" and reader.at_factor() and not average_at(reader):
            factors.append(reader.factor())
        operands = [reader.builder.product(*reader.numbers(token, *factors)) if factors[1:] else factors[0]]
    value = reader.build(token, reader.builder.average, name, operands, given)
    result = reader.raised(value)
    is_unclear = is_open or operands[0].is_Add or (opening == "(" and not name_of(operands[0]))
    if name == "E" and result.is_Pow and is_unclear and not given:
        raise reader.error(token, "is the power inside or outside this expectation? Add brackets")
    return result


def _lists(reader: GeneralReader, is_event: bool) -> tuple[list[sp.Basic], list[sp.Basic]]:
    """Read a bracket, and return the items before and after its bar."""
    _mark_bar(reader)
    opening, outer = reader.advance(), reader.in_event
    reader.in_event = is_event
    operands = reader.conditions()
    reader.in_event = True
    given = reader.conditions() if reader.take(GIVEN) else []
    reader.in_event = outer
    reader.close(opening, CLOSING[opening.text])
    return operands, given


def _mark_bar(reader: GeneralReader) -> None:
    """Turn the | that means "given" into \\mid. It is the one that leaves the others in pairs."""
    depth, bars = 0, []
    for at in range(reader.index, reader.index + reader.bracket_length()):
        text = reader.tokens[at].text
        depth += (text in (*CLOSING, "{")) - (text in (*CLOSING.values(), "}"))
        bars += [at] if text == "|" and depth == 1 else []

    def can_be(count: int) -> bool:
        others = bars[:count] + bars[count + 1 :]
        closers = [bars[count], *others[1::2]]
        openers = [bars[count], *others[::2]]
        closes = all(
            reader.tokens[at - 1].text not in (*CLOSING, *RELATIONS, "+", "-", ",") for at in closers
        )
        opens = all(reader.tokens[at + 1].text not in ENDS - {"-"} | {"^"} for at in openers)
        return closes and opens and all(b > a + 1 for a, b in zip(others[::2], others[1::2], strict=True))

    if len(bars) % 2 and bars[-1] + 1 < len(reader.tokens):
        found = [bars[count] for count in range(0, len(bars), 2) if can_be(count)]
        if len(found) != 1:
            raise reader.error(reader.tokens[bars[0]], "which bar means “given”? Write \\mid")
        reader.tokens[found[0]] = reader.tokens[found[0]]._replace(text=GIVEN)


def read_one(reader: GeneralReader, token: Token) -> sp.Expr:
    """Read what follows a bold 1 or a 𝕀: an indicator's event, or the length of a column of ones."""
    is_identity = reader.text[token.position :].replace(" ", "").startswith((r"\mathbb{I}", r"\mathbbI"))
    kind = Identity if is_identity else Ones
    if reader.take("_"):
        spelt = reader.spelling()
        if len(spelt) == 1 and (not spelt[0].isupper() or (reader.has_matrices and spelt == ["N"])):
            return kind(reader.argument())
        opening, outer, reader.in_event = reader.take("{"), reader.in_event, True
        occurs, reader.in_event = reader.nested(reader.condition) if opening else reader.argument(), outer
        if opening:
            reader.close(opening, "}")
        return reader.call(token, "Indicator", occurs)
    inside = (
        [reader.peek(i).text for i in range(reader.bracket_length())] if reader.next.text in CLOSING else []
    )
    if inside and (set(inside) & {*RELATIONS, r"\in"} or not reader.has_matrices):
        return reader.call(token, "Indicator", reader.call(token, "And", *reader.items()))
    return symbol("I") if is_identity else Ones()
