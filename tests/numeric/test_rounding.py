from decimal import ROUND_HALF_EVEN, Context, Decimal
from fractions import Fraction

import pytest
from flint import arb, fmpq
from hypothesis import given
from hypothesis import strategies as st

from symgm.numeric.rounding import Decimals, Doubles
from symgm.precision import working_precision

AWKWARD = st.sampled_from([1, 5, 15, 25, 95, 995, 9995, 99949, 99951, 10001, 4250, 999999999])
NUMBERS = st.builds(
    lambda n, sign, power: Decimal(sign * n).scaleb(power),
    AWKWARD | st.integers(0, 10**12),
    st.sampled_from([1, -1]),
    st.integers(-20, 9),
)


@given(st.lists(NUMBERS, min_size=20, max_size=40), st.integers(1, 6), st.booleans())
def test_decimals_agree_with_the_decimal_module(numbers, places, fixed):
    target, context = Decimals(places, fixed), Context(99 if fixed else places, ROUND_HALF_EVEN)
    exact = [fmpq(*x.as_integer_ratio()) for x in numbers]
    with working_precision(200):
        texts = target.balls(map(arb, exact))
    for number, value, text in zip(numbers, exact, texts, strict=True):
        right = context.quantize(number, Decimal(1).scaleb(-places)) if fixed else context.plus(number)
        shown = target.rational(value)
        assert Decimal(shown) == right
        assert (
            not right
            or (len(shown.partition(".")[2]) if fixed else len(Decimal(shown).as_tuple().digits)) == places
        )
        assert text == shown or (text is None and "5" in str(number))


@pytest.mark.parametrize("target", [Decimals(2), Decimals(1, fixed=True)])
def test_a_ball_on_or_beside_a_tie(target):
    with working_precision(400):
        hair = arb(2) ** -300
        balls = [arb(4.25), arb(4.75), 4.25 + hair, 4.75 - hair, 4.25 + hair.union(arb(0)), arb.nan()]
        assert target.balls(balls) == ["4.2", "4.8", "4.3", "4.7", None, None]


@given(st.integers(1, 10**30), st.integers(-370, -320) | st.integers(-40, 300))
def test_doubles_are_nearest_also_when_tiny_or_too_large(n, power):
    value = Fraction(n, 7) * Fraction(10) ** power
    with working_precision(1500):
        found = Doubles().ball(arb(fmpq(value.numerator, value.denominator)))
    assert found == (float(value) if value < 2**1024 else float("inf"))
