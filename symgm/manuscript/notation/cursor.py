"""The tokens of a formula in a manuscript, and the state that all the rules of its grammar share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

from symgm.errors import InputError
from symgm.formula.build import MAX_DEPTH
from symgm.formula.cursor import Built, Cursor, Token
from symgm.formula.general.latex.grammar import general_tokens
from symgm.formula.latex.calls import function_named
from symgm.formula.latex.identifiers import GREEK, is_letter
from symgm.manuscript.notation.tree import Node, name

OPENING = {"(": ")", "[": "]", r"\{": r"\}", "{": "}"}
ACCENTS = (r"\hat", r"\bar", r"\tilde", r"\dot", r"\ddot", r"\check", r"\breve")
COUNTING_LETTERS = frozenset("ijklmnt")  # in a subscript, these are indices, and other letters only labels
OF_MATRICES = re.compile(
    r"[A-Z)}]\s*\^\s*\{?(?:-1|[Tt]\b|\\top|\\intercal|\\math\w+\{T)|\\det|\b[tT]r\b|\\mathbf|\\boldsymbol"
)

# A relation that holds only in one of these readings is not reported as wrong. Nor is it confirmed, since
# common slips look just like them.
EXCUSING = OPERATOR_END, DERIVATIVE_END, SLASH_END = (
    "an operator's last factors read the other way",
    "a derivative's last factors read the other way",
    "the factors after a slash read the other way, above or below it",
)

_WORDS = frozenset("Var var Cov cov Corr corr Pr Prob tr Tr det diag se sd and or for if".split())  # noqa: SIM905
# Other ways to write the same, beyond those that the lexer knows.
_REWRITES = [
    (re.compile(old), new)
    for old, new in (
        (r"[_^]\{\s*\}|\\(?:mathstrut|strut|vphantom\{[^{}]*\}|nolinebreak|relax|scriptscriptstyle)", " "),
        (r"\\(?:text(?:sc|sf|tt|it)|mathtt|mathop|emph)\s*\{", r"\\mathrm{"),
        (r"\\(?:mathrm|operatorname|text)\s*\{\s*\\(?:mathrm|rm|text)\s*(\{\w+\}|\w+)\s*\}", r"\\mathrm{\1}"),
        (r"\\mathrm\{\{(\w+)\}\}", r"\\mathrm{\1}"),
        (r"\\math(?:scr|frak)", r"\\mathcal"),
        (r"\{\s*\\cal\s*(\w)\s*\}", r"\\mathcal{\1}"),
        (r"\\(?:mathbbm|mathds|Bbb)(?![a-z])", r"\\mathbb"),
        (r"\\mathbb\s*\{\s*(\w\w+)\s*\}", r"\\mathrm{\1}"),
        (r"(?<=[a-zA-Z}])\{\}(?=[_^])|\\(?:acute|grave)|\\substack(?=\{[^\\]*\})", ""),
        (r"\\mathrm\{T\}(?=\s*(?:\\left)?\()(?<![{^]\\mathrm\{T\})", "T"),
        (r"\\left\s*\.((?:(?!\\left\s*\.).)*?)\\right\s*(?:\||\\vert)(?!\s*[_^])", r"\1\\mid "),
        (r"(?<!\\)\\\s*$", ""),
        (r"\\bf\s*\{", r"\\mathbf{"),
        (r"\\(?:text|mbox)\{\s*(OR|AND)\s*\}", lambda found: rf"\text{{ {found[1].lower()} }}"),
        (r"(?<![\d.,(_{\[])\d{1,3}(?:,\d{3})+(?![\d,]|\s*[)\]])", lambda found: found[0].replace(",", "")),
        (r"\\underline(?![a-z])", r"\\vec"),
        (r"(\\(?:operatorname|mathrm)\{\w+)\{(\w)\}(?=\w*\})", r"\1\2"),
        (r"\.\s*\.\s*\.|\\dots[bcm](?![a-z])|…", r"\\dots "),
        (r"\\left\s*\\langle|\\left\s*<", r"\\langle "),
        (r"\\right\s*\\rangle|\\right\s*>", r"\\rangle "),
        (r"\\left\s*[(\[]\s*\\begin\{(?:(?:small)?matrix\}|array\}\{[^{}]*\})", r"\\begin{pmatrix}"),
        (r"\\end\{(?:(?:small)?matrix|array)\}\s*\\right\s*[)\]]", r"\\end{pmatrix}"),
        (r"(?<![\d,_])(\d{1,3})\{,\}(?=\d{3}(?!\d))", r"\1"),
    )
]


@dataclass(frozen=True)
class Usage:
    """How names are used, by their families: `bare`, or `called` with plain arguments.

    `summed` and `integrated` are the letters that sums and integrals run over.
    """

    bare: frozenset[str] = frozenset()
    called: frozenset[str] = frozenset()
    summed: frozenset[str] = frozenset()
    integrated: frozenset[str] = frozenset()

    def __or__(self, other: "Usage") -> "Usage":
        return Usage(
            *(own | theirs for own, theirs in zip(vars(self).values(), vars(other).values(), strict=True))
        )


@dataclass(frozen=True)
class Vocabulary:
    """What decides how a formula is read, apart from the formula itself."""

    near: Usage = field(default_factory=Usage)  # in its own statement
    far: Usage = field(default_factory=Usage)  # in the text before it
    numbers: frozenset[str] = frozenset()  # the names with a range or a value, which are no functions
    transposes: frozenset[str] = frozenset()  # those of t and ′ that this author uses for it
    has_matrices: bool = False  # in its own statement
    other_way: str = ""  # the one ambiguity that is to be settled the less likely way


class ManuscriptCursor(Cursor, ABC):
    """Reads one text, and records the `ambiguities` that it meets and how the names are used."""

    def __init__(self, text: str, vocabulary: Vocabulary) -> None:
        for pattern, plain in _REWRITES:
            text = pattern.sub(plain, text)
        self.vocabulary, self.text = vocabulary, text
        self.has_matrices = vocabulary.has_matrices or bool(OF_MATRICES.search(text))
        self.ambiguities: dict[str, None] = {}
        self.used: dict[str, set[str]] = {kind: set() for kind in vars(Usage())}
        self.depth = self.open_integrals = 0
        self.closer = ""  # the bar that would close an absolute value or a norm here
        self.differentials: list[Node] = []  # those met in a numerator, whose integral is still open
        super().__init__(text, _without_needless_braces(general_tokens(text, self._is_word)))

    @abstractmethod
    def formula(self) -> Node:
        """Read a sum of terms."""

    @abstractmethod
    def condition(self) -> Node:
        """Read a formula, or an event."""

    @abstractmethod
    def factors(self) -> list[tuple[Token, Node]]:
        """Read the factors of a product, each with its first token."""

    @abstractmethod
    def factor(self) -> Node:
        """Read one factor, with its power."""

    @abstractmethod
    def signed(self) -> Node:
        """Read one factor, with any signs before it."""

    @abstractmethod
    def at_factor(self) -> bool:
        """Tell whether the next token starts another factor."""

    @abstractmethod
    def argument(self) -> Node:
        """Read a command's argument: a group, or else one token."""

    @property
    def usage(self) -> Usage:
        """How the text has used its names so far."""
        return Usage(**{kind: frozenset(names) for kind, names in self.used.items()})

    def is_other_way(self, ambiguity: str) -> bool:
        """Note an ambiguity, and tell whether to take its less likely reading, which these words describe."""
        self.ambiguities[ambiguity] = None
        return ambiguity == self.vocabulary.other_way

    def attempt(self, rule: Callable[[], Built], end: int) -> Built | None:
        """Apply a rule that must read just up to the index `end`. If it does not, take nothing."""
        state = self.index, self.depth, self.closer, self.open_integrals
        try:
            self.closer = ""
            if (found := rule()) is not None and self.index == end:
                self.closer = state[2]
                return found
        except InputError:
            pass
        self.index, self.depth, self.closer, self.open_integrals = state
        return None

    def nested(self, rule: Callable[[], Built], closer: str = "") -> Built:
        """Apply a rule within brackets, or within bars that the token `closer` ends."""
        outer, self.closer, self.depth = self.closer, closer, self.depth + 1
        if self.depth > MAX_DEPTH:
            raise self.error(self.next, f"a formula may nest at most {MAX_DEPTH} deep")
        found = rule()
        self.closer, self.depth = outer, self.depth - 1
        return found

    def bracket(self, ahead: int = 0) -> tuple[int, list[int]]:
        """Return the index of the token that closes the bracket `ahead` tokens on.

        Also return the indices of the tokens that stand within that bracket and within no inner one.
        """
        depth, own = 0, list[int]()
        for index in range(self.index + ahead, len(self.tokens)):
            text = self.tokens[index].text
            depth -= text in OPENING.values() or text.startswith((r"\end", r"\rangle"))
            if depth == 0 and index > self.index + ahead:
                return index, own
            own += [index] * (depth == 1)
            depth += text in OPENING or text.startswith((r"\begin", r"\langle"))
        raise self.error(self.peek(ahead), "“%s” is never closed")

    def opaque(self, end: int) -> Node:
        """Take the tokens up to `end` as one unknown, which depends on the letters among them."""
        texts, letters = [], []
        for token in self.tokens[self.index : end]:
            is_name = is_letter(token) and (not token.font or len(token.text) == 1)
            letters += [name(token.text)] * is_name
            texts.append("#" if is_name else token.text.replace("#", "?"))
        self.index = end
        return Node("opaque", "\0".join(texts), *letters)

    def scripts(self) -> dict[str, tuple[int, int]]:
        """Pass over what stands below and above an operator, and return where each begins and ends."""
        found = {}
        while mark := self.take("_", "^"):
            length = self.span()
            if length == 1 and self.next.text in (r"\frac", r"\sqrt", r"\hat", r"\bar"):
                start = self.index
                self.argument()
                length, self.index = self.index - start, start
            is_braced = self.next.text == "{"
            found[mark.text] = (self.index + is_braced, self.index + length - is_braced)
            self.index += length
        return found

    def read_at(self, place: tuple[int, int]) -> Node:
        """Read the tokens of a script, without moving the self."""
        back, self.index = self.index, place[0]
        following = self.tokens[place[1] : place[1] + 1]
        self.tokens[place[1] : place[1] + 1] = [token._replace(text="}") for token in following]
        found = self.attempt(self.condition, place[1]) or self.opaque(place[1])
        self.tokens[place[1] : place[1] + 1], self.index = following, back
        return found

    def _is_word(self, letters: str, following: str) -> bool:
        """Tell whether a run of letters, with the character `following` it, is one word and not a product."""
        if letters in _WORDS or (function_named(letters) and letters not in GREEK and len(letters) > 2):
            return True
        if not letters.isalpha() or len(letters) < 3 or letters[1:] in _WORDS or "d" in letters[-2::-2]:
            return False
        if letters.isupper():
            return self.has_matrices == self.is_other_way(
                f"{letters} read the other way, as a word or a product"
            )
        return letters[1:].islower() and (len(letters) > 4 or (following == "(" and len(letters) > 3))


def _without_needless_braces(tokens: list[Token]) -> list[Token]:
    """Drop the braces that only group. They are not printed, so that {a + b}c is a + bc."""
    dropped, awaited = set[int](), 0  # the arguments that the last command still lacks
    opened: list[tuple[int, bool, int]] = []  # each place, whether it is needed, and what is awaited after it
    for index, token in enumerate(tokens):
        text = token.text
        if text == "{":
            opened.append((index, awaited > 0, max(awaited - 1, 0)))
            awaited = 0
        elif text == "}" and opened:
            start, is_needed, awaited = opened.pop()
            if not (is_needed or (index + 1 < len(tokens) and tokens[index + 1].text in ("^", "_"))):
                dropped |= {start, index}
        elif text in (r"\over", r"\choose") and opened:
            opened[-1] = (opened[-1][0], True, opened[-1][2])
        elif text in (r"\frac", r"\binom"):
            awaited = 2
        else:
            is_root = text == "]" and any(x.text == r"\sqrt" for x in tokens[max(index - 6, 0) : index - 2])
            is_function = text[1:] not in GREEK and function_named(text.removeprefix("\\"))
            awaited = 1 if text in ("^", "_", *ACCENTS) or is_root or is_function else max(awaited - 1, 0)
    return [token for index, token in enumerate(tokens) if index not in dropped]
