"""From a law as it is written to its parts, refusing what is no law."""

from collections.abc import Container
from dataclasses import replace

import sympy as sp
from sympy.core.function import AppliedUndef

from symgm.budget import counted_cache
from symgm.errors import InputError, NotComputed
from symgm.formula.conditions import Conditions
from symgm.formula.literal import put, simplified
from symgm.formula.read import parse, parse_conditions, parse_law
from symgm.formula.rewrite import relation, rewritten
from symgm.formula.symbols import symbol, symbols
from symgm.formula.write.plain import to_text
from symgm.laws.catalogue import CDFS, DEGENERATE, LAWS, PARAMETERS, SUPPORTS, usage
from symgm.laws.constraints import (
    Constraints,
    check_part,
    check_weights,
    is_implied,
    larger,
    slack_of,
    smaller,
)
from symgm.laws.distribution import has_short_cdf, kept_chance
from symgm.laws.law import Atom, Density, DensityOrMass, Law, Mass, Part, T, Transform
from symgm.laws.moment_classes import CLASSES, Bounded, MomentClass
from symgm.laws.objects import from_random_variable
from symgm.laws.written import arguments_of, at_parameters, real_formula, suggestion, terms_of
from symgm.symbolic.closed import closed_form
from symgm.symbolic.prove import prove_zero

MAX_PARTS = 1000  # of one mixture

Parameters = dict[sp.Symbol, sp.Expr]
_declared_law, _declared_domain = counted_cache(128)(parse_law), counted_cache(128)(parse_conditions)


def read_law(source: object, where: object = "", signed: bool = False) -> Law:
    """Read one law from text, a SymPy expression or a sympy.stats variable. Its conditions include `where`.

    A `signed` law may reach below 0. Any other is one of τ ≥ 0, and brings the conditions that make it so.
    """
    law = read_parts(source, parse_conditions(where), signed)
    if any(isinstance(part, MomentClass | Bounded) for part in law.parts):
        raise InputError(f"{to_text(law.written)} is a class of laws, and a single law is needed here")
    return law


def read_parts(source: object, where: Conditions, signed: bool = False) -> Law:
    """Read a law as `read_law` does, but allow classes among its parts."""
    if isinstance(source, Law):
        return replace(source, where=Constraints(where & source.where).where)
    if isinstance(source, str):
        name = source.partition("(")[0].strip()  # gamma and beta would be read as functions
        if name.capitalize() in LAWS and not any(law in source for law in PARAMETERS):
            raise InputError(f"{name} is not a known law; {suggestion(name)}")
        written = parse_law(source, where.symbols)
    else:
        formula = parse(from_random_variable(source), where)
        written, where = formula.expr, formula.where
    reader = _Reader(Constraints(where), signed=signed)
    parts = tuple(part for part in reader.mixture(written) if part.weight != 0)
    plain = [part for part in parts if isinstance(part, Atom | DensityOrMass | Transform)]
    is_signed = signed and not all(reader.shown(_lower_end(part), ">=", sp.S.Zero) for part in plain)
    for call in written.atoms(AppliedUndef) if is_signed else ():
        if call.name == "Normal" and call.args[-1].is_Pow and call.args[-1].exp == 2:
            raise InputError("Normal takes the standard deviation; with a variance, write N(mean, variance)")
    for part in (part for part in plain if not signed or isinstance(part, Transform)):
        why = f"τ may not be negative, but this law reaches down to {to_text(_lower_end(part))}"
        reader.require(_lower_end(part), ">=", sp.S.Zero, why)
    return Law(parts, reader.constraints.where, written)


class _Reader:
    """A recursive reader of one law. What the catalogue declares is `trusted`, since the tests check it."""

    def __init__(self, constraints: Constraints, trusted: bool = False, signed: bool = False) -> None:
        self.constraints, self.trusted, self.signed = constraints, trusted, signed

    def mixture(self, expr: sp.Basic) -> list[Part]:
        """Return the parts of a weighted sum of laws."""
        terms = terms_of(expr)
        if len(terms) > MAX_PARTS:
            raise InputError(f"a mixture may have at most {MAX_PARTS:,} terms")
        parts = []
        for weight, call in terms:
            why = f"a weight may not be negative, but {to_text(call)} has the weight {to_text(weight)}"
            self.require(real_formula(weight), ">=", sp.S.Zero, why)
            parts += [replace(part, weight=weight * part.weight) for part in self.call(call)]
        check_weights([weight for weight, _ in terms], self.constraints.where)
        if len(parts) > 1 and any(isinstance(part, Bounded) for part in parts):
            raise InputError("a class of bounded priors is on θ itself, and cannot be part of a mixture")
        return parts

    def call(self, call: AppliedUndef) -> list[Part]:
        """Return the parts of one law, such as Gamma(k, 2)."""
        if call.name == "N" and len(call.args) == 2:  # as statisticians write it, with the variance
            mean, variance = map(_finite, call.args)
            self.require(variance, ">", sp.S.Zero, f"{to_text(call)} needs a variance > 0")
            assumed, back = self.constraints.where.assumed(variance)
            call = sp.Function("Normal")(mean, sp.sqrt(assumed).xreplace(back))
        name, args = call.name, arguments_of(call)
        if name in ("Density", "Mass", "Transform"):
            return [self.users_own(call, *args)]
        if name in ("Scaled", "Shifted", "Truncated"):
            return self.transformed(call, self.mixture(args[0]), *map(real_formula, args[1:]))
        values = dict(zip(symbols(PARAMETERS[name]), map(_finite, args), strict=True))
        if name == "Point":
            return [Atom(shift=args[0])]
        edges = self.allowed_edges(name, values)
        self.require_domain(call, LAWS[name].domain if name in LAWS else CLASSES[name][1], values, edges)
        for need, point in edges.items():
            if put(slack_of(need)[0], values) == 0:
                return [Atom(shift=put(point, values))]
        if name in CLASSES:
            return [CLASSES[name][2](*args)]
        declared = at_parameters(_declared_law(LAWS[name].law), {**values, symbol("t"): T}, rewritten)
        parts = _Reader(self.constraints, trusted=True, signed=self.signed).mixture(declared)
        is_described = self.signed and (name in CDFS or name in SUPPORTS)
        return [replace(part, source=call.func(*args)) for part in parts] if is_described else parts

    def allowed_edges(self, name: str, values: Parameters) -> dict[sp.Basic, sp.Expr]:
        """Return the degenerate edges that the conditions reach, as `m >= 0` does, each with its point."""
        edges = {}
        for text, point in DEGENERATE.get(name, {}).items() if self.signed else ():
            [need] = _declared_domain(text).relations
            gap = put(slack_of(need)[0], values)
            if self.shown(gap, ">=", sp.S.Zero) and not self.shown(gap, ">", sp.S.Zero):
                edges[need] = _declared_law(point)
        return edges

    def require_domain(self, call: AppliedUndef, domain: str, values: Parameters, edges: Container) -> None:
        conditions = _declared_domain(domain)
        fault = "an empty class" if call.name in CLASSES else "no law"
        why = f"{to_text(call)} is {fault}: {usage(call.name)} needs"
        for x in sorted(conditions.integers, key=str):
            self.constraints.require_whole(values[x], f"{why} a whole number {x}")
        for need in (need for need in conditions.relations if need not in edges):
            sides = (put(side, values) for side in need.args)
            self.constraints.require(need.func(*sides, evaluate=False), f"{why} {to_text(need)}")

    def users_own(self, call: AppliedUndef, f: sp.Expr, support: sp.Basic) -> Part:
        """Return the part that a Density, a Mass or a Transform defines."""
        if call.name == "Transform":
            if not support.is_Symbol:
                raise InputError("Transform takes (L, s), where s is the name of L's variable")
            part: DensityOrMass | Transform = Transform(put(real_formula(f), {support: T}))
        elif isinstance(support, sp.Tuple) and len(support) == 3 and support[0].is_Symbol:
            part = self.density_or_mass(
                call, put(real_formula(f), {support[0]: T}), *map(real_formula, support[1:])
            )
            if support[0] in sp.Tuple(*support[1:]).free_symbols:
                raise InputError(f"the ends of the support may not depend on {support[0]}")
        else:
            raise InputError(f"{call.name} takes (f, (t, a, b)), where t is a name")
        if not self.trusted:
            check_part(part, self.constraints, to_text(call))
        return replace(part, named=self.trusted)

    def density_or_mass(self, call: AppliedUndef, f: sp.Expr, low: sp.Expr, high: sp.Expr) -> DensityOrMass:
        discrete = call.name == "Mass"
        if not self.trusted:
            self.require(low, "<=" if discrete else "<", high, f"{to_text(call)} has no support")
        for end in (low, high) if discrete else ():
            why = f"the ends of a Mass must be whole numbers, and {to_text(end)} is not"
            self.constraints.require_whole(end, why)
        return (Mass if discrete else Density)(f, low, high)

    def transformed(self, call: AppliedUndef, parts: list[Part], *args: sp.Expr) -> list[Part]:
        if any(isinstance(part, Bounded) for part in parts):
            raise InputError(f"{call.name} applies to laws of τ, not to a class of bounded priors")
        if call.name == "Truncated":
            return self.truncated(call, parts, *args)
        if call.name == "Shifted":
            return [part.moved(sp.S.One, _finite(args[0])) for part in parts]
        self.require(_finite(args[0]), ">", sp.S.Zero, f"{to_text(call)} needs a factor > 0")
        return [part.moved(args[0], sp.S.Zero) for part in parts]

    def truncated(self, call: AppliedUndef, parts: list[Part], a: sp.Expr, b: sp.Expr) -> list[Part]:
        """Return the law given that a ≤ τ ≤ b."""
        empty = f"{to_text(call)} keeps no mass"
        self.require(a, "<", b, f"{to_text(call)} needs a < b")
        if a.free_symbols and not self.signed:
            self.require(a, ">=", sp.S.Zero, f"{to_text(call)} needs a >= 0")
        kept = [part for part in (self.cut(part, a, b) for part in parts) if part.weight != 0]
        if not kept:
            raise InputError(empty)
        if len(kept) == 1 and isinstance(kept[0], DensityOrMass):
            operator = "<=" if isinstance(kept[0], Mass) else "<"
            self.require(kept[0].low, operator, kept[0].high, empty)
        elif any(
            isinstance(part, DensityOrMass) and not self.shown(part.low, "<=", part.high) for part in kept
        ):
            raise InputError(f"state in the conditions which terms of {to_text(call)} reach between its ends")
        total = sp.Add(*(part.weight for part in kept))
        return [replace(part, weight=part.weight / total) for part in kept]

    def cut(self, part: Part, a: sp.Expr, b: sp.Expr) -> Part:
        """Return the part's law between a and b, weighted by its chance of lying there."""
        if isinstance(part, Atom):
            inside = self.shown(a, "<=", part.shift) and self.shown(part.shift, "<=", b)
            if not (inside or self.shown(part.shift, "<", a) or self.shown(b, "<", part.shift)):
                raise InputError(f"state in the conditions whether {to_text(part.shift)} is cut off")
            return replace(part, weight=part.weight * int(inside))
        if not isinstance(part, DensityOrMass):
            raise NotComputed("only atoms, densities and masses can be truncated")
        where = self.constraints.where
        low, high = (end if end.is_infinite else (end - part.shift) / part.scale for end in (a, b))
        if isinstance(part, Mass):
            (low, high), back = where.assumed(sp.Tuple(low, high))
            low, high = sp.ceiling(low).xreplace(back), sp.floor(high).xreplace(back)
        part = replace(
            part, named=False, low=larger(part.low, low, where), high=smaller(part.high, high, where)
        )
        if self.shown(part.high, "<" if isinstance(part, Mass) else "<=", part.low):
            return replace(part, weight=sp.S.Zero)
        chance = simplified(
            kept_chance(part, where) if has_short_cdf(part) else part.expectation(sp.S.One, T, where)
        )
        if found := closed_form(chance, where, sympy=False):
            chance = found.expr
        if prove_zero(chance, where):
            return replace(part, weight=sp.S.Zero)
        return replace(part, weight=part.weight * chance, f=part.f / chance)

    def require(self, left: sp.Expr, operator: str, right: sp.Expr, why: str) -> None:
        self.constraints.require(relation(left, operator, right), why)

    def shown(self, left: sp.Expr, operator: str, right: sp.Expr) -> bool:
        return is_implied(relation(left, operator, right), self.constraints.where)


def _lower_end(part: Part) -> sp.Expr:
    return part.value.subs(T, part.low if isinstance(part, DensityOrMass) else 0)


def _finite(arg: sp.Basic) -> sp.Expr:
    if real_formula(arg).is_infinite:
        raise InputError("a law's parameters must be finite")
    return arg
