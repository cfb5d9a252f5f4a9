"""What the words around a formula say of it. Only plain wording, within its own sentence, is heeded."""

import re

from symgm.manuscript.source.passages import Passage

_OTHERS = r"(?:[$¶](?:, ?| and | or |, and | ))*"  # the formulas of a list before this one
_WORD = r"(?:[\w$-]+,? )"
_NOUNS = (
    r"matri(?:x|ces)|vectors?|scalars?|random variables?|integers?|(?:real |whole |natural )?numbers?|reals?"
    r"|constants?|positive|non-?negative|symmetric|invertible|definite"
)
_BEFORE = re.compile(rf"(?i)({_WORD}{{0,3}}?(?:{_NOUNS})),? {_OTHERS}$")
_AFTER = re.compile(
    rf"(?i)(?:(?:,| and| or|, and)? ?\$)* ?(?:is|are|be|denotes?|as) (?:an? |the |any |two )?"
    rf"((?:(?!of |with |and |in |to |for |from )[\w$-]+,? ){{0,4}}(?:{_NOUNS}))\b"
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
    r"|fails|cannot|has (?:\w+ ){1,3}(?:root|solution)|(?:if and )?only\b"
    r"|for (?:[\w$]+ ){0,3}(?:large|small|some)\b)"
)
_GIVING = re.compile(
    r"(?i)\b(?:for|when|if|at|with|where|since|as|because|using|that|\w*(?:let|set|put|tak|choos|fix|substitut"
    r"|plugg?|suppos|assum|writ)\w*)(?: in)?,? (?:\$(?:, ?| and |, and ))*$"
)
_DENSITY = re.compile(r"(?i)(?P<density>densit|\bp\.?d\.?f\b)|(?P<mass>\bp\.?m\.?f\b|mass function)")
_NOT_A_DENSITY = re.compile(
    r"(?i)spectral|proportional|up to|normali[sz]|improper|kernel|joint|\blog|\bnot\b"
)
_INDEPENDENT = re.compile(r"(?i)(?<!not )(?<!non-)(?<!ally )(?<!arly )\bindependen|\bi\.? ?i\.? ?d\b")
_IDENTICAL = re.compile(r"(?i)identically|\bi\.? ?i\.? ?d\b")


def description(passage: Passage) -> str:
    """Return the words that say what an inline formula is, such as "positive definite matrices"."""
    before, after = _BEFORE.search(f"{passage.before[-120:]} "), _AFTER.match(passage.after[:120])
    return " ".join([_LINKS.sub("", before[1]) if before else "", after[1] if after else ""]).lower().strip()


def defines(passage: Passage) -> bool:
    """Tell whether the words before a formula announce a definition."""
    before = (
        re.sub(r"(?:\$(?:,| and|, and) ?)+$", "", passage.before[-120:])
        if passage.kind == "inline"
        else passage.before[-120:]
    )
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
    """Return a doubt if its sentence makes the display a hypothesis, an equation or an asymptotic claim."""
    found = _SUPPOSING.search(display.before[-120:]) or _DENYING.match(display.after)
    return found and f"with “{found[0].strip(' :,').replace('$', '…')}”, it may be an equation or a condition"


def density(display: Passage) -> str:
    """Return "density" or "mass" if its sentence calls the display such a function, and else ""."""
    words = display.before.rpartition("¶")[2]
    found = _DENSITY.search(words)
    return found.lastgroup or "" if found and not _NOT_A_DENSITY.search(words) else ""


def independence(words: str) -> tuple[bool, bool]:
    """Tell whether a sentence says that its variables are independent, and whether that they are alike."""
    return bool(_INDEPENDENT.search(words)), bool(_IDENTICAL.search(words))
