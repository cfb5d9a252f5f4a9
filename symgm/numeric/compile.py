"""Lambdify for Arb: from a SymPy expression to straight-line Python on balls.

Each distinct subexpression is computed once. Rationals stay exact until the call, which works at the
precision then in force. The generated text holds only names made here, never anything of the user's.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import sympy as sp
from flint import arb, fmpq
from sympy.concrete.expr_with_limits import ExprWithLimits

from symgm.errors import NotComputed
from symgm.formula.derivatives import differentiated
from symgm.numeric.route import SelfEnclosing
from symgm.numeric.special import CONSTANTS, REAL

Functions = Mapping[str, Callable[..., Any]]

MULTIPLIED_OUT = 64  # Arb's power of a ball that holds 0 is NaN, and is slower for small exponents


def is_enclosed(node: sp.Basic) -> bool:
    """Whether the node is evaluated as a whole, from the values of its free symbols."""
    if isinstance(node, sp.Derivative):
        return differentiated(node).has(sp.Derivative) or is_costly(differentiated(node))
    return isinstance(node, ExprWithLimits | sp.Limit | SelfEnclosing)


@lru_cache(maxsize=4096)
def is_costly(expr: sp.Basic) -> bool:
    """Whether there is an integral, a sum, a maximum or the like, which may also be only estimated."""
    return any(map(is_enclosed, sp.preorder_traversal(expr)))


def compile_ball(
    expr: sp.Basic, symbols: Sequence[sp.Symbol], functions: Functions = REAL
) -> Callable[..., Any]:
    """A function of one ball for each symbol. A condition compiles too, and gives True, False or None.

    `functions` maps the names of SymPy's classes to implementations; see REAL for "Pow", "sqrt", "hyper",
    "Piecewise" and "enclosed". Constant subexpressions always use REAL. "log1p", "hyp2f1" and
    "scaled_expint" are used only if they are there.

    A costly formula must be called with a route in force; `enclose.compile_proven` brings its own.
    """
    return (
        _compile_real(expr, tuple(symbols))
        if functions is REAL
        else _Program(symbols, functions).finish(expr)
    )


@lru_cache(maxsize=1024)
def _compile_real(expr: sp.Basic, symbols: tuple[sp.Symbol, ...]) -> Callable[..., Any]:
    return _Program(symbols, REAL).finish(expr)


def _sides(condition: sp.Basic) -> list[sp.Expr]:
    """The formulas that a condition compares."""
    parts = condition.args
    return list(parts) if condition.is_Relational else [side for part in parts for side in _sides(part)]


def _sharper(node: sp.Basic) -> tuple[Any, ...]:
    """A function and its arguments that give the node with less loss of digits, if there are such."""
    if isinstance(node, sp.hyper) and (len(node.ap), len(node.bq)) == (2, 1):
        (a, b), (c,), z = node.args
        return "hyp2f1", a, b, c, a - b, a - c, b - c, a + b - c, z
    total = node.args[0] if isinstance(node, sp.log) else node
    if total.is_Add and len(total.args) == 2 and total.args[0] == 1:
        if total is not node:
            return "log1p", total.args[1]
        sign, rest = total.args[1].as_coeff_Mul()
        if sign == -1 and isinstance(rest, sp.erf):
            return "erfc", *rest.args
    return ()


def _scaled(factors: Sequence[sp.Expr]) -> list[sp.Expr]:
    """A product's factors, with exp(z)·E_n(z) made one, and exp(z)·Γ(a, z) made z^a times that. For z > 0."""
    for factor in factors:
        call, k = factor.as_base_exp()
        if not (isinstance(call, sp.expint | sp.uppergamma) and k.is_Integer and call.args[1].free_symbols):
            continue
        order, z = call.args
        if (growth := sp.exp(k * z, evaluate=False)) not in factors:
            continue
        rest = list(factors)
        for used in (factor, growth):
            rest.remove(used)
        if isinstance(call, sp.uppergamma):
            powers = [x for x in rest if x.is_Pow and x.base == z]
            rest = [x for x in rest if x not in powers]
            rest.append(sp.Pow(z, k * order + sum(x.exp for x in powers), evaluate=False))
            order = 1 - order
        return _scaled([*rest, sp.Function("scaled_expint")(order, z) ** k])
    return list(factors)


class _Program:
    def __init__(self, symbols: Sequence[sp.Symbol], functions: Functions) -> None:
        self.symbols, self.functions = tuple(symbols), functions
        self.arguments = [f"x{index}" for index in range(len(symbols))]
        self.names: dict[sp.Basic, str] = dict(zip(symbols, self.arguments, strict=True))
        self.scope: dict[str, Any] = {"arb": arb}
        self.lines: list[str] = []

    def finish(self, expr: sp.Basic) -> Callable[..., Any]:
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
        if (sharper := _sharper(node)) and sharper[0] in self.functions:
            return self.call(node, sharper[0], *map(self.name, sharper[1:]))
        if node.is_Add:
            return self.join(" + ", node.args)
        if node.is_Mul or (node.is_Pow and node.exp.is_Rational and node.exp < 0):
            factors = sp.Mul.make_args(node)
            return self.quotient(_scaled(factors) if "scaled_expint" in self.functions else factors)
        if node.is_Pow:
            return self.power(node)
        if is_enclosed(node):
            point = ", ".join(f"{self.bind(x)}: {self.name(x)}" for x in node.free_symbols)
            return self.call(node, "enclosed", self.bind(node), f"{{{point}}}")
        if isinstance(node, sp.Piecewise):
            functions = self.functions if node.free_symbols else REAL
            triples = ((*pair.args, sp.Tuple(*_sides(pair.cond))) for pair in node.args)
            branches = [tuple(compile_ball(x, self.symbols, functions) for x in triple) for triple in triples]
            return self.call(node, "Piecewise", self.bind(branches), *self.arguments)
        if isinstance(node, sp.Tuple):
            return f"[{', '.join(map(self.name, node))}]"
        if isinstance(node, sp.Derivative):  # which has no value where its function has none
            return f"{self.name(differentiated(node))} + {self.join(' * ', [sp.S.Zero, node.expr])}"
        return self.call(node, type(node).__name__, *map(self.name, node.args))

    def call(self, node: sp.Basic, function: str, *args: str) -> str:
        functions = self.functions if node.free_symbols else REAL
        if function not in functions:
            raise NotComputed(f"{function} cannot be evaluated here")
        return f"{self.bind(functions[function])}({', '.join(args)})"

    def join(self, operator: str, nodes: Sequence[sp.Basic]) -> str:
        names = [self.name(node) for node in nodes]
        while len(names) > 100:  # Python's compiler recurses once for each operator
            names[:100] = [self.assign(operator.join(names[:100]))]
        return operator.join(names)

    def quotient(self, factors: Sequence[sp.Expr]) -> str:
        above, below = [], []
        for factor in factors:
            if factor.is_Pow and factor.exp.is_Rational and factor.exp < 0:
                below.append(
                    factor.base if factor.exp == -1 else sp.Pow(factor.base, -factor.exp, evaluate=False)
                )
            else:
                above.append(factor)
        return self.join(" * ", above or [sp.S.One]) + (f" / ({self.join(' * ', below)})" if below else "")

    def power(self, node: sp.Pow) -> str:
        base, exponent = node.args
        if exponent == 1:
            return self.name(base)
        if exponent == sp.S.Half:
            return self.call(node, "sqrt", self.name(base))
        if exponent.is_Integer and 1 < exponent <= MULTIPLIED_OUT:
            half = base if exponent < 4 else sp.Pow(base, exponent // 2, evaluate=False)
            return self.join(" * ", [half, half, base] if exponent % 2 else [half, half])
        return self.call(node, "Pow", self.name(base), self.name(exponent))
