"""An instance in words and typed formulas, so that a reader can check it by hand."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import sympy as sp

from symgm.formula.literal import renamed, simplified
from symgm.formula.symbols import fresh_symbol
from symgm.formula.write.plain import to_text
from symgm.instances import numbers
from symgm.instances.evaluate import InstanceEvaluator
from symgm.instances.instance import Index, Member
from symgm.instances.matrices import Value, array, product
from symgm.instances.numbers import ONE, ZERO, Number


def described(evaluator: InstanceEvaluator, normals: Mapping[int, Number]) -> dict[str, str]:
    """Return the value of each name. Random variables that depend on one another have one joint entry.

    `normals` are the values that were given to the normal variables in random sides.
    """
    instance, problem, found = evaluator.instance, evaluator.problem, dict[str, str]()
    for name in sorted((x for x in problem.names if not (x.is_Dummy or x in problem.random)), key=str):
        found |= _constant(name, {index: x for (own, index), x in instance.members.items() if own == name})
    for name, arity in sorted({(key[0], key[2]) for key in evaluator.functions.terms}, key=str):
        own, letters = [next(instance.variables) for _ in range(arity)], dict[sp.Symbol, sp.Symbol]()
        for x in own:
            letters[numbers.symbol_of(x)] = fresh_symbol("tuvw", problem.claim.formulas, *letters.values())
        value = evaluator.functions.value(
            name, evaluator.shape(name), array(list(map(numbers.variable, own)), (-1, 1))
        )
        found[f"{name}({', '.join(map(str, letters.values()))})"] = value_text(value, letters)
    return found | dict(_joint_laws(evaluator)) | dict(_named_laws(evaluator, normals))


def value_text(matrix: Value, letters: Mapping[sp.Symbol, sp.Symbol] | None = None) -> str:
    """Return one number, a vector as a list, or a matrix as a list of rows."""
    rows = [
        [to_text(simplified(renamed(numbers.as_formula(x), letters or {}))) for x in row] for row in matrix
    ]
    return rows[0][0] if matrix.size == 1 else _listed(_listed(row) if row[1:] else row[0] for row in rows)


def _listed(texts: Iterable[str], brackets: str = "[]") -> str:
    return brackets[0] + ", ".join(texts) + brackets[1]


def _label(name: sp.Symbol, index: Index) -> str:
    return name.name + (_listed(map(str, index)) if index else "")


def _constant(name: sp.Symbol, members: dict[Index, Value]) -> dict[str, str]:
    """Return a constant; and data as one list, if they are just the members 1, 2, …, n."""
    if members and sorted(members) == [(k + 1,) for k in range(len(members))]:
        return {name.name: _listed(value_text(members[index]) for index in sorted(members))}
    return {_label(name, index): value_text(members[index]) for index in sorted(members)}


def _dependent_groups(evaluator: InstanceEvaluator) -> list[tuple[set[int], list[Member]]]:
    """Return the groups of unknown variables that share sources of chance, each with those sources."""
    members, groups = evaluator.instance.members, list[tuple[set[int], list[Member]]]()
    for member in sorted(
        (x for x in members if x[0] in evaluator.problem.random), key=lambda x: (x[0].name, x[1])
    ):
        places = {place for place, size in enumerate(members[member].shape[-3::-1]) if size > 1}
        tied = [group for group in groups if group[0] & places]
        joined = places.union(*(own for own, _ in tied)), [*(x for _, own in tied for x in own), member]
        groups = [*(group for group in groups if group not in tied), joined]
    return groups


def _joint_laws(evaluator: InstanceEvaluator) -> Iterator[tuple[str, str]]:
    for places, members in _dependent_groups(evaluator):
        weight = product([array([ONE]), *map(evaluator.joint_law.weights, places)])
        values = [
            np.broadcast_to(x, (*weight.shape[:-2], *x.shape[-2:])) for x in map(evaluator.member, members)
        ]
        chances: dict[str, Number] = {}
        for outcome in np.ndindex(weight.shape[:-2]):
            texts = [value_text(value[outcome]) for value in values]
            text = _listed(texts, "()") if texts[1:] else texts[0]
            chances[text] = chances.get(text, ZERO) + weight[outcome].item()
        names = [name.name for name, _ in members]
        is_iid = len(set(names)) == len(names) and all(
            evaluator.problem.has(name, "iid") for name, _ in members
        )
        labels = names if is_iid else [_label(*member) for member in members]
        law = ", ".join(f"{text} with probability {value_text(array([p]))}" for text, p in chances.items())
        yield _listed(labels, "()") if labels[1:] else labels[0], law if len(chances) > 1 else min(chances)


def _named_laws(evaluator: InstanceEvaluator, normals: Mapping[int, Number]) -> Iterator[tuple[str, str]]:
    """Yield the variables with named laws in terms of z1, z2, …, if the witness needs these."""
    for name in evaluator.problem.laws if evaluator.is_mixed or normals else ():
        value = evaluator.member((name, ()))
        if value.ndim == 2:
            yield _label(name, (1,) * evaluator.problem.counts.get(name, 0)), value_text(value)
    for x, law in evaluator.chance.laws.items():
        if x in normals or evaluator.is_mixed:
            drawn = f"{value_text(array([normals[x]]))}, from " if x in normals else ""
            yield numbers.symbol_of(x).name, drawn + to_text(law)
