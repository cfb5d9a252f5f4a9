"""The bundled documents use only what the manual offers, and each public function has an example."""

import ast
import csv
import inspect
import re
from decimal import Context, Decimal, DecimalTuple
from pathlib import Path

import sympy as sp

import symgm

ROOT = Path(__file__).parents[2]
SOURCES = (path.read_text(encoding="utf-8") for path in (ROOT / "derivations").rglob("*.py"))
NODES = [node for source in SOURCES for node in ast.walk(ast.parse(source))]


def test_only_public_names_are_imported():
    for node in NODES:
        if isinstance(node, ast.Import):
            assert not any(alias.name.startswith("symgm") for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module == "symgm":
            assert {alias.name for alias in node.names} <= set(symgm.__all__)
        elif isinstance(node, ast.ImportFrom):
            assert not re.match(r"symgm\.(?!derivations\.|claims\.exhibits$)", node.module)


def test_only_documented_attributes_are_used():
    manual = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    documented = re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`|>>> .*", manual)))
    others = sp, sp.S, sp.Rational, sp.Matrix, sp.Poly, csv, dict, str, Context, Decimal, DecimalTuple, Path
    foreign = {name for library in others for name in dir(library) if name[0] != "_"}
    own = {node.name for node in NODES if isinstance(node, ast.FunctionDef)}
    own |= {node.target.id for node in NODES if isinstance(node, ast.AnnAssign)}
    used = {node.attr for node in NODES if isinstance(node, ast.Attribute)}
    assert used - foreign - own - set(documented) == set()


def test_each_public_function_has_an_example():
    functions = {name: x for name in symgm.__all__ if inspect.isfunction(x := getattr(symgm, name))}
    assert [name for name, function in functions.items() if ">>> " not in (function.__doc__ or "")] == []
