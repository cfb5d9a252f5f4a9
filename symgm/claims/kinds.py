"""The kinds of claim that a derivation module lists.

A formula here is text, a SymPy expression or matrix, or a function of no arguments that returns one, which
puts off a costly derivation until its claim is checked.
"""

from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from symgm.claims.decide import decide
from symgm.claims.recompute import recomputed
from symgm.claims.verdict import OUTCOMES, UPHELD, Verdict
from symgm.errors import InputError, Unreachable
from symgm.formula.build import NUMBER
from symgm.formula.general.hypotheses import GeneralClaim
from symgm.formula.general.read import parse_claim, parse_equation
from symgm.formula.read import Chain, parse
from symgm.formula.symbols import symbol
from symgm.formula.write.latex import to_latex
from symgm.formula.write.plain import to_text

# Whether proofs are put into words, which can take as long as finding them. `check` has no argument for
# this, since users' own kinds of claim override it.
_with_proofs = ContextVar("with_proofs", default=True)


@dataclass(frozen=True)
class Claim:
    """Something that can be checked. `says` puts it in words."""

    id: str
    says: str | None = field(default=None, kw_only=True)

    def check(self, digits: int | None = None) -> Verdict:
        """Return the verdict, with the true values of printed numbers to `digits` digits."""
        try:
            verdict = self._judge(digits)
        except Unreachable as error:
            verdict = Verdict("", "undecided", str(error))
        return replace(verdict, id=self.id, says=self.says or verdict.says)

    def _judge(self, digits: int | None) -> Verdict:
        raise NotImplementedError


def verdict_on(claim: Claim, digits: int | None, with_proof: bool) -> Verdict:
    """Check a claim. Unless `with_proof`, a proof is found as usual, but its steps are not written."""
    before = _with_proofs.set(with_proof)
    try:
        return claim.check(digits)
    finally:
        _with_proofs.reset(before)


@dataclass(frozen=True, kw_only=True)
class _Stated(Claim):
    """A claim that a `correction` records as an erratum.

    If the two are instances of general statements, `quoted` gives those, to be listed in their place.
    """

    where: Any = ""
    correction: Any = None
    quoted: tuple[sp.Basic, sp.Basic] | None = None

    def _as_erratum(self, found: Verdict, corrected: Verdict, wrong: Any, right: Any) -> Verdict:
        """Combine the verdicts on what was printed (`wrong`) and on its recorded correction (`right`)."""
        if found.verdict == "undecided":
            return found
        if found.verdict != "refuted":
            return replace(found, erratum=False, reason="it is recorded as an erratum, but it holds")
        if corrected.verdict not in UPHELD:
            reason = f"{found.reason}; and the recorded correction is {corrected.verdict}: {corrected.reason}"
            return replace(found, erratum=False, reason=reason)
        shown = self.quoted or (wrong, right)
        latex = tuple(x if _is_number(x) else to_latex(_as_read(x, self.where)) for x in shown)
        return replace(found, erratum=True, printed=_text(shown[0]), correction=_text(shown[1]), latex=latex)


@dataclass(frozen=True)
class Equal(_Stated):
    """What was derived equals what was printed.

    Matrices of a given size are compared entry by entry, after `at` has put matrices in place of symbols.

    >>> Equal("(3)", "Integral(t*exp(-t/b), (t, 0, oo))", "b^2", where="b>0").check().verdict
    'proved'
    """

    derived: Any
    printed: Any
    at: Mapping[sp.MatrixSymbol, sp.MatrixBase] = field(default_factory=dict, kw_only=True)

    def _judge(self, digits: int | None) -> Verdict:
        derived, printed, correction = map(force, (self.derived, self.printed, self.correction))
        found, wrong = self._against(derived, printed, digits)
        if correction is None:
            return found
        corrected, right = self._against(derived, correction, digits)
        return self._as_erratum(found, corrected, wrong, right)

    def _against(self, derived: Any, printed: Any, digits: int | None) -> tuple[Verdict, Any]:
        """Return the verdict, and the printed side in a form that can be written."""
        if not _has_entries(derived):
            verdict = _decided(claim := self._equation(derived, printed), digits)
            if isinstance(claim, GeneralClaim) and not _is_number(printed):  # whose side needs its context
                printed = GeneralClaim(claim.sides[1:], (), (None,), claim.where)
        elif not _has_entries(printed) or derived.shape != printed.shape:
            raise InputError(f"{self.id}: a matrix can only be compared with a matrix of the same shape")
        else:
            pairs = dict.fromkeys(zip(self._entries(derived), self._entries(printed), strict=True))
            verdict = _worst([decide(self._equation(a, b), digits) for a, b in pairs])
        return replace(verdict, printed=_text(printed)), printed

    def _equation(self, derived: Any, printed: Any) -> Chain | GeneralClaim:
        return parse_equation(
            derived, printed, self.where, printed.strip() if self.is_rounded(printed) else None
        )

    def is_rounded(self, printed: Any) -> bool:
        return _is_number(printed) and "." in printed

    def _entries(self, matrix: Any) -> list[sp.Expr]:
        explicit = sp.ImmutableMatrix(sp.S(matrix).xreplace(self.at).doit(integrals=False))
        entries = explicit.atoms(MatrixElement)
        return list(explicit.xreplace({x: symbol(f"{x.parent}{x.i + 1}{x.j + 1}") for x in entries}))


class Rounded(Equal):
    """A printed number is the derived one to its last digit, even if it has no decimal point.

    >>> Rounded("Table 1", "exp(5)", "148").check().match
    'rounded'
    """

    def is_rounded(self, printed: Any) -> bool:
        if not _is_number(printed):
            raise InputError(f'{self.id}: give the printed number as text, such as "1.50", not {printed!r}')
        return True


@dataclass(frozen=True)
class Holds(_Stated):
    """A relation or a chain of them holds.

    >>> Holds("Lemma 2", "x/(1+x) <= log(1+x) <= x", where="x>-1").check().verdict
    'proved'
    """

    relation: Any

    def _judge(self, digits: int | None) -> Verdict:
        chain = parse_claim(force(self.relation), self.where)
        found = _decided(chain, digits)
        if self.correction is None:
            return found
        corrected = parse_claim(force(self.correction), self.where)
        return self._as_erratum(found, decide(corrected, digits), chain, corrected)


@dataclass(frozen=True)
class All(Claim):
    """Several claims make up one. If they are only `instances` of it, it is at best confirmed.

    >>> All("n < 2^n", [Holds(f"n={n}", f"{n} < 2^{n}") for n in (1, 2)], instances=True).check().verdict
    'confirmed'
    """

    parts: Sequence[Claim]
    _: KW_ONLY
    instances: bool = False

    def _judge(self, digits: int | None) -> Verdict:
        verdicts = [verdict_on(part, digits, with_proof=False) for part in force(self.parts)]
        if not verdicts:
            raise InputError(f"{self.id}: All needs at least one claim")
        worst = _worst(verdicts)
        if worst.verdict not in UPHELD:
            return replace(worst, reason=f"{worst.id}: {worst.reason}")
        reason = "; ".join(f"{part.id} ({part.verdict})" for part in verdicts)
        return Verdict(
            "", "confirmed" if self.instances and worst.verdict == "proved" else worst.verdict, reason
        )


@dataclass(frozen=True)
class Narrower(Claim):
    """A statement needs a further `condition`: with it the claim `holds`, and without it one `fails`.

    >>> holds, fails = Holds("for x>0", "sqrt(x^2) = x", where="x>0"), Holds("for all x", "sqrt(x^2) = x")
    >>> Narrower("(4)", "for x > 0", holds=holds, fails=fails).check().condition
    'for x > 0'
    """

    condition: str
    _: KW_ONLY
    holds: Claim
    fails: Claim

    def _judge(self, digits: int | None) -> Verdict:
        verdict = self.holds.check(digits)
        if verdict.verdict not in UPHELD:
            return verdict
        without = self.fails.check(digits)
        if without.verdict != "refuted":
            return Verdict("", "undecided", f"the condition was not shown to be needed: {without.id}")
        reason = f"Holds only {self.condition}. Without that, “{without.id}” is false: {without.reason}"
        return replace(verdict, condition=self.condition, reason=reason)


@dataclass(frozen=True)
class Skipped(Claim):
    """A statement that no computation can check.

    >>> Skipped("Remark 1", "it is an open question").check().verdict
    'skipped'
    """

    reason: str

    def _judge(self, digits: int | None) -> Verdict:
        return Verdict("", "skipped", self.reason)


def _worst(verdicts: Sequence[Verdict]) -> Verdict:
    """Return the verdict of a conjunction. A recorded erratum must not hide another part's failure."""
    return max(verdicts, key=lambda v: (v.erratum is False, OUTCOMES.index(v.verdict), not v.erratum))


def force(formula: Any) -> Any:
    """Return the formula, or what it returns if it is a function that puts off a derivation."""
    return formula() if callable(formula) and not isinstance(formula, sp.Basic) else formula


def _decided(claim: Chain | GeneralClaim, digits: int | None) -> Verdict:
    verdict = decide(claim, digits, explain=_with_proofs.get())
    return recomputed(verdict, claim) if isinstance(claim, Chain) else verdict


def _has_entries(formula: Any) -> bool:
    """Tell whether the formula is a matrix of a given size, so that its entries can be listed."""
    return isinstance(formula, sp.MatrixBase | sp.MatrixExpr) and not sp.Tuple(*formula.shape).free_symbols


def _is_number(formula: Any) -> bool:
    return isinstance(formula, str) and bool(NUMBER.fullmatch(formula.strip().lstrip("+-")))


def _as_read(formula: Any, where: Any = "") -> Any:
    return (
        formula
        if isinstance(formula, sp.Basic | sp.MatrixBase | Chain | GeneralClaim)
        else parse(formula, where).expr
    )


def _text(formula: Any) -> str:
    return formula if isinstance(formula, str) else to_text(_as_read(formula))
