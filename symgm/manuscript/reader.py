"""Going through a manuscript's sentences in order, to find its chains of relations and their contexts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from symgm.formula.conditions import Conditions
from symgm.manuscript.context import prose
from symgm.manuscript.context.comments import Comment
from symgm.manuscript.context.declarations import declared, declared_by_words, facts_of
from symgm.manuscript.context.facts import Fact
from symgm.manuscript.context.scope import Context, Scope, topics_of
from symgm.manuscript.derivation import ChainStep, Derivation
from symgm.manuscript.models.shapes import evident_arrays
from symgm.manuscript.notation.cursor import OF_MATRICES, Usage, Vocabulary
from symgm.manuscript.notation.parser import Side, read_sides
from symgm.manuscript.notation.to_sympy import symbol_of
from symgm.manuscript.notation.tree import INFINITY, ZERO, Node, name
from symgm.manuscript.source.passages import Passage
from symgm.manuscript.source.rows import DEFINES
from symgm.manuscript.source.statements import Statement, counted_out, read_display
from symgm.manuscript.source.tex_tokens import TexToken, scan, text_of

_TRANSPOSING = re.compile(
    r"(?<![a-zA-Z])([A-Z])\}?(?:\^\{?(t)\}?|(')|\^\{?\\(prime)\}?)\s*(?:\\\w+\{)?\1(?![a-z])"
)
_STATES = re.compile(
    r"[=<>~]|\\(?:[lgn]eq?|in|sim|to|rightarrow|coloneqq|equiv|doteq|triangleq|[lg]eqslant)(?![a-z])"
)
_TO_ZERO = re.compile(r"\\(?:to|rightarrow|downarrow)\s*0")
_LARGE = re.compile(r"large|\\infty")


class ManuscriptReader:
    """Reads sentence by sentence. `comment` holds the conditions of the last comment."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self.scope, self.comment, self.is_skipping = Scope(), Comment(), False
        self.last_side = ""  # which a display that starts with a relation carries on
        self.topics = topics_of(" ".join(x.before for x in passages if x.kind == "words"))
        formulas = " ".join(text_of(x.tokens) for x in passages if x.kind == "display")
        self.topics |= {"normal"} if r"\Phi" in formulas and r"\phi" in formulas else set()
        marks = {next(filter(None, found[1:])) for found in _TRANSPOSING.findall(formulas)}
        self.transposes = frozenset("'" if mark == "prime" else mark for mark in marks)
        self.functions: dict[str, list[Fact]] = {}  # those whose names are words, wherever they are defined
        self._conditions_of: dict[Node, Conditions] = {}  # under which each name got its first formula
        self._tends_to: Node | None = None  # the limit of which the sentence at hand speaks
        self._case: set[Node | Fact] = set()  # the ranges and the values that hold only for now
        self._premises: list[Node] = []  # the ranges that the sentence at hand has given

    @property
    def context(self) -> Context:
        return self.scope.context

    @property
    def where(self) -> Conditions:
        """The last comment's conditions on numbers."""
        return self.comment.scalars

    def begin_sentence(self, words: str, formulas: Sequence[Passage]) -> None:
        """Take note of what a sentence says, before any of its displays is read."""
        if not prose.goes_on(words):
            self._end_case()
        inline = [x for x in formulas if x.kind == "inline"]
        texts = " ".join(text_of(x.tokens) for x in inline)
        self._tends_to = (
            ZERO if _TO_ZERO.search(texts) else INFINITY if _LARGE.search(words + texts) else None
        )
        context = self.context.knowing(topics=topics_of(words))
        self.scope.context = declared_by_words(context, words, [partial(self._names, x) for x in inline])
        self._remember(list(self._moments(words, inline)))

    def _moments(self, words: str, inline: Sequence[Passage]) -> Iterator[Fact]:
        """Yield E[X] = μ and the like, for "X has mean μ". Of X₁, …, Xₙ that is said for each Xᵢ."""
        for kind, place in prose.stated_moments(words):
            subjects = [x for passage in inline[:place] for x in self._names(passage) if x.letter in "UVWXYZ"]
            for passage in inline[place : place + 1] if len({x.name for x in subjects}) == 1 else ():
                text = _STATES.split(text_of(passage.tokens))[0]
                x = name(subjects[0].name, *[name("i")] * bool(subjects[0].args))
                value = read_sides([text], self._vocabulary(Usage()))[0][0].node
                if value and x.name not in value.labels and (subjects[1:] or x == subjects[0]):
                    yield Fact(Node(kind, "", x), value, passage.start.line, passage.sentence)

    def _end_case(self) -> None:
        """Forget the values and the ranges that held only in a case that "if" or "when" had named."""
        if self._case:
            facts = tuple(x for x in self.context.facts if x not in self._case)
            ranges = (x for x in self.context.known.ranges if x not in self._case)
            self.scope.context = replace(self.context, facts=facts).with_only(ranges)
        self._premises, self._case = [], set()

    def inline(self, passage: Passage) -> None:
        """Take note of what an inline formula says. It is not checked."""
        if words := prose.description(passage):
            self.scope.context = self.context.described(self._names(passage), words)
        if not _STATES.search(text_of(passage.tokens)) or prose.is_denied(passage):
            return
        is_premise, is_announced = prose.gives(passage) or prose.explains(passage), prose.defines(passage)
        for statement in _statements(text_of(passage.tokens), passage.start):
            sides, old = self._sides(statement)[0], self.context.known.ranges
            self._declare(statement, sides, is_premise)
            facts = facts_of(statement, sides, passage.sentence, is_announced)
            if not (is_premise or is_announced):  # a bare k = 0 or x = y only names a case
                facts = [x for x in facts if x.right.free and x.left.size + x.right.size > 2]
            self._remember(facts)
            if prose.is_conditional(passage):
                self._case.update(
                    x for x in self.context.known.ranges if x not in old and not self.context.laws
                )
                self._case.update(x for x in facts if x.is_value or x.right.kind == "name")

    def display(self, passage: Passage, later: Sequence[Passage]) -> Iterator[ChainStep]:
        """Yield a display's steps. The `later` formulas of its sentence may explain it."""
        self.scope.go_on()
        statements = read_display(passage.tokens, passage.start.text)
        if statements and not statements[0].sides[0] and self.last_side:
            statements[0].sides[0] = self.last_side
            statements[0].add_doubt(
                "it may not carry on the display before it" if passage.before.strip("¶ ") else None
            )
        self.last_side = statements[-1].sides[-1] if statements else ""
        if self.is_skipping:
            self.is_skipping = False
            yield self._skipped(passage, statements)
            return
        for other in (x for x in later if x.kind == "inline" and (prose.explains(x) or prose.description(x))):
            self.inline(other)
        ahead = [(x, passage) for x in statements[1:] if x.after in ("where", "with") or self._is_place(x)]
        for other in (x for x in later if x.kind == "display" and prose.explains(x)):
            ahead += [(x, other) for x in read_display(other.tokens, other.start.text)]
        explained = [
            x
            for statement, own in ahead
            for x in facts_of(statement, self._sides(statement)[0], own.sentence, True)
        ]
        for place, statement in enumerate(statements):
            if statements[place + 1 :] and self.where.symbols and self._is_place(statements[place + 1]):
                statement.conditions.append(" = ".join(statements[place + 1].sides))
            is_own = any(statement is x for x, _ in ahead)
            if not statement.relations:
                is_open = (text := statement.sides[0]).count("{") != text.count("}") and _STATES.search(text)
                reason = "not read: its braces do not match" if is_open else "it states no relation"
                yield ChainStep.passed_over(statement.start, reason)
            elif not (is_own and self._is_place(statement)):
                yield from self._steps(statement, passage, [] if is_own else explained, statements)

    def _skipped(self, passage: Passage, statements: list[Statement]) -> ChainStep:
        """Return the step for a skipped display. The names that it defines lose their meanings."""
        for statement in statements:
            if prose.defines(passage) or any(x.sign == DEFINES for x in statement.relations):
                head = self._sides(statement)[0][0].node
                kept = tuple(x for x in self.context.facts if x.left != head)
                self.scope.context = replace(self.context, facts=kept)
        signs = (x.at for statement in statements for x in statement.relations)
        return ChainStep.passed_over(next(signs, passage.start), "a comment says to skip it")

    def _is_place(self, statement: Statement) -> bool:
        """Tell whether it is like the x = 0 of "A = B, x = 0", where a comment gives x a range."""
        if statement.after not in ("", "where", "with") or [x.sign for x in statement.relations] != ["="]:
            return False
        left, right = (side.node for side in self._sides(statement)[0])
        if not (left and right) or left.kind != "name":
            return False
        return symbol_of(left) in self.where.symbols and left not in right.free

    def _steps(
        self, statement: Statement, passage: Passage, explained: list[Fact], beside: list[Statement]
    ) -> Iterator[ChainStep]:
        sides, vocabulary = self._sides(statement)
        nodes = [side.node for side in sides if side.node]
        self.scope.context = replace(self.context, usage=self.context.usage | vocabulary.near)
        self.scope.context = self.context.knowing(
            arrays={x: kind for x, kind in evident_arrays(nodes) if x not in self.context.known.arrays}
        )
        premises, outer = list(self._premises), self.context
        for text in (*statement.conditions, *statement.hints):
            for condition in _statements(text, statement.start):
                own = self._sides(condition)[0]
                if not self._declare(condition, own, True) and text in statement.conditions:
                    explained = [*explained, *(found := facts_of(condition, own, passage.sentence, False))]
                    statement.add_doubt(None if found else "its side conditions could not be read")
        is_announced = prose.defines(passage) or statement.after in ("where", "with")
        derivation = Derivation(
            statement,
            tuple(sides),
            vocabulary,
            self.context.with_facts(explained),
            passage.sentence,
            is_announced=is_announced,
            supposition=prose.supposition(passage) if beside[0] is statement or not statement.after else None,
            density=prose.density(passage),
            tends_to=self._tends_to,
            comment=self.comment,
            premises=tuple(self._premises),
            topics=self.topics,
            functions=self.functions,
            is_renewed=self._is_renewed(nodes),
        )
        self._premises = premises
        if statement.conditions and self.where.symbols:  # under a comment, they end with their display
            self.scope.context = self.context.with_only(outer.known.ranges)
        yield from derivation.steps()
        is_hypothesis = statement.doubt and "hypothesis" in statement.doubt
        self._declare(statement, sides, bool(derivation.supposition or is_announced))
        if not is_hypothesis:
            self._remember(
                facts_of(statement, sides, passage.sentence, is_announced or derivation.is_renewed)
            )

    def _is_renewed(self, nodes: list[Node]) -> bool:
        """Tell whether a name's second formula may be a new meaning, since the comment has changed."""
        old = self._conditions_of.get(nodes[0]) if nodes else None
        if old is None or not old.symbols or not any(x.left == nodes[0] for x in self.context.facts):
            return False
        return old is not self.where and (old == self.where or self.where & old != self.where)

    def _remember(self, facts: list[Fact]) -> None:
        for fact in facts:
            if fact.is_announced or all(x.left != fact.left for x in self.context.facts):
                self._conditions_of[fact.left] = self.where
            head = fact.left.args[0] if fact.left.kind == "call" else fact.left
            is_word = len(head.letter) > 2 and head.letter[0] != "\\"
            if is_word and fact.variables and fact.left.kind == "call":
                self.functions.setdefault(head.name, []).append(fact)
        self.scope.lasting.update(facts if self.where.symbols else ())
        self.scope.context = self.context.with_facts(facts)

    def _declare(self, statement: Statement, sides: Sequence[Side], is_premise: bool) -> bool:
        """Take note of a range, a shape or a law, and tell whether the statement is one."""
        before = self.context
        found = declared(before, statement, sides, self._vocabulary(Usage()))
        if found is None:
            return False
        new = [x for x in found.known.ranges if x not in before.known.ranges]
        if self.where.symbols and new:  # a comment overrules the text, beyond the sentence at hand
            found = found.with_only(before.known.ranges)
        self._premises += new if is_premise else []
        if not (is_premise or found.laws != before.laws):  # it may still end a range that it contradicts
            turned = {(x.args[0], x.args[1], x.name[0] == "<") for x in new}
            kept = (x for x in before.known.ranges if (x.args[0], x.args[1], x.name[0] == ">") not in turned)
            found = before.with_only(kept) if new else found
        self.scope.context = found
        return True

    def _vocabulary(self, near: Usage, has_matrices: bool = False) -> Vocabulary:
        context = self.context
        numbers = {
            x.left.family for x in context.facts if x.left.kind == "name" and x.left.letter in ("e", r"\pi")
        }
        bounded = (
            x for need in context.known.ranges if not all(y.free for y in need.args) for x in need.args
        )
        numbers |= {x.family for x in bounded if x.kind == "name" and x.letter in ("e", r"\pi")}
        numbers |= {"e"} & (context.known.arrays.keys() | context.known.random)
        numbers |= {_family(x.name) for x in self.where.symbols}
        usage = (
            context.usage | Usage(called=frozenset("E")) if self.where.laws or context.laws else context.usage
        )
        return Vocabulary(near, usage, frozenset(numbers), self.transposes, has_matrices)

    def _sides(self, statement: Statement) -> tuple[list[Side], Vocabulary]:
        has_matrices = any(map(OF_MATRICES.search, statement.sides))
        return read_sides(statement.sides, self._vocabulary(Usage(), has_matrices))

    def _names(self, passage: Passage) -> list[Node]:
        """Return the names that an inline formula lists, or that stand at its beginning."""
        text = _STATES.split(text_of(passage.tokens))[0]
        pieces = re.split(r",(?![^{}()]*[})])", text)[:8] if len(text) < 80 else []
        sides = (read_sides([piece], self._vocabulary(Usage()))[0][0].node for piece in pieces)
        return [x for x in sides if x and x.kind == "name"]


def _statements(text: str, at: TexToken) -> list[Statement]:
    """Return each statement of a list such as "x > 0, y > 0" or "k = 1, 2, …"."""
    found = read_display(list(scan(counted_out(text) or text, at.file, at.line)), "$")
    texts = dict.fromkeys(condition for statement in found for condition in statement.conditions)
    return [*found, *(x for own in texts for x in read_display(list(scan(own, at.file, at.line)), "$"))]


def _family(typed: str) -> str:
    """Return the family of a name as a comment types it, if that is a plain letter."""
    return typed if len(typed) == 1 else f"\\{typed}"
