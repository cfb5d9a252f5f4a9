"""What the typed parser adds for general claims: x[i], E[X | Y], f'(x), A' and [[a, b], [c, d]]."""

import sympy as sp

from symgm.formula.cursor import Token
from symgm.formula.general.build import AVERAGES, GeneralBuilder, matrix_of
from symgm.formula.general.nodes import Call, Element, Subscripted, Transpose
from symgm.formula.symbols import symbol
from symgm.formula.typed import TypedParser


class GeneralTypedParser(TypedParser):
    """Reads one typed text, with the products in their order."""

    builder: GeneralBuilder

    def atom(self) -> sp.Basic | str:
        if token := self.take("~"):
            self.descend()
            value, self.depth = self.call(token, "Not", self.atom()), self.depth - 1
            return value
        value = self._primary()
        while isinstance(value, sp.Expr):
            if opening := self.take("["):
                indices = self.numbers(opening, *self.items(opening) or [None])
                value = (Subscripted if value.is_Symbol else Element)(value, *indices)
            elif self._may_be_array(value) and (marks := self._transposition_marks()):
                value, self.index = Transpose(value), self.index + marks
            else:
                break
        return value

    def _primary(self) -> sp.Basic | str:
        token, following = self.next, self.peek(1).text
        name = symbol(token.text) if token.kind == "name" else None
        if name in self.builder.functions:
            return self._function(self.advance())
        if token.text in AVERAGES and (
            following == "(" or (following == "[" and not self.builder.has_array(name))
        ):
            return self.average(self.advance(), self.advance())
        if (token.text, following) == ("[", "["):
            return self.build(token, matrix_of, super().atom())
        if token.text in ("pi", "π", "e") and following == "[":
            return symbol(self.advance().text)
        return super().atom()

    def _may_be_array(self, value: sp.Expr) -> bool:
        """Tell whether the value holds an array, or is the X of a text that has X'*X."""
        is_gram = (
            value.is_Symbol and value.name.isupper() and f"{value}'*{value}" in self.text.replace(" ", "")
        )
        return is_gram or self.builder.has_array(value)

    def _transposition_marks(self) -> int:
        """Count the tokens of a ', a .T or a ^T at the cursor."""
        is_marked = self.peek(1).text == "T" and self.next.text in (
            ".",
            *["^"] * (not self.builder.is_number(symbol("T"))),
        )
        return 1 if self.next.text == "'" else 2 * is_marked

    def _function(self, token: Token) -> sp.Expr:
        primes = self.primes()
        order = sp.Integer(primes)
        if not primes and self.peek(1).text == "(" and self.take("^"):
            [order] = self.numbers(token, super().atom())
        if not (opening := self.take("(")):
            raise self.error(token, "the function %s needs its arguments in brackets")
        name, _, *args = self.call(token, token.text, *self.items(opening)).args
        if order != 0 and args[1:]:
            raise self.error(token, "primes mark the derivative of a function of one argument")
        return Call(name, order, *args)
