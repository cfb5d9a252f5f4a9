"""Rules for distribution functions and quantiles under an integral, and for integrals that are tails."""

from typing import Any

import sympy as sp

from symgm.formula.nodes import Integral, Sum
from symgm.formula.symbols import fresh_symbol
from symgm.functions.distributions import GAMMA_TAIL, STUDENT_TAIL, TailProbability, TailQuantile
from symgm.functions.normal import Phi
from symgm.symbolic.domains import put_in
from symgm.symbolic.polynomials import coefficients_in, factored
from symgm.symbolic.rules.logarithms import logarithm_in
from symgm.symbolic.rules.problem import Problem, is_closed, rule
from symgm.symbolic.rules.term import read_term
from symgm.symbolic.rules.values import FEW, HALF, INFINITE, beta, call, is_natural, is_small_integer
from symgm.symbolic.signs import is_positive, signs
from symgm.symbolic.tidy import tidy

_INTEGRALS = (
    TailProbability,
    sp.lowergamma,
    sp.uppergamma,
    sp.expint,
    Phi,
    sp.atan,
    sp.asin,
)  # of elementary functions


@rule("Substitute the quantile")
def quantile(p: Problem) -> sp.Expr | None:
    """Substitute u = Q(at + b), so that t is a distribution function of u, and dt a density."""
    calls = [x for x in p.f.atoms(TailQuantile, sp.erfinv, sp.erfcinv) if x.has(p.t)]
    if len(calls) != 1 or sp.Tuple(*calls[0].args[:-1]).has(p.t):
        return None
    [inverse], (*fixed, argument) = calls, calls[0].args
    if len(line := coefficients_in(argument, p.t) or []) != 2 or not (sign := p.sign(line[1])):
        return None
    if isinstance(inverse, TailQuantile):
        tail: Any = inverse.tail
        scale, level, rising = sp.S.One, tail(*fixed, p.u), -fixed[0]
        extremes = dict(
            zip((0, 1), (-sp.oo if tail.family.mirror else sp.S.Zero, sp.oo)[::rising], strict=True)
        )
    elif isinstance(inverse, sp.erfinv):
        scale, level, rising, extremes = sp.sqrt(2), 2 * Phi(p.u) - 1, 1, {-1: -sp.oo, 1: sp.oo}
    else:
        scale, level, rising, extremes = sp.sqrt(2), 2 * Phi(-p.u), -1, {0: sp.oo, 2: -sp.oo}
    levels = [factored(p.at(argument, end)) for end in (p.low, p.high)]
    ends = [extremes.get(x, scale * inverse.func(*fixed, x, evaluate=False)) for x in levels]
    return p.substituted(
        (level - line[0]) / line[1], ends[:: sign * rising], put_in(p.f, {inverse: p.u / scale})
    )


@rule("Write out the distribution function")
def elementary_tails(p: Problem) -> sp.Expr | None:
    sums = {x: x.family.written_out(FEW, *x.args) for x in p.f.atoms(TailProbability) if x.has(p.t)}
    found = {x: tidy(value, p.inside) for x, value in sums.items() if value is not None}
    return p.over(put_in(p.f, found)) if found else None


@rule("Substitute the distribution function")
def probability_transform(p: Problem) -> sp.Expr | None:
    """Substitute u = Φ(at + b) in its own density times a function of it."""
    calls = [x for x in p.f.atoms(Phi) if x.has(p.t)]
    if not calls or len(line := coefficients_in(z := calls[0].args[0], p.t) or []) != 2:
        return None
    f = put_in(p.f, {x: 1 - p.u if factored(x.args[0] + z) == 0 else x for x in calls} | {calls[0]: p.u})
    f = tidy(f * sp.exp(z**2 / 2) * sp.sqrt(2 * sp.pi) / line[1], p.where)
    if f.has(p.t) or not (sign := p.sign(line[1])):
        return None
    ends = [sp.S(int(bool(sign * x > 0))) if x in INFINITE else p.at(calls[0], x) for x in (p.low, p.high)]
    return sign * Integral(f, (p.u, *ends[::sign]))


@rule("The tail of Student's law")
def student(p: Problem) -> sp.Expr | None:
    """Integrate a polynomial times (t² + c)^−n up to ∞ or another point, by a recurrence for the moments."""
    term = read_term(p)
    special = [(base, -n) for base, n in term.powers if not (is_natural(n) and is_small_integer(n))]
    if (p.low, p.high) == (0, sp.oo) or term.growth != 0 or len(special) != 1:
        return None
    [(base, n)] = special
    c, middle, leading = found if len(found := coefficients_in(base, p.t) or []) == 3 else [0, 1, 0]
    weights = coefficients_in(sp.Mul(*(b**m for b, m in term.powers if b != base)), p.t)
    df, ends = sp.expand_mul(2 * n - 1), [(x, side) for x, side in ((p.low, 1), (p.high, -1)) if x != sp.oo]
    if middle != 0 or weights is None or not all(is_positive(x, p.where) for x in (c, leading, df)):
        return None
    c /= leading
    tails = (side * STUDENT_TAIL(1, df, tidy(x * sp.sqrt(df / c), p.where)) for x, side in ends)
    moments = [c ** (HALF - n) * beta(HALF, df / 2) * sp.Add(*tails)]
    for k in range(1, len(weights)):
        boundary = sp.Add(*(side * x ** (k - 1) * (x**2 + c) ** (1 - n) for x, side in ends))
        moments.append((boundary + (k - 1) * c * moments[k - 2]) / (df - k))
    return term.constant * leading**-n * sp.Add(*(w * m for w, m in zip(weights, moments, strict=True)))


@rule("Integrate by parts")
def by_parts(p: Problem) -> sp.Expr | None:
    """Use ∫ G·h = G(end)·∫ h + ∫ G′(t)·∫ h from t to the other end, for G = log(g)^n with G(end) finite."""
    if (found := logarithm_in(p)) is None or not p.is_continuous(found[0]):
        return None
    g, n, h = found
    for end, side, limits in ((p.low, 1, (p.t, p.high)), (p.high, -1, (p.low, p.t))):
        if end not in INFINITE and is_positive(p.at(g, end), p.where):
            tail = Integral(p.at(h, p.u), (p.u, *limits))
            slope = factored((sp.log(g) ** n).diff(p.t))
            return sp.log(p.at(g, end)) ** n * p.over(h) + side * p.over(slope * tail)
    return None


@rule(by_parts.name)
def against_distribution(p: Problem) -> sp.Expr | None:
    """Do the same for a G that is itself an integral, if the integral of h is elementary."""
    calls = [x for x in sp.Mul.make_args(p.f) if isinstance(x, _INTEGRALS) and x.args[-1].has(p.t)]
    if not calls or sp.Tuple(*calls[0].args[:-1]).has(p.t) or p.low in INFINITE:
        return None
    factor, h = calls[0], p.f / calls[0]
    if not p.is_continuous(factor.args[-1]):
        return None
    # If G falls to 0 at ∞, Tonelli's theorem allows that end too.
    is_upper = isinstance(factor, sp.uppergamma | sp.expint)
    is_upper |= isinstance(factor, TailProbability) and factor.args[0] == 1
    slope = factor.args[-1].diff(p.t) * (1 if is_upper else -1 if isinstance(factor, Phi) else 0)
    falls = p.high == sp.oo and not slope.has(p.t) and is_positive(slope, p.where)
    falls = falls and len(signs(h, p.inside)) == 1
    start = sp.S.Zero if falls else p.at(factor, p.low)
    tail = Integral(p.at(h, p.u), (p.u, p.t, p.low if falls else p.high))
    if not is_closed(start) or (tail := p.solver(tail, p.inside, False)) in INFINITE:
        return None
    if any(x.has(p.t) for x in tail.atoms(sp.Function) if not isinstance(x, sp.exp | sp.log)):
        return None
    return (0 if falls else start * p.over(h)) + p.over(tidy(factor.diff(p.t) * tail, p.inside))


@rule("Write the incomplete gamma function as a series")
def incomplete_gamma(p: Problem) -> sp.Expr | None:
    """Apply DLMF 8.5.1, whose series has positive terms."""
    for f in sp.Mul.make_args(p.f):
        if isinstance(f, Phi) and len(coefficients_in(square := f.args[0] ** 2, p.t) or []) == 2:
            scale, root = f.args[0].as_independent(p.t, as_Add=False)
            if is_positive(root, p.inside):  # Φ(c·√t) is a tail of the χ² law
                return (
                    p.over(p.f / f) / 2
                    + p.sign(scale) * p.over(p.f / f * GAMMA_TAIL(-1, HALF, square / 2)) / 2
                )
        if isinstance(f, GAMMA_TAIL | sp.lowergamma | sp.uppergamma) and p.high == sp.oo:
            a, x = f.args[-2:]
            if a.has(p.t) or not x.has(p.t) or not (is_positive(a, p.where) and is_positive(x, p.inside)):
                return None
            h = p.f / f * (1 if isinstance(f, GAMMA_TAIL) else call("gamma", a))
            lower = p.over(h * x**a * sp.exp(-x) * call("hyper", [1], [a + 1], x) / call("gamma", a + 1))
            return lower if isinstance(f, sp.lowergamma) or f.args[:-2] == (-1,) else p.over(h) - lower
    return None


@rule("Integrate the series term by term")
def termwise(p: Problem) -> sp.Expr | None:
    """Expand an entire hypergeometric function with positive terms. Tonelli's theorem allows the exchange."""
    for factor in sp.Mul.make_args(p.f):
        if isinstance(factor, sp.besseli) and factor.args[1].has(p.t):
            order, x = factor.args
            upper, lower, z, front = (), (order + 1,), x**2 / 4, (x / 2) ** order / call("gamma", order + 1)
        elif isinstance(factor, sp.hyper) and factor.argument.has(p.t) and len(factor.ap) <= len(factor.bq):
            upper, lower, z, front = factor.ap, factor.bq, factor.argument, sp.S.One
        else:
            continue
        if any(a.has(p.t) or not is_positive(a, p.where) for a in (*upper, *lower)):
            return None
        scale, growth = factored(z).as_independent(p.t, as_Add=False)
        constant, weight = (front * p.f / factor).as_independent(p.t, as_Add=False)
        if (
            signs(weight, p.inside) >= {-1, 1}
            or -1 in signs(z, p.inside)
            or not is_positive(growth, p.inside)
        ):
            return None
        if (first := p.solve(constant * p.over(weight))) in INFINITE:
            return first
        j = fresh_symbol("jim", p.node, *p.where.all_symbols)
        rising = [call("gamma", a + j) / call("gamma", a) for a in (*upper, *lower)]
        coefficient = sp.Mul(*rising[: len(upper)]) / sp.Mul(*rising[len(upper) :], call("factorial", j))
        return constant * Sum(coefficient * scale**j * p.over(weight * growth**j), (j, 0, sp.oo))
    return None
