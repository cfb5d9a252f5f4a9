from fractions import Fraction

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from symgm import shrink
from symgm.errors import InputError

HITS = [18, 17, 16, 15, 14, 14, 13, 12, 11, 11, 10, 10, 10, 10, 10, 9, 8, 7]


def floats(numbers):
    return list(map(float, numbers))


def test_the_batting_data_to_fifty_digits():
    found = shrink(successes=HITS, trials=45, digits=50)
    with mp.workdps(70):
        x = [mp.sqrt(45) * mp.asin(mp.mpf(2 * hits) / 45 - 1) for hits in HITS]
        mean = mp.fsum(x) / 18
        factor = 1 - 15 / mp.fsum((value - mean) ** 2 for value in x)
        expected = [(1 + mp.sin((mean + factor * (value - mean)) / mp.sqrt(45))) / 2 for value in x]
        pairs = zip([found.factor, *found.estimates], [factor, *expected], strict=True)
        assert max(abs(a - b) for a, b in pairs) < 0.51e-50


@given(st.lists(st.integers(-50, 50), min_size=4, max_size=9), st.integers(1, 30))
def test_values_against_exact_fractions(values, sd):
    mean = Fraction(sum(values), len(values))
    squares = sum((x - mean) ** 2 for x in values)
    factor = max(0, 1 - (len(values) - 3) * sd**2 / squares) if squares else 0
    found = shrink(values=values, sd=sd)
    assert floats(found.estimates) == pytest.approx([mean + factor * (x - mean) for x in values], 1e-14, 0)


def test_counts_and_a_known_center():
    counts = np.array([0, 3, 9, 20, 4])
    roots, center = 2 * np.sqrt(counts + 3 / 8), 2 * np.sqrt(5 + 3 / 8)
    shrunk = center + (1 - 3 / ((roots - center) ** 2).sum()) * (roots - center)
    assert floats(shrink(counts=counts, toward=5).estimates) == pytest.approx(shrunk**2 / 4 - 3 / 8)


@pytest.mark.parametrize("rows", [6, 300])
def test_unequal_variances_solve_their_equation(rows):
    random = np.random.default_rng(rows)
    values, sd = random.normal(0, 5, rows), 10 ** random.uniform(-3, 1, rows)
    found = shrink(values=values, sd=sd)
    factors = np.array(floats(found.factors))
    between = (factors * sd**2 / (1 - factors))[sd.argmax()]
    weights = 1 / (between + sd**2)
    center = np.average(values, weights=weights)
    assert (weights * (values - center) ** 2).sum() == pytest.approx(rows - 3)
    assert floats(found.estimates) == pytest.approx(center + between * weights * (values - center))


def test_nearly_equal_trials_give_nearly_the_lindley_rule():
    hits = [5100, 4800, 5020, 5300, 4950]
    nearly, equal = shrink(successes=hits, trials=[10001] + [10000] * 4), shrink(successes=hits, trials=10000)
    assert "unequal trials" in nearly.method and "Lindley" in equal.method
    assert float(nearly.factor) == pytest.approx(float(equal.factor), abs=1e-3)


def test_unequal_trials_beat_the_raw_proportions():
    random = np.random.default_rng(0)
    truth, trials = random.beta(30, 70, 200), random.choice([10, 40, 2000], 200)
    hits = random.binomial(trials, truth)
    errors = (floats(shrink(successes=hits, trials=trials).estimates) - truth, hits / trials - truth)
    for size, gain in ((10, 0.3), (40, 0.6), (2000, 1.1)):
        shrunk, raw = ((error[trials == size] ** 2).sum() for error in errors)
        assert shrunk < gain * raw


def test_zeros_ties_and_cancellation():
    assert shrink(successes=[0] * 4, trials=[5, 6, 7, 8]).estimates == [0] * 4
    assert floats(shrink(successes=[1] * 4, trials=8, digits=2).estimates) == pytest.approx([0.12] * 4)
    assert shrink(values=[-9, 9, 0, -4, 4], sd=[1, 1, 2, 3, 3]).estimates[2] == 0
    assert shrink(values=[-3, 0, 1, 2], sd=[1, 2, 3, 4], toward=0).estimates[1] == 0
    assert shrink(counts=[0, 3, 9, 0], toward=0).estimates[0] == 0
    far = shrink(values=[10**200 + x for x in (0, 5, 9, 30)], sd=[1, 2, 3, 4])
    assert far.factors == shrink(values=[0, 5, 9, 30], sd=[1, 2, 3, 4]).factors


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"counts": [1, 2, 3]}, "fewer than 4 rows"),
        ({"counts": [1, 2.5, 3, 4]}, "row 2: the count must be a whole number"),
        ({"counts": [1, "2.000", 3, 4]}, "write 2 or 2000"),
        ({"successes": [1, 2, 9, 4], "trials": 5}, "row 3: there are more successes"),
        ({"successes": [0] * 4, "trials": 0}, "at least 1"),
        ({"successes": [1] * 4, "trials": [5] * 3}, "differ in length"),
        ({"values": [1, float("nan"), 3, 4], "sd": 1}, "row 2: the value must be a number"),
        ({"values": [1, "1e99999", 3, 4], "sd": 1}, "exponent"),
        ({"values": [1, 2, 3, 4], "sd": -1}, "cannot be negative"),
        ({"values": [1, 2, 3, 4], "variances": [1, 1, 1, "-inf"]}, "row 4: the variance must be a number"),
        ({"values": [1, 2, 3, 4], "sd": [1, 1, 1, "inf"]}, "there are 3 of finite variance"),
        ({"values": [1, 2, 3, 4], "sd": 1, "variances": 1}, "either sd or variances"),
        ({"counts": [1, 2, 3, 4], "exposure": [1, 0, 1, 1]}, "row 2: the exposure must be positive"),
        ({"data": {"x": [1, 2, 3, 4]}, "counts": "y"}, "no column is called y"),
        ({"values": {4, 3, 2, 1}, "sd": [1, 2, 3, 4]}, "expected a list"),
        ({"values": [1, 2, 3, 4]}, "give successes"),
        ({"counts": [1, 2, 3, 4], "constant": 3}, "at most 2"),
        ({"successes": [1] * 4, "trials": 5, "toward": 2}, "center cannot"),
    ],
)
def test_bad_data(given, message):
    with pytest.raises(InputError, match=message):
        shrink(**given)


@pytest.mark.parametrize("toward", [None, 2])
@pytest.mark.parametrize(
    ("values", "sd"),
    [
        ([1, 9, -4, 6, 12], [0, 1, 2, 3, 1]),
        ([2, 9, -4, 6, 12], [0, 0, 2, 3, 1]),
        ([2, 2, 3, 1, 2.5], [0, 0, 2, 3, 1]),
        ([2, 5, 5, 5, 5], [0, 1, 1, 1, 1]),
        ([1, 9, -4, 6, 12], [0] * 5),
        (list(range(120)), list(range(120))),
    ],
)
def test_a_value_without_error_is_kept_and_counts_as_in_the_limit(values, sd, toward):
    found = shrink(values=values, sd=sd, toward=toward)
    near = shrink(values=values, sd=[x or 1e-20 for x in sd], toward=toward)
    assert floats([found.center, *found.estimates]) == pytest.approx(floats([near.center, *near.estimates]))
    assert (found.estimates[0], found.factors[0]) == (values[0], 1)


@pytest.mark.parametrize("variances", [[4] * 4, [1, 4, 9, 2]])
def test_a_value_of_infinite_variance_gets_the_center_and_moves_nothing(variances):
    found = shrink(values=[1, 9, -4, 6, 1000], variances=[*variances, float("inf")])
    without = shrink(values=[1, 9, -4, 6], variances=variances)
    assert found.estimates == [*without.estimates, without.center] and found.factors[-1] == 0


def test_rates_agree_with_counts_and_do_not_depend_on_the_unit():
    counts, exposure = [0, 3, 9, 20, 4], np.array([1, 20, 5, 8, 2])
    rates = np.array(floats(shrink(counts=counts, exposure=2.5).estimates))
    assert 2.5 * rates == pytest.approx(floats(shrink(counts=counts).estimates))
    years, months = (floats(shrink(counts=counts, exposure=exposure * k).estimates) for k in (1, 12))
    assert years == pytest.approx(12 * np.array(months))


@pytest.mark.parametrize(("mean_count", "shape"), [(2, 1), (2, 10), (10, 1), (10, 10), (100, 10)])
def test_rates_with_unequal_exposures_come_near_the_bayes_rule(mean_count, shape):
    """The true rates are gamma with mean 1, so the Bayes rule is known. Exposures differ a thousandfold."""
    random, losses = np.random.default_rng(19), np.zeros(3)
    for _ in range(40):
        exposure, rates = np.exp(random.normal(0, 1.5, 40)), random.gamma(shape, 1 / shape, 40)
        exposure *= mean_count / exposure.mean()
        counts = random.poisson(exposure * rates)
        found, raw = shrink(counts=counts, exposure=exposure), counts / exposure
        estimates = np.array(floats(found.estimates))
        assert all((estimates - raw) * (estimates - float(found.center)) <= 0)
        losses += ((np.array([raw, estimates, (counts + shape) / (exposure + shape)]) - rates) ** 2).sum(1)
    assert losses[1] < 0.7 * losses[0] and losses[1] < 1.6 * losses[2]
