# For editors and type checkers, which cannot see the names that __init__.py imports on first use.

from typing import Protocol

from symgm.calculus import argmax as argmax
from symgm.calculus import argmin as argmin
from symgm.calculus import expectation as expectation
from symgm.calculus import findroot as findroot
from symgm.calculus import in_closed_form as in_closed_form
from symgm.calculus import inf as inf
from symgm.calculus import leading_term as leading_term
from symgm.calculus import limit as limit
from symgm.calculus import substitute as substitute
from symgm.calculus import sup as sup
from symgm.claims.check import check as check
from symgm.claims.check import check_table as check_table
from symgm.claims.kinds import All as All
from symgm.claims.kinds import Claim as Claim
from symgm.claims.kinds import Equal as Equal
from symgm.claims.kinds import Holds as Holds
from symgm.claims.kinds import Narrower as Narrower
from symgm.claims.kinds import Rounded as Rounded
from symgm.claims.kinds import Skipped as Skipped
from symgm.claims.verdict import Verdict as Verdict
from symgm.derivation import derive as derive
from symgm.distributions import Distribution as Distribution
from symgm.distributions import distribution as distribution
from symgm.documents import verify as verify
from symgm.errors import InputError as InputError
from symgm.errors import Undefined as Undefined
from symgm.errors import Unreachable as Unreachable
from symgm.formula.general.read import parse_claim as parse_claim
from symgm.formula.read import parse as parse
from symgm.formula.symbols import symbol as symbol
from symgm.formula.symbols import symbols as symbols
from symgm.formula.write.latex import to_latex as to_latex
from symgm.formula.write.plain import to_text as to_text
from symgm.minimax.quantities import bayes_risk as bayes_risk
from symgm.minimax.quantities import bayes_rule as bayes_rule
from symgm.minimax.quantities import minimax_solution as minimax_solution
from symgm.render.curves import plot as plot
from symgm.render.report.file import report as report
from symgm.render.table_formats import write_table as write_table
from symgm.shrinkage.james_stein import shrink as shrink
from symgm.shrinkage.stein import shrinkage_rule as shrinkage_rule
from symgm.shrinkage.tweedie import minimax_limit as minimax_limit
from symgm.shrinkage.tweedie import normal_posterior as normal_posterior
from symgm.shrinkage.tweedie import posterior as posterior
from symgm.shrinkage.variance_stabilizing import exponential_family as exponential_family
from symgm.symbolic.steps import Step as Step
from symgm.tables.lambdify import lambdify as lambdify
from symgm.tables.table import table as table

class _Law(Protocol):
    def __call__(self, *args: object, **named: object) -> Distribution: ...

Arcsine: _Law
Bernoulli: _Law
Beta: _Law
BetaBinomial: _Law
BetaPrime: _Law
Between: _Law
Binomial: _Law
Bounded: _Law
BoundedUnimodal: _Law
Cauchy: _Law
CauchyMixing: _Law
Chi: _Law
ChiSquared: _Law
Density: _Law
DiscreteUniform: _Law
Exponential: _Law
FisherF: _Law
Frechet: _Law
Gamma: _Law
Geometric: _Law
Gumbel: _Law
HalfCauchy: _Law
HalfNormal: _Law
HorseshoeMixing: _Law
Hypergeometric: _Law
InverseChiSquared: _Law
InverseGamma: _Law
InverseGaussian: _Law
Kumaraswamy: _Law
Laplace: _Law
LaplaceMixing: _Law
Levy: _Law
LogLogistic: _Law
LogNormal: _Law
LogUniform: _Law
Logarithmic: _Law
Logistic: _Law
LogisticMixing: _Law
Lomax: _Law
MarchenkoPastur: _Law
Mass: _Law
Maxwell: _Law
MeanAtMost: _Law
Nakagami: _Law
NegativeBinomial: _Law
NoncentralBeta: _Law
NoncentralChiSquared: _Law
NoncentralF: _Law
NoncentralT: _Law
Normal: _Law
Pareto: _Law
Point: _Law
Poisson: _Law
Power: _Law
Rayleigh: _Law
Scaled: _Law
SechMixing: _Law
Semicircle: _Law
Shifted: _Law
Stable: _Law
StudentMixing: _Law
StudentT: _Law
Symmetric: _Law
SymmetricUnimodal: _Law
Transform: _Law
Triangular: _Law
Truncated: _Law
Uniform: _Law
Unimodal: _Law
Weibull: _Law
YuleSimon: _Law
Zeta: _Law
