"""Closed forms by symgm, SymPy and Maxima: how many are right, and how long they take.

    python benchmarks/closed_forms.py [questions | laws]

The questions are those of tests/data/closed-forms.tsv and textbook-forms.tsv, but for series, roots and
peaks. symgm runs all of `derive`, with its checks and its shortening. SymPy is given the question as plain
integrals, sums and limits, and only has to do these. An answer is right if it is free of them, and has the
reference value at one point.

The laws are the bare densities and masses of tests/data/laws.json, with symbolic parameters and their
conditions. A tool gets a law right if both Eτ and E[τ/(1+τ)] are free of integrals and sums and match the
reference values at all three points. "Raw" results hold Meijer's G or complex numbers; they count as right.

Times are processor seconds in a fresh process, without start-up. symgm's include its numerical checks.
"""

import csv
import json
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

import sympy as sp

from symgm.derivation import derive
from symgm.errors import OutOfTime, Unreachable
from symgm.formula.conditions import Conditions
from symgm.formula.nodes import OWN_CLASSES, Argmax, LeadingTerms, Root, Sup
from symgm.formula.read import parse
from symgm.formula.symbols import symbol
from symgm.formula.write.plain import to_text
from symgm.functions.distributions import TailProbability, TailQuantile
from symgm.functions.normal import Phi
from symgm.heuristics.sample_points import sample_points
from symgm.laws.resolve import Closing, resolve
from symgm.numeric.evaluate import evaluate
from symgm.parallel import parallel_map
from symgm.symbolic.closed import closed_form
from symgm.timeout import time_limit

DATA = Path(__file__).parents[1] / "tests/data"
SECONDS, QUESTION_SECONDS = 6, 10  # for one law, and for one question
QUANTITIES = {"mean": "t", "oracle_risk": "t/(1+t)"}
MAXIMA = """display2d: false$ linel: 10000$ fpprec: 40$ load(simplify_sum)$
:lisp (defun retrieve (question flag) (merror "question"))
is_closed(x) := freeof(nounify(integrate), nounify(sum), nounify(limit), x)$
{facts}$ start: elapsed_run_time()$ found: errcatch([{mean}, {risk}])$
if found = [] or not is_closed(found) then found: errcatch([{mean}, 1 - ({complement})])$
print("seconds", elapsed_run_time() - start)$
if found # [] and is_closed(found) then
  print("values", errcatch(float(rectform(bfloat(flatten([{values}]))))))$
"""


class Law(NamedTuple):
    name: str
    nodes: list[sp.Expr]
    where: Conditions
    points: list[dict[sp.Symbol, sp.Expr]]
    expected: list[float]  # point by point, each quantity


class Question(NamedTuple):
    file: str
    formula: str
    where: str
    point: dict[sp.Symbol, sp.Expr]
    value: float


class Outcome(NamedTuple):
    verdict: str
    seconds: float


def read_laws() -> list[Law]:
    laws = []
    for law in json.loads((DATA / "laws.json").read_text()):
        if (bare := re.fullmatch(r"(Density|Mass)\((.*), (\(t, .*\))\)", law["law"])) and law[
            "has_closed_form"
        ]:
            kind = "Integral" if bare[1] == "Density" else "Sum"
            read = [parse(f"{kind}({g}*{bare[2]}, {bare[3]})", law["where"]) for g in QUANTITIES.values()]
            points = [{symbol(x): sp.Rational(v) for x, v in row["at"].items()} for row in law["points"]]
            expected = [float(row[key]) for row in law["points"] for key in QUANTITIES]
            laws.append(Law(law["name"], [x.expr for x in read], read[0].where, points, expected))
    return laws


def judged(values: list[complex], law: Law) -> str:
    close = (abs(value - true) <= 1e-9 * true for value, true in zip(values, law.expected, strict=False))
    return "right" if len(values) == len(law.expected) and all(close) else "wrong or singular"


def by_symgm(law: Law) -> Outcome:
    start = time.process_time()
    found = [closed_form(node, law.where, sympy=False) for node in law.nodes]
    seconds = time.process_time() - start
    if None in found:
        return Outcome("none", seconds)
    return Outcome(
        judged([complex(evaluate(x.expr, at, 15).mpf) for at in law.points for x in found], law), seconds
    )


def in_pieces(node: sp.Expr) -> list[sp.Expr]:
    """A density in two pieces as two integrals, which spares the other tools from finding the break."""
    f = sp.piecewise_fold(node.function)
    if not isinstance(f, sp.Piecewise):
        return [node]
    ((left, test), (right, _)), (t, low, high) = f.args, node.limits[0]
    return [sp.Integral(left, (t, low, test.gts)), sp.Integral(right, (t, test.gts, high))]


def by_sympy(law: Law) -> Outcome:
    start, found = time.process_time(), []
    try:
        with time_limit(SECONDS):
            for node in law.nodes:
                assumed, back = law.where.assumed(sp.Add(*in_pieces(node)))
                found.append(assumed.doit().xreplace(back))
    except OutOfTime:
        return Outcome("out of time", SECONDS)
    seconds = time.process_time() - start
    try:
        with time_limit(SECONDS):
            exact = [x.subs(at) for at in law.points for x in found]
            if any(x.has(sp.Integral, sp.Sum) for x in exact):
                return Outcome("none", seconds)
            verdict = judged([complex(x.evalf(30, maxn=2000)) for x in exact], law)
            raw = verdict == "right" and any(x.has(sp.meijerg, sp.exp_polar, sp.I) for x in found)
            return Outcome("right, but raw" if raw else verdict, seconds)
    except (ArithmeticError, TypeError, ValueError, Unreachable):
        return Outcome("wrong or singular", seconds)


def maxima_text(expr: sp.Basic) -> str:
    if isinstance(expr, sp.Integral | sp.Sum):
        arguments = ", ".join(map(maxima_text, (expr.function, *expr.limits[0])))
        return (
            f"integrate({arguments})" if isinstance(expr, sp.Integral) else f"simplify_sum(sum({arguments}))"
        )
    return re.sub(r"\boo\b", "inf", re.sub(r"\bpi\b", "%pi", to_text(expr)))


def by_maxima(law: Law) -> Outcome:
    facts = [f"assume({maxima_text(need)})" for need in law.where.relations]
    facts += [f"declare({x}, integer)" for x in law.where.integers]
    last = law.nodes[1]  # Maxima often needs the hint that t/(1+t) is 1 − 1/(1+t)
    nodes = [*law.nodes, last.func(last.function / last.variables[0], *last.limits)]
    mean, risk, complement = (" + ".join(map(maxima_text, in_pieces(node))) for node in nodes)
    points = [", ".join(f"{x} = {value}" for x, value in at.items()) for at in law.points]
    values = ", ".join(f"subst([{at}], found)" for at in points)
    program = MAXIMA.format(
        facts="$ ".join(facts), mean=mean, risk=risk, complement=complement, values=values
    )
    try:
        done = subprocess.run(
            ["maxima", "--very-quiet"], input=program, capture_output=True, text=True, timeout=20
        )
    except subprocess.TimeoutExpired:
        return Outcome("out of time", SECONDS)
    seconds = float(re.search(r"^seconds (\S+)", done.stdout, re.MULTILINE)[1])
    if not (printed := re.search(r"^values\s*\[*(.*?)\]*\s*$", done.stdout, re.MULTILINE)):
        return Outcome("none", seconds)
    numbers = printed[1].split(",")
    if not all(re.fullmatch(r"-?[\d.]+([eE][-+]?\d+)?", x) for x in numbers):
        return Outcome("wrong or singular", seconds)
    return Outcome(judged([complex(float(x)) for x in numbers], law), seconds)


def read_questions() -> list[Question]:
    questions = []
    for name in ("closed-forms.tsv", "textbook-forms.tsv"):
        with (DATA / name).open(encoding="utf-8") as file:
            for row in csv.DictReader(file, delimiter="\t"):
                formula = parse(row["formula"], row["where"])
                if "at" in row:
                    pairs = (pair.split("=") for pair in row["at"].split("; "))
                    point, value = {symbol(x): sp.Rational(v) for x, v in pairs}, float(row["value"])
                else:
                    plain = resolve(formula, Closing.NONE)
                    point = sample_points(plain.where, plain.written.free_symbols, 3)[-1]
                    value = float(
                        evaluate(resolve(parse(row["textbook"], plain.where)).written, point, 15).mpf
                    )
                if not formula.written.has(LeadingTerms, Root, Sup, Argmax):
                    questions.append(Question(name, row["formula"], row["where"], point, value))
    return questions


def matches(value: complex, question: Question) -> str:
    return "right" if abs(value - question.value) <= 1e-9 * abs(question.value) else "wrong or singular"


def derived_by_symgm(question: Question) -> Outcome:
    start = time.process_time()
    found = derive(question.formula, where=question.where)
    seconds = time.process_time() - start
    value = float(evaluate(found.result, question.point, 15).mpf)
    return Outcome(matches(value, question) if found.closed else "none", seconds)


def for_sympy(expr: sp.Basic) -> sp.Basic:
    """The formula in SymPy's own classes."""
    if not expr.args:
        return expr
    args = [for_sympy(arg) for arg in expr.args]
    if isinstance(expr, Phi):
        return (1 + sp.erf(args[0] / sp.sqrt(2))) / 2
    if isinstance(expr, TailProbability):
        side, *parameters, x = args
        t, low = sp.Dummy(real=True), -sp.oo if expr.family.mirror else 0
        density = for_sympy(expr.family.density(*parameters, t))
        return sp.Integral(density, (t, low, x) if side < 0 else (t, x, sp.oo))
    if isinstance(expr, sp.Limit):
        return sp.Limit(*args[:3])
    return {own: base for base, own in OWN_CLASSES.items()}.get(expr.func, expr.func)(*args)


def derived_by_sympy(question: Question) -> Outcome:
    plain = resolve(parse(question.formula, question.where), Closing.NONE)
    start, seconds = time.process_time(), float(QUESTION_SECONDS)
    try:
        with time_limit(QUESTION_SECONDS):
            assumed, back = plain.where.assumed(for_sympy(plain.written))
            found = assumed.doit().xreplace(back)
        seconds = time.process_time() - start
        with time_limit(SECONDS):
            if (exact := found.subs(question.point)).has(sp.Integral, sp.Sum, sp.Limit, TailQuantile):
                return Outcome("none", seconds)
            return Outcome(matches(complex(exact.evalf(30, maxn=2000)), question), seconds)
    except OutOfTime:
        return Outcome("out of time", seconds)
    except Exception:  # noqa: BLE001 - SymPy gives up with errors of every kind
        return Outcome("none", time.process_time() - start)


def compare_questions() -> None:
    questions = read_questions()
    ours, theirs = (
        [next(parallel_map(tool, [x], 3 * QUESTION_SECONDS)) for x in questions]
        for tool in (derived_by_symgm, derived_by_sympy)
    )
    print(f"{'question':62}{'symgm':28}SymPy")
    for question, *row in zip(questions, ours, theirs, strict=True):
        print(f"{question.formula[:60]:62}" + "".join(f"{x.seconds:6.2f} s  {x.verdict:18}" for x in row))
    for name in dict.fromkeys(x.file for x in questions):
        pairs = [(a, b) for x, a, b in zip(questions, ours, theirs, strict=True) if x.file == name]
        both = [(a.seconds, b.seconds) for a, b in pairs if b.verdict == "right"]
        own, other = map(sum, zip(*both, strict=True))
        print(
            f"\n{name}: of {len(pairs)}, symgm gets {sum(a.verdict == 'right' for a, _ in pairs)} right",
            end="",
        )
        print(f" and SymPy {len(both)}. On these SymPy takes {other:.2f} s and symgm {own:.2f} s:")
        print(f"{other / own:.1f} times as fast in all, {median(b / a for a, b in both):.1f} at the median")


def compare_laws() -> None:
    laws = read_laws()
    tools: dict[str, Callable[[Law], Outcome]] = {"symgm": by_symgm, "SymPy": by_sympy}
    if shutil.which("maxima"):
        tools["Maxima"] = by_maxima
    # One call a law gives each a process of its own, so that no cache carries over.
    results = {
        name: [next(parallel_map(tool, [law], 3 * SECONDS)) for law in laws] for name, tool in tools.items()
    }
    print(f"{'law':22}" + "".join(f"{name:28}" for name in tools))
    for law, row in zip(laws, zip(*results.values(), strict=True), strict=True):
        print(f"{law.name:22}" + "".join(f"{x.seconds:6.2f} s  {x.verdict:18}" for x in row))
    print()
    for name, outcomes in results.items():
        right = [i for i, outcome in enumerate(outcomes) if outcome.verdict.startswith("right")]
        theirs, ours = (sum(row[i].seconds for i in right) for row in (outcomes, results["symgm"]))
        against = (
            ""
            if name == "symgm"
            else f"; symgm takes {ours:.2f} s on these ({theirs / ours:.1f} times as fast)"
        )
        print(f"{name}: {len(right)} of {len(laws)} right, in {theirs:.2f} s{against}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["questions", "laws"]:
        {"questions": compare_questions, "laws": compare_laws}[part]()
