"""Vidakovic and DasGupta (1991), Linear versus nonlinear rules for mixture normal priors.

Purdue Technical Report 91-46, read from a scan that lacks the figures and displays (21) and (22).
"""

MODULES = (
    "introduction",
    "mixtures",
    "bounded_mean",
    "preliminaries",
    "theorem",
    "remarks",
    "symmetric",
    "unimodal",
    "poisson",
    "student",
    "uniform",
    "contaminated",
    "true_losses",
    "general",
    "general_examples",
    "beyond",
)
