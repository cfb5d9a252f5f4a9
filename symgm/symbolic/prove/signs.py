"""Which signs a normal form can have under conditions.

The form is factored, and each factor is seen as a polynomial in its last kernel v. If v lies between a and b,
then v = (a + b·u)/(1 + u) for some u > 0; the signs of the coefficients in u, found in the same way, confine
the sign of the factor. The bounds on a symbol come from the conditions, and those on a function from
its record. Quadratics, square roots and polynomials in one symbol have rules of their own.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import filterfalse, product
from math import prod
from typing import Any

import sympy as sp
from flint import arb, fmpq_poly

from symgm.budget import spend
from symgm.formula.conditions import Conditions
from symgm.formula.literal import replaced, simplified
from symgm.formula.rewrite import relation
from symgm.functions.engines import ANY, SIGNS, Signs
from symgm.numeric.compile import is_costly, is_enclosed
from symgm.symbolic.prove.facts import bounds, bounds_by_sign
from symgm.symbolic.prove.normal_form import Algebra
from symgm.symbolic.ratio import MAX_FACTORED_DEGREE, ZERO, Ratio
from symgm.symbolic.signs import SideBound, of_constant, of_function, of_polynomial, of_product, of_sum

MAX_STEPS = 600  # irreducible polynomials whose signs one question may lead to
FIRST_STEPS, ROUNDING = 30, 1e-9  # after which numbers are consulted; and their relative error
HIGH_DEGREE = 30
STEP_WORK = 300  # of each
CONSTANT_BITS = 256  # at which a constant's sign is read off its ball


class Impossible(Exception):
    """No point meets the conditions."""


class Known(Algebra):
    """What follows from some conditions.

    `values` gives a formula's values at some allowed points. No sign is sought for what changes sign there.
    """

    def __init__(self, where: Conditions, values: Callable[[sp.Expr], list[arb]] | None = None) -> None:
        super().__init__(where.integers)
        self.where, self.values = where, values
        self.steps = self.depth = self.first_step = 0
        self.rules: dict[Ratio, str] = {}  # the last rule that narrowed each polynomial's signs
        self.seen: dict[int, list[float]] = {}  # each kernel's values
        self.signs: dict[Ratio, Signs] = {}
        self.bounds: dict[int, list[SideBound[Ratio]]] = defaultdict(list)
        self.consulted: set[int] = set()  # the kernels whose own bounds have been added
        self.facts: dict[Ratio, Signs] = {}  # polynomials whose signs give no bound
        for need in sorted(filter(_is_usable, where.relations + where.domain), key=_size):
            for gap, operator in _gaps(need):
                self._learn(self.ratio(gap), SIGNS[operator])
        self.ratios.clear()

    def sign_of(self, expr: sp.Expr) -> Signs:
        """Return the formula's signs. Its structure is tried first, since the normal form may hide that."""
        signs = ANY
        if expr.is_Mul or expr.is_Add:
            signs = (of_product if expr.is_Mul else of_sum)(map(self.sign_of, expr.args))
        elif expr.is_Pow and expr.exp.is_Integer:
            signs = _power(self.sign_of(expr.base), int(expr.exp))
        elif expr.is_Pow:
            signs = SIGNS[">"] if self.sign_of(expr.base) == SIGNS[">"] else ANY
        else:
            signs = of_function(expr, self.sign_of)
        return signs if len(signs) == 1 else signs & self.sign(self.ratio(expr))

    def sign(self, ratio: Ratio) -> Signs:
        """Return the signs that a normal form can have."""
        if (ratio := self.reduced(ratio)).number is not None:
            return frozenset([(ratio.number > 0) - (ratio.number < 0)])
        if ratio not in self.signs:
            self.signs[ratio] = ANY  # so that a circular argument shows nothing
            constant, factors = ratio.factors()
            parts = (_power(self._irreducible(factor), n) for factor, n in factors)
            signs = of_product([self.sign(Ratio.of(constant)), *parts])
            self.signs[ratio] = _narrowest([signs], self._by_facts(ratio) if len(factors) > 1 else ())
        return self.signs[ratio]

    def core(self, ratio: Ratio, strict: bool) -> Ratio:
        """Return a polynomial that is positive (or, if not `strict`, nonnegative) only where the ratio is."""
        constant, factors = ratio.factors()
        core = Ratio.of((constant > 0) - (constant < 0))
        for factor, n in factors:
            signs = _power(self.sign(factor), n) - (frozenset() if strict else SIGNS["="])
            core *= Ratio.of(*signs) if signs in (SIGNS["<"], SIGNS[">"]) else factor ** abs(n)
        return core

    def last_kernel(self, ratio: Ratio) -> int:
        """Return the kernel to eliminate: special functions first, whose bounds are elementary."""

        def rank(index: int) -> tuple[bool, bool, bool, int]:
            kernel = self.kernels[index]
            return bool(kernel.free_symbols), not kernel.is_Symbol, isinstance(kernel, sp.uppergamma), index

        return max(ratio.degrees, key=rank)

    def _learn(self, ratio: Ratio, signs: Signs) -> None:
        """Take it as given that the ratio has one of these signs."""
        if not self.sign(ratio) & signs:
            raise Impossible
        if self.sign(ratio) <= signs:
            return
        core = self.core(ratio, strict=True)
        factors = [factor for factor, _ in core.factors()[1]]
        self.facts |= {
            factor: SIGNS["!="] for factor in factors if 0 not in signs and factor not in self.facts
        }
        self.signs.clear()
        if signs == SIGNS["!="] or not factors:
            return
        index = self.last_kernel(core)
        rest, slope, *higher = core.coefficients(index)
        if higher or self.sign(slope) not in (SIGNS["<"], SIGNS[">"]):
            self.facts[core] = signs & self.facts.get(core, ANY)
            self.forks += [self.expr(factor) for factor in factors[1:]]
        else:
            for side in (1, -1):
                if -side not in of_product([signs, self.sign(slope)]):
                    self._confine(index, SideBound(side, -rest / slope, 0 in signs))
        self.signs.clear()

    def _confine(self, index: int, bound: SideBound[Ratio]) -> None:
        side, value, closed = bound
        if self.kernels[index] in self.integers and not closed and self.is_whole(value):
            value, closed = value + Ratio.of(side), True
        others = [other for other in self.bounds[index] if other.side != side]
        self.bounds[index].append(SideBound(side, value, closed))
        for other in others:  # there must be room between the two
            self._learn(
                Ratio.of(side) * (other.value - value), SIGNS[">=" if closed and other.closed else ">"]
            )

    def _irreducible(self, polynomial: Ratio) -> Signs:
        self.first_step = self.first_step if self.depth else self.steps
        self.steps += 1
        if self.steps - self.first_step > MAX_STEPS or self._changes_sign(polynomial):
            return ANY
        spend(STEP_WORK)
        self.depth += 1
        try:
            return self._by_rules(polynomial)
        finally:
            self.depth -= 1

    def _changes_sign(self, polynomial: Ratio) -> bool:
        """Tell whether the polynomial seems to take both signs. That only ends the search for its sign."""
        if self.values is None or self.steps < FIRST_STEPS:
            return False
        for index in polynomial.degrees.keys() - self.seen.keys():
            self.seen[index] = list(map(float, self.values(self.kernels[index])))
        terms, signs = [(float(arb(c)), at.items()) for c, at in polynomial.terms()], set()
        for point in range(len(next(iter(self.seen.values())))):
            spend(len(terms))
            with suppress(OverflowError):
                parts = [prod((self.seen[i][point] ** n for i, n in at), start=c) for c, at in terms]
                if abs(total := sum(parts)) > ROUNDING * sum(map(abs, parts)):
                    signs.add(total > 0)
            if len(signs) == 2:
                return True
        return False

    def _by_rules(self, polynomial: Ratio) -> Signs:
        index = self.last_kernel(polynomial)
        is_constant = not self.kernels[index].free_symbols
        if is_constant and (signs := of_constant(self.expr(polynomial), CONSTANT_BITS)) != ANY:
            return signs
        coefficients = polynomial.coefficients(index)
        rules = (self._by_bounds, self._by_square_root, self._by_discriminant, self._by_roots)
        findings = [self._by_facts(polynomial), *(rule(index, coefficients) for rule in rules)]
        signs = ANY
        for rule, found in zip(("_by_facts", *(rule.__name__ for rule in rules)), findings, strict=True):
            if (narrower := _narrowest([signs], found)) != signs:
                signs, self.rules[polynomial] = narrower, rule
        return signs

    def _by_facts(self, ratio: Ratio) -> Iterator[Signs]:
        for fact, signs in list(self.facts.items()) if ratio.bottom.is_one() else ():
            quotient, remainder = map(Ratio, divmod(ratio.top, fact.top))
            if quotient != ZERO and (remainder == ZERO or signs != SIGNS["!="]):
                yield of_sum([of_product([self.sign(quotient), signs]), self.sign(remainder)])

    def bounds_on(self, index: int) -> list[SideBound[Ratio]]:
        """Return the bounds on a kernel, from the conditions and from its function's record."""
        if index not in self.consulted:
            self.consulted.add(index)
            kernel = self.kernels[index]
            if is_enclosed(kernel):
                found = self._integrand_bounds(kernel)
            else:
                found = bounds(kernel, lambda formula: self.sign(self.ratio(formula)))
            self.bounds[index] += [
                SideBound(1 if op[0] == ">" else -1, self.ratio(x), "=" in op) for op, x in found
            ]
        return self.bounds[index]

    def _integrand_bounds(self, node: sp.Expr) -> Iterator[tuple[str, sp.Expr]]:
        """An integral or a sum over a range that runs forwards has the sign of its terms."""
        if not isinstance(node, sp.Integral | sp.Sum) or len(node.limits) > 1 or len(node.limits[0]) < 3:
            return
        x, low, high = node.limits[0]
        endless, is_sum = high - low == sp.oo, isinstance(node, sp.Sum)
        if not (endless or self.shown(high - low, ">=")):
            return
        own, less = sp.Dummy(real=True), "<=" if is_sum else "<"
        inside = Conditions((relation(low, less, own), relation(own, less, high)))
        plain = filterfalse(is_costly, self.where.relations + self.where.domain)  # the others lead back here
        try:
            signs = Known(Conditions(tuple(plain), self.where.integers) & inside).sign_of(
                simplified(replaced(node.function, {x: own}))
            )
        except Impossible:
            signs = SIGNS["="]
        if not (endless or is_sum or self.shown(high - low, ">")):
            signs |= SIGNS["="]
        yield from bounds_by_sign(signs)

    def _by_bounds(self, index: int, coefficients: list[Ratio]) -> Iterator[Signs]:
        known = self.bounds_on(index)
        if len(coefficients) > HIGH_DEGREE:  # so high a power of a long bound would take all the work
            known = [bound for bound in known if len(bound.value.top) < 2 and bound.value.size < 3]
        lows, highs = ([bound for bound in known if bound.side == side] for side in (1, -1))
        between = partial(of_polynomial, coefficients, self.sign, Ratio.of)
        if not known:
            yield between(SideBound(1, ZERO, True)) | between(SideBound(-1, ZERO, True))
        for ends in product(lows, highs) if lows and highs else zip(known):
            yield between(*ends)

    def _by_square_root(self, index: int, coefficients: list[Ratio]) -> Iterator[Signs]:
        """a + b·v, where v² is known, has the sign of the term with the larger square."""
        order, square = self.powers.get(index, (0, ZERO))
        if order == 2 and coefficients[0] != ZERO:
            a, b = coefficients
            larger = self.sign(a**2 - b**2 * square)
            term = of_product([self.sign(b), self.sign(Ratio.unknown(index))])
            cases = {1: self.sign(a) - {0}, -1: term - {0}, 0: (self.sign(a) & term) | {0}}
            yield frozenset().union(*(cases[sign] for sign in larger))

    def _by_discriminant(self, _: int, coefficients: list[Ratio]) -> Iterator[Signs]:
        if len(coefficients) == 3:
            c, b, a = coefficients
            if (room := self.sign(Ratio.of(4) * a * c - b**2)) <= SIGNS[">="]:
                yield self.sign(a) | (self.sign(c) | {0} if 0 in room else frozenset())

    def _by_roots(self, index: int, coefficients: list[Ratio]) -> Iterator[Signs]:
        """A polynomial in one kernel keeps its sign if all its real roots are out of the kernel's range."""
        numbers = [c.number for c in coefficients if c.number is not None]
        if 2 < len(numbers) == len(coefficients) <= MAX_FACTORED_DEGREE:
            ends = [
                (side, value.number) for side, value, _ in self.bounds_on(index) if value.number is not None
            ]
            signs = self.sign(coefficients[-1])
            roots: list[Any] = fmpq_poly(numbers).complex_roots()  # pairs, although the stub says balls
            for root, times in roots:
                if root.imag.is_zero():
                    beyond = [side for side, end in ends if side * (arb(end) - root.real) > 0]
                    if not beyond:
                        return
                    signs = frozenset(sign * beyond[0] ** times for sign in signs)
            yield signs


def _is_usable(need: sp.Basic) -> bool:
    return need.is_Relational and not need.has(sp.oo, -sp.oo, sp.zoo, sp.nan, sp.I)


def _size(need: sp.Basic) -> int:
    return sum(1 for _ in sp.preorder_traversal(need))


def _gaps(need: sp.Rel) -> list[tuple[sp.Expr, str]]:
    """Return the relation as pairs (formula, operator); |x| < a is two."""
    if need.rel_op[0] in "<>" and isinstance(need.lts, sp.Abs):
        return [(need.gts + sign * need.lts.args[0], ">" + need.rel_op[1:]) for sign in (1, -1)]
    return [(need.lhs - need.rhs, need.rel_op)]


def _narrowest(*findings: Iterable[Signs]) -> Signs:
    signs = ANY
    for group in findings:
        for found in group:
            if len(signs := signs & found) <= 1:
                return signs
    return signs


def _power(signs: Signs, n: int) -> Signs:
    return frozenset(x ** (2 - n % 2) for x in signs)
