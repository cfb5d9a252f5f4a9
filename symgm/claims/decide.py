"""From a claim, or a row of a printed table, to its verdict, which is that of its weakest link."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

import sympy as sp
from flint import arb

from symgm.budget import MILLION, work_limit
from symgm.claims.difference import required_agreement
from symgm.claims.explain import steps_of
from symgm.claims.judge import judge
from symgm.claims.printed_digits import DIGITS, judge_printed, judge_printed_everywhere, last_place
from symgm.claims.relation import Relation
from symgm.claims.verdict import OUTCOMES, UPHELD, Verdict
from symgm.datafile.numbers import DECIMAL
from symgm.errors import (
    NO_VALUE,
    Divergent,
    InputError,
    NotComputed,
    OutOfWork,
    Undefined,
    Unreachable,
    internal_fault,
)
from symgm.formula.conditions import Conditions, whole_line
from symgm.formula.general.hypotheses import GeneralClaim
from symgm.formula.literal import add, literal, replaced, simplified
from symgm.formula.nodes import bound_variables
from symgm.formula.read import Chain, parse_number
from symgm.formula.rewrite import relation
from symgm.formula.symbols import COUNTERS, symbol
from symgm.formula.write.latex import to_latex
from symgm.formula.write.plain import to_text
from symgm.heuristics.estimate import approximation_at
from symgm.laws.resolve import Closing, plain_conditions, resolve
from symgm.numeric.exact import Point
from symgm.numeric.truth import allows
from symgm.symbolic.domains import follows
from symgm.timeout import time_limit

SECONDS = 60  # the outer stop, after which a claim is undecided
DEFINITION_WORK, DEFINITION_BITS = 3 * MILLION, 32  # to check a witness by nested quadrature
GAMMA = symbol("gamma")


def decide(chain: Chain | GeneralClaim, digits: int | None = None, explain: bool = False) -> Verdict:
    """Return the verdict on a claim, with its proof if it is to `explain`. Values have `digits` digits."""
    if isinstance(chain, GeneralClaim):
        from symgm.claims.general.judge import judge_general  # which imports NumPy

        verdict = _within_time(lambda: _explained(judge_general(chain, digits), explain))
        verdict = replace(verdict, typeset=to_latex(chain))
    else:
        verdict = _within_time(lambda: _explained(_decide_any_reading(chain, digits), explain))
    where = ", ".join(filter(None, [to_text(chain.where), verdict.where]))
    return replace(verdict, read=to_text(chain), where=where or None, arguments=())


def _explained(verdict: Verdict, explain: bool) -> Verdict:
    is_wanted = explain and verdict.verdict == "proved" and verdict.arguments
    return replace(verdict, proof=steps_of(verdict.arguments) if is_wanted else None, arguments=())


def _within_time(find: Callable[[], Verdict]) -> Verdict:
    """Return the verdict, or `undecided` if time runs out or symgm has a fault. No part of it then stands."""
    try:
        with time_limit(SECONDS):
            return find()
    except Unreachable as error:
        return Verdict("", "undecided", str(error))
    except InputError:
        raise
    except Exception as error:  # noqa: BLE001 - it costs this claim only
        return Verdict("", "undecided", internal_fault(error))


def _decide_any_reading(chain: Chain, digits: int | None) -> Verdict:
    verdict = _decide(chain, {}, digits)
    for other, reading, is_likely in _other_readings(chain) if verdict.verdict == "refuted" else ():
        if (found := _decide(other, {}, digits)).verdict != "refuted":
            outcome = "unrefuted" if found.verdict in UPHELD and not is_likely else found.verdict
            verdict = replace(found, verdict=outcome, reason=f"{reading}, {found.reason or 'it holds'}")
    if verdict.verdict == "refuted" and not verdict.witness:  # with no symbols, the values bear witness
        values = {name: getattr(verdict, name) for name in ("left", "right", "value", "printed")}
        verdict = replace(verdict, witness={name: text for name, text in values.items() if text})
    return verdict


def _other_readings(chain: Chain) -> Iterator[tuple[Chain, str, bool]]:
    """Yield each other meaning of a LaTeX claim, in words too, and whether it is the likely one."""
    sides = sp.Tuple(*chain.sides)
    if chain.is_latex and GAMMA in sides.free_symbols - chain.where.symbols:
        sides, domain = replaced(sp.Tuple(sides, sp.Tuple(*chain.where.domain)), {GAMMA: sp.EulerGamma})
        other = replace(chain, sides=sides.args, where=replace(chain.where, domain=domain.args))
        yield other, "with γ, which has no range, as Euler's constant", set(chain.operators) == {"="}
    elif chain.is_latex and any(node.function.has(sp.Sum) for node in sides.atoms(sp.Sum)):
        other = replace(chain, sides=_forwards(sides, set()).args)
        yield other, "with sums that would run backwards as empty", True


def _forwards(node: sp.Basic, indices: set[sp.Symbol]) -> sp.Basic:
    """Return the formula in which a sum is empty wherever an outer index makes it run backwards."""
    args = [_forwards(arg, {*indices, *bound_variables(node)}) for arg in node.args]
    if isinstance(node, sp.Sum) and sp.Tuple(*args[1][1:]).free_symbols & indices:
        k, low, high = args[1]
        args[1] = sp.Tuple(k, low, literal(sp.Max, [high, add(low, -sp.S.One)]))
    return literal(node.func, args) if args else node


def decide_row(chain: Chain, cells: Mapping[sp.Symbol, str], digits: int | None = None) -> Verdict:
    """Return the verdict on a table's row. A cell whose name is alone on a side of = is a printed value."""
    given = {x: parse_number(text.removeprefix("+")) for x, text in cells.items()}
    decimals = {x: text for x, text in cells.items() if DECIMAL.fullmatch(text)}
    printed = tuple(decimals.get(side, text) for side, text in zip(chain.sides, chain.printed, strict=True))
    chain = replace(chain, where=plain_conditions(chain.where))
    if not allows(replace(chain.where, domain=()), given):
        return Verdict("", "skipped", f"the row does not meet the conditions {to_text(chain.where)}")
    if not allows(chain.where, given):
        return Verdict("", "undecided", "a formula is undefined, or not real, for this row")
    verdict = _within_time(lambda: _explained(_decide(replace(chain, printed=printed), given, digits), False))
    witness = {**(verdict.witness or {}), **{str(x): text for x, text in cells.items()}}
    return replace(verdict, witness=witness) if verdict.verdict == "refuted" else verdict


def _decide(chain: Chain, given: Point, digits: int | None) -> Verdict:
    """Judge a chain's links in turn, at the values that a table's row has `given`, and return the worst."""
    verdicts: list[Verdict] = []
    try:
        resolved = resolve(chain, Closing.INNER)
        for index in range(len(chain.operators)):
            verdicts.append(_judge_link(_link(chain, index), _link(resolved, index), given, digits))
            if verdicts[-1].verdict == "refuted":
                _require_definitions(_link(chain, index), _link(resolved, index), verdicts[-1], given)
                break
    except Divergent as error:  # a limit does not exist
        is_plain = chain.operators == ("=",) and not sp.Tuple(*chain.sides).free_symbols
        return Verdict("", "refuted" if is_plain else "undecided", f"a side has no value: {error}")
    except NO_VALUE as error:
        return Verdict("", "undecided", str(error))
    worst = max(verdicts, key=lambda verdict: (OUTCOMES.index(verdict.verdict), bool(verdict.match)))
    if len(chain.operators) > 1 and worst.verdict != "proved":
        index = verdicts.index(worst)
        worst = replace(worst, reason=f"link {index + 1}, {to_text(_link(chain, index))}: {worst.reason}")
    worst = replace(worst, arguments=tuple(x for verdict in verdicts for x in verdict.arguments))
    return worst if given else replace(worst, where=to_text(_implied(chain.where, _context(resolved, {}))))


def _implied(stated: Conditions, used: Conditions) -> Conditions:
    """Return what laws and sums have added to the stated conditions."""
    added = (need for need in used.relations if need not in stated.relations and not follows(need, stated))
    return Conditions(tuple(added), used.integers - stated.integers)


def _require_definitions(written: Chain, resolved: Chain, verdict: Verdict, given: Point) -> None:
    """Raise if the closed forms of inner expectations and limits differ from their definitions at a witness.

    Each was checked at other points when it was found, so it stands if its definition is out of reach here.
    """
    point = {**{symbol(x): parse_number(value) for x, value in (verdict.witness or {}).items()}, **given}
    for defined, closed in zip(resolve(written, Closing.NONE).sides, resolved.sides, strict=True):
        with suppress(OutOfWork), work_limit(DEFINITION_WORK):
            value = _roughly(closed, point) if defined != closed else arb.nan()
            if value.is_finite() and not value.overlaps(_roughly(defined, point)):
                raise NotComputed("a closed form differs from its definition where the claim seems to fail")


def _roughly(expr: sp.Expr, point: Point) -> arb:
    """Return a few digits; ∞ if there is no finite value; and NaN, which overlaps all, if that is unknown."""
    try:
        return approximation_at(expr, point, DEFINITION_BITS).interval
    except Undefined:
        return arb.pos_inf()
    except NO_VALUE:
        return arb.nan()


def _link(chain: Chain, index: int) -> Chain:
    pair = slice(index, index + 2)
    return Chain(chain.sides[pair], (chain.operators[index],), chain.printed[pair], chain.where)


def _judge_link(written: Chain, chain: Chain, given: Point, digits: int | None) -> Verdict:
    """Judge one link, whose expectations and limits are resolved in `chain`, and not in `written`."""
    (left, right), [operator] = chain.sides, chain.operators
    prints = [(text, other) for text, other in zip(chain.printed[::-1], chain.sides, strict=True) if text]
    try:
        if operator == "=" and prints:
            text, expr = max(prints, key=lambda pair: last_place(pair[0]))  # the shorter of two is judged
            if not expr.free_symbols <= given.keys():
                return judge_printed_everywhere(
                    Relation(expr, "=", expr, _context(chain, given)), text, digits
                )
            if not allows(chain.where, given):
                raise Undefined("a formula is undefined, or not real")
            return judge_printed(expr, text, given, digits)
        needed = max(required_agreement(sp.Tuple(left, right, *given.values())), digits or 0)
        # A law gives each of its parameters a range, if only the whole line.
        parameters = {x for _, law in written.where.laws for x in law.free_symbols} - chain.where.symbols
        parameters -= sp.Tuple(*chain.where.domain).free_symbols
        parameters &= sp.Tuple(left, right).free_symbols
        where = _context(chain, given) & whole_line(sorted(parameters, key=str))
        link = Relation(left, operator, right, where, needed)
        return judge(link, digits or DIGITS, () if given else written.sides)
    except NO_VALUE as error:
        return Verdict("", "undecided", str(error))


def _context(chain: Chain, given: Point) -> Conditions:
    """Return the conditions, with a row's values and what sums need: whole limits in the right order.

    An empty range is only tried if the conditions give its symbols a range of their own.
    """
    sides, where = sp.Tuple(*chain.sides), chain.where
    ranged = sp.Tuple(*where.relations).free_symbols | given.keys()
    where &= Conditions(tuple(relation(x, "=", value) for x, value in given.items()))
    fixed = sp.Tuple(*(need for need in where.relations if isinstance(need, sp.Eq))).free_symbols
    limits = (limit for node in sides.atoms(sp.Sum, sp.Product) for limit in node.limits)
    for _, low, high in sorted(map(simplified, limits), key=str):
        length = high - low
        if length.free_symbols <= sides.free_symbols:
            ends = (
                rest for constant, rest in (low.as_coeff_Add(), high.as_coeff_Add()) if constant.is_Integer
            )
            # A limit 2·x may be whole for a fraction x, but a reader takes the n of 2·n for whole.
            multiples = (end.as_coeff_Mul() for end in ends)
            whole = (
                x for m, x in multiples if m == 1 or (m.is_Integer and _is_a_count(x) and x not in fixed)
            )
            where &= Conditions(integers=frozenset(whole) & sides.free_symbols)
            if length.free_symbols and not length.has(sp.oo, -sp.oo):
                where &= Conditions((relation(length, ">=", -sp.Integer(length.free_symbols <= ranged)),))
    return where


def _is_a_count(x: sp.Expr) -> bool:
    return x.is_Symbol and x.name.lower() in COUNTERS | {"m"}
