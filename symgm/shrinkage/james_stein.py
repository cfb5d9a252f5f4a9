"""Shrinking data, with proven digits.

On the normal scale, row i has a value z with known variance v. It keeps the share A/(A + v) of its deviation
from the center, which is the mean weighted by 1/(A + v). The variance A between the rows solves

    Q(A) = Σ (z − center)²/(A + v) = C,    or is 0 if Q(0) ≤ C.

With equal variances the share is (1 − C·v/Σ(z − mean)²)₊: the positive-part Lindley rule. With unequal ones
this is the empirical Bayes rule of Fay and Herriot, with C for their degrees of freedom.

A row with v = 0 keeps its value, and counts in Q as it does in the limit v → 0. A row with v = ∞ says
nothing, so it is left out of the fit and of the number of rows, and gets the center.

Sources: Efron and Morris, JASA 70 (1975), 311–319; Fay and Herriot, JASA 74 (1979), 269–277.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike, fspath
from typing import Any, Generic, NamedTuple, TypeVar

import mpmath
from flint import arb, ctx, fmpq

from symgm.datafile.frames import frame_of
from symgm.display import displayed
from symgm.errors import InputError, NotComputed
from symgm.numeric.rounding import Decimals, round_rational, to_mpf
from symgm.precision import bits_for, precisions, working_precision
from symgm.shrinkage.observations import (
    VALUES,
    DataKind,
    Number,
    Observation,
    choose_kind,
    exact,
    listed_observations,
    on_common_scale,
    read_observations,
)

Shown = TypeVar("Shown")

FIRST_GUARD_BITS, GUARD_GROWTH = 96, 6  # extra precision, and the factor by which it is raised
LAST_GUARD_BITS = 15000  # enough for data that spread over the whole range of exponents
NEWTON_MARGIN = 2**20  # how far below the tolerance the error of the last Newton step is meant to be
EXACT_GROUPS = 100  # with more different variances, exact weights would have huge denominators


@displayed
@dataclass(frozen=True)
class Shrunk(Generic[Shown]):
    """The center and the estimates on the data's own scale, each row's factor, and their mean `factor`."""

    method: str
    equal: bool  # whether all rows have the same variance
    center: Shown
    factor: Shown
    factors: list[Shown]
    estimates: list[Shown]
    raw: list[fmpq] = field(compare=False)  # each row's own proportion, count, rate or value
    digits: int
    index: Any = field(default=None, compare=False)  # the labels of a data frame's rows
    texts: Any = field(default=None, compare=False)  # the same result with its numbers as text

    def __repr__(self) -> str:
        shown = self.texts or self  # mpmath would show more digits than were computed
        estimates = ", ".join(map(str, shown.estimates))
        return f"<{self.method}; center {shown.center}, factor {shown.factor}, estimates {estimates}>"

    def to_pandas(self) -> Any:
        """Return a pandas frame with the columns raw, factor and estimate, and with the data's own index."""
        raw = [round_rational(x, self.digits) for x in self.raw]
        return frame_of(
            {"raw": raw, "factor": self.texts.factors, "estimate": self.texts.estimates}, self.index
        )


class _Group(NamedTuple):
    """The rows that have one variance."""

    variance: Number
    size: int
    mean: Number
    squares: Number  # about that mean


class _TooWide(Exception):
    """The enclosures are too wide at the working precision to determine a digit or a sign."""


def shrink(
    data: Any = None,
    *,
    successes: Iterable[object] | None = None,
    trials: object = None,
    counts: Iterable[object] | None = None,
    exposure: object = None,
    values: Iterable[object] | None = None,
    sd: object = None,
    variances: object = None,
    constant: object = None,
    toward: object = None,
    digits: int = 15,
    totals: bool = True,
) -> Shrunk[mpmath.mpf]:
    """Shrink `successes` in `trials`, or `counts` in an `exposure`, or `values` with an `sd` or `variances`.

    Each is a list, or the name of a column of `data`, which is a data frame or the name of a CSV file. The
    second of each pair may be one number for all rows. With an exposure, the estimates are rates.
    The center is the mean, unless `toward` gives one. `constant` is the rule's C, by default n − 3, or n − 2
    with `toward`. Without `totals`, no row of a file is taken for a total.

    >>> print(shrink(values=[28, 8, -3, 7, -1, 1, 18, 12], sd=5, digits=5).factor)
    0.83628
    """
    kind, parts = choose_kind(
        successes=successes,
        trials=trials,
        counts=counts,
        exposure=exposure,
        values=values,
        sd=sd,
        variances=variances,
    )
    if isinstance(data, str | PathLike):
        table = read_observations(fspath(data), kind, list(map(str, parts)), totals)
        observations, index = table.observations, None
    else:
        observations, index = listed_observations(data, kind, parts)
    texts = shrink_observations(observations, kind, digits, constant, toward)
    with working_precision(max(53, bits_for(digits) + 20)):
        groups = ([texts.center, texts.factor], texts.factors, texts.estimates)
        (center, factor), factors, estimates = ([to_mpf(arb(x)) for x in group] for group in groups)
    return replace(
        texts, center=center, factor=factor, factors=factors, estimates=estimates, index=index, texts=texts
    )


def shrink_observations(
    observations: Sequence[Observation],
    kind: DataKind,
    digits: int,
    constant: object = None,
    toward: object = None,
) -> Shrunk[str]:
    """Return the estimates as text, each correctly rounded. The other arguments are those of `shrink`."""
    target = None if toward is None else _target(toward, kind)
    fitted = [row for row in observations if row.variance is not None]
    C = _constant(constant, len(fitted), 3 if target is None else 2, len(fitted) < len(observations))
    kind = on_common_scale(kind, fitted)
    keys = [f"{raw} {variance}" for raw, variance in observations]  # equal rows are worked out once
    rows = list(dict(zip(keys, observations, strict=True)).values())
    times = Counter(keys)
    equal = all(row.variance == rows[0].variance for row in rows)
    method = _method(kind, all(row.variance == fitted[0].variance for row in fitted), C, target)
    if all(row.raw == (fitted[0].raw if target is None else target) for row in fitted):
        kind = VALUES  # nothing moves, and this keeps the numbers exact
    for guard in precisions(FIRST_GUARD_BITS, LAST_GUARD_BITS, GUARD_GROWTH):
        try:
            with working_precision(4 * bits_for(digits) // 3 + guard):
                center, factor, *columns = _fit(rows, list(times.values()), kind, C, target, digits)
        except _TooWide:
            continue
        by_key = (dict(zip(times, column, strict=True)) for column in columns)
        factors, estimates = ([column[key] for key in keys] for column in by_key)
        return Shrunk(
            method, equal, center, factor, factors, estimates, [x.raw for x in observations], digits
        )
    raise NotComputed(f"a result cannot be told from 0, or from a rounding tie at {digits} digits")


def _target(toward: object, kind: DataKind) -> fmpq:
    target = exact(toward, "the center")
    if (kind.lowest is not None and target < kind.lowest) or (kind.highest and target > kind.highest):
        raise InputError(f"the center cannot be {toward}, since a {kind.name} cannot")
    return target


def _constant(constant: object, rows: int, lost: int, has_infinite: bool) -> fmpq:
    """Return C, which is by default the number of rows less the `lost` degrees of freedom."""
    if rows <= lost:
        count = f"{rows}{' of finite variance' * has_infinite}"
        raise InputError(f"shrinking gains nothing with fewer than {lost + 1} rows, and there are {count}")
    C = fmpq(rows - lost) if constant is None else exact(constant, "the constant")
    if not 0 < C <= 2 * (rows - lost):
        raise InputError(f"with {rows} rows the constant must be above 0 and at most {2 * (rows - lost)}")
    return C


def _method(kind: DataKind, equal: bool, C: fmpq, target: fmpq | None) -> str:
    lindley = f"positive-part {'Lindley' if target is None else 'James–Stein'} rule"
    rule = lindley if equal else f"Fay–Herriot empirical Bayes rule for unequal {kind.unequal}"
    return f"{rule}, C = {C}, on {kind.scale}"


def _fit(
    rows: list[Observation], times: list[int], kind: DataKind, C: fmpq, target: fmpq | None, digits: int
) -> tuple[str, str, list[str], list[str]]:
    """Return the center, the mean factor, and each row's factor and estimate."""
    z = [kind.forward(row.raw) for row in rows]
    groups = _grouped_by_variance(rows, times, z)
    fixed = None if target is None else kind.forward(target)
    between = _between_variance(groups, fixed, C)
    center = _center(groups, fixed, between)
    middle = kind.back(center) if target is None else target
    shares = [_share(between, row.variance) for row in rows]
    factor = _total(n * share for n, share in zip(times, shares, strict=True)) / sum(times)
    estimates = [
        row.raw
        if share == 1 or row.raw == target
        else middle
        if share == 0
        else kind.back(center + share * (x - center))
        for row, x, share in zip(rows, z, shares, strict=True)
    ]
    top = _rounded([middle, factor], digits)
    is_equal = all(row.variance == rows[0].variance for row in rows)
    factors = top[1:] * len(rows) if is_equal else _rounded(shares, digits)
    return top[0], top[1], factors, _rounded(estimates, digits)


def _share(between: Number, variance: fmpq | None) -> Number:
    if variance is None:
        return fmpq(0)
    return between / (between + variance) if variance else fmpq(1)


def _total(terms: Iterable[Number]) -> Number:
    return sum(terms, fmpq(0))


def _rounded(numbers: list[Number], digits: int) -> list[str]:
    decimals = Decimals(digits)
    balls = iter(decimals.balls(x for x in numbers if isinstance(x, arb)))
    texts = [next(balls) if isinstance(x, arb) else decimals.rational(x) for x in numbers]
    if None in texts:
        raise _TooWide
    return list(filter(None, texts))


def _grouped_by_variance(rows: list[Observation], times: list[int], z: list[Number]) -> list[_Group]:
    members: dict[str, list[int]] = {}
    for index, row in enumerate(rows):
        if row.variance is not None:
            members.setdefault(str(row.variance), []).append(index)
    groups = []
    for indices in members.values():
        size, variance = sum(times[i] for i in indices), rows[indices[0]].variance
        mean = _total(times[i] * z[i] for i in indices) / size
        squares = _total(times[i] * (z[i] - mean) * (z[i] - mean) for i in indices)
        assert variance is not None
        held = variance if len(members) <= EXACT_GROUPS else arb(variance)
        groups.append(_Group(held, size, mean, squares))
    return groups


def _without_error(groups: list[_Group]) -> _Group | None:
    return next((group for group in groups if group.variance == 0), None)


def _center(groups: list[_Group], fixed: Number | None, between: Number) -> Number:
    """Return the `fixed` center if there is one, and else the mean weighted by 1/(A + v)."""
    if fixed is not None:
        return fixed
    first = groups[0].mean
    if all(group.mean == first for group in groups[1:]):
        return first
    if between == 0 and (sure := _without_error(groups)):
        return sure.mean
    weights = [group.size / (between + group.variance) for group in groups]
    return _total(w * group.mean for w, group in zip(weights, groups, strict=True)) / _total(weights)


def _chi_square(groups: list[_Group], fixed: Number | None, between: Number) -> tuple[Number, Number]:
    """Return Q(A) and −Q′(A) at A = `between`, about the `fixed` center if there is one."""
    center = _center(groups, fixed, between)
    statistic: Number = fmpq(0)
    slope = statistic
    for variance, size, mean, squares in groups:
        total, gap = between + variance, mean - center
        part = (squares + size * gap * gap) / total
        statistic, slope = statistic + part, slope + part / total
    return statistic, slope


def _squares(group: _Group, fixed: Number | None) -> Number:
    """Return the group's sum of squares about the `fixed` center, or else about its own mean."""
    gap = fmpq(0) if fixed is None else group.mean - fixed
    return group.squares + group.size * gap * gap


def _newton_start(groups: list[_Group], fixed: Number | None, C: fmpq) -> tuple[Number, Number, Number]:
    """Return a lower bound on A, with Q and −Q′ there. It is 0 unless Q(0) is infinite."""
    if (sure := _without_error(groups)) is None:
        return fmpq(0), *_chi_square(groups, fixed, fmpq(0))
    if (least := _squares(sure, fixed) / C) > 0:  # the rows without error alone bring Q up to C there
        return least, *_chi_square(groups, fixed, least)
    others = [group for group in groups if group is not sure]
    statistic, slope = _chi_square(others, sure.mean, fmpq(0))
    if fixed is None:  # as A leaves 0, the other rows pull the center away from those without error
        pull = _total(group.size * (group.mean - sure.mean) / group.variance for group in others)
        slope += pull * pull / sure.size
    return fmpq(0), statistic, slope


def _between_variance(groups: list[_Group], fixed: Number | None, C: fmpq) -> Number:
    """Return A, found by Newton's method on 1/Q, and enclosed by a change of sign of the falling Q − C."""
    if len(groups) == 1:  # then Q(A) is the sum of squares over A + v
        excess = _squares(groups[0], fixed) / C - groups[0].variance
        if not (excess <= 0 or excess > 0):
            raise _TooWide
        return excess if excess > 0 else fmpq(0)
    start, statistic, slope = _newton_start(groups, fixed, C)
    if statistic <= C:
        return start
    if not statistic > C:
        raise _TooWide
    between, tolerance = arb(start).mid(), arb(2) ** -(3 * ctx.prec // 4)
    for _ in range(ctx.prec):
        step = (arb(statistic) * (statistic / C - 1) / slope).mid()
        between = (between + step).mid()
        if not step * step > between * between * tolerance / NEWTON_MARGIN:
            break  # the next relative step would be about the square of this one
        statistic, slope = _chi_square(groups, fixed, between)
    low, high = ((between * (1 + sign * tolerance)).mid() for sign in (-1, 1))
    if not (low > 0 and _chi_square(groups, fixed, low)[0] > C > _chi_square(groups, fixed, high)[0]):
        raise _TooWide
    return low.union(high)
