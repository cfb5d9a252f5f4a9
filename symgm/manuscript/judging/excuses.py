"""Why the failure of a relation may show no error: its words, its signs or its very form make it no claim."""

from collections.abc import Sequence
from itertools import permutations

from symgm.formula.read import Chain
from symgm.manuscript.context.conventions import TOPIC_OF, letter_of, usual_function
from symgm.manuscript.context.facts import Fact
from symgm.manuscript.derivation import APPROXIMATE, Derivation
from symgm.manuscript.judging import stated
from symgm.manuscript.notation.to_sympy import symbol_of
from symgm.manuscript.notation.tree import ARITHMETIC, AVERAGES, BINDERS, EULER, PI, TWO, Node, name
from symgm.manuscript.notation.write import write

TABLE_ERROR = 0.003  # of a value of Φ whose argument was rounded to two decimals, or 1.96 to 2
SCALES = (2, 3, 5, 6, 9)  # the powers of 10 in which authors state rates and totals

_LINEAR = {"relation", "constant", "number", "name", "add", "neg", "div", "mul"}


def doubt_of(own: Derivation, place: int, link: Node) -> str | None:
    """Return a doubt that the relation at this place is claimed for all values, from its signs and words."""
    item = own.statement.relations[place]
    if link.name == APPROXIMATE:
        return "≈ does not say how many digits are right; to have them checked, write ="
    if item.at.text == r"\equiv" and "congruences" in own.topics:
        return "≡ may be a congruence"
    if item.sign == ":=" or (own.is_announced and not place):
        return "it is a definition"
    if item.sign == r"\to" and link.args[1].free - link.args[0].free:
        return "what it tends to still varies"
    return own.statement.doubt or item.doubt or (None if place else own.supposition)


def own_letter(own: Derivation, link: Node, facts: Sequence[Fact]) -> str | None:
    """Return a doubt if a letter such as ψ was taken as a usual function that the text never names."""
    defined = {letter_of(x.left) for x in facts if x.left.kind in ("name", "call")}
    for letter in sorted({letter_of(x) for x in link.of_kind("call", "name") if usual_function(x)} - defined):
        if TOPIC_OF.get(letter) not in (None, *own.topics):
            sign = "(a)ₙ" if letter == "()" else letter
            return f"{sign} may be the author's own, as the text never says “{TOPIC_OF[letter]}”"
    return None


def gives_value(own: Derivation, place: int, link: Node, chain: Chain, facts: Sequence[Fact]) -> str | None:
    """Return a doubt if the relation may give a name its value, as u = 1 + t and p ≥ 3 do."""
    left, right = chain.sides
    if not link.free - {name(r"\Phi")} and link.kinds <= {*ARITHMETIC, "relation", "call", "function"}:
        if excuse := _of_arithmetic(own, link, chain):
            return excuse
    elif len(constants := {PI, EULER} & {*link.parts}) == 1 and link.kinds <= _LINEAR:
        return f"{constants.pop().name} may not be the constant here"
    written = {symbol_of(x) for x in link.free}
    for side, other, leads in ((left, right, not place), (right, left, False)):
        is_tied = any(x.has(side) and x.free_symbols & other.free_symbols for x in chain.where.relations)
        is_free = not (is_tied or other.has(side) or link.kinds & {*AVERAGES})
        if side in written and (leads or other.is_number) and is_free:
            return f"it gives {side} a value or a range"
    values = (x for x in facts if x.is_value and x.left == link.args[0])
    if link.name == "=" and not link.args[1].free and any(x.right.kinds <= {"number", "neg"} for x in values):
        return f"{write(link.args[0])} may have a new value here"
    head = own.sides[0].node
    if link.name == "=" and link.free and link.args[1].name == "0" and head and "derivative" in head.kinds:
        return "it may set a derivative to 0"
    return None


def _of_arithmetic(own: Derivation, link: Node, chain: Chain) -> str | None:
    """Return a doubt if plain arithmetic that fails may use a table, a unit, or π or e as a variable."""
    left, right = chain.sides
    if not (left.is_number and right.is_number and left.is_finite and right.is_finite):
        return None
    if link.free and any(chain.printed) and abs(left - right) < TABLE_ERROR:
        return "it is as near as a printed table of the normal law may come"
    if r"\%" in "".join(own.statement.sides) and "add" in link.kinds:
        return "its percentages may not be meant as fractions"
    if link.name == "=" and any(
        abs(a * 10**k - b) < abs(b) / 100 for k in SCALES for a, b in permutations(chain.sides)
    ):
        return "one side may be in percent, thousands or millions"
    is_exponential = any(x.args[0] == EULER and x.args[1] != TWO for x in link.of_kind("pow"))
    letters = [x for x in link.of_kind("constant") if x == PI or (x == EULER and not is_exponential)]
    is_lone = letters and not all(letters[0] in side.parts for side in link.args)
    if is_lone and not link.of_kind("call", "function") and abs(left - right) > abs(left) / 20:
        return f"{letters[0].name} may not be the constant here"
    return None


def may_be_own_function(link: Node, chain: Chain) -> bool:
    """Tell whether a value such as Γ(1) = 0.6 is so far off that its letter may be another function."""
    call, value = link.args
    if (
        call.kind != "call"
        or value.kind != "number"
        or (letter_of(call) == r"\Gamma" and "." not in value.name)
    ):
        return False
    left, right = chain.sides
    return bool(left.is_number and abs(left - right) > abs(left) / 5)


def is_to_be_solved(own: Derivation, link: Node, chain: Chain) -> bool:
    """Tell whether an equation that is no identity has the form of one that picks out some values."""
    written, right = {symbol_of(x) for x in link.free}, chain.sides[1]
    is_plain = link.kinds.isdisjoint((*BINDERS, *AVERAGES, "derivative"))
    if link.name != "=" or not written or not is_plain or not written <= own.comment.scalars.symbols:
        return False
    if own.statement.relations[1:] and not right.is_number:
        return False
    is_rearranged = link.args[0].free == link.args[1].free and (link.size > 20 or len(written) > 1)
    return not is_rearranged and (right.is_number or stated.has_solutions(chain))
