"""Reading the conditions of a general claim, and then formulas under them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise

import sympy as sp

from symgm.errors import InputError
from symgm.formula.build import MAX_LENGTH
from symgm.formula.conditions import Conditions
from symgm.formula.cursor import Reading
from symgm.formula.general.build import GeneralBuilder
from symgm.formula.general.from_sympy import from_sympy
from symgm.formula.general.hypotheses import CURVATURES, IMPLIED, Hypotheses, Kind, Link
from symgm.formula.general.nodes import Call, Subscripted, is_capital, name_of
from symgm.formula.general.typed import GeneralTypedParser
from symgm.formula.read import (
    FOLLOWS,
    condition_pieces,
    is_latex,
    parse,
    parse_conditions,
    reading_limit,
    split_law,
)
from symgm.formula.symbols import symbol

JOINT = {"independent", "iid", "disjoint"}  # these speak of several names together
SIGNS = {"positive": ">", "nonnegative": ">="}
SYNONYMS = {"matrices": "matrix", "nonsingular": "invertible", "variable": "random", "i.i.d.": "iid"}
SYNONYMS |= {
    "smooth": "function",
    "differentiable": "function",
    "positive semi-definite": "positive semidefinite",
}
_CLASHES = ({"vector", "matrix"}, {"random", "function"}, {"event", "vector"}, {"event", "matrix"})

_WORDS = sorted(
    {*IMPLIED, *IMPLIED.values(), *SYNONYMS, *SIGNS, *JOINT, "vector", "real", "integer"}, key=len
)
_WORD = "|".join(re.escape(word).replace(r"\ ", r"[\s-]+") for word in reversed(_WORDS))
_DECLARATION = re.compile(
    rf"(?P<name>[^~<>=]{{0,60}}?\S)\s+(?:(?:is|are)\s+)?(?:an?\s+)?(?:mutually\s+)?"
    rf"(?P<words>(?:(?:{_WORD})s?(?:\s+|(?=\()|$)){{1,8}})(?:\((?P<shape>.*)\))?"
)
_SPACE = re.compile(r"(?P<name>.{1,60}?)\\in\s*\\mathbb\s*\{?R\}?\s*\^\s*(?P<shape>\{.*\}|\w)")
_INDEPENDENT = re.compile(r"\s+(?:is\s+)?independent\s+of\s+|(?:\\perp(?:(?:\\!)*\\perp)?|⊥)")
_IID_LAW = re.compile(
    r"\siid\s*(?:~|\\sim|(?=\s\S+\())|(?:~|\\sim)\s*iid\s|\\(?:overset|stackrel)\S*iid\S*\\sim\}"
)
_STATES = re.compile(r"[<>=~∼≤≥≠]|\\(?:[lg]e|[lg]t|ne|in|sim|subset)")
_NORMAL_VECTOR = re.compile(r"^(?P<name>N|\\math(?:rm|cal)\{N\})_(?P<length>\{.*?\}|\w)")
# An e that is averaged or defined is an error term, and not Euler's number.
_ERROR_TERM = re.compile(
    r"(?:E|[Vv]ar|[Cc]ov)\}?(?:\\left)?[(\[]\s*(?:\w\s*,\s*)?e\s*(?:[])|,]|\\mid|\\right)|^\$?e\s*="
)
_DOTS = re.compile(r"\$?\s*(\\[lc]?dots|\.\.\.|…)\s*\$?")
_RUN_ON = re.compile("[a-z]?[A-Z][A-Z]+[a-z]?|[a-z][A-Z]|(?!Xi|Pi)[A-Z][a-z]")  # a typed AB may be a product
_LOST_COMMA = re.compile(r"[<>=][^<>=]*[\w)]\s+\w[^<>=]*[<>=]")  # x>1 y>2 is not x > 1·y > 2
_T = symbol("T")


class HypothesesReader:
    """Reads conditions. Declarations come first, since they decide how the others are read."""

    def __init__(self, where: object) -> None:
        self.kinds: dict[sp.Symbol, Kind] = {}
        self.links: list[Link] = []
        self.laws: list[tuple[sp.Expr, sp.Expr]] = []
        self.groups: list[tuple[str, tuple[sp.Symbol, ...]]] = []
        self.bold: set[sp.Symbol] = set()
        # All the conditions except declarations, or None if a scalar claim could not have them.
        self.scalars: Conditions | None = Conditions()
        self._numbers: set[sp.Symbol] = set()  # such as an e that has a range
        if any(isinstance(piece, str) and _ERROR_TERM.search(piece) for piece in _pieces(where)):
            self._note(symbol("e"))
        rest = [listed for listed in _listed(_pieces(where)) if not self._declares(*listed)]
        self.has_declarations = bool(self.kinds)
        for names, piece in rest:
            self._state(names, piece)

    @property
    def hypotheses(self) -> Hypotheses:
        """What has been read so far."""
        return Hypotheses(
            dict(self.kinds), tuple(dict.fromkeys(self.links)), tuple(self.laws), tuple(self.groups)
        )

    def read(self, source: object, laws: bool = False) -> Reading:
        """Read a formula or a chain: as text or as a SymPy object. With `laws`, any name may be called."""
        if not isinstance(source, str):
            reading, kinds, assumptions = from_sympy(source)
            for name, kind in kinds.items():
                self._note(name, *kind.words, shape=self.kinds.get(name, kind).shape or kind.shape)
            self._state([], assumptions)
            return reading
        if not 0 < len(source.strip()) <= MAX_LENGTH:
            parse(source)  # which says what is wrong
        where = self.hypotheses
        stated = (
            x
            for x in self._numbers | where.formulas.free_symbols
            if x != _T and not _RUN_ON.fullmatch(x.name)
        )
        builder = GeneralBuilder(self.kinds, {*stated, *where.ranged}, laws)
        builder.random, builder.bold = frozenset(name_of(x) for x, _ in self.laws), self.bold
        with reading_limit(source):
            if not is_latex(source):
                return GeneralTypedParser(source, builder).read()
            from symgm.formula.general.latex.parser import GeneralLatexParser  # slow to import

            reading = GeneralLatexParser(source, builder, t_transposes=True).read()
            is_number = _T in sp.Tuple(*reading.sides).free_symbols and not re.search(r"T\}?\^", source)
            return GeneralLatexParser(source, builder, t_transposes=False).read() if is_number else reading

    def _declares(self, names: list[str], piece: object) -> bool:
        """Take note of a declaration, and tell whether the piece was nothing else."""
        if not isinstance(piece, str):
            return False
        if found := _IID_LAW.search(piece):
            self._declare([*names, piece[: found.start()]], ["iid"], [])
        own, words, dimensions = _declaration(piece)
        if set(words) <= {"integer", "real", *SIGNS} and not ("integer" in words and "[" in piece):
            return False
        if len(own) == 2:
            self._check_pair(names, own, piece)
        self._declare([*names, *own], words, dimensions)
        return True

    def _check_pair(self, names: list[str], pair: list[str], piece: str) -> None:
        """Refuse "X, Y independent of Z", and a ⊥ that may mean "orthogonal"."""
        if names:
            raise InputError(f"which pairs are independent in “{names[-1]}, {piece}”? Name each by itself")
        small = (x for x in self._names(pair) if not is_capital(x))
        if (
            "independent" not in piece
            and sum("random" not in self.kinds.get(x, Kind()).words for x in small) > 1
        ):
            raise InputError(f"what does “{piece}” mean? Write “x, y independent”, or inner(x, y) = 0")

    def _declare(self, texts: list[str], words: list[str], dimensions: list[str]) -> None:
        names, sizes = self._names(texts), [parse(text).expr for text in dimensions]
        shape = (sizes[0], sp.S.One if "vector" in words else sizes[-1]) if sizes else None
        if "orthogonal" in words and len(names) > 1 and not any(map(is_capital, names)):
            raise InputError("“orthogonal” is said of a matrix; for two vectors, write inner(x, y) = 0")
        own = set(words) - SIGNS.keys() - ({"independent"} if len(names) > 1 else set())
        for name, has_index in names.items():
            self._note(name, *own, *["members"] * (has_index and Kind().and_also(*own).is_array), shape=shape)
            subject = Call(name, sp.S.Zero, symbol("t")) if own & {"function", *CURVATURES} else name
            self.links += [Link(subject, SIGNS[word], sp.S.Zero) for word in words if word in SIGNS]
        self.groups += [(word, tuple(names)) for word in words if word in JOINT and len(names) > 1]

    def _note(self, name: sp.Symbol, *words: str, shape: tuple[sp.Expr, sp.Expr] | None = None) -> None:
        old = self.kinds.get(name, Kind())
        if shape and old.shape not in (None, shape):
            raise InputError(f"{name} is given two shapes")
        self.kinds[name] = old.and_also(*words, shape=shape)
        for clash in (clash for clash in _CLASHES if clash <= self.kinds[name].words):
            raise InputError(f"{name} cannot be both {' and '.join(sorted(clash))}")

    def _names(self, texts: list[str]) -> dict[sp.Symbol, bool]:
        """Return the names of a list, and whether each had an index. X_i, and X_1, …, X_n, stand for X."""
        names, subscript = {}, r"_?\d+$|_\w+$" if any(map(_DOTS.fullmatch, texts)) else "_[ijk]{1,2}$"
        for text in (text.strip() for text in texts if not _DOTS.fullmatch(text)):
            node = (
                symbol(text)
                if re.fullmatch(r"[^\W\d]\w*", text)
                else HypothesesReader("").read(text).sides[0]
            )
            if (name := name_of({sp.E: symbol("e"), sp.pi: symbol("pi")}.get(node, node))) is None:
                raise InputError(f"expected a name in the conditions, not “{text}”")
            plain = symbol(re.sub(subscript, "", name.name))
            names[plain] = plain != name or isinstance(node, Subscripted)
        return names

    def _state(self, names: list[str], piece: object) -> None:
        """Read a relation or a law, which holds of the `names` before it too."""
        scalars, text = None, _IID_LAW.sub(" ~ ", piece) if isinstance(piece, str) else ""
        with suppress(InputError):
            scalars = parse_conditions(", ".join([*names, piece]) if isinstance(piece, str) else piece)
            self._numbers |= scalars.symbols
        self.scalars = self.scalars and scalars and self.scalars & scalars
        is_kind = _declaration(text)[1] or re.search(r"\\in\s*\\math(bb|bf)", text)
        if FOLLOWS.search(text):
            self._state_law(names, *split_law(text))
        elif scalars and (is_kind or isinstance(piece, Conditions)):
            self.links += map(Link.of, scalars.relations)
            self.laws += scalars.laws
            for x in scalars.integers:
                self._note(x, "integer")
        else:
            sides, operators, _ = self._relation(piece)
            if any(map(_DOTS.fullmatch, names)):  # x₁, …, xₙ > 0 speaks of each xᵢ
                subjects = [Subscripted(x, symbol("i")) for x in self._names(names)]
            else:
                subjects = [*(self.read(name).sides[0] for name in names), sides[0]]
            for first in subjects:
                pairs = zip(pairwise([first, *sides[1:]]), operators, strict=True)
                self.links += [Link(left, operator, right) for (left, right), operator in pairs]

    def _state_law(self, names: list[str], subject: str, text: str) -> None:
        if found := _NORMAL_VECTOR.match(text):
            self._declare([*names, subject], ["vector"], [found["length"].strip("{}")])
        [law] = self.read(_NORMAL_VECTOR.sub(r"\g<name>", text), laws=True).sides[:1]
        subjects = self._names([*names, subject])
        is_indexed = not names and any(subjects.values())  # as in Yᵢ ~ N(μᵢ, 1)
        self.laws += [(x, law) for x in (self.read(subject).sides[:1] if is_indexed else subjects)]

    def _relation(self, piece: object) -> Reading:
        """Read a relation. One such as X^T X = I is LaTeX, although it has no backslash."""
        try:
            reading = self.read(piece)
        except InputError as error:
            if isinstance(piece, str) and _LOST_COMMA.search(piece):
                raise
            try:
                reading = self.read(f"${piece}$" if isinstance(piece, str) else piece)
            except InputError:
                raise error from None
        if not reading.operators:
            raise InputError(f"“{piece}” is not a condition; write one like m>2, n integer or A matrix")
        return reading


def _declaration(text: str) -> tuple[list[str], list[str], list[str]]:
    r"""Return the names, words and dimensions of "X matrix(n, p)" or "x \in \mathbb{R}^n"; else no words."""
    text = " ".join(re.sub(r"\\(?:text|mathrm)\s*\{([a-z. -]*)\}", r" \1 ", text.replace("$", "")).split())
    if len(pair := _INDEPENDENT.split(text)) == 2:
        return pair, ["independent"], []
    if space := _SPACE.fullmatch(text):
        dimensions = space["shape"].strip("{}").split(r"\times")
        return [space["name"]], ["matrix" if dimensions[1:] else "vector"], dimensions
    if not (found := _DECLARATION.fullmatch(text)):
        return [], [], []
    words = [
        SYNONYMS.get(own := word.replace("positive-", "positive "), own)
        for word in re.findall(_WORD, found["words"])
    ]
    dimensions = [] if found["shape"] is None else re.split(r",|\\times|×", found["shape"])
    if len(dimensions) > (1 if "vector" in words else 2 * Kind().and_also(*words).is_array):
        raise InputError(f"“{text}” has no such shape; write one like X matrix(n, p) or x vector(n)")
    return [found["name"]], words, dimensions


def _pieces(where: object) -> list[object]:
    if isinstance(where, list | tuple | sp.And):
        return [piece for item in getattr(where, "args", where) for piece in _pieces(item)]
    if not isinstance(where, str):
        return [] if where is None or where is sp.true else [where]
    if len(where) > MAX_LENGTH:
        raise InputError(f"the conditions may have at most {MAX_LENGTH:,} characters")
    return [*condition_pieces(where)]


def _listed(pieces: Iterable[object]) -> Iterator[tuple[list[str], object]]:
    """Yield each condition with the bare names before it, which are the A and B of "A, B, C matrix"."""
    names: list[str] = []
    for piece in pieces:
        text = piece if isinstance(piece, str) else "="
        is_one_word = re.fullmatch(r"\S+(?:(?<=[a-z]) \w)?", text) or _DOTS.fullmatch(text)
        if is_one_word and not (_STATES.search(text) or _declaration(text)[1]):
            names.append(text)
        else:
            yield names, piece
            names = []
    if names:
        raise InputError(f"“{names[0]}” is not a condition; write one like m>2, n integer or A matrix")
