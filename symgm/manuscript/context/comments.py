"""The conditions that a comment to symgm states. They overrule whatever is inferred from the text."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace

import sympy as sp

from symgm.errors import InputError
from symgm.formula.conditions import Conditions
from symgm.formula.general.hypotheses import SYMMETRIC, Hypotheses
from symgm.formula.general.where import HypothesesReader
from symgm.formula.read import Formula, parse_conditions
from symgm.laws.resolve import resolve
from symgm.manuscript.context.knowledge import Knowledge
from symgm.manuscript.notation.to_sympy import from_sympy, symbol_of
from symgm.manuscript.notation.tree import Node, name


@dataclass(frozen=True, eq=False)
class Comment:
    """The conditions on numbers. If the `text` also speaks of matrices or the like, it is `general`."""

    scalars: Conditions = field(default_factory=Conditions)
    general: Hypotheses | None = None
    text: str = ""

    def __bool__(self) -> bool:
        return bool(self.scalars.symbols)

    @classmethod
    def read(cls, text: str) -> "Comment":
        """Return the conditions of a text, or raise InputError."""
        text = text.replace(" and ", ", ")
        try:
            where = parse_conditions(text)
            if where.laws:
                resolve(Formula(sp.S.Zero, where))  # a misspelt law is an error here, once
        except InputError:
            with suppress(InputError):
                if (reader := HypothesesReader(text)).has_declarations:
                    return cls(reader.scalars or Conditions(), reader.hypotheses, text)
            raise
        return cls(where)

    def overruling(self, known: Knowledge, names: Iterable[Node], premises: Iterable[Node]) -> Knowledge:
        """Return what is known of these names, with the comment's conditions in place of the text's."""
        nodes, where = {symbol_of(x): x for x in names}, self.scalars
        ranges = list(premises) if self else []
        for need in where.relations:
            with suppress(InputError):
                if not need.has(sp.oo, -sp.oo):
                    ranges.append(from_sympy(need, lambda x: nodes.get(x, name(x.name))))
        ranged = {x.family for typed, x in nodes.items() if typed in where.symbols}
        whole = {x.family for typed, x in nodes.items() if typed in where.integers}
        kept = [x for x in known.ranges if ranged.isdisjoint(y.family for y in x.free)]
        words = {x: self.general.kind(typed).words for typed, x in nodes.items()} if self.general else {}
        arrays = {x.family: kind for x, own in words.items() for kind in own & {"matrix", "vector"}}
        return replace(
            known,
            ranges=(*kept, *ranges),
            integers=known.integers - ranged | whole,
            scalars=(known.scalars | ranged) - arrays.keys(),
            reals=known.reals | ranged - whole,
            arrays={**known.arrays, **arrays},
            symmetric=known.symmetric | {x.family for x, own in words.items() if own & SYMMETRIC},
            random=known.random | {x.name for x, own in words.items() if "random" in own},
        )
