"""Hypergeometric functions and tails of laws in more familiar functions, where their parameters allow it."""

from collections.abc import Iterator

import sympy as sp

from symgm.formula.conditions import Conditions
from symgm.formula.literal import put, replaced, simplified
from symgm.formula.nodes import Piecewise
from symgm.formula.rewrite import relation
from symgm.functions.distributions import NONCENTRAL_GAMMA_TAIL, STUDENT_TAIL, TailProbability, TailQuantile
from symgm.functions.hypergeometric import hyperu
from symgm.functions.normal import Phi
from symgm.numeric.compile import is_costly
from symgm.symbolic.domains import within
from symgm.symbolic.inverse import isolate
from symgm.symbolic.polynomials import factored, factors
from symgm.symbolic.rules.values import FEW, HALF, call, hyper_value, is_half_integer, is_natural
from symgm.symbolic.signs import is_positive, is_whole, signs
from symgm.symbolic.tidy import size, tidy

MAX_ORDER = 12  # of a function that is written out by a recurrence
_Z = sp.Dummy("z", positive=True)


def in_familiar_functions(expr: sp.Expr, where: Conditions) -> sp.Expr:
    """Return the formula with each special function replaced by simpler ones, as far as a rule is known."""
    if not expr.args or not (expr.is_Add or expr.is_Mul or expr.is_Pow or expr.is_Function):
        return expr
    inner = {x: in_familiar_functions(x, where) for x in expr.args if isinstance(x, sp.Expr)}
    expr = put(expr, {old: new for old, new in inner.items() if old != new})
    found = min(_forms(expr, where), key=size, default=None)
    return expr if found in (None, expr) else in_familiar_functions(found, where)


def without_hyper(expr: sp.Expr, where: Conditions) -> sp.Expr:
    """Return a written formula with a case of its own for the argument 0, where only that keeps a `hyper`."""
    moves = {}
    for f in expr.atoms(sp.hyper) if not is_costly(expr) else ():
        if 0 in signs(z := simplified(f.argument), where) and in_familiar_functions(f, where).has(sp.hyper):
            is_zero = relation(
                sp.Mul(*(x for x, n in factors(z)[1] if n > 0 and 0 in signs(x, where))), "=", sp.S.Zero
            )
            found = (
                in_familiar_functions(simplified(f), where & Conditions((is_zero.negated,)))
                if z != 0
                else sp.S.One
            )
            moves[f] = (
                f if found.has(sp.hyper) else found if z == 0 else Piecewise((1, is_zero), (found, True))
            )
    return replaced(expr, moves)


def _forms(f: sp.Expr, where: Conditions) -> Iterator[sp.Expr]:
    if isinstance(f, sp.hyper):
        yield from _hypergeometric(list(f.ap), list(f.bq), f.argument, where)
    elif isinstance(f, hyperu):
        yield from _tricomi(f.args[0], f.args[1], f.args[2], where)
    elif isinstance(f, sp.expint) and is_positive(f.args[1], where):
        if is_positive(1 - f.args[0], where) or (is_half_integer(f.args[0]) and f.args[0] < FEW):
            yield f.args[1] ** (f.args[0] - 1) * call("uppergamma", 1 - f.args[0], f.args[1])
    elif isinstance(f, sp.lowergamma | sp.uppergamma) and f.args[1] == 0 and is_positive(f.args[0], where):
        yield call("gamma", f.args[0]) if isinstance(f, sp.uppergamma) else sp.S.Zero
    elif isinstance(f, sp.erfcinv) and f.args[0] == 1:
        yield sp.S.Zero
    elif f.is_Pow and f.base == -1 and is_whole(f.exp / 2, where):
        yield sp.S.One
    elif isinstance(f, sp.lowergamma | sp.uppergamma) and _is_low(2 * f.args[0]):
        yield _incomplete_gamma(isinstance(f, sp.uppergamma), *f.args)
    elif isinstance(f, sp.uppergamma) and is_half_integer(f.args[0]) and -FEW < f.args[0] < 0:
        a, x = f.args
        yield (call("uppergamma", a + 1, x) - x**a * sp.exp(-x)) / a
    elif isinstance(f, sp.besseli | sp.besselk) and is_half_integer(f.args[0]) and -1 < f.args[0] < FEW:
        yield from [_bessel(isinstance(f, sp.besselk), *f.args)] if is_positive(f.args[1], where) else []
    elif isinstance(f, sp.betainc | sp.betainc_regularized):
        yield from _incomplete_beta(f, where)
    elif isinstance(f, STUDENT_TAIL) and _is_low(f.args[1]):
        yield HALF - f.args[0] * _student(*f.args[1:])
    elif isinstance(f, NONCENTRAL_GAMMA_TAIL) and f.args[1] == HALF:
        side, _, mean, x = f.args
        outside = Phi(sp.sqrt(2 * mean) - sp.sqrt(2 * x)) + Phi(-sp.sqrt(2 * mean) - sp.sqrt(2 * x))
        yield outside if side == 1 else 1 - outside
    elif isinstance(f, TailProbability) and f.family.mirror and len(f.args) == 4 and f.args[3] == 0:
        yield Phi(f.args[0] * f.args[2])  # the noncentral t law's chance of a sign
    elif isinstance(f, TailProbability) and (found := f.family.identity(None, *f.args)) is not None:
        yield simplified(found)
    elif isinstance(f, TailQuantile):
        yield from _quantile(f, where)
    elif isinstance(f, sp.zeta) and len(f.args) == 1 and _is_low(f.args[0] / 2):
        yield sp.zeta(f.args[0])
    elif isinstance(f, sp.polygamma) and f.args[0].is_Integer and _is_low(2 * f.args[1]):
        yield from [value] if not (value := sp.expand_func(sp.polygamma(*f.args))).has(sp.polygamma) else []
    elif isinstance(f, sp.sign | sp.Max | sp.Min) and len(f.args) < 3:
        gap = signs(f.args[0] - sp.Add(*f.args[1:]), where)
        if len(gap) == 1 or (len(f.args) == 2 and not gap >= {-1, 1}):
            yield sp.S(min(gap)) if len(f.args) == 1 else f.args[(1 in gap) == isinstance(f, sp.Min)]


def _is_low(n: sp.Expr, most: int = MAX_ORDER) -> bool:
    return bool(n.is_Integer and 0 < n <= most)


def _hypergeometric(upper: list, lower: list, z: sp.Expr, where: Conditions) -> Iterator[sp.Expr]:
    if common := [a for a in upper if a in lower and is_positive(a, where)]:
        upper.remove(common[0])
        lower.remove(common[0])
        yield call("hyper", upper, lower, z)
    elif any(is_natural(-a) and -a <= FEW for a in upper):
        yield hyper_value(upper, lower, z)
    elif not lower and len(upper) < 2:
        yield (1 - z) ** -upper[0] if upper else sp.exp(z)
    elif len(lower) != 1 or len(upper) > 2 or not is_positive(c := lower[0], where):
        return
    elif not upper and signs(z, where) in ({1}, {-1}):  # DLMF 10.39.9 and 10.16.9
        name, root = ("besseli", sp.sqrt(z)) if is_positive(z, where) else ("besselj", sp.sqrt(-z))
        yield call("gamma", c) * root ** (1 - c) * call(name, c - 1, tidy(2 * root, where))
    elif len(upper) == 1:  # by Kummer's transformation
        yield from _kummer(upper[0], c, z, where)
        yield from (sp.exp(z) * x for x in _kummer(sp.expand(c - upper[0]), c, -z, where))
    elif upper and is_positive(1 - z, where):  # by Pfaff's and Euler's
        for a, b in (upper, upper[::-1]):
            d, e, w = sp.expand(c - a), sp.expand(c - b), factored(z / (z - 1))
            for factor, arguments in ((0, (a, b, z)), (-a, (a, e, w)), (-b, (d, b, w)), (d - b, (d, e, z))):
                yield from ((1 - z) ** factor * x for x in _gauss(*arguments[:2], c, arguments[2], where))


def _kummer(a: sp.Expr, c: sp.Expr, z: sp.Expr, where: Conditions) -> Iterator[sp.Expr]:
    """Yield forms of ₁F₁(a; c; z)."""
    if is_natural(-a) and -a <= FEW:
        yield hyper_value([a], [c], z)
    elif _is_low(n := c - a, FEW) and is_positive(a, where) and is_positive(-z, where):
        parts = (
            sp.binomial(n - 1, j) * (-1) ** j * (-z) ** (-a - j) * call("lowergamma", a + j, -z)
            for j in range(n)
        )
        yield sp.rf(a, n) / sp.factorial(n - 1) * sp.Add(*parts)
    elif is_half_integer(a) and abs(a) < FEW and _is_low(2 * c) and signs(z, where) in ({1}, {-1}):
        side = min(signs(z, where))
        yield put(_contiguous(a, c, side), {_Z: side * z})
    elif c == 2 * a and (c == 1 or is_positive(z, where)):  # DLMF 13.6.9
        yield (
            call("gamma", a + HALF) * sp.exp(z / 2) * (z / 4) ** (HALF - a) * call("besseli", a - HALF, z / 2)
        )


def _contiguous(a: sp.Expr, c: sp.Expr, side: int) -> sp.Expr:
    """Return ₁F₁(a; c; ±_Z) for a half-integer a, from an error or a Bessel function by DLMF 13.3(ii)."""
    z, first = side * _Z, 1 if c.is_Integer else 3 * HALF
    if (a, c) == (HALF, first):
        root = sp.sqrt(_Z)
        if c == 1:
            return sp.exp(z / 2) * call("besseli", 0, _Z / 2)
        return sp.sqrt(sp.pi) * (sp.erfi if side > 0 else sp.erf)(root) / (2 * root)
    if c < first:
        start = _contiguous(a, c + 1, side)
        return start + _Z * start.diff(_Z) / c
    if a > HALF:
        start = _contiguous(a - 1, c, side)
        return start + _Z * start.diff(_Z) / (a - 1)
    if a < HALF:
        start = _contiguous(a + 1, c, side)
        return start + (_Z * start.diff(_Z) - z * start) / (c - a - 1)
    start = _contiguous(a, c - 1, side)
    return (c - 1) * (start - side * start.diff(_Z)) / (c - 1 - a)


def _gauss(a: sp.Expr, b: sp.Expr, c: sp.Expr, z: sp.Expr, where: Conditions) -> Iterator[sp.Expr]:
    """Yield forms of ₂F₁(a, b; c; z) for z < 1, by Euler's integral if c − a is whole."""
    if is_natural(-a) and -a <= FEW:
        yield hyper_value([a, b], [c], z)
    elif _is_low(n := c - a, FEW) and all(is_positive(x, where) for x in (a, 1 - b, z)):
        parts = (
            sp.binomial(n - 1, j) * (-1) ** j * z ** (-a - j) * call("betainc", a + j, 1 - b, 0, z)
            for j in range(n)
        )
        yield sp.rf(a, n) / sp.factorial(n - 1) * sp.Add(*parts)


def _tricomi(a: sp.Expr, b: sp.Expr, z: sp.Expr, where: Conditions) -> Iterator[sp.Expr]:
    """Yield forms of U(a, b, z), from its integral with a binomial multiplied out, or by DLMF 13.6.10."""
    if not is_positive(z, where):
        return
    for m, n, factor in ((a, b, 1), (a - b + 1, 2 - b, z ** (1 - b))):
        if _is_low(m, FEW):
            parts = (sp.binomial(m - 1, j) * (-z) ** j * call("uppergamma", n - 1 - j, z) for j in range(m))
            yield factor * sp.exp(z) * z ** (1 - n) * sp.Add(*parts) / sp.factorial(m - 1)
    if sp.expand(b - 2 * a) == 0:
        yield sp.exp(z / 2) * z ** (HALF - a) * call("besselk", a - HALF, z / 2) / sp.sqrt(sp.pi)


def _bessel(is_k: bool, order: sp.Expr, x: sp.Expr) -> sp.Expr:
    """Return K or I of a half-integer order, by DLMF 10.39(i) and 10.29.1."""
    if order > 1:
        step = 2 * (order - 1) / x * _bessel(is_k, order - 1, x)
        return _bessel(is_k, order - 2, x) + (step if is_k else -step)
    if is_k:
        return sp.sqrt(sp.pi / (2 * x)) * sp.exp(-x)
    return sp.sqrt(2 / (sp.pi * x)) * (sp.sinh if order > 0 else sp.cosh)(x)


def _incomplete_gamma(is_upper: bool, a: sp.Expr, x: sp.Expr) -> sp.Expr:
    """Return the function at a whole or half-integer a > 0."""
    if a > 1:
        return (a - 1) * _incomplete_gamma(is_upper, a - 1, x) + (1 if is_upper else -1) * x ** (
            a - 1
        ) * sp.exp(-x)
    if a == 1:
        return sp.exp(-x) if is_upper else 1 - sp.exp(-x)
    return sp.sqrt(sp.pi) * (sp.erfc if is_upper else sp.erf)(sp.sqrt(x))


def _incomplete_beta(f: sp.Expr, where: Conditions) -> Iterator[sp.Expr]:
    """Yield the function if one shape is whole, or both are half-integers, and else the regularized one."""
    a, b, low, high = f.args
    complete = call("gamma", a) * call("gamma", b) / call("gamma", a + b)

    def lower_tail(a: sp.Expr, b: sp.Expr, x: sp.Expr) -> sp.Expr:  # by DLMF 8.17.20 and 8.17.21
        if b > 1:
            step = call("gamma", a + b - 1) / (call("gamma", a) * call("gamma", b))
            return lower_tail(a, b - 1, x) + step * x**a * (1 - x) ** (b - 1)
        return x**a if b == 1 else 2 * sp.asin(sp.sqrt(x)) / sp.pi if a == b else 1 - lower_tail(b, a, 1 - x)

    scale = complete if isinstance(f, sp.betainc) else 1
    for m, n, x, y in ((a, b, low, high), (b, a, 1 - high, 1 - low)) if is_positive(a * b, where) else ():
        if _is_low(n, FEW) or all(is_half_integer(k) and 0 < k < FEW for k in (m, n)):
            yield scale * tidy(
                lower_tail(m, n, y) - (0 if x == 0 else 1 if x == 1 else lower_tail(m, n, x)), where
            )


def _quantile(f: TailQuantile, where: Conditions) -> Iterator[sp.Expr]:
    """Yield a quantile in other functions, if the tail is one in which the variable stands just once."""
    (side, *parameters, q), x = f.args, sp.Dummy(real=True)
    tail = f.tail
    if tail is STUDENT_TAIL and parameters == [2]:
        yield side * (1 - 2 * q) / sp.sqrt(2 * q * (1 - q))
    inside = where & within(False, (x, -sp.oo if f.family.mirror else sp.S.Zero, sp.oo))
    level = in_familiar_functions(tail(side, *parameters, x), inside)
    if not level.has(TailProbability) and (found := isolate(level, x, q, inside)) is not None:
        yield found


def _student(df: sp.Expr, x: sp.Expr) -> sp.Expr:
    """Return P[0 < T < x] for whole degrees of freedom (Abramowitz and Stegun, 26.7.3 and 26.7.4)."""
    share, term, total = df / (df + x**2), sp.S.One, sp.S.Zero
    for k in range(df % 2 + 2, df + 1, 2):
        total, term = total + term, term * share * (k - 1) / k
    if df % 2:
        return (sp.atan(x / sp.sqrt(df)) + x * sp.sqrt(df) / (df + x**2) * total) / sp.pi
    return x * total / (2 * sp.sqrt(df + x**2))
