"""Checking whole documents: the bundled ones, users' derivation modules, and manuscripts.

A derivation module has a list `claims`, and its docstring's first line is its title. It may also list the
`steps` of its derivations and `exhibits`, or give a function that returns each list. `steps` may also be
what `derive` returned.
"""

import runpy
import sys
import traceback
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from symgm.claims.exhibits import Curves, Grid
from symgm.claims.kinds import Claim
from symgm.claims.verdict import Verdict
from symgm.errors import InputError, OutOfTime, Unreachable
from symgm.files import read_text
from symgm.parallel import parallel_map
from symgm.symbolic.steps import Step

BUNDLED = ("symgm.derivations.paper", "symgm.derivations.lectures")
CLAIM_SECONDS = 120
MODULE_SECONDS = 1200

Progress = Callable[[int, int], None]  # told how much is done, of how much


@dataclass(frozen=True)
class Section:
    document: str
    title: str
    verdicts: tuple[Verdict, ...]
    steps: tuple[Step, ...] = ()
    exhibits: tuple[Grid | Curves, ...] = ()


def verify(*files: str | Path, only: str = "", digits: int | None = None) -> list[Verdict]:
    """The verdicts on derivation modules and manuscripts, or on the bundled documents if none is given."""
    return [verdict for section in check_documents(files, only, digits) for verdict in section.verdicts]


def check_documents(
    files: Sequence[str | Path],
    only: str = "",
    digits: int | None = None,
    progress: Progress = lambda done, total: None,
    details: bool = False,
) -> list[Section]:
    """Check the claims whose ids contain `only`. With `details`, sections keep their steps and exhibits."""
    if files:
        loaded = [
            (Path(file), _load(Path(file))) for file in files
        ]  # all first, so that bad input shows at once
        sections = [_check_file(path, module, only, digits, progress, details) for path, module in loaded]
    else:
        sections = list(_check_bundled(only, digits, progress, details))
    if only and not any(section.verdicts for section in sections):
        raise InputError(f"no claim's id contains “{only}”")
    return [section for section in sections if section.verdicts or not only]


def bundled_modules() -> list[tuple[str, str]]:
    """Each bundled module's document and name, in the order of the text."""
    packages = map(import_module, BUNDLED)
    return [(_title(vars(p)), f"{p.__name__}.{name}") for p in packages for name in p.MODULES]


def _check_bundled(only: str, digits: int | None, progress: Progress, details: bool) -> Iterator[Section]:
    """One module a worker, since deriving happens on import and a module's claims share it."""

    def check(entry: tuple[str, str]) -> Section:
        module = vars(import_module(entry[1]))
        verdicts = [claim.check(digits) for claim in module["claims"] if only in claim.id]
        return _section(entry[0], module, verdicts, details)

    modules = bundled_modules()
    for done, section in enumerate(parallel_map(check, modules, MODULE_SECONDS), 1):
        if isinstance(section, OutOfTime):
            raise Unreachable(f"{modules[done - 1][1]}: {section}")
        progress(done, len(modules))
        yield section


def _check_file(
    path: Path, module: Mapping[str, Any], only: str, digits: int | None, progress: Progress, details: bool
) -> Section:
    """One claim a worker, so that one that runs too long costs no other its verdict."""
    claims = [claim for claim in module["claims"] if only in claim.id]
    verdicts: list[Verdict] = []
    for claim, found in zip(
        claims, parallel_map(partial(_check, path, digits), claims, CLAIM_SECONDS), strict=True
    ):
        if isinstance(found, OutOfTime):
            found = Verdict(claim.id, "undecided", str(found), line=getattr(claim, "line", None))
        verdicts.append(replace(found, file=found.file or str(path)))
        progress(len(verdicts), len(claims))
    with _users_code(path):
        return _section(str(path), module, verdicts, details)


def _check(path: Path, digits: int | None, claim: Claim) -> Verdict:
    with _users_code(path, f"claim {claim.id}: "):
        return claim.check(digits)


def _load(path: Path) -> Mapping[str, Any]:
    if path.suffix.lower() == ".tex":
        from symgm.manuscript.to_claims import manuscript_claims

        if not (stated := list(manuscript_claims(path))):
            raise InputError(f"{path}: there is no displayed relation or marked table to check")
        return {"__doc__": path.name, "claims": stated}
    read_text(path)
    if path.suffix.lower() != ".py":
        raise InputError(f"{path}: expected a derivation module (.py) or a manuscript (.tex)")
    with _users_code(path):
        module = runpy.run_path(str(path))
    claims = module.get("claims")
    if not (claims and isinstance(claims, list | tuple) and all(isinstance(c, Claim) for c in claims)):
        raise InputError(f"{path}: a derivation module needs a list `claims` of Equal, Holds and the like")
    [(commonest, times)] = Counter(claim.id for claim in claims).most_common(1)
    if times > 1:
        raise InputError(f"{path}: {times} claims have the id “{commonest}”")
    return {**module, "__doc__": module["__doc__"] or path.name}


@contextmanager
def _users_code(path: Path, context: str = "") -> Iterator[None]:
    """Keep a module's own printing out of the results, and report its faults as bad input, with the line."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        line = error.lineno if isinstance(error, SyntaxError) else frames[-1].lineno if frames else None
        ours = isinstance(error, InputError | Unreachable)
        cause = str(error) if ours else f"{type(error).__name__}: {error}"
        kind = Unreachable if isinstance(error, Unreachable) else InputError
        raise kind(f"{path}{f':{line}' if line else ''}: {context}{cause}") from error


def _section(document: str, module: Mapping[str, Any], verdicts: Iterable[Verdict], details: bool) -> Section:
    def listed(name: str) -> tuple[Any, ...]:
        items = module.get(name, ()) if details else ()
        return tuple(items() if callable(items) else getattr(items, name, items))

    return Section(document, _title(module), tuple(verdicts), listed("steps"), listed("exhibits"))


def _title(module: Mapping[str, Any]) -> str:
    return module["__doc__"].strip().splitlines()[0].rstrip(".")
