r"""Reading names and calls: x′, \hat\beta_{t+1}, Δs, p(x | y) and Bias(T) are all unknowns."""

import itertools
import re

from symgm.formula.latex.grammar import decimal_at
from symgm.formula.latex.identifiers import GREEK, is_letter
from symgm.formula.rewrite import RELATIONS
from symgm.manuscript.notation.cursor import ACCENTS, COUNTING_LETTERS, OPENING, ManuscriptCursor
from symgm.manuscript.notation.tree import EULER, PI, PLACEHOLDER, Node, name, number, power

GIVEN = r"\mid"
SEPARATORS = (",", ";", GIVEN, r"\|")

_OTHER_LETTERS = re.compile(r"\\math(?:cal|bb)\{\w+\}|\\(?:varpi|varsigma|hbar|imath|jmath)")
_MARKS = {"*": "*", "'": r"\prime", r"\dagger": r"\dagger", "+": "+", "-": "-", r"\circ": r"\circ"}
_ALL = (r"\bullet", ".")  # in the place of an index that has been summed over
_FUNCTION_LETTERS = {*"fghFG", r"\Phi", r"\phi", r"\psi", r"\Gamma", r"\zeta", r"\ell"}
_NUMBER_LETTERS = {*"abckmnN", r"\alpha", r"\beta", r"\gamma", r"\lambda", r"\sigma", r"\theta", r"\epsilon"}


def at_name(cursor: ManuscriptCursor, ahead: int = 0) -> bool:
    """Tell whether a name starts `ahead` tokens after the cursor."""
    token = cursor.peek(ahead)
    is_phrase = bool(token.font) and bool(re.fullmatch(r"[a-zA-Z][\w .-]*", token.text))
    if token.text == r"\nabla":  # ∇g is one more unknown
        return is_letter(cursor.peek(ahead + 1)) or cursor.peek(ahead + 1).text in ACCENTS
    return (
        is_letter(token) or is_phrase or token.text in ACCENTS or bool(_OTHER_LETTERS.fullmatch(token.text))
    )


def read_base(cursor: ManuscriptCursor) -> Node:
    """Read a letter or a word, with its accents."""
    token = cursor.advance()
    if token.text in ACCENTS:
        is_braced, end = cursor.next.text == "{", cursor.index + cursor.span()
        is_bare = not is_braced and at_name(cursor)
        inner = cursor.nested(lambda: read_base(cursor)) if is_bare else cursor.attempt(cursor.argument, end)
        if inner is None or (inner.kind != "name" and not is_bare):
            cursor.index = cursor.tokens.index(token)
            return cursor.opaque(end)
        letter, raised, marks = inner.name.partition("^")
        return (
            inner if inner.kind != "name" else name(f"{token.text}{{{letter}}}{raised}{marks}", *inner.args)
        )
    label = token.text
    if token.font and len(label) > 1:
        label = rf"\mathrm{{{_plain(label)}}}"
    elif not (label.isascii() and (label[0] == "\\" or label.isalpha())):
        raise cursor.error(token, "“%s” is not notation that symgm reads")
    if label == r"\nabla" or (label == r"\Delta" and _is_increment(cursor)):
        inner = cursor.nested(lambda: read_base(cursor))
        return name(rf"{label} {inner.name}", *inner.args) if inner.kind == "name" else inner
    return name(rf"\boldsymbol{{{label}}}" if token.kind == "bold" else label)


def _is_increment(cursor: ManuscriptCursor) -> bool:
    is_close = is_letter(cursor.next) and cursor.next.before != "," and cursor.next.text != r"\Delta"
    return is_close and r"\Delta" not in cursor.vocabulary.numbers


def read_name(cursor: ManuscriptCursor, base: Node | None = None) -> tuple[Node, list[Node | str]]:
    """Read a name with its indices and marks. Return it, and the exponents and "T"s among those."""
    found, raised = base or read_base(cursor), list[Node | str]()
    while found.kind == "name" and cursor.next.text in ("_", "^", "'"):
        token = cursor.advance()
        spelt = ["'"] if token.text == "'" else cursor.spelling()
        length = 0 if token.text == "'" else cursor.span()
        if token.text == "_":
            found = found.with_args(*read_indices(cursor), *found.args)
            if spelt[0] == "(" and spelt[-1] == ")":  # an order statistic is not one of the Xᵢ
                found = _marked(found, r"\mathrm{ord}")
        elif marks := transposition(cursor, spelt, found):
            cursor.index += length
            raised += marks
        elif spelt and (set(spelt) <= _MARKS.keys() or _is_word(cursor, length)):
            cursor.index += length
            found = _marked(found, "".join(_MARKS.get(x) or rf"\mathrm{{{_plain(x)}}}" for x in spelt))
        elif _is_upper_index(cursor, spelt, found):
            end, cursor.index = cursor.index + length, cursor.index + 2
            inner = cursor.attempt(cursor.formula, end - 2) or cursor.opaque(end - 2)
            found, cursor.index = found.with_args(*found.args, Node("upper", "", inner)), end
        else:
            raised.append(cursor.argument())
    return found, raised


def _marked(found: Node, marks: str) -> Node:
    letter, _, earlier = found.name.partition("^")
    return name(f"{letter}^{{{earlier[1:-1]}{marks}}}", *found.args)


def _plain(text: str) -> str:
    """Return a label's letters and digits. Those beyond ASCII become their codes, and so stay apart."""
    return "".join(x if x.isascii() else f"U{ord(x):04X}" for x in text if x.isalnum())


def _is_word(cursor: ManuscriptCursor, length: int) -> bool:
    return length == 1 and cursor.next.font in ("upright", "text") and cursor.next.text != "e"


def _is_upper_index(cursor: ManuscriptCursor, spelt: list[str], base: Node) -> bool:
    if spelt[:1] != ["("] or cursor.bracket(1)[0] != cursor.index + len(spelt) or base.name == "e":
        return False
    return len(spelt) == 3 or not cursor.is_other_way("an exponent in brackets as a power")


def transposition(cursor: ManuscriptCursor, spelt: list[str], base: Node) -> list[Node | str]:
    """Return ["T"] if a superscript that is spelt so transposes the base; [−1, "T"] for −T; and else []."""
    mark, vocabulary = spelt[-1] if spelt and spelt[:-1] in ([], ["-"]) else "", cursor.vocabulary
    is_number = mark in vocabulary.near.bare or mark in vocabulary.numbers
    may_transpose = mark in ("T", *vocabulary.transposes) and bool(base.labels - {"e"}) and not is_number
    if mark == "'" and base.kind == "name" and cursor.next.text == "(" and base.letter in _FUNCTION_LETTERS:
        return []
    return [*[number(-1)] * (len(spelt) - 1), "T"] if mark == r"\top" or may_transpose else []


def with_raised(value: Node, raised: list[Node | str]) -> Node:
    """Return the value with these exponents and transposes."""
    for mark in raised:
        value = power(value, mark) if isinstance(mark, Node) else Node("transpose", "", value)
    return value


def read_indices(cursor: ManuscriptCursor) -> list[Node]:
    """Read a subscript. Counting letters, digits and arithmetic are indices, and all else is a label."""
    spelt, end = cursor.spelling(), cursor.index + cursor.span()
    if not spelt or not spelt[0]:
        raise cursor.unexpected()
    if cursor.next.text != "{":
        if cursor.next.text in ACCENTS:
            return [cursor.opaque(end + cursor.span(1))]
        return [_index(cursor, cursor.advance().text)]
    indices, own = list[Node](), cursor.bracket()[1]
    cuts = [cursor.index, *(at for at in own if cursor.tokens[at].text == ","), end - 1]
    for start, stop in itertools.pairwise(cuts):
        cursor.index, texts = start + 1, [token.text for token in cursor.tokens[start + 1 : stop]]
        is_short = all(
            is_letter(x) or x.text.isdigit() or x.text in _ALL for x in cursor.tokens[start + 1 : stop]
        )
        singles = [_index(cursor, text) for text in texts] if is_short else []
        if len(singles) > 2 and any(x.kind == "label" and x.name != _ALL[0] for x in singles):
            indices.append(Node("label", rf"\mathrm{{{_plain(''.join(texts))}}}"))
        elif singles and not (len(cuts) > 2 and "".join(texts).isdigit()):
            indices += singles
        else:
            indices.append(cursor.attempt(cursor.formula, stop) or cursor.opaque(stop))
    cursor.index = end
    return indices


def _index(cursor: ManuscriptCursor, text: str) -> Node:
    if text in _ALL:
        return Node("label", _ALL[0])
    if text.isdigit():
        return number(text)
    if text in COUNTING_LETTERS or text in cursor.vocabulary.near.summed or text in cursor.used["summed"]:
        return name(text)
    is_letter_alone = text[1:] in GREEK or (len(text) == 1 and (text.isalpha() or text in "+-*"))
    return Node("label", text if is_letter_alone and text.isascii() else rf"\mathrm{{{_plain(text)}}}")


def read_named(cursor: ManuscriptCursor, base: Node | None = None) -> Node:
    """Read a name with its powers, or a call of it."""
    found, raised = read_name(cursor, base)
    if found.kind != "name":
        return found
    is_constant = not found.args and found.name in ("e", r"\pi") and "T" not in raised
    is_constant &= found.name not in cursor.vocabulary.numbers or (found.name == "e" and bool(raised))
    if (
        (is_constant and found.name == "e" and raised)
        or "T" in raised
        or not _is_called(cursor, found, raised)
    ):
        cursor.used["bare"] |= {found.family} if cursor.next.text not in OPENING or raised else set()
        return with_raised({"e": EULER, r"\pi": PI}[found.name] if is_constant else found, raised)
    if raised == [number(-1)]:
        found, raised = _marked(found, "-1"), []
    separators, arguments = read_arguments(cursor)
    letter, _, marks = found.name.partition("^")
    order = marks.count(r"\prime") if not marks.replace(r"\prime", "").strip("{}") else 0
    if not (order and len(arguments) == 1):
        return with_raised(Node("call", separators, found, *arguments), raised)
    return with_raised(
        primed(Node("call", "", name(letter, *found.args), PLACEHOLDER), order, *arguments), raised
    )


def primed(body: Node, order: int, at: Node) -> Node:
    """Return the derivative of this order in PLACEHOLDER, at a point."""
    for _ in range(order):
        body = Node("derivative", "", body, PLACEHOLDER)
    return Node("at", "", body, PLACEHOLDER, at)


def _is_called(cursor: ManuscriptCursor, found: Node, raised: list[Node | str]) -> bool:
    """Tell whether the bracket after a name holds its arguments, and is no factor."""
    if cursor.next.text not in ("(", "[", r"\{"):
        return False
    (end, own), vocabulary, family = cursor.bracket(), cursor.vocabulary, found.family
    if not own or separators_of(cursor, own) or any(cursor.tokens[at].text in RELATIONS for at in own):
        cursor.used["called"].add(family)
        return True
    is_bare = family in vocabulary.near.bare or family in vocabulary.numbers
    is_word = found.name.startswith((r"\mathrm", r"\mathcal"))
    if cursor.next.text == "(" and _holds_one_item(cursor, end):
        is_unclear = is_bare or (
            bool(raised) and family not in vocabulary.far.called | vocabulary.near.called
        )
        is_raised = end + 1 < len(cursor.tokens) and cursor.tokens[end + 1].text in ("^", "!")
        is_likely = not (is_bare and (is_raised or raised))
        cursor.used["called"] |= {family} if is_likely else set()
        return is_likely != (is_unclear and _is_other_way(cursor, found))
    if family in vocabulary.near.called:
        return not is_bare or _is_other_way(cursor, found)
    if is_bare or (cursor.next.before == "," and not is_word and found.letter not in _FUNCTION_LETTERS):
        return family in vocabulary.far.called and _is_other_way(cursor, found)
    if family in vocabulary.far.bare and found.letter not in "fg":
        return (family in vocabulary.far.called or is_word) != _is_other_way(cursor, found)
    if family in vocabulary.far.called or found.letter in _FUNCTION_LETTERS or is_word:
        return True
    is_number = found.letter in _NUMBER_LETTERS or found.name == r"\pi" or bool(raised)
    is_number |= found.is_capital and cursor.has_matrices
    return not is_number and cursor.next.text == "("


def _is_other_way(cursor: ManuscriptCursor, found: Node) -> bool:
    return cursor.is_other_way(
        f"the bracket after ${found.name}$ read the other way, as a factor or an argument"
    )


def _holds_one_item(cursor: ManuscriptCursor, end: int) -> bool:
    """Tell whether the bracket holds just a number, a name or a call, which no product would bracket."""
    start, cursor.index = cursor.index, cursor.index + 1
    while cursor.next.text in ACCENTS:
        cursor.advance()
    cursor.index += len(decimal_at(cursor)) or (
        cursor.span() if at_name(cursor) or cursor.index > start + 1 else 0
    )
    while cursor.next.text in ("_", "'") or (cursor.next.text == "^" and cursor.spelling(1) == ["*"]):
        cursor.index += 1 if cursor.next.text == "'" else 1 + cursor.span(1)
    if cursor.next.text == "(" and cursor.peek(-1).text in _FUNCTION_LETTERS:
        cursor.index = cursor.bracket()[0] + 1
    found, cursor.index = cursor.index == end, start
    return found


def separators_of(cursor: ManuscriptCursor, own: list[int]) -> list[int]:
    """Return the indices of the separators among a bracket's `own` tokens. An unpaired bar is one."""
    tokens = cursor.tokens
    found = [at for at in own if tokens[at].text in (",", ";", GIVEN)]
    for bar in ("|", r"\|"):
        bars, is_open = [at for at in own if tokens[at].text == bar], False
        for at in bars if len(bars) % 2 or (bars[1:] and bars[0] + 1 == bars[1]) else ():
            opens = tokens[at - 1].text in (*OPENING, *RELATIONS, *SEPARATORS, "+", "-") or at - 1 in found
            found += [] if is_open or opens else [at]
            is_open = opens and not is_open
    return sorted(found)


def read_arguments(cursor: ManuscriptCursor) -> tuple[str, list[Node]]:
    """Read a bracket, and return its separators and its items. An item that is not read is opaque."""
    end, own = cursor.bracket()
    cuts, items = [cursor.index, *separators_of(cursor, own), end], []
    for start, stop in itertools.pairwise(cuts):
        separator, cursor.index = cursor.tokens[stop], start + 1
        cursor.tokens[stop] = separator._replace(text=",")  # so that no bar opens there
        item = cursor.attempt(lambda: cursor.nested(cursor.condition), stop)
        items.append(item or cursor.opaque(stop))
        cursor.tokens[stop] = separator
    cursor.index = end + 1
    signs = (cursor.tokens[at].text for at in cuts[1:-1])
    return "".join(sign if sign in ",;" else "|" for sign in signs), items
