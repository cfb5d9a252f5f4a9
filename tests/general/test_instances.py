"""The exact numbers, matrices, functions and joint laws of instances, against independent routes."""

from collections import Counter
from contextlib import suppress
from fractions import Fraction
from itertools import count, product
from math import prod

import mpmath
import numpy as np
import pytest
import sympy as sp
from flint import fmpq
from hypothesis import given
from hypothesis import strategies as st

import symgm
from symgm.errors import Undefined
from symgm.formula.general.meaning.interpret import interpret
from symgm.instances import matrices, numbers
from symgm.instances.constraints import Fitter, orders
from symgm.instances.derivatives import derivative_at
from symgm.instances.draws import Style
from symgm.instances.equations import solution
from symgm.instances.instance import Instance
from symgm.instances.matrices import array, entrywise
from symgm.instances.numbers import HALF, UNDEFINED, applied, as_formula, power, variable
from symgm.instances.problem import GeneralProblem
from symgm.instances.smooth import CURVED, monomial

whole = st.integers(-4, 4).map(fmpq)
leaves = whole | st.integers(1, 12).map(lambda n: power(fmpq(n), HALF)) | st.integers(1, 2).map(variable)
polynomials = st.tuples(leaves, leaves, leaves).map(lambda x: x[0] * x[1] + x[2])


def expanded(number):
    return sp.expand(as_formula(number).doit())


@given(polynomials, polynomials)
def test_arithmetic_with_roots_and_variables(a, b):
    x = numbers.symbol_of(1)
    assert expanded(a * b - b) == sp.expand(expanded(a) * expanded(b) - expanded(b))
    assert expanded(numbers.derivative(a * b, 1)) == expanded(a * b).diff(x)
    assert expanded(numbers.substituted(a, {1: b})) == sp.expand(expanded(a).subs(x, expanded(b)))
    assert numbers.derivative(numbers.antiderivative(a, 1), 1) == a


@given(st.lists(polynomials, min_size=9, max_size=9))
def test_a_determinant_with_variables(entries):
    expected = sp.Matrix(3, 3, list(map(expanded, entries))).det(method="berkowitz")
    assert expanded(matrices.determinant(array(entries, (3, 3))).item()) == sp.expand(expected)


def test_what_has_no_value_spreads():
    singular = array([fmpq(1)] * 4, (2, 2))
    assert {*(matrices.inverse(singular) * array([fmpq(0)])).flat} == {UNDEFINED}
    assert (
        power(fmpq(-1), HALF) is applied(sp.log, fmpq(0)) is numbers.quotient(fmpq(0), fmpq(0)) is UNDEFINED
    )


@pytest.mark.parametrize(
    "profile", [image for own in (*CURVED, *map(monomial, range(5))) for image in own.images()]
)
def test_a_profile_has_its_shapes_and_its_derivative(profile):
    x = numbers.symbol_of(1)
    f = sp.lambdify(x, as_formula(profile.at(variable(1))), "mpmath")
    tests = {"positive": (0, 1), "negative": (0, -1), "increasing": (1, 1), "decreasing": (1, -1)}
    tests |= {"convex": (2, 1), "concave": (2, -1)}
    for at in (-7, -2, Fraction(-1, 3), Fraction(1, 2), 1, 6):
        point = mpmath.mpf(at.numerator) / at.denominator
        assert all(tests[x][1] * mpmath.diff(f, point, tests[x][0]) > -1e-9 for x in profile.shapes)
        slope = derivative_at(
            lambda u: entrywise(profile.at, u), array([fmpq(at.numerator, at.denominator)]), (0, 0), 1
        )
        assert float(as_formula(slope.item()).doit()) == pytest.approx(float(mpmath.diff(f, point)), abs=1e-9)


@given(st.lists(whole, min_size=6, max_size=6))
def test_two_orthonormal_columns_are_solved_for(start):
    u, v = ([variable(k) for k in own] for own in ((1, 2, 3), (4, 5, 6)))
    gaps = [
        sum((a * b for a, b in zip(x, y, strict=True)), fmpq(-(x is y))) for x, y in ((u, u), (u, v), (v, v))
    ]
    found = solution(gaps, dict(enumerate(start, 1)), count(7))
    if sp.Matrix(2, 3, [int(x.p) for x in start]).rank() == 2:
        columns = sp.Matrix(2, 3, [as_formula(found[k]) for k in range(1, 7)]).evalf(30)
        assert (columns * columns.T - sp.eye(2)).norm() < 1e-25


def joint_laws(claim, where, members):
    """The joint law of the members on each of some instances, by listing all the outcomes."""
    problem = GeneralProblem(interpret(symgm.parse_claim(claim, where)).explicit)
    for seed in range(60):
        fitter = Fitter(Instance(problem, Style(2 + seed % 2, 3, "plain", seed), {}), orders(problem)[0])
        with suppress(Undefined):
            fitter.fit()
            values = [fitter.evaluator.member((symgm.symbol(name), index)) for name, index in members]
            joint_law = fitter.evaluator.joint_law
            weight = matrices.product(list(map(joint_law.weights, range(len(joint_law.sources)))))
            law = Counter()
            for p, *outcome in zip(*(x.flat for x in np.broadcast_arrays(weight, *values)), strict=True):
                law[tuple(outcome)] += p
            yield law


def marginal(law, *places):
    found = Counter()
    for outcome, p in law.items():
        found[tuple(outcome[k] for k in places)] += p
    return found


def are_independent(law, *places):
    margins, joint = [marginal(law, k) for k in places], marginal(law, *places)
    return all(
        joint[sum(xs, ())] == prod(m[x] for m, x in zip(margins, xs, strict=True)) for xs in product(*margins)
    )


def test_just_the_stated_independence_holds():
    where = "X, Y independent, Y, Z independent, X, Z independent"
    laws = list(joint_laws("E[X*Y*Z*W] = 0", where, [(name, ()) for name in "XYZW"]))
    assert all(sum(law.values()) == 1 for law in laws)
    assert all(are_independent(law, *pair) for law in laws for pair in ((0, 1), (1, 2), (0, 2)))
    assert not all(are_independent(law, 0, 1, 2) for law in laws)
    assert not all(are_independent(law, 0, 3) for law in laws)


def test_iid_members_share_their_law():
    laws = list(
        joint_laws("E[X[1]*X[2]*X[3]*Z] = 0", "X iid", [*(("X", (k,)) for k in (1, 2, 3)), ("Z", ())])
    )
    assert all(are_independent(law, 0, 1, 2) and marginal(law, 0) == marginal(law, 2) for law in laws)
    assert not all(are_independent(law, 1, 3) for law in laws)
