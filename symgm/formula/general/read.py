"""From what a user gives to a claim: a scalar one where that is all it is, and otherwise a general one."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import sympy as sp

from symgm.errors import InputError
from symgm.formula.abbreviations import spelt_out
from symgm.formula.cursor import Reading
from symgm.formula.general.hypotheses import GeneralClaim, Hypotheses
from symgm.formula.general.latex import write  # noqa: F401 - which teaches `to_latex` general claims
from symgm.formula.general.meaning.interpret import interpret
from symgm.formula.general.nodes import General, MatrixPower, MatrixProduct, is_capital, parts
from symgm.formula.general.scalar import as_written_scalar, is_scalar
from symgm.formula.general.where import HypothesesReader
from symgm.formula.nodes import Expectation, has_undefined_function
from symgm.formula.read import READING_SECONDS, Chain, chain_of, is_latex, parse, parse_scalar_claim
from symgm.formula.symbols import symbol
from symgm.timeout import time_limit


def parse_claim(source: object, where: object = "") -> Chain | GeneralClaim:
    r"""Read an identity, an inequality or a chain of them, which `to_text` and `to_latex` write back.

    >>> from symgm import to_latex
    >>> print(to_latex(parse_claim("transpose(A*B) = transpose(B)*transpose(A)")))
    (A B)^{\top} = B^{\top} A^{\top}
    """
    if isinstance(source, GeneralClaim):
        return source
    return _read([source], where, lambda: parse_scalar_claim(source, where))


def parse_equation(left: object, right: object, where: object, decimal: str | None) -> Chain | GeneralClaim:
    """Read two formulas as the sides of an equation. `decimal` is the right one, if that is printed."""

    def scalar() -> Chain:
        first = parse(left, where)
        second = parse(right, first.where)
        return Chain((first.written, second.written), ("=",), (None, None), second.where)

    return replace(_read([left, right], where, scalar), printed=(None, decimal))


def _read(sources: Sequence[object], where: object, read_scalar: Callable[[], Chain]) -> Chain | GeneralClaim:
    """Read a claim, or its two sides. The scalar reading comes first, and stands if nothing is general."""
    in_latex = any(isinstance(source, str) and is_latex(source) for source in sources)
    try:
        scalar: Chain | InputError = read_scalar()
    except InputError as error:
        scalar = error
    if isinstance(scalar, Chain) and not (_has_unknowns(scalar) or (in_latex and _has_power_t(scalar))):
        return scalar
    try:
        with time_limit(READING_SECONDS):
            reader = HypothesesReader(where)
            written = _general_claim(reader, sources)
            claim = interpret(written).claim
    except InputError:
        if isinstance(scalar, Chain) and not _has_unknowns(scalar):
            return scalar  # its T is a power, as in (1 + r)^T
        raise
    if reader.scalars is None or not is_scalar(claim):
        return claim
    if isinstance(scalar, Chain):
        return scalar
    is_ordinary = all(isinstance(x, MatrixProduct | MatrixPower) for x in parts(written.formulas, General))
    if is_ordinary and not reader.has_declarations:
        raise scalar
    reading = Reading(tuple(map(as_written_scalar, written.sides)), written.operators, written.printed)
    return chain_of(reading, reader.scalars, in_latex)


def _general_claim(reader: HypothesesReader, sources: Sequence[object]) -> GeneralClaim:
    readings = [reader.read(source) for source in sources]
    if len(readings) > 1:
        if any(reading.operators or not isinstance(reading.sides[0], sp.Expr) for reading in readings):
            raise InputError("each side must be a formula, and not a relation or a list")
        readings = [Reading(tuple(reading.sides[0] for reading in readings), ("=",), (None, None))]
    if not readings[0].operators:
        raise InputError(f"a claim needs =, <, <=, > or >=, and “{sources[0]}” has none")
    return GeneralClaim(*readings[0], reader.hypotheses).declaring(reader.bold, "bold")


def _has_unknowns(chain: Chain) -> bool:
    """Tell whether a name may be more than a number: a function, random without a law, or an I beside Σ."""
    if has_undefined_function(sp.Tuple(*chain.sides, *chain.where.relations)):
        return True
    divisors = (x.base for x in spelt_out(sp.Tuple(*chain.sides)).atoms(sp.Pow) if x.exp == -1)
    if any(isinstance(x, Expectation) and x.has(sp.Eq) for x in divisors):  # given an event that may be null
        return True
    relations, in_laws = sp.Tuple(*chain.where.relations), sp.Tuple(*chain.where.laws).free_symbols
    has_identity = any(
        map(Hypotheses().is_identity, sp.Tuple(*chain.sides).free_symbols - chain.where.symbols)
    )
    if (has_identity and symbol("Sigma") in in_laws) or relations.has(Expectation(sp.E)):
        return True
    lawless = sp.Tuple(*sp.Tuple(*chain.sides, relations).atoms(Expectation)).free_symbols - in_laws
    return any(is_capital(x) or relations.has(Expectation) for x in lawless)


def _has_power_t(chain: Chain) -> bool:
    powers = sp.Tuple(*chain.sides, *chain.where.relations).atoms(sp.Pow)
    return any(node.exp in (symbol("T"), -symbol("T")) for node in powers)
