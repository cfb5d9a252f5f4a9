import sympy as sp

from symgm.formula.read import parse_conditions
from symgm.formula.symbols import fresh_symbol, symbol, symbols

a, b, m, n = symbols("a b m n")


def test_substituted():
    where = parse_conditions("a > 0, b > a, n integer")
    assert where.substituted({a: sp.S.One, n: m}) == parse_conditions("b > 1, m integer")
    assert not where.substituted({n: sp.S.One}).is_false
    assert where.substituted({a: sp.S.Zero}).is_false
    assert where.substituted({n: sp.S.Half}).is_false


def test_fresh_symbol():
    assert fresh_symbol("ab", a + m) == b
    assert fresh_symbol("ab", sp.Integral(a, (a, 0, 1)), b) == symbol("a1")
