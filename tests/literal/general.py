"""Random claims on matrices, data, unknown laws and unknown functions, and an interpreter for them.

A formula is a tree of templates. Each has a typed form, a LaTeX form, and a meaning in SymPy's explicit
matrices, lists and polynomials, which shares no code with symgm. A refutation's witness must give the values
that symgm reports, and a claim that is upheld must hold on instances that are drawn here.

`python tests/literal/general.py 0:2000` tries more seeds than the tests do.
"""

import random
import re
import sys
from itertools import product
from math import prod

import sympy as sp

import symgm

T, X = sp.symbols("t x")


class NoValue(Exception):
    pass


def inverse(a):
    if a.det() == 0:
        raise NoValue
    return a.inv()


def mean(env, f, given=lambda outcome: 0):
    """The mean of f(env) over the outcomes at which `given` is what it is at the present one."""
    cell = [(p, env | outcome) for p, outcome in env["law"] if given(env | outcome) == given(env)]
    return sum(p * f(own) for p, own in cell) / sum(p for p, _ in cell)


def covariance(env, f, g, given=lambda outcome: 0):
    return mean(env, lambda e: (f(e) - mean(e, f, given)) * (g(e) - mean(e, g, given)), given)


def chance(env, event, given=lambda outcome: True):
    if not (whole := mean(env, lambda e: int(given(e)))):
        raise NoValue
    return mean(env, lambda e: int(event(e) and given(e))) / whole


def total(env, index, f):
    return sum(f(env | {index: k}) for k in range(1, len(env["x"]) + 1))


def lifted(function):
    """A meaning that depends only on the values of the parts."""
    return lambda env, *parts: function(*(part(env) for part in parts))


def arithmetic(s):
    return [
        (s + s, "({} + {})", "({} + {})", lifted(lambda a, b: a + b)),
        (s + s, "({} - 2*{})", r"\left({} - 2 \cdot {}\right)", lifted(lambda a, b: a - 2 * b)),
        (s + s, "({}*{})", r"\left({} \cdot {}\right)", lifted(lambda a, b: a * b)),
    ]


def names(*spellings):
    return [("", name, name, lambda env, name=name: env[name]) for name in spellings]


# For each sort of formula: the sorts of a template's parts, its two spellings, and its meaning.
GRAMMAR = {
    "M": [  # a square matrix
        *names("A", "B", "S"),
        *arithmetic("M"),
        ("M", "transpose({})", r"({})^\top", lifted(lambda a: a.T)),
        ("M", "({})^-1", "({})^{{-1}}", lifted(inverse)),
        ("M", "(I + {})", "(I + {})", lifted(lambda a: sp.eye(a.rows) + a)),
        ("MM", "({}*{})", r"[{}\,{}]", lifted(lambda a, b: a * b)),
        ("vv", "({}*transpose({}))", r"({}\,({})^T)", lifted(lambda u, v: u * v.T)),
        ("sM", "({}*{})", r"({}\,{})", lifted(lambda s, a: s * a)),
        ("Ms", "({}*{})", r"({}\,{})", lifted(lambda a, s: s * a)),
    ],
    "v": [*names("u", "v"), *arithmetic("v")[:2], ("Mv", "({}*{})", r"({}\,{})", lifted(lambda a, v: a * v))],
    "s": [  # a number from matrices
        ("M", "trace({})", r"\operatorname{{tr}}[{}]", lifted(lambda a: a.trace())),
        ("M", "det({})", r"\det({})", lifted(lambda a: a.det())),
        ("vv", "(transpose({})*{})", r"(({})^\intercal {})", lifted(lambda u, v: u.dot(v))),
        ("v", "norm({})^2", r"\left\| {} \right\|^2", lifted(lambda v: v.dot(v))),
        *arithmetic("s"),
    ],
    "i": [  # a term of a sum over i
        ("", "x[i]", "x_i", lambda env: env["x"][env["i"] - 1]),
        ("", "y[i]", "y_{i}", lambda env: env["y"][env["i"] - 1]),
        (
            "",
            "(x[i] - x_bar)",
            r"(x_i - \bar x)",
            lambda env: env["x"][env["i"] - 1] - sum(env["x"]) / len(env["x"]),
        ),
        ("", "y[n + 1 - i]", "y_{n+1-i}", lambda env: env["y"][-env["i"]]),
        ("", "Sum(x[j], (j, 1, i))", r"\left(\sum_{j=1}^i x_j\right)", lambda env: sum(env["x"][: env["i"]])),
        ("i", "Abs({})", r"\left|{}\right|", lifted(abs)),
        *arithmetic("i"),
    ],
    "d": [  # a number from data
        ("i", "Sum({}, (i, 1, n))", r"\left(\sum_{{i=1}}^n {}\right)", lambda env, f: total(env, "i", f)),
        ("", "n", "n", lambda env: sp.Integer(len(env["x"]))),
        (
            "",
            "Sum(y[i] - y[n], (i, 1, n))",
            r"[\sum_{i=1}^n (y_i - y_n)]",
            lambda env: total(env, "i", lambda e: e["y"][e["i"] - 1] - e["y"][-1]),
        ),
        *arithmetic("d"),
    ],
    "r": [  # a random variable
        *names("X", "Y", "Z"),
        *arithmetic("r"),
        ("rr", "E[{} | {}]", r"\mathbb{{E}}[{} \mid {}]", mean),
        (
            "rr",
            "Var[{} | {}]",
            r"\mathrm{{Var}}({} | {})",
            lambda env, f, given: covariance(env, f, f, given),
        ),
        ("e", "Indicator({})", r"\mathbf{{1}}_{{{}}}", lifted(lambda e: sp.Integer(int(e)))),
    ],
    "e": [  # an event
        ("rr", "({} > {})", r"\{{{} > {}\}}", lifted(lambda a, b: bool(a > b))),
        ("r", "({} <= 0)", r"\{{{} \le 0\}}", lifted(lambda a: bool(a <= 0))),
        ("ee", "And({}, {})", r"({} \cap {})", lifted(lambda a, b: a and b)),
        ("ee", "Or({}, {})", r"({} \cup {})", lifted(lambda a, b: a or b)),
        ("e", "Not({})", "({})^c", lifted(lambda a: not a)),
    ],
    "m": [  # a moment
        ("r", "E[{}]", r"E\left[{}\right]", mean),
        ("r", "Var[{}]", r"\operatorname{{Var}}({})", lambda env, f: covariance(env, f, f)),
        ("rr", "Cov[{}, {}]", r"\operatorname{{Cov}}({}, {})", covariance),
        ("e", "P[{}]", r"\Pr({})", chance),
        ("ee", "P[{} | {}]", r"\mathbb{{P}}({} \mid {})", chance),
        *arithmetic("m"),
    ],
    "f": [  # a function of x
        ("", "x", "x", lambda env: X),
        ("f", "f({})", "f({})", lambda env, a: env["f"].subs(T, a(env))),
        ("f", "g'({})", "g'({})", lambda env, a: env["g"].diff(T).subs(T, a(env))),
        (
            "f",
            "diff({}, x)",
            r"\left(\frac{{d}}{{dx}}\left[{} + 0 \cdot x\right]\right)",
            lifted(lambda a: a.diff(X)),
        ),
        (
            "f",
            "Integral({}, (x, 0, x))",
            r"\left(\int_0^x {}\,dx\right)",
            lifted(lambda a: sp.Poly(a, X).integrate().as_expr()),
        ),
        *arithmetic("f"),
    ],
}
MATRICES = "A, B matrix, S symmetric, u, v vector"
KINDS = [("M", MATRICES), ("s", MATRICES), ("d", "n positive integer"), ("f", "f, g function")]
KINDS += [("m", "X, Y, Z random"), ("m", "X, Y, Z random, X, Y independent"), ("r", "X, Y, Z random")]


def tree(rng, sort, depth):
    templates = GRAMMAR[sort]
    if depth <= 0:
        templates = [x for x in templates if not x[0]] or [x for x in templates if sort not in x[0]]
    template = rng.choice(templates)
    return template, [tree(rng, part, depth - 1) for part in template[0]]


def changed(rng, node):
    """The tree with the parts of one node reversed, or one leaf drawn again. That may keep its value."""
    template, parts = node
    if len(set(template[0])) == 1 < len(parts) and rng.random() < 0.5:
        return template, parts[::-1]
    if not parts:
        return rng.choice([x for own in GRAMMAR.values() if template in own for x in own if not x[0]]), []
    place = rng.randrange(len(parts))
    return template, [changed(rng, part) if k == place else part for k, part in enumerate(parts)]


def written(node, in_latex):
    template, parts = node
    return (
        template[1 + in_latex].format(*(written(x, in_latex) for x in parts))
        if parts
        else template[1 + in_latex]
    )


def meaning(node):
    (*_, function), parts = node
    return lambda env: function(env, *map(meaning, parts))


def values(node, env):
    """The formula's value at each outcome, as a list of matrices."""
    found = (meaning(node)(env | outcome) for _, outcome in env["law"])
    return [(x if isinstance(x, sp.MatrixBase) else sp.Matrix([x])).subs(X, env["point"]) for x in found]


def drawn(rng, where):
    def numbers(count):
        return [sp.Integer(rng.randint(-2, 3)) for _ in range(count)]

    n = rng.randint(2, 4)
    env = {name: sp.Matrix(n, n, numbers(n * n)) for name in "ABS"} | {
        name: sp.Matrix(numbers(n)) for name in "uv"
    }
    env |= {
        "S": env["S"] + env["S"].T,
        "x": numbers(n),
        "y": numbers(n),
        "point": sp.Rational(rng.randint(-7, 7), 3),
    }
    env |= {name: sp.Poly(numbers(3), T).as_expr() for name in "fg"}
    pairs = (
        product(numbers(2), numbers(2))
        if "independent" in where
        else zip(numbers(4), numbers(4), strict=True)
    )
    shares = [a * b for a, b in product((1, 2), (1, 3))] if "random" in where else [12]
    outcomes = ({"X": x, "Y": y, "Z": numbers(1)[0]} for x, y in pairs)
    return env | {
        "law": [(sp.Rational(share, 12), own) for share, own in zip(shares, outcomes, strict=False)]
    }


def number_or_matrix(text):
    value = sp.sympify(text.replace("^", "**"))
    return sp.Matrix(value if isinstance(value, list) else [value])


def from_witness(witness, env):
    """The instance that a witness describes. What it leaves out does not matter, and stays as drawn."""
    env, laws = dict(env), []
    for name, text in witness.items():
        if call := re.fullmatch(r"(\w)\((\w+)\)", name):
            env[call[1]] = number_or_matrix(text)[0].subs(sp.Symbol(call[2]), T)
        elif name[0] in "(XYZ":
            own, rows = (
                re.findall("[XYZ]", name),
                re.findall(r"(\([^)]*\)|[^ ,]+) with probability ([^,]+)", text),
            )
            outcomes = ((sp.Rational(p), re.findall(r"[-\d/]+", x)) for x, p in rows or [(text, "1")])
            laws.append([(p, dict(zip(own, map(sp.Rational, x), strict=True))) for p, x in outcomes])
        elif member := re.fullmatch(r"(\w)\[(\d+)\]", name):
            env[member[1]] = [*env[member[1]], *[sp.S.Zero] * 200][: int(witness.get("n", 200))]
            env[member[1]][int(member[2]) - 1] = sp.Rational(text)
        elif name in ("x", "y") and text[0] == "[":
            env[name] = [*number_or_matrix(text), *[sp.S.Zero] * 200][: int(witness.get("n", 200))]
        elif name == "x":
            env["point"] = sp.Rational(text)
        elif name in "ABSuv":
            env[name] = number_or_matrix(text)
    if "n" in witness:
        env |= {name: [*env[name], *[sp.S.Zero] * 200][: int(witness["n"])] for name in "xy"}
    law = [
        (prod(p for p, _ in each), {k: v for _, own in each for k, v in own.items()})
        for each in product(*laws)
    ]
    return env | {"law": law}


def compare(seed):
    """Return the verdict on one random claim, after checking it against the interpreter."""
    rng = random.Random(seed)
    (sort, where), in_latex = KINDS[seed % len(KINDS)], rng.random() < 0.5
    left = tree(rng, sort, rng.randint(1, 3))
    right = changed(rng, left) if rng.random() < 0.8 else tree(rng, sort, 1)
    claim = f"{written(left, in_latex)} = {written(right, in_latex)}"
    claim = f"${claim}$" if in_latex else claim
    found = symgm.check(claim, where)
    context = f"seed {seed}: symgm check '{claim}' --where '{where}': {found.verdict}: {found.reason}"
    if found.verdict == "refuted" and found.typeset:
        env = from_witness(found.witness, drawn(rng, where))
        pairs = list(zip(values(left, env), values(right, env), strict=True))
        reported = number_or_matrix(found.left), number_or_matrix(found.right)
        assert any(
            a != b and (a - reported[0]).norm() + (b - reported[1]).norm() < 1e-15 * (1 + a.norm())
            for a, b in pairs
        ), context
    elif found.verdict in ("confirmed", "proved"):
        for env in (drawn(rng, where) for _ in range(4)):
            try:
                assert values(left, env) == values(right, env), context
            except NoValue:
                continue
    if found.typeset:
        for text in (found.read, f"${found.typeset}$"):
            again = symgm.to_text(symgm.parse_claim(text, found.where))
            assert again == found.read, f"{context}: {text} reads back as {again}"
    return sort, found.verdict


if __name__ == "__main__":
    from collections import Counter

    counts = Counter()
    for seed in range(*map(int, sys.argv[1].split(":"))):
        try:
            counts[compare(seed)[1]] += 1
        except (AssertionError, symgm.InputError) as error:
            counts[type(error).__name__] += 1
            print(seed, error, flush=True)
    print(dict(counts))
