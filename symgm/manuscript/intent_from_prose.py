"""What the words around a display say of it: that it defines, that it supposes, or when it holds.

The comments are trusted, so only plain wording, right next to the display, casts a doubt.
"""

import re

from symgm.manuscript.environments import Passage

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
