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
MOST_TRIES = 4  # after which no smaller tolerance is tried
FEW_BITS = 14  # of a value, below which nothing is said to be known


def minimax_rule_value(problem: RiskProblem, is_risk: bool, at: arb, bits: int) -> arb:
    """Return the risk at λ = `at` or the share at s = `at`, in the rescaled model, or raise NotComputed."""
    steps, tried = _stepped(2 * bits + FIRST_MARGIN), dict[int, arb]()
    while steps not in tried:
        if isinstance(solution := _attempt(problem, steps), str):
            raise NotComputed(f"the minimax rule needs the minimax risk to twice as many digits: {solution}")
        if solution.regret.is_nan():
            raise NotComputed("no mixture of the class was shown to be least favorable")
        if not solution.certified:
            admit_estimate()
        source = Source((problem, steps), solution.members)
        found = bayes_rule_value(problem, source, is_risk, at, bits + 4, solution.regret)
        tried[steps], lacking = found.ball, log2(found.regret) - log2(found.value.mid()) + bits
        if lacking <= 0:
            return found.ball
        if solution.closed and len(tried) < MOST_TRIES and steps + 2 * lacking < 2 * MOST_BITS:
            steps = _stepped(steps + 2 * lacking)
        elif not solution.closed:  # a search that fails at one tolerance may succeed at the next
            steps = _stepped(steps + (1 if len(tried) == 1 and lacking < STEP_BITS else 0))
            steps = _stepped(min(tried) - STEP_BITS) if steps in tried else steps
    best = max(tried.values(), key=arb.rel_accuracy_bits)
    if (known := best.rel_accuracy_bits()) >= bits - ROUNDING_BITS:
        return best
    if known < FEW_BITS:
        raise NotComputed(
            "no least favorable mixture was found that fixes the rule here; it may not be unique"
        )
    raise NotComputed(f"the bracket on the minimax risk fixes only about {known * 3 // 10 - 2} digits here")


def _stepped(bits: float) -> int:
    return min(STEP_BITS * max(ceil(bits / STEP_BITS), 1), MOST_BITS)


@counted_cache(maxsize=16)
def _attempt(problem: RiskProblem, bits: int) -> Solution | str:
    """Return the solution, or why there is none, so that a table's next row does not try again."""
    try:
        with work_limit(SOLVING_WORK):
            return solve(problem, 2.0**-bits)
    except NotComputed as error:
        return str(error)
