"""From a claim to its verdict."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import sympy as sp

from symgm.claims.verdict import Verdict
from symgm.formula.read import Chain, parse_number
from symgm.numeric.evaluate import compare, evaluate
from symgm.numeric.sampling import sample_points
from symgm.symbolic.prove import prove_sign, prove_zero

SIGNS = {"=": {0}, "!=": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}


def decide(chain: Chain, digits: int | None = None) -> Verdict:
    """The verdict on a claim."""
    if chain.operators == ("=",) and chain.printed[1] and not chain.sides[0].free_symbols:
        text = chain.printed[1]
        value = evaluate(chain.sides[0], {}, digits or 20).text
        unit = sp.Rational(10) ** -len(text.partition(".")[2])
        off = (parse_number(value) - chain.sides[1]) / unit
        if -sp.S.Half <= off < 1:
            return Verdict("", "confirmed", value=value, printed=text, match="rounded" if 2 * off <= 1 else "truncated")
        return Verdict("", "refuted", f"the value is {value}", value=value, printed=text, match="off")
    proved = True
    for (a, b), op in zip(pairwise(chain.sides), chain.operators, strict=True):
        for point in sample_points(chain.where, a.free_symbols | b.free_symbols, 4):
            sign = compare(a, b, point).sign
            if sign and sign not in SIGNS[op]:
                return Verdict("", "refuted", f"fails at {point}", witness={str(x): str(v) for x, v in point.items()})
        gap = b - a if op[0] == "<" else a - b
        proved &= prove_zero(gap, chain.where) if op == "=" else prove_sign(gap, chain.where, len(op) == 1)
    return Verdict("", "proved" if proved else "confirmed")


def decide_row(chain: Chain, cells: Mapping[sp.Symbol, str], digits: int | None = None) -> Verdict:
    """The verdict on one row of a printed table."""
    point = {x: parse_number(text) for x, text in cells.items()}
    sides = tuple(side.xreplace(point) for side in chain.sides)
    printed = tuple(cells.get(side) for side in chain.sides)
    if printed[0]:
        sides, printed = sides[::-1], printed[::-1]
    return decide(replace(chain, sides=sides, printed=printed), digits)
