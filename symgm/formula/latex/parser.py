"""The parser of LaTeX formulas: the core of the grammar, joined to its operators, calls, names and atoms."""

import sympy as sp

from symgm.formula.build import Builder
from symgm.formula.cursor import Reading, Token
from symgm.formula.latex.atoms import read_atom
from symgm.formula.latex.calls import function_named, read_call
from symgm.formula.latex.grammar import Reader
from symgm.formula.latex.identifiers import ACCENTS, GREEK, OPERATORS, is_letter, read_name
from symgm.formula.latex.lexer import CLOSING, tokenize
from symgm.formula.latex.operators import read_evaluation, read_operator
from symgm.formula.symbols import symbol

# Short words that are not to be read as the products of their letters; the second kind only before a space.
_ENGLISH = frozenset("and AND or OR for if iff but not when then else with all".split())  # noqa: SIM905
_PERHAPS_ENGLISH = frozenset(("as", "in", "is", "of", "on", "so", "to"))


class LatexParser(Reader):
    """Reads one LaTeX text."""

    def __init__(self, text: str, builder: Builder) -> None:
        self.builder = builder
        super().__init__(text, self.tokenized(text), builder)

    def tokenized(self, text: str) -> list[Token]:
        return tokenize(text, self.is_word)

    def is_word(self, letters: str, following: str) -> bool:
        """Tell whether a run of letters, with the character `following` it, is one word and not a product."""
        if symbol(letters) in self.builder.variables:
            return True
        if following == "(" and (function_named(letters) or (self.builder.laws and len(letters) > 2)):
            return True
        prose = letters in _ENGLISH or (letters in _PERHAPS_ENGLISH and following in (" ", "\\"))
        prose |= len(letters) > 4 and letters.isalpha() and "d" not in letters
        return prose or letters in GREEK or letters in OPERATORS or letters == "oo"

    def read(self) -> Reading:
        """Read the whole text, and refuse it if a name might be a function as well as a number."""
        reading = super().read()
        for name, token in self.multipliers:
            if name not in self.as_numbers and name not in self.builder.variables:
                cause = f"{name} is no known function; for a product, give it a range or write \\cdot"
                raise self.error(token, cause)
        for letter, token in self.conventions:
            if symbol(letter) in self.as_numbers:
                raise self.error(token, f"{letter} is used as a function and as a number; give it a range")
        return reading

    def term(self, earlier: list[sp.Expr], first: sp.Basic | None = None) -> sp.Basic:
        return read_evaluation(self, self.product(first), earlier)

    def factor(self) -> sp.Basic:
        self.descend()
        if (value := read_operator(self)) is None:
            if (called := read_call(self)) is not None:
                value = self.raised(called)
            elif is_letter(self.next) or self.next.text[1:] in ACCENTS:
                value = self.named()
            else:
                value = self.raised(read_atom(self))
        self.depth -= 1
        return value

    def atom(self) -> sp.Basic:
        self.descend()
        value = read_atom(self)
        self.depth -= 1
        return value

    def named(self) -> sp.Expr:
        """Read a symbol or a constant, with its power."""
        token, name = self.next, read_name(self)
        if name is None:
            raise self.error(token, "only a letter can take an accent, and only letters and digits an index")
        value = sp.oo if name == "oo" else self.builder.name(name)
        is_known = value in self.builder.variables or value in (sp.E, sp.oo, sp.Catalan)
        if token.font not in ("", "italic") and not is_known:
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
            self.as_numbers.add(value)
        return result
