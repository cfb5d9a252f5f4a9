"""Derive, evaluate and verify the formulas of statistical decision theory.

Names are imported when first used, so that the command line starts without SymPy.
"""

from importlib import import_module
from typing import Any

# One line a module: where each public name lives. __init__.pyi lists the same names for editors.
_EXPORTS = {
    "errors": "InputError Undefined Unreachable",
    "formula.symbols": "symbol symbols",
    "formula.read": "parse",
    "formula.general.read": "parse_claim",
    "formula.write.plain": "to_text",
    "formula.write.latex": "to_latex",
    "derivation": "derive",
    "distributions": (
        "distribution Distribution Arcsine Bernoulli Beta BetaBinomial BetaPrime Between Binomial Bounded "
        "BoundedUnimodal Cauchy CauchyMixing Chi ChiSquared Density DiscreteUniform Exponential FisherF "
        "Frechet Gamma Geometric Gumbel HalfCauchy HalfNormal HorseshoeMixing Hypergeometric "
        "InverseChiSquared InverseGamma InverseGaussian Kumaraswamy Laplace LaplaceMixing Levy LogLogistic "
        "LogNormal LogUniform Logarithmic Logistic LogisticMixing Lomax MarchenkoPastur Mass Maxwell "
        "MeanAtMost Nakagami NegativeBinomial NoncentralBeta NoncentralChiSquared NoncentralF NoncentralT "
        "Normal Pareto Point Poisson Power Rayleigh Scaled SechMixing Semicircle Shifted Stable "
        "StudentMixing StudentT Symmetric SymmetricUnimodal Transform Triangular Truncated Uniform Unimodal "
        "Weibull YuleSimon Zeta "
    ),
    "claims.check": "check check_table",
    "calculus": "argmax argmin expectation findroot in_closed_form inf leading_term limit substitute sup",
    "symbolic.steps": "Step",
    "claims.verdict": "Verdict",
    "claims.kinds": "All Claim Equal Holds Narrower Rounded Skipped",
    "minimax.quantities": "bayes_risk bayes_rule minimax_solution",
    "documents": "verify",
    "render.report.file": "report",
    "tables.lambdify": "lambdify",
    "tables.table": "table",
    "render.curves": "plot",
    "render.table_formats": "write_table",
    "shrinkage.james_stein": "shrink",
    "shrinkage.tweedie": "minimax_limit normal_posterior posterior",
    "shrinkage.variance_stabilizing": "exponential_family",
    "shrinkage.stein": "shrinkage_rule",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'symgm' has no attribute {name!r}")
    return getattr(import_module(f"symgm.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
