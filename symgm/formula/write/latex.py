"""Writing formulas as LaTeX, in the notation of the literature, so that the LaTeX reader reads them back.

Where a notation could be misread the writer takes a plainer one: a thin space parts a name from a bracket
that it multiplies, and a function whose letter is also a symbol is spelt out. What is too wide for a line
is written with a slash and fixed brackets, so that TeX can break it.
"""

import re
from collections.abc import Iterable
from functools import singledispatch
from typing import Any

import sympy as sp
from gmpy2 import mpz
from sympy.printing.latex import LatexPrinter
from sympy.printing.precedence import PRECEDENCE, precedence

from symgm.formula.conditions import Conditions
from symgm.formula.derivatives import as_written
from symgm.formula.general.hypotheses import GeneralClaim
from symgm.formula.latex.identifiers import GREEK, OPERATORS, is_order, write_name
from symgm.formula.literal import in_language
from symgm.formula.nodes import (
    Binder,
    DerivativeAt,
    Expectation,
    Quantile,
    all_bound_variables,
    extremum_name,
    indicated,
    without_open_ends,
)
from symgm.formula.read import Chain
from symgm.formula.symbols import COUNTERS, has_index
from symgm.formula.write.order import OPEN_ENDED, factor_order, factors_of, has_minus_sign, ordered_terms
from symgm.functions import RECORDS
from symgm.functions.record import LETTERS

WIDE = 64  # visible characters, beyond which a part is written so that TeX can break it
RELATIONS = {"=": "=", "==": "=", "!=": r"\ne", "<": "<", "<=": r"\le", ">": ">", ">=": r"\ge"}

_CONSTANTS = {sp.pi: r"\pi", sp.oo: r"\infty", -sp.oo: r"-\infty"}
_CONSTANTS |= {sp.EulerGamma: r"\gamma_{\mathrm{E}}", sp.Catalan: r"\mathrm{Catalan}"}
_CONSTANTS |= {sp.I: r"\sqrt{-1}", sp.zoo: r"\frac{1}{0}", sp.nan: r"\frac{0}{0}"}  # these are not real
_LARGE = (*OPEN_ENDED, sp.hyper, sp.Piecewise, sp.MatrixExpr)  # these stand beside a fraction
_TALL = re.compile(r"\\(frac|int|sum|prod|binom|left|begin|lim|sup)")


@singledispatch
def to_latex(formula: Any) -> str:
    r"""Return an expression, relation, matrix, Chain or Conditions as LaTeX, without dollar signs.

    >>> from symgm import parse
    >>> print(to_latex(parse("besselk(n, x)/gamma(n)").expr))
    \frac{K_{n}(x)}{\Gamma(n)}
    """
    if isinstance(formula, Chain):
        return chain_latex(formula, LatexWriter(sp.Tuple(*formula.sides)))
    if isinstance(formula, Conditions):
        integers = [rf"{to_latex(x)} \in \mathbb{{Z}}" for x in sorted(formula.integers, key=str)]
        laws = [rf"{to_latex(x)} \sim {to_latex(law)}" for x, law in formula.laws]
        return r",\ ".join([*map(to_latex, formula.relations), *integers, *laws])
    formula = in_language(sp.sympify(formula, strict=True))
    return LatexWriter(formula).doprint(formula)


def chain_latex(chain: Chain | GeneralClaim, writer: "LatexWriter") -> str:
    """Return a chain of relations, whose sides the writer writes."""
    pairs = zip(chain.sides, chain.printed, strict=True)
    sides = [decimal_latex(text) if text else writer.doprint(in_language(side)) for side, text in pairs]
    links = zip(chain.operators, sides[1:], strict=True)
    return sides[0] + "".join(f" {RELATIONS[operator]} {side}" for operator, side in links)


def decimal_latex(text: str) -> str:
    """Return a decimal such as 1.50e-3, or ±oo, as LaTeX, with the digits that it has."""
    return re.sub(r"[eE]\+?(-?)0*(\d+)$", r" \\times 10^{\1\2}", text).replace("oo", r"\infty")


def _is_wide(latex: str) -> bool:
    return len(re.sub(r"\\(?:left|right|frac)|[\s{}^_]|\\[a-zA-Z]+(?=[a-zA-Z])", "", latex)) > WIDE


def fence(latex: str, opening: str = "(", closing: str = ")") -> str:
    """Return the LaTeX in brackets of the size that it needs."""
    if _is_wide(latex):
        return rf"\Bigl{opening} {latex} \Bigr{closing}"
    if _TALL.search(latex) or (opening == "|" and "|" in latex):
        return rf"\left{opening} {latex} \right{closing}"
    return f"{opening} {latex} {closing}" if "\\" in opening else opening + latex + closing


def _with_one_root(top: list[sp.Expr], bottom: list[sp.Expr]) -> tuple[list[sp.Expr], list[sp.Expr]]:
    """Turn SymPy's √2/(2√π) into 1/√(2π). Each list starts with a whole number, which is dropped if 1."""
    for part in (top, bottom):
        roots = [f for f in top if f.is_Pow and f.base.is_Integer and f.exp == sp.S.Half]
        if roots and sp.sqrt(sp.pi) in part and (part is top or bottom[0] % roots[0].base == 0):
            top.remove(roots[0])
            bottom[0] /= roots[0].base if part is bottom else 1
            part[part.index(sp.sqrt(sp.pi))] = sp.Pow(roots[0].base * sp.pi, sp.S.Half, evaluate=False)
    return [factor for factor in top if factor != 1], [factor for factor in bottom if factor != 1]


class LatexWriter(LatexPrinter):
    """Writes one formula. It relies on SymPy's printer only for matrices."""

    printmethod = None

    def __init__(self, formula: sp.Basic) -> None:
        super().__init__({"mat_str": "pmatrix", "mat_delim": ""})
        self.names = {x.name for x in formula.atoms(sp.Symbol)}
        differentiated = {x for node in formula.atoms(sp.Derivative) for x in node.variables}
        self.indices = all_bound_variables(formula) | differentiated
        self.integrates = formula.has(sp.Integral)
        self.small = False  # within an exponent or an index

    def _print(self, node: Any, **options: Any) -> str:
        if isinstance(node, sp.AtomicExpr) and node in _CONSTANTS:
            return _CONSTANTS[node]
        if isinstance(node, sp.Function | sp.Min | sp.Max) and not isinstance(node, sp.Piecewise | sp.hyper):
            return self.function(node)
        return super()._print(node, **options)

    def script(self, node: sp.Expr) -> str:
        outer, self.small = self.small, True
        latex = self._print(node)
        self.small = outer
        return latex

    def listed(self, items: Iterable[sp.Basic]) -> str:
        return ", ".join(map(self._print, items))

    def operand(self, node: sp.Expr) -> str:
        """Write what an operator such as a sum applies to."""
        latex = self._print(node)
        return fence(latex) if node.is_Add or has_minus_sign(node) else latex

    def base(self, node: sp.Expr) -> str:
        """Write what a power or a factorial applies to."""
        latex = self._print(node)
        letter = (node.is_Symbol or node is sp.pi) and not latex.endswith("*}")
        closed = isinstance(node, sp.gamma | sp.Abs | sp.binomial | sp.zeta | sp.erf | sp.uppergamma)
        return latex if letter or closed or (node.is_Integer and latex.isdigit()) else fence(latex)

    def _print_Symbol(self, x: sp.Symbol, style: str = "") -> str:
        latex = write_name(x.name, as_word=any(has_index(x, index) for index in self.indices))
        special = x.name == "E" or (x.name == "d" and self.integrates) or latex.startswith("H_")
        return rf"\mathit{{{latex[0]}}}{latex[1:]}" if special else latex

    _print_Dummy = _print_MatrixSymbol = _print_Symbol

    def _print_Rational(self, value: sp.Rational) -> str:
        if value.q != 1:
            return self._print_Mul(value)
        return re.sub(r"^(-?)10{7,}$", lambda m: f"{m[1]}10^{{{m[0].count('0')}}}", str(mpz(value.p)))

    def _print_Exp1(self, _: Any) -> str:
        return r"\exp(1)" if "e" in self.names else "e"

    def _print_Add(self, expr: sp.Expr, order: Any = None) -> str:
        terms, latex = ordered_terms(expr), ""
        for index, term in enumerate(terms):
            sign = "-" if has_minus_sign(term) else "+"
            text = self.product(term) if term.is_Mul or term.is_Rational else self._print(term).lstrip("-")
            later = terms[index + 1 :]
            if term.is_Add or any(x in y.free_symbols for x in all_bound_variables(term) for y in later):
                text, sign = fence(self._print(term)), "+"
            latex += f" {sign} {text}" if index else sign.strip("+") + text
        return latex

    def _print_Mul(self, expr: sp.Expr) -> str:
        return ("-" if has_minus_sign(expr) else "") + self.product(expr)

    _print_MatMul = _print_Mul

    def product(self, expr: sp.Expr) -> str:
        """Write a product or a quotient, without its sign."""
        factors = factors_of(expr)
        for letter in [factor for factor in factors if factor.is_Symbol]:  # SymPy keeps t·t^a apart
            powers = (f for f in factors if f.is_Pow and f.base == letter and not f.exp.is_Rational)
            if power := next(powers, None):
                factors.remove(letter)
                factors[factors.index(power)] = letter ** (power.exp + 1)
        coefficient = abs(factors.pop(0)) if factors[0].is_Number else sp.S.One
        top, bottom = ([part] for part in coefficient.as_numer_denom())
        divides = expr.is_commutative and any(f.is_Pow and f.exp.is_Rational and f.exp < 0 for f in factors)
        for factor in sorted(factors, key=factor_order):
            if factor.is_Pow and has_minus_sign(factor.exp) and (factor.exp.is_Rational or divides):
                base, power = factor.args
                bottom.append(base if power == -1 else sp.Pow(base, -power, evaluate=False))
            else:
                top.append(factor)
        top, bottom = _with_one_root(top, bottom)
        if not bottom:
            return self.juxtaposed(top)
        numerical = len(bottom) == 1 and bottom[0].is_Number and not self.small
        beside = [f for f in top if isinstance(f, _LARGE) or (numerical and f.is_Function)]
        fraction = self.fraction([factor for factor in top if factor not in beside], bottom, not beside)
        return rf"{fraction}\, {self.juxtaposed(beside)}" if beside else fraction

    def fraction(self, top: list[sp.Expr], bottom: list[sp.Expr], last: bool) -> str:
        above, below = (self._print(p[0]) if len(p) == 1 else self.juxtaposed(p) for p in (top, bottom))
        wide = _is_wide(above) or _is_wide(below)
        if not (wide or (self.small and not _TALL.search(above + below))):
            return rf"\frac{{{above}}}{{{below}}}"
        above = fence(above) if len(top) == 1 and top[0].is_Add else above
        plain = (
            len(bottom) == 1
            and precedence(bottom[0]) > PRECEDENCE["Mul"]
            and not isinstance(bottom[0], OPEN_ENDED)
        )
        quotient = above + (r" \Big/ " if wide else "/") + (below if plain else fence(below))
        return quotient if last else fence(quotient)

    def juxtaposed(self, factors: list[sp.Expr]) -> str:
        latex = ""
        for index, factor in enumerate(factors):
            text = self._print(factor)
            inner = isinstance(factor, OPEN_ENDED) and index < len(factors) - 1
            if factor.is_Add or factor.is_Mul or inner or text.startswith("-"):
                text = fence(text)
            latex += (_joint(factors[index - 1], text) if index else "") + text
        return latex or "1"

    def _print_Pow(self, expr: sp.Pow) -> str:
        base, exponent = expr.args
        if exponent.is_Rational and exponent < 0:
            return self.product(expr)
        if exponent == sp.S.Half and not _is_wide(radicand := self._print(base)):
            return rf"\sqrt{{{radicand}}}"
        if isinstance(base, sp.log | sp.sin | sp.cos | sp.tan | sp.sinh | sp.cosh) and exponent.is_Integer:
            return self.function(base, f"^{{{exponent}}}")
        return f"{self.base(base)}^{{{self.script(exponent)}}}"

    def function(self, node: sp.Expr, power: str = "") -> str:
        """Write a call, with `power` between its name and its bracket."""
        function, args = RECORDS.get(type(node)), node.args
        if function and function.fences:
            return fence(self._print(args[0]), *function.fences)
        match node:
            case sp.exp() if "e" not in self.names:
                exponent = self.script(args[0])
                if not (_TALL.search(exponent) or _is_wide(exponent * 2)):
                    return f"e^{{{exponent}}}"
            case sp.factorial():
                return self.base(args[0]) + "!"
            case sp.binomial():
                return rf"\binom{{{self._print(args[0])}}}{{{self._print(args[1])}}}"
            case sp.RisingFactorial():
                return f"{fence(self._print(args[0]))}_{{{self.script(args[1])}}}"
            case sp.harmonic() if len(args) == 1:
                return f"H_{{{self.script(args[0])}}}"
            case Quantile() if args[0] == sp.Function("Normal")(0, 1) and "Phi" not in self.names:
                return r"\Phi^{-1}" + fence(self._print(args[1]))
            case Expectation():
                given = rf" \mid {self.listed(node.given)}" if node.given else ""
                if node.event is not None:
                    return r"\mathbb{P}" + fence(self._print(node.event) + given)
                name = r"\mathbb{E}" if node.name == "E" else rf"\operatorname{{{node.name}}}"
                return name + fence(self.listed(args[: node.operands]) + given, "[", "]")
        head, args = self.head(node)
        return head + power + fence(self.listed(args))

    def head(self, node: sp.Expr) -> tuple[str, tuple[sp.Expr, ...]]:
        """Return how a function is written before its bracket, and the arguments that go into the bracket."""
        function, args = RECORDS.get(type(node)), node.args
        taken = {x.split("_")[0].rstrip("0123456789") for x in self.names}
        if isinstance(node, sp.polygamma) and "psi" not in taken:
            return r"\psi" + ("" if args[0] == 0 else f"^{{({self.script(args[0])})}}"), args[1:]
        letter, has_index, _ = (function.letter if function else "").partition("_")
        written = write_name(letter) if len(letter) == 1 or letter in GREEK else rf"\operatorname{{{letter}}}"
        if has_index and letter not in taken and (letter != "E" or is_order(args[0])):
            return f"{written}_{{{self.script(args[0])}}}", args[1:]
        if letter and not has_index and (len(args) > 1 or letter not in taken):
            return written, args
        name = (function.word or function.name) if function else getattr(node, "name", type(node).__name__)
        word = name.replace("_", r"\_")
        return "\\" + name if name in OPERATORS else rf"\operatorname{{{word}}}", args

    def _print_hyper(self, node: sp.hyper) -> str:
        parts = [self.listed(part) or "-" for part in (node.ap, node.bq, [node.argument])]
        return f"{{}}_{{{len(node.ap)}}}F_{{{len(node.bq)}}}" + fence("; ".join(parts))

    def _print_Piecewise(self, node: sp.Piecewise) -> str:
        if (event := indicated(node)) is not None:
            return rf"\mathbf{{1}}\{{{self._print(event)}\}}"
        rows = []
        for value, test in node.args:
            when = r"\text{otherwise}" if test == sp.true else rf"\text{{if }} {self._print(test)}"
            rows.append(f"{self._print(value)} & {when}")
        return r"\begin{cases} " + r" \\ ".join(rows) + r" \end{cases}"

    def _print_Relational(self, node: sp.Basic) -> str:
        return f"{self._print(node.lhs)} {RELATIONS[node.rel_op]} {self._print(node.rhs)}"

    def _print_And(self, node: sp.Basic) -> str:
        parts = [self._print(x) if x.is_Relational else fence(self._print(x)) for x in node.args]
        return (r" \text{ and } " if isinstance(node, sp.And) else r" \text{ or } ").join(parts)

    _print_Or = _print_And

    def _print_Not(self, node: sp.Basic) -> str:
        return r"\operatorname{Not}" + fence(self.listed(node.args))

    def _print_Identity(self, _: Any) -> str:
        return "I"

    def _print_Tuple(self, node: sp.Tuple) -> str:
        return fence(self.listed(node))

    def _print_Integral(self, node: sp.Integral) -> str:
        signs = [rf"\int_{{{self.script(a)}}}^{{{self.script(b)}}} " for _, a, b in reversed(node.limits)]
        differentials = [rf"\,\mathrm{{d}}{self._print(x)}" for x in node.variables]
        return "".join([*signs, self.operand(node.function), *differentials])

    def _print_Sum(self, node: sp.Sum | sp.Product) -> str:
        limits = [tuple(map(self.script, limit)) for limit in reversed(node.limits)]
        sign = r"\sum" if isinstance(node, sp.Sum) else r"\prod"
        body = self.operand(node.function)
        is_product = isinstance(node, sp.Product) and node.function.is_Mul
        if is_product and re.search(r"\\(?:cdot|sum|prod|int)|/", body):
            body = rf"\left({body}\right)"
        return "".join(f"{sign}_{{{k}={a}}}^{{{b}}} " for k, a, b in limits) + body

    _print_Product = _print_Sum

    def _print_Sup(self, node: Binder) -> str:
        (x, low, high), (function, *is_open) = map(self.script, node.limits[0]), without_open_ends(node)
        ends = zip(node.limits[0][1:], is_open, strict=True)
        below, above = (RELATIONS["<" if is_out or end.is_infinite else "<="] for end, is_out in ends)
        interval = f"{'[('[is_open[0]]}{low}, {high}{'])'[is_open[1]]}"
        over = rf"{x} \in {interval}" if x in COUNTERS else f"{low} {below} {x} {above} {high}"
        name = extremum_name(node)
        name = rf"\operatorname*{{arg\,{name[3:]}}}" if name.startswith("arg") else rf"\{name}"
        return f"{name}_{{{over}}} {self.operand(function)}"

    def _print_DerivativeAt(self, node: DerivativeAt) -> str:
        return self._print(as_written(node))

    _print_Argmax = _print_Inf = _print_Argmin = _print_Sup

    def _print_Root(self, node: sp.Expr) -> str:
        return r"\operatorname{findroot}" + fence(self.listed(node.args))

    def _print_RiskNode(self, node: sp.Expr) -> str:
        return node._latex(self)

    def _print_ShrinkageRisk(self, node: sp.Expr) -> str:
        return r"\operatorname{shrinkage\_risk}" + fence(self.listed([node.function, *node.limits[0]]))

    def _print_Limit(self, node: sp.Limit) -> str:
        body, x, to, side = node.args
        arrow = r"\to" if to.is_infinite else {"+": r"\downarrow", "-": r"\uparrow"}.get(str(side), r"\to")
        return rf"\lim_{{{self._print(x)} {arrow} {self.script(to)}}} {self.operand(body)}"

    def _print_Derivative(self, node: sp.Derivative) -> str:
        latex = self._print(node.expr)
        for x, order in node.variable_count:
            power = "" if order == 1 else f"^{{{order}}}"
            operator = rf"\frac{{\partial{power}}}{{\partial {self._print(x)}{power}}}"
            latex = operator + fence(latex, "[", "]")
        return latex


def _joint(before: sp.Expr, text: str) -> str:
    """Return what goes between a factor and the next one's text."""
    base = before.as_base_exp()[0]
    if text[0].isdigit() or (before.is_Number and text.startswith(r"\frac")):
        return r" \cdot "
    if (base.is_Symbol or base is sp.pi or before is sp.E) and re.match(r"\(|\\left\(|\\Bigl\(", text):
        letters = {"psi", "phi", *(letter.rstrip("_") for letter, _ in LETTERS)}
        return r" \cdot " if re.split(r"[_\d]", str(base))[0] in letters else r"\,"
    return r"\, " if before.is_Function or re.match(r"\{\}|\\Gamma[(\\]|\\math[bi]", text) else " "
