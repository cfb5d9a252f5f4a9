"""The rules of docs/methods.md: imports run one way, and what proves is kept apart from what guesses."""

import ast
import re
import subprocess
import sys
import tomllib
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import symgm

ROOT = Path(__file__).parent.parent
# A module belongs to the layer with the longest name that fits, and imports only from layers up to its own.
LAYERS = """
    errors timeout budget parallel precision files display datafile functions formula numeric heuristics
    numeric.evaluate heuristics.law_checks symbolic heuristics.search laws calculus instances claims
    manuscript documents minimax minimax.model minimax.bound minimax.problem minimax.members
    minimax.bayes minimax.certify
    minimax.estimates minimax.least_favorable minimax.nodes minimax.rule_accuracy
    minimax.bayes_rule minimax.solution minimax.single minimax.solve
    minimax.true_rule minimax.quantities derivation shrinkage tables claims.check distributions
    render cli __main__
""".split()  # noqa: SIM905
# `proved` and `certified` rest on these.
TRUSTED = """
    errors timeout budget precision display functions formula numeric symbolic laws instances claims.relation
    claims.general.means
    minimax.model minimax.bound minimax.problem minimax.members minimax.bayes minimax.certify
    tables.taylor_model tables.piecewise_polynomial tables.vectorized tables.regions tables.revisits
""".split()  # noqa: SIM905
LABELLING = "numeric.evaluate"  # which marks each value as proven or estimated, and is not trusted
# Trusted code may ask these what to try, and let them reject a result.
ADVISERS = ("heuristics.sample_points", "heuristics.cross_checks", "heuristics.law_checks")
# Only these report to the user, and so may catch a time-out.
REPORTERS = (
    "parallel",
    "claims.decide",
    "claims.kinds",
    "claims.check",
    "manuscript",
    "documents",
    "tables",
    "render",
    "cli",
)


def name_of(path):
    return ".".join(path.relative_to(ROOT / "symgm").with_suffix("").parts).removesuffix(".__init__")


PATHS = {name_of(path): path for path in (ROOT / "symgm").rglob("*.py") if name_of(path) != "__init__"}
TREES = {name: ast.parse(path.read_text(encoding="utf-8")) for name, path in PATHS.items()}


def nodes(module, kind):
    return [node for node in ast.walk(TREES[module]) if isinstance(node, kind)]


def imports(module):
    """The modules of symgm that this one imports anywhere, also within a function or only for types."""
    found = {alias.name for node in nodes(module, ast.Import) for alias in node.names}
    for node in nodes(module, ast.ImportFrom):
        assert node.level == 0, "imports are absolute"
        names = (f"{node.module}.{alias.name}" for alias in node.names)
        found |= {name if name.removeprefix("symgm.") in TREES else node.module for name in names}
    return {name.removeprefix("symgm.") for name in found if name.startswith("symgm.")}


def is_in(module, packages):
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


def layer(module):
    return LAYERS.index(max((name for name in LAYERS if is_in(module, [name])), key=len))


def is_trusted(module):
    return is_in(module, TRUSTED) and module != LABELLING


def test_a_layer_imports_only_from_those_before_it():
    assert [(a, b) for a in TREES for b in imports(a) if layer(b) > layer(a)] == []


def test_no_files_import_one_another_in_a_circle():
    assert set(TopologicalSorter({module: imports(module) for module in TREES}).static_order()) == set(TREES)


def test_trusted_code_imports_only_trusted_code_and_advisers():
    pairs = [(a, b) for a in filter(is_trusted, TREES) for b in imports(a)]
    assert [(a, b) for a, b in pairs if not (is_trusted(b) or b in ADVISERS)] == []


@pytest.mark.parametrize("module", ADVISERS)
def test_an_adviser_hands_on_no_value(module):
    """Neither its own functions do, nor a name that it has imported itself."""
    own = {node.name: node for node in TREES[module].body if isinstance(node, ast.FunctionDef)}
    used = [
        x
        for a in filter(is_trusted, TREES)
        for x in nodes(a, ast.ImportFrom)
        if x.module == f"symgm.{module}"
    ]
    for name in {alias.name for node in used for alias in node.names if not alias.name.isupper()}:
        assert not re.search(
            r"Estimate|Approximation|Comparison|arb|float|Any", ast.unparse(own[name].returns)
        )


def test_no_proof_can_reach_sympys_integrator():
    users = {module for module in TREES if "symbolic.closed" in imports(module)}
    assert users
    assert [module for module in users if is_in(module, ["numeric", "symbolic", "claims"])] == []


def test_only_the_outer_stop_reads_a_clock():
    readers = {m for m in TREES for node in nodes(m, ast.Import) if "time" in (x.name for x in node.names)}
    readers |= {m for m in TREES for node in nodes(m, ast.ImportFrom) if node.module == "time"}
    assert [module for module in readers if not is_in(module, ["timeout", "parallel"])] == []


def test_only_code_that_reports_to_the_user_catches_a_time_out():
    def caught(module):
        yield from (node.type for node in nodes(module, ast.ExceptHandler))
        yield from (node for node in nodes(module, ast.Call) if ast.unparse(node.func) == "suppress")

    catchers = {m for m in TREES for x in caught(m) if re.search("OutOfTime|Unreachable", ast.unparse(x))}
    assert [module for module in catchers if not is_in(module, REPORTERS)] == []


def test_each_class_has_a_name_of_its_own():
    names = Counter(x.name for tree in TREES.values() for x in tree.body if isinstance(x, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_each_function_that_another_module_imports_has_a_docstring():
    used = {(x.module, alias.name) for m in TREES for x in nodes(m, ast.ImportFrom) for alias in x.names}
    defined = [(m, x) for m, tree in TREES.items() for x in tree.body if isinstance(x, ast.FunctionDef)]
    bare = [(m, x.name) for m, x in defined if (f"symgm.{m}", x.name) in used and not ast.get_docstring(x)]
    assert bare == []


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"][
        "packages"
    ]
    folders = [
        init.parent.relative_to(ROOT)
        for top in ("symgm", "derivations")
        for init in (ROOT / top).rglob("__init__.py")
    ]
    assert {name.removeprefix("symgm.") for name in listed} == {
        ".".join(f.parts).removeprefix("symgm.") for f in folders
    }


def test_every_public_name_exists():
    assert all(getattr(symgm, name) is not None for name in symgm.__all__)


def test_editors_are_told_each_public_name():
    stub = ast.parse((ROOT / "symgm" / "__init__.pyi").read_text(encoding="utf-8")).body
    imported = {
        x.asname: node.module for node in stub if isinstance(node, ast.ImportFrom) for x in node.names
    }
    laws = {node.target.id: "symgm.distributions" for node in stub if isinstance(node, ast.AnnAssign)}
    del imported[None]
    assert imported | laws == {name: f"symgm.{module}" for name, module in symgm._HOMES.items()}


def test_the_package_runs_as_a_module():
    ran = subprocess.run([sys.executable, "-m", "symgm", "nonsense"], capture_output=True, text=True)
    assert ran.returncode == 2 and "Usage: symgm" in ran.stderr


def test_help_needs_no_sympy():
    script = "import sys; from symgm.cli import run; run(['--help']); sys.exit('sympy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
