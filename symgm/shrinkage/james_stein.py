"""Shrinking data, with proven digits.

On the normal scale, row i has a value z with known variance v. It keeps the share A/(A + v) of its deviation
from the center, which is the mean weighted by 1/(A + v). The variance A between the rows solves

    Q(A) = Σ (z − center)²/(A + v) = C,    or is 0 if Q(0) ≤ C.

With equal variances the share is (1 − C·v/Σ(z − mean)²)₊: the positive-part Lindley rule. With unequal ones
this is the empirical Bayes rule of Fay and Herriot, with C for their degrees of freedom.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import mpmath
from flint import arb, ctx, fmpq

from symgm.errors import InputError, NotComputed
from symgm.numeric.rounding import Decimals, to_mpf
from symgm.precision import bits_for, working_precision
from symgm.shrinkage.observations import PROPORTIONS, VALUES, Kind, Number, Observation, choose_kind, exact

Shown = TypeVar("Shown")

GUARD_BITS = (96, 400, 2000, 15000)  # the last covers data that spread over the whole range of exponents
EXACT_GROUPS = 100  # with more different variances, exact weights would have huge denominators


@dataclass(frozen=True)
class Shrunk(Generic[Shown]):
    """All on the data's own scale. Where the rows' `factors` differ, `factor` is their mean."""

    method: str
    equal: bool  # whether the variances are
    center: Shown
    factor: Shown
    factors: list[Shown]
    estimates: list[Shown]


class _Group(NamedTuple):
    """The rows that have one variance."""

    variance: Number
    size: int
    mean: Number
    squares: Number  # about that mean


class _TooWide(Exception):
    """The precision in force does not settle a digit."""


def shrink(
    *,
    successes: Iterable[Any] | None = None,
    trials: Any = None,
    counts: Iterable[Any] | None = None,
    values: Iterable[Any] | None = None,
    sd: Any = None,
    constant: Any = None,
    toward: Any = None,
    digits: int = 15,
) -> Shrunk[mpmath.mpf]:
    """Shrink `successes` in `trials`, or `counts`, or `values` with standard deviation `sd`.

    `trials` and `sd` are one number, or one for each row. The center is the mean, unless `toward` gives one.
    """
    kind, (data, *spread) = choose_kind(successes, trials, counts, values, sd)
    if not _is_list(data):
        raise InputError(f"expected a list of numbers, not {data!r}")
    columns = [list(data)]
    columns += [list(x) if _is_list(x) else [x] * len(columns[0]) for x in spread]
    if len(columns[0]) != len(columns[-1]):
        raise InputError(f"the two lists differ in length: {len(columns[0])} and {len(columns[-1])}")
    observations = []
    for number, cells in enumerate(zip(*columns, strict=True), 1):
        try:
            observations.append(kind.observe(*cells))
        except InputError as error:
            raise InputError(f"row {number}: {error}") from None
    texts = shrink_observations(observations, kind, digits, constant, toward)
    with working_precision(max(53, bits_for(digits) + 20)):
        groups = ([texts.center, texts.factor], texts.factors, texts.estimates)
        (center, factor), factors, estimates = ([to_mpf(arb(x)) for x in group] for group in groups)
    return Shrunk(texts.method, texts.equal, center, factor, factors, estimates)


def shrink_observations(
    observations: Sequence[Observation], kind: Kind, digits: int, constant: Any = None, toward: Any = None
) -> Shrunk[str]:
    """The estimates, each correctly rounded. Equal rows are worked out once."""
    target = None if toward is None else _target(toward, kind)
    C = _constant(constant, len(observations), 3 if target is None else 2)
    keys = [f"{raw} {variance}" for raw, variance in observations]  # FLINT's fractions hash slowly
    rows = list(dict(zip(keys, observations, strict=True)).values())
    times = Counter(keys)
    equal = all(row.variance == rows[0].variance for row in rows)
    method = _method(kind, equal, C, target)
    if all(row.raw == (rows[0].raw if target is None else target) for row in rows):
        kind = VALUES  # nothing moves, and this keeps the numbers exact
    for guard in GUARD_BITS:
        try:
            with working_precision(4 * bits_for(digits) // 3 + guard):
                center, factor, *columns = _fit(rows, list(times.values()), kind, C, target, digits)
        except _TooWide:
            continue
        factors, estimates = (dict(zip(times, column, strict=True)) for column in columns)
        return Shrunk(method, equal, center, factor, [factors[k] for k in keys], [estimates[k] for k in keys])
    raise NotComputed(f"a result cannot be told from 0, or from a rounding tie at {digits} digits")


def _is_list(source: Any) -> bool:
    return isinstance(source, Iterable) and not isinstance(source, str | Mapping)


def _target(toward: Any, kind: Kind) -> fmpq:
    target = exact(toward, "the center")
    if (kind.lowest is not None and target < kind.lowest) or (kind.highest and target > kind.highest):
        raise InputError(f"the center cannot be {toward}, since a {kind.name} cannot")
    return target


def _constant(constant: Any, rows: int, lost: int) -> fmpq:
    if rows <= lost:
        raise InputError(f"shrinking gains nothing with fewer than {lost + 1} rows, and there are {rows}")
    C = fmpq(rows - lost) if constant is None else exact(constant, "the constant")
    if not 0 < C <= 2 * (rows - lost):
        raise InputError(f"with {rows} rows the constant must be above 0 and at most {2 * (rows - lost)}")
    return C


def _method(kind: Kind, equal: bool, C: fmpq, target: fmpq | None) -> str:
    if equal:
        rule = f"positive-part {'Lindley' if target is None else 'James–Stein'} rule"
    else:
        rule = (
            f"Fay–Herriot empirical Bayes rule for unequal {'trials' if kind is PROPORTIONS else 'variances'}"
        )
    return f"{rule}, C = {C}, on {kind.scale}"


def _fit(
    rows: list[Observation], times: list[int], kind: Kind, C: fmpq, target: fmpq | None, digits: int
) -> tuple[str, str, list[str], list[str]]:
    """The center, the mean factor, and each row's factor and estimate."""
    z = [kind.forward(row.raw) for row in rows]
    groups = _groups(rows, times, z)
    fixed = None if target is None else kind.forward(target)
    between = _between(groups, fixed, C)
    center = _center(groups, between) if fixed is None else fixed
    middle = kind.back(center) if target is None else target
    shares = [between / (between + row.variance) for row in rows]
    factor = sum(n * share for n, share in zip(times, shares, strict=True)) / sum(times)
    estimates = [
        middle if between == 0 or row.raw == target else kind.back(center + share * (x - center))
        for row, x, share in zip(rows, z, shares, strict=True)
    ]
    top = _rounded([middle, factor], digits)
    factors = top[1:] * len(rows) if len(groups) == 1 else _rounded(shares, digits)
    return top[0], top[1], factors, _rounded(estimates, digits)


def _rounded(numbers: list[Number], digits: int) -> list[str]:
    decimals = Decimals(digits)
    balls = iter(decimals.balls(x for x in numbers if isinstance(x, arb)))
    texts = [next(balls) if isinstance(x, arb) else decimals.rational(x) for x in numbers]
    if None in texts:
        raise _TooWide
    return list(filter(None, texts))


def _groups(rows: list[Observation], times: list[int], z: list[Number]) -> list[_Group]:
    members: dict[str, list[int]] = {}
    for index, row in enumerate(rows):
        members.setdefault(str(row.variance), []).append(index)
    groups = []
    for indices in members.values():
        size, variance = sum(times[i] for i in indices), rows[indices[0]].variance
        mean = sum(times[i] * z[i] for i in indices) / size
        squares = sum(times[i] * (z[i] - mean) * (z[i] - mean) for i in indices)
        groups.append(
            _Group(variance if len(members) <= EXACT_GROUPS else arb(variance), size, mean, squares)
        )
    return groups


def _center(groups: list[_Group], between: Number) -> Number:
    first = groups[0].mean
    if all(group.mean == first for group in groups[1:]):
        return first
    weights = [group.size / (between + group.variance) for group in groups]
    return sum(w * group.mean for w, group in zip(weights, groups, strict=True)) / sum(weights)


def _misfit(groups: list[_Group], fixed: Number | None, between: Number) -> tuple[Number, Number]:
    """Q(A) and −Q′(A)."""
    center = _center(groups, between) if fixed is None else fixed
    misfit = slope = fmpq(0)
    for variance, size, mean, squares in groups:
        total, gap = between + variance, mean - center
        part = (squares + size * gap * gap) / total
        misfit, slope = misfit + part, slope + part / total
    return misfit, slope


def _between(groups: list[_Group], fixed: Number | None, C: fmpq) -> Number:
    """A. Newton's method on 1/Q, which is nearly linear, finds it; Q falls, so a change of sign proves it."""
    misfit, slope = _misfit(groups, fixed, fmpq(0))
    if misfit <= C:
        return fmpq(0)
    if not misfit > C:
        raise _TooWide
    if len(groups) == 1:
        return groups[0].variance * (misfit / C - 1)
    between, tolerance = arb(0), arb(2) ** -(3 * ctx.prec // 4)
    for _ in range(ctx.prec):
        step = (arb(misfit) * (misfit / C - 1) / slope).mid()
        between = (between + step).mid()
        if not step * step > between * between * tolerance / 2**20:  # the next step would be its square
            break
        misfit, slope = _misfit(groups, fixed, between)
    low, high = ((between * (1 + sign * tolerance)).mid() for sign in (-1, 1))
    if not (low > 0 and _misfit(groups, fixed, low)[0] > C > _misfit(groups, fixed, high)[0]):
        raise _TooWide
    return low.union(high)
