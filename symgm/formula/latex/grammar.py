"""The core of the grammar of LaTeX formulas, and the state that all its rules share.

chain = sum {relation sum}                     product = factor {["\\cdot" | "/"] factor}
sum   = product {("+" | "-") product}          factor  = operator | (call | name | atom) ["!"] ["^" argument]

The rules for operators, calls and atoms are functions of a Reader, each kind in a module of its own, and
parser.py joins them to this core. Where readers would disagree (a/bc, 2\\frac12, f(x) for an unknown f), the
text is refused, with its position. The digits of a number are separate tokens, which are joined here.
"""

import re
from abc import abstractmethod
from collections.abc import Callable, Sequence
from itertools import count, takewhile

import sympy as sp

from symgm.formula.build import NUMBER, Builder, number
from symgm.formula.cursor import Built, Cursor, Parser, Reading, Token
from symgm.formula.latex.identifiers import is_letter, read_name
from symgm.formula.latex.lexer import CLOSERS, CLOSING, ENDS
from symgm.formula.literal import add, divide, negative
from symgm.formula.rewrite import RELATIONS
from symgm.formula.symbols import symbol

Function = Callable[[Sequence[sp.Expr]], sp.Expr]
_IN_DECIMALS = {*"0123456789.+-e^{}", r"\cdot", r"\dots"}
_PRINTED = re.compile(r"([-+]?\d*\.\d+)(\\dots)?(?:e([-+]?\d+)|\\cdot10\^(?:(\d)|\{([-+]?\d+)\}))?")


class Reader(Parser):
    """Reads one text. A rule returns a formula, a condition, or a Tuple for a list in brackets."""

    def __init__(self, text: str, tokens: list[Token], builder: Builder) -> None:
        super().__init__(text, tokens, builder)
        self.in_bars = False  # whether the next | closes an absolute value
        self.upright_d = any(t.text == "d" and t.font == "upright" for t in tokens)
        self.phi_is_normal = any(t.text == r"\Phi" for t in tokens)
        self.as_numbers: set[sp.Expr] = set()  # names that stand where only a number can
        self.multipliers: list[tuple[sp.Expr, Token]] = []  # names taken to multiply a bracket
        self.conventions: list[tuple[str, Token]] = []  # letters taken for the functions they usually are
        self.integrals: list[sp.Symbol | None] = []  # the open ones, each with its variable once that is met
        self.bound: list[sp.Symbol] = []  # by operators in the earlier terms of the sums being read

    @abstractmethod
    def factor(self) -> sp.Basic:
        """Read one factor, with its power."""

    @abstractmethod
    def atom(self) -> sp.Basic:
        """Read a number, a fraction, a root or something in brackets, without its power."""

    @abstractmethod
    def term(self, earlier: list[sp.Expr], first: sp.Basic | None = None) -> sp.Basic:
        """Read a product, and any evaluation bar after it. `earlier` are the sum's terms so far."""

    def chain(self) -> Reading:
        sides, operators, printed = list[sp.Basic](), list[Token](), list[str | None]()
        while True:
            printed.append(_printed_decimal(self, after_equals=bool(operators) and operators[-1].text == "="))
            sides.append(self.sum())
            if not operators and self.take(r"\in"):
                return self.interval(sides[0])
            if not (token := self.take(*RELATIONS)):
                return self.reading(sides, operators, printed)
            operators.append(token)

    def interval(self, x: sp.Expr) -> Reading:
        """Read the interval after “x ∈”, as a chain of two inequalities."""
        if self.take(r"\mathbb{R}"):
            return Reading((-sp.oo, x, sp.oo), ("<", "<"), (None,) * 3)
        opening = self.take("(", "[")
        low = opening and self.formula()
        high = self.formula() if opening and self.take(",") else None
        if not (opening and high is not None and (closing := self.take(")", "]"))):
            raise self.error(self.next, "expected an interval, such as (0, 1]")
        operators = ("<" if opening.text == "(" else "<=", "<" if closing.text == ")" else "<=")
        return Reading((low, *self.numbers(opening, x), high), operators, (None,) * 3)

    def condition(self) -> sp.Basic:
        """Read relations that the words "and" or "or" join, or else just a formula."""
        first, parts, words = self.next, [self.comparison()], set()
        while word := self.take("and", "or"):
            words.add(word.text)
            parts.append(self.comparison())
        if len(words) > 1:
            raise self.error(first, "a mix of “and” and “or” needs brackets")
        return self.call(first, words.pop().title(), *parts) if words else parts[0]

    def bracket_length(self) -> int:
        """Count the tokens of the bracket at the cursor, with both its ends."""
        depth = length = 0
        while not length or (depth > 0 and self.peek(length).text):
            text = self.peek(length).text
            depth, length = depth + (text in CLOSING) - (text in CLOSING.values()), length + 1
        return length

    def formula(self) -> sp.Expr:
        """Read a sum that may not be a list or a condition."""
        return self.numbers(self.next, self.sum())[0]

    def sum(self, first: sp.Basic | None = None) -> sp.Basic:
        """Read a sum. Here and below, `first` is the first factor if that has been read already."""
        start, since = self.next, len(self.bound)
        terms = [self.term([], first)]
        while not any(self.integrals[-1:]) and (token := self.take("+", "-")):
            bound = set(self.bound[since:])
            [term] = self.numbers(token, self.term(terms))
            if bound and (leaked := bound & term.free_symbols):
                cause = f"does the operator over {min(map(str, leaked))} take in this term? Add brackets"
                raise self.error(token, cause)
            terms.append(term if token.text == "+" else negative(term))
        del self.bound[since:]
        return terms[0] if len(terms) == 1 else add(*self.numbers(start, *terms))

    def product(self, first: sp.Basic | None = None) -> sp.Basic:
        return self.multiplied(self.factors(first))

    def multiplied(self, factors: list[tuple[Token, sp.Basic]]) -> sp.Basic:
        values = [value for _, value in factors]
        return self.builder.product(*self.numbers(factors[0][0], *values)) if values[1:] else values[0]

    def factors(self, first: sp.Basic | None = None) -> list[tuple[Token, sp.Basic]]:
        """Read a product's factors, each with its first token, which may be its * or its /."""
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

    def divide(self, token: Token, top: sp.Basic, bottom: sp.Basic) -> sp.Expr:
        return self.build(token, divide, *self.numbers(token, top, bottom))

    def at_factor(self) -> bool:
        """Tell whether the next token starts another factor of the product."""
        closes = self.next.text in ENDS or (self.next.text == "|" and self.in_bars)
        return not (closes or self.at_evaluation_bar() or (self.integrals and self.at_differential()))

    def at_evaluation_bar(self) -> bool:
        """Tell whether the next token is a bar with limits, as in F(x)|_0^1."""
        return self.next.text in ("|", r"\rvert") and self.peek(1).text in ("_", "^") and not self.in_bars

    def at_differential(self) -> bool:
        """Tell whether dx follows. A plain d is a number if it has a range and an upright d is used too."""
        token = self.next
        if token.text != "d" or token.font == "italic" or not self.is_variable(1):
            return False
        return bool(token.font) or not (self.upright_d and symbol("d") in self.builder.variables)

    def is_variable(self, ahead: int) -> bool:
        """Tell whether the token `ahead` places on can be the variable of a differential."""
        token = self.peek(ahead)
        return is_letter(token) and not (token.text == "d" and token.font != "italic")

    def signed(self) -> sp.Basic:
        """Read a factor with any signs before it."""
        start, is_negative = self.next, False
        while token := self.take("+", "-"):
            is_negative ^= token.text == "-"
        value = self.factor()
        return negative(*self.numbers(start, value)) if is_negative else value

    def raised(self, value: sp.Basic) -> sp.Basic:
        """Read any factorial sign and exponent, and apply them to the value."""
        if token := self.take("!"):
            value = self.call(token, "factorial", value)
        if token := self.take("^"):
            if (inside := self.spelling()) == ["+"]:
                return self.positive_part(token, value)
            if inside[:1] == ["("] and inside.index(")" if ")" in inside else "(") == len(inside) - 1:
                raise self.error(token, "an exponent in brackets marks a derivative or an index, not a power")
            value = self.build(token, self.builder.power, *self.numbers(token, value, self.argument()))
        return value

    def positive_part(self, token: Token, value: sp.Basic) -> sp.Expr:
        """Read the + of (x)^+ or (x)_+, and return max(value, 0)."""
        self.index += self.span()
        return self.call(token, "Max", value, sp.S.Zero)

    def holds_one_item(self) -> bool:
        """Tell whether the next bracket holds a list, or one name or number, as a call's would."""
        start = self.index
        self.advance()
        if read_name(self) is None:
            self.index += len(decimal_at(self))
        opening, following = self.tokens[start], self.peek(1).text
        needed = following == "_" or (following in ("^", "!") and opening.before == ",")  # (a)_n, (ρ*)²
        found = self.next.text == "," or (self.next.text == CLOSING[opening.text] and not needed)
        self.index = start
        return found

    def argument(self, more: bool = False) -> sp.Expr:
        """Read a command's argument: a group, or else one token. With `more`, another follows it."""
        token = self.next
        if token.text == "{":
            return self.numbers(token, self.group())[0]
        if token.text in (r"\frac", r"\sqrt", r"\infty"):
            return self.atom()
        if decimal_at(self)[:1].isdigit():
            if len(decimal_at(self)) > 1 and not (more or self.peek(1).before):
                raise self.error(token, "TeX takes one digit only; add braces")
            return self.build(token, number, self.advance().text)
        if not is_letter(token):
            raise self.error(token, "expected a letter, a digit or braces")
        value = self.builder.name(self.advance().text)
        self.as_numbers.add(value)
        return value

    def nested(self, read: Callable[[], Built]) -> Built:
        """Apply the rule `read` within brackets, where no bar is open."""
        outer, self.in_bars = self.in_bars, False
        value = read()
        self.in_bars = outer
        return value

    def group(self, first: sp.Basic | None = None, opening: Token | None = None) -> sp.Basic:
        """Read a group in braces. `opening` is its brace, if that has been taken already."""
        opening = opening or self.advance()
        value = self.nested(lambda: self.sum(first))
        if token := self.take(r"\over"):
            value = self.divide(token, value, self.nested(self.sum))
        elif token := self.take(r"\choose"):
            value = self.call(token, "binomial", value, self.nested(self.sum))
        self.close(opening, "}")
        return value

    def conditions(self, *separators: str) -> list[sp.Basic]:
        """Read conditions or formulas within a bracket, with commas or the `separators` between them."""
        return self.separated(lambda: self.nested(self.condition), *separators)

    def items(self, *separators: str) -> list[sp.Basic]:
        """Read the next brackets, and return what `conditions` reads within them."""
        opening, items = self.advance(), self.conditions(*separators)
        self.close(opening, CLOSING[opening.text])
        return items


def decimal_at(cursor: Cursor) -> str:
    """Return the plain decimal at the cursor without taking it, or "". Thin spaces may group its digits."""
    text = ""
    while (token := cursor.peek(len(text))).text in (*"0123456789", "."):
        run = "".join(cursor.peek(len(text) + i).text or " " for i in range(4)) if token.before else ""
        grouped = token.before == "," and ("." in text or re.match(r"\d{3}(?![\d^])", run))
        if text and token.before and not grouped:
            break
        text += token.text
    match = re.match(r"\d*\.\d+|\d+", text)
    return match[0] if match else ""


def read_number(cursor: Cursor) -> sp.Expr:
    """Read the decimal at the cursor, with an exponent if that is typed as in 1e-30."""
    token, text = cursor.next, decimal_at(cursor)
    cursor.index += len(text)
    typed = NUMBER.match(cursor.text, token.position)
    if typed and typed["power"] and cursor.next.text == "e":
        if typed["power"][0] in "+-" and text != "1" and "." not in text:
            raise cursor.error(token, "is this e an exponent? Write \\times 10^{…}, or add spaces")
        text, cursor.index = typed[0], cursor.index + 1 + len(typed["power"])
    return cursor.build(token, number, text)


def check_adjacent(cursor: Cursor, left: sp.Basic) -> None:
    """Refuse what only looks like a product: 2 3, x2 and the mixed number 2\\frac12."""
    last, token = cursor.peek(-1), cursor.next
    literal = last.text.isdigit() and isinstance(left, sp.Rational)
    if token.text == r"\frac" and literal and token.before != ",":
        if "".join(cursor.spelling(1) + cursor.spelling(1 + cursor.span(1))).isdigit():
            raise cursor.error(token, "is this a mixed number or a product? Write + or \\cdot")
    elif length := len(decimal_at(cursor)):
        powered = cursor.peek(length).text == "^" and (token.before == "," or not literal)
        if not (powered or last.text in (*CLOSERS, "!")):
            raise cursor.error(token, "an operator such as \\cdot is missing before this number")


def _printed_decimal(cursor: Cursor, after_equals: bool) -> str | None:
    """Return the side at the cursor as typed text, if it is a lone decimal. After =, it may end in dots."""
    tokens = list(takewhile(lambda token: token.text in _IN_DECIMALS, map(cursor.peek, count())))
    match = _PRINTED.fullmatch("".join(token.text for token in tokens))
    if not match or cursor.peek(len(tokens)).text not in ("", *RELATIONS):
        return None
    if match[2] and after_equals:
        cursor.tokens.remove(next(token for token in tokens if token.text == r"\dots"))
    power = match[3] or match[4] or match[5]
    return match[1] + (f"e{power}" if power else "")
