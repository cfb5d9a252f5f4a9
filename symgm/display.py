"""How a result tells a notebook that it can be typeset.

Results are made far below the code that renders them, so that code is looked up by name when it is needed.
"""

from importlib import import_module
from typing import Any, TypeVar

Kind = TypeVar("Kind", bound=type)


def rendered(result: object, writer: str) -> Any:
    """Return what the function called `writer` in render/notebook.py makes of the result."""
    return getattr(import_module("symgm.render.notebook"), writer)(result)


def displayed(kind: Kind) -> Kind:
    """Make Jupyter and Quarto show the class's objects as Markdown with mathematics."""
    kind._repr_markdown_ = lambda result: rendered(result, "as_markdown")  # type: ignore[attr-defined]
    return kind


def own_latex(node: object, printer: object, exp: str | None = None) -> str:
    """Write a node of symgm's for SymPy's LaTeX printer, which gives a function its power as `exp`."""
    latex = import_module("symgm.formula.write.latex").to_latex(node)
    return latex if exp is None else rf"\left({latex}\right)^{{{exp}}}"
