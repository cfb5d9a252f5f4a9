"""Reading a marked table: its rows, the columns that its claim names, and its cells as printed."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import sympy as sp

from symgm.datafile.numbers import DECIMAL
from symgm.errors import InputError
from symgm.formula.build import Builder
from symgm.formula.conditions import Conditions
from symgm.formula.latex.lexer import BRACED
from symgm.formula.literal import replaced
from symgm.formula.nodes import Expectation
from symgm.formula.read import Chain, chain_of, is_latex, parse_scalar_claim, reading_limit
from symgm.formula.symbols import symbol
from symgm.formula.typed import TypedParser
from symgm.formula.write.plain import to_text
from symgm.functions import FUNCTIONS
from symgm.manuscript.context.facts import Fact
from symgm.manuscript.judging.stated import as_chain, as_formula, with_meanings
from symgm.manuscript.notation.cursor import Vocabulary
from symgm.manuscript.notation.parser import ManuscriptParser, read_sides
from symgm.manuscript.notation.to_sympy import symbol_of
from symgm.manuscript.source.passages import Passage, end_of
from symgm.manuscript.source.tex_tokens import TexToken, text_of

Columns = dict[sp.Symbol, int]

HEADER_ROWS = 4  # how far down the header is looked for
NESTED_FONTS = 3  # taken off one cell, at most

_RULES = re.compile(
    r"\\(?:(?:top|mid|bottom)rule|hline|addlinespace|end(?:first)?head|end(?:last)?foot)(?![a-z])(?:\[.*?\])?"
    rf"|\\(?:cline|cmidrule(?:\(\w*\))?|noalign|caption|label|\w*color|[hv]?phantom|tnote|footnote){BRACED}"
    r"|^\s*\[[^]]*\]|^\*|\$|~|\\[()]|\\(?:bf(?:series)?|boldmath|it|small|footnotesize|centering|quad)(?![a-z])"
)
_STYLED = re.compile(
    rf"\\(?:multi(?:column\{{1\}}|row{BRACED}){BRACED}|text(?:bf|it|tt)|emph|mathbf|bm|num|underline)\{{(.*)\}}"
)


class TabularRow(NamedTuple):
    """The texts of a row's cells, and a token that gives its line."""

    start: TexToken
    cells: list[str]


def table_rows(tabular: Passage) -> Iterator[TabularRow]:
    """Yield the rows that hold anything, with rules, fonts and dollar signs taken off their cells."""
    tokens, spanning = list(tabular.tokens), dict[int, str]()
    for _ in range(2 if tabular.start.text[-2] in "x*" else 1):  # the width and the columns
        opening = next((index for index, token in enumerate(tokens) if token.text == "{"), None)
        if opening is not None:
            tokens = tokens[(end_of(tokens, opening + 1, tokens[opening]) or opening) + 1 :]
    for row in _split(tokens, ("\\\\", r"\tabularnewline", r"\cr")):
        texts = [text_of(cell) for cell in _split(row, ("&",))]
        cells = list(map(_plain, texts))
        if len(cells) > 1:
            cells = [cell or spanning.get(index, "") for index, cell in enumerate(cells)]
            spanning = {i: cell for i, cell in enumerate(cells) if i in spanning or r"\multirow" in texts[i]}
            yield TabularRow(next(token for token in row if token.text == "&"), cells)
        elif cells[0] and not cells[0].startswith(r"\multicolumn"):
            yield TabularRow(next(token for token in reversed(row) if not token.text.isspace()), cells)


def _split(tokens: Sequence[TexToken], marks: tuple[str, ...]) -> list[list[TexToken]]:
    pieces: list[list[TexToken]] = [[]]
    depth = 0
    for token in tokens:
        depth += token.text.startswith(("{", r"\begin{")) - token.text.startswith(("}", r"\end{"))
        if token.text in marks and not depth:
            pieces.append([])
        elif token.text[0] != "%" or len(token.text) == 1:
            pieces[-1].append(token)
    return pieces


def _plain(cell: str) -> str:
    cell = _RULES.sub("", cell).strip()
    for _ in range(NESTED_FONTS):
        match = _STYLED.fullmatch(cell) or re.fullmatch(r"\{([^{}]*)\}", cell)
        cell = match[1].strip() if match else cell
    return cell


def table_claim(
    text: str, rows: Sequence[TabularRow], where: Conditions, facts: Sequence[Fact]
) -> tuple[Chain, Sequence[TabularRow], Columns]:
    """Return a comment's claim, the rows from the first that names its symbols, and the columns of these.

    A table whose first row has only numbers after its first cell may have its headings on the left.
    """
    if len({len(row.cells) for row in rows}) == 1 and all(map(_is_number, rows[0].cells[1:])):
        columns = zip(*(row.cells for row in rows), strict=True)
        with suppress(InputError):
            return _by_header(text, [TabularRow(rows[0].start, list(x)) for x in columns], where, facts)
    return _by_header(text, rows, where, facts)


def _is_number(cell: str) -> bool:
    """Tell whether a cell holds a number. An e or a π in the first row is more likely a heading."""
    with suppress(InputError):
        return typed_number(cell) not in ("e", "exp(1)", "pi")
    return False


def _by_header(
    text: str, rows: Sequence[TabularRow], where: Conditions, facts: Sequence[Fact]
) -> tuple[Chain, Sequence[TabularRow], Columns]:
    failure = InputError("the table needs a header and a row below it")
    for header, row in enumerate(rows[:-1][:HEADER_ROWS]):
        names = list(map(_column_name, row.cells))
        given = [name for name in names if name]
        try:
            chain = _read_claim(text, where, facts, where.symbols.union(given))
            if not chain.operators:
                raise InputError(f"a claim needs =, <, <=, > or >=, and “{text}” has none")
        except InputError as error:
            failure = error
            continue
        free = sp.Tuple(*chain.sides).free_symbols
        # A symbol with a range needs no column, unless it is a whole side, or a heading seems to mean it.
        headed = {_column_name(word) for cell in row.cells for word in cell.split()}
        missing = {x for x in free if x not in where.symbols or x in headed or x in chain.sides}
        missing = missing.difference(given) if free.intersection(given) else free
        if not missing and all(given.count(x) <= 1 for x in free):
            chain = replace(chain, where=_for_rows(chain, given))
            wanted = free | chain.where.symbols
            return chain, rows[header:], {name: index for index, name in enumerate(names) if name in wanted}
        if header == 0:
            names_text = ", ".join(sorted(map(str, missing or free)))
            failure = InputError(f"the table's header must name {names_text}, each once")
    raise failure


def _read_claim(text: str, where: Conditions, facts: Sequence[Fact], kept: frozenset[sp.Symbol]) -> Chain:
    """Read a table's claim, typed or in LaTeX, with the meanings of all names but for those to be `kept`."""
    if is_latex(text):
        numbers = frozenset(x.name if len(x.name) == 1 else f"\\{x.name}" for x in kept)
        return as_chain(
            with_meanings(ManuscriptParser(text, Vocabulary(numbers=numbers)).read(), facts, kept).link, where
        )
    with reading_limit(text, may_grow=True):
        return chain_of(TypedParser(text, _DefinitionBuilder(where, facts, kept)).read(), where)


class _DefinitionBuilder(Builder):
    """Builds a typed formula, in which the names that the manuscript has defined stand for their meanings."""

    def __init__(self, where: Conditions, facts: Sequence[Fact], kept: frozenset[sp.Symbol]) -> None:
        super().__init__(kept, random=[x for x, _ in where.laws])
        self.facts = facts
        heads = [x.left for x in facts if x.is_definition]
        self.names = {symbol_of(x): x for x in heads if x.kind == "name" and symbol_of(x) not in kept}
        self.functions = {symbol_of(x.args[0]): x for x in heads if x.kind == "call"}

    def name(self, text: str) -> sp.Expr:
        head = self.names.get(symbol(text))
        return (
            as_formula(with_meanings(head, self.facts, self.variables).link) if head else super().name(text)
        )

    def call(self, name: str, args: Sequence[sp.Basic]) -> sp.Basic:
        head = None if name in FUNCTIONS or name == "E" else self.functions.get(symbol(name))
        if head is None or len(head.args) != len(args) + 1:
            return super().call(name, args)
        body = as_formula(with_meanings(head, self.facts, self.variables).link)
        return replaced(body, dict(zip(map(symbol_of, head.args[1:]), args, strict=True)))


def _for_rows(chain: Chain, given: Sequence[sp.Symbol]) -> Conditions:
    """Return the conditions that are left once the rows give their own values to the symbols `given`."""
    sides, where = sp.Tuple(*chain.sides), chain.where
    laws = where.laws if sides.has(Expectation) else ()
    others = sp.Tuple(sides, *laws).free_symbols.difference(given)
    kept = (r for r in where.relations if r.free_symbols & others or r.free_symbols.isdisjoint(given))
    return Conditions(tuple(kept), where.integers & others, laws, where.domain)


def _column_name(cell: str) -> sp.Symbol | None:
    cell = re.sub(r"\s+\(\d+\)$|\s*\\eqref.*", "", cell)
    if re.fullmatch(r"\w[\w\\]+", cell) and not cell[0].isdigit():
        return symbol(cell)
    head = read_sides([cell], Vocabulary())[0][0].node
    head = head.args[0] if head and head.kind == "call" else head
    return symbol_of(head) if head and head.kind in ("name", "constant") else None


def typed_number(cell: str) -> str:
    """Return a cell as typed text, with all its printed digits, or raise InputError."""
    cell = re.sub(r"^--|\{,\}(?=\d{3})|\^\{?(?:\*+|\\ast|\\dagger)\}?$", lambda m: "-" * (m[0] == "--"), cell)
    typed = re.sub(r"\s*\\(?:times|cdot)\s*10\^\{?([-+]?\d+)\}?$", r"e\1", cell)
    if DECIMAL.fullmatch(typed):
        return typed
    with suppress(InputError):
        chain = parse_scalar_claim(f"$0 = {cell}$")
        plain = chain.printed[1] or not re.search(r"\.|\d\s*\(", cell)  # 0.12 (0.03) is no product
        if plain and len(chain.sides) == 2 and not chain.sides[1].free_symbols:
            return chain.printed[1] or to_text(chain.sides[1])
    raise InputError(f"“{cell}” is not a number" if cell else "a cell is empty")
