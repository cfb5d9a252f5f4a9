"""The shortest of several forms of a result, as a textbook would print it.

`tidy` serves the rules, and must be quick. This tries more: familiar functions, Φ with either sign of its
argument, logarithms that are expanded and joined again, and terms that are grouped by their functions.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations

import sympy as sp

from symgm.budget import MILLION, work_limit
from symgm.errors import NO_VALUE
from symgm.formula.conditions import Conditions
from symgm.formula.literal import divide, literal, multiply, power, put
from symgm.formula.rewrite import rewritten
from symgm.functions.distributions import STUDENT_TAIL, TailProbability, TailQuantile
from symgm.functions.hypergeometric import hyperu
from symgm.functions.normal import Phi
from symgm.numeric.compile import is_costly
from symgm.numeric.exact import exactly_at
from symgm.symbolic.forms.special_values import in_familiar_functions
from symgm.symbolic.polynomials import as_power, factored, joined_powers, short_product
from symgm.symbolic.rules.normal import as_phi
from symgm.symbolic.rules.values import call, is_small_integer
from symgm.symbolic.signs import is_positive, is_whole
from symgm.symbolic.tidy import LONG, log_of_product, size, split_powers, tidy
from symgm.symbolic.work import multiplied_out, spend, spend_on

SHORTENING_WORK = 3 * MILLION
MAX_TERMS = 12  # of a polynomial in which squares are looked for
SHORT = 4  # symbols, up to which a formula without special functions is left as it is
# What a function counts for, beyond its symbols, since it is less familiar than what could replace it.
_OBSCURITY = {sp.hyper: 40, hyperu: 30, sp.lowergamma: 8, sp.uppergamma: 8, sp.expint: 9, TailProbability: 12}
_OBSCURITY |= {
    sp.betainc: 14,
    sp.betainc_regularized: 12,
    sp.besseli: 6,
    sp.besselk: 6,
    sp.zeta: 4,
    TailQuantile: 14,
}


def shortest(expr: sp.Expr, where: Conditions) -> sp.Expr:
    """Return a short form of a formula without cases, equal to it wherever it has a value."""
    forms = [expr]
    with suppress(*NO_VALUE), work_limit(SHORTENING_WORK):
        forms.append(exactly_at(expr, {}) if not expr.free_symbols else expr)
        for form in _forms(forms[-1], where):
            forms.append(form)
        for form in sorted(dict.fromkeys(reversed(forms)), key=length)[1::-1]:
            forms.append(_polished(form, where))
    return min((x for x in reversed(forms) if not is_costly(x)), key=length)


def with_joined_roots(expr: sp.Basic) -> sp.Basic:
    """Return the formula as it is printed, with 1/√(2π) for SymPy's √2/(2·√π). SymPy would undo this."""
    if not expr.args or isinstance(expr, sp.Tuple):
        return expr
    args = [with_joined_roots(arg) for arg in expr.args]
    above, below = ([x.base for x in args if x.is_Pow and x.exp == side * sp.S.Half] for side in (1, -1))
    if not expr.is_Mul or not above + below:
        return expr if tuple(args) == expr.args else literal(expr.func, args)
    rest = [x for x in args if not (x.is_Pow and x.exp in (sp.S.Half, -sp.S.Half))]
    for n in [n for n in above if n.is_Integer and below and args[0].is_Rational and args[0].q % n == 0]:
        above, below, rest = [x for x in above if x != n], [n, *below], [n, *rest]
    if above and below and all(x.is_Atom for x in above + below):
        above, below = [divide(multiply(*above), multiply(*below))], []
    roots = (power(multiply(*x), side * sp.S.Half) for x, side in ((above, 1), (below, -1)) if x)
    return multiply(*rest, *roots)


def length(expr: sp.Expr) -> int:
    """Return the formula's size, with more for each function that a textbook would avoid if it could."""
    extra = 0
    for f in expr.atoms(sp.Function):
        extra += next((n for kind, n in _OBSCURITY.items() if isinstance(f, kind)), 0)
        extra += (1 + 10 * any(isinstance(x, sp.exp) for x in sp.Mul.make_args(f.args[0]))) * isinstance(
            f, sp.log
        )
        extra += 30 * _is_normal(f)
    below = [x.base for x in expr.atoms(sp.Pow) if x.exp == -1 and x.base.is_Add]
    extra += sum(x.is_Pow and x.exp == -1 for x in expr.args) if expr.is_Add else 0  # for the 1 of 1/x
    return size(expr) + extra + 4 * sum(sp.denom(term) != 1 for x in below for term in x.args)


def _is_normal(f: sp.Expr) -> bool:
    """Tell whether this is an error function of x/√2."""
    return isinstance(f, sp.erf | sp.erfc) and f.has(sp.sqrt(2))


def _forms(expr: sp.Expr, where: Conditions) -> Iterator[sp.Expr]:
    familiar = in_familiar_functions(expr, where)
    is_settled = expr.has(sp.hyper) and not familiar.has(sp.hyper)
    for form in dict.fromkeys([familiar] if is_settled else [familiar, expr]):
        best = _arranged(_with_phi(form), where)
        yield best
        for change in (
            _expanded_logarithms,
            _recurrences,
            _other_tails,
            _harmonic,
            _with_erf,
            _regularized,
            _kummer,
        ):
            if (changed := change(best, where)) != best:
                yield (best := min(best, _arranged(changed, where), key=length))
        for f in sp.ordered(best.atoms(Phi)):
            other = 1 - Phi(tidy(-f.args[0], where))
            yield (best := min(best, _arranged(put(best, {f: other}), where), key=_with_signs))


def _with_signs(expr: sp.Expr) -> tuple[int, int]:
    return length(expr), sum(x.p < 0 for x in sp.preorder_traversal(expr) if x.is_Rational)


def _with_phi(expr: sp.Expr) -> sp.Expr:
    """Write the error functions of x/√2 as Φ(x), with one sign for each argument."""
    calls = expr.atoms(sp.erf, sp.erfc)
    expr = put(expr, {f: as_phi(f) for f in calls if _is_normal(f) or expr.has(Phi)})
    moves = {f: 1 - sp.erf(f.args[0]) for f in expr.atoms(sp.erfc) if expr.has(sp.erf(f.args[0]))}
    for f in expr.atoms(STUDENT_TAIL):
        (side, df, x), turn = f.args, -1 if f.args[2].could_extract_minus_sign() else 1
        moves[f] = (1 + side * turn) // 2 - side * turn * STUDENT_TAIL(-1, df, turn * x)
    for f in expr.atoms(Phi):
        x = factored(sp.expand_mul(f.args[0]))
        moves[f] = sp.S.Half if x == 0 else 1 - Phi(factored(-x)) if x.could_extract_minus_sign() else Phi(x)
    return put(expr, moves)


def _expanded_logarithms(expr: sp.Expr, where: Conditions) -> sp.Expr:
    return put(expr, {x: log_of_product(x.args[0], where) for x in expr.atoms(sp.log)})


def _other_tails(expr: sp.Expr, where: Conditions) -> sp.Expr:
    kinds = {sp.lowergamma: "uppergamma", sp.uppergamma: "lowergamma"}
    turned = sp.lowergamma if expr.has(sp.lowergamma) else sp.uppergamma
    calls = (f for f in expr.atoms(turned) if is_positive(f.args[0], where))
    return put(expr, {f: call("gamma", f.args[0]) - call(kinds[f.func], *f.args) for f in calls})


def _with_erf(expr: sp.Expr, where: Conditions) -> sp.Expr:
    """Write Φ(√2·x) by erf(x), if every Φ is of that kind."""
    halves = {f: factored(f.args[0] / sp.sqrt(2)) for f in expr.atoms(Phi)}
    if any(x.has(sp.sqrt(2)) for x in halves.values()):
        return expr
    return put(expr, {f: (1 + sp.erf(x)) / 2 for f, x in halves.items()})


def _regularized(expr: sp.Expr, where: Conditions) -> sp.Expr:
    calls = (f for f in expr.atoms(sp.betainc) if all(is_positive(x, where) for x in f.args[:2]))
    return put(expr, {f: call("beta", *f.args[:2]) * call("betainc_regularized", *f.args) for f in calls})


def _kummer(expr: sp.Expr, where: Conditions) -> sp.Expr:
    """Apply Kummer's transformation, whose factor may cancel an exponential."""
    moves = {}
    for f in (f for f in expr.atoms(sp.hyper) if len(f.ap) == len(f.bq) == 1 and is_positive(f.bq[0], where)):
        moves[f] = sp.exp(f.argument) * call("hyper", [f.bq[0] - f.ap[0]], [f.bq[0]], -f.argument)
    return put(expr, moves)


def _harmonic(expr: sp.Expr, where: Conditions) -> sp.Expr:
    found = (
        f for f in expr.atoms(sp.polygamma) if f.args[0] == 0 and f.args[1].free_symbols <= where.integers
    )
    found = (f for f in found if f.args[1].free_symbols)
    return put(expr, {f: call("harmonic", f.args[1] - 1) - sp.EulerGamma for f in found})


def _recurrences(expr: sp.Expr, where: Conditions) -> sp.Expr:
    """Write incomplete gamma functions whose shapes differ by whole numbers in terms of the lowest."""
    moves = {}
    for kind, sign in ((sp.uppergamma, 1), (sp.lowergamma, -1)):
        for f in (calls := expr.atoms(kind)):
            x = f.args[1]
            lowest = (g for g in calls if g.args[1] == x and is_small_integer(g.args[0] - f.args[0]))
            moves[f] = start = min(lowest, key=lambda g: g.args[0].as_coeff_Add()[0])
            for a in (start.args[0] + j for j in range(f.args[0] - start.args[0])):
                moves[f] = a * moves[f] + sign * x**a * sp.exp(-x)
    return put(expr, moves)


def _arranged(expr: sp.Expr, where: Conditions) -> sp.Expr:
    """Return the shortest of a few arrangements of the same functions."""
    forms = [tidied := tidy(expr, where)]
    if size(tidied) > SHORT and tidied.has(sp.Add):
        plain = split_powers(tidied, where)
        sums = [x for x in sp.Mul.make_args(plain) if x.is_Add]
        forms.append(_grouped(plain, where))
        if len(sums) == 1 and plain.is_Mul:
            forms.append(
                short_product(*(x for x in plain.args if x is not sums[0]), _grouped(sums[0], where))
            )
    return min(forms, key=lambda x: length(x) - x.is_Add)


def _terms(expr: sp.Expr) -> dict[sp.Expr, sp.Expr]:
    """Return the coefficient of each product of functions in a formula."""
    if expr.is_Add:
        total: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.Zero)
        for function, c in (pair for term in expr.args for pair in _terms(term).items()):
            total[function] += c
        return total
    base, n = as_power(expr)
    if expr.is_Mul or (base.is_Add and n == 2 and _has_functions(base)):
        first, rest = expr.as_two_terms() if expr.is_Mul else (base, base)
        total = defaultdict(lambda: sp.S.Zero)
        for g, d in _terms(rest).items():
            for f, c in _terms(first).items():
                spend(100)
                total[
                    sp.Mul(*joined_powers(map(as_power, (*sp.Mul.make_args(f), *sp.Mul.make_args(g)))))
                ] += c * d
        return total
    return {expr: sp.S.One} if _has_functions(expr) else {sp.S.One: expr}


def _has_functions(expr: sp.Expr) -> bool:
    return expr.has(sp.Function) or any(not x.exp.is_Rational for x in expr.atoms(sp.Pow))


def _grouped(expr: sp.Expr, where: Conditions) -> sp.Expr:
    """Return a sum with one term for each product of functions, and one for the logarithms that can join."""
    spend_on(expr, 3)
    terms: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for f, c in _terms(expr).items():
        terms[split_powers(f, where)] += c
    parts, by_weight = [], defaultdict(list)
    for f, c in terms.items():
        number, weight = factored(c).as_coeff_Mul()
        if number != 0:
            turned = weight.is_Add and weight.could_extract_minus_sign()
            by_weight[-weight if turned else weight].append((-number if turned else number, f))
    for weight, group in by_weight.items():
        pairs = (((_rational_part if f == 1 else tidy)(n * weight, where), f) for n, f in group)
        apart = sp.Add(*(short_product(*sp.Mul.make_args(c), f) for c, f in pairs))
        unit = sp.gcd([n for n, _ in group])
        together, weight = _joined_logarithms([(n / unit, f) for n, f in group], where), unit * weight
        parts.append(min(apart, short_product(*sp.Mul.make_args(tidy(weight, where)), together), key=length))
    return sp.Add(*parts)


def _joined_logarithms(group: list[tuple[sp.Expr, sp.Expr]], where: Conditions) -> sp.Expr:
    """Return Σ number·function, with one logarithm of a product if that is no longer."""
    logs = [(n, f.args[0]) for n, f in group if isinstance(f, sp.log) and is_positive(f.args[0], where)]
    forms = [total := sp.Add(*(n * f for n, f in group))]
    rest = total - sp.Add(*(n * sp.log(x) for n, x in logs))
    for unit in dict.fromkeys(n for n, _ in sorted(logs, key=lambda x: -x[0]) if logs[1:]):
        if all(is_small_integer(2 * n / unit) for n, _ in logs):
            forms.append(rest + unit * sp.log(sp.Mul(*(x ** (n / unit) for n, x in logs))))
    return min(forms, key=lambda x: size(x) + len(x.atoms(sp.log)))


def _rational_part(expr: sp.Expr, where: Conditions) -> sp.Expr:
    """Return a formula without functions as one quotient, or as two if that cancels a denominator."""
    best = tidy(expr, where)
    top, bottom = sp.fraction(factored(expr))
    terms = sp.Add.make_args(sp.expand_mul(top)) if size(best) > SHORT else ()
    for x in sorted(bottom.free_symbols, key=str) if len(terms) > 1 else ():
        spend_on(top, 3)
        parts = sp.sift(terms, lambda term: term.has(x), binary=True)  # noqa: B023
        best = min(best, sp.Add(*(tidy(sp.Add(*part) / bottom, where) for part in parts)), key=size)
    return best


def _polished(expr: sp.Expr, where: Conditions) -> sp.Expr:
    """Return the formula with each part in its usual form, from the inside out."""
    if not (expr.is_Add or expr.is_Mul or expr.is_Pow or expr.is_Function) or isinstance(expr, sp.hyper):
        return expr
    args = tuple((_argument if expr.is_Function else _polished)(x, where) for x in expr.args)
    best = expr if args == expr.args else short_product(*args) if expr.is_Mul else rewritten(expr.func, args)
    if best.is_Mul:
        best = min(best, _with_joined_powers(best), key=size)
    if isinstance(best, sp.gamma) and is_whole(n := best.args[0] - 1, where) and size(n) < size(n + 1):
        return call("factorial", n)
    return _with_squares(best) if best.is_Add else _with_beta(best, where) if best.is_Mul else best


def _with_joined_powers(product: sp.Expr) -> sp.Expr:
    """Multiply the powers of one base together, as in (p − 1)·(1 − p)^n."""
    powers = list(map(as_power, product.args))
    bases = [base for base, n in powers if not n.is_Integer]
    turned = [(base, n) for base, n in powers if base.is_Add and n.is_Integer and -base in bases]
    powers = [(-base if (base, n) in turned else base, n) for base, n in powers]
    return short_product(*joined_powers(powers), *(sp.S.NegativeOne**n for _, n in turned))


def _argument(x: sp.Expr, where: Conditions) -> sp.Expr:
    if not x.has(sp.Add) or _has_functions(x) or size(x) > LONG:
        return _polished(x, where)
    return min((_polished(y, where) for y in dict.fromkeys([multiplied_out(x), x, factored(x)])), key=size)


def _with_beta(product: sp.Expr, where: Conditions) -> sp.Expr:
    """Write x·Γ(x) as Γ(x + 1) if that is shorter, and Γ(a)·Γ(b)/Γ(a + b) as a beta function."""
    powers = {x.args[0]: n for x, n in map(as_power, product.args) if isinstance(x, sp.gamma)}
    for f, n in map(as_power, product.args):
        x = (
            f.args[0] + isinstance(f, sp.factorial) * 1
            if isinstance(f, sp.gamma | sp.factorial) and n.is_Integer
            else sp.S.Zero
        )
        for step, factor in ((1, 1 / x), (-1, x - 1)) if is_positive(x, where) else ():
            other = factored(put(product, {f: f.func(f.args[0] + step, evaluate=False) * factor}))
            if size(other) < size(product) and is_positive(x + step, where):
                return _with_beta(other, where) if other.is_Mul else other
    for a, b in combinations((x for x in sp.ordered(powers) if is_positive(x, where)), 2):
        if powers[a] == powers[b] == -powers.get(total := sp.expand_mul(a + b), 0):
            used = {call("gamma", x) ** powers[x] for x in (a, b, total)}
            rest = short_product(*(x for x in product.args if x not in used), call("beta", a, b) ** powers[a])
            return _with_beta(rest, where) if rest.is_Mul else rest
    return product


def _with_squares(best: sp.Expr) -> sp.Expr:
    """Return a sum with its long polynomial as two factored parts, such as (a − b)² + c²."""
    terms = [x for x in best.args if not _has_functions(x)]
    symbols = sorted(sp.Tuple(*terms).free_symbols, key=str)
    if not 3 <= len(terms) <= MAX_TERMS or all(term.as_coeff_Mul()[1].is_Atom for term in terms):
        return best
    rest = [x for x in best.args if x not in terms]
    choices = (names for count in (1, 2) for names in combinations(symbols, count))
    for part in dict.fromkeys(tuple(x for x in terms if x.has(*names)) for names in choices):
        if len(part) > 1 and size(product := factored(sp.Add(*part))) < size(sp.Add(*part)):
            others = sp.Add(*(x for x in terms if x not in part))
            best = min(best, sp.Add(product, min(others, factored(others), key=size), *rest), key=size)
    return best
