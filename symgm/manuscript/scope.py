"""What a manuscript has said so far: the ranges of its symbols, and its definitions."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice, pairwise

import sympy as sp

from symgm.errors import InputError
from symgm.formula.build import Builder
from symgm.formula.conditions import Conditions
from symgm.formula.cursor import Cursor
from symgm.formula.latex.identifiers import read_name
from symgm.formula.latex.lexer import tokenize
from symgm.formula.latex.parser import LatexParser
from symgm.formula.literal import put, renamed, replaced, simplified
from symgm.formula.nodes import all_bound_variables
from symgm.formula.read import Chain, chain_of, reading_limit
from symgm.formula.symbols import COUNTERS, symbol
from symgm.formula.typed import TypedParser
from symgm.functions import FUNCTIONS
from symgm.manuscript.environments import HEADINGS

MAX_NODES = 5000  # of a formula with its definitions put in
MAX_REPLACEMENTS = 10  # of one name in one formula, beyond which its definition is taken to be circular

# Letters that authors also use for functions of their own, and a word that shows the usual one to be meant.
_USUAL = {
    r"\psi": "digamma trigamma polygamma",
    "H": "harmonic",
    "(a)_n": "pochhammer rising hypergeometric",
    **dict.fromkeys((r"\Phi", r"\phi"), "normal gaussian"),
    **dict.fromkeys("IJKY", "bessel"),
}


@dataclass(frozen=True)
class Head:
    """What a definition can have on its left: a name, perhaps with parameters."""

    name: sp.Symbol
    parameters: tuple[sp.Symbol, ...] = ()


@dataclass(frozen=True)
class Definition:
    """A name's meaning, given under the conditions `where`. `body` is None if it could not be read."""

    head: Head
    line: int
    where: Conditions
    body: sp.Expr | None = None
    needs: tuple[sp.Basic, ...] = ()  # the conditions that its body and its display add
    doubt: str | None = None

    def formula(self) -> sp.Expr:
        """Return the body, or raise InputError if there is none."""
        if self.body is None:
            raise InputError(f"the definition of {self.head.name} at line {self.line} could not be used")
        return self.body


Definitions = dict[sp.Symbol, Definition]


def head_of(text: str) -> Head | None:
    """Return the text as a head, such as ρ* or f(x, y), or None if it is anything else."""
    cursor = _cursor(text)
    names = [read_name(cursor)]
    if cursor.take("("):
        while len(names) == 1 or cursor.take(",", ";"):
            names.append(read_name(cursor))
        names += [] if cursor.take(")") else [None]
    if cursor.next.text or None in names or len(set(names)) < len(names):
        return None
    name, *parameters = (symbol(name) for name in names if name)
    return Head(name, tuple(parameters))


@dataclass
class Scope:
    """The conditions and the definitions that are in force at a place in a manuscript."""

    words: str  # all the manuscript's words, in small letters, and its commands
    where: Conditions = field(default_factory=Conditions)
    definitions: Definitions = field(default_factory=dict)
    values: dict[sp.Symbol, sp.Basic] = field(default_factory=dict)  # such as u = 1 + t, where u has a range
    # Those that are open, each with the definitions before it. The text before all headings is one too.
    divisions: list[tuple[str, Definitions]] = field(default_factory=lambda: [(HEADINGS[-1], {})])

    def divide(self, mark: str) -> None:
        """Take note of a heading, or of the beginning or the end of an exercise, a proof or an example.

        What was defined within one ends with it, unless a comment had given conditions for it.
        """
        rivals = HEADINGS[HEADINGS.index(mark) :] if mark in HEADINGS else [mark.replace("end", "begin", 1)]
        ended = [place for place, (own, _) in enumerate(self.divisions) if own in rivals]
        if ended and not mark.startswith(r"\begin"):
            place = ended[0 if mark in HEADINGS else -1]
            kept = {x: definition for x, definition in self.definitions.items() if definition.where.symbols}
            before = self.divisions[place][1]
            if mark in HEADINGS:  # a name that a section has defined anew may stay so
                before = {x: own for x, own in before.items() if self.definitions.get(x) == own}
            self.definitions, self.divisions = before | kept, self.divisions[:place]
        if not mark.startswith(r"\end"):
            self.divisions.append((mark, dict(self.definitions)))

    def enter(self, where: Conditions) -> None:
        """Take new conditions. A name that they give a range to is no longer what it was defined as."""
        self.where, self.values = where, {}
        for name in where.symbols:
            if name in self.definitions and not self.definitions[name].head.parameters:
                del self.definitions[name]

    def read(self, text: str, where: Conditions, keep: Sequence[sp.Symbol] = ()) -> tuple[Chain, str | None]:
        """Read LaTeX with the definitions put in, but for the names to `keep`; and return any doubt too."""
        builder = _DefinitionBuilder(self.definitions, names_in(text), where, keep)
        parser, doubts = LatexParser(text, builder), builder.doubts
        parser.functions = builder.functions
        parser.phi_is_normal |= r"\Phi" in self.words
        for letter in {token.text for token, mark in pairwise(parser.tokens) if mark.text == "_"}:
            if sequence := self._sequence(letter.lstrip("\\")):
                parser.sequences[letter] = partial(builder.apply, sequence)
        with reading_limit(text, may_grow=bool(builder.functions or parser.sequences)):
            chain = chain_of(parser.read(), where & Conditions(domain=tuple(builder.needs)), in_latex=True)
            if not all(isinstance(side, sp.Expr) for side in chain.sides):
                raise InputError("a list or a matrix cannot be checked")
            chain, doubt = self._expanded(chain, keep)
        for _, token in parser.conventions:
            words = _USUAL.get(token.text, "").split()
            if words and not any(word in self.words for word in words):
                doubts.append(f"{token.text} may be the author's own, as the text never says “{words[0]}”")
        return chain, next(filter(None, [*doubts, doubt]), None)

    def read_comment(self, text: str, columns: Sequence[sp.Symbol]) -> Chain:
        """Read a table's claim, typed or in LaTeX, in which the columns' names stand for their cells."""
        if "\\" in text or "$" in text:
            return self.read(text, self.where, columns)[0]
        builder = _DefinitionBuilder(self.definitions, self.definitions, self.where, columns)
        with reading_limit(text, may_grow=True):
            reading = TypedParser(text, builder).read()
            chain = chain_of(reading, self.where & Conditions(domain=tuple(builder.needs)))
            return self._expanded(chain, columns)[0]

    def _expanded(self, chain: Chain, keep: Sequence[sp.Symbol]) -> tuple[Chain, str | None]:
        """Return the chain with each defined name replaced, but for those to `keep`; and any doubt."""
        doubt, times = None, Counter[sp.Symbol]()
        while used := self._defined_in(chain, keep):
            definition = self.definitions[min(used, key=str)]
            name = definition.head.name
            times[name] += 1
            if times[name] > MAX_REPLACEMENTS:
                raise InputError(f"{name} is defined in terms of itself")
            if name in all_bound_variables(sp.Tuple(*chain.sides)):
                raise InputError(f"{name} is defined at line {definition.line}, but varies here")
            chain = _with_values(chain, {name: definition.formula()}, definition.needs)
            doubt = doubt or definition.doubt
        return chain, doubt

    def _sequence(self, letter: str) -> Definition | None:
        """Return the definition of S_n as a function of n, where S is the letter."""
        for index in map(symbol, sorted(COUNTERS)):
            term = self.definitions.get(symbol(f"{letter}_{index}"))
            if term and not term.head.parameters and term.body is not None and term.body.has(index):
                return replace(term, head=Head(term.head.name, (index,)))
        return None

    def _defined_in(self, chain: Chain, keep: Sequence[sp.Symbol]) -> list[sp.Symbol]:
        free = sp.Tuple(*chain.sides, *chain.where.relations).free_symbols.difference(keep)
        return [x for x in free if x in self.definitions and x not in self.where.symbols]


class _DefinitionBuilder(Builder):
    """Builds a formula in which these names, but for those to `keep`, may be the author's functions."""

    def __init__(
        self, defined: Definitions, names: Iterable[sp.Symbol], where: Conditions, keep: Sequence[sp.Symbol]
    ) -> None:
        mentioned = {x: defined[x] for x in names if x in defined and x not in keep}
        numbers = [x for x, definition in mentioned.items() if not definition.head.parameters]
        super().__init__(where.symbols.union(numbers, keep), random=[x for x, _ in where.laws])
        self.functions = {x: partial(self.apply, definition) for x, definition in mentioned.items()}
        self.doubts: list[str | None] = []
        self.needs: list[sp.Basic] = []  # the conditions under which the definitions were given

    def call(self, name: str, args: Sequence[sp.Basic]) -> sp.Basic:
        own = None if name in FUNCTIONS or name == "E" else self.functions.get(symbol(name))
        return own(args) if own else super().call(name, args)

    def apply(self, definition: Definition, args: Sequence[sp.Expr]) -> sp.Expr:
        """Return a defined function's value at `args`, and note what it needs and any doubt about it."""
        body, name = definition.formula(), definition.head.name
        parameters = definition.head.parameters
        if not parameters:  # ρ*(T), after ρ* was defined by a formula in T
            parameters = tuple(args) if body.free_symbols >= set(args) else tuple(body.free_symbols)
        fits = len(args) == len(parameters) == len(definition.head.parameters or [name])
        if not (fits and all(isinstance(arg, sp.Expr) for arg in args)):
            raise InputError(f"these are not the arguments that {name} has at line {definition.line}")
        values = dict(zip(parameters, args, strict=True)) if parameters != tuple(args) else {}
        clashing = all_bound_variables(body) & sp.Tuple(*values.items()).free_symbols
        if clashing & body.free_symbols:
            raise InputError(f"an argument of {name} has the name of a variable within its definition")
        body = renamed(body, {x: symbol(f"{x}_{name}") for x in clashing})
        self.needs += [simplified(replaced(need, values)) for need in definition.needs]
        self.doubts.append(definition.doubt)
        return _limited(replaced(body, values))


def _with_values(chain: Chain, values: dict[sp.Symbol, sp.Expr], needs: Sequence[sp.Basic]) -> Chain:
    """Return the chain with values put in, and with what they need of the symbols that stay free."""
    sides = tuple(_limited(replaced(side, values)) for side in chain.sides)
    bound = all_bound_variables(sp.Tuple(*sides)) - sp.Tuple(*sides).free_symbols
    values = {x: simplified(value) for x, value in values.items()}
    relations = (r.func(*(put(x, values) for x in r.args), evaluate=False) for r in chain.where.relations)
    needed = Conditions(domain=(*chain.where.domain, *needs)).substituted(values, put)
    domain = tuple(need for need in needed.domain if need.free_symbols.isdisjoint(bound))
    return replace(chain, sides=sides, where=replace(chain.where, relations=tuple(relations), domain=domain))


def _cursor(text: str) -> Cursor:
    return Cursor(text, tokenize(text, lambda letters, following: False))


def names_in(text: str) -> list[sp.Symbol]:
    """Return the name that starts at each token of a LaTeX text, if any does."""
    cursor, names = _cursor(text), []
    for start in range(len(cursor.tokens)):
        cursor.index = start
        names.append(read_name(cursor))
    return [symbol(name) for name in names if name]


def _limited(expr: sp.Expr) -> sp.Expr:
    if next(islice(sp.preorder_traversal(expr), MAX_NODES, None), None) is not None:
        raise InputError(f"with its definitions put in, it has over {MAX_NODES:,} parts")
    return expr
