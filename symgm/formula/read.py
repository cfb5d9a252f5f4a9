"""From what a user gives (typed text, LaTeX, SymPy objects or numbers) to formulas and conditions."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import reduce
from itertools import accumulate, pairwise
from numbers import Rational, Real

import mpmath
import sympy as sp
from sympy.core.function import AppliedUndef

from symgm.budget import MILLION, counting_calls, work_limit
from symgm.display import displayed
from symgm.errors import InputError, OutOfWork, TooLarge
from symgm.formula.abbreviations import spelt_out
from symgm.formula.build import MAX_DEPTH, MAX_LENGTH, NUMBER, Builder, number
from symgm.formula.conditions import Conditions
from symgm.formula.cursor import Reading
from symgm.formula.domain import domain_of
from symgm.formula.literal import renamed, simplified
from symgm.formula.rewrite import relation
from symgm.formula.symbols import COUNTERS, symbol
from symgm.formula.typed import TypedParser
from symgm.timeout import time_limit

READING_WORK = 8 * MILLION  # for one formula
SHALLOW = 8  # brackets within brackets; up to here SymPy's calls go uncounted, since counting slows them
READING_SECONDS = 30  # the outer stop

_KIND = re.compile(r"(.*?\S)\s+(?:is\s+)?(?:an?\s+)?(?:(positive|nonnegative)\s+)?(integer|real)s?", re.S)
_IN_SET = re.compile(r"\s*\\in\s*\\math(?:bb|bf)\s*\{?([ZRN])\}?((?<=N)_0|(?<=N\})_\{?0\}?)?$")
_SETS = {"Z": " integer", "R": " real", "N": " positive integer", "N0": " nonnegative integer"}
FOLLOWS = re.compile(r"~|∼|\\sim(?![a-zA-Z])")
_NORMAL = re.compile(r"(?:\\mathcal\s*(?:\{N\}|N)|^N)(?=\s*(?:[(_]|\\left|\\big))")
# SymPy's assumptions, as how x compares with 0, and how x/divisor compares with its floor. In each table,
# the first that holds implies the others that do.
_SIGNS = {"zero": "=", "positive": ">", "negative": "<"}
_SIGNS |= {"nonnegative": ">=", "nonpositive": "<=", "nonzero": "!="}
_PARITIES = {"even": ("<=", 2), "odd": (">", 2), "noninteger": (">", 1)}


@displayed
@dataclass(frozen=True)
class Formula:
    """A formula as it was `written`, and the conditions on its symbols."""

    written: sp.Expr
    where: Conditions = field(default_factory=Conditions)

    @property
    def expr(self) -> sp.Expr:
        """SymPy's simplified form, which may have a value where the written formula has none."""
        return simplified(self.written)


@displayed
@dataclass(frozen=True)
class Chain:
    """Sides as they were written, joined by =, !=, <, <=, > or >=.

    `printed[i]` is side i's text if that is a lone decimal. `is_latex` tells how the claim was given.
    """

    sides: tuple[sp.Expr, ...]
    operators: tuple[str, ...]
    printed: tuple[str | None, ...]
    where: Conditions = field(default_factory=Conditions)
    is_latex: bool = field(default=False, compare=False)


def parse(source: object, where: object = "", variables: Iterable[sp.Symbol] = ()) -> Formula:
    """Read one formula: typed text, LaTeX, a SymPy expression or a number. Raise InputError if it is none.

    `where` gives conditions on its symbols. `variables` are further names known to be numbers, such as a
    table's axes.

    >>> formula = parse("x/x + 0.5", where="x > 0")
    >>> formula.written, formula.expr
    (1/2 + x/x, 3/2)
    """
    if isinstance(source, Formula):
        return Formula(source.written, source.where & parse_conditions(where))
    chain = _read(source, parse_conditions(where), variables)
    if chain.operators or not isinstance(chain.sides[0], sp.Expr):
        raise InputError(f"expected a formula, not a relation or a list: “{source}”")
    return Formula(chain.sides[0], chain.where)


def parse_scalar_claim(source: object, where: object = "", variables: Iterable[sp.Symbol] = ()) -> Chain:
    """Read an identity, an inequality or a chain of them. The arguments are those of `parse`."""
    chain = _read(source, parse_conditions(where), variables)
    if not chain.operators:
        raise InputError(f"a claim needs =, <, <=, > or >=, and “{source}” has none")
    for node in sp.Tuple(*chain.sides).atoms(sp.Derivative):
        if orders := chain.where.integers & {x for x, _ in node.variable_count[1:]}:
            raise InputError(f"the order of a derivative must be a number, not {min(map(str, orders))}")
    return chain


def parse_law(source: object, variables: Iterable[sp.Symbol] = ()) -> sp.Expr:
    """Read a law or a class, leaving the names of laws as undefined functions."""
    chain = _read(source, Conditions(), variables, laws=True)
    if chain.operators or not isinstance(chain.sides[0], sp.Expr):
        raise InputError(f"expected a law, such as Poisson(lambda), not “{source}”")
    return simplified(chain.sides[0])


def parse_matrix(source: object) -> sp.ImmutableMatrix:
    """Read `[[2,1],[1,2]]`, `diag(1,4)`, a SymPy or NumPy matrix, or a list of rows."""
    if isinstance(source, str):
        chain = _read(source, Conditions(), laws=True)
        rows = None if chain.operators else simplified(chain.sides[0])
        if isinstance(rows, AppliedUndef) and rows.name == "diag":
            size = len(rows.args)
            rows = [[x if i == j else sp.S.Zero for j in range(size)] for i, x in enumerate(rows.args)]
    else:
        rows = source.tolist() if hasattr(source, "tolist") else source
    lists = (list, tuple, sp.Tuple)
    if not (isinstance(rows, lists) and {len(r) if isinstance(r, lists) else 0 for r in rows} == {len(rows)}):
        raise InputError(f"expected a square matrix, such as [[2,1],[1,2]] or diag(1,4), not “{source}”")
    matrix = sp.ImmutableMatrix([[parse(entry).expr for entry in row] for row in rows])
    if unknown := matrix.atoms(AppliedUndef):
        raise InputError(f"{min(call.name for call in unknown)} is not a function, in “{source}”")
    return matrix


def parse_number(source: object) -> sp.Expr:
    """Read an exact number, such as 0.1, 1e-30, 151/3 or pi/2. A float stands for its shortest decimal."""
    if isinstance(source, str) and NUMBER.fullmatch(digits := source.strip().removeprefix("-")):
        return number(digits) if digits == source.strip() else -number(digits)
    value = parse(source).expr
    if value.free_symbols or value.has(sp.nan, sp.zoo, sp.I):
        raise InputError(f"expected a real number, not “{source}”")
    return value


def parse_conditions(source: object) -> Conditions:
    """Read conditions: text such as "m>2, n integer, tau ~ Poisson(lambda)", relations, or a list."""
    if isinstance(source, Conditions):
        return source
    if source is None or source is sp.true:
        return Conditions()
    if isinstance(source, list | tuple | sp.And):
        items = source.args if isinstance(source, sp.And) else source
        return reduce(Conditions.__and__, map(parse_conditions, items), Conditions())
    if not isinstance(source, str):
        chain = parse_scalar_claim(source)
        return chain.where & _links(chain)
    pieces = condition_pieces(source)
    # A constant's name is a symbol if it is compared with a plain number, as in 0<e<1 but not 0<x<e.
    names = {symbol(name) for name in ("e", "pi", "gamma_E")}
    trial = _conditions(pieces, names)
    if not names & trial.symbols:
        return trial
    sides = [(r.lhs, r.rhs) for r in trial.relations] + [(r.rhs, r.lhs) for r in trial.relations]
    ranged = {x for x, other in sides if other.is_Number} | trial.integers | {x for x, _ in trial.laws}
    return _conditions(pieces, names & ranged)


def condition_pieces(text: str) -> list[str]:
    """Return each condition of a list, between dollar signs if the whole list is."""
    latex = re.fullmatch(r"\$([^$]*)\$", text.strip())
    return [f"${piece}$" for piece in split_conditions(latex[1])] if latex else split_conditions(text)


def is_latex(text: str) -> bool:
    """Tell whether a formula is LaTeX, and not typed."""
    return "\\" in text or "$" in text


def split_conditions(text: str) -> list[str]:
    """Return the pieces between the commas and semicolons that are outside all brackets."""
    pieces, depth, start = [], 0, 0
    for match in re.finditer(r"\\[lr]angle|\\.|[][(){},;]", text):
        depth += (match[0] in (*"([{", r"\langle")) - (match[0] in (*")]}", r"\rangle"))
        if match[0] in ",;" and depth == 0:
            pieces.append(text[start : match.start()])
            start = match.end()
    return [piece.strip() for piece in (*pieces, text[start:]) if piece.strip()]


def _conditions(pieces: list[str], variables: set[sp.Symbol]) -> Conditions:
    """Read each piece as a condition. `variables` are the constants' names that are to be symbols."""
    conditions = Conditions()
    waiting: list[sp.Symbol] = []  # the a and b of "a, b, c > 0"
    for piece in pieces:
        subject, stated = _condition(piece, variables)
        if stated is None:
            waiting.append(subject)
            continue
        if waiting and (stated.laws or not isinstance(subject, sp.Symbol)):
            break
        for x in [*waiting, subject]:
            about_x = (r.func(x, r.rhs, evaluate=False) if r.lhs == subject else r for r in stated.relations)
            integers = frozenset([x] if stated.integers else [])
            conditions &= replace(stated, relations=tuple(about_x), integers=integers)
        waiting = []
    if waiting:
        raise InputError(f"“{waiting[0]}” is not a condition; write one like m>2 or n integer")
    return conditions


def _condition(text: str, variables: set[sp.Symbol]) -> tuple[sp.Expr, Conditions | None]:
    """Return one condition's first side, and what it states; which is None for a bare name."""
    if FOLLOWS.search(text):
        subject, law = split_law(text)
        name = _name(subject, variables)
        return name, Conditions(laws=((name, parse_law(law, variables)),))
    in_words = _IN_SET.sub(lambda m: _SETS[m[1] + ("0" if m[2] else "")], text.replace("$", ""))
    if kind := _KIND.fullmatch(in_words):
        name = _name(kind[1], variables)
        signs = (relation(name, _SIGNS[kind[2]], sp.S.Zero),) if kind[2] else ()
        if kind[3] == "integer":
            return name, Conditions(signs, frozenset([name]))
        return name, Conditions(signs or (relation(name, ">", -sp.oo),))
    chain = _read(text, Conditions(), variables)
    if chain.operators:
        return simplified(chain.sides[0]), _links(chain)
    if not isinstance(chain.sides[0], sp.Symbol):
        raise InputError(f"“{text}” is not a condition; write one like m>2 or n integer")
    return chain.sides[0], None


def split_law(text: str) -> tuple[str, str]:
    """Return the two sides of "X ~ law", with one spelling for the N of a normal law in LaTeX."""
    subject, law = (side.strip("$ ") for side in FOLLOWS.split(text, 1))
    return subject, _NORMAL.sub(r"\\mathrm{N}", law) if "\\" in law else law


def _name(text: str, variables: set[sp.Symbol]) -> sp.Symbol:
    name = parse(text, variables=variables).expr
    if not isinstance(name, sp.Symbol):
        raise InputError(f"expected a name in the conditions, not “{text}”")
    return name


def _links(chain: Chain) -> Conditions:
    """Return a chain's relations in simplified form, with the domain that simplifying lost."""
    sides = simplified(spelt_out(sp.Tuple(*chain.sides)))
    links = (relation(a, op, b) for (a, b), op in zip(pairwise(sides), chain.operators, strict=True))
    return Conditions(tuple(links), domain=tuple(x for x in chain.where.domain if x not in domain_of(sides)))


def chain_of(reading: Reading, where: Conditions, in_latex: bool = False) -> Chain:
    """Return a parser's reading under the conditions `where` and those that make its formulas real."""
    sides = spelt_out(sp.Tuple(*reading.sides))
    try:
        simplified(sides)
    except TooLarge as error:
        raise InputError(str(error)) from None
    # In print, n → ∞ and its like run through the whole numbers.
    unbounded = (x.args[1] for x in sides.atoms(sp.Limit) if x.args[2].is_infinite)
    counters = {x for x in unbounded if x.name in COUNTERS}
    whole = frozenset(counters - sides.free_symbols - where.symbols if in_latex else ())
    return Chain(*reading, where & Conditions(integers=whole, domain=domain_of(sides)), in_latex)


def _read(
    source: object, where: Conditions, variables: Iterable[sp.Symbol] = (), laws: bool = False
) -> Chain:
    if isinstance(source, Chain):
        return replace(source, where=source.where & where)
    if not isinstance(source, str):
        return _from_sympy(_exact(source), where)
    if not source.strip():
        raise InputError("the formula is empty")
    if len(source) > MAX_LENGTH:
        raise InputError(f"a formula may have at most {MAX_LENGTH:,} characters, not {len(source):,}")
    builder = Builder(where.symbols.union(variables), laws, dict(where.laws))
    if in_latex := is_latex(source):
        from symgm.formula.latex.parser import LatexParser  # slow to import
    with time_limit(READING_SECONDS), reading_limit(source):
        return chain_of((LatexParser if in_latex else TypedParser)(source, builder).read(), where, in_latex)


@contextmanager
def reading_limit(text: str, may_grow: bool = False) -> Iterator[None]:
    """Raise InputError if the block that reads `text` does too much work, as SymPy can on deep formulas.

    A text `may_grow` if definitions will be put into it, so that it is deeper than it looks.
    """
    depths = accumulate(1 if bracket in "([{" else -1 for bracket in re.findall(r"[][(){}]", text))
    is_deep = SHALLOW < max(depths, default=0) <= MAX_DEPTH  # the parser refuses what is deeper
    try:
        with work_limit(READING_WORK), counting_calls() if may_grow or is_deep else nullcontext():
            yield
    except (OutOfWork, RecursionError):
        raise InputError(f"this formula is too large to read: “{text[:60]}”") from None


def _from_sympy(source: sp.Basic, where: Conditions) -> Chain:
    """Read a SymPy object. Each assumption on a symbol becomes a condition, or is refused."""
    formulas = sp.Tuple(*source.args if source.is_Relational else [source])
    numbers = {x: _exact(x) for x in source.atoms(sp.Float)}
    for node in sp.preorder_traversal(formulas):
        if getattr(node, "is_Matrix", False) or (node.is_Symbol and not node.is_commutative):
            raise InputError(f"{node} does not commute, so it cannot be read as a number")
        if isinstance(node, sp.log | sp.LambertW) and node.args[1:]:
            raise InputError(f"{node} has a base or a branch; write it with functions of one argument")
        if isinstance(node, sp.Indexed):
            raise InputError(f"{node} has an index, so it cannot be read as one number")
    own: dict[sp.Symbol, sp.Symbol] = {}
    assumed: dict[sp.Symbol, Conditions] = {}
    sides = (node.args[3] for node in formulas.atoms(sp.Limit))  # a limit's side is a Symbol too
    symbols = sorted(formulas.atoms(sp.Symbol).difference(sides), key=sp.default_sort_key)
    names = Counter(symbol(x.name) for x in symbols if not x.is_Dummy)
    for x in symbols:
        is_plain = x.assumptions0 == symbol(x.name).assumptions0
        if x.is_Dummy or (x not in formulas.free_symbols and names[symbol(x.name)] > 1):
            own[x] = x if x.is_Dummy and is_plain else sp.Dummy(x.name, real=True)
        else:
            own[x] = symbol(x.name)
        if x in formulas.free_symbols and not is_plain:
            conditions = _assumed_conditions(x, own[x])
            if assumed.setdefault(own[x], conditions) != conditions:
                raise InputError(f"two symbols with different assumptions are called {x.name}")
    formulas = renamed(formulas, {**own, **numbers})
    # A bound variable's own range says more than its assumptions, except that it is a whole number.
    whole = frozenset(new for x, new in own.items() if x.is_integer and new not in formulas.free_symbols)
    where &= reduce(Conditions.__and__, assumed.values(), Conditions(integers=whole))
    operators = (source.rel_op.replace("==", "="),) if source.is_Relational else ()
    return chain_of(Reading(tuple(formulas), operators, (None,) * len(formulas)), where)


def _assumed_conditions(x: sp.Symbol, own: sp.Symbol) -> Conditions:
    """Return conditions on `own` that say what x assumes. A symbol that assumes nothing is taken as real."""
    facts = x.assumptions0
    if facts.get("real") is False or (facts.get("complex") and "real" not in facts):
        raise InputError(f"{x.name} is not assumed to be real, and symgm knows only real numbers")
    real = sp.Dummy(**facts | {"real": True})
    holding = ((name for name in group if getattr(real, f"is_{name}")) for group in (_SIGNS, _PARITIES))
    sign, parity = (next(names, None) for names in holding)
    stated = {sign: relation(own, _SIGNS[sign], sp.S.Zero)} if sign else {}
    if parity:
        operator, divisor = _PARITIES[parity]
        stated[parity] = relation(own / divisor, operator, sp.floor(own / divisor, evaluate=False))
    implied = sp.Dummy(real=True, **dict.fromkeys([*stated, *["integer"] * bool(real.is_integer)], True))
    if lost := sorted(real.assumptions0.items() - implied.assumptions0.items(), key=lambda x: (not x[1], x)):
        raise InputError(f"no condition can state the assumption {lost[0][0]}={lost[0][1]} of {x.name}")
    return Conditions(tuple(stated.values()), frozenset([own] if real.is_integer else []))


def _exact(source: object) -> sp.Basic:
    """Return a number of Python, NumPy, mpmath or SymPy as an exact one, and other SymPy objects as given."""
    if isinstance(source, sp.Float):
        return parse_number(repr(float(source)) if source._prec <= 53 else str(source))
    if isinstance(source, sp.Basic):
        return source
    if isinstance(source, Rational) and not isinstance(source, bool):
        return sp.Rational(int(source.numerator), int(source.denominator))
    if isinstance(source, mpmath.mpf) and mpmath.isfinite(source):
        return sp.Rational(*map(int, mpmath.libmp.to_rational(source._mpf_)))
    if isinstance(source, Real | Decimal) and not isinstance(source, bool) and source == source:
        return parse_number(re.sub(r"(?i)inf(inity)?", "oo", str(source)))
    raise InputError(f"expected a formula as text or as a SymPy expression, not {source!r}")
