"""Decimals that keep a bracket true."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from flint import arb

from symgm.numeric.rounding import write_decimal


def outwards(low: arb, high: arb, digits: int) -> tuple[str, str]:
    """The lower end rounded down, and the upper up."""
    return _rounded(low.lower(), digits, ROUND_FLOOR), _rounded(high.upper(), digits, ROUND_CEILING)


def _rounded(value: arb, digits: int, direction: str) -> str:
    exact = value.fmpq()
    found = Context(digits, direction).divide(Decimal(int(exact.p)), Decimal(int(exact.q)))
    figures = "".join(map(str, found.as_tuple().digits)).ljust(digits, "0")
    return write_decimal(found < 0, figures, found.adjusted()) if found else "0"
