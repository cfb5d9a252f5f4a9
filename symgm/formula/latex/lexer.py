"""From the text of a LaTeX formula to tokens.

As in TeX, each letter and digit is a token. Whatever only changes the look of a formula is dropped here, and
each sign gets one spelling, so that the grammar need not know of either.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial

from symgm.formula.cursor import Token
from symgm.formula.rewrite import RELATIONS
from symgm.formula.symbols import symbol

CLOSING = {"(": ")", "[": "]", r"\{": r"\}"}
CLOSERS = (*CLOSING.values(), "}", r"\rvert", r"\rfloor", r"\rceil")
_INFIX = r"\mid + - * / , . ; & \\ \cdot \div \in \to \uparrow \downarrow \over \choose and or"
ENDS = {"", r"\end{cases}", r"\end{pmatrix}", *RELATIONS, *CLOSERS, *_INFIX.split()}  # these start no factor

_SAME = {
    "<=": r"\le \leq \leqslant \leqq ≤",
    ">=": r"\ge \geq \geqslant \geqq ≥",
    "!=": r"\ne \neq ≠",
    "<": r"\lt",
    ">": r"\gt",
    "=": r"== \equiv",
    "-": "−",
    "*": r"\ast \star",
    "'": r"\prime",
    "|": r"\vert",
    "[": r"\lbrack",
    "]": r"\rbrack",
    r"\{": r"\lbrace",
    r"\}": r"\rbrace",
    r"\cdot": r"\times × ·",
    r"\infty": "∞",
    r"\frac": r"\dfrac \tfrac \cfrac \nicefrac \sfrac",
    r"\binom": r"\dbinom \tbinom",
    r"\to": r"\rightarrow \longrightarrow →",
    r"\downarrow": r"\searrow",
    r"\uparrow": r"\nearrow",
    r"\dots": r"\ldots \cdots",
    r"\hat": r"\widehat",
    r"\bar": r"\overline",
    r"\tilde": r"\widetilde",
    r"\quad": r"\qquad",
    r"\mathbb{E}": r"\mathbf{E}",
    r"\mathbb{P}": r"\mathbf{P} \Pr",
    r"\mathbb{1}": r"\mathbf{1} \mathbbm{1} \mathds{1} \mathbb{I}",
    r"\begin{cases}": r"\begin{dcases}",
    r"\end{cases}": r"\end{dcases}",
    r"\begin{pmatrix}": r"\begin{bmatrix}",
    r"\end{pmatrix}": r"\end{bmatrix}",
} | {rf"\{name}": rf"\var{name}" for name in ("epsilon", "theta", "phi", "rho", "sigma", "kappa")}
SPELLINGS = {other: sign for sign, others in _SAME.items() for other in others.split()}

_END = "(?![a-zA-Z])"
BRACED = r"\s*\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
_WORD = r"(?:[^{}\\$]|\\[_, ])*"
_LAYOUTS = r"(?:equation|displaymath|align|aligned|split|multline|gather|gathered|eqnarray)\*?"
_TOKEN = re.compile(
    rf"""(?P<blank>\s+|\\!|\\(?:(?:display|text|script)style|(?:no)?limits|nonumber|notag|boxed|ensuremath
            |allowbreak|mathop|mathopen|mathclose|xspace|qed|qedhere|Box|square|blacksquare){_END}
            |\\operatorname\*?(?=\{{\\)
            |\\(?:label|tag\*?|[hv]?phantom|(?:text)?color){BRACED}|\\(?:begin|end)\{{{_LAYOUTS}\}}|\\(?:left|
            right)\s*\.)
    |(?P<space>\\[,;:>\s]|~|\\(?:(?:neg)?(?:thin|med|thick|en)space){_END}|\\hspace\*?{BRACED})
    |(?P<series>(?:\{{\}}|(?<![\w}})]))_(?P<p>\d|\{{\d\}})\s*(?:\\!)?(?:F|\\mathrm\{{F\}})_(?P<q>\d|\{{\d\}}))
    |(?P<empty>\{{\s*\}}(?!\s*[_^]))
    |(?P<size>\\(?:left|right|[bB]igg?[lr]?){_END}\s*(?P<bar>\||\\vert{_END})?)
    |(?:\\(?P<font>math(?:rm|it|sf)|operatorname\*?|text(?:rm|normal|up)?|mbox)\s*\{{|\{{\\(?:rm|it|sf){_END})
        (?P<word>{_WORD})\}}
    |\\(?P<shape>math(?:rm|bbm?|ds|bf|cal))(?:\s+|\s*(?P<brace>\{{))(?P<shaped>(?(brace)\w+|\w))(?(brace)\}})
    |(?P<gap>\\\\(?:\[[-\d.]+\w\w\])?|\$|\\[][()])
    |(?P<letters>[A-Za-z](?:[A-Za-z]+(?:_[A-Za-z]{{2,}})*|[0-9]+))
    |\\(?:begin|end)\{{\w+\*?\}}|\\[a-zA-Z]+|\\.|[<>=]=|(?<=\s)!=|.""",
    re.X | re.S,
)
# Other ways to write the same. Each is rewritten at its own length, so that positions stay right.
_REWRITES = (
    (rf"\\(?:under|over)brace({BRACED})\s*[_^](?:{BRACED}|\w)", " " * len(r"\overbrace") + r"\1"),
    (r"\\(text|mbox)\{([a-z ]*)\$([^$]*)\$[ .,]*\}", r"\\\1{\2}\3"),
    (rf"\\left\\\{{\s*\\begin\{{array\}}{BRACED}(?=[^=<>]*&)", r"\\begin{cases}"),
    (r"\\end\{array\}\s*\\right\.", r"\\end{cases}"),
)
_GAPS = ("&", "\\\\", r"\quad", "$")
_JOINING = (*RELATIONS, "+", r"\cdot")


def tokenize(text: str, is_word: Callable[[str, str], bool]) -> list[Token]:
    """Return the tokens. `is_word` tells from letters, and the character after them, that they are one."""
    for pattern, plain in _REWRITES:
        text = re.sub(pattern, partial(_rewritten, plain), text)
    tokens = _close_gaps(_unwrap(_scan(text, is_word)))
    while tokens and tokens[-1].text in (".", ",", ";", *_GAPS):
        tokens.pop()
    return tokens


def _rewritten(plain: str, match: re.Match[str]) -> str:
    return match.expand(plain).ljust(len(match[0]))


def _scan(text: str, is_word: Callable[[str, str], bool]) -> Iterator[Token]:
    before, at = "", 0
    while match := _TOKEN.match(text, at):
        start, at = match.span()
        if match["blank"] or match["space"] or match["empty"] or (match["size"] and not match["bar"]):
            before = "," if match["space"] else before or " "
            continue
        spelt, font = _spell(match)
        if match["letters"] and not is_word(spelt, text[at : at + 1]):
            spelt, font, at = spelt[0], "", start + 1
        if spelt:
            yield Token(spelt, start, before, font)
        before = "" if spelt else ","


def _spell(match: re.Match[str]) -> tuple[str, str]:
    """Return a token's standard spelling, and its font."""
    text = match[0]
    if match["word"] is not None:
        font = match["font"] or ("mathit" if text.startswith(r"{\it") else "mathrm")
        word = re.sub(r"\\[, ]|\s+", " ", match["word"]).replace("\\_", "_").strip()
        return word, "italic" if font == "mathit" else "text" if re.match("text|mbox", font) else "upright"
    if match["shape"] == "mathrm":
        return match["shaped"], "upright"
    if match["shape"]:
        text = rf"\{match['shape']}{{{match['shaped']}}}"
    elif match["series"]:
        text = match["p"].strip("{}") + "F" + match["q"].strip("{}")
    elif match["bar"]:
        command = re.split(r"\s|\||\\vert", text)[0]
        text = r"\lvert" if re.search("left|l$", command) else r"\rvert" if "r" in command else "|"
    elif match["gap"]:
        text = "\\\\" if text.startswith("\\\\") else "$"
    elif text.isalpha() and not text.isascii() and (name := symbol(text).name).isascii():
        text = "\\" + name
    return SPELLINGS.get(text, text), "bare" if match["letters"] else ""


def _unwrap(tokens: Iterator[Token]) -> list[Token]:
    """Drop the braces round one letter or command, which macros leave behind."""
    kept: list[Token] = []
    for token in tokens:
        alone = token.text == "}" and len(kept) > 1 and kept[-2].text == "{"
        if alone and not (kept[-1].text[0].isdigit() and "F" not in kept[-1].text) and kept[-1].text != "}":
            kept[-2:] = [kept[-1]._replace(before=kept[-2].before or " ")]
        else:
            kept.append(token)
    return kept


def _close_gaps(tokens: list[Token]) -> list[Token]:
    """Drop alignment and line breaks where the formula plainly goes on. Any others will be refused."""
    kept: list[Token] = []
    gap: list[Token] = []
    arrays = 0
    for token in tokens:
        if token.text in _GAPS and (not arrays or token.text == r"\quad"):
            gap.append(token)
            continue
        aligned = token.text == "-" and any(part.text == "&" for part in gap)
        goes_on = aligned or arrays or token.text in (*_JOINING, ".", ",")
        if kept and not (goes_on or kept[-1].text in (*_JOINING, "-")):
            kept += gap
        kept.append(token)
        gap = []
        arrays += token.text.startswith(r"\begin") - token.text.startswith(r"\end")
    return kept
