"""The reader of typed formulas, by recursive descent. Nothing that it reads is ever executed.

condition = chain {("&" | "|") chain}          product = signed {("*" | "/") signed}
chain     = sum {relation sum}                 signed  = {"+" | "-"} atom ["!"] ["^" signed]
sum       = product {("+" | "-") product}      atom    = number | name | name(…) | E[…] | (…) | […]
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import sympy as sp

from symgm.errors import InputError
from symgm.formula.build import MAX_DEPTH, NUMBER, Builder, number
from symgm.formula.literal import add, divide, multiply, negative, power
from symgm.formula.nodes import bound_variables
from symgm.formula.rewrite import RELATIONS
from symgm.formula.symbols import has_index

_TOKEN = re.compile(
    rf"(?P<number>{NUMBER.pattern})|(?P<name>[^\W\d_²³¹⁰-⁹](?:_\{{\w+\}}|[^\W²³¹⁰-⁹])*|∞)"
    r"""|(?P<side>'[-+]'|"[-+]")|(?P<sign>\*\*|[<>=!]=|\S)"""
)
_SPELLINGS = {"**": "^", "==": "=", "≤": "<=", "≥": ">=", "≠": "!=", "−": "-", "×": "*", "·": "*", "∞": "oo"}
_CLOSING = {"(": ")", "[": "]"}


class Reading(NamedTuple):
    """What a reader returns: sides, the relations between them, and each side's text if a lone decimal."""

    sides: tuple[Any, ...]
    operators: tuple[str, ...]
    printed: tuple[str | None, ...]


class _Token(NamedTuple):
    kind: str | None
    text: str
    position: int


def misread(text: str, position: int, cause: str) -> InputError:
    """The error for a fault at `position` of a formula's text."""
    start = max(position - 40, 0)
    excerpt = ("…" if start else "") + text[start : position + 30] + ("…" if text[position + 30 :] else "")
    return InputError(f"{cause}, at character {position + 1} of “{' '.join(excerpt.split())}”")


def read_typed(text: str, builder: Builder) -> Reading:
    """Read a formula or a chain of relations."""
    parser = _Parser(text, builder)
    reading = parser.chain()
    if parser.next.kind:
        raise parser.unexpected()
    return reading


class _Parser:
    def __init__(self, text: str, builder: Builder) -> None:
        self.text, self.builder = text, builder
        self.tokens = [
            _Token(m.lastgroup, _SPELLINGS.get(m[0], m[0]), m.start()) for m in _TOKEN.finditer(text)
        ]
        self.tokens.append(_Token(None, "", len(text)))
        self.index = self.depth = 0

    @property
    def next(self) -> _Token:
        return self.tokens[self.index]

    def take(self, *texts: str) -> _Token | None:
        if self.next.text not in texts:
            return None
        self.index += 1
        return self.tokens[self.index - 1]

    def unexpected(self) -> InputError:
        kind, text, position = self.next
        if kind is None:
            return misread(self.text, position, "the formula ends too early")
        juxtaposed = kind in ("name", "number") or text == "("
        cause = f"an operator such as * is missing before “{text}”" if juxtaposed else f"unexpected “{text}”"
        return misread(self.text, position, cause)

    def build(self, token: _Token, make: Callable[..., Any], *args: Any) -> Any:
        try:
            return make(*args)
        except (ValueError, TypeError, OverflowError) as error:  # SymPy's refusals, and InputError
            raise misread(self.text, token.position, str(error).strip()) from None

    def operand(self, token: _Token, value: Any) -> sp.Expr:
        if not isinstance(value, sp.Expr):
            raise misread(self.text, token.position, f"“{token.text}” needs numbers, not lists or conditions")
        return value

    def condition(self) -> Any:
        return self.joined("|", "Or", lambda: self.joined("&", "And", self.comparison))

    def joined(self, sign: str, name: str, read: Callable[[], Any]) -> Any:
        first, parts = self.next, [read()]
        while self.take(sign):
            parts.append(read())
        return parts[0] if len(parts) == 1 else self.build(first, self.builder.call, name, parts)

    def comparison(self) -> Any:
        first = self.next
        sides, operators, _ = self.chain()
        return self.build(first, self.builder.chain, sides, operators) if operators else sides[0]

    def chain(self) -> Reading:
        sides, operators, printed = list[Any](), list[_Token](), []
        while not sides or (token := self.take(*RELATIONS)):
            if sides and token:
                operators.append(token)
            start = self.index
            sides.append(self.sum())
            printed.append(self.lone_decimal(self.tokens[start : self.index]))
        for index, operator in enumerate(operators):
            self.operand(operator, sides[index])
            self.operand(operator, sides[index + 1])
        return Reading(tuple(sides), tuple(operator.text for operator in operators), tuple(printed))

    @staticmethod
    def lone_decimal(tokens: list[_Token]) -> str | None:
        *signs, last = tokens
        sign = "".join(token.text for token in signs)
        return (
            sign + last.text
            if sign in ("", "+", "-") and last.kind == "number" and "." in last.text
            else None
        )

    def sum(self) -> Any:
        terms = [self.product()]
        while token := self.take("+", "-"):
            self.operand(token, terms[0])
            term = self.operand(token, self.product())
            terms.append(term if token.text == "+" else negative(term))
        return terms[0] if len(terms) == 1 else add(*terms)

    def product(self) -> Any:
        factors = [self.signed()]
        while token := self.take("*", "/"):
            self.operand(token, factors[0])
            factor = self.operand(token, self.signed())
            factors.append(factor if token.text == "*" else self.build(token, divide, sp.S.One, factor))
        return factors[0] if len(factors) == 1 else multiply(*factors)

    def signed(self) -> Any:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise misread(self.text, self.next.position, f"a formula may nest at most {MAX_DEPTH} deep")
        if token := self.take("+", "-"):
            value = self.operand(token, self.signed())
            value = negative(value) if token.text == "-" else value
        else:
            value = self.atom()
            if token := self.take("!"):
                value = self.build(token, self.builder.call, "factorial", [value])
            if token := self.take("^"):
                operands = self.operand(token, value), self.operand(token, self.signed())
                value = self.build(token, power, *operands)
        self.depth -= 1
        return value

    def atom(self) -> Any:
        token = self.next
        if opening := self.take(*_CLOSING):
            items = self.items(opening)
            if any(isinstance(item, str) for item in items):
                raise misread(self.text, token.position, "'+' and '-' belong only in Limit")
            return items[0] if len(items) == 1 and opening.text == "(" else sp.Tuple(*items)
        if token.kind in (None, "sign"):
            raise self.unexpected()
        self.index += 1
        if token.kind == "number":
            return self.build(token, number, token.text)
        if token.kind == "side":
            return token.text[1]
        if opening := self.take("[" if token.text == "E" else "("):
            return self.call(token, self.items(opening))
        if token.text == "E" and self.next.text == "(":
            raise misread(self.text, token.position, "write E[…] for an expectation, or E*(…) for a product")
        return sp.true if token.text == "True" else self.builder.name(token.text)

    def call(self, token: _Token, args: list[Any]) -> Any:
        """x_i is one name, which would be taken for a constant in a sum or a limit over i."""
        node = self.build(token, self.builder.call, token.text, args)
        for x in bound_variables(node) if isinstance(node, sp.Sum | sp.Product | sp.Limit) else ():
            if indexed := sorted(name.name for name in node.args[0].free_symbols if has_index(name, x)):
                raise misread(
                    self.text, token.position, f"{indexed[0]} varies with {x}, but no formula says how"
                )
        return node

    def items(self, opening: _Token) -> list[Any]:
        items: list[Any] = []
        closing = _CLOSING[opening.text]
        while not self.take(closing):
            if self.next.kind is None:
                raise misread(self.text, opening.position, f"“{opening.text}” is never closed")
            if items and not self.take(","):
                raise self.unexpected()
            items.append(self.condition())
        return items
