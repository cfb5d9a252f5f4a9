"""The reader of LaTeX formulas, by recursive descent.

chain = sum {relation sum}                     product = factor {["\\cdot" | "/"] factor}
sum   = product {("+" | "-") product}          factor  = operator | (call | name | atom) ["!"] ["^" argument]

Operators such as \\int are in calculus.py, calls in calls.py and atoms in atoms.py. Where
readers would disagree (a/bc, 2\\frac12, f(x) for an unknown f), the text is refused, with its position.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sympy as sp

from symgm.formula.build import MAX_DEPTH, Builder, number
from symgm.formula.latex.atoms import read_atom
from symgm.formula.latex.calls import function_named, read_call
from symgm.formula.latex.identifiers import ACCENTS, GREEK, OPERATORS, is_letter, read_name
from symgm.formula.latex.lexer import CLOSING, ENDS, Cursor, Token, tokenize
from symgm.formula.latex.numbers import check_adjacent, digits, printed_decimal
from symgm.formula.latex.operators import at_differential, at_evaluation, read_evaluation, read_operator
from symgm.formula.literal import add, divide, multiply, negative, power
from symgm.formula.rewrite import RELATIONS
from symgm.formula.symbols import symbol
from symgm.formula.typed import Reading

Function = Callable[[Sequence[sp.Expr]], sp.Expr]


def read_latex(text: str, builder: Builder) -> Reading:
    """Read a formula or a chain of relations."""
    return Reader(text, builder).read()


class Reader(Cursor):
    """Reads one text. `functions` are those that an author has defined, by their names."""

    def __init__(
        self, text: str, builder: Builder, functions: Mapping[sp.Symbol, Function] | None = None
    ) -> None:
        self.builder, self.functions = builder, functions or {}
        super().__init__(text, tokenize(text, self._is_word))
        self.sequences: dict[str, Function] = {}  # those of an index, by their letters
        self.depth = 0
        self.in_bars = False
        self.upright_d = any(t.text == "d" and t.font == "upright" for t in self.tokens)
        self.phi_is_normal = any(t.text == r"\Phi" for t in self.tokens)
        self.alone: set[sp.Expr] = set()  # names that stand where only a number can
        self.multipliers: list[tuple[sp.Expr, Token]] = []  # names taken to multiply a bracket
        self.conventions: list[tuple[str, Token]] = []  # letters taken for the functions they usually are
        self.integrals: list[sp.Symbol | None] = []  # the open ones, each with its variable once that is met
        self.bound: list[sp.Symbol] = []  # by operators in the earlier terms of the sums being read

    def _is_word(self, letters: str, following: str) -> bool:
        if symbol(letters) in self.builder.variables:
            return True
        if following == "(" and (function_named(letters) or (self.builder.laws and len(letters) > 2)):
            return True
        prose = letters in ("and", "for") or (len(letters) > 4 and letters.isalpha() and "d" not in letters)
        return prose or letters in GREEK or letters in OPERATORS or letters == "oo"

    def read(self) -> Reading:
        reading = self.chain()
        if self.next.text:
            raise self.unexpected()
        for name, token in self.multipliers:
            if name not in self.alone and name not in self.builder.variables:
                cause = f"{name} is no known function; for a product, give it a range or write \\cdot"
                raise self.error(token, cause)
        for letter, token in self.conventions:
            if symbol(letter) in self.alone:
                raise self.error(token, f"{letter} is used as a function and as a number; give it a range")
        return reading

    def chain(self) -> Reading:
        sides, operators, printed = [], list[Token](), []
        while True:
            printed.append(printed_decimal(self, after_equals=bool(operators) and operators[-1].text == "="))
            sides.append(self.sum())
            if not operators and self.take(r"\in"):
                return self.interval(sides[0])
            if not (token := self.take(*RELATIONS)):
                break
            operators.append(token)
        for token, left, right in zip(operators, sides, sides[1:], strict=False):
            self.numbers(token, left, right)
        return Reading(tuple(sides), tuple(token.text for token in operators), tuple(printed))

    def interval(self, x: sp.Expr) -> Reading:
        if self.take(r"\mathbb{R}"):
            return Reading((-sp.oo, x, sp.oo), ("<", "<"), (None,) * 3)
        opening = self.take("(", "[")
        low = opening and self.formula()
        high = self.formula() if opening and self.take(",") else None
        if not (opening and high is not None and (closing := self.take(")", "]"))):
            raise self.error(self.next, "expected an interval, such as (0, 1]")
        operators = ("<" if opening.text == "(" else "<=", "<" if closing.text == ")" else "<=")
        return Reading((low, *self.numbers(opening, x), high), operators, (None,) * 3)

    def condition(self) -> Any:
        """Relations joined by the words "and" or "or"; or just a formula."""
        first, parts, words = self.next, [self.comparison()], set()
        while word := self.take("and", "or"):
            words.add(word.text)
            parts.append(self.comparison())
        if len(words) > 1:
            raise self.error(first, "a mix of “and” and “or” needs brackets")
        return self.call(first, words.pop().title(), *parts) if words else parts[0]

    def comparison(self) -> Any:
        first, (sides, operators, _) = self.next, self.chain()
        return self.build(first, self.builder.chain, sides, operators) if operators else sides[0]

    def numbers(self, token: Token, *values: Any) -> tuple[sp.Expr, ...]:
        if not all(isinstance(value, sp.Expr) for value in values):
            raise self.error(token, "expected a number here, not a list or a condition")
        return values

    def call(self, token: Token, name: str, *args: Any) -> Any:
        return self.build(token, self.builder.call, name, args)

    def formula(self) -> sp.Expr:
        return self.numbers(self.next, self.sum())[0]

    def sum(self, first: Any = None) -> Any:
        start, since = self.next, len(self.bound)
        terms = [read_evaluation(self, self.product(first), [])]
        while not any(self.integrals[-1:]) and (token := self.take("+", "-")):
            bound = set(self.bound[since:])
            [term] = self.numbers(token, read_evaluation(self, self.product(), terms))
            if bound and (leaked := bound & term.free_symbols):
                cause = f"does the operator over {min(map(str, leaked))} take in this term? Add brackets"
                raise self.error(token, cause)
            terms.append(term if token.text == "+" else negative(term))
        del self.bound[since:]
        return terms[0] if len(terms) == 1 else add(*self.numbers(start, *terms))

    def product(self, first: Any = None) -> Any:
        return self.multiplied(self.factors(first))

    def multiplied(self, factors: list[tuple[Token, Any]]) -> Any:
        values = [value for _, value in factors]
        return multiply(*self.numbers(factors[0][0], *values)) if values[1:] else values[0]

    def factors(self, first: Any = None) -> list[tuple[Token, Any]]:
        """Each with its first token, which may be a sign of multiplication or division."""
        factors = [(self.next, self.signed() if first is None else first)]
        while True:
            if token := self.take(r"\cdot", "*"):
                factors.append((token, self.signed()))
            elif token := self.take("/", r"\div"):
                factors.append((token, self.divide(token, sp.S.One, self.signed())))
                if self.at_factor():
                    raise self.error(self.next, "is this factor above or below the slash? Use \\frac")
            elif self.at_factor():
                check_adjacent(self, factors[-1][1])
                factors.append((self.next, self.factor()))
            else:
                return factors

    def divide(self, token: Token, top: Any, bottom: Any) -> sp.Expr:
        return self.build(token, divide, *self.numbers(token, top, bottom))

    def at_factor(self) -> bool:
        closes = self.next.text in ENDS or (self.next.text == "|" and self.in_bars)
        return not (closes or at_evaluation(self) or (self.integrals and at_differential(self)))

    def signed(self) -> Any:
        start, is_negative = self.next, False
        while token := self.take("+", "-"):
            is_negative ^= token.text == "-"
        value = self.factor()
        return negative(*self.numbers(start, value)) if is_negative else value

    def factor(self) -> Any:
        return self.inner(self._factor)

    def inner(self, read: Callable[[], Any]) -> Any:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self.error(self.next, f"a formula may nest at most {MAX_DEPTH} deep")
        value = read()
        self.depth -= 1
        return value

    def _factor(self) -> Any:
        if (value := read_operator(self)) is not None:
            return value
        if (value := read_call(self)) is not None:
            return self.raised(value)
        if is_letter(self.next) or self.next.text[1:] in ACCENTS:
            return self.named()
        return self.raised(read_atom(self))

    def raised(self, value: Any) -> Any:
        """The value with its factorial and its power."""
        if token := self.take("!"):
            value = self.call(token, "factorial", value)
        if token := self.take("^"):
            if self.spelling() == ["+"]:
                return self.positive_part(token, value)
            inside = self.spelling()
            if inside[:1] == ["("] and inside.index(")" if ")" in inside else "(") == len(inside) - 1:
                raise self.error(token, "an exponent in brackets marks a derivative or an index, not a power")
            value = self.build(token, power, *self.numbers(token, value, self.argument()))
        return value

    def positive_part(self, token: Token, value: Any) -> sp.Expr:
        self.index += self.span()
        return self.call(token, "Max", value, sp.S.Zero)

    def named(self) -> sp.Expr:
        token, name = self.next, read_name(self)
        if name is None:
            raise self.error(token, "only a letter can take an accent, and only letters and digits an index")
        value = sp.oo if name == "oo" else self.builder.name(name)
        if token.font not in ("", "italic") and value not in (*self.builder.variables, sp.E, sp.oo):
            hint = "; write \\%s" if token.text in GREEK else ""
            raise self.error(token, f"“%s” is no known name or function{hint}")
        if self.peek(-1).text.isdigit() and self.next.text.isdigit() and not self.next.before:
            raise self.error(self.next, "TeX takes one digit only; add braces")
        result = self.raised(value)
        bracket = self.next.text in CLOSING and self.peek(-1).text != "!"
        if bracket and self.holds_one_item() and (value.is_Symbol or result == value):
            raise self.error(token, f"{name} is no known function; for a product, write \\cdot")
        if bracket and self.next.before != "," and value.is_Symbol:
            self.multipliers.append((value, token))
        else:
            self.alone.add(value)
        return result

    def holds_one_item(self) -> bool:
        """Whether the next bracket holds a list, or one name or number: a factor would need no bracket."""
        start = self.index
        self.advance()
        if read_name(self) is None:
            self.index += len(digits(self))
        opening, following = self.tokens[start], self.peek(1).text
        needed = following == "_" or (following in ("^", "!") and opening.before == ",")  # (a)_n, (ρ*)²
        found = self.next.text == "," or (self.next.text == CLOSING[opening.text] and not needed)
        self.index = start
        return found

    def argument(self, more: bool = False) -> sp.Expr:
        """A command's argument: a group, or else one token. With `more`, another follows it."""
        token = self.next
        if token.text == "{":
            return self.numbers(token, self.group())[0]
        if token.text in (r"\frac", r"\sqrt", r"\infty"):
            return self.inner(lambda: read_atom(self))
        if digits(self)[:1].isdigit():
            if len(digits(self)) > 1 and not (more or self.peek(1).before):
                raise self.error(token, "TeX takes one digit only; add braces")
            return self.build(token, number, self.advance().text)
        if not is_letter(token):
            raise self.error(token, "expected a letter, a digit or braces")
        value = self.builder.name(self.advance().text)
        self.alone.add(value)
        return value

    def nested(self, read: Callable[[], Any]) -> Any:
        """Read within brackets, where no bar is open."""
        outer, self.in_bars = self.in_bars, False
        value = read()
        self.in_bars = outer
        return value

    def group(self, first: Any = None, opening: Token | None = None) -> Any:
        opening = opening or self.advance()
        value = self.nested(lambda: self.sum(first))
        if token := self.take(r"\over"):
            value = self.divide(token, value, self.nested(self.sum))
        elif token := self.take(r"\choose"):
            value = self.call(token, "binomial", value, self.nested(self.sum))
        self.close(opening, "}")
        return value

    def items(self, *separators: str) -> list[Any]:
        """What stands between the brackets at the cursor."""
        opening = self.advance()
        items = [self.nested(self.condition)]
        while self.take(",", *separators):
            items.append(self.nested(self.condition))
        self.close(opening, CLOSING[opening.text])
        return items
