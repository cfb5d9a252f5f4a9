"""The parser of general claims in LaTeX: norms, traces, unknown functions and gradients, and the rest."""

from collections.abc import Sequence
from functools import partial

import sympy as sp

from symgm.formula.cursor import Reading, Token
from symgm.formula.general import nodes
from symgm.formula.general.build import CALLS, SPELLINGS, differentials
from symgm.formula.general.latex.averages import read_average, read_one
from symgm.formula.general.latex.grammar import NORM, ONE, TOP, GeneralReader
from symgm.formula.general.latex.indices import read_indexed_name, read_indices, read_over_indices
from symgm.formula.general.nodes import DOT, Call, Element, name_of, parts
from symgm.formula.latex.calls import read_arguments
from symgm.formula.latex.identifiers import ACCENTS, is_letter, read_name
from symgm.formula.latex.lexer import CLOSING
from symgm.formula.latex.operators import at_derivative, read_differentiated, read_operator
from symgm.formula.nodes import Sup
from symgm.formula.symbols import fresh_symbol, symbol

_SPECIAL = ("E", "H", "I", "J", "K", "Y")  # with an index, each of these may be a special function


class GeneralLatexParser(GeneralReader):
    """Reads one LaTeX text, with the products in their order."""

    def read(self) -> Reading:
        """Read the whole text, and refuse it if one letter is both bold and not."""
        self.fonts: dict[sp.Symbol, dict[bool, Token]] = {}
        reading = super().read()
        for name, tokens in self.fonts.items():
            if len(tokens) > 1 and name.name != "I":
                raise self.error(tokens[False], f"is this {name} the bold one? Use one font, or two letters")
        return reading

    def factor(self) -> sp.Basic:
        self.descend()
        shared = (partial(read_over_indices, self), partial(read_average, self))
        rules = (*shared, self._fenced, self._matrix_call, self._function, self._gradient, self._letter)
        value = next((found for rule in rules if (found := rule()) is not None), None)
        self.depth -= 1
        return super().factor() if value is None else value

    def named(self) -> sp.Expr:
        start, token = self.index, self.peek(int(self.next.text[1:] in ACCENTS))
        if (value := read_indexed_name(self)) is not None:
            return value
        name, self.index = symbol(read_name(self) or "?"), start
        self.fonts.setdefault(name, {}).setdefault(token.kind == "bold", token)
        if token.kind == "bold":
            self.builder.bold.add(name)
        if token.kind == "bold" or (self.has_matrices and name.name[0].isupper()):
            self.builder.variables |= {name} - {symbol("T")}  # so that it multiplies a bracket
        return super().named()

    def _letter(self) -> sp.Expr | None:
        """Read a letter that is a matrix or data here, although it might name a special function."""
        token = self.next
        if not is_letter(token) or token.font or token.text == "N" * self.builder.laws:
            return None
        ahead = 2 + self.span(2)
        is_call = self.peek(1).text == "_" and (token.text == "H" or self.peek(ahead).text == "(")
        is_declared = symbol(token.text) in self.builder.kinds
        is_plain = token.kind == "bold" or is_declared or (self.has_matrices and token.text.isupper())
        return self.named() if is_plain or (token.text in _SPECIAL and not is_call) else None

    def _fenced(self) -> sp.Expr | None:
        """Read a norm, an inner product, a bold 1, or an entry of a matrix in brackets."""
        if token := self.take(ONE):
            return self.raised(read_one(self, token))
        if token := self.take(r"\langle"):
            first = self.nested(self.formula)
            self.close(token, ",")
            value = nodes.Inner(first, self.nested(self.formula))
            self.close(token, r"\rangle")
            return self.raised(value)
        if self.next.text == NORM:
            return self.raised(self._norm(self.advance()))
        end = self.bracket_length() if self.has_matrices and self.next.text in CLOSING else 0
        spelt = self.spelling(end + 1) if end and self.peek(end).text == "_" else ["="]
        has_limits = self.next.text == "[" and self.peek(end + 1 + self.span(end + 1)).text == "^"
        if "=" in spelt or spelt == ["+"] or has_limits:
            return None
        [value, *_] = self.numbers(self.next, *self.items()[:1])
        return self.raised(Element(value, *read_indices(self)))

    def _norm(self, token: Token) -> sp.Expr:
        outer, self.in_norm, self.in_bars = (self.in_norm, self.in_bars), True, False
        value, (self.in_norm, self.in_bars) = self.formula(), outer
        self.close(token, r"\rVert" if self.next.text == r"\rVert" else NORM)
        raised = 1 + self.span(1) if self.next.text == "^" else 0
        if self.peek(raised).text != "_":
            return nodes.Norm(value)
        at, self.index = self.index, self.index + raised + 1
        index = symbol("fro") if self.spelling() == ["F"] and self.advance() else self.argument()
        self.tokens[at : self.index], self.index = self.tokens[at : at + raised], at
        return self.call(token, "norm", value, index)

    def _matrix_call(self) -> sp.Expr | None:
        """Read tr(A), det A, and the other typed names as operators."""
        token = self.next
        word = token.text if token.font else token.text[1:]
        if (name := SPELLINGS.get(word, word)) not in CALLS or word == "dot" or token.text == r"\div":
            return None
        self.advance()
        if name == "divergence" and self._at_function():
            return self._differentiated(token, nodes.Divergence, DOT)
        if self.next.text in CLOSING or (self.next.text == "{" and self.peek(1).text in CLOSING):
            value = read_arguments(self, token, lambda args: self.builder.call(name, args))
            result = self.raised(value)
            if name == "trace" and not name_of(value.args[0]) and result.func is not value.func:
                raise self.error(token, "is the power inside or outside this trace? Add brackets")
            return result
        factors = [self.factor()]
        while self._at_name() and self.next.before != "," and self.at_factor():
            factors.append(self.factor())
        if name == "trace" and self.next.text == "(":
            raise self.error(self.next, "where does the argument of the trace end? Add brackets")
        return self.call(token, name, self.builder.product(*self.numbers(token, *factors)))

    def _at_name(self) -> bool:
        return (is_letter(self.next) and not self.next.font) or self.next.text[1:] in ACCENTS

    def _at_function(self) -> bool:
        start, name = self.index, read_name(self)
        self.index = start
        names = [name or "?", self.next.text] if is_letter(self.next) else [name or "?"]
        return any(symbol(each) in self.builder.functions for each in names)

    def _function(self) -> sp.Expr | None:
        return self.raised(self._function_call()) if self._at_function() else None

    def _function_call(self) -> sp.Expr:
        """Read f(x), f''(x) or f^{(n)}(x); or g_i(x), an entry; or f_y(x, y), a partial derivative."""
        token, start, indices = self.next, self.index, []
        if (name := symbol(read_name(self) or "?")) not in self.builder.functions:
            self.index = start
            name, indices = symbol(self.advance().text), read_indices(self)
        order = sp.Integer(self.primes())
        if self.next.text == "^" and (marks := self.spelling(1))[:1] in (["("], ["'"]):
            self.advance()
            order = self.argument() if marks[0] == "(" else sp.Integer(len(marks))
            self.index += self.span() * (marks[0] == "'")

        def make(args: Sequence[sp.Expr]) -> sp.Expr:
            value = Call(name, order, *self.builder.call(name.name, args).args[2:])
            if order != 0 and args[1:]:
                raise ValueError("primes mark the derivative of a function of one argument")
            if not indices or set(indices) <= set(args) == sp.Tuple(*args).free_symbols:
                return differentials(value, *indices)
            if not all(x.free_symbols and x.free_symbols <= set(self.open_indices) for x in indices):
                raise ValueError("is this index an entry or a derivative? Write ∂/∂x, or sum over it")
            return Element(value, *indices)

        return read_arguments(self, token, make)

    def _gradient(self) -> sp.Expr | None:
        """Read ∇f, ∇²f, ∇·g, Δf or ∂_x f; or a derivative in a transposed vector, which is a Jacobian."""
        token = self.next
        if token.text == r"\frac" and self.spelling(1 + self.span(1))[-2:] in (["^", TOP], ["^", "T"]):
            if not at_derivative(self):
                return None
            end = self.index + self.span(1) + self.span(1 + self.span(1))
            del self.tokens[end - 2 : end]
            [derivative] = self.numbers(token, read_operator(self))
            return nodes.Jacobian(*differentials(derivative.expr, *derivative.variables).args)
        if not (self.take(r"\nabla") or (self.peek(1).text == "_" and self.take(r"\partial"))):
            start, is_laplacian = self.index, self.take(r"\Delta") and self._at_function()
            self.index = self.index if is_laplacian else start
            return self._differentiated(token, nodes.Laplacian, DOT) if is_laplacian else None
        marks: dict[str, sp.Expr] = {}
        while mark := self.take(*{"_", "^"} - marks.keys()):
            marks[mark.text] = self.argument()
        x, order = marks.get("_", DOT), marks.get("^", 1)
        if not x.is_Symbol or order not in (1, 2) or (token.text == r"\partial" and x.name in "ijk"):
            raise self.error(token, "“%s” takes a variable below it, and at most a 2 above it")
        kind = (
            nodes.Hessian if order == 2 else nodes.Divergence if self.take(r"\cdot") else nodes.Differential
        )
        return self._differentiated(token, kind, x)

    def _differentiated(self, token: Token, kind: type, x: sp.Symbol) -> sp.Expr:
        """Read what ∇ applies to. If it names no variable, that is the function's argument, or the vector."""
        if self._at_function() or self.next.text in (r"\log", r"\ln"):
            body = self._function_call() if self._at_function() else self.factor()
        else:
            body = read_differentiated(self, x)
        if x is DOT and isinstance(body, Call) and not body.args[2].is_Symbol and not body.args[3:]:
            own = fresh_symbol("uvw", body, *self.builder.variables)  # ∇f(Ax) is the gradient of f, at Ax
            return self.raised(Sup(kind(Call(*body.args[:2], own), own), (own, body.args[2], body.args[2])))
        if x is DOT:
            arguments = {arg for call in parts(body, Call) for arg in call.args[2:]}
            vectors = {y for y in body.free_symbols if y.name.islower() and self.builder.has_array(y)}
            choices = (arguments, vectors, body.free_symbols & {symbol("x")})
            if not (x := next((min(c) for c in choices if len(c) == 1 and min(c).is_Symbol), None)):
                raise self.error(
                    token, "in which variable is this derivative? Write it below, as in \\nabla_x"
                )
        return self.raised(kind(body, x))
