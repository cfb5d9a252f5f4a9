"""The parser of a manuscript's formulas.

The parser of `symgm check` refuses what could be read in two ways, since its user can write it again. An
author cannot be asked. So this one takes the likelier reading, and names the ambiguity, so that a caller can
have the text read the other way too.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from symgm.errors import InputError
from symgm.formula.build import NUMBER
from symgm.formula.cursor import Token
from symgm.formula.latex.grammar import decimal_at
from symgm.formula.latex.identifiers import GREEK
from symgm.formula.latex.lexer import ENDS
from symgm.formula.rewrite import RELATIONS
from symgm.manuscript.notation import averages, names, operators
from symgm.manuscript.notation.cursor import SLASH_END, ManuscriptCursor, Usage, Vocabulary
from symgm.manuscript.notation.ellipses import DOTS, without_dots
from symgm.manuscript.notation.known_functions import read_hypergeometric, read_known_function
from symgm.manuscript.notation.names import at_name, read_arguments, read_named
from symgm.manuscript.notation.tree import (
    DOT,
    INFINITY,
    ONE,
    ONES,
    ZERO,
    Node,
    add,
    div,
    function,
    mul,
    name,
    neg,
    number,
    power,
    relation,
)

MAX_DIGITS = 1000  # of a number

_SET_SIGNS = {r"\cup": "or", "or": "or", r"\cap": "and", "and": "and", r"\setminus": "and"}
_ENDS = {*ENDS, *_SET_SIGNS, r"\mid", r"\rVert", r"\rangle", r"\wedge", r"\vee", r"\quad", r"\notin", ":"}
_FENCES = {"|": ("|", "Abs"), r"\lvert": (r"\rvert", "Abs"), r"\lfloor": (r"\rfloor", "floor")}
_FENCES |= {r"\lceil": (r"\rceil", "ceiling")}
# A text with one of these may be read differently once the usage of its names is known.
_DEPENDS = re.compile(r"[(\[|]|\\\{|\^\{?[Tt]|_\{?[a-hp-su-z\\]")
_OTHERWISE = re.compile(r"(?i)(?:otherwise|else(?:where)?|o\.?w)[.,]?")


class ManuscriptParser(ManuscriptCursor):
    """Reads one side of a relation, or a condition."""

    def read(self) -> Node:
        """Read the whole text."""
        found = self.condition()
        if self.next.text:
            raise self.unexpected()
        return found

    def condition(self) -> Node:
        found = self._comparison()
        while token := self.take(*_SET_SIGNS):
            other = self._comparison()
            other = Node("not", "", other) if token.text == r"\setminus" else other
            found = Node(_SET_SIGNS[token.text], "", found, other)
        return found

    def _comparison(self) -> Node:
        sides, signs = [self.formula()], []
        while token := self.take(*RELATIONS):
            signs.append(token.text)
            sides.append(self.formula())
        if not signs and self.next.text == r"\in" and self.peek(1).text in ("(", "["):
            opening = self.tokens[self.index + 1].text
            self.advance()
            if len(ends := read_arguments(self)[1]) == 2:
                sides = [ends[0], sides[0], ends[1]]
                signs = ["<" if opening == "(" else "<=", "<" if self.peek(-1).text == ")" else "<="]
            else:
                raise self.unexpected()
        return _links_of(sides, signs) if signs else sides[0]

    def formula(self) -> Node:
        start, terms = self.next, list[Node]()
        while not terms or (self.next.text in "+-" and self.next.text and not self.differentials):
            is_negative = self._is_negative()
            term = _dot_product(self.factors())
            terms.append(neg(term) if is_negative and term != DOTS else term)
            if self._at_evaluation_bar():
                self.advance()
                is_whole = terms[1:] and self.is_other_way("an evaluation bar that takes in all the terms")
                kept = [] if is_whole else terms[:-1]
                terms = [*kept, operators.read_evaluation(self, add(*terms[len(kept) :]))]
        found = add(*self._filled("sum", terms, start))
        if token := self.take(r"\wedge", r"\vee"):
            other, is_meet = self.nested(self.formula), token.text == r"\wedge"
            if {found.letter, other.letter} <= set("ABCDEF"):  # which are events
                return Node("and" if is_meet else "or", "", found, other)
            return function("Min" if is_meet else "Max", found, other)
        return found

    def _is_negative(self) -> bool:
        is_negative = False
        while token := self.take("+", "-"):
            is_negative ^= token.text == "-"
        return is_negative

    def _filled(self, kind: str, items: list[Node], start: Token) -> list[Node]:
        if (found := items if items == [DOTS] else without_dots(kind, items)) is None:
            raise self.error(start, "the pattern of these dots is not plain")
        return found

    def factors(self) -> list[tuple[Token, Node]]:
        found = [(self.next, self.signed())]
        while True:
            if token := self.take(r"\cdot", "*"):
                found.append((token, self.signed()))
            elif token := self.take("/", r"\div"):
                below = [self.signed()]
                while self.at_factor() and self._is_below_slash(below):
                    below.append(self.factor())
                found = [(found[0][0], div(self._product(found), mul(*below)))]
            elif self.at_factor():
                if decimal_at(self) and found[-1][1].kind == "number" and self.peek(-1).text.isdigit():
                    raise self.error(self.next, "an operator such as \\cdot is missing before this number")
                is_mixed = found[-1][1].kind == "number" and self.next.text == r"\frac"
                found.append((self.next, self.factor()))
                is_mixed &= found[-1][1].kinds == {"div", "number"}
                if is_mixed and self.is_other_way("a number before a fraction as a mixed number"):
                    found[-2:] = [(found[-2][0], add(found[-2][1], found[-1][1]))]
            else:
                is_dotted = any(value == DOTS for _, value in found)
                return [(found[0][0], self._product(found))] if is_dotted else found

    def _product(self, factors: list[tuple[Token, Node]]) -> Node:
        return mul(*self._filled("product", [value for _, value in factors], factors[0][0]))

    def _is_below_slash(self, below: list[Node]) -> bool:
        is_likely = self.next.before != "," and (at_name(self) or self.next.text == r"\sqrt")
        is_likely &= self.next.text != "e" and below[-1].kind != "add"
        return is_likely != self.is_other_way(SLASH_END)

    def signed(self) -> Node:
        return neg(self.factor()) if self._is_negative() else self.factor()

    def at_factor(self) -> bool:
        text = self.next.text
        if text in _ENDS or text == self.closer or text.startswith(r"\end") or self._at_evaluation_bar():
            return False
        return not operators.at_differential(self)

    def _at_evaluation_bar(self) -> bool:
        return self.next.text in ("|", r"\rvert") and self.peek(1).text in ("_", "^") and not self.closer

    def factor(self) -> Node:
        self.depth += 1  # which also counts operators and functions that have no brackets
        found = self.nested(lambda: operators.read_operator(self), self.closer) or self._marked(self._atom())
        self.depth -= 1
        return found

    def _marked(self, value: Node) -> Node:
        """Read the factorial signs, powers and transposes that follow a value."""
        while token := self.take("!", "^", "'", "_"):
            spelt = ["'"] if token.text == "'" else self.spelling()
            if token.text == "!":
                if self.next.text == "!":
                    raise self.error(token, "a double factorial is not notation that symgm reads")
                value = function("factorial", value)
            elif token.text != "'" and spelt == ["+"]:
                value, self.index = function("Max", value, ZERO), self.index + self.span()
            elif token.text == "_":  # a matrix's entry, a rising factorial, or the author's own notation
                value = Node("call", "_", name("()", *names.read_indices(self)), value)
            elif marks := names.transposition(self, spelt, value):
                value, self.index = (
                    names.with_raised(value, marks),
                    self.index + self.span() * (token.text == "^"),
                )
            elif token.text == "'":
                raise self.error(token, "in which variable is this derivative? Write it as a fraction")
            else:
                value = power(value, self.argument())
        return value

    def argument(self) -> Node:
        token = self.next
        if token.text == "{":
            return self._group()
        if token.text.isdigit():
            return number(self.advance().text)
        if not at_name(self):
            return self._atom()
        found = names.read_base(self)
        self.used["bare"].add(found.family)
        is_constant = found.name in ("e", r"\pi") and found.name not in self.vocabulary.numbers
        return Node("constant", found.name) if is_constant else found

    def _group(self) -> Node:
        opening = self.advance()
        value = self.nested(self.formula)
        if token := self.take(r"\over", r"\choose"):
            below = self.nested(self.formula)
            value = div(value, below) if token.text == r"\over" else function("binomial", value, below)
        if operators.at_differential(self):  # as in the numerator of dx/x
            self.differentials.append(operators.read_differential(self))
        self.close(opening, "}")
        return value

    def _atom(self) -> Node:
        token = self.next
        text, word = token.text, token.text if token.font else token.text.removeprefix("\\")
        if text in (r"\mathbb{1}", "1", "I", r"\chi") and (found := averages.read_indicator(self)):
            return found
        if text == r"\mathbb{1}" or (text, self.peek(1).text) == ("1", "_"):
            is_identity = self.text[self.advance().position :].startswith(r"\mathbb{I}")
            return read_named(self, name("I" if is_identity else ONES))
        if decimal_at(self):
            return self._number()
        if kind := averages.average_at(self):
            return averages.read_average(self, kind)
        is_word = len(word) > 1 and word not in GREEK and text != r"\sqrt"
        if is_word and (found := read_known_function(self, word)):
            return found
        if at_name(self):
            return read_named(self)
        if text in ("(", "[", r"\{"):
            return self._bracketed()
        if text == "{":
            return self._bare_group()
        if re.fullmatch(r"\dF\d", text):
            return read_hypergeometric(self)
        return self._command(self.advance())

    def _number(self) -> Node:
        token, digits = self.next, decimal_at(self)
        self.index += len(digits)
        if len(digits) > MAX_DIGITS:
            raise self.error(token, f"a number may have at most {MAX_DIGITS:,} digits")
        if "." in digits and self.next.text == r"\dots" and not self.peek(1).text:
            self.advance()
        typed = NUMBER.match(self.text, token.position)
        if typed and typed["power"] and self.next.text == "e" and (digits == "1" or "." in digits):
            self.index += 1 + len(typed["power"])
            return mul(number(digits), power(number(10), number(typed["power"].lstrip("+"))))
        return div(number(digits), number(100)) if self.take(r"\%") else number(digits)

    def _bracketed(self) -> Node:
        opening, (end, own) = self.next, self.bracket()
        if names.separators_of(self, own):
            raise self.error(opening, "a list or an interval cannot be checked")
        self.advance()
        value = self.nested(self.condition)
        if self._at_evaluation_bar() or self.index != end:
            raise self.unexpected()
        self.advance()
        marks = [self.next.text, self.peek(1 + self.span(1)).text]
        if sorted(marks) == ["^", "_"] and opening.text == "[":
            return operators.read_evaluation(self, value)
        is_named = marks[0] == "_" and "=" in self.spelling(1)
        return operators.read_evaluation(self, value) if is_named else value

    def _bare_group(self) -> Node:
        """Read braces that take a script, or that hold a fraction."""
        opening, is_stacked = self.next, {r"\over", r"\choose"} & set(self.spelling())
        value = self._group()
        if value.kind in ("add", "neg") and not is_stacked and self.peek(-2).text not in (")", "]"):
            raise self.error(opening, "braces are not printed; use brackets")
        if value.kind == "mul" and not is_stacked and self.next.text == "^" and self.peek(-2).text != ")":
            return mul(*value.args[:-1], self._marked(value.args[-1]))
        return read_named(self, value) if value.kind == "name" else value

    def _command(self, token: Token) -> Node:
        text = token.text
        if text == r"\frac":
            if (
                self.next.text == "{"
                and self.open_integrals
                and self.peek(1).text == "d"
                and at_name(self, 2)
            ):
                opening = self.advance()
                self.differentials.append(operators.read_differential(self))
                self.close(opening, "}")
                top = ONE
            else:
                top = self.argument()
            outer, self.open_integrals, self.differentials = (self.open_integrals, self.differentials), 0, []
            bottom, (self.open_integrals, self.differentials) = self.argument(), outer
            return div(top, bottom)
        if text == r"\sqrt":
            root = read_arguments(self)[1][0] if self.next.text == "[" else None
            return power(self.argument(), div(ONE, root)) if root else function("sqrt", self.argument())
        if text == r"\binom":
            return function("binomial", self.argument(), self.argument())
        if text in (r"\infty", r"\dots"):
            return INFINITY if text == r"\infty" else DOTS
        if text in _FENCES:
            closing, typed = _FENCES[text]
            value = self.nested(self.formula, closing)
            self.close(token, closing)
            return function(typed, value)
        if text == r"\|":
            return self._norm(token)
        if text == r"\langle":
            sides = [self.nested(self.formula), *([self.nested(self.formula)] if self.take(",") else [])]
            self.close(token, r"\rangle")
            return Node("inner", "", *sides) if sides[1:] else Node("mean", self._subscript(), *sides)
        if text in (r"\begin{cases}", r"\begin{pmatrix}"):
            return self._rows(token)
        self.index -= 1
        if text not in ENDS and re.match(r"\\[a-zA-Z]", text):
            raise self.error(token, "“%s” is not notation that symgm reads")
        raise self.unexpected()

    def _subscript(self) -> str:
        """Take any subscript that comes next, and return its text."""
        text = "".join(self.spelling(1)) if self.next.text == "_" else ""
        if text:
            self.index += 1 + self.span(1)
        return text

    def _norm(self, token: Token) -> Node:
        value = self.nested(self.formula, token.text)
        self.close(token, r"\rVert" if self.next.text == r"\rVert" else token.text)
        exponent = self.argument() if self.take("^") else None
        index = self._subscript()
        if index not in ("", "1", "2", "F", r"\infty"):
            raise self.error(token, "this norm is not one that symgm knows")
        return power(Node("norm", index, value), exponent) if exponent else Node("norm", index, value)

    def _rows(self, opening: Token) -> Node:
        closing, rows = opening.text.replace("begin", "end"), list[list[Node]]()
        while not rows or (self.take("\\\\") and self.next.text != closing):
            rows.append([self.nested(self.formula)])
            while self.take(",", "&"):
                self.take("&")
                self.take("if", "for", "when")
                if _OTHERWISE.fullmatch(self.next.text):
                    self.advance()
                elif self.next.text not in ("\\\\", closing):
                    rows[-1].append(self.nested(self.condition))
                self.take(".", ";")
        self.close(opening, closing)
        if "cases" in closing:
            rows = [
                [value, Node("and", "", *needs)] if needs[1:] else [value, *needs] for value, *needs in rows
            ]
        if len({len(row) for row in rows[: -1 if "cases" in closing else None]}) > 1:
            raise self.error(opening, "these rows differ in length")
        items = [item for row in rows for item in row]
        return Node("cases", "", *items) if "cases" in closing else Node("matrix", str(len(rows[0])), *items)


def _links_of(sides: list[Node], signs: list[str]) -> Node:
    """Return a < b ≤ c as one event."""
    links = [relation(a, sign, b) for a, sign, b in zip(sides, signs, sides[1:], strict=False)]
    return links[0] if len(links) == 1 else Node("and", "", *links)


def _dot_product(factors: list[tuple[Token, Node]]) -> Node:
    """Return the product. It is named DOT if it holds u · v, which may be an inner product."""
    values = [value for _, value in factors]
    may_be_vector = [x.kind == "add" or (x.kind == "name" and not x.is_capital) for x in values]
    is_dotted = any(
        token.text == r"\cdot" and all(may_be_vector[k - 1 : k + 1])
        for k, (token, _) in enumerate(factors)
        if k
    )
    return Node("mul", DOT, *values) if is_dotted else mul(*values)


class Side(NamedTuple):
    """A formula as it was read, with its ambiguities. If it could not be read, `fault` says why."""

    node: Node | None
    ambiguities: tuple[str, ...] = ()
    fault: str = ""


def read_sides(texts: Sequence[str], vocabulary: Vocabulary) -> tuple[list[Side], Vocabulary]:
    """Read the sides of one statement, and return the vocabulary in which that was done.

    How the statement uses its names is found by a first reading, unless the vocabulary already says so.
    """
    for letter in ("epsilon", "phi", "theta"):  # the lexer takes each pair for one letter
        if all(re.search(rf"\\{own}(?![a-z])", " ".join(texts)) for own in (letter, f"var{letter}")):
            fault = rf"\{letter} and \var{letter} may or may not be one name"
            return [Side(None, fault=fault)] * len(texts), vocabulary
    found = [_read(text, vocabulary) for text in texts]
    if vocabulary.near == Usage():
        vocabulary = replace(vocabulary, near=reduce(Usage.__or__, (usage for _, usage in found), Usage()))
        found = [
            _read(text, vocabulary) if _DEPENDS.search(text) else own
            for text, own in zip(texts, found, strict=True)
        ]
    return [side for side, _ in found], vocabulary


def _read(text: str, vocabulary: Vocabulary) -> tuple[Side, Usage]:
    parser = ManuscriptParser(text, vocabulary)
    try:
        return Side(parser.read(), tuple(parser.ambiguities)), parser.usage
    except InputError as error:
        return Side(None, fault=str(error)), parser.usage
    except RecursionError:
        return Side(None, fault="it is too large to read"), parser.usage
