"""A law's density, its probabilities and its support, as formulas.

They come from its parts. A named law has a short formula for its distribution function, and any other has an
integral or a sum. An upper tail is written as such, and not as 1 less the lower one, so that it keeps its
digits.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean

from symgm.display import displayed
from symgm.errors import NO_VALUE, InputError, NotComputed
from symgm.formula.conditions import Conditions
from symgm.formula.derivatives import between_kinks
from symgm.formula.domain import is_partial, needs_of
from symgm.formula.literal import (
    add,
    divide,
    literal,
    multiply,
    negative,
    put,
    renamed,
    replaced,
    simplified,
    where_defined,
)
from symgm.formula.nodes import Integral, Piecewise, Sum
from symgm.formula.read import parse_law
from symgm.formula.rewrite import relation
from symgm.formula.symbols import fresh_symbol, symbol, symbols
from symgm.formula.write.plain import to_text
from symgm.functions import distributions
from symgm.functions.normal import Phi
from symgm.laws.catalogue import CDFS, LAWS, PARAMETERS, SUPPORTS
from symgm.laws.law import Atom, Density, DensityOrMass, Law, Mass, Part, T
from symgm.laws.written import at_parameters
from symgm.numeric.compile import is_costly
from symgm.numeric.truth import holds
from symgm.symbolic.calculus import leading_term, limit, with_closed_forms
from symgm.symbolic.domains import follows
from symgm.symbolic.prove import prove_sign
from symgm.symbolic.signs import is_whole, signs

ZERO, ONE = sp.S.Zero, sp.S.One
Case = tuple[sp.Expr, Boolean]


@displayed
class Support(NamedTuple):
    """The least and the greatest value of a law, or their limits."""

    low: sp.Expr
    high: sp.Expr


def density(law: Law, x: sp.Expr, where: Conditions) -> sp.Expr:
    """Return the law's density at x, or its mass there if it is discrete."""
    discrete = [isinstance(part, Atom | Mass) for part in law.parts]
    if any(discrete) and not all(discrete):
        raise InputError(
            f"{to_text(law.written)} has atoms and a continuous part, and so no pdf; it has a cdf"
        )
    return _mixed(law.parts, [_part_density(part, x, law.parts, where) for part in law.parts], x, where)


def continuous_density(law: Law, x: sp.Expr, where: Conditions) -> sp.Expr:
    """Return the slope of the distribution function between its jumps."""
    parts = [part for part in law.parts if not isinstance(part, Atom | Mass)]
    return _mixed(parts, [_part_density(part, x, parts, where) for part in parts], x, where)


def probability(law: Law, operator: str, x: sp.Expr, where: Conditions, closed: bool = True) -> sp.Expr:
    """Return P[X operator x], for <, <=, > or >=. If `closed`, a closed form of an integral is sought."""
    return _mixed(law.parts, [_chance(part, operator, x, where, closed) for part in law.parts], x, where)


def support(law: Law) -> Support:
    """Return the ends of the law's support. A part counts unless its weight is plainly 0."""
    lows, highs = zip(*map(part_support, law.parts), strict=True)
    return Support(_extreme(sp.Min, lows, law.where), _extreme(sp.Max, highs, law.where))


def require_reached_ends(law: Law) -> None:
    """Raise NotComputed unless a user's own parts are shown to have mass up to both of their ends."""
    for part in (part for part in law.parts if not (part.named or part.source or isinstance(part, Atom))):
        if not isinstance(part, DensityOrMass):
            source_of(part)
            continue
        for end, side in ((part.low, "+"), (part.high, "-")):
            is_point = isinstance(part, Mass) and not end.is_infinite
            near = put(part.f, {T: end}) if is_point else leading_term(part.f, T, end, law.where, side)
            if not prove_sign(near, law.where & part.support, strict=True):
                raise NotComputed(
                    f"the law was not shown to have mass near {to_text(end)}, the end of its range"
                )


def part_support(part: Part) -> Support:
    """Return the ends of one part's support."""
    return Support(*(end if end.is_infinite else part.shift + part.scale * end for end in part_range(part)))


def part_range(part: Part) -> Support:
    """Return the range of the part's own variable T."""
    if not isinstance(part, DensityOrMass):
        return Support(ZERO, ZERO if isinstance(part, Atom) else sp.oo)
    if part.source is None or part.source.name not in SUPPORTS:
        return Support(part.low, part.high)
    low, high = (simplified(of_source(part, parse_law(end), T)) for end in SUPPORTS[part.source.name])
    return Support(literal(sp.Max, [low, part.low]), literal(sp.Min, [high, part.high]))


def _extreme(kind: type, values: Sequence[sp.Expr], where: Conditions) -> sp.Expr:
    way = 1 if kind is sp.Max else -1
    for value in values:
        if all(x == value or _is_certain(relation(way * value, ">=", way * x), where) for x in values):
            return value
    return literal(kind, [x for x in values if not x.is_infinite])


def almost_surely(law: Law, x: sp.Symbol) -> Conditions:
    """Return what holds of a variable x with this law, with probability 1."""
    operator = "<" if all(not isinstance(part, Atom | Mass) for part in law.parts) else "<="
    (low, high), assumed = support(law), law.where.assumed
    bounds = relation(low, operator, x), relation(x, operator, high)
    is_integer = all(
        isinstance(part, Atom | Mass)
        and assumed(part.shift)[0].is_integer
        and assumed(part.scale)[0].is_integer
        for part in law.parts
    )
    finite = (bound for bound in bounds if not any(side.is_infinite for side in bound.args))
    return Conditions((*finite, *[relation(x, "!=", ZERO)] * (operator == "<")), frozenset([x] * is_integer))


def cases(where: Conditions, *branches: Case) -> sp.Expr:
    """Return a Piecewise, without the branches and the tests that the conditions settle."""

    def settled(test: Boolean) -> Boolean:
        if not test.is_Relational:
            return literal(test.func, list(map(settled, test.args))) if test.args else test
        return sp.true if _is_certain(test, where) else sp.false if _is_certain(test.negated, where) else test

    return Piecewise(*((value, settled(sp.S(test))) for value, test in branches))


def _is_certain(test: Boolean, where: Conditions) -> bool:
    left, right = simplified(sp.Tuple(*test.args))
    if left.is_infinite or right.is_infinite:
        return bool(test.func(*(side if side.is_infinite else 0 for side in (left, right))))
    if isinstance(right, sp.floor) and right.args == (left,):
        return test.rel_op == "==" and is_whole(left, where)
    return not is_costly(test) and follows(test.func(left - right, 0, evaluate=False), where)


def _mixed(parts: Sequence[Part], values: Sequence[sp.Expr], x: sp.Expr, where: Conditions) -> sp.Expr:
    """Return the weighted sum, which has a value only where x has one."""
    total = add(*(weighted(part, value, where, True) for part, value in zip(parts, values, strict=True)))
    is_lost = any(map(is_partial, sp.preorder_traversal(x))) and not total.has(x)
    return where_defined(total, x) if is_lost and not all(follows(n, where) for n in needs_of(x)) else total


def weighted(part: Part, value: sp.Expr, where: Conditions, is_final: bool = False) -> sp.Expr:
    """Return the part's weight times a value, which is 0 where it has no weight, whatever the value is.

    An integral or a sum is left bare for the rules, unless its form `is_final`.
    """
    share = multiply(part.weight, value)
    if 0 not in signs(part.weight, where) or (is_costly(value) and not is_final):
        return share
    if not value.has(sp.oo, -sp.oo, sp.zoo, sp.nan) and all(follows(x, where) for x in needs_of(value)):
        return share
    return Piecewise((ZERO, relation(part.weight, "=", ZERO)), (share, sp.true))


def _standardized(part: Part, x: sp.Expr) -> sp.Expr:
    return x if x.is_infinite else divide(add(x, negative(part.shift)), part.scale)


def _part_density(part: Part, x: sp.Expr, others: Sequence[Part], where: Conditions) -> sp.Expr:
    if isinstance(part, Atom):
        return cases(where, (ONE, relation(x, "=", part.shift)), (ZERO, sp.true))
    t, (low, high) = _standardized(part, x), part_support(part)
    inside = [relation(x, ">=" if isinstance(part, DensityOrMass) else ">", low), relation(x, "<=", high)]
    if isinstance(part, Mass):
        inside.append(relation(t, "=", literal(sp.floor, [t])))
    for other in others if isinstance(part, Density) and high != sp.oo else ():
        if other is not part:  # a point where two parts meet counts once
            apart = relation(high, "!=", part_support(other).low), relation(other.weight, "=", ZERO)
            inside.append(literal(sp.Or, [relation(x, "<", high), *apart]))
    if not cases(where, (ONE, test := literal(sp.And, inside)), (ZERO, sp.true)):
        return ZERO
    if isinstance(part, DensityOrMass):
        value = at_parameters(part.f, {T: t})
        if (
            isinstance(part, Density)
            and not t.is_infinite
            and (end := simplified(t)) in (part.low, part.high)
        ):
            with suppress(*NO_VALUE):
                value = limit(part.f, T, end, where, "+" if end == part.low else "-")
    else:
        value = of_source(part, between_kinks(declared_tail(source_of(part).name, -1), symbol("t")), t)
    return cases(
        where, (value if isinstance(part, Mass) else divide(value, part.scale), test), (ZERO, sp.true)
    )


def has_short_cdf(part: Part) -> bool:
    """Tell whether the catalogue gives the distribution function of the part, or of what it truncates."""
    return part.source is not None and part.source.name in CDFS


def source_of(part: Part) -> AppliedUndef:
    """Return the part's named law. Raise NotComputed for a user's Transform, which has none."""
    if part.source is None:
        raise NotComputed(
            "a law that is given by its Transform has moments, but no pdf, cdf or quantile here"
        )
    return part.source


def _chance(part: Part, operator: str, x: sp.Expr, where: Conditions, closed: bool) -> sp.Expr:
    """Return P[X operator x] under one part."""
    if isinstance(part, Atom):
        return cases(where, (ONE, relation(part.shift, operator, x)), (ZERO, sp.true))
    side, (low, high) = 1 if ">" in operator else -1, part_support(part)
    t, is_left_limit = _standardized(part, x), isinstance(part, Mass) and operator in ("<", ">=")
    before = relation(x, "<" if isinstance(part, Mass) and not is_left_limit else "<=", low)
    after = relation(x, ">" if is_left_limit else ">=", high)
    outside = (sp.Integer(int(side > 0)), before), (sp.Integer(int(side < 0)), after)
    if (value := cases(where, *outside, (T, sp.true))).is_Number:
        return value
    if isinstance(part, Mass):
        whole = (
            t if is_whole(simplified(t), where) else literal(sp.ceiling if is_left_limit else sp.floor, [t])
        )
        t = add(whole, -ONE) if is_left_limit else whole
    if isinstance(part, DensityOrMass) and not has_short_cdf(part):
        inside = _by_definition(part, side, t, where, closed)
    elif part.named or not isinstance(part, DensityOrMass):
        inside = _tail_within(part, side, t, where)
    else:
        inside = _between(part, *((t, part.high) if side > 0 else (_before(part), t)), where)
        inside = divide(inside, kept_chance(part, where))
    return cases(where, *outside, (inside, sp.true))


def _by_definition(part: DensityOrMass, side: int, t: sp.Expr, where: Conditions, closed: bool) -> sp.Expr:
    """Return a tail as an integral or a sum. Its closed form is sought at a symbol that lies in the range."""
    u, end = fresh_symbol("uvw", part.f, t, *where.all_symbols), sp.Dummy("x", real=True)
    is_mass = isinstance(part, Mass)
    limits = (end + int(is_mass), part.high) if side > 0 else (part.low, end)
    total = (Sum if is_mass else Integral)(replaced(part.f, {T: u}), (u, *limits))
    if closed:
        inside = where & part.support.substituted({T: end}) & Conditions((relation(end, "<", part.high),))
        found = with_closed_forms(total, inside.keeping(lambda need: not need.has(sp.oo)))
        total = total if found.has(sp.hyper) else found
    return at_parameters(total, {end: t})


def _before(part: DensityOrMass) -> sp.Expr:
    return part.low - int(isinstance(part, Mass))


def kept_chance(part: DensityOrMass, where: Conditions) -> sp.Expr:
    """Return the probability of the truncated range under the part's named law."""
    return _between(part, _before(part), part.high, where)


def far_side(part: DensityOrMass, where: Conditions) -> int:
    """Return the side on which the named law's tails are small in the range that is kept."""
    test = relation(source_tail(part, -1, _before(part), where), ">", sp.S.Half)
    return 1 if part.high == sp.oo or (not test.free_symbols and holds(test, {})) else -1


def _between(part: DensityOrMass, start: sp.Expr, end: sp.Expr, where: Conditions) -> sp.Expr:
    side = far_side(part, where)
    larger, smaller = (start, end)[::side]
    return add(source_tail(part, side, larger, where), negative(source_tail(part, side, smaller, where)))


def source_tail(part: DensityOrMass, side: int, t: sp.Expr, where: Conditions) -> sp.Expr:
    """Return a tail of the part's named law at any t, as it was before a truncation."""
    low, high = (of_source(part, end, t) for end in declared_range(source_of(part).name))
    before = relation(t, "<" if isinstance(part, Mass) else "<=", low)
    outside = (sp.Integer(int(side > 0)), before), (sp.Integer(int(side < 0)), relation(t, ">=", high))
    if (value := cases(where, *outside, (T, sp.true))).is_Number:
        return value
    return cases(where, *outside, (_tail_within(part, side, t, where), sp.true))


def _tail_within(part: Part, side: int, t: sp.Expr, where: Conditions) -> sp.Expr:
    found = of_source(part, declared_tail(source_of(part).name, side), t)
    return cases(where, *found.args) if isinstance(found, sp.Piecewise) else found


def of_source(part: Part, formula: sp.Expr, t: sp.Expr) -> sp.Expr:
    """Return a formula from the catalogue at the parameters of the part's named law, and at t."""
    values = dict(zip(symbols(PARAMETERS[source_of(part).name]), source_of(part).args, strict=True))
    own = {x: sp.Dummy(x.name, real=True) for node in formula.atoms(Sum, Integral) for x in node.variables}
    return at_parameters(renamed(formula, own) if own else formula, {**values, symbol("t"): t})


@lru_cache(maxsize=128)
def declared_range(name: str) -> Support:
    """Return the range of the innermost variable of a named law, in the names of its parameters."""
    call = next(x for x in sp.preorder_traversal(parse_law(LAWS[name].law)) if _is_innermost(x))
    if call.name not in LAWS:
        return Support(*call.args[1][1:]) if call.name != "Transform" else Support(ZERO, sp.oo)
    values = dict(zip(symbols(PARAMETERS[call.name]), call.args, strict=True))
    return Support(*(end.xreplace(values) for end in declared_range(call.name)))


def _is_innermost(node: sp.Basic) -> bool:
    return isinstance(node, AppliedUndef) and node.name not in ("Scaled", "Shifted")


@lru_cache(maxsize=128)
def declared_tail(name: str, side: int) -> sp.Expr:
    """Return a tail of a named law in t and the names of its parameters."""
    lower = parse_law(CDFS[name])
    lower = replaced(lower, {x: getattr(distributions, x.name)(*x.args) for x in lower.atoms(AppliedUndef)})
    return lower if side < 0 else _complement(lower)


def _complement(chance: sp.Expr) -> sp.Expr:
    if isinstance(chance, distributions.TailProbability | Phi):
        return chance.func(-chance.args[0], *chance.args[1:])
    if isinstance(chance, sp.Piecewise):
        return Piecewise(*((_complement(value), test) for value, test in chance.args))
    return sp.erfc(*chance.args) if isinstance(chance, sp.erf) else 1 - chance
