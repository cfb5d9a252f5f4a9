"""Signs that a relation in a manuscript is not meant for all the values in the stated ranges.

Some lie in its form. Others lie in the words around its display, which may define, suppose, or say when it
holds. The comments are trusted, so only plain wording, right next to the display, casts a doubt.
"""

import re
from collections.abc import Sequence

import sympy as sp

from symgm.formula.build import CONSTANTS
from symgm.formula.conditions import Conditions
from symgm.formula.nodes import Expectation, divergent_parts
from symgm.formula.read import Chain
from symgm.formula.write.plain import to_text
from symgm.manuscript.environments import Passage
from symgm.manuscript.scope import Definitions, Scope, head_of, names_in

_TRANSCENDENTAL = (sp.exp, sp.log, sp.sin, sp.cos, sp.tan, sp.tanh, sp.erf, sp.erfc, sp.polygamma)
_CALL = re.compile(r"e\s*\^|\\(exp|ln|log|(?:arc)?(?:sin|cos|tan|cot|sec|csc)|[pP]si|Phi|Gamma|operatorname)")
_END = r"[^\w.$]*$"
_DEFINING = re.compile(
    r"(?i)\b(?:(?:let|put|set|take|choose|where|ha(?:s|ve) (?:the )?density)(?: now| instead)?"
    r"|consider(?: now| instead| next)?(?: (?:the|an?)(?: \w+)? (?:function|density|map|case))?"
    rf"|(?:(?:re)?define|denote)(?:d?(?: now| instead| by| as)?|\b[^.,;]* (?:by|as))){_END}"
)
_NAMING = re.compile(r"(?i)\b(?:with|here|writ(?:e|ing)|[sl]etting|putting) *$")  # of an inline formula
_SUPPOSING = re.compile(
    r"(?i)\b(?:(?:solv(?:es?|ing(?!,))|(?:solutions?|roots?) (?:of|to)|determined by|chosen so|such that"
    r"|subject to|iff?|when(?:ever)?|provided|suppose|assume|requires?|condition|constraint|not true|false"
    r"|(?:likelihood|score|estimating|quadratic|point) equation)(?: that| is)?(?: (?:the|an?) equation)?"
    r"|(?:set|equat)\w* [^.,]*to (?:zero|\$0\$),?(?: \w+){0,2}"
    rf"|for (?:\w+ ){{0,2}}(?:(?:large|small|some) \$[^$]*\$|\$[^$]*\$ (?:\w+ly )?(?:large|small))"
    rf"(?: enough)?,?(?: we \w+)?){_END}"
)
_ABSURD = "absurd|impossible|contradict|cannot (?:be|hold|happen)"
_FOLLOWING = re.compile(
    r"[, ]*(?:which )?(?:holds )?(?:has (?:\w+ ){1,3}(?:root|solution)|(?:if and )?only\b|is false|fails"
    rf"|(?:(?:is|an?|and|but|this|that|\w+ly) )*(?:{_ABSURD})\w*"
    r"|for (?:\w+ ){0,2}(?:\$[^$]*\$ (?:\w+ly )?)?(?:large|small|some)\b)"
)
_RESTRICTION = re.compile(  # an equation is one only if the display follows at once
    r"(?i)(?:,|\b(?:for|all|any|every|each|when\w*|if|provided|that|let|fix|suppose|assum\w+|at|on|with|where"
    r"|(?:tak|choos|set|put)\w*|case|range|and)) \$([^$=]*|[^$]*(?=\$(?:\W+\w+){0,3}\W*$))\$"
)
_RESTRICTING = re.compile(r"[, ]*(?:which )?(?:is |holds )?(?:valid )?(?:for|when|if|provided|at|where)")
_FULL_STOP = re.compile(r"(?<!\.[eg])\.(?: |$)|\\(?:begin|end|item|\w*section)\b")


def range_doubt(chain: Chain, stated: Conditions) -> str | None:
    """Return a doubt if a symbol lacks a range or a law in `stated`, with a comment that would settle it."""
    sides = sp.Tuple(*chain.sides)
    random = {x for x, _ in stated.laws}
    lawless = [mean for mean in sides.atoms(Expectation) if not mean.free_symbols & random]
    if inside := sorted(sp.Tuple(*lawless).free_symbols, key=str):
        return f"{inside[0]} has no law; to have it checked, add “% symgm: where {inside[0]} ~ LAW”"
    missing = sorted(sides.free_symbols - stated.symbols, key=str)
    if not missing:
        return None
    wanted = ", ".join(filter(None, [to_text(stated), *(f"{x} real" for x in missing)]))
    advice = f"if it is meant for all values, add “% symgm: where {wanted}”, or narrower ranges"
    return f"no range is stated for {', '.join(map(str, missing))}; {advice}"


def form_doubt(chain: Chain, written: Sequence[str], opens: bool, defined: Definitions) -> str | None:
    """Return a doubt if a relation's very form shows that it picks out values.

    `written` is the source of its two sides, and it `opens` if it is the first of a chain.
    """
    left, right = chain.sides
    names = [head.name if head and not head.parameters else None for head in map(head_of, written)]
    if names[0] and names[0].name in CONSTANTS and left.is_number and right.free_symbols:
        return f"{names[0]} may not be the constant here"
    for name, side, other, leads in zip(names, (left, right), (right, left), (opens, False), strict=True):
        if name == side and (leads or other.is_number) and not _could_follow(name, other, chain.where):
            return f"it gives {name} a value or a range"
    if any({*need.args} == {left, right} for need in chain.where.relations if need.is_Relational):
        return "it may be one of several cases"
    equals_number = chain.operators == ("=",) and right.is_number
    if equals_number and _cannot_be_constant(left, written[0], right, defined):
        return "it has the form of an equation to be solved"
    return None


def may_be_solved(chain: Chain, written: Sequence[str], defined: Definitions) -> bool:
    """Tell whether no slip could have made this equation of an identity, as with x² = x + 1.

    An identity has each symbol, and some transcendental function, more than once, and rearranges something.
    """
    sides, text = sp.Tuple(*chain.sides), " = ".join(written)
    names = names_in(text)
    if chain.operators != ("=",) or any(divergent_parts(sides)) or sides.has(sp.Derivative):
        return False
    fixed = sp.Tuple(*(need for need in chain.where.relations if isinstance(need, sp.Eq)))
    if any(name in defined or fixed.has(name) for name in names):
        return False
    calls = [call for call in sides.atoms(*_TRANSCENDENTAL) if call.free_symbols]
    is_alone = len(calls) == 1 == len(_CALL.findall(text))
    is_plain = all(side.is_polynomial() for side in sides) and not re.search(r"[(\[]|\\[a-z]*frac", text)
    return is_alone or is_plain or any(names.count(x) == 1 for x in sides.free_symbols)


def possible_matrices(chain: Chain, written: str, stated: Conditions, scope: Scope) -> str:
    """Return the list of capitals without a range, if there are several and the text speaks of matrices."""
    names = sp.Tuple(*chain.sides).free_symbols | (set(names_in(written)) & scope.definitions.keys())
    capitals = sorted(x.name for x in names - stated.symbols if x.name[0].isupper() and x.name != "T")
    return ", ".join(capitals) if capitals[1:] and re.search("matri[xc]", scope.words) else ""


def _could_follow(name: sp.Symbol, other: sp.Expr, where: Conditions) -> bool:
    """Tell whether a relation between `name` and `other` could be a consequence of the conditions."""
    stated = [relation for relation in where.relations if relation.has(name)]
    tied = any(isinstance(r, sp.Eq) or r.free_symbols & other.free_symbols for r in stated)
    return tied or other.has(name, Expectation)


def _cannot_be_constant(left: sp.Expr, written: str, right: sp.Expr, defined: Definitions) -> bool:
    """Tell whether left = right is like eˣ = 2 or f′(x) = 0, which nobody would offer as identities."""
    if not left.free_symbols or any(divergent_parts(left)):
        return False
    if any(x in defined and not defined[x].head.parameters for x in names_in(written)):
        return False
    expanded = left.is_Add and left.is_polynomial() and not re.search(r"[(\[]", written)
    once = any(names_in(written).count(x) == 1 for x in left.free_symbols)
    return bool(expanded or once or (isinstance(left, sp.Derivative) and right == 0))


def defines(passage: Passage) -> bool:
    """Tell whether the words before a formula announce a definition."""
    is_naming = passage.kind == "inline" and _NAMING.search(passage.before)
    return bool(is_naming or _DEFINING.search(passage.before))


def explains(passage: Passage) -> bool:
    """Tell whether the passage says what a name in the display before it stands for."""
    return passage.kind == "inline" and passage.before.strip(", ") in ("where", "with")


def supposition(display: Passage) -> str | None:
    """Return a doubt if its sentence makes the display a hypothesis, an equation or an asymptotic claim."""
    found = filter(None, (_SUPPOSING.search(display.before), _FOLLOWING.match(display.after)))
    doubts = (f"with “{words[0].strip(' :,')}”, it may be an equation or a condition" for words in found)
    return max(doubts, key=is_firm, default=None)


def is_firm(doubt: str) -> bool:
    """Tell whether the words that a doubt quotes leave no room for an identity, unlike "such that"."""
    firm = f"sol[uv]|root|equat|zero|false|fails|not true|suppose|assume|{_ABSURD}"
    return bool(re.search(f"(?i)“[^”]*(?:{firm})", doubt))


def goes_on(display: Passage) -> bool:
    """Tell whether the display is in the sentence of the one before it, or draws a conclusion from that."""
    return bool(re.fullmatch(r"[., ]*(?:[a-z]|Then|Hence|Thus|Therefore)[^.]*", display.before))


def restrictions(display: Passage) -> list[str]:
    """Return the inline formulas that may say when it holds, as in "for $n \\ge 3$" and "Let $x<1$. Then"."""
    *_, earlier, lead = "", *_FULL_STOP.split(display.before)
    texts = [lead, earlier if re.search(r"(?i)\b(?:let|take|fix|suppose|assume)\b", earlier) else ""]
    if _RESTRICTING.match(display.after):
        texts.append(" " + _FULL_STOP.split(display.after)[0])
    return [math for text in texts for math in _RESTRICTION.findall(text.partition("equality")[0])]
