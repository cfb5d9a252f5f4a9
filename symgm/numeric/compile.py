"""Lambdify for Arb: from a SymPy expression to straight-line Python on balls.

Each distinct subexpression is computed once. Rationals stay exact until the call, which works at the
precision then in force. The generated text holds only names made here, never anything of the user's.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import sympy as sp
from flint import arb, fmpq
from sympy.concrete.expr_with_limits import ExprWithLimits

from symgm.errors import NotComputed
from symgm.formula.derivatives import differentiated
from symgm.formula.literal import literal
from symgm.functions.record import FUSIONS
from symgm.numeric.route import SelfEnclosing
from symgm.numeric.special import CONSTANTS, REAL, Operation, Operations

MOST_OPERANDS = 100  # in one line, since Python's compiler recurses once for each operator
MULTIPLIED_OUT = 64  # Arb's power of a ball that holds 0 is NaN, and is slower for small exponents


def is_enclosed(node: sp.Basic) -> bool:
    """Tell whether the node is evaluated as a whole, from the values of its free symbols."""
    if isinstance(node, sp.Derivative):
        return differentiated(node).has(sp.Derivative) or is_costly(differentiated(node))
    return isinstance(node, ExprWithLimits | sp.Limit | SelfEnclosing)


@lru_cache(maxsize=4096)
def is_costly(expr: sp.Basic) -> bool:
    """Tell whether there is an integral, a sum, a maximum or the like, which may also be only estimated."""
    return is_enclosed(expr) or any(map(is_costly, expr.args))


def compile_ball(expr: sp.Basic, symbols: Sequence[sp.Symbol], functions: Operations = REAL) -> Operation:
    """Return a function of one ball for each symbol. A condition compiles too, to True, False or None.

    `functions` is the arithmetic; constant subexpressions always use REAL. A record's fusion, such as that of
    log(1 + x), is applied if the arithmetic has the function that it brings in.
    A costly formula must be called with a route in force; `enclose.compile_proven` brings its own.
    """
    symbols = tuple(symbols)
    return _compile_real(expr, symbols) if functions is REAL else _Program(symbols, functions).finish(expr)


@lru_cache(maxsize=1024)
def _compile_real(expr: sp.Basic, symbols: tuple[sp.Symbol, ...]) -> Operation:
    return _Program(symbols, REAL).finish(expr)


def _sides(condition: sp.Basic) -> list[sp.Expr]:
    """Return the formulas that a condition compares."""
    parts = condition.args
    return list(parts) if condition.is_Relational else [side for part in parts for side in _sides(part)]


def _is_reciprocal(node: sp.Basic) -> bool:
    return bool(node.is_Pow and node.exp.is_Rational and node.exp < 0)


class _Program:
    """The lines of one compiled function, and the constants that they name."""

    def __init__(self, symbols: Sequence[sp.Symbol], functions: Operations) -> None:
        self.symbols, self.functions = tuple(symbols), functions
        self.arguments = [f"x{index}" for index in range(len(symbols))]
        self.names: dict[sp.Basic, str] = dict(zip(symbols, self.arguments, strict=True))
        self.scope: dict[str, Any] = {"arb": arb}
        self.lines: list[str] = []

    def finish(self, expr: sp.Basic) -> Operation:
        result = self.name(expr)
        body = "".join(f"    {line}\n" for line in self.lines)
        exec(f"def formula({', '.join(self.arguments)}):\n{body}    return {result}", self.scope)
        return self.scope["formula"]

    def bind(self, value: Any) -> str:
        name = f"c{len(self.scope)}"
        self.scope[name] = value
        return name

    def assign(self, code: str) -> str:
        self.lines.append(f"v{len(self.lines)} = {code}")
        return f"v{len(self.lines) - 1}"

    def name(self, node: sp.Basic) -> str:
        if node not in self.names:
            code = self.code(node)
            self.names[node] = code if code.isidentifier() else self.assign(code)
        return self.names[node]

    def code(self, node: sp.Basic) -> str:
        if node.is_Rational:
            if node.q.bit_count() == 1:  # exact at every precision
                return self.bind(arb((node.p, 1 - node.q.bit_length())))
            return f"arb({self.bind(fmpq(node.p, node.q))})"
        if node in CONSTANTS:
            return f"{self.bind(CONSTANTS[node])}()"
        if node.is_Symbol:
            raise NotComputed(f"{node} has no value")
        for kind, fusion in FUSIONS.items():
            if isinstance(node, fusion.kind) and self.functions[kind] and (fused := fusion.rewrite(node)):
                return self.name(fused)
        if node.is_Add:
            return self.join(" + ", node.args)
        if node.is_Mul and self.functions.by_factors:
            return self.join(" * ", node.args)
        if node.is_Mul or (_is_reciprocal(node) and not self.functions.by_factors):
            return self.quotient(sp.Mul.make_args(node))
        if node.is_Pow:
            return self.power(node)
        if is_enclosed(node):
            point = ", ".join(f"{self.bind(x)}: {self.name(x)}" for x in node.free_symbols)
            return self.call(node, SelfEnclosing, self.bind(node), f"{{{point}}}")
        if isinstance(node, sp.Piecewise):
            functions = self.functions if node.free_symbols else REAL
            triples = ((*pair.args, sp.Tuple(*_sides(pair.cond))) for pair in node.args)
            branches = [tuple(compile_ball(x, self.symbols, functions) for x in triple) for triple in triples]
            return self.call(node, sp.Piecewise, self.bind(branches), *self.arguments)
        if isinstance(node, sp.Tuple):
            return f"[{', '.join(map(self.name, node))}]"
        if isinstance(node, sp.Derivative):  # which has no value where its function has none
            return f"{self.name(differentiated(node))} + {self.join(' * ', [sp.S.Zero, node.expr])}"
        return self.call(node, type(node), *map(self.name, node.args))

    def call(self, node: sp.Basic, kind: object, *args: str) -> str:
        if (operation := (self.functions if node.free_symbols else REAL)[kind]) is None:
            raise NotComputed(f"{type(node).__name__} cannot be evaluated here")
        return f"{self.bind(operation)}({', '.join(args)})"

    def join(self, operator: str, nodes: Sequence[sp.Basic]) -> str:
        names = [self.name(node) for node in nodes]
        while len(names) > MOST_OPERANDS:
            names[:MOST_OPERANDS] = [self.assign(operator.join(names[:MOST_OPERANDS]))]
        return operator.join(names)

    def quotient(self, factors: Sequence[sp.Expr]) -> str:
        reciprocals, above = sp.sift(factors, _is_reciprocal, binary=True)
        below = [x.base if x.exp == -1 else sp.Pow(x.base, -x.exp, evaluate=False) for x in reciprocals]
        return self.join(" * ", above or [sp.S.One]) + (f" / ({self.join(' * ', below)})" if below else "")

    def power(self, node: sp.Pow) -> str:
        base, exponent = node.args
        if exponent == 1:
            return self.name(base)
        if exponent == sp.S.Half:
            return self.call(node, sp.sqrt, self.name(base))
        if exponent.is_Integer and 1 < exponent <= MULTIPLIED_OUT:
            half = base if exponent < 4 else sp.Pow(base, exponent // 2, evaluate=False)
            return self.join(" * ", [half, half, base] if exponent % 2 else [half, half])
        return self.call(node, sp.Pow, self.name(base), self.name(exponent))


def with_names(node: sp.Basic, varying: Sequence[sp.Symbol], names: dict[sp.Basic, sp.Symbol]) -> sp.Basic:
    """Return the formula with a name for each largest part that is free of the `varying` symbols.

    Those parts are entered in `names`, so that they can be computed once and for all. An integral or the
    like that varies is left as it is.
    """

    def varies(part: sp.Basic) -> bool:
        return not part.free_symbols.isdisjoint(varying)

    if node.is_Rational or node in varying:
        return node
    if isinstance(node, sp.Expr) and not varies(node):
        return names.setdefault(node, sp.Dummy())
    if is_enclosed(node):  # whose parts have a bound variable
        return node
    args = node.args
    if node.is_Add or node.is_Mul:
        moving, still = sp.sift(args, varies, binary=True)
        args = [*moving, literal(node.func, still)]
    return literal(node.func, [with_names(arg, varying, names) for arg in args]) if args else node
