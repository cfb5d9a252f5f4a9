"""The tokens of a general claim in LaTeX, and the state and the postfix marks that all its rules share."""

import re
from collections.abc import Callable

import sympy as sp
from sympy.logic.boolalg import Boolean

from symgm.formula.cursor import Built, Token
from symgm.formula.general.build import AVERAGES, CALLS, SPELLINGS, GeneralBuilder, matrix_of
from symgm.formula.general.nodes import Event, MatrixPower, Transpose, name_of
from symgm.formula.latex.lexer import BRACED, tokenize
from symgm.formula.latex.parser import LatexParser
from symgm.formula.symbols import symbol

TOP, NORM, GIVEN, ONE = r"\top", r"\|", r"\mid", r"\mathbb{1}"
_SAME = {r"\intercal": TOP, "⊤": TOP, r"\Vert": NORM, r"\lVert": NORM, "‖": NORM, "∇": r"\nabla", "∣": GIVEN}
_SAME |= {r"\subset": "<=", r"\subseteq": "<=", r"\emptyset": "0", r"\varnothing": "0", r"\complement": "c"}
_SAME |= {"∩": r"\cap", "∪": r"\cup", r"\backslash": r"\setminus"}
_DROPPED = (r"\middle", r"\bigm", r"\Bigm", r"\mathsf", r"\rm", r"\sf")
_ENDS = (r"\rVert", r"\rangle", r"\cap", r"\cup", r"\setminus")
_OF_MATRICES = {
    TOP,
    NORM,
    r"\langle",
    r"\begin{pmatrix}",
    r"\det",
    r"\tr",
    r"\Tr",
    "det",
    "tr",
    "Tr",
    "trace",
}
# Bold type, except on the E of a mean and the P of a probability.
_BOLD = re.compile(
    rf"""\\(?:mathbf|boldsymbol|bm|pmb|textbf|vec)(?![a-zA-Z])(?!\s*\{{?(?:E\}}?\s*(?:[(\[]|\\left|\\[bB]ig)))
    (?:\s*\{{\s*(?P<one>\w|\\[a-zA-Z]+)\s*\}}|(?P<many>{BRACED}|\s*\\[a-zA-Z]+|\s*\w))
    |(?<=\{{)\\bf(?![a-zA-Z])(?P<rest>[^{{}}]*)""",
    re.X,
)
_SCRIPT = re.compile(r"[_^]\s*(?:\{[^{}]*\}|\w)")  # which is no vector, even within bold type


def general_tokens(text: str, is_word: Callable[[str, str], bool]) -> list[Token]:
    """Return the tokens, with one spelling for each new sign, and with bold ones marked as such."""
    bold: set[int] = set()

    def unwrapped(match: re.Match[str]) -> str:
        start, end = match.span(match.lastgroup or 0)
        bold.update(range(start, end))
        return (" " * (start - match.start()) + match.string[start:end]).ljust(len(match[0]))

    plain = re.sub(r"\|\|([^|]+)\|\|", r"\\|\1\\|", _BOLD.sub(unwrapped, text))  # at the same positions
    bold -= {
        at for script in _SCRIPT.finditer(plain) for at in range(*script.span()) if script.start() in bold
    }
    tokens = []
    for token in tokenize(plain, is_word):
        spelt = TOP if (token.text, bool(token.font)) == ("T", True) else _SAME.get(token.text, token.text)
        spelt = ONE if spelt == "1" and token.position in bold else spelt
        tokens.append(token._replace(text=spelt, kind="bold" if token.position in bold else None))
    return [token for token in tokens if token.text not in _DROPPED]


class GeneralReader(LatexParser):
    """Reads one text. If `t_transposes`, a superscript T does so on any base, and not only on an array."""

    builder: GeneralBuilder

    def __init__(self, text: str, builder: GeneralBuilder, t_transposes: bool) -> None:
        super().__init__(text, builder)
        self.t_transposes = t_transposes
        self.in_norm = self.in_event = False  # whether the next ‖ closes a norm; whether ^c is a complement
        self.indices: set[str] = set()  # the letters that sums have run over so far
        self.open_indices: list[sp.Symbol] = []  # of the sums that are being read
        self.summed: list[sp.Symbol] = []  # the indices of those that have been read
        marks = (token.kind == "bold" or token.text in _OF_MATRICES for token in self.tokens)
        has_t = t_transposes and re.search(r"\^\s*\{?-?T", text)
        has_t = has_t or re.search(r"([A-Z])'\s*\1", text)  # X′X is no derivative
        self.has_matrices = bool(has_t or any(marks) or any(kind.is_array for kind in builder.kinds.values()))

    def tokenized(self, text: str) -> list[Token]:
        return general_tokens(text, self.is_word)

    def is_word(self, letters: str, following: str) -> bool:
        is_call = following in "([" and following and letters in (*AVERAGES, *CALLS, *SPELLINGS)
        return bool(is_call) or super().is_word(letters, following)

    def at_factor(self) -> bool:
        return (
            not (self.next.text in _ENDS or (self.in_norm and self.next.text == NORM)) and super().at_factor()
        )

    def nested(self, read: Callable[[], Built]) -> Built:
        outer, self.in_norm = self.in_norm, False
        value = super().nested(read)
        self.in_norm = outer
        return value

    def sum(self, first: sp.Basic | None = None) -> sp.Basic:
        """Read a sum, or a union of intersections of events."""
        terms = [self._intersection(first)]
        while token := self.take(r"\cup"):
            terms.append(self._intersection(None))
            terms = [self.call(token, "Or", *terms)] if self.next.text != r"\cup" else terms
        return terms[0]

    def _intersection(self, first: sp.Basic | None) -> sp.Basic:
        terms = [super().sum(first)]
        while token := self.take(r"\cap", r"\setminus"):
            other = super().sum()
            terms.append(other if token.text == r"\cap" else self.call(token, "Not", other))
            terms = [self.call(token, "And", *terms)] if self.next.text != r"\cap" else terms
        return terms[0]

    def raised(self, value: sp.Basic) -> sp.Basic:
        """Read any marks of transposition or of a complement, and then any power."""
        if isinstance(value, sp.Tuple) and self.peek(-1).text == r"\end{pmatrix}":
            value = self.build(self.peek(-1), matrix_of, value)
        while self.next.text in ("'", "^"):
            marks = ["'"] if self.next.text == "'" else self.spelling(1)
            if isinstance(value, sp.Expr) and self._transposes(marks, value):
                self.as_numbers.add(value)
                value = Transpose(MatrixPower(value, sp.S.NegativeOne) if marks[1:] else value)
            elif marks in (["c"], ["C"]) and self._is_event(value):
                value = self.call(self.next, "Not", value)
            else:
                break
            self.index += 1 if self.next.text == "'" else 1 + self.span(1)
        return super().raised(value)

    def _transposes(self, marks: list[str], base: sp.Expr) -> bool:
        is_known = self.builder.has_array(base)
        if marks[:-1] not in ([], ["-"]) or marks[-1:] not in (["T"], ["'"]):
            return marks in ([TOP], ["-", TOP])
        if marks[-1] == "'":
            return self.has_matrices
        if self.builder.is_number(symbol("T")):
            return False
        return is_known or (self.t_transposes and bool(base.free_symbols))

    def _is_event(self, value: sp.Basic) -> bool:
        """Tell whether a superscript c on the value is a complement, and no power."""
        if (name := name_of(value)) is None:
            return isinstance(value, Event | Boolean)
        if name in self.builder.kinds:
            return "event" in self.builder.kinds[name].words
        return self.in_event and self.peek(1 + self.span(1)).text not in ("<", "<=", ">", ">=", "=", "!=")
