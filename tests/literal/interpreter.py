"""What a typed formula means, by walking its tree. Nothing is simplified, and nothing is shared with symgm.

The text is read by Python's own parser. The result is a number of `literal.field`, or else Undefined or
CannotTell is raised.
"""

import ast
import math
import operator
import re
from fractions import Fraction
from functools import lru_cache, partial

from literal import calculus, field
from literal.field import ONE, ZERO, CannotTell, Float, Undefined, mp, sign

BINDERS = ("Sum", "Product", "Integral", "sup")
MAX_STEPS, MAX_TERMS = 20_000, 200
RELATIONS = {ast.Lt: [-1], ast.LtE: [-1, 0], ast.Eq: [0], ast.NotEq: [-1, 1], ast.GtE: [0, 1], ast.Gt: [1]}


@lru_cache(maxsize=256)
def read(text):
    text = (
        re.sub(r"(?<![<>!=])=(?!=)", "==", text).replace("^", "**").replace("&", " and ").replace("|", " or ")
    )
    try:
        return ast.parse(
            re.sub(r"\d+\.\d*(e[-+]?\d+)?|\d+e[-+]?\d+", r"'\g<0>'", text).strip(), mode="eval"
        ).body
    except SyntaxError:
        raise CannotTell(f"cannot read {text}") from None


def value(text, point=None, laws=None):
    """The value of a formula, or the truth of a relation. `laws` has each random variable's law as text."""
    return Interpreter(laws or {}).value(read(text), point or {})


def free_names(node, laws):
    """The names whose values matter. An expectation binds the random variables, and reads their laws."""
    free = partial(free_names, laws=laws)
    match node:
        case ast.Name(name):
            return {name} - {"oo"}
        case ast.Subscript(_, body):
            names = free(body)
            for variable in reversed(laws):
                if variable in names:
                    names = names - {variable} | free(read(laws[variable]))
            return names
        case ast.Call(ast.Name(name), [body, ast.Tuple([ast.Name(x), low, high])]) if name in BINDERS:
            return free(body) - {x} | free(low) | free(high)
        case ast.Call(ast.Name("Limit"), [body, ast.Name(x), point, *_]):
            return free(body) - {x} | free(point)
    return set().union(*map(free, node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)))


class Interpreter:
    """A law may hold the random variables that come before it in `laws`."""

    def __init__(self, laws):
        self.laws, self.steps = laws, 0

    def value(self, node, point):
        self.steps += 1
        if self.steps > MAX_STEPS:
            raise CannotTell("too much work")
        of = partial(self.value, point=point)
        match node:
            case ast.Constant(constant):
                return constant if isinstance(constant, bool) else Fraction(constant)
            case ast.Name(name) if name in point:
                return point[name]
            case ast.UnaryOp(ast.USub(), operand):
                return -of(operand)
            # Three things that cancel, so that they can be told under a binder too.
            case ast.BinOp(ast.Call(ast.Name("sqrt"), [x]), ast.Pow(), ast.Constant(2)):
                return _in_domain("sqrt", of(x))
            case ast.BinOp(ast.Constant(0), ast.Mult(), ast.Call(ast.Name("sqrt" | "log" as name), [x])):
                return 0 * _in_domain(name, of(x))
            case ast.BinOp(ast.Call(ast.Name("sqrt" | "log" as name), [x]) as left, ast.Sub(), right) if (
                ast.dump(left) == ast.dump(right)
            ):
                return 0 * _in_domain(name, of(x))
            case ast.BinOp(left, operation, right):
                return OPERATIONS[type(operation)](of(left), of(right))
            case ast.Compare(first, [relation], [second]):
                return sign(of(first) - of(second)) in RELATIONS[type(relation)]
            case ast.Compare(first, relations, others):
                links = zip([first, *others], relations, others, strict=False)
                return of(ast.BoolOp(ast.And(), [ast.Compare(a, [r], [b]) for a, r, b in links]))
            case ast.BoolOp(connective, operands):
                try:
                    return (all if isinstance(connective, ast.And) else any)([of(x) for x in operands])
                except Undefined:
                    raise CannotTell("a part of a condition has no value") from None
            case ast.Subscript(ast.Name("E"), body):
                return self.expectation(body, point)
            case ast.Call(ast.Name("Piecewise"), branches):
                for branch in branches:
                    if of(branch.elts[1]):
                        return of(branch.elts[0])
                raise Undefined
            case ast.Call(ast.Name(name), [body, ast.Tuple([ast.Name(x), low, high])]) if name in BINDERS:
                return OVER_A_RANGE[name](self.function(body, x, point), of(low), of(high))
            case ast.Call(ast.Name("Limit"), [body, ast.Name(x), target, *side]):
                place = {"oo": math.inf, "-oo": -math.inf}.get(ast.unparse(target)) or of(target)
                sides = [int(side[0].value + "1")] if side else [1] if isinstance(place, float) else [1, -1]
                return calculus.limit(self.function(body, x, point), place, sides)
            case ast.Call(ast.Name("diff"), [body, ast.Name(x) as variable, *order]):
                f = self.function(body, x, point)
                for _ in range(_whole(of(order[0])) if order else 1):
                    f = partial(calculus.derivative, f)
                return f(of(variable))
            case ast.Call(ast.Name(name), arguments) if name in FUNCTIONS:
                return FUNCTIONS[name](*map(of, arguments))
        raise CannotTell(f"no meaning is known for {ast.unparse(node)}")

    def function(self, body, name, point):
        return lambda x: self.value(body, {**point, name: x})

    def expectation(self, body, point):
        needed = free_names(body, self.laws)
        for variable in reversed(self.laws):
            if variable in needed:
                needed |= free_names(read(self.laws[variable]), {})

        def averaged(variables, point):
            if not variables:
                return self.value(body, point)
            first, *others = variables
            return self.mean(read(self.laws[first]), point, lambda x: averaged(others, {**point, first: x}))

        return averaged([variable for variable in self.laws if variable in needed], point)

    def mean(self, law, point, f):
        """The mean of f under a law, whose parameters are read at `point`."""
        of = partial(self.value, point=point)
        match law:
            case ast.BinOp(first, ast.Add(), second):
                return self.mean(first, point, f) + self.mean(second, point, f)
            case ast.BinOp(weight, ast.Mult(), part):
                return _positive(of(weight)) * self.mean(part, point, f)
            case ast.Call(ast.Name("Shifted"), [part, shift]):
                return self.mean(part, point, lambda x: f(x + of(shift)))
            case ast.Call(ast.Name("Scaled"), [part, scale]):
                if sign(of(scale)) <= 0:
                    raise CannotTell("a scale that is not positive")
                return self.mean(part, point, lambda x: f(x * of(scale)))
        return MEANS[law.func.id](f, *map(of, law.args))


def _positive(parameter):
    if sign(parameter) < 0:
        raise Undefined
    if sign(parameter) == 0:
        raise CannotTell("a degenerate law")
    return parameter


def _whole(x):
    if not isinstance(x, Fraction) or x.denominator > 1 or abs(x) > MAX_TERMS:
        raise CannotTell("not a small whole number")
    return int(x)


def _range(low, high):
    if _whole(high) < _whole(low) - 1:
        raise CannotTell("a sum that runs backwards")
    return [Fraction(k) for k in range(int(low), int(high) + 1)]


def _in_domain(name, x):
    if sign(x) < (name == "log"):
        raise Undefined
    return x


def _divide(x, y):
    if sign(y) == 0:
        raise Undefined
    return x / y


def _power(x, y):
    if isinstance(y, Fraction) and y.denominator == 1:
        return x ** _whole(y) if y >= 0 else _divide(ONE, x ** _whole(-y))
    if not isinstance(y, Fraction) and sign(x) <= 0:
        raise CannotTell("the exponent might be whole")
    if sign(x) < 0 or (sign(x) == 0 and y < 0):
        raise Undefined
    root = field.exact_sqrt(x) if y == Fraction(1, 2) else None
    return Float(field.to_mpf(x) ** field.to_mpf(y)) if root is None else root


def _binomial_mean(f, n, p):
    n, p, q = _whole(_positive(n)), _positive(p), _positive(1 - p)
    return sum(math.comb(n, k) * p**k * q ** (n - k) * f(Fraction(k)) for k in range(n + 1))


OPERATIONS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}
OPERATIONS |= {ast.Div: _divide, ast.Pow: _power}
FUNCTIONS = {
    "Abs": lambda x: sign(x) * x,
    "sign": lambda x: Fraction(sign(x)),
    "floor": field.floor,
    "ceiling": lambda x: -field.floor(-x),
    "Max": lambda *xs: calculus.largest(xs),
    "Min": lambda *xs: -calculus.largest([-x for x in xs]),
    "sqrt": lambda x: _power(x, Fraction(1, 2)),
    "exp": calculus.exp,
    "log": lambda x: ZERO if _in_domain("log", x) == 1 else Float(mp.log(field.to_mpf(x))),
}
OVER_A_RANGE = {
    "Sum": lambda f, low, high: sum(map(f, _range(low, high)), ZERO),
    "Product": lambda f, low, high: math.prod(map(f, _range(low, high)), start=ONE),
    "Integral": calculus.integral,
    "sup": calculus.supremum,
}
MEANS = {
    "Point": lambda f, c: f(c),
    "Bernoulli": lambda f, p: _binomial_mean(f, ONE, p),
    "Binomial": _binomial_mean,
    "DiscreteUniform": lambda f, a, b: ONE / _positive(b - a + 1) * OVER_A_RANGE["Sum"](f, a, b),
    "Uniform": lambda f, a, b: ONE / _positive(b - a) * calculus.integral(f, a, b),
    "Exponential": lambda f, scale: calculus.exponential_mean(f, _positive(scale)),
    "Poisson": lambda f, rate: calculus.poisson_mean(f, _positive(rate)),
}
