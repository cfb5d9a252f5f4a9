"""Reading a display as statements: chains of relations, with their side conditions.

It is cut into rows, and each row into clauses at commas, wide spaces, words and columns. A clause is a
statement, a condition such as x > 0, or prose. A row that starts with a relation or an operator carries on
the statement above it. Whatever is not understood becomes a doubt: the statement may then be confirmed, but
is never refuted.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from symgm.formula.latex.lexer import SPELLINGS
from symgm.formula.rewrite import RELATIONS
from symgm.manuscript.source.tex_tokens import TexToken, text_of

DEFINES = ":="
_INTRODUCES = re.compile(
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
_OPERATORS = ("+", "-", "/", r"\cdot", r"\times")
_BEYOND_CONDITIONS = re.compile(
    r"[!*']|\\(?:ln|log|exp|int|sum|prod|lim|Gamma|mathbb|operatorname|star|(?:arc)?(?:sin|cos|tan))|\w\(\w\)"
)
_NAME = re.compile(
    r"(?:\\(?![lgn]eq?\b|left|right|[dt]?frac)[a-zA-Z]+|(?<![\\a-zA-Z])[a-zA-Z])(?:_\{?\\?\w+)?"
)
_COUNTING = re.compile(r"(.+?)=\s*(\d+),(?:(\d+),)?(?:\d+,)*\\[lc]?dots[cb]?(?:,(.+))?")
_BRACKETED = re.compile(r"(?:\\left)?\((.*?)(?:\\right)?\)", re.S)
_LABEL = re.compile(r"[(\[]?\s*(?:(?<=\()(?:[\d.]+[a-z]?|\**)|\\text\w*\{(.*)\})\s*[])]?")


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


def _prose_doubt(words: str) -> str | None:
    """Return a doubt if these words of a display may say when, or in what sense, it holds."""
    qualifies = _QUALIFIES.match(words) and not _INTRODUCES.fullmatch(words)
    return f"“{words}” may qualify it" if qualifies else None


def _rows_of(tokens: Sequence[TexToken], environment: str) -> Iterator[DisplayRow]:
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
        step = re.search(r"^\(\w+\)|\\(?:eq)?ref", words) or (len(words) > 4 and not _prose_doubt(words))
        return Item(at, SPELLINGS.get(below, below), None if step else f"“{label}” may qualify it")

    def prose(self, token: TexToken) -> Item:
        """Read words; but \\text{erf} belongs to a formula, and so does what stands within $."""
        tokens = self.argument()
        words = text_of(tokens)
        connects = _JOINS.fullmatch(words) or _INTRODUCES.fullmatch(words)
        if len(tokens) == 1 and words.isalpha() and not connects:
            return Item(token._replace(text=rf"\text{{{words}}}"))
        math = re.fullmatch(r"\(?([^$]*?) ?\$[^$]+\$[ .,)]*", words)
        if math and (_INTRODUCES.fullmatch(math[1]) or math[1] == "as"):
            first, last = (index for index, part in enumerate(tokens) if part.text == "$")
            self.rest += reversed(tokens[first + 1 : last])
            words = math[1]
        return Item(token, words=words)


@dataclass(eq=False)
class Statement:
    """Sides joined by relations. If it carries on an earlier display, its first side is empty."""

    start: TexToken
    after: str | None  # the words before it, if it is not the first of its row
    sides: list[str] = field(default_factory=lambda: [""])
    relations: list[Item] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)  # statements beside it that may be conditions
    limit: str | None = None  # as in "x \to 0"
    doubt: str | None = None

    def add_doubt(self, doubt: str | None) -> None:
        """Record the doubt, unless there is an earlier one."""
        self.doubt = self.doubt or doubt

    def extend(self, clause: Clause) -> "Statement":
        """Add a row, and return this statement. The parser refuses a line break that no operator bridges."""
        self.add_doubt(_prose_doubt(clause.words))
        if self.conditions and clause.signs:
            self.add_doubt("the rows of this chain have conditions of their own")
        sides: list[list[TexToken]] = [[]]
        first = clause.items[0]  # some authors put the sign on both sides of a line break
        repeated = self.relations[-1].sign == first.sign if self.relations and not self.sides[-1] else False
        repeated |= first.text in _OPERATORS and self.sides[-1].endswith(first.text)
        for item in clause.items[repeated:]:
            if item.sign:
                self.relations.append(item)
                sides.append([])
            else:
                sides[-1].append(item.at)
        self.sides[-1] = r" \\ & ".join(filter(None, (self.sides[-1], text_of(sides[0]))))
        self.sides += map(text_of, sides[1:])
        return self


def read_display(tokens: Sequence[TexToken], environment: str) -> list[Statement]:
    """Return the statements of a display. `environment` is the token that opened it."""
    statements: list[Statement] = []
    above: list[Statement] = []  # those of the last row that had any
    for row in _rows_of(tokens, environment):
        first, *rest = row.clauses
        if not first.items or _INTRODUCES.fullmatch(first.words):
            rest = row.clauses
        elif above and _carries_on(above[-1], row, environment):
            above[-1].add_doubt("the row above has several statements" if len(above) > 1 else None)
            above = [above[-1].extend(first)]
        else:
            above = [Statement(first.items[0].at, None).extend(first)]
            if first.items[0].text == "-" and not (row.aligned or row.ended_above or "gather" in environment):
                for statement in (*statements[-1:], *above) if statements else ():
                    statement.add_doubt("a row that starts with a minus may carry on the one above")
            statements += above
        for clause in rest:
            if later := _attach_clause(clause, above):
                above, statements = [*above, later], [*statements, later]
    if not any(statement.conditions for statement in statements if statement not in above):
        for statement in statements:  # conditions that only the last row has are for the whole display
            statement.conditions = statement.conditions or list(above[0].conditions)
    if r"\right\}" in text_of(tokens)[-12:] and len(statements) > 1:
        for statement in statements:
            statement.add_doubt("it may be a system of equations")
    return statements


def _carries_on(above: Statement, row: DisplayRow, environment: str) -> bool:
    clause = row.clauses[0]
    first = clause.items[0]
    if (
        not clause.signs
        and (row.clauses[1:] or first.text.startswith(r"\text"))
        and first.text not in _OPERATORS
    ):
        return above.sides[-1].endswith(_OPERATORS)  # or else it is the heading of a row, as in a table
    if first.sign or not (clause.signs and above.relations and above.sides[-1]):
        return True
    if first.text == "-" and not above.sides[-1].endswith(_OPERATORS):
        return not row.ended_above and (row.indented or "multline" in environment)
    return first.text in _OPERATORS or above.sides[-1].endswith(_OPERATORS)


def _attach_clause(clause: Clause, row: list[Statement]) -> Statement | None:
    """Let a later clause of a row bear on the statements before it, and return it if it is one itself."""
    tending = [statement for statement in row if any(r.sign == r"\to" for r in statement.relations)]
    if tending and re.search(r"\\to|arrow", clause.text) and clause.words in ("", "as", "when"):
        for statement in tending:
            statement.limit = clause.text if clause.signs else clause.text[1:-1]
        return None
    condition, label = _condition(clause), _LABEL.fullmatch(clause.text)
    if not condition and re.match(r"(?:by|since|using|from|because|substituting)\b", clause.words):
        return None
    for statement in row:
        statement.add_doubt(_prose_doubt(clause.words) or _prose_doubt((label and label[1]) or ""))
        if condition:
            statement.conditions.append(condition)
        elif clause.items and not clause.signs and not label:
            statement.sides[-1] += rf" \quad {clause.text}"  # it may be cut short, and so will be refused
        elif set(clause.signs) - {"=", DEFINES}:
            statement.hints.append(clause.text)
    if condition or not clause.signs:
        return None
    later = Statement(clause.items[0].at, clause.words).extend(clause)
    later.add_doubt(None if later.sides[0] else "it is not clear what it carries on")
    return later


def counted_out(text: str) -> str | None:
    """Return the conditions that a text such as "k = 1, 2, …, n" states, or None if it is no such text."""
    if not (counting := _COUNTING.fullmatch(re.sub(r"\s*,\s*", ",", text))):
        return None
    name, first, second, last = counting.groups()
    if second is not None and int(second) != int(first) + 1:
        return None
    return rf"{name} \in \mathbb{{Z}}, {first} \le {name}" + (rf" \le {last}" if last else "")


def _condition(clause: Clause) -> str | None:
    """Return the clause as conditions that can be parsed, or None if it is no condition."""
    bracketed = None if clause.signs else _BRACKETED.fullmatch(clause.text)
    text = bracketed[1] if bracketed else clause.text
    text = re.sub(r"\\in\s*\\mathbb\s*\{?R\}?[_^]\{?(?:\+|>0)\}?", ">0", text)
    if counted := counted_out(text):
        return counted
    if _INTRODUCES.fullmatch(clause.words) and clause.items:
        return text if clause.signs or bracketed else rf"{text} \in \mathbb{{R}}"
    if bracketed:
        return text if re.search(r"[<>=]|\\(?:[lgn]eq?|in)(?![a-z])", text) else None
    signs = set(clause.signs)
    compares = signs and signs <= RELATIONS.keys() - {"="} and not _BEYOND_CONDITIONS.search(text)
    compares = compares and len(names := _NAME.findall(text)) == len(
        set(names)
    )  # or else it is a second claim
    return text if compares or signs in ({r"\in"}, {r"\sim"}) else None
