"""The share and the risk of the Γ-minimax rule itself, and not of the rule that a search has found.

The two are the closer the narrower the bracket on the minimax risk is, but only as its square root (see
bayes/rule_values.py). So the class is solved to twice the digits that are wanted, and then to more, if the
least favorable mixture puts few data near the point.
"""

from math import ceil

from flint import arb

from symgm.budget import MILLION, counted_cache, work_limit
from symgm.errors import NotComputed
from symgm.heuristics.estimate import admit_estimate
from symgm.minimax.nodes import ROUNDING_BITS
from symgm.minimax.problem import RiskProblem
from symgm.minimax.rule_accuracy import Source, bayes_rule_value
from symgm.minimax.solution import Solution
from symgm.minimax.solve import solve
from symgm.numeric.models.exact_constants import log2

STEP_BITS = 32  # a tolerance has a multiple of so many bits, so that the rows of a table share a solution
FIRST_MARGIN = 16  # bits of the first tolerance, beyond twice those that are wanted
MOST_BITS = 384  # of a tolerance
SOLVING_WORK = 25 * MILLION  # for one solution
RETRIES = 1  # at a smaller tolerance, after a bracket that did not close
FEW_BITS = 10  # of a value, below which nothing is said to be known


def minimax_rule_value(problem: RiskProblem, is_risk: bool, at: arb, bits: int) -> arb:
    """Return the risk at λ = `at` or the share at s = `at`, in the rescaled model, or raise NotComputed."""
    wanted, failures = 2.0 * bits + FIRST_MARGIN, 0
    while True:
        steps = min(STEP_BITS * ceil(wanted / STEP_BITS), MOST_BITS)
        if isinstance(solution := _attempt(problem, steps), str):
            raise NotComputed(f"the minimax rule needs the minimax risk to twice as many digits: {solution}")
        if solution.regret.is_nan():
            raise NotComputed(
                "no mixture of the class was shown to be least favorable, so its rule is unknown"
            )
        if not solution.certified:
            admit_estimate()
        source = Source((problem, steps), solution.members)
        found = bayes_rule_value(problem, source, is_risk, at, bits + 4, solution.regret)
        lacking = log2(found.regret) - log2(found.value.mid()) + bits
        wanted, failures = steps + 2 * lacking, failures + (not solution.closed)
        is_last = steps == MOST_BITS or failures > RETRIES or not wanted < 2 * MOST_BITS
        if lacking <= (ROUNDING_BITS if is_last else 0):
            return found.ball
        if is_last:
            raise NotComputed(_reason(found.ball, solution.closed))
        wanted = wanted if solution.closed else steps + 1


def _reason(ball: arb, closed: bool) -> str:
    if not closed:
        return "the minimax risk was not bracketed to twice as many digits, as its rule needs; ask for fewer"
    if ball.rel_accuracy_bits() > FEW_BITS:
        return f"here the minimax rule is only known to {int(ball.rel_accuracy_bits() * 0.3) - 1} digits"
    return "the least favorable mixture puts too few data here to fix a minimax rule; there may be several"


@counted_cache(maxsize=16)
def _attempt(problem: RiskProblem, bits: int) -> Solution | str:
    """Return the solution, or why there is none, so that a table's next row does not try again."""
    try:
        with work_limit(SOLVING_WORK):
            return solve(problem, 2.0**-bits)
    except NotComputed as error:
        return str(error)
