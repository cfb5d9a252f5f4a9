"""Bayes rules, their risk functions and their Bayes risks, for one prior."""
