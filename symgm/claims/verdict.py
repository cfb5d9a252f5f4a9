"""What checking a claim found."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

from symgm.display import displayed

Outcome = Literal["proved", "confirmed", "unrefuted", "skipped", "undecided", "suspect", "refuted"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)  # best first
UPHELD = OUTCOMES[:3]


@dataclass(frozen=True)
class ProofStep:
    """One step of a proof: `claim` holds under the conditions `where`, for a `reason`."""

    step: int
    claim: str
    where: str
    reason: str
    typeset: tuple[tuple[bool, str], ...]  # the whole step in pieces, each LaTeX (True) or plain words


@displayed
@dataclass(frozen=True)
class Verdict:
    """A claim's verdict. Numbers and formulas are text, and each field that is set is a key of the JSON."""

    id: str
    verdict: Outcome
    reason: str | None = None
    says: str | None = None  # the claim in words
    read: str | None = None  # the claim as it was read
    where: str | None = None  # its conditions
    file: str | None = None
    line: int | None = None
    row: int | None = None
    value: str | None = None  # the true value of what was printed
    mpmath: str | None = None  # that value as mpmath recomputed it
    printed: str | None = None
    match: Literal["rounded", "truncated", "off"] | None = None
    units: str | None = None  # by how many units of its last digit a printed number is off
    witness: Mapping[str, str] | None = None  # each symbol's exact value
    left: str | None = None  # the two sides at the witness
    right: str | None = None
    points: tuple[Mapping[str, str], ...] | None = None  # where a claim without a proof was tried
    proof: tuple[ProofStep, ...] | None = None
    arguments: tuple[Any, ...] = ()  # only within `decide`: what becomes the proof, if that is wanted
    correction: str | None = None
    condition: str | None = None  # the further condition under which alone the claim holds
    erratum: bool | None = None  # for a recorded erratum: whether it is refuted, and its correction checks
    latex: tuple[str, ...] = ()  # not in the JSON: what was printed, and its correction, typeset
    typeset: str | None = None  # a general claim as it was read, in LaTeX
    source: str | None = None  # a manuscript's flagged relation as it was written, with its macros expanded
    unread: Literal["text", "formula"] | None = None  # what part of a manuscript could not be read here

    @property
    def status(self) -> int:
        """1 if unexpectedly refuted, or if a recorded erratum is none; 3 if undecided; else 0."""
        if self.verdict == "undecided":
            return 3
        return int(self.verdict == "refuted" if self.erratum is None else not self.erratum)


@displayed
class Verdicts(list[Verdict]):
    """A list of verdicts, which a notebook shows as a count and the claims that need attention."""


def exit_status(verdicts: Iterable[Verdict]) -> int:
    """Return a command's exit status, in which a refutation outranks an undecided claim."""
    statuses = {verdict.status for verdict in verdicts}
    return 1 if 1 in statuses else max(statuses, default=0)
