"""Exact results only: closed forms by named rules, limits from expansions, tidying, and proofs."""
