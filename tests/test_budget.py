"""Limits on counted work."""

import time

import pytest
import sympy as sp
from sympy.core.cache import clear_cache

from symgm.budget import counted_cache, counting_calls, spend, work_done, work_limit
from symgm.claims.decide import decide
from symgm.errors import NO_VALUE, OutOfTime, OutOfWork, Undefined
from symgm.formula.read import parse_scalar_claim


def test_an_outer_limit_passes_the_handlers_inside_it():
    with pytest.raises(OutOfWork), work_limit(10):
        try:
            with work_limit(100):
                spend(11)
        except Exception:  # noqa: BLE001
            pytest.fail("the outer limit was taken for the inner one")


def test_an_inner_limit_costs_the_outer_one_only_its_own_units():
    with work_limit(10):
        with pytest.raises(OutOfWork), work_limit(4):
            spend(1000)
        spend(6)


def test_a_cached_result_costs_the_same_each_time():
    calls = []

    @counted_cache(8)
    def costly(n):
        calls.append(n)
        spend(n)

    start = work_done()
    costly(7), costly(7)
    assert (work_done() - start, calls) == (14, [7])


def test_sympy_never_escapes_its_limit():
    x = sp.Symbol("x")
    for units in range(1, 20_000, 100):
        clear_cache()
        with pytest.raises(OutOfWork), work_limit(units), counting_calls():
            sp.simplify(sp.sin(x) ** 2 + 1 / (x + 2))


def test_a_time_out_is_no_statement_about_a_value():
    assert not issubclass(OutOfTime, NO_VALUE)
    assert not issubclass(Undefined, OutOfTime)


@pytest.mark.parametrize("width", [100, 200])
def test_a_slow_clock_changes_no_verdict(monkeypatch, width):
    """The sides differ only after hundreds of digits, which are sought only while values are cheap."""
    claim = parse_scalar_claim(f"Sum(exp(-k^2/{width}), (k, -oo, oo)) = sqrt({width}*pi)")
    for clock in ("process_time", "thread_time", "perf_counter", "monotonic", "clock_gettime"):
        real = getattr(time, clock)
        monkeypatch.setattr(time, clock, lambda *args, real=real: 10 * real(*args))
    assert decide(claim).verdict == "refuted"
