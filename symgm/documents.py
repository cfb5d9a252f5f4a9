"""Checking whole documents: the bundled ones, users' derivation modules, and manuscripts.

A derivation module has a list `claims`, and its docstring's first line is its title. It may also list the
`steps` of its derivations and `exhibits`, or give a function that returns each list. `steps` may also be
what `derive` returned.
"""

import sys
import traceback
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager, redirect_stderr
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from importlib import import_module
from io import StringIO
from itertools import count
from pathlib import Path
from types import ModuleType
from typing import Any

from symgm.claims.exhibits import Curves, Grid
from symgm.claims.kinds import Claim, verdict_on
from symgm.claims.verdict import Verdict, Verdicts
from symgm.errors import InputError, OutOfTime, Unreachable
from symgm.files import read_text
from symgm.manuscript.source.files import MARKDOWN
from symgm.parallel import parallel_map
from symgm.symbolic.steps import Step
from symgm.timeout import time_limit

BUNDLED = ("symgm.derivations.paper", "symgm.derivations.lectures")
CLAIM_SECONDS = 120  # the outer stop for a claim in a user's file
MODULE_SECONDS = 1200  # and for a whole bundled module

Progress = Callable[[int, int], None]  # told how much is done, of how much
Check = Callable[[Claim], Verdict]
Module = Mapping[str, Any]  # the names that a derivation module defines

_runs = count()


@dataclass(frozen=True)
class Section:
    """What checking one module or manuscript found."""

    document: str
    title: str
    verdicts: tuple[Verdict, ...]
    steps: tuple[Step, ...] = ()
    exhibits: tuple[Grid | Curves, ...] = ()


def verify(
    *files: str | Path, only: str = "", digits: int | None = None, root: str | Path | None = None
) -> list[Verdict]:
    """Return the verdicts on derivation modules and manuscripts, or on the bundled documents by default.

    Only claims whose ids contain `only` are checked. Printed numbers are recomputed to `digits` digits. A
    manuscript may read files under `root`: by default its git repository, or else its folder.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder, chdir(folder):
    ...     _ = Path("mine.py").write_text("from symgm import Holds; claims = [Holds('a', 'pi > 3')]")
    ...     verify("mine.py")[0].verdict
    'proved'
    """
    sections = check_documents(files, only, digits, root=root)
    return Verdicts(verdict for section in sections for verdict in section.verdicts)


def check_documents(
    files: Sequence[str | Path],
    only: str = "",
    digits: int | None = None,
    progress: Progress = lambda done, total: None,
    details: bool = False,
    root: str | Path | None = None,
    with_proofs: bool = True,
) -> list[Section]:
    """Check the claims whose ids contain `only`. With `details`, sections keep their steps and exhibits."""
    check = partial(verdict_on, digits=digits, with_proof=with_proofs)
    if files:
        loaded = [_load(Path(file), root) for file in files]  # all first, so that bad input shows at once
        # Among the files of a paper, one may hold only macros or prose.
        if not (loaded := [file for file in loaded if file.module["claims"]]):
            names = ", ".join(map(str, files))
            raise InputError(f"{names}: there is no displayed relation or marked table to check")
        sections = [_check_file(file, only, check, progress, details) for file in loaded]
    else:
        sections = _check_bundled(only, check, progress, details)
    if only and not any(section.verdicts for section in sections):
        raise InputError(f"no claim's id contains “{only}”")
    return [section for section in sections if section.verdicts or not only]


def bundled_modules() -> list[tuple[str, str]]:
    """Return each bundled module's document and name, in the order of the text."""
    packages = map(import_module, BUNDLED)
    return [(_title(vars(p)), f"{p.__name__}.{name}") for p in packages for name in p.MODULES]


def _check_bundled(only: str, check: Check, progress: Progress, details: bool) -> list[Section]:
    """Give each worker a whole module, since deriving happens on import and a module's claims share it."""

    def check_module(entry: tuple[str, str]) -> Section:
        with time_limit(MODULE_SECONDS):  # so that the limits within it share one watchdog thread
            module = vars(import_module(entry[1]))
            verdicts = [check(claim) for claim in module["claims"] if only in claim.id]
        return _section(entry[0], module, verdicts, details)

    # The last document starts first, since the first one ends in short modules, which keep all workers busy.
    modules, found = bundled_modules(), {}
    queue = sorted(modules, key=lambda entry: entry[0] == modules[0][0])
    for entry, section in zip(queue, parallel_map(check_module, queue, MODULE_SECONDS), strict=True):
        if isinstance(section, OutOfTime):
            raise OutOfTime(f"{entry[1]}: {section}")
        found[entry] = section
        progress(len(found), len(modules))
    return [found[entry] for entry in modules]


@dataclass(frozen=True)
class _File:
    """A user's file as it was loaded. For a module, `run` has the current folder and a serial number."""

    path: Path
    module: Module
    run: tuple[Path, int] | None = None


@dataclass(frozen=True)
class _FiledClaim:
    """A claim, as a worker is given it. A module's may hold anything, so a spawned worker runs the module."""

    claim: Claim
    file: _File

    def __reduce__(self) -> tuple:
        if self.file.run:
            return _from_own_run, (self.file.path, self.file.run, self.claim.id)
        return _FiledClaim, (self.claim, _File(self.file.path, {}))

    def verdict(self, check: Check) -> Verdict:
        with _users_code(self.file.path, f"claim {self.claim.id}: "):
            return check(self.claim)


def _from_own_run(path: Path, run: tuple[Path, int], name: str) -> _FiledClaim:
    for claim in (file := _loaded_again(path, run)).module["claims"]:
        if claim.id == name:
            return _FiledClaim(claim, file)
    raise InputError(f"{path}: the claim “{name}” was missing when a worker ran the module again")


@lru_cache(1)
def _loaded_again(path: Path, run: tuple[Path, int]) -> _File:
    with chdir(run[0]), redirect_stderr(StringIO()):  # what it prints has been shown
        return _load(path)


def _check_file(file: _File, only: str, check: Check, progress: Progress, details: bool) -> Section:
    """Give each worker one claim, so that one that runs too long costs no other its verdict."""
    claims = [claim for claim in file.module["claims"] if only in claim.id]
    filed = [_FiledClaim(claim, file) for claim in claims]
    verdicts: list[Verdict] = []
    results = parallel_map(partial(_FiledClaim.verdict, check=check), filed, CLAIM_SECONDS)
    for claim, found in zip(claims, results, strict=True):
        if isinstance(found, OutOfTime):
            found = Verdict(claim.id, "undecided", str(found), line=getattr(claim, "line", None))
        verdicts.append(replace(found, file=found.file or str(file.path)))
        progress(len(verdicts), len(claims))
    with _users_code(file.path):
        return _section(str(file.path), file.module, verdicts, details)


def _load(path: Path, root: str | Path | None = None) -> _File:
    if path.suffix.lower() in (".tex", *MARKDOWN):
        from symgm.manuscript.to_claims import manuscript_claims

        return _File(path, {"__doc__": path.name, "claims": manuscript_claims(path, root)})
    source = read_text(path)
    if path.suffix.lower() != ".py":
        raise InputError(
            f"{path}: expected a derivation module (.py) or a manuscript (.tex, .md, .qmd, .Rmd or .ipynb)"
        )
    run = Path.cwd(), next(_runs)
    name = f"<module {run[1]}>"  # runpy would change sys.argv, which threads share
    sys.modules[name] = ModuleType(name)
    (module := vars(sys.modules[name])).update(__file__=str(path))
    try:
        with _users_code(path):
            exec(compile(source, str(path), "exec"), module)
    finally:
        del sys.modules[name]
    claims = module.get("claims")
    if not (claims and isinstance(claims, list | tuple) and all(isinstance(c, Claim) for c in claims)):
        raise InputError(f"{path}: a derivation module needs a list `claims` of Equal, Holds and the like")
    [(commonest, times)] = Counter(claim.id for claim in claims).most_common(1)
    if times > 1:
        raise InputError(f"{path}: {times} claims have the id “{commonest}”")
    return _File(path, {**module, "__doc__": module["__doc__"] or path.name}, run)


@contextmanager
def _users_code(path: Path, context: str = "") -> Iterator[None]:
    """Keep a module's own printing out of the results, and report its faults as bad input, with the line."""
    stdout, sys.stdout = sys.stdout, sys.stderr
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        line = error.lineno if isinstance(error, SyntaxError) else frames[-1].lineno if frames else None
        ours = isinstance(error, InputError | Unreachable)
        cause = str(error) if ours else f"{type(error).__name__}: {error}"
        kind = Unreachable if isinstance(error, Unreachable) else InputError
        raise kind(f"{path}{f':{line}' if line else ''}: {context}{cause}") from error
    finally:
        if stdout is not sys.stderr:  # or else another thread diverted it first, and will restore it
            sys.stdout = stdout


def _section(document: str, module: Module, verdicts: Iterable[Verdict], details: bool) -> Section:
    def listed(name: str) -> tuple[Any, ...]:
        items = module.get(name, ()) if details else ()
        return tuple(items() if callable(items) else getattr(items, name, items))

    return Section(document, _title(module), tuple(verdicts), listed("steps"), listed("exhibits"))


def _title(module: Module) -> str:
    return module["__doc__"].strip().splitlines()[0].rstrip(".")
