"""Shortening a formula, cheaply and without changing its value anywhere that it has one.

Arguments of functions are factored, and powers of products are split where the signs allow it. Gamma
functions whose arguments differ by integers become one. The shorter of two forms is then kept: one factored
quotient, or a sum over the special functions with a factored coefficient for each.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.functions.elementary.trigonometric import TrigonometricFunction

from symgm.budget import counted_cache
from symgm.formula.conditions import Conditions
from symgm.formula.literal import put
from symgm.formula.nodes import Piecewise
from symgm.formula.rewrite import apply
from symgm.functions.engines import ANY, NEGATIVE, POSITIVE, Signs
from symgm.symbolic.polynomials import MAX_POWER, as_power, factors, joined_powers, short_product
from symgm.symbolic.signs import is_positive, signs
from symgm.symbolic.work import spend_on

LONG = 40  # the size from which more forms are worth trying
CONJUGATE_TERMS = 4  # the most terms of two sums that are multiplied together
GAMMA_LIKE = (sp.gamma, sp.factorial, sp.binomial, sp.beta, sp.RisingFactorial)


def tidy(expr: sp.Expr, where: Conditions) -> sp.Expr:
    """Return a form of `expr` that is no longer, and equal wherever it is defined and the conditions hold."""
    if isinstance(expr, sp.Piecewise):
        return Piecewise(*((tidy(value, where), case) for value, case in expr.args))
    return min(_tidy(expr, where), expr, key=size)


def size(expr: sp.Basic) -> int:
    """Return the number of symbols, numbers and functions in the formula as written."""
    if expr.is_Atom:
        return 1
    if expr.is_Pow and expr.exp == -1:
        return size(expr.base)
    if expr.is_Pow and not expr.exp.is_Integer and sp.fraction(expr.base)[1] != 1:
        return size(expr.base) + size(expr.exp) + 2  # a power of a quotient is hard to read
    if expr.is_Mul and expr.args[0] == -1:
        return sum(map(size, expr.args[1:]))
    return sum(map(size, expr.args)) + (1 if expr.is_Function else 0)


@counted_cache(maxsize=2048)
def _tidy(expr: sp.Expr, where: Conditions) -> sp.Expr:
    if expr.is_Atom or expr.has(sp.nan, sp.zoo) or _is_infinite(expr):
        return expr
    spend_on(expr, 3)
    plain = split_powers(expr, where)
    merged = _merge_functions(plain, where)
    forms = [_factored(merged, where)]
    if any(factor.is_Add for factor in sp.Mul.make_args(forms[0])):
        forms = [*_collected(forms[0], where), *forms, plain]
    if min(map(size, forms)) > LONG and (plain.is_Add or plain.is_Mul):
        forms.append(_part_by_part(plain, where))
    best = min((form for form in forms if not form.has(sp.I)), key=size, default=expr)
    return _with_split_exponentials(best, where)


def _with_split_exponentials(expr: sp.Expr, where: Conditions) -> sp.Expr:
    if isinstance(expr, sp.exp) and expr.exp.is_Add:
        return split_powers(expr, where)
    args = (
        tuple(_with_split_exponentials(x, where) for x in expr.args)
        if expr.is_Add or expr.is_Mul
        else expr.args
    )
    return expr if args == expr.args else expr.func(*args)


def _part_by_part(expr: sp.Expr, where: Conditions) -> sp.Expr:
    """Tidy each term or factor apart, for a formula that grows when it is put over one denominator."""
    if expr.is_Add:
        return sp.Add(*(tidy(term, where) for term in expr.args))
    sums = [tidy(factor, where) for factor in expr.args if factor.is_Add]
    rest = tidy(sp.Mul(*(factor for factor in expr.args if not factor.is_Add)), where) if sums else expr
    return _times(rest, *sums)


def _times(*parts: sp.Expr) -> sp.Expr:
    return short_product(
        *joined_powers(as_power(factor) for part in parts for factor in sp.Mul.make_args(part))
    )


def _is_infinite(expr: sp.Basic) -> bool:
    return not isinstance(expr, ExprWithLimits) and (
        expr in (sp.oo, -sp.oo) or any(map(_is_infinite, expr.args))
    )


def split_powers(expr: sp.Expr, where: Conditions) -> sp.Expr:
    """Return the same sums and products, with their functions tidied and their powers split."""
    if expr.is_Add or expr.is_Mul:
        return expr.func(*(split_powers(arg, where) for arg in expr.args))
    if expr.is_Pow:
        if expr.exp.is_Integer and abs(expr.exp) <= MAX_POWER:
            return split_powers(expr.base, where) ** expr.exp
        return _split_power(split_powers(expr.base, where), sp.expand_mul(expr.exp), where)
    if isinstance(expr, sp.Piecewise):
        return tidy(expr, where)
    if isinstance(expr, sp.Abs) and not (found := signs(expr.args[0], where)) >= POSITIVE | NEGATIVE:
        return split_powers(expr.args[0], where) * (-1 if -1 in found else 1)
    if isinstance(expr, sp.hyper):
        return sp.hyper(expr.ap, expr.bq, _tidy(expr.argument, where), evaluate=False)
    if isinstance(expr, sp.log):
        return _logarithm(_tidy(expr.args[0], where), where)
    if isinstance(expr, sp.exp):
        return _exponential(_tidy(expr.args[0], where), where)
    if expr.is_Function and all(isinstance(arg, sp.Expr) for arg in expr.args):
        args = [arg if _is_linear(arg) else _tidy(arg, where) for arg in expr.args]
        simplifies = isinstance(expr, TrigonometricFunction)
        return expr if args == list(expr.args) else expr.func(*args, evaluate=simplifies)
    return expr


def _is_linear(expr: sp.Expr) -> bool:
    return all(term.as_coeff_Mul()[1].is_Atom for term in sp.Add.make_args(expr))


def positive_factors(expr: sp.Expr, where: Conditions) -> tuple[sp.Expr, list[tuple[sp.Expr, int]]]:
    """Return `expr` as a rest, times whole powers of factors that were shown to be positive."""
    rest, parts = factors(expr)
    found = []
    for base, n in parts:
        sign = signs(base, where)
        if sign in (POSITIVE, NEGATIVE):
            found.append((base if sign == POSITIVE else -base, n))
            rest *= 1 if sign == POSITIVE else (-1) ** abs(n)
        else:
            rest *= base**n
    if not rest.is_Rational and is_positive(rest, where):
        return sp.S.One, [*found, (rest, 1)]
    return rest, found


def _split_power(base: sp.Expr, exponent: sp.Expr, where: Conditions) -> sp.Expr:
    """Return base^exponent, with each positive factor of the base under a power of its own."""
    if base == 0 and is_positive(exponent, where):
        return sp.S.Zero
    rest, parts = positive_factors(base, where)
    powers = [rest**exponent]
    if rest.is_Rational and rest > 0 and not exponent.is_Rational:
        powers = [sp.Integer(rest.p) ** exponent, sp.Integer(rest.q) ** -exponent]
    for factor, n in parts:
        root, inner = as_power(factor)
        root, inner = (root, inner) if is_positive(root, where) else (factor, sp.S.One)
        powers.append(root ** sp.expand_mul(inner * n * exponent))
    return sp.Mul(*powers)


def _exponential(argument: sp.Expr, where: Conditions) -> sp.Expr:
    logarithms = [f for f in sp.Mul.make_args(argument) if isinstance(f, sp.log)]
    if len(logarithms) == 1 and not (exponent := argument / logarithms[0]).has(sp.log):
        return _split_power(logarithms[0].args[0], sp.expand_mul(exponent), where)
    return sp.exp(argument)


def _logarithm(argument: sp.Expr, where: Conditions) -> sp.Expr:
    base, exponent = as_power(argument)
    if exponent != 1 and is_positive(base, where):
        return exponent * (1 if base is sp.E else _logarithm(base, where))
    return sp.log(argument)


def log_of_product(argument: sp.Expr, where: Conditions) -> sp.Expr:
    """Return the logarithm as a sum, with a term for each factor that is shown to be positive."""
    total, rest = sp.S.Zero, sp.S.One
    for factor in sp.Mul.make_args(argument):
        base, exponent = as_power(factor)
        if base.is_Add or (base.is_Mul and exponent != 1 and is_positive(base, where)):
            left, parts = positive_factors(base, where)
            if exponent.is_Integer or is_positive(left, where):
                rest *= left**exponent
                terms = (n * (sp.log(x) if x.is_Add else log_of_product(x, where)) for x, n in parts)
                total += exponent * sp.Add(*terms)
                continue
        if not is_positive(base, where):
            rest *= factor
        elif base.is_Rational:
            total += exponent * (sp.log(base.p) - sp.log(base.q))
        else:
            total += exponent * (sp.log(base) if exponent == 1 else log_of_product(base, where))
    return total + sp.log(rest)


def gammas(f: sp.Expr) -> list[tuple[sp.Expr, int]]:
    """Return the arguments and exponents of the gamma functions whose product is f, one of GAMMA_LIKE."""
    if isinstance(f, sp.gamma | sp.factorial):
        return [(f.args[0] + (1 if isinstance(f, sp.factorial) else 0), 1)]
    a, b = f.args
    if isinstance(f, sp.binomial):
        return [(a + 1, 1), (b + 1, -1), (a - b + 1, -1)]
    return [(a, 1), (b, 1), (a + b, -1)] if isinstance(f, sp.beta) else [(a + b, 1), (a, -1)]


def as_gammas(f: sp.Expr) -> sp.Expr:
    """Return f, one of GAMMA_LIKE, as a quotient of gamma functions."""
    return sp.Mul(*(apply("gamma", [x]) ** n for x, n in gammas(f)))


def _merge_functions(expr: sp.Expr, where: Conditions) -> sp.Expr:
    """Write Γ(x + 1) as xΓ(x), and the like, where both occur and x is known to be positive."""
    if expr.has(ExprWithLimits, sp.Limit, sp.Piecewise):
        return expr
    nodes = expr.atoms(*GAMMA_LIKE)
    opened = (f for f in nodes if len(nodes) > 1 or any(x.is_Integer for x in f.args) or not f.free_symbols)
    expr = put(expr, {f: as_gammas(f) for f in opened if all(is_positive(x, where) for x, _ in gammas(f))})
    moves = {}
    for f, start, n in _shifted(expr.atoms(sp.gamma), 0, where):
        moves[f] = sp.rf(start.args[0], n) * start
    for f, start, n in _shifted({f for f in expr.atoms(sp.harmonic) if len(f.args) == 1}, -1, where):
        moves[f] = start + sum(1 / (start.args[0] + j + 1) for j in range(n))
    psi = [f for f in expr.atoms(sp.polygamma) if f.args[0].is_Integer and f.args[0] >= 0]
    for order in {f.args[0] for f in psi}:
        for f, start, n in _shifted({f for f in psi if f.args[0] == order}, 0, where):
            steps = ((start.args[1] + j) ** (-order - 1) for j in range(n))
            moves[f] = start + (-1) ** order * sp.factorial(order) * sp.Add(*steps) if n > 0 else f
    tails = {f.args[0]: f for f in expr.atoms(sp.erfc)}
    moves |= {f: 2 - tails[-x] for x, f in tails.items() if -x in tails and x.could_extract_minus_sign()}
    return put(expr, moves)


def _shifted(nodes: set[sp.Expr], bound: int, where: Conditions) -> Iterator[tuple[sp.Expr, sp.Expr, int]]:
    """Yield (f(x + n), f(x), n), where n is whole and x is the least such argument above `bound`."""
    ordered = sorted(sp.ordered(nodes), key=lambda f: f.args[-1].as_coeff_Add()[0])
    for f in ordered:
        for start in ordered:
            n = f.args[-1] - start.args[-1]
            if n.is_Integer and abs(n) <= MAX_POWER and is_positive(start.args[-1] - bound, where):
                if n > 0 or (n < 0 and bound == 0):
                    yield f, start, int(n)
                break


def _factored(expr: sp.Expr, where: Conditions) -> sp.Expr:
    """Return one quotient, with its sums turned to be positive, and powers of one base joined."""
    number, parts = factors(expr)
    exponents: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for factor, n in parts:
        if factor.is_Add and _sign_of_sum(factor, where) == NEGATIVE:
            factor, number = -factor, number * (-1) ** abs(n)
        base, exponent = as_power(factor)
        exponents[base] += exponent * n
    _join_conjugates(exponents, where)
    sums = (base for base, n in exponents.items() if base.is_Add and n == 1)
    if (
        number < 0
        and (loose := next((x for x in sums if _sign_of_sum(x, where) != POSITIVE), None)) is not None
    ):
        exponents[-loose] += exponents.pop(loose)
        number = -number
    return short_product(number, *(base**exponent for base, exponent in exponents.items()))


def _sign_of_sum(total: sp.Expr, where: Conditions) -> Signs:
    """Return the signs of a sum, but do not seek those of special functions: only looks depend on them."""
    return signs(total, where) if _rank(total) < 2 else ANY


def _join_conjugates(exponents: dict[sp.Expr, sp.Expr], where: Conditions) -> None:
    """Multiply pairs of factors together in place, where that is shorter, as (x − 1)(x + 1) is."""
    for a, b in combinations(
        [base for base in exponents if base.is_Add and len(base.args) <= CONJUGATE_TERMS], 2
    ):
        n = exponents[a]
        if n != exponents[b] or n == 0 or len(a.args) != len(b.args):
            continue
        if size(both := sp.expand_mul(a * b)) < size(a * b) and (n.is_Integer or is_positive(a, where)):
            exponents[a] = exponents[b] = sp.S.Zero
            exponents[both] += n


def _collected(expr: sp.Expr, where: Conditions) -> Iterator[sp.Expr]:
    """Yield forms of a product whose longest sum has one term for each product of special functions.

    Exponentials go into the sum, so that exp(−x)·(x·exp(x) − 1) becomes x − exp(−x). Other factors may too.
    """
    parts = sp.Mul.make_args(expr)
    longest = max((part for part in parts if part.is_Add and _rank(part)), key=size, default=None)
    if longest is None:
        return
    others = [part for part in parts if part is not longest]
    for inner in dict.fromkeys([tuple(part for part in others if isinstance(part, sp.exp)), tuple(others)]):
        terms = [joined_powers(map(as_power, (*inner, *sp.Mul.make_args(term)))) for term in longest.args]
        for rank in sorted({_rank(f) for term in terms for f in term} - {0}):
            groups = defaultdict(list)
            for term in terms:
                special = [f for f in term if _rank(f) >= rank]
                groups[sp.Mul(*special)].append(sp.Mul(*(f for f in term if f not in special)))
            total = (_times(_factored(sp.Add(*c), where), f) for f, c in groups.items())
            yield short_product(*(part for part in others if part not in inner), sp.Add(*total))


def _rank(expr: sp.Expr) -> int:
    """Return 0 for a rational function, 1 if it also holds roots, constants or exponentials, and else 2."""
    if expr.is_Pow or isinstance(expr, sp.exp):
        base, exponent = as_power(expr)
        return max(_rank(base), 0 if exponent.is_Integer and abs(exponent) <= MAX_POWER else 1)
    if expr.is_Add or expr.is_Mul:
        return max(map(_rank, expr.args))
    return 0 if expr.is_Symbol or expr.is_Rational else 1 if expr.is_Atom else 2
