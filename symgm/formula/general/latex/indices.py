"""Reading indices in LaTeX: x_{i+1}, (AB)_{ij}, and sums, products and maxima over i < j or over i alone."""

import re
from itertools import pairwise

import sympy as sp

from symgm.formula.cursor import Token
from symgm.formula.general.latex.grammar import TOP, GeneralReader
from symgm.formula.general.nodes import DOT, Element, Subscripted
from symgm.formula.latex.identifiers import ACCENTS, is_letter
from symgm.formula.latex.operators import read_operator
from symgm.formula.literal import literal
from symgm.formula.rewrite import RELATIONS, relation
from symgm.formula.symbols import has_index, symbol

INDEX_LETTERS = "ijkltsr"
_OPERATORS = {r"\sum": "Sum", r"\prod": "Product", r"\max": "Max", r"\min": "Min"}
_OPERATORS |= {r"\bigcup": "Or", r"\bigcap": "And"}
_DOTS = (r"\cdot", ".", r"\bullet")
# A range that a scalar formula may have too.
_PLAIN_RANGE = re.compile(r"\S+ (=|>=?) [^,]*|[^,<]* <=? \S+ <=? [^,<]*")


def read_indexed_name(reader: GeneralReader) -> sp.Expr | None:
    """Read a name whose subscript holds a summation index, a dot or arithmetic, with its power; else None."""
    start, accent = reader.index, reader.take(*(f"\\{accent}" for accent in ACCENTS))
    if accent and reader.next.text == "{" and reader.peek(2).text == "_":  # \bar{x_i}
        del reader.tokens[reader.index + reader.span() - 1], reader.tokens[reader.index]
    letter = reader.advance()
    marks = 1 if reader.next.text == "'" else 1 + reader.span(1) if reader.next.text == "^" else 0
    spelt = reader.spelling(marks + 1) if is_letter(letter) and reader.peek(marks).text == "_" else []
    of_matrix = marks and len(spelt) > 1 and reader.spelling(1) in ([TOP], ["T"], ["-", "1"])
    if spelt and marks:  # TeX allows the marks on either side of the subscript
        at, end = reader.index, reader.index + marks + 1 + reader.span(marks + 1)
        reader.tokens[at:end] = reader.tokens[at + marks : end] + reader.tokens[at : at + marks]
    is_short = sum(part.isalpha() for part in spelt) <= 3 or "," in spelt
    has_arithmetic = {"+", "-", *_DOTS} & set(spelt[1:]) or set(_DOTS) & set(spelt)
    if not (has_arithmetic or (is_short and reader.indices & set(spelt))):
        reader.index = start
        return None
    indices = read_indices(reader)
    name = letter.text.lstrip("\\") + (f"_{accent.text[1:]}" if accent else "")
    if reader.next.text == "^" and reader.spelling(1) == ["*"]:
        name, reader.index = f"{name}_star", reader.index + 1 + reader.span(1)
    if letter.kind == "bold":
        reader.builder.bold.add(symbol(name))
    if of_matrix and len(indices) == 2:  # A^{-1}_{ij} is an entry of the inverse
        return Element(reader.raised(symbol(name)), *indices)
    return reader.raised(Subscripted(symbol(name), *indices))


def read_indices(reader: GeneralReader) -> list[sp.Expr]:
    """Read a subscript as indices. Commas part them, or else each letter, digit or dot is one."""
    mark, spelt = reader.advance(), reader.spelling()
    if "(" in spelt[:1]:
        raise reader.error(mark, "order statistics, such as x_{(i)}, are not notation that symgm reads")
    opening, indices = reader.take("{"), list[sp.Expr]()
    is_arithmetic = {",", "+", "-"} & set(spelt) or re.fullmatch("[2-9][a-z]", "".join(spelt))
    while not indices or (
        reader.take(",") if is_arithmetic else opening and reader.next.text not in ("}", "")
    ):
        if reader.take(*_DOTS):
            indices.append(DOT)
        else:
            indices.append(reader.nested(reader.formula) if is_arithmetic else reader.argument(more=True))
    if opening:
        reader.close(opening, "}")
    return indices


def read_over_indices(reader: GeneralReader) -> sp.Expr | None:
    """Read a sum, a product, a maximum, a minimum, a union or an intersection over indices; else None."""
    if (name := _OPERATORS.get(reader.next.text)) is None:
        return None
    above = 1 + reader.span(2) if reader.peek(1).text == "^" else 0
    below = reader.spelling(2 + above) if reader.peek(1 + above).text == "_" else []
    letters = [part for part in below if part.isalpha()]
    if name in ("Max", "Min") and (r"\in" in below or not set(letters[:1]) & set(INDEX_LETTERS[:4])):
        return None  # a function, or a supremum over an interval
    depth = len(reader.open_indices)
    if name in ("Sum", "Product") and letters and _PLAIN_RANGE.fullmatch(" ".join(below)):
        index = below[0] if "=" in below or "<" not in " ".join(below) else _middle(below)
        _open(reader, [symbol(index)])
        value = read_operator(reader)
        reader.summed.append(symbol(index))
    else:
        value = _over_several(reader, reader.advance(), name)
    del reader.open_indices[depth:]
    return value


def _middle(spelt: list[str]) -> str:
    return next(following for part, following in pairwise(spelt) if part in RELATIONS)


def _open(reader: GeneralReader, indices: list[sp.Symbol]) -> None:
    reader.open_indices += indices
    reader.indices |= {spelling for x in indices for spelling in (x.name, f"\\{x.name}")}


def _over_several(reader: GeneralReader, token: Token, name: str) -> sp.Expr:
    high = reader.argument() if reader.take("^") else None
    chains = _range_chains(reader) if reader.take("_") else [([_first_index(reader, token)], ())]
    high = reader.argument() if high is None and reader.take("^") else high
    low, needs, indices = sp.S.One, [], list[sp.Symbol]()
    for sides, operators in chains:
        if not operators and not _is_index(reader, sides[0]) and indices:  # the n of i = 1, …, n
            high = sides[0]
        for (a, b), operator in zip(pairwise(sides), operators, strict=True):
            if operator == "=" and a.is_Symbol:
                low = b
            elif operator == "<=" and a.is_Integer:
                low = a
            elif operator == "<=" and not _is_index(reader, b) and b not in reader.open_indices:
                high = b
            else:
                needs.append(relation(a, operator, b))
        own = sides[:1] if operators == ("=",) else [x for x in sides if _is_index(reader, x)]
        indices += [x for x in own if x not in indices and x != high]
    if not all(x.is_Symbol for x in indices) or not indices or (needs and name not in ("Sum", "Product")):
        raise reader.error(token, "this range of “%s” cannot be read; write one like i=1 below and n above")
    earlier = {symbol(t.text) for t in reader.tokens[: reader.tokens.index(token)] if is_letter(t)}
    _open(reader, indices)
    [body] = reader.numbers(token, reader.product()) if name not in ("Or", "And") else [reader.product()]
    if needs and len(indices) == 2 and not any(has_index(x, indices[1]) for x in body.free_symbols):
        is_free = indices[1] not in body.free_symbols or indices[1] in earlier - set(reader.summed)
        indices = indices[:1] if is_free else indices  # in Σ_{j≠i}, the i may be given
    if needs:
        body = reader.call(
            token, "Piecewise", sp.Tuple(body, literal(sp.And, needs)), sp.Tuple(int(name != "Sum"), True)
        )
    for x in reversed(indices):
        body = reader.call(token, name, body, sp.Tuple(x, low, DOT if high is None else high))
    reader.bound += indices
    reader.summed += indices
    return body


def _range_chains(reader: GeneralReader) -> list[tuple[list[sp.Expr], tuple[str, ...]]]:
    """Read what stands below an operator, as chains that commas part."""
    if not (opening := reader.take("{")):
        return [([reader.argument()], ())]
    chains: list[tuple[list[sp.Expr], tuple[str, ...]]] = []
    while not chains or reader.take(","):
        if not reader.take(r"\dots"):
            sides, operators, _ = reader.nested(reader.chain)
            chains.append((list(reader.numbers(opening, *sides)), operators))
    reader.close(opening, "}")
    return chains


def _is_index(reader: GeneralReader, side: sp.Expr) -> bool:
    return side.is_Symbol and side.name in INDEX_LETTERS and side not in reader.open_indices


def _first_index(reader: GeneralReader, token: Token) -> sp.Symbol:
    """Return the index of an operator that names none: the first new one in a subscript after it."""
    for ahead in range(len(reader.tokens) - reader.index):
        spelt = reader.spelling(ahead + 1) if reader.peek(ahead).text == "_" else []
        if found := [symbol(part) for part in spelt if part.isalpha() and _is_index(reader, symbol(part))]:
            return found[0]
    raise reader.error(token, "“%s” needs the range of its variable below it")
