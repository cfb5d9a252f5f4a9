"""Lectures 3 and 4 on the normal means problem (spring 2009)."""

MODULES = ("common_mean", "batting", "stabilizing", "bayes", "tweedie", "minimaxity")
