"""The verdict on a general claim, from its instances."""

# This teaches `to_latex` general claims in a spawned worker too, which has not read the claim itself.
from symgm.formula.general.latex import write  # noqa: F401
