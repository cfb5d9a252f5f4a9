"""From a general claim as it was read to one with all its kinds, and with formulas ready for instances."""

from dataclasses import replace
from functools import partial
from graphlib import CycleError, TopologicalSorter
from itertools import permutations
from typing import NamedTuple

import sympy as sp

from symgm.errors import InputError
from symgm.formula.abbreviations import spelt_out
from symgm.formula.general import nodes
from symgm.formula.general.hypotheses import GeneralClaim, Kind
from symgm.formula.general.meaning.arrays import Arrays
from symgm.formula.general.meaning.data import Extents, data_of, with_data, with_subscripts, within_data
from symgm.formula.general.meaning.roles import with_events, with_random_names
from symgm.formula.general.meaning.shaping import with_shapes
from symgm.formula.general.nodes import MatrixPower, MatrixProduct, Subscripted, name_of, parts, rebuilt
from symgm.formula.general.write import general_text
from symgm.formula.latex.identifiers import GREEK
from symgm.formula.literal import literal, replaced
from symgm.formula.nodes import Expectation
from symgm.formula.rewrite import relation
from symgm.formula.symbols import symbol


class Meaning(NamedTuple):
    """A `claim` with all its kinds declared, and the same claim made `explicit`.

    In that one, means of data are sums, each I has its order, each array has a shape, entries of arrays are
    Elements, and the conditions hold what was implied. Its kinds may also have the words "data", "order" for
    a dimension, and "length" for a sum's limit.
    """

    claim: GeneralClaim
    explicit: GeneralClaim


def interpret(claim: GeneralClaim) -> Meaning:
    """Return the meaning of a claim as it was read. Raise InputError if it has none, or is ambiguous."""
    claim = _without_run_on_names(claim.changed(lambda formula: rebuilt(spelt_out(formula), _as_mean)))
    claim = with_subscripts(claim, {})
    claim = with_events(with_subscripts(claim, Arrays(claim).index_counts()))
    claim = with_data(with_random_names(claim, {use.name for use in Arrays(claim).found}))
    _check_laws(claim)
    claim = _with_independent_parameters(claim)
    explicit = _with_copies(claim).changed(Extents(claim.formulas, claim.names("data")).with_means)
    explicit = with_shapes(explicit.changed(partial(_with_conventions, claim)))
    explicit = _with_definite_covariances(_with_whole_numbers(explicit))
    shown = {x: _shown(claim.where.kind(x), kind) for x, kind in explicit.where.kinds.items()}
    return Meaning(claim.with_kinds(shown), explicit.assuming(within_data(explicit)))


def _as_mean(node: sp.Basic) -> sp.Basic:
    return nodes.Mean(*node.args) if isinstance(node, Expectation) else node


def _shown(stated: Kind, inferred: Kind) -> Kind:
    """Return what should be declared of a name, so that the claim reads the same without any inference."""
    kind = stated.and_also(*inferred.words & {"vector", "matrix"})
    if kind.is_array and "data" in inferred.words and "iid" not in kind.words:
        kind = kind.and_also("members")
    shape = stated.shape or (inferred.shape if "matrix" in kind.words else None)
    return Kind(kind.words - {"bold", "data"}, shape)


def _without_run_on_names(claim: GeneralClaim) -> GeneralClaim:
    """Read a typed AB, beside A and B, as their product in a condition; in the claim itself, refuse it."""
    letters = {x.name for x in claim.formulas.free_symbols | claim.where.kinds.keys()}
    undeclared = claim.formulas.free_symbols - claim.where.kinds.keys()
    run_on = [x for x in undeclared if x.name[1:] and not x.name.islower() and set(x.name) <= letters]
    # A name such as ax that occurs just once, and in a condition, would make that condition say nothing.
    lone = (x for x in undeclared if claim.formulas.count(x) == 1 and not sp.Tuple(*claim.sides).has(x))
    pairs = (x for x in lone if len(x.name) == 2 and x.name.isalpha() and x.name not in GREEK)
    run_on += [x for x in pairs if x.name[1] in letters]
    products = {x: MatrixProduct(*map(symbol, x.name)) for x in run_on}
    raised = {node.args[0] for node in parts(claim.formulas, (sp.Pow, MatrixPower, nodes.Transpose))}
    if unclear := products.keys() & (sp.Tuple(*claim.sides).free_symbols | raised):
        name = min(map(str, unclear))
        raise InputError(f"is {name} one name, or the product {'*'.join(name)}? Write that, or rename it")
    return claim.changed(partial(replaced, values=products))


def _check_laws(claim: GeneralClaim) -> None:
    """Refuse laws that depend on one another in a circle, and a dependence that the laws contradict."""
    parents = {name_of(x): law.free_symbols for x, law in claim.where.laws}
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        raise InputError(f"the law of {error.args[1][0]} depends on that variable itself") from None
    for x, y in (pair for names in claim.where.together("independent") for pair in permutations(names, 2)):
        if shared := {x, *parents.get(x, ())} & parents.get(y, set()) & claim.names("random"):
            cause = f"the law of {y} depends on {min(shared, key=str)}"
            raise InputError(f"{x} and {y} cannot be independent, since {cause}")
    roots = {x for x, own in parents.items() if own.isdisjoint(claim.names("random"))}
    for link in (link for link in claim.where.links if link.operator == "=" and 0 not in link.sides):
        for node in parts(link.sides, (nodes.Mean, nodes.Covariance)):
            pair = node.args if isinstance(node, nodes.Covariance) else node.args[0].args
            is_joint = isinstance(node, nodes.Covariance) or isinstance(node.args[0], MatrixProduct)
            if is_joint and len(set(pair)) == 2 and set(map(name_of, pair)) <= roots:
                cause = "variables with named laws are independent; give them one law, as in N(mu, Sigma)"
                raise InputError(f"{general_text(node)} cannot be set, since {cause}")


def _with_independent_parameters(claim: GeneralClaim) -> GeneralClaim:
    """Return the claim in which the random θᵢ of independent Xᵢ ~ N(θᵢ, 1) are independent, or iid, too."""
    for x, law in claim.where.laws:
        parameters = {node.args[0] for node in parts(law, Subscripted)} & claim.names("random")
        claim = claim.declaring(parameters, *claim.where.kind(name_of(x)).words & {"iid", "independent"})
    return claim


def _with_copies(claim: GeneralClaim) -> GeneralClaim:
    """Return the claim in which the X and Y of "X, Y iid", if they have no indices, are X₁ and X₂."""
    for names in claim.where.together("iid"):
        if claim.names("data").isdisjoint(names):
            first, where = dict.fromkeys(names, names[0]), claim.where
            for own in map(set, where.together("independent")):
                if own & {*names} and own - {*names} and {*names} - own:
                    raise InputError(f"say that all of {', '.join(map(str, names))} are independent, or none")
            laws = tuple(dict.fromkeys((first.get(x, x), law) for x, law in where.laws))
            groups = tuple((word, tuple(first.get(x, x) for x in own)) for word, own in where.groups)
            copies = {x: Subscripted(names[0], sp.Integer(i)) for i, x in enumerate(names, 1)}
            claim = claim.changed(partial(replaced, values=copies)).declaring(names[:1], "data")
            claim = replace(claim, where=replace(claim.where, laws=laws, groups=groups))
    return claim


def _with_conventions(claim: GeneralClaim, node: sp.Basic) -> sp.Basic:
    """Return the formula in which Ā is a complement, Ω is certain, and δᵢⱼ is Kronecker's."""
    name, events = name_of(node), claim.names("event")
    if name is None or isinstance(node, nodes.Call):
        return literal(node.func, [_with_conventions(claim, arg) for arg in node.args]) if node.args else node
    if data_of(name) in events:
        return nodes.Complement(replaced(node, {name: data_of(name)}))
    if node in events and name.name == "Omega":
        return nodes.Occurrence(sp.true)
    if len(node.args) == 3 and name.name in ("delta", "I") and claim.where.is_undeclared(name):
        return nodes.Occurrence(relation(node.args[1], "=", node.args[2]))
    return node


def _with_whole_numbers(claim: GeneralClaim) -> GeneralClaim:
    """Return the claim in which dimensions, sums' limits, indices and the powers of matrices are whole."""
    formulas = claim.formulas
    orders = [kind.shape or () for kind in claim.where.kinds.values()]
    orders += [node.args for node in parts(formulas, (nodes.Identity, nodes.Ones))]
    lengths = [node.limits[0][1:] for node in parts(formulas, nodes.OVER_INDICES)]
    others = [node.args[1:] for node in parts(formulas, (Subscripted, nodes.Element))]
    others += [node.args[1:2] for node in parts(formulas, nodes.Call)]
    others += [
        x.args[1:] for x in parts(formulas, (sp.Pow, MatrixPower)) if name_of(x.args[0]) in claim.arrays
    ]
    claim = claim.declaring(sp.Tuple(*orders).free_symbols, "order", "integer")
    claim = claim.declaring(sp.Tuple(*lengths).free_symbols & formulas.free_symbols, "length", "integer")
    return claim.declaring(sp.Tuple(*others).free_symbols & formulas.free_symbols, "integer")


def _with_definite_covariances(claim: GeneralClaim) -> GeneralClaim:
    """Return the claim in which the Σ of N(μ, Σ) or N(μ, σ²Σ) is positive definite, unless semidefinite."""
    matrices = claim.names("matrix") - claim.names("positive semidefinite")
    covariances = (law.args[-1].free_symbols & matrices for _, law in claim.where.laws if law.args)
    plain = (own for own in covariances if len(own) == 1)
    transposed = {node.args[0] for _, law in claim.where.laws for node in parts(law, nodes.Transpose)}
    return claim.declaring(set().union(*plain) - transposed, "positive definite")
