"""From a general claim to its verdict. No instance can prove one; only an argument by means does."""

from contextlib import suppress
from dataclasses import replace

from symgm.budget import MILLION, spend, work_limit
from symgm.claims.general.corrections import general_corrections
from symgm.claims.general.means import argument_by_means
from symgm.claims.general.readings import name_for_all, other_readings
from symgm.claims.general.search import InstanceSearch
from symgm.claims.general.trial import InstanceTrial, Tester
from symgm.claims.general.wording import refuted, upheld
from symgm.claims.verdict import OUTCOMES, UPHELD, Verdict
from symgm.errors import NO_VALUE, InputError, OutOfWork
from symgm.formula.general.hypotheses import GeneralClaim
from symgm.formula.general.meaning.interpret import interpret
from symgm.formula.write.plain import to_text
from symgm.instances.problem import GeneralProblem
from symgm.symbolic.prove.signs import Impossible
from symgm.symbolic.prove.tactics import QUICK, THOROUGH, Reach

SCREENING_WORK = 0.12 * MILLION  # for trying corrections on the counterexample
READING_WORK = 3000  # that is counted for interpreting one
CORRECTION_WORK = 1.5 * MILLION  # for searching those that hold on it


def judge_general(claim: GeneralClaim, digits: int | None) -> Verdict:
    """Return the verdict of the claim's weakest link."""
    explicit, verdicts = interpret(claim).explicit, []
    for index in range(len(claim.operators)):
        verdicts.append(_judge_link(_link(claim, index), _link(explicit, index), digits))
        if verdicts[-1].verdict == "refuted":
            break
    index, worst = max(enumerate(verdicts), key=lambda pair: OUTCOMES.index(pair[1].verdict))
    if len(claim.operators) == 1:
        return worst
    if worst.verdict == "proved":
        return replace(worst, arguments=tuple(x for verdict in verdicts for x in verdict.arguments))
    return replace(worst, reason=f"link {index + 1}, {to_text(_link(claim, index))}: {worst.reason}")


def _link(claim: GeneralClaim, index: int) -> GeneralClaim:
    pair = slice(index, index + 2)
    return GeneralClaim(claim.sides[pair], (claim.operators[index],), claim.printed[pair], claim.where)


def _judge_link(claim: GeneralClaim, explicit: GeneralClaim, digits: int | None) -> Verdict:
    search = InstanceSearch(Tester(GeneralProblem(explicit), digits))
    # As with scalar claims, a quick proof with which the first instances agree saves the long search.
    if not (found := search.early_counterexample()) and (verdict := _proved(search, explicit, QUICK)):
        return verdict
    if not (found := found or search.counterexample()):
        return _proved(search, explicit, THOROUGH) or upheld(search)
    for words, problem, is_likely in other_readings(explicit, search.problem):
        other = InstanceSearch(Tester(problem, digits))
        if other.counterexample() is None and (other.trials or other.lost):
            if is_likely:
                return replace(verdict := upheld(other), reason=f"{words}, {verdict.reason}")
            return Verdict("", "undecided", f"it fails as it stands, but no counterexample was found {words}")
    if name := name_for_all(search.problem):
        return Verdict(
            "", "undecided", f"it fails if the conditions hold at one {name}, but they may mean all"
        )
    return _with_correction(claim, search.simplified(found), digits)


def _proved(search: InstanceSearch, explicit: GeneralClaim, reach: Reach) -> Verdict | None:
    with suppress(Impossible, *NO_VALUE):
        may_try = upheld(search).verdict == "unrefuted" and reach.is_affordable()
        if may_try and (argument := argument_by_means(explicit, reach)):
            return Verdict("", "proved", arguments=(argument,))
    return None


def _with_correction(claim: GeneralClaim, found: InstanceTrial, digits: int | None) -> Verdict:
    """Return the refutation, with the first correction that holds on its instance and is then upheld."""
    verdict, candidates = refuted(found), []
    with suppress(OutOfWork), work_limit(SCREENING_WORK):
        for words, corrected in general_corrections(claim, found):
            spend(READING_WORK)
            with suppress(InputError, *NO_VALUE):
                tester = Tester(GeneralProblem(interpret(corrected).explicit), digits)
                if not tester.trial(found.instance.style, found.instance.drawn).fails:
                    candidates.append((words, corrected, InstanceSearch(tester)))
    with suppress(OutOfWork), work_limit(CORRECTION_WORK):
        for words, corrected, search in candidates:
            if search.counterexample() is None and upheld(search).verdict in UPHELD:
                return replace(
                    verdict, reason=f"{verdict.reason}; it holds if {words}", correction=to_text(corrected)
                )
    return verdict
