"""What the words around a formula say of it. Only plain wording, within its own sentence, is heeded."""

import re
from collections.abc import Iterator

from symgm.manuscript.source.passages import Passage

_OTHERS = r"(?:[$¶](?:, ?| and | or |, and | ))*"  # the formulas of a list before this one
_WORD = r"(?:[\w$-]+,? )"
LAW_NAMES = "poisson|binomial|geometric|normal|gaussian|uniform|exponential"
_ROLES = "rate|scale|mean|standard deviation|precision"  # of a law's parameter
_NOUNS = (
    r"matri(?:x|ces)|vectors?|scalars?|random (?!number)\w+|integers?|reals?"
    r"|(?:real |whole |natural )?numbers?"
    rf"|constants?|positive|(?:non-?)?negative|symmetric|invertible|definite|general|arbitrary|{_ROLES}"
)
_BEFORE = re.compile(rf"(?i)({_WORD}{{0,3}}?(?:{_NOUNS})),? {_OTHERS}$")
_AFTER = re.compile(
    rf"(?i)(?:(?:,| and| or|, and)? ?\$)* ?(?:is|are|(?:now )?be|denotes?|as) (?:an? |the |any |two )?"
    rf"((?:(?!of |with |and |in |to |for |from )[\w$-]+,? ){{0,4}}(?:{_NOUNS}|{LAW_NAMES}))\b"
)
_LINKS = re.compile(r"(?i).*\b(?:of|with|to|in|for|from|by|and|is|are|an?|the|any|all) ")
_DEFINING = re.compile(
    r"(?i)(?:\b(?:let|put|set|take|choose|where|consider|(?:re)?define[ds]?|denote[ds]?)"
    r"(?: now| instead| by| as)?"
    r"|\b(?:define|denote)\b[^.,;]* (?:by|as)|\b(?:writ(?:e|ing)|[sl]etting|putting|with)(?=\$))[ :,]*\$?$"
)
_SUPPOSING = re.compile(
    r"(?i)\b(?:solv(?:es?|ing)|(?:solutions?|roots?) (?:of|to)"
    r"|such that|subject to|iff?|when(?:ever)?|suppose"
    r"|assum(?:e|ing)|not true|false|(?:large|small|some) \$|for \$ (?:\w+ly )?(?:large|small))"
    r"(?: that| enough)?(?: (?:the|an?) equation)?(?:,? we \w+)?[ :,]*$"
    r"|\b(?:set|equat)\w* [^.,]*to (?:zero|\$)[^$¶]{0,30}$"
)
_DENYING = re.compile(
    r"(?i)[, ]*(?:which |and this |but this )?(?:holds )?"
    r"(?:(?:is |an? |\w+ly )*(?:absurd|impossible|contradict|false)"
    r"|(?:\. )?(?:(?:this|that|it) (?:is |does )(?:an? )?(?:not|wrong|false|contradict)|[\w ]*\bno solution)"
    r"|fails|cannot|has (?:\w+ ){1,3}(?:root|solution)|(?:if and )?only\b"
    r"|for (?:[\w$]+ ){0,3}(?:large|small|some)\b)"
)
# Words anywhere in a sentence that leave its display unclaimed, or make its = mean something else.
_UNCLAIMED = re.compile(
    r"(?i)\b(?:would|mistake|fallacy|find the error|tempting|true or false|whether|contradiction|modulo"
    r"|in binary|the field|diverges|ignoring|dropping|up to an?)\b|\?"
)
_GIVING = re.compile(
    r"(?i)\b(?:for|when|if|at|with|where|since|as|because|using|that|\w*(?:let|set|put|tak|choos|fix|substitut"
    r"|plugg?|suppos|assum|writ)\w*)(?: in)?,? (?:\$(?:, ?| and |, and ))*$"
)
_DENSITY = re.compile(r"(?i)(?P<density>densit|\bp\.?d\.?f\b)|(?P<mass>\bp\.?m\.?f\b|mass function)")
_NOT_A_DENSITY = re.compile(
    r"(?i)spectral|mass dens|l.vy|symmetric|piece|prior|inflated|(?:survival|characteristic) function"
    r"|proportional|up to|normali[sz]|improper|kernel|joint|\blog|\bnot\b"
)
_LIST = r"\$(?:(?:, ?| and |, and )\$)*"
_IID = r"\bi\.? ?i\.? ?d\b\.?"
_ADJECTIVE = (
    rf"(?<!not )(?<!n't )(?<!non-)(?<!wise )(?<!rily )(?<!nally )(?<!arly )(?:\bindependent(?:ly)?\b|{_IID})"
    r"(?! (?:of|given|conditional\w*|increments|innovations|pairs|variable\b))"
)
_PLAIN_WORDS = r"(?:(?!(?:of|with|in|to|for|from|on|let|then|so|if)\b)[\w-]+,? )"
_INDEPENDENT = re.compile(
    rf"(?i)(?P<subjects>{_LIST}),? (?:(?:are|be|is) )?{_PLAIN_WORDS}{{0,3}}?{_ADJECTIVE}"
    rf"|{_ADJECTIVE},? {_PLAIN_WORDS}{{0,6}}?(?P<objects>{_LIST})"
    r"|(?<!\$, )(?<!\$ and )(?P<pair>\$ (?:is |be )?independent of \$)"
    rf"|(?<!nal )(?<!wise )(?<!ear )\bindependence\b(?! of [a-z]* ?increments)|\bare {_ADJECTIVE}"
)
_MOMENTS = re.compile(
    r"(?:with|has|have|having) (?:a |the )?(?:common |finite )?(?:mean|expectation|expected value)"
    r" (?P<mean>\$)"
    r"(?:,? and (?:a )?(?:common |finite )?variance (?P<variance>\$))?"
)
_DEPENDENT = re.compile(r"(?i)(?<!un)correlat|\bdependent|(?:not|n't) (?:\w+ly )?independent")
_CONDITIONAL = re.compile(r"(?i)\b(?:if|when(?:ever)?|at|case)\b[^.;]*$")
_GOING_ON = re.compile(r"\s*(?:Then|Hence|Thus|There|So\b|This|That|We (?:get|have|obtain|find))")
_IDENTICAL = re.compile(rf"(?i)(?<!not )identically|{_IID}")


def description(passage: Passage) -> str:
    """Return the words that say what an inline formula is, such as "positive definite matrices"."""
    before, after = (
        _BEFORE.search(f"{passage.before[-120:]} "),
        _AFTER.match(f" {passage.after[:120]}".replace(" ,", ",")),
    )
    return " ".join([_LINKS.sub("", before[1]) if before else "", after[1] if after else ""]).lower().strip()


def defines(passage: Passage) -> bool:
    """Tell whether the words before a formula announce a definition."""
    before = passage.before[-120:]
    if passage.kind == "inline":
        before = re.sub(r"(?:\$(?:,| and|, and) ?)+$", "", before)
    return bool(_DEFINING.search(before.strip() + "$" * (passage.kind == "inline")))


def explains(passage: Passage) -> bool:
    """Tell whether a formula says what a name in the display before it stands for."""
    return (
        bool(re.search(r"¶[^¶]*\b(?:where|with|since|because|using)\b|¶[ ,]*for\b", passage.before))
        and "equality" not in passage.before
    )


def gives(passage: Passage) -> bool:
    """Tell whether the words before an inline formula make it a premise, as "for" and "when" do."""
    return bool(_GIVING.search(f"{passage.before[-80:]} ")) and "equality" not in passage.before


def supposition(display: Passage) -> str | None:
    """Return a doubt if the words around the display make it a hypothesis, an equation or no claim at all."""
    found = _SUPPOSING.search(display.before[-120:]) or _DENYING.match(display.after)
    found = found or _UNCLAIMED.search(display.before.rpartition("¶")[2])
    return found and f"with “{found[0].strip(' :,').replace('$', '…')}”, it may be an equation or a condition"


def density(display: Passage) -> str:
    """Return "density" or "mass" if its sentence calls the display the whole of such a function."""
    words = display.before.rpartition("¶")[2]
    is_piece = words.endswith("$ and") or re.match(r"and [$¶]", display.after)
    found = None if is_piece or _NOT_A_DENSITY.search(words) else _DENSITY.search(words)
    return found.lastgroup or "" if found else ""


def is_conditional(passage: Passage) -> bool:
    """Tell whether an inline formula only names a case, as after "if" or "when"."""
    return bool(_CONDITIONAL.search(passage.before[-60:].rpartition("¶")[2])) and not defines(passage)


def goes_on(words: str) -> bool:
    """Tell whether a sentence draws on the case that the one before it has named."""
    return bool(_GOING_ON.match(words))


def is_denied(passage: Passage) -> bool:
    """Tell whether the words after a formula say that it is false, or holds only somewhere."""
    return bool(_DENYING.match(passage.after))


def independent_formulas(words: str) -> Iterator[slice]:
    """Yield the places, among a sentence's inline formulas, of each list that it calls independent.

    The list is empty if the sentence does not say which variables it means, as in "by independence".
    """
    for found in _INDEPENDENT.finditer(words):
        start, end = found.span(found.lastgroup) if found.lastgroup else (0, 0)
        yield slice(words.count("$", 0, start), words.count("$", 0, end))


def stated_moments(words: str) -> Iterator[tuple[str, int]]:
    """Yield "mean" or "variance", with the place of the sentence's inline formula that gives it."""
    for found in _MOMENTS.finditer(words):
        yield from (
            (kind, words.count("$", 0, found.start(kind))) for kind in ("mean", "variance") if found[kind]
        )


def speaks_of_dependence(words: str) -> bool:
    """Tell whether a sentence may say that its variables are not independent."""
    return bool(_DEPENDENT.search(words))


def speaks_of_one_law(words: str) -> bool:
    """Tell whether a sentence says that its variables are identically distributed."""
    return bool(_IDENTICAL.search(words))
