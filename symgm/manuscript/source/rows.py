"""Cutting a display into rows, and each row into clauses at commas, wide spaces, words and columns."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from symgm.formula.latex.lexer import SPELLINGS
from symgm.formula.rewrite import RELATIONS
from symgm.manuscript.source.tex_tokens import TexToken, text_of

DEFINES = ":="
INTRODUCES = re.compile(
    r"(?:and )?(?:(?:valid )?for(?: all| every| any| each)?(?: real)?|if|when(?:ever)?|provided(?: that)?)"
)
_JOINS = re.compile(r"and|where|with|so(?: that)?|hence|thus|while|then|by|since|using|from|because|or|as")
_QUALIFIES = re.compile(  # a reason, such as "by parts" or "(Jensen)", does not
    r"(?i)(?!by|since|using|from|because|or equiv).*?"
    r"(?:\$|^\\|\b(?:for|if|iff|when\w*|as|at|on|or|unless|only|else|near"
    r"|otherwise|provided|subject|such|s\.t|some|large|small|eventually|mod\w*|up to|order|approx\w*|asymp\w*"
    r"|almost|a\.[se]|probability|distribution|law|case|false|wrong|not|under|assum\w+|given|const\w*)\b)"
)
_OTHER_RELATIONS = re.compile(
    r"\\(?:approx|simeq|sim|propto|to|mapsto|in|notin|su[bp]set(?:eq)?|ll|gg|\w+sim|asymp)"
)
_DEFINING = (r"\coloneqq", r"\coloneq", r"\triangleq", r"\doteq", r"\defeq", r"\eqdef")
_LOGIC = re.compile(r"\\(?:(?:L|R|Leftr|Longl|Longr|Longleftr)(?:eft|ight)arrow|iff|implies|exists)")
_LAYOUT = re.compile(
    r"\\(begin|end)\{(align(?:ed)?(?:at)?|split|gather(?:ed)?|multlined?|equation|(?:eqn)?array)\*?\}"
)
_TEXT = (r"\text", r"\textrm", r"\mbox", r"\hbox", r"\textnormal", r"\textit")
_WITH_ARGUMENT = re.compile(
    r"\\(?:label|tag|vspace|eqref|ref|noalign|footnote|begin\{(?:array|align(?:ed)?at\*?)\})"
)
_WRAPPING = re.compile(r"\\(?:boxed|lefteqn|shove(?:left|right))")
_SILENT = re.compile(r"\\(?:nonumber|notag|qed|qedhere|Box|square|displaystyle|displaybreak|MoveEqLeft)")
_OPTION = re.compile(r"\[(?:[-\d.]+[a-z]{2}|[-\d.]*\\(?:jot|\w+skip\w*)|[tbc])\]")  # as of a line break
_OPENING, _CLOSING = (
    ("(", "[", "{", r"\{", r"\begin{", r"\langle", r"\lbrace"),
    (")", "]", "}", r"\}", r"\end{", r"\rangle", r"\rbrace"),
)
_SPACES = (" ", "\n\n", r"\,", r"\;", r"\:", r"\!", "\\ ", "~")
_GAPS = (r"\qquad", r"\hfill")
_WIDE = (r"\;", "\\ ", "~")  # when doubled


class Item(NamedTuple):
    """A token of a display's outermost level, or a bracket with all that it holds; or `words` of prose.

    A relation has a `sign`: one of RELATIONS, DEFINES, or else as it is written.
    """

    at: TexToken
    sign: str = ""
    doubt: str | None = None
    words: str | None = None

    @property
    def text(self) -> str:
        return self.at.text


class Clause(NamedTuple):
    """A stretch of a row that holds one formula at most."""

    words: str  # the prose before it
    items: list[Item]

    @property
    def signs(self) -> list[str]:
        return [item.sign for item in self.items if item.sign]

    @property
    def text(self) -> str:
        return text_of([item.at for item in self.items])


class DisplayRow(NamedTuple):
    """A line of a display."""

    indented: bool
    aligned: bool  # whether it has an &
    ended_above: bool  # whether the row before ends with punctuation
    clauses: list[Clause]


def prose_doubt(words: str) -> str | None:
    """Return a doubt if these words of a display may say when, or in what sense, it holds."""
    qualifies = _QUALIFIES.match(words) and not INTRODUCES.fullmatch(words)
    return f"“{words}” may qualify it" if qualifies else None


def rows_of(tokens: Sequence[TexToken], environment: str) -> Iterator[DisplayRow]:
    """Yield the rows of a display that hold anything. `environment` is the token that opened it."""
    source = _ItemReader(tokens)
    if "empheq" in environment and source.next == "[":
        source.group()
    if re.search("alignat|IEEE|empheq", environment):
        source.argument()
    rows: list[list[Item]] = [[]]
    for item in source:
        if item.text == "\\\\":
            rows.append([])
        elif rows[-1] or item.text not in _SPACES:
            rows[-1].append(item)
    ended = False
    for row in rows:
        cut = _clauses(row)
        if clauses := _with_lists_whole(cut):
            aligned = any(item.text == "&" for item in row)
            yield DisplayRow(row[0].text in ("&", r"\quad"), aligned, ended, clauses)
            ended = cut[-1] == (",", [])


def _clauses(row: list[Item]) -> list[Clause]:
    """Cut a row into clauses. The words of one that follows a comma are just that comma."""
    clauses, aligned = [Clause("", [])], False
    for index, item in enumerate(row):
        items = clauses[-1].items
        if item.words is not None:
            words = f"{'' if items else clauses.pop().words} {item.words}"
            clauses.append(Clause(" ".join(words.split()).strip(" .,;:()"), []))
        elif item.text in ("&", r"\quad"):
            is_inside = (item.text == "&" and not aligned) or _is_bridged(items, row[index + 1 : index + 4])
            aligned |= item.text == "&"
            clauses += [Clause("", [])] if items and not is_inside else []
        elif item.text in (",", ";", ".", ":"):
            if item.text == ":" and not any(x.sign for x in items):  # after a model's or a hypothesis's name
                clauses[-1] = Clause("under a hypothesis", [])
            else:
                clauses += [Clause(",", [])] if items else []
        elif items or item.text not in _SPACES:
            items.append(item)
    for _, items in clauses:
        while items and items[-1].text in _SPACES:
            items.pop()
    return clauses


def _is_bridged(before: list[Item], after: list[Item]) -> bool:
    """Tell whether a relation or an operator shows that the formula goes on across a gap."""
    last = [item for item in before[-3:] if item.text not in _SPACES][-1:]
    first = [item for item in after if item.text not in _SPACES][:1]
    return any(item.sign or item.text in ("+", r"\cdot", r"\times") for item in last + first)


def _with_lists_whole(clauses: list[Clause]) -> list[Clause]:
    """Undo the cuts at the commas of a list, as in a, b > 0 and n = 0, 1, …, N."""
    kept: list[Clause] = []
    for clause in clauses:
        if clause.words == "," and clause.items and kept and kept[-1].items:
            counts = re.match(r"\d|\\[lc]?dots", clause.text) or "dots" in kept[-1].items[-1].text
            if not kept[-1].signs or (counts and not clause.signs):
                kept[-1].items.extend([Item(clause.items[0].at._replace(text=",")), *clause.items])
                continue
        if clause.items or clause.words.strip(","):
            kept.append(clause._replace(words=clause.words.strip(",")))
    return kept


class _ItemReader:
    """Turns a display's tokens into items. `rest` holds those still to be read, in reverse."""

    def __init__(self, tokens: Sequence[TexToken]) -> None:
        self.rest = list(reversed(tokens))

    def __iter__(self) -> Iterator[Item]:
        while self.rest and self.next not in (r"\eqno", r"\leqno"):
            token = self.rest[-1]
            if token.text.startswith(_OPENING) and not _LAYOUT.fullmatch(token.text):
                text = text_of(self.group())  # within a bracket, a formula goes on across a line break
                joined = text if r"\begin" in text else text.replace("\\\\", r"\\ &")
                yield Item(token._replace(text=joined))
            elif item := self.item(self.rest.pop()):
                yield item

    @property
    def next(self) -> str:
        return self.rest[-1].text if self.rest else ""

    def take(self, text: str) -> TexToken | None:
        return self.rest.pop() if self.next == text else None

    def group(self, braces_only: bool = False) -> list[TexToken]:
        """Take one token, or a bracket with all that it holds."""
        opening, closing = ("{", "}") if braces_only else (_OPENING, _CLOSING)
        tokens, depth = list[TexToken](), 0
        while self.rest and (depth > 0 or not tokens):
            depth += self.next.startswith(opening) - self.next.startswith(closing)
            tokens.append(self.rest.pop())
        return tokens

    def argument(self) -> list[TexToken]:
        while self.take(" ") or self.take("*"):
            pass
        tokens = self.group(braces_only=True)
        return tokens[1:-1] if len(tokens) > 1 else tokens

    def item(self, token: TexToken) -> Item | None:
        text, sign = token.text, SPELLINGS.get(token.text, token.text)
        if text in _DEFINING or (text in (":", r"\colon", r"\vcentcolon") and self.take("=")):
            return Item(token._replace(text="="), DEFINES)
        if text == r"\eqqcolon" or (text == "=" and self.take(":")):
            return Item(token._replace(text="=:"), DEFINES)
        if sign in RELATIONS or _OTHER_RELATIONS.fullmatch(sign):
            return Item(token, sign)
        if text in (r"\stackrel", r"\overset"):
            return self.labelled(token)
        if text in _TEXT or (text == r"\mathrm" and re.match(r"\{(for|and)\}", text_of(self.rest[:-4:-1]))):
            return self.prose(token)
        if text == r"\forall" or _LOGIC.fullmatch(text):
            return Item(token, words="for all" if text == r"\forall" else text)
        return self.layout(token)

    def layout(self, token: TexToken) -> Item | None:
        """Return the item for any other token, with gaps spelt as \\quad; or None if it prints nothing."""
        text = token.text
        if text == "\\\\":
            self.take("*")
        if text.startswith(("\\\\", r"\begin")) and _OPTION.match(text_of(self.rest[:-12:-1])):
            self.group()
        if _WITH_ARGUMENT.fullmatch(text) or _WRAPPING.fullmatch(text):
            argument = self.argument()
            self.rest += reversed(argument) if _WRAPPING.fullmatch(text) else []
            return None
        if text.endswith("intertext") and self.argument():
            text = "\\\\"
        elif text == "." and text_of(self.rest[:-5:-1]).replace(" ", "").startswith(".."):
            for _ in range(2):
                self.take(" ")
                self.take(".")
            text = r"\dots"
        elif (text == "." and self.next.isdigit()) or (text in (r"\left", r"\right") and self.next == "."):
            text += self.rest.pop().text  # not a full stop
        elif text in ("_", "^") and self.next in _TEXT:
            text += self.rest.pop().text
        elif text in _GAPS or (text == r"\hspace" and self.argument()) or (text in _WIDE and self.take(text)):
            text = r"\quad"
        if _SILENT.fullmatch(text) or _LAYOUT.fullmatch(text) or (text, self.next) == (r"\mathop", ":"):
            return None
        return Item(token._replace(text=text))

    def labelled(self, token: TexToken) -> Item:
        """Read a relation with something above it: def, the number of a step, or what changes its meaning."""
        label, below = text_of(self.argument()), text_of(self.argument()) or "?"
        at = token._replace(text=below)
        if below == "=" and re.search(r"def|\\Delta|\\triangle", label):
            return Item(at, DEFINES)
        words = re.sub(r"\\(?:text\w*|mathrm|mbox)|[{}]", "", label)
        step = re.search(r"^\(\w+\)|\\(?:eq)?ref", words) or (len(words) > 4 and not prose_doubt(words))
        return Item(at, SPELLINGS.get(below, below), None if step else f"“{label}” may qualify it")

    def prose(self, token: TexToken) -> Item:
        """Read words; but \\text{erf} belongs to a formula, and so does what stands within $."""
        tokens = self.argument()
        words = text_of(tokens)
        connects = _JOINS.fullmatch(words) or INTRODUCES.fullmatch(words)
        if len(tokens) == 1 and words.isalpha() and not connects:
            return Item(token._replace(text=rf"\text{{{words}}}"))
        math = re.fullmatch(r"\(?([^$]*?) ?\$[^$]+\$[ .,)]*", words)
        if math and (INTRODUCES.fullmatch(math[1]) or math[1] == "as"):
            first, last = (index for index, part in enumerate(tokens) if part.text == "$")
            self.rest += reversed(tokens[first + 1 : last])
            words = math[1]
        return Item(token, words=words)
