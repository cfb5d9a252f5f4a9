"""Random formulas, with laws, conditions and a point.

Few names and few numbers are used, so that names clash and points lie on kinks. Kinks are mostly linear, and
what lies between them is mostly polynomial, since there the interpreter is exact.
"""

import random
import re
from dataclasses import dataclass
from fractions import Fraction

from literal.field import CannotTell, Undefined
from literal.interpreter import free_names, read, value

NAMES = ("a", "k", "x")
WHOLE = [Fraction(n) for n in (-1, 0, 0, 1, 1, 2, 3)]
NUMBERS = [*WHOLE, Fraction(1, 2), Fraction(1, 2), Fraction(-1, 2), Fraction(3, 2), Fraction(1, 3)]

# In a template, each <kind> is filled in afresh, and each <kind1> with the same text throughout.
LINEAR = ["<v>"] * 4 + [
    "(<v> - <c>)",
    "(<v> - <c>)",
    "(<v> - <v>)",
    "(<v> + <v>)",
    "(2*<v> - <c>)",
    "(<c> - <v>)",
]
CONDITIONS = ["<v> <r> <c>"] * 3 + ["<v> <r> <v>"] * 3 + ["<l> <r> <l>", "0 < <v> <= <l>"]
CONDITIONS += ["(<v> <r> <c>) & (<v> <r> <l>)", "(<v> <r> <c>) | (<v> <r> <l>)"]
LEAVES = [
    *["<v>", "<l>", "<v>*<l>", "<l>^2", "<v>^3", "<c>", "Abs(<l>)", "Max(<l>, <l>)", "Min(<v>, <c>)"] * 2,
    *["Piecewise((1, <if>), (0, True))"] * 5,
    *["sign(<l>)", "floor(<l>)", "ceiling(<l>)", "<l1>*Abs(<l1>)", "Max(<l>, 0)^2", "sign(<l1>)*<l1>"],
    "Piecewise(((<v1>^2 - <c1>^2)/(<v1> - <c1>), <v1> != <c1>), (2*<c1>, True))",
    "Piecewise((<c>, <v1> = 0), (<v1>*<l>, True))",
]
PARTIAL = [
    "sqrt(<l>)^2",
    "<l1>/<l1>",
    "(log(<l1>) - log(<l1>))",
    "0*sqrt(<l>)",
    "0*log(<l>)",
    "0/<l>",
    "<l>^0",
]
PARTIAL += ["(1/<l1> - 1/<l1>)", "<l1>^2/<l1>", "Abs(<l1>)/<l1>", "1/<l>", "1/(1 + Abs(<l>))", "<l>^<n>"]
PARTIAL += [
    "sqrt(<l>)",
    "log(<l>)",
    "exp(<l>)",
    "Piecewise((<l>, <if>))",
    "Piecewise((sqrt(<l>)^2, <if>), (0, True))",
]
JOINS = ["<f> + <g>", "<f> - <g>", "<f>*<g>", "<v>*<f>", "<v>*<f>", "<f> + <v>", "<f>^2", "Abs(<f>)"]
JOINS += [
    "Max(<f>, <l>)",
    "Piecewise((<f>, <if>), (<g>, True))",
    "Piecewise((<g>, <f> <r> <c>), (<c>, True))",
]
JOINS += ["0*<f>", "<f1> - <f1>"]
LAWS = ["Point(<v>)", "Point(<v>)", "Point(<c>)", "Bernoulli(1/2)", "Bernoulli(<p>)", "Binomial(2, <p>)"]
LAWS += [
    "Binomial(<n>, 1/3)",
    "DiscreteUniform(0, 2)",
    "DiscreteUniform(1, <n>)",
    "Uniform(0, 1)",
    "Uniform(0, 1)",
]
LAWS += ["Uniform(-1, 2)", "Uniform(0, <v>)", "Uniform(<v1>, <v1> + 1)", "Exponential(<s>)", "Poisson(<s>)"]
LAWS += ["Scaled(<law>, <s>)", "Shifted(<law>, <v>)", "<p1>*Point(<v>) + (1 - <p1>)*<law>"]
BASE_LAWS = ["Uniform(0, 1)", "Bernoulli(1/2)", "Point(1)", "DiscreteUniform(0, 2)", "Exponential(1)"]
KINDS = (
    ["Sum"] * 5 + ["Integral"] * 5 + ["E"] * 5 + ["diff"] * 4 + ["sup", "sup", "Limit", "Limit", "Product"]
)


@dataclass(frozen=True)
class Case:
    formula: str
    laws: dict  # each random variable's law
    conditions: dict  # for some names, a relation that `point` meets
    integers: tuple
    point: dict  # a value for every name, free or not

    @property
    def free(self):
        return sorted(free_names(read(self.formula), self.laws))

    @property
    def where(self):
        # Without a range, the lower end of a law would be taken for nonnegative.
        real = [x for x in NAMES if x not in self.integers and _occurs(x, *self.laws.values())]
        return ", ".join(
            [f"{variable} ~ {law}" for variable, law in self.laws.items()]
            + [f"{x} integer" for x in self.integers]
            + [f"{x} real" for x in real if x not in self.conditions]
            + list(self.conditions.values())
        )

    def value(self, point=None, text=None):
        return value(text or self.formula, self.point if point is None else point, self.laws)

    def allows(self, point):
        """Whether the point meets the conditions, those that the laws bring with them included."""
        try:
            for variable in self.laws:
                self.value(point, f"E[{variable}]")
        except Undefined:
            return False
        whole = all(isinstance(point[x], Fraction) and point[x].denominator == 1 for x in self.integers)
        return whole and all(self.value(point, condition) for condition in self.conditions.values())


def _occurs(name, *texts):
    return any(re.search(rf"\b{name}\b", text) for text in texts)


def typed(number):
    return str(number) if number.denominator == 1 and number >= 0 else f"({number})"


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.variables = self.pick([("X",), ("X",), ("X", "Y")])

    def chance(self, probability):
        return self.random.random() < probability

    def case(self, kinds=KINDS):
        """A case whose outermost operation is often one of `kinds`, and always if they are not KINDS."""
        scope = {x: self.chance(0.4) for x in self.random.sample(NAMES, self.pick([1, 1, 2]))}
        laws = {variable: self.fill(self.pick(LAWS), scope) for variable in self.variables}
        if "Y" in laws and self.chance(0.1):
            laws["Y"] = self.pick(["Point(X)", "Shifted(Bernoulli(1/2), X)", "Uniform(X, X + 1)"])
        depth = self.pick([1, 1, 1, 2, 2, 2, 2, 3])
        if kinds is KINDS:
            formula = self.formula(scope, depth - self.chance(0.05))
        else:
            formula = self.binder(self.pick(kinds), scope, depth)
        laws = {
            x: law for x, law in laws.items() if _occurs(x, formula, laws.get("Y", "") * ("Y" in formula))
        }
        for _ in range(5):
            point = {x: self.pick(WHOLE if scope.get(x) else NUMBERS) for x in NAMES}
            case = Case(formula, laws, {}, (), point)
            try:
                if case.allows(point):
                    break
            except CannotTell:
                continue
        return self.with_conditions(case, scope)

    def with_conditions(self, case, scope):
        conditions, integers = {}, []
        for x in NAMES:
            if not _occurs(x, case.formula, *case.laws.values()):
                continue
            # A bound at a limit point, or `integer`, may be meant for the variable of a Limit or a sup.
            if scope.get(x) and (x in case.free or not re.search("sup|Limit", case.formula)):
                integers.append(x)
            if self.chance(0.5):
                gaps = (
                    [Fraction(1, 7), Fraction(8, 7)] if "Limit" in case.formula else [Fraction(1, 2), 1, 1, 2]
                )
                low, high = (case.point[x] + side * self.pick(gaps) for side in (-1, 1))
                forms = [f"{x} > {low}", f"{x} < {high}", f"{low} < {x} < {high}"]
                # At the closed end of a range, a derivative might be meant as one-sided.
                if not re.search("diff|Limit", case.formula):
                    forms += [f"{x} >= {case.point[x]}", f"{low} <= {x} <= {case.point[x]}"]
                conditions[x] = self.pick(forms)
        return Case(case.formula, case.laws, conditions, tuple(integers), case.point)

    def formula(self, scope, depth):
        """`scope` tells of each name whether it is whole, and has the innermost last."""
        if self.chance(0.3):
            return "(" + self.fill(self.pick(JOINS), scope, depth) + ")"
        if depth:
            return self.binder(self.pick(KINDS), scope, depth)
        leaf = self.fill(self.pick(PARTIAL if self.chance(0.17) else LEAVES), scope)
        return leaf if re.fullmatch(r"\w+|[A-Z]\w+\(.*\)", leaf) and "^" not in leaf else f"({leaf})"

    def binder(self, kind, scope, depth):
        if kind == "E":
            return f"E[{self.formula(_inside(scope, dict.fromkeys(self.variables, False)), depth - 1)}]"
        x = (
            self.pick([y for y in scope if not scope[y]] or list(scope))
            if kind == "diff"
            else self.pick(NAMES)
        )
        body = self.formula(_inside(scope, {x: kind in ("Sum", "Product")}), depth - 1)
        if kind == "diff":
            return f"diff({body}, {x}{', 2' * self.chance(0.15)})"
        if kind == "Limit":
            place = self.pick(["0", "0", "<c>", "<v>", "oo", "0, '+'", "<c>, '-'"])
            if place == "oo":
                body = f"{body}/(1 + Abs({x}))"
            return f"Limit({body}, {x}, {self.fill(place, scope)})"
        ranges = {
            "Integral": ["0, 1", "0, 1", "-1, 1", "0, 2", "-1, 2", "0, <v>", "<v>, 2", "<c>, <l>", "1, 0"],
            "sup": ["0, 1", "-1, 1", "0, 2", "-1, 1/2", "<v1>, <v1> + 1", "-2, <v>"],
        }.get(kind, ["0, 2", "1, 3", "-1, 1", "1, 2", "0, <n>", "1, <n>", "<n1>, <n1> + 1"])
        return f"{kind}({body}, ({x}, {self.fill(self.pick(ranges), scope)}))"

    def fill(self, template, scope, depth=0):
        names, repeated = list(scope), {}
        whole, real = ([x for x in names if scope[x] is kind] for kind in (True, False))
        makers = {
            "v": lambda: self.pick(names + names[-2:] + names[-1:]),
            "n": lambda: self.pick([*whole, *whole, "2"]),
            "p": lambda: self.pick([*real, "(1/3)"]),
            "s": lambda: self.pick([*names, "2"]),
            "c": lambda: typed(self.pick(NUMBERS)),
            "r": lambda: self.pick(["<", "<", "<=", "<=", ">", ">=", "=", "!="]),
            "l": lambda: self.fill(self.pick(LINEAR), scope),
            "if": lambda: self.fill(self.pick(CONDITIONS), scope),
            "f": lambda: self.formula(scope, depth),
            "g": lambda: self.formula(scope, depth and self.chance(0.2)),
            "law": lambda: self.pick(BASE_LAWS),
        }

        def filled(match):
            if not match[2] or match[0] not in repeated:
                repeated[match[0]] = makers[match[1]]()
            return repeated[match[0]]

        return re.sub(r"<([a-z]+)(1?)>", filled, template)


def _inside(scope, bound):
    return {x: whole for x, whole in scope.items() if x not in bound} | bound
