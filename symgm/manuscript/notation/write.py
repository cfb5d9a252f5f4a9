"""A manuscript's formula as LaTeX, as it was read. Nothing of the author's own markup comes through."""

import re

from symgm.formula.latex.identifiers import GREEK
from symgm.formula.rewrite import RELATIONS
from symgm.manuscript.notation.tree import AVERAGES, BINDERS, EULER, EVENTS, PLACEHOLDER, UNSAID, WHOLE, Node

SIGNS = {sign: sign for sign in RELATIONS} | {"<=": r"\le", ">=": r"\ge", "!=": r"\ne", "~": r"\sim"}
SIGNS |= {r"\propto": r"\propto", r"\approx": r"\approx"}

_PATTERNS = {  # each with its arguments in order
    "Abs": r"\left|{}\right|",
    "floor": r"\lfloor {} \rfloor",
    "ceiling": r"\lceil {} \rceil",
    "sqrt": r"\sqrt{{{}}}",
    "binomial": r"\binom{{{}}}{{{}}}",
    "div": r"\frac{{{}}}{{{}}}",
    "inner": r"\langle {}, {} \rangle",
    "indicator": r"\mathbf{{1}}\{{{}\}}",
    "upper": "({})",
}
_NAMES = {"log": r"\ln", "gamma": r"\Gamma", "Max": r"\max", "Min": r"\min", "trace": r"\mathrm{tr}"}
_NAMES |= {x: f"\\{x}" for x in ("sin", "cos", "tan", "cot", "sinh", "cosh", "tanh", "det", "max", "min")}
_NAMES |= {"mean": r"\mathbb{E}", "variance": r"\mathrm{Var}", "covariance": r"\mathrm{Cov}"}
_NAMES |= {"probability": r"\Pr", "sum": r"\sum", "product": r"\prod", "integral": r"\int", "limit": r"\lim"}
_NAMES |= {"argmax": r"\arg\max", "argmin": r"\arg\min"}
_SAFE = re.compile(
    rf"[-+*/=<>()\[\]|,;:.'!\d]|\\(?:{'|'.join(GREEK)}|in|notin|cap|cup|cdot|dots|infty|to|sim|mid|[{{}}])"
    r"|\\math(?:cal|bb)\{[A-Z]\}"
)
_OPEN_ENDED = (*BINDERS, "derivative")  # these would take in a factor that followed them


def write(node: Node) -> str:
    """Return the formula as LaTeX."""
    kind, args = node.kind, node.args
    if kind in ("number", "constant", "label"):
        return node.name
    if kind == "name":
        return _name(node)
    if kind == "add":
        terms = (_term(x, args[place + 1 :]) for place, x in enumerate(args))
        return " + ".join(terms).replace("+ -", "- ")
    if kind == "neg":
        return "-" + _within(args[0], "add", "neg")
    if kind == "mul":
        return _product(args)
    if kind in ("pow", "transpose"):
        return _power(args[0], write(args[1]) if args[1:] else r"\top")
    if kind in EVENTS:
        return _event(node)
    if kind in BINDERS:
        return _binder(node)
    if kind == "derivative":
        return rf"\frac{{\partial}}{{\partial {_within(args[1], 'add')}}} \left[{write(args[0])}\right]"
    if kind == "opaque":
        return _text(node.name, args)
    if kind in ("matrix", "cases"):
        return _rows(node)
    return _call(node)


def _term(node: Node, later: tuple[Node, ...]) -> str:
    """Return a term, in brackets if an operator in it would seem to take in the `later` ones."""
    if any(x.args[1] in term.free for x in node.of_kind("sum", "product") for term in later):
        return _bracketed(write(node))
    return _within(node, "add")


def _within(node: Node, *kinds: str) -> str:
    """Return the formula, in brackets if it is of one of these kinds."""
    return _bracketed(write(node)) if node.kind in (*kinds, *EVENTS) else write(node)


def _bracketed(text: str) -> str:
    return rf"\left({text}\right)" if re.search(r"\\(?:frac|sum|int|prod|begin|binom)", text) else f"({text})"


def _name(node: Node) -> str:
    letter, _raised, marks = node.name.partition("^")
    below = [write(x) for x in node.args if x.kind != "upper"]
    above = "".join([marks[1:-1], *(write(x) for x in node.args if x.kind == "upper")])
    subscript = ("" if all(len(x) == 1 for x in below) else ",").join(below)
    primes = above.replace(r"\prime", "'")
    superscript = primes if not primes.strip("'") else f"^{{{above}}}"
    return letter + (f"_{_script(subscript)}" if below else "") + superscript


def _script(text: str) -> str:
    return text if len(text) == 1 else f"{{{text}}}"


def _product(factors: tuple[Node, ...]) -> str:
    text = ""
    for place, factor in enumerate(factors):
        is_closed = factor.kind in ("integral", "at") or place == len(factors) - 1
        own = _within(factor, "add", "neg", *(() if is_closed else _OPEN_ENDED))
        is_unclear = own[0].isdigit() or (own.startswith(r"\frac") and text[-1:].isdigit())
        is_apart = own.startswith(("(", r"\left(")) and factors[place - 1].kind == "name"
        text += (r" \cdot " if is_unclear else r"\," if is_apart else " ") * bool(text) + own
    return text


def _power(base: Node, exponent: str) -> str:
    if base == EULER and len(exponent) > 12:
        return rf"\exp{_bracketed(exponent)}"
    text = _within(base, "add", "neg", "mul", "div", "pow", "transpose", *_OPEN_ENDED)
    if (base.kind == "name" and re.search(r"\^|'", text)) or base.name in ("log", "factorial"):
        text = _bracketed(text)
    return f"{text}^{_script(exponent)}"


def _event(node: Node) -> str:
    if node.kind == "not":
        return f"{_within(node.args[0], 'mul')}^c"
    if node.kind == "relation":
        return f" {SIGNS[node.name]} ".join(map(write, node.args))
    parts = (write(x) if x.kind == "relation" else _within(x) for x in node.args)
    has_relations = any(x.kind == "relation" for x in node.args)
    return (r" \cup " if node.kind == "or" else ", " if has_relations else r" \cap ").join(parts)


def _call(node: Node) -> str:
    kind, texts = node.kind, list(map(write, node.args))
    key = node.name if kind == "function" else kind
    if key in _PATTERNS:
        return _PATTERNS[key].format(*texts)
    if key == "factorial":
        return _within(node.args[0], "add", "neg", "mul", "div", "pow") + "!"
    if kind == "norm":
        return rf"\left\|{texts[0]}\right\|" + (f"_{_script(node.name)}" if node.name else "")
    if kind == "call" and node.name == "_":
        return _bracketed(texts[1]) + texts[0].removeprefix("()")
    if kind == "call":
        signs = ["", *({"|": r" \mid "}.get(sign, f"{sign} ") for sign in node.name)]
        return texts[0] + _bracketed(
            "".join(sign + text for sign, text in zip(signs, texts[1:], strict=False))
        )
    count = AVERAGES.get(kind, len(texts))
    inside = r" \mid ".join(filter(None, (", ".join(texts[:count]), ", ".join(texts[count:]))))
    below = _text("\0".join(re.findall(r"\\[a-zA-Z]+|.", node.name)), ()) if kind in AVERAGES else ""
    sign = _NAMES.get(key, rf"\mathrm{{{key.replace('_', '')}}}") + (f"_{{{below}}}" if below else "")
    return sign + (rf"\left[{inside}\right]" if kind == "mean" else _bracketed(inside))


def _binder(node: Node) -> str:
    body, x, *limits = node.args
    variable, ends = write(x), list(map(write, limits))
    if node.kind == "at":
        inner, order = body, 0
        while inner.kind == "derivative" and inner.args[1] == x:
            inner, order = inner.args[0], order + 1
        if x == PLACEHOLDER and inner.kind == "call" and inner.args[1:] == (x,):
            return write(inner.args[0]) + "'" * order + _bracketed(ends[0])
        return rf"\left. {_within(body, 'add')} \right|_{{{variable} = {ends[0]}}}"
    if node.kind == "limit":
        scripts = rf"_{{{variable} \to {ends[0]}{'^' * bool(node.name)}{node.name}}}"
    elif node.name == UNSAID:
        scripts = "" if node.kind == "integral" else f"_{{{variable}}}"
    elif node.name not in ("", WHOLE):
        scripts = f"_{{{variable * (node.kind != 'integral')} {_text(node.name, tuple(limits))}}}"
    elif node.kind in ("sum", "product", "integral"):
        scripts = f"_{{{f'{variable}=' * (node.kind != 'integral')}{ends[0]}}}^{{{ends[1]}}}"
    else:
        scripts = rf"_{{{ends[0]} \le {variable} \le {ends[1]}}}"
    differential = rf"\,d{variable}" if node.kind == "integral" else ""
    return f"{_NAMES[node.kind]}{scripts} {_within(body, 'add', 'neg')}{differential}"


def _rows(node: Node) -> str:
    width, texts = int(node.name or 2), list(map(write, node.args))
    texts += [r"\text{otherwise}"] * (len(texts) % width)
    rows = r" \\ ".join(" & ".join(texts[at : at + width]) for at in range(0, len(texts), width))
    environment = "cases" if node.kind == "cases" else "pmatrix"
    return rf"\begin{{{environment}}} {rows} \end{{{environment}}}"


def _text(template: str, letters: tuple[Node, ...]) -> str:
    """Return tokens that were not understood, with the letters among them. Unknown commands become words."""
    values, texts = iter(letters), []
    for text in template.split("\0"):
        if text == "#":
            texts.append(_within(next(values, PLACEHOLDER), "add"))
        elif text in SIGNS or _SAFE.fullmatch(text) or (len(text) == 1 and text.isascii() and text.isalpha()):
            texts.append(SIGNS.get(text, text))
        elif words := re.sub(r"[^a-zA-Z0-9 ]+", "", text):
            texts.append(rf"\text{{{words}}}")
    return " ".join(texts)
