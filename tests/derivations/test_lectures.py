from dataclasses import replace

import sympy as sp

from symgm import Equal
from symgm.derivations.lectures import batting, stabilizing, tweedie


def test_rounded_averages_would_raise_fifteen_false_alarms():
    claims = (
        Equal("", batting.column.subs(batting.y, sp.Rational(cells[i])), cells[i + 2])
        for cells in batting.PRINTED.values()
        for i in (0, 1)
    )
    assert sum(claim.check().match != "rounded" for claim in claims) == 15


def test_the_poisson_family_would_hide_an_erratum():
    variance = stabilizing.moment("Poisson", (stabilizing.u - stabilizing.families["Poisson"].mean) ** 2)
    printed = sp.Derivative(stabilizing.CUMULANTS["Poisson"], stabilizing.theta)
    assert Equal("", variance, printed).check().verdict in ("proved", "confirmed")


def test_the_order_of_the_matrices_matters():
    claims = {claim.id: claim for claim in tweedie.claims}
    swapped = r"\Sigma + \Sigma \Sigma (\nabla^2 \log g(x))"
    assert not replace(claims["tweedie-cov"], correction=swapped).check().erratum
    swapped = r"(\Sigma + \Gamma)^{-1} \Gamma \Sigma"
    assert replace(claims["conjugate-cov"], printed=swapped).check().verdict == "refuted"
