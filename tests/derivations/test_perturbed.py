"""No check of the bundled documents is idle: spoil what it states, and it fails."""

from dataclasses import replace
from decimal import Decimal
from importlib import import_module

import pytest
import sympy as sp

from symgm import All, Equal, Holds, Narrower, parse
from symgm.claims.kinds import force
from symgm.documents import bundled_modules
from symgm.formula.general.hypotheses import GeneralClaim
from symgm.formula.general.read import parse_claim, parse_equation
from symgm.formula.literal import multiply

OPPOSITE = {"!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}


def leaves(claim):
    """The statements that must hold: an erratum's is its correction."""
    if isinstance(claim, All):
        for part in force(claim.parts):
            yield from leaves(part)
    elif isinstance(claim, Narrower):
        yield from leaves(claim.holds)
    elif isinstance(claim, Equal | Holds):
        stated = "printed" if isinstance(claim, Equal) else "relation"
        yield (
            claim
            if claim.correction is None
            else replace(claim, correction=None, **{stated: claim.correction})
        )


def spoiled_equation(chain):
    """A number cannot be added to a matrix, so a side is scaled; and if it is 0, it is said not to be."""
    if chain.sides[1] == 0:
        return replace(chain, operators=("!=", *chain.operators[1:]))
    return replace(chain, sides=(multiply(1 + sp.Rational(1, 10**6), chain.sides[0]), *chain.sides[1:]))


def spoiled(claim):
    if isinstance(claim, Holds):
        chain = parse_claim(force(claim.relation), claim.where)
        if chain.operators[0] == "=" and isinstance(chain, GeneralClaim):
            return replace(claim, relation=spoiled_equation(chain))
        if chain.operators[0] == "=":
            return replace(claim, relation=replace(chain, sides=(chain.sides[0] + 1, *chain.sides[1:])))
        reverse = (OPPOSITE[chain.operators[0]], *chain.operators[1:])
        return replace(claim, relation=replace(chain, operators=reverse))
    printed = force(claim.printed)
    if claim.is_rounded(printed):  # two units away it is neither rounded nor truncated
        return replace(
            claim, printed=str(Decimal(printed) + 2 * Decimal(10) ** Decimal(printed).as_tuple().exponent)
        )
    slightly = 1 + sp.Rational(1, 10**6)
    if isinstance(printed, sp.MatrixBase | sp.MatrixExpr):
        return replace(claim, printed=slightly * printed + sp.ones(*printed.shape).as_immutable() / 10**9)
    if isinstance(chain := parse_equation(force(claim.derived), printed, claim.where, None), GeneralClaim):
        return Holds(claim.id, spoiled_equation(chain))
    return replace(claim, printed=slightly * parse(printed, claim.where).expr + sp.Rational(1, 10**9))


@pytest.mark.parametrize(
    "name", [name for _, name in bundled_modules()], ids=lambda name: name.split(".", 2)[2]
)
def test_each_spoiled_statement_is_refuted(name):
    claims = import_module(name).claims
    assert claims
    for claim in claims:
        for leaf in leaves(claim):
            assert spoiled(leaf).check().verdict == "refuted", f"{claim.id}: {leaf.id}"
