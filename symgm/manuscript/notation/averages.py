"""Reading the means, variances, covariances, probabilities and indicators of a manuscript."""

import re

from symgm.formula.latex.identifiers import is_letter
from symgm.formula.rewrite import RELATIONS
from symgm.manuscript.notation.cursor import (
    OPENING,
    ManuscriptCursor,
)
from symgm.manuscript.notation.names import at_name, read_arguments, separators_of
from symgm.manuscript.notation.tree import (
    AVERAGES,
    Node,
    mul,
    power,
)

_AVERAGES = {
    "mean": r"\mathbb{E} E",
    "variance": r"\mathbb{V} V Var var",
    "covariance": r"\mathbb{C} Cov cov",
    "probability": r"\mathbb{P} P Pr Prob",
}
_AVERAGE_OF = {sign: kind for kind, signs in _AVERAGES.items() for sign in signs.split()}
_OF_EVENTS = {*RELATIONS, r"\in", r"\cap", r"\cup", r"\notin"}


def average_at(cursor: ManuscriptCursor) -> str | None:
    """Return the kind of the average whose sign is at the cursor, or None."""
    token, vocabulary = cursor.next, cursor.vocabulary
    kind = _AVERAGE_OF.get(token.text.removeprefix("\\") if token.text[1:] in _AVERAGE_OF else token.text)
    if kind is None or len(token.text) > 1:
        return kind
    ahead = 1
    while cursor.peek(ahead).text in ("_", "^"):
        ahead += 1 + cursor.span(ahead + 1)
    is_set_apart = token.font in ("upright", "text") or token.kind == "bold"
    if cursor.peek(ahead).text not in ("(", "[", r"\{"):
        is_next = at_name(cursor, ahead) or cursor.peek(ahead).text in (r"\frac", "|", r"\lvert")
        is_known = token.font == "upright" or ("E" in vocabulary.far.called and ahead == 1)
        return (
            kind if kind == "mean" and is_next and is_known and token.text not in vocabulary.numbers else None
        )
    if token.text in vocabulary.numbers or (token.text in vocabulary.near.bare and kind != "mean"):
        return None
    end, own = cursor.bracket(ahead)
    inside = cursor.tokens[cursor.index + ahead + 1 : end]
    has_variable = any(
        x.text in (r"\hat", r"\tilde") or (is_letter(x) and x.text.isupper()) or x.font for x in inside
    )
    if kind == "probability":
        return kind if has_variable or any(x.text in _OF_EVENTS for x in inside) else None
    is_listed = any(cursor.tokens[at].text in ",;" for at in separators_of(cursor, own)[:1])
    if kind == "variance":
        has_variable &= [x.text for x in inside] not in (["N"], ["T"])  # V(N) is more often a value
        return kind if (is_set_apart or has_variable) and not is_listed and ahead == 1 else None
    is_integral = ahead > 1 and not has_variable and cursor.peek(2).text in "123456789nk"  # as in E₁(x)
    return None if is_listed or is_integral else kind


def read_average(cursor: ManuscriptCursor, kind: str) -> Node:
    """Read an average. Without square brackets, E takes in the factors up to the next one."""
    token, scripts = cursor.advance(), cursor.scripts()
    exponent = cursor.read_at(scripts["^"]) if "^" in scripts else None
    below = "".join(x.text for x in cursor.tokens[slice(*scripts.get("_", (0, 0)))])
    cursor.used["called"] |= {"E"} if kind == "mean" else set()
    opening = cursor.next.text
    if opening not in ("(", "[", r"\{"):
        factors = [cursor.factor()]
        while cursor.at_factor() and not average_at(cursor) and cursor.next.before != ",":
            factors.append(cursor.factor())
        separators, items = "", [mul(*factors)]
    else:
        separators, items = read_arguments(cursor)
    count = 1 + len(re.match(",*", separators)[0])  # type: ignore[index]
    operands, given = items[:count], items[count:]
    if kind == "probability" and operands[1:]:
        operands = [Node("and", "", *operands)]
    kind = "variance" if kind == "covariance" and len(operands) == 1 else kind
    if len(operands) != AVERAGES[kind] or (kind != "probability" and operands[0].kind == "opaque"):
        raise cursor.error(token, "what “%s” applies to cannot be read")
    if (
        kind == "mean"
        and cursor.next.text == "^"
        and not given
        and cursor.spelling(1)[-1] not in ("T", r"\top")
    ):
        is_inside = operands[0].kind == "add" and opening == "("  # E(X − μ)² is the mean of the square
        is_plain = operands[0].kind in ("name", "pow")  # whose brackets would be needless
        if not is_plain and is_inside != cursor.is_other_way(
            "the power of a mean read the other way, inside or outside it"
        ):
            cursor.advance()
            operands = [power(operands[0], cursor.argument())]
    found = Node(kind, below, *operands, *given)
    return power(found, exponent) if exponent else found


def read_indicator(cursor: ManuscriptCursor) -> Node | None:
    """Read 1{x > 0}, 1_A or I(x > 0); or return None if no event follows the sign at the cursor."""
    ahead = 1 + (cursor.peek(1).text == "_")
    if cursor.peek(ahead).text not in OPENING:
        return None
    end, own = cursor.bracket(ahead)
    if len(own) == 1 and cursor.tokens[own[0]].text in OPENING:
        ahead, own = ahead + 1, cursor.bracket(ahead + 1)[1]
    if not any(cursor.tokens[at].text in _OF_EVENTS for at in own):
        return None
    cursor.index += ahead
    events, cursor.index = read_arguments(cursor)[1], end + 1
    return Node("indicator", "", events[0] if len(events) == 1 else Node("and", "", *events))
