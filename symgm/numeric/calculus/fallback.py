"""The one gate through which an evaluation reaches an estimator, where no proven method applies."""

from collections.abc import Callable
from dataclasses import dataclass

import sympy as sp
from flint import arb, fmpq

from symgm.errors import OnlyEstimated
from symgm.numeric.calculus.breakpoints import Piece
from symgm.numeric.calculus.maxima import Peak
from symgm.numeric.calculus.refine import Subrange
from symgm.numeric.calculus.tails import Tail
from symgm.numeric.calculus.univariate import Univariate
from symgm.numeric.route import Balls, Route, current_route


@dataclass
class EstimatingRoute(Route):
    """A route that also has estimators. They are written, and documented, in heuristics/estimators."""

    integral: Callable[[Piece, sp.Symbol, Balls], list[Subrange]]
    end_integral: Callable[[Tail, fmpq], list[Subrange]]
    series: Callable[[Univariate, Tail, int, Callable[[int, int], arb]], arb]
    peaks: Callable[[Piece, sp.Symbol, Balls], list[Peak]]
    zeros: Callable[[Piece, sp.Symbol, Balls], list[arb]]
    derivative: Callable[[sp.Derivative, Balls], arb]
    limit: Callable[[sp.Limit, Balls], arb]
    used: bool = False


def estimators() -> EstimatingRoute:
    """Return the estimators, and record that the result is an estimate. In a proof, raise OnlyEstimated."""
    if not isinstance(route := current_route(None), EstimatingRoute):
        raise OnlyEstimated("a value could only be estimated, where a proof was needed")
    route.used = True
    return route
