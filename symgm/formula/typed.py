"""The parser of typed formulas, by recursive descent. Nothing that it reads is ever executed.

condition = chain {("&" | "|") chain}          product = signed {("*" | "/") signed}
chain     = sum {relation sum}                 signed  = {"+" | "-"} atom ["!"] ["^" signed]
sum       = product {("+" | "-") product}      atom    = number | name | name(…) | E[…] | (…) | […]
"""

import re
from collections.abc import Callable

import sympy as sp

from symgm.errors import InputError
from symgm.formula.build import AVERAGES, NUMBER, Builder, number
from symgm.formula.cursor import Parser, Reading, Token
from symgm.formula.literal import add, divide, negative
from symgm.formula.nodes import bound_variables
from symgm.formula.rewrite import RELATIONS
from symgm.formula.symbols import has_index

_TOKEN = re.compile(
    rf"(?P<number>{NUMBER.pattern})|(?P<name>[^\W\d_²³¹⁰-⁹](?:_\{{\w+\}}|[^\W²³¹⁰-⁹])*|∞)"
    r"""|(?P<side>'[-+]'|"[-+]")|(?P<sign>\*\*|[<>=!]=|\S)"""
)
_SPELLINGS = {"**": "^", "==": "=", "≤": "<=", "≥": ">=", "≠": "!=", "−": "-", "×": "*", "·": "*", "∞": "oo"}
_CLOSING = {"(": ")", "[": "]"}


class TypedParser(Parser):
    """Reads one typed text. A rule returns a formula, a condition, a Tuple, or a limit's side as a string."""

    NEEDS_NUMBERS = "“%s” needs numbers, not lists or conditions"

    def __init__(self, text: str, builder: Builder) -> None:
        matches = _TOKEN.finditer(text)
        tokens = [Token(_SPELLINGS.get(m[0], m[0]), m.start(), kind=m.lastgroup) for m in matches]
        super().__init__(text, tokens, builder)

    def unexpected(self) -> InputError:
        if self.next.kind in ("name", "number") or self.next.text == "(":
            return self.error(self.next, "an operator such as * is missing before “%s”")
        return super().unexpected()

    def condition(self) -> sp.Basic:
        return self.joined("|", "Or", self.conjunction)

    def conjunction(self) -> sp.Basic:
        return self.joined("&", "And", self.comparison)

    def joined(self, sign: str, connective: str, read: Callable[[], sp.Basic]) -> sp.Basic:
        first, parts = self.next, [read()]
        while self.take(sign):
            parts.append(read())
        return parts[0] if len(parts) == 1 else self.call(first, connective, *parts)

    def chain(self) -> Reading:
        sides, operators, printed = list[sp.Basic](), list[Token](), list[str | None]()
        while True:
            start = self.index
            sides.append(self.sum())
            printed.append(_lone_decimal(self.tokens[start : self.index]))
            if not (token := self.take(*RELATIONS)):
                return self.reading(sides, operators, printed)
            operators.append(token)

    def sum(self) -> sp.Basic:
        terms = [self.product()]
        while token := self.take("+", "-"):
            _, term = self.numbers(token, terms[0], self.product())
            terms.append(term if token.text == "+" else negative(term))
        return terms[0] if len(terms) == 1 else add(*terms)

    def product(self) -> sp.Basic:
        factors = [self.signed()]
        while token := self.take("*", "/"):
            _, factor = self.numbers(token, factors[0], self.signed())
            factors.append(factor if token.text == "*" else self.build(token, divide, sp.S.One, factor))
        return factors[0] if len(factors) == 1 else self.builder.product(*factors)

    def signed(self) -> sp.Basic:
        self.descend()
        if token := self.take("+", "-"):
            [value] = self.numbers(token, self.signed())
            value = negative(value) if token.text == "-" else value
        else:
            value = self.atom()
            if token := self.take("!"):
                value = self.call(token, "factorial", value)
            if token := self.take("^"):
                value = self.build(token, self.builder.power, *self.numbers(token, value, self.signed()))
        self.depth -= 1
        return value

    def atom(self) -> sp.Basic | str:
        if opening := self.take(*_CLOSING):
            items = self.items(opening, is_call=False)
            if any(isinstance(item, str) for item in items):
                raise self.error(opening, "'+' and '-' belong only in Limit")
            is_grouping = len(items) == 1 and opening.text == "(" and self.peek(-2).text != ","
            return items[0] if is_grouping else sp.Tuple(*items)
        if self.next.kind in (None, "sign"):
            raise self.unexpected()
        token = self.advance()
        if token.kind == "number":
            return self.build(token, number, token.text)
        if token.kind == "side":
            return token.text[1]
        if self.is_average(token):
            return self.average(token, self.advance())
        if opening := self.take(*"(" * (token.text != "E")):
            with self.builder.arguments_of(token.text):
                items = self.items(opening)
            return self.without_bound_subscripts(token, self.call(token, token.text, *items))
        if token.text == "E" and self.next.text == "(":
            raise self.error(token, "write E[…] for an expectation, or E*(…) for a product")
        if token.text in AVERAGES and self.next.text == "[" and len(token.text) > 2:
            raise self.error(token, "%s[…] needs a law in the conditions, such as X ~ Poisson(lambda)")
        return sp.true if token.text == "True" else self.builder.name(token.text)

    def is_average(self, token: Token) -> bool:
        """Tell whether the name just read starts E[…] or the like. Without a law, only E[ and P[ do."""
        brackets = "[(" if self.builder.random else "[" * (token.text in ("E", "P"))
        return token.text in AVERAGES and self.next.text in tuple(brackets)

    def average(self, token: Token, opening: Token) -> sp.Expr:
        """Read the brackets of E[…] and its like, in which a bar means "given"."""
        operands = self.separated(self.conjunction)
        given = self.separated(self.conjunction) if self.take("|") else []
        self.close(opening, _CLOSING[opening.text])
        return self.build(token, self.builder.average, token.text, operands, given)

    def without_bound_subscripts(self, token: Token, node: sp.Basic) -> sp.Basic:
        """Return the node, unless it is a sum or a limit over i that would take x_i for a constant."""
        for x in bound_variables(node) if isinstance(node, sp.Sum | sp.Product | sp.Limit) else ():
            if indexed := sorted(name.name for name in node.args[0].free_symbols if has_index(name, x)):
                raise self.error(token, f"{indexed[0]} varies with {x}, but no formula says how")
        return node

    def items(self, opening: Token, is_call: bool = True) -> list[sp.Basic]:
        """Read what commas separate, up to the bracket that closes `opening`."""
        items: list[sp.Basic] = []
        closing = _CLOSING[opening.text]
        while self.next.text not in ("", closing) and (not items or self.take(",")):
            if len(items) == 1 and self.next.text == closing == ")" and not is_call:
                break  # SymPy prints a list of one as (a,)
            items.append(self.condition())
        self.close(opening, closing)
        return items


def _lone_decimal(tokens: list[Token]) -> str | None:
    *signs, last = tokens
    sign = "".join(token.text for token in signs)
    return sign + last.text if sign in ("", "+", "-") and last.kind == "number" and "." in last.text else None
