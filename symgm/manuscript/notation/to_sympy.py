"""Between a manuscript's formulas and SymPy's, which the rest of symgm judges."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import sympy as sp

from symgm.errors import InputError
from symgm.formula import literal
from symgm.formula.abbreviations import moment
from symgm.formula.build import Builder, number
from symgm.formula.nodes import DerivativeAt, Expectation, Sup
from symgm.formula.symbols import symbol
from symgm.functions import NAMES
from symgm.manuscript.notation import tree
from symgm.manuscript.notation.tree import AVERAGES, BINDERS, EULER, INFINITY, PI, Node
from symgm.manuscript.notation.write import write

_CONSTANTS = {PI: sp.pi, EULER: sp.E, INFINITY: sp.oo}
_CALLS = {"sum": "Sum", "product": "Product", "integral": "Integral", "and": "And", "or": "Or", "not": "Not"}
_CALLS |= {"max": "sup", "min": "inf"}
_BUILDER = Builder()


def symbol_of(node: Node) -> sp.Symbol:
    r"""Return a name as it is typed in a comment: theta_hat_n for \hat\theta_n."""
    accents = re.findall(
        r"\\(hat|bar|tilde|d?dot|check|breve|boldsymbol|mathcal|mathbb|Delta|nabla) ?[{ ]", node.name
    )
    indices = ["".join(re.findall(r"\w+|[-+]", write(x).replace(r"\mathrm", ""))) for x in node.args]
    index = ("" if all(len(x) == 1 for x in indices) else "_").join(indices)
    marks = re.findall(r"[a-zA-Z]+|[*+-]|\d", node.name.partition("^")[2].replace(r"\mathrm", ""))
    words = [{"*": "star", "+": "plus", "-": "minus"}.get(mark, mark) for mark in marks]
    parts = [node.letter.split()[-1], *accents, index.replace("+", "plus").replace("-", "minus"), *words]
    return symbol("_".join(filter(None, parts)))


def to_sympy(node: Node, leaf: Callable[[Node], sp.Expr], bound: frozenset[Node] = frozenset()) -> sp.Expr:
    """Return the formula as it was written, with `leaf` applied to each name or call that nothing binds.

    Raise InputError if it is no scalar formula, or if an unknown in it varies with a bound variable.
    """

    def inner(part: Node) -> sp.Expr:
        return to_sympy(part, leaf, bound)

    kind, args = node.kind, node.args
    if kind in ("number", "constant"):
        return number(node.name) if kind == "number" else _CONSTANTS.get(node, sp.EulerGamma)
    if node in bound:
        return symbol_of(node)
    if kind in ("name", "call", "opaque"):
        if varying := node.free & bound:
            raise InputError(f"no formula says how {write(node)} varies with {write(min(varying, key=repr))}")
        return leaf(node)
    with _refusals():
        if kind in BINDERS or kind == "derivative":
            return _binder(
                node, to_sympy(args[0], leaf, bound | {args[1]}), list(map(inner, args[2:])), inner
            )
        return _operation(node, list(map(inner, args)))


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError, OverflowError) as error:  # SymPy's
        raise InputError(str(error).strip()) from None


def _operation(node: Node, args: list[sp.Expr]) -> sp.Expr:
    kind = node.kind
    if kind in _ARITHMETIC:
        if not all(isinstance(arg, sp.Expr) for arg in args):
            raise InputError("a condition is no number")
        return _ARITHMETIC[kind](*args)
    if kind == "function" and re.fullmatch(r"\dF\d", node.name):
        count = int(node.name[0])
        return _BUILDER.call("hyper", [sp.Tuple(*args[:count]), sp.Tuple(*args[count:-1]), args[-1]])
    if kind == "function" or kind in _CALLS:
        return _BUILDER.call(_CALLS.get(kind, node.name), args)
    if kind == "relation":
        return _BUILDER.chain(args, [node.name])
    if kind == "cases":
        pairs = zip(args[::2], [*args[1::2], sp.true], strict=False)
        return _BUILDER.call("Piecewise", [sp.Tuple(*pair) for pair in pairs])
    if kind in ("indicator", "probability") and len(args) == 1:
        value = _BUILDER.call("Piecewise", [sp.Tuple(1, args[0]), sp.Tuple(0, True)])
        return value if kind == "indicator" else Expectation(value)
    if kind in AVERAGES and len(args) == AVERAGES[kind] and not node.name:
        return moment(args, (), central=kind != "mean")
    raise InputError(f"{write(node)} is no scalar formula")


_ARITHMETIC: dict[str, Callable[..., sp.Expr]] = {
    "add": literal.add,
    "mul": literal.multiply,
    "neg": literal.negative,
    "div": literal.divide,
    "pow": literal.power,
}


def _binder(node: Node, body: sp.Expr, limits: list[sp.Expr], inner: Callable[[Node], sp.Expr]) -> sp.Expr:
    kind = node.kind
    if node.args[1].kind != "name" or (node.name and kind != "limit"):
        raise InputError(f"the range of {write(node.args[1])} is not stated")
    x = symbol_of(node.args[1])
    if kind == "derivative":
        at = inner(node.args[1])
        return _BUILDER.call("diff", [body, x]) if at == x else DerivativeAt(body, (x, at, 1))
    if kind == "at" and isinstance(body, sp.Derivative) and not limits[0].is_infinite:
        return Sup(body, (x, *limits * 2))
    if kind in ("limit", "at"):
        # A limit also fills gaps such as that of x·log(x) at 0.
        return _BUILDER.call(
            "Limit", [body, x, *limits, *[node.name] * bool(node.name and limits[0].is_finite)]
        )
    return _BUILDER.call(_CALLS.get(kind, kind), [body, sp.Tuple(x, *limits)])


def from_sympy(expr: sp.Basic, leaf: Callable[[sp.Symbol], Node]) -> Node:
    """Return a formula of arithmetic and known functions as a tree, or raise InputError."""
    args = [from_sympy(arg, leaf) for arg in expr.args]
    if expr.is_Rational:
        return tree.number(expr.p) if expr.q == 1 else tree.div(tree.number(expr.p), tree.number(expr.q))
    if expr.is_Symbol:
        return leaf(expr)
    for node, constant in _CONSTANTS.items():
        if expr in (constant, -constant):
            return node if expr == constant else tree.neg(node)
    if expr.is_Relational:
        return tree.relation(args[0], expr.rel_op.replace("==", "="), args[1])
    if isinstance(expr, sp.exp) or expr.is_Pow:
        return tree.power(*[EULER] * (len(args) == 1), *args)
    if expr.is_Add or expr.is_Mul:
        return Node("add" if expr.is_Add else "mul", "", *args)
    if type(expr) in NAMES:
        return tree.function(NAMES[type(expr)], *args)
    raise InputError(f"{expr} has no notation in a manuscript")
