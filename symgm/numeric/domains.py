"""Why a function has no real value, which a NaN from Arb cannot say: its record's domain, tested on balls."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import sympy as sp
from flint import arb

from symgm.errors import Undefined
from symgm.formula.rewrite import RELATIONS
from symgm.functions import RECORDS, Function
from symgm.functions.engines import SIGNS, sign_of
from symgm.functions.exclusions import Criterion, Domain, flattened
from symgm.functions.record import everywhere
from symgm.numeric.compile import compile_ball

NO_BRANCH = "no branch applies, as where a law or a mean does not exist, or at a kink of a derivative"

_MEMBERSHIPS: dict[str, Callable[[arb], bool]] = {
    "in Z": arb.is_integer,
    "not in Z": lambda x: not x.contains_integer(),
    "in -N": lambda x: x.is_integer() and x <= 0,
    "not in -N": lambda x: x > 0 or not x.contains_integer(),
}


class NotReal(Undefined):
    """The value is not real here, nor nearby; or no branch applies. No limit can stand in for it."""


def has_domain(node: sp.Basic) -> bool:
    """Tell whether `check_domain` can raise for this node."""
    function = RECORDS.get(type(node))
    return node.is_Pow or bool(function and function.domain_at(node.args).exclusions)


def check_domain(node: sp.Basic, args: Sequence[Any]) -> None:
    """Raise Undefined if the node certainly has no real value when its arguments lie in these balls."""
    if node.is_Pow:
        base, exponent = args
        if base == 0 and exponent < 0:
            raise Undefined("division by zero")
        if base < 0 and not exponent.contains_integer():
            raise NotReal("a power of a negative number is not real here")
    if (function := RECORDS.get(type(node))) is None:
        return
    domain, balls = function.domain_at(args), flattened(args)
    for kind, criteria in domain.exclusions:
        if kind != "unknown" and all(_test(criterion, domain.symbols)(*balls) for criterion in criteria):
            if kind == "pole":
                raise Undefined(f"{function.name} is infinite or has no value here")
            raise NotReal(f"{function.name} is not real here")


def is_analytic(function: Function, args: Sequence[Any]) -> bool:
    """Tell whether numbers or real balls, as arguments, certainly keep clear of all the exclusions."""
    if function.domain is everywhere:
        return True
    balls = list(map(arb, flattened(args)))
    for tests in _clearances(function.domain_at(args)):
        if not (tests[0](*balls) or any(test(*balls) for test in tests[1:])):
            return False
    return True


@lru_cache(maxsize=256)
def _clearances(domain: Domain) -> list[list[Callable[..., bool]]]:
    return [[_test(x.cleared(), domain.symbols) for x in criteria] for _, criteria in domain.exclusions]


def is_certain(relation: str, gap: arb) -> bool:
    """Tell whether the whole ball meets a criterion's membership, or has its relation to 0."""
    return sign_of(gap) in SIGNS[relation] if relation in SIGNS else _MEMBERSHIPS[relation](gap)


@lru_cache(maxsize=1024)
def _test(criterion: Criterion, symbols: tuple[sp.Symbol, ...]) -> Callable[..., bool]:
    """Return a function of the symbols' balls, which is true only if the criterion holds all over them."""
    value, relation, bound = criterion
    if relation in SIGNS:
        return compile_ball(RELATIONS[relation](value, bound, evaluate=False), symbols)
    ball, is_member = compile_ball(value, symbols), _MEMBERSHIPS[relation]
    return lambda *balls: is_member(ball(*balls))
