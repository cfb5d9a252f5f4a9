"""Every fact of every record holds at seeded points, and a spoiled fact of each kind is caught.

Each check yields the truth of each comparison that it could make. The reference is the record's own `ball`,
which the first check compares with mpmath.
"""

from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import islice, pairwise, starmap
from math import factorial
from random import Random

import mpmath
import pytest
import sympy as sp
from flint import acb, arb, arb_poly, fmpq

from symgm import parse, symbols, to_latex, to_text
from symgm.errors import NO_VALUE, Undefined
from symgm.formula.literal import literal
from symgm.functions import RECORDS
from symgm.functions.balls.holonomic import HolonomicForm
from symgm.functions.distributions import StandardLaw, TailQuantile
from symgm.functions.engines import ANY, POSITIVE, SIGNS, BigO, Inconclusive, sign_of
from symgm.functions.exclusions import Criterion, cut, flattened, placeholders, pole, shape_of
from symgm.functions.record import Fusion, Recurrence, define
from symgm.numeric.compile import compile_ball
from symgm.numeric.domains import check_domain, is_analytic, is_certain
from symgm.numeric.enclose import ball_at, to_ball
from symgm.numeric.models.germs import Germ
from symgm.numeric.models.solutions import expansion
from symgm.precision import working_precision
from symgm.symbolic.limits.expand import Expander
from symgm.symbolic.limits.monomials import EPSILON
from symgm.symbolic.limits.series import Arithmetic, TooFewTerms
from symgm.symbolic.prove.facts import bounds
from symgm.symbolic.signs import of_function

BITS, SAMPLES = 120, 40
NUMBERS = list(sp.S("0, 1, -1, 2, -2, 3, 1/2, 3/2, -1/2, -3/2, 7/3, -1/5, 2/7, -17/4, 9, 11/10, 5/8"))
(X,) = symbols("x")
mp = mpmath.MPContext()
mp.dps = 45


def gauss_arguments(draw):
    a, b, c = draw(), draw(), draw()
    return a, b, c, a - b, a - c, b - c, a + b - c, draw()


def hyper_arguments(draw, shapes=((0, 1), (1, 1), (2, 1), (1, 0), (2, 0), (1, 2), (3, 2))):
    return *(sp.Tuple(*(draw() for _ in range(n))) for n in draw(shapes)), draw()


def law_arguments(kind, draw):
    last = draw(SHARES) if issubclass(kind, TailQuantile) else draw()
    return draw([sp.S.One, -sp.S.One]), *(draw() for _ in range(kind.family.count)), last


ARGUMENTS = {"hyper": hyper_arguments, "hyp2f1": gauss_arguments, "log": lambda draw: (draw(),)}
SHARES = list(sp.S("0, 1, 2/7, 5/8, 1/2, 1/40"))
for kind, record in RECORDS.items():
    if issubclass(kind, StandardLaw):
        ARGUMENTS[record.name] = partial(law_arguments, kind)
ARGUMENTS["betainc"] = ARGUMENTS["betainc_regularized"] = lambda draw: (
    draw(),
    draw(),
    draw(SHARES),
    draw(SHARES),
)
# A formula that each fusion applies to.
FUSED = {
    "log1p": ["log(1 + x^2)"],
    "erfc": ["1 - erf(x)"],
    "Phi": ["1 - Phi(2*x)"],
    "hyp2f1": ["hyper([1/3, 2], [5/2], -x)"],
    "scaled_expint": ["3*exp(x)*expint(7/3, x)", "x^3*exp(2*x)*uppergamma(-1/2, x)^2"],
}


@cache
def points(kind):
    """Tuples of exact arguments. A quarter of them are positive throughout."""
    function, random = RECORDS[kind], Random(kind.__name__)
    if tuple(function.arities) == (1,):
        return [(x,) for x in NUMBERS]
    make = ARGUMENTS.get(function.name, lambda draw: tuple(draw() for _ in range(draw(function.arities[:3]))))
    pools = [[x for x in NUMBERS if x > 0], NUMBERS, NUMBERS, NUMBERS] * SAMPLES
    return list(dict.fromkeys(make(lambda among=pool: random.choice(among)) for pool in pools))


def converted(convert, args):
    return [list(map(convert, arg)) if isinstance(arg, sp.Tuple) else convert(arg) for arg in args]


def rationals(args):
    return converted(lambda x: fmpq(x.p, x.q), args)


def ball(formula):
    return ball_at(sp.S(formula), {}, BITS).ball


def value(function, args):
    return function.ball(*converted(lambda x: x if isinstance(x, arb) else to_ball(x), args))


def defined(function, most=SAMPLES):
    """The first points at which there is a value, each with that value."""
    found = ((args, value(function, args)) for args in points(function.node))
    return [(args, y) for args, y in found if y.is_finite() and y.rad() < 1e-20 * (1 + abs(y))][:most]


def smooth(function, most):
    """Such points, with an analytic neighborhood in the last argument."""
    found = (
        (args, y, function.smooth_if(args) or []) for args, y in defined(function, None) if args[-1] != 0
    )
    return list(islice(((args, y) for args, y, needs in found if all(starmap(shown, needs))), most))


def call(function, args):
    """The node, which even Min and Max leave as it is."""
    return sp.Basic.__new__(function.node, *args)


def signs(formula):
    sign = 0 if formula == 0 else sign_of(ball(formula))
    return ANY if sign is None else frozenset([sign])


def shown(formula, relation):
    return signs(formula) <= SIGNS[relation]


def meets(criterion):
    criterion = Criterion(*criterion)
    return is_certain(criterion.relation, ball(criterion.gap))


def agreement(formula, y):
    """Yield whether a formula is the value, unless the formula has none."""
    if formula is not None and (found := ball(formula)).is_finite():
        yield found.overlaps(y)


def differences(function, args, order):
    """A Taylor coefficient, by central differences at a high precision."""
    with working_precision(4 * BITS):
        step, z = arb(2) ** -40, to_ball(args[-1])
        values = [value(function, [*args[:-1], z + (j - order / 2) * step]) for j in range(order + 1)]
        for _ in range(order):
            values = [(b - a) / step for a, b in pairwise(values)]
        return values[0] / factorial(order)


def is_close(a, b):
    return abs(a - b) < 1e-15 * (1 + abs(b))


def check_mpmath(function):
    own = function.mpmath or function.name
    for args, y in defined(function, 14):
        numbers = converted(lambda x: mp.fdiv(x.p, x.q), args)
        with suppress(ValueError, ZeroDivisionError):  # at some poles that cancel, mpmath refuses
            found = own(mp, *numbers) if callable(own) else getattr(mp, own)(*numbers)
            if mp.isfinite(found):
                yield is_close(acb(arb(str(mp.re(found))), arb(str(mp.im(found)))), y)


class Failed(str):
    """A failure that says what is wrong."""

    def __bool__(self):
        return False


def check_domain_(function):
    """There is no value where it says so, and there is one wherever no exclusion can apply."""
    for args in points(function.node):
        y, domain, balls = value(function, args), function.domain_at(args), converted(to_ball, args)
        at = dict(zip(domain.symbols, flattened(args), strict=True))
        may_apply = [
            not any(fails(Criterion(x.value.xreplace(at), *x[1:])) for x in exclusion.criteria)
            for exclusion in domain.exclusions
        ]
        try:
            check_domain(call(function, args), balls)
            yield y.is_finite() or any(may_apply) or Failed(f"`domain` allows {args}, where `ball` is NaN")
        except Undefined:
            yield y.is_nan() or Failed(f"`domain` excludes {args}, where `ball` has a value")
        if y.is_finite():
            yield all(map(meets, domain.necessary(args)))


def fails(criterion):
    if criterion.relation in SIGNS:
        return not signs(criterion.gap) & SIGNS[criterion.relation]
    return meets(criterion.cleared())


def check_definition(function):
    for args, y in defined(function):
        yield from agreement(function.definition(*args), y)


def check_representations(function):
    for args, y in defined(function):
        own = placeholders(shape_of(args))
        point = dict(zip(own, args, strict=True))
        for formula, *criteria in function.representations(*own):
            stated = (Criterion(*criterion) for criterion in criteria)
            found = ball_at(formula, point, BITS).ball
            if found.is_finite() and all(meets((x.gap.xreplace(point), x.relation)) for x in stated):
                yield found.overlaps(y)


def check_identity(function):
    for args, y in defined(function, None)[:: 1 + len(points(function.node)) // 100]:
        yield from agreement(function.identity(shown, *args), y)


def check_exact(function):
    for args, y in defined(function, None):
        if (formula := function.exact(*args)) is not None and not formula.has(sp.Sum):
            yield ball(formula).overlaps(y)


def check_branch(function):
    for args, y in defined(function):
        yield from agreement(function.branch(lambda gap: int(sp.sign(gap)), *args), y)


def check_switches(function):
    """It is continuous but at its switches, and there too unless it `jumps`."""
    for args, y in defined(function):
        may_jump = function.jumps and any(map(meets, function.switches_at(args)))
        for place in range(len(args)) if not may_jump else ():
            moved = [x + sp.Rational(-(i == place), 10**20) for i, x in enumerate(args)]
            yield is_close(value(function, moved), y)


def check_derivative(function):
    for args, _ in smooth(function, 3):
        slope = function(*args[:-1], X).diff(X)
        if not slope.has(sp.Derivative, sp.meijerg):
            found = ball_at(slope, {X: args[-1]}, BITS).ball
            yield not found.is_finite() or is_close(found, differences(function, args, 1))


def check_recurrence(function):
    v = sp.Dummy("v")
    for args, _ in defined(function):
        if rule := function.recurrence(shown, v, *args):
            at, order = rule.position, args[rule.position]
            steps = [
                ball(weight.xreplace({v: order})) * value(function, [*args[:at], order + j, *args[at + 1 :]])
                for j, weight in enumerate(rule.weights)
            ]
            if sum(steps).is_finite():
                yield from agreement(rule.rest.xreplace({v: order}), sum(steps))


def check_sign(function):
    for args in points(function.node):
        y, allowed = value(function, args), of_function(call(function, args), signs)
        if y.is_finite():
            yield sign_of(y) in (None, *allowed)
        elif not function.domain_at(args).is_exact:
            yield 0 in allowed


def check_increasing_from(function):
    rows = sorted(defined(function))
    yield from (low < high for (_, low), (_, high) in pairwise(rows))
    yield value(function, [sp.S(function.increasing_from)]).contains(0)


def check_bounds(function):
    for args, y in defined(function):
        for relation, bound in bounds(call(function, args), signs):
            yield sign_of(y - ball(bound)) in (None, *SIGNS[relation])


def check_approximations(function):
    def shown(formula, relation):
        return signs(formula) <= SIGNS[relation]

    for args, y in defined(function):
        for order in range(4):
            for relation, bound in function.approximations(shown, order, *args):
                yield sign_of(y - ball(bound)) in (None, *SIGNS[relation])


def check_odd(function):
    for args, y in defined(function):
        yield value(function, [*args[:-1], -args[-1]]).overlaps(-y)


def own_arity(function, most=4):
    """Points for the rules on regions, which `representations` may keep other numbers of arguments from."""
    return [(args, y) for args, y in smooth(function, 12) if len(args) == function.arities[0]][:most]


def check_taylor(function):
    for args, _ in own_arity(function):
        with suppress(Inconclusive):
            z, parameters = to_ball(args[-1]), rationals(args[:-1])
            thin, wide = (function.taylor(*parameters, z + arb(0, r), 4) for r in (0, 1 / 8))
            for k in range(4) if all(map(arb.is_finite, thin)) else ():
                yield is_close(thin[k], differences(function, args, k))
                edge = [*args[:-1], args[-1] + sp.Rational(1, 9)]
                yield not wide[k].is_finite() or wide[k].overlaps(
                    differences(function, edge, k) + arb(0, 1e-15)
                )


def check_on_box(function):
    """Off the real line too, where the Taylor series gives the continuation."""
    for args, _ in own_arity(function):
        z, parameters, step = to_ball(args[-1]), rationals(args[:-1]), acb(1, -1) / 1024
        for radius in (1 / 1000, 3 / 4):
            box = acb(z + arb(0, radius), arb(0, radius))
            with suppress(Inconclusive):
                if is_analytic(function, [*parameters, box.real]):
                    true = arb_poly(function.taylor(*parameters, z, 8))(step) + acb(*[arb(0, 1e-10)] * 2)
                    found = function.on_box(*parameters, box)
                    yield from [found.overlaps(true)] if found.is_finite() else []


def check_maclaurin(function):
    for args, _ in own_arity(function):
        with suppress(Inconclusive):
            series = function.maclaurin(*(parameters := rationals(args[:-1])), 5)
            yield all(map(arb.overlaps, function.taylor(*parameters, arb(0), 5), map(arb, series)))


def scale_at(scale, large):
    exponent = sum((weight * scale_at(inner, large) for inner, weight in scale.exponent), arb(0))
    return large**scale.power * large.log() ** scale.log * exponent.exp()


def germ_agrees(function, far):
    rule = function.far_out if far else function.near_zero
    for args, _ in own_arity(function, 12):
        for length in (2, 5):
            with suppress(Inconclusive):
                germ = rule(*rationals(args[:-1]), Germ.variable(far, arb(2), length))
                for large in (arb(8), arb(50)):
                    true = value(function, [*args[:-1], large if far else 1 / large])
                    claimed = sum((x.weight * scale_at(x.scale, large) for x in germ.terms), arb(0))
                    yield from [claimed.overlaps(true)] if (claimed + true).is_finite() else []


def check_far_left(function):
    for args in points(function.node):
        with suppress(Inconclusive):
            germ = function.far_left(*rationals(args[:-1]), -Germ.variable(True, arb(4), 3))
            claimed = sum((x.weight * scale_at(x.scale, arb(60)) for x in germ.terms), arb(0))
            yield claimed.overlaps(value(function, [*args[:-1], arb(-60)]))


def check_detrended(function):
    for args in points(function.node):
        parameters, z = rationals(args[:-1]), acb(21, 2)
        if found := function.detrended(*parameters, acb(arb(20, 2), arb(0, 2))):
            yield (found[1] * (found[0] * z).exp()).overlaps(function.on_box(*parameters, z))


def check_expansion(function):
    """Near 0, ±1 and ±∞, what the expansion leaves out must be within a constant of its remainder."""
    seen = list(dict.fromkeys(args[:-1] for args, _ in defined(function, None)))
    if tuple(function.arities) == (3,) and isinstance(seen[0][0], sp.Tuple):  # one of each shape
        seen = list({shape_of(parameters): parameters for parameters in reversed(seen)}.values()) * 2
    small = sp.Rational(1, 4001)
    for parameters in list(dict.fromkeys(seen))[: 7 if function.name == "hyper" else 3]:
        for z in (X, -X, 1 - X, 1 + X, 1 / X, -1 / X):
            arithmetic = Arithmetic(X, 3, lambda c: sign_of(ball(c)) or 0)
            near = Expander(arithmetic, arithmetic.term(sp.S.One, EPSILON))
            with suppress(*NO_VALUE, TooFewTerms):
                formula = function.expansion(near, near.limit(z), *parameters, z)
                true = value(function, [*parameters, z.subs(X, small)])
                if formula is not None and true.is_finite():
                    terms, errors = near(formula)
                    known = sp.Add(*(arithmetic.field.written(c) * m.written(X, 1) for m, c in terms.items()))
                    weights = (ball_at(arithmetic.field.written(c), {X: small}, BITS) for c in terms.values())
                    band = arb(0, 1000) * max([arb(1), *(weight.ball.abs_upper() for weight in weights)])
                    sizes = (ball_at(m.written(X, 1), {X: small}, BITS).ball * band for m in errors)
                    claimed = sum(sizes, ball_at(known, {X: small}, BITS).ball)
                    yield from [claimed.overlaps(true)] if claimed.is_finite() else []


def check_equation(function):
    """Its Taylor polynomial holds the function tightly, also in a quadratic or a rational argument."""
    for args, _ in smooth(function, 4):
        z, parameters = to_ball(args[-1]), converted(to_ball, args[:-1])
        for top, bottom in (([1, 1 / 64], [1]), ([1, 1 / 64, 1 / 512], [1]), ([2], [2, -1 / 32])):
            top, bottom = arb_poly(top) * z, arb_poly(bottom)
            terms = expansion(function.node, parameters, top, bottom)
            for t in map(arb, (-1, 0.375, 1) if terms else ()):
                true, found = value(function, [*args[:-1], top(t) / bottom(t)]), arb_poly(terms)(t)
                yield found.overlaps(true) and found.rad() < (1 + abs(true)) * 2.0 ** (50 - BITS)


def check_at_many(function):
    """It gives the balls that `ball` gives, and as tightly."""
    for lower, zs in (([0.5], [0, 1e-9, 0.7, 33, 5000, 1e6]), ([40], [2, 900])):
        found = function.at_many([], list(map(arb, lower)), list(map(arb, zs)))
        for z, y in zip(zs, found, strict=True):
            yield (
                y.overlaps(function.ball([], list(map(arb, lower)), arb(z)))
                and y.rel_accuracy_bits() > BITS - 16
            )


def check_fusion(function):
    for text in FUSED[function.name]:
        node = parse(text).expr
        fused = function.fusion.rewrite(node)
        [own] = fused.atoms(function.node)
        at = {X: sp.Rational(5, 3)}
        inner = value(function, [arg.xreplace(at) for arg in own.args])
        outer = compile_ball(fused.xreplace({own: (y := sp.Dummy())}), (X, y))(to_ball(at[X]), inner)
        node = node.replace(function.node, function.definition) if function.definition else node
        yield is_close(outer, arb(str(node.xreplace(at).evalf(30))))


def check_notation(function):
    a, b, c, d = symbols("a b c d")
    for count in function.arities[: 1 if function.name == "log" else 2]:
        args = [sp.Tuple(a, b), sp.Tuple(c), X] if function.name == "hyper" else [a, b, c, d][:count]
        node = literal(function.node, args)
        yield parse(to_text(node)).written == node
        yield parse(f"${to_latex(node)}$").written == node
        for alias in function.aliases:
            yield parse(to_text(node).replace(function.name, alias, 1)).written == node


CHECKS = {
    name.removeprefix("check_"): check
    for name, check in list(globals().items())
    if name.startswith("check_") and check is not check_domain
} | {"near_zero": lambda f: germ_agrees(f, False), "far_out": lambda f: germ_agrees(f, True)}
# The checks that apply to a record, where no field of the same name decides that.
APPLIES = {
    "mpmath": lambda f: True,
    "domain_": lambda f: True,
    "derivative": lambda f: not (f.switches or f.name in ("zeta", "harmonic", "rf")) and f.typed,
    "sign": lambda f: f.sign or f.increasing_from is not None,
    "increasing_from": lambda f: f.increasing_from is not None,
    "bounds": lambda f: f.bounds or f.amplitude,
    "notation": lambda f: f.typed,
}


def faults(function, facts=CHECKS):
    """The facts that fail at some point, or that could be compared at none."""
    with working_precision(BITS):
        applying = (x for x in facts if (APPLIES[x](function) if x in APPLIES else getattr(function, x)))
        return {x: truths for x in applying if not ((truths := list(CHECKS[x](function))) and all(truths))}


@pytest.mark.parametrize("function", dict.fromkeys(RECORDS.values()), ids=lambda function: function.name)
def test_each_fact_holds(function):
    found = faults(function)
    problems = {
        fact: [x for x in truths if not x] or "compared at no point" for fact, truths in found.items()
    }
    assert not found, f"these facts of {function.name} disagree with `ball`: {problems}"


def test_a_derivative_that_would_be_ignored_is_refused():
    with pytest.raises(TypeError, match="only for an OwnNode"):
        define(sp.li, "DLMF 6.2(i)", arb.li, derivative=lambda x: 2 / sp.log(x))


def test_each_field_is_checked():
    elsewhere = {"variables", "across_switches", "slow", "lenient", "rewrite"}  # with the engines
    by_others = {"node", "source", "ball", "domain", "jumps", "amplitude"}
    notation = {"name", "aliases", "arities", "typed", "word", "letter", "fences"}
    assert set(vars(RECORDS[sp.sin])) - set(CHECKS) == elsewhere | by_others | notation


def shifted(kind, field):
    rule = getattr(RECORDS[kind], field)
    return {field: lambda *args: rule(*args) + fmpq(1, 1000)}


def wrong_start(z, y):
    return [y, z.sin()]


SPOILED = [
    (sp.erf, "mpmath", {"ball": arb.tanh}),
    (sp.log, "domain_", {"domain": lambda x: [cut((x, "<", 0))]}),
    (sp.Ei, "domain_", {"domain": lambda x: [pole((x, "=", 0)), cut((x, "<", 0))]}),
    (sp.cot, "definition", {"definition": sp.tan}),
    (sp.asinh, "representations", {"representations": lambda x: [(sp.log(2 * x), (x, ">", 1))]}),
    (sp.expint, "identity", {"identity": lambda shown, n, x: x**n * sp.uppergamma(1 - n, x, evaluate=False)}),
    (sp.expint, "exact", {"exact": lambda n, x: 1 / n if x == 0 else None}),
    (sp.Abs, "branch", {"branch": lambda sign, x: x}),
    (sp.floor, "switches", {"jumps": False}),
    (parse("hyperu(1, 2, x)").expr.func, "derivative", {"derivative": lambda a, b, z: -a / z}),
    (sp.besselk, "recurrence", {"recurrence": lambda shown, v, n, x: Recurrence(0, (x, -2 * (v + 1), -x))}),
    (sp.gamma, "sign", {"sign": lambda signs, x: POSITIVE}),
    (sp.cosh, "increasing_from", {"increasing_from": 0}),
    (sp.erf, "bounds", {"bounds": lambda shown, x: [("<", x)]}),
    (sp.loggamma, "approximations", {"approximations": lambda shown, order, x: [("<", x - 1)]}),
    (sp.cos, "odd", {"odd": True}),
    (sp.Si, "taylor", {"taylor": RECORDS[sp.sin].taylor}),
    (sp.sin, "on_box", {"on_box": lambda z: z.sin() + 0.01}),
    (sp.atan, "maclaurin", {"maclaurin": RECORDS[sp.sin].maclaurin}),
    (sp.Ei, "near_zero", shifted(sp.Ei, "near_zero")),
    (sp.loggamma, "far_out", shifted(sp.loggamma, "far_out")),
    (sp.hyper, "far_left", {"far_left": lambda upper, lower, z: z}),
    (sp.besseli, "detrended", {"detrended": lambda order, z: (arb(1), acb(1))}),
    (sp.Ci, "expansion", {"expansion": lambda near, at, z: sp.log(z) + BigO(z**2) if at == 0 else None}),
    (sp.cos, "equation", {"equation": lambda: HolonomicForm(RECORDS[sp.sin].equation()[0], wrong_start)}),
    (sp.hyper, "at_many", {"at_many": lambda upper, lower, zs: [z.cosh() for z in zs]}),
    (sp.erfc, "fusion", {"fusion": Fusion(sp.Add, lambda total: sp.erfc(2 * X))}),
    (sp.besselk, "notation", {"letter": "J_"}),
]


@pytest.mark.parametrize(("kind", "fact", "changes"), SPOILED, ids=[fact for _, fact, _ in SPOILED])
def test_a_spoiled_fact_is_caught(kind, fact, changes, monkeypatch):
    monkeypatch.setitem(RECORDS, kind, spoiled := replace(RECORDS[kind], **changes))
    sp.core.cache.clear_cache()  # of derivatives
    try:
        assert not all(faults(spoiled, [fact])[fact])
    finally:
        sp.core.cache.clear_cache()


def test_each_kind_of_fact_is_spoiled():
    assert {fact for _, fact, _ in SPOILED} == set(CHECKS)
