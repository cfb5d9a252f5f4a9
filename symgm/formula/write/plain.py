"""Writing formulas as typed text, which every command reads back."""

import re
from collections.abc import Callable
from functools import singledispatch

import sympy as sp
from gmpy2 import mpz
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.printing.str import StrPrinter

from symgm.formula.conditions import Conditions
from symgm.formula.derivatives import as_written
from symgm.formula.general.hypotheses import GeneralClaim
from symgm.formula.literal import in_language, multiply, negative
from symgm.formula.nodes import Deferred, extremum_name
from symgm.formula.read import Chain
from symgm.functions import NAMES

CHEAP_ARGUMENT = 100  # a function is quickly evaluated at a rational number of at most this size
LONG_NUMBER = 30  # characters, from which a number in a claim is written with exponents if that is shorter

# The language has no names for these.
_CONSTANTS = {sp.E: "exp(1)", sp.I: "sqrt(-1)", sp.zoo: "(1/0)", sp.nan: "(0/0)"}


@singledispatch
def to_text(formula: object) -> str:
    """Write an expression, a relation, a matrix, a Chain or Conditions as typed text.

    >>> to_text(sp.sqrt(2) * sp.Symbol("x") ** 2)
    'sqrt(2)*x^2'
    """
    if isinstance(formula, Chain):
        return chain_text(formula, lambda side: _written(side, CompactPrinter))
    if isinstance(formula, Conditions):
        integers = [f"{name} integer" for name in sorted(map(str, formula.integers))]
        laws = [f"{name} ~ {_written(law, CompactPrinter)}" for name, law in formula.laws]
        return ", ".join([*(_written(x, CompactPrinter) for x in formula.relations), *integers, *laws])
    return _written(formula, _TypedPrinter)


def chain_text(chain: Chain | GeneralClaim, write: Callable[[sp.Basic], str]) -> str:
    """Return a chain of relations, whose sides `write` writes."""
    sides = [text or write(side) for side, text in zip(chain.sides, chain.printed, strict=True)]
    return sides[0] + "".join(f" {op} {side}" for op, side in zip(chain.operators, sides[1:], strict=True))


def _written(formula: sp.Basic, printer: type[StrPrinter]) -> str:
    formula = in_language(formula) if isinstance(formula, sp.Basic) else formula
    # SymPy orders terms by evaluating their constants, which can take for ever.
    order = "none" if any(map(is_slow_constant, sp.preorder_traversal(formula))) else None
    return printer({"order": order}).doprint(formula).replace("**", "^")


def is_slow_constant(node: sp.Basic) -> bool:
    """Tell whether the node is a constant that SymPy might take very long to evaluate."""
    if isinstance(node, ExprWithLimits):
        return not node.free_symbols
    if not isinstance(node, sp.Function) or node.free_symbols:
        return False
    is_cheap = all(x.is_Rational and abs(x) <= CHEAP_ARGUMENT for x in node.args)
    return not (is_cheap or isinstance(node, sp.log))


class _TypedPrinter(StrPrinter):
    def call(self, name: str, *args: sp.Basic) -> str:
        return f"{name}({self.stringify(args, ', ')})"

    def _print_Rational(self, value: sp.Rational) -> str:
        return str(mpz(value.p)) + ("" if value.q == 1 else f"/{mpz(value.q)}")  # str(int) has a size limit

    _print_Integer = _print_Rational

    def _print_Mul(self, node: sp.Mul) -> str:
        """Write a quotient as it was written, with any product or power below the line, unlike SymPy."""
        powers = (x for x in node.args if x.is_Pow and x.exp.as_coeff_Mul()[0] < 0)
        below = [x for x in powers if x.base.is_Mul or x.base.is_Pow or (x.base.is_Rational and x.base.q > 1)]
        if not below:
            return super()._print_Mul(node)
        above = multiply(*(x for x in node.args if x not in below))
        text = f"({self._print(above)})" if above.is_Add else self._print(above)
        for base, exponent in (x.args for x in below):
            part = base if exponent == -1 else sp.Pow(base, negative(exponent), evaluate=False)
            is_bare = part.is_Pow and not part.exp.could_extract_minus_sign()
            text += f"/{self._print(part)}" if is_bare else f"/({self._print(part)})"
        return text

    def _print_Exp1(self, constant: sp.Expr) -> str:
        return _CONSTANTS[constant]

    _print_ImaginaryUnit = _print_ComplexInfinity = _print_NaN = _print_Exp1

    def _print_Dummy(self, x: sp.Dummy) -> str:
        return x.name

    def _print_Function(self, node: sp.Expr) -> str:
        name = node.name if isinstance(node, Deferred) else NAMES.get(type(node), node.func.__name__)
        return self.call(name, *node.args)

    def _print_Expectation(self, node: sp.Expr) -> str:
        def listed(parts: list[sp.Basic]) -> str:  # the bar of "or" is not that of "given"
            return ", ".join(f"({self._print(x)})" if isinstance(x, sp.Or) else self._print(x) for x in parts)

        name, operands = (
            (node.name, node.args[: node.operands]) if node.event is None else ("P", [node.event])
        )
        return f"{name}[{' | '.join(map(listed, filter(None, [operands, node.given])))}]"

    _print_MeanGiven = _print_VarianceOf = _print_CovarianceOf = _print_Expectation

    def _print_DerivativeAt(self, node: sp.Expr) -> str:
        return self._print(as_written(node))

    def _print_Sup(self, node: sp.Expr) -> str:
        return self.call(extremum_name(node), *node.args)

    _print_Argmax = _print_Inf = _print_Argmin = _print_Sup

    def _print_Root(self, node: sp.Expr) -> str:
        return self.call("findroot", *node.args)

    def _print_ShrinkageRisk(self, node: sp.Expr) -> str:
        return self.call("shrinkage_risk", node.function, *node.limits[0])

    def _print_hyper(self, node: sp.hyper) -> str:
        return self.call("hyper", list(node.ap), list(node.bq), node.argument)

    def _print_Derivative(self, node: sp.Derivative) -> str:
        orders = [item for x, n in node.variable_count for item in ((x,) if n == 1 else (x, n))]
        return self.call("diff", node.expr, *orders)

    def _print_Limit(self, node: sp.Limit) -> str:
        *args, side = node.args
        return self.call("Limit", *args, *([] if str(side) == "+-" or args[2].is_infinite else [f"'{side}'"]))

    def _print_Relational(self, node: sp.Basic) -> str:
        return f"{self._print(node.lhs)} {node.rel_op.replace('==', '=')} {self._print(node.rhs)}"

    def _print_Not(self, node: sp.Basic) -> str:
        return self.call("Not", *node.args)

    def _print_MatrixBase(self, matrix: sp.MatrixBase) -> str:
        return self._print(matrix.tolist())


class CompactPrinter(_TypedPrinter):
    """Writes long numbers with exponents, so that 1 − 1e-300 in a claim does not become 600 digits."""

    def _print_Rational(self, value: sp.Rational) -> str:
        plain, places = super()._print_Rational(value), value.q.bit_length()
        if len(plain) < LONG_NUMBER or 10**places % value.q:
            return plain
        terms = _signed_terms(mpz(abs(value.p)) * 10**places // value.q, -places)
        text = " + ".join(terms).replace("+ -", "- ")
        return min(plain, "-" * (value.p < 0) + (f"({text})" if terms[1:] else text), key=len)

    _print_Integer = _print_Rational


def _signed_terms(number: mpz, power: int) -> list[str]:
    """Write number·10^power as terms without long runs of 0 or 9. A point would mark one as rounded."""
    terms = []
    while number:
        digits = str(abs(number))
        run = re.search("(?<=.)(0{15}|9{15})|0*$", digits)
        shift = len(digits) - (run.start() if run else 0)
        head = (2 * number + 10**shift) // (2 * 10**shift)
        zeros = len(str(head)) - len(str(head).rstrip("0"))
        exponent = power + shift + zeros
        terms.append(f"{head // 10**zeros}e{exponent}".removesuffix("e0"))
        number -= head * 10**shift
    return terms
