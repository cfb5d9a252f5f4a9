"""The layers import in one direction, and the wheel holds them all."""

import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import symgm

ROOT = Path(__file__).parent.parent
LAYERS = (
    "errors timeout budget parallel precision files datafile functions formula numeric heuristics symbolic "
    "laws claims manuscript documents minimax shrinkage tables render cli"
)


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            modules = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (module.split(".")[1] for module in modules if module.startswith("symgm."))


@pytest.mark.parametrize("layer", LAYERS.split())
def test_a_layer_imports_only_from_those_before_it(layer):
    allowed = LAYERS.split()[: LAYERS.split().index(layer) + 1]
    allowed += {"numeric": ["heuristics"], "heuristics": ["symbolic"], "functions": ["formula"]}.get(
        layer, []
    )
    paths = [*(ROOT / "symgm").glob(f"{layer}.py"), *(ROOT / "symgm" / layer).rglob("*.py")]
    assert paths
    for path in paths:
        assert set(imported_layers(path)) <= set(allowed), path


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


def test_help_needs_no_sympy():
    script = "import sys; from symgm.cli import run; run(['--help']); sys.exit('sympy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
