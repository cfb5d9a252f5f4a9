"""What the typed and the LaTeX parser share: tokens, a cursor over them, and errors that name the place."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import sympy as sp

from symgm.errors import InputError
from symgm.formula.build import MAX_DEPTH, Builder

Built = TypeVar("Built")

EXCERPT_BEFORE, EXCERPT_AFTER = 40, 30  # characters of the formula that an error shows around its place


class Token(NamedTuple):
    """A token in its standard spelling, and its offset in the source. The end is a token with no text."""

    text: str
    position: int
    before: str = ""  # in LaTeX, " " after a blank in the source, and "," after a space that is printed
    font: str = ""  # of a word in LaTeX: "upright", "italic", "text", or "bare" if it is typed without any
    kind: str | None = None  # in typed text: "number", "name", "side" or "sign"; in LaTeX, perhaps "bold"


class Reading(NamedTuple):
    """What a parser returns: sides, the relations between them, and each side's text if a lone decimal."""

    sides: tuple[sp.Basic, ...]
    operators: tuple[str, ...]
    printed: tuple[str | None, ...]


class Cursor:
    """A position, `index`, among the tokens of a text. To backtrack, set it to an earlier value."""

    def __init__(self, text: str, tokens: list[Token]) -> None:
        self.text, self.tokens, self.index = text, tokens, 0
        self.end = Token("", len(text))

    @property
    def next(self) -> Token:
        return self.tokens[self.index] if self.index < len(self.tokens) else self.end

    def peek(self, ahead: int) -> Token:
        """Return the token `ahead` places after the next one; −1 gives the last one taken."""
        index = self.index + ahead
        return self.tokens[index] if index < len(self.tokens) else self.end

    def advance(self) -> Token:
        """Take the next token, whatever it is."""
        self.index += 1
        return self.peek(-1)

    def take(self, *texts: str) -> Token | None:
        """Take the next token if it is one of `texts`; otherwise return None."""
        return self.advance() if self.next.text in texts else None

    def primes(self) -> int:
        """Take any primes that come next, and count them."""
        count = 0
        while self.take("'"):
            count += 1
        return count

    def separated(self, read: Callable[[], Built], *separators: str) -> list[Built]:
        """Read one or more items by the rule `read`, with commas or the other `separators` between them."""
        items = [read()]
        while self.take(",", *separators):
            items.append(read())
        return items

    def close(self, opening: Token, closing: str) -> None:
        """Take the token `closing`, which ends what `opening` began, or raise InputError."""
        if not self.take(closing):
            raise self.unexpected() if self.next.text else self.error(opening, "“%s” is never closed")

    def span(self, ahead: int = 0) -> int:
        """Count the tokens of the TeX argument that starts `ahead` tokens on: one, or a group in braces."""
        depth = length = 0
        while not length or (depth > 0 and self.peek(ahead + length).text):
            text = self.peek(ahead + length).text
            depth, length = depth + (text == "{") - (text == "}"), length + 1
        return length

    def spelling(self, ahead: int = 0) -> list[str]:
        """Return the texts of that argument's tokens, without its braces."""
        texts = [self.peek(ahead + i).text for i in range(self.span(ahead))]
        return texts[1:-1] if texts[0] == "{" else texts

    def error(self, token: Token, cause: str) -> InputError:
        """Return the error for a fault at a token, whose text takes the place of %s in `cause`."""
        start, end = max(token.position - EXCERPT_BEFORE, 0), token.position + EXCERPT_AFTER
        excerpt = ("…" if start else "") + self.text[start:end] + ("…" if self.text[end:] else "")
        place = f"at character {token.position + 1} of “{' '.join(excerpt.split())}”"
        return InputError(f"{cause.replace('%s', token.text)}, {place}")

    def unexpected(self) -> InputError:
        """Return the error for a next token that no rule of the grammar takes."""
        return self.error(self.next, "unexpected “%s”" if self.next.text else "the formula ends too early")

    def build(self, token: Token, make: Callable[..., Built], *args: object) -> Built:
        """Return make(*args). If that refuses its arguments, raise InputError at the token."""
        try:
            return make(*args)
        except (ValueError, TypeError, OverflowError) as error:  # SymPy's refusals, and InputError
            raise self.error(token, str(error).strip()) from None


class Parser(Cursor, ABC):
    """A recursive-descent parser. Each rule of its grammar is a method that reads on from the cursor."""

    NEEDS_NUMBERS = "expected a number here, not a list or a condition"

    def __init__(self, text: str, tokens: list[Token], builder: Builder) -> None:
        super().__init__(text, tokens)
        self.builder, self.depth = builder, 0

    @abstractmethod
    def chain(self) -> Reading:
        """Read a formula, or several that relations join."""

    def read(self) -> Reading:
        """Read the whole text as a chain."""
        reading = self.chain()
        if self.next.text:
            raise self.unexpected()
        return reading

    def comparison(self) -> sp.Basic:
        """Read a chain as one condition, or as a formula if it has no relation."""
        first, (sides, operators, _) = self.next, self.chain()
        return self.build(first, self.builder.chain, sides, operators) if operators else sides[0]

    def reading(self, sides: list[sp.Basic], operators: list[Token], printed: list[str | None]) -> Reading:
        """Return a chain's reading, after checking that its relations compare formulas."""
        for token, left, right in zip(operators, sides, sides[1:], strict=False):
            self.numbers(token, left, right)
        return Reading(tuple(sides), tuple(token.text for token in operators), tuple(printed))

    def numbers(self, token: Token, *values: object) -> tuple[sp.Expr, ...]:
        """Return the values, after checking that each is a formula, as the token needs."""
        if not all(isinstance(value, sp.Expr) for value in values):
            raise self.error(token, self.NEEDS_NUMBERS)
        return values

    def call(self, token: Token, name: str, *args: object) -> sp.Basic:
        """Return the builder's function `name` at `args`, blaming the token if they do not fit."""
        return self.build(token, self.builder.call, name, args)

    def descend(self) -> None:
        """Enter one more level of nesting, which the caller leaves by lowering `depth`."""
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self.error(self.next, f"a formula may nest at most {MAX_DEPTH} deep")
