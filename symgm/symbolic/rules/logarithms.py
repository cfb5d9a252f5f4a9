"""Rules for logarithms under an integral or a sum, as in entropies, divergences and Fisher information."""

import sympy as sp

from symgm.formula.nodes import Sum
from symgm.formula.symbols import fresh_symbol
from symgm.symbolic.domains import put_in
from symgm.symbolic.polynomials import as_power, coefficients_in, factored
from symgm.symbolic.rules.problem import EPSILONS, NoRule, Problem, is_closed, rule
from symgm.symbolic.rules.term import read_term
from symgm.symbolic.rules.values import INFINITE, call, is_small_integer
from symgm.symbolic.signs import is_positive, signs
from symgm.symbolic.tidy import log_of_product, tidy
from symgm.symbolic.work import differentiate


@rule("Expand the logarithms")
def expansion(p: Problem) -> sp.Expr | None:
    """Leave a lone logarithm of a line or of its reciprocal whole, since other rules substitute it."""
    logs = [x for x in p.f.atoms(sp.log) if x.has(p.t)]
    if len(logs) == 1 and any(len(coefficients_in(logs[0].args[0] ** n, p.t) or []) == 2 for n in (1, -1)):
        return None
    f = put_in(p.f, {x: log_of_product(x.args[0], p.inside) for x in logs})
    return None if f == p.f else p.over(f)


def logarithm_in(p: Problem) -> tuple[sp.Expr, int, sp.Expr] | None:
    """Return (g, n, h) if the integrand is log(g)^n·h."""
    for factor in sp.Mul.make_args(p.f):
        base, n = as_power(factor)
        if isinstance(base, sp.log) and base.has(p.t) and is_small_integer(n) and n > 0:
            return base.args[0], int(n), p.f / factor
    return None


@rule("Differentiate with respect to an exponent")
def from_power(p: Problem) -> sp.Expr | None:
    """Use that log(g)^n is the nth derivative of g^ε at 0. Each logarithm of a product has its own ε."""
    epsilon = next((x for x in EPSILONS if not p.f.has(x)), None)
    if (found := logarithm_in(p)) is None or epsilon is None:
        return None
    g, n, h = found
    value = p.solve(p.over(g**epsilon * h))
    if value in INFINITE or value.has(sp.Piecewise):
        return None
    if not is_closed(value := differentiate(value, epsilon, n)):
        return None
    value = put_in(value, {epsilon: sp.S.Zero})
    known = (x for x in value.atoms(sp.polygamma) if is_small_integer(2 * x.args[1]))  # as ψ(1) is, and ψ(½)
    return put_in(value, {x: sp.polygamma(*x.args) for x in known})


@rule("Poisson's integral for the half-plane")
def poisson(p: Problem) -> sp.Expr | None:
    """Average log|t − z|² or atan(at + b) under a Cauchy law: its harmonic extension, at the law's pole."""
    calls = [x for x in sp.Mul.make_args(p.f) if isinstance(x, sp.log | sp.atan) and x.has(p.t)]
    if (p.low, p.high) != (-sp.oo, sp.oo) or len(calls) != 1:
        return None
    constant, rest = (p.f / calls[0]).as_independent(p.t, as_Add=False)
    argument = calls[0].args[0]
    if isinstance(argument, sp.Abs) and isinstance(calls[0], sp.log):
        constant, argument = constant / 2, argument.args[0] ** 2
    above, below = (coefficients_in(x, p.t) or [] for x in (argument, factored(1 / rest)))
    if len(above) != (3 if isinstance(calls[0], sp.log) else 2) or len(below) != 3:
        return None
    b, s = _complex_root(below, p)
    if not p.positive(s):
        return None
    if len(above) == 2:
        mean = sp.atan(factored((above[0] + above[1] * b) / (1 + p.sign(above[1]) * above[1] * s)))
    else:
        a, r = _complex_root(above, p)
        mean = sp.log(above[2] * (factored(a - b) ** 2 + (r + s) ** 2))
    return constant * sp.pi / (below[2] * s) * mean


def _complex_root(quadratic: list[sp.Expr], p: Problem) -> tuple[sp.Expr, sp.Expr]:
    """Return the real and the imaginary part of a root. Raises NoRule if there are two real ones."""
    middle = -quadratic[1] / (2 * quadratic[2])
    if not p.sign(quadratic[2]) or p.positive(-(square := factored(quadratic[0] / quadratic[2] - middle**2))):
        raise NoRule
    return middle, tidy(sp.sqrt(square), p.where)


@rule("Write the range as a difference of two")
def incomplete_log_moment(p: Problem) -> sp.Expr | None:
    """Move the upper end of ∫ log(t)·t^n·exp(−ct) to ∞, where the integral has the form of E₁."""
    term = read_term(p)
    if p.high == sp.oo or term.others != ((sp.log(p.t), 1),) or any(x.root != 0 for x in term.linear):
        return None
    return p.over(p.f, high=sp.oo) - p.over(p.f, p.high, sp.oo) if is_positive(-term.rate, p.where) else None


@rule("The integrals of Bose and Fermi")
def bose(p: Problem) -> sp.Expr | None:
    """Integrate |log t|^r·t^c/(1 ± t)^n from 0 to 1 term by term, which Abel's theorem allows."""
    factors = [x for x in sp.Mul.make_args(p.f) if as_power(x)[0] in (sp.log(p.t), -sp.log(p.t))]
    if (p.low, p.high) not in ((0, 1), (1, sp.oo)) or not factors:
        return None
    term, powers = read_term(p.of(p.f / sp.Mul(*factors))), list(map(as_power, factors))
    if p.high == sp.oo:
        return p.substituted(1 / p.u, (0, 1)) if term.is_algebraic else None
    r, sign = sp.Add(*(n for _, n in powers)), sp.Mul(*((-x / sp.log(p.t)) ** n for x, n in powers))
    poles = [x for x in term.linear if x.root != 0]
    if not term.is_algebraic or len(poles) != 1 or poles[0].root not in (1, -1) or r.has(p.t):
        return None
    n, j = -poles[0].exponent, fresh_symbol("jim", p.node, *p.where.all_symbols)
    if not (is_small_integer(n) and n > 0 and p.positive(r + 1) and p.positive(term.at_low + 1)):
        return None
    terms = sp.rf(j + 1, n - 1) / sp.factorial(n - 1) * poles[0].root ** j / (term.at_low + 1 + j) ** (r + 1)
    return term.constant * sign * call("gamma", r + 1) * Sum(terms, (j, 0, sp.oo))


@rule("The integral for the dilogarithm")
def dilogarithm(p: Problem) -> sp.Expr | None:
    """Integrate log(c·(t − q)^±1)/(t − r) by DLMF 25.12.2, if (t − q)/(r − q) < 1 in the range."""
    term, found = read_term(p), logarithm_in(p)
    if p.high == sp.oo or term.growth != 0 or found is None or found[1] != 1 or len(term.others) != 1:
        return None
    g, exponent = found[0], 1 if coefficients_in(found[0], p.t) else -1
    line = coefficients_in(g**exponent, p.t) or []
    if len(line) != 2 or [x.exponent for x in term.linear] != [-1] or not term.away:
        return None
    q, (r, side, _) = -line[0] / line[1], term.away[0]
    total = sp.S.Zero
    for end, weight in ((p.high, side), (p.low, -side)):
        x = factored((end - q) / (r - q))
        if signs(1 - x, p.where) != {1}:
            return None
        if x != 0:
            total += weight * (sp.log(p.at(g, end)) * sp.log(1 - x) + exponent * call("polylog", 2, x))
    return term.constant * total
