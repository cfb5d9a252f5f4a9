"""A normal form: each formula becomes a ratio of polynomials in kernels, such as x, log(1+x) or Γ(a).

A kernel is only made when the earlier ones cannot express the function. Logarithms are split over
irreducible factors; an exponent that is a rational combination of earlier ones gives a product of powers;
orders that differ by an integer are joined by recurrences; and a root's powers are reduced. Each step is an
identity where the formula is defined, so a form of 0 is a proof. A relation that is missed only loses a
proof.
"""

from collections import defaultdict
from functools import reduce
from math import lcm
from operator import add, mul

import sympy as sp
from flint import fmpq, fmpz

from symgm.budget import spend
from symgm.errors import NotComputed
from symgm.formula.derivatives import differentiated
from symgm.formula.rewrite import rewritten
from symgm.functions import NAMES, RECORDS
from symgm.functions.engines import SIGNS, Signs
from symgm.functions.record import WRITTEN_OUT, Recurrence
from symgm.numeric.compile import is_enclosed
from symgm.symbolic.polynomials import to_rational
from symgm.symbolic.prove.facts import definition, recurrence
from symgm.symbolic.ratio import ONE, ZERO, Ratio, combination
from symgm.symbolic.work import TERM_WORK, multiplied_out

MAX_FACTORED_BITS = 64  # of an integer whose logarithm is split over its primes
_ORDER = sp.Dummy("v", real=True)


def _divisors(expr: sp.Expr) -> set[sp.Expr]:
    return {x.base for x in expr.atoms(sp.Pow) if x.exp.is_Rational and x.exp < 0}


class Algebra:
    """The kernels of one proof. A subclass knows the conditions, and so gives `sign`."""

    def __init__(self, integers: frozenset[sp.Symbol]) -> None:
        self.integers = integers
        self.kernels: list[sp.Expr] = []
        self.ratios: dict[sp.Expr, Ratio] = {}
        self.powers: dict[int, tuple[int, Ratio]] = {}  # a kernel's nth power, in other kernels
        self.logs: dict[Ratio, Ratio] = {}  # of polynomials that are never negative
        self.exponentials: dict[Ratio, Ratio] = {}  # by independent exponents
        self.roots: dict[Ratio, tuple[int, int]] = {}  # the order of a value's finest root, and its kernel
        self.orders: dict[tuple, list[sp.Expr]] = defaultdict(list)  # at which each function is a kernel
        self.forks: list[sp.Expr] = []  # formulas whose signs would have allowed more
        # A rewriting may have a pole that the function lacks. Only an identity extends to it by continuity.
        self.may_add_poles = self.has_added_poles = False

    def sign(self, ratio: Ratio) -> Signs:
        raise NotImplementedError

    def shown(self, expr: sp.Expr, operator: str) -> bool:
        """Tell whether `expr operator 0` is certain."""
        return self.sign(self.ratio(expr)) <= SIGNS[operator]

    def ratio(self, expr: sp.Expr) -> Ratio:
        """Return the normal form of a formula, and make any kernels that it needs."""
        if expr not in self.ratios:
            self.ratios[expr] = self.reduced(self._convert(expr))
        return self.ratios[expr]

    def expr(self, ratio: Ratio) -> sp.Expr:
        """Return a normal form as a formula."""

        def written(polynomial: Ratio) -> sp.Expr:
            terms = (
                (to_rational(c), *(self.kernels[i] ** n for i, n in at.items()))
                for c, at in polynomial.terms()
            )
            return sp.Add(*(sp.Mul(*factors) for factors in terms))

        spend(TERM_WORK * (len(ratio.top) + len(ratio.bottom)))
        return written(Ratio(ratio.top)) / written(Ratio(ratio.bottom))

    def written(self, ratio: Ratio) -> sp.Expr:
        """Return a normal form as a short formula: a sum of products of functions, with factored weights."""
        groups: dict[Ratio, Ratio] = defaultdict(lambda: ZERO)
        for c, at in ratio.terms():
            powers = [(self.kernels[i].is_Symbol, Ratio.unknown(i) ** n) for i, n in at.items()]
            functions, symbols = (
                reduce(mul, (x for own, x in powers if own == kind), ONE) for kind in (0, 1)
            )
            groups[functions] += symbols * Ratio.of(c)
        below = Ratio(ratio.bottom)
        if any(len(x.top) > 1 and not self.is_rational(x) for x, _ in below.factors()[1]):
            return self.written(Ratio(ratio.top)) / self.factored(below)
        return sp.Add(*(self.factored(functions * weight / below) for functions, weight in groups.items()))

    def factored(self, ratio: Ratio) -> sp.Expr:
        """Return a normal form as a product."""
        constant, factors = ratio.factors()
        is_plain = (len(x.top) == 1 or self.is_rational(x) for x, _ in factors)
        pairs = zip(factors, is_plain, strict=True)
        return sp.Mul(
            to_rational(constant),
            *((self.expr(x) if plain else self.written(x)) ** n for (x, n), plain in pairs),
        )

    def is_rational(self, ratio: Ratio) -> bool:
        """Tell whether all the kernels are symbols."""
        return all(self.kernels[index].is_Symbol for index in ratio.degrees)

    def moving(self, ratio: Ratio, x: sp.Symbol) -> list[int]:
        """Return the kernels of the ratio that depend on x."""
        return [index for index in ratio.degrees if self.kernels[index].has(x)]

    def linear_in(self, polynomial: Ratio, x: sp.Symbol) -> list[Ratio] | None:
        """Return a and b, which are free of x, if the polynomial is a + b·x."""
        match self.moving(polynomial, x):
            case [index] if self.kernels[index] == x and polynomial.degrees[index] == 1:
                return polynomial.coefficients(index)
        return None

    def reduced(self, ratio: Ratio) -> Ratio:
        """Return the same value, with no power of a kernel that a relation can lower."""
        for index, (n, value) in self.powers.items():
            if ratio.degrees.get(index, 0) >= n:
                kernel = Ratio.unknown(index)
                top, bottom = (
                    reduce(add, (c * kernel ** (j % n) * value ** (j // n) for j, c in enumerate(part)), ZERO)
                    for part in (ratio.coefficients(index), Ratio(ratio.bottom).coefficients(index))
                )
                return self.reduced(top / bottom)
        return ratio

    def derivative(self, ratio: Ratio, x: sp.Symbol) -> Ratio:
        terms = (ratio.derivative(i) * self.ratio(self.kernels[i].diff(x)) for i in self.moving(ratio, x))
        return self.reduced(reduce(add, terms, ZERO))

    def is_whole(self, ratio: Ratio) -> bool:
        """Tell whether this is a polynomial with whole coefficients in whole symbols."""
        whole = all(self.kernels[index] in self.integers for index in ratio.degrees)
        return whole and ratio.bottom.is_one() and all(c.q == 1 for c in ratio.top.coeffs())

    def _kernel(self, node: sp.Expr, power: tuple[int, Ratio] | None = None) -> Ratio:
        """Return the unknown that stands for a node. `power` is (n, its nth power), if that is known."""
        if node not in self.kernels:
            self.kernels.append(node)
        if power:
            self.powers[self.kernels.index(node)] = power
        return Ratio.unknown(self.kernels.index(node))

    def _convert(self, node: sp.Expr) -> Ratio:
        if node.is_Rational:
            return Ratio.of(fmpq(node.p, node.q))
        if node.is_Add or node.is_Mul:
            return reduce(add if node.is_Add else mul, map(self.ratio, node.args))
        if node is sp.E or isinstance(node, sp.exp):
            return self.exp(self.ratio(node.args[0]) if node.args else ONE)
        if node.is_Number or node in (sp.I, sp.zoo) or isinstance(node, sp.exp_polar):
            raise NotComputed("only exact real numbers have a normal form")
        if node.is_Pow:
            return self._power(*map(self.ratio, node.args))
        if isinstance(node, sp.Piecewise):
            return self._branch(node)
        if isinstance(node, sp.Derivative) and (derivative := differentiated(node)) != node:
            return self.ratio(derivative)
        return self._function(node) if node.is_Function and not is_enclosed(node) else self._kernel(node)

    def _function(self, node: sp.Expr) -> Ratio:
        spend(2 * TERM_WORK)
        kind = type(node)
        if kind in (sp.log, sp.Abs):
            return (self.log if kind is sp.log else self._abs)(self.ratio(node.args[0]))
        if kind is sp.sign and len(signs := self._fork(self.ratio(node.args[0]))) == 1:
            return Ratio.of(*signs)
        if kind is sp.floor and self.is_whole(self.ratio(node.args[0])):
            return self.ratio(node.args[0])
        if kind in NAMES and type(node := rewritten(kind, list(map(self._normal, node.args)))) is not kind:
            return self.ratio(node)
        is_rewritten = (defined := definition(node, self.shown)) is not None and defined != node
        if is_rewritten and (
            len(node.args) == 1 or self._may_divide_by(_divisors(defined) - _divisors(node))
        ):
            return self.ratio(defined)
        if kind in (sp.sin, sp.cos):
            return self._circular(node)
        if kind is sp.gamma and (related := self._related_gamma(node.args[0])) is not None:
            return self.ratio(related)
        rule = recurrence(node, _ORDER, self.shown)
        return self._shifted(node, rule) if rule else self._kernel(node)

    def _may_divide_by(self, divisors: set[sp.Expr]) -> bool:
        """Tell whether a function may be rewritten with these divisors, which must be finite and not 0."""
        ordered = sorted((x for x in divisors if x.free_symbols), key=str)
        needs = ((x.args[0], ">") if isinstance(x, sp.gamma) else (x, "!=") for x in ordered)
        unshown = [gap for gap, operator in needs if not self.shown(gap, operator)]
        if unshown and (not self.may_add_poles or any(self.shown(gap, "=") for gap in unshown)):
            return False
        self.has_added_poles |= bool(unshown)
        return True

    def _normal(self, arg: sp.Basic) -> sp.Basic:
        if isinstance(arg, sp.Tuple):
            return sp.Tuple(*map(self._normal, arg))
        return arg if arg.is_Atom else self.expr(self.ratio(arg))

    def _fork(self, ratio: Ratio) -> Signs:
        """Return the ratio's signs. If they are open, note it as a candidate for a split into cases."""
        if len(signs := self.sign(ratio)) > 1:
            self.forks.append(self.expr(ratio))
        return signs

    def _branch(self, node: sp.Piecewise) -> Ratio:
        for value, condition in node.args:
            truths = {}
            for test in sorted(condition.atoms(sp.Rel), key=str):
                signs, wanted = self._fork(self.ratio(test.lhs - test.rhs)), SIGNS[test.rel_op]
                if signs <= wanted or not signs & wanted:
                    truths[test] = sp.true if signs <= wanted else sp.false
            if (applies := condition.xreplace(truths)) is not sp.false:
                return self.ratio(value) if applies is sp.true else self._kernel(node)
        return self._kernel(node)

    def _abs(self, ratio: Ratio) -> Ratio:
        constant, factors = ratio.factors()
        sizes = ((factor if n % 2 == 0 else self._size(factor)) ** n for factor, n in factors)
        return reduce(mul, sizes, Ratio.of(abs(constant)))

    def _size(self, factor: Ratio) -> Ratio:
        """Return the absolute value of an irreducible polynomial."""
        if not (signs := self.sign(factor)) >= SIGNS["!="]:
            return -factor if -1 in signs else factor
        self.forks.append(self.expr(factor))
        return self._kernel(sp.Abs(self.forks[-1], evaluate=False), (2, factor**2))

    def log(self, ratio: Ratio) -> Ratio:
        """Return the logarithm of the absolute value."""
        constant, factors = ratio.factors()
        if constant == 0:
            raise NotComputed("the logarithm of 0")
        parts = [(self._size(factor), n) for factor, n in factors]
        for whole, direction in ((abs(constant.p), 1), (constant.q, -1)):
            primes = fmpz(whole).factor() if whole.bit_length() <= MAX_FACTORED_BITS else [(whole, 1)]
            parts += [(Ratio.of(int(prime)), direction * n) for prime, n in primes]
        for size, _ in parts:
            if size not in self.logs:
                self.logs[size] = self._kernel(sp.log(self.expr(size), evaluate=False))
                self.exponentials[self.logs[size]] = size
        return reduce(add, (Ratio.of(n) * self.logs[size] for size, n in parts), ZERO)

    def exp(self, exponent: Ratio) -> Ratio:
        """Return the exponential, as a product of powers of earlier ones if it is one."""
        if exponent == ZERO:
            return ONE
        if (weights := combination(exponent, list(self.exponentials))) is not None:
            return reduce(mul, map(self._root, list(self.exponentials.values()), weights))
        for index in exponent.degrees:  # exp(a + 2·log b) is b²·exp(a)
            own = Ratio.unknown(index)
            if isinstance(self.kernels[index], sp.log) and (weight := exponent.derivative(index).number):
                return self._root(self.exponentials[own], weight) * self.exp(
                    exponent - Ratio.of(weight) * own
                )
        kernel = self._kernel(sp.E if exponent == ONE else sp.exp(self.expr(exponent), evaluate=False))
        self.exponentials[exponent], self.logs[kernel] = kernel, exponent
        return kernel

    def _root(self, value: Ratio, power: fmpq) -> Ratio:
        """Return value^power, through one root of the value that is fine enough for all its powers so far."""
        if power.q == 1:
            return value ** int(power.p)
        order, index = self.roots.get(value, (1, -1))
        if order % power.q:
            finer = lcm(order, int(power.q))
            root = self._kernel(
                sp.Pow(self.expr(value), sp.Rational(1, finer), evaluate=False), (finer, value)
            )
            if order > 1:
                self.powers[index] = 1, root ** (finer // order)
            self.logs[root] = self.logs[value] / Ratio.of(finer)
            order, index = self.roots[value] = finer, min(root.degrees)
        whole, rest = divmod(int((power * order).p), order)
        return value**whole * Ratio.unknown(index) ** rest

    def _power(self, base: Ratio, exponent: Ratio) -> Ratio:
        if exponent.number is not None and exponent.number.q == 1:
            return base ** int(exponent.number.p)
        if base == ZERO and self.sign(exponent) == SIGNS[">"]:
            return ZERO
        signs = self._fork(base) if exponent.number is None else self.sign(base)
        if signs == SIGNS[">"] or (exponent.number is not None and 1 in signs):
            return self.exp(exponent * self.log(base))
        if signs == SIGNS["<"] and self.is_whole(exponent):
            odd = (sp.Mul(*(self.kernels[i] for i in at)) for c, at in exponent.terms() if c.p % 2)
            turns = (-ONE if n == 1 else self._kernel(sp.Pow(-1, n), (2, ONE)) for n in odd)
            return reduce(mul, turns, self._power(-base, exponent))
        if exponent.number is not None:
            raise NotComputed("a root of a negative number")
        return self._kernel(sp.Pow(self.expr(base), self.expr(exponent), evaluate=False))

    def _circular(self, node: sp.Expr) -> Ratio:
        """Return a sine or a cosine, with sums of angles and multiples of earlier angles taken apart."""
        angle, angles = node.args[0], self.orders[("angle",)]
        multiples = (unit for unit in angles if (n := angle / unit).is_Integer and 1 < n <= WRITTEN_OUT)
        if (a := angle.args[0] if angle.is_Add else next(multiples, None)) is not None:
            sin, cos, b = sp.sin, sp.cos, angle - a
            is_sine = isinstance(node, sin)
            return self.ratio(
                sin(a) * cos(b) + cos(a) * sin(b) if is_sine else cos(a) * cos(b) - sin(a) * sin(b)
            )
        angles.append(angle)
        cosine = self._kernel(sp.cos(angle, evaluate=False))
        return cosine if isinstance(node, sp.cos) else self._kernel(node, (2, ONE - cosine**2))

    def _related_gamma(self, z: sp.Expr) -> sp.Expr | None:
        """Return Γ(z) by duplication or reflection (DLMF 5.5.5, 5.5.3), if that gives a known argument."""
        met = self.orders[(sp.gamma,)]
        if z.free_symbols and any(multiplied_out(z - 2 * y).is_Integer for y in met):
            return 2 ** (z - 1) * sp.gamma(z / 2) * sp.gamma((z + 1) / 2) / sp.sqrt(sp.pi)
        is_new = not any((z - y).is_Integer for y in met)
        if is_new and any((z + y).is_Integer for y in met) and not z.free_symbols & self.integers:
            other = sp.gamma(1 - z, evaluate=False)
            has_same_poles = any((z + y).is_Integer and z + y <= 1 for y in met)
            if has_same_poles or self._may_divide_by({other}):
                return sp.pi / (sp.sin(sp.pi * z) * other)
        return None

    def _shifted(self, node: sp.Expr, rule: Recurrence) -> Ratio:
        """Take one step of the recurrence towards the first order met that is an integer away."""
        kind, before, after = type(node), node.args[: rule.position], node.args[rule.position + 1 :]
        order, met = node.args[rule.position], self.orders[(kind, *before, *after)]
        first = next((other for other in met if (order - other).is_Integer), None)
        has_poles = (order, "not in -N", 0) in RECORDS[kind].domain_at(node.args).continuous_if(node.args)
        if first is None:
            met.append(first := (order % 1 or sp.Integer(has_poles)) if order.is_Rational else order)
        shift, span = 0 if order == first else order - first, len(rule.weights) - 1
        if 0 <= shift < span or abs(shift) > WRITTEN_OUT:
            return self._kernel(node)
        own = 0 if shift < 0 else span
        *weights, rest = (x.xreplace({_ORDER: order - own}) for x in (*rule.weights, rule.rest))
        if not (has_poles or self._may_divide_by({weights[own]})):
            return self._kernel(node)
        others = (
            w * rewritten(kind, [*before, order - own + j, *after]) for j, w in enumerate(weights) if j != own
        )
        return self.ratio(rest - sp.Add(*others)) / self.ratio(weights[own])
